"""A column as operators see it, and the rows grouped by it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tabstudio.table.kinds.base import as_numbers


@dataclass(frozen=True, eq=False)
class Values:
    """The cells of a column or of a feature, with what many candidates need of them worked out once."""

    series: pd.Series  # floats, with times as seconds; or text

    @classmethod
    def of(cls, series: pd.Series) -> "Values":
        """From a column of a table, of any kind."""
        if pd.api.types.is_string_dtype(series.dtype):
            return cls(series.reset_index(drop=True))
        return cls(pd.Series(as_numbers(series)))

    @property
    def is_text(self) -> bool:
        """Whether they are labels and not numbers."""
        return self.series.dtype.kind != "f"

    @cached_property
    def numbers(self) -> np.ndarray:
        """The series as an array."""
        return self.series.to_numpy()

    @property
    def codes(self) -> np.ndarray:
        """Each row's position in `distinct`."""
        return self._factorized[0]

    @property
    def distinct(self) -> np.ndarray:
        """Each value once. The blank is a value too."""
        return self._factorized[1]

    @cached_property
    def _factorized(self) -> tuple[np.ndarray, np.ndarray]:
        codes, distinct = pd.factorize(self.series, use_na_sentinel=False)
        return codes, np.asarray(distinct, object if self.is_text else float)

    @cached_property
    def ascending(self) -> np.ndarray:
        """The rows that have a number, lowest first."""
        return np.argsort(self.numbers, kind="stable")[: self.series.count()]

    def head(self, count: int) -> "Values":
        """The first `count` rows."""
        return self if count >= len(self.series) else Values(self.series[:count])


def finite(numbers: np.ndarray) -> np.ndarray:
    """With blanks in place of infinities."""
    return np.where(np.isfinite(numbers), numbers, np.nan)


def as_label(value: str | float) -> str:
    """A cell as it stands in a combination of two. A blank is empty."""
    if isinstance(value, str):
        return value
    return "" if pd.isna(value) else f"{value + 0:.15g}"  # adding zero turns -0.0 into 0.0


@dataclass(frozen=True)
class Groups:
    """The rows grouped by one column or by a pair."""

    codes: np.ndarray  # each row's group
    keys: list[np.ndarray]  # for each column, its value in each group

    @classmethod
    def by(cls, columns: list[Values]) -> "Groups":
        """A group for each value, or each pair of values, that occurs."""
        if len(columns) == 1:
            return cls(columns[0].codes, [columns[0].distinct])
        first, second = columns
        codes, pairs = pd.factorize(first.codes * len(second.distinct) + second.codes)
        first_codes, second_codes = np.divmod(pairs, len(second.distinct))
        return cls(codes, [first.distinct[first_codes], second.distinct[second_codes]])

    @property
    def size(self) -> int:
        """How many groups there are."""
        return len(self.keys[0])

    def total(self, weights: np.ndarray | None = None) -> np.ndarray:
        """The sum of `weights` in each group, or else its number of rows."""
        return np.bincount(self.codes, weights, self.size)
