"""From the Unit and a query to a distribution over a column's values."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from tabstudio.model.class_embedding import ClassEmbedding
from tabstudio.model.distributions import Categorical, Cauchy, Distribution, Gaussian, LeastSquares
from tabstudio.model.encoding import Coder
from tabstudio.model.head_inputs import AskedCells, Representation
from tabstudio.model.settings import Pretraining
from tabstudio.table.bins.numbers import NumberBins

SCALE_FLOOR = 0.01
BELIEF_DRAWS = 16
CELLS_MULTIPLE = 128


class OutputLayer(NamedTuple):
    """One column's linear layer. The last output is the log odds of a blank."""

    weights: torch.Tensor  # (classes + 1, width)
    bias: torch.Tensor  # (classes + 1,)
    edges: torch.Tensor  # (classes - 1,): between a number's bins, in standard deviations

    def blank_logits(self, hidden: torch.Tensor) -> torch.Tensor:
        """The last output alone."""
        return hidden @ self.weights[-1] + self.bias[-1]


def _marginal_logits(coder: Coder) -> np.ndarray:
    """The log share of each class in the training rows, and then the log odds of a blank."""
    counts = np.array(coder.bins.counts) + 0.5
    return np.log(np.append(counts, coder.bins.blanks + 1e-3) / counts.sum())


def _scaled_edges(coder: Coder) -> np.ndarray:
    if isinstance(coder.bins, NumberBins):
        return coder.scaled(coder.bins.edges)
    return np.zeros(coder.size - 1)


class Head(nn.Module):
    """Each column has a weight vector for each class and one for being blank. They start at the marginal odds."""

    edges: torch.Tensor
    marginals: torch.Tensor

    def __init__(
        self, coders: tuple[Coder, ...], width: int, regresses: bool, label_vectors: torch.Tensor | None
    ) -> None:
        """A head that `regresses` gives a number a location and a scale, in place of a softmax over its bins."""
        super().__init__()
        self.sizes = [coder.size + 1 for coder in coders]
        self.is_regressed = [regresses and coder.column.is_ordered for coder in coders]
        self.weights = ClassEmbedding(coders, width, 0.02, label_vectors)
        # For each regressed column: the weights of its location, and then the location's bias and a log scale.
        self.curve = nn.Parameter(torch.randn(len(coders), width) / width) if regresses else None
        self.offsets = nn.Parameter(torch.zeros(len(coders), 2)) if regresses else None
        self.bias = nn.Parameter(torch.zeros(sum(self.sizes)))
        marginals = np.concatenate([_marginal_logits(coder) for coder in coders])
        edges = np.concatenate([_scaled_edges(coder) for coder in coders])
        self.register_buffer("marginals", torch.tensor(marginals, dtype=torch.float32), persistent=False)
        self.register_buffer("edges", torch.tensor(edges, dtype=torch.float32), persistent=False)

    def output_layers(self) -> list[OutputLayer]:
        """One for each column."""
        weights = self.weights()
        bias = self.bias + self.marginals
        edges = self.edges.split([size - 2 for size in self.sizes])
        return list(map(OutputLayer, weights.split(self.sizes), bias.split(self.sizes), edges))


class HiddenHead(Head, ABC):
    """A hidden layer that all columns share, and then the column's own linear layer."""

    @abstractmethod
    def hidden(self, representation: Representation, rows: torch.Tensor, queries: torch.Tensor) -> torch.Tensor:
        """(cells, 2 * width), for cells that lie in these rows."""

    def forward(
        self, representation: Representation, asked: AskedCells, queries: torch.Tensor
    ) -> dict[int, Distribution]:
        """For each column, the distribution of its asked cells. `queries` is (cells, width)."""
        # The CPU's bf16 kernels are compiled anew for each shape, so they get few shapes and the rest is float32.
        count = len(asked.rows)
        padding = -count % CELLS_MULTIPLE
        hidden = self.hidden(representation, F.pad(asked.rows, (0, padding)), F.pad(queries, (0, 0, 0, padding)))
        with torch.autocast(hidden.device.type, enabled=False):
            layers = self.output_layers()
            return {
                column: self.distribution(column, layers[column], column_hidden)
                for column, column_hidden in asked.by_column(hidden[:count].float()).items()
            }

    def distribution(self, column: int, layer: OutputLayer, hidden: torch.Tensor) -> Distribution:
        """Of some cells of one column."""
        if not self.is_regressed[column]:
            logits = F.linear(hidden, layer.weights, layer.bias)
            return Categorical(logits[:, -1], logits[:, :-1])
        assert self.curve is not None and self.offsets is not None
        offset, log_scale = self.offsets[column]
        location = hidden @ self.curve[column] + offset
        scale = (4 * log_scale).exp() + SCALE_FLOOR
        return LeastSquares(layer.blank_logits(hidden), location, scale.expand_as(location), layer.edges)


class TokenHead(HiddenHead):
    """A small network that scores the Unit token together with the cell's query."""

    def __init__(
        self,
        coders: tuple[Coder, ...],
        settings: Pretraining,
        width: int,
        unit_width: int,
        label_vectors: torch.Tensor | None,
    ) -> None:
        super().__init__(coders, 2 * width, settings.head == "mse", label_vectors)
        self.unit = nn.Linear(unit_width, 2 * width)
        self.query = nn.Linear(width, 2 * width)
        self.scorer = nn.Sequential(nn.Linear(5 * width, 2 * width), nn.GELU())

    def hidden(self, representation: Representation, rows: torch.Tensor, queries: torch.Tensor) -> torch.Tensor:
        units = self.unit(representation.unit).index_select(0, rows)
        return self.scorer(torch.cat([units, queries.to(units.dtype), units * self.query(queries)], 1))


class QueryHead(HiddenHead):
    """Scores the cell's query alone."""

    def __init__(self, coders: tuple[Coder, ...], width: int) -> None:
        super().__init__(coders, 2 * width, False, None)
        self.scorer = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU())

    def hidden(self, representation: Representation, rows: torch.Tensor, queries: torch.Tensor) -> torch.Tensor:
        return self.scorer(queries)


def _gaussian_belief(representation: Representation) -> tuple[torch.Tensor, torch.Tensor]:
    """The mean and the standard deviation of each row's visible cells."""
    cells = representation.cells.float()
    visible = representation.visible[..., None]
    mean = representation.unit.float()
    variance = ((cells - mean[:, None]) ** 2 * visible).sum(1) / visible.sum(1)
    return mean, (variance + SCALE_FLOOR**2).sqrt()


def _cauchy_belief(representation: Representation) -> tuple[torch.Tensor, torch.Tensor]:
    """The median and half the interquartile range of each row's visible cells."""
    cells = representation.cells.float()
    visible = representation.visible[..., None]
    ascending = cells.masked_fill(~visible, torch.inf).sort(1).values
    last_visible = visible.sum(1, keepdim=True) - 1
    places = last_visible * torch.arange(1, 4, device=cells.device)[:, None] / 4  # (rows, 3 quartiles, 1)
    below = ascending.gather(1, places.floor().long().expand(-1, -1, cells.shape[2]))
    above = ascending.gather(1, places.ceil().long().expand(-1, -1, cells.shape[2]))
    first_quartile, median, third_quartile = torch.lerp(below, above, places.frac()).unbind(1)
    return median, (third_quartile - first_quartile) / 2 + SCALE_FLOOR


class BeliefHead(Head):
    """The Unit as a distribution, taken from the visible cells with no parameters, and a linear response to it."""

    noise: torch.Tensor

    def __init__(
        self,
        coders: tuple[Coder, ...],
        settings: Pretraining,
        width: int,
        unit_width: int,
        label_vectors: torch.Tensor | None,
    ) -> None:
        super().__init__(coders, unit_width, True, label_vectors)
        self.is_cauchy = settings.unit == "cauchy"
        self.query = nn.Linear(width, unit_width)
        # The same draws for every row, so that a row's prediction does not depend on its place in a batch.
        shape = (BELIEF_DRAWS // 2, unit_width)
        draws = torch.empty(shape).cauchy_() if self.is_cauchy else torch.randn(shape)
        self.register_buffer("noise", torch.cat([draws, -draws]))

    def forward(
        self, representation: Representation, asked: AskedCells, queries: torch.Tensor
    ) -> dict[int, Distribution]:
        """For each column, the distribution of its asked cells. `queries` is (cells, width)."""
        with torch.autocast(queries.device.type, enabled=False):
            response = 1 + self.query(queries.float())  # (cells, unit width)
            belief = _cauchy_belief if self.is_cauchy else _gaussian_belief
            location, scale = belief(representation)
            locations = asked.by_column(location.index_select(0, asked.rows) * response)
            scales = asked.by_column(scale.index_select(0, asked.rows) * response)
            layers = self.output_layers()
            return {
                column: self._distribution(column, layers[column], locations[column], scales[column])
                for column in asked.counts
            }

    def _distribution(
        self, column: int, layer: OutputLayer, location: torch.Tensor, scale: torch.Tensor
    ) -> Distribution:
        blank_logits = layer.blank_logits(location)
        if not self.is_regressed[column]:
            draws = location[:, None] + scale[:, None] * self.noise  # (cells, draws, unit width)
            logits = F.linear(draws, layer.weights[:-1], layer.bias[:-1])
            return Categorical(blank_logits, logits.log_softmax(2).logsumexp(1))
        # A weighted sum of Cauchy or of Gaussian variables is one too. Their scales add up in the 1-norm or the 2-norm.
        assert self.curve is not None and self.offsets is not None
        family, norm = (Cauchy, 1) if self.is_cauchy else (Gaussian, 2)
        value_scale = (scale * self.curve[column]).norm(norm, dim=1) + SCALE_FLOOR
        value_location = location @ self.curve[column] + self.offsets[column, 0]
        return family(blank_logits, value_location, value_scale, layer.edges)
