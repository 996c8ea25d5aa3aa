"""The loss of one batch."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from tabstudio.device import send
from tabstudio.model.encoding import RANK, SCALED, Cells, Coder
from tabstudio.model.heads import Guess
from tabstudio.model.model import asked_cells
from tabstudio.model.network import Network
from tabstudio.model.settings import Pretraining
from tabstudio.table.bins import NumberBins


@dataclass(frozen=True)
class Scored:
    """One entry for each asked cell."""

    rows: torch.Tensor
    columns: torch.Tensor
    value: torch.Tensor  # zero where the cell is blank
    blank: torch.Tensor
    recorded: torch.Tensor
    guesses: dict[int, Guess]
    counts: dict[int, int]

    @property
    def total(self) -> torch.Tensor:
        return self.value + self.blank


class Losses(nn.Module):
    sizes: torch.Tensor
    groups: torch.Tensor
    weights: torch.Tensor
    ranks: torch.Tensor
    means: torch.Tensor

    def __init__(self, coders: tuple[Coder, ...], settings: Pretraining) -> None:
        super().__init__()
        self.coders, self.settings = coders, settings
        groups = [0 if c.column.is_number else 2 if c.column.is_time else 1 for c in coders]
        weights = torch.tensor([settings.number_weight, settings.label_weight, settings.time_weight])
        ranks, means = np.zeros((2, len(coders), max(coder.size for coder in coders)), np.float32)
        for position, coder in enumerate(coders):
            if isinstance(coder.bins, NumberBins):
                ranks[position, : coder.size] = (coder.bins.rank(np.array(coder.bins.means)) - 0.5) * 12**0.5
                means[position, : coder.size] = coder.scaled(coder.bins.means)
        buffers = {
            "sizes": [c.size for c in coders],
            "groups": groups,
            "weights": weights,
            "ranks": ranks,
            "means": means,
        }
        for name, values in buffers.items():
            self.register_buffer(name, torch.as_tensor(values), persistent=False)
        self.log_variances = nn.Parameter(torch.zeros(3), requires_grad=settings.learn_weights)

    def score(self, network: Network, cells: Cells, masked: np.ndarray, asked: np.ndarray) -> Scored:
        device = cells.codes.device
        host_rows, host_columns, counts = asked_cells(asked, np.arange(len(self.coders)))
        rows, columns = send(host_rows, device), send(host_columns, device)
        guesses = network.guess(network(cells, send(masked, device)), rows, columns, counts)
        truth = cells[rows, columns]
        recorded, parts = truth.codes != self.sizes[columns], list(counts.values())
        wanted = zip(guesses.values(), (truth.codes * recorded).split(parts), truth.extras[:, SCALED].split(parts))
        value = torch.cat([guess.loss(codes, scaled) for guess, codes, scaled in wanted])
        odds = torch.cat([g.blank if self.coders[c].bins.blanks else g.blank.detach() for c, g in guesses.items()])
        blank = F.binary_cross_entropy_with_logits(odds, 1 - recorded.float(), reduction="none")
        return Scored(rows, columns, value * recorded, blank, recorded, guesses, counts)

    def reconstruction(self, scored: Scored) -> torch.Tensor:
        """Each asked cell's loss, weighted by its kind."""
        groups = self.groups[scored.columns]
        log_variances = self.log_variances[groups]
        return self.weights[groups] * (scored.total * (-log_variances).exp() + log_variances)

    def extra_terms(self, scored: Scored, cells: Cells, masked: np.ndarray) -> torch.Tensor:
        """The error of the mean, the correlation loss, and the ranking loss for times."""
        settings, total = self.settings, scored.value.new_zeros(())
        ordered = [column for column in scored.guesses if self.coders[column].column.is_ordered]
        parts, ranks = list(scored.counts.values()), cells.extras[..., RANK]
        rows = dict(zip(scored.counts, scored.rows.split(parts)))
        recorded = dict(zip(scored.counts, scored.recorded.split(parts)))
        seen = ranks * send(~masked, ranks.device)
        informed = send((1 - masked.mean(1, dtype=np.float32)) ** 3, ranks.device)
        for column in ordered:
            if settings.mean_weight:
                # A bin's likelihood is blind to how far off the mean is, and the mean is what fills a blank.
                mean = scored.guesses[column].mean(self.means[column, : self.coders[column].size])
                errors = F.huber_loss(mean, cells.extras[rows[column], column, SCALED], reduction="none", delta=3.0)
                weights = informed[rows[column]] * recorded[column]
                root_mean_square = (2 * errors @ weights / (weights.sum() + 1) + 1e-3).sqrt()
                total = total + settings.mean_weight * root_mean_square / len(self.coders)
            expected = scored.guesses[column].log_chances().exp() @ self.ranks[column, : self.coders[column].size]
            real = ranks[rows[column], column]
            # Against each visible column, the predicted cells should correlate as the real ones do.
            gaps = ((expected - real) * recorded[column]) @ seen[rows[column]] / (len(real) + 8)
            total = total + settings.correlation_weight * gaps.square().sum() / len(ordered)
            if settings.rank_times and self.coders[column].column.is_time:
                order = (real - real.roll(1)).sign() * recorded[column] * recorded[column].roll(1)
                pairs = F.softplus(-order * (expected - expected.roll(1))) * order.abs()
                total = total + settings.time_weight * pairs.mean() / len(self.coders)
        return total


def similarity_goal(shares: np.ndarray) -> np.ndarray:
    """The cosine that the relation objective asks of each pair of feature tokens."""
    return np.sqrt((shares + shares.T) / 2).astype(np.float32)


def relation_loss(network: Network, goal: torch.Tensor) -> torch.Tensor:
    tokens = F.normalize(network.feature_tokens(), dim=1)
    return (tokens @ tokens.T - goal).square().mean()
