"""Teach the network to fill in hidden cells."""

import hashlib
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from tabstudio.cluster.executor import executor
from tabstudio.device import choose
from tabstudio.errors import InputError
from tabstudio.model import semantics
from tabstudio.model.base import Base, load_base
from tabstudio.model.encoding import Coder
from tabstudio.model.losses import target_cosines
from tabstudio.model.masked_objective import MaskedObjective
from tabstudio.model.model import Model, ModelInfo, fingerprint
from tabstudio.model.network import Network
from tabstudio.model.settings import Pretraining, Schedule, Shape, plan
from tabstudio.model.training import Trainer
from tabstudio.progress import Progress, part, silent
from tabstudio.storage import documents
from tabstudio.table.columns import Column
from tabstudio.table.information import explained_shares
from tabstudio.table.table import Table

MIN_ROWS = 10
MAX_HELD_BACK = 2_000


class TrainingSetup(NamedTuple):
    """A model that is yet to be trained on a table, with the rows and the schedule to train it."""

    model: Model
    train: Table
    valid: Table
    schedule: Schedule

    def objective(self, cosines: np.ndarray | None = None) -> MaskedObjective:
        """On the device where the model is now."""
        return MaskedObjective(self.model, self.model.encode(self.train), self.model.encode(self.valid), cosines)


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
    the folder `checkpoint` if the table and the settings are the same.

    >>> model = ts.pretrain(orders, ts.Pretraining(encoder="none", epochs=1))
    >>> model.columns == orders.columns
    True
    """
    settings = settings or Pretraining()
    usable = _usable(table)
    start: TrainingSetup | np.ndarray
    if settings.start:
        progress(0, "Reading the descriptions and labels")
        start = _from_base(table, settings, load_base(settings.start))
    elif vectors is None:
        start = _description_vectors(table, settings, part(progress, 0, 0.01))
    else:
        start = vectors
    checkpoint_file = None
    if checkpoint:
        Path(checkpoint).mkdir(exist_ok=True)
        checkpoint_file = Path(checkpoint) / _checkpoint_name(usable, settings)
    work = partial(train_from, table, settings, start)
    return executor.get().train(work, settings.device, progress, checkpoint_file)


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
    """`start` is a model from a base, or description vectors for a new one, whose size depends on the device here."""
    setup = start if isinstance(start, TrainingSetup) else untrained(table, settings, start)
    network = setup.model.network.to(choose(settings.device))
    objective = setup.objective(target_cosines(explained_shares(setup.train, settings.seed)))
    if len(setup.train) + len(setup.valid) < len(table):
        objective.stage = f"Pretraining on a sample of {len(setup.train):,} rows"
    state = Trainer(network, objective, setup.schedule, settings.seed).run(progress, settings.minutes, checkpoint)
    return Model(replace(setup.model.info, history=state.history, snapshots=state.snapshots), network.eval())


def untrained(
    table: Table,
    settings: Pretraining,
    vectors: np.ndarray | None = None,
    shared_shape: Shape | None = None,
    device: torch.device | None = None,
) -> TrainingSetup:
    """A model that knows the columns' statistics and nothing else.

    `shared_shape` asks for the form that tables can share, in that shape.
    """
    usable = _usable(table)
    device = device or choose(settings.device)
    if vectors is None:
        descriptions = _description_vectors(usable, settings)
    else:
        descriptions = vectors[[table.names.index(name) for name in usable.names]]
    train_rows, valid_rows = hold_back(len(table), settings.seed)
    train = usable.take(train_rows[: settings.max_rows])

    own_shape, schedule = plan(settings, len(train), len(usable.columns), device.type == "cuda")
    shape = shared_shape or own_shape
    bins = min(own_shape.bins, shape.bins) if len(train) < 400 else shape.bins  # few rows cannot fill many bins
    coders = tuple(Coder.fit(column, train.rows[column.name], bins) for column in usable.columns)
    label_vectors = semantics.label_vectors(coders, settings.encoder) if shared_shape else None
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        network = Network(coders, descriptions, settings, shape, label_vectors).to(device)
    info = ModelInfo(table.columns, coders, settings, shape, fingerprint(table, usable.names), valid_rows.tolist())
    return TrainingSetup(Model(info, network), train, usable.take(valid_rows), schedule)


def _from_base(table: Table, settings: Pretraining, base: Base) -> TrainingSetup:
    shape = base.info.shape
    settings = replace(base.compatible_settings(settings), size="large" if shape.width > 64 else "laptop")
    setup = untrained(table, settings, shared_shape=shape, device=torch.device("cpu"))
    network = setup.model.network
    with documents.undamaged("base model", settings.start):
        network.load_state_dict(network.state_dict() | base.weights)
    return setup


def hold_back(size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Training rows and validation rows, both shuffled."""
    order = np.random.default_rng(seed).permutation(size)
    count = int(np.clip(size // 10, 2, MAX_HELD_BACK))
    return order[count:], order[:count]


def _usable(table: Table) -> Table:
    """The columns to model, if the table has enough to learn from."""
    usable = table.varied()
    if len(usable.columns) < 2:
        raise InputError(
            f"Pretraining needs at least two columns of numbers, labels or dates that vary, and there are "
            f"{len(usable.columns)}. Correct the kinds, or include more columns."
        )
    if len(table) < MIN_ROWS:
        raise InputError(f"Pretraining needs at least {MIN_ROWS} rows, and the table has {len(table)}.")
    return usable


def _description_vectors(table: Table, settings: Pretraining, progress: Progress = silent) -> np.ndarray:
    progress(0, "Reading the descriptions")
    return semantics.embed([column.meaning for column in table.columns], settings.encoder, progress)
