"""What the engine learns in place of a column, and the way back. A transform lets a rule hold by construction."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Literal

import numpy as np
import pandas as pd

from tabstudio.table.columns import Column
from tabstudio.table.kinds.base import DAY
from tabstudio.table.roles.points import numbers_in
from tabstudio.table.table import Table

Part = tuple[Column, pd.Series]  # a column of the engine's table


def part_name(column: Column, what: str) -> str:
    """Of a column of the engine's table."""
    return f"{column.name} ‹{what}›"


def number_part(column: Column, what: str, values: np.ndarray) -> Part:
    """A part that the engine learns as a number."""
    return Column(part_name(column, what), "number", f"{column.meaning}: {what}"), pd.Series(values)


def label_part(column: Column, what: str, values: np.ndarray) -> Part:
    """A part that it learns as a label."""
    part, numbers = number_part(column, what, values)
    return replace(part, kind="label"), numbers.astype("Int64").astype("str")


class Transform(ABC):
    """Splits a column into the parts that the engine learns, and joins drawn parts again."""

    rank: ClassVar[int] = 0  # of two transforms that are offered for a column, the lower is taken
    is_drawn: ClassVar[bool] = True  # whether the engine says which cells are blank

    @property
    def needs(self) -> tuple[str, ...]:
        """The other columns that it reads, which must be put back first."""
        return ()

    @abstractmethod
    def split(self, column: Column, table: Table) -> list[Part]:
        """The parts of a column of `table`."""

    @abstractmethod
    def join(self, column: Column, drawn: Table, done: Table) -> pd.Series | np.ndarray:
        """The column, in the form of `Table.values`, from the `drawn` parts and the columns that are `done`."""

    def with_needs(self, given: Table, rng: np.random.Generator) -> Table:
        """The given cells, and those of `needs` that follow from them."""
        return given

    def lacks_needs(self, table: Table) -> np.ndarray:
        """True for the rows that `join` gave a value which their cells of `needs` do not suit."""
        return np.zeros(len(table), bool)

    # One transform may serve a set of columns. These are called once for the set.

    def shared_parts(self, table: Table) -> list[Part]:
        """The parts that belong to all of its columns, blank where `table` does not say."""
        return []

    def adjusted(self, drawn: Table) -> Table:
        """The drawn parts, made to fit each other before any is joined."""
        return drawn


@dataclass(frozen=True, kw_only=True)
class Direct(Transform):
    """The engine models the column as it is."""

    transform: Literal["direct"] = "direct"

    def split(self, column: Column, table: Table) -> list[Part]:
        kind = column.kind if column.is_ordered or column.type.is_label else "label"
        return [(replace(column, kind=kind, included=True, role=None), table.rows[column.name])]

    def join(self, column: Column, drawn: Table, done: Table) -> pd.Series | np.ndarray:
        return drawn.values(column.name)


@dataclass(frozen=True, kw_only=True)
class Constant(Transform):
    """Not modelled. With no value, the column is blank until a rule computes it."""

    is_drawn = False
    transform: Literal["constant"] = "constant"
    value: float | str | None = None

    def split(self, column: Column, table: Table) -> list[Part]:
        return []

    def join(self, column: Column, drawn: Table, done: Table) -> pd.Series | np.ndarray:
        return pd.Series(self.value, drawn.rows.index, dtype=float if column.is_ordered else "str")


@dataclass(frozen=True, kw_only=True)
class Presence(Transform):
    """Only whether the cell is blank is modelled. It holds a 1 until its value is made up."""

    transform: Literal["presence"] = "presence"

    def split(self, column: Column, table: Table) -> list[Part]:
        return [label_part(column, "recorded", table.recorded(column.name).astype(float))]

    def join(self, column: Column, drawn: Table, done: Table) -> pd.Series | np.ndarray:
        marks = drawn.rows[part_name(column, "recorded")]
        return marks.where(marks == "1").astype(float if column.is_ordered else "str")


@dataclass(frozen=True, kw_only=True)
class Offset(Transform):
    """Model the distance from the latest, or from the sum, of other columns."""

    rank = 1
    transform: Literal["offset"] = "offset"
    anchors: tuple[str, ...]
    combine: Literal["max", "sum"]
    fallback: float  # the base of a row whose anchors are all blank
    step: float
    rounds_up: bool = False  # a base between two steps, so that a gap of zero is not below it

    @classmethod
    def fit(
        cls, table: Table, name: str, anchors: Sequence[str], combine: Literal["max", "sum"], step: float
    ) -> "Offset":
        """For the column `name`, whose values are `step` apart, or 0 if they lie on no grid."""
        offset = cls(anchors=tuple(anchors), combine=combine, fallback=table.values(name).min(), step=step)
        return replace(offset, rounds_up=combine == "max" and table.column(name).is_number)

    @property
    def needs(self) -> tuple[str, ...]:
        return self.anchors

    def _base(self, table: Table) -> np.ndarray:
        anchors = np.array([table.numbers(name) for name in self.anchors])
        base = np.fmax.reduce(anchors) if self.combine == "max" else np.nansum(anchors, 0)
        base = np.where(np.isnan(base), self.fallback, base)
        if not self.step:
            return base
        return (np.ceil(base / self.step - 1e-6) if self.rounds_up else np.floor(base / self.step + 1e-6)) * self.step

    def gaps(self, table: Table, name: str) -> np.ndarray:
        """Each row's distance, in steps if there are any."""
        gaps = table.column(name).type.ahead(table.numbers(name) - self._base(table))
        return np.round(gaps / self.step) if self.step else gaps

    def split(self, column: Column, table: Table) -> list[Part]:
        return [number_part(column, "offset", self.gaps(table, column.name))]

    def join(self, column: Column, drawn: Table, done: Table) -> pd.Series | np.ndarray:
        gaps = drawn.numbers(part_name(column, "offset"))
        return self._base(done) + (np.round(gaps) * self.step if self.step else gaps)


@dataclass(frozen=True, kw_only=True)
class Share(Transform):
    """Model the column as a share of one that it never exceeds."""

    rank = 2
    transform: Literal["share"] = "share"
    whole: str

    @property
    def needs(self) -> tuple[str, ...]:
        return (self.whole,)

    def split(self, column: Column, table: Table) -> list[Part]:
        whole = table.numbers(self.whole)
        return [number_part(column, "share", table.numbers(column.name) / np.where(whole == 0, 1, whole))]

    def join(self, column: Column, drawn: Table, done: Table) -> pd.Series | np.ndarray:
        return drawn.numbers(part_name(column, "share")) * done.numbers(self.whole)


@dataclass(frozen=True, kw_only=True)
class Calendar(Transform):
    """Model a time as week, weekday and time of day, so that daily and weekly rhythms survive."""

    rank = 3
    transform: Literal["calendar"] = "calendar"
    timed: bool

    def split(self, column: Column, table: Table) -> list[Part]:
        days, seconds = np.divmod(table.numbers(column.name), DAY)
        weeks, weekdays = np.divmod(days + 3, 7)  # 1970 began on a Thursday
        parts = [number_part(column, "week", weeks), label_part(column, "weekday", weekdays)]
        if self.timed:
            parts.append(number_part(column, "time of day", seconds))
        return parts

    def join(self, column: Column, drawn: Table, done: Table) -> pd.Series | np.ndarray:
        weeks = np.round(drawn.numbers(part_name(column, "week")))
        weekdays = drawn.rows[part_name(column, "weekday")].astype(float).fillna(2).to_numpy()
        seconds = np.nan_to_num(drawn.numbers(part_name(column, "time of day"))) if self.timed else 0
        return (weeks * 7 + weekdays - 3) * DAY + seconds


@dataclass(frozen=True, kw_only=True)
class Coordinates(Transform):
    """Model a point that is written as text by its two numbers."""

    transform: Literal["coordinates"] = "coordinates"

    def split(self, column: Column, table: Table) -> list[Part]:
        first, second = numbers_in(table.rows[column.name]).T
        return [number_part(column, "first coordinate", first), number_part(column, "second coordinate", second)]

    def join(self, column: Column, drawn: Table, done: Table) -> pd.Series | np.ndarray:
        first, second = (drawn.values(part_name(column, f"{which} coordinate")) for which in ("first", "second"))
        texts = first.map("{:.8f}".format) + ", " + second.map("{:.8f}".format)
        return texts.where(first.notna()).astype("str")


@dataclass(frozen=True)
class Offer:
    """A way to take a column out of the engine's hands, which is taken unless an earlier one stands in its way.

    A rule that "computes" sets every cell of the column, and one that "overrides" sets some. One that "reshapes"
    leaves it all to the transform.
    """

    effect: Literal["computes", "overrides", "reshapes"]
    column: str
    needs: Sequence[str]  # the columns that must be put back first
    transform: Transform | None = None  # None leaves what the engine learns as it is

    @classmethod
    def to_reshape(cls, column: str, transform: Transform) -> "Offer":
        """The engine is to learn the column through `transform`."""
        return cls("reshapes", column, transform.needs, transform)

    @property
    def rank(self) -> int:
        """Lower offers are looked at first."""
        return self.transform.rank if self.transform else 0
