"""What an operator is. Templates name their inputs {0} and {1}."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from tabstudio.features.earlier_rows import Moments
from tabstudio.features.settings import Dialect
from tabstudio.features.values import Groups, Values, finite
from tabstudio.table.columns import Column

# What an operator takes a column for. A time is on the calendar, and a moment is that or a time of day.
InputType = Literal["number", "label", "time", "time of day", "moment", "any"]
Function = Callable[..., Any]
Statistic = Callable[[Groups, Any], np.ndarray]


@dataclass(frozen=True)
class Operator:
    """Computes `function` of its inputs, after a `statistic` of the training rows if it has one.

    A statistic is learned for each group of the last `key_count` inputs, from the groups and the other input.
    An operator with `of_earlier_rows` takes its statistic from the entity's history, and its function the row's time.
    """

    name: str
    inputs: tuple[InputType, ...]
    formula: str
    sentence: str
    function: Function | None = None
    sql: str | None = None  # DuckDB's. {s} is the statistic, or {s[0]} and so on where it has several parts.
    symmetric: bool = False  # only one order of its inputs is worth trying
    statistic: Statistic | None = None
    key_count: int = 0
    unseen: float | None = None  # the statistic of a group that training did not have, or of no earlier rows
    uses_target: bool = False
    counts_rows: bool = False  # a training row is then left out of its own count, as a new row is
    gives_label: bool = False
    is_stepped: bool = False  # it jumps, so the last digit of an input can matter
    sql_in: Mapping[Dialect, str] = field(default_factory=dict)  # where `sql` cannot be translated
    of_earlier_rows: Callable[[Moments, Values], pd.Series] | None = None
    # Its statistic in SQL, in steps: {0} is the input or the last step, and the windows are {moment}, {previous}
    # and {so_far}.
    window_sql: tuple[str, ...] = ()

    def suitable_columns(self, columns: Sequence[Column], target: str | None) -> list[list[str]]:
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
