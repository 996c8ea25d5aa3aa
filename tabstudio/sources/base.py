"""What every source can do."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Generic, TypeAlias, TypeVar

import pandas as pd

from tabstudio.sources.cells import LoadSummary
from tabstudio.sources.database import Database
from tabstudio.sources.reading import Reading
from tabstudio.table.table import Table

# Where a table comes from. A source gets a Path for whatever is on disk, and any other text as it was typed.
Origin: TypeAlias = Path | str | pd.DataFrame
OriginT = TypeVar("OriginT", bound=Origin)


@dataclass(frozen=True)
class TextOptions:
    """How values are written by a format that holds only text."""

    escape: bool  # put an apostrophe before text that a spreadsheet would run as a formula
    as_read: bool  # keep the fixed decimals, compact dates and empty header cells of the file that was read


class Source(ABC, Generic[OriginT]):
    """A format that tables are read from and, if it has suffixes, written to."""

    titles: ClassVar[tuple[str, ...]] = ()  # what help texts call it
    suffixes: ClassVar[tuple[str, ...]] = ()  # of the files that it writes, in lower case
    takes_queries: ClassVar[bool] = False  # and the name of a table
    max_rows: ClassVar[int | None] = None
    too_many_rows: ClassVar[str] = "This format holds at most {max_rows:,} rows. Export to another."

    @abstractmethod
    def recognises(self, origin: Origin) -> bool:
        """Whether the origin is of this format. Go by content, as names often lie; gzip is unpacked already."""

    @abstractmethod
    def load(self, database: Database, origin: OriginT, reading: Reading) -> LoadSummary:
        """Create the table `cells`. Of an origin that holds several tables, `reading` names one."""

    def write(self, batches: Iterator[Table], path: Path, options: TextOptions) -> int:
        """Write every batch, or leave `path` as it was. Returns how many cells were escaped as formulas."""
        raise NotImplementedError

    def holds(self, rows: int) -> bool:
        """Whether a table of that length can be written."""
        return self.max_rows is None or rows <= self.max_rows
