"""Random draws whose shares come out closer to the expected ones than those of independent draws."""

import numpy as np

_ROWS_A_SHIFT = 256  # a new random shift this often keeps the draws of different columns independent
_TIE_BREAKER = 1e-6


def even_draws(keys: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A uniform draw for each row, spread evenly over rows with neighbouring keys.

    Each draw is still uniform, but shares in the result come out close to their expected values.
    """
    count = len(keys)
    order = np.argsort(keys + _TIE_BREAKER * rng.random(count))  # by key, with ties in random order
    shifts = np.repeat(rng.random(count // _ROWS_A_SHIFT + 1), _ROWS_A_SHIFT)[:count]
    golden_ratio_steps = np.arange(count) * (5**0.5 - 1) / 2
    draws = np.empty(count)
    draws[order] = np.modf(shifts + golden_ratio_steps)[0]
    return draws


def draw_classes(chances: np.ndarray, places: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """For each entry of `places`, a class drawn from that row of `chances`, which need not sum to 1."""
    row_count, class_count = chances.shape
    cumulative = chances.cumsum(1, dtype=float)
    cumulative /= np.maximum(cumulative[:, -1:], 1e-300)
    draws = even_draws(cumulative.sum(1)[places], rng)  # rows with like chances have like sums
    # Row n is lifted to run from n to n + 1, so that one search serves every row.
    lifted = (cumulative + np.arange(row_count)[:, None]).ravel()
    classes = np.searchsorted(lifted, draws + places, side="right") - places * class_count
    return np.minimum(classes, class_count - 1)
