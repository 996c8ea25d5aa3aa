"""Each column's way into the engine and back. A route lets a rule hold by construction."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from tabstudio.rules.base import numbers
from tabstudio.rules.logic import keys
from tabstudio.table.columns import Column
from tabstudio.table.kinds.base import DAY
from tabstudio.table.table import Table

Parts = list[tuple[Column, pd.Series]]


def _part(
    column: Column, what: str, values: np.ndarray, kind: Literal["number", "label"] = "number"
) -> tuple[Column, pd.Series]:
    part = Column(f"{column.name} ‹{what}›", kind, f"{column.meaning}: {what}")
    return part, pd.Series(values) if kind == "number" else pd.Series(values).astype("Int64").astype("str")


@dataclass(frozen=True, kw_only=True)
class Direct:
    """The engine models the column as it is."""

    route: Literal["direct"] = "direct"

    def parts(self, column: Column, table: Table) -> Parts:
        return [(replace(column, included=True), table.rows[column.name])]

    def restore(self, column: Column, drawn: Table, done: Table) -> pd.Series | np.ndarray:
        return keys(drawn, column.name)


@dataclass(frozen=True, kw_only=True)
class Constant:
    """Not modelled. With no value, the column is blank until a rule computes it."""

    route: Literal["constant"] = "constant"
    value: float | str | None = None

    def parts(self, column: Column, table: Table) -> Parts:
        return []

    def restore(self, column: Column, drawn: Table, done: Table) -> pd.Series | np.ndarray:
        return pd.Series(self.value, drawn.rows.index, dtype=float if column.is_ordered else "str")


@dataclass(frozen=True, kw_only=True)
class Presence:
    """Only whether the cell is blank is modelled. Its value is made up later."""

    route: Literal["presence"] = "presence"

    def parts(self, column: Column, table: Table) -> Parts:
        return [_part(column, "recorded", table.rows[column.name].notna().to_numpy() * 1.0, "label")]

    def restore(self, column: Column, drawn: Table, done: Table) -> pd.Series | np.ndarray:
        marks = drawn.rows[f"{column.name} ‹recorded›"]
        return marks.where(marks == "1").astype(float if column.is_ordered else "str")


@dataclass(frozen=True, kw_only=True)
class Offset:
    """Model the distance from the latest, or from the sum, of other columns."""

    route: Literal["offset"] = "offset"
    anchors: tuple[str, ...]
    combine: Literal["max", "sum"]
    fallback: float  # the base of a row whose anchors are all blank
    step: float

    def base(self, table: Table) -> np.ndarray:
        anchors = np.array([numbers(table, name) for name in self.anchors])
        base = np.fmax.reduce(anchors) if self.combine == "max" else np.nansum(anchors, 0)
        base = np.where(np.isnan(base), self.fallback, base)
        return np.floor(base / self.step + 1e-6) * self.step if self.step else base

    def parts(self, column: Column, table: Table) -> Parts:
        gap = numbers(table, column.name) - self.base(table)
        return [_part(column, "offset", np.round(gap / self.step) if self.step else gap)]

    def restore(self, column: Column, drawn: Table, done: Table) -> pd.Series | np.ndarray:
        gap = numbers(drawn, f"{column.name} ‹offset›")
        return self.base(done) + (np.round(gap) * self.step if self.step else gap)


@dataclass(frozen=True, kw_only=True)
class Share:
    """Model the column as a share of one that it never exceeds."""

    route: Literal["share"] = "share"
    whole: str

    def parts(self, column: Column, table: Table) -> Parts:
        whole = numbers(table, self.whole)
        return [_part(column, "share", numbers(table, column.name) / np.where(whole == 0, 1, whole))]

    def restore(self, column: Column, drawn: Table, done: Table) -> pd.Series | np.ndarray:
        return numbers(drawn, f"{column.name} ‹share›") * numbers(done, self.whole)


@dataclass(frozen=True, kw_only=True)
class Calendar:
    """Model a time as week, weekday and time of day, so that daily and weekly rhythms survive."""

    route: Literal["calendar"] = "calendar"
    timed: bool

    def parts(self, column: Column, table: Table) -> Parts:
        days, seconds = np.divmod(numbers(table, column.name), DAY)
        weeks, weekdays = np.divmod(days + 3, 7)  # 1970 began on a Thursday
        parts = [_part(column, "week", weeks), _part(column, "weekday", weekdays, "label")]
        return parts + [_part(column, "time of day", seconds)] * self.timed

    def restore(self, column: Column, drawn: Table, done: Table) -> pd.Series | np.ndarray:
        weekdays = drawn.rows[f"{column.name} ‹weekday›"].astype(float).fillna(2).to_numpy()
        seconds = np.nan_to_num(numbers(drawn, f"{column.name} ‹time of day›")) if self.timed else 0
        return (np.round(numbers(drawn, f"{column.name} ‹week›")) * 7 + weekdays - 3) * DAY + seconds


Route = Direct | Constant | Presence | Offset | Share | Calendar
