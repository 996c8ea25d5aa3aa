"""What the trees engine predicts one column from."""

from dataclasses import KW_ONLY, dataclass, replace

import numpy as np
import pandas as pd

from tabstudio.synthesis.engines.class_tree import ClassTree
from tabstudio.synthesis.engines.curves import Curves

HASH_FACTOR = 1_000_003


@dataclass(frozen=True)
class Predictors:
    """The bins of the earlier columns that are its inputs, and estimates of its own class that come from them."""

    codes: np.ndarray  # (inputs, rows)
    coarse_codes: np.ndarray  # (inputs, rows)
    coarse_sizes: list[int]  # how many coarse codes each input has
    estimates: np.ndarray  # (estimates, rows)
    _: KW_ONLY
    scores: np.ndarray | None = None  # (rows, any): the inputs as a mixture network reads them, if one is to
    curves: Curves | None = None  # what it makes of those

    def row_groups(self) -> np.ndarray:
        """A number for each row, which is the same for rows with the same bins and estimates."""
        hashes = np.zeros(self.codes.shape[1], np.int64)
        for codes in (*self.codes, *self.estimates):
            hashes = hashes * HASH_FACTOR + codes
        return pd.factorize(hashes)[0]

    def first_log_odds(self, tree: ClassTree, rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """Of the upper branch, for each of `rows` at its node: by its curves, or else over all rows."""
        return self.curves.log_odds(tree, rows, nodes) if self.curves else tree.log_odds[nodes]

    def have_a_choice(self, tree: ClassTree, rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """True for each of `rows` that could take either branch at its node. The others teach nothing."""
        return np.ones(len(rows), bool)

    def effect_count(self, tree: ClassTree) -> int:
        """The length of the flat table of effects, which has one for each node and each coarse code of each input."""
        return tree.size * sum(self.coarse_sizes)

    def effect_positions(self, rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """(inputs, rows): where the effect on each of `rows` at its node is in the table of effects."""
        input_starts = np.cumsum([0, *self.coarse_sizes], dtype=np.int32)
        return self.coarse_codes[:, rows] + input_starts[:-1, None] + (nodes * input_starts[-1]).astype(np.int32)

    def matrix(self) -> np.ndarray:
        """(rows, inputs and estimates), for LightGBM."""
        return np.vstack([self.codes, self.estimates]).T.astype(np.float32)

    def branch_matrix(self, tree: ClassTree, rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """For each of `rows` at its node: the inputs, how far each estimate is above the split, and the node itself."""
        input_count = len(self.codes)
        matrix = np.empty((len(rows), input_count + len(self.estimates) + 3), np.float32)
        matrix[:, :input_count] = self.codes.T[rows]
        matrix[:, input_count:-3] = tree.mid_ranks[self.estimates.T[rows]] - tree.split_ranks[nodes, None]
        matrix[:, -3] = nodes
        matrix[:, -2] = tree.nodes.depth[nodes]
        matrix[:, -1] = tree.nodes.highest[nodes] - tree.nodes.lowest[nodes]
        return matrix

    def with_estimate(self, tree: ClassTree, ranks: np.ndarray) -> "Predictors":
        """With one more estimate: the class that lies nearest to each row's estimated rank."""
        classes = np.searchsorted(tree.split_ranks, ranks)
        return replace(self, estimates=np.vstack([self.estimates, classes]))
