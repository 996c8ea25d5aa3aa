"""One column that never exceeds another, as a start does its end."""

from collections.abc import Iterator
from itertools import combinations
from typing import Annotated, Literal, Self

import networkx as nx
import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.rules.base import ORDERED_COLUMN, RepairContext, Rule, ShowValue, labelled
from tabstudio.rules.limits import Limits
from tabstudio.rules.search import DIRTY, MAX_NUMBERS, SURE, RuleSearch
from tabstudio.rules.transforms import Offer, Offset, Share
from tabstudio.settings import frozen_by_keyword
from tabstudio.table.kinds.base import DAY
from tabstudio.table.table import Table

_LONGEST_NIGHT = DAY / 2  # a time that seems to lie this much earlier is one of the next day


@frozen_by_keyword
class Order(Rule):
    """`column` is at most `upper`."""

    title, family, remedy = "One column at most another", "logic", "clipped"
    rule: Literal["order"] = "order"
    column: Annotated[str, ORDERED_COLUMN, labelled("Smaller or earlier column")]
    upper: Annotated[str, ORDERED_COLUMN, labelled("Larger or later column")]
    strict: Annotated[bool, labelled("Never equal")] = False
    by_day: Annotated[bool, labelled("Compare days only")] = False  # for a date against a timestamp
    overnight: Annotated[bool, labelled("Or past midnight, within 12 hours")] = False  # for times of day

    def describe(self, show: ShowValue) -> str:
        sentence = f"{self.column} {'<' if self.strict else '≤'} {self.upper}"
        if self.overnight:
            return f"{sentence}, or {self.upper} is past midnight and within 12 hours"
        return f"{sentence} (by day)" if self.by_day else sentence

    def check(self, table: Table) -> None:
        super().check(table)
        lower, upper = table.column(self.column), table.column(self.upper)
        if lower.type.time_scale != upper.type.time_scale:
            raise InputError(f"The rule “{self}” compares a {lower.kind} with a {upper.kind}.")
        if self.overnight and not upper.type.period:
            raise InputError(f"The rule “{self}” needs times of day, and these are of kind {upper.kind}.")

    def broken(self, table: Table) -> np.ndarray:
        low, high = table.numbers(self.column), table.numbers(self.upper)
        if self.by_day:
            low, high = np.floor(low / DAY), np.floor(high / DAY)
        if self.overnight:
            high = np.where(low - high >= _LONGEST_NIGHT, np.inf, high)
        return low >= high if self.strict else low > high

    def limit(self, limits: Limits) -> None:
        limits.below(self.column, self.upper, self, strict=self.strict, is_exact=not (self.by_day or self.overnight))

    def take_out(self, table: Table, limits: Limits) -> Iterator[Offer]:
        """Learn the gap up to the upper column if it is small or a time, and else the lower one as a share."""
        step = limits.steps.get(self.upper, 0)
        anchors = [self.column] if self.overnight else limits.columns_below(self.upper)
        offsets = [Offset.fit(table, self.upper, each, "max", step) for each in (*zip(anchors), anchors)]
        # A due date 28 days after the order is measured from that alone, though it comes after other dates too.
        offset = next((each for each in offsets if np.unique(each.gaps(table, self.upper)).size == 1), offsets[-1])
        low, high = table.values(self.column), table.values(self.upper)
        is_close = _spread(pd.Series(offset.gaps(table, self.upper))) * (step or 1) < 0.5 * _spread(high)
        if (is_close or table.column(self.upper).is_moment) and not limits.is_coarser_than_days(self.upper):
            yield Offer.to_reshape(self.upper, offset)
        is_amount = table.column(self.column).is_number and low.min() >= 0 and high[low.notna()].notna().all()
        is_smooth = low[low > 0].value_counts(normalize=True).max() < 0.03
        if is_amount and is_smooth:
            yield Offer.to_reshape(self.column, Share(whole=self.upper))

    @property
    def repaired_column(self) -> str:
        return self.upper

    def repair(self, table: Table, broken: np.ndarray, context: RepairContext) -> Table:
        """The upper column is raised, or if it is fixed, the lower one is lowered."""
        if self.upper in context.fixed:
            moved, sign, limit = self.column, -1, -table.numbers(self.upper)
        else:
            moved, sign, limit = self.upper, 1, table.numbers(self.column)
        step = DAY if self.by_day else context.steps.get(moved)
        if step and self.strict:
            limit = (np.floor(limit / step + 1e-9) + 1) * step
        elif step:
            limit = np.ceil(limit / step - 1e-9) * step
        elif self.strict:
            limit = np.nextafter(limit, np.inf)
        return table.put(moved, sign * limit, broken)

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        sample = search.sample
        times = [column.name for column in sample.columns if column.is_moment][:MAX_NUMBERS]
        found: list[Self] = []
        for pair in [*_number_pairs(search), *combinations(times, 2)]:
            first, second = (sample.column(name).type for name in pair)
            if first.time_scale == second.time_scale:
                overnight = list(cls._past_midnight(sample, *pair)) if first.period else []
                found += overnight or cls._between(sample, *pair)
        exact = nx.DiGraph([(rule.column, rule.upper) for rule in found if not rule.broken(sample).any()])
        for rule in found:
            # A < C follows from A < B < C, unless B can be blank.
            middles = set(exact.succ.get(rule.column, ())) & set(exact.pred.get(rule.upper, ()))
            covered = sample.recorded(*rule.columns)
            if not any(sample.recorded(middle)[covered].all() for middle in middles):
                yield rule

    @classmethod
    def _between(cls, table: Table, first: str, second: str) -> Iterator[Self]:
        """The order of two columns, in whichever direction, if chance does not explain it."""
        rows = table.recorded(first, second)
        low, high = table.numbers(first)[rows], table.numbers(second)[rows]
        if len(low) < 8:
            return
        if (low > high).sum() > (low < high).sum():
            first, second, low, high = second, first, high, low
        has_one_clock = table.column(first).type.has_clock != table.column(second).type.has_clock
        by_day = bool(has_one_clock and (low > high).mean() > DIRTY)
        if by_day:
            low, high = low // DAY, high // DAY
        broken_by_chance = np.searchsorted(np.sort(high), low).mean() / len(low)  # the share, among shuffled rows
        # Between unrelated amounts, an order that shuffled rows mostly keep as well says nothing.
        is_telling = broken_by_chance >= (0.001 if table.column(first).is_moment else 0.03)
        is_sure = -len(low) * np.log1p(-min(broken_by_chance, 0.99)) >= SURE
        holds = (low < high).any() and (low > high).sum() <= 2 * DIRTY * broken_by_chance * len(low)
        if is_telling and is_sure and holds:
            yield cls(column=first, upper=second, strict=len(low) >= 30 and not (low == high).any(), by_day=by_day)

    @classmethod
    def _past_midnight(cls, table: Table, first: str, second: str) -> Iterator[Self]:
        """The order of two times of day, where some of the later ones fall on the next day."""
        rows = table.where(table.recorded(first, second))
        shuffle = np.random.default_rng(0).permutation(len(rows))
        shuffled = rows.put(second, rows.numbers(second)[shuffle])
        for lower, upper in ((first, second), (second, first)):
            gaps = rows.numbers(upper) - rows.numbers(lower)
            rule = cls(column=lower, upper=upper, strict=len(rows) >= 30 and bool(gaps.all()), overnight=True)
            by_chance = rule.broken(shuffled).sum()
            is_needed = (gaps <= -_LONGEST_NIGHT).any() and (gaps > 0).any()
            if is_needed and by_chance >= SURE and rule.broken(rows).sum() <= 2 * DIRTY * by_chance:
                yield rule
                return


def _number_pairs(search: RuleSearch) -> Iterator[tuple[str, str]]:
    """Those that a few rows do not rule out, and that no formula ties together."""
    probe = search.sample.sample(100)
    values = {name: probe.numbers(name) for name in search.number_names}
    for a, b in combinations(search.number_names, 2):
        exceptions = min((values[a] < values[b]).sum(), (values[a] > values[b]).sum())
        if exceptions <= 8 and not any(names[0] in (a, b) and {a, b} <= {*names} for names in search.limits.derived):
            yield a, b


def _spread(values: pd.Series) -> float:
    return float((values - values.median()).abs().mean())
