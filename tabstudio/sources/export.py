"""Write tables batch by batch, in the format that the file's name asks for."""

import codecs
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from tabstudio.errors import InputError
from tabstudio.sources import registry
from tabstudio.sources.base import TextOptions
from tabstudio.sources.delimited import PLAIN_SUFFIXES, is_formula, write_delimited
from tabstudio.table.table import Table


def write(
    tables: Table | Iterable[Table], path: str | Path | None, *, escape: bool = True, as_read: bool = False
) -> int:
    """Write to `path`, or as CSV to standard output. Returns how many cells were escaped as formulas.

    >>> ts.write(orders, "orders.parquet")
    0
    >>> len(ts.read("orders.parquet"))
    300
    """
    batches = [tables] if isinstance(tables, Table) else tables
    options = TextOptions(escape, as_read)
    if path is None:
        return write_delimited(batches, sys.stdout, options)
    path = Path(path)
    return registry.source_to_write(path).write(_while_they_fit(batches, path), path, options)


def _while_they_fit(batches: Iterable[Table], path: Path) -> Iterator[Table]:
    """The batches, and an error in place of the first that is more than the file's format holds."""
    rows = 0
    for batch in batches:
        rows += len(batch)
        check_output(path, rows)
        yield batch


def for_excel(content: bytes, suffix: str) -> bytes:
    """A written file, with the byte order mark without which Excel garbles the accents of plain text."""
    needs_mark = suffix in PLAIN_SUFFIXES and not content.isascii()
    return codecs.BOM_UTF8 + content if needs_mark else content


def check_output(path: Path, rows: int | None = None) -> None:
    """Refuse a suffix that no source writes, or more rows than its format holds."""
    source = registry.source_to_write(path)
    if rows is not None and not source.holds(rows):
        raise InputError(source.too_many_rows.format(max_rows=source.max_rows))


def output_suffixes(rows: int = 0) -> list[str]:
    """Those of every format that holds so many rows, the most usual first."""
    return [suffix for source in registry.SOURCES if source.holds(rows) for suffix in source.suffixes]


def has_formulas(table: Table) -> bool:
    """Whether a spreadsheet would run some name or cell of the table, were it written as CSV and not escaped."""
    names = pd.Series(table.names, dtype="str")
    text_columns = [table.rows[column.name] for column in table.columns if not column.is_ordered]
    return any(is_formula(texts).any() for texts in [names, *text_columns])
