"""Train a causal network: every cell of a row is predicted from those before it."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from tabstudio.cluster.executor import executor
from tabstudio.device import choose, send
from tabstudio.model.causal.network import CausalNetwork
from tabstudio.model.encoding import Cells, Encoded
from tabstudio.model.losses import Losses
from tabstudio.model.model import Model, batches
from tabstudio.model.network import Network
from tabstudio.model.pretraining import description_vectors
from tabstudio.model.settings import WIDE_FROM_ROWS, Pretraining, Schedule, Shape
from tabstudio.model.setups import untrained, usable_columns
from tabstudio.model.training import Trainer
from tabstudio.progress import Progress
from tabstudio.table.table import Table

ANY_ORDER_SHARE = 0.2  # of the training rows, so that any cells can be given
TRAINING_LENGTH = 1.5  # times that of pretraining
CLASS_MEMORY = 1.5  # epochs, within which a class's vector forgets what the rows do not repeat
FEWEST_MEMORY_STEPS = 50
WIDE_SHAPE = Shape(layers=3, width=64, heads=4, bins=200)  # a joint draw needs finer detail than a prediction does


class CausalObjective:
    """An `Objective` of whole rows: their negative log likelihood for each cell."""

    stage = "Training the network"

    def __init__(self, model: Model, train: Encoded, valid: Encoded) -> None:
        self.row_count = len(train)
        self.cells = train.to(model.device)
        self.valid = valid
        self.losses = Losses(model.coders, model.info.settings).to(model.device)
        self.usual_turns = model.network.get_buffer("orders").cpu().numpy().argsort(1)

    def loss(self, network: Network, rows: np.ndarray, done: float, rng: np.random.Generator) -> torch.Tensor:
        """Of these training rows, most of them in one of the network's own orders."""
        turns = rng.choice(self.usual_turns, len(rows))
        is_shuffled = rng.random(len(rows)) < ANY_ORDER_SHARE
        turns[is_shuffled] = rng.permuted(turns[is_shuffled], axis=1)
        return self._cell_losses(network, self.cells[send(rows, network.device)], turns).mean()

    def evaluate(self, network: Network, done: float) -> dict[str, float]:
        """The "validation" loss, in the network's own orders."""
        turns = np.resize(self.usual_turns, self.valid.codes.shape)
        losses = [
            self._cell_losses(network, self.valid[batch].to(network.device), turns[batch])
            for batch in batches(len(turns), len(self.losses.coders))
        ]
        return {"validation": float(torch.cat(losses).mean())}

    def _cell_losses(self, network: Network, cells: Cells, turns: np.ndarray) -> torch.Tensor:
        assert isinstance(network, CausalNetwork)
        representation = network.in_turn(cells, send(turns, network.device))
        return self.losses.of_pass(network, representation, cells, np.ones(turns.shape, bool)).total


def train_causal(table: Table, settings: Pretraining, progress: Progress) -> Model:
    """Here or on the cluster."""
    descriptions = description_vectors(usable_columns(table), settings.encoder, progress)
    return executor.get().train(partial(_train, table, settings, descriptions), settings.device, progress, None)


def _train(
    table: Table, settings: Pretraining, descriptions: np.ndarray, progress: Progress, checkpoint: Path | None
) -> Model:
    device = choose(settings.device)
    shape = WIDE_SHAPE if len(table) >= WIDE_FROM_ROWS else None
    model, train, valid, usual = untrained(table, settings, descriptions, device, shape, network_class=CausalNetwork)
    network = model.network.to(device)
    objective = CausalObjective(model, model.encode(train), model.encode(valid))
    trainer = Trainer(network, objective, _schedule(usual, settings, len(train)), settings.seed)
    state = trainer.run(progress, checkpoint=checkpoint)
    return Model(replace(model.info, history=state.history), network.eval())


def _schedule(usual: Schedule, settings: Pretraining, rows: int) -> Schedule:
    """With the same cells before it time and again, a cell is soon learned by heart, so the classes' vectors decay."""
    steps = usual.steps if settings.epochs else int(TRAINING_LENGTH * usual.steps)
    memory_steps = max(FEWEST_MEMORY_STEPS, CLASS_MEMORY * rows / usual.batch)
    return replace(usual, steps=steps, class_decay=1 / (usual.learning_rate * memory_steps))
