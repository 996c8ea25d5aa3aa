"""Bring rows of parts to one total, while each column keeps its distribution."""

import numpy as np

_ROUNDS = 8


def to_total(parts: np.ndarray, total: float, step: float) -> np.ndarray:
    """`parts` is (rows, columns), none negative. A row with a blank, or with nothing to scale, stays as it is.

    Scaling alone would pull each column towards its middle. So in turn the rows are scaled, and each column gets its
    own values back in the order of the scaled ones, until little scaling is left to do.
    """
    rows = parts.sum(1) > 0
    values = parts[rows]
    in_order = np.sort(values, 0)
    for _ in range(_ROUNDS):
        order = _scaled(values, total).argsort(0, kind="stable")
        np.put_along_axis(values, order, in_order, 0)
    values = _scaled(values, total)
    result = parts.copy()
    result[rows] = _largest_remainders(values / step, total / step) * step if step else values
    return result


def _scaled(values: np.ndarray, total: float) -> np.ndarray:
    """A zero stays a zero, so no row can lose all that it has."""
    return values * total / values.sum(1, keepdims=True)


def _largest_remainders(values: np.ndarray, total: float) -> np.ndarray:
    """Whole numbers with the same sum: those with the largest fractions are rounded up."""
    whole = np.floor(values + 1e-9)
    missing = np.round(total - whole.sum(1, keepdims=True))
    return whole + ((whole - values).argsort(1).argsort(1) < missing)
