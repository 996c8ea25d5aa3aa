"""CSV, TSV and other text with a separator between its cells."""

import glob
import gzip
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import TextIO

import duckdb
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.sources import files
from tabstudio.sources.base import Origin, Source, TextOptions
from tabstudio.sources.cells import LoadSummary, cell_fields, store_rows
from tabstudio.sources.database import Database, limit_memory
from tabstudio.sources.decoding import NOT_A_TABLE, find_encoding, text_lines
from tabstudio.sources.layout import HEAD_ROWS, Layout, Row, find_layout, header_as_read
from tabstudio.sources.reading import SEPARATORS, Reading
from tabstudio.sources.splitting import find_separator, split_rows
from tabstudio.sources.tidying import tidy
from tabstudio.storage.replacing import replacing
from tabstudio.table.spelling import Note
from tabstudio.table.sql import PLAIN_NUMBER
from tabstudio.table.table import Table

PLAIN_SUFFIXES = (".csv", ".tsv")
_OPENING_LINES = 200  # from which the separator is decided


class DelimitedText(Source[Path]):
    """Read in the usual encodings and dialects, and written as UTF-8."""

    titles = ("CSV", "TSV (gzipped too)")
    suffixes = (*PLAIN_SUFFIXES, ".csv.gz")

    def recognises(self, origin: Origin) -> bool:
        """Text has no signature, so any file may be."""
        return files.is_file(origin)

    def load(self, database: Database, origin: Path, reading: Reading) -> LoadSummary:
        encoding = reading.encoding or find_encoding(origin)
        opening = "".join(itertools.islice(text_lines(origin, encoding), _OPENING_LINES))
        _refuse_binary(opening[:10_000])
        separator_name = reading.separator or find_separator(opening)
        separator = SEPARATORS[separator_name]

        def rows() -> Iterator[Row]:
            return split_rows(text_lines(origin, encoding), separator)

        head = list(itertools.islice(rows(), HEAD_ROWS))
        layout = find_layout(head, reading)
        limit_memory(database, layout.width)
        is_long = len(head) == HEAD_ROWS
        is_spaced = re.search(f"{re.escape(separator)} +[^ {separator}\r\n]", opening)
        is_plain = encoding == "utf_8" and not layout.skip and not is_spaced
        is_stored = is_long and is_plain and _store_in_parallel(database, origin, layout, separator)
        if not is_stored:
            store_rows(database, rows(), layout, separator)
        summary = tidy(database, head, layout, reading, _dialect_notes(encoding, separator_name))
        return replace(summary, separator=separator_name)

    def write(self, batches: Iterator[Table], path: Path, options: TextOptions) -> int:
        name = path.name.lower()
        separator = "\t" if name.endswith(".tsv") else ","
        open_file = gzip.open if name.endswith(".gz") else open
        with replacing(path) as draft, open_file(draft, "wt", encoding="utf-8", newline="") as file:
            return write_delimited(batches, file, options, separator)


def _refuse_binary(text: str) -> None:
    """Almost any bytes decode as cp1252, but text has few control characters."""
    control_characters = sum(character < " " and character not in "\t\r\n" for character in text)
    if control_characters > len(text) / 25:
        raise InputError(NOT_A_TABLE)


def _dialect_notes(encoding: str, separator_name: str) -> list[Note]:
    notes = []
    if encoding != "utf_8":
        notes.append(Note(f"Read the text as {encoding.replace('_', '-')}.", "encoding"))
    if separator_name != "comma":
        notes.append(Note(f"Split cells at each {separator_name}.", "separator"))
    return notes


def _store_in_parallel(database: Database, path: Path, layout: Layout, separator: str) -> bool:
    """Try DuckDB's reader, which succeeds if every row is whole. Its sniffer loses data, so that is off."""
    columns = dict.fromkeys(cell_fields(layout.width), "VARCHAR")
    try:
        database.execute(
            "CREATE TABLE cells AS FROM read_csv(?, columns = ?, delim = ?, header = ?, auto_detect = false, "
            """quote = '"', escape = '"', comment = '', strict_mode = true, compression = 'none', """
            "hive_partitioning = false)",
            [glob.escape(str(path)), columns, separator, bool(layout.header)],
        )
    except (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.NotImplementedException):
        return False
    return True


def is_formula(texts: pd.Series) -> pd.Series:
    """True for each text that a spreadsheet would run, were it a cell of a CSV file."""
    starts_like_one = texts.str.contains(r"(?s)^\s*[-+=@].|^[\t\r]", na=False)
    return starts_like_one & ~texts.str.fullmatch(PLAIN_NUMBER, na=False)


def write_delimited(batches: Iterable[Table], file: TextIO, options: TextOptions, separator: str = ",") -> int:
    """Write to an open file. Returns how many cells were escaped as formulas."""
    escaped_count = 0

    def escaped(texts: pd.Series) -> pd.Series:
        nonlocal escaped_count
        if not options.escape:
            return texts
        formulas = is_formula(texts)
        if not formulas.any():
            return texts
        escaped_count += int(formulas.sum())
        return texts.mask(formulas, "'" + texts)

    for number, table in enumerate(batches):
        rows = table.text_rows(options.as_read)
        if options.as_read:
            rows = rows.fillna({column.name: " " for column in table.columns if column.spelling.spaces == "blank"})
        for column in table.columns:
            if not column.is_ordered:
                rows[column.name] = escaped(rows[column.name])
            elif separator == ";" and column.spelling.decimal == "comma":  # the two go together
                rows[column.name] = rows[column.name].str.replace(".", ",")
        names = header_as_read(table.columns) if options.as_read else table.names
        header = escaped(pd.Series(names, dtype="str")).tolist() if number == 0 else False
        rows.to_csv(file, sep=separator, index=False, header=header, lineterminator="\r\n")
    return escaped_count
