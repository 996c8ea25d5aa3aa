"""The objective of fine-tuning: predict one column."""

import numpy as np
import torch
from torch.nn import functional as F

from tabstudio.device import send
from tabstudio.model.encoding import SCALED, Encoded
from tabstudio.model.losses import CellLosses, Losses
from tabstudio.model.model import Model
from tabstudio.model.network import Network

TARGET_WEIGHT = 10  # against the reconstruction of the other columns
MEAN_WEIGHT = 8  # of the error of a number's mean, against its likelihood
INPUT_MASK_RATE = 0.05


class TargetObjective:
    """An `Objective` that predicts the column at `target`, and on the side a few masked inputs."""

    stage = "Fine-tuning"

    def __init__(self, model: Model, target: int, train: Encoded, valid: Encoded) -> None:
        self.model = model
        self.target = target
        self.coder = model.coders[target]
        self.row_count = len(train)
        self.known = train.known
        self.cells = train.to(model.device)
        self.losses = Losses(model.coders, model.info.settings).to(model.device)
        self.evaluation_sets = {"training": train[: len(valid)], "validation": valid}

    def loss(self, network: Network, rows: np.ndarray, done: float, rng: np.random.Generator) -> torch.Tensor:
        """Of these training rows, with the target masked in each."""
        known = self.known[rows]
        places = send(rows, network.device)
        cells = self.cells[places]
        masked = rng.random(known.shape) < self.mask_rates(len(rows), rng)
        masked[:, self.target] = True
        cell_losses = self.losses.of_cells(network, cells, masked | ~known, masked & known)
        is_input = cell_losses.asked.slots != self.target
        input_loss = (self.losses.reconstruction(cell_losses) * is_input).sum() / is_input.sum().clamp(min=1)
        with torch.autocast(network.device.type, enabled=False):
            target_loss = self.target_loss(cell_losses, places)
            if self.coder.column.is_ordered:
                # The likelihood of a bin is blind to how far off the mean is, and the mean is the prediction.
                means = self.losses.expected_values(cell_losses, self.target)
                real = cells.extras[:, self.target, SCALED]
                target_loss = target_loss + MEAN_WEIGHT * F.huber_loss(means, real, delta=2.0)
        return (TARGET_WEIGHT * target_loss + input_loss) / TARGET_WEIGHT

    def mask_rates(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        """(rows, 1): the share of each row's inputs to hide."""
        return np.full((rows, 1), INPUT_MASK_RATE)

    def target_loss(self, cell_losses: CellLosses, places: torch.Tensor) -> torch.Tensor:
        """The mean log loss of the target in the training rows at these places."""
        return (cell_losses.value * (cell_losses.asked.slots == self.target)).sum() / len(places)

    def loss_against(self, cell_losses: CellLosses, chances: torch.Tensor) -> torch.Tensor:
        """The mean cross-entropy of the target against another model's chances."""
        return -(cell_losses.distributions[self.target].log_chances() * chances).sum(1).mean()

    def evaluate(self, network: Network, done: float) -> dict[str, float]:
        """The mean of the `errors`."""
        return {name: float(of_rows.mean()) for name, of_rows in self.errors(network).items()}

    def errors(self, network: Network) -> dict[str, np.ndarray]:
        """In each row of each evaluation set: the target's log loss, or its squared error in standard deviations."""
        model = Model(self.model.info, network)
        errors = {}
        for name, data in self.evaluation_sets.items():
            prediction = model.predict_column(data, self.target)
            truth = data[:, self.target]
            if self.coder.column.is_label:
                errors[name] = -np.log(prediction.chances[np.arange(len(data)), truth.codes] + 1e-9)
            else:
                errors[name] = (self.coder.scaled(prediction.mean) - truth.extras[:, SCALED]) ** 2
        return errors
