"""The objective of pretraining: fill in hidden cells."""

from collections import deque
from typing import NamedTuple

import numpy as np
import torch

from tabstudio.device import send
from tabstudio.model.encoding import Encoded
from tabstudio.model.losses import Losses, relation_loss
from tabstudio.model.masks import draw_masks
from tabstudio.model.model import Model, batches
from tabstudio.model.network import Network
from tabstudio.model.sampling import correlation_agreement

RECENT_BATCHES = 100  # whose losses say how difficult each class is
CORRELATION_INTERVALS = 5  # rows are sampled to compare their correlations once in each fifth of a run


class EvaluationSet(NamedTuple):
    """Rows with masks that never change."""

    data: Encoded
    masked: np.ndarray

    @classmethod
    def of(cls, data: Encoded) -> "EvaluationSet":
        """Masks at every rate, whatever the mask settings are, so that runs can be compared. Few rows are repeated."""
        rng = np.random.default_rng(0)
        rows, columns = data.codes.shape
        size = int(np.clip(min(14_000 / columns, 6 * rows), 200, 2_000))
        draws = rng.random((size, columns))
        rates = rng.random((size, 1)) ** 1.5
        masked = draws < rates
        masked[np.arange(size), rng.integers(columns, size=size)] = True
        return cls(data[np.arange(size) % rows], masked)

    def head(self, rows: int) -> "EvaluationSet":
        """The first rows."""
        return EvaluationSet(self.data[:rows], self.masked[:rows])

    def mean_loss(self, losses: Losses, network: Network) -> float:
        """Over the masked cells, with no weights and no auxiliary terms."""
        totals = []
        for batch in batches(*self.masked.shape):
            data = self.data[batch]
            masked = self.masked[batch]
            asked = masked & data.known
            if asked.any():
                totals.append(losses.of_cells(network, data.to(network.device), masked | ~data.known, asked).total)
        return float(torch.cat(totals).mean()) if totals else 0.0


class MaskedObjective:
    """An `Objective` that reconstructs masked cells, and pulls the feature tokens towards `target_cosines`."""

    stage = "Pretraining"

    def __init__(self, model: Model, train: Encoded, valid: Encoded, target_cosines: np.ndarray | None = None) -> None:
        self.model = model
        self.settings = model.info.settings
        self.row_count = len(train)
        self.train = train
        self.cells = train.to(model.device)
        self.target_cosines = None if target_cosines is None else send(target_cosines, model.device)
        self.losses = Losses(model.coders, self.settings).to(model.device)
        self.evaluation_sets = {
            "training": EvaluationSet.of(train[: len(valid)]),
            "validation": EvaluationSet.of(valid),
        }
        self._last_correlation_interval = -1

        # Value-aware masks follow each class's summed loss and its count. As a buffer, these are in a checkpoint.
        class_count = sum(coder.size + 1 for coder in model.coders)
        self.losses.register_buffer("errors", torch.ones(2, class_count, device=model.device))
        self._first_classes = model.network.first_classes.cpu().numpy()
        self._recent_losses: deque[tuple[torch.Tensor, torch.Tensor]] = deque(maxlen=RECENT_BATCHES)
        self._class_difficulty: np.ndarray | None = None

    def loss(self, network: Network, rows: np.ndarray, done: float, rng: np.random.Generator) -> torch.Tensor:
        """Of these training rows, under new masks."""
        device = network.device
        masked = draw_masks(self.settings, self._difficulty(rows), done, rng).hidden
        cells = self.cells[send(rows, device)]
        cell_losses = self.losses.of_cells(network, cells, masked, masked)
        asked = cell_losses.asked
        classes = cells.codes[asked.rows, asked.slots] + network.first_classes[asked.slots]
        self._recent_losses.append((classes, cell_losses.total.detach()))

        # A row counts the same however many of its cells are hidden, within reason.
        row_weights = (masked.sum(1) ** -0.5).astype(np.float32)
        weights = send(row_weights, device)[asked.rows]
        loss = (self.losses.reconstruction(cell_losses) * weights).sum() / weights.sum()
        with torch.autocast(device.type, enabled=False):
            loss = loss + self.losses.auxiliary(cell_losses, cells, masked)
            if self.target_cosines is not None:
                loss = loss + self.settings.relation_weight * relation_loss(network, self.target_cosines)
        return loss

    def evaluate(self, network: Network, done: float) -> dict[str, float]:
        """The "training" and "validation" losses, and now and then how well sampled "correlations" agree."""
        self._update_difficulty()
        figures = {name: rows.mean_loss(self.losses, network) for name, rows in self.evaluation_sets.items()}
        interval = int(done * CORRELATION_INTERVALS)
        if interval > self._last_correlation_interval:
            self._last_correlation_interval = interval
            agreement = correlation_agreement(Model(self.model.info, network), self.train)
            if agreement is not None:
                figures["correlations"] = agreement
        return figures

    def _difficulty(self, rows: np.ndarray) -> np.ndarray:
        """(rows, columns): how badly each cell's class was predicted before the last evaluation."""
        if self._class_difficulty is None:
            self._class_difficulty = self._fetch_difficulty()
        return self._class_difficulty[self.train.codes[rows] + self._first_classes]

    def _update_difficulty(self) -> None:
        sums_and_counts = self.losses.get_buffer("errors").fill_(1)
        for classes, losses in self._recent_losses:
            sums_and_counts.index_add_(1, classes, torch.stack([losses, torch.ones_like(losses)]))
        self._recent_losses.clear()
        self._class_difficulty = self._fetch_difficulty()

    def _fetch_difficulty(self) -> np.ndarray:
        """One for each class. This waits for a GPU, so it is done at an evaluation and not in each step."""
        sums, counts = self.losses.get_buffer("errors")
        return (sums / counts).clamp(0.2, 4).sqrt().cpu().numpy()
