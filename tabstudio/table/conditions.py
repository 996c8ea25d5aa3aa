"""Conditions of the form COLUMN OP VALUE, for filtering rows and steering synthesis."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.table.columns import Column, find_column, parse_value
from tabstudio.table.kinds.base import as_numbers
from tabstudio.table.sql import literal
from tabstudio.table.table import Table

OPERATORS = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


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
        """The text as a label, or as a number on the scale of `as_numbers`."""
        return parse_value(self.column, self.text)

    def holds(self, values: pd.Series) -> np.ndarray:
        """True for those of the column's values that meet it."""
        if self.column.is_ordered:
            met = OPERATORS[self.op](as_numbers(values), self.value)
        else:
            met = OPERATORS[self.op](values.str.lower(), self.text.lower()).to_numpy(bool)
        return met & values.notna().to_numpy()

    def sql(self, value: str) -> str:
        """`holds` in SQL, where `value` is the expression for the column's value."""
        if not self.column.is_ordered:
            return f"lower({value}) {self.op} lower({literal(self.text)})"
        return f"{self.column.type.number_sql(value)} {self.op} {self.value!r}::DOUBLE"


def parse_condition(text: str, columns: Sequence[Column]) -> Condition:
    """Names and labels may hold operators themselves, as in `income = <=50K`."""
    failure = InputError(f'"{text}" is no condition. Write COLUMN OP VALUE, with one of {" ".join(OPERATORS)}.')
    for number, match in enumerate(re.finditer(r"<=|>=|!=|==|[=<>]", text)):
        name = _unquoted(text[: match.start()])
        value = _unquoted(text[match.end() :])
        try:
            column = find_column(columns, name)
        except InputError as error:
            if number == 0:  # what stands before the first operator is most likely the name that was meant
                failure = error
            continue
        if value:
            return Condition(column, match[0].replace("==", "="), value)
    raise failure


def _unquoted(text: str) -> str:
    text = text.strip()
    is_quoted = len(text) > 1 and text[0] == text[-1] and text[0] in ("'", '"')
    return text[1:-1] if is_quoted else text


def meets(table: Table, conditions: Sequence[Condition]) -> np.ndarray:
    """True for each row that meets every condition."""
    is_met = np.ones(len(table), bool)
    for condition in conditions:
        is_met &= condition.holds(table.rows[condition.column.name])
    return is_met
