"""Experiments over many passes: the batch audit, each cell's influence, and permutation importance."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from tabstudio.device import send
from tabstudio.model.encoding import Encoded
from tabstudio.model.model import Model
from tabstudio.relations.dependence import coarse_chances, log_losses, unseen_rows
from tabstudio.relations.lab import TOLERANCE, relative_change
from tabstudio.table.bins import coarse_classes
from tabstudio.table.bins.labels import LabelBins
from tabstudio.table.kinds.base import DAY
from tabstudio.table.table import Table

# The audit's experiments.
PAIRS = "Pairs reordered"
VALUES = "Values shuffled"
CONTROL = "Control: pairs reordered, positions added"

IMPORTANCE_CELL_BUDGET = 2e5


class AuditCount(NamedTuple):
    """In how many of an experiment's passes the Unit token changed."""

    experiment: str
    changed: int
    passes: int


class Influence(NamedTuple):
    """How much each cell of a row adds to a measure of the prediction, as against hiding that cell."""

    measure: str  # such as "expected price"
    changes: pd.Series  # by column name


@torch.inference_mode()
def audit(model: Model, table: Table, rows: int = 200, permutations: int = 3) -> pd.DataFrame:
    """The `change` in the Unit token, for each `experiment`, row and permutation.

    The control adds a vector for each slot, as an ordinary Transformer does. It must change, or the audit is blind.
    """
    device = model.device
    rng = np.random.default_rng(0)
    data = model.encode(table.sample(rows))
    masked = send(~data.known, device)
    columns = torch.arange(len(model.coders), device=device)
    values = model.network.value_tokens(data.to(device), columns)
    positions = send(rng.normal(0, float(values.std()), values.shape[1:]).astype(np.float32), device)

    def units(tokens: torch.Tensor, order: torch.Tensor) -> np.ndarray:
        return model.network.represent(tokens, masked[:, order], order).unit.cpu().numpy()

    plain = units(values, columns)
    with_positions = units(values + positions, columns)
    frames = []
    for _ in range(permutations):
        order = send(_derangement(len(columns), rng), device)
        changes = {
            PAIRS: relative_change(plain, units(values[:, order], order)),
            VALUES: relative_change(plain, units(values[:, order], columns)),
            CONTROL: relative_change(with_positions, units(values[:, order] + positions, order)),
        }
        frames += [pd.DataFrame({"experiment": name, "change": change}) for name, change in changes.items()]
    return pd.concat(frames, ignore_index=True)


def _derangement(count: int, rng: np.random.Generator) -> np.ndarray:
    """A random order that leaves nothing in its place."""
    cycle = rng.permutation(count)
    order = np.empty(count, int)
    order[cycle] = np.roll(cycle, 1)
    return order


def audit_counts(changes: pd.DataFrame) -> list[AuditCount]:
    """What `audit` found, for each of its experiments."""
    return [
        AuditCount(str(experiment), int((passes["change"] > TOLERANCE).sum()), len(passes))
        for experiment, passes in changes.groupby("experiment", sort=False)
    ]


def influence(model: Model, row: Table, target: str) -> Influence:
    """On the chance of the target's likeliest label, or on its expected value."""
    position = model.position(target)
    coder = model.coders[position]
    count = len(model.coders)
    # Copy i of the row has its cell i hidden. The copy that hides the target alone sees every other cell.
    copies = model.encode(row)[np.zeros(count, int)]
    prediction = model.predict_column(copies, position, masked=np.eye(count, dtype=bool))
    if isinstance(coder.bins, LabelBins):
        chances = coder.bins.label_chances(prediction.chances)
        likeliest = int(chances[position].argmax())
        measure = f"chance that {target} is {coder.bins.labels[likeliest]}"
        values = chances[:, likeliest]
    elif coder.column.is_time:
        measure = f"expected {target} in days"
        values = prediction.mean / DAY
    elif coder.column.type.time_scale:
        measure = f"expected {target} in minutes"
        values = prediction.mean / 60
    else:
        measure = f"expected {target}"
        values = prediction.mean
    changes = pd.Series(values[position] - values, model.names)
    return Influence(measure, changes.drop(model.names[position]))


def strongest_influences(model: Model, row: Table, target: str, count: int = 25) -> Influence:
    """The `count` largest of `influence`, in either direction, the largest first."""
    measure, changes = influence(model, row, target)
    return Influence(measure, changes[changes.abs().nlargest(count).index])


def importance(model: Model, table: Table, target: str) -> pd.DataFrame:
    """The `rise` in held-out log loss on the target when a column is shuffled, with its standard `error`."""
    position = model.position(target)
    count = len(model.coders)
    rng = np.random.default_rng(0)
    most_rows = int(np.clip(IMPORTANCE_CELL_BUDGET / count**2, 30, 1_000))
    data = model.encode(unseen_rows(model, table))[:most_rows]
    bands = coarse_classes(model.coders[position].bins)
    truth = bands[data.codes[:, position]]

    def losses(rows: Encoded) -> np.ndarray:
        return log_losses(coarse_chances(model.predict_column(rows, position), bands), truth)

    intact = losses(data)
    found = {}
    for column, name in enumerate(model.names):
        if column != position:
            rises = losses(_with_shuffled_column(data, column, rng)) - intact
            found[name] = (rises.mean(), rises.std() / len(rises) ** 0.5)
    return pd.DataFrame(found, index=["rise", "error"]).T.sort_values("rise", ascending=False)


def _with_shuffled_column(data: Encoded, column: int, rng: np.random.Generator) -> Encoded:
    row_count, column_count = data.codes.shape
    source_rows = np.tile(np.arange(row_count)[:, None], column_count)
    source_rows[:, column] = rng.permutation(row_count)
    return data[source_rows, np.arange(column_count)]
