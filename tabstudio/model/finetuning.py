"""Turn a pretrained model towards one target column."""

import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch.nn import functional as F

from tabstudio.cluster.executor import executor
from tabstudio.device import choose, send
from tabstudio.errors import InputError
from tabstudio.model import semantics
from tabstudio.model.encoding import RANK, SCALED, Cells, Coder, Encoded, encode
from tabstudio.model.losses import CellLosses, Losses
from tabstudio.model.model import Model, fingerprint
from tabstudio.model.network import Network
from tabstudio.model.pretraining import MIN_ROWS, hold_back
from tabstudio.model.settings import Finetuning, Schedule, epoch_cost
from tabstudio.model.training import Trainer
from tabstudio.progress import Progress, silent
from tabstudio.table.bins.labels import UNKNOWN, LabelBins
from tabstudio.table.columns import Column
from tabstudio.table.table import Table
from tabstudio.table.targets import as_target

TARGET_WEIGHT = 10  # against the reconstruction of the other columns
MEAN_WEIGHT = 8  # of the error of a number's mean, against its likelihood
INPUT_MASK_RATE = 0.05
FOLDS = 5
PRIOR_ROWS = 20  # a label's target statistic is shrunk as if it had this many more rows, at the overall mean
_CLASS_PARAMETERS = ("classes.free", "head.weights.free", "head.bias")  # with a row for each class of each column


class TargetObjective:
    """An `Objective` that predicts the column at `target`, and on the side a few masked inputs."""

    stage = "Fine-tuning"

    def __init__(self, model: Model, target: int, train: Encoded, valid: Encoded) -> None:
        self.model = model
        self.target = target
        self.coder = model.coders[target]
        self.row_count = len(train)
        self.known = train.known
        self.cells = train.to(model.device)
        self.losses = Losses(model.coders, model.info.settings).to(model.device)
        self.evaluation_sets = {"training": train[: len(valid)], "validation": valid}

    def loss(self, network: Network, rows: np.ndarray, done: float, rng: np.random.Generator) -> torch.Tensor:
        """Of these training rows, with the target masked in each."""
        known = self.known[rows]
        cells = self.cells[send(rows, network.device)]
        masked = rng.random(known.shape) < INPUT_MASK_RATE
        masked[:, self.target] = True
        cell_losses = self.losses.of_cells(network, cells, masked | ~known, masked & known)
        is_input = cell_losses.asked.slots != self.target
        input_loss = (self.losses.reconstruction(cell_losses) * is_input).sum() / is_input.sum().clamp(min=1)
        return (TARGET_WEIGHT * self._target_loss(cell_losses, cells) + input_loss) / TARGET_WEIGHT

    def _target_loss(self, cell_losses: CellLosses, cells: Cells) -> torch.Tensor:
        is_target = cell_losses.asked.slots == self.target
        loss = (cell_losses.value * is_target).sum() / len(cells.codes)
        if self.coder.column.is_label:
            return loss
        # The likelihood of a bin is blind to how far off the mean is, and the mean is the prediction.
        with torch.autocast(loss.device.type, enabled=False):
            means = self.losses.expected_values(cell_losses, self.target)
        return loss + MEAN_WEIGHT * F.huber_loss(means, cells.extras[:, self.target, SCALED], delta=2.0)

    def evaluate(self, network: Network, done: float) -> dict[str, float]:
        """The target's log loss, or its mean squared error in standard deviations."""
        model = Model(self.model.info, network)
        figures = {}
        for name, data in self.evaluation_sets.items():
            prediction = model.predict_column(data, self.target)
            truth = data[:, self.target]
            if self.coder.column.is_label:
                errors = -np.log(prediction.chances[np.arange(len(data)), truth.codes] + 1e-9)
            else:
                errors = (self.coder.scaled(prediction.mean) - truth.extras[:, SCALED]) ** 2
            figures[name] = float(errors.mean())
        return figures


def finetune(
    model: Model, table: Table, target: str, settings: Finetuning | None = None, *, progress: Progress = silent
) -> Model:
    """A copy of `model`, trained on the rows of `table` that have a value in `target`.

    >>> model = ts.pretrain(orders, ts.Pretraining(encoder="none", epochs=1))
    >>> tuned = ts.finetune(model, orders, "returned", ts.Finetuning(tuning_epochs=1))
    >>> ts.predict(tuned, orders).names
    ['prediction', 'p_no', 'p_yes']
    """
    settings = settings or Finetuning()
    model_copy = Model(model.info, copy.deepcopy(model.network).cpu())
    work = partial(_finetune, model_copy, table, target, settings)
    return executor.get().train(work, settings.device, progress, None)


def _finetune(
    model: Model, table: Table, target: str, settings: Finetuning, progress: Progress, checkpoint: Path | None
) -> Model:
    position = model.position(target)
    held_back = model.held_back(table)
    table, column = as_target(table, model.names[position], settings.task)
    values = table.rows[column.name]
    if not _can_encode(model.coders[position], column, values):
        model = _with_coder(model, position, Coder.fit(column, values, model.info.shape.bins), settings.seed)
    model.network.to(choose(settings.device))

    labelled = np.flatnonzero(values.notna())
    if len(labelled) < MIN_ROWS:
        raise InputError(
            f'Fine-tuning needs {MIN_ROWS} rows with a value in "{target}", and there are {len(labelled)}.'
        )
    valid_rows = _validation_rows(labelled, held_back, settings.seed)
    train_rows = np.random.default_rng(settings.seed).permutation(np.setdiff1d(labelled, valid_rows))
    train_table = table.take(train_rows[: model.info.settings.max_rows])
    model, train = _with_target_statistics(model, train_table, position, settings.seed)

    objective = TargetObjective(model, position, train, encode(model.coders, table.take(valid_rows)))
    trainer = Trainer(model.network, objective, _schedule(model, len(train), settings), settings.seed)
    state = trainer.run(progress, checkpoint=checkpoint)
    info = replace(
        model.info,
        target=column.name,
        history=state.history,
        snapshots=state.snapshots,
        fingerprint=fingerprint(table, model.names),
        held_back=valid_rows.tolist(),
    )
    return Model(info, model.network.eval())


def _can_encode(coder: Coder, column: Column, values: pd.Series) -> bool:
    """Whether the target's coder still serves: the task is the same, and no label is new."""
    if column.is_label != coder.column.is_label:
        return False
    return not (coder.bins.encode(values) == UNKNOWN).any()


def _validation_rows(labelled: np.ndarray, held_back: np.ndarray | None, seed: int) -> np.ndarray:
    """Rows that pretraining saw would flatter the earliest weights, so those that it held back are used if possible."""
    if held_back is not None:
        unseen = np.intersect1d(held_back, labelled)
        if len(unseen) >= max(2, len(held_back) // 10):
            return unseen
    _, places = hold_back(len(labelled), seed)
    return labelled[places]


def _with_coder(model: Model, position: int, coder: Coder, seed: int) -> Model:
    """The model with another coder for one column. Weights that belong to its old classes start afresh."""
    coders = (*model.coders[:position], coder, *model.coders[position + 1 :])
    columns = tuple(coder.column if column.name == coder.column.name else column for column in model.columns)
    settings = model.info.settings
    descriptions = model.network.descriptions.cpu().numpy()
    label_vectors = None if model.network.labels is None else semantics.label_vectors(coders, settings.encoder)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = Network(coders, descriptions, settings, model.info.shape, label_vectors)

    weights = network.state_dict()
    start = int(network.first_classes[position])
    old_end = start + model.coders[position].size + 1
    new_end = start + coder.size + 1
    for name, old in model.network.state_dict().items():
        if name in _CLASS_PARAMETERS:
            weights[name] = torch.cat([old[:start].cpu(), weights[name][start:new_end], old[old_end:].cpu()])
        elif name != "labels":
            weights[name] = old
    network.load_state_dict(weights)
    return Model(replace(model.info, coders=coders, columns=columns), network)


def _with_target_statistics(model: Model, train: Table, target: int, seed: int) -> tuple[Model, Encoded]:
    """Give columns with many labels the target's mean for each label: out of fold for the encoded training rows."""
    data = model.encode(train)
    outcome = _standardised_outcome(model.coders[target], data[:, target])
    folds = np.random.default_rng(seed).integers(FOLDS, size=len(train))
    coders = list(model.coders)
    for position, coder in enumerate(model.coders):
        if position == target or not coder.has_many_labels or coder.column.name not in train:
            continue
        assert isinstance(coder.bins, LabelBins)
        labels = coder.bins.positions(train.rows[coder.column.name])
        out_of_fold, statistics = _target_encoding(labels, len(coder.bins.labels), outcome, folds)
        data.extras[:, position, RANK] = out_of_fold
        if not coder.target_statistics:
            model.network.extras.data[position, RANK] = 0  # this input was always zero, so its weights are noise
        coders[position] = replace(coder, target_statistics=statistics.tolist())
    return Model(replace(model.info, coders=tuple(coders)), model.network), data


def _standardised_outcome(coder: Coder, cells: Encoded) -> np.ndarray:
    """The target as one number: its rank, or whether it is the commonest label."""
    outcome = (cells.codes == 0).astype(float) if coder.column.is_label else cells.extras[:, RANK]
    return (outcome - outcome.mean()) / (outcome.std() or 1)


def _target_encoding(
    labels: np.ndarray, label_count: int, outcome: np.ndarray, folds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each row, its label's mean outcome in the other folds; and for each label, its mean in all of them."""
    has_label = labels != UNKNOWN
    places = (folds[has_label], labels[has_label])
    sums = np.zeros((FOLDS, label_count))
    counts = np.zeros((FOLDS, label_count))
    np.add.at(sums, places, outcome[has_label])
    np.add.at(counts, places, 1)
    sums_elsewhere = (1 - np.eye(FOLDS)) @ sums
    counts_elsewhere = counts.sum(0) - counts
    means_elsewhere = sums_elsewhere / (counts_elsewhere + PRIOR_ROWS)
    out_of_fold = np.where(has_label, means_elsewhere[folds, labels], 0)
    return out_of_fold, sums.sum(0) / (counts.sum(0) + PRIOR_ROWS)


def _schedule(model: Model, rows: int, settings: Finetuning) -> Schedule:
    batch = min(rows, 256 if rows > 4_000 else 64)
    if settings.tuning_epochs:
        steps = int(settings.tuning_epochs * rows / batch)
    else:
        epochs = min(30, 5e6 / epoch_cost(rows, len(model.coders)))
        steps = max(100, int(epochs * rows / batch))
    learning_rate = 4e-3 * 64 / max(64, model.info.shape.width)
    # With one target to learn from, free value embeddings would memorise the rows, so they are all but frozen.
    return Schedule(steps, batch, learning_rate, weight_decay=0.2, embedding_rate_factor=0.03)
