"""The operators that make candidates. Templates name their inputs {0} and {1}."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.special import expit

from tabstudio.errors import InputError
from tabstudio.features.values import Groups, Values
from tabstudio.table.kinds.base import DAY

Input = Literal["number", "label", "time", "any"]
RANK_POINTS = 32
SMOOTHING = 10  # rows' worth of the overall mean in each group's target encoding


@dataclass(frozen=True)
class Operator:
    """Computes `function` of its inputs, after a `statistic` of the training rows if it has one.

    A statistic is learned for each group of the last `keys` inputs, from the groups and the other input.
    """

    name: str
    inputs: tuple[Input, ...]
    formula: str
    sentence: str
    function: Callable[..., Any] | None = None
    sql: str | None = None  # {s} is the statistic
    symmetric: bool = False
    statistic: Callable[[Groups, Any], np.ndarray] | None = None
    keys: int = 0
    unseen: float | None = None  # the statistic of a group that training did not have
    uses_target: bool = False
    gives_label: bool = False


def _mean(groups: Groups, values: Values) -> np.ndarray:
    known = ~np.isnan(values.numbers)
    return groups.total(np.where(known, values.numbers, 0)) / groups.total(known)


def _deviation(groups: Groups, values: Values) -> np.ndarray:
    return np.sqrt(_mean(groups, Values(pd.Series((values.numbers - _mean(groups, values)[groups.codes]) ** 2))))


def _quantiles(groups: Groups, values: Values, shares: np.ndarray) -> np.ndarray:
    ordered, starts, counts = groups.sorted(values)
    place = np.maximum(counts - 1, 0)[:, None] * shares
    low, high = (ordered[starts[:, None] + side(place).astype(int)] for side in (np.floor, np.ceil))
    return np.where(counts[:, None] > 0, low + (high - low) * (place % 1), np.nan)


def _quantile(share: float) -> Callable[[Groups, Values], np.ndarray]:
    return lambda groups, values: _quantiles(groups, values, np.array([share]))[:, 0]


def _rank(numbers: np.ndarray, points: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(numbers + points[:, 0]), np.nan, (points <= numbers[:, None]).sum(1) / RANK_POINTS)


def _distinct(groups: Groups, values: Values) -> np.ndarray:
    codes, keys = values.groups
    return np.bincount(pd.unique(groups.codes * len(keys) + codes) // len(keys), minlength=groups.size)


def _target_mean(groups: Groups, outcome: np.ndarray) -> np.ndarray:
    """The lift over the overall mean, which `outcome` has had taken off. Rows without a target are NaN."""
    known = ~np.isnan(outcome)
    return groups.total(np.where(known, outcome, 0)) / (groups.total(known) + SMOOTHING)


def _joined(a: np.ndarray, b: np.ndarray) -> pd.Series:
    def text(values: np.ndarray) -> pd.Series:
        codes, keys = pd.factorize(values, use_na_sentinel=False)
        words = ["" if pd.isna(key) else key if isinstance(key, str) else f"{key + 0:.15g}" for key in keys]
        return pd.Series(pd.array(words, "str").take(codes))

    return text(a) + " | " + text(b)


def _date_part(name: str, part: str, sql: str, sentence: str) -> Operator:
    def compute(seconds: np.ndarray) -> np.ndarray:
        stamps = pd.Series(np.floor(np.nan_to_num(seconds)).astype(np.int64).astype("datetime64[s]"))
        return np.where(np.isnan(seconds), np.nan, getattr(stamps.dt, part))

    stamp = "make_timestamp(floor({0})::BIGINT * 1000000)"
    return Operator(name, ("time",), f"{name}({{0}})", f"The {sentence} of {{0}}", compute, sql.format(stamp))


def _in_group(name: str, word: str, statistic: Callable[[Groups, Values], np.ndarray]) -> Operator:
    sentence = f"The {word} {{0}} among rows with the same {{1}}"
    return Operator(
        f"group {name}", ("number", "label"), f"{name}({{0}} by {{1}})", sentence, statistic=statistic, keys=1
    )


_ONE: tuple[Input, ...] = ("number",)
_TWO: tuple[Input, ...] = ("number", "number")
_LABELS: tuple[Input, ...] = ("label", "label")
_BOTH = "CASE WHEN {0} + {1} IS NOT NULL THEN "

OPERATORS = {
    operator.name: operator
    for operator in [
        Operator(
            "frequency",
            ("any",),
            "freq({0})",
            "How many rows have this {0}",
            statistic=lambda g, _: g.total(),
            keys=1,
            unseen=0,
        ),
        Operator("abs", _ONE, "abs({0})", "{0} without its sign", np.abs, "abs({0})"),
        Operator(
            "log",
            _ONE,
            "log({0})",
            "The logarithm of the size of {0}",
            lambda x: np.log(np.abs(x)),
            "ln(nullif(abs({0}), 0))",
        ),
        Operator(
            "square root",
            _ONE,
            "sqrt({0})",
            "The square root of the size of {0}",
            lambda x: np.sqrt(np.abs(x)),
            "sqrt(abs({0}))",
        ),
        Operator("square", _ONE, "square({0})", "{0} squared", np.square, "{0} * {0}"),
        Operator("sigmoid", _ONE, "sigmoid({0})", "{0} squeezed between 0 and 1", expit, "1 / (1 + exp(-{0}))"),
        Operator("floor", _ONE, "floor({0})", "{0} rounded down", np.floor, "floor({0})"),
        Operator(
            "fraction",
            _ONE,
            "fraction({0})",
            "The fractional part of {0}",
            lambda x: x - np.floor(x),
            "{0} - floor({0})",
        ),
        Operator(
            "min", _TWO, "min({0}, {1})", "The smaller of {0} and {1}", np.minimum, _BOTH + "least({0}, {1}) END", True
        ),
        Operator(
            "max",
            _TWO,
            "max({0}, {1})",
            "The larger of {0} and {1}",
            np.maximum,
            _BOTH + "greatest({0}, {1}) END",
            True,
        ),
        Operator("plus", _TWO, "({0} + {1})", "{0} plus {1}", np.add, "{0} + {1}", True),
        Operator("minus", _TWO, "({0} - {1})", "{0} minus {1}", np.subtract, "{0} - {1}", True),
        Operator("times", _TWO, "({0} * {1})", "{0} times {1}", np.multiply, "{0} * {1}", True),
        Operator("divided by", _TWO, "({0} / {1})", "{0} divided by {1}", np.divide, "{0} / nullif({1}, 0)"),
        _in_group("min", "lowest", _quantile(0)),
        _in_group("max", "highest", _quantile(1)),
        _in_group("median", "median", _quantile(0.5)),
        _in_group("mean", "mean", _mean),
        _in_group("std", "standard deviation of", _deviation),
        Operator(
            "group rank",
            ("number", "label"),
            "rank({0} by {1})",
            "How high {0} ranks among rows with the same {1}",
            _rank,
            f"CASE WHEN {{0}} + {{s}}[1] IS NOT NULL THEN len(list_filter({{s}}, lambda v: v <= {{0}})) / "
            f"{RANK_POINTS} END",
            statistic=lambda g, v: _quantiles(g, v, (np.arange(RANK_POINTS) + 0.5) / RANK_POINTS),
            keys=1,
        ),
        Operator(
            "group distance",
            ("number", "label"),
            "above_mean({0} by {1})",
            "How far {0} is above the mean of rows with the same {1}",
            np.subtract,
            "{0} - {s}",
            statistic=_mean,
            keys=1,
        ),
        Operator(
            "combination",
            _LABELS,
            "combine({0}, {1})",
            "{0} and {1} together, as one label",
            _joined,
            "concat({0}, ' | ', {1})",
            True,
            gives_label=True,
        ),
        Operator(
            "pair frequency",
            _LABELS,
            "freq({0}, {1})",
            "How many rows have this {0} and this {1}",
            symmetric=True,
            statistic=lambda g, _: g.total(),
            keys=2,
            unseen=0,
        ),
        Operator(
            "distinct count",
            _LABELS,
            "distinct({0} by {1})",
            "How many different values of {0} occur with this {1}",
            statistic=_distinct,
            keys=1,
        ),
        Operator(
            "target mean",
            ("label",),
            "target({0})",
            "The target's lift in other rows with this {0}",
            statistic=_target_mean,
            keys=1,
            unseen=0,
            uses_target=True,
        ),
        Operator(
            "pair target mean",
            _LABELS,
            "target({0}, {1})",
            "The target's lift in other rows with this {0} and {1}",
            symmetric=True,
            statistic=_target_mean,
            keys=2,
            unseen=0,
            uses_target=True,
        ),
        _date_part("year", "year", "year({})", "year"),
        _date_part("month", "month", "month({})", "month"),
        _date_part("day", "day", "day({})", "day of the month"),
        _date_part("weekday", "day_of_week", "isodow({}) - 1", "weekday (0 is Monday)"),
        _date_part("day of year", "day_of_year", "dayofyear({})", "day of the year"),
        _date_part("hour", "hour", "hour({})", "hour"),
        Operator(
            "days between",
            ("time", "time"),
            "days({0} to {1})",
            "The days from {0} to {1}",
            lambda a, b: (b - a) / DAY,
            f"({{1}} - {{0}}) / {DAY}",
            True,
        ),
    ]
}
_BUILT_IN = frozenset(OPERATORS)


def registered() -> dict[str, Operator]:
    return {name: operator for name, operator in OPERATORS.items() if name not in _BUILT_IN}


def operator_named(name: str) -> Operator:
    if name not in OPERATORS:
        raise InputError(f'There is no operator "{name}". If it is your own, call register_operator first.')
    return OPERATORS[name]


def register_operator(
    name: str, function: Callable[..., np.ndarray], inputs: int = 1, *, sql: str | None = None, symmetric: bool = False
) -> None:
    """Add an operator to this process's searches.

    `function` takes one or two arrays of numbers and must treat each row on its own. `sql` is the same in DuckDB's
    dialect, with {0} and {1} for the inputs.
    """
    if name in _BUILT_IN or not name.isidentifier() or inputs not in (1, 2):
        raise InputError(f"An operator needs a new, one-word name and 1 or 2 inputs, not {name!r} and {inputs}.")
    places = ["{0}", "{1}"][:inputs]
    formula, sentence = f"{name}({', '.join(places)})", f"{name} of {' and '.join(places)}"
    OPERATORS[name] = Operator(name, _TWO[:inputs], formula, sentence, function, sql, symmetric)
