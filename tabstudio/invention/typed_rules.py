"""Rules as an analyst types them: `start <= end`, `age > 17`, `total = quantity * price`, `gross = net * 1.2`."""

import math
import re
from collections.abc import Sequence

import numpy as np

from tabstudio.errors import InputError
from tabstudio.invention.field import Field
from tabstudio.rules.base import Rule
from tabstudio.rules.formulas import Formula
from tabstudio.rules.orders import Order
from tabstudio.rules.ranges import Range
from tabstudio.rules.steps import nearest_multiples
from tabstudio.table.columns import Column, as_text, find_column, from_numbers, parse_value

_PLAIN_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "×": "*", "÷": "/", "−": "-"})
_NUMBER = r"-?(\d{1,15}(\.\d*)?|\.\d+)%?"
_TURNED = str.maketrans("<>", "><")


def field_named(fields: Sequence[Field], name: str) -> Field:
    """In any letter case."""
    columns = [Column(field.name, field.kind) for field in fields]
    return fields[columns.index(find_column(columns, name.strip()))]


def parse_rule(text: str, fields: Sequence[Field]) -> Rule:
    """The rule that `text` states about these columns."""
    left, *rest = (piece.strip() for piece in re.split(r"(<=|>=|[<>=])", text.translate(_PLAIN_SIGNS), maxsplit=1))
    if not rest or not left or not rest[1]:
        raise InputError(f'"{text}" is no rule. Write one such as: start <= end, or: total = quantity * price')
    sign, right = rest
    if _is_a_value(left, fields):
        left, sign, right = right, sign.translate(_TURNED), left
    field = field_named(fields, left)
    if _is_a_value(right, fields):
        return _range(field, sign, right)
    if sign == "=":
        return _formula(text, field, right, fields)
    lower, upper = field.name, field_named(fields, right).name
    if ">" in sign:
        lower, upper = upper, lower
    return Order(column=lower, upper=upper, strict="=" not in sign)


def _is_a_value(word: str, fields: Sequence[Field]) -> bool:
    """A number, a date or a time. A column may be named like one, and then it is meant."""
    return bool(re.fullmatch(r"-?\.?\d[\d.:T -]*", word)) and all(field.name != word for field in fields)


def _range(field: Field, sign: str, typed: str) -> Range:
    """Above a value means from the next one that the column can have."""
    column = field.column
    if not column.is_ordered:
        raise InputError(f'"{field.name}" is of kind {field.kind}, so it cannot be compared with {typed}.')
    steps = float(parse_value(column, typed)) / field.step
    if "=" not in sign:
        nearest = math.floor(steps + 1e-9) + 1 if sign == ">" else math.ceil(steps - 1e-9) - 1
        bound = nearest_multiples(np.array([nearest * field.step], float), float(field.step))
        typed = as_text(from_numbers(bound, column), column)[0]
    return Range(column=field.name, low=None if "<" in sign else typed, high=None if ">" in sign else typed)


def _formula(text: str, result: Field, right: str, fields: Sequence[Field]) -> Formula:
    # With spaces around the signs, a name may hold one itself.
    is_one_name = any(field.name.casefold() == right.casefold() for field in fields)
    pieces = (
        [right] if is_one_name else re.split(r" ([-+*/]) " if re.search(r" [-+*/] ", right) else r"([-+*/])", right)
    )
    signs = pieces[1::2]
    is_sum = set(signs) <= set("+-")
    if not is_sum and not set(signs) <= set("*/"):
        raise InputError(f'"{text}" both adds and multiplies. Give the product a column and a rule of its own.')
    terms: list[str] = []
    others: list[str] = []
    factor, plus = 1.0, 0.0
    for sign, word in zip(["+" if is_sum else "*", *signs], map(str.strip, pieces[::2])):
        if not re.fullmatch(_NUMBER, word) or any(field.name == word for field in fields):
            (terms if sign in "+*" else others).append(field_named(fields, word).name)
            continue
        number = float(word[:-1]) / 100 if word.endswith("%") else float(word)
        if is_sum and word.endswith("%"):
            raise InputError(f'"{text}" adds a percentage. Multiply instead, such as: gross = net * 1.2')
        if is_sum:
            plus += number if sign == "+" else -number
        elif number == 0:
            raise InputError(f'"{text}" multiplies or divides by zero.')
        else:
            factor *= number if sign == "*" else 1 / number
    if is_sum and not terms:  # such as 100 - discount
        terms, others, factor = others, [], -1.0
    return Formula(
        column=result.name,
        operation="sum" if is_sum else "product",
        terms=tuple(terms),
        others=tuple(others),
        factor=factor,
        plus=plus,
    )
