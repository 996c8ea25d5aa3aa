"""How each kind of cell is written as tokens, and the grammar that allows only valid ones."""

import calendar
import datetime
import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from tabstudio.language.cost import MAX_TEXT_TOKENS
from tabstudio.language.decoding import Completion, Grammar
from tabstudio.language.vocabulary import BLANK, END, Vocabulary
from tabstudio.table.columns import Column
from tabstudio.table.kinds.base import as_numbers

_EPOCH = datetime.datetime(1970, 1, 1)
_DATE_PARTS = 3  # year, month and day
_TIMESTAMP_PARTS = 6  # then hour, minute and second
_LEADING_DIGITS = 3  # the most that a number's first part has
_MAX_EXACT_DIGITS = 6  # after the first part. Numbers that need more are rounded.
_ROUNDED_DIGITS = 4


@dataclass(frozen=True)
class LabelCell:
    """One of the column's labels, in word pieces."""

    labels: dict[str, list[int]]
    type: Literal["label"] = "label"

    @classmethod
    def fit(cls, values: pd.Series, vocabulary: Vocabulary) -> Self:
        """Allow the labels among `values`."""
        return cls({label: [*vocabulary.encode(label), END] for label in sorted(values.unique())})

    def tokens(self, value: str) -> list[int]:
        """An unseen label is written as a blank."""
        return self.labels.get(value, [BLANK])

    def draw(self, completion: Completion, may_be_blank: bool) -> Grammar[str | None]:
        """A label, or None for a blank."""
        options = list(self.labels.values())
        if may_be_blank:
            options.append([BLANK])
        index = yield from completion.one_of(options)
        return [*self.labels, None][index]


@dataclass(frozen=True)
class NumberCell:
    """A whole part, then digits; or year, month, day and time. Each part is one token.

    From 1,000 up, the leading three digits count as the whole part.
    """

    low: list[int]  # the parts of the lowest value
    high: list[int]
    exponent: int | None  # the last digit counts 10 to this power; None for a time
    numerals: dict[int, int]  # the token of each value that a part can have
    type: Literal["number"] = "number"

    @classmethod
    def fit(cls, column: Column, values: pd.Series, vocabulary: Vocabulary) -> Self:
        """Allow the range of `values`, as finely as they are given."""
        numbers = as_numbers(values)
        if column.is_time:
            part_count = _TIMESTAMP_PARTS if column.type.has_clock else _DATE_PARTS
            exponent = None
            later_parts = range(60)
        else:
            whole_exponent = _whole_part_exponent(numbers)
            digits = _digits_needed(numbers, whole_exponent)
            part_count = 1 + digits
            exponent = whole_exponent - digits
            later_parts = range(10)
        low = _to_parts(numbers.min(), part_count, exponent)
        high = _to_parts(numbers.max(), part_count, exponent)
        first_parts = range(low[0], high[0] + 1)
        numerals = {part: vocabulary.numeral_token(part) for part in sorted({*first_parts, *later_parts})}
        return cls(low, high, exponent, numerals)

    def tokens(self, value: float) -> list[int]:
        """A value outside the column's range is written as the nearer end."""
        parts = _to_parts(value, len(self.low), self.exponent)
        clipped = min(max(parts, self.low), self.high)  # lists of parts compare as their values do
        return [self.numerals[part] for part in clipped]

    def draw(self, completion: Completion, may_be_blank: bool) -> Grammar[float | None]:
        """A value on the scale of `as_numbers`, or None for a blank."""
        parts: list[int] = []
        while len(parts) < len(self.low):
            parts_by_token = {self.numerals[part]: part for part in self._next_parts(parts)}
            allowed = list(parts_by_token)
            if may_be_blank and not parts:
                allowed.append(BLANK)
            token = yield from completion.pick(allowed)
            if token == BLANK:
                return None
            parts.append(parts_by_token[token])
        return _from_parts(parts, self.exponent)

    def _next_parts(self, parts: list[int]) -> range:
        """What may follow `parts`, so that the value exists and stays within the column's range."""
        place = len(parts)
        if place == 0:
            return range(self.low[0], self.high[0] + 1)
        lowest, highest = _next_time_part_bounds(parts) if self.exponent is None else (0, 9)
        if parts == self.low[:place]:
            lowest = self.low[place]
        if parts == self.high[:place]:
            highest = self.high[place]
        return range(lowest, highest + 1)


def _whole_part_exponent(numbers: np.ndarray) -> int:
    """The power of ten that the first part counts: 0 as a rule, more from 1,000 up, and less below 0.1."""
    largest = np.abs(numbers).max() or 1
    digits_before_point = math.floor(math.log10(largest)) + 1
    if digits_before_point > _LEADING_DIGITS:
        return digits_before_point - _LEADING_DIGITS
    return min(digits_before_point, 0)


def _digits_needed(numbers: np.ndarray, whole_exponent: int) -> int:
    """How many digits follow the first part."""
    for digits in range(_MAX_EXACT_DIGITS + 1):
        scaled = numbers / 10.0 ** (whole_exponent - digits)
        if np.allclose(scaled, scaled.round(), rtol=0, atol=1e-6):
            return digits
    return _ROUNDED_DIGITS


def _to_parts(number: float, part_count: int, exponent: int | None) -> list[int]:
    if exponent is None:
        time = _EPOCH + datetime.timedelta(seconds=number)
        return list(time.timetuple()[:part_count])
    digits = part_count - 1
    whole, rest = divmod(round(number / 10.0**exponent), 10**digits)
    return [whole, *(rest // 10**power % 10 for power in reversed(range(digits)))]


def _from_parts(parts: list[Any], exponent: int | None) -> float:
    if exponent is None:
        return (datetime.datetime(*parts) - _EPOCH).total_seconds()
    mantissa = sum(part * 10**power for power, part in enumerate(reversed(parts)))
    return float(f"{mantissa}e{exponent}")  # multiplying by a power of ten would add a rounding error


def _next_time_part_bounds(parts: list[int]) -> tuple[int, int]:
    """The lowest and highest month, day, hour, minute or second, whichever follows `parts`."""
    match parts:
        case [_year]:
            return 1, 12
        case [year, month]:
            _, days = calendar.monthrange(year, month)
            return 1, days
        case [_year, _month, _day]:
            return 0, 23
        case _:
            return 0, 59


@dataclass(frozen=True)
class TextCell:
    """Free text in the column's own word pieces."""

    vocabulary: Vocabulary
    pieces: list[int]

    @classmethod
    def fit(cls, values: pd.Series, vocabulary: Vocabulary) -> Self:
        """Allow the word pieces that occur in `values`."""
        pieces = {token for text in values for token in vocabulary.encode(text)[:MAX_TEXT_TOKENS]}
        return cls(vocabulary, sorted(pieces))

    @cached_property
    def _allowed(self) -> np.ndarray:
        return np.array(self.pieces)

    def tokens(self, value: str) -> list[int]:
        """A long text is cut."""
        return [*self.vocabulary.encode(value)[:MAX_TEXT_TOKENS], END]

    def draw(self, completion: Completion, may_be_blank: bool) -> Grammar[str]:
        """A text, and never a blank: text is only drawn for a cell that is known to hold some."""
        tokens, _ = yield from completion.until(self._allowed, self._allowed, [END], MAX_TEXT_TOKENS)
        return self.vocabulary.decode(tokens)


def fit_cell(column: Column, values: pd.Series, vocabulary: Vocabulary) -> Any:
    """The NumberCell, LabelCell or TextCell that suits the column. Its tokens are added to `vocabulary`."""
    recorded = values.dropna()
    if column.is_ordered:
        return NumberCell.fit(column, recorded, vocabulary)
    if column.is_label:
        return LabelCell.fit(recorded, vocabulary)
    return TextCell.fit(recorded, vocabulary)
