"""Entities under entities. The levels of a flat table and the tables of a database are both measured in this form."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from tabstudio.linked.finding import entity_codes
from tabstudio.linked.histories.base import positions
from tabstudio.linked.structure import Structure
from tabstudio.privacy.subjects import FEWEST_SUBJECTS, Subjects
from tabstudio.table.table import Table, row_hashes
from tabstudio.wording import plural


@dataclass(frozen=True)
class Tie:
    """How the rows of a tier belong to those of another."""

    parent: str
    rows: np.ndarray  # for each row, the position of its parent; below 0 if it has none
    by: str = ""  # tells it from another tie between the same two tiers


@dataclass(frozen=True)
class Tier:
    """A row for each customer, say, or for each order."""

    noun: str
    cells: Table  # the columns that are compared, with no extreme in them
    tie: Tie | None = None  # to the earlier tier that it is under
    time: str | None = None
    holders: list[np.ndarray] = field(default_factory=list)  # each row's subject, by each key or name in its table
    table: str = ""  # its name in a database

    @property
    def nouns(self) -> str:
        """What its rows are called."""
        return plural(self.noun)

    @property
    def histories(self) -> str:
        """What they are called together with the rows under them."""
        return f"histories of {self.table or self.nouns}"

    @property
    def parents(self) -> np.ndarray:
        """For each row, the position of its parent; below 0 if it has none."""
        return self.tie.rows if self.tie else np.full(len(self), -1)

    def __len__(self) -> int:
        return len(self.cells)


Tiers = dict[str, Tier]  # parents first


class Walk(NamedTuple):
    """Rows, history by history and each in time."""

    rows: np.ndarray
    owners: np.ndarray  # of each of `rows`

    @classmethod
    def of(cls, cells: Table, owners: np.ndarray, *keys: np.ndarray) -> "Walk":
        """By `keys`, and then by their cells, as the order in which a day's rows were written means nothing."""
        order = np.lexsort([row_hashes(cells.rows), *reversed(keys), owners])
        order = order[owners[order] >= 0]
        return cls(order, owners[order])

    @property
    def is_first(self) -> np.ndarray:
        """True where a history starts."""
        return np.diff(self.owners, prepend=-1) != 0

    @property
    def positions(self) -> np.ndarray:
        """Within each history, from 0."""
        return positions(self.owners)

    def changes(self, cells: Table, name: str) -> np.ndarray:
        """From the row before to each of `rows`. For a label, 1 if it is another one."""
        if cells.column(name).is_ordered:
            changes = np.diff(cells.numbers(name)[self.rows], prepend=np.nan)
            return np.where(self.is_first, np.nan, changes.round(9))
        codes = pd.factorize(cells.rows[name])[0][self.rows]
        return np.where(self.is_first, np.nan, np.diff(codes, prepend=0) != 0)


def history_walk(tiers: Tiers, name: str) -> tuple[Walk, bool]:
    """Through a tier that has a parent, and whether that is in time. An order's lines take the time of the order."""
    tier = tiers[name]
    if clock := _clock(tiers, name):
        owners, times = clock
        return Walk.of(tier.cells, owners, times, tier.parents), True
    return Walk.of(tier.cells, tier.parents), False


def _clock(tiers: Tiers, name: str) -> tuple[np.ndarray, np.ndarray] | None:
    """For each row, whose history it is in, and when."""
    tier, tie = tiers[name], tiers[name].tie
    if tie is None:
        return None
    if tier.time:
        return tie.rows, tier.cells.numbers(tier.time)
    above = _clock(tiers, tie.parent)
    return above and (_of_parents(above[0], tie.rows), _of_parents(above[1], tie.rows))


def _of_parents(values: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """For each row, its parent's value, or -1."""
    return np.append(values, -1)[parents.clip(-1)]


def subjects_of(tiers: Tiers, name: str) -> Subjects:
    """Whose each of a tier's rows is: by every tier above it, and by every key or name, that tells ten apart."""
    codes = [each for each in _holders(tiers, name) if len(pd.unique(each)) >= FEWEST_SUBJECTS]
    return Subjects([""] * len(codes), [*codes, np.arange(len(tiers[name]))])


def _holders(tiers: Tiers, name: str) -> list[np.ndarray]:
    """The coarsest of its own history first."""
    tier, above = tiers[name], []
    if tier.tie:
        above = [*_holders(tiers, tier.tie.parent), np.arange(len(tiers[tier.tie.parent]))]
    return [*(handed_down(codes, tier.parents) for codes in above), *tier.holders]


def handed_down(subjects: np.ndarray, parents: np.ndarray) -> np.ndarray:
    """Each row's subject, from those of the parents. A row with no parent is a subject of its own."""
    return pd.factorize(np.where(parents < 0, -1 - np.arange(len(parents)), _of_parents(subjects, parents)))[0]


def level_codes(table: Table, structure: Structure) -> list[np.ndarray]:
    """For each level, every row's entity, numbered from 0."""
    return entity_codes(table, [level.keys for level in structure.levels])


def tiers_of_table(table: Table, structure: Structure, compared: list[str]) -> tuple[Tiers, list[np.ndarray]]:
    """A flat table taken apart, and for each tier, which of its entities every row of the table belongs to."""
    codes = [*level_codes(table, structure), np.arange(len(table))]
    nouns = [*(level.noun for level in structure.levels), structure.row_noun]
    holders = Subjects.of(table).codes[:-1] if len(table) else []
    keys = {name for level in structure.levels for name in level.keys}
    left = [name for name in compared if name not in keys]
    tiers: Tiers = {}
    for depth, (noun, own) in enumerate(zip(nouns, [*(level.columns for level in structure.levels), left])):
        names, left = [name for name in left if name in own], [name for name in left if name not in own]
        firsts = np.unique(codes[depth], return_index=True)[1]
        tiers[str(depth)] = Tier(
            noun,
            table.select(map(table.column, names)).take(firsts),
            Tie(str(depth - 1), codes[depth - 1][firsts]) if depth else None,
            structure.time if structure.time in names else None,
            [each[firsts] for each in holders],
        )
    return tiers, codes
