"""A database as it was read, and what every store of several tables can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from tabstudio.errors import InputError
from tabstudio.sources.cells import LoadSummary
from tabstudio.sources.database import Database as Connection
from tabstudio.sources.reading import Reading
from tabstudio.sources.sql.catalog import Definition
from tabstudio.table.database import Database, Links
from tabstudio.table.spelling import Note
from tabstudio.table.table import Table
from tabstudio.wording import listed


@dataclass(frozen=True)
class ReadDatabase(Database):
    """With all that is needed to write tables in the form that these had. Each dictionary goes by table."""

    origin: Path | str | None = None  # without its password
    identity: object = None  # as `Store.identity`
    notes: tuple[Note, ...] = ()  # what the reader did
    definitions: dict[str, Definition] = field(default_factory=dict)  # in an SQL database
    file_names: dict[str, str] = field(default_factory=dict)  # in a folder
    separators: dict[str, str] = field(default_factory=dict)  # of text files
    # In an SQL database, the cells of each column that reading spelled in another way.
    cells: dict[str, dict[str, pd.Series]] = field(default_factory=dict, repr=False, compare=False)


@dataclass(frozen=True)
class Part:
    """A table of a store, yet to be read."""

    name: str
    load: Callable[[Connection], LoadSummary]  # creates `cells`
    definition: Definition | None = None
    file_name: str | None = None


@dataclass(frozen=True)
class Contents:
    """What a store holds."""

    parts: list[Part]
    notes: list[Note]  # on what is no table
    identity: object = None  # as `Store.identity`


@dataclass(frozen=True)
class Delivery:
    """Tables to write, and the database whose form they take."""

    tables: Mapping[str, Table]
    links: Links
    like: ReadDatabase
    escape: bool


class Store(ABC):
    """A sort of place that holds several tables."""

    @abstractmethod
    def reads(self, origin: Path | str, reading: Reading) -> bool:
        """Whether the origin is a whole database of this sort."""

    @abstractmethod
    def open(self, origin: Path | str, reading: Reading) -> AbstractContextManager[Contents]:
        """Its parts can be loaded for the length of the block."""

    @abstractmethod
    def writes(self, target: Path | str) -> bool:
        """Whether the target is of this sort, by what is there or else by its name."""

    @abstractmethod
    def check(self, target: Path | str, names: Sequence[str]) -> None:
        """Refuse a target that cannot take new tables of these names."""

    @abstractmethod
    def write(self, delivery: Delivery, target: Path | str) -> Iterator[str]:
        """Write every table or none, as the notes on what had to change are taken."""

    def identity(self, origin: Path | str) -> object:
        """Equal for two spellings of one database on a server, and None for what is on disk."""
        return None


def refuse_existing(names: Sequence[str], existing: Sequence[str], target: str) -> None:
    """Many databases and disks ignore letter case."""
    taken = {name.casefold() for name in existing}
    if clashes := [f'"{name}"' for name in names if name.casefold() in taken]:
        raise InputError(f"{target} already has {listed(clashes)}, and no table is written over. Choose another --out.")
