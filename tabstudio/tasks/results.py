"""A task's result is a folder, seen through a class whose attributes are its files."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from tabstudio.storage import documents, formats
from tabstudio.storage.formats import Format
from tabstudio.storage.replacing import replacing
from tabstudio.table.columns import Column
from tabstudio.table.table import Table
from tabstudio.table.written import WrittenTable

T = TypeVar("T")


class Result:
    """The base of all results. Steps in different processes hand their work on through it."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def has(self, format_: Format) -> bool:
        """Whether it has that document, which a run of an earlier format may lack."""
        return (self.folder / format_.file_name).exists()


class Document(Generic[T]):
    """An attribute that is read from, and written to, a JSON file."""

    def __init__(self, format_: Format, shape: type[T]) -> None:
        self.format, self.shape = format_, shape

    def __get__(self, result: Result, owner: type) -> T:
        return documents.load_in(result.folder, self.format, self.shape)

    def __set__(self, result: Result, content: T) -> None:
        documents.save_in(result.folder, self.format, content)


@dataclass(frozen=True)
class KeptRows:
    """A table as a Parquet file, with its columns beside it."""

    folder: Path
    name: str

    @property
    def _path(self) -> Path:
        return self.folder / f"{self.name}.parquet"

    def write(self, tables: Table | Iterable[Table]) -> None:
        """Keep a table, or batches of one."""
        batches = iter([tables] if isinstance(tables, Table) else tables)
        first = next(batches)
        arrow = pa.Table.from_pandas(_flat(first), preserve_index=False)
        with (
            replacing(self._path) as draft,
            pyarrow.parquet.ParquetWriter(draft, arrow.schema, write_page_checksum=True) as writer,
        ):
            writer.write_table(arrow)
            for table in batches:
                writer.write_table(pa.Table.from_pandas(_flat(table), arrow.schema, preserve_index=False))
        documents.save_in(self.folder, formats.columns_of(self.name), first.columns)

    def batches(self, size: int = 100_000) -> Iterator[Table]:
        """The rows, `size` at a time. An empty table is one batch."""
        columns = documents.load_in(self.folder, formats.columns_of(self.name), tuple[Column, ...])
        if not len(self):
            yield Table.blank(columns)
        with (
            documents.undamaged("result", self._path),
            pyarrow.parquet.ParquetFile(self._path, page_checksum_verification=True) as file,
        ):
            for batch in file.iter_batches(size):
                yield _unflat(batch.to_pandas(), columns)

    def head(self, count: int) -> Table:
        """The first rows."""
        return next(self.batches(count))

    def table(self) -> Table:
        """All rows."""
        return Table.concat(self.batches())

    def __len__(self) -> int:
        with documents.undamaged("result", self._path):
            return pyarrow.parquet.read_metadata(self._path).num_rows


def _flat(table: Table) -> pd.DataFrame:
    """The values, and after them any cells that are kept as they were written."""
    if not isinstance(table, WrittenTable):
        return table.rows
    return pd.concat([table.rows, table.cells.add_prefix(formats.AS_WRITTEN)], axis=1)


def _unflat(rows: pd.DataFrame, columns: tuple[Column, ...]) -> Table:
    values, cells = rows.iloc[:, : len(columns)], rows.iloc[:, len(columns) :]
    if cells.columns.empty:
        return Table(rows, columns)
    return WrittenTable(values, columns, cells.rename(columns=lambda name: name.removeprefix(formats.AS_WRITTEN)))


@dataclass(frozen=True)
class Rows:
    """An attribute that is a table."""

    name: str

    def __get__(self, result: Result, owner: type) -> KeptRows:
        return KeptRows(result.folder, self.name)


@dataclass(frozen=True)
class Folder:
    """An attribute that is the path of a model, a base, a fit or a checkpoint."""

    name: str

    def __get__(self, result: Result, owner: type) -> Path:
        return result.folder / self.name


class RowsResult(Result):
    """The result of a task that makes a table. The rows are here unless the task was told where to write them."""

    rows = Rows("rows")
