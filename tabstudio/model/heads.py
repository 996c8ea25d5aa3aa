"""From the Unit and a query to a distribution over a column's values."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from tabstudio.model.classes import ClassVectors
from tabstudio.model.encoding import Coder
from tabstudio.model.settings import Pretraining
from tabstudio.table.bins import NumberBins

if TYPE_CHECKING:
    from tabstudio.model.network import State

SCALE_FLOOR = 0.01
DRAWS = 16


@dataclass(frozen=True)
class ClassGuess:
    """A softmax over labels or bins. Over two labels it is the same loss as BCE."""

    blank: torch.Tensor  # (cells,): log odds that the cell is missing
    logits: torch.Tensor  # (cells, classes)

    def log_chances(self) -> torch.Tensor:
        return self.logits.log_softmax(1)

    def loss(self, codes: torch.Tensor, scaled: torch.Tensor) -> torch.Tensor:
        return F.cross_entropy(self.logits, codes, reduction="none")

    def mean(self, means: torch.Tensor) -> torch.Tensor:
        return self.logits.softmax(1) @ means


@dataclass(frozen=True)
class CurveGuess:
    """A location and a scale, in standard deviations of the column."""

    blank: torch.Tensor
    location: torch.Tensor
    scale: torch.Tensor
    edges: torch.Tensor
    family: str

    def log_chances(self) -> torch.Tensor:
        z = (self.edges - self.location[:, None]) / self.scale[:, None]
        below = torch.atan(z) / math.pi + 0.5 if self.family == "cauchy" else (1 + torch.erf(z / 2**0.5)) / 2
        return F.pad(F.pad(below, (1, 0)), (0, 1), value=1).diff(dim=1).clamp(min=1e-9).log()

    def loss(self, codes: torch.Tensor, scaled: torch.Tensor) -> torch.Tensor:
        error = scaled - self.location
        if self.family == "cauchy":
            return self.scale.log() + torch.log1p((error / self.scale) ** 2)
        if self.family == "gaussian":
            return self.scale.log() + (error / self.scale) ** 2 / 2
        # The second term only fits the scale, which gives the MSE head its intervals.
        spread = self.scale.log() + (error.detach() / self.scale) ** 2 / 2
        return error**2 + (spread - spread.detach())

    def mean(self, means: torch.Tensor) -> torch.Tensor:
        return self.location


Guess = ClassGuess | CurveGuess


class Head(nn.Module):
    """Each column has a weight vector for each class and one for being blank. They start at the marginal odds."""

    edges: torch.Tensor
    marginals: torch.Tensor

    def __init__(self, coders: tuple[Coder, ...], hidden: int, curves: bool, labels: torch.Tensor | None) -> None:
        super().__init__()
        self.sizes = [coder.size + 1 for coder in coders]
        self.is_curve = [curves and isinstance(coder.bins, NumberBins) for coder in coders]
        self.weights = ClassVectors(coders, hidden, 0.02, labels)
        self.curve = nn.Parameter(torch.randn(len(coders), hidden) / hidden) if curves else None
        self.offsets = nn.Parameter(torch.zeros(len(coders), 2)) if curves else None
        self.bias = nn.Parameter(torch.zeros(sum(self.sizes)))
        odds, edges = list[float](), list[float]()
        for coder in coders:
            counts = np.array(coder.bins.counts) + 0.5
            odds += [*np.log(counts / counts.sum()), np.log((coder.bins.blanks + 1e-3) / counts.sum())]
            edges += (
                [*coder.scaled(coder.bins.edges), 0, 0]
                if isinstance(coder.bins, NumberBins)
                else [0] * (coder.size + 1)
            )
        self.register_buffer("marginals", torch.tensor(odds, dtype=torch.float32), persistent=False)
        self.register_buffer("edges", torch.tensor(edges, dtype=torch.float32), persistent=False)

    def by_column(self) -> list[tuple[torch.Tensor, ...]]:
        return list(zip(*(part.split(self.sizes) for part in (self.weights(), self.bias + self.marginals, self.edges))))


class TokenHead(Head):
    def __init__(
        self, coders: tuple[Coder, ...], settings: Pretraining, width: int, unit_width: int, labels: torch.Tensor | None
    ) -> None:
        super().__init__(coders, 2 * width, settings.head == "mse", labels)
        self.unit = nn.Linear(unit_width, 2 * width)
        self.query = nn.Linear(width, 2 * width)
        self.scorer = nn.Sequential(nn.Linear(5 * width, 2 * width), nn.GELU())

    def forward(
        self, state: "State", rows: torch.Tensor, queries: torch.Tensor, counts: dict[int, int]
    ) -> dict[int, Guess]:
        # The CPU's bf16 kernels are compiled anew for each shape, so they get few shapes and the rest is float32.
        extra = -len(rows) % 128
        u, q = self.unit(state.unit).index_select(0, F.pad(rows, (0, extra))), F.pad(queries, (0, 0, 0, extra))
        hidden = self.scorer(torch.cat([u, q.to(u.dtype), u * self.query(q)], 1))[: len(rows)]  # (cells, 2 * width)
        with torch.autocast(rows.device.type, enabled=False):
            return self._guesses(hidden.float(), counts)

    def _guesses(self, hidden: torch.Tensor, counts: dict[int, int]) -> dict[int, Guess]:
        columns = self.by_column()
        guesses: dict[int, Guess] = {}
        for column, part in zip(counts, hidden.split(list(counts.values()))):
            weights, bias, edges = columns[column]
            if self.is_curve[column] and self.curve is not None and self.offsets is not None:
                offset, log_scale = self.offsets[column]
                location, scale = part @ self.curve[column] + offset, (4 * log_scale).exp() + SCALE_FLOOR
                blank = part @ weights[-1] + bias[-1]
                guesses[column] = CurveGuess(blank, location, scale.expand_as(location), edges[:-2], "mse")
            else:
                logits = F.linear(part, weights, bias)
                guesses[column] = ClassGuess(logits[:, -1], logits[:, :-1])
        return guesses


class BeliefHead(Head):
    """The Unit as a distribution, taken from the visible cells with no parameters, and a linear response to it."""

    noise: torch.Tensor

    def __init__(
        self, coders: tuple[Coder, ...], settings: Pretraining, width: int, unit_width: int, labels: torch.Tensor | None
    ) -> None:
        super().__init__(coders, unit_width, True, labels)
        self.family = settings.unit
        self.query = nn.Linear(width, unit_width)
        # The same draws for every row, so that a row's answer does not depend on its place in a batch.
        half = (
            torch.randn(DRAWS // 2, unit_width)
            if self.family == "gaussian"
            else torch.empty(DRAWS // 2, unit_width).cauchy_()
        )
        self.register_buffer("noise", torch.cat([half, -half]))

    def belief(self, state: "State") -> tuple[torch.Tensor, torch.Tensor]:
        cells, visible = state.cells.float(), state.visible[..., None]
        count = visible.sum(1, keepdim=True)
        if self.family == "gaussian":
            location = state.unit.float()
            variance = ((cells - location[:, None]) ** 2 * visible).sum(1) / count[:, 0]
            return location, (variance + SCALE_FLOOR**2).sqrt()
        ordered = cells.masked_fill(~visible, torch.inf).sort(1).values
        place = (count - 1) * torch.arange(1, 4, device=cells.device)[:, None] / 4
        low, high = (
            ordered.gather(1, side.long().expand(-1, -1, cells.shape[2])) for side in (place.floor(), place.ceil())
        )
        first, median, third = torch.lerp(low, high, place.frac()).unbind(1)
        return median, (third - first) / 2 + SCALE_FLOOR

    def forward(
        self, state: "State", rows: torch.Tensor, queries: torch.Tensor, counts: dict[int, int]
    ) -> dict[int, Guess]:
        with torch.autocast(rows.device.type, enabled=False):
            return self._guesses(state, rows, 1 + self.query(queries.float()), counts)

    def _guesses(
        self, state: "State", rows: torch.Tensor, response: torch.Tensor, counts: dict[int, int]
    ) -> dict[int, Guess]:
        assert self.curve is not None and self.offsets is not None
        locations, scales = (
            (side.index_select(0, rows) * response).split(list(counts.values())) for side in self.belief(state)
        )
        columns = self.by_column()
        guesses: dict[int, Guess] = {}
        for column, location, scale in zip(counts, locations, scales):
            weights, bias, edges = columns[column]
            blank = location @ weights[-1] + bias[-1]
            if self.is_curve[column]:
                spread = (scale * self.curve[column]).norm(1 if self.family == "cauchy" else 2, dim=1) + SCALE_FLOOR
                center = location @ self.curve[column] + self.offsets[column, 0]
                guesses[column] = CurveGuess(blank, center, spread, edges[:-2], self.family)
            else:
                logits = F.linear(location[:, None] + scale[:, None] * self.noise, weights[:-1], bias[:-1])
                guesses[column] = ClassGuess(blank, logits.log_softmax(2).logsumexp(1))
        return guesses
