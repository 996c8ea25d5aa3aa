"""How sure a gain on the held-out rows is."""

import numpy as np
from scipy import stats

from tabstudio.features.problem import Problem
from tabstudio.features.search_rows import SearchRows
from tabstudio.features.training_set import folds_of

LEVEL = 0.95
RESAMPLES = 2_000
MAX_UNITS = 500
STRETCHES = 30  # of time, as the errors of neighbouring days are alike
MIN_UNITS = 6  # with fewer groups or times than this, single rows stand in for them


def units_of(rows: SearchRows) -> np.ndarray:
    """For each held-out row, a code of the rows that stand or fall with it: its group, or its stretch of time."""
    keys = rows.held_out_keys
    if len(np.unique(keys)) < MIN_UNITS:
        keys = np.arange(len(keys))
    units = folds_of(keys, STRETCHES if rows.settings.split == "time" else MAX_UNITS)
    return np.unique(units, return_inverse=True)[1]


def gain_interval(problem: Problem, before: np.ndarray, after: np.ndarray, units: np.ndarray) -> tuple[float, float]:
    """Of the share by which the score falls, from the rows' losses, by resampling whole units.

    A target with a long tail skews the resamples, and a few units make them too narrow. So each end is the farther of
    their percentile and Student's bound.
    """
    totals = np.stack([np.bincount(units, before), np.bincount(units, after)])  # (2, units)
    count = totals.shape[1]
    drawn = np.random.default_rng(0).integers(0, count, (RESAMPLES, count))

    def gain(total_before: float, total_after: float) -> float:
        return 1 - problem.score(total_after / total_before) if total_before else 0.0

    gains = [gain(*sums) for sums in totals[:, drawn].sum(2).T]
    low, high = np.quantile(gains, [(1 - LEVEL) / 2, (1 + LEVEL) / 2])
    measured = gain(*totals.sum(1))
    reach = stats.t.ppf((1 + LEVEL) / 2, max(count - 1, 1)) * np.std(gains)
    return float(min(low, measured - reach)), float(min(max(high, measured + reach), 1))
