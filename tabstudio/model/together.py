"""Pretrain one network over several tables, with no parameter that belongs to a column."""

import copy
import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from tabstudio.cluster.executor import executor
from tabstudio.device import choose
from tabstudio.errors import InputError
from tabstudio.model import semantics
from tabstudio.model.base import Base, BaseInfo
from tabstudio.model.model import Model
from tabstudio.model.network import Network
from tabstudio.model.settings import Pretraining, Schedule, Shape
from tabstudio.model.setups import TrainingSetup, untrained, usable_columns
from tabstudio.model.training import Trainer
from tabstudio.progress import Progress, part, silent
from tabstudio.table.table import Table

ROWS = 20_000  # of each table, at most
TABLES_A_STEP = 3
CELLS_A_TABLE = 600  # in a step
EVALUATED_TABLES = 12
EVALUATED_ROWS = 200  # of each
_LARGE = Shape(layers=6, width=256, heads=8, bins=64)
_LAPTOP = Shape(layers=3, width=64, heads=4, bins=48)


def _rows_a_step(model: Model) -> int:
    return max(8, CELLS_A_TABLE // len(model.coders))


class MultiTableObjective:
    """An `Objective` over the masked objectives of several tables, whose networks are tied to the one in training."""

    stage = "Pretraining on several tables"

    def __init__(self, setups: list[TrainingSetup]) -> None:
        self.objectives = [setup.objective() for setup in setups]
        self.losses = self.objectives[0].losses
        row_counts = np.array([objective.row_count for objective in self.objectives])
        self.row_count = int(row_counts.sum())
        weights = row_counts**0.35  # a small table is seen less often, or it would be learned by heart
        self.shares = weights / weights.sum()

    def loss(self, network: Network, rows: np.ndarray, done: float, rng: np.random.Generator) -> torch.Tensor:
        """The mean over a few tables. It draws the tables and their rows itself, so `rows` is not used."""
        losses = []
        for number in rng.choice(len(self.objectives), TABLES_A_STEP, p=self.shares):
            objective = self.objectives[number]
            objective.model.network.tie_to(network)
            drawn_rows = rng.integers(objective.row_count, size=_rows_a_step(objective.model))
            losses.append(objective.loss(objective.model.network, drawn_rows, done, rng))
        return torch.stack(losses).mean()

    def evaluate(self, network: Network, done: float) -> dict[str, float]:
        """The mean "training" and "validation" losses over some of the tables."""
        stride = math.ceil(len(self.objectives) / EVALUATED_TABLES)
        losses: dict[str, list[float]] = {"training": [], "validation": []}
        for objective in self.objectives[::stride]:
            objective.model.network.tie_to(network)
            for name, rows in objective.evaluation_sets.items():
                losses[name].append(rows.head(EVALUATED_ROWS).mean_loss(objective.losses, objective.model.network))
        return {name: float(np.mean(values)) for name, values in losses.items()}


def pretrain_together(
    tables: Mapping[str, Table], settings: Pretraining | None = None, *, progress: Progress = silent
) -> Base:
    """A base for `Pretraining(start=...)`, from tables by their names. Their columns need have nothing in common.

    >>> places = orders.select(map(orders.column, ["city", "country"]))
    >>> goods = orders.select(map(orders.column, ["category", "price"]))
    >>> ts.pretrain_together({"places": places, "goods": goods}, ts.Pretraining(epochs=2)).save("base")
    >>> model = ts.pretrain(orders, ts.Pretraining(start="base", epochs=0))
    >>> len(ts.predict(model, orders, "total"))
    300
    """
    settings = replace(settings or Pretraining(), residual=False, relation_weight=0, learn_weights=False, start=None)
    if len(tables) < 2:
        raise InputError("Pretraining together needs at least two tables.")
    if settings.head != "bins" or settings.unit != "token" or settings.encoder == semantics.NO_ENCODER:
        raise InputError("Pretraining together needs a sentence encoder, --head bins and --unit token.")
    shape = _LARGE if settings.size == "large" else _LAPTOP
    setups = {}
    for number, (name, table) in enumerate(tables.items()):
        progress(0.05 * number / len(tables), "Reading the descriptions and labels")
        sample = table.sample(min(ROWS, settings.max_rows), settings.seed)
        try:
            meanings = [column.meaning for column in usable_columns(sample).columns]
            descriptions = semantics.embed(meanings, settings.encoder)
            setups[name] = untrained(sample, settings, descriptions, torch.device("cpu"), shape, is_shared=True)
        except InputError as error:
            raise InputError(f'In "{name}": {error}') from error
    work = partial(_train, setups, settings, shape)
    return executor.get().train(work, settings.device, part(progress, 0.05, 1), None)


def _train(
    setups: dict[str, TrainingSetup], settings: Pretraining, shape: Shape, progress: Progress, checkpoint: Path | None
) -> Base:
    models = [setup.model for setup in setups.values()]
    for model in models:
        model.network.to(choose(settings.device)).freeze_columns()
    network = copy.deepcopy(models[0].network)
    objective = MultiTableObjective(list(setups.values()))
    schedule = _schedule(models, objective.row_count, settings, shape)
    state = Trainer(network, objective, schedule, settings.seed).run(progress, settings.minutes, checkpoint)
    weights = {name: parameter.detach().cpu() for name, parameter in network.shared_parameters().items()}
    return Base(BaseInfo(list(setups), settings, shape, state.history, [model.coders for model in models]), weights)


def _schedule(models: list[Model], rows: int, settings: Pretraining, shape: Shape) -> Schedule:
    batch = TABLES_A_STEP * int(np.mean([_rows_a_step(model) for model in models]))
    chosen_steps = (settings.epochs or 0) * rows // batch
    default_steps = int(np.clip(10 * rows / batch, 300, 5_000))
    return Schedule(chosen_steps or default_steps, min(batch, rows), learning_rate=3e-3 * 64 / shape.width)
