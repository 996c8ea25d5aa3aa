"""Write tables as CSV, Parquet or XLSX, batch by batch."""

import gzip
import itertools
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from tabstudio.errors import InputError
from tabstudio.storage.replacing import replacing
from tabstudio.table.kinds import KINDS
from tabstudio.table.sql import PLAIN_NUMBER
from tabstudio.table.table import Table

FORMATS = (".csv", ".tsv", ".csv.gz", ".parquet", ".xlsx")
XLSX_ROWS, XLSX_CELL = 1_048_575, 32_767


def check_format(path: Path) -> str:
    if kind := next((kind for kind in FORMATS if path.name.lower().endswith(kind)), None):
        return kind
    raise InputError(f"The name of the output must end in one of {', '.join(FORMATS)}, unlike {path.name}.")


def write(
    tables: Table | Iterable[Table], path: str | Path | None, *, escape: bool = True, as_read: bool = False
) -> int:
    """Write to `path`, or as CSV to standard output. Returns how many cells were escaped as formulas."""
    batches = iter([tables] if isinstance(tables, Table) else tables)
    if path is None:
        return _write_csv(batches, sys.stdout, ",", escape, as_read)
    kind = check_format(Path(path))
    with replacing(Path(path)) as draft:
        if kind in (".parquet", ".xlsx"):
            (_write_parquet if kind == ".parquet" else _write_workbook)(batches, draft)
            return 0
        with (gzip.open if kind == ".csv.gz" else open)(draft, "wt", encoding="utf-8", newline="") as file:
            return _write_csv(batches, file, "\t" if kind == ".tsv" else ",", escape, as_read)


def _is_formula(text: pd.Series) -> pd.Series:
    return text.str.contains(r"(?s)^\s*[-+=@].|^[\t\r]", na=False) & ~text.str.fullmatch(PLAIN_NUMBER, na=False)


def has_formulas(table: Table) -> bool:
    texts = [pd.Series(table.names, dtype="str"), *(table.rows[c.name] for c in table.columns if not c.is_ordered)]
    return any(_is_formula(text).any() for text in texts)


def _write_csv(batches: Iterable[Table], file: TextIO, separator: str, escape: bool, as_read: bool) -> int:
    escaped = 0

    def guarded(text: pd.Series) -> pd.Series:
        nonlocal escaped
        if not escape or not (risky := _is_formula(text)).any():
            return text
        escaped += int(risky.sum())
        return text.mask(risky, "'" + text)

    for number, table in enumerate(batches):
        rows = table.text_rows(as_read)
        for column in table.columns:
            if not column.is_ordered:
                rows[column.name] = guarded(rows[column.name])
        header = guarded(pd.Series(table.names, dtype="str")).tolist() if number == 0 else False
        rows.to_csv(file, sep=separator, index=False, header=header, lineterminator="\r\n")
    return escaped


def _write_parquet(batches: Iterator[Table], path: Path) -> None:
    def arrow(table: Table) -> pa.Table:
        return pa.table({c.name: c.type.to_arrow(table.rows[c.name], c.spelling) for c in table.columns})

    first = arrow(next(batches))
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        for batch in itertools.chain([first], map(arrow, batches)):
            writer.write_table(batch.cast(first.schema))


def _write_workbook(batches: Iterator[Table], path: Path) -> None:
    """Text goes in with `write_string`, which no spreadsheet runs as a formula."""
    import xlsxwriter

    with path.open("wb") as file, xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet, line = book.add_worksheet(), 0
        formats = {
            kind.name: book.add_format({"num_format": kind.workbook_format}) for kind in KINDS if kind.workbook_format
        }
        for table in batches:
            if line + len(table) > XLSX_ROWS:
                raise InputError(f"A workbook holds at most {XLSX_ROWS:,} rows. Export to CSV or Parquet.")
            for position, name in enumerate([] if line else table.names):
                sheet.write_string(0, position, name)
            for row in zip(*(c.type.to_workbook(table.rows[c.name], c.spelling) for c in table.columns)):
                line += 1
                for position, (column, value) in enumerate(zip(table.columns, row)):
                    if value is None:
                        continue
                    if not isinstance(value, str):
                        sheet.write(line, position, value, formats.get(column.kind))
                    elif sheet.write_string(line, position, str(value)):
                        raise InputError(f"A workbook's cell holds at most {XLSX_CELL:,} characters. Export to CSV.")
