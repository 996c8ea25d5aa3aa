"""Numbers and whole numbers, with currency signs, thousands marks and either decimal mark."""

import math
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from tabstudio.table import sql
from tabstudio.table.kinds.base import Kind
from tabstudio.table.kinds.notation import Notation
from tabstudio.table.kinds.survey import Survey
from tabstudio.table.spelling import Spelling
from tabstudio.table.sql import PLAIN_NUMBER, literal

_CURRENCY = r"(?:US\$|R\$|[$€£¥￥₹₩₽₺]|USD|EUR|GBP|CHF|kr|zł)"
_GAP = "[ \u00a0\u202f]*"


def digits_sql(cell: str, decimal: str) -> str:
    """The number as plain digits: `($1,200.50)` gives `-1200.50`."""
    point, group = (r"\.", ",") if decimal == "point" else (",", r"\.")
    in_thousands = rf"[1-9]\d{{0,2}}(?:[{group}'’ \x{{a0}}\x{{202f}}]\d{{3}})+"
    in_lakhs = rf"[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    digits = rf"(?:(?:{in_thousands}|{in_lakhs}|\d+)(?:{point}\d*)?|{point}\d+)(?:[eE][-+]?\d{{1,3}})?"
    amount = rf"(?:{_CURRENCY}{_GAP})?{digits}(?:{_GAP}(?:{_CURRENCY}|%))?"
    forms = rf"[-+−]?{amount}|{_CURRENCY}{_GAP}(?:[-−]{digits}|\({digits}\))|\({amount}\)|{amount}-"
    bare = f"regexp_replace(regexp_extract(w, {literal(digits)}), {literal(f'[^-+0-9eE{point}]')}, '', 'g')"
    sign = "CASE WHEN regexp_matches(w, '^[^0-9]*[-−(]|-$') THEN '-' ELSE '' END"
    plain = PLAIN_NUMBER if decimal == "point" else r"-?\d+"
    marked = f"CASE WHEN regexp_full_match(w, {literal(forms)}) THEN {sign} || replace({bare}, ',', '.') END"
    is_plain = f"regexp_full_match({cell}, {literal(plain)})"
    return f"CASE WHEN {is_plain} THEN {cell} ELSE {sql.let('w', sql.narrowed(cell), marked)} END"


def _number_sql(cell: str, decimal: str) -> str:
    return sql.finite(digits_sql(cell, decimal))


def missing_number_sql(cell: str, missing: tuple[str, ...], decimal: str | None) -> str:
    """Whether the cell is declared missing. Among numbers, -200 also stands for -200.0."""
    is_same = sql.one_of(sql.trimmed(cell), missing)
    if missing and decimal:
        texts = map(literal, missing)
        values = ", ".join(f"coalesce({_number_sql(text, decimal)}, {_number_sql(text, 'point')})" for text in texts)
        is_same += f" OR list_contains([{values}], {_number_sql(sql.trimmed(cell), decimal)})"
    return f"coalesce({is_same}, false)"


class Numbers(Notation):
    """Cells such as 1200, $1,200.50 or (3). They can also be flags such as 0 and 1, or ids."""

    variants = ("point", "comma")
    option = "decimal"
    doubt = "have decimal or thousands marks"

    @classmethod
    def recognise(cls, survey: Survey, is_forced: bool) -> Self | None:
        """Unless the analyst chose the kind, codes, mixed currencies and digits that are declared text stay text."""
        if is_forced:
            return super().recognise(survey, is_forced)
        if survey.has_codes:
            return None
        currency = f"CASE WHEN x IS NULL AND iso IS NULL THEN nullif(regexp_extract(v, {literal(_CURRENCY)}), '') END"
        is_all_digits, currencies = survey.ask(
            r"bool_and(CASE WHEN iso IS NULL THEN regexp_full_match(v, '-?\d+') ELSE false END)",
            f"count(DISTINCT {currency})",
        )
        if is_all_digits:
            return None if survey.hints.kind == "text" else cls(survey, cls.variants)
        return super().recognise(survey, is_forced) if currencies < 2 else None

    @classmethod
    def value_sql(cls, variant: str) -> str:
        """A plain number has been read with a decimal point already."""
        return f"coalesce(x, {_number_sql('v', variant)})" if variant == "point" else _number_sql("v", variant)

    def describe(self, variant: Any) -> tuple[str, Spelling]:
        """A row number, or a many-valued number with an id's name, is an identifier. Two values are yes/no.

        Numbers that name something, as postcodes do, are labels.
        """
        survey, wish = self.survey, self.survey.wish
        distinct, cells, is_whole, low, high, fewest_places, most_places, marked = self._figures(variant)
        if marked and variant == "comma":
            survey.note("Read numbers with a decimal comma", self.option)
        elif marked:
            survey.note("Read numbers without their signs or thousands marks", self.option)
        spelling = Spelling(variant, most_places if most_places and fewest_places == most_places else None)
        if wish.kind == WholeNumber.name and distinct and not is_whole:
            if wish.is_inherited:
                return Number.name, spelling
            survey.note("Rounded to whole numbers")
        if wish.kind:
            return wish.kind, spelling
        if is_whole and not marked and low >= 0 and most_places < 2:
            hints, never_repeats = survey.hints, distinct == cells > 2
            counts_rows = never_repeats and cells >= 20 and high - low + 1 == cells and low <= 1 and not most_places
            is_id = counts_rows or (hints.is_id and (distinct > 50 or never_repeats))
            is_code = hints.is_code or (hints.is_numbered_thing and low >= 100)
            if not hints.is_postcode and (is_id or (is_code and never_repeats and cells >= 20)):
                return "identifier", Spelling(variant)
            if is_code and distinct != 2:
                survey.note("Read numbers as codes")
                return "label", Spelling(variant)
        if distinct == 2 and (is_whole or most_places != 2):  # a fee of 0 or 4.95 is money, and no flag
            return "yes/no", spelling
        return (WholeNumber if is_whole and most_places < 2 else Number).name, spelling

    def _figures(self, variant: str) -> tuple[Any, ...]:
        digits = digits_sql("v", variant)
        if variant == "point":
            digits = f"CASE WHEN x IS NULL THEN {digits} ELSE v END"
        is_missing = missing_number_sql("v", self.survey.wish.missing, variant)
        numbers = f"SELECT position, v, n, {digits} AS t, try_cast(t AS DOUBLE) AS y FROM cells WHERE NOT {is_missing}"
        places = "CASE WHEN contains(t, '.') AND NOT contains(lower(t), 'e') THEN strlen(t) - instr(t, '.') ELSE 0 END"
        figures = (
            "count(DISTINCT y)",
            "sum(n)",
            "bool_and(y = floor(y) AND abs(y) < 1e15)",
            "min(y)",
            "max(y)",
            f"min({places})",
            f"max({places})",
            f"min(v) FILTER (CASE WHEN v != t THEN {sql.narrowed('v')} != t END)",
        )
        rows = self.survey.rows(
            f"SELECT position, {', '.join(figures)} FROM ({numbers}) WHERE isfinite(y) GROUP BY ALL"
        )
        return rows[0] if rows else (0,) * len(figures)


class Number(Kind):
    """Any finite number, held as a float."""

    name = "number"
    notations = (Numbers,)
    example = "a number such as 1200.5"
    is_ordered = is_number = True

    def read_sql(self, cell: str, spelling: Spelling, exact_text: bool) -> str:
        return _number_sql(sql.trimmed(cell), spelling.decimal or "point")

    def cast_sql(self, cell: str) -> str:
        return f"try_cast({cell} AS DOUBLE)"

    def counted_sql(self, spelling: Spelling, exact_text: bool) -> str:
        value = super().counted_sql(spelling, exact_text)
        return value if spelling.decimal == "comma" else f"coalesce({'round(x)' if self.step else 'x'}, {value})"

    def missing_sql(self, cell: str, missing: tuple[str, ...], spelling: Spelling) -> str:
        return missing_number_sql(cell, missing, spelling.decimal)

    def parse(self, texts: list[str]) -> pd.Series:
        return pd.Series([_typed_number(text) for text in texts], dtype=float)

    def to_text(self, values: pd.Series, spelling: Spelling, as_read: bool) -> pd.Series:
        text = pd.Series(pa.array(values, from_pandas=True).cast(pa.string()), dtype="str").set_axis(values.index)
        has_exponent = text.str.contains("e", regex=False) & values.abs().between(1e-20, 1e20)
        if has_exponent.any():
            text[has_exponent] = [np.format_float_positional(value, trim="-") for value in values[has_exponent]]
        if as_read and spelling.places and not self.step:
            fits = values.round(spelling.places) == values
            text[fits] = [f"{value:.{spelling.places}f}" for value in values[fits]]
        return text


class WholeNumber(Number):
    """A number with no fraction, held as a nullable integer."""

    name = "whole number"
    step = 1
    finer = Number.name

    def read_sql(self, cell: str, spelling: Spelling, exact_text: bool) -> str:
        return f"try_cast(round({super().read_sql(cell, spelling, exact_text)}) AS BIGINT)"

    def cast_sql(self, cell: str) -> str:
        return f"try_cast({cell} AS BIGINT)"

    def field_sql(self, field: str, spelling: Spelling) -> str:
        """New rows keep their fractions, as they do in a file that is read like an earlier one."""
        return Number().field_sql(field, spelling)

    def from_numbers(self, numbers: np.ndarray) -> pd.Series:
        return pd.Series(pd.arrays.IntegerArray(np.nan_to_num(numbers).round().astype(np.int64), np.isnan(numbers)))


def _typed_number(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan
