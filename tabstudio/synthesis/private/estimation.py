"""Estimate a distribution from noisy counts. Nothing here sees a real row, so nothing here spends any budget."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage, optimize

from tabstudio.privacy.differential.variables import Variable
from tabstudio.synthesis.private.graph import Clique, Graph

ITERATIONS = 400
_PRIOR = 0.05  # the rows, in standard deviations of noise, by which a count gives way for each unit of its potential


@dataclass(frozen=True)
class Marginal:
    """The noisy counts of a few variables' classes together, with the last variable changing fastest."""

    variables: Clique
    counts: list[float]
    noise: float


@dataclass(frozen=True)
class Distribution:
    """Over the classes of all variables."""

    graph: Graph
    base: list[np.ndarray]  # for each clique, its potential if all variables were independent
    learned: list[np.ndarray]  # and what is added to that

    def draw(self, given: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """As `Graph.draw`."""
        return self.graph.draw([base + learned for base, learned in zip(self.base, self.learned)], given, rng)


def estimate(
    variables: Sequence[Variable],
    marginals: Sequence[Marginal],
    rows: int,
    iterations: int = ITERATIONS,
    start: Distribution | None = None,
) -> Distribution:
    """The most likely one, under a normal prior on the potentials that is tighter for noisier counts.

    Where the counts disagree, that tends to their weighted least squares. Of all distributions with its marginals, it
    has the most entropy.
    """
    shares = [np.bincount(variable.classes, variable.weights) / variable.weights.sum() for variable in variables]
    targets: dict[Clique, np.ndarray] = {(place,): rows * own for place, own in enumerate(shares)}
    noises: dict[Clique, float] = {
        (place,): each.noise * (len(each.classes) / each.size) ** 0.5 for place, each in enumerate(variables)
    }
    for clique, (counts, noise) in _averaged(marginals).items():
        counts = counts.reshape([variables[place].size for place in clique])
        if len(clique) == 2:
            expected = rows * np.outer(*(shares[place] for place in clique))
            counts = expected + _smoothed(counts - expected, [variables[place] for place in clique], noise)
        targets[clique], noises[clique] = counts, noise
    graph = Graph([variable.size for variable in variables], list(targets))
    base = [np.log(shares[clique[0]]) if len(clique) == 1 else np.zeros(graph.shape(clique)) for clique in targets]
    earlier = dict(zip(start.graph.cliques, start.learned)) if start else {}
    learned = [earlier.get(clique, np.zeros(graph.shape(clique))) for clique in targets]
    if marginals:
        least = max(min(each.noise for each in marginals), 1.0)
        priors = [_PRIOR * max(noises[clique], 1.0) ** 2 / least for clique in targets]
        learned = _most_likely(Distribution(graph, base, learned), list(targets.values()), priors, rows, iterations)
    return Distribution(graph, base, learned)


def _averaged(marginals: Sequence[Marginal]) -> dict[Clique, tuple[np.ndarray, float]]:
    """The counts and the noise of each clique, which may have been measured more than once."""
    alike: dict[Clique, list[Marginal]] = defaultdict(list)
    for marginal in marginals:
        alike[marginal.variables].append(marginal)
    averaged = {}
    for clique, own in alike.items():
        weights = [each.noise**-2 for each in own]
        averaged[clique] = np.average([each.counts for each in own], 0, weights), sum(weights) ** -0.5
    return averaged


def _smoothed(excess: np.ndarray, variables: list[Variable], noise: float) -> np.ndarray:
    """A Wiener filter. Along numbers, a real tie lies in a few slow waves, and noise in all waves alike."""
    axes = [axis for axis, variable in enumerate(variables) if variable.ordered_classes > 2]
    if not axes:
        return excess
    part = tuple(slice(variables[axis].ordered_classes if axis in axes else None) for axis in range(excess.ndim))
    waves = fft.dctn(excess[part], axes=axes, norm="ortho")
    power = ndimage.uniform_filter(waves**2, 3) * 2 / 3 + waves**2 / 3
    smoothed = excess.copy()
    smoothed[part] = fft.idctn(waves * np.maximum(1 - noise**2 / np.maximum(power, 1e-12), 0), axes=axes, norm="ortho")
    return smoothed


def _most_likely(
    start: Distribution, targets: list[np.ndarray], priors: list[float], rows: int, iterations: int
) -> list[np.ndarray]:
    """The learned potentials. Each is scaled by its curvature, so that large and small cells settle together."""
    graph, ends = start.graph, np.cumsum([target.size for target in targets])

    def flat(tables: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate([table.ravel() for table in tables])

    def tables(values: np.ndarray) -> list[np.ndarray]:
        return [values[end - each.size : end].reshape(each.shape) for each, end in zip(targets, ends)]

    counts = flat([target + (rows - target.sum()) / target.size for target in targets])
    prior, base = np.repeat(priors, [target.size for target in targets]), flat(start.base)
    scale = (np.maximum(counts, 0) + prior / _PRIOR) ** -0.5

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        learned = scaled * scale
        log_total, shares = graph.marginals(tables(base + learned))
        value = rows * log_total - counts @ learned + prior @ learned**2 / 2
        return value, (rows * flat(shares) - counts + prior * learned) * scale

    options = {"maxiter": iterations, "ftol": 1e-9}
    best = optimize.minimize(loss, flat(start.learned) / scale, jac=True, method="L-BFGS-B", options=options)
    return tables(best.x * scale)
