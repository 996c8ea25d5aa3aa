"""The model of which branch a row takes at each node of one column's class tree.

It starts from the marginal odds, adds one effect for each node and each input's value, and boosts trees on what is
left. The effects are cheap and give every node its own model; the trees share strength and find interactions.
"""

import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import lightgbm
import numpy as np
import pandas as pd
from scipy.special import expit, log_expit

from tabstudio.synthesis.engines.class_tree import ClassTree
from tabstudio.synthesis.engines.predictors import Predictors
from tabstudio.table.bins.draws import even_draws

BOOSTING = {
    "objective": "binary",
    "learning_rate": 0.25,
    "num_leaves": 31,
    "min_data_in_leaf": 20,
    "min_sum_hessian_in_leaf": 0.5,
    "lambda_l2": 5,
    "max_delta_step": 3,
    "force_col_wise": True,
    "deterministic": True,
    "bin_construct_sample_cnt": 20_000,
    "verbose": -1,
}
MAX_TREES = 120
BACKFITTING_SWEEPS = 3
MIN_GAIN = 1  # nats over all validation branches, for an effect or the trees to be kept
NOT_GIVEN = -1  # in place of a class

RANK_BOOSTING = BOOSTING | {"objective": "l2", "learning_rate": 0.15, "max_delta_step": 0, "min_data_in_leaf": 10}
RANK_MAX_TREES = 200
RANK_FOLDS = 4
RANK_MIN_ROWS = 100  # on each side of a fold
RANK_MAX_UNEXPLAINED = 0.7  # share of the variance
FEW_CLASSES = 12  # a column with no more needs no rank regression

# A column's two LightGBM models, by its position. The rank regression's file is named for locating the class.
RANK_REGRESSION_FILE = "locator-{}.txt"
TREES_FILE = "trees-{}.txt"


@dataclass(frozen=True)
class BranchModel:
    """The log odds of each upper branch, given the predictors. A part that does not help is None."""

    effects: np.ndarray  # by `Predictors.effect_positions`
    rank_regression: lightgbm.Booster | None = None  # estimates where in an ordered column a row lies, for `trees`
    trees: lightgbm.Booster | None = None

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

        rank_regression = None
        if is_ordered and tree.size > FEW_CLASSES:
            rank_regression, ranks = _fit_rank_regression(tree, classes, predictors)
            if rank_regression:
                predictors = predictors.with_estimate(tree, ranks)

        first_effects = effects[branches.nodes * sum(predictors.coarse_sizes)]
        marginal_odds = tree.log_odds[branches.nodes].astype(np.float32) + first_effects
        fitted, log_odds = _fit_effects(branches, predictors, marginal_odds, len(effects))
        effects += fitted
        trees = _fit_trees(branches, predictors.branch_matrix(tree, branches.rows, branches.nodes), log_odds)
        return cls(effects, rank_regression, trees) if trees else cls(effects)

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
            # Rows with the same predictors at the same node share one prediction.
            groups, _ = pd.factorize(row_groups[rows] * tree.size + current)
            representatives = np.empty(groups.max() + 1, int)
            representatives[groups] = rows
            log_odds = self.log_odds(tree, predictors, representatives, nodes[representatives])[groups]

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
        if not self.rank_regression:
            return predictors
        return predictors.with_estimate(tree, np.asarray(self.rank_regression.predict(predictors.matrix())))

    def log_odds(self, tree: ClassTree, predictors: Predictors, rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """Of the upper branch, for each of `rows` at its node."""
        effects = self.effects[predictors.effect_positions(rows, nodes)].sum(0)
        log_odds = tree.log_odds[nodes] + effects
        if self.trees:
            log_odds += self.trees.predict(predictors.branch_matrix(tree, rows, nodes), raw_score=True)
        return log_odds

    def save_boosters(self, folder: Path, position: int) -> None:
        """Write the LightGBM models of the column at `position`. The engine stores all columns' effects together."""
        _save_booster(self.rank_regression, folder / RANK_REGRESSION_FILE.format(position))
        _save_booster(self.trees, folder / TREES_FILE.format(position))

    @classmethod
    def load(cls, effects: np.ndarray, folder: Path, position: int) -> Self:
        """Read what `save_boosters` wrote."""
        rank_regression = _load_booster(folder / RANK_REGRESSION_FILE.format(position))
        return cls(effects, rank_regression, _load_booster(folder / TREES_FILE.format(position)))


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
    inputs = list(predictors.effect_positions(branches.rows, branches.nodes))
    for _ in range(BACKFITTING_SWEEPS):
        helpful_inputs = []
        for positions in inputs:
            chances = expit(log_odds[training])
            gradients = np.bincount(positions[training], branches.is_upper[training] - chances, effect_count)
            hessians = np.bincount(positions[training], chances * (1 - chances), effect_count)
            steps = _shrunk_newton_steps(gradients, hessians)
            losses = [branches.validation_loss(log_odds[validation] + step[positions[validation]]) for step in steps]
            best = int(np.argmin(losses))
            if losses[best] < loss - MIN_GAIN:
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


def _fit_trees(branches: _Branches, matrix: np.ndarray, log_odds: np.ndarray) -> lightgbm.Booster | None:
    """Boost on from `log_odds`. None if that does not help."""

    def dataset(part: slice, reference: lightgbm.Dataset | None = None) -> lightgbm.Dataset:
        return lightgbm.Dataset(matrix[part], branches.is_upper[part], init_score=log_odds[part], reference=reference)

    training = dataset(branches.training)
    validation = dataset(branches.validation, reference=training)
    early_stopping = lightgbm.early_stopping(4, verbose=False, min_delta=2e-5)
    trees = lightgbm.train(BOOSTING, training, MAX_TREES, [validation], callbacks=[early_stopping])
    validation_log_odds = log_odds[branches.validation]
    loss = trees.best_score["valid_0"]["binary_logloss"] * len(validation_log_odds)
    return trees if loss < branches.validation_loss(validation_log_odds) - MIN_GAIN else None


def input_gains(tree: ClassTree, classes: np.ndarray, predictors: Predictors) -> np.ndarray:
    """How much a few trees gain from each input."""
    if tree.size == 1:
        return np.zeros(len(predictors.codes))
    rows, nodes = tree.paths(classes)
    matrix = predictors.branch_matrix(tree, rows, nodes)
    dataset = lightgbm.Dataset(matrix, classes[rows] > nodes, init_score=tree.log_odds[nodes])
    trees = lightgbm.train(BOOSTING | {"max_bin": 31, "num_leaves": 15, "min_data_in_leaf": 50}, dataset, 20)
    return trees.feature_importance("gain")[: len(predictors.codes)]


def _save_booster(booster: lightgbm.Booster | None, path: Path) -> None:
    """A checksum comes last. LightGBM can crash on a damaged file, so it never gets to read one."""
    text = booster.model_to_string().encode() if booster else b""
    path.write_bytes(text + b"\n%08x" % zlib.crc32(text))


def _load_booster(path: Path) -> lightgbm.Booster | None:
    text, _, checksum = path.read_bytes().rpartition(b"\n")
    if int(checksum, 16) != zlib.crc32(text):
        raise ValueError(f"the checksum of {path.name} is wrong")
    return lightgbm.Booster(model_str=text.decode()) if text else None
