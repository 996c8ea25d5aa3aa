"""Confirm the ranked features on the held-out rows, which chose none of them."""

from dataclasses import dataclass

import numpy as np

from tabstudio.features.attribution import permutation_rises
from tabstudio.features.findings import CurvePoint
from tabstudio.features.formulas import Feature
from tabstudio.features.problem import Problem
from tabstudio.features.search_rows import SearchRows
from tabstudio.features.values import Values

SEEDS = 3
MIN_HELD_OUT_ROWS = 8
MIN_IMPROVEMENT = 1e-3  # as a share of the loss


@dataclass(frozen=True)
class Confirmation:
    """What the held-out rows say of the features."""

    kept: list[Feature]  # by their effect, largest first
    curve: list[CurvePoint]
    effects: dict[Feature, float]  # how much the loss rises, as a share, when each is shuffled


def confirm(rows: SearchRows, features: dict[Feature, Values], top: int) -> Confirmation:
    """Keep up to `top` of `features`, which come best first, or none if they do not lower the held-out loss."""
    matrix = rows.matrix(features.values())
    held_out_cells = matrix.cells[rows.selection_size :]
    rises = dict(zip(features, permutation_rises(rows, rows.fit(matrix), held_out_cells, rows.held_out_truth)))
    useful = [feature for feature, rise in rises.items() if rise.mean() > _standard_error(rise)][:top]
    # Credit is split at random between lookalikes, so the chosen ones are listed by what they do on these rows.
    useful.sort(key=lambda feature: rises[feature].mean(), reverse=True)

    counts = sorted({min(len(useful), count) for count in (0, max(1, top // 5), top // 2, top)})
    losses = {count: _held_out_losses(rows, [features[feature] for feature in useful[:count]]) for count in counts}
    return Confirmation(
        kept=useful[: _count_to_keep(losses, rows.constant_guess_losses())],
        curve=[_curve_point(rows.problem, count, losses[count], losses[0]) for count in counts],
        effects={feature: float(rise.mean() / losses[0].mean()) for feature, rise in rises.items()},
    )


def _held_out_losses(rows: SearchRows, added: list[Values]) -> np.ndarray:
    """Averaged over seeds where fits are cheap, as two seeds can differ by as much as the features gain."""
    matrix = rows.matrix(added)
    losses = []
    for offset in range(1 if rows.problem.is_multiclass else SEEDS):
        trees = rows.fit(matrix, seed=rows.settings.seed + offset, learning_rate=0.1, max_bin=255)
        losses.append(rows.held_out_losses(trees, matrix))
    return np.mean(losses, 0)


def _count_to_keep(losses: dict[int, np.ndarray], constant_guess: np.ndarray) -> int:
    """`losses` has those of the held-out rows for each count of features that was tried, 0 included."""
    before = losses[0]
    helping = [
        after
        for after in losses.values()
        if _is_better(after, before, standard_errors=0.5) and _is_better(after, constant_guess, standard_errors=2.5)
    ]
    if not helping:
        return 0
    best = min(helping, key=np.mean)
    # Once the features are known to help, more are kept unless they clearly do harm.
    return max(
        count
        for count, after in losses.items()
        if after.mean() < before.mean() and not _is_better(best, after, standard_errors=2)
    )


def _curve_point(problem: Problem, count: int, losses: np.ndarray, before: np.ndarray) -> CurvePoint:
    score = problem.score(losses.mean())
    worse_by_one_error = problem.score(losses.mean() + _standard_error(before - losses))
    return CurvePoint(count, score, worse_by_one_error - score)


def _is_better(losses: np.ndarray, than: np.ndarray, standard_errors: float) -> bool:
    if len(losses) < MIN_HELD_OUT_ROWS:
        return False
    gains = than - losses
    return gains.mean() > standard_errors * _standard_error(gains) + MIN_IMPROVEMENT * than.mean()


def _standard_error(differences: np.ndarray) -> float:
    if len(differences) < 2:
        return 0.0
    return float(differences.std(ddof=1) / len(differences) ** 0.5)
