"""Turn a pretrained model towards one target column."""

import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from tabstudio.cluster.executor import executor
from tabstudio.device import choose, send
from tabstudio.errors import InputError
from tabstudio.model import semantics
from tabstudio.model.encoding import RANK, SCALED, Coder, Encoded, encode
from tabstudio.model.losses import Losses, Scored
from tabstudio.model.model import Model, fingerprint
from tabstudio.model.network import Network
from tabstudio.model.pretraining import MIN_ROWS, hold_back
from tabstudio.model.settings import Finetuning, Schedule
from tabstudio.model.training import Trainer
from tabstudio.progress import Progress, silent
from tabstudio.table.bins import LabelBins
from tabstudio.table.table import Table
from tabstudio.table.targets import as_target

TARGET_WEIGHT = 10
INPUT_MASK_RATE = 0.05


class TargetLesson:
    stage = "Fine-tuning"

    def __init__(self, model: Model, target: int, train: Encoded, valid: Encoded) -> None:
        self.model, self.target, self.size = model, target, len(train)
        self.known, self.cells = train.known, train.to(model.device)
        self.losses = Losses(model.coders, model.info.settings).to(model.device)
        self.exams = {"training": train[: len(valid)], "validation": valid}

    def _target_loss(self, scored: Scored, scaled: torch.Tensor) -> torch.Tensor:
        loss = (scored.value * (scored.columns == self.target)).sum() / len(scaled)
        coder = self.model.coders[self.target]
        if coder.column.is_label:
            return loss
        # The likelihood of a bin is blind to how far off the mean is, and the mean is the prediction.
        with torch.autocast(scaled.device.type, enabled=False):
            mean = scored.guesses[self.target].mean(self.losses.means[self.target, : coder.size])
        return loss + 4 * torch.nn.functional.huber_loss(mean, scaled, delta=2.0) * 2

    def loss(self, network: Network, rows: np.ndarray, done: float, rng: np.random.Generator) -> torch.Tensor:
        known, cells = self.known[rows], self.cells[send(rows, self.model.device)]
        masked = rng.random(known.shape) < INPUT_MASK_RATE
        masked[:, self.target] = True
        scored = self.losses.score(network, cells, masked | ~known, masked & known)
        others = scored.columns != self.target
        rest = (self.losses.reconstruction(scored) * others).sum() / others.sum().clamp(min=1)
        return (TARGET_WEIGHT * self._target_loss(scored, cells.extras[:, self.target, SCALED]) + rest) / TARGET_WEIGHT

    def check(self, network: Network, done: float) -> dict[str, float]:
        figures, coder = {}, self.model.coders[self.target]
        for name, data in self.exams.items():
            answer = Model(self.model.info, network).ask_column(data, self.target)
            if coder.column.is_label:
                errors = -np.log(answer.chances[np.arange(len(data)), data.codes[:, self.target]] + 1e-9)
            else:
                errors = (coder.scaled(answer.mean) - data.extras[:, self.target, SCALED]) ** 2
            figures[name] = float(errors.mean())
        return figures


def _retyped(model: Model, coder: Coder, position: int, seed: int) -> Model:
    """The model with another coder for the target. Weights that belong to its old classes start afresh."""
    info = replace(model.info, coders=(*model.coders[:position], coder, *model.coders[position + 1 :]))
    info = replace(info, columns=tuple(coder.column if c.name == coder.column.name else c for c in info.columns))
    labels = None if model.network.labels is None else semantics.label_vectors(info.coders, info.settings.encoder)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = Network(info.coders, model.network.descriptions.cpu().numpy(), info.settings, info.shape, labels)
    weights, start = network.state_dict(), int(network.starts[position])
    for name, old in model.network.state_dict().items():
        if name in ("classes.free", "head.weights.free", "head.bias"):
            rest = old[start + model.coders[position].size + 1 :].cpu()
            old = torch.cat([old[:start].cpu(), weights[name][start : start + coder.size + 1], rest])
        weights[name] = weights[name] if name == "labels" else old
    network.load_state_dict(weights)
    return Model(info, network)


def _with_target_statistics(model: Model, train: Table, target: int, seed: int) -> tuple[Model, Encoded]:
    """Give columns with many labels the target's mean for each label: out of fold for the training rows."""
    data, coders, coder = model.encode(train), list(model.coders), model.coders[target]
    outcome = (data.codes[:, target] == 0) * 1.0 if coder.column.is_label else data.extras[:, target, RANK]
    outcome = (outcome - outcome.mean()) / (outcome.std() or 1)
    folds = np.random.default_rng(seed).integers(5, size=len(train))
    for position, coder in enumerate(model.coders):
        if position == target or not coder.has_many_labels or coder.column.name not in train:
            continue
        assert isinstance(coder.bins, LabelBins)
        labels, size = coder.bins.positions(train.rows[coder.column.name]) + 1, len(coder.bins.labels) + 1
        sums, counts = (np.bincount(folds * size + labels, w, 5 * size).reshape(5, size) for w in (outcome, None))
        unseen = (1 - np.eye(5)) @ sums / (counts.sum(0) - counts + 20)
        data.extras[:, position, RANK] = unseen[folds, labels] * (labels > 0)
        if not coder.target_statistics:
            model.network.extras.data[position, RANK] = 0
        coders[position] = replace(coder, target_statistics=(sums.sum(0) / (counts.sum(0) + 20))[1:].tolist())
    return Model(replace(model.info, coders=tuple(coders)), model.network), data


def finetune(
    model: Model, table: Table, target: str, settings: Finetuning | None = None, *, progress: Progress = silent
) -> Model:
    """A copy of `model`, trained on the rows of `table` that have a value in `target`."""
    settings = settings or Finetuning()
    work = partial(_finetune, Model(model.info, copy.deepcopy(model.network).cpu()), table, target, settings)
    return executor.get().train(work, settings.device, progress, None)


def _finetune(
    model: Model, table: Table, target: str, settings: Finetuning, progress: Progress, checkpoint: Path | None
) -> Model:
    position, held_back = model.position(target), model.held_back(table)
    table, column = as_target(table, model.names[position], settings.task)
    values, coder = table.rows[column.name], model.coders[position]
    if column.is_label != coder.column.is_label or (values.notna().to_numpy() & (coder.bins.encode(values) < 0)).any():
        model = _retyped(model, Coder.fit(column, values, model.info.shape.bins), position, settings.seed)
    model.network.to(choose(settings.device))
    labelled = np.flatnonzero(values.notna())
    if len(labelled) < MIN_ROWS:
        raise InputError(
            f'Fine-tuning needs {MIN_ROWS} rows with a value in "{target}", and there are {len(labelled)}.'
        )
    # Rows that pretraining saw would flatter the earliest weights, so its own validation rows are used again.
    if held_back is None or len(valid := np.intersect1d(held_back, labelled)) < max(2, len(held_back) // 10):
        valid = labelled[hold_back(len(labelled), settings.seed)[1]]
    rows = np.random.default_rng(settings.seed).permutation(np.setdiff1d(labelled, valid))
    model, train = _with_target_statistics(
        model, table.take(rows[: model.info.settings.max_rows]), position, settings.seed
    )
    lesson = TargetLesson(model, position, train, encode(model.coders, table.take(valid)))
    record = Trainer(model.network, lesson, _schedule(model, len(train), settings), settings.seed).run(
        progress, None, checkpoint
    )
    info = replace(model.info, target=column.name, history=record.history, snapshots=record.snapshots)
    info = replace(info, fingerprint=fingerprint(table, model.names), held_back=valid.tolist())
    return Model(info, model.network.eval())


def _schedule(model: Model, rows: int, settings: Finetuning) -> Schedule:
    batch = min(rows, 256 if rows > 4_000 else 64)
    epochs = settings.tuning_epochs or min(30, 5e6 / (rows * (len(model.coders) + 4)))
    steps = max(int(epochs * rows / batch), 1 if settings.tuning_epochs else 100)
    # With one target to learn from, free value embeddings would memorise the rows, so they are all but frozen.
    return Schedule(steps, batch, 4e-3 * 64 / max(64, model.info.shape.width), decay=0.2, class_pace=0.03)
