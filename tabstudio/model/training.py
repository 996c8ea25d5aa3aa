"""The optimisation loop that pretraining and fine-tuning share."""

import copy
import json
import math
import time
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import safetensors
import torch
from torch import nn

from tabstudio.device import fast_precision
from tabstudio.model.losses import Losses
from tabstudio.model.network import Network
from tabstudio.model.process_group import ProcessGroup
from tabstudio.model.settings import Schedule
from tabstudio.progress import Progress
from tabstudio.storage import documents, formats
from tabstudio.storage.tensors import save_tensors

CHECKS = 20
FEWEST_STEPS = 8  # between checks, which would otherwise use up a short run or a small time budget
PATIENCE = 6
WARM_UP = 0.1


class Lesson(Protocol):
    """What to learn."""

    size: int
    stage: str
    losses: Losses  # has weights and statistics of its own to train and to save

    def loss(self, network: Network, rows: np.ndarray, done: float, rng: np.random.Generator) -> torch.Tensor: ...

    def check(self, network: Network, done: float) -> dict[str, float]:
        """Figures on fixed rows and masks. The weights with the lowest "validation" are kept."""
        ...


@dataclass
class Record:
    step: int = 0
    seconds: float = 0.0
    pieces: int = 1  # a batch that does not fit in memory is run in this many parts
    history: list[dict[str, float]] = field(default_factory=list)
    snapshots: list[list[list[float]]] = field(default_factory=list)

    @property
    def checks_since_best(self) -> int:
        return len(self.history) - 1 - int(np.nanargmin([point["validation"] for point in self.history]))


def rate_factor(done: float) -> float:
    if done < WARM_UP:
        return done / WARM_UP
    return (1 + math.cos(math.pi * min(1, (done - WARM_UP) / (1 - WARM_UP)))) / 2


def _groups(modules: list[nn.Module], schedule: Schedule) -> list[dict[str, Any]]:
    groups: dict[tuple[float, float], list[nn.Parameter]] = {}
    for name, parameter in (pair for module in modules for pair in module.named_parameters() if pair[1].requires_grad):
        pace = schedule.class_pace if name.startswith("classes.") else 1.0
        groups.setdefault((pace, schedule.decay * (parameter.dim() > 1)), []).append(parameter)
    return [{"params": members, "pace": pace, "weight_decay": rate} for (pace, rate), members in groups.items()]


class Trainer:
    """Validates a running average of the weights, which is steadier than the weights themselves."""

    def __init__(self, network: Network, lesson: Lesson, schedule: Schedule, seed: int) -> None:
        self.lesson, self.schedule, self.seed, self.record = lesson, schedule, seed, Record()
        self.network, self.average, self.best = network, copy.deepcopy(network), copy.deepcopy(network)
        self.device, self.team = network.always.device, ProcessGroup.current()
        self.parameters = [p for module in (network, lesson.losses) for p in module.parameters() if p.requires_grad]
        for parameter in self.parameters:
            parameter.grad = torch.zeros_like(parameter)
        groups = _groups([network, lesson.losses], schedule)
        self.optimizer = torch.optim.AdamW(groups, schedule.rate, betas=(0.9, 0.98), fused=True)
        self._pairs = [p.data for p in self.average.parameters()], [p.data for p in network.parameters()]
        self._order = (-1, np.empty(0, int))

    def run(self, progress: Progress, minutes: float | None = None, checkpoint: Path | None = None) -> Record:
        if checkpoint and checkpoint.exists():
            self._resume(checkpoint)
        record, start = self.record, time.monotonic() - self.record.seconds
        for point in record.history:
            progress(point["done"], self.lesson.stage, **point)
        while True:
            record.seconds = time.monotonic() - start
            done = record.step / self.schedule.steps if self.schedule.steps else 1
            done = self.team.agreed(min(1, max(done, record.seconds / 60 / minutes))) if minutes else done
            if self._is_check_due(done):
                progress(done, self.lesson.stage, **self._check(done))
                if checkpoint:
                    self._save(checkpoint)
            elif record.step % 10 == 0:
                progress(done, self.lesson.stage)
            if done == 1 or (done > 0.3 and record.checks_since_best >= PATIENCE):
                break
            self._step(done)
        self.network.load_state_dict(self.best.state_dict())
        self.network.zero_grad()
        return record

    def _is_check_due(self, done: float) -> bool:
        if not self.record.history:
            return True
        last = self.record.history[-1]
        steps = self.record.step - round(last["epoch"] * self.lesson.size / self.schedule.batch)
        return int(done * CHECKS) > int(last["done"] * CHECKS) and (steps >= FEWEST_STEPS or done == 1)

    def _rows(self) -> np.ndarray:
        batch = self.schedule.batch
        epoch, place = divmod(self.record.step, self.lesson.size // batch)
        if epoch != self._order[0]:
            self._order = epoch, np.random.default_rng([self.seed, 0, epoch]).permutation(self.lesson.size)
        rows = self._order[1][place * batch : (place + 1) * batch]
        return np.array_split(np.resize(rows, max(batch, self.team.size)), self.team.size)[self.team.rank]

    def _step(self, done: float) -> None:
        rows, record = self._rows(), self.record
        while True:
            # Every draw follows from the seed and the step, so a resumed run repeats an unbroken one.
            rng = np.random.default_rng([self.seed, 1 + self.team.rank, record.step])
            self.optimizer.zero_grad()
            try:
                for piece in np.array_split(rows, record.pieces):
                    with fast_precision(self.device):
                        loss = self.lesson.loss(self.network, piece, done, rng)
                    (loss / record.pieces).backward()
                break
            except torch.OutOfMemoryError:
                if record.pieces * 2 > len(rows):
                    raise
                record.pieces *= 2
        self.team.average_gradients(self.parameters)
        for group in self.optimizer.param_groups:
            group["lr"] = group["pace"] * self.schedule.rate * rate_factor(done + 0.5 / self.schedule.steps)
        nn.utils.clip_grad_norm_(self.parameters, 1.0, foreach=self.device.type != "mps")
        self.optimizer.step()
        record.step += 1
        torch._foreach_lerp_(*self._pairs, min(1, 12 / record.step))

    def _check(self, done: float) -> dict[str, float]:
        with torch.no_grad():
            point = {"done": done, "epoch": self.record.step * self.schedule.batch / self.lesson.size}
            point |= self.team.agreed(self.lesson.check(self.average, done))
            self.record.snapshots.append(self.average.feature_tokens().cpu().double().round(decimals=3).tolist())
        self.record.history.append(point)
        if self.record.checks_since_best == 0:
            self.best.load_state_dict(self.average.state_dict())
        return point

    def _modules(self) -> nn.ModuleDict:
        return nn.ModuleDict(
            {"now": self.network, "mean": self.average, "best": self.best, "lesson": self.lesson.losses}
        )

    def _save(self, path: Path) -> None:
        moments = {
            f"adam.{number}.{name}": tensor
            for number, state in self.optimizer.state_dict()["state"].items()
            for name, tensor in state.items()
        }
        notes = {"record": json.dumps(asdict(self.record)), "version": str(formats.VERSION)}
        save_tensors(self._modules().state_dict() | moments, path, notes)

    def _resume(self, path: Path) -> None:
        with documents.undamaged("checkpoint", path), safetensors.safe_open(path, "pt") as file:
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
            self.record = Record(**json.loads(file.metadata()["record"]))
            state: dict[int, dict[str, torch.Tensor]] = {}
            for key in [key for key in tensors if key.startswith("adam.")]:
                _, number, name = key.split(".")
                state.setdefault(int(number), {})[name] = tensors.pop(key)
            self._modules().load_state_dict(tensors)
            self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": state})
