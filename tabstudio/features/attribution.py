"""Rank the finalists together with the original columns."""

import lightgbm
import numpy as np
import pandas as pd

from tabstudio.features.formulas import Feature
from tabstudio.features.problem import Matrix
from tabstudio.features.search_rows import SearchRows
from tabstudio.features.values import Values

DUPLICATE = 0.998  # the rank correlation above which two features count as one
DUPLICATE_OF_SIMPLER = 0.98
MAX_ROWS = 4_000  # for correlations and permutations
MAX_SHAP_ROWS = 500
MAX_BIN = 63
TREES = {"num_leaves": 16, "learning_rate": 0.2, "max_bin": MAX_BIN}


def without_duplicates(rows: SearchRows, features: dict[Feature, Values]) -> dict[Feature, Values]:
    """Those that sort the rows unlike every original column and every earlier or simpler feature, simplest first."""
    correlations = _rank_correlations(rows, features)
    original_count = len(rows.originals)
    feature_at = dict(enumerate(features, start=original_count))  # by its position among the matrix's columns
    step_counts = np.array([0] * original_count + [len(list(feature.steps())) for feature in features])
    kept = list(range(original_count))
    for position in sorted(feature_at, key=step_counts.__getitem__):
        is_simpler_feature = (step_counts[kept] > 0) & (step_counts[kept] < step_counts[position])
        limits = np.where(is_simpler_feature, DUPLICATE_OF_SIMPLER, DUPLICATE)
        varies = correlations[position, position] > 0
        if varies and (correlations[position, kept] <= limits).all():
            kept.append(position)
    distinct = [feature_at[position] for position in kept[original_count:]]
    return {feature: features[feature] for feature in distinct}


def _rank_correlations(rows: SearchRows, features: dict[Feature, Values]) -> np.ndarray:
    """Without their signs, among the original columns and then the features. Zero for one that is constant."""
    cells = rows.matrix(features.values()).cells[: min(rows.selection_size, MAX_ROWS)]
    ranks = pd.DataFrame(cells).rank(na_option="top").to_numpy()
    ranks = ranks - ranks.mean(0)
    norms = np.linalg.norm(ranks, axis=0)
    return np.abs(ranks.T @ ranks) / np.maximum(np.outer(norms, norms), 1e-9)


def rank_features(rows: SearchRows, features: dict[Feature, Values]) -> dict[Feature, float]:
    """The strongest features with their credit, best first.

    It attributes, drops the weakest and attributes again, as credit moves between features that overlap.
    """
    if not features:
        return {}
    top = rows.settings.top
    credits = _strongest(rows, features, 2 * top + top // 2)
    for limit in (2 * top - top // 5, top + top // 2, top + 1):
        if len(credits) > limit:
            credits = _strongest(rows, {feature: features[feature] for feature in credits}, limit)
    return credits


def _strongest(rows: SearchRows, features: dict[Feature, Values], limit: int) -> dict[Feature, float]:
    """Trees split on a near copy of a strong column as readily as on the column, so only what is new in it counts."""
    credits = np.array(list(attribute(rows, features).values()))
    original_count = len(rows.originals)
    is_rival = np.append(np.full(original_count, np.inf), credits) > credits[:, None]  # (features, all columns)
    likeness = (_rank_correlations(rows, features)[original_count:] * is_rival).max(1)
    earned = dict(zip(features, (credits * np.sqrt(1 - likeness.clip(0, 1) ** 2)).tolist()))
    best_first = sorted(earned, key=earned.__getitem__, reverse=True)
    return {feature: earned[feature] for feature in best_first[:limit]}


def attribute(rows: SearchRows, features: dict[Feature, Values]) -> dict[Feature, float]:
    """Each feature's share of the credit, by the method in the settings."""
    matrix = rows.matrix(features.values())
    validation_cells = matrix.cells[: rows.selection_size][rows.is_validation]
    if rows.settings.attribution == "permutation":
        shares = _permutation_shares(rows, matrix, validation_cells)
    else:
        shares = _tree_shares(rows, matrix, validation_cells)
    return dict(zip(features, shares.tolist()))


def _permutation_shares(rows: SearchRows, matrix: Matrix, validation_cells: np.ndarray) -> np.ndarray:
    trees = rows.fit(matrix, feature_fraction=0.5, max_bin=MAX_BIN)
    rises = permutation_rises(rows, trees, validation_cells, rows.truth[rows.is_validation])
    return _as_shares(np.maximum(rises.mean(1), 0))


def _tree_shares(rows: SearchRows, matrix: Matrix, validation_cells: np.ndarray) -> np.ndarray:
    """By the gain of the trees' splits, or by their SHAP values."""
    trees = rows.fit(matrix, **TREES)
    if rows.settings.attribution == "shap":
        credit = _mean_shap_sizes(trees, validation_cells[:MAX_SHAP_ROWS])
    else:
        credit = trees.feature_importance("gain")
    return _as_shares(credit)[len(rows.originals) :]


def _mean_shap_sizes(trees: lightgbm.Booster, cells: np.ndarray) -> np.ndarray:
    contributions = np.asarray(trees.predict(cells, pred_contrib=True))
    sizes = np.abs(contributions).reshape(-1, cells.shape[1] + 1)  # (rows * outputs, columns and then the bias)
    return sizes.mean(0)[:-1]


def _as_shares(credit: np.ndarray) -> np.ndarray:
    return credit / (credit.sum() or 1)


def permutation_rises(rows: SearchRows, trees: lightgbm.Booster, cells: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(added features, rows): how much the loss rises when each added feature is shuffled."""
    cells = cells[:MAX_ROWS].copy()
    truth = truth[:MAX_ROWS]

    def losses() -> np.ndarray:
        return rows.problem.losses(truth, rows.problem.predict(trees, cells))

    shuffled_order = np.random.default_rng(0).permutation(len(cells))
    before = losses()
    rises = []
    for position in range(len(rows.originals), cells.shape[1]):
        intact = cells[:, position].copy()
        cells[:, position] = intact[shuffled_order]
        rises.append(losses() - before)
        cells[:, position] = intact
    return np.reshape(rises, (-1, len(cells)))
