"""What a few labels say about every row. The network has too many weights to learn that from them directly."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from tabstudio.model.gaussian_process import GaussianProcess
from tabstudio.model.row_features import RowFeatures, standardised

TREES = 150
ROWS_A_LEAF = 3
UNIT_COMPONENTS_IN_TREES = 16
PRIOR_VOTES = 2  # that each member has before any row is counted


class Opinion(NamedTuple):
    """Expected outcomes: (rows, 1) numbers, or (rows, labels) chances."""

    of_all: np.ndarray
    left_out: np.ndarray  # of each labelled row, without its own label


@dataclass(frozen=True)
class Teacher:
    """The labelled rows of a table, and the features of all of them."""

    features: RowFeatures
    labelled: np.ndarray  # places among the rows, in random order
    outcomes: np.ndarray  # of those: (rows, 1) numbers, or (rows, labels) with a 1 for each row's label
    advice: np.ndarray | None = None  # what a start that never saw these labels expects, for every row

    @classmethod
    def of(cls, features: RowFeatures, outcomes: np.ndarray, advice: np.ndarray | None, seed: int) -> Self:
        """`outcomes` are NaN in the rows without a label."""
        labelled = np.random.default_rng(seed).permutation(np.flatnonzero(~np.isnan(outcomes[:, 0])))
        return cls(features, labelled, outcomes[labelled], advice)

    @property
    def is_of_labels(self) -> bool:
        """Whether the outcomes are chances."""
        return self.outcomes.shape[1] > 1

    def process(self) -> GaussianProcess:
        """Smooth in the cells, and in what the network has made of them."""
        features = self.features
        joint = [features.cells, features.contexts, features.expected, [features.unit]]
        linear = [*joint, features.curves, self._advice_features()]
        return GaussianProcess.fit(linear, joint, self.labelled, self.outcomes)

    def opinion(self, seed: int) -> Opinion:
        """An average of the process, a forest and any advice, weighted by how well each does on left-out rows."""
        process = self.process()
        members = [Opinion(process.predict(np.arange(len(self.features.unit))), process.left_out()), self._forest(seed)]
        if self.advice is not None:
            members.append(Opinion(self.advice, self.advice[self.labelled]))
        of_all, left_out = map(np.stack, zip(*members))
        weights = self._weights(left_out)
        return Opinion(np.tensordot(weights, of_all, 1), np.tensordot(weights, left_out, 1))

    def _advice_features(self) -> list[np.ndarray]:
        if self.advice is None:
            return []
        scores = np.log(self.advice + 1e-3) if self.is_of_labels else self.advice
        return [standardised(scores, least_variance=0.1)]

    def _forest(self, seed: int) -> Opinion:
        """Extremely randomised trees, which find thresholds that a smooth kernel blurs."""
        from sklearn.ensemble import ExtraTreesRegressor

        unit = self.features.unit[:, :UNIT_COMPONENTS_IN_TREES]
        inputs = np.hstack([*self.features.cells, *self.features.expected, unit, *self._advice_features()])
        forest = ExtraTreesRegressor(
            TREES, min_samples_leaf=ROWS_A_LEAF, max_features=0.5, bootstrap=True, oob_score=True, random_state=seed
        )
        forest.fit(inputs[self.labelled], self.outcomes if self.is_of_labels else self.outcomes[:, 0])
        outputs = self.outcomes.shape[1]
        return Opinion(forest.predict(inputs).reshape(-1, outputs), forest.oob_prediction_.reshape(-1, outputs))

    def _weights(self, left_out: np.ndarray) -> np.ndarray:
        """The likeliest, given a prior that draws them towards being equal."""

        def loss(logits: np.ndarray) -> float:
            weights = softmax(logits)
            return self._loss(np.tensordot(weights, left_out, 1)) - PRIOR_VOTES * np.log(weights).sum()

        return softmax(minimize(loss, np.zeros(len(left_out))).x)

    def _loss(self, expected: np.ndarray) -> float:
        """Minus the log likelihood of the outcomes."""
        if self.is_of_labels:
            return -np.log((expected * self.outcomes).sum(1) + 1e-6).sum()
        return len(expected) / 2 * np.log(np.square(expected - self.outcomes).mean() + 1e-12)
