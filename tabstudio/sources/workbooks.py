"""Excel workbooks."""

import datetime
import itertools
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tabstudio.errors import InputError
from tabstudio.sources import files
from tabstudio.sources.base import Origin, Source, TextOptions
from tabstudio.sources.cells import LoadSummary, store_rows
from tabstudio.sources.database import Database, limit_memory
from tabstudio.sources.far_cells import close_up, sparse_parts
from tabstudio.sources.layout import HEAD_ROWS, Row, find_layout, header_as_read
from tabstudio.sources.reading import MAX_SKIPPED_LINES, Reading
from tabstudio.sources.stacking import Stack
from tabstudio.sources.tidying import tidy
from tabstudio.storage.drafts import scratch_folder
from tabstudio.storage.replacing import replacing
from tabstudio.table.spelling import Note
from tabstudio.table.table import Table

MAX_UNPACKED_BYTES = 2 * 2**30
_MAX_TEXT_LENGTH = 32_767
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)
_XLSX_SIGNATURE = b"PK\x03\x04"
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"


class Workbooks(Source[Path]):
    """One sheet is read, or several with the same columns. One is written."""

    titles = ("XLSX", "XLS")
    suffixes = (".xlsx",)
    max_rows = 1_048_575  # under the header
    too_many_rows = "A workbook holds at most {max_rows:,} rows. Export to CSV or Parquet."

    def recognises(self, origin: Origin) -> bool:
        return files.starts_with(origin, _XLSX_SIGNATURE, _XLS_SIGNATURE)

    def load(self, database: Database, origin: Path, reading: Reading) -> LoadSummary:
        with _as_input_errors():
            book, notes = _open(origin)
            first = next(_sheets_with_cells(book, _names_to_try(book, reading.sheet)), None)
            if first is None:
                raise InputError("The sheet holds no table: it is empty. Name another, or a hidden one, with --sheet.")
            summary = _load_sheet(database, first, reading)
            if reading.stack_sheets:
                stack = Stack(database, first.name, summary)
                others = [name for name in _names_to_try(book, None) if name != first.name]
                for sheet in _sheets_with_cells(book, others):
                    stack.offer(sheet.name, partial(_load_sheet, database, sheet, reading))
                summary = stack.finish()
            elif len(book.sheet_names) > 1:
                note = Note(f'Read the sheet "{first.name}", one of {len(book.sheet_names)}.', "sheet")
                summary = replace(summary, notes=[note, *summary.notes])
        return replace(summary, sheets=book.sheet_names, notes=[*notes, *summary.notes])

    def write(self, batches: Iterator[Table], path: Path, options: TextOptions) -> int:
        write_sheets({"Sheet1": batches}, path, options.as_read)
        return 0


def write_sheets(sheets: Mapping[str, Iterator[Table]], path: Path, as_read: bool) -> None:
    """A workbook with the batches of a table under each name."""
    import xlsxwriter

    with replacing(path) as draft, draft.open("wb") as file, scratch_folder() as folder:
        book = xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True, "tmpdir": folder})
        for sheet_name, batches in sheets.items():
            sheet = book.add_worksheet(sheet_name)
            rows_written = 0
            for table in batches:
                if not rows_written:
                    for position, name in enumerate(header_as_read(table.columns) if as_read else table.names):
                        sheet.write_string(0, position, name)
                    formats = [_cell_format(book, column.type.workbook_format) for column in table.columns]
                _write_rows(sheet, table, rows_written + 1, formats)
                rows_written += len(table)
        book.close()  # which packs every row, so it is not done after a failure


def list_sheets(path: Path) -> tuple[list[str], list[str]]:
    """The names of the visible sheets that have cells, and those of the others."""
    with _as_input_errors():
        book, _ = _open(path)
        names = [sheet.name for sheet in _sheets_with_cells(book, _names_to_try(book, None))]
    return names, [name for name in book.sheet_names if name not in names]


@dataclass(frozen=True)
class _Sheet:
    name: str
    rows: Iterator[Row]


@contextmanager
def _as_input_errors() -> Iterator[None]:
    try:
        yield
    except (CalamineError, *_ZIP_FAULTS, UnicodeError) as error:
        raise InputError(f"This is not a workbook that can be read: it may be damaged or locked ({error}).") from error


def _open(path: Path) -> tuple[CalamineWorkbook, list[Note]]:
    """With a note on each sheet that has been closed up."""
    sparse: dict[str, str] = {}
    with scratch_folder() as folder:
        if zipfile.is_zipfile(path) and files.starts_with(path, _XLSX_SIGNATURE):
            with zipfile.ZipFile(path) as archive:
                _check_unpacked_size(archive)
                if sparse := sparse_parts(archive):
                    close_up(archive, sparse, path := folder / "closed up.xlsx")
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
    return book, [Note(f"Left out the wide gaps of a sheet that reaches to {corner}.") for corner in sparse.values()]


def _sheets_with_cells(book: CalamineWorkbook, names: list[str]) -> Iterator[_Sheet]:
    """Each is read only once it is asked for."""
    for name in names:
        values = book.get_sheet_by_name(name).to_python()
        if any(str(value).strip() for row in _without_long_gaps(values) for value in row):
            yield _Sheet(name, ([_cell_text(value) for value in row] for row in _without_long_gaps(values)))


def _without_long_gaps(rows: list[list[Any]]) -> Iterator[list[Any]]:
    """An XLS file is not closed up, and can have 65,000 empty rows above a stray cell."""
    for is_empty, run in itertools.groupby(rows, lambda row: row.count("") == len(row)):
        yield from itertools.islice(run, MAX_SKIPPED_LINES if is_empty else None)


def _load_sheet(database: Database, sheet: _Sheet, reading: Reading) -> LoadSummary:
    head = list(itertools.islice(sheet.rows, HEAD_ROWS))
    layout = find_layout(head, reading)
    limit_memory(database, layout.width)
    store_rows(database, itertools.chain(head, sheet.rows), layout, "\t")
    return tidy(database, head, layout, reading, [])


def _check_unpacked_size(archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(f"The workbook unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GB.")


def _names_to_try(book: CalamineWorkbook, wanted: str | None) -> list[str]:
    """The wanted sheet in any letter case, or else the visible ones that are no charts."""
    if wanted is None:
        worksheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
        return [sheet.name for sheet in worksheets if sheet.visible == SheetVisibleEnum.Visible]
    names = [name for name in book.sheet_names if name.casefold() == wanted.casefold()]
    if not names:
        raise InputError(f'There is no sheet "{wanted}". The sheets are: {", ".join(book.sheet_names)}.')
    return names


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        is_whole = value.is_integer() and abs(value) < 1e15
        return f"{value:.0f}" if is_whole else repr(value)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ")
    if isinstance(value, datetime.timedelta):
        return duration_text(value)
    return str(value)


def duration_text(duration: datetime.timedelta) -> str:
    """As the cell shows it, with days counted in the hours: 27:15:00."""
    hours, rest = divmod(abs(duration), datetime.timedelta(hours=1))
    sign = "-" if duration < datetime.timedelta() else ""
    return f"{sign}{hours}:{str(rest).removeprefix('0:')}"


def _cell_format(book: Any, number_format: str | None) -> Any:
    return book.add_format({"num_format": number_format}) if number_format else None


def _write_rows(sheet: Any, table: Table, first_line: int, formats: list[Any]) -> None:
    """Text goes in with `write_string`, which no spreadsheet runs as a formula."""
    columns = [column.type.to_workbook(table.rows[column.name], column.spelling) for column in table.columns]
    for line, row in enumerate(zip(*columns), first_line):
        for position, value in enumerate(row):
            if isinstance(value, str):
                has_failed = sheet.write_string(line, position, value)
                if has_failed:
                    raise InputError(f"A workbook's cell holds at most {_MAX_TEXT_LENGTH:,} characters. Export to CSV.")
            elif value is not None:
                sheet.write(line, position, value, formats[position])
