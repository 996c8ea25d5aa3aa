"""A graphical model over classes: exact marginals and exact draws, by eliminating one variable after another."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import networkx as nx
import numpy as np

from tabstudio.table.bins.draws import draw_classes

Clique = tuple[int, ...]  # variables, in rising order, which is also the order of a table's axes
_CELLS_AT_ONCE = 4_000_000  # when rows with given classes each need tables of their own


@dataclass(frozen=True)
class Bucket:
    """A variable, with the neighbours that it has when it is eliminated."""

    variable: int
    clique: Clique
    parent: int | None  # the bucket that those neighbours go to

    @property
    def axis(self) -> int:
        """Of its variable, counted from the end, so that tables may have an axis for rows in front."""
        return self.clique.index(self.variable) - len(self.clique)

    @property
    def rest(self) -> Clique:
        """The neighbours alone."""
        return tuple(each for each in self.clique if each != self.variable)


class Graph:
    """The chance of a row is proportional to the exponential of the sum of its potentials, one for each clique."""

    def __init__(self, sizes: Sequence[int], cliques: Sequence[Clique]) -> None:
        self.sizes, self.cliques = list(sizes), list(cliques)
        self.buckets = _buckets(self.sizes, self.cliques)
        self._turn = {bucket.variable: turn for turn, bucket in enumerate(self.buckets)}
        self._homes = [min(self._turn[variable] for variable in clique) for clique in self.cliques]

    def shape(self, clique: Iterable[int]) -> tuple[int, ...]:
        """Of a table over these variables."""
        return tuple(self.sizes[variable] for variable in clique)

    def cells(self, clique: Iterable[int]) -> int:
        """The size of that table."""
        return math.prod(self.shape(clique))

    @property
    def size(self) -> int:
        """The cells that one pass works through."""
        return sum(self.cells(bucket.clique) for bucket in self.buckets)

    def growth(self) -> np.ndarray:
        """For each two variables, about how many cells a clique of both would add.

        One of them would have to join every bucket on the way to the other.
        """
        tree = nx.Graph(
            [(turn, bucket.parent) for turn, bucket in enumerate(self.buckets) if bucket.parent is not None]
        )
        tree.add_nodes_from(range(len(self.buckets)))
        cells = [self.cells(bucket.clique) for bucket in self.buckets]
        growth = np.outer(self.sizes, self.sizes).astype(float)
        for variable, turn in self._turn.items():
            added = {turn: 0}
            for before, after in nx.bfs_edges(tree, turn):
                is_new = variable not in self.buckets[after].clique
                added[after] = added[before] + is_new * cells[after] * (self.sizes[variable] - 1)
            for other in {each for reached in added for each in self.buckets[reached].clique}:
                growth[variable, other] = np.inf
            for reached, cost in added.items():
                others = list(self.buckets[reached].clique)
                growth[variable, others] = np.minimum(growth[variable, others], cost)
        return np.minimum(growth, growth.T)

    def marginals(self, potentials: Sequence[np.ndarray]) -> tuple[float, list[np.ndarray]]:
        """The logarithm of the normalising sum, and the shares of each clique's cells."""
        log_total, tables = self._conditionals(potentials, {})
        for turn, bucket in reversed(list(enumerate(self.buckets))):
            if bucket.parent is not None:
                above = _summed(tables[bucket.parent], self.buckets[bucket.parent].clique, bucket.rest)
                tables[turn] = tables[turn] * np.expand_dims(above, bucket.axis)
        shares = [_summed(tables[home], self.buckets[home].clique, own) for home, own in zip(self._homes, self.cliques)]
        return float(log_total), shares

    def draw(self, potentials: Sequence[np.ndarray], given: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A class for each -1 in `given`, which has a row for each variable."""
        known = np.flatnonzero((given >= 0).any(1))
        patterns, pattern_of = np.unique(given[known], axis=1, return_inverse=True) if len(known) else (None, None)
        if patterns is None or pattern_of is None:
            return self._drawn(self._conditionals(potentials, {})[1], np.zeros(given.shape[1], int), rng)
        drawn, at_once = np.empty_like(given), max(1, _CELLS_AT_ONCE // self.size)
        for start in range(0, patterns.shape[1], at_once):
            evidence = {
                int(variable): np.where((own[:, None] < 0) | (own[:, None] == np.arange(self.sizes[variable])), 0, -1e9)
                for variable, own in zip(known, patterns[:, start : start + at_once])
            }
            rows = np.flatnonzero((pattern_of >= start) & (pattern_of < start + at_once))
            drawn[:, rows] = self._drawn(self._conditionals(potentials, evidence)[1], pattern_of[rows] - start, rng)
        return drawn

    def _conditionals(
        self, potentials: Sequence[np.ndarray], evidence: Mapping[int, np.ndarray]
    ) -> tuple[np.ndarray, list[np.ndarray]]:
        """The logarithm of the normalising sum, and for each bucket the chances of its variable given the rest."""
        waiting: list[list[tuple[Clique, np.ndarray]]] = [[] for _ in self.buckets]
        for home, clique, potential in zip(self._homes, self.cliques, potentials):
            waiting[home].append((clique, potential))
        for variable, allowed in evidence.items():
            waiting[self._turn[variable]].append(((variable,), allowed))
        log_total, tables = np.zeros(()), []
        for bucket, terms in zip(self.buckets, waiting):
            logits = sum(self._spread(term, own, bucket.clique) for own, term in sorted(terms, key=lambda t: t[1].size))
            top = np.max(logits, bucket.axis, keepdims=True)
            chances = np.exp(logits - top)
            total = chances.sum(bucket.axis, keepdims=True)
            tables.append(chances / total)
            message = np.squeeze(np.log(total) + top, bucket.axis)
            if bucket.parent is None:
                log_total = log_total + message
            else:
                waiting[bucket.parent].append((bucket.rest, message))
        return log_total, tables

    def _spread(self, table: np.ndarray, own: Clique, wider: Clique) -> np.ndarray:
        """With an axis of length 1 for each variable that it lacks."""
        rows = table.shape[: table.ndim - len(own)]
        return table.reshape(*rows, *(self.sizes[variable] if variable in own else 1 for variable in wider))

    def _drawn(self, tables: list[np.ndarray], patterns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        drawn = np.zeros((len(self.sizes), len(patterns)), int)
        for bucket, table in zip(reversed(self.buckets), reversed(tables)):
            places = patterns * (table.ndim > len(bucket.clique))
            for variable in bucket.rest:
                places = places * self.sizes[variable] + drawn[variable]
            chances = np.moveaxis(table, bucket.axis, -1).reshape(-1, self.sizes[bucket.variable])
            drawn[bucket.variable] = draw_classes(chances, places, rng)
        return drawn


def _summed(table: np.ndarray, own: Clique, kept: Clique) -> np.ndarray:
    return np.einsum(table, range(len(own)), [own.index(variable) for variable in kept])


def _buckets(sizes: list[int], cliques: list[Clique]) -> list[Bucket]:
    """Always the variable that adds the fewest new neighbours goes next, and of those the one with the least table."""
    neighbours = {variable: {variable} for variable in range(len(sizes))}
    for clique in cliques:
        for variable in clique:
            neighbours[variable].update(clique)

    def cost(variable: int) -> tuple[bool, int]:
        own = neighbours[variable]
        return any(not own <= neighbours[other] for other in own), math.prod(sizes[other] for other in own)

    eliminated: dict[int, set[int]] = {}
    while neighbours:
        variable = min(neighbours, key=cost)
        eliminated[variable] = own = neighbours.pop(variable)
        for other in own - {variable}:
            neighbours[other] = (neighbours[other] | own) - {variable}
    turns = {variable: turn for turn, variable in enumerate(eliminated)}
    return [
        Bucket(variable, tuple(sorted(own)), min((turns[other] for other in own - {variable}), default=None))
        for variable, own in eliminated.items()
    ]
