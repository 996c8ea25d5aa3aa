"""The loss of one batch."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from tabstudio.device import send
from tabstudio.model.distributions import Distribution
from tabstudio.model.encoding import RANK, SCALED, Cells, Coder, standardised_ranks
from tabstudio.model.head_inputs import AskedCells
from tabstudio.model.network import Network
from tabstudio.model.settings import Pretraining
from tabstudio.table.bins.numbers import NumberBins
from tabstudio.table.columns import Column

_NUMBERS, _LABELS, _TIMES = range(3)  # the groups of columns that each have a loss weight


@dataclass(frozen=True)
class CellLosses:
    """Each tensor has one entry for each asked cell. Every column is in its own slot."""

    asked: AskedCells
    value: torch.Tensor  # zero where the cell is blank
    blank: torch.Tensor  # the loss on whether it is
    recorded: torch.Tensor  # True where it is not
    distributions: dict[int, Distribution]

    @property
    def total(self) -> torch.Tensor:
        """Each cell's whole loss."""
        return self.value + self.blank


def _weight_group(column: Column) -> int:
    if column.is_number:
        return _NUMBERS
    return _TIMES if column.is_moment else _LABELS


class Losses(nn.Module):
    """The loss terms, with the statistics of the columns that they need and the weights that they may learn."""

    blank_codes: torch.Tensor  # (columns,)
    weight_groups: torch.Tensor  # (columns,)
    group_weights: torch.Tensor
    class_ranks: torch.Tensor  # (columns, most classes), standardised
    class_means: torch.Tensor  # (columns, most classes), in standard deviations

    def __init__(self, coders: tuple[Coder, ...], settings: Pretraining) -> None:
        super().__init__()
        self.coders = coders
        self.settings = settings
        most_classes = max(coder.size for coder in coders)
        class_ranks, class_means = np.zeros((2, len(coders), most_classes), np.float32)
        for position, coder in enumerate(coders):
            if isinstance(coder.bins, NumberBins):
                class_ranks[position, : coder.size] = standardised_ranks(coder.bins, np.array(coder.bins.means))
                class_means[position, : coder.size] = coder.scaled(coder.bins.means)
        buffers = {
            "blank_codes": [coder.size for coder in coders],
            "weight_groups": [_weight_group(coder.column) for coder in coders],
            "group_weights": [settings.number_weight, settings.label_weight, settings.time_weight],
            "class_ranks": class_ranks,
            "class_means": class_means,
        }
        for name, values in buffers.items():
            self.register_buffer(name, torch.as_tensor(values), persistent=False)
        self.log_variances = nn.Parameter(torch.zeros(3), requires_grad=settings.learn_weights)

    def of_cells(self, network: Network, cells: Cells, masked: np.ndarray, is_asked: np.ndarray) -> CellLosses:
        """One forward pass without the `masked` cells, and the losses on those of them that are asked for."""
        device = cells.codes.device
        asked = AskedCells.marked(is_asked, np.arange(len(self.coders)), device)
        distributions = network.decode(network(cells, send(masked, device)), asked)
        truth = cells[asked.rows, asked.slots]
        recorded = truth.codes != self.blank_codes[asked.slots]
        codes = asked.by_column(truth.codes * recorded)  # class 0 stands in for a blank, whose loss is dropped
        scaled = asked.by_column(truth.extras[:, SCALED])
        value = torch.cat([distributions[column].loss(codes[column], scaled[column]) for column in distributions])
        blank = F.binary_cross_entropy_with_logits(
            self._blank_logits(distributions), 1 - recorded.float(), reduction="none"
        )
        return CellLosses(asked, value * recorded, blank, recorded, distributions)

    def _blank_logits(self, distributions: dict[int, Distribution]) -> torch.Tensor:
        """A column with no blanks has nothing to learn about them, so it gets no gradient."""
        parts = []
        for column, distribution in distributions.items():
            logits = distribution.blank_logits
            parts.append(logits if self.coders[column].bins.blanks else logits.detach())
        return torch.cat(parts)

    def reconstruction(self, losses: CellLosses) -> torch.Tensor:
        """Each asked cell's loss, weighted by its kind."""
        groups = self.weight_groups[losses.asked.slots]
        log_variances = self.log_variances[groups]
        return self.group_weights[groups] * (losses.total * (-log_variances).exp() + log_variances)

    def expected_values(self, losses: CellLosses, column: int) -> torch.Tensor:
        """The predicted means of an ordered column's asked cells, in standard deviations."""
        return losses.distributions[column].mean(self.class_means[column, : self.coders[column].size])

    def auxiliary(self, losses: CellLosses, cells: Cells, masked: np.ndarray) -> torch.Tensor:
        """The terms for ordered columns: the error of the mean, the correlation loss, and the ranking of times."""
        settings = self.settings
        ordered = [column for column in losses.distributions if self.coders[column].column.is_ordered]
        asked_rows = losses.asked.by_column(losses.asked.rows)
        recorded_cells = losses.asked.by_column(losses.recorded)
        ranks = cells.extras[..., RANK]
        visible_ranks = ranks * send(~masked, ranks.device)
        visible_shares = 1 - masked.mean(1, dtype=np.float32)
        row_weights = send(visible_shares**3, ranks.device)

        total = losses.value.new_zeros(())
        for column in ordered:
            coder = self.coders[column]
            rows = asked_rows[column]
            recorded = recorded_cells[column]
            if settings.mean_weight:
                # A bin's likelihood is blind to how far off the mean is, and the mean is what fills a blank.
                means = self.expected_values(losses, column)
                error = _robust_rmse(means, cells.extras[rows, column, SCALED], row_weights[rows] * recorded)
                total = total + settings.mean_weight * error / len(self.coders)
            expected = losses.distributions[column].log_chances().exp() @ self.class_ranks[column, : coder.size]
            real = ranks[rows, column]
            gap = _correlation_loss(expected, real, recorded, visible_ranks[rows])
            total = total + settings.correlation_weight * gap / len(ordered)
            if settings.rank_times and coder.column.is_time:
                total = total + settings.time_weight * _ranking_loss(expected, real, recorded) / len(self.coders)
        return total


def _robust_rmse(predicted: torch.Tensor, real: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    squares = 2 * F.huber_loss(predicted, real, reduction="none", delta=3.0)
    return (squares @ weights / (weights.sum() + 1) + 1e-3).sqrt()


def _correlation_loss(
    expected: torch.Tensor, real: torch.Tensor, recorded: torch.Tensor, visible_ranks: torch.Tensor
) -> torch.Tensor:
    """Against each visible column, the expected ranks should correlate as the real ones do."""
    gaps = ((expected - real) * recorded) @ visible_ranks / (len(real) + 8)  # (columns,)
    return gaps.square().sum()


def _ranking_loss(expected: torch.Tensor, real: torch.Tensor, recorded: torch.Tensor) -> torch.Tensor:
    """The logistic loss on whether each cell is later than the one before it in the batch."""
    signs = (real - real.roll(1)).sign() * recorded * recorded.roll(1)  # zero for a tie or a blank
    return (F.softplus(-signs * (expected - expected.roll(1))) * signs.abs()).mean()


def target_cosines(explained_shares: np.ndarray) -> np.ndarray:
    """The cosine that the relation objective asks of each pair of feature tokens."""
    return np.sqrt((explained_shares + explained_shares.T) / 2).astype(np.float32)


def relation_loss(network: Network, cosines: torch.Tensor) -> torch.Tensor:
    """How far the feature tokens are from having these cosines."""
    tokens = F.normalize(network.feature_tokens(), dim=1)
    return (tokens @ tokens.T - cosines).square().mean()
