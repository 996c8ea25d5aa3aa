"""The optimisation loop that pretraining and fine-tuning share."""

import copy
import json
import math
import time
from collections import defaultdict
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import torch
from torch import nn

from tabstudio import system
from tabstudio.device import fast_precision, unless_out_of_memory
from tabstudio.model.losses import Losses
from tabstudio.model.network import Network, with_every_kind
from tabstudio.model.process_group import ProcessGroup
from tabstudio.model.settings import Schedule
from tabstudio.model.soap import Soap
from tabstudio.progress import Progress
from tabstudio.storage import documents, formats
from tabstudio.storage.tensors import load_tensors, save_tensors

EVALUATIONS = 20  # in a whole run
FEWEST_STEPS = 8  # between evaluations, which would otherwise use up a short run or a small time budget
PATIENCE = 6  # evaluations
EARLIEST_STOP = 0.3  # of the run
WARM_UP = 0.1  # of the run
AVERAGED_SHARE = 12  # the running average leans on the last twelfth of the steps


class Objective(Protocol):
    """What a network is trained for, and on which rows."""

    row_count: int
    stage: str  # as progress reports name it
    losses: Losses  # has weights and statistics of its own to train and to save

    def loss(self, network: Network, rows: np.ndarray, done: float, rng: np.random.Generator) -> torch.Tensor:
        """The loss on these training rows, when the share `done` of the run is over."""

    def evaluate(self, network: Network, done: float) -> dict[str, float]:
        """Figures on fixed rows and masks. The weights with the lowest "validation" are kept."""


@dataclass
class TrainingState:
    """How far a run has come. A checkpoint stores these fields by name."""

    step: int = 0
    seconds: float = 0.0
    pieces: int = 1  # a batch that does not fit in memory is run in this many parts
    history: list[dict[str, float]] = field(default_factory=list)  # the figures of each evaluation
    snapshots: list[list[list[float]]] = field(default_factory=list)  # the feature tokens at each

    @property
    def evaluations_since_best(self) -> int:
        """Zero if the latest validation loss is the lowest."""
        best = int(np.nanargmin([point["validation"] for point in self.history]))
        return len(self.history) - 1 - best


def rate_factor(done: float) -> float:
    """The learning rate as a share of its peak: a linear warm-up, and then a cosine decay."""
    if done < WARM_UP:
        return done / WARM_UP
    decayed = min(1, (done - WARM_UP) / (1 - WARM_UP))
    return (1 + math.cos(math.pi * decayed)) / 2


def _parameter_groups(parameters: dict[str, nn.Parameter], schedule: Schedule) -> list[dict[str, Any]]:
    """For the optimiser. Value embeddings have a learning rate of their own, and vectors have no weight decay."""
    groups: dict[tuple[float, float], list[nn.Parameter]] = defaultdict(list)
    for name, parameter in parameters.items():
        factor = schedule.embedding_rate_factor if name.startswith("classes.") else 1.0
        weight_decay = schedule.weight_decay if parameter.dim() > 1 else 0.0
        if schedule.class_decay and name.endswith((".own", ".free")):
            weight_decay = schedule.class_decay
        groups[factor, weight_decay].append(parameter)
    return [
        {"params": members, "peak_lr": factor * schedule.learning_rate, "weight_decay": weight_decay}
        for (factor, weight_decay), members in groups.items()
    ]


class Trainer:
    """Trains a network in place. It validates a running average of the weights, which is steadier than they are."""

    def __init__(self, network: Network, objective: Objective, schedule: Schedule, seed: int) -> None:
        self.objective = objective
        self.schedule = schedule
        self.seed = seed
        self.state = TrainingState()
        self.processes = ProcessGroup.current()
        self.network = network
        self.average = copy.deepcopy(network)
        self.best = copy.deepcopy(network)

        named = [*network.named_parameters(), *objective.losses.named_parameters()]
        trainable = {name: parameter for name, parameter in named if parameter.requires_grad}
        self.parameters = list(trainable.values())
        for parameter in self.parameters:
            parameter.grad = torch.zeros_like(parameter)
        groups = _parameter_groups(trainable, schedule)
        self.optimizer = torch.optim.AdamW(groups, schedule.learning_rate, betas=(0.9, 0.98), fused=True)
        matrices = [module.weight for module in network.modules() if isinstance(module, nn.Linear)]
        self.soap = Soap(self.optimizer, matrices if schedule.is_preconditioned else [], self.processes)

        self._weights = [parameter.data for parameter in network.parameters()]
        self._averaged_weights = [parameter.data for parameter in self.average.parameters()]
        self._shuffled_epoch = -1
        self._shuffled_rows = np.empty(0, int)

    def run(self, progress: Progress, minutes: float | None = None, checkpoint: Path | None = None) -> TrainingState:
        """Train until the schedule or the time is over or validation stalls, and keep the best weights."""
        if checkpoint and checkpoint.exists():
            self._resume(checkpoint)
        system.reuse_freed_memory()
        state = self.state
        start = time.monotonic() - state.seconds
        for point in state.history:
            progress(point["done"], self.objective.stage, **point)
        while True:
            state.seconds = time.monotonic() - start
            done = self._share_done(minutes)
            if self._is_evaluation_due(done):
                progress(done, self.objective.stage, **self._evaluate(done))
                if checkpoint:
                    self._save(checkpoint)
            elif state.step % 10 == 0:
                progress(done, self.objective.stage)
            has_stalled = done > EARLIEST_STOP and state.evaluations_since_best >= PATIENCE
            if done == 1 or has_stalled:
                break
            self._step(done)
        self.network.load_state_dict(self.best.state_dict())
        self.network.zero_grad()
        return state

    def _share_done(self, minutes: float | None) -> float:
        """Of the steps, or of the time budget if that is further on."""
        of_steps = self.state.step / self.schedule.steps if self.schedule.steps else 1
        if not minutes:
            return of_steps
        of_time = self.state.seconds / 60 / minutes
        return self.processes.broadcast(min(1, max(of_steps, of_time)))

    def _is_evaluation_due(self, done: float) -> bool:
        if not self.state.history:
            return True
        last = self.state.history[-1]
        last_step = round(last["epoch"] * self.objective.row_count / self.schedule.batch)
        is_next_interval = int(done * EVALUATIONS) > int(last["done"] * EVALUATIONS)
        return is_next_interval and (self.state.step - last_step >= FEWEST_STEPS or done == 1)

    def _batch_rows(self) -> np.ndarray:
        """This process's rows for the present step."""
        batch = self.schedule.batch
        epoch, place = divmod(self.state.step, self.objective.row_count // batch)
        if epoch != self._shuffled_epoch:
            self._shuffled_epoch = epoch
            self._shuffled_rows = np.random.default_rng([self.seed, 0, epoch]).permutation(self.objective.row_count)
        return self.processes.own_share(self._shuffled_rows[place * batch : (place + 1) * batch])

    def _step(self, done: float) -> None:
        self._compute_gradients(self._batch_rows(), done)
        self.processes.average_gradients(self.parameters)
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak_lr"] * rate_factor(done + 0.5 / self.schedule.steps)
        nn.utils.clip_grad_norm_(self.parameters, 1.0, foreach=self.network.device.type != "mps")
        self.state.step += 1
        self.soap.step(self.state.step)
        torch._foreach_lerp_(self._averaged_weights, self._weights, min(1, AVERAGED_SHARE / self.state.step))

    def _compute_gradients(self, rows: np.ndarray, done: float) -> None:
        """If memory runs out, start again with the batch in twice as many pieces."""
        state = self.state
        accumulate = partial(self._accumulate_gradients, rows, done)
        while not unless_out_of_memory(accumulate, can_shrink=2 * state.pieces <= len(rows)):
            state.pieces *= 2

    def _accumulate_gradients(self, rows: np.ndarray, done: float) -> bool:
        # Every draw follows from the seed and the step, so a resumed run repeats an unbroken one.
        rng = np.random.default_rng([self.seed, 1 + self.processes.rank, self.state.step])
        self.optimizer.zero_grad()
        for piece in np.array_split(rows, self.state.pieces):
            with fast_precision(self.network.device):
                loss = self.objective.loss(self.network, piece, done, rng)
            (loss / self.state.pieces).backward()
        return True

    def _evaluate(self, done: float) -> dict[str, float]:
        """Add a point to the history, and keep the averaged weights if they are the best so far."""
        with torch.no_grad():
            figures = self.processes.broadcast(self.objective.evaluate(self.average, done))
            snapshot = self.average.feature_tokens().cpu().double().round(decimals=3).tolist()
        epoch = self.state.step * self.schedule.batch / self.objective.row_count
        point = {"done": done, "epoch": epoch} | figures
        self.state.history.append(point)
        self.state.snapshots.append(snapshot)
        if self.state.evaluations_since_best == 0:
            self.best.load_state_dict(self.average.state_dict())
        return point

    def _stored_modules(self) -> nn.ModuleDict:
        """By the prefixes that their tensors have in a checkpoint."""
        return nn.ModuleDict(
            {"now": self.network, "mean": self.average, "best": self.best, "lesson": self.objective.losses}
        )

    def _save(self, path: Path) -> None:
        tensors = self._stored_modules().state_dict()
        for number, moments in self.optimizer.state_dict()["state"].items():
            for name, tensor in moments.items():
                tensors[f"adam.{number}.{name}"] = tensor
        notes = {"record": json.dumps(asdict(self.state)), "version": str(formats.VERSION)}
        save_tensors(tensors, path, notes)

    def _resume(self, path: Path) -> None:
        with documents.undamaged("checkpoint", path):
            tensors, notes = load_tensors(path)
            self.state = TrainingState(**json.loads(notes["record"]))
            # The run may have been planned with more steps.
            self.state.step = min(self.state.step, round(self.state.history[-1]["done"] * self.schedule.steps))
            weights = {}
            moments: dict[int, dict[str, torch.Tensor]] = defaultdict(dict)
            for key, tensor in tensors.items():
                if key.startswith("adam."):
                    _, number, name = key.split(".")
                    moments[int(number)][name] = tensor
                else:
                    weights[key] = tensor
            self._stored_modules().load_state_dict(weights)
            self._load_moments(moments)

    def _load_moments(self, moments: dict[int, dict[str, torch.Tensor]]) -> None:
        """Adam's, by the number of their parameter. They may have been stored when there were fewer kinds."""
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        if self.network.kind in self.optimizer.state:  # there are none before the first step
            kind_moments = self.optimizer.state[self.network.kind]
            for name in ("exp_avg", "exp_avg_sq"):
                kind_moments[name] = with_every_kind(kind_moments[name])
