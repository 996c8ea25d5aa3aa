"""A column as operators see it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tabstudio.table.kinds.base import as_numbers


@dataclass(frozen=True, eq=False)
class Values:
    series: pd.Series  # floats, with times as seconds; or text

    @classmethod
    def of(cls, series: pd.Series) -> "Values":
        is_text = pd.api.types.is_string_dtype(series.dtype)
        return cls(series.reset_index(drop=True) if is_text else pd.Series(as_numbers(series)))

    @property
    def is_text(self) -> bool:
        return self.series.dtype.kind != "f"

    @cached_property
    def numbers(self) -> np.ndarray:
        return self.series.to_numpy()

    @cached_property
    def groups(self) -> tuple[np.ndarray, np.ndarray]:
        """Each row's group, and each group's value. Blanks are a group too."""
        codes, keys = pd.factorize(self.series, use_na_sentinel=False)
        return codes, np.asarray(keys, object if self.is_text else float)

    @cached_property
    def ascending(self) -> np.ndarray:
        """The rows that have a number, lowest first."""
        return np.argsort(self.numbers, kind="stable")[: self.series.count()]

    def head(self, count: int) -> "Values":
        return self if count >= len(self.series) else Values(self.series[:count])


def finite(numbers: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(numbers), numbers, np.nan)


@dataclass(frozen=True)
class Groups:
    """The rows grouped by one column or by a pair."""

    codes: np.ndarray
    keys: list[np.ndarray]  # for each column, its value in each group

    @classmethod
    def by(cls, columns: list[Values]) -> "Groups":
        if len(columns) == 1:
            return cls(columns[0].groups[0], [columns[0].groups[1]])
        (first, first_keys), (second, second_keys) = (column.groups for column in columns)
        codes, pairs = pd.factorize(first * len(second_keys) + second)
        return cls(codes, [first_keys[pairs // len(second_keys)], second_keys[pairs % len(second_keys)]])

    @property
    def size(self) -> int:
        return len(self.keys[0])

    def total(self, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.codes, weights, self.size)

    def sorted(self, values: Values) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The numbers ordered by group and then by size, with each group's start and count."""
        codes = self.codes[values.ascending]
        order = np.argsort(codes.astype(np.uint16) if self.size < 2**16 else codes, kind="stable")
        counts = np.bincount(codes, minlength=self.size)
        return np.append(values.numbers[values.ascending[order]], np.nan), counts.cumsum() - counts, counts
