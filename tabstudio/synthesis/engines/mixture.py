"""A mixture density network (Bishop, 1994): from a row's earlier cells to its curves over an ordered column.

Trees follow a smooth relation in steps, which blurs it where it is tight. The network is written in numpy, as torch and
LightGBM must not share a process.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from tabstudio.synthesis.engines.class_tree import ClassTree
from tabstudio.synthesis.engines.curves import COMPONENTS, Curves, bin_edges, blocks

WIDTH, BATCH = 48, 128
EPOCHS, MIN_STEPS, MAX_STEPS, WARM_UP_STEPS = 14, 400, 1_200, 30
LEARNING_RATE = 0.014
RIDGE = 0.2  # added to each variance in whitening, so that a direction with hardly any is not blown up
# Less weight decay would be harder for a detector, and put rows nearer to the real ones.
ROWS_FOR_UNIT_DECAY = 1_800
SECOND_DECAY, LAST_DECAY, LINE_DECAY = 0.5, 2, 8  # as multiples of the first layer's
STAGES = 12  # before each, the inputs' relevance is judged again
CHECKED_ROWS = 2_000
MAX_WHITENING_ROWS = 10_000


class Examples(NamedTuple):
    """Rows to learn from or to check on: their inputs, and the edges of their bins."""

    scores: np.ndarray  # (rows, inputs)
    lows: np.ndarray
    highs: np.ndarray

    @classmethod
    def of(cls, tree: ClassTree, classes: np.ndarray, scores: np.ndarray, is_wanted: np.ndarray) -> Self:
        """Those of the wanted rows whose class is a bin, shuffled."""
        rows = np.random.default_rng(0).permutation(np.flatnonzero(is_wanted & (classes < tree.bin_count)))
        edges = bin_edges(tree)
        return cls(scores[rows], edges[classes[rows]], edges[classes[rows] + 1])

    @property
    def size(self) -> int:
        """How many rows there are."""
        return len(self.lows)

    def take(self, rows: np.ndarray | slice) -> "Examples":
        """These rows alone."""
        return Examples(*(part[rows] for part in self))

    def marginal_loss(self) -> float:
        """What `Mixture.loss` is for a model that knows only each bin's share of all rows."""
        _, lows, highs = self.take(slice(CHECKED_ROWS))
        return float(-np.log(ndtr(highs.astype(float)) - ndtr(lows.astype(float))).mean())


class Mixture(NamedTuple):
    """Two hidden layers, and a straight line past them. The last column of each matrix is its bias."""

    whitening: np.ndarray
    first: np.ndarray
    second: np.ndarray
    last: np.ndarray

    @classmethod
    def fit(cls, examples: Examples) -> "Mixture":
        """By AdamW, with a rate that warms up and then falls to nothing."""
        from tabstudio.synthesis.engines.descent import descend  # drawing needs no compiler

        rng = np.random.default_rng(0)
        mixture = _first_guess(examples.take(slice(MAX_WHITENING_ROWS)), rng)
        layers = mixture.first, mixture.second, mixture.last
        moments = tuple(np.zeros((2, *layer.shape), np.float32) for layer in layers)
        white = np.ascontiguousarray(mixture._whitened(examples.scores).T, np.float32)
        edges = np.column_stack([examples.lows, examples.highs]).astype(np.float32)
        steps = np.arange(np.clip(EPOCHS * examples.size // BATCH, MIN_STEPS, MAX_STEPS))
        rates = (LEARNING_RATE * np.minimum((steps + 1) / WARM_UP_STEPS, 1 - steps / len(steps))).astype(np.float32)
        for stage in np.array_split(steps, STAGES):
            decays = mixture._decays(ROWS_FOR_UNIT_DECAY / examples.size)
            batches = rng.integers(examples.size, size=(len(stage), BATCH))
            descend(layers, moments, decays, white, edges, batches, rates[stage], stage[0])
        return mixture

    def curves(self, scores: np.ndarray) -> Curves:
        """For each row of `scores`."""
        return Curves.of(np.hstack([self._outputs(scores[rows]) for rows in blocks(len(scores))]))

    def loss(self, examples: Examples) -> float:
        """In nats a row, on the first of them."""
        scores, lows, highs = examples.take(slice(CHECKED_ROWS))
        return self.curves(scores).loss(lows, highs)

    def _decays(self, decay: float) -> tuple[np.ndarray, ...]:
        """For each column of each layer. An input that has found little use decays faster, and a bias not at all."""
        uses = np.linalg.norm(self.first[:, :-1], axis=0) + 1e-12
        by_input = (np.sqrt(np.mean(uses**2)) / (uses + 0.1 * uses.mean())) ** 1.5
        shares = by_input, np.full(WIDTH, SECOND_DECAY), np.append(np.full(WIDTH, LAST_DECAY), LINE_DECAY * by_input)
        return tuple(np.append(decay * layer, 0).astype(np.float32) for layer in shares)

    def _outputs(self, scores: np.ndarray) -> np.ndarray:
        white = self._whitened(scores)
        first = _activation(self.first @ white)
        second = _activation(self.second @ _with_ones(first))
        return self.last[:, :WIDTH] @ second + self.last[:, WIDTH:] @ white

    def _whitened(self, scores: np.ndarray) -> np.ndarray:
        return _with_ones(self.whitening[:, :-1] @ scores.T + self.whitening[:, -1:])


def _first_guess(examples: Examples, rng: np.random.Generator) -> Mixture:
    """Random hidden layers, and curves that lie around a linear regression."""
    scores = examples.scores.astype(float)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(scores.T)))
    rotation = (axes / np.sqrt(variances.clip(0) + RIDGE)) @ axes.T
    whitening = np.column_stack([rotation, -rotation @ scores.mean(0)])
    white = _with_ones(whitening @ _with_ones(scores.T))
    # The outer bins have no outer edge.
    middles = (np.maximum(examples.lows, examples.highs - 1) + np.minimum(examples.highs, examples.lows + 1)) / 2
    middles = np.nan_to_num(middles, posinf=0, neginf=0)
    line = np.linalg.solve(white @ white.T + 10 * np.eye(len(white)), white @ middles)
    spread = np.std(middles - line @ white) + 1e-3

    first = rng.normal(0, 1.5 * len(white) ** -0.5, (WIDTH, len(white)))
    first[:, -1] = rng.normal(0, 0.7, WIDTH)
    second = rng.normal(0, WIDTH**-0.5, (WIDTH, WIDTH + 1))
    last = np.hstack([rng.normal(0, 0.01, (3 * COMPONENTS, WIDTH)), np.zeros((3 * COMPONENTS, len(white)))])
    _, locations, log_scales = np.split(last, 3)
    locations[:, WIDTH:] = line
    locations[:, -1] += np.linspace(-spread, spread, COMPONENTS)
    log_scales[:, -1] = np.log(spread / 3)
    return Mixture(*(np.ascontiguousarray(matrix, np.float32) for matrix in (whitening, first, second, last)))


def _activation(sums: np.ndarray) -> np.ndarray:
    """A smooth rectifier."""
    squares = sums * sums
    return (sums + squares / np.sqrt(1 + squares)) / 2


def _with_ones(matrix: np.ndarray) -> np.ndarray:
    return np.vstack([matrix, np.ones(matrix.shape[1], np.float32)])
