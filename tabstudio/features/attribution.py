"""Rank the finalists together with the original columns."""

from typing import NamedTuple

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


class _Fit(NamedTuple):
    """One of the LightGBM fits whose attributions are averaged."""

    is_on_weak_model: bool
    leaves: int
    feature_fraction: float


# On top of the weak base model, a feature earns nothing for merely restating a strong column. From scratch, it earns
# for what it spares the first trees. Where fits are cheap both count, with trees of several shapes, as one fit splits
# the credit between lookalikes at random.
_FITS = (_Fit(True, 8, 0.5), _Fit(True, 24, 0.5), _Fit(True, 8, 0.3), _Fit(False, 8, 0.5))


def without_duplicates(rows: SearchRows, features: dict[Feature, Values]) -> dict[Feature, Values]:
    """Those that sort the rows unlike every original column and every earlier or simpler feature, simplest first."""
    cells = rows.matrix(features.values()).cells[: min(rows.selection_size, MAX_ROWS)]
    ranks = pd.DataFrame(cells).rank(na_option="top").to_numpy()
    ranks = ranks - ranks.mean(0)
    norms = np.linalg.norm(ranks, axis=0)
    correlations = np.abs(ranks.T @ ranks) / np.maximum(np.outer(norms, norms), 1e-9)

    original_count = len(rows.originals)
    feature_at = dict(enumerate(features, start=original_count))  # by its position among the matrix's columns
    step_counts = np.array([0] * original_count + [len(list(feature.steps())) for feature in features])
    kept = list(range(original_count))
    for position in sorted(feature_at, key=step_counts.__getitem__):
        is_simpler_feature = (step_counts[kept] > 0) & (step_counts[kept] < step_counts[position])
        limits = np.where(is_simpler_feature, DUPLICATE_OF_SIMPLER, DUPLICATE)
        varies = norms[position] > 0
        if varies and (correlations[position, kept] <= limits).all():
            kept.append(position)
    distinct = [feature_at[position] for position in kept[original_count:]]
    return {feature: features[feature] for feature in distinct}


def rank_features(rows: SearchRows, features: dict[Feature, Values]) -> dict[Feature, float]:
    """The strongest features with their credit, best first.

    It attributes, drops the weakest and attributes again, as credit moves between features that overlap.
    """
    if not features:
        return {}
    top = rows.settings.top
    credits = _strongest(rows, features, 3 * top)
    for limit in (2 * top, top + top // 2, top + 1):
        if len(credits) > limit:
            credits = _strongest(rows, {feature: features[feature] for feature in credits}, limit)
    return credits


def _strongest(rows: SearchRows, features: dict[Feature, Values], limit: int) -> dict[Feature, float]:
    credits = attribute(rows, features)
    best_first = sorted(credits, key=credits.__getitem__, reverse=True)
    return {feature: credits[feature] for feature in best_first[:limit]}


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
    fits = _FITS[:1] if rows.problem.is_multiclass else _FITS
    shares = []
    for seed, fit in enumerate(fits, start=rows.settings.seed):
        init_scores = rows.base_model.weak if fit.is_on_weak_model else None
        trees = rows.fit(
            matrix,
            init_scores,
            feature_fraction=fit.feature_fraction,
            max_bin=MAX_BIN,
            num_leaves=fit.leaves,
            seed=seed,
        )
        if rows.settings.attribution == "shap":
            credit = _mean_shap_sizes(trees, validation_cells[:MAX_SHAP_ROWS])
        else:
            credit = trees.feature_importance("gain")
        shares.append(_as_shares(credit))
    return np.mean(shares, 0)[len(rows.originals) :]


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
