"""A column's classes as a balanced tree of yes/no questions."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


def _middle(weights: np.ndarray) -> int:
    return int(np.abs(weights.cumsum()[:-1] - weights.sum() / 2).argmin()) + 1


def order_by_likeness(profiles: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """An order of labels in which each half, and each half of that, holds labels with similar profiles."""
    if len(weights) <= 2 or not profiles.shape[1]:
        return np.arange(len(weights))
    centered = profiles - np.average(profiles, 0, weights)
    direction = np.linalg.svd(centered * np.sqrt(weights)[:, None], full_matrices=False)[2][0]
    order = np.argsort(centered @ direction, kind="stable")
    halves = np.split(order, [_middle(weights[order])])
    return np.concatenate([half[order_by_likeness(profiles[half], weights[half])] for half in halves])


@dataclass(frozen=True)
class ClassTree:
    """Node n asks "is the class above n?" of the classes that reach it. The last `specials` are split off first."""

    counts: list[int]
    specials: int

    @cached_property
    def nodes(self) -> np.ndarray:
        """For each node: lowest class, highest class, depth, lower child and upper child. A leaf is -1 - class."""
        weights, nodes = np.array(self.counts) + 1e-3, np.zeros((len(self.counts), 5), int)

        def grow(low: int, high: int, depth: int) -> int:
            if low == high:
                return -1 - low
            is_special = high >= len(weights) - self.specials
            node = high - 1 if is_special else low + _middle(weights[low : high + 1]) - 1
            nodes[node] = low, high, depth, grow(low, node, depth + 1), grow(node + 1, high, depth + 1)
            return node

        nodes[-1, 0] = grow(0, len(weights) - 1, 0)
        return nodes

    @property
    def root(self) -> int:
        return int(self.nodes[-1, 0])

    @cached_property
    def log_odds(self) -> np.ndarray:
        totals, (low, high) = np.append(0, np.cumsum(self.counts)), self.nodes[:-1, :2].T
        return np.log((totals[high + 1] - totals[1:-1] + 1e-6) / (totals[1:-1] - totals[low] + 1e-6))

    @cached_property
    def places(self) -> np.ndarray:
        """The share of rows below the middle of each class, with a last place for a guess that is blank."""
        return np.append((np.cumsum(self.counts) - np.array(self.counts) / 2) / sum(self.counts), 1).astype(np.float32)

    def child(self, nodes: np.ndarray, upper: np.ndarray) -> np.ndarray:
        return self.nodes[nodes, 3 + upper]

    def questions(self, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row and the node of every question on the way to each class."""
        rows, nodes, asked = np.arange(len(classes)), np.full(len(classes), self.root), []
        while len(rows := rows[nodes >= 0]):
            nodes = nodes[nodes >= 0]
            asked.append((rows, nodes))
            nodes = self.child(nodes, classes[rows] > nodes)
        return np.concatenate([rows for rows, _ in asked]), np.concatenate([nodes for _, nodes in asked])
