"""A mixture of logistic curves for each row, over the bins of an ordered column laid out as normal scores."""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtri

from tabstudio.synthesis.engines.class_tree import ClassTree

COMPONENTS = 10
LOG_SCALES = -6.0, 1.0
FAR = 30  # scales from a curve's middle, beyond which nothing of it is left
TINY = 1e-12
ROWS_A_BLOCK = 2_048


def blocks(row_count: int) -> list[slice]:
    """Stretches of rows whose arrays stay in the processor's cache."""
    return [slice(start, start + ROWS_A_BLOCK) for start in range(0, max(row_count, 1), ROWS_A_BLOCK)]


def bin_edges(tree: ClassTree) -> np.ndarray:
    """Where each bin starts, and where the last one ends."""
    rows_before = np.append(0, np.cumsum(np.array(tree.counts[: tree.bin_count]) + 0.01))
    return ndtri(rows_before / rows_before[-1]).astype(np.float32)


class Curves(NamedTuple):
    """All three are (components, rows)."""

    shares: np.ndarray
    locations: np.ndarray
    steepness: np.ndarray  # one over the scale

    @classmethod
    def of(cls, outputs: np.ndarray) -> Self:
        """From a network's logits, locations and log scales, one under the other."""
        logits, locations, log_scales = outputs.reshape(3, COMPONENTS, -1)
        weights = np.exp(logits - logits.max(0))
        return cls(weights / weights.sum(0), locations, np.exp(-log_scales.clip(*LOG_SCALES)))

    def log_odds(self, tree: ClassTree, rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """Of the upper branch, for each of `rows` at its node. A node that splits off a special class keeps its own."""
        edges = bin_edges(tree)
        ends = edges.take([tree.nodes.lowest[nodes], nodes + 1, tree.nodes.highest[nodes] + 1], mode="clip")
        odds = np.concatenate([self._odds(rows[block], ends[:, block]) for block in blocks(len(rows))])
        return np.where(tree.nodes.highest[nodes] < tree.bin_count, np.log(odds), tree.log_odds[nodes])

    def loss(self, lows: np.ndarray, highs: np.ndarray) -> float:
        """The mean of minus the log chance that each row lies between its two edges."""
        return float(-np.log(self._masses(self._standardised(lows), self._standardised(highs)).sum(0)).mean())

    def _odds(self, rows: np.ndarray, ends: np.ndarray) -> np.ndarray:
        curves = Curves(*(part.take(rows, 1) for part in self))
        low, split, high = map(curves._standardised, ends)
        return curves._masses(split, high).sum(0) / curves._masses(low, split).sum(0)

    def _standardised(self, scores: np.ndarray) -> np.ndarray:
        return ((scores - self.locations) * self.steepness).clip(-FAR, FAR)

    def _masses(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """As a product, since a difference of two sigmoids has no digits left far out in a tail."""
        return self.shares * (_sigmoid(high) * _sigmoid(-low) * -np.expm1(low - high) + TINY)


def _sigmoid(numbers: np.ndarray) -> np.ndarray:
    """Several times as fast as scipy's on 32-bit floats."""
    return 1 / (1 + np.exp(-numbers))
