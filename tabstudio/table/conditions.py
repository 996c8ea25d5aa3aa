"""Conditions of the form COLUMN OP VALUE, for filtering rows and steering synthesis."""

import math
import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.table.columns import Column, as_numbers, find
from tabstudio.table.parsing import literal

OPERATORS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def parse_values(column: Column, texts: list[str]) -> pd.Series:
    """Typed texts as labels, or as numbers on the scale of `as_numbers`."""
    if not column.is_ordered:
        return pd.Series(texts, dtype="str")
    if column.is_time:
        stamps = pd.to_datetime(texts, format="ISO8601", utc=True, errors="coerce")
        numbers = as_numbers(stamps.tz_localize(None).to_series())
    else:
        numbers = np.array([_number(text) for text in texts], float)
    if (unread := ~np.isfinite(numbers)).any():
        example = "a date such as 2024-03-31" if column.is_time else "a number such as 1200.5"
        raise InputError(f'"{column.name}" needs {example}, not "{texts[unread.argmax()]}".')
    return pd.Series(numbers)


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan


def parse_value(column: Column, text: str) -> float | str:
    return float(parse_values(column, [text])[0]) if column.is_ordered else text


@dataclass(frozen=True)
class Condition:
    """A blank meets no condition. Labels match in any letter case."""

    column: Column
    op: str
    text: str

    def __post_init__(self) -> None:
        parse_value(self.column, self.text)
        if not self.column.is_ordered and self.op not in ("=", "!="):
            raise InputError(f'"{self.column.name}" has no order, being of kind {self.column.kind}. Use = or !=.')

    def __str__(self) -> str:
        return f"{self.column.name} {self.op} {self.text}"

    @property
    def value(self) -> float | str:
        return parse_value(self.column, self.text)

    def holds(self, values: pd.Series) -> np.ndarray:
        if self.column.is_ordered:
            met = OPERATORS[self.op](as_numbers(values), self.value)
        else:
            met = OPERATORS[self.op](values.str.lower(), self.text.lower()).to_numpy(bool)
        return met & values.notna().to_numpy()

    def sql(self, value: str) -> str:
        if not self.column.is_ordered:
            return f"lower({value}) {self.op} lower({literal(self.text)})"
        return f"{'epoch' if self.column.is_time else ''}({value}) {self.op} {self.value!r}::DOUBLE"


def parse_condition(text: str, columns: Sequence[Column]) -> Condition:
    """Names and labels may hold operators themselves, as in `income = <=50K`."""
    failure = InputError(f'"{text}" is no condition. Write COLUMN OP VALUE, with one of {" ".join(OPERATORS)}.')
    for number, match in enumerate(re.finditer(r"<=|>=|!=|==|[=<>]", text)):
        name, value = _unquoted(text[: match.start()]), _unquoted(text[match.end() :])
        try:
            column = find(columns, name)
        except InputError as error:
            failure = failure if number else error
            continue
        if value:
            return Condition(column, match[0].replace("==", "="), value)
    raise failure


def _unquoted(text: str) -> str:
    text = text.strip()
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"" else text
