"""Which cells to hide. Masks are drawn on the host, so a GPU never has to report back within a step."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tabstudio.model.settings import Pretraining

FEW_COLUMNS = 6


def base_rate(columns: int) -> float:
    return float(np.interp(columns, [FEW_COLUMNS, 15, 25, 100], [0.15, 0.30, 0.30, 0.25]))


def curriculum(rate: float, done: float) -> float:
    """For a rate of 30%: 20% in the first fifth, rising to 35%, and 15% in the last tenth."""
    if done >= 0.9:
        return rate / 2
    return min(0.95, rate * float(np.interp(done, [0.2, 0.7], [2 / 3, 7 / 6])))


@dataclass(frozen=True)
class Draw:
    rng: np.random.Generator
    rate: float
    hardness: np.ndarray  # (rows, columns), positive

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.hardness), self.hardness.shape[1]

    def span(self) -> int:
        """How many columns a column or block mask covers. At least 30% of them are left alone."""
        columns = self.shape[1]
        return int(np.clip(self.rate * columns + self.rng.random(), 1, max(1, columns * 7 // 10)))


def _cells(draw: Draw) -> np.ndarray:
    return draw.rng.random(draw.shape) < draw.rate


def _rows(draw: Draw) -> np.ndarray:
    return np.ones(draw.shape, bool)


def _columns(draw: Draw) -> np.ndarray:
    return np.tile(draw.rng.permutation(draw.shape[1]) < draw.span(), (draw.shape[0], 1))


def _blocks(draw: Draw) -> np.ndarray:
    """Rectangles of 8 rows, inside a window of 70% of the columns."""
    (rows, columns), span = draw.shape, draw.span()
    window = max(1, columns * 7 // 10)
    starts = draw.rng.integers(columns) + draw.rng.integers(window - span + 1, size=rows // 8 + 1)
    return (np.arange(columns) - np.repeat(starts, 8)[:rows, None]) % columns < span


def _values(draw: Draw) -> np.ndarray:
    return draw.rng.random(draw.shape) < draw.rate * draw.hardness / draw.hardness.mean(1, keepdims=True)


STRATEGIES: dict[str, Callable[[Draw], np.ndarray]] = {
    "cell": _cells,
    "row": _rows,
    "column": _columns,
    "block": _blocks,
    "value": _values,
}


def draw_masks(
    settings: Pretraining, hardness: np.ndarray, done: float, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """A mask of the shape of `hardness`, and the name of the strategy that masked each row."""
    rows, columns = hardness.shape
    rate = curriculum(settings.mask_rate or base_rate(columns), done)
    weights = np.array([settings.mask_weights[name] for name in STRATEGIES])
    shares = np.append(weights / weights.sum() * (1 - settings.sampling_share), settings.sampling_share)
    counts = rng.multinomial(rows, shares)
    parts = np.split(hardness, counts.cumsum()[:-1])
    masks = [strategy(Draw(rng, rate, part)) for strategy, part in zip(STRATEGIES.values(), parts)]
    masks.append(rng.random((counts[-1], columns)) < rng.random((counts[-1], 1)))
    mask = np.concatenate(masks)
    bare = np.flatnonzero(~mask.any(1))
    mask[bare, rng.integers(columns, size=len(bare))] = True
    return mask, np.repeat([*STRATEGIES, "sampling"], counts)
