"""A balance that moves by each row's amount."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import permutations
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd

from tabstudio.rules.across import AcrossRows, marked, starts
from tabstudio.rules.base import (
    ANY_COLUMN,
    NUMBER_COLUMN,
    ORDERED_COLUMN,
    TEXT_COLUMN,
    RepairContext,
    ShowValue,
    labelled,
)
from tabstudio.rules.search import SURE, RuleSearch
from tabstudio.rules.steps import nearest_multiples
from tabstudio.settings import frozen_by_keyword
from tabstudio.table.table import Table
from tabstudio.wording import listed

_TOLERANCES = (0.0, 0.01, 0.1, 0.5, 1.0)  # by which rounded balances miss
_NOISE = 1e-4  # of adding up floats
_IN_ORDER = 0.3  # the least share of rows that must follow on from the row before, as a day's rows may be in no order
_PROBED_ROWS, _MAX_NUMBERS, _MAX_LABELS = 2_000, 12, 60


@frozen_by_keyword
class RunningBalance(AcrossRows):
    """`column` moves by `amount`, less `minus`. The amount counts against it where `sign` is one of `negative`.

    Rows of one moment may be in any order, so it is enough that one of them has that moment's closing balance.
    """

    title, remedy = "Running balance", "computed"
    rule: Literal["running balance"] = "running balance"
    column: Annotated[str, NUMBER_COLUMN, labelled("Balance")]
    amount: Annotated[str | None, NUMBER_COLUMN, labelled("Amount added")] = None
    minus: Annotated[str | None, NUMBER_COLUMN, labelled("Amount taken off")] = None
    sign: Annotated[str | None, TEXT_COLUMN, labelled("Column that gives the sign")] = None
    negative: Annotated[tuple[str, ...], labelled("Its values that mean minus")] = ()
    within: Annotated[str | None, ANY_COLUMN, labelled("Within each")] = None
    by: Annotated[str | None, ORDERED_COLUMN, labelled("In the order of (or down the rows)")] = None
    tolerance: Annotated[float, labelled("May be off by")] = 0.0
    from_zero: Annotated[bool, labelled("Starts from nothing")] = False

    def describe(self, show: ShowValue) -> str:
        terms = {"rises": self.amount, "falls": self.minus}
        moves = " and ".join(f"{verb} by {name}" for verb, name in terms.items() if name)
        if self.sign:
            labels = listed(show(self.sign, label) for label in self.negative)
            moves += f", or falls by it where {self.sign} is {labels}"
        return f"{self.column} {moves}{f', along {self.by}' if self.by else ''}{self.in_each}"

    @property
    def scope(self) -> str | None:
        return self.within

    def pooled(self, name: str, pool: Callable[[str], str]) -> Self:
        return replace(self, negative=tuple(dict.fromkeys(map(pool, self.negative)))) if name == self.sign else self

    def signs(self, table: Table) -> np.ndarray:
        """1 or -1, by which each row's `amount` is multiplied."""
        return np.where(table.rows[self.sign].isin(self.negative), -1.0, 1.0) if self.sign else np.ones(len(table))

    def moves(self, table: Table) -> np.ndarray:
        """What each row adds to the balance. It is blank if the row has no amount."""
        terms = {name: factor for name, factor in ((self.amount, self.signs(table)), (self.minus, -1)) if name}
        moves = pd.DataFrame({name: factor * table.numbers(name) for name, factor in terms.items()}, range(len(table)))
        return moves.sum(axis=1, min_count=1).to_numpy(float)

    def _misses(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """The last row of each moment, and by how much its best balance misses. That is blank if it cannot be told."""
        rows, groups, moments = self.in_sequence(table, self.by)
        totals = np.bincount(moments, self.moves(table)[rows])
        is_first = starts(groups)[starts(moments)]
        balances = pd.DataFrame({"moment": moments, "value": table.numbers(self.column)[rows]})
        is_open = np.bincount(moments, balances["value"].isna()) > 0
        wanted = balances.assign(value=balances["value"] - totals[moments], moment=moments - 1).dropna()
        earlier = balances.dropna().assign(earlier=balances["value"].dropna())
        nearest = pd.merge_asof(
            wanted.sort_values("value"), earlier.sort_values("value"), "value", by="moment", direction="nearest"
        )
        nearest.loc[is_first[nearest["moment"] + 1], "earlier"] = 0 if self.from_zero else np.nan
        misses = (nearest["value"] - nearest["earlier"]).abs().groupby(nearest["moment"] + 1).min()
        misses = misses.reindex(range(len(totals))).mask(is_open | (np.roll(is_open, 1) & ~is_first))
        return rows[np.roll(starts(moments), -1)], misses.to_numpy(float)

    def broken(self, table: Table) -> np.ndarray:
        last_rows, misses = self._misses(table)
        return marked(len(table), last_rows[misses > self.tolerance + _NOISE])

    def repair(self, table: Table, broken: np.ndarray, context: RepairContext) -> Table:
        """Every balance is worked out again from its entity's opening one."""
        rows, groups, _ = self.in_sequence(table, self.by)
        moves, balances = pd.Series(np.nan_to_num(self.moves(table)[rows])), table.numbers(self.column).copy()
        sums = moves.groupby(groups).cumsum()
        opening = 0 if self.from_zero else (balances[rows] - sums).groupby(groups).transform("first")
        balances[rows] = nearest_multiples((opening + sums).to_numpy(), context.steps.get(self.column) or 1e-6)
        return table.put(self.column, balances, table.recorded(self.column))

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        """From the steps between neighbouring rows, with those of one moment taken down the file, and up it."""
        names = search.number_names[:_MAX_NUMBERS]
        explained: set[str] = set()
        for within, table in search.entities.items():
            for by in (*search.times[:2], None):
                for probe in (table, table.take(slice(None, None, -1)))[: 2 if by else 1]:
                    for name in (name for name in names if name not in {*explained, within, by}):
                        others = [other for other in names if other not in (name, within, by)]
                        proposals = cls(column=name, within=within, by=by)._proposals(probe, others)
                        if rule := next(filter(None, (each._fitted(table) for each in proposals)), None):
                            explained.add(name)
                            yield rule

    def _proposals(self, table: Table, amounts: list[str]) -> Iterator[Self]:
        rows, groups, _ = (part[:_PROBED_ROWS] for part in self.in_sequence(table, self.by))
        steps = np.where(starts(groups), np.nan, np.diff(table.numbers(self.column)[rows], prepend=np.nan))
        moved = np.abs(steps) > 0
        if moved.sum() < SURE or len(np.unique(steps[moved])) < 4:
            return
        rows, steps = rows[moved], steps[moved]
        values = {name: np.nan_to_num(table.numbers(name)[rows]) for name in amounts}
        leeway = np.minimum(_TOLERANCES[-1], 0.01 * np.abs(steps))

        def explains(moves: np.ndarray) -> bool:
            return bool((np.abs(steps - moves) <= leeway).mean() >= _IN_ORDER)

        for name, amount in values.items():
            if explains(amount):
                yield replace(self, amount=name)
            if explains(-amount):
                yield replace(self, minus=name)
            if explains(np.sign(steps) * amount):
                is_sized = np.abs(np.abs(steps) - amount) <= leeway
                yield from replace(self, amount=name)._signed(table.take(rows[is_sized]), steps[is_sized] < 0)
        for plus, minus in permutations(values, 2):
            if explains(values[plus] - values[minus]):
                yield replace(self, amount=plus, minus=minus)

    def _signed(self, table: Table, is_negative: np.ndarray) -> Iterator[Self]:
        """With each column of labels that says which way the balance goes, the shortest list first."""
        counts = {c.name: table.rows[c.name].nunique() for c in table.columns if c.is_label and c.role == "plain"}
        for name in sorted((name for name in counts if 1 < counts[name] <= _MAX_LABELS), key=counts.__getitem__):
            shares = pd.Series(is_negative).groupby(table.rows[name]).mean()
            rule = replace(self, sign=name, negative=tuple(shares.index[shares > 0.5]))
            if name != self.within and ((rule.signs(table) < 0) == is_negative).mean() > 0.95:
                yield rule

    def _fitted(self, table: Table) -> Self | None:
        """With the smallest tolerance that serves, if any does."""
        if np.isnan(self.moves(table)).mean() > 0.1:
            return None
        rule = replace(self, from_zero=True)
        last_rows, misses = rule._misses(table)
        is_first = starts(self.groups(table)[last_rows])
        if not (misses[is_first] <= _TOLERANCES[-1]).all():
            rule, misses = self, misses[~is_first]
        leeway = min(_TOLERANCES[-1], 0.01 * np.nanmean(np.abs(self.moves(table))))
        failures = {each: int((misses > each + _NOISE).sum()) for each in _TOLERANCES if each <= leeway}
        tolerance = min(failures, key=failures.__getitem__)
        checked = int((~np.isnan(misses)).sum())
        return replace(rule, tolerance=tolerance) if checked >= SURE and failures[tolerance] <= 0.05 * checked else None
