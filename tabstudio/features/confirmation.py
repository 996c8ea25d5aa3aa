"""Choose among the ranked features on the held-out rows, and measure the gain on rows that had no part in that."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import lightgbm
import numpy as np

from tabstudio.cluster.one_core_each import side_by_side
from tabstudio.features.attribution import permutation_rises
from tabstudio.features.findings import CurvePoint
from tabstudio.features.formulas import Feature
from tabstudio.features.gain import gain_interval, units_of
from tabstudio.features.problem import Matrix, Problem
from tabstudio.features.search_rows import SearchRows
from tabstudio.features.training_set import folds_of
from tabstudio.features.values import Values

MAX_SEEDS, ROWS_OF_ALL_SEEDS = 3, 24_000
FOLDS = 3  # of the held-out rows, each of which judges the choice that the others make
MIN_HELD_OUT_ROWS = 8
MIN_IMPROVEMENT = 1e-3  # as a share of the loss
CHOOSING_MARGIN = 0.5  # standard errors, by which one count of features must beat another
HANDFUL, ROWS_FOR_EACH_OF_A_HANDFUL = 10, 100  # so few rows must not decide a choice
USUAL_VARIANCE = 0.75  # a target that keeps less of it without that handful has a heavy tail
PARTS = 3  # of the rows, in most of which a gain must show


@dataclass(frozen=True)
class Confirmation:
    """What the held-out rows say of the features. No row has a part in both a choice and the score of that choice."""

    kept: list[Feature]  # by their effect, largest first
    curve: list[CurvePoint]
    effects: dict[Feature, float]  # how much the loss rises, as a share, when each is shuffled
    before: float
    after: float
    interval: tuple[float, float] | None  # of the gain, if any feature was measured


def confirm(rows: SearchRows, features: dict[Feature, Values], top: int) -> Confirmation:
    """Keep up to `top` of `features`, which come best first, or none if they do not lower the held-out loss.

    All held-out rows make that choice, so their loss under it is flattered. For the gain, it is made again without
    each fold of them, and that fold is scored under it.
    """
    held_out = _HeldOut(rows, features)
    everyone = np.ones(len(rows.held_out_truth), bool)
    useful = held_out.useful(everyone, top)
    steps = (0, max(1, top // 5), top // 2, top)
    folds = folds_of(units_of(rows), FOLDS)
    without_fold = {fold: held_out.useful(folds != fold, top) for fold in (np.unique(folds) if useful else ())}
    held_out.fit(choice[:step] for choice in (useful, *without_fold.values()) for step in steps)
    losses = {len(useful[:step]): held_out.losses(useful[:step]) for step in steps}
    kept = useful[: _count_to_keep(losses, rows.constant_guess_losses())]
    if kept and held_out.rests_on_extremes(kept):
        kept = []

    after = losses[0].copy()
    along_curve = {step: losses[0].copy() for step in steps}
    for fold, theirs in without_fold.items():
        judges = folds == fold
        by_count = {len(theirs[:step]): held_out.losses(theirs[:step]) for step in steps}
        count = _best_count({count: by_count[count][~judges] for count in by_count}) if kept else 0
        after[judges] = by_count[count][judges]
        for step in steps:
            along_curve[step][judges] = by_count[len(theirs[:step])][judges]
    by_count = {len(useful[:step]): along_curve[step] for step in steps} | {0: losses[0]}
    if kept:
        by_count[len(kept)] = after
    return held_out.confirmation(kept, by_count, after if kept else None)


def confirm_own(rows: SearchRows, feature: Feature, values: Values) -> Confirmation:
    """The analyst chose this feature, so all held-out rows can judge it."""
    held_out = _HeldOut(rows, {feature: values})
    held_out.fit([[], [feature]])
    losses = {0: held_out.losses([]), 1: held_out.losses([feature])}
    is_useful = held_out.useful(np.ones(len(losses[0]), bool), top=1)
    is_kept = is_useful and _count_to_keep(losses, rows.constant_guess_losses())
    return held_out.confirmation([feature] if is_kept else [], losses, losses[1])


class _HeldOut:
    """What shuffling each feature does to each held-out row, and the rows' losses with any of the features."""

    def __init__(self, rows: SearchRows, features: dict[Feature, Values]) -> None:
        self._rows = rows
        matrix = rows.matrix(features.values())
        cells = matrix.cells[rows.selection_size :]
        trees = _fit_without_extremes(rows, matrix)
        self._rises = dict(zip(features, permutation_rises(rows, trees, cells, rows.held_out_truth)))
        self._features = features
        self._losses: dict[frozenset[Feature], np.ndarray] = {}

    def useful(self, is_asked: np.ndarray, top: int) -> list[Feature]:
        """Those whose shuffling steadily raises the loss of these rows."""
        rises = {feature: rise[is_asked[: len(rise)]] for feature, rise in self._rises.items()}
        useful = [feature for feature, rise in rises.items() if len(rise) and _is_steady(rise, 1)][:top]
        # Credit is split at random between lookalikes, so the chosen ones are listed by what they do on these rows.
        return sorted(useful, key=lambda feature: rises[feature].mean(), reverse=True)

    def fit(self, choices: Iterable[list[Feature]]) -> None:
        """Find the `losses` of each choice. The same features in another order are not fitted again.

        They are averaged over seeds where fits are cheap, as two seeds can differ by as much as the features gain.
        """
        rows = self._rows
        seeds = range(np.clip(ROWS_OF_ALL_SEEDS // (rows.selection_size * rows.problem.outputs), 1, MAX_SEEDS))
        distinct: dict[frozenset[Feature], list[Feature]] = {}
        for choice in sorted(choices, key=len, reverse=True):  # the slowest first
            distinct.setdefault(frozenset(choice), choice)

        def losses(piece: tuple[list[Feature], int]) -> np.ndarray:
            choice, offset = piece
            matrix = rows.matrix(self._features[feature] for feature in choice)
            trees = rows.fit(matrix, seed=rows.settings.seed + offset, learning_rate=0.1, max_bin=255)
            return rows.held_out_losses(trees, matrix)

        by_seed = np.array(list(side_by_side(losses, product(distinct.values(), seeds))))
        self._losses = dict(zip(distinct, by_seed.reshape(len(distinct), len(seeds), -1).mean(1)))

    def losses(self, choice: list[Feature]) -> np.ndarray:
        """Of each row, with a choice of features that has been fitted."""
        return self._losses[frozenset(choice)]

    def rests_on_extremes(self, choice: list[Feature]) -> bool:
        """Whether a handful of rows holds much of the target's variance, and the choice is of no clear use without."""
        rows = self._rows
        if rows.problem.classes or rows.truth[_is_usual(rows, rows.truth)].var() > USUAL_VARIANCE * rows.truth.var():
            return False

        def losses(added: list[Feature]) -> np.ndarray:
            matrix = rows.matrix(self._features[feature] for feature in added)
            of_all = rows.held_out_losses(_fit_without_extremes(rows, matrix), matrix)
            return of_all[_is_usual(rows, rows.held_out_truth)]

        before, after = side_by_side(losses, ([], choice))
        return not _is_better(after, before, standard_errors=1)

    def confirmation(self, kept: list[Feature], curve: dict[int, np.ndarray], after: np.ndarray | None) -> Confirmation:
        """`curve` has the rows' losses for each count of features, and `after` those that the gain is reported for."""
        problem, before = self._rows.problem, curve[0]
        return Confirmation(
            kept=kept,
            curve=[_curve_point(problem, count, curve[count], before) for count in sorted(curve)],
            effects={feature: float(rise.mean() / before.mean()) for feature, rise in self._rises.items()},
            before=problem.score(before.mean()),
            after=problem.score((before if after is None else after).mean()),
            interval=None if after is None else gain_interval(problem, before, after, units_of(self._rows)),
        )


def _fit_without_extremes(rows: SearchRows, matrix: Matrix) -> lightgbm.Booster:
    """Trees that have no use for a feature which only singles out the few rows with the most extreme targets."""
    if rows.problem.classes:
        return rows.fit(matrix)
    usual = np.flatnonzero(_is_usual(rows, rows.truth))
    return rows.problem.fit(matrix.rows(usual), rows.truth[usual], rows.is_validation[usual])


def _is_usual(rows: SearchRows, targets: np.ndarray) -> np.ndarray:
    """Whether each is no farther out than all but a handful of the selection rows' targets."""
    middle = np.median(rows.truth)
    return np.abs(targets - middle) <= _largest_but_a_handful(np.abs(rows.truth - middle))


def _largest_but_a_handful(sizes: np.ndarray) -> float:
    return np.sort(sizes)[-1 - min(HANDFUL, len(sizes) // ROWS_FOR_EACH_OF_A_HANDFUL)]


def _count_to_keep(losses: dict[int, np.ndarray], constant_guess: np.ndarray) -> int:
    """`losses` has those of the held-out rows for each count of features that was tried, 0 included."""
    before = losses[0]
    helping = [
        after
        for after in losses.values()
        if _is_better(after, before, CHOOSING_MARGIN)
        and _is_steady(before - after, CHOOSING_MARGIN)
        and _is_better(after, constant_guess, standard_errors=2.5)
    ]
    if not helping:
        return 0
    return _most_without_harm(losses, min(helping, key=np.mean))


def _best_count(losses: dict[int, np.ndarray]) -> int:
    """`_count_to_keep`, once it is settled that some features are kept, even if these rows see no gain in them."""
    best = min((count for count in losses if count), key=lambda count: losses[count].mean(), default=0)
    return max(best, _most_without_harm(losses, losses[best]))


def _most_without_harm(losses: dict[int, np.ndarray], best: np.ndarray) -> int:
    """Once the features are known to help, more are kept unless fewer do better."""
    harmless = (
        count
        for count, after in losses.items()
        if after.mean() < losses[0].mean() and not _is_better(best, after, CHOOSING_MARGIN)
    )
    return max(harmless, default=0)


def _curve_point(problem: Problem, count: int, losses: np.ndarray, before: np.ndarray) -> CurvePoint:
    score = problem.score(losses.mean())
    worse_by_one_error = problem.score(losses.mean() + _standard_error(before - losses))
    return CurvePoint(count, score, worse_by_one_error - score)


def _is_better(losses: np.ndarray, than: np.ndarray, standard_errors: float) -> bool:
    if len(losses) < MIN_HELD_OUT_ROWS:
        return False
    gains = than - losses
    return gains.mean() > standard_errors * _standard_error(gains) + MIN_IMPROVEMENT * than.mean()


def _is_steady(gains: np.ndarray, standard_errors: float) -> bool:
    """Whether the rows gain as they are, with the largest few cut down to the next, and in most parts of them."""
    limit = _largest_but_a_handful(np.abs(gains))
    versions = gains, gains.clip(-limit, limit)
    gaining_parts = sum(part.sum() > 0 for part in np.array_split(gains, PARTS))
    return gaining_parts > PARTS / 2 and all(each.mean() > standard_errors * _standard_error(each) for each in versions)


def _standard_error(differences: np.ndarray) -> float:
    if len(differences) < 2:
        return 0.0
    return float(differences.std(ddof=1) / len(differences) ** 0.5)
