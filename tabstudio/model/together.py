"""Pretrain one network over several tables, with no parameter that belongs to a column."""

import copy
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
from tabstudio.model.pretraining import MaskedLesson, mean_loss, untrained
from tabstudio.model.settings import Pretraining, Schedule, Shape
from tabstudio.model.training import Trainer
from tabstudio.progress import Progress, part, silent
from tabstudio.table.table import Table

ROWS = 20_000  # of each table
TABLES_A_STEP, CELLS_A_TABLE = 3, 600
EXAMINED = 12  # tables


class SharedLesson:
    stage = "Pretraining on several tables"

    def __init__(self, members: list[tuple[Model, Table, Table]]) -> None:
        self.networks = [model.network for model, _, _ in members]
        self.lessons = [
            MaskedLesson(model, model.encode(train), model.encode(valid)) for model, train, valid in members
        ]
        self.losses, self.size = self.lessons[0].losses, sum(lesson.size for lesson in self.lessons)
        # A small table is seen less often, or it would be learned by heart.
        self.shares = (shares := np.array([lesson.size for lesson in self.lessons]) ** 0.35) / shares.sum()

    def loss(self, network: Network, rows: np.ndarray, done: float, rng: np.random.Generator) -> torch.Tensor:
        losses = []
        for number in rng.choice(len(self.lessons), TABLES_A_STEP, p=self.shares):
            lesson, member = self.lessons[number], self.networks[number].borrow(network)
            count = max(8, CELLS_A_TABLE // len(lesson.info.coders))
            losses.append(lesson.loss(member, rng.integers(lesson.size, size=count), done, rng))
        return torch.stack(losses).mean()

    def check(self, network: Network, done: float) -> dict[str, float]:
        examined = list(zip(self.lessons, self.networks))[:: -(-len(self.lessons) // EXAMINED)]

        def loss(name: str, lesson: MaskedLesson, member: Network) -> float:
            data, masked = lesson.exams[name]
            return mean_loss(lesson.losses, member.borrow(network), data[:200], masked[:200])

        return {name: float(np.mean([loss(name, *pair) for pair in examined])) for name in ("training", "validation")}


def _train(
    members: list[tuple[Model, Table, Table]], names: list[str], progress: Progress, checkpoint: Path | None
) -> Base:
    info = members[0][0].info
    for model, _, _ in members:
        model.network.to(choose(info.settings.device)).freeze_columns()
    network, lesson = copy.deepcopy(members[0][0].network), SharedLesson(members)
    batch = TABLES_A_STEP * int(np.mean([max(8, CELLS_A_TABLE // len(model.coders)) for model, _, _ in members]))
    steps = (info.settings.epochs or 0) * lesson.size // batch or int(np.clip(10 * lesson.size / batch, 300, 5_000))
    schedule = Schedule(steps, min(batch, lesson.size), 3e-3 * 64 / info.shape.width)
    record = Trainer(network, lesson, schedule, info.settings.seed).run(progress, info.settings.minutes, checkpoint)
    weights = {name: parameter.detach().cpu() for name, parameter in network.common().items()}
    return Base(BaseInfo(names, info.settings, info.shape, record.history), weights)


def pretrain_together(
    tables: Mapping[str, Table], settings: Pretraining | None = None, *, progress: Progress = silent
) -> Base:
    """A base for `Pretraining(start=...)`, from tables by their names. Their columns need have nothing in common."""
    settings = replace(settings or Pretraining(), residual=False, relation_weight=0, learn_weights=False, start=None)
    if len(tables) < 2:
        raise InputError("Pretraining together needs at least two tables.")
    if (settings.head, settings.unit) != ("bins", "token") or settings.encoder == semantics.NO_ENCODER:
        raise InputError("Pretraining together needs a sentence encoder, --head bins and --unit token.")
    shape, members = Shape(6, 256, 8, 64) if settings.size == "large" else Shape(3, 64, 4, 48), []
    for number, (name, table) in enumerate(tables.items()):
        progress(0.05 * number / len(tables), "Reading the descriptions and labels")
        table = table.sample(min(ROWS, settings.max_rows), settings.seed)
        try:
            model, train, _ = untrained(table, settings, shared=shape, device=torch.device("cpu"))
        except InputError as error:
            raise InputError(f'In "{name}": {error}') from error
        members.append((model, train, table.take(np.array(model.info.held_back))))
    work = partial(_train, members, list(tables))
    return executor.get().train(work, settings.device, part(progress, 0.05, 1), None)
