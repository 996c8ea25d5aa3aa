"""Cut a column into numbered classes, and turn classes back into values."""

import numpy as np
import pandas as pd

from tabstudio.table.bins.draws import draw_classes, even_draws
from tabstudio.table.bins.labels import UNKNOWN, LabelBins
from tabstudio.table.bins.numbers import NumberBins
from tabstudio.table.columns import Column
from tabstudio.table.kinds.base import as_numbers
from tabstudio.wording import unused_name

__all__ = [
    "UNKNOWN",
    "Bins",
    "LabelBins",
    "NumberBins",
    "band_names",
    "coarse_classes",
    "draw_classes",
    "even_draws",
    "fit_bins",
]

# Each has `size` classes with their `counts`, and then one for its `blanks`. Each can `encode`, `draw`,
# `group_classes` and give a `band_name`.
Bins = NumberBins | LabelBins


def fit_bins(column: Column, values: pd.Series, number_bins: int, label_bins: int) -> Bins:
    """The bins that suit the column: about `number_bins` if it is ordered, or else at most `label_bins`."""
    if column.is_ordered:
        return NumberBins.fit(as_numbers(values), number_bins)
    return LabelBins.fit(values, label_bins)


def coarse_classes(bins: Bins, groups: int = 20, labels: int | None = None) -> np.ndarray:
    """For each class, the blank last, a wider group: about `groups` ranges of equal weight, or the first `labels`."""
    group_of_class = bins.group_classes(ranges=groups, labels=5 * groups if labels is None else labels)
    blank_group = group_of_class[-1] + 1
    return np.append(group_of_class, blank_group)


def band_names(bins: Bins, groups: np.ndarray, column: Column) -> list[str]:
    """A name for each group of `coarse_classes`."""
    blank_group = groups[-1]
    names: list[str] = []
    for group in range(blank_group):
        name = bins.band_name(np.flatnonzero(groups == group), column)
        names.append(unused_name(name, names))
    return [*names, unused_name("(blank)", names)]
