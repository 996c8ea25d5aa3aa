"""Teach the network to fill in hidden cells."""

import hashlib
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from tabstudio.cluster.executor import executor
from tabstudio.device import choose
from tabstudio.model import semantics
from tabstudio.model.losses import target_cosines
from tabstudio.model.model import Model
from tabstudio.model.settings import Pretraining
from tabstudio.model.setups import TrainingSetup, untrained, usable_columns
from tabstudio.model.starts import from_start, validation_error
from tabstudio.model.training import Trainer
from tabstudio.progress import Progress, part, silent, staged
from tabstudio.table.columns import Column
from tabstudio.table.information import explained_shares
from tabstudio.table.table import Table


def pretrain(
    table: Table,
    settings: Pretraining | None = None,
    *,
    vectors: np.ndarray | None = None,
    progress: Progress = silent,
    checkpoint: str | Path | None = None,
) -> Model:
    """Train a model of `table`.

    `vectors`, one for each of its columns, stand in for the sentence encoder. A run that was stopped goes on from
    the folder `checkpoint` if the table and the settings are the same. With `settings.start`, the model's `info.start`
    says which columns the start knows, and whether it beat starting from nothing.

    >>> model = ts.pretrain(orders, ts.Pretraining(encoder="none", epochs=1))
    >>> model.columns == orders.columns
    True
    """
    settings = settings or Pretraining()
    usable = usable_columns(table)
    folder = Path(checkpoint) if checkpoint else None
    if settings.start:
        return _better_start(table, settings, vectors, progress, folder)
    if vectors is None:
        descriptions = description_vectors(usable, settings.encoder, progress)
    else:
        descriptions = vectors[[table.names.index(name) for name in usable.names]]
    return _train(table, settings, descriptions, progress, folder)


def description_vectors(usable: Table, encoder: str, progress: Progress) -> np.ndarray:
    """One for each column, as the first stage of a training run."""
    progress(0, "Reading the descriptions")
    return semantics.embed([column.meaning for column in usable.columns], encoder, part(progress, 0, 0.01))


def _better_start(
    table: Table, settings: Pretraining, vectors: np.ndarray | None, progress: Progress, folder: Path | None
) -> Model:
    """Train from the start and from nothing, and keep the model that does better on the rows that both held back."""
    progress(0, "Matching the columns with those of the start")
    setup = from_start(table, settings)
    start, outcome = setup.model.copy(), setup.model.info.start
    assert outcome
    if settings.epochs == 0:
        return replace(_train(table, settings, setup, progress, folder), start=start)
    settings = replace(settings, minutes=settings.minutes and max(0.01, settings.minutes / 2))
    with_start = _train(table, settings, setup, part(progress, 0, 0.5), folder)
    to_compare = staged(part(progress, 0.5, 1), "Pretraining from nothing too, to see which start is better")
    without = pretrain(table, replace(settings, start=None), vectors=vectors, progress=to_compare, checkpoint=folder)
    error, error_without = (validation_error(model, setup.train, setup.valid) for model in (with_start, without))
    outcome = replace(outcome, error=error, error_without=error_without)
    winner = with_start if outcome.has_won else without
    return Model(replace(winner.info, start=outcome), winner.network, start)


def _train(
    table: Table, settings: Pretraining, start: TrainingSetup | np.ndarray, progress: Progress, folder: Path | None
) -> Model:
    """Here or on the cluster. `folder` is for checkpoints."""
    checkpoint = None
    if folder:
        folder.mkdir(exist_ok=True)
        checkpoint = folder / _checkpoint_name(table.varied(), settings)
    return executor.get().train(partial(train_from, table, settings, start), settings.device, progress, checkpoint)


def _checkpoint_name(usable: Table, settings: Pretraining) -> str:
    """Stored checkpoints are found by this name, so it must stay the same from version to version."""
    columns = ", ".join(map(_as_in_format_1, usable.columns))
    run = f"({usable.fingerprint()!r}, ({columns}), {settings!r})"
    return f"{hashlib.sha256(run.encode()).hexdigest()[:16]}.safetensors"


def _as_in_format_1(column: Column) -> str:
    """Its `repr` without the fields that have been added since."""

    def listed(thing: object, names: str) -> str:
        return ", ".join(f"{name}={getattr(thing, name)!r}" for name in names.split())

    spelling = listed(column.spelling, "decimal places dates utc merged")
    return f"Column({listed(column, 'name kind description included missing')}, spelling=Spelling({spelling}))"


def train_from(
    table: Table, settings: Pretraining, start: TrainingSetup | np.ndarray, progress: Progress, checkpoint: Path | None
) -> Model:
    """`start` is a model to train, or description vectors for a new one, whose size depends on the device here."""
    device = choose(settings.device)
    setup = start if isinstance(start, TrainingSetup) else untrained(table, settings, start, device)
    network = setup.model.network.to(device)
    objective = setup.objective(target_cosines(explained_shares(setup.train, settings.seed)))
    if len(setup.train) + len(setup.valid) < len(table):
        objective.stage = f"Pretraining on a sample of {len(setup.train):,} rows"
    state = Trainer(network, objective, setup.schedule, settings.seed).run(progress, settings.minutes, checkpoint)
    return Model(replace(setup.model.info, history=state.history, snapshots=state.snapshots), network.eval())
