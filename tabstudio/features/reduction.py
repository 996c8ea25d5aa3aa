"""Successive halving over blocks of rows, then a greedy choice among the survivors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

import numpy as np
import pandas as pd

from tabstudio.cluster.executor import Executor, executor
from tabstudio.features import kernel
from tabstudio.features.base import Operator
from tabstudio.features.formulas import Feature, Operand
from tabstudio.features.operators import OPERATORS, registered_operators
from tabstudio.features.problem import Problem
from tabstudio.features.training_set import TrainingSet
from tabstudio.features.values import Groups

T = TypeVar("T")
MIN_BLOCK = 2_000  # rows
SURVIVORS = 240
MIN_CHUNK, CHUNKS = 32, 24  # candidates that a thread or a worker takes at a time, and how many such lots to aim at
LOSS_WEIGHT = 0.1  # a loss on one output counts this much against a gain on another


@dataclass(frozen=True)
class Binned:
    """A candidate's values as codes below `size`."""

    codes: np.ndarray
    size: int
    is_ordered: bool


def binned(training: TrainingSet, candidate: Operand) -> Binned:
    """A bin for each label, or quantile bins and one for blanks."""
    if isinstance(candidate, str):
        values = training.columns[candidate]
    elif candidate.operation.gives_label and not candidate.over:
        groups = Groups.by(training.inputs(candidate))  # far quicker than spelling the labels out
        return Binned(groups.codes.astype(np.int32), groups.size, is_ordered=False)
    else:
        values = training.values(candidate)
    if values.is_text:
        return Binned(values.codes.astype(np.int32), len(values.distinct), is_ordered=False)
    return Binned(kernel.quantile_bins(values.numbers), kernel.BINS + 1, is_ordered=True)


class Scorer:
    """Scores a binned candidate on top of each of several base models' out-of-fold scores."""

    def __init__(
        self, problem: Problem, truth: np.ndarray, base_scores: Sequence[np.ndarray], folds: np.ndarray
    ) -> None:
        derivatives = [problem.derivatives(truth, scores) for scores in base_scores]
        gradients = np.hstack([gradients for gradients, _ in derivatives])  # (rows, base models * outputs)
        hessians = np.hstack([hessians for _, hessians in derivatives])
        total_hessians = hessians.sum(0) + 1e-12
        # What a constant would gain is no merit of a candidate.
        gradients = gradients - hessians * gradients.sum(0) / total_hessians

        self.folds = folds
        self._base_count = len(base_scores)
        self._derivatives = np.hstack([gradients, hessians])
        self._priors = kernel.PRIOR * hessians.mean(0) + (1 if problem.classes else 0)
        # About what the luckiest of a few thousand useless candidates gains on the first base model.
        self.gain_by_chance = 10 * float((gradients**2).sum(0)[0] / total_hessians[0])

    def gains(self, candidate: Binned) -> np.ndarray:
        """How far the candidate lowers the cross-validated loss of each base model."""
        gains = kernel.held_out_gains(self._histograms(candidate), self._priors, candidate.is_ordered)
        return np.maximum(gains, LOSS_WEIGHT * gains).reshape(self._base_count, -1).sum(1)

    def newton_steps(self, candidate: Binned) -> np.ndarray:
        """What the candidate adds to each row's scores, as learned from the other folds."""
        sums = self._histograms(candidate)
        gradients, hessians = np.split(sums.sum(0) - sums, 2, axis=2)
        steps = gradients / (hessians + 4 * self._priors)  # (folds, codes, outputs)
        return steps[self.folds, candidate.codes]

    def _histograms(self, candidate: Binned) -> np.ndarray:
        return kernel.histograms(candidate.codes, candidate.size, self.folds, self._derivatives)


def successive_halving(
    candidates: list[Feature],
    training: TrainingSet,
    scorer: Scorer,
    halvings: int,
    report: Callable[[int, int], None],
) -> list[Feature]:
    """Drop the weaker half on each doubling of the rows. `report` is told each round's candidates and rows."""
    total = len(scorer.folds)
    block_sizes = {min(total, max(MIN_BLOCK, total // 2**power)) for power in range(halvings + 1)}
    for block_size in sorted(block_sizes):
        if not candidates:
            break
        report(len(candidates), block_size)
        block = training.head(block_size)
        gains = _score_all(candidates, block, scorer)
        best_first = np.argsort(_ranks(candidates, gains), kind="stable")
        if block_size < total:
            surviving = best_first[: max(SURVIVORS, len(candidates) // 2)]
        else:
            is_duplicate = _duplicates(gains, block, scorer)
            surviving = best_first[~is_duplicate[best_first]][:SURVIVORS]
        candidates = [candidates[position] for position in surviving]
    return candidates


@dataclass(frozen=True)
class _Scoring:
    """What a thread, or a worker of a cluster, needs to score candidates."""

    block: TrainingSet
    scorer: Scorer
    registered_operators: dict[str, Operator]


def _score_all(candidates: list[Feature], block: TrainingSet, scorer: Scorer) -> np.ndarray:
    """(candidates, base models): the gains on the rows of `block`."""
    scoring = _Scoring(block, scorer, registered_operators())
    chunks = _chunks(candidates, max(MIN_CHUNK, len(candidates) // CHUNKS))
    return np.concatenate(list(executor.get().map(_score_chunk, scoring, chunks, threaded=True)))


def _score_chunk(scoring: _Scoring, candidates: list[Feature]) -> list[np.ndarray]:
    """Holds one candidate's values at a time."""
    OPERATORS.update(scoring.registered_operators)
    return [scoring.scorer.gains(binned(scoring.block, candidate)) for candidate in candidates]


def _ranks(candidates: list[Feature], gains: np.ndarray) -> np.ndarray:
    """Each candidate's best rank over the base models."""
    # Each family is ranked apart, or one with many lookalikes, such as target encodings, would crowd out the rest.
    families = [_family(candidate) for candidate in candidates]
    ranks = pd.DataFrame(gains).groupby(pd.Series(families)).rank(method="first", ascending=False)
    return ranks.min(axis=1).to_numpy()


def _family(candidate: Feature) -> tuple[bool, ...]:
    operator = candidate.operation
    return operator.key_count > 0, operator.uses_target, operator.gives_label, candidate.timeline is not None


def _duplicates(gains: np.ndarray, block: TrainingSet, scorer: Scorer) -> np.ndarray:
    """True for a candidate that sorts the rows as a column or an earlier candidate does, such as log(x)."""
    column_gains = [scorer.gains(binned(block, name)) for name in block.columns]
    has_same_gains = pd.DataFrame([*column_gains, *gains]).duplicated().to_numpy()
    return has_same_gains[len(column_gains) :]


def pick_greedily(
    pool: dict[Feature, Binned], problem: Problem, truth: np.ndarray, scores: np.ndarray, folds: np.ndarray, count: int
) -> list[Feature]:
    """Take the best, add its effect to `scores`, and score the rest again, so that near-duplicates fall behind."""
    picked: list[Feature] = []
    while pool and len(picked) < count:
        scorer = Scorer(problem, truth, [scores], folds)
        chunks = _chunks(list(pool.values()), MIN_CHUNK)
        gains = dict(zip(pool, chain.from_iterable(Executor().map(_first_gains, scorer, chunks, threaded=True))))
        best = max(gains, key=gains.__getitem__)
        if gains[best] <= 0:
            break
        picked.append(best)
        # Half a step leaves room for a second feature that sees the same pattern from another side.
        scores = scores + scorer.newton_steps(pool[best]) / 2
        pool = {feature: bins for feature, bins in pool.items() if feature is not best and gains[feature] > 0}
    return picked


def _first_gains(scorer: Scorer, candidates: list[Binned]) -> list[float]:
    """Each candidate's gain on the first base model."""
    return [scorer.gains(candidate)[0] for candidate in candidates]


def _chunks(items: list[T], size: int) -> list[list[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]
