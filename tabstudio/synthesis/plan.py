"""Take out what the rules determine before the engine fits, and put it back after it draws."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import Discriminator

from tabstudio.privacy.made_up import MadeUpColumn
from tabstudio.privacy.people import Person
from tabstudio.privacy.places import Place
from tabstudio.rules.base import RepairContext, Rule
from tabstudio.rules.set_transforms import Choice, Portion, Ranked
from tabstudio.rules.transforms import Calendar, Constant, Coordinates, Direct, Offset, Presence, Share, Transform
from tabstudio.synthesis.repeats import Repeat
from tabstudio.table.columns import Column, from_numbers
from tabstudio.table.table import Table

AnyTransform = Annotated[
    Direct | Constant | Presence | Offset | Share | Calendar | Coordinates | Ranked | Portion | Choice,
    Discriminator("transform"),
]


@dataclass(frozen=True)
class ColumnPlan:
    """How one column goes into the engine and comes back. The numbers are places in the list of enabled rules."""

    column: Column
    transform: AnyTransform
    computed_by: int | None = None
    overridden_by: tuple[int, ...] = ()
    repeat: Repeat | None = None


@dataclass(frozen=True)
class Plan:
    """What stands between the real table and the engine's."""

    columns: tuple[ColumnPlan, ...]  # each after those that it needs
    made_up: tuple[MadeUpColumn, ...]
    steps: dict[str, float]
    usual: dict[str, float | str | None]
    people: tuple[Person, ...]
    places: tuple[Place, ...]
    decimals: dict[str, int]  # that nearly all real values keep to, where a few have more

    @property
    def made_up_names(self) -> set[str]:
        """The columns whose values are not learned."""
        return {made_up.column for made_up in self.made_up}

    def repair_context(self, fixed: set[str]) -> RepairContext:
        """What a repair may rely on, if it is to leave `fixed` alone."""
        return RepairContext(self.usual, self.steps, frozenset(fixed))

    def take_out(self, table: Table, rules: Sequence[Rule], rng: np.random.Generator | None) -> Table:
        """The table that the engine learns.

        A cell that will be overridden, or that a blank first part makes void, borrows another row's value. So the
        engine spends nothing on learning which cells those are. Without `rng` they stay, for an engine that looks back
        at earlier rows, and would take a borrowed value for a habit.
        """
        learned = Table(pd.DataFrame(index=table.rows.index), ())
        for plan in self.columns:
            for number, (part, values) in enumerate(plan.transform.split(plan.column, table)):
                is_void = values.isna().to_numpy() if number else np.zeros(len(table), bool)
                for place in plan.overridden_by:
                    is_void = is_void | rules[place].overridden(table)
                if plan.repeat:
                    is_void = is_void | plan.repeat.rows(plan.column, table)
                learned = learned.with_column(part, _borrowing(values, is_void, rng))
            if plan.repeat:
                learned = learned.with_column(*plan.repeat.part(plan.column, table))
        for transform in self._transforms:
            for part, values in transform.shared_parts(table):
                learned = learned.with_column(part, _borrowing(values, values.isna().to_numpy(), rng))
        return learned

    @property
    def _transforms(self) -> list[Transform]:
        """Each once, though it may serve several columns."""
        transforms = [plan.transform for plan in self.columns]
        return [transform for place, transform in enumerate(transforms) if transform not in transforms[:place]]

    def given_parts(self, given: Table) -> pd.DataFrame:
        """The engine's cells that follow from `given`, which has every column and is blank where it is open."""
        parts: dict[str, pd.Series] = {}
        for plan in self.columns:
            is_known = given.recorded(plan.column.name, *plan.transform.needs)
            if is_known.any():
                parts |= {
                    part.name: values.where(is_known) for part, values in plan.transform.split(plan.column, given)
                }
            if plan.repeat and (is_known := given.recorded(plan.column.name, plan.repeat.source)).any():
                part, values = plan.repeat.part(plan.column, given)
                parts[part.name] = values.where(is_known)
        for transform in self._transforms:
            served = [plan.column.name for plan in self.columns if plan.transform == transform]
            is_known = given.rows[served].notna().any(axis=1).to_numpy()
            if is_known.any():
                parts |= {part.name: values.where(is_known) for part, values in transform.shared_parts(given)}
        return pd.DataFrame(parts, given.rows.index)

    def put_back(
        self, drawn: Table, rules: Sequence[Rule], given: Table | None, smoothed: Callable[[Table, str], Table]
    ) -> Table:
        """From the engine's columns to the table's. The recorded cells of `given` stay as they are.

        A drawn column's tails are `smoothed` before anything is computed from it.
        """
        done = Table(pd.DataFrame(index=drawn.rows.index), ())
        for transform in self._transforms:
            drawn = transform.adjusted(drawn)
        types_first = sorted(rules, key=lambda rule: rule.family != "type")
        rules_about: dict[str, list[Rule]] = {plan.column.name: [] for plan in self.columns}
        for rule in types_first:
            for name in rule.columns:
                rules_about[name].append(rule)
        for plan in self.columns:
            column, name = plan.column, plan.column.name
            values = plan.transform.join(column, drawn, done)
            done = done.with_column(column, from_numbers(np.asarray(values), column) if column.is_ordered else values)
            if plan.repeat:
                done = plan.repeat.applied(column, drawn, done)
            done = smoothed(done, name)
            if name in self.decimals:
                done = done.put(name, done.numbers(name).round(self.decimals[name]))
            wanted = done.recorded(name) if plan.transform.is_drawn else np.ones(len(done), bool)
            for place in (plan.computed_by, *plan.overridden_by):
                if place is not None:
                    done = rules[place].put_back(done, wanted)
            if column.is_ordered:
                for rule in rules_about[name]:
                    done = rule.snap(done, name)
            if given is not None:
                done = done.put(name, given.values(name), given.recorded(name))
        return done

    def with_sources(self, drawn: Table, given: Table) -> Table:
        """The given cells, and those that they were drawn to repeat."""
        for plan in reversed(self.columns):
            if plan.repeat:
                given = plan.repeat.with_source(plan.column, drawn, given)
        return given

    def rules_to_match(self, rules: Sequence[Rule]) -> list[Rule]:
        """Those whose cause is drawn, and whose column they do not compute themselves. The cause is matched to them."""
        computed = {plan.column.name: rules[plan.computed_by] for plan in self.columns if plan.computed_by is not None}
        return [
            rule for rule in rules if rule.cause and rule.cause not in computed and computed.get(rule.column) != rule
        ]


def _borrowing(values: pd.Series, is_void: np.ndarray, rng: np.random.Generator | None) -> pd.Series:
    can_lend = ~is_void & values.notna().to_numpy()
    if rng is None or not can_lend.any() or not is_void.any():
        return values
    donors = values[can_lend].sample(len(values), replace=True, random_state=rng)
    return values.mask(is_void, donors.set_axis(values.index))
