"""Parquet files."""

import glob
import itertools
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import duckdb
import pyarrow as pa
import pyarrow.parquet

from tabstudio.errors import InputError, explain
from tabstudio.sources import files
from tabstudio.sources.base import Origin, Source, TextOptions
from tabstudio.sources.cells import LoadSummary
from tabstudio.sources.database import Database
from tabstudio.sources.reading import Reading
from tabstudio.sources.typed import store_typed
from tabstudio.storage.replacing import replacing
from tabstudio.table.spelling import Note
from tabstudio.table.table import Table

_SIGNATURE = b"PAR1\x15"  # with the first byte of a page header, as a CSV file may start with PAR1 too


class Parquet(Source[Path]):
    """Each column is written in the type that its kind gives it."""

    titles = ("Parquet",)
    suffixes = (".parquet",)

    def recognises(self, origin: Origin) -> bool:
        return files.starts_with(origin, _SIGNATURE)

    def load(self, database: Database, origin: Path, reading: Reading) -> LoadSummary:
        try:
            relation = database.read_parquet(glob.escape(str(origin)), hive_partitioning=False)
            fields = dict(enumerate(pyarrow.parquet.read_schema(origin)))
            kept = {position: field for position, field in fields.items() if not _is_index(field)} or fields
            notes = [Note("Left out the index that pandas saved.")] if len(kept) < len(fields) else []
            return replace(store_typed(database, relation, kept), notes=notes)
        except (duckdb.Error, pa.ArrowException, OSError, UnicodeError) as error:
            raise InputError(explain(error) or f"The Parquet file is damaged ({str(error)[:120]}).") from error

    def write(self, batches: Iterator[Table], path: Path, options: TextOptions) -> int:
        with replacing(path) as draft:
            arrow_batches = map(_to_arrow, batches)
            first = next(arrow_batches)
            with pyarrow.parquet.ParquetWriter(draft, first.schema) as writer:
                for batch in itertools.chain([first], arrow_batches):
                    writer.write_table(batch.cast(first.schema))
        return 0


def _is_index(field: pa.Field) -> bool:
    """One that nobody named. The dates of a time series are data all the same."""
    return bool(re.fullmatch(r"__index_level_\d+__", field.name)) and not pa.types.is_temporal(field.type)


def _to_arrow(table: Table) -> pa.Table:
    arrays = {column.name: column.type.to_arrow(table.rows[column.name], column.spelling) for column in table.columns}
    return pa.table(arrays)
