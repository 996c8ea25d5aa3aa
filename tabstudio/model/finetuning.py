"""Turn a pretrained model towards one target column."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from tabstudio.cluster.executor import executor
from tabstudio.device import choose
from tabstudio.errors import InputError
from tabstudio.model.encoding import RANK, Coder, Encoded, encode
from tabstudio.model.guidance import guided_objective
from tabstudio.model.inheriting import with_coder
from tabstudio.model.model import Model, fingerprint
from tabstudio.model.settings import FEW_LABELS, Finetuning, Schedule, epoch_cost
from tabstudio.model.setups import MIN_ROWS, hold_back
from tabstudio.model.student import StudentObjective, student_schedule
from tabstudio.model.target_objective import TargetObjective
from tabstudio.model.training import Trainer
from tabstudio.progress import Progress, silent
from tabstudio.table.bins.labels import UNKNOWN, LabelBins
from tabstudio.table.columns import Column
from tabstudio.table.table import Table
from tabstudio.table.targets import as_target

FOLDS = 5
PRIOR_ROWS = 20  # a label's target statistic is shrunk as if it had this many more rows, at the overall mean


def finetune(
    model: Model, table: Table, target: str, settings: Finetuning | None = None, *, progress: Progress = silent
) -> Model:
    """A copy of `model`, trained to predict `target`, which may be a column that it has not learned.

    Rows without a value in `target` help too, if few have one.

    >>> model = ts.pretrain(orders, ts.Pretraining(encoder="none", epochs=1))
    >>> tuned = ts.finetune(model, orders, "returned", ts.Finetuning(tuning_epochs=1))
    >>> ts.predict(tuned, orders).names
    ['prediction', 'p_no', 'p_yes']
    """
    settings = settings or Finetuning()
    work = partial(_finetune, model.copy(), table, target, settings)
    return executor.get().train(work, settings.device, progress, None)


def _finetune(
    model: Model, table: Table, target: str, settings: Finetuning, progress: Progress, checkpoint: Path | None
) -> Model:
    held_back = model.held_back(table)
    table, column = as_target(table, target, settings.task)
    labelled = np.flatnonzero(table.recorded(column.name))
    if len(labelled) < MIN_ROWS:
        raise InputError(
            f'Fine-tuning needs {MIN_ROWS} rows with a value in "{target}", and there are {len(labelled)}.'
        )
    if not _can_encode(model, column, table.rows[column.name]):
        model = with_coder(model, Coder.fit(column, table.rows[column.name], model.info.shape.bins), settings.seed)
    model.network.to(choose(settings.device))
    position = model.position(column.name)

    objective: TargetObjective
    if len(labelled) < FEW_LABELS:
        progress(0, f"Learning from the {len(labelled):,} rows that have {column.name}")
        schedule = student_schedule(model, len(table), settings)
        objective = StudentObjective.taught(model, table, position, schedule, settings.seed)
        # The teacher has seen every label, so no labelled row is left to judge the target by.
        valid_rows = hold_back(len(table), settings.seed)[1] if held_back is None else held_back
    else:
        valid_rows = _validation_rows(labelled, held_back, settings.seed)
        train_rows = np.random.default_rng(settings.seed).permutation(np.setdiff1d(labelled, valid_rows))
        train_table = table.take(train_rows[: model.info.settings.max_rows])
        model, train = _with_target_statistics(model, train_table, position, settings.seed)
        valid = encode(model.coders, table.take(valid_rows))
        objective = guided_objective(model, position, train, valid, settings.seed, progress)
        schedule = _schedule(model, len(train), settings)

    state = Trainer(model.network, objective, schedule, settings.seed).run(progress, checkpoint=checkpoint)
    info = replace(
        model.info,
        target=column.name,
        history=state.history,
        snapshots=state.snapshots,
        fingerprint=fingerprint(table, model.names),
        held_back=valid_rows.tolist(),
    )
    return Model(info, model.network.eval(), model.start)


def _can_encode(model: Model, column: Column, values: pd.Series) -> bool:
    """Whether the model has a coder for the target that still serves: the task is the same, and no label is new."""
    coder = dict(zip(model.names, model.coders)).get(column.name)
    if coder is None or column.is_label != coder.column.is_label:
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
    return replace(model, info=replace(model.info, coders=tuple(coders))), data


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
