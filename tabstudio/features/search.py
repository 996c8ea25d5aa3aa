"""Expand and reduce, after OpenFE (Zhang and others, ICML 2023)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tabstudio.errors import InputError
from tabstudio.features import attribution
from tabstudio.features.expansion import expand
from tabstudio.features.findings import Findings, Point, Ranked, Round, describe
from tabstudio.features.formulas import Feature
from tabstudio.features.leaks import find_leaks
from tabstudio.features.recipe import Recipe, training_learner, widen_training
from tabstudio.features.reduction import Binned, Scorer, binned, halve, pick_greedily
from tabstudio.features.search_rows import SearchRows
from tabstudio.features.settings import Searching
from tabstudio.features.values import Values
from tabstudio.progress import Progress, part, silent
from tabstudio.table.table import Table

MAX_LABELS = 40
WINNERS = 6  # features that are combined again at the next order


@dataclass(frozen=True)
class Search:
    findings: Findings
    recipe: Recipe  # of the kept features
    table: Table  # the input with the kept features; target encodings are out of fold
    offered: Recipe  # of every ranked feature


def _worth_their_order(pool: dict[Feature, Binned], scorer: Scorer, simpler: list[Feature]) -> dict[Feature, Binned]:
    """A longer formula must explain more of the strong model's errors than any shorter one of its columns does.

    Otherwise sums of strong columns, which only imitate the target, would take the credit from useful features.
    """
    gains = {feature: scorer.gains(codes)[0] for feature, codes in pool.items()}

    def to_beat(feature: Feature) -> float:
        return max([0, *(gains.get(other, 0) for other in simpler if set(other.columns) <= set(feature.columns))])

    return {f: codes for f, codes in pool.items() if f in simpler or gains[f] > 1.5 * to_beat(f) + scorer.chance}


def _finalists(bench: SearchRows, funnel: list[Round], progress: Progress) -> list[Feature]:
    settings, problem, base = bench.settings, bench.problem, bench.base
    # A histogram of the strong model's errors misses a feature that only makes the trees' work easier.
    bases = [base.strong, base.weak, np.zeros_like(base.weak) + problem.constant(bench.truth)]
    scorer = Scorer(problem, bench.truth, bases, bench.folds)
    kinds: dict[Feature | str, set[str]] = {name: kind for name, kind in bench.kinds.items()}  # noqa: C416
    importance = dict(zip(bench.originals, base.importance))
    promise: dict[Feature | str, float] = {name: importance.get(name, 0.05) + 0.002 for name in bench.kinds}
    counts = np.bincount(bench.truth, minlength=len(problem.classes)) if problem.classes else np.array([])
    commonest = [problem.classes[n] for n in np.argsort(-counts)[:3]] if problem.outputs > 1 else problem.classes[1:]
    classes: list[str | None] = [*commonest] or [None]
    pool, picks, new = {}, list[Feature](), list[Feature]()
    for order in range(1, settings.depth + 1):

        def report(count: int, rows: int, order: int = order) -> None:
            funnel.append(Round(f"Order {order}, on {rows:,} rows", count))
            progress(
                (order - 1 + rows / bench.size / 2) / settings.depth, f"Scoring {count:,} candidates on {rows:,} rows"
            )

        candidates = expand(kinds, promise, classes, settings.budget // order**2, new)
        survivors = halve(candidates, bench.learner, scorer, settings.blocks, report)
        pool = {feature: binned(bench.learner, feature) for feature in [*picks, *survivors]}
        # Trees overfit a combination with many labels, and its target encoding serves better.
        pool = {feature: codes for feature, codes in pool.items() if codes.size <= MAX_LABELS}
        pool = _worth_their_order(pool, scorer, picks) if order > 1 else pool
        plain = {feature: codes for feature, codes in pool.items() if not feature.op.keys}
        lists = [
            pick_greedily(candidates, problem, bench.truth, scores, bench.folds, settings.top)
            for scores in bases
            for candidates in (plain, pool)
        ]
        ranked = sorted((rank, n, feature) for n, picked in enumerate(lists) for rank, feature in enumerate(picked))
        picks = list(dict.fromkeys([*picks, *(feature for _, _, feature in ranked)]))
        new = [f for _, _, f in ranked if f not in kinds and not f.op.gives_label and not f.op.uses_target]
        if not (new := list(dict.fromkeys(new))[:WINNERS]):
            break
        kinds |= {feature: {"number"} for feature in new}
        promise |= dict.fromkeys(new, 0.2)
    return picks


def _ranked(
    bench: SearchRows, features: list[Feature], funnel: list[Round]
) -> tuple[list[Feature], list[Values], np.ndarray]:
    """Attribute, drop the weakest and attribute again, as credit moves between features that overlap."""
    values = bench.computed(features)
    order, top = attribution.without_duplicates(bench, features, values), bench.settings.top
    credit = np.zeros(0)
    for limit in (3 * top, 2 * top, top + top // 2, top + 1):
        if order and (len(order) > limit or not len(credit)):
            funnel += [Round("Ranked beside the original columns", len(order))] * (not len(credit))
            credit = attribution.attribute(bench, bench.matrix([values[n] for n in order]))
            best = np.argsort(-credit, kind="stable")[:limit]
            order, credit = [order[n] for n in best], credit[best]
    return [features[n] for n in order], [values[n] for n in order], credit


def _confirmed(bench: SearchRows, values: list[Values], top: int) -> tuple[list[int], list[Point], np.ndarray]:
    """The places of the features to keep, the held-out curve, and each feature's held-out effect."""
    matrix, first = bench.matrix(values), len(bench.originals)

    def losses(places: Sequence[int], repeats: int = 3 if bench.problem.outputs == 1 else 1) -> np.ndarray:
        """Averaged over seeds where fits are cheap, as two seeds can differ by as much as the features gain."""
        chosen = matrix.columns([*range(first), *(first + n for n in places)])
        fits = (bench.fit(chosen, seed=bench.settings.seed + n, learning_rate=0.1, max_bin=255) for n in range(repeats))
        return np.mean([bench.held_out_losses(trees, chosen.cells) for trees in fits], 0)

    before = losses([])
    rises = attribution.permutation_rises(bench, bench.fit(matrix), matrix.cells[bench.size :], bench.held_truth)
    useful = [n for n, rise in enumerate(rises) if rise.mean() > attribution.standard_error(rise)][:top]
    # Credit is split at random between lookalikes, so the chosen ones are listed by what they do on these rows.
    useful.sort(key=lambda n: -rises[n].mean())
    counts = sorted({min(len(useful), n) for n in (max(1, top // 5), top // 2, top)} - {0})
    tried = {count: losses(useful[:count]) for count in counts}
    curve = [attribution.point(bench, count, each, before) for count, each in ({0: before} | tried).items()]
    guess = bench.problem.losses(bench.held_truth, bench.problem.constant(bench.truth))
    helping = [
        n
        for n, each in tried.items()
        if attribution.is_better(each, before, 0.5) and attribution.is_better(each, guess, 2.5)
    ]
    best = min((tried[n] for n in helping), key=np.mean, default=before)
    # Once the features are known to help, more are kept unless they clearly do harm.
    safe = [n for n, each in tried.items() if each.mean() < before.mean() and not attribution.is_better(best, each, 2)]
    count = max(safe) if helping else 0
    return useful[:count], curve, rises.mean(1) / before.mean()


def _result(bench: SearchRows, features: Sequence[Feature], kept: Sequence[int], findings: Findings) -> Search:
    learner = training_learner(bench.source, bench.target, features, bench.settings)
    offered = Recipe.learn(features, learner, bench.source.columns, bench.target)
    recipe = offered.only([list(offered.features)[n] for n in kept])
    return Search(findings, recipe, widen_training(bench.source, recipe, bench.settings), offered)


def search_features(
    table: Table, target: str, settings: Searching | None = None, *, progress: Progress = silent
) -> Search:
    """Find up to `settings.top` new columns that help LightGBM predict `target`."""
    settings, funnel = settings or Searching(), list[Round]()
    progress(0, "Fitting the base model")
    bench = SearchRows(table, target, settings)
    finalists = _finalists(bench, funnel, part(progress, 0.15, 0.55))
    progress(0.55, "Ranking the finalists")
    features, values, credit = _ranked(bench, finalists, funnel)
    progress(0.75, "Checking on held-out rows")
    kept, curve, effects = _confirmed(bench, values, settings.top)
    funnel.append(Round("Kept", len(kept)))
    order = [*kept, *(n for n in range(len(features)) if n not in kept)]
    ranked = [describe(bench, features[n], values[n], float(credit[n]), float(effects[n]), n in kept) for n in order]
    leaks, warnings = find_leaks(bench)
    findings = replace(Findings.of(bench, ranked, funnel, curve, len(kept)), leaks=leaks, warnings=warnings)
    return _result(bench, [features[n] for n in order], range(len(kept)), findings)


def try_feature(table: Table, target: str, feature: Feature, settings: Searching | None = None) -> Search:
    """Score one feature of the analyst's own, as the search would."""
    bench = SearchRows(table, target, settings or Searching())
    for name, need in zip(feature.inputs, feature.op.inputs):
        kinds = bench.kinds.get(str(name), set())
        if need not in kinds and not (need == "label" and kinds):
            raise InputError(
                f'"{feature.operator}" cannot take "{name}". It needs a varying {need} column other than the target.'
            )
    if feature.op.uses_target and bench.problem.classes:
        feature = Feature(feature.operator, feature.inputs, bench.problem.classes[-1])
    values = bench.computed([feature])
    kept, curve, effects = _confirmed(bench, values, 1)
    credit = attribution.attribute(bench, bench.matrix(values))[0]
    ranked: list[Ranked] = [describe(bench, feature, values[0], float(credit), float(effects[0]), bool(kept))]
    return _result(bench, [feature], kept, Findings.of(bench, ranked, [], curve, len(kept)))
