"""Teach the network to fill in hidden cells."""

import hashlib
from collections import deque
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch

from tabstudio.cluster.executor import executor
from tabstudio.device import choose, send
from tabstudio.errors import InputError
from tabstudio.model import semantics
from tabstudio.model.base import Base, load_base
from tabstudio.model.encoding import Coder, Encoded
from tabstudio.model.losses import Losses, relation_loss, similarity_goal
from tabstudio.model.masks import draw_masks
from tabstudio.model.model import CELLS_A_BATCH, Model, ModelInfo, fingerprint
from tabstudio.model.network import Network
from tabstudio.model.sampling import correlation_agreement
from tabstudio.model.settings import Pretraining, Schedule, Shape, plan
from tabstudio.model.training import Trainer
from tabstudio.progress import Progress, part, silent
from tabstudio.storage import documents
from tabstudio.table.information import explained_shares
from tabstudio.table.table import Table

MIN_ROWS = 10
MAX_HELD_BACK = 2_000


class MaskedLesson:
    stage = "Pretraining"

    def __init__(self, model: Model, train: Encoded, valid: Encoded, goal: np.ndarray | None = None) -> None:
        self.info, self.settings, self.size = model.info, model.info.settings, len(train)
        self.train, self.cells = train, train.to(model.device)
        self.goal = None if goal is None else send(goal, model.device)
        self.losses = Losses(model.coders, self.settings).to(model.device)
        # How badly each class of each column is predicted, which value-aware masks follow.
        self.starts = model.network.starts.cpu().numpy()
        self.losses.register_buffer("errors", torch.ones(2, sum(c.size + 1 for c in model.coders), device=model.device))
        self.hardness: np.ndarray | None = None
        self._fifths = -1  # of the run, when correlations were last sampled
        self._recent: deque[tuple[torch.Tensor, torch.Tensor]] = deque(maxlen=100)
        self.exams = {"training": self._exam(train[: len(valid)]), "validation": self._exam(valid)}

    def _exam(self, data: Encoded) -> tuple[Encoded, np.ndarray]:
        """Fixed masks at every rate, whatever the mask settings are, so that runs can be compared."""
        rng, (rows, columns) = np.random.default_rng(0), data.codes.shape
        data = data[np.arange(int(np.clip(min(14_000 / columns, 6 * rows), 200, 2_000))) % rows]
        masked = rng.random(data.codes.shape) < rng.random((len(data), 1)) ** 1.5
        masked[np.arange(len(data)), rng.integers(columns, size=len(data))] = True
        return data, masked

    def loss(self, network: Network, rows: np.ndarray, done: float, rng: np.random.Generator) -> torch.Tensor:
        errors = self.losses.get_buffer("errors")
        if self.hardness is None:
            self.hardness = (errors[0] / errors[1]).clamp(0.2, 4).sqrt().cpu().numpy()
        masked, _ = draw_masks(self.settings, self.hardness[self.train.codes[rows] + self.starts], done, rng)
        cells = self.cells[send(rows, errors.device)]
        scored = self.losses.score(network, cells, masked, masked)
        classes = cells.codes[scored.rows, scored.columns] + network.starts[scored.columns]
        self._recent.append((classes, scored.total.detach()))
        # A row counts the same however many of its cells are hidden, within reason.
        weights = send((masked.sum(1) ** -0.5).astype(np.float32), errors.device)[scored.rows]
        loss = (self.losses.reconstruction(scored) * weights).sum() / weights.sum()
        with torch.autocast(errors.device.type, enabled=False):
            loss = loss + self.losses.extra_terms(scored, cells, masked)
            return (
                loss if self.goal is None else loss + self.settings.relation_weight * relation_loss(network, self.goal)
            )

    def check(self, network: Network, done: float) -> dict[str, float]:
        errors = self.losses.get_buffer("errors").fill_(1)
        for classes, losses in self._recent:
            errors.index_add_(1, classes, torch.stack([losses, torch.ones_like(losses)]))
        self._recent.clear()
        self.hardness = None
        figures = {name: mean_loss(self.losses, network, *exam) for name, exam in self.exams.items()}
        if int(done * 5) > self._fifths:
            self._fifths = int(done * 5)
            agreement = correlation_agreement(Model(self.info, network), self.train)
            figures |= {} if agreement is None else {"correlations": agreement}
        return figures


def mean_loss(losses: Losses, network: Network, data: Encoded, masked: np.ndarray) -> float:
    totals, size = [], max(8, CELLS_A_BATCH // masked.shape[1])
    for start in range(0, len(data), size):
        batch = slice(start, start + size)
        known = data.known[batch]
        if (asked := masked[batch] & known).any():
            totals.append(
                losses.score(network, data[batch].to(network.always.device), masked[batch] | ~known, asked).total
            )
    return float(torch.cat(totals).mean()) if totals else 0.0


def hold_back(size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Training rows and validation rows, both shuffled."""
    order = np.random.default_rng(seed).permutation(size)
    count = int(np.clip(size // 10, 2, MAX_HELD_BACK))
    return order[count:], order[:count]


def _usable(table: Table) -> Table:
    usable = table.varied()
    if len(usable.columns) < 2:
        raise InputError(
            f"Pretraining needs at least two columns of numbers, labels or dates that vary, and there are "
            f"{len(usable.columns)}. Correct the kinds, or include more columns."
        )
    if len(table) < MIN_ROWS:
        raise InputError(f"Pretraining needs at least {MIN_ROWS} rows, and the table has {len(table)}.")
    return usable


def _described(table: Table, settings: Pretraining, progress: Progress = silent) -> np.ndarray:
    progress(0, "Reading the descriptions")
    return semantics.embed([column.meaning for column in table.columns], settings.encoder, progress)


def untrained(
    table: Table,
    settings: Pretraining,
    vectors: np.ndarray | None = None,
    shared: Shape | None = None,
    device: torch.device | None = None,
) -> tuple[Model, Table, Schedule]:
    """A model that knows the columns' statistics and nothing else, with the rows and the schedule to train it.

    `shared` asks for the form that tables can share, in that shape.
    """
    usable, device = _usable(table), device or choose(settings.device)
    vectors = _described(usable, settings) if vectors is None else vectors[list(map(table.names.index, usable.names))]
    train_rows, held_back = hold_back(len(table), settings.seed)
    train = usable.take(train_rows[: settings.max_rows])
    shape, schedule = plan(settings, len(train), len(usable.columns), device.type == "cuda")
    bins = min(shape.bins, shared.bins) if shared and len(train) < 400 else (shared or shape).bins
    coders = tuple(Coder.fit(column, train.rows[column.name], bins) for column in usable.columns)
    labels = semantics.label_vectors(coders, settings.encoder) if shared else None
    info = ModelInfo(
        table.columns, coders, settings, shared or shape, fingerprint(table, usable.names), held_back.tolist()
    )
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(settings.seed)
        return Model(info, Network(coders, vectors, settings, info.shape, labels).to(device)), train, schedule


def _from_base(table: Table, settings: Pretraining, base: Base) -> tuple[Model, Table, Schedule]:
    settings = replace(base.suited(settings), size="large" if base.info.shape.width > 64 else "laptop")
    model, train, schedule = untrained(table, settings, shared=base.info.shape, device=torch.device("cpu"))
    with documents.undamaged("base model", settings.start):
        model.network.load_state_dict(model.network.state_dict() | base.weights)
    return model, train, schedule


def _train(
    table: Table,
    settings: Pretraining,
    start: np.ndarray | tuple[Model, Table, Schedule],
    progress: Progress,
    checkpoint: Path | None,
) -> Model:
    """`start` is the description vectors, or a model from a base. The size of a new one depends on the device."""
    model, train, schedule = start if isinstance(start, tuple) else untrained(table, settings, start)
    model.network.to(choose(settings.device))
    info, goal = model.info, similarity_goal(explained_shares(train, settings.seed))
    lesson = MaskedLesson(model, model.encode(train), model.encode(table.take(np.array(info.held_back))), goal)
    if len(train) + len(info.held_back) < len(table):
        lesson.stage = f"Pretraining on a sample of {len(train):,} rows"
    record = Trainer(model.network, lesson, schedule, settings.seed).run(progress, settings.minutes, checkpoint)
    return Model(replace(info, history=record.history, snapshots=record.snapshots), model.network.eval())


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
    """
    settings, usable, file = settings or Pretraining(), _usable(table), None
    start: np.ndarray | tuple[Model, Table, Schedule]
    if settings.start:
        progress(0, "Reading the descriptions and labels")
        start = _from_base(table, settings, load_base(settings.start))
    else:
        start = _described(table, settings, part(progress, 0, 0.01)) if vectors is None else vectors
    if checkpoint:
        Path(checkpoint).mkdir(exist_ok=True)
        run = repr((usable.fingerprint(), usable.columns, settings)).encode()
        file = Path(checkpoint) / f"{hashlib.sha256(run).hexdigest()[:16]}.safetensors"
    return executor.get().train(partial(_train, table, settings, start), settings.device, progress, file)
