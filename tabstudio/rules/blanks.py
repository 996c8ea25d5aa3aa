"""When a column is blank: never, or exactly when another column says so."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np

from tabstudio.rules.base import ANY_COLUMN, RepairContext, Rule, ShowValue, labelled
from tabstudio.rules.cases import Cases
from tabstudio.rules.limits import Limits
from tabstudio.rules.search import DIRTY, SURE, RuleSearch
from tabstudio.rules.transforms import Offer
from tabstudio.settings import frozen_by_keyword
from tabstudio.table.columns import Column
from tabstudio.table.information import entropy
from tabstudio.table.table import Table

_MAX_VALUES = 50  # of a source column, for each to be a case of its own


@frozen_by_keyword
class Filled(Rule):
    """Every row has a value."""

    title, family, remedy = "Never blank", "type", "set to the mean or mode"
    is_about_blanks = True
    rule: Literal["filled"] = "filled"
    column: Annotated[str, ANY_COLUMN, labelled("Column")]

    def describe(self, show: ShowValue) -> str:
        return f"{self.column} is never blank"

    def broken(self, table: Table) -> np.ndarray:
        return ~table.recorded(self.column)

    def limit(self, limits: Limits) -> None:
        limits.state(("has blanks", self.column), False, self)

    def without_values_of(self, column: Column, table: Table) -> Self:
        return self

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        for column, values in search.recorded_columns():
            if len(values) == len(search.table) >= 20:
                yield cls(column=column.name)

    def repair(self, table: Table, broken: np.ndarray, context: RepairContext) -> Table:
        return table.put(self.column, context.usual[self.column], broken)


@frozen_by_keyword
class BlankWhen(Rule):
    """`column` is blank if `source` has one of `values`, and only then."""

    title, family, remedy = "Blank exactly when", "logic", "blanked, or set to the mean or mode"
    is_about_blanks = True
    rule: Literal["blank when"] = "blank when"
    column: Annotated[str, ANY_COLUMN, labelled("Column")]
    source: Annotated[str, ANY_COLUMN, labelled("Depends on")]
    values: Annotated[tuple[str, ...], labelled("Has one of these values")] = ()
    when_blank: Annotated[bool, labelled("Or is blank")] = False

    @property
    def _cases(self) -> Cases:
        return Cases(self.source, self.values, self.when_blank)

    def describe(self, show: ShowValue) -> str:
        return f"{self.column} is blank exactly when {self._cases.describe(show)}"

    def broken(self, table: Table) -> np.ndarray:
        return self._cases.apply_to(table) == table.recorded(self.column)

    def limit(self, limits: Limits) -> None:
        limits.state(("has blanks", self.column), True, self)

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        """For each column with blanks, the source that explains them best, and of those the simplest."""
        explained: set[str] = set()
        for name in reversed(search.sample.names):
            is_blank = search.codes[name] < 0
            if min(is_blank.sum(), (~is_blank).sum()) < 3:
                continue
            sources = (source for source in search.sample.names if source != name and source not in explained)
            candidates = [found for source in sources for found in cls._explaining(search, name, source)]
            if candidates:
                explained.add(name)
                yield min(candidates, key=lambda found: (found[0], len(found[1].values)))[1]

    @classmethod
    def _explaining(cls, search: RuleSearch, name: str, source: str) -> Iterator[tuple[int, Self]]:
        """The rule by which `source` explains the blanks of `name`, if it does, after the number of rows it misses."""
        is_blank, codes = search.codes[name] < 0, search.codes[source]
        is_identifier = search.sample.column(source).type.is_identifier  # its values are not in a synthetic table
        cases = codes + 1 if codes.max() < _MAX_VALUES and not is_identifier else (codes >= 0).astype(int)
        is_blank_case = 2 * np.bincount(cases, is_blank) > np.bincount(cases)
        misses = int((is_blank_case[cases] != is_blank).sum())
        is_sure = len(codes) * entropy(is_blank.astype(int)) > SURE + len(is_blank_case) * np.log(2)
        if is_sure and misses <= DIRTY * min(is_blank.sum(), (~is_blank).sum()):
            values = tuple(sorted(search.sample.texts(source)[is_blank_case[cases]].dropna().unique()))
            if len(values) <= (0 if is_identifier else _MAX_VALUES):
                yield misses, cls(column=name, source=source, values=values, when_blank=bool(is_blank_case[0]))

    def pooled(self, name: str, pool: Callable[[str], str]) -> Self:
        return replace(self, values=tuple(dict.fromkeys(map(pool, self.values)))) if name == self.source else self

    def without_values_of(self, column: Column, table: Table) -> Self | None:
        return None if column.name == self.source and self.values else self

    def take_out(self, table: Table, limits: Limits) -> Iterator[Offer]:
        yield Offer("overrides", self.column, [self.source])

    def overridden(self, table: Table) -> np.ndarray:
        return ~table.recorded(self.column)

    def put_back(self, table: Table, wanted: np.ndarray) -> Table:
        return table.put(self.column, None, self._cases.apply_to(table))

    def repair(self, table: Table, broken: np.ndarray, context: RepairContext) -> Table:
        applies = self._cases.apply_to(table)
        table = table.put(self.column, None, broken & applies)
        return table.put(self.column, context.usual[self.column], broken & ~applies)
