"""Sheets with a stray cell far from their table.

calamine holds the whole rectangle around a sheet's cells in memory, so such a sheet is closed up before it sees it.
"""

import re
import zipfile
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

from tabstudio.errors import InputError
from tabstudio.sources.reading import MAX_SKIPPED_LINES

_SMALL_AREA = 100_000  # cells, up to which no sheet is costly
_SPARSE = 10  # times as many places as cells
_MAX_SPARSE_AREA = 20_000_000
_KEPT_GAP = 2  # blank rows, which still tell a table from what stands under it
_CHUNK_BYTES = 2**22
_ENCRYPTED = 0x1
_TAG = re.compile(rb"<((?:\w+:)?)(row|c)(\s[^>]*?)?(/?)>")
_REFERENCE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]*)(\d+)["']""")


def sparse_parts(book: zipfile.ZipFile) -> dict[str, str]:
    """The parts of an XLSX file that are sheets of mostly gaps, each with the far corner of its cells."""
    sheets = (part for part in book.infolist() if re.search(r"(?i)sheet.*\.xml$", part.filename))
    corners = {part.filename: _far_corner(book, part.filename) for part in sheets if not part.flag_bits & _ENCRYPTED}
    return {name: corner for name, corner in corners.items() if corner}


def close_up(book: zipfile.ZipFile, sparse: Collection[str], copy: Path) -> None:
    """Write a copy in which those parts have neither empty columns nor long gaps."""
    with zipfile.ZipFile(copy, "w") as new_book:
        for name in dict.fromkeys(book.namelist()):
            with new_book.open(name, "w", force_zip64=True) as part:
                part.writelines(_closed_up_sheet(book, name) if name in sparse else _chunks(book, name))


def _chunks(book: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    """A part's XML, cut between tags."""
    rest = b""
    with book.open(name) as part:
        while more := part.read(_CHUNK_BYTES):
            whole, end, next_rest = more.rpartition(b">")
            yield rest + whole + end
            rest = next_rest
    yield rest


def _far_corner(book: zipfile.ZipFile, name: str) -> str | None:
    """None unless the sheet is sparse. It goes by the cells, as the size that a sheet declares may be wrong."""
    cells, last_row, columns = 0, 1, {b"A"}
    for chunk in _chunks(book, name):
        cells += chunk.count(b"c>")
        columns.update(re.findall(rb""" r=["']([A-Z]+)""", chunk))
        last_row = max([last_row, *map(int, set(re.findall(rb""" r=["'][A-Z]*(\d+)""", chunk)))])
    last_column = max(columns, key=_column_number)
    is_sparse = last_row * _column_number(last_column) > max(_SMALL_AREA, _SPARSE * cells)
    return f"{last_column.decode()}{last_row}" if is_sparse else None


@dataclass
class _Place:
    """Where the tag that was last seen stands. One that does not say follows the one before it."""

    row: int = 0
    column: int = 0

    def follow(self, tag: re.Match[bytes]) -> bool:
        """Returns whether it opens a cell with something in it."""
        _, name, attributes, is_empty = tag.groups(b"")
        reference = _REFERENCE.search(attributes)
        if reference:
            self.row, self.column = int(reference[2]), _column_number(reference[1])
        elif name == b"row":
            self.row, self.column = self.row + 1, 0
        else:
            self.column += 1
        return name == b"c" and not is_empty


def _closed_up_sheet(book: zipfile.ZipFile, name: str) -> Iterator[bytes]:
    new_rows, new_columns = _new_places(book, name)
    place = _Place()

    def moved(tag: re.Match[bytes]) -> bytes:
        prefix, kind, attributes, _ = tag.groups(b"")
        if not place.follow(tag):
            return tag[0] if kind == b"row" else b""
        reference = b"%s%d" % (new_columns[place.column], new_rows[place.row])
        return b'<%sc r="%s"%s>' % (prefix, reference, _REFERENCE.sub(b"", attributes))

    return (_TAG.sub(moved, chunk) for chunk in _chunks(book, name))


def _new_places(book: zipfile.ZipFile, name: str) -> tuple[dict[int, int], dict[int, bytes]]:
    """For each row in use its new number, and for each column its new letters."""
    from xlsxwriter.utility import xl_col_to_name

    rows, columns, cells, place = set(), set(), 0, _Place()
    for tag in (tag for chunk in _chunks(book, name) for tag in _TAG.finditer(chunk)):
        if place.follow(tag):
            rows.add(place.row)
            columns.add(place.column)
            cells += 1
    new_rows, previous, last = {}, 0, 0
    for row in sorted(rows):
        is_near_the_top = row <= MAX_SKIPPED_LINES  # where --skip counts the lines as the sheet has them
        last += row - previous if is_near_the_top else min(row - previous, 1 + _KEPT_GAP)
        new_rows[row], previous = last, row
    if last * len(columns) > max(_MAX_SPARSE_AREA, 10 * _SPARSE * cells):
        raise InputError(
            f"A sheet has only {cells:,} cells, scattered over {len(rows):,} rows and {len(columns):,} columns, which "
            "is no table. Copy the table into a new workbook."
        )
    return new_rows, {column: xl_col_to_name(new).encode() for new, column in enumerate(sorted(columns))}


def _column_number(letters: bytes) -> int:
    """1 for A, 27 for AA."""
    return reduce(lambda number, letter: 26 * number + letter - ord("@"), letters.upper(), 0)
