"""The one policy that says which real values may be drawn, charted or named."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Literal

import numpy as np

from tabstudio.errors import InputError
from tabstudio.privacy.hashing import value_hashes
from tabstudio.privacy.levels import Level
from tabstudio.privacy.people import find_people
from tabstudio.privacy.pooling import Pooling
from tabstudio.privacy.spellings import find_spellings
from tabstudio.privacy.subjects import CROWD, FEWEST_SUBJECTS, Subjects, personal_details, too_few_to_hide
from tabstudio.privacy.tails import Tail, fit_tails
from tabstudio.rules.base import Rule
from tabstudio.table.columns import Column, parse_value
from tabstudio.table.roles.personal import NAME_PARTS
from tabstudio.table.roles.points import to_a_kilometre
from tabstudio.table.table import Table

What = Literal["real key", "personal value", "real point", "real text", "rare label", "extreme value"]
_WHAT_BY_ROLE: dict[str | None, What] = {"key": "real key", "personal": "personal value", "text": "real text"}


@dataclass(frozen=True)
class Secret:
    """A column, or a few together, whose real values are looked for in the synthetic rows."""

    what: What
    columns: tuple[str, ...]

    @property
    def key(self) -> str:
        """Of its hashes in a fit."""
        return hashes_key(*self.columns)


def hashes_key(*names: str) -> str:
    """Under which a fit keeps the hashes of these columns' real values."""
    return f"column {names[0]}" if len(names) == 1 else f"columns {names}"


@dataclass(frozen=True)
class Policy:
    """What is secret in one table. The empty one suits rows that are nobody's."""

    level: Level = "standard"
    subjects: list[str] = field(default_factory=list)  # the columns that mark them
    secrets: list[Secret] = field(default_factory=list)
    common: dict[str, list[str]] = field(default_factory=dict)  # labels and parts of names that five subjects hold
    tails: dict[str, list[Tail]] = field(default_factory=dict)
    weakness: str | None = None  # why its promises cannot be kept for this table

    @classmethod
    def fit(cls, table: Table, level: Level, pooling: Pooling) -> "Policy":
        """For a table whose columns have roles, before its labels are pooled."""
        subjects = Subjects.of(table)
        name_parts = {name for name, detail in personal_details(table).items() if detail in NAME_PARTS}
        secrets, common, tails = [], {}, {}
        for column in table.columns:
            name = column.name
            if column.role in _WHAT_BY_ROLE:
                secrets.append(Secret(_WHAT_BY_ROLE[column.role], (name,)))
            if name in name_parts or (column.role == "plain" and column.is_label):
                holders = subjects.holders_by_value(table.rows[name])
                stand_in = [pooling.stand_ins[name]] if name in pooling.stand_ins else []
                common[name] = sorted({*holders.index[holders >= CROWD], *stand_in})
                if column.role == "plain":
                    secrets.append(Secret("rare label", (name,)))
            if column.role == "plain" and column.is_number and len(table) >= FEWEST_SUBJECTS:
                tails[name] = fit_tails(table.numbers(name), subjects)
        tails = {name: ends for name, ends in tails.items() if ends}
        secrets += [Secret("extreme value", (name,)) for name in tails]
        secrets += [Secret("personal value", person.name_parts) for person in find_people(table) if person.name_parts]
        secrets += [Secret("real point", spelling.columns) for place in find_spellings(table) for spelling in place]
        return cls(level, subjects.markers, secrets, common, tails, too_few_to_hide(table))

    def without_tails(self, names: Collection[str]) -> "Policy":
        """For which no value of these columns is an extreme."""
        public = [Secret("extreme value", (name,)) for name in names]
        tails = {name: ends for name, ends in self.tails.items() if name not in names}
        return replace(self, tails=tails, secrets=[secret for secret in self.secrets if secret not in public])

    def about(self, table: Table) -> "Policy":
        """With only the secrets whose columns the table has."""
        return replace(self, secrets=[each for each in self.secrets if all(name in table for name in each.columns)])

    @cached_property
    def _common(self) -> dict[str, set[str]]:
        return {name: set(labels) for name, labels in self.common.items()}

    def is_rare(self, table: Table, name: str) -> np.ndarray:
        """True for each cell that few subjects hold or reach."""
        if name in self.tails:
            return np.any([tail.is_extreme(table.numbers(name)) for tail in self.tails[name]], 0)
        return table.recorded(name) & ~table.rows[name].isin(self.common.get(name, ())).to_numpy()

    def hashes(self, secret: Secret, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """The positions of the rows whose cells could give someone away, and the hashes of those cells as written."""
        first, *others = secret.columns
        rows = np.flatnonzero(table.recorded(*secret.columns) if others else self.is_rare(table, first))
        if not len(rows):
            return rows, np.empty(0, np.uint64)
        cells = table.select(map(table.column, secret.columns)).take(rows)
        texts = cells.texts(first, as_read=True)
        for name in others:
            texts = texts + " " + cells.texts(name, as_read=True)
        return rows, value_hashes(texts)

    # Drawing

    def smoothed(self, table: Table, name: str, rng: np.random.Generator) -> Table:
        """With the column's tails drawn anew."""
        for tail in self.tails.get(name, ()):
            table = table.put(name, tail.smoothed(table.numbers(name), rng))
        return table

    # Showing

    def clipped(self, table: Table) -> Table:
        """For charts and scores: with no extreme, and with points given to a kilometre."""
        for column in table.columns:
            for tail in self.tails.get(column.name, ()):
                table = table.put(column.name, tail.clipped(table.numbers(column.name)))
            if column.role == "location" and column.is_number:
                table = table.put(column.name, to_a_kilometre(table.numbers(column.name)))
        return table

    def show(self, table: Table, name: str, value: str, is_typed: bool = False) -> str:
        """What a sentence may say in place of a value of the table's column. `is_typed` if the analyst wrote it."""
        if name not in table:
            return value
        column = table.column(name)
        if name in self._common:
            return value if value in self._common[name] else "(a rare label)"
        if column.is_made_up and not column.is_ordered:
            return "(withheld)"
        for tail in self.tails.get(name, ()):
            number = _number(column, value)
            if tail.sign * number == tail.farthest:
                return "its real maximum" if tail.sign > 0 else "its real minimum"
            if tail.is_extreme(np.array(number)) and not is_typed:
                return "(an extreme value)"
        return value

    def worded(self, rule: Rule, table: Table) -> Rule:
        """The rule with a sentence that gives nothing away, for every message that names it."""
        return replace(rule, sentence=rule.describe(partial(self.show, table, is_typed=not rule.found)))


def _number(column: Column, text: str) -> float:
    try:
        return float(parse_value(column, text))
    except InputError:
        return np.nan
