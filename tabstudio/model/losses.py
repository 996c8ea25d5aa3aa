"""The loss of one batch."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from tabstudio.device import send
from tabstudio.model.distributions import Distribution
from tabstudio.model.encoding import RANK, SCALED, Cells, Coder, standardised_ranks
from tabstudio.model.head_inputs import AskedCells, Representation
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
        return self.of_pass(network, network(cells, send(masked, cells.codes.device)), cells, is_asked)

    def of_pass(
        self, network: Network, representation: Representation, cells: Cells, is_asked: np.ndarray
    ) -> CellLosses:
        """The losses on the asked cells of a forward pass that has been made."""
        asked = AskedCells.marked(is_asked, np.arange(len(self.coders)), cells.codes.device)
        distributions = network.decode(representation, asked)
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

    def expected_ranks(self, losses: CellLosses, column: int) -> torch.Tensor:
        """The same, as standardised ranks."""
        return losses.distributions[column].chances @ self.class_ranks[column, : self.coders[column].size]

    def auxiliary(self, losses: CellLosses, cells: Cells, masked: np.ndarray) -> torch.Tensor:
        """The terms for ordered columns: the error of the mean, the correlation loss, and the ranking of times.

        Every `masked` cell must have been asked for.
        """
        settings, device = self.settings, cells.codes.device
        ordered = [column for column in losses.distributions if self.coders[column].column.is_ordered]
        if not ordered:
            return losses.value.new_zeros(())
        # The asked cells are laid out as (rows, ordered columns), so that each term is one operation for all columns.
        columns = send(np.array(ordered), device)
        is_asked = masked[:, ordered]
        places, rows = (send(indices, device) for indices in np.nonzero(is_asked.T))

        def laid_out(by_column: list[torch.Tensor]) -> torch.Tensor:
            return losses.value.new_zeros(is_asked.shape).index_put((rows, places), torch.cat(by_column))

        truth = cells[:, columns]
        recorded = send(is_asked, device) & (truth.codes != self.blank_codes[columns])
        expected_ranks = [self.expected_ranks(losses, column) for column in ordered]
        visible_ranks = cells.extras[..., RANK] * send(~masked, device)
        errors = (laid_out(expected_ranks) - truth.extras[..., RANK]) * recorded
        gaps = _correlation_gaps(errors, send(is_asked.sum(0), device), visible_ranks)
        total = settings.correlation_weight * gaps.mean()
        if settings.mean_weight:
            # A bin's likelihood is blind to how far off the mean is, and the mean is what fills a blank.
            means = laid_out([self.expected_values(losses, column) for column in ordered])
            visible_shares = 1 - masked.mean(1, dtype=np.float32, keepdims=True)
            weights = send(visible_shares**3, device) * recorded
            errors = _robust_rmse(means, truth.extras[..., SCALED], weights)
            total = total + settings.mean_weight * errors.sum() / len(self.coders)
        if settings.rank_times:
            total = total + self._ranking_of_times(losses, cells, dict(zip(ordered, expected_ranks)))
        return total

    def _ranking_of_times(
        self, losses: CellLosses, cells: Cells, expected_ranks: dict[int, torch.Tensor]
    ) -> torch.Tensor | float:
        rows, recorded = losses.asked.by_column(losses.asked.rows), losses.asked.by_column(losses.recorded)
        terms = (
            _ranking_loss(expected, cells.extras[rows[column], column, RANK], recorded[column])
            for column, expected in expected_ranks.items()
            if self.coders[column].column.is_time
        )
        return self.settings.time_weight * sum(terms) / len(self.coders)


def _robust_rmse(predicted: torch.Tensor, real: torch.Tensor, weights: torch.Tensor) -> torch.Tensor:
    """Of each column."""
    squares = 2 * F.huber_loss(predicted, real, reduction="none", delta=3.0)
    return ((squares * weights).sum(0) / (weights.sum(0) + 1) + 1e-3).sqrt()


def _correlation_gaps(errors: torch.Tensor, counts: torch.Tensor, visible_ranks: torch.Tensor) -> torch.Tensor:
    """For each column of `errors`: against each visible column, expected ranks should correlate as real ones do."""
    gaps = errors.T @ visible_ranks / (counts[:, None] + 8)
    return gaps.square().sum(1)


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
