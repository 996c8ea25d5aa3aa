"""How each kind of cell is written as tokens, and the grammar that allows only valid ones."""

import calendar
import datetime
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from tabstudio.language.cost import TEXT_TOKENS
from tabstudio.language.decoding import Pen, Script
from tabstudio.table.columns import Column
from tabstudio.table.kinds.base import as_numbers

# No text is ever cut into one of these, so a cell may hold any separator and needs no other escaping.
START, END, BLANK = 0, 1, 2
_EPOCH = datetime.datetime(1970, 1, 1)


class Vocabulary:
    """Only the tokens that a table needs. Each starts as the mean of some of the pretrained model's."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer, self._known = tokenizer, dict[object, int]()
        self.sources = [[tokenizer.eos_token_id], self._cut(";"), self._cut(" none")]

    def _cut(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True, verbose=False)

    def token(self, key: object, text: str | None = None) -> int:
        """One token for the whole of `text`, or without it, for the pretrained token `key`."""
        if key not in self._known:
            self._known[key] = len(self.sources)
            self.sources.append([key] if text is None else self._cut(f" {text}"))
        return self._known[key]

    def words(self, text: str) -> list[int]:
        return [self.token(source) for source in self._cut(f" {text}")]

    def text(self, tokens: Sequence[int]) -> str:
        return self.tokenizer.decode([self.sources[token][0] for token in tokens]).strip()


@dataclass(frozen=True)
class LabelCell:
    labels: dict[str, list[int]]
    type: Literal["label"] = "label"

    @classmethod
    def fit(cls, column: Column, values: pd.Series, vocabulary: Vocabulary) -> "LabelCell":
        return cls({label: [*vocabulary.words(label), END] for label in sorted(values.unique())})

    def tokens(self, value: str) -> list[int]:
        return self.labels.get(value, [BLANK])

    def draw(self, pen: Pen, may_be_blank: bool) -> Script[str | None]:
        place = yield from pen.one_of([*self.labels.values(), *[[BLANK]] * may_be_blank])
        return [*self.labels, None][place]


@dataclass(frozen=True)
class NumberCell:
    """A whole part, then digits; or year, month, day and time. Each part is one token.

    From 1,000 up, the leading three digits count as the whole part.
    """

    low: list[int]
    high: list[int]
    exponent: int | None  # the last digit counts 10 to this power; None for a time
    numerals: dict[int, int]
    type: Literal["number"] = "number"

    @classmethod
    def fit(cls, column: Column, values: pd.Series, vocabulary: Vocabulary) -> "NumberCell":
        numbers, exponent, length = as_numbers(values), None, 3 if column.kind == "date" else 6
        if column.is_number:
            size = math.floor(math.log10(np.abs(numbers).max() or 1)) + 1
            whole = max(size - 3, min(size, 0))
            exact = (n for n in range(7) if np.allclose((x := numbers / 10.0 ** (whole - n)), x.round(), 0, 1e-6))
            length = 1 + next(exact, 4)
            exponent = whole - length + 1
        shape = cls([0] * length, [], exponent, {})
        low, high = shape._parts(numbers.min()), shape._parts(numbers.max())
        needed = {*range(low[0], high[0] + 1), *range(60 if column.is_time else 10)}
        return cls(low, high, exponent, {n: vocabulary.token(("numeral", n), str(n)) for n in sorted(needed)})

    def _parts(self, number: float) -> list[int]:
        digits = len(self.low) - 1
        if self.exponent is None:
            return list((_EPOCH + datetime.timedelta(seconds=number)).timetuple()[: digits + 1])
        whole, rest = divmod(round(number / 10.0**self.exponent), 10**digits)
        return [whole, *(rest // 10**n % 10 for n in reversed(range(digits)))]

    def _number(self, parts: list[Any]) -> float:
        if self.exponent is None:
            return (datetime.datetime(*parts) - _EPOCH).total_seconds()
        return float(f"{sum(part * 10**n for n, part in enumerate(reversed(parts)))}e{self.exponent}")

    def _next_parts(self, parts: list[int]) -> range:
        place, (low, high) = len(parts), (0, 9)
        if self.exponent is None and place:
            days = calendar.monthrange(*parts)[1] if place == 2 else 0
            low, high = [(1, 12), (1, days), (0, 23), (0, 59), (0, 59)][place - 1]
        return range(
            self.low[place] if parts == self.low[:place] else low,
            (self.high[place] if parts == self.high[:place] else high) + 1,
        )

    def tokens(self, value: float) -> list[int]:
        return [self.numerals[part] for part in min(max(self._parts(value), self.low), self.high)]

    def draw(self, pen: Pen, may_be_blank: bool) -> Script[float | None]:
        parts: list[int] = []
        while len(parts) < len(self.low):
            options = {self.numerals[part]: part for part in self._next_parts(parts)}
            token = yield from pen.pick([*options, *[BLANK] * (may_be_blank and not parts)])
            if token == BLANK:
                return None
            parts.append(options[token])
        return self._number(parts)


@dataclass(frozen=True)
class TextCell:
    """Free text in the column's own word pieces."""

    vocabulary: Vocabulary
    pieces: list[int]

    @classmethod
    def fit(cls, column: Column, values: pd.Series, vocabulary: Vocabulary) -> "TextCell":
        return cls(vocabulary, sorted({token for text in values for token in vocabulary.words(text)[:TEXT_TOKENS]}))

    @cached_property
    def _allowed(self) -> np.ndarray:
        return np.array(self.pieces)

    def tokens(self, value: str) -> list[int]:
        return [*self.vocabulary.words(value)[:TEXT_TOKENS], END]

    def draw(self, pen: Pen, may_be_blank: bool) -> Script[str]:
        tokens, _ = yield from pen.until(self._allowed, self._allowed, [END], TEXT_TOKENS)
        return self.vocabulary.text(tokens)


def fit_cell(column: Column, values: pd.Series, vocabulary: Vocabulary) -> Any:
    kind = NumberCell if column.is_ordered else LabelCell if column.is_label else TextCell
    return kind.fit(column, values.dropna(), vocabulary)
