"""One column as the sum, difference, product or ratio of others, or as a rate of one."""

import re
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.rules.arithmetic import guesses
from tabstudio.rules.base import NUMBER_COLUMN, RepairContext, ShowValue, labelled
from tabstudio.rules.chains import Chain
from tabstudio.rules.derived import Derived
from tabstudio.rules.search import DIRTY, RuleSearch
from tabstudio.settings import frozen_by_keyword
from tabstudio.table.table import Table

_FACTOR_DIGITS = 7
_UNROUNDED = 1e-9  # the step of a column that has none
_DIFFERENCES = re.compile(r"(?<![a-z])(profit|margin|balance|remain|diff|change|varian|delta|gain|outstanding)")


@frozen_by_keyword
class Formula(Derived):
    """The sum of `terms` less `others`, or their product divided by `others`; times `factor` and any rates; `plus`."""

    title = "Sum, difference, product or ratio"
    rule: Literal["formula"] = "formula"
    column: Annotated[str, NUMBER_COLUMN, labelled("Result")]
    operation: Annotated[Literal["sum", "product"], labelled("Operation")] = "sum"
    terms: Annotated[tuple[str, ...], NUMBER_COLUMN, labelled("Columns to add or multiply")]
    others: Annotated[tuple[str, ...], NUMBER_COLUMN, labelled("Columns to subtract or divide by")] = ()
    factor: Annotated[float, labelled("Factor")] = 1.0
    percent: Annotated[float, labelled("Percent of it")] = 100.0
    discounts: Annotated[tuple[str, ...], NUMBER_COLUMN, labelled("Rates to take off")] = ()
    markups: Annotated[tuple[str, ...], NUMBER_COLUMN, labelled("Rates to add on")] = ()
    in_percent: Annotated[bool, labelled("Those rates are in percent")] = False
    plus: Annotated[float, labelled("Number to add at the end")] = 0.0
    tolerance: Annotated[float, labelled("Allowed rounding")] = 0.0

    def __post_init__(self) -> None:
        if not self.terms:
            raise InputError(f'The formula for "{self.column}" needs a column to add or multiply.')

    def describe(self, show: ShowValue) -> str:
        join, against = (" + ", " − ") if self.operation == "sum" else (" × ", " ÷ ")
        text = against.join([join.join(self.terms), *self.others])
        before = "" if self.percent == 100 else f"{self.percent:.8g}% of "
        before += "" if self.factor == 1 else f"{self.factor:.8g} × "
        unit = " ÷ 100" if self.in_percent else ""
        after = "".join(f" × (1 {'+' if sign > 0 else '−'} {name}{unit})" for name, sign in self._rates.items())
        if self.operation == "sum" and len(self.terms + self.others) > 1 and (before or after):
            text = f"({text})"
        if self.plus:
            after += f" {'+' if self.plus > 0 else '−'} {abs(self.plus):.8g}"
        return f"{self.column} = {before}{text}{after}"

    # Computing

    @property
    def _rates(self) -> dict[str, float]:
        """What one unit of each rate adds to the result, as a share."""
        unit = 0.01 if self.in_percent else 1
        return dict.fromkeys(self.discounts, -unit) | dict.fromkeys(self.markups, unit)

    def expected(self, table: Table) -> pd.Series:
        terms = [table.numbers(name) for name in self.terms]
        others = [table.numbers(name) for name in self.others]
        with np.errstate(all="ignore"):
            value = sum(terms) - sum(others) if self.operation == "sum" else np.prod(terms, 0) / np.prod(others, 0)
            for name, unit in self._rates.items():
                value = value * (1 + unit * table.numbers(name))
        return pd.Series(np.where(np.isfinite(value), value * self.factor * (self.percent / 100) + self.plus, np.nan))

    def broken(self, table: Table) -> np.ndarray:
        actual = table.numbers(self.column)
        return np.abs(self.expected(table).to_numpy() - actual) > self.tolerance + 1e-9 + 1e-12 * np.abs(actual)

    def implied(self, table: Table, name: str) -> pd.Series:
        """The result is linear in each input, or in one over a divisor, so two trial values give the solution."""
        if name == self.column:
            return self.expected(table)
        is_divisor = self.operation == "product" and name in self.others
        at_one, at_two = (self.expected(table.put(name, trial)).to_numpy() for trial in (1, 2))
        with np.errstate(all="ignore"):
            actual = table.numbers(self.column)
            if is_divisor:
                solved = (at_one - self.plus) / (actual - self.plus)
            else:
                solved = 1 + (actual - at_one) / (at_two - at_one)
        return pd.Series(np.where(np.isfinite(solved), solved, np.nan))

    def repair(self, table: Table, broken: np.ndarray, context: RepairContext) -> Table:
        """If the result is fixed, the formula is solved for the term with the finest steps."""
        free = [name for name in self.terms if name not in context.fixed]
        if self.column not in context.fixed or not free:
            return super().repair(table, broken, context)
        name = min(free, key=lambda term: context.steps.get(term, 0))
        solved = self.implied(table, name)
        return table.put(name, solved, broken & solved.notna().to_numpy())

    # Finding

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        """A relation can be solved for any of its columns, and restated through others. The most natural is kept."""
        if len(search.number_names) < 2:
            return
        sample = search.sample.select(map(search.sample.column, search.number_names))
        steps = {name: search.limits.declared_steps.get(name, _UNROUNDED) for name in sample.names}
        guessed = (cls(**asdict(guess)) for guess in guesses(sample, {name: step / 2 for name, step in steps.items()}))
        probe = sample.sample(300)
        fitted = [rule for guess in guessed if guess._fitted(probe, steps) and (rule := guess._fitted(sample, steps))]
        chain = Chain(sample.names)
        for rule in sorted(fitted, key=lambda rule: rule._awkwardness(sample, steps)):
            if chain.can_add(rule.column, rule.inputs) and rule.is_no_accident(sample):
                chain.add(rule.column, rule.inputs)
                yield rule

    def _fitted(self, table: Table, steps: dict[str, float]) -> Self | None:
        """With the shortest factor and the least rounding under which it holds, or else nearly holds."""
        misses = {}
        for rule in self._variants(table, steps):
            misses[rule] = rule.broken(table).mean()
            if not misses[rule]:
                return rule
        best = min(misses, key=misses.__getitem__)
        return best if misses[best] <= 2 * DIRTY else None

    def _variants(self, table: Table, steps: dict[str, float]) -> Iterator[Self]:
        step = steps[self.column]
        if step == _UNROUNDED:  # it still has only so many digits
            step = 10 ** np.ceil(np.log10(1e-9 * np.nanmax(np.abs(table.numbers(self.column)), initial=1)))
        rule = replace(self, tolerance=float(step / 2))
        yield rule
        if self.operation == "sum" and max(steps[name] for name in self.columns) < 1:
            # Amounts that were each rounded can miss their total by a cent.
            yield replace(self, tolerance=round(step / 2 + sum(steps[name] for name in self.inputs) / 2, 12))
        elif self.operation == "product" and not self._rates:
            yield from rule._with_factors(table)

    def _with_factors(self, table: Table) -> Iterator[Self]:
        """A result with few values, such as an hour, fits some factor or other of a finer column. That is no rate."""
        actual, product = table.values(self.column), self.expected(table)
        if actual.nunique() < min(50, product[actual.notna()].nunique() / 2):
            return
        covered = (actual.abs() > 0) & np.isfinite(actual / product) & np.isfinite((self.tolerance + 1e-9) / product)
        if not covered.any():
            return
        ratio = _most_agreed((actual / product)[covered], (self.tolerance + 1e-9) / product[covered].abs())
        for factor in dict.fromkeys(float(f"{ratio:.{digits}g}") for digits in range(1, _FACTOR_DIGITS + 1)):
            is_rate = len(self.inputs) == 1 and 0.001 < factor < 1
            yield replace(self, percent=round(100 * factor, 9)) if is_rate else replace(self, factor=factor)

    def _awkwardness(self, table: Table, steps: dict[str, float]) -> tuple[float, ...]:
        """How unlike it is to what a person would write. Of two that say the same, the lower is kept."""
        has_exceptions = bool(self.broken(table).any())
        # Results have at least the decimals of what they are computed from.
        loses_decimals = steps[self.column] > 99 * min(steps[name] for name in self.inputs)
        place = table.names.index
        if self.percent != 100:  # the roundest rate, of the earliest column
            details = len(f"{self.percent:g}".partition(".")[2]), place(self.terms[0]), self.percent
        else:  # the fewest inputs, the last column as the result, and the earliest as inputs
            details = len(self.inputs), -place(self.column), sum(map(place, self.inputs))
        return has_exceptions, loses_decimals, self._form(table, steps), *details

    def _form(self, table: Table, steps: dict[str, float]) -> int:
        """The place of its form among those that people write."""
        is_product, is_single = self.operation == "product", len(self.inputs) == 1
        is_plain = not self.others and not self._rates
        is_amount = steps[self.column] < 1 or table.rows[self.column].nunique() > 50  # as opposed to a count
        is_small_rate = self.percent < 50 and is_amount
        forms = (
            is_single and self.factor == 1 and self.percent == 100,  # a copy
            is_product and is_plain and not is_single and self.factor in (1, 0.01),
            is_small_rate,
            not is_product and bool(self.others) and self._is_difference(table),
            not is_product and is_plain,
            not is_product,
            bool(self._rates),
            is_plain and self.percent == 100,
            is_plain,
            True,  # a ratio
        )
        return forms.index(True)

    def _is_difference(self, table: Table) -> bool:
        """Whether the result's name says so, or it alone can be negative."""
        can_be_negative = [bool((table.numbers(name) < 0).any()) for name in self.columns]
        is_only_negative = can_be_negative[0] and not any(can_be_negative[1:])
        return is_only_negative or bool(_DIFFERENCES.search(self.column.lower()))


def _most_agreed(values: pd.Series, margins: pd.Series) -> float:
    """The middle of the stretch that lies within the margins of the most values."""
    lows, highs = np.sort(values - margins), np.sort(values + margins)
    ended = np.searchsorted(highs, lows)
    best = (np.arange(len(lows)) - ended).argmax()
    return float(lows[best] + highs[ended[best]]) / 2
