"""The model of which branch a row takes at each node of one column's class tree.

It starts from a mixture network's odds or the marginal ones, adds one effect for each node and each input's value, and
boosts trees on what is left. The network follows smooth relations; the effects are cheap and give every node its own
model; the trees share strength and find interactions.
"""

from dataclasses import dataclass, replace
from typing import Self

import lightgbm
import numpy as np
import pandas as pd
from scipy.special import expit, log_expit

from tabstudio.synthesis.engines.class_tree import ClassTree
from tabstudio.synthesis.engines.mixture import Examples, Mixture
from tabstudio.synthesis.engines.predictors import Predictors
from tabstudio.table.bins.draws import even_draws

BOOSTING = {
    "objective": "binary",
    "learning_rate": 0.35,
    "num_leaves": 31,
    "min_data_in_leaf": 20,
    "min_sum_hessian_in_leaf": 2,
    "lambda_l2": 20,
    "max_delta_step": 3,
    "force_col_wise": True,
    "deterministic": True,
    "bin_construct_sample_cnt": 20_000,
    "verbose": -1,
}
MAX_TREES = 120
FORESEEN, MIN_SAMPLED = 0.25, 0.1  # the error below which a branch is sampled, and the least chance that it has
BACKFITTING_SWEEPS = 3
MIN_GAIN = 1  # nats over all validation branches, for an effect or the trees to be kept
EFFECT_MIN_CARRIED = 0.15  # the share of its gain on the training rows that an effect must have on those besides
NOT_GIVEN = -1  # in place of a class

RANK_BOOSTING = BOOSTING | {
    "objective": "l2",
    "learning_rate": 0.15,
    "max_delta_step": 0,
    "min_data_in_leaf": 10,
    "lambda_l2": 5,
}
RANK_MAX_TREES = 200
RANK_FOLDS = 4
RANK_MIN_ROWS = 100  # on each side of a fold
RANK_MAX_UNEXPLAINED = 0.7  # share of the variance
FEW_CLASSES = 12  # a column with no more needs no network, and no rank regression
MIXTURE_MIN_ROWS = 60  # to validate it on
MIXTURE_MIN_CARRIED = 0.5  # the share of its gain that must carry over to those


@dataclass(frozen=True)
class BranchModel:
    """The log odds of each upper branch, given the predictors. A part that does not help is None."""

    effects: np.ndarray  # by `Predictors.effect_positions`
    rank_regression: lightgbm.Booster | None = None  # estimates where in an ordered column a row lies, for `trees`
    trees: lightgbm.Booster | None = None
    mixture: Mixture | None = None  # gives the odds to start from

    @classmethod
    def fit(
        cls, tree: ClassTree, classes: np.ndarray, predictors: Predictors, is_validation: np.ndarray, is_ordered: bool
    ) -> Self:
        """Learn from the branches that lead to each row's class. The validation rows decide what is kept."""
        if tree.size == 1 or not len(predictors.codes):
            return cls(np.zeros(predictors.effect_count(tree), np.float32))
        branches = _Branches.of(tree, classes, predictors, is_validation)
        effects = _effects_of_choosing(tree, branches, predictors)
        if not 0 < branches.training.stop < len(branches.rows):
            return cls(effects)

        mixture = _fit_mixture(tree, classes, predictors.scores, is_validation)
        predictors = cls(effects, mixture=mixture).with_own_estimate(tree, predictors)
        rank_regression = None
        if is_ordered and tree.size > FEW_CLASSES and predictors.scores is None:
            rank_regression, ranks = _fit_rank_regression(tree, classes, predictors)
            if rank_regression:
                predictors = predictors.with_estimate(tree, ranks)

        first_effects = effects[branches.nodes * sum(predictors.coarse_sizes)]
        first_odds = predictors.first_log_odds(tree, branches.rows, branches.nodes).astype(np.float32) + first_effects
        fitted, log_odds = _fit_effects(branches, predictors, first_odds, len(effects))
        effects += fitted
        trees = _fit_trees(tree, branches, predictors, log_odds)
        return cls(effects, rank_regression if trees else None, trees, mixture)

    def draw(
        self, tree: ClassTree, predictors: Predictors, given: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A class for each row, and the log likelihood of each class that was `given`, which its row keeps."""
        predictors = self.with_own_estimate(tree, predictors)
        row_groups = predictors.row_groups()
        nodes = np.full(len(given), tree.nodes.root)
        log_likelihoods = np.zeros(len(given))
        while (nodes >= 0).any():
            rows = np.flatnonzero(nodes >= 0)
            current = nodes[rows]
            # Rows with the same predictors at the same node share one correction.
            groups, _ = pd.factorize(row_groups[rows] * tree.size + current)
            representatives = np.empty(groups.max() + 1, int)
            representatives[groups] = rows
            corrections = self._corrections(tree, predictors, representatives, nodes[representatives])
            log_odds = predictors.first_log_odds(tree, rows, current) + corrections[groups]

            chances = expit(log_odds)
            drew_upper = even_draws(current + chances / 2, rng) < chances  # even by node, and within it by chance
            is_given = given[rows] != NOT_GIVEN
            is_upper = np.where(is_given, given[rows] > current, drew_upper)
            if is_given.any():
                log_likelihoods[rows] += np.where(is_given, _log_likelihoods(log_odds, is_upper), 0)
            nodes[rows] = tree.child(current, is_upper)
        return -1 - nodes, log_likelihoods

    def with_own_estimate(self, tree: ClassTree, predictors: Predictors) -> Predictors:
        """The predictors as `log_odds` needs them."""
        if self.mixture:
            assert predictors.scores is not None
            predictors = replace(predictors, curves=self.mixture.curves(predictors.scores))
        if not self.rank_regression:
            return predictors
        return predictors.with_estimate(tree, np.asarray(self.rank_regression.predict(predictors.matrix())))

    def log_odds(self, tree: ClassTree, predictors: Predictors, rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """Of the upper branch, for each of `rows` at its node."""
        return predictors.first_log_odds(tree, rows, nodes) + self._corrections(tree, predictors, rows, nodes)

    def _corrections(self, tree: ClassTree, predictors: Predictors, rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        effects = self.effects[predictors.effect_positions(rows, nodes)].sum(0)
        if not self.trees:
            return effects
        return effects + self.trees.predict(predictors.branch_matrix(tree, rows, nodes), raw_score=True)


@dataclass(frozen=True)
class _Branches:
    """The examples to learn from: one for each row at each node on its path. Those of validation rows come last."""

    rows: np.ndarray
    nodes: np.ndarray
    is_upper: np.ndarray
    training: slice
    validation: slice

    @classmethod
    def of(cls, tree: ClassTree, classes: np.ndarray, predictors: Predictors, is_validation: np.ndarray) -> Self:
        rows, nodes = tree.paths(classes)
        order = np.argsort(is_validation[rows], kind="stable")
        order = order[predictors.have_a_choice(tree, rows, nodes)[order]]
        rows, nodes = rows[order], nodes[order]
        training_count = int((~is_validation[rows]).sum())
        return cls(rows, nodes, classes[rows] > nodes, slice(training_count), slice(training_count, None))

    def validation_loss(self, validation_log_odds: np.ndarray) -> float:
        return float(-_log_likelihoods(validation_log_odds, self.is_upper[self.validation]).sum())


def _log_likelihoods(log_odds: np.ndarray, is_upper: np.ndarray) -> np.ndarray:
    return log_expit(np.where(is_upper, log_odds, -log_odds))


def _effects_of_choosing(tree: ClassTree, branches: _Branches, predictors: Predictors) -> np.ndarray:
    """Effects of the first input that take each node from its odds over all rows to those over rows with a choice."""
    effects = np.zeros((tree.size, sum(predictors.coarse_sizes)), np.float32)
    upper, every = (np.bincount(branches.nodes, weights, tree.size - 1) for weights in (branches.is_upper, None))
    rows_before = np.append(0, np.cumsum(tree.counts))
    is_narrowed = (every > 0) & (every < rows_before[tree.nodes.highest + 1] - rows_before[tree.nodes.lowest])
    changes = np.log((upper + 0.01) / (every - upper + 0.01)) - tree.log_odds
    effects[:-1, : predictors.coarse_sizes[0]] = np.where(is_narrowed, changes, 0)[:, None]
    return effects.ravel()


def _fit_mixture(
    tree: ClassTree, classes: np.ndarray, scores: np.ndarray | None, is_validation: np.ndarray
) -> Mixture | None:
    """None if there is too little to learn from, or much of what it learns holds for the training rows alone."""
    if scores is None:
        return None
    training, validation = (Examples.of(tree, classes, scores, rows) for rows in (~is_validation, is_validation))
    if min(training.size, validation.size) < MIXTURE_MIN_ROWS:
        return None
    mixture = Mixture.fit(training)
    seen_gain, unseen_gain = (rows.marginal_loss() - mixture.loss(rows) for rows in (training, validation))
    return mixture if unseen_gain > max(0, MIXTURE_MIN_CARRIED * seen_gain) else None


def _fit_rank_regression(
    tree: ClassTree, classes: np.ndarray, predictors: Predictors
) -> tuple[lightgbm.Booster | None, np.ndarray]:
    """A regression of the class's rank on the predictors, with out-of-fold estimates. None if it explains little."""
    matrix = predictors.matrix()
    ranks = tree.mid_ranks[classes]
    dataset = lightgbm.Dataset(matrix, ranks, params=RANK_BOOSTING)
    is_in_bin = classes < tree.bin_count
    folds = np.arange(len(classes)) % RANK_FOLDS
    estimates = np.zeros(len(classes))
    for fold in range(RANK_FOLDS):
        in_fold = folds == fold
        training = np.flatnonzero(is_in_bin & ~in_fold).tolist()
        validation = np.flatnonzero(is_in_bin & in_fold).tolist()
        if min(len(training), len(validation)) < RANK_MIN_ROWS:
            return None, estimates
        early_stopping = lightgbm.early_stopping(5, verbose=False, min_delta=1e-6)
        regression = lightgbm.train(
            RANK_BOOSTING,
            dataset.subset(training),
            RANK_MAX_TREES,
            [dataset.subset(validation)],
            callbacks=[early_stopping],
        )
        if regression.best_score["valid_0"]["l2"] > RANK_MAX_UNEXPLAINED * ranks[is_in_bin].var():
            return None, estimates
        estimates[in_fold] = regression.predict(matrix[in_fold])
    return regression, estimates


def _fit_effects(
    branches: _Branches, predictors: Predictors, log_odds: np.ndarray, effect_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The effects by backfitting, and `log_odds` with them added. An input drops out once a step fails to help."""
    training, validation = branches.training, branches.validation
    effects = np.zeros(effect_count, np.float32)
    loss = branches.validation_loss(log_odds[validation])
    validation_ratio = len(log_odds) / training.stop - 1
    inputs = list(predictors.effect_positions(branches.rows, branches.nodes))
    for _ in range(BACKFITTING_SWEEPS):
        helpful_inputs = []
        for positions in inputs:
            chances = expit(log_odds[training])
            gradients = np.bincount(positions[training], branches.is_upper[training] - chances, effect_count)
            hessians = np.bincount(positions[training], chances * (1 - chances), effect_count)
            steps = _shrunk_newton_steps(gradients, hessians)
            losses = [branches.validation_loss(log_odds[validation] + step[positions[validation]]) for step in steps]
            seen_gains = np.array([step @ (gradients - hessians * step / 2) for step in steps]) * validation_ratio
            gains = loss - np.array(losses) - EFFECT_MIN_CARRIED * seen_gains
            best = int(gains.argmax())
            if gains[best] > MIN_GAIN:
                loss = losses[best]
                step = steps[best].astype(np.float32)
                effects += step
                log_odds = log_odds + step[positions]
                helpful_inputs.append(positions)
        inputs = helpful_inputs
    return effects, log_odds


def _shrunk_newton_steps(gradients: np.ndarray, hessians: np.ndarray) -> list[np.ndarray]:
    """Steps for all effects of one input, shrunk in several ways for the validation rows to choose from."""
    light, medium, heavy = (np.clip(gradients / (hessians + prior), -2, 2) for prior in (1, 6, 40))
    # Strong effects are barely shrunk and weak ones heavily, as most of the many nodes have none.
    sparse = light * np.clip(1 - 3 * (hessians + 0.1) / (gradients**2 + 1e-9), 0, 1)
    return [light, medium, heavy, sparse, (heavy + sparse) / 2]


def _fit_trees(
    tree: ClassTree, branches: _Branches, predictors: Predictors, log_odds: np.ndarray
) -> lightgbm.Booster | None:
    """Boost on from `log_odds`. None if that does not help.

    A branch that is already foreseen teaches little, so a weighted sample of those stands for them all.
    """
    chances = (np.abs(branches.is_upper - expit(log_odds)) / FORESEEN).clip(MIN_SAMPLED, 1)
    sampled = np.flatnonzero(np.random.default_rng(0).random(len(chances)) < chances)
    parts = np.split(sampled, [np.searchsorted(sampled, branches.training.stop)])
    if not all(map(len, parts)):
        return None

    def dataset(part: np.ndarray, reference: lightgbm.Dataset | None = None) -> lightgbm.Dataset:
        matrix = predictors.branch_matrix(tree, branches.rows[part], branches.nodes[part])
        return lightgbm.Dataset(
            matrix, branches.is_upper[part], reference, 1 / chances[part], init_score=log_odds[part]
        )

    training = dataset(parts[0])
    early_stopping = lightgbm.early_stopping(4, verbose=False, min_delta=2e-5)
    trees = lightgbm.train(BOOSTING, training, MAX_TREES, [dataset(parts[1], training)], callbacks=[early_stopping])
    weights = 1 / chances[parts[1]]
    loss_before = -weights @ _log_likelihoods(log_odds[parts[1]], branches.is_upper[parts[1]])
    return trees if trees.best_score["valid_0"]["binary_logloss"] * weights.sum() < loss_before - MIN_GAIN else None


def input_gains(tree: ClassTree, classes: np.ndarray, predictors: Predictors) -> np.ndarray:
    """How much a few trees gain from each input."""
    if tree.size == 1:
        return np.zeros(len(predictors.codes))
    rows, nodes = tree.paths(classes)
    matrix = predictors.branch_matrix(tree, rows, nodes)
    dataset = lightgbm.Dataset(matrix, classes[rows] > nodes, init_score=tree.log_odds[nodes])
    trees = lightgbm.train(BOOSTING | {"max_bin": 31, "num_leaves": 15, "min_data_in_leaf": 50}, dataset, 20)
    return trees.feature_importance("gain")[: len(predictors.codes)]
