"""Count together the columns that the estimate so far gets most wrong, round by round, as AIM does."""

import functools
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from tabstudio.privacy.differential.curator import Curator
from tabstudio.privacy.differential.guarantee import CHOICE, TOGETHER
from tabstudio.privacy.differential.variables import Variable
from tabstudio.progress import Progress
from tabstudio.synthesis.private.estimation import Marginal, estimate
from tabstudio.synthesis.private.graph import Clique, Graph

_FOR_CHOICE = 0.1  # of a round's share
_ESTIMATES, _QUICK_ITERATIONS = 24, 25  # on the way, at most
_LARGEST_GRAPH, _LARGEST_MARGINAL = 50_000, 3_000  # cells, which bound the time
_DRAWN = 10_000, 20_000  # the fewest and the most rows by which the estimate's counts are judged
_NOISE_LEFT = 0.6  # of a standard deviation, the error that a measured cell is expected to keep


def measure_marginals(
    curator: Curator, variables: Sequence[Variable], classes: np.ndarray, rows: int, rounds: int, progress: Progress
) -> list[Marginal]:
    """With all that is left of the budget. `classes` are the real ones, with a row for each variable."""
    sizes = [variable.size for variable in variables]
    marginals: list[Marginal] = []
    if sum(size > 1 for size in sizes) < 2:
        return marginals
    share = curator.left / rounds
    noise, rng = curator.noise((1 - _FOR_CHOICE) * share), np.random.default_rng(0)

    @functools.cache
    def real_counts(clique: Clique) -> np.ndarray:
        return _counts(classes, clique, sizes)

    distribution = None
    for turns in np.array_split(np.arange(rounds), min(rounds, _ESTIMATES)):
        progress(turns[0] / rounds, "Counting columns together, with noise")
        distribution = estimate(variables, marginals, rows, _QUICK_ITERATIONS, distribution)
        drawn = distribution.draw(np.full((len(sizes), int(np.clip(rows, *_DRAWN))), -1), rng)
        errors: dict[Clique, int] = {}
        for _ in turns:
            candidates = _candidates(sizes, [marginal.variables for marginal in marginals])
            for clique in set(candidates) - errors.keys():
                # In whole numbers, so that a row changes the error by exactly one.
                expected = (_counts(drawn, clique, sizes) * rows / drawn.shape[1]).round().astype(np.int64)
                errors[clique] = np.abs(real_counts(clique) - expected).sum() - int(_NOISE_LEFT * noise * len(expected))
            chosen = candidates[curator.choose(np.array([errors[c] for c in candidates]), _FOR_CHOICE * share, CHOICE)]
            names = dict.fromkeys(variables[place].column for place in chosen)
            cells, size = _cells(classes, chosen, sizes)
            counts, _ = curator.count(cells, size, (1 - _FOR_CHOICE) * share, TOGETHER, *names)
            marginals.append(Marginal(chosen, counts.tolist(), noise))
            errors[chosen] = 0  # until the next estimate, which will have learned from it
    return marginals


def _candidates(sizes: list[int], measured: list[Clique]) -> list[Clique]:
    """Every pair, and every triple of which two pairs are measured, unless it would make the graph too large."""
    graph = Graph(sizes, [*((place,) for place in range(len(sizes))), *measured])
    growth, room = graph.growth(), max(_LARGEST_GRAPH - graph.size, 0)
    pairs = list(combinations((place for place, size in enumerate(sizes) if size > 1), 2))
    tied = {pair for clique in measured for pair in combinations(clique, 2)}
    triples = {tuple(sorted({*one, *other})) for one, other in combinations(tied, 2) if len({*one, *other}) == 3}
    small = [clique for clique in sorted(triples) if graph.cells(clique) <= _LARGEST_MARGINAL]
    return [clique for clique in (*pairs, *small) if all(growth[pair] <= room for pair in combinations(clique, 2))]


def _cells(classes: np.ndarray, clique: Clique, sizes: list[int]) -> tuple[np.ndarray, int]:
    """Each row's cell in the clique's table, and the number of cells."""
    cells, size = np.zeros(classes.shape[1], np.int64), 1
    for place in clique:
        cells, size = cells * sizes[place] + classes[place], size * sizes[place]
    return cells, size


def _counts(classes: np.ndarray, clique: Clique, sizes: list[int]) -> np.ndarray:
    cells, size = _cells(classes, clique, sizes)
    return np.bincount(cells, minlength=size)
