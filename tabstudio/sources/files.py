"""A file as rows of text cells, whatever its container."""

import csv
import datetime
import gzip
import itertools
import zipfile
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

import charset_normalizer
from python_calamine import CalamineError, CalamineWorkbook

from tabstudio.errors import InputError
from tabstudio.sources.layout import Row
from tabstudio.sources.reading import MAX_CELL_LENGTH, MAX_FILE_BYTES, MAX_WORKBOOK_BYTES

CHUNK = 16 * 2**20
ENCODINGS = ["utf_8", "utf_16", "cp1252", "gb18030"]
LONG_CELL = f"A cell is longer than the limit of {MAX_CELL_LENGTH:,} characters."
NOT_A_TABLE = "This is not a table: the file is not text, a workbook or Parquet. If it is text, name its --encoding."
csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH + 1))


def container(path: Path) -> str:
    """One of gzip, parquet, workbook and text, by content: names often lie."""
    if not path.is_file():
        raise InputError(f"{path} is a folder. Name a file." if path.is_dir() else f"There is no file {path}.")
    size = path.stat().st_size
    if size == 0:
        raise InputError("The file holds no table: it is empty.")
    if size > MAX_FILE_BYTES:
        raise InputError(f"The file is larger than the limit of {MAX_FILE_BYTES >> 30} GB.")
    with path.open("rb") as file:
        start = file.read(5)
    kinds = {b"\x1f\x8b": "gzip", b"PAR1\x15": "parquet", b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook"}
    return next((kind for magic, kind in kinds.items() if start.startswith(magic)), "text")


def unpack(path: Path, target: Path) -> Path:
    size = path.stat().st_size
    try:
        with path.open("rb") as packed, gzip.open(packed) as source, target.open("wb") as out:
            while chunk := source.read(CHUNK):
                out.write(chunk)
                # Projecting from the part read so far refuses in the first second and not the hundredth.
                if out.tell() * size / packed.tell() > MAX_FILE_BYTES:
                    raise InputError(f"The file would unpack to more than the limit of {MAX_FILE_BYTES >> 30} GB.")
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"The gzipped file is damaged or cut short ({error}).") from error
    return target


def find_encoding(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(CHUNK)
    if len(data) == CHUNK and (end := data.rfind(b"\n")) > 0:
        data = data[: end + end % 2]  # whole characters in each of the four encodings
    # Left unrestricted, the detector reads ordinary Western files as Big5 or cp1250.
    likeliest_first = charset_normalizer.from_bytes(
        data, cp_isolation=ENCODINGS, threshold=10, preemptive_behaviour=False
    )
    # Bytes that are valid UTF-8 are not so by accident, however odd the text looks.
    found = min(likeliest_first, key=lambda match: match.encoding != "utf_8", default=None)
    if found is None:
        raise InputError(NOT_A_TABLE)
    return found.encoding


def text_lines(path: Path, encoding: str) -> Iterator[str]:
    try:
        with path.open(encoding=encoding, newline="") as file:
            for number, line in enumerate(iter(lambda: file.readline(CHUNK), "")):
                if "\0" in line:
                    raise InputError(f"Line {number + 1:,} has a NUL character. {NOT_A_TABLE}")
                if len(line) == CHUNK:
                    raise InputError(f"Line {number + 1:,} is longer than the limit of {CHUNK:,} characters.")
                yield line if number else line.removeprefix("\ufeff")
    except LookupError as error:
        raise InputError(f'There is no text encoding "{encoding}". Try utf-8, cp1252 or gbk.') from error
    except UnicodeError as error:
        raise InputError(f"The file is not all {encoding}. Name its encoding with --encoding.") from error


def text_rows(lines: Iterator[str], separator: str) -> Iterator[Row]:
    """A stray quote never swallows the lines after it: its own line is split as typed."""
    again: deque[str] = deque()
    record: list[str] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(lines, ""):
            record.append(line)
            yield line

    while True:
        try:
            for row in csv.reader(feed(), delimiter=separator, strict=True, skipinitialspace=separator != "\t"):
                record.clear()
                yield row
            return
        except csv.Error as error:
            if "field limit" in str(error) and len(record[0]) > MAX_CELL_LENGTH:
                raise InputError(LONG_CELL) from error
            yield _split_leniently(record[0].rstrip("\r\n"), separator)
            again.extendleft(reversed(record[1:]))
            record.clear()


def _split_leniently(line: str, separator: str) -> Row:
    """Keep the quotes of a cell that is not quoted as a whole."""
    pieces, cells = deque(line.split(separator)), []
    while pieces:
        cell = pieces.popleft()
        joined = itertools.accumulate(pieces, lambda a, b: a + separator + b, initial=cell)
        for taken, text in enumerate(joined if cell.lstrip().startswith('"') else ()):
            text = text.strip()
            if len(text) > 1 and text.endswith('"') and '"' not in text[1:-1].replace('""', ""):
                cell = text[1:-1].replace('""', '"')
                for _ in range(taken):
                    pieces.popleft()
                break
        cells.append(cell)
    return cells


def workbook_rows(path: Path, sheet: str | None) -> tuple[list[str], str, Iterable[Row]]:
    """The names of all sheets, the name of the one read, and its rows."""
    try:
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_WORKBOOK_BYTES:
                    raise InputError(f"The workbook unpacks to more than the limit of {MAX_WORKBOOK_BYTES >> 30} GB.")
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = book.sheet_names
        chosen = next((name for name in names if sheet is None or name.casefold() == sheet.casefold()), None)
        if chosen is None:
            raise InputError(f'There is no sheet "{sheet}". The sheets are: {", ".join(names)}.')
        cells = book.get_sheet_by_name(chosen).to_python()
    except (CalamineError, zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
        raise InputError(f"This is not a workbook that can be read: it may be damaged or locked ({error}).") from error
    return names, chosen, ([_cell_text(cell) for cell in row] for row in cells)


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() and abs(cell) < 1e15 else repr(cell)
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ")
    return str(cell)
