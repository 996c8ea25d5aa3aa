"""Relations across a link: how a child's columns go with those of its parent."""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from tabstudio.report.database_figures import Relation
from tabstudio.report.summaries import MAX_COLUMNS
from tabstudio.report.versus import Versus
from tabstudio.table.database import Link
from tabstudio.table.table import Table

ROWS = 20_000
FEWEST_PARENTS = 20
CLASSES = 6  # of a column, beside one for the other labels and one for the blank
WEAKEST = 0.1
SHOWN = 5  # for a link, beside those that are lost
LOST = 0.2  # of strength, where that is over half of it


class Joined(NamedTuple):
    """Children beside their parents."""

    children: Table
    parents: Table
    parent_rows: np.ndarray

    @classmethod
    def of(cls, children: Table, parents: Table, parent_rows: np.ndarray) -> "Joined":
        """A sample of the children that have a parent."""
        rows = np.random.default_rng(0).permutation(np.flatnonzero(parent_rows >= 0))[:ROWS]
        return cls(children.take(rows), parents.take(parent_rows[rows]), parent_rows[rows])


def measure_relations(link: Link, real: Joined, synthetic: Joined) -> list[Relation]:
    """The strongest real ones, and every one that is lost.

    Strength is Cramér's V, but for two things. The real one counts only what two halves of the parents agree on, and
    the synthetic one only what goes the way of the real one.
    """
    parent_counts = [len(np.unique(side.parent_rows)) for side in (real, synthetic)]
    if min(len(real.children), len(synthetic.children)) < FEWEST_PARENTS:
        return []
    is_few = parent_counts[0] < FEWEST_PARENTS
    is_odd = (np.arange(len(real.children)) if is_few else pd.factorize(real.parent_rows)[0]) % 2 == 1
    of_parents, of_children = _classes(real.parents, synthetic.parents), _classes(real.children, synthetic.children)
    found = []
    for (above, (first, drawn_first)), (below, (second, drawn_second)) in product(
        of_parents.items(), of_children.items()
    ):
        whole, drawn = _dependence(first, second), _dependence(drawn_first, drawn_second)
        agreed = (_dependence(first[is_odd], second[is_odd]) * _dependence(first[~is_odd], second[~is_odd])).sum()
        freedom = max(1, min(len(np.unique(first)), len(np.unique(second))) - 1)
        strength = (max(agreed, 0) / freedom) ** 0.5
        if strength >= WEAKEST:
            kept = float(np.clip((whole * drawn).sum() / freedom / strength, -1, 1))
            is_lost = kept < strength / 2 and strength - kept > LOST + 2 / min(parent_counts) ** 0.5
            names = f"{link.parent}.{above}", f"{link.child}.{below}"
            found.append(Relation(str(link), *names, Versus(kept, min(float(strength), 1)), bool(is_lost)))
    found.sort(key=lambda relation: -relation.strength.real)
    return [relation for place, relation in enumerate(found) if place < SHOWN or relation.is_lost]


def _classes(real: Table, synthetic: Table) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """For each column, the rows of both sides in a few classes."""
    found = {}
    for column in real.columns[:MAX_COLUMNS]:
        sides = real.values(column.name), synthetic.values(column.name)
        if column.is_ordered:
            cuts = sides[0].quantile(np.arange(1, CLASSES) / CLASSES).to_numpy()
            codes = [np.searchsorted(cuts, side) for side in sides]
        else:
            common = sides[0].value_counts().index[:CLASSES]
            codes = [common.get_indexer(pd.Index(side)) + 1 for side in sides]
        first, second = (np.where(side.isna(), CLASSES + 1, each) for side, each in zip(sides, codes))
        found[column.name] = first, second
    return found


def _dependence(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """By how much each pair of classes is commoner than it would be by chance. The squares add up to φ²."""
    size = CLASSES + 2
    shares = np.bincount(first * size + second, minlength=size**2).reshape(size, size) / max(len(first), 1)
    expected = np.outer(shares.sum(1), shares.sum(0))
    return (shares - expected) / np.sqrt(np.maximum(expected, 1e-12))
