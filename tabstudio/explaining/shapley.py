"""Shapley values from the worth of some of the coalitions.

The worth of the others is interpolated by a Gaussian process. In it, each player adds something of its own, players
may stand in for each other, and two coalitions are the more alike the fewer players they differ by. The values always
add up, and given every coalition they are exact.
"""

import functools
import itertools
from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit

FEWEST_DRAWS = 14
ROUGHNESS = 2.3  # a coalition and its opposite correlate by about e to the minus this
TREND = 0.5  # the variance of what each player adds by itself, against 1 for all that depends on the others
MOST_DRAWS = 500  # the work of interpolating grows with their cube
_INTERPOLATED_DRAWS = 250
_SURE = 1e-4  # a chance nearer to 0 or 1 has unsteady log odds


@dataclass(frozen=True)
class Design:
    """The coalitions whose worth is to be measured, nobody first and everybody second, and how to use them."""

    coalitions: np.ndarray  # (coalitions, players), True for a member
    interpolation: np.ndarray  # (coalitions, more coalitions): the worth of more, of which the first are these
    weights: np.ndarray  # (more coalitions, players): from their worth to Shapley values

    def values(self, worth: np.ndarray, are_chances: bool = False) -> np.ndarray:
        """(games, players), from `worth` (games, coalitions). Chances are interpolated as log odds, which add."""
        linear = logit(worth.clip(_SURE, 1 - _SURE)) if are_chances else worth
        more = linear[:, :1] + (linear - linear[:, :1]) @ self.interpolation
        more = expit(more) if are_chances else more
        more[:, : len(self.coalitions)] = worth
        return (more - more[:, :1]) @ self.weights


@functools.cache
def design(players: int, effort: int = 1) -> Design:
    """About five coalitions a player, times `effort`; or all, if that is no more. It is the same on every call."""
    rng = np.random.default_rng(0)
    draws = min(effort * max(players, FEWEST_DRAWS), MOST_DRAWS)
    if 2**players <= 5 * draws:
        every = np.array(list(itertools.product([False, True], repeat=players)), bool)
        measured = more = _distinct(every[[0, -1]], every)
    else:
        measured = _distinct(_ends(players), _small(players, 2 * draws, rng), _with_opposites(players, draws, rng))
        more = _distinct(measured, ~measured, _with_opposites(players, _INTERPOLATED_DRAWS, rng))
    likeness = np.exp(-ROUGHNESS / max(players, FEWEST_DRAWS))
    likenesses = _kernel(measured, more, likeness) + _shares(measured) @ _shares(more).T
    interpolation = np.linalg.solve(likenesses[:, : len(measured)], likenesses)
    weights = np.linalg.solve(_kernel(more, more, likeness), _kernel_values(more, likeness))
    return Design(measured, interpolation, weights)


def _ends(players: int) -> np.ndarray:
    """Nobody, everybody, and each player alone."""
    return np.vstack([np.zeros(players, bool), np.ones(players, bool), np.eye(players, dtype=bool)])


def _small(players: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Of two or three. They are cheap to measure, and a newcomer changes them most."""
    return _of_sizes(players, 2 + np.arange(count) % 2, rng)


def _with_opposites(players: int, count: int, rng: np.random.Generator) -> np.ndarray:
    """Of all sizes alike, as Shapley values weigh them."""
    coalitions = _of_sizes(players, 1 + np.arange(count) * (players // 2) // count, rng)
    return np.vstack([coalitions, ~coalitions])


def _of_sizes(players: int, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each takes the players that have been in the fewest so far."""
    coalitions = np.zeros((len(sizes), players), bool)
    for coalition, size in zip(coalitions, sizes):
        coalition[np.argsort(coalitions.sum(0) + rng.random(players))[:size]] = True
    return coalitions


def _distinct(*groups: np.ndarray) -> np.ndarray:
    """In the order in which they first occur."""
    coalitions = np.vstack(groups)
    _, firsts = np.unique(coalitions, axis=0, return_index=True)
    return coalitions[np.sort(firsts)]


def _shares(coalitions: np.ndarray) -> np.ndarray:
    """Where players stand in for each other, a coalition is worth the mean of its members, and not their sum."""
    return coalitions / coalitions.sum(1, keepdims=True).clip(1)


def _kernel(first: np.ndarray, second: np.ndarray, likeness: float) -> np.ndarray:
    differences = first.astype(float) @ ~second.T + (~first).astype(float) @ second.T
    return likeness**differences + TREND * (first.astype(float) @ second.T)


def _kernel_values(coalitions: np.ndarray, likeness: float) -> np.ndarray:
    """(coalitions, players): the Shapley values of the game whose worth is the kernel around each coalition.

    Beside the trend, that game is a product over the players, so Owen's integral is one of a polynomial.
    """
    joined, absent = np.where(coalitions, 1, likeness), np.where(coalitions, likeness, 1)
    points, weights = np.polynomial.legendre.leggauss(min(coalitions.shape[1], 16))
    values = TREND * coalitions
    for chance, weight in zip((points + 1) / 2, weights / 2):
        factors = chance * joined + (1 - chance) * absent
        values += weight * (joined - absent) * factors.prod(1, keepdims=True) / factors
    return values
