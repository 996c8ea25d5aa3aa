"""Write tables as CSV, Parquet or XLSX, batch by batch."""

import gzip
import itertools
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet

from tabstudio import storage
from tabstudio.errors import InputError
from tabstudio.table.columns import Column, Table
from tabstudio.table.parsing import PLAIN_NUMBER

FORMATS = (".csv", ".tsv", ".csv.gz", ".parquet", ".xlsx")
XLSX_ROWS, XLSX_CELL = 1_048_575, 32_767


def as_text(values: pd.Series, column: Column, as_read: bool = False) -> pd.Series:
    """Plain numbers and ISO dates. `as_read` keeps a file's fixed decimals and its dates like 20230623."""
    if column.is_time:
        stamps = values.to_numpy("datetime64[us]")
        fine = (stamps[~np.isnat(stamps)].astype(np.int64) % 10**6).any()
        text = pd.Series(
            np.datetime_as_string(stamps, "D" if column.kind == "date" else "us" if fine else "s"), dtype="str"
        )
        if column.kind == "timestamp":
            text = text + "Z" if column.spelling.utc else text.str.replace("T", " ")
        elif as_read and column.spelling.dates == "compact":
            text = text.str.replace("-", "")
        return text.set_axis(values.index).mask(values.isna())
    if not column.is_number:
        return values.astype("str")
    text = pd.Series(pa.array(values, from_pandas=True).cast(pa.string()), dtype="str").set_axis(values.index)
    if (exponent := text.str.contains("e", regex=False) & values.abs().between(1e-20, 1e20)).any():
        text[exponent] = [np.format_float_positional(value, trim="-") for value in values[exponent]]
    if as_read and (places := column.spelling.places) and column.kind == "number":
        fits = values.round(places) == values
        text[fits] = [f"{value:.{places}f}" for value in values[fits]]
    return text


def text_rows(table: Table, as_read: bool = False) -> pd.DataFrame:
    return pd.DataFrame({c.name: as_text(table.rows[c.name], c, as_read) for c in table.columns})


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
    with storage.replacing(Path(path)) as draft:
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
        rows = text_rows(table, as_read)
        for column in table.columns:
            if not column.is_ordered:
                rows[column.name] = guarded(rows[column.name])
        header = guarded(pd.Series(table.names, dtype="str")).tolist() if number == 0 else False
        rows.to_csv(file, sep=separator, index=False, header=header, lineterminator="\r\n")
    return escaped


def _native(table: Table) -> pd.DataFrame:
    """A yes/no column that the file wrote as numbers is stored as numbers."""
    rows = table.rows.copy(deep=False)
    for column in table.columns:
        if column.kind == "yes/no" and column.spelling.decimal:
            rows[column.name] = pd.to_numeric(rows[column.name]).astype(float)
    return rows


def _write_parquet(batches: Iterator[Table], path: Path) -> None:
    def arrow(table: Table) -> pa.Table:
        rows = _native(table)
        arrays = {c.name: pa.array(rows[c.name], from_pandas=True) for c in table.columns}
        return pa.table(arrays | {c.name: arrays[c.name].cast(pa.date32()) for c in table.columns if c.kind == "date"})

    first = arrow(next(batches))
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        for batch in itertools.chain([first], map(arrow, batches)):
            writer.write_table(batch.cast(first.schema))


def _write_workbook(batches: Iterator[Table], path: Path) -> None:
    """Text goes in with `write_string`, which no spreadsheet runs as a formula."""
    import xlsxwriter

    with path.open("wb") as file, xlsxwriter.Workbook(file, {"constant_memory": True}) as book:
        sheet, line = book.add_worksheet(), 0
        formats = {kind: book.add_format({"num_format": form}) for kind, form in _EXCEL_TIMES.items()}
        for table in batches:
            if line + len(table) > XLSX_ROWS:
                raise InputError(f"A workbook holds at most {XLSX_ROWS:,} rows. Export to CSV or Parquet.")
            for position, name in enumerate([] if line else table.names):
                sheet.write_string(0, position, name)
            for row in _native(table).itertuples(index=False, name=None):
                line += 1
                for position, (column, value) in enumerate(zip(table.columns, row)):
                    if pd.isna(value):
                        continue
                    if column.is_time and value.year > 1900:  # Excel's calendar starts in 1900
                        sheet.write_datetime(line, position, value, formats[column.kind])
                    elif not (column.is_time or isinstance(value, str)):
                        sheet.write_number(line, position, value)
                    elif sheet.write_string(line, position, str(value)):
                        raise InputError(f"A workbook's cell holds at most {XLSX_CELL:,} characters. Export to CSV.")


_EXCEL_TIMES = {"date": "yyyy-mm-dd", "timestamp": "yyyy-mm-dd hh:mm:ss"}
