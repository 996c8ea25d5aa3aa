"""One column as the sum, difference, product or ratio of others."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import permutations
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.rules.base import NUMBER_COLUMN, RepairContext, ShowValue, labelled
from tabstudio.rules.derived import Derived
from tabstudio.rules.near_sums import near_sums
from tabstudio.rules.search import RuleSearch
from tabstudio.settings import frozen_by_keyword
from tabstudio.table.table import Table

_PROBED_ROWS = 48


def mostly_within(errors: np.ndarray) -> np.ndarray:
    """Whether errors up to zero far outnumber the larger ones, along the last axis. A blank is neither."""
    return (errors <= 0).sum(-1) > 8 * (errors > 0).sum(-1)


@frozen_by_keyword
class Formula(Derived):
    """The sum of `terms` less `others`, or their product divided by `others`; times `factor`."""

    title = "Sum, difference, product or ratio"
    rule: Literal["formula"] = "formula"
    column: Annotated[str, NUMBER_COLUMN, labelled("Result")]
    operation: Annotated[Literal["sum", "product"], labelled("Operation")] = "sum"
    terms: Annotated[tuple[str, ...], NUMBER_COLUMN, labelled("Columns to add or multiply")]
    others: Annotated[tuple[str, ...], NUMBER_COLUMN, labelled("Columns to subtract or divide by")] = ()
    factor: Annotated[float, labelled("Factor")] = 1.0
    tolerance: Annotated[float, labelled("Allowed rounding")] = 0.0

    def __post_init__(self) -> None:
        if not self.terms:
            raise InputError(f'The formula for "{self.column}" needs a column to add or multiply.')

    def describe(self, show: ShowValue) -> str:
        join, against = (" + ", " − ") if self.operation == "sum" else (" × ", " ÷ ")
        text = against.join([join.join(self.terms), *self.others])
        if self.factor == 1:
            return f"{self.column} = {text}"
        if self.operation == "sum" and len(self.inputs) > 1:
            text = f"({text})"
        return f"{self.column} = {self.factor:g} × {text}"

    def expected(self, table: Table) -> pd.Series:
        terms = [table.numbers(name) for name in self.terms]
        others = [table.numbers(name) for name in self.others]
        with np.errstate(all="ignore"):
            value = sum(terms) - sum(others) if self.operation == "sum" else np.prod(terms, 0) / np.prod(others, 0)
        return pd.Series(np.where(np.isfinite(value), value * self.factor, np.nan))

    def broken(self, table: Table) -> np.ndarray:
        actual = table.numbers(self.column)
        return np.abs(self.expected(table).to_numpy() - actual) > self.tolerance + 1e-9 + 1e-12 * np.abs(actual)

    def repair(self, table: Table, broken: np.ndarray, context: RepairContext) -> Table:
        """If the result is fixed, the formula is solved for the term with the finest steps."""
        free = [name for name in self.terms if name not in context.fixed]
        if self.column not in context.fixed or not free:
            return super().repair(table, broken, context)
        name = min(free, key=lambda term: context.steps.get(term, 0))
        term, actual, expected = table.numbers(name), table.numbers(self.column), self.expected(table).to_numpy()
        with np.errstate(all="ignore"):
            solved = term + (actual - expected) / self.factor if self.operation == "sum" else term * actual / expected
        return table.put(name, solved, broken & np.isfinite(solved))

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        """A relation can be solved for any of its columns. Prefer no subtraction or division, then the last column."""
        if len(search.number_names) < 2:
            return
        rounding = {name: search.limits.declared_steps.get(name, 0) / 2 for name in search.number_names}
        with np.errstate(all="ignore"):
            candidates = list(cls._of_two_columns(search.sample, rounding))
            candidates += [cls(column=s.column, terms=s.added, others=s.subtracted) for s in near_sums(search.sample)]
        position = search.sample.names.index
        related: set[frozenset[str]] = set()
        for candidate in sorted(candidates, key=lambda c: (len(c.others), len(c.terms), -position(c.column))):
            rule = replace(candidate, tolerance=rounding[candidate.column])
            is_new = not any(earlier <= set(rule.columns) for earlier in related)
            if is_new and rule.is_no_accident(search.sample):
                related.add(frozenset(rule.columns))
                yield rule

    @classmethod
    def _of_two_columns(cls, table: Table, rounding: dict[str, float]) -> Iterator[Self]:
        """Try every a ÷ b, a + b, a × b and k × b on a few rows."""
        probe, names = table.sample(_PROBED_ROWS), list(rounding)
        values = np.array([probe.numbers(name) for name in names])  # (columns, rows)
        tolerances = np.array(list(rounding.values()))[:, None]

        def equal_to(result: np.ndarray, *inputs: str) -> list[str]:
            errors = np.abs(values - result) - tolerances - 1e-9 * np.abs(result)
            return [names[n] for n in np.flatnonzero(mostly_within(errors)) if names[n] not in inputs]

        for i, j in permutations(range(len(names)), 2):
            a, b, both = values[i], values[j], (names[i], names[j])
            for name in equal_to(a / b, *both):
                yield cls(column=name, operation="product", terms=both[:1], others=both[1:])
            if i < j:
                yield from (cls(column=name, operation="sum", terms=both) for name in equal_to(a + b, *both))
                yield from (cls(column=name, operation="product", terms=both) for name in equal_to(a * b, *both))
            ratios = (a / b)[np.isfinite(a / b)]
            factor = float(f"{np.median(ratios):.3g}") if len(ratios) else 0
            if factor and mostly_within(np.abs(a - factor * b) - tolerances[i] - 1e-9):
                yield cls(column=names[i], operation="product", terms=(names[j],), factor=factor)
