"""The arithmetic that a few rows suggest between columns, before it is checked."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from tabstudio.rules.near_sums import numbers_of, sums_among, without_blanks
from tabstudio.table.table import Table

_PROBED_ROWS = 64


def mostly_within(errors: np.ndarray) -> np.ndarray:
    """Whether errors up to zero far outnumber the larger ones, along the last axis. A blank is neither."""
    return (errors <= 0).sum(-1) > 8 * (errors > 0).sum(-1)


@dataclass(frozen=True)
class Guess:
    """The fields of a formula that say which columns it has, and where."""

    column: str
    operation: Literal["sum", "product"]
    terms: tuple[str, ...]
    others: tuple[str, ...] = ()
    discounts: tuple[str, ...] = ()
    markups: tuple[str, ...] = ()
    in_percent: bool = False

    def solved_for_each(self, names: list[str]) -> Iterator["Guess"]:
        """The same relation with each of its columns as the result, and the others in the order of `names`."""
        left, right = (sorted(side, key=names.index) for side in ((self.column, *self.others), self.terms))
        for side, opposite in ((left, right), (right, left)):
            for name in side:
                others = tuple(other for other in side if other != name)
                yield replace(self, column=name, terms=tuple(opposite), others=others)


def guesses(table: Table, rounding: dict[str, float]) -> list[Guess]:
    """Among the columns of `rounding`, which says how far a rounded result can be off."""
    names, probe = list(rounding), _Probe(table, rounding)
    numbers = numbers_of(table, names)
    with np.errstate(all="ignore"):
        relations = [*probe.of_two_columns(), *probe.multiples(), *_fitted(numbers, "sum")]
        products = list(_fitted(numbers.where(numbers != 0).abs().apply(np.log), "product"))
        solved = [each for relation in (*relations, *products) for each in relation.solved_for_each(names)]
        longer = [guess.terms for guess in products if len(guess.terms) > 2]
        with_rates = list(probe.with_rates([*combinations(names, 1), *combinations(names, 2), *longer]))
    return list(dict.fromkeys([*solved, *with_rates]))


def _fitted(numbers: pd.DataFrame, operation: Literal["sum", "product"]) -> Iterator[Guess]:
    """By least squares on the complete rows, and on all with blanks as zeros, which reaches the blankest columns."""
    for rows in (without_blanks(numbers), numbers.fillna(0)):
        yield from (Guess(near.column, operation, near.added, near.subtracted) for near in sums_among(rows))


def _distances(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Blank where both are zero, which in sparse columns would speak for every formula."""
    return np.where((actual == 0) & (expected == 0), np.nan, np.abs(actual - expected))


class _Probe:
    """A few rows, on which every choice of columns can be tried."""

    def __init__(self, table: Table, rounding: dict[str, float]) -> None:
        rows = table.sample(_PROBED_ROWS)
        self.names = list(rounding)
        self.values = np.array([rows.numbers(name) for name in self.names])  # (columns, rows)
        self.tolerances = np.array(list(rounding.values()))[:, None] + 1e-8 * np.abs(self.values)

    def _named(self, is_chosen: np.ndarray, without: tuple[str, ...]) -> list[str]:
        return [self.names[place] for place in np.flatnonzero(is_chosen) if self.names[place] not in without]

    def _equal_to(self, result: np.ndarray, inputs: tuple[str, ...]) -> list[str]:
        return self._named(mostly_within(_distances(self.values, result) - self.tolerances), inputs)

    def of_two_columns(self) -> Iterator[Guess]:
        """Every a + b, a × b, a ÷ b and b ÷ a."""
        for (first, a), (second, b) in combinations(zip(self.names, self.values), 2):
            both = first, second
            yield from (Guess(name, "sum", both) for name in self._equal_to(a + b, both))
            yield from (Guess(name, "product", both) for name in self._equal_to(a * b, both))
            yield from (Guess(name, "product", (first,), (second,)) for name in self._equal_to(a / b, both))
            yield from (Guess(name, "product", (second,), (first,)) for name in self._equal_to(b / a, both))

    def multiples(self) -> Iterator[Guess]:
        """Every k × a. The factor is itself as uncertain as the rounded values that it is taken from."""
        for source, values in zip(self.names, self.values):
            ratios = np.ma.masked_invalid(self.values / values)
            errors = _distances(self.values, np.ma.median(ratios, 1).filled(np.nan)[:, None] * values)
            reach = 1 + np.abs(values) / np.ma.median(np.ma.masked_invalid(np.abs(values[values != 0])))
            is_multiple = mostly_within(errors - self.tolerances * np.ma.filled(reach, np.nan))
            yield from (Guess(name, "product", (source,)) for name in self._named(is_multiple, (source,)))

    def with_rates(self, products: list[tuple[str, ...]]) -> Iterator[Guess]:
        """Each product times (1 − rate) or (1 + rate), with any column that could be a fraction or a percentage."""
        largest = np.nan_to_num(np.abs(self.values)).max(1)
        rates = [(place, 100) for place in np.flatnonzero(largest <= 100)]
        rates += [(place, 1) for place in np.flatnonzero(largest <= 1)]
        forms = [(place, whole, sign) for place, whole in rates for sign in (-1, 1)]
        if not forms:
            return
        scales = np.array([1 + sign * self.values[place] / whole for place, whole, sign in forms])  # (forms, rows)
        for terms in products:
            product = self.values[[self.names.index(term) for term in terms]].prod(0)
            is_in_reach = mostly_within(np.abs(self.values - product) - np.abs(product) - self.tolerances)
            is_in_reach &= (np.abs(self.values) > 0.3 * np.abs(product)).mean(1) > 0.25
            for name in self._named(is_in_reach, terms):
                result = self.names.index(name)
                errors = _distances(self.values[result], product * scales) - self.tolerances[result]
                for place, whole, sign in (forms[form] for form in np.flatnonzero(mostly_within(errors))):
                    if self.names[place] not in (name, *terms):
                        rate = (self.names[place],)
                        discounts, markups = (rate, ()) if sign < 0 else ((), rate)
                        yield Guess(name, "product", terms, (), discounts, markups, whole == 100)
