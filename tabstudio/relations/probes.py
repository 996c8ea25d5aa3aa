"""Experiments over many passes: the batch audit, each cell's influence, and permutation importance."""

import numpy as np
import pandas as pd
import torch

from tabstudio.device import send
from tabstudio.model.encoding import Encoded
from tabstudio.model.model import Model
from tabstudio.relations.dependence import coarse_chances, unseen_rows
from tabstudio.relations.lab import relative_change
from tabstudio.table.bins import coarse_classes
from tabstudio.table.table import Table

PAIRS, VALUES, CONTROL = "Pairs reordered", "Values shuffled", "Control: pairs reordered, positions added"


@torch.inference_mode()
def audit(model: Model, table: Table, rows: int = 200, permutations: int = 3) -> pd.DataFrame:
    """The change in the Unit token, for each `experiment`, row and permutation.

    The control adds a vector for each slot, as an ordinary Transformer does. It must change, or the audit is blind.
    """
    network, device, rng = model.network, model.device, np.random.default_rng(0)
    data, count = model.encode(table.sample(rows)), len(model.coders)
    columns, masked = torch.arange(count, device=device), send(~data.known, device)
    values = network.value_tokens(data.to(device), columns)
    positions = send(rng.normal(0, float(values.std()), values.shape[1:]).astype(np.float32), device)

    def unit(tokens: torch.Tensor, order: torch.Tensor) -> np.ndarray:
        return network.read(tokens, masked[:, order], order).unit.cpu().numpy()

    plain, placed, changes = unit(values, columns), unit(values + positions, columns), []
    for _ in range(permutations):
        cycle, moved = rng.permutation(count), np.empty(count, int)
        moved[cycle] = np.roll(cycle, 1)  # no slot keeps its column
        order = send(moved, device)
        changes += [
            pd.DataFrame({"experiment": name, "change": relative_change(before, after)})
            for name, before, after in (
                (PAIRS, plain, unit(values[:, order], order)),
                (VALUES, plain, unit(values[:, order], columns)),
                (CONTROL, placed, unit(values[:, order] + positions, order)),
            )
        ]
    return pd.concat(changes, ignore_index=True)


def influence(model: Model, row: Table, target: str) -> tuple[str, pd.Series]:
    """What is measured, and how much each cell adds to it, as against hiding that cell."""
    position, count = model.position(target), len(model.coders)
    coder = model.coders[position]
    # The pass that hides the target alone is the one that sees every other cell.
    answer = model.ask_column(model.encode(row)[np.zeros(count, int)], position, np.eye(count, dtype=bool))
    if coder.bins.type == "labels":
        chances = coder.bins.label_chances(answer.chances)
        best = int(chances[position].argmax())
        measure, values = f"chance that {target} is {coder.bins.labels[best]}", chances[:, best]
    else:
        measure, values = (
            f"expected {target}" + " in days" * coder.column.is_time,
            answer.mean / (86_400 if coder.column.is_time else 1),
        )
    return measure, pd.Series(values[position] - values, model.names).drop(model.names[position])


def importance(model: Model, table: Table, target: str) -> pd.DataFrame:
    """The `rise` in held-out log loss on the target when a column is shuffled, with its standard `error`."""
    position, rng = model.position(target), np.random.default_rng(0)
    data = model.encode(unseen_rows(model, table))[: int(np.clip(2e5 / len(model.coders) ** 2, 30, 1_000))]
    groups = coarse_classes(model.coders[position].bins)

    def losses(rows: Encoded) -> np.ndarray:
        chances = coarse_chances(model.ask_column(rows, position), groups)
        return -np.log(chances[np.arange(len(rows)), groups[data.codes[:, position]]] + 1e-4)

    before, found = losses(data), {}
    for column, name in enumerate(model.names):
        if column != position:
            rows = np.tile(np.arange(len(data))[:, None], len(model.coders))
            rows[:, column] = rng.permutation(len(data))
            rises = losses(data[rows, np.arange(len(model.coders))]) - before
            found[name] = rises.mean(), rises.std() / len(rises) ** 0.5
    return pd.DataFrame(found, index=["rise", "error"]).T.sort_values("rise", ascending=False)
