"""Expand and reduce, one order at a time. The winners of an order are operands of the next."""

from functools import partial

import numpy as np

from tabstudio.features import kernel
from tabstudio.features.base import InputType
from tabstudio.features.expansion import expand
from tabstudio.features.findings import SearchRound
from tabstudio.features.formulas import Feature, Operand
from tabstudio.features.grids import grid_candidates
from tabstudio.features.reduction import Binned, Scorer, binned, pick_greedily, successive_halving
from tabstudio.features.search_rows import SearchRows
from tabstudio.progress import Progress

MAX_LABELS = 40  # trees overfit a combination with more, and its target encoding serves better
MAX_ENCODED_CLASSES = 3
WINNERS = 6  # features that are combined again at the next order
HIGHER_ORDER_MARGIN = 1.25  # times the gain of a shorter formula

# An operand's priority is its share of the base model's gain. These are for those that the base model lacks.
IDENTIFIER_PRIORITY = 0.05
WINNER_PRIORITY = 0.2
LEAST_PRIORITY = 0.002  # added to every column's, so that the pairs of an unused column are ranked too


def find_finalists(rows: SearchRows, progress: Progress) -> tuple[list[Feature], list[SearchRound]]:
    """The candidates that are worth fitting LightGBM to, and the rounds that led to them."""
    settings = rows.settings
    rounds: list[SearchRound] = []

    def report(order: int, candidate_count: int, row_count: int) -> None:
        rounds.append(SearchRound(f"Order {order}, on {row_count:,} rows", candidate_count))
        orders_done = order - 1 + row_count / rows.selection_size / 2
        progress(orders_done / settings.depth, f"Scoring {candidate_count:,} candidates on {row_count:,} rows")

    # A histogram of the strong model's errors misses a feature that only makes the trees' work easier.
    base_scores = [rows.base_model.strong, rows.base_model.weak, rows.constant_scores()]
    scorer = Scorer(rows.problem, rows.truth, base_scores, rows.folds(kernel.FOLDS))
    input_types = dict[Operand, set[InputType]](rows.input_types.items())
    priorities = _column_priorities(rows)
    encoded_classes = _encoded_classes(rows)

    finalists: list[Feature] = []
    winners: list[Feature] = []
    for order in range(1, settings.depth + 1):
        candidates = expand(input_types, priorities, encoded_classes, settings.budget // order**2, required=winners)
        if order == 1:
            candidates += rows.of_earlier_rows
            candidates += grid_candidates(rows.selection, _numbers(rows, priorities), encoded_classes, scorer)
        survivors = successive_halving(candidates, rows.selection, scorer, settings.blocks, partial(report, order))
        pool = {feature: binned(rows.selection, feature) for feature in [*finalists, *survivors]}
        pool = {feature: bins for feature, bins in pool.items() if bins.size <= MAX_LABELS}
        if order > 1:
            pool = _worth_their_order(pool, scorer, finalists)
        picked = _pick(rows, pool, base_scores, scorer.folds)
        finalists = list(dict.fromkeys([*finalists, *picked]))

        winners = [feature for feature in picked if feature not in input_types and _can_be_operand(feature)][:WINNERS]
        if not winners:
            break
        for winner in winners:
            input_types[winner] = {"number"}
            priorities[winner] = WINNER_PRIORITY
    return finalists, rounds


def _column_priorities(rows: SearchRows) -> dict[Operand, float]:
    importance = dict(zip(rows.originals, rows.base_model.importance))
    return {name: importance.get(name, IDENTIFIER_PRIORITY) + LEAST_PRIORITY for name in rows.input_types}


def _numbers(rows: SearchRows, priorities: dict[Operand, float]) -> list[str]:
    """The columns of numbers, the most promising first."""
    names = [name for name, input_types in rows.input_types.items() if "number" in input_types]
    return sorted(names, key=priorities.__getitem__, reverse=True)


def _encoded_classes(rows: SearchRows) -> list[str | None]:
    """The classes that get target encodings: the second of two, or the commonest of many. None is a number's mean."""
    classes = rows.problem.classes
    if not rows.problem.is_multiclass:
        return [*classes[1:]] or [None]
    counts = np.bincount(rows.truth, minlength=len(classes))
    return [classes[position] for position in np.argsort(-counts)[:MAX_ENCODED_CLASSES]]


def _can_be_operand(feature: Feature) -> bool:
    return not (feature.operation.gives_label or feature.operation.uses_target)


def _worth_their_order(pool: dict[Feature, Binned], scorer: Scorer, simpler: list[Feature]) -> dict[Feature, Binned]:
    """A longer formula must explain more of the strong model's errors than any shorter one of its columns does.

    Otherwise sums of strong columns, which only imitate the target, would take the credit from useful features.
    """
    gains = {feature: scorer.gains(bins)[0] for feature, bins in pool.items()}

    def beats_simpler(feature: Feature) -> bool:
        columns = set(feature.columns)
        rival_gains = [gains.get(rival, 0) for rival in simpler if columns.issuperset(rival.columns)]
        return gains[feature] > HIGHER_ORDER_MARGIN * max([0, *rival_gains]) + scorer.gain_by_chance

    return {feature: bins for feature, bins in pool.items() if feature in simpler or beats_simpler(feature)}


def _pick(
    rows: SearchRows, pool: dict[Feature, Binned], base_scores: list[np.ndarray], folds: np.ndarray
) -> list[Feature]:
    """Greedy picks on each base model, without and with group statistics: all first picks, then all second ones."""
    without_statistics = {feature: bins for feature, bins in pool.items() if not feature.operation.statistic}
    ranked_picks: list[tuple[int, Feature]] = []
    for scores in base_scores:
        for candidates in (without_statistics, pool):
            picks = pick_greedily(candidates, rows.problem, rows.truth, scores, folds, rows.settings.top)
            ranked_picks.extend(enumerate(picks))
    ranked_picks.sort(key=lambda ranked_pick: ranked_pick[0])
    return list(dict.fromkeys(feature for _, feature in ranked_picks))
