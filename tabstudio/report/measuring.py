"""Measure a synthetic table against the real one. The boosting is scikit-learn's, which can run beside torch."""

from itertools import combinations

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

from tabstudio.errors import InputError
from tabstudio.report.figures import Evidence, Joint, Report, Shape, Usefulness, Versus
from tabstudio.synthesis.generation import Generation
from tabstudio.synthesis.synthesizer import pool_rare_labels
from tabstudio.table.bins import band_names, coarse_classes, fit_bins
from tabstudio.table.kinds.base import as_numbers
from tabstudio.table.table import Table, row_hashes
from tabstudio.table.targets import as_target

ROWS = 20_000
MIN_SHOWN = 5  # a label that fewer real rows hold is not named
MAX_PAIRS = 1_500


def _shares(codes: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(codes, minlength=size) / max(len(codes), 1)


def _gap(codes: list[np.ndarray], size: int) -> Versus | None:
    """On as many synthetic rows as there are held-out ones, since fewer rows stray further by chance."""
    train, held, fake = codes
    if not (count := min(len(held), len(fake))):
        return None
    return Versus(
        *(float(np.abs(_shares(side[:count], size) - _shares(train, size)).sum() / 2) for side in (fake, held))
    )


def _shapes(train: Table, held: Table, fake: Table) -> tuple[list[Shape], list[Joint]]:
    shapes, codes = [], []
    for column in train.columns:
        bins = fit_bins(column, train.rows[column.name], 60, 1_000)
        shown = min(12, sum(count >= MIN_SHOWN for count in bins.counts))
        groups = coarse_classes(bins, int(np.clip(len(train) // (2 * MIN_SHOWN), 1, 12)), shown)
        names = band_names(bins, groups, column)
        names[-2] = "(others)" if column.is_label and shown < bins.size else names[-2]
        classes = [bins.encode(side.rows[column.name]) for side in (train, held, fake)]
        real, unseen, made = (groups[np.where(side < 0, bins.size - 1, side)] for side in classes)
        size = len(names) - (not bins.blanks and not (made == groups[-1]).any())
        codes.append([np.minimum(side, size - 1) for side in (real, unseen, made)])
        real_shares, made_shares = (_shares(side, size).round(4).tolist() for side in (real, made))
        shapes.append(Shape(column.name, names[:size], real_shares, made_shares, _gap(codes[-1], size)))
    joints = []
    for i, j in sorted(combinations(range(len(shapes)), 2), key=max)[:MAX_PAIRS]:
        a, b = len(shapes[i].bands), len(shapes[j].bands)
        real, unseen, made = (first * b + second for first, second in zip(codes[i], codes[j]))
        # A cell with very few real rows could single a person out, so it shows as empty.
        counts = np.bincount(real, minlength=a * b)
        grids = (np.where(counts >= MIN_SHOWN, counts, 0) / len(real), _shares(made, a * b))
        real_grid, made_grid = (grid.reshape(a, b).round(4).tolist() for grid in grids)
        joints.append(Joint(i, j, real_grid, made_grid, _gap([real, unseen, made], a * b)))
    return shapes, sorted(joints, key=lambda joint: joint.gap.real - joint.gap.synthetic if joint.gap else 0)


def _matrices(*tables: Table) -> tuple[list[np.ndarray], list[bool]]:
    """Numbers as ranks from 0 to 1 and labels as codes, alike in every table."""
    both, columns = pd.concat([table.rows for table in tables], ignore_index=True), []
    for column in tables[0].columns:
        values = both[column.name]
        if column.is_label:
            common = values.value_counts().index[:200]
            columns.append(np.where(values.isna(), 201, common.get_indexer(values) + 1))
        else:
            columns.append(pd.Series(as_numbers(values)).rank(pct=True).fillna(-0.5).to_numpy())
    return np.split(np.column_stack(columns), np.cumsum(list(map(len, tables)))[:-1]), [
        c.is_label for c in tables[0].columns
    ]


def _detect(real: np.ndarray, other: np.ndarray, labels: list[bool], explain: bool) -> tuple[float, np.ndarray]:
    count, rng = min(len(real), len(other)), np.random.default_rng(0)
    x, y = np.vstack([real[:count], other[:count]]), np.repeat([0, 1], count)
    folds, guesses, falls = np.tile(np.arange(count) % 3, 2), np.zeros(2 * count), np.zeros(x.shape[1])
    for fold in range(3):
        test = folds == fold
        trees = HistGradientBoostingClassifier(categorical_features=labels, early_stopping=False, random_state=0).fit(
            x[~test], y[~test]
        )
        guesses[test] = trees.decision_function(x[test])
    for column in range(x.shape[1] if explain else 0):
        shuffled = x[test].copy()
        shuffled[:, column] = rng.permutation(shuffled[:, column])
        falls[column] = roc_auc_score(y[test], guesses[test]) - roc_auc_score(
            y[test], trees.decision_function(shuffled)
        )
    return float(roc_auc_score(y, guesses)), falls


def _usefulness(tables: list[Table], matrices: list[np.ndarray], labels: list[bool], target: str) -> Usefulness | None:
    place, column = tables[0].names.index(target), tables[0].column(target)
    known = [table.rows[target].notna().to_numpy() for table in tables]
    train, held, fake = (np.delete(matrix, place, 1)[rows] for matrix, rows in zip(matrices, known))
    truths = [
        (m[:, place] if column.is_label else as_numbers(t.rows[target]))[rows]
        for t, m, rows in zip(tables, matrices, known)
    ]
    if (
        not train.shape[1]
        or any(len(np.unique(y)) < 2 for y in truths)
        or (column.is_label and len(np.unique(truths[0])) > 20)
    ):
        return None

    def score(predicted: np.ndarray) -> float:
        return float(
            np.mean(predicted == truths[1]) if column.is_label else np.sqrt(np.mean((predicted - truths[1]) ** 2))
        )

    kind = HistGradientBoostingClassifier if column.is_label else HistGradientBoostingRegressor
    trees = kind(
        categorical_features=labels[:place] + labels[place + 1 :],
        early_stopping=False,
        max_iter=60,
        l2_regularization=1,
        random_state=0,
    )
    scores = [
        score(trees.fit(x[: len(train)], y[: len(train)]).predict(held))
        for x, y in ((fake, truths[2]), (train, truths[0]))
    ]
    guess = np.bincount(truths[0].astype(int)).argmax() if column.is_label else truths[0].mean()
    return Usefulness(target, "accuracy" if column.is_label else "RMSE", Versus(*scores), score(np.array(guess)))


def _closer(probe: np.ndarray, train: np.ndarray, unseen: np.ndarray, labels: list[bool]) -> float:
    """The share of `probe` that is nearer to a training row than to an unseen one, of equally many."""

    def points(matrix: np.ndarray) -> np.ndarray:
        return np.hstack(
            [
                (c[:, None] == np.arange(40)) * 0.5**0.5 if is_label else c[:, None]
                for c, is_label in zip(matrix.T, labels)
            ]
        )

    near, far = (
        NearestNeighbors(n_neighbors=1, algorithm="brute").fit(points(side)).kneighbors(points(probe[:3_000]))[0]
        for side in (train[: len(unseen)], unseen)
    )
    return float(np.where(np.isclose(near, far, atol=1e-6), 0.5, near < far).mean())


def _evidence(all_train: Table, tables: list[Table], target: str) -> Evidence:
    (train, held, fake), labels = _matrices(*tables)
    detection, falls = _detect(held, fake, labels, True)
    half, seen = len(held) // 2, row_hashes(all_train.rows)
    return Evidence(
        len(held),
        Versus(detection, _detect(held, train, labels, False)[0]),
        {tables[0].names[n]: float(falls[n]) for n in np.argsort(-falls)[:8] if falls[n] > 0.005},
        _usefulness(tables, [train, held, fake], labels, target),
        Versus(_closer(fake, train, held, labels), _closer(held[:half], train, held[half:], labels)),
        0.5 * (1 / min(len(fake), 3_000) + 1 / len(held)) ** 0.5,
        Versus(*(float(np.isin(row_hashes(side.rows), seen).mean()) for side in (tables[2], tables[1]))),
    )


def make_report(real: Table, generation: Generation, target: str | None = None) -> Report:
    """For a `generation` that has been read to its end. `target`, by default the last column, tests usefulness."""
    card, settings, rng = generation.synthesizer.card, generation.settings, np.random.default_rng(0)
    real = pool_rare_labels(real, card.settings.pool_below)
    if (
        any(column.name not in real for column in card.rules.columns)
        or real.select(card.rules.columns).fingerprint() != card.fingerprint
    ):
        raise InputError("A report needs the very table that the synthesizer was fitted on.")
    real = real.select(c for c in real.select(card.rules.columns).varied().columns if c.name not in generation.makers)
    held = np.isin(np.arange(len(real)), card.held_out)
    train = real.take(np.flatnonzero(~held))
    sides = (train, real.take(np.flatnonzero(held)), generation.sample.select(real.columns))
    tables = [side.take(rng.permutation(len(side))[:ROWS]) for side in sides]
    evidence, notes = None, list(generation.validation.notes)
    if real.columns and min(map(len, tables)) >= 10:
        evidence = _evidence(train, tables, as_target(real, target)[1].name if target else real.names[-1])
    if settings.where or settings.balance or generation.given:
        notes.append("These rows were drawn under conditions, so they are meant to differ from the whole real table.")
    if generation.makers:
        notes.append(f"Made up, and so not compared: {', '.join(generation.makers)}.")
    return Report(
        generation.total, card.settings.engine, *_shapes(*tables), evidence, generation.validation.findings, notes
    )
