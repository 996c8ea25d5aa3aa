"""Which cells to hide. Masks are drawn on the host, so a GPU never has to report back within a step."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tabstudio.model.settings import Pretraining

FEW_COLUMNS = 6
BLOCK_ROWS = 8

# From each cell's difficulty (rows, columns), which is positive, and the share to hide, to a mask of that shape.
Strategy = Callable[[np.ndarray, float, np.random.Generator], np.ndarray]


class Masks(NamedTuple):
    """The masks of one batch."""

    hidden: np.ndarray  # (rows, columns)
    strategies: np.ndarray  # (rows,): the name of the strategy that masked each


def base_rate(columns: int) -> float:
    """The share of cells to hide in a table of this width."""
    return float(np.interp(columns, [FEW_COLUMNS, 15, 25, 100], [0.15, 0.30, 0.30, 0.25]))


def curriculum(rate: float, done: float) -> float:
    """For a rate of 30%: 20% in the first fifth, rising to 35%, and 15% in the last tenth."""
    if done >= 0.9:
        return rate / 2
    return min(0.95, rate * float(np.interp(done, [0.2, 0.7], [2 / 3, 7 / 6])))


def _widest_span(columns: int) -> int:
    """Column and block masks leave at least 30% of the columns alone."""
    return max(1, columns * 7 // 10)


def _draw_span(columns: int, rate: float, rng: np.random.Generator) -> int:
    """How many columns a column or block mask covers, rounded up or down at random."""
    return int(np.clip(rate * columns + rng.random(), 1, _widest_span(columns)))


def _cell_masks(difficulty: np.ndarray, rate: float, rng: np.random.Generator) -> np.ndarray:
    return rng.random(difficulty.shape) < rate


def _row_masks(difficulty: np.ndarray, rate: float, rng: np.random.Generator) -> np.ndarray:
    return np.ones(difficulty.shape, bool)


def _column_masks(difficulty: np.ndarray, rate: float, rng: np.random.Generator) -> np.ndarray:
    rows, columns = difficulty.shape
    is_hidden = rng.permutation(columns) < _draw_span(columns, rate, rng)
    return np.tile(is_hidden, (rows, 1))


def _block_masks(difficulty: np.ndarray, rate: float, rng: np.random.Generator) -> np.ndarray:
    """Rectangles inside one window of columns, which may wrap round from the last column to the first."""
    rows, columns = difficulty.shape
    span = _draw_span(columns, rate, rng)
    window_start = rng.integers(columns)
    offsets = rng.integers(_widest_span(columns) - span + 1, size=rows // BLOCK_ROWS + 1)
    starts = np.repeat(window_start + offsets, BLOCK_ROWS)[:rows]
    return (np.arange(columns) - starts[:, None]) % columns < span


def _value_aware_masks(difficulty: np.ndarray, rate: float, rng: np.random.Generator) -> np.ndarray:
    return rng.random(difficulty.shape) < rate * difficulty / difficulty.mean(1, keepdims=True)


def _sampling_masks(rows: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    """Each row at a rate of its own, from 0 to 100%, as drawing a row cell by cell meets them all."""
    draws = rng.random((rows, columns))
    rates = rng.random((rows, 1))
    return draws < rates


STRATEGIES: dict[str, Strategy] = {
    "cell": _cell_masks,
    "row": _row_masks,
    "column": _column_masks,
    "block": _block_masks,
    "value": _value_aware_masks,
}


def draw_masks(settings: Pretraining, difficulty: np.ndarray, done: float, rng: np.random.Generator) -> Masks:
    """Share out a batch's rows among the strategies. Every row has at least one cell hidden."""
    rows, columns = difficulty.shape
    rate = curriculum(settings.mask_rate or base_rate(columns), done)
    weights = np.array([settings.mask_weights[name] for name in STRATEGIES])
    shares = np.append(weights / weights.sum() * (1 - settings.sampling_share), settings.sampling_share)
    row_counts = rng.multinomial(rows, shares)
    *parts, sampling_part = np.split(difficulty, row_counts.cumsum()[:-1])
    masks = [strategy(part, rate, rng) for strategy, part in zip(STRATEGIES.values(), parts)]
    masks.append(_sampling_masks(len(sampling_part), columns, rng))
    hidden = np.concatenate(masks)
    unmasked_rows = np.flatnonzero(~hidden.any(1))
    hidden[unmasked_rows, rng.integers(columns, size=len(unmasked_rows))] = True
    return Masks(hidden, np.repeat([*STRATEGIES, "sampling"], row_counts))


def sample_masks(settings: Pretraining, distinct_counts: Sequence[int], rows: int = 40) -> Masks:
    """Masks to show, as halfway through training. A column with more distinct values is taken to be harder."""
    column_difficulty = np.log1p(np.array(distinct_counts) + 1)
    difficulty = np.tile(column_difficulty, (rows, 1))
    return draw_masks(settings, difficulty, 0.5, np.random.default_rng(settings.seed))
