"""Pairs of measurements whose order an engine keeps well enough unaided.

Learning one of them as a gap or a share would gain nothing, and blur whatever holds for its own values.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from tabstudio.rules.base import Rule
from tabstudio.rules.orders import Order
from tabstudio.table.extremes import SQUARABLE
from tabstudio.table.table import Table

MIN_ROWS, SAMPLED_ROWS = 2_000, 4_000  # with fewer, an engine does not learn the edge of a cloud of points
MAX_SPIKE = 0.03  # the share of rows with the commonest value, gap or ratio
MIN_LOOSENESS = 0.1  # the spread of one column's normal scores, given the other's
MAX_BROKEN = 0.05


def is_a_loose_order(rule: Rule, table: Table) -> bool:
    """Whether the rule orders two smooth amounts that are not tightly tied, and that would seldom break it."""
    if not isinstance(rule, Order) or not all(table.column(name).is_number for name in rule.columns):
        return False
    pairs = table.sample(SAMPLED_ROWS).rows[[rule.column, rule.upper]].dropna().astype(float)
    low, high = pairs.to_numpy().clip(-SQUARABLE, SQUARABLE).T
    if len(pairs) < MIN_ROWS or high.min() < 1 / SQUARABLE or any(map(_has_a_spike, (low, high - low, low / high))):
        return False
    scores = ndtri(pairs.rank().to_numpy() / (len(pairs) + 1))
    correlation = np.corrcoef(scores.T)[0, 1] if high.min() < high.max() else 1
    looseness = np.sqrt(1 - correlation**2)
    drawn_scores = correlation * scores[:, 1] + looseness * np.random.default_rng(0).normal(size=len(pairs))
    is_broken = np.quantile(low, ndtr(drawn_scores)) > high  # as drawn by the correlation alone
    return bool(looseness > MIN_LOOSENESS and is_broken.mean() < MAX_BROKEN)


def _has_a_spike(numbers: np.ndarray) -> bool:
    return bool(pd.Series(numbers.round(6)).value_counts(normalize=True).max() > MAX_SPIKE)
