"""Ask the model how much seeing one column lowers the held-out loss on another."""

import numpy as np

from tabstudio.model.encoding import Encoded
from tabstudio.model.model import Answer, Model
from tabstudio.progress import Progress, part, silent
from tabstudio.relations.matrices import Relations, cosines
from tabstudio.table.bins import coarse_classes
from tabstudio.table.information import explained_shares
from tabstudio.table.table import Table

EXACT_UP_TO = 24  # columns; wider tables hide a group of targets in each pass
GROUPS = 6
CELLS = 3e6  # the work that either matrix may take


def unseen_rows(model: Model, table: Table) -> Table:
    held_back = model.held_back(table)
    return table.take(np.random.default_rng(0).permutation(len(table))[:2_000] if held_back is None else held_back)


def coarse_chances(answer: Answer, groups: np.ndarray) -> np.ndarray:
    """Numbers are judged on about 20 ranges, so that their shares compare with those of labels."""
    return answer.with_blank() @ np.eye(groups[-1] + 1, dtype=np.float32)[groups]


class _Examiner:
    def __init__(self, model: Model, data: Encoded) -> None:
        self.model, self.data, self.count = model, data, len(model.coders)
        self.groups = [coarse_classes(coder.bins) for coder in model.coders]

    def losses(self, rows: int, masked: np.ndarray, asked: np.ndarray, shuffle: bool = False) -> np.ndarray:
        """(1 or 2, columns, rows): each asked cell's loss, and with `shuffle`, its loss under another row's answer."""
        data = self.data[:rows]
        losses = np.zeros((1 + shuffle, self.count, len(data)))
        for column, answer in self.model.ask(data, masked, asked).items():
            chances, truth = coarse_chances(answer, self.groups[column]), self.groups[column][data.codes[:, column]]
            for shift in range(1 + shuffle):
                losses[shift, column] = -np.log(np.roll(chances, shift, 0)[np.arange(len(data)), truth] + 1e-4)
        return losses * data.known.T

    def uncertainty(self, losses: np.ndarray) -> np.ndarray:
        """What each column's shares are taken of. If these rows all hold one value, they show nothing about it."""
        codes = self.data.codes[: losses.shape[1]]
        return np.where((codes != codes[0]).any(0), np.maximum(losses.mean(1), 1e-3), np.inf)

    def alone(self, progress: Progress) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows, everything = int(np.clip(CELLS / self.count**2, 300, 2_000)), np.ones(self.count, bool)
        before = self.losses(rows, everything, everything)[0]
        total = self.uncertainty(before)
        shares, floor = np.zeros((2, self.count, self.count))
        for column in range(self.count):
            progress(column / self.count, "Measuring dependence")
            others = np.arange(self.count) != column
            intact, shuffled = before - self.losses(rows, others, others, shuffle=True)
            shares[column] = intact.mean(1) / total
            floor[column] = np.maximum(shuffled.mean(1) + 2.5 * _error(shuffled), 2.5 * _error(intact)) / total
        return shares, floor, before

    def given_others(self, counted: np.ndarray, before: np.ndarray, progress: Progress) -> tuple[np.ndarray, ...]:
        groups, positions = _target_groups(counted), np.arange(self.count)
        rows = int(np.clip(CELLS / len(groups) / self.count**2, 40, before.shape[1]))
        total = self.uncertainty(before[:, :rows])
        shares, floor = np.zeros((2, self.count, self.count))
        explained, passes = np.zeros(self.count), dict[bytes, np.ndarray]()
        for number, group in enumerate(groups):
            progress(number / len(groups), "Measuring dependence given the other columns")
            hidden = np.isin(positions, group)
            seen = self.losses(rows, hidden, hidden)[0, group]
            explained[group] = (before[group, :rows] - seen).mean(1) / total[group]
            for column in positions[~hidden]:
                both = hidden | (positions == column)
                # Hiding two columns answers for both directions at once.
                losses = passes.pop(both.tobytes(), None)
                losses = self.losses(rows, both, both)[0] if losses is None else losses
                passes |= {both.tobytes(): losses} if len(group) == 1 and column > group[0] else {}
                rise = losses[group] - seen
                shares[column, group], floor[column, group] = (
                    rise.mean(1) / total[group],
                    2.5 * _error(rise) / total[group],
                )
        return shares, floor, explained


def _error(gains: np.ndarray) -> np.ndarray:
    return gains.std(1) / gains.shape[1] ** 0.5


def _target_groups(counted: np.ndarray) -> list[list[int]]:
    """Targets that are hidden together have as little to do with each other as can be arranged."""
    if len(counted) <= EXACT_UP_TO:
        return [[column] for column in range(len(counted))]
    groups, ties = [list[int]() for _ in range(GROUPS)], counted + counted.T
    for column in np.argsort(-ties.sum(1)):
        min(groups, key=lambda group: ties[column, group].sum() + 0.01 * len(group)).append(int(column))
    return groups


def measure_relations(model: Model, table: Table, *, progress: Progress = silent) -> Relations:
    """On the rows that pretraining held back if `table` is the one it used, and otherwise on a sample of `table`."""
    examiner = _Examiner(model, model.encode(unseen_rows(model, table)))
    present = [n for n, name in enumerate(model.names) if name in table]
    counted = np.zeros((len(model.names),) * 2)
    counted[np.ix_(present, present)] = explained_shares(table.select(table.column(model.names[n]) for n in present))
    alone, floor, before = examiner.alone(part(progress, 0, 0.25))
    given, given_floor, explained = examiner.given_others(counted, before, part(progress, 0.25, 1))
    for matrix in (alone, given):
        np.fill_diagonal(matrix, 1)
    tokens = model.network.feature_tokens().detach().cpu().numpy()

    def listed(values: np.ndarray, low: float = 0) -> list:
        return np.clip(values, low, 1).astype(float).round(6).tolist()

    return Relations(
        columns=model.names,
        meaning=listed(cosines(model.network.descriptions.cpu().numpy()), -1),
        similarity=listed(cosines(tokens), -1),
        dependence=listed(alone),
        floor=listed(floor, 0.002),
        given_others=listed(given),
        given_floor=listed(given_floor, 0.002),
        counted=listed(counted),
        explained=listed(explained),
        snapshots=[*model.info.snapshots[:-1], tokens.tolist()],
    )
