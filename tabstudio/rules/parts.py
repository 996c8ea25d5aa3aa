"""Parts that add up to the same total in every row, such as shares of 100."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.rules.base import NUMBER_COLUMN, RepairContext, ShowValue, labelled
from tabstudio.rules.derived import Derived
from tabstudio.rules.limits import Limits
from tabstudio.rules.near_sums import numbers_of, offsetting_sets, without_blanks
from tabstudio.rules.search import MAX_NUMBERS, RuleSearch
from tabstudio.rules.set_transforms import Portion
from tabstudio.rules.transforms import Offer
from tabstudio.settings import frozen_by_keyword
from tabstudio.table.table import Table

_EXACT_SHARE = 0.2  # of the rows, at least, whose rounded parts hit the total


@frozen_by_keyword
class ConstantSum(Derived):
    """`column` and `others` add up to `total`, give or take `tolerance`."""

    title = "Parts of a constant total"
    rule: Literal["constant sum"] = "constant sum"
    column: Annotated[str, NUMBER_COLUMN, labelled("Part that takes the rest")]
    others: Annotated[tuple[str, ...], NUMBER_COLUMN, labelled("Other parts")]
    total: Annotated[float, labelled("Total")] = 100.0
    tolerance: Annotated[float, labelled("Allowed rounding")] = 0.0

    def __post_init__(self) -> None:
        if not self.others:
            raise InputError(f'"{self.column}" needs another part to add up with.')

    def describe(self, show: ShowValue) -> str:
        sentence = f"{' + '.join([*self.others, self.column])} = {self.total:.12g}"
        return f"{sentence}, give or take {self.tolerance:g}" if self.tolerance else sentence

    def implied(self, table: Table, name: str) -> pd.Series:
        rest = self.total - np.sum([table.numbers(other) for other in self.columns if other != name], 0)
        # Parts that were all rounded up leave no negative one.
        return pd.Series(np.where((rest < 0) & (rest >= -self._slack), 0, rest))

    def expected(self, table: Table) -> pd.Series:
        return self.implied(table, self.column)

    @property
    def _slack(self) -> float:
        return self.tolerance + 1e-9 * max(1, abs(self.total))

    def _excess(self, table: Table) -> np.ndarray:
        return np.sum([table.numbers(name) for name in self.columns], 0) - self.total

    def broken(self, table: Table) -> np.ndarray:
        return np.abs(self._excess(table)) > self._slack

    def take_out(self, table: Table, limits: Limits) -> Iterator[Offer]:
        """The engine learns every part. If one were only the rest, all the others' errors would gather in it."""
        if self.total <= 0 or any((table.numbers(name) < 0).any() for name in self.columns):
            yield from super().take_out(table, limits)
            return
        step = 0 if self.tolerance else min(limits.steps.get(name, 0) for name in self.columns)
        portion = Portion(parts=tuple(self.columns), total=self.total, step=step)
        yield from (Offer.to_reshape(name, portion) for name in self.others)
        yield Offer("computes", self.column, self.others, portion)

    def put_back(self, table: Table, wanted: np.ndarray) -> Table:
        """A drawn part stays if it is near enough, even once it is rounded."""
        is_near = np.abs(self._excess(table)) < self.tolerance
        return super().put_back(table, wanted & ~is_near)

    def repair(self, table: Table, broken: np.ndarray, context: RepairContext) -> Table:
        """The parts that are not fixed share what is left, in proportion, and the first of them takes the rounding."""
        free = [name for name in self.columns if name not in context.fixed] or [self.column]
        free_sum = np.sum([table.numbers(name) for name in free], 0)
        scale = np.maximum(1 - self._excess(table) / np.where(free_sum > 0, free_sum, np.inf), 0)
        for name in free[1:]:
            scaled, step = table.numbers(name) * scale, context.steps.get(name)
            table = table.put(name, np.floor(scaled / step + 1e-9) * step if step else scaled, broken)
        return table.put(free[0], self.implied(table, free[0]), broken)

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        sample, taken = search.sample, search.derived_names
        names = [column.name for column in sample.columns if column.is_number and column.name not in taken]
        numbers = numbers_of(sample, names[:MAX_NUMBERS])
        for parts in sorted(offsetting_sets(without_blanks(numbers)), key=len, reverse=True):
            if taken.isdisjoint(parts):
                step = max(search.limits.declared_steps.get(name, 0) for name in parts)
                rule = cls._of_parts(sample, numbers[list(parts)].dropna(), step)
                if rule and rule._is_no_accident(sample):
                    taken.update(parts)
                    yield rule

    @classmethod
    def _of_parts(cls, table: Table, parts: pd.DataFrame, step: float) -> Self | None:
        """The part that is least often small takes the rest. Each rounded part may be off by half a step."""
        total = float(f"{parts.sum(axis=1).quantile(0.5, 'nearest').round(9):.9g}")
        last = max(reversed(parts.columns), key=lambda name: (parts[name].quantile(0.05), parts[name].mean()))
        rule = cls(column=last, others=tuple(parts.columns.drop(last)), total=total + 0.0)
        errors = np.abs(rule._excess(table)[table.recorded(*rule.columns)])
        if (errors <= rule._slack).mean() < _EXACT_SHARE:
            return None
        roundings = errors[errors <= parts.shape[1] * step / 2 + rule._slack]
        return replace(rule, tolerance=round(float(roundings.max()), 8))

    def _is_no_accident(self, table: Table) -> bool:
        """A part that is seldom more than the allowed rounding still belongs, so only the largest is shuffled."""
        covered = table.where(table.recorded(*self.columns))
        spreads = {name: np.std(covered.numbers(name)) for name in self.columns}
        return max(spreads.values()) > 2 * self.tolerance and self.depends_on(covered, self.column)
