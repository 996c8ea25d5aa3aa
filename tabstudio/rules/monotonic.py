"""A column that never falls, or never rises, from one row to the next."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, product
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd

from tabstudio.rules.base import ANY_COLUMN, ORDERED_COLUMN, Ordering, RepairContext, Rule, ShowValue, labelled
from tabstudio.rules.limits import Limits
from tabstudio.rules.search import DIRTY, MAX_NUMBERS, SURE, RuleSearch
from tabstudio.settings import frozen_by_keyword
from tabstudio.table.columns import Column
from tabstudio.table.information import entropy
from tabstudio.table.table import Table

_PROBED_ROWS = 300
_TIME_NAMES = ("year", "month", "week", "day")


@frozen_by_keyword
class Monotonic(Rule):
    """`column` never falls as `by` rises, or down the rows, within each value of `within`."""

    title, family, remedy = "Never falls, or never rises", "monotonic", "reordered"
    rule: Literal["monotonic"] = "monotonic"
    column: Annotated[str, ORDERED_COLUMN, labelled("Column")]
    by: Annotated[str | None, ORDERED_COLUMN, labelled("As this column rises (or down the rows)")] = None
    within: Annotated[str | None, ANY_COLUMN, labelled("Within each")] = None
    falling: Annotated[bool, labelled("Never rises")] = False

    def describe(self, show: ShowValue) -> str:
        along = f"as {self.by} rises" if self.by else "down the rows"
        group = f", within each {self.within}" if self.within else ""
        return f"{self.column} never {'rises' if self.falling else 'falls'} {along}{group}"

    @property
    def ordering(self) -> Ordering:
        return Ordering(self.column, self.by, self.within, self.falling)

    def broken(self, table: Table) -> np.ndarray:
        rows, groups, values = self.ordering.sequence(table)
        broken = np.zeros(len(table), bool)
        broken[rows[1:]] = (np.diff(values) < 0) & (np.diff(groups) == 0)
        return broken

    def limit(self, limits: Limits) -> None:
        limits.state(("falls", self.column, self.by, self.within), self.falling, self)

    def without_values_of(self, column: Column, table: Table) -> Self | None:
        return self if column.name == self.within and column.role == "key" else None

    def repair(self, table: Table, broken: np.ndarray, context: RepairContext) -> Table:
        """The column's own values are put in order, so its distribution stays."""
        return table.put(self.column, table.numbers(self.column)[self.ordering.sources(table)])

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        """A column that one exact rule explains is not tried again.

        Whole rows can be sorted in one way only. So beside that order, another one within groups is taken for the way
        in which the file was sorted, as keeping it would tear cells from their rows.
        """
        explained: set[str] = set()
        is_sorted = False
        for rule, probe in cls._candidates(search):
            if rule.column in explained or len(set(rule.columns)) < len(rule.columns):
                continue
            if is_sorted and rule.within and not rule.by:
                continue
            # A rule that holds for all rows holds for the probe, which is quicker to refute.
            exceptions = min(rule.broken(probe).sum(), replace(rule, falling=True).broken(probe).sum())
            if exceptions > 3 + 2 * DIRTY * len(probe):
                continue
            rises, falls = rule._steps(search.sample, between_ties=True)
            rule = replace(rule, falling=rises < falls)
            if rule._is_no_accident(search.sample):
                if not rule.broken(search.sample).any():
                    explained.add(rule.column)
                    is_sorted |= not rule.by
                yield rule

    @classmethod
    def _candidates(cls, search: RuleSearch) -> Iterator[tuple[Self, Table]]:
        """Rising rules, the simplest first, each with a few rows to try it on."""
        sample, derived = search.sample, search.derived_names
        columns = [column for column in sample.columns if column.name not in derived]
        names = [column.name for column in columns if column.is_ordered][:MAX_NUMBERS]
        if not names:
            return
        probe = sample.sample(_PROBED_ROWS)
        for name in sorted(names, key=lambda name: -sample.rows[name].nunique()):
            yield cls(column=name), probe
        correlations = probe.rows[names].rank().astype(float).corr().abs()
        for by, name in combinations(names, 2):
            if correlations.at[by, name] > 0.98:
                yield cls(column=name, by=by), probe
        times = [name for name in names if sample.column(name).is_time or name.lower() in _TIME_NAMES]
        for group in columns:
            codes = search.codes[group.name]
            can_group = group.type.is_identifier or (group.is_label and codes.max() > 1)
            repeated = np.flatnonzero((codes >= 0) & (np.bincount(codes + 1)[codes + 1] > 1))
            if not can_group or len(repeated) <= 30:
                continue
            first_groups = sample.take(np.sort(repeated[np.argsort(codes[repeated], kind="stable")[:_PROBED_ROWS]]))
            for time, name in product([*times[:3], None], names):
                # A column that all but follows the time anyway, as an end does its start, says nothing about groups.
                if time is None or not correlations.at[name, time] > 0.995:
                    yield cls(column=name, by=time, within=group.name), first_groups

    def _steps(self, table: Table, between_ties: bool) -> tuple[int, int]:
        """How many steps go the rule's way, and how many against it."""
        rows, groups, values = self.ordering.sequence(table)
        counts = np.diff(groups) == 0
        if self.by and not between_ties:
            counts &= np.diff(table.numbers(self.by)[rows]) != 0
        steps = np.diff(values)[counts]
        return int((steps > 0).sum()), int((steps < 0).sum())

    def _is_no_accident(self, table: Table) -> bool:
        """Ties in `by` are sorted by value, so only steps between different `by` are evidence."""
        along, against = self._steps(table, between_ties=False)
        if self.within and self._steps(_with_shuffled(table, self.within), between_ties=False)[1] < SURE / 2:
            return False  # the file is nearly sorted, so any groups would do
        codes = pd.factorize(table.rows[self.column].dropna())[0]
        is_sorted_by_it = len(self.columns) == 1 and along >= 2 and len(codes) * entropy(codes) > 2 * SURE
        return (along >= 20 or is_sorted_by_it) and against <= DIRTY * along


def _with_shuffled(table: Table, name: str) -> Table:
    return table.with_column(table.column(name), table.rows[name].sample(frac=1, random_state=0))
