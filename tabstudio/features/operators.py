"""The operators that make candidates. Templates name their inputs {0} and {1}."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import expit

from tabstudio.errors import InputError
from tabstudio.features import group_statistics
from tabstudio.features.group_statistics import RANK_POINTS
from tabstudio.features.values import Groups, Values, finite
from tabstudio.table.columns import Column
from tabstudio.table.kinds.base import DAY

# What an operator takes a column for. A time is on the calendar, and a moment is that or a time of day.
InputType = Literal["number", "label", "time", "time of day", "moment", "any"]
Function = Callable[..., Any]
Statistic = Callable[[Groups, Any], np.ndarray]


@dataclass(frozen=True)
class Operator:
    """Computes `function` of its inputs, after a `statistic` of the training rows if it has one.

    A statistic is learned for each group of the last `key_count` inputs, from the groups and the other input.
    """

    name: str
    inputs: tuple[InputType, ...]
    formula: str
    sentence: str
    function: Function | None = None
    sql: str | None = None  # {s} is the statistic
    symmetric: bool = False  # only one order of its inputs is worth trying
    statistic: Statistic | None = None
    key_count: int = 0
    unseen: float | None = None  # the statistic of a group that training did not have
    uses_target: bool = False
    gives_label: bool = False

    def suitable_columns(self, columns: Sequence[Column], target: str) -> list[list[str]]:
        """For each input, the names of the columns that an analyst can choose for it."""
        others = [column for column in columns if column.name != target]
        return [[column.name for column in others if _suits(column, input_type)] for input_type in self.inputs]

    def groups(self, inputs: list[Values]) -> Groups:
        """The groups that the statistic is learned for."""
        return Groups.by(inputs[-self.key_count :])

    def apply(self, inputs: list[Values], statistic: np.ndarray | None = None) -> Values:
        """The feature's values, given each row's statistic if the operator has one."""
        arguments = [values.numbers for values in inputs[: len(inputs) - self.key_count]]
        if statistic is not None:
            arguments.append(statistic)
        with np.errstate(all="ignore"):
            result = self.function(*arguments) if self.function else arguments[-1]
        if self.gives_label:
            return Values(result)
        return Values(pd.Series(finite(np.asarray(result, float)), copy=False))


def _suits(column: Column, input_type: InputType) -> bool:
    return input_type in ("any", "label") or input_type in ordered_types_of(column)  # any column can group rows


def ordered_types_of(column: Column) -> set[InputType]:
    """What operators may take a column for because of its order. A duration is a number of seconds."""
    if column.is_time:
        return {"time", "moment"}
    if column.is_moment:
        return {"time of day", "moment"}
    return {"number"} if column.is_ordered else set()


def _rank(numbers: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The share of each row's `points` that its number reaches."""
    is_blank = np.isnan(numbers + points[:, 0])
    return np.where(is_blank, np.nan, (points <= numbers[:, None]).sum(1) / RANK_POINTS)


def _as_label(value: str | float) -> str:
    if isinstance(value, str):
        return value
    return "" if pd.isna(value) else f"{value + 0:.15g}"  # adding zero turns -0.0 into 0.0


def _as_labels(values: np.ndarray) -> pd.Series:
    codes, distinct = pd.factorize(values, use_na_sentinel=False)
    return pd.Series(pd.array([_as_label(value) for value in distinct], "str").take(codes))


def _of_number(name: str, formula: str, sentence: str, function: Function, sql: str) -> Operator:
    return Operator(name, ("number",), formula, sentence, function, sql)


def _of_two_numbers(
    name: str, formula: str, sentence: str, function: Function, sql: str, symmetric: bool = True
) -> Operator:
    return Operator(name, ("number", "number"), formula, sentence, function, sql, symmetric)


def _of_group(name: str, adjective: str, statistic: Statistic) -> Operator:
    formula = name + "({0} by {1})"
    sentence = f"The {adjective} {{0}} among rows with the same {{1}}"
    return Operator(f"group {name}", ("number", "label"), formula, sentence, statistic=statistic, key_count=1)


def _date_part(name: str, pandas_attribute: str, sql: str, words: str, of: InputType = "time") -> Operator:
    def compute(seconds: np.ndarray) -> np.ndarray:
        whole_seconds = np.floor(np.nan_to_num(seconds)).astype(np.int64)
        times = pd.Series(whole_seconds.astype("datetime64[s]"))
        return np.where(np.isnan(seconds), np.nan, getattr(times.dt, pandas_attribute))

    time_sql = "make_timestamp(floor({0})::BIGINT * 1000000)"
    return Operator(name, (of,), name + "({0})", f"The {words} of {{0}}", compute, sql.format(time_sql))


def _if_both_known(sql: str) -> str:
    """DuckDB's least and greatest pass over a NULL, where numpy's give a blank."""
    return f"CASE WHEN {{0}} + {{1}} IS NOT NULL THEN {sql} END"


# Candidates are tried in this order, which decides between those that score the same.
_BUILT_IN = [
    Operator(
        "frequency",
        ("any",),
        "freq({0})",
        "How many rows have this {0}",
        statistic=group_statistics.frequency,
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
    _of_number("sigmoid", "sigmoid({0})", "{0} squeezed between 0 and 1", expit, "1 / (1 + exp(-{0}))"),
    _of_number("floor", "floor({0})", "{0} rounded down", np.floor, "floor({0})"),
    _of_number(
        "fraction", "fraction({0})", "The fractional part of {0}", lambda x: x - np.floor(x), "{0} - floor({0})"
    ),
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
        "CASE WHEN {0} + {s}[1] IS NOT NULL THEN len(list_filter({s}, lambda v: v <= {0})) / " + f"{RANK_POINTS} END",
        statistic=group_statistics.rank_points,
        key_count=1,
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
        "concat({0}, ' | ', {1})",
        symmetric=True,
        gives_label=True,
    ),
    Operator(
        "pair frequency",
        ("label", "label"),
        "freq({0}, {1})",
        "How many rows have this {0} and this {1}",
        symmetric=True,
        statistic=group_statistics.frequency,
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
    _date_part("year", "year", "year({})", "year"),
    _date_part("month", "month", "month({})", "month"),
    _date_part("day", "day", "day({})", "day of the month"),
    _date_part("weekday", "day_of_week", "isodow({}) - 1", "weekday (0 is Monday)"),
    _date_part("day of year", "day_of_year", "dayofyear({})", "day of the year"),
    _date_part("hour", "hour", "hour({})", "hour", of="moment"),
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
        f"({{1}} - {{0}} + {DAY}) % {DAY} / 3600",
    ),
]
OPERATORS = {operator.name: operator for operator in _BUILT_IN}
_BUILT_IN_NAMES = frozenset(OPERATORS)


def registered_operators() -> dict[str, Operator]:
    """Those that `register_operator` added in this process."""
    return {name: operator for name, operator in OPERATORS.items() if name not in _BUILT_IN_NAMES}


def operator_named(name: str) -> Operator:
    """A built-in or registered operator."""
    if name not in OPERATORS:
        raise InputError(f'There is no operator "{name}". If it is your own, call register_operator first.')
    return OPERATORS[name]


def register_operator(
    name: str, function: Callable[..., np.ndarray], inputs: int = 1, *, sql: str | None = None, symmetric: bool = False
) -> None:
    """Add an operator to this process's searches.

    `function` takes one or two arrays of numbers and must treat each row on its own. `sql` is the same in DuckDB's
    dialect, with {0} and {1} for the inputs.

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
