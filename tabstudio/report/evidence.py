"""Tests against held-out rows. The boosting is scikit-learn's, which can run beside torch."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

from tabstudio.report.attacks import Suspects
from tabstudio.report.sides import Sides
from tabstudio.report.versus import Evidence, Usefulness, Versus
from tabstudio.table.extremes import is_far_out, tamed, unit_of
from tabstudio.table.table import Table, row_hashes

FOLDS = 3
MAX_LABELS = 200  # of a column; the rarer ones share a code
MAX_CLASSES = 20  # of a target that usefulness is tested on
PROBED_ROWS = 3_000


def gather_evidence(
    tables: Sides[Table], subjects: Sides[np.ndarray], target: str, copies: Versus, suspects: Suspects | None = None
) -> Evidence:
    """`tables` are shuffled samples with nothing in them that may not be shown."""
    matrices = Sides(*as_matrices(tables))
    train, held_out, synthetic = matrices
    is_label = [column.is_label for column in tables.train.columns]
    detector = Detector(held_out, synthetic, (subjects.held_out, subjects.synthetic), is_label)
    reference = Detector(held_out, train, (subjects.held_out, subjects.train), is_label)
    falls = detector.falls_when_shuffled()
    is_probe = pd.factorize(subjects.held_out)[0] % 2 == 0
    unseen_subjects = len(np.unique(subjects.held_out))
    return Evidence(
        held_out=len(held_out),
        detection=Versus(detector.auc, reference.auc),
        giveaways={tables.train.names[n]: float(falls[n]) for n in np.argsort(-falls)[:8] if falls[n] > 0.005},
        usefulness=_usefulness(tables, matrices, is_label, target),
        closer=Versus(
            _closer(synthetic, train, held_out, is_label),
            _closer(held_out[is_probe], train, held_out[~is_probe], is_label),
        ),
        closer_error=0.5 * (1 / min(len(synthetic), PROBED_ROWS) + 1 / unseen_subjects) ** 0.5,
        copies=copies,
        membership=suspects.membership() if suspects else None,
    )


def share_of_copies(table: Table, real: Table) -> float:
    """Of the rows of `table` that equal one of `real`."""
    return float(np.isin(row_hashes(table.rows), row_hashes(real.rows)).mean())


def as_matrices(tables: Sequence[Table]) -> list[np.ndarray]:
    """Numbers as ranks from 0 to 1 and labels as codes, alike in every table."""
    together, columns = Table.concat(tables), []
    for column in together.columns:
        values = together.values(column.name)
        if column.is_label:
            common = values.value_counts().index[:MAX_LABELS]
            columns.append(np.where(values.isna(), MAX_LABELS + 1, common.get_indexer(pd.Index(values)) + 1))
        else:
            columns.append(values.rank(pct=True).fillna(-0.5).to_numpy())
    return np.split(np.column_stack(columns), np.cumsum([len(table) for table in tables])[:-1])


class Detector:
    """Boosted trees that tell one set of rows from another, scored out of fold.

    A subject's rows share a fold, or the trees would score by recognising the subject.
    """

    def __init__(
        self,
        real: np.ndarray,
        other: np.ndarray,
        subjects: tuple[np.ndarray, np.ndarray],
        is_label: list[bool],
        rounds: int = 100,
    ) -> None:
        count = min(len(real), len(other))
        rows, truth = np.vstack([real[:count], other[:count]]), np.repeat([0, 1], count)
        folds = np.concatenate([_folds(side[:count]) for side in subjects])
        scores = np.zeros(2 * count)
        for fold in range(FOLDS):
            is_test = folds == fold
            trees = HistGradientBoostingClassifier(
                learning_rate=10 / rounds,
                max_iter=rounds,
                categorical_features=is_label,
                early_stopping=False,
                random_state=0,
            )
            scores[is_test] = trees.fit(rows[~is_test], truth[~is_test]).decision_function(rows[is_test])
        self.auc = float(roc_auc_score(truth, scores))
        self._trees, self._rows, self._truth = trees, rows[is_test], truth[is_test]

    def falls_when_shuffled(self) -> np.ndarray:
        """For each column, by how much the last fold's AUC falls."""
        rng, falls = np.random.default_rng(0), []
        intact = roc_auc_score(self._truth, self._trees.decision_function(self._rows))
        for column in range(self._rows.shape[1]):
            shuffled = self._rows.copy()
            shuffled[:, column] = rng.permutation(shuffled[:, column])
            falls.append(intact - roc_auc_score(self._truth, self._trees.decision_function(shuffled)))
        return np.array(falls)


def _folds(subjects: np.ndarray) -> np.ndarray:
    """Of about equal size, as a fold with more real rows than others would be judged by trees that expect fewer."""
    codes = pd.factorize(subjects)[0]
    if codes.max() < 2 * FOLDS:
        return np.arange(len(codes)) % FOLDS
    folds, totals = np.zeros(codes.max() + 1, int), np.zeros(FOLDS)
    sizes = np.bincount(codes)
    for subject in np.argsort(-sizes, kind="stable"):
        folds[subject] = totals.argmin()
        totals[folds[subject]] += sizes[subject]
    return folds[codes]


def _usefulness(
    tables: Sides[Table], matrices: Sides[np.ndarray], is_label: list[bool], target: str
) -> Usefulness | None:
    place = tables.train.names.index(target)
    classifies = is_label[place]
    unit = 1.0 if classifies else unit_of(tamed(tables.train.numbers(target)))

    def labelled(table: Table, matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        truth = matrix[:, place] if classifies else table.numbers(target)
        rows = table.recorded(target) & ~is_far_out(truth)
        truth = truth if classifies else truth / unit
        return np.delete(matrix, place, 1)[rows], truth[rows]

    train, held_out, synthetic = (labelled(table, matrix) for table, matrix in zip(tables, matrices))
    counts = [len(np.unique(truth)) for _, truth in (train, held_out, synthetic)]
    if len(is_label) < 2 or min(counts) < 2 or (classifies and counts[0] > MAX_CLASSES):
        return None

    def score(predicted: np.ndarray) -> float:
        truth = held_out[1]
        return float(np.mean(predicted == truth) if classifies else unit * np.sqrt(np.mean((predicted - truth) ** 2)))

    def trained_on(inputs: np.ndarray, truth: np.ndarray) -> float:
        trees = (HistGradientBoostingClassifier if classifies else HistGradientBoostingRegressor)(
            categorical_features=is_label[:place] + is_label[place + 1 :],
            early_stopping=False,
            max_iter=60,
            l2_regularization=1,
            random_state=0,
        )
        count = len(train[1])
        return score(trees.fit(inputs[:count], truth[:count]).predict(held_out[0]))

    guess = np.bincount(train[1].astype(int)).argmax() if classifies else train[1].mean()
    scores = Versus(trained_on(*synthetic), trained_on(*train))
    return Usefulness(target, "accuracy" if classifies else "RMSE", scores, score(np.array(guess)))


def nearest_distances(probe: np.ndarray, among: np.ndarray, is_label: list[bool]) -> np.ndarray:
    """From each row of `probe` to the nearest of `among`. Two different labels are as far apart as a column's ends."""

    def points(matrix: np.ndarray) -> np.ndarray:
        one_hot = [(matrix[:, [n]] == np.arange(40)) * 0.5**0.5 for n in np.flatnonzero(is_label)]
        return np.hstack([matrix[:, ~np.array(is_label)], *one_hot])

    return NearestNeighbors(n_neighbors=1, algorithm="brute").fit(points(among)).kneighbors(points(probe))[0][:, 0]


def _closer(probe: np.ndarray, train: np.ndarray, unseen: np.ndarray, is_label: list[bool]) -> float:
    """The share of `probe` that is nearer to a training row than to an unseen one, of equally many."""
    to_train = nearest_distances(probe[:PROBED_ROWS], train[: len(unseen)], is_label)
    to_unseen = nearest_distances(probe[:PROBED_ROWS], unseen, is_label)
    return float(np.where(np.isclose(to_train, to_unseen, atol=1e-6), 0.5, to_train < to_unseen).mean())
