"""Fine-tuning with few labels: the network learns what a teacher expects, in every row and in made-up ones."""

from typing import Self

import numpy as np
import pandas as pd
import torch
from scipy.special import rel_entr

from tabstudio.device import send
from tabstudio.model.encoding import SCALED, Coder, Encoded
from tabstudio.model.losses import CellLosses
from tabstudio.model.model import Model
from tabstudio.model.network import Network
from tabstudio.model.row_features import RowFeatures
from tabstudio.model.sampling import fill
from tabstudio.model.settings import Finetuning, Schedule, epoch_cost
from tabstudio.model.target_objective import TargetObjective
from tabstudio.model.teacher import Opinion, Teacher
from tabstudio.table.bins import UNKNOWN, LabelBins, NumberBins
from tabstudio.table.table import Table

BATCH = 64
STEPS = 300
MOST_CELLS_TRAINED = 600_000  # so that a wide table takes fewer steps
MOST_ROWS, MOST_CELLS = 6_000, 150_000  # that the teacher is asked about
MADE_UP_TO = 4_000  # rows
REDRAWN_SHARE = 0.4  # of the cells of a real row, to make up another
REDRAWING_PASSES = 3
ANY_RATE_SHARE = 0.15  # of the rows of a batch
VALIDATION_ROWS = 300
NEIGHBOURING_ERRORS = 60  # that show how a number is spread around what the teacher expects


def student_schedule(model: Model, rows: int, settings: Finetuning) -> Schedule:
    """For a table of so many rows, with or without a label."""
    batch = min(rows, BATCH)
    if settings.tuning_epochs:
        steps = settings.tuning_epochs * min(rows, MOST_ROWS) // batch
    else:
        steps = int(np.clip(MOST_CELLS_TRAINED // epoch_cost(batch, len(model.coders)), 100, STEPS))
    return Schedule(steps, batch, learning_rate=4e-3 * 64 / max(64, model.info.shape.width), embedding_rate_factor=0.3)


class StudentObjective(TargetObjective):
    """Its targets are a teacher's chances of each class, and for a number, also the teacher's mean."""

    def __init__(self, model: Model, target: int, data: Encoded, chances: np.ndarray, validation_rows: int) -> None:
        train, valid = data[validation_rows:], data[:validation_rows]
        super().__init__(model, target, train, valid)
        self.chances = send(chances[validation_rows:].astype(np.float32), model.device)
        self.evaluation_chances = {
            "training": chances[validation_rows : 2 * validation_rows],
            "validation": chances[:validation_rows],
        }

    @classmethod
    def taught(cls, model: Model, table: Table, target: int, schedule: Schedule, seed: int) -> Self:
        """From the labelled rows of `table`. No more rows are made up than the schedule has time for."""
        rng, coder = np.random.default_rng(seed), model.coders[target]
        most_rows = min(MOST_ROWS, MOST_CELLS // len(model.coders))
        table = table.take(rows_to_ask_about(table, coder.column.name, most_rows, rng))
        wanted_rows = min(MADE_UP_TO, most_rows, schedule.steps * schedule.batch)
        if len(table) < wanted_rows:
            table = Table.concat([table, _made_up(model, table, target, wanted_rows - len(table), rng)])
        data = model.encode(table)
        teacher = teacher_of(model, table, target, seed)
        opinion = teacher.opinion(seed)
        data.codes[:, target] = 0  # any class but the blank's, as the teacher has a value for every row
        if isinstance(coder.bins, LabelBins):
            chances = opinion.of_all
        else:
            chances = _number_chances(opinion, teacher.outcomes, coder.bins)
            data.extras[:, target, SCALED] = coder.scaled(opinion.of_all[:, 0])
        # A short table's few validation rows stay among its training rows.
        order = rng.permutation(len(table))
        order = np.concatenate([order[:VALIDATION_ROWS], order[VALIDATION_ROWS * (len(order) >= MADE_UP_TO) :]])
        return cls(model, target, data[order], chances[order], min(VALIDATION_ROWS, len(table)))

    def mask_rates(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        """Reasons compare predictions from any set of cells, so some rows are hidden at any rate."""
        rates = super().mask_rates(rows, rng)
        return np.where(rng.random(rates.shape) < ANY_RATE_SHARE, rng.random(rates.shape), rates)

    def target_loss(self, cell_losses: CellLosses, places: torch.Tensor) -> torch.Tensor:
        return self.loss_against(cell_losses, self.chances[places])

    def evaluate(self, network: Network, done: float) -> dict[str, float]:
        """How far the network is from the teacher: in nats for labels, and in squared standard deviations else."""
        if self.coder.column.is_ordered:
            return super().evaluate(network, done)
        model, figures = Model(self.model.info, network), {}
        for name, data in self.evaluation_sets.items():
            chances = model.predict_column(data, self.target).chances
            figures[name] = float(rel_entr(self.evaluation_chances[name], chances + 1e-9).sum(1).mean())
        return figures


def rows_to_ask_about(table: Table, target: str, most: int, rng: np.random.Generator) -> np.ndarray:
    """Every row that has the target, and others at random, up to `most` rows in all."""
    is_labelled = table.recorded(target)
    others = rng.permutation(np.flatnonzero(~is_labelled))
    return np.concatenate([np.flatnonzero(is_labelled), others[: max(0, most - is_labelled.sum())]])


def teacher_of(model: Model, table: Table, target: int, seed: int) -> Teacher:
    """For the rows of `table`, some of which have the target."""
    data, coder = model.encode(table), model.coders[target]
    if coder.column.is_label:
        outcomes = np.vstack([np.eye(coder.size), np.full(coder.size, np.nan)])[data.codes[:, target]]
    else:
        outcomes = table.numbers(coder.column.name)[:, None]
    return Teacher.of(RowFeatures.of(model, data, target), outcomes, _advice(model.start, table, coder), seed)


def _advice(start: Model | None, table: Table, target: Coder) -> np.ndarray | None:
    """What the start expects of the target. It cannot have learned these rows' labels by heart, as the model can."""
    name = target.column.name
    if start is None or start.info.start is None:
        return None
    # A base reads any column by its description, and a model only those that it has a match for.
    known = start.names if start.network.labels is not None else list(start.info.start.matches)
    if name not in known or start.coders[start.position(name)].column.kind != target.column.kind:
        return None
    position = start.position(name)
    data = start.encode(table.select(column for column in table.columns if column.name in known))
    prediction, bins = start.predict_column(data, position), start.coders[position].bins
    if not isinstance(bins, LabelBins) or not isinstance(target.bins, LabelBins):
        return prediction.mean[:, None]
    chances = np.full((len(table), target.size), 1e-4)
    classes = target.bins.encode(pd.Series(bins.labels))
    np.add.at(chances.T, classes[classes != UNKNOWN], bins.label_chances(prediction.chances).T[classes != UNKNOWN])
    return chances / chances.sum(1, keepdims=True)


def _made_up(model: Model, table: Table, target: int, count: int, rng: np.random.Generator) -> Table:
    """Real rows without their target, in which the model has drawn some of the cells again."""
    rows = table.take(np.arange(count) % len(table)).put(model.names[target], None)
    data = model.encode(rows)
    data.known[:, target] = False
    is_redrawn = data.known & (rng.random(data.known.shape) < REDRAWN_SHARE)
    order = rng.permutation(len(model.coders)).tolist()
    drawn = fill(model, data, is_redrawn, rng, order, cells_a_pass=-(-len(order) // REDRAWING_PASSES))
    for position, values in drawn.items():
        column = rows.column(model.names[position])
        if column.kind == model.coders[position].column.kind:
            cells = rows.rows[column.name].copy()
            cells.iloc[values.index] = values.array
            rows = rows.with_column(column, cells)
    return rows


def _number_chances(opinion: Opinion, outcomes: np.ndarray, bins: NumberBins) -> np.ndarray:
    """(rows, bins): around each mean, the errors that the teacher made in left-out rows with a like mean."""
    order = np.argsort(opinion.left_out[:, 0])
    left_out, errors = opinion.left_out[order, 0], (outcomes - opinion.left_out)[order, 0]
    count = min(len(errors), max(NEIGHBOURING_ERRORS, len(errors) // 5))
    means = opinion.of_all[:, 0]
    firsts = np.clip(np.searchsorted(left_out, means) - count // 2, 0, len(errors) - count)
    near = errors[firsts[:, None] + np.arange(count)]  # (rows, count)
    classes = bins.classes(means[:, None] + near - near.mean(1, keepdims=True))
    chances = np.zeros((len(means), bins.size))
    np.add.at(chances, (np.arange(len(means))[:, None], classes), 1 / count)
    return chances
