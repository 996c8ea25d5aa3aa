"""What a head predicts for some cells of one column."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property

import torch
from torch.nn import functional as F


@dataclass(frozen=True)
class Distribution(ABC):
    """For each cell, the odds that it is blank, and the distribution of its value if it is not."""

    blank_logits: torch.Tensor  # (cells,)

    @abstractmethod
    def log_chances(self) -> torch.Tensor:
        """(cells, classes)"""

    @cached_property
    def chances(self) -> torch.Tensor:
        """(cells, classes)"""
        return self.log_chances().exp()

    @abstractmethod
    def loss(self, codes: torch.Tensor, scaled: torch.Tensor) -> torch.Tensor:
        """Each cell's loss, given its true class and its true value in standard deviations."""

    @abstractmethod
    def mean(self, class_means: torch.Tensor) -> torch.Tensor:
        """Each cell's expected value, given the mean of each class. Both are in standard deviations."""


@dataclass(frozen=True)
class Categorical(Distribution):
    """A softmax over labels or bins. Over two labels it is the same loss as BCE."""

    logits: torch.Tensor  # (cells, classes)

    def log_chances(self) -> torch.Tensor:
        return self.logits.log_softmax(1)

    def loss(self, codes: torch.Tensor, scaled: torch.Tensor) -> torch.Tensor:
        return F.cross_entropy(self.logits, codes, reduction="none")

    def mean(self, class_means: torch.Tensor) -> torch.Tensor:
        return self.chances @ class_means


@dataclass(frozen=True)
class LocationScale(Distribution):
    """A location and a scale, in standard deviations of the column."""

    location: torch.Tensor  # (cells,)
    scale: torch.Tensor  # (cells,)
    edges: torch.Tensor  # between the column's bins

    @abstractmethod
    def standard_cdf(self, z: torch.Tensor) -> torch.Tensor:
        """The share below `z`, at a location of 0 and a scale of 1."""

    def log_chances(self) -> torch.Tensor:
        z = (self.edges - self.location[:, None]) / self.scale[:, None]
        below = F.pad(self.standard_cdf(z), (1, 0), value=0)
        below = F.pad(below, (0, 1), value=1)
        return below.diff(dim=1).clamp(min=1e-9).log()

    def mean(self, class_means: torch.Tensor) -> torch.Tensor:
        return self.location


class Cauchy(LocationScale):
    """Trained on its likelihood. It has no mean, so its location stands in."""

    def standard_cdf(self, z: torch.Tensor) -> torch.Tensor:
        return torch.atan(z) / math.pi + 0.5

    def loss(self, codes: torch.Tensor, scaled: torch.Tensor) -> torch.Tensor:
        error = scaled - self.location
        return self.scale.log() + torch.log1p((error / self.scale) ** 2)


class Gaussian(LocationScale):
    """Trained on its likelihood."""

    def standard_cdf(self, z: torch.Tensor) -> torch.Tensor:
        return (1 + torch.erf(z / 2**0.5)) / 2

    def loss(self, codes: torch.Tensor, scaled: torch.Tensor) -> torch.Tensor:
        return self._negative_log_likelihood(scaled - self.location)

    def _negative_log_likelihood(self, error: torch.Tensor) -> torch.Tensor:
        return self.scale.log() + (error / self.scale) ** 2 / 2


class LeastSquares(Gaussian):
    """A location that is trained on its squared error, with a Gaussian around it for intervals."""

    def loss(self, codes: torch.Tensor, scaled: torch.Tensor) -> torch.Tensor:
        error = scaled - self.location
        scale_loss = self._negative_log_likelihood(error.detach())
        return error**2 + (scale_loss - scale_loss.detach())  # the second term is zero, but its gradient fits the scale
