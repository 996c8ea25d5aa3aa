"""A second parent is matched to each row by what the row looks like, within the parent's own number of children."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from tabstudio.linked.copies import telling_columns
from tabstudio.linked.histories.base import positions, run_lengths
from tabstudio.table.columns import Column
from tabstudio.table.database import BLANK, ORPHAN, Link
from tabstudio.table.table import Table, row_hashes
from tabstudio.wording import unused_name

_MAX_TRAITS = 2
_TRIES = 40
_DEEPEST = 1_000


@dataclass(frozen=True)
class Match:
    """A row is drawn with a few traits of its second parent, and then given one that has them."""

    link: Link
    traits: dict[str, str]  # the parent's columns, by the name that they have beside the row's
    within: str | None  # the table in which both must be under the same row
    is_exclusive: bool  # a parent has one such row at most
    apart_from: list[Link]  # other links to the same table, which never lead to the same row

    @property
    def depth(self) -> str:
        """The row's column that is blank if it has no such parent. In one table, it counts the rows above."""
        return f"‹depth by {self.link}›"

    @property
    def room(self) -> str:
        """The parent's column that has its number of such rows."""
        return f"‹room for {self.link}›"

    @classmethod
    def fit(
        cls, link: Link, table: Table, parents: Table, rows: np.ndarray, within: str | None, apart: list[Link]
    ) -> Self:
        """`parents` has the cells of each real row's parent, and `rows` its position."""
        names = telling_columns(parents, table, _MAX_TRAITS)
        traits = {unused_name(f"{' and '.join(link.columns)}.{name}", table.names): name for name in names}
        return cls(link, traits, within, np.bincount(rows[rows >= 0]).max(initial=0) == 1, apart)

    def in_child(self, table: Table, parents: Table, rows: np.ndarray) -> Table:
        """The real rows with what they are drawn with."""
        for name, source in self.traits.items():
            table = table.with_column(replace(parents.column(source), name=name), parents.rows[source])
        depths = _depths(rows) if self.link.child == self.link.parent else np.where(rows == BLANK, 0, 1)
        return table.with_column(_count(self.depth), pd.array(depths, "Int64"))

    def in_parent(self, table: Table, rows: np.ndarray) -> Table:
        """The real parents with their numbers of children."""
        return table.with_column(
            _count(self.room), pd.array(np.bincount(rows[rows >= 0], minlength=len(table)), "Int64")
        )

    def with_traits_of(self, table: Table, parent: Table, rows: np.ndarray) -> Table:
        """The rows with the traits of the parents that they were given."""
        for name, source in self.traits.items():
            table = table.with_column(table.column(name), parent.rows[source].reindex(rows))
        return table

    def matched(
        self,
        table: Table,
        parent: Table,
        blocks: tuple[np.ndarray, np.ndarray],
        faults: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Each row's parent, from the same one of `blocks`; BLANK; or ORPHAN if none can be found.

        `faults` says which rows would have to go with such parents, and which would break a rule.
        """
        own, theirs = blocks
        depths = np.nan_to_num(table.numbers(self.depth))
        if self.link.child == self.link.parent:
            # A parent is one level up, so no row can end up above itself.
            depths = pd.Series(depths).groupby(own).rank("dense").to_numpy() - 1
            own, theirs = _pairs(own, depths - 1), _pairs(theirs, depths)
        rooms = np.nan_to_num(parent.numbers(self.room))
        rows, wanting = np.full(len(table), BLANK), np.flatnonzero(depths > 0)
        seekers = table.take(wanting)
        alike = self._alike(seekers, parent, own[wanting], theirs, rooms)
        rows[wanting] = _dealt(*alike, rooms, *self._orders(seekers, parent, rng), rng)
        for _ in range(_TRIES):
            must_go, is_broken = faults(rows)
            again = np.flatnonzero((rows >= 0) & (must_go | is_broken | self._is_crowded(rows)))
            if not len(again):
                break
            free = rooms + 0.1
            if self.is_exclusive:
                free[np.delete(rows, again)[np.delete(rows, again) >= 0]] = 0
            found = _dealt(own[again], theirs, free, rng.random(len(again)), rng.random(len(parent)), rng)
            rows[again] = np.where(found >= 0, found, rows[again])
        return np.where((rows >= 0) & (faults(rows)[0] | self._is_crowded(rows)), ORPHAN, rows)

    def _is_crowded(self, rows: np.ndarray) -> np.ndarray:
        return pd.Series(rows).duplicated().to_numpy() & self.is_exclusive

    def _alike(
        self, table: Table, parent: Table, own: np.ndarray, theirs: np.ndarray, rooms: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The blocks, split by the first trait if that is a label. A label that either side lacks joins the largest."""
        name, source = next(iter(self.traits.items()), (None, None))
        if name is None or source is None or table.column(name).is_ordered:
            return own, theirs
        fine = _pairs(own, table.rows[name]), _pairs(theirs, parent.rows[source])
        shared = np.intersect1d(fine[0], fine[1][rooms > 0])
        is_shared = np.isin(fine[1], shared)
        largest = pd.Series(fine[1][is_shared]).groupby(theirs[is_shared]).agg(lambda blocks: blocks.mode()[0])

        def block(split: np.ndarray, whole: np.ndarray) -> np.ndarray:
            others = largest.reindex(whole).to_numpy(float)
            return np.where(np.isin(split, shared), split, np.where(np.isnan(others), whole, others)).astype(np.int64)

        return block(fine[0], own), block(fine[1], theirs)

    def _orders(self, table: Table, parent: Table, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The rank of each row and of each parent by their traits, with ties in no order."""

        def ranks(rows: pd.DataFrame) -> np.ndarray:
            shuffled = rows.sample(frac=1, random_state=rng)
            return np.argsort(shuffled.sort_values(list(rows), kind="stable").index)

        return ranks(table.rows[list(self.traits)]), ranks(parent.rows[list(self.traits.values())])


def _count(name: str) -> Column:
    return Column(name, "whole number", role="plain")


def _pairs(first: np.ndarray, second: np.ndarray | pd.Series) -> np.ndarray:
    """A number for each pair of values, small enough for a float to hold."""
    return (row_hashes(pd.DataFrame({"first": first, "second": second})) >> np.uint64(12)).astype(np.int64)


def _depths(parents: np.ndarray) -> np.ndarray:
    """How many rows each has above it. A row that is its own parent has none, and one on a ring has one."""
    is_top = (parents == BLANK) | (parents == np.arange(len(parents)))
    depths = np.where(is_top, 0, -1)
    for depth in range(_DEEPEST):
        is_next = (depths < 0) & (parents >= 0) & (depths[np.maximum(parents, 0)] == depth)
        if not is_next.any():
            break
        depths[is_next] = depth + 1
    return np.where(depths < 0, 1, depths)


def _dealt(
    own: np.ndarray,
    theirs: np.ndarray,
    rooms: np.ndarray,
    own_ranks: np.ndarray,
    their_ranks: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Within each block, rows and parents are lined up by rank, and each parent takes its share of the line."""
    rows, parents = np.lexsort((own_ranks, own)), np.lexsort((their_ranks, theirs))
    ends = np.append(0, (rooms[parents] + 1e-6).cumsum())
    first, last = (np.searchsorted(theirs[parents], own[rows], side) for side in ("left", "right"))
    offsets = rng.uniform(0.01, 0.99, len(rows))[np.arange(len(rows)) - positions(own[rows])]
    shares = (positions(own[rows]) + offsets) / run_lengths(own[rows])
    places = np.searchsorted(ends, ends[first] + shares * (ends[last] - ends[first]), "right") - 1
    dealt = np.full(len(own), ORPHAN)
    dealt[rows[last > first]] = parents[np.clip(places, first, last - 1)[last > first]]
    return dealt
