"""The loop that turns shocks into paths. It stands apart, as numba is slow to import."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def follow(
    distances: np.ndarray,
    baselines: np.ndarray,
    ends: np.ndarray,
    terms: np.ndarray,
    weights: np.ndarray,
    is_moving: np.ndarray,
) -> None:
    """Turn (paths, series, ticks) of shocks into distances, in place."""
    for series in range(distances.shape[1]):
        for tick in range(distances.shape[2]):
            for path in range(distances.shape[0]):
                value = baselines[path, series, tick] + distances[path, series, tick]
                for term in range(len(terms)):
                    if terms[term, 0] == path and terms[term, 2] <= tick and is_moving[path, series]:
                        value += weights[term] * distances[terms[term, 1], series, tick - terms[term, 2]]
                value = min(value, 2 * ends[path, 1] - value)
                value = min(max(value, 2 * ends[path, 0] - value), ends[path, 1])
                distances[path, series, tick] = value - baselines[path, series, tick]
