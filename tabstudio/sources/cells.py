"""Load a file's cells, as text, into the DuckDB table `cells`. Rows that are not data go to `set_aside`.

Columns are stored as c0, c1, ..., so that no name an analyst chose ever becomes part of a query.
"""

import glob
import itertools
import os
import secrets
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import pandas as pd
import psutil
import pyarrow as pa

from tabstudio.errors import InputError, explain
from tabstudio.sources import files
from tabstudio.sources.layout import (
    HEAD_ROWS,
    Layout,
    Row,
    column_names,
    filled,
    find_layout,
    find_separator,
    footer_length,
    header_name,
)
from tabstudio.sources.reading import MAX_CELL_LENGTH, MAX_COLUMNS, SEPARATORS, Reading
from tabstudio.table.spelling import Note
from tabstudio.wording import counted

Database = duckdb.DuckDBPyConnection
THREADS = max(2, min(8, os.cpu_count() or 1))


@dataclass
class Loaded:
    """What loading found, apart from the cells."""

    names: list[str] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    separator: str | None = None
    sheets: list[str] = field(default_factory=list)


def connect(path: Path | None = None, read_only: bool = False) -> Database:
    """What does not fit in the memory limit spills to a folder of this database's own."""
    owner = zlib.crc32(bytes(path.resolve())) if path else secrets.token_hex(4)
    config: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "temp_directory": str(Path(tempfile.gettempdir()) / f"tabstudio-spill-{os.getpid()}-{owner}"),
        "threads": THREADS,
    }
    if path and not read_only:
        config["storage_compatibility_version"] = "v1.3.0"
    database = duckdb.connect(path or ":memory:", read_only=read_only, config=config)
    database.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return database


def limit_memory(database: Database, width: int) -> None:
    """Each thread holds one group of rows at a time, so the need grows with the columns and not with the rows."""
    allow_memory(database, THREADS * (300 + 6 * width) * 2**20)


def allow_memory(database: Database, wanted: int) -> None:
    database.execute(f"SET memory_limit = '{min(wanted, psutil.virtual_memory().total * 3 // 4)}B'")


def load_cells(database: Database, source: Path | pd.DataFrame, reading: Reading) -> Loaded:
    database.execute("CREATE TABLE set_aside (reason VARCHAR, text VARCHAR)")
    with tempfile.TemporaryDirectory() as scratch:
        if isinstance(source, pd.DataFrame):
            loaded = _load_frame(database, source)
        else:
            if files.container(source) == "gzip":
                source = files.unpack(source, Path(scratch) / "unpacked")
            load = {"parquet": _load_parquet, "workbook": _load_workbook}.get(files.container(source), _load_text)
            loaded = load(database, source, reading)
    if not database.execute("SELECT count(*) FROM cells").fetchall()[0][0]:
        raise InputError("The table has a header but no rows. If its only line is data, pass --header no.")
    return loaded


def _load_frame(database: Database, frame: pd.DataFrame) -> Loaded:
    mixed = {n: "str" for n, dtype in enumerate(frame.dtypes) if dtype.kind in "Ob"}
    numbered = frame.set_axis(range(frame.shape[1]), axis=1).astype(mixed).rename(columns=str)
    if frame.columns.empty:
        raise InputError("The DataFrame has no columns.")
    return _load_typed(database, database.from_df(numbered), [str(name) for name in frame.columns])


def _load_parquet(database: Database, path: Path, reading: Reading) -> Loaded:
    try:
        relation = database.read_parquet(glob.escape(str(path)), hive_partitioning=False)
        return _load_typed(database, relation, relation.columns)
    except (duckdb.Error, UnicodeError) as error:
        raise InputError(explain(error) or f"The Parquet file is damaged ({str(error)[:120]}).") from error


def _load_typed(database: Database, relation: duckdb.DuckDBPyRelation, names: list[str]) -> Loaded:
    if len(names) > MAX_COLUMNS:
        raise InputError(f"The file has {len(names):,} columns. The limit is {MAX_COLUMNS:,}.")
    limit_memory(database, len(names))
    relation.project(", ".join(f"#{n + 1}::VARCHAR AS c{n}" for n in range(len(names)))).create("cells")
    return Loaded(column_names(names, len(names)))


def _load_workbook(database: Database, path: Path, reading: Reading) -> Loaded:
    sheets, sheet, rows = files.workbook_rows(path, reading.sheet)
    notes = [Note(f'Read the sheet "{sheet}", one of {len(sheets)}.', "sheet")] if len(sheets) > 1 else []
    loaded, rows = Loaded(notes=notes, sheets=sheets), iter(rows)
    head = list(itertools.islice(rows, HEAD_ROWS))
    layout = find_layout(head, reading)
    limit_memory(database, layout.width)
    _insert_rows(database, itertools.chain(head, rows), layout, "\t")
    return _tidy(database, head, layout, reading, loaded)


def _load_text(database: Database, path: Path, reading: Reading) -> Loaded:
    encoding = reading.encoding or files.find_encoding(path)
    start = "".join(itertools.islice(files.text_lines(path, encoding), 200))
    if sum(character < " " and character not in "\t\r\n" for character in start[:10_000]) > len(start[:10_000]) / 25:
        raise InputError(files.NOT_A_TABLE)
    name = reading.separator or find_separator(start)
    separator = SEPARATORS[name]
    loaded = Loaded(separator=name)
    if encoding != "utf_8":
        loaded.notes.append(Note(f"Read the text as {encoding.replace('_', '-')}.", "encoding"))
    if name != "comma":
        loaded.notes.append(Note(f"Split cells at each {name}.", "separator"))

    def rows() -> Iterator[Row]:
        return files.text_rows(files.text_lines(path, encoding), separator)

    head = list(itertools.islice(rows(), HEAD_ROWS))
    layout = find_layout(head, reading)
    limit_memory(database, layout.width)
    is_plain = len(head) == HEAD_ROWS and encoding == "utf_8" and not layout.skip and f"{separator} " not in start
    if not (is_plain and _insert_regular(database, path, layout, separator)):
        _insert_rows(database, rows(), layout, separator)
    return _tidy(database, head, layout, reading, loaded)


def _insert_regular(database: Database, path: Path, layout: Layout, separator: str) -> bool:
    """DuckDB's parallel reader, for a long file in which every row is whole. Its sniffer loses data, so it is off."""
    try:
        database.execute(
            "CREATE TABLE cells AS FROM read_csv(?, columns = ?, delim = ?, header = ?, auto_detect = false, "
            """quote = '"', escape = '"', comment = '', strict_mode = true, compression = 'none', """
            "hive_partitioning = false)",
            [glob.escape(str(path)), {f"c{n}": "VARCHAR" for n in range(layout.width)}, separator, bool(layout.header)],
        )
    except (duckdb.InvalidInputException, duckdb.ConversionException, duckdb.NotImplementedException):
        return False
    return True


def _insert_rows(database: Database, rows: Iterable[Row], layout: Layout, separator: str) -> None:
    width = layout.width
    database.execute(f"CREATE TABLE cells ({', '.join(f'c{n} VARCHAR' for n in range(width))})")
    numbered = itertools.islice(enumerate(rows, 1), layout.skip + bool(layout.header), None)
    while batch := list(itertools.islice(numbered, 1_000_000 // width + 1)):
        fitting, long = [], []
        for number, row in batch:
            if len(row) > width and filled(row[width:]):
                long.append((f"row {number:,} has {len(row)} cells, not {width}", separator.join(row)))
            else:
                fitting.append(row if len(row) == width else (row + [""] * width)[:width])
        for name, records in (("cells", fitting), ("set_aside", long)):
            if records:
                arrays = {f"c{n}": pa.array(cells, pa.string()) for n, cells in enumerate(zip(*records))}
                database.from_arrow(pa.table(arrays)).insert_into(name)


def _tidy(database: Database, head: list[Row], layout: Layout, reading: Reading, loaded: Loaded) -> Loaded:
    """Take out what is not data, and say so."""
    notes, fields = loaded.notes, [f"c{n}" for n in range(layout.width)]

    def scalar(query: str, *values: object) -> int:
        return database.execute(query, values).fetchall()[0][0]

    def set_aside(reason: str, where: str, *values: object) -> int:
        text = f"rtrim(concat_ws(', ', {', '.join(fields)}), ', ')"
        scalar(f"INSERT INTO set_aside SELECT '{reason}', {text} FROM cells WHERE {where}", *values)
        return scalar(f"DELETE FROM cells WHERE {where}", *values)

    if unread := scalar("SELECT count(*) FROM set_aside"):
        notes.append(Note(f"{counted(unread, 'row')} could not be read, having more cells than the header."))
    if titles := [["title", ", ".join(row).rstrip(", ")] for row in head[: layout.skip] if filled(row)]:
        database.executemany("INSERT INTO set_aside VALUES (?, ?)", titles)
        notes.append(Note(f"Skipped {counted(layout.skip, 'title line')}.", "skip"))
    body = head[layout.skip + bool(layout.header) :]
    if short := sum(filled(row) > 0 and len(row) < layout.width for row in body):
        notes.append(Note(f"Filled short rows with blanks ({short:,} in the first {len(body):,})."))

    last = database.execute("SELECT rowid, * FROM cells ORDER BY rowid DESC LIMIT 1200").fetchall()[::-1]
    tail = {row[0]: [cell or "" for cell in row[1:]] for row in last}
    length = reading.footer
    if length is None:
        length = footer_length(list(tail.values()), [(row + [""] * layout.width) for row in body[:100]])
    if footer := [rowid for rowid, row in tail.items() if filled(row)][::-1][:length]:
        set_aside("footer", "rowid IN (SELECT unnest(?))", footer)
        notes.append(Note(f"Skipped {counted(len(footer), 'footer line')}.", "footer"))
    blank = " AND ".join(f"coalesce(trim({name}, E' \\t'), '') = ''" for name in fields)
    if empty := scalar(f"DELETE FROM cells WHERE {blank}"):
        notes.append(Note(f"Skipped {counted(empty, 'blank row')}."))

    header = (layout.header or []) + [""] * layout.width
    if not layout.header:
        notes.append(Note("Found no header, so the columns are numbered.", "header"))
    elif filled(header) > 1 and reading.header is None:
        same = " AND ".join(f"coalesce({name}, '') = ?" for name in fields)
        if again := set_aside("repeated header", same, *header[: layout.width]):
            notes.append(Note(f"Skipped {counted(again, 'row')} that repeated the header.", "header"))

    longest = database.execute("SELECT coalesce(max(strlen(COLUMNS(*))), 0) FROM cells").fetchall()[0]
    for name in (name for name, size in zip(fields, longest) if size > MAX_CELL_LENGTH):  # bytes are quick to count
        if scalar(f"SELECT max(length(trim({name}))) FROM cells") > MAX_CELL_LENGTH:
            raise InputError(files.LONG_CELL)
    kept = [
        n
        for n in range(layout.width)
        if header[n].strip() or (longest[n] and scalar(f"SELECT bool_or(trim(c{n}) != '') FROM cells"))
    ] or [0]
    if len(kept) < layout.width:
        chosen = ", ".join(f"c{old} AS c{new}" for new, old in enumerate(kept))
        database.execute(f"CREATE OR REPLACE TABLE cells AS SELECT {chosen} FROM cells")
        notes.append(Note(f"Skipped {counted(layout.width - len(kept), 'column')} with no name and no values."))
    loaded.names = column_names([header[n] for n in kept], len(kept))
    if layout.header and (named := [new for n, new in zip(kept, loaded.names) if new != header_name(header[n])]):
        notes.append(Note(f"Named columns whose header was empty or repeated: {', '.join(named[:10])}."))
    return loaded
