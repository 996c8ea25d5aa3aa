"""What every kind can do."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal

import numpy as np
import pandas as pd
import pyarrow as pa

from tabstudio.table import sql
from tabstudio.table.kinds.notation import Notation
from tabstudio.table.spelling import Spelling

DAY = 86_400  # seconds


class Kind(ABC):
    """Reads a text cell in SQL, holds values in pandas, and writes them again. The defaults suit text."""

    name: ClassVar[str]
    notations: ClassVar[tuple[type[Notation], ...]]  # those that its cells can be written in, in the order to try
    example: ClassVar[str] = "text"  # of what an analyst may type as a value
    example_range: ClassVar[str] = "1 to 100"

    is_ordered: ClassVar[bool] = False
    is_number: ClassVar[bool] = False
    is_time: ClassVar[bool] = False
    is_label: ClassVar[bool] = False
    is_identifier: ClassVar[bool] = False
    is_free_text: ClassVar[bool] = False
    has_clock: ClassVar[bool] = False  # a time with a time of day
    role: ClassVar[Literal["key", "text"] | None] = None  # what an analyst means by choosing this kind
    # What its numbers are the seconds of. Only columns on the same scale can be compared.
    time_scale: ClassVar[Literal["calendar", "clock", "length"] | None] = None

    period: ClassVar[float | None] = None  # after which the values start again, as times of day do at midnight
    step: ClassVar[float | None] = None  # the grid that every value lies on
    finer: ClassVar[str | None] = None  # the kind that holds the same values off that grid
    workbook_format: ClassVar[str | None] = None

    @abstractmethod
    def read_sql(self, cell: str, spelling: Spelling, exact_text: bool) -> str:
        """SQL for the value of a text cell, which is NULL where the cell holds none."""

    def cast_sql(self, cell: str) -> str:
        """Far quicker than `read_sql`, for a column whose every cell is known to give the same value either way."""
        return f"nullif({cell}, '')"

    def counted_sql(self, spelling: Spelling, exact_text: bool) -> str:
        """`read_sql` on a survey's cells, where most numbers and times have been read already."""
        return self.read_sql("raw", spelling, exact_text)

    def missing_sql(self, cell: str, missing: tuple[str, ...], spelling: Spelling) -> str:
        """Whether the cell is one of those that the analyst declared to be blanks."""
        return f"coalesce({sql.one_of(sql.trimmed(cell), missing)}, false)"

    def number_sql(self, value: str) -> str:
        """`as_numbers`, in SQL."""
        return f"({value})"

    def field_sql(self, field: str, spelling: Spelling) -> str:
        """For an ordered kind, a field of any type in the analyst's own DuckDB table, on the scale of `as_numbers`."""
        return self.number_sql(self.read_sql(f"({field}::VARCHAR)", spelling, exact_text=False))

    def blanks(self, count: int) -> pd.Series:
        """A column with no value in it."""
        return self.from_numbers(np.full(count, np.nan)) if self.is_ordered else pd.Series(None, range(count), "str")

    def from_numbers(self, numbers: np.ndarray) -> pd.Series:
        """For an ordered kind, the inverse of `as_numbers`."""
        return pd.Series(numbers + 0.0)  # adding zero turns -0.0 into 0.0

    def ahead(self, differences: np.ndarray) -> np.ndarray:
        """How far one value lies after another: from 22:00, 06:00 is eight hours ahead."""
        return np.where(differences < 0, differences + (self.period or 0), differences)

    def spelled_out(self, text: str, spelling: Spelling) -> str:
        """What an analyst typed, in a form that `parse` reads without knowing the file's habits."""
        return text

    def parse(self, texts: list[str]) -> pd.Series:
        """What an analyst typed, as text or on the scale of `as_numbers`. It is blank where it cannot be read."""
        return pd.Series(texts, dtype="str")

    def to_text(self, values: pd.Series, spelling: Spelling, as_read: bool) -> pd.Series:
        """The cells of a text file. `as_read` keeps those habits of the file's that any program can read."""
        return values.astype("str")

    def to_arrow(self, values: pd.Series, spelling: Spelling) -> pa.Array:
        """The values in the type that a typed file stores."""
        return pa.array(values, from_pandas=True)

    def to_workbook(self, values: pd.Series, spelling: Spelling) -> list[Any]:
        """Each cell as a number, a time, text, or None."""
        return self.to_arrow(values, spelling).to_pylist()


def as_numbers(values: pd.Series) -> np.ndarray:
    """An ordered column as floats, with NaN for blanks and times as seconds since 1970."""
    if pd.api.types.is_datetime64_any_dtype(values):
        stamps = values.to_numpy("datetime64[us]")
        return np.where(np.isnat(stamps), np.nan, stamps.astype(np.int64) / 1e6)
    return values.to_numpy(dtype=float, na_value=np.nan)
