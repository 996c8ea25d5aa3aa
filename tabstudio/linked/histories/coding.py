"""Columns as the floats of `Cells`. Labels are numbered so that similar ones are neighbours."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tabstudio.synthesis.engines.trees import PROFILE_GROUPS, RELATED_COLUMNS, bins_in_order
from tabstudio.table.bins.labels import LabelBins
from tabstudio.table.columns import Column, from_numbers
from tabstudio.table.information import coarse_codes
from tabstudio.table.kinds.base import as_numbers
from tabstudio.table.table import Table


@dataclass(frozen=True)
class Coding:
    """One column's way in and out."""

    column: Column
    labels: list[str]  # none for an ordered column

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index(self.labels, dtype="str")

    def encode(self, values: pd.Series) -> np.ndarray:
        """An unknown label is blank."""
        if self.column.is_ordered:
            return as_numbers(values)
        codes = self._index.get_indexer(pd.Index(values, dtype="str"))
        return np.where(codes < 0, np.nan, codes)

    def decode(self, numbers: np.ndarray) -> pd.Series:
        """The inverse of `encode`."""
        if self.column.is_ordered:
            return from_numbers(numbers, self.column)
        return pd.Series(self._index.array.take(np.nan_to_num(numbers, nan=-1).astype(int), allow_fill=True))


def fit_codings(table: Table, dependence: np.ndarray) -> dict[str, Coding]:
    """By column. `dependence` says how much each pair of columns has to do with each other."""
    profiles = coarse_codes(table, PROFILE_GROUPS)
    codings = {}
    for place, column in enumerate(table.columns):
        labels = []
        if not column.is_ordered and table.recorded(column.name).any():
            related = [other for other in np.argsort(-dependence[place])[: RELATED_COLUMNS + 1] if other != place]
            bins = bins_in_order(column, table.rows[column.name], [profiles[other] for other in related])
            assert isinstance(bins, LabelBins)
            labels = [bins.labels[position] for position in np.argsort(bins.label_classes, kind="stable")]
        codings[column.name] = Coding(column, labels)
    return codings
