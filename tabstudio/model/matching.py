"""Which columns of a table are those of an earlier one, although they may have been renamed, added or dropped."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import product

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from tabstudio.model import semantics
from tabstudio.model.encoding import Coder
from tabstudio.table.bins import UNKNOWN, LabelBins, NumberBins
from tabstudio.table.columns import Column
from tabstudio.table.kinds.base import as_numbers
from tabstudio.table.table import Table

ROWS_COMPARED = 2_000
CLOSE_VALUES = 0.1  # a gap between values that makes a match whatever the descriptions say
ALLOWED_FOR_MEANING = 0.5  # the further gap that the very same description makes up for


def match_columns(table: Table, earlier: Sequence[Coder], encoder: str) -> dict[int, int]:
    """For each column of `table` that has a match, by position, the position of the earlier one. None serves twice."""
    rows = table.sample(ROWS_COMPARED)
    likeness = _likeness(table.columns, [coder.column for coder in earlier], encoder)
    margins = np.zeros(likeness.shape)
    for (position, column), (other, coder) in product(enumerate(table.columns), enumerate(earlier)):
        values = rows.rows[column.name].dropna()
        if len(values) and _are_of_one_sort(column, coder.column):
            by_chance = min(len(values) ** -0.5, 0.25)
            allowed = CLOSE_VALUES + by_chance + ALLOWED_FOR_MEANING * likeness[position, other]
            margins[position, other] = max(0, allowed - _value_gap(values, coder))
    positions, others = linear_sum_assignment(margins, maximize=True)
    return {int(position): int(other) for position, other in zip(positions, others) if margins[position, other] > 0}


def _are_of_one_sort(column: Column, other: Column) -> bool:
    return column.is_ordered == other.is_ordered and column.type.time_scale == other.type.time_scale


def _likeness(columns: Sequence[Column], others: Sequence[Column], encoder: str) -> np.ndarray:
    """(columns, others), from 0 to 1: of the descriptions, or 1 for the same name."""
    meanings, other_meanings = ([column.meaning for column in each] for each in (columns, others))
    if encoder == semantics.NO_ENCODER:
        by_meaning = np.array([[SequenceMatcher(None, a, b).ratio() for b in other_meanings] for a in meanings])
    else:
        by_meaning = semantics.embed(meanings, encoder) @ semantics.embed(other_meanings, encoder).T
    same_name = [[column.name.casefold() == other.name.casefold() for other in others] for column in columns]
    return np.maximum(by_meaning, same_name)


def _value_gap(values: pd.Series, coder: Coder) -> float:
    """From 0 to 1. For numbers, the largest gap between the two distributions.

    For labels, the share that the earlier column never held, and a little for other shares of the rest.
    """
    bins = coder.bins
    shares = np.array(bins.counts) / max(1, sum(bins.counts))
    classes = bins.encode(values)
    own_shares = np.bincount(classes[classes != UNKNOWN], minlength=bins.size) / len(values)
    if isinstance(bins, LabelBins):
        return float(max((classes == UNKNOWN).mean(), np.abs(own_shares - shares).sum() / 4))
    return float(max(np.abs((own_shares - shares).cumsum()).max(), _share_outside(as_numbers(values), bins)))


def _share_outside(numbers: np.ndarray, bins: NumberBins) -> float:
    return float(((numbers < bins.lows[0]) | (numbers > bins.highs[-1])).mean())
