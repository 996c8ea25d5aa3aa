"""The operators that make candidates."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.special import expit

from tabstudio.errors import InputError
from tabstudio.features import group_statistics
from tabstudio.features.base import Function, InputType, Operator, Statistic
from tabstudio.features.group_statistics import RANK_POINTS
from tabstudio.features.history_operators import OVER_EARLIER_ROWS
from tabstudio.features.settings import Dialect
from tabstudio.features.values import as_label
from tabstudio.table.kinds.base import DAY


def _rank(numbers: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The share of each row's `points` that its number reaches."""
    is_blank = np.isnan(numbers + points[:, 0])
    return np.where(is_blank, np.nan, (points <= numbers[:, None]).sum(1) / RANK_POINTS)


def _as_labels(values: np.ndarray) -> pd.Series:
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return pd.Series(pd.array([as_label(value) for value in distinct], "str").take(codes))


def _of_number(name: str, formula: str, sentence: str, function: Function, sql: str) -> Operator:
    return Operator(name, ("number",), formula, sentence, function, sql)


def _stepped(name: str, sentence: str, function: Function, sql: str) -> Operator:
    return replace(_of_number(name, name + "({0})", sentence, function, sql), is_stepped=True)


def _of_two_numbers(
    name: str, formula: str, sentence: str, function: Function, sql: str, symmetric: bool = True
) -> Operator:
    return Operator(name, ("number", "number"), formula, sentence, function, sql, symmetric)


def _of_group(name: str, adjective: str, statistic: Statistic) -> Operator:
    formula = name + "({0} by {1})"
    sentence = f"The {adjective} {{0}} among rows with the same {{1}}"
    return Operator(f"group {name}", ("number", "label"), formula, sentence, statistic=statistic, key_count=1)


def _date_part(
    name: str, pandas_attribute: str, part: str, code: str, words: str, of: InputType = "time", then: str = "{}"
) -> Operator:
    """`part` names it for `extract`, and `code` for SQLite's `strftime`. `then` is SQL to apply to either."""

    def compute(seconds: np.ndarray) -> np.ndarray:
        whole_seconds = np.floor(np.nan_to_num(seconds)).astype(np.int64)
        times = pd.Series(whole_seconds.astype("datetime64[s]"))
        return np.where(np.isnan(seconds), np.nan, getattr(times.dt, pandas_attribute))

    sql = then.format(f"extract({part} FROM make_timestamp(floor({{0}})::BIGINT * 1000000))")
    sql_in: dict[Dialect, str] = {
        "postgresql": then.format(f"extract({part} FROM to_timestamp(floor({{0}})) AT TIME ZONE 'UTC')"),
        "sqlite": then.format(f"strftime('{code}', floor({{0}}), 'unixepoch')"),
    }
    return Operator(name, (of,), name + "({0})", f"The {words} of {{0}}", compute, sql, sql_in=sql_in)


def _if_both_known(sql: str) -> str:
    """DuckDB's least and greatest pass over a NULL, where numpy's give a blank."""
    return f"CASE WHEN {{0}} + {{1}} IS NOT NULL THEN {sql} END"


# PostgreSQL raises an error where exp overflows or underflows.
_SIGMOID_SQL = "CASE WHEN {0} < -709 THEN 0 WHEN {0} > 709 THEN 1 ELSE 1 / (1 + exp(-{0})) END"
_POINTS_REACHED_SQL = " + ".join(f"({{s[{point}]}} <= {{0}})::INT" for point in range(RANK_POINTS))

# Candidates are tried in this order, which decides between those that score the same.
_BUILT_IN = [
    Operator(
        "frequency",
        ("any",),
        "freq({0})",
        "How many other rows have this {0}",
        statistic=group_statistics.frequency,
        counts_rows=True,
        key_count=1,
        unseen=0,
    ),
    _of_number("abs", "abs({0})", "{0} without its sign", np.abs, "abs({0})"),
    _of_number(
        "log", "log({0})", "The logarithm of the size of {0}", lambda x: np.log(np.abs(x)), "ln(nullif(abs({0}), 0))"
    ),
    _of_number(
        "square root", "sqrt({0})", "The square root of the size of {0}", lambda x: np.sqrt(np.abs(x)), "sqrt(abs({0}))"
    ),
    _of_number("square", "square({0})", "{0} squared", np.square, "{0} * {0}"),
    _of_number("sigmoid", "sigmoid({0})", "{0} squeezed between 0 and 1", expit, _SIGMOID_SQL),
    _stepped("floor", "{0} rounded down", np.floor, "floor({0})"),
    _stepped("fraction", "The fractional part of {0}", lambda x: x - np.floor(x), "{0} - floor({0})"),
    _of_two_numbers(
        "min", "min({0}, {1})", "The smaller of {0} and {1}", np.minimum, _if_both_known("least({0}, {1})")
    ),
    _of_two_numbers(
        "max", "max({0}, {1})", "The larger of {0} and {1}", np.maximum, _if_both_known("greatest({0}, {1})")
    ),
    _of_two_numbers("plus", "({0} + {1})", "{0} plus {1}", np.add, "{0} + {1}"),
    _of_two_numbers("minus", "({0} - {1})", "{0} minus {1}", np.subtract, "{0} - {1}"),
    _of_two_numbers("times", "({0} * {1})", "{0} times {1}", np.multiply, "{0} * {1}"),
    _of_two_numbers(
        "divided by", "({0} / {1})", "{0} divided by {1}", np.divide, "{0} / nullif({1}, 0)", symmetric=False
    ),
    _of_group("min", "lowest", partial(group_statistics.quantile, share=0)),
    _of_group("max", "highest", partial(group_statistics.quantile, share=1)),
    _of_group("median", "median", partial(group_statistics.quantile, share=0.5)),
    _of_group("mean", "mean", group_statistics.mean),
    _of_group("std", "standard deviation of", group_statistics.standard_deviation),
    Operator(
        "group rank",
        ("number", "label"),
        "rank({0} by {1})",
        "How high {0} ranks among rows with the same {1}",
        _rank,
        f"({_POINTS_REACHED_SQL}) / {RANK_POINTS}",
        statistic=group_statistics.rank_points,
        key_count=1,
        is_stepped=True,
    ),
    Operator(
        "group distance",
        ("number", "label"),
        "above_mean({0} by {1})",
        "How far {0} is above the mean of rows with the same {1}",
        np.subtract,
        "{0} - {s}",
        statistic=group_statistics.mean,
        key_count=1,
    ),
    Operator(
        "combination",
        ("label", "label"),
        "combine({0}, {1})",
        "{0} and {1} together, as one label",
        lambda first, second: _as_labels(first) + " | " + _as_labels(second),
        "coalesce({0}, '') || ' | ' || coalesce({1}, '')",
        symmetric=True,
        gives_label=True,
    ),
    Operator(
        "pair frequency",
        ("label", "label"),
        "freq({0}, {1})",
        "How many other rows have this {0} and this {1}",
        symmetric=True,
        statistic=group_statistics.frequency,
        counts_rows=True,
        key_count=2,
        unseen=0,
    ),
    Operator(
        "distinct count",
        ("label", "label"),
        "distinct({0} by {1})",
        "How many different values of {0} occur with this {1}",
        statistic=group_statistics.distinct_count,
        key_count=1,
    ),
    Operator(
        "target mean",
        ("label",),
        "target({0})",
        "The target's lift in other rows with this {0}",
        statistic=group_statistics.target_mean,
        key_count=1,
        unseen=0,
        uses_target=True,
    ),
    Operator(
        "pair target mean",
        ("label", "label"),
        "target({0}, {1})",
        "The target's lift in other rows with this {0} and {1}",
        symmetric=True,
        statistic=group_statistics.target_mean,
        key_count=2,
        unseen=0,
        uses_target=True,
    ),
    _date_part("year", "year", "year", "%Y", "year"),
    _date_part("month", "month", "month", "%m", "month"),
    _date_part("day", "day", "day", "%d", "day of the month"),
    _date_part("weekday", "day_of_week", "dow", "%w", "weekday (0 is Monday)", then="({} + 6) % 7"),
    _date_part("day of year", "day_of_year", "doy", "%j", "day of the year"),
    _date_part("hour", "hour", "hour", "%H", "hour", of="moment"),
    Operator(
        "days between",
        ("time", "time"),
        "days({0} to {1})",
        "The days from {0} to {1}",
        lambda start, end: (end - start) / DAY,
        f"({{1}} - {{0}}) / {DAY}",
        symmetric=True,
    ),
    Operator(
        "hours between",
        ("time of day", "time of day"),
        "hours({0} to {1})",
        "The hours from {0} to {1}, also past midnight",
        lambda start, end: (end - start + DAY) % DAY / 3600,
        f"({{1}} - {{0}} - {DAY} * floor(({{1}} - {{0}}) / {DAY})) / 3600",
    ),
]
OPERATORS = {operator.name: operator for operator in _BUILT_IN}
_BUILT_IN_NAMES = frozenset([*OPERATORS, *OVER_EARLIER_ROWS])

BAND = "band"


@cache
def band_operator(width: float) -> Operator:
    """Not among `OPERATORS`, as it takes a width, and serves only as an operand."""
    shown = np.format_float_positional(width, trim="-")
    sql = f"floor({{0}} / CAST({shown} AS DOUBLE))"
    return _of_number(BAND, f"band({{0}}, {shown})", f"Band of {{0}}, {shown} wide", lambda x: np.floor(x / width), sql)


def registered_operators() -> dict[str, Operator]:
    """Those that `register_operator` added in this process."""
    return {name: operator for name, operator in OPERATORS.items() if name not in _BUILT_IN_NAMES}


def operator_named(name: str) -> Operator:
    """A built-in or registered operator."""
    if name in OVER_EARLIER_ROWS:
        return OVER_EARLIER_ROWS[name]
    if name not in OPERATORS:
        raise InputError(f'There is no operator "{name}". If it is your own, call register_operator first.')
    return OPERATORS[name]


def register_operator(
    name: str, function: Callable[..., np.ndarray], inputs: int = 1, *, sql: str | None = None, symmetric: bool = False
) -> None:
    """Add an operator to this process's searches.

    `function` takes one or two arrays of numbers and must treat each row on its own. `sql` is the same in DuckDB's
    dialect, with {0} and {1} for the inputs, and is translated for other databases.

    >>> from tabstudio.features.operators import OPERATORS
    >>> ts.register_operator("hypot", np.hypot, 2, sql="sqrt({0} * {0} + {1} * {1})", symmetric=True)
    >>> OPERATORS["hypot"].formula.format("width", "height")
    'hypot(width, height)'
    >>> del OPERATORS["hypot"]  # later searches go without it
    """
    if name in _BUILT_IN_NAMES or not name.isidentifier() or inputs not in (1, 2):
        raise InputError(f"An operator needs a new, one-word name and 1 or 2 inputs, not {name!r} and {inputs}.")
    placeholders = ["{0}", "{1}"][:inputs]
    formula = f"{name}({', '.join(placeholders)})"
    sentence = f"{name} of {' and '.join(placeholders)}"
    input_types: tuple[InputType, ...] = ("number",) if inputs == 1 else ("number", "number")
    OPERATORS[name] = Operator(name, input_types, formula, sentence, function, sql, symmetric)
