"""Rank the finalists together with the original columns, and confirm them on rows that chose nothing."""

import lightgbm
import numpy as np
import pandas as pd

from tabstudio.features.findings import Point
from tabstudio.features.formulas import Feature
from tabstudio.features.problem import Matrix
from tabstudio.features.search_rows import SearchRows
from tabstudio.features.values import Values

SAME = 0.998  # rank correlation from which two features count as one
SAME_AS_SIMPLER = 0.98


def without_duplicates(bench: SearchRows, features: list[Feature], values: list[Values]) -> list[int]:
    """The places of those that sort the rows unlike every original column and every earlier or simpler feature."""
    first = len(bench.originals)
    ranks = pd.DataFrame(bench.matrix(values).cells[: min(bench.size, 4_000)]).rank(na_option="top").to_numpy()
    ranks = ranks - ranks.mean(0)
    lengths = np.linalg.norm(ranks, axis=0)
    alike = np.abs(ranks.T @ ranks) / np.maximum(np.outer(lengths, lengths), 1e-9)
    steps = np.array([0] * first + [len(list(feature.steps())) for feature in features])
    kept = list(range(first))
    for place in np.argsort(steps, kind="stable")[first:]:
        limits = np.where((steps[kept] > 0) & (steps[kept] < steps[place]), SAME_AS_SIMPLER, SAME)
        if lengths[place] and (alike[place, kept] <= limits).all():
            kept.append(place)
    return [place - first for place in kept[first:]]


def permutation_rises(bench: SearchRows, trees: lightgbm.Booster, cells: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """(added features, rows): how much the loss rises when each added feature is shuffled."""
    cells, truth = cells[:4_000].copy(), truth[:4_000]
    order, rises = np.random.default_rng(0).permutation(len(cells)), []
    before = bench.problem.losses(truth, bench.problem.predict(trees, cells))
    for place in range(len(bench.originals), cells.shape[1]):
        intact = cells[:, place].copy()
        cells[:, place] = intact[order]
        rises.append(bench.problem.losses(truth, bench.problem.predict(trees, cells)) - before)
        cells[:, place] = intact
    return np.reshape(rises, (-1, len(cells)))


def attribute(bench: SearchRows, matrix: Matrix) -> np.ndarray:
    """Each added feature's share of the credit, by the method in the settings."""
    cells, truth, method = matrix.cells[: bench.size][bench.stop], bench.truth[bench.stop], bench.settings.attribution
    if method == "permutation":
        rises = permutation_rises(bench, bench.fit(matrix, feature_fraction=0.5, max_bin=63), cells, truth).mean(1)
        return np.maximum(rises, 0) / (np.maximum(rises, 0).sum() or 1)
    # On top of the weak base model, a feature earns nothing for merely restating a strong column. From scratch, it
    # earns for what it spares the first trees. Where fits are cheap both count, with trees of several shapes, as
    # one fit splits the credit between lookalikes at random.
    weak = bench.base.weak
    fits = [(weak, 8, 0.5), (weak, 24, 0.5), (weak, 8, 0.3), (None, 8, 0.5)][: 4 if bench.problem.outputs == 1 else 1]
    shares = []
    for seed, (start, leaves, share) in enumerate(fits, bench.settings.seed):
        trees = bench.fit(matrix, start, feature_fraction=share, max_bin=63, num_leaves=leaves, seed=seed)
        if method == "shap":
            contributions = np.asarray(trees.predict(cells[:500], pred_contrib=True))
            credit = np.abs(contributions).reshape(-1, cells.shape[1] + 1).mean(0)[:-1]
        else:
            credit = trees.feature_importance("gain")
        shares.append(credit / (credit.sum() or 1))
    return np.mean(shares, 0)[len(bench.originals) :]


def point(bench: SearchRows, count: int, losses: np.ndarray, before: np.ndarray) -> Point:
    score, error = bench.problem.score(losses.mean()), standard_error(before - losses)
    return Point(count, score, bench.problem.score(losses.mean() + error) - score)


def standard_error(differences: np.ndarray) -> float:
    return float(differences.std(ddof=1) / len(differences) ** 0.5) if len(differences) > 1 else 0.0


def is_better(losses: np.ndarray, than: np.ndarray, errors: float) -> bool:
    return len(losses) >= 8 and (than - losses).mean() > errors * standard_error(than - losses) + 1e-3 * than.mean()
