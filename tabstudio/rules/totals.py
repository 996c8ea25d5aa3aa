"""Sums of an entity's rows: a total, as an invoice has of its lines, and sides that balance, as a journal's do."""

from collections.abc import Iterator
from itertools import combinations
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd

from tabstudio.rules.across import AcrossRows
from tabstudio.rules.base import ANY_COLUMN, NUMBER_COLUMN, RepairContext, ShowValue, labelled
from tabstudio.rules.search import DIRTY, SURE, RuleSearch
from tabstudio.rules.steps import nearest_multiples
from tabstudio.settings import frozen_by_keyword
from tabstudio.table.table import Table

_MAX_NUMBERS = 16
_FEWEST_GROUPS = 5  # of several rows, with totals that differ
_ROUNDING = 0.005 + 1e-6


@frozen_by_keyword
class Total(AcrossRows):
    """`column` is the sum of the product of `factors`, less `discount`. With no factors, it counts the rows."""

    title, remedy = "Total of each group", "computed"
    rule: Literal["total"] = "total"
    column: Annotated[str, NUMBER_COLUMN, labelled("Total")]
    factors: Annotated[tuple[str, ...], NUMBER_COLUMN, labelled("Sum of (several are multiplied)")] = ()
    discount: Annotated[str | None, NUMBER_COLUMN, labelled("Less the fraction in")] = None
    within: Annotated[str, ANY_COLUMN, labelled("Within each")]

    def describe(self, show: ShowValue) -> str:
        term = " × ".join([*self.factors, *([f"(1 − {self.discount})"] if self.discount else [])])
        return f"{self.column} is the {f'sum of {term}' if term else 'number of rows'}{self.in_each}"

    @property
    def scope(self) -> str:
        return self.within

    @property
    def is_of_the_group(self) -> bool:
        return True

    def _expected(self, table: Table, blank_as: float = np.nan) -> np.ndarray:
        """By default, blank for a group in which a term is."""
        terms = np.prod([np.ones(len(table)), *map(table.numbers, self.factors)], 0)
        if self.discount:
            terms = terms * (1 - np.nan_to_num(table.numbers(self.discount)))
        groups = self.groups(table)
        return np.where(groups < 0, np.nan, np.bincount(groups + 1, np.nan_to_num(terms, nan=blank_as))[groups + 1])

    def broken(self, table: Table) -> np.ndarray:
        return np.abs(self._expected(table) - table.numbers(self.column)) > _ROUNDING

    def repair(self, table: Table, broken: np.ndarray, context: RepairContext) -> Table:
        """Where a term is blank, the total is at least the sum of the others."""
        totals = nearest_multiples(self._expected(table, 0), min(0.01, context.steps.get(self.column) or 1e-6))
        return table.put(self.column, totals, broken | (totals > table.numbers(self.column) + _ROUNDING))

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        for within, table in search.entities.items():
            if not within:
                continue
            names = [c.name for c in table.columns if c.is_number and c.role == "plain" and c.name != within]
            several = table.where(table.rows[within].duplicated(keep=False) & table.rows[within].notna())
            varies = several.rows[names].groupby(several.rows[within]).nunique().gt(1).mean() > DIRTY
            for name in (name for name in names if not varies[name]):
                totals = pd.Series(several.numbers(name)).groupby(several.rows[within]).first()
                if totals.count() >= _FEWEST_GROUPS and totals.nunique() > 1:
                    terms = [other for other in names if other != name][:_MAX_NUMBERS]
                    yield from cls._first_that_holds(several, name, terms, within)

    @classmethod
    def _first_that_holds(cls, table: Table, name: str, terms: list[str], within: str) -> Iterator[Self]:
        probe = table.where(table.rows[within].isin(table.rows[within].unique()[:30]))
        fractions = [term for term in terms if probe.values(term).dropna().between(0, 1, "left").all()]
        for discount in (None, *fractions):
            others = [term for term in terms if term != discount]
            for factors in (*([] if discount else [()]), *combinations(others, 1), *combinations(others, 2)):
                rule = cls(column=name, factors=factors, discount=discount, within=within)
                is_checked = np.isfinite(rule._expected(probe)).mean() > 0.5
                if is_checked and rule.broken(probe).mean() < 0.2 and rule.broken(table).mean() <= 2 * DIRTY:
                    yield rule
                    return


@frozen_by_keyword
class Balanced(AcrossRows):
    """Within each value of `within`, `column` and `against` add up alike. Without `against`, `column` adds up to 0."""

    title, remedy = "Two sides that balance in each group", "scaled"
    rule: Literal["balanced"] = "balanced"
    column: Annotated[str, NUMBER_COLUMN, labelled("One side")]
    against: Annotated[str | None, NUMBER_COLUMN, labelled("The other side (or its negative values)")] = None
    within: Annotated[str, ANY_COLUMN, labelled("Within each")]

    def describe(self, show: ShowValue) -> str:
        return f"{self.column} adds up to {f'the same as {self.against}' if self.against else '0'}{self.in_each}"

    @property
    def scope(self) -> str:
        return self.within

    def _sides(self, table: Table) -> tuple[pd.Series, pd.Series]:
        values = table.values(self.column).fillna(0)
        return (
            (values, table.values(self.against).fillna(0)) if self.against else (values.clip(0), -values.clip(upper=0))
        )

    def broken(self, table: Table) -> np.ndarray:
        (own, other), groups = self._sides(table), self.groups(table)
        return ((own - other).groupby(groups).transform("sum").abs() > _ROUNDING).to_numpy() & (groups >= 0)

    def repair(self, table: Table, broken: np.ndarray, context: RepairContext) -> Table:
        """`column` is scaled to the other side, and its largest value takes what rounding leaves over."""
        (own, other), groups, step = self._sides(table), self.groups(table), context.steps.get(self.column) or 0.01
        wanted, total = (side.groupby(groups).transform("sum") for side in (other, own))
        scaled = pd.Series(nearest_multiples((own * wanted / total.where(total > 0)).to_numpy(), step))
        is_largest = own.groupby(groups).rank("first", ascending=False) == 1
        scaled += is_largest * (wanted - scaled.groupby(groups).transform("sum"))
        is_scaled = broken & ((own > 0) & (wanted > 0)).to_numpy()
        return table.put(self.column, nearest_multiples(scaled.to_numpy(), step), is_scaled)

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        """Each column within the finest key, where its single rows do not balance."""
        explained: set[str] = set()
        for within, table in reversed(search.entities.items()):
            names = [name for name in search.number_names[:_MAX_NUMBERS] if name not in {*explained, within}]
            sums = table.rows[names].groupby(table.rows[within]).sum().head(200).astype(float) if within else None
            for name, against in (*combinations(names, 2), *((name, None) for name in names)):
                if within and sums is not None and np.isclose(sums[name], sums[against] if against else 0).mean() > 0.9:
                    rule = cls(column=name, against=against, within=within)
                    if np.not_equal(*rule._sides(table)).mean() > 0.5 and len(sums) >= SURE:
                        explained |= set(rule.columns)
                        yield rule
