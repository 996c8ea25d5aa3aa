"""A mixture density network (Bishop, 1994): from a row's earlier cells to its curves over an ordered column.

Trees follow a smooth relation in steps, which blurs it where it is tight. The network is written in numpy, as torch and
LightGBM must not share a process.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.special import ndtr

from tabstudio.synthesis.engines.class_tree import ClassTree
from tabstudio.synthesis.engines.curves import COMPONENTS, Curves, bin_edges

WIDTH, BATCH = 64, 256
EPOCHS, MIN_STEPS, MAX_STEPS, WARM_UP_STEPS = 16, 200, 700, 30
LEARNING_RATE = 0.02
RIDGE = 0.3  # added to each variance in whitening, so that a direction with hardly any is not blown up
MAX_GRADIENT = 4  # of one row, as a multiple of the batch's mean
ROWS_FOR_UNIT_DECAY, MIN_DECAY, MAX_DECAY = 3_000, 0.1, 20.0
CHECKS, CHECKED_ROWS = 12, 2_000
# The weight decay rises while a training row is likelier than an unseen one by more than this many nats, and this
# share of what the network has gained. More would be harder for a detector, and put rows nearer to the real ones.
MAX_GAP, MAX_GAP_SHARE = 0.03, 0.05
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
    def fit(cls, training: Examples, validation: Examples) -> "Mixture":
        """By AdamW. The validation rows steer its weight decay, so that the training rows are not learned by heart."""
        rng = np.random.default_rng(0)
        mixture = _first_guess(training.take(slice(MAX_WHITENING_ROWS)), rng)
        optimiser = _AdamW([mixture.first, mixture.second, mixture.last])
        steps = int(np.clip(EPOCHS * training.size / BATCH, MIN_STEPS, MAX_STEPS))
        decay = ROWS_FOR_UNIT_DECAY / training.size
        marginal_loss = validation.marginal_loss()
        gap_by_luck = mixture.loss(validation) - mixture.loss(training)
        for step in range(steps):
            if step and step % (steps // CHECKS) == 0:
                unseen_loss = mixture.loss(validation)
                gap = unseen_loss - mixture.loss(training) - gap_by_luck
                allowed = MAX_GAP + MAX_GAP_SHARE * max(0, marginal_loss - unseen_loss)
                decay = float(np.clip(decay * 2 ** np.clip(gap / allowed - 1, -0.5, 1.5), MIN_DECAY, MAX_DECAY))
            batch = training.take(rng.integers(training.size, size=BATCH))
            rate = LEARNING_RATE * min((step + 1) / WARM_UP_STEPS, 1 - step / steps)
            optimiser.step(mixture.gradients(batch), rate, decay)
        return mixture

    def curves(self, scores: np.ndarray) -> Curves:
        """For each row of `scores`."""
        # A 32-bit product's last digit depends on the number of threads, and would now and then change a draw.
        white = self._whitened(scores.astype(float))
        first, _ = _activation(self.first @ white)
        second, _ = _activation(self.second @ _with_ones(first))
        return Curves.of((self.last @ np.vstack([second, white])).astype(scores.dtype))

    def loss(self, examples: Examples) -> float:
        """In nats a row, on the first of them."""
        scores, lows, highs = examples.take(slice(CHECKED_ROWS))
        return self.curves(scores).loss(lows, highs)

    def gradients(self, batch: Examples) -> list[np.ndarray]:
        """Of the loss by the three layers. A row that is far off has no more than a limited say."""
        white = self._whitened(batch.scores)
        first, first_gate = _activation(self.first @ white)
        into_second = _with_ones(first)
        second, second_gate = _activation(self.second @ into_second)
        into_last = np.vstack([second, white])

        at_last = Curves.of(self.last @ into_last).gradients(batch.lows, batch.highs)
        sizes = np.abs(at_last).sum(0) + 1e-9
        at_last *= np.minimum(1, MAX_GRADIENT * sizes.mean() / sizes) / batch.size
        at_second = (self.last[:, :WIDTH].T @ at_last) * _slope(second, second_gate)
        at_first = (self.second[:, :WIDTH].T @ at_second) * _slope(first, first_gate)
        return [at_first @ white.T, at_second @ into_second.T, at_last @ into_last.T]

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

    first = rng.normal(0, len(white) ** -0.5, (WIDTH, len(white)))
    first[:, -1] = rng.normal(0, 0.7, WIDTH)
    second = rng.normal(0, WIDTH**-0.5, (WIDTH, WIDTH + 1))
    last = np.hstack([rng.normal(0, 0.01, (3 * COMPONENTS, WIDTH)), np.zeros((3 * COMPONENTS, len(white)))])
    _, locations, log_scales = np.split(last, 3)
    locations[:, WIDTH:] = line
    locations[:, -1] += np.linspace(-spread, spread, COMPONENTS)
    log_scales[:, -1] = np.log(spread / 3)
    return Mixture(*(np.ascontiguousarray(matrix, np.float32) for matrix in (whitening, first, second, last)))


class _AdamW:
    """Changes its matrices in place. Their biases do not decay."""

    def __init__(self, matrices: list[np.ndarray]) -> None:
        self.matrices, self.steps = matrices, 0
        self.means = [np.zeros_like(matrix) for matrix in matrices]
        self.squares = [np.zeros_like(matrix) for matrix in matrices]

    def step(self, gradients: list[np.ndarray], rate: float, decay: float) -> None:
        self.steps += 1
        for matrix, gradient, mean, square in zip(self.matrices, gradients, self.means, self.squares):
            mean += 0.1 * (gradient - mean)
            square += max(0.02, 1 / self.steps) * (gradient * gradient - square)
            matrix[:, :-1] *= 1 - rate * decay
            matrix -= rate * mean / (np.sqrt(square) + 1e-6)


def _activation(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A smooth rectifier, and its gate."""
    gate = 0.5 + 0.5 * np.tanh(sums)
    return sums * gate, gate


def _slope(activation: np.ndarray, gate: np.ndarray) -> np.ndarray:
    return gate + 2 * activation * (1 - gate)


def _with_ones(matrix: np.ndarray) -> np.ndarray:
    return np.vstack([matrix, np.ones(matrix.shape[1], np.float32)])
