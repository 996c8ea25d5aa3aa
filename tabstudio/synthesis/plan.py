"""Take out what the rules determine before the engine fits, and put it back after it draws."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import networkx as nx
import numpy as np
import pandas as pd
from pydantic import Discriminator

from tabstudio.privacy.made_up import Fresh
from tabstudio.rules.base import Rule, numbers, put, recorded
from tabstudio.rules.cells import SECONDS, Labels, Resolution, Step
from tabstudio.rules.finding_arithmetic import near_sums
from tabstudio.rules.logic import BlankWhen, Derived, Determines, Order, keys, parsed
from tabstudio.rules.transforms import Calendar, Constant, Direct, Offset, Presence, Route, Share
from tabstudio.table.columns import Column, from_numbers
from tabstudio.table.kinds.base import DAY
from tabstudio.table.table import Table


@dataclass(frozen=True)
class Leg:
    """How one column comes back. The numbers are places in the list of enabled rules."""

    column: Column
    route: Annotated[Route, Discriminator("route")]
    computed_by: int | None = None
    blanked_by: int | None = None


@dataclass(frozen=True)
class Plan:
    legs: tuple[Leg, ...]  # each after those it needs
    fresh: tuple[Fresh, ...]
    steps: dict[str, float]
    usual: dict[str, float | str | None]

    def engine_table(self, table: Table, rng: np.random.Generator) -> Table:
        parts = []
        for leg in self.legs:
            for number, (column, values) in enumerate(leg.route.parts(leg.column, table)):
                # A rule puts these blanks back, so the engine learns a column that always has a value.
                if (leg.blanked_by is not None or number) and 0 < values.count() < len(values):
                    donors = values.dropna().sample(len(values), replace=True, random_state=rng)
                    values = values.fillna(donors.set_axis(values.index))
                parts.append((column, values))
        return Table(pd.DataFrame({c.name: v for c, v in parts}, table.rows.index), tuple(c for c, _ in parts))

    def given_parts(self, given: Table) -> pd.DataFrame:
        """The engine's cells that follow from `given`, which has every column and is blank where it is open."""
        parts: dict[str, pd.Series] = {}
        for leg in self.legs:
            known = recorded(given, leg.column.name, *_needs(leg.route))
            if known.any():
                parts |= {column.name: values.where(known) for column, values in leg.route.parts(leg.column, given)}
        return pd.DataFrame(parts, given.rows.index)

    def second_lookups(self, rules: Sequence[Rule]) -> list[Determines]:
        """The lookups from a drawn column to one that another rule computes."""
        computed = {leg.column.name: leg.computed_by for leg in self.legs if leg.computed_by is not None}
        lookups = ((number, rule) for number, rule in enumerate(rules) if isinstance(rule, Determines) and rule.lookup)
        return [r for number, r in lookups if computed.get(r.column, number) != number and r.source not in computed]

    def restore(self, drawn: Table, rules: Sequence[Rule], given: Table | None = None) -> Table:
        done = Table(pd.DataFrame(index=drawn.rows.index), ())
        for leg in self.legs:
            column, values = leg.column, leg.route.restore(leg.column, drawn, done)
            done = done.with_column(column, from_numbers(np.asarray(values), column) if column.is_ordered else values)
            if leg.computed_by is not None and isinstance(rule := rules[leg.computed_by], Derived):
                expected = rule.expected(done)
                wanted = recorded(done, column.name) | isinstance(leg.route, Constant)
                done = put(done, column.name, wanted & expected.notna().to_numpy(), expected)
            if leg.blanked_by is not None and isinstance(rule := rules[leg.blanked_by], BlankWhen):
                done = put(done, column.name, rule.applies(done), None)
            if column.is_ordered:
                done = put(done, column.name, np.ones(len(done), bool), _snapped(done, column.name, rules))
            if given is not None:
                done = put(done, column.name, recorded(given, column.name), keys(given, column.name))
        return done


def _snapped(table: Table, name: str, rules: Sequence[Rule]) -> np.ndarray:
    values = numbers(table, name)
    for rule in rules:
        if isinstance(rule, Step | Resolution) and rule.column == name:
            values = rule.snap(values)
    for rule in rules:
        if isinstance(rule, Determines) and rule.source == name and rule.lookup:
            known = np.sort(parsed(table, name, list(rule.lookup)))
            nearest = known[np.searchsorted((known[1:] + known[:-1]) / 2, np.nan_to_num(values))]
            values = np.where(np.isnan(values), np.nan, nearest)
    return values


def _needs(route: Route) -> tuple[str, ...]:
    return route.anchors if isinstance(route, Offset) else (route.whole,) if isinstance(route, Share) else ()


class _Planner:
    def __init__(self, table: Table, rules: Sequence[Rule]) -> None:
        self.table, self.rules = table, rules
        self.graph = nx.DiGraph()
        self.graph.add_nodes_from(table.names)
        self.routes: dict[str, Route] = {}
        self.computed: dict[str, int] = {}
        self.blanked: dict[str, int] = {}
        listed = {rule.column for rule in rules if isinstance(rule, Labels) and table.column(rule.column).is_label}
        unlisted = (c for c in table.columns if table.rows[c.name].count() and c.name not in listed)
        self.fresh = {c.name: fresh for c in unlisted if (fresh := Fresh.fit(c, table.rows[c.name]))}
        self.steps: dict[str, float] = {
            c.name: DAY if c.kind == "date" else 1 for c in table.columns if c.kind in ("date", "whole number")
        }
        for rule in rules:
            if isinstance(rule, Step | Resolution):
                step = rule.step if isinstance(rule, Step) else min(DAY, SECONDS[rule.unit])
                self.steps[rule.column] = max(step, self.steps.get(rule.column, 0))

    def link(self, name: str, needs: Sequence[str]) -> bool:
        """Make `name` wait for `needs`, unless one of them already waits for it."""
        if any(nx.has_path(self.graph, name, other) for other in needs):
            return False
        self.graph.add_edges_from((other, name) for other in needs)
        return True

    def take_out_unlearned(self) -> None:
        for column in self.table.columns:
            values = keys(self.table, column.name)
            if column.name in self.fresh:
                self.routes[column.name] = (
                    Presence() if values.hasnans else Constant(value=1 if column.is_ordered else "1")
                )
            elif values.nunique(dropna=False) == 1:
                self.routes[column.name] = Constant(value=None if values.hasnans else values.tolist()[0])

    def take_out_derived(self) -> None:
        for number, rule in enumerate(self.rules):
            name = rule.column
            if isinstance(rule, BlankWhen) and name not in self.blanked and self.link(name, [rule.source]):
                self.blanked[name] = number
            if not isinstance(rule, Derived) or name in self.computed or self.fresh.keys() & set(rule.columns):
                continue
            if self.link(name, rule.inputs):
                self.computed[name] = number
                # A coarse column, such as a zone's borough, stays in the engine as a help in learning the rest.
                helps = isinstance(rule, Determines) and len(rule.lookup) > max(12, 2 * len(set(rule.lookup.values())))
                if not helps and (rule.expected(self.table).notna().to_numpy() == recorded(self.table, name)).all():
                    self.routes[name] = Constant()

    def is_open(self, name: str) -> bool:
        return name not in self.routes and name not in self.computed

    def _offset(self, name: str, anchors: Sequence[str], is_sum: bool) -> tuple[Offset, pd.Series, pd.Series]:
        values = pd.Series(numbers(self.table, name))
        route = Offset(
            anchors=tuple(anchors),
            combine="sum" if is_sum else "max",
            fallback=values.min(),
            step=self.steps.get(name, 0),
        )
        return route, route.parts(self.table.column(name), self.table)[0][1].dropna(), values.dropna()

    def use_offsets(self) -> None:
        """Where a column is a sum of others plus one of a few amounts, such as a surcharge."""
        for formula in near_sums(self.table):
            if not formula.others and self.is_open(formula.column) and not self.fresh.keys() & set(formula.terms):
                route, gaps, values = self._offset(formula.column, formula.terms, True)
                common, before = (side.round(6).value_counts(normalize=True).head(20).sum() for side in (gaps, values))
                if common > 0.9 and before < 0.7 and self.link(formula.column, formula.terms):
                    self.routes[formula.column] = route

    def use_orders(self) -> None:
        orders = [rule for rule in self.rules if isinstance(rule, Order) and not self.fresh.keys() & set(rule.columns)]
        for upper in dict.fromkeys(rule.upper for rule in orders):
            anchors = [rule.column for rule in orders if rule.upper == upper]
            if self.is_open(upper) and not self._is_coarse(upper):
                route, gaps, values = self._offset(upper, anchors, False)
                is_close = _spread(gaps) * (route.step or 1) < 0.5 * _spread(values)
                if (is_close or self.table.column(upper).is_time) and self.link(upper, anchors):
                    self.routes[upper] = route
        for rule in orders:
            low, high = (pd.Series(numbers(self.table, name)) for name in rule.columns)
            is_amount = self.table.column(rule.column).is_number and low.min() >= 0 and high[low.notna()].notna().all()
            is_smooth = low[low > 0].value_counts(normalize=True).max() < 0.03
            if self.is_open(rule.column) and is_amount and is_smooth and self.link(rule.column, [rule.upper]):
                self.routes[rule.column] = Share(whole=rule.upper)

    def _is_coarse(self, name: str) -> bool:
        return any(isinstance(r, Resolution) and r.column == name and r.unit in ("month", "year") for r in self.rules)

    def use_calendars(self) -> None:
        for column in self.table.columns:
            if column.is_time and self.is_open(column.name) and not self._is_coarse(column.name):
                days = self.table.rows[column.name].dt.normalize()
                if days.nunique() >= 14 and days.count() >= 100:
                    self.routes[column.name] = Calendar(timed=column.kind == "timestamp")


def _spread(values: pd.Series) -> float:
    return float((values - values.median()).abs().mean())


def make_plan(table: Table, rules: Sequence[Rule]) -> Plan:
    planner = _Planner(table, rules)
    planner.take_out_unlearned()
    planner.take_out_derived()
    planner.use_offsets()
    planner.use_orders()
    planner.use_calendars()
    legs = tuple(
        Leg(
            table.column(name),
            planner.routes.get(name, Direct()),
            planner.computed.get(name),
            planner.blanked.get(name),
        )
        for name in nx.lexicographical_topological_sort(planner.graph, table.names.index)
    )
    usual: dict[str, float | str | None] = {}
    for column in table.columns:
        values = keys(table, column.name).dropna()
        if values.empty or column.name in planner.fresh:
            usual[column.name] = None if values.empty else 1 if column.is_ordered else "1"
        else:
            usual[column.name] = float(values.mean()) if column.is_ordered else values.mode()[0]
    return Plan(legs, tuple(planner.fresh.values()), planner.steps, usual)
