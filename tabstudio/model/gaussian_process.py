"""A Gaussian process that weighs groups of features by their evidence, so that it needs no validation rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch

STEPS = 20  # of the search for the weights
LEARNING_RATE = 0.4
WEIGHT_SPREAD = 1.5  # the prior's standard deviation of each log weight
MOST_SEARCHED = 800  # rows
ROWS_A_BATCH = 2_000
NEWTON_STEPS = 4  # with the final weights
LOGIT_VARIANCE = 3  # of each class's logit, as a multiple of a standardised number's
LEAST_NOISE = 1e-3

# Groups of features, such as a column's, in families, such as all columns. A group is (rows, its features).
Families = Sequence[Sequence[np.ndarray]]


class _WeightedFeatures(torch.nn.Module):
    """A weight for each family and one for each group. At first, all families count the same."""

    def __init__(self, families: Families) -> None:
        super().__init__()
        families = [family for family in families if family]
        groups = [group for family in families for group in family]
        sizes = np.array([len(family) for family in families])
        self.features = torch.tensor(np.hstack(groups)).double()
        self.group_of_feature = np.repeat(np.arange(len(groups)), [group.shape[1] for group in groups])
        self.family_of_group = np.repeat(np.arange(len(families)), sizes)
        self.even_weights = torch.tensor(-np.log(sizes * len(families)))
        self.of_families = torch.nn.Parameter(torch.zeros(len(families)).double())
        self.of_groups = torch.nn.Parameter(torch.zeros(len(groups)).double())

    def forward(self, rows: np.ndarray) -> torch.Tensor:
        log_weights = self.of_groups + (self.even_weights + self.of_families)[self.family_of_group]
        return self.features[rows] * (log_weights / 2).exp()[self.group_of_feature]


class _Kernel(torch.nn.Module):
    """A constant, a linear part, and a Matérn part for what the features do together."""

    def __init__(self, linear: Families, joint: Families) -> None:
        super().__init__()
        self.linear = _WeightedFeatures(linear)
        self.joint = _WeightedFeatures(joint)
        self.log_joint_weight = torch.nn.Parameter(torch.zeros(()).double())
        self.log_noise = torch.nn.Parameter(torch.zeros(()).double())

    def forward(self, rows: np.ndarray, others: np.ndarray) -> torch.Tensor:
        first, second = self.joint(rows), self.joint(others)
        squares = first.square().sum(1)[:, None] + second.square().sum(1) - 2 * first @ second.T
        return self._of(self.linear(rows) @ self.linear(others).T, squares.clamp(min=1e-12).sqrt())

    def diagonal(self, rows: np.ndarray) -> torch.Tensor:
        """Each row with itself."""
        products = self.linear(rows).square().sum(1)
        return self._of(products, torch.zeros_like(products))

    def _of(self, products: torch.Tensor, distances: torch.Tensor) -> torch.Tensor:
        return 0.1 + 0.2 * products + 0.3 * self.log_joint_weight.exp() * (1 + distances) * (-distances).exp()

    @property
    def noise(self) -> torch.Tensor:
        """The variance of a standardised number around its mean."""
        return 0.4 * self.log_noise.exp() + LEAST_NOISE


class _Posterior(NamedTuple):
    """Given latent values that were seen with Gaussian noise. For labels, that is Laplace's approximation."""

    seen: torch.Tensor  # (rows, outputs)
    noise: torch.Tensor  # (rows,)
    inverse: torch.Tensor  # of the kernel matrix with that noise
    coefficients: torch.Tensor  # (rows, outputs)

    @classmethod
    def of(cls, gram: torch.Tensor, seen: torch.Tensor, noise: torch.Tensor) -> "_Posterior":
        """`gram` is the kernel matrix."""
        inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram + noise.diag()))
        return cls(seen, noise, inverse, inverse @ seen)

    @property
    def means(self) -> torch.Tensor:
        """At the rows that were seen."""
        return self.seen - self.noise[:, None] * self.coefficients


class _Numbers:
    """The likelihood of one number, which is standardised."""

    def __init__(self, outcomes: np.ndarray) -> None:
        self.center, self.scale = outcomes.mean(), outcomes.std() or 1
        self.free_outputs = 1.0

    def noise(self, latent: torch.Tensor, kernel: _Kernel) -> torch.Tensor:
        """The variance with which each row shows its latent value."""
        return kernel.noise.expand(len(latent))

    def seen(self, outcomes: np.ndarray, latent: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
        """The latent values that these outcomes show."""
        return torch.tensor((outcomes - self.center) / self.scale)

    def expected(self, means: torch.Tensor, variances: torch.Tensor) -> np.ndarray:
        """The outcomes, from what is known of the latent values."""
        return means.numpy() * self.scale + self.center


class _Labels:
    """A softmax around the labels' shares. All of a row's logits get the noise of its most telling one.

    One matrix then serves every label. With two labels that is exact.
    """

    def __init__(self, outcomes: np.ndarray) -> None:
        shares = torch.tensor(outcomes.sum(0) + 0.5) / (len(outcomes) + outcomes.shape[1] / 2)
        variances = shares * (1 - shares)
        self.log_shares = shares.log()
        self.free_outputs = float(variances.sum() / (2 * variances.max()))

    def _chances(self, latent: torch.Tensor) -> torch.Tensor:
        return (self.log_shares + LOGIT_VARIANCE**0.5 * latent).softmax(1)

    def noise(self, latent: torch.Tensor, kernel: _Kernel) -> torch.Tensor:
        """The variance with which each row shows its latent values."""
        chances = self._chances(latent)
        curvature = 2 * (chances * (1 - chances)).amax(1).clamp(min=1e-3)
        return 1 / (LOGIT_VARIANCE * curvature)

    def seen(self, outcomes: np.ndarray, latent: torch.Tensor, noise: torch.Tensor) -> torch.Tensor:
        """The latent values that these outcomes show, by one step of Newton's method from `latent`."""
        return latent + LOGIT_VARIANCE**0.5 * noise[:, None] * (torch.tensor(outcomes) - self._chances(latent))

    def expected(self, means: torch.Tensor, variances: torch.Tensor) -> np.ndarray:
        """The chances, which lie nearer to even where the logits are less sure."""
        logits = self.log_shares + LOGIT_VARIANCE**0.5 * means
        damping = (1 + np.pi / 4 * LOGIT_VARIANCE * variances.clamp(min=0)).sqrt()
        return (logits / damping[:, None]).softmax(1).numpy()


@dataclass(frozen=True)
class GaussianProcess:
    """Outcomes are (rows, 1) numbers, or (rows, labels) with a 1 for each row's label. A row is a place in a group."""

    kernel: _Kernel
    likelihood: _Numbers | _Labels
    rows: np.ndarray  # that it learned from
    posterior: _Posterior

    @classmethod
    def fit(cls, linear: Families, joint: Families, rows: np.ndarray, outcomes: np.ndarray) -> Self:
        """The `rows` are in random order, as the first ones decide the weights."""
        kernel = _Kernel(linear, joint)
        likelihood = _Numbers(outcomes) if outcomes.shape[1] == 1 else _Labels(outcomes)
        _maximise_evidence(kernel, likelihood, rows[:MOST_SEARCHED], outcomes[:MOST_SEARCHED])
        kernel.requires_grad_(False)
        gram, latent = kernel(rows, rows), torch.zeros(outcomes.shape).double()
        for _ in range(NEWTON_STEPS if isinstance(likelihood, _Labels) else 1):
            noise = likelihood.noise(latent, kernel)
            posterior = _Posterior.of(gram, likelihood.seen(outcomes, latent, noise), noise)
            latent = posterior.means
        return cls(kernel, likelihood, rows, posterior)

    def left_out(self) -> np.ndarray:
        """For each row that it learned from, the outcome that it would expect without that row."""
        seen, noise, inverse, coefficients = self.posterior
        precisions = inverse.diagonal()
        return self.likelihood.expected(seen - coefficients / precisions[:, None], 1 / precisions - noise)

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """The expected outcomes."""
        parts = []
        for batch in np.split(rows, range(ROWS_A_BATCH, len(rows), ROWS_A_BATCH)):
            across = self.kernel(batch, self.rows)
            variances = self.kernel.diagonal(batch) - (across @ self.posterior.inverse * across).sum(1)
            parts.append(self.likelihood.expected(across @ self.posterior.coefficients, variances))
        return np.concatenate(parts)

    def doubts(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The covariance of these rows' latent values, and the noise with which a label would show each."""
        across = self.kernel(rows, self.rows)
        covariance = self.kernel(rows, rows) - across @ self.posterior.inverse @ across.T
        return covariance.numpy(), self.likelihood.noise(across @ self.posterior.coefficients, self.kernel).numpy()


def _maximise_evidence(kernel: _Kernel, likelihood: _Numbers | _Labels, rows: np.ndarray, outcomes: np.ndarray) -> None:
    optimizer = torch.optim.Adam(kernel.parameters(), betas=(0.7, 0.9))
    latent = torch.zeros(outcomes.shape).double()
    for step in range(STEPS):
        gram, noise = kernel(rows, rows), likelihood.noise(latent, kernel)
        with torch.no_grad():
            posterior = _Posterior.of(gram, likelihood.seen(outcomes, latent, noise), noise)
            latent = posterior.means
            # Of minus the log evidence, by the kernel matrix. That is far cheaper than to differentiate the inverse.
            fit = posterior.coefficients @ posterior.coefficients.T
            gradient = (likelihood.free_outputs * posterior.inverse - fit) / 2
        penalty = sum(weights.square().sum() for weights in kernel.parameters()) / (2 * WEIGHT_SPREAD**2)
        optimizer.zero_grad()
        ((gram * gradient).sum() + noise @ gradient.diagonal() + penalty).backward()
        optimizer.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / STEPS)
        optimizer.step()
