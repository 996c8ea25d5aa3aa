"""Choose, among equations that restate each other, a chain that says each fact once."""

import networkx as nx
import numpy as np


class Chain:
    """Equations, each of which computes its own column from columns that do not follow from it."""

    def __init__(self, names: list[str]) -> None:
        self._names = names
        self._inputs = nx.DiGraph()
        self._inputs.add_nodes_from(names)
        self._equations = np.empty((0, len(names)))  # with random weights, so that only their structure counts
        self._rng = np.random.default_rng(0)

    def can_add(self, result: str, inputs: list[str]) -> bool:
        """Whether the result is still free, and the chain does not already tie these columns together."""
        if self._inputs.in_degree(result) or not nx.descendants(self._inputs, result).isdisjoint(inputs):
            return False
        # They are tied if some blend of the equations has the result in it, and beside it nothing but the inputs.
        return self._rank_without(inputs) == self._rank_without([result, *inputs])

    def _rank_without(self, names: list[str]) -> int:
        rest = self._equations[:, ~np.isin(self._names, names)]
        return int(np.linalg.matrix_rank(rest)) if rest.size else 0

    def add(self, result: str, inputs: list[str]) -> None:
        """One that `can_add` has allowed."""
        self._inputs.add_edges_from((name, result) for name in inputs)
        weights = np.isin(self._names, [result, *inputs]) * self._rng.uniform(1, 2, len(self._names))
        self._equations = np.vstack([self._equations, weights])
