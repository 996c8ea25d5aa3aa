"""A column as a mixture network reads it: a few numbers of about unit size for each row."""

import numpy as np
from scipy.special import ndtri

from tabstudio.table.bins import Bins
from tabstudio.table.bins.numbers import NumberBins
from tabstudio.table.extremes import SQUARABLE

MAX_FLAGS = 32  # of a column's commonest labels
FLAG = 0.2  # small, as a network would rather learn the few rows of a label by heart than a curve
RAREST = 1e-4


def normal_scores(bins: NumberBins, numbers: np.ndarray) -> np.ndarray:
    """Each number's rank, spread like a standard normal. A blank has 0."""
    return np.nan_to_num(ndtri(bins.rank(numbers).clip(RAREST, 1 - RAREST)))


def column_scores(bins: Bins, codes: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """(rows, any): a number's rank and size, or flags for the common labels and a place among the similar ones."""
    if isinstance(bins, NumberBins):
        parts = [normal_scores(bins, numbers), _sizes(bins, numbers)]
    else:
        parts = [FLAG * (codes == common) for common in np.argsort(-np.array(bins.counts), kind="stable")[:MAX_FLAGS]]
        if bins.size > MAX_FLAGS:
            parts.append(4 * codes / bins.size)
    if bins.blanks:
        parts.append(FLAG * (codes == bins.size))
    return np.column_stack(parts).astype(np.float32)


def _sizes(bins: NumberBins, numbers: np.ndarray) -> np.ndarray:
    """In mean distances from the mean, and like a logarithm far from it. A blank has 0."""
    means = np.clip(bins.means, -SQUARABLE, SQUARABLE)
    weights = np.array(bins.counts) + 1e-9
    center = np.average(means, weights=weights)
    spread = np.average(np.abs(means - center), weights=weights) or 1
    distances = (numbers.clip(-SQUARABLE, SQUARABLE) - center).clip(-50 * spread, 50 * spread) / spread
    return np.nan_to_num(2 * np.arcsinh(distances / 2))
