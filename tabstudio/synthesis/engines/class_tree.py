"""A column's classes as the leaves of a balanced binary tree, so that a class is a short run of yes/no branches."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np


def _middle(weights: np.ndarray) -> int:
    """How many of the weights make the first half, as nearly as can be."""
    distances = np.abs(weights.cumsum()[:-1] - weights.sum() / 2)
    return int(distances.argmin()) + 1


def order_by_similarity(profiles: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """An order of labels in which each half, and each half of that, holds labels with similar profiles."""
    if len(weights) <= 2 or not profiles.shape[1]:
        return np.arange(len(weights))
    centered = profiles - np.average(profiles, 0, weights)
    first_component = np.linalg.svd(centered * np.sqrt(weights)[:, None], full_matrices=False).Vh[0]
    order = np.argsort(centered @ first_component, kind="stable")
    halves = np.split(order, [_middle(weights[order])])
    return np.concatenate([half[order_by_similarity(profiles[half], weights[half])] for half in halves])


class Nodes(NamedTuple):
    """The inner nodes, as arrays over their numbers. A leaf, as a child or as the root, is written -1 - class."""

    root: int
    lowest: np.ndarray  # of the classes that reach the node
    highest: np.ndarray
    depth: np.ndarray
    children: np.ndarray  # (nodes, 2): the lower and the upper one


@dataclass(frozen=True)
class ClassTree:
    """Node n sends the classes above n down its upper branch, and the others that reach it down its lower one."""

    counts: list[int]  # of training rows in each class
    specials: int  # how many of the last classes are not bins but the blank or a copy; they are split off first

    @property
    def size(self) -> int:
        """How many classes there are."""
        return len(self.counts)

    @property
    def bin_count(self) -> int:
        """How many classes, from the first on, are bins of the column's values."""
        return self.size - self.specials

    @cached_property
    def nodes(self) -> Nodes:
        """Each node splits its bins into two halves of about equal weight."""
        weights = np.array(self.counts) + 1e-3
        lowest, highest, depths = np.zeros((3, self.size - 1), int)
        children = np.zeros((self.size - 1, 2), int)

        def grow(low: int, high: int, depth: int) -> int:
            if low == high:
                return -1 - low
            ends_in_special = high >= self.bin_count
            node = high - 1 if ends_in_special else low + _middle(weights[low : high + 1]) - 1
            lowest[node], highest[node] = low, high
            depths[node] = depth
            children[node] = grow(low, node, depth + 1), grow(node + 1, high, depth + 1)
            return node

        root = grow(0, self.size - 1, 0)
        return Nodes(root, lowest, highest, depths, children)

    @cached_property
    def log_odds(self) -> np.ndarray:
        """Of each node's upper branch, over all training rows."""
        rows_before = np.append(0, np.cumsum(self.counts))  # each class
        rows_before_split = rows_before[1:-1]
        upper = rows_before[self.nodes.highest + 1] - rows_before_split
        lower = rows_before_split - rows_before[self.nodes.lowest]
        return np.log((upper + 1e-6) / (lower + 1e-6))

    @cached_property
    def mid_ranks(self) -> np.ndarray:
        """The share of rows below the middle of each class, and a last entry for an estimate that is blank."""
        counts = np.array(self.counts)
        shares = (counts.cumsum() - counts / 2) / counts.sum()
        return np.append(shares, 1).astype(np.float32)

    @cached_property
    def split_ranks(self) -> np.ndarray:
        """For each node, the rank halfway between the two classes that it separates."""
        return (self.mid_ranks[:-2] + self.mid_ranks[1:-1]) / 2

    def child(self, nodes: np.ndarray, is_upper: np.ndarray) -> np.ndarray:
        """Where the upper or the lower branch of each node leads."""
        return self.nodes.children[nodes, is_upper.astype(int)]

    def paths(self, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The row and the node of every branch on the way to each row's class, level by level."""
        nodes = np.full(len(classes), self.nodes.root)
        path_rows, path_nodes = [], []
        while (nodes >= 0).any():
            rows = np.flatnonzero(nodes >= 0)
            current = nodes[rows]
            path_rows.append(rows)
            path_nodes.append(current)
            nodes[rows] = self.child(current, classes[rows] > current)
        return np.concatenate(path_rows), np.concatenate(path_nodes)
