"""What operators learn from the training rows. Each function gives one result for each group."""

import numpy as np
import pandas as pd

from tabstudio.features.values import Groups, Values

RANK_POINTS = 32
SMOOTHING = 3  # rows' worth of the overall mean in each group's target encoding


def frequency(groups: Groups, values: Values) -> np.ndarray:
    """The number of rows, whatever their values."""
    return groups.total()


def distinct_count(groups: Groups, values: Values) -> np.ndarray:
    """The number of different values."""
    value_count = len(values.distinct)
    pairs = pd.unique(groups.codes * value_count + values.codes)
    return np.bincount(pairs // value_count, minlength=groups.size)


def mean(groups: Groups, values: Values) -> np.ndarray:
    """The mean of the values that are not blank."""
    known = ~np.isnan(values.numbers)
    return groups.total(np.where(known, values.numbers, 0)) / groups.total(known)


def standard_deviation(groups: Groups, values: Values) -> np.ndarray:
    """The root of the mean squared distance from the group's mean."""
    distances = values.numbers - mean(groups, values)[groups.codes]
    return np.sqrt(mean(groups, Values(pd.Series(distances**2))))


def quantile(groups: Groups, values: Values, share: float) -> np.ndarray:
    """The value that `share` of the group lies below."""
    return _quantiles(groups, values, np.array([share]))[:, 0]


def rank_points(groups: Groups, values: Values) -> np.ndarray:
    """(groups, RANK_POINTS): evenly spaced quantiles, among which a new value can be ranked."""
    return _quantiles(groups, values, (np.arange(RANK_POINTS) + 0.5) / RANK_POINTS)


def target_mean(groups: Groups, centered_target: np.ndarray) -> np.ndarray:
    """The smoothed lift over the overall mean. `centered_target` is NaN in rows without a target."""
    known = ~np.isnan(centered_target)
    return groups.total(np.where(known, centered_target, 0)) / (groups.total(known) + SMOOTHING)


def _quantiles(groups: Groups, values: Values, shares: np.ndarray) -> np.ndarray:
    """(groups, shares), interpolated linearly. They are blank for a group without numbers."""
    codes = groups.codes[values.ascending]
    sort_keys = codes.astype(np.uint16) if groups.size < 2**16 else codes  # numpy sorts 16 bits in linear time
    rows = values.ascending[np.argsort(sort_keys, kind="stable")]  # by group, and within a group by value
    numbers = np.append(values.numbers[rows], np.nan)  # an empty last group starts beyond the rows

    counts = np.bincount(codes, minlength=groups.size)
    starts = counts.cumsum() - counts
    offsets = np.maximum(counts - 1, 0)[:, None] * shares
    below = numbers[starts[:, None] + np.floor(offsets).astype(int)]
    above = numbers[starts[:, None] + np.ceil(offsets).astype(int)]
    return np.where(counts[:, None] > 0, below + (above - below) * (offsets % 1), np.nan)
