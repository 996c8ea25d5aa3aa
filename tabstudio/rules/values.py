"""A value that a column has exactly when another column says so, as a fee is 0 exactly on the free plans."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Annotated, Literal, Self

import networkx as nx
import numpy as np
import pandas as pd

from tabstudio.rules.base import ANY_COLUMN, RepairContext, Rule, ShowValue, labelled
from tabstudio.rules.cases import Cases
from tabstudio.rules.limits import Limits
from tabstudio.rules.search import DIRTY, MAX_NUMBERS, SURE, RuleSearch
from tabstudio.rules.transforms import Offer
from tabstudio.settings import frozen_by_keyword
from tabstudio.table.columns import Column, parse_value
from tabstudio.table.information import entropy
from tabstudio.table.table import Table

_MAX_CASES = 200  # a column's commonest values are each a case, and the others are one together
_MAX_LISTED = 50
_FEW_VALUES = 12  # so that numbers are like labels
_FEWEST_ROWS = 10  # with the value, and without it
_BLANK, _OTHERS, _FIRST_VALUE = 0, 1, 2  # the numbers of the cases


@frozen_by_keyword
class ValueWhen(Rule):
    """`column` is `value` if `source` has one of `values`, and not if it has another."""

    title, family, remedy = "One value exactly when", "logic", "set to the value, or to the mean or mode"
    rule: Literal["value when"] = "value when"
    column: Annotated[str, ANY_COLUMN, labelled("Column")]
    value: Annotated[str, labelled("Is")] = "0"
    source: Annotated[str, ANY_COLUMN, labelled("Depends on")]
    values: Annotated[tuple[str, ...], labelled("Has one of these values")] = ()
    when_blank: Annotated[bool, labelled("Or is blank")] = False

    @property
    def _cases(self) -> Cases:
        return Cases(self.source, self.values, self.when_blank)

    def describe(self, show: ShowValue) -> str:
        return f"{self.column} is {show(self.column, self.value)} exactly when {self._cases.describe(show)}"

    def _parsed_value(self, table: Table) -> float | str:
        return parse_value(table.column(self.column), self.value)

    def broken(self, table: Table) -> np.ndarray:
        has_value = (table.values(self.column) == self._parsed_value(table)).to_numpy()
        is_covered = table.recorded(self.column) & (table.recorded(self.source) | self.when_blank)
        return is_covered & (has_value != self._cases.apply_to(table))

    def pooled(self, name: str, pool: Callable[[str], str]) -> Self:
        if name == self.column:
            return replace(self, value=pool(self.value))
        return replace(self, values=tuple(dict.fromkeys(map(pool, self.values))))

    def without_values_of(self, column: Column, table: Table) -> Self | None:
        return self if column.name == self.source and not self.values else None

    def take_out(self, table: Table, limits: Limits) -> Iterator[Offer]:
        yield Offer("overrides", self.column, [self.source])

    def overridden(self, table: Table) -> np.ndarray:
        return (table.values(self.column) == self._parsed_value(table)).to_numpy()

    def put_back(self, table: Table, wanted: np.ndarray) -> Table:
        return table.put(
            self.column, self._parsed_value(table), self._cases.apply_to(table) & table.recorded(self.column)
        )

    def implied(self, table: Table, name: str) -> pd.Series | None:
        if name != self.column:
            return None
        applies = self._cases.apply_to(table) & table.recorded(self.source)
        return table.put(name, None).put(name, self._parsed_value(table), applies).values(name)

    def repair(self, table: Table, broken: np.ndarray, context: RepairContext) -> Table:
        applies = self._cases.apply_to(table)
        if self.column in context.fixed and self.source not in context.fixed and self.values:
            return table.put(self.source, parse_value(table.column(self.source), self.values[0]), broken & ~applies)
        table = table.put(self.column, self._parsed_value(table), broken & applies)
        return table.put(self.column, context.usual[self.column], broken & ~applies)

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        """For each value, the source that explains it best, of those that do not follow from its column."""
        sample, derived = search.sample, search.derived_names
        names = sample.names[: 2 * MAX_NUMBERS]
        cases = {name: _cases(search.codes[name], sample.column(name)) for name in names}
        follows = nx.DiGraph([(name, tied[0]) for tied in search.limits.derived for name in tied[1:]])
        follows.add_nodes_from(names)
        # An amount depends on a label sooner than a label on an amount, and a later column on an earlier one.
        for name in sorted(names, key=lambda name: (sample.column(name).is_label, -names.index(name))):
            if name in derived or search.codes[name].max() < 2 or cases[name].max() < _FIRST_VALUE:
                continue
            sources = (source for source in names if not nx.has_path(follows, name, source))
            found = [each for source in sources for each in cls._explaining(sample, name, source, cases)]
            best: dict[str, Self] = {}
            for _, rule in sorted(found, key=lambda each: (each[0], not sample.column(each[1].source).is_label)):
                best.setdefault(rule.value, rule)
            follows.add_edges_from((rule.source, name) for rule in best.values())
            yield from best.values()

    @classmethod
    def _explaining(
        cls, table: Table, name: str, source: str, cases: dict[str, np.ndarray]
    ) -> Iterator[tuple[int, Self]]:
        """The rules by which `source` explains a value of `name`, each after the number of rows that it misses."""
        shape = max(cases[name].max() + 1, _FIRST_VALUE), max(cases[source].max() + 1, _FIRST_VALUE)
        counts = np.bincount(cases[name] * shape[1] + cases[source], minlength=np.prod(shape)).reshape(shape)
        inside = counts[_FIRST_VALUE:]  # [value, case of the source]
        outside = counts[_OTHERS:].sum(0) - inside
        is_listed = (inside > outside) & (np.arange(shape[1]) != _OTHERS)
        # Blanks of the source have no say, unless they all go with the value.
        is_listed[:, _BLANK] &= outside[:, _BLANK] <= DIRTY * inside[:, _BLANK]
        is_covered = is_listed | (np.arange(shape[1]) != _BLANK)
        misses = (np.where(is_listed, outside, inside) * is_covered).sum(1)
        sides = np.column_stack([(inside * is_covered).sum(1), (outside * is_covered).sum(1)])
        holds = (sides.min(1) >= _FEWEST_ROWS) & (misses <= DIRTY * sides.min(1)) & (is_listed.sum(1) <= _MAX_LISTED)
        for case in np.flatnonzero(holds):
            evidence = sides[case].sum() * entropy(np.repeat([0, 1], sides[case]))
            if evidence > 2 * SURE + shape[1] * np.log(2):
                value = table.texts(name)[cases[name] == case + _FIRST_VALUE].iloc[0]
                values = tuple(sorted(table.texts(source)[is_listed[case, cases[source]]].dropna().unique()))
                when_blank = bool(is_listed[case, _BLANK])
                rule = cls(column=name, value=value, source=source, values=values, when_blank=when_blank)
                if rule._is_a_special_case(table):
                    yield misses[case], rule

    def _is_a_special_case(self, table: Table) -> bool:
        """As opposed to one line of a lookup that nearly holds, or one point of a curve."""
        values, sources, value = table.values(self.column), table.values(self.source), self._parsed_value(table)
        if table.column(self.source).is_ordered and len(self.values) > 1 and sources.nunique() > _MAX_LISTED:
            return False
        counts = values.value_counts()
        if table.column(self.column).is_ordered and len(counts) > _FEW_VALUES:
            return bool(value in (0, values.min(), values.max()) or counts[value] > 3 * counts.iloc[2])
        pairs = pd.DataFrame({"source": sources, "value": values})[values != value].value_counts()
        return not (_mostly_fixes(pairs, "source", "value") or _mostly_fixes(pairs, "value", "source"))


def _mostly_fixes(pairs: pd.Series, known: str, guessed: str) -> bool:
    """From the counts of pairs: whether knowing one side halves the wrong guesses at the other."""
    wrong_knowing = pairs.sum() - pairs.groupby(known).max().sum()
    wrong_blind = pairs.sum() - pairs.groupby(guessed).sum().max()
    return bool(wrong_knowing < wrong_blind / 2)


def _cases(codes: np.ndarray, column: Column) -> np.ndarray:
    """Each row's case. Of very many values, only those that stand out are cases of their own, and no key is."""
    if column.role == "key":
        return np.where(codes < 0, _BLANK, _OTHERS)
    counts = np.bincount(codes[codes >= 0])
    is_case = counts >= (1 if len(counts) <= _MAX_CASES else max(_FEWEST_ROWS, len(codes) / _MAX_CASES))
    return np.append(np.where(is_case, is_case.cumsum() + _OTHERS, _OTHERS), _BLANK)[codes]
