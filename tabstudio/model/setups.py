"""A model that is yet to be trained, with its rows and its schedule."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from tabstudio.errors import InputError
from tabstudio.model import semantics
from tabstudio.model.encoding import Coder
from tabstudio.model.masked_objective import MaskedObjective
from tabstudio.model.model import Model, ModelInfo, fingerprint
from tabstudio.model.network import Network, seeded_network
from tabstudio.model.settings import Pretraining, Schedule, Shape, plan
from tabstudio.table.table import Table

MIN_ROWS = 10
MAX_HELD_BACK = 2_000
FEW_ROWS = 400  # cannot fill as many bins as a shape may have


class TrainingSetup(NamedTuple):
    """A model that is yet to be trained on a table, with the rows and the schedule to train it."""

    model: Model
    train: Table
    valid: Table
    schedule: Schedule

    def objective(self, cosines: np.ndarray | None = None) -> MaskedObjective:
        """On the device where the model is now."""
        return MaskedObjective(self.model, self.model.encode(self.train), self.model.encode(self.valid), cosines)


def untrained(
    table: Table,
    settings: Pretraining,
    descriptions: np.ndarray,
    device: torch.device,
    shape: Shape | None = None,
    is_shared: bool = False,
    padding: Mapping[str, pd.Series] | None = None,
    network_class: type[Network] = Network,
) -> TrainingSetup:
    """A model on the CPU that knows the columns' statistics and nothing else. It is planned for `device`.

    `descriptions` has a vector for each of the `usable_columns`. `is_shared` asks for the form that tables can share.
    `padding` has more values for some columns, which count in their bins and labels.
    """
    usable, padding = usable_columns(table), padding or {}
    train_rows, valid_rows = hold_back(len(table), settings.seed)
    train = usable.take(train_rows[: settings.max_rows])
    own_shape, schedule = plan(settings, len(train), len(usable.columns), device.type == "cuda")
    shape = shape or own_shape
    coders = []
    for column in usable.columns:
        values = pd.concat([train.rows[column.name], padding.get(column.name)], ignore_index=True)
        bins = min(own_shape.bins, shape.bins) if len(values) < FEW_ROWS else shape.bins
        coders.append(Coder.fit(column, values, bins))
    label_vectors = semantics.label_vectors(coders, settings.encoder) if is_shared else None
    network = seeded_network(tuple(coders), descriptions, settings, shape, label_vectors, settings.seed, network_class)
    info = ModelInfo(
        table.columns, tuple(coders), settings, shape, fingerprint(table, usable.names), valid_rows.tolist()
    )
    return TrainingSetup(Model(info, network), train, usable.take(valid_rows), schedule)


def hold_back(size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Training rows and validation rows, both shuffled."""
    order = np.random.default_rng(seed).permutation(size)
    count = int(np.clip(size // 10, 2, MAX_HELD_BACK))
    return order[count:], order[:count]


def usable_columns(table: Table) -> Table:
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
