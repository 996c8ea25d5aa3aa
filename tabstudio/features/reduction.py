"""Successive halving over blocks of rows, then a greedy choice among the survivors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import TypeVar

import numpy as np
import pandas as pd

from tabstudio.cluster.executor import Executor, executor
from tabstudio.features import kernel
from tabstudio.features.formulas import Feature, Learner
from tabstudio.features.operators import OPERATORS, Operator, registered
from tabstudio.features.problem import Problem
from tabstudio.features.values import Groups

T = TypeVar("T")
MIN_BLOCK = 2_000
SURVIVORS = 240


@dataclass(frozen=True)
class Binned:
    codes: np.ndarray
    size: int
    is_ordered: bool


def binned(learner: Learner, feature: Feature | str) -> Binned:
    if isinstance(feature, Feature) and feature.op.gives_label:
        groups = Groups.by(learner.inputs(feature))
        return Binned(groups.codes.astype(np.int32), groups.size, False)
    values = learner.columns[feature] if isinstance(feature, str) else learner.values(feature)
    if values.is_text:
        return Binned(values.groups[0].astype(np.int32), len(values.groups[1]), False)
    return Binned(kernel.quantile_bins(values.numbers), kernel.BINS + 1, True)


class Scorer:
    """Scores a binned candidate on top of each of several base models' out-of-fold scores."""

    def __init__(self, problem: Problem, truth: np.ndarray, bases: Sequence[np.ndarray], folds: np.ndarray) -> None:
        gradients, hessians = (np.hstack(side) for side in zip(*(problem.slopes(truth, base) for base in bases)))
        # What a constant would gain is no merit of a candidate.
        gradients = gradients - hessians * gradients.sum(0) / (hessians.sum(0) + 1e-12)
        self.slopes, self.views, self.folds = np.hstack([gradients, hessians]), len(bases), folds
        self.priors = kernel.PRIOR * hessians.mean(0) + (1 if problem.classes else 0)
        # About what the luckiest of a few thousand useless candidates gains on the first base.
        self.chance = 10 * float((gradients**2).sum(0)[0] / (hessians.sum(0)[0] + 1e-12))

    def gains(self, candidate: Binned) -> np.ndarray:
        sums = kernel.histograms(candidate.codes, candidate.size, self.folds, self.slopes)
        gains = kernel.held_out_gains(sums, self.priors, candidate.is_ordered)
        return np.maximum(gains, 0.1 * gains).reshape(self.views, -1).sum(1)

    def step(self, candidate: Binned) -> np.ndarray:
        """Each row's Newton step, from the other folds."""
        sums = kernel.histograms(candidate.codes, candidate.size, self.folds, self.slopes)
        gradients, hessians = np.split(sums.sum(0) - sums, 2, axis=2)
        return (gradients / (hessians + 4 * self.priors))[self.folds, candidate.codes]


def _chunks(items: list[T], size: int) -> list[list[T]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _score(shared: tuple[Learner, Scorer, dict[str, Operator]], features: list[Feature]) -> list[np.ndarray]:
    """Holds one candidate's values at a time."""
    block, scorer, registered = shared
    OPERATORS.update(registered)
    return [scorer.gains(binned(block, feature)) for feature in features]


def _gains(scorer: Scorer, candidates: list[Binned]) -> list[float]:
    return [scorer.gains(candidate)[0] for candidate in candidates]


def halve(
    candidates: list[Feature], learner: Learner, scorer: Scorer, blocks: int, report: Callable[[int, int], None]
) -> list[Feature]:
    """Drop the weaker half on each doubling of the rows. A candidate is as good as its best rank over the bases."""
    total = len(scorer.folds)
    for rows in sorted({min(total, max(MIN_BLOCK, total >> shift)) for shift in range(blocks + 1)}):
        if not candidates:
            break
        report(len(candidates), rows)
        block = learner.head(rows)
        chunks = _chunks(candidates, max(32, len(candidates) // 24))
        gains = np.concatenate(list(executor.get().map(_score, (block, scorer, registered()), chunks, threaded=True)))
        # Each family is ranked apart, or one with many lookalikes, such as target encodings, would crowd out the rest.
        families = [(feature.op.keys > 0, feature.op.uses_target, feature.op.gives_label) for feature in candidates]
        ranks = (
            pd.DataFrame(gains)
            .groupby(pd.Series(families))
            .rank(method="first", ascending=False)
            .min(axis=1)
            .to_numpy()
        )
        # Candidates that sort the rows alike, such as x and log(x), have the very same gains.
        own = [scorer.gains(binned(block, name)) for name in block.columns]
        is_repeat = pd.DataFrame([*own, *gains]).duplicated().to_numpy()[len(own) :]
        order = np.argsort(ranks, kind="stable")
        order = order[~is_repeat[order]] if rows == total else order
        candidates = [candidates[n] for n in order[: SURVIVORS if rows == total else max(SURVIVORS, len(order) // 2)]]
    return candidates


def pick_greedily(
    pool: dict[Feature, Binned], problem: Problem, truth: np.ndarray, base: np.ndarray, folds: np.ndarray, count: int
) -> dict[Feature, float]:
    """Take the best, add its effect to the base, and score the rest again, so that near-duplicates fall behind."""
    pool, picked = dict(pool), dict[Feature, float]()
    while pool and len(picked) < count:
        scorer = Scorer(problem, truth, [base], folds)
        gains = dict(zip(pool, chain(*Executor().map(_gains, scorer, _chunks(list(pool.values()), 32), threaded=True))))
        best = max(gains, key=gains.__getitem__)
        if gains[best] <= 0:
            break
        # Half a step leaves room for a second feature that sees the same pattern from another side.
        picked[best], base = gains[best], base + scorer.step(pool.pop(best)) / 2
        pool = {feature: codes for feature, codes in pool.items() if gains[feature] > 0}
    return picked
