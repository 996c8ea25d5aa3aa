"""Ask the model how much seeing one column lowers the held-out loss on another."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tabstudio.model.encoding import Encoded
from tabstudio.model.folds import can_cross_fit, fold_models
from tabstudio.model.model import Model, Prediction
from tabstudio.progress import Progress, part, silent
from tabstudio.relations.matrices import Relations, cosines
from tabstudio.table.bins import coarse_classes
from tabstudio.table.information import explained_shares
from tabstudio.table.table import Table

EXACT_UP_TO = 24  # columns; wider tables hide a group of targets in each pass
TARGET_GROUPS = 6
CELL_BUDGET = 3e6  # the work that either matrix may take
MOST_ROWS = 2_000
FLOOR_ERRORS = 2.5  # standard errors
LOWEST_FLOOR = 0.002


def unseen_rows(model: Model, table: Table) -> Table:
    """The rows that pretraining held back if `table` is the one it used, and otherwise a sample of `table`."""
    held_back = model.held_back(table)
    if held_back is not None:
        return table.take(held_back)
    return table.take(np.random.default_rng(0).permutation(len(table))[:MOST_ROWS])


def coarse_chances(prediction: Prediction, bands: np.ndarray) -> np.ndarray:
    """(rows, bands): the chances of the classes, added up in the `bands` that `coarse_classes` gave them."""
    membership = np.eye(bands[-1] + 1, dtype=np.float32)[bands]  # (classes and the blank, bands)
    return prediction.with_blank() @ membership


def log_losses(chances: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """One a row. A confident miss costs no more than a chance of one in 10,000."""
    return -np.log(chances[np.arange(len(truth)), truth] + 1e-4)


class _Dependence(NamedTuple):
    """In both, [i, j] is what column i tells about column j."""

    shares: np.ndarray
    floor: np.ndarray


class _Judge(NamedTuple):
    """A model, and rows that it never trained on."""

    model: Model
    data: Encoded


class _HeldOutLosses:
    """Losses on unseen rows, with some columns hidden: those of one model, or of one for each fold.

    Numbers are judged on about 20 ranges, so that their shares compare with those of labels.
    """

    def __init__(self, judges: Sequence[_Judge]) -> None:
        self.judges = judges
        self.codes = np.concatenate([judge.data.codes for judge in judges])
        self.known = np.concatenate([judge.data.known for judge in judges])
        self.bands = [coarse_classes(coder.bins) for coder in judges[0].model.coders]

    def head(self, rows: int) -> "_HeldOutLosses":
        """On the first rows alone."""
        starts = np.cumsum([0, *(len(judge.data) for judge in self.judges)])
        kept = [(judge, rows - start) for judge, start in zip(self.judges, starts) if start < rows]
        return _HeldOutLosses([_Judge(judge.model, judge.data[:count]) for judge, count in kept])

    def chances(self, hidden: np.ndarray) -> dict[int, np.ndarray]:
        """The coarse chances of each `hidden` column, from the others."""
        parts = [model.predict_cells(data, hidden, hidden) for model, data in self.judges]
        predictions = {column: Prediction.concat([each[column] for each in parts]) for column in parts[0]}
        return {column: coarse_chances(prediction, self.bands[column]) for column, prediction in predictions.items()}

    def under(self, chances: dict[int, np.ndarray]) -> np.ndarray:
        """(columns, rows): each cell's loss under these chances, and zero for a column that has none."""
        losses = np.zeros((len(self.bands), len(self.codes)))
        for column, column_chances in chances.items():
            losses[column] = log_losses(column_chances, self.bands[column][self.codes[:, column]])
        return losses * self.known.T

    def hiding(self, hidden: np.ndarray) -> np.ndarray:
        """(columns, rows): the loss on each cell of the `hidden` columns."""
        return self.under(self.chances(hidden))

    def uncertainty(self, baseline: np.ndarray) -> np.ndarray:
        """What each column's shares are taken of. If these rows all hold one value, they show nothing about it."""
        varies = (self.codes != self.codes[0]).any(0)
        return np.where(varies, np.maximum(baseline.mean(1), 1e-3), np.inf)

    def margin(self, gains: np.ndarray) -> np.ndarray:
        """How far from zero the mean of each line of `gains` can be by noise alone.

        A chance likeness of two rows in different folds counts twice, as each trains the other's judge.
        """
        variances = gains.var(1) * (2 if len(self.judges) > 1 else 1)
        return FLOOR_ERRORS * np.sqrt(variances / gains.shape[1])


def measure_relations(model: Model, table: Table, *, cross_fit: bool = True, progress: Progress = silent) -> Relations:
    """On the rows that pretraining held back if `table` is the one it used, and otherwise on a sample of `table`.

    Of a small table those are too few. With `cross_fit`, pretraining is then repeated without each fifth of the rows,
    so that every row judges once.

    >>> goods = orders.select(map(orders.column, ["category", "quantity", "price"]))
    >>> model = ts.pretrain(goods, ts.Pretraining(encoder="none", epochs=1))
    >>> relations = ts.measure_relations(model, goods)
    >>> relations.columns, np.shape(relations.dependence)
    (['category', 'quantity', 'price'], (3, 3))
    """
    count = len(model.coders)
    rows = int(np.clip(CELL_BUDGET / count**2, 300, MOST_ROWS))
    if cross_fit and can_cross_fit(model, table):
        folds = fold_models(model, table, part(progress, 0, 0.9))
        judges = [_Judge(fold_model, model.encode(fold_rows)) for fold_model, fold_rows in folds]
        progress = part(progress, 0.9, 1)
    else:
        judges = [_Judge(model, model.encode(unseen_rows(model, table)))]
    losses = _HeldOutLosses(judges).head(rows)
    counted = _counted_shares(model, table)
    baseline = losses.hiding(np.ones(count, bool))
    alone = _dependence_alone(losses, baseline, part(progress, 0, 0.25))
    given, explained = _dependence_given_others(losses, baseline, _target_groups(counted), part(progress, 0.25, 1))
    np.fill_diagonal(alone.shares, 1)
    np.fill_diagonal(given.shares, 1)
    tokens = model.network.feature_tokens().detach().cpu().numpy()
    return Relations(
        columns=model.names,
        meaning=_as_lists(cosines(model.network.descriptions.cpu().numpy()), lowest=-1),
        similarity=_as_lists(cosines(tokens), lowest=-1),
        dependence=_as_lists(alone.shares),
        floor=_as_lists(alone.floor, LOWEST_FLOOR),
        given_others=_as_lists(given.shares),
        given_floor=_as_lists(given.floor, LOWEST_FLOOR),
        counted=_as_lists(counted),
        explained=_as_lists(explained),
        snapshots=[*model.info.snapshots[:-1], tokens.tolist()],
        judging_rows=len(losses.codes),
        folds=len(judges),
    )


def _as_lists(values: np.ndarray, lowest: float = 0) -> list[Any]:
    return np.clip(values, lowest, 1).astype(float).round(6).tolist()


def _counted_shares(model: Model, table: Table) -> np.ndarray:
    """Dependence counted straight from the rows. It is zero for a column that the table lacks."""
    present = [position for position, name in enumerate(model.names) if name in table]
    columns = [table.column(model.names[position]) for position in present]
    shares = np.zeros((len(model.names), len(model.names)))
    shares[np.ix_(present, present)] = explained_shares(table.select(columns))
    return shares


def _dependence_alone(losses: _HeldOutLosses, baseline: np.ndarray, progress: Progress) -> _Dependence:
    """Show one column at a time. `baseline` is the losses with nothing shown."""
    count = len(baseline)
    uncertainty = losses.uncertainty(baseline)
    shares = np.zeros((count, count))
    floor = np.zeros((count, count))
    for column in range(count):
        progress(column / count, "Measuring dependence")
        chances = losses.chances(hidden=np.arange(count) != column)
        gains = baseline - losses.under(chances)
        from_another_row = {target: np.roll(target_chances, 1, 0) for target, target_chances in chances.items()}
        shuffled_gains = baseline - losses.under(from_another_row)
        by_chance = shuffled_gains.mean(1) + losses.margin(shuffled_gains)
        shares[column] = gains.mean(1) / uncertainty
        floor[column] = np.maximum(by_chance, losses.margin(gains)) / uncertainty
    return _Dependence(shares, floor)


def _dependence_given_others(
    losses: _HeldOutLosses, baseline: np.ndarray, target_groups: list[list[int]], progress: Progress
) -> tuple[_Dependence, np.ndarray]:
    """Hide one more column at a time, beside the targets. Also gives the share of each that all the others explain."""
    count, most_rows = baseline.shape
    rows = int(np.clip(CELL_BUDGET / len(target_groups) / count**2, 40, most_rows))
    losses = losses.head(rows)
    baseline = baseline[:, :rows]
    uncertainty = losses.uncertainty(baseline)
    positions = np.arange(count)
    shares = np.zeros((count, count))
    floor = np.zeros((count, count))
    explained = np.zeros(count)
    reusable: dict[frozenset[int], np.ndarray] = {}  # hiding two columns answers for both directions at once
    for number, targets in enumerate(target_groups):
        progress(number / len(target_groups), "Measuring dependence given the other columns")
        is_target = np.isin(positions, targets)
        with_all_others = losses.hiding(is_target)[targets]
        explained[targets] = (baseline[targets] - with_all_others).mean(1) / uncertainty[targets]
        for column in positions[~is_target]:
            hidden = frozenset([*targets, column])
            without_column = reusable.pop(hidden, None)
            if without_column is None:
                without_column = losses.hiding(is_target | (positions == column))
            if len(targets) == 1 and column > targets[0]:
                reusable[hidden] = without_column
            rises = without_column[targets] - with_all_others
            shares[column, targets] = rises.mean(1) / uncertainty[targets]
            floor[column, targets] = losses.margin(rises) / uncertainty[targets]
    return _Dependence(shares, floor), explained


def _target_groups(counted: np.ndarray) -> list[list[int]]:
    """Targets that are hidden together have as little to do with each other as can be arranged."""
    if len(counted) <= EXACT_UP_TO:
        return [[column] for column in range(len(counted))]
    related = counted + counted.T
    groups: list[list[int]] = [[] for _ in range(TARGET_GROUPS)]
    for column in np.argsort(-related.sum(1)):
        costs = [related[column, group].sum() + 0.01 * len(group) for group in groups]
        groups[np.argmin(costs)].append(int(column))
    return groups
