"""From lines of text to rows of cells: finding the separator, and splitting at it."""

import csv
import io
import itertools
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tabstudio.errors import InputError
from tabstudio.sources.layout import Row, commonest_width
from tabstudio.sources.reading import LONG_CELL, MAX_CELL_LENGTH, SEPARATORS

csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH + 1))


class _Fit(NamedTuple):
    """How well a separator splits a text. The higher is the better, and later fields break ties."""

    score: float = 0
    earliness: int = 0  # minus the number of rows above the first full one
    is_preferred: bool = False
    width: int = 0


def find_separator(text: str) -> str:
    """The name of the separator that splits the most lines into the same number of cells."""
    return max(("comma", "semicolon", "tab", "pipe"), key=lambda name: _fit(text, name))


def _fit(text: str, name: str) -> _Fit:
    try:
        rows = [row for row in csv.reader(io.StringIO(text, newline=""), delimiter=SEPARATORS[name]) if row]
    except csv.Error:
        return _Fit()
    widths = Counter(len(row) for row in rows if len(row) > 1)
    width = commonest_width(widths)
    if not widths or widths[width] < min(2, len(rows) / 2):
        return _Fit(is_preferred=name == "comma")  # a file of one column counts as CSV
    first_full = next(position for position, row in enumerate(rows) if len(row) >= width)
    # Short rows are usual. A row longer than the first full one, or a quote left inside a cell, speaks against it.
    credits = (
        count if other == width else 0.9 * count for other, count in widths.items() if other <= len(rows[first_full])
    )
    rows_with_quotes = sum(any('"' in cell for cell in row) for row in rows)
    score = (sum(credits) - 0.05 * rows_with_quotes) / len(rows)
    # A comma inside the cells of a semicolon file splits every row but the header, so the header counts most.
    if _is_header(rows, first_full):
        score += 0.25
    return _Fit(round(score, 2), -first_full, name != "comma", width)


def _is_header(rows: Sequence[Row], position: int) -> bool:
    """Few names twice, no other separator inside a name, and above it no line that another separator would split."""
    above = rows[position - 1] if position else []
    if len(above) == 1 and set(above[0]) & set(",;\t|"):
        return False
    names = [cell for cell in rows[position] if cell.strip()]
    has_other_separator = any(set(name) & set(";\t|") for name in names)
    return len(set(names)) > 0.7 * len(names) and not has_other_separator


def split_rows(lines: Iterator[str], separator: str) -> Iterator[Row]:
    """A stray quote never swallows the lines after it: its own line is split as typed."""
    put_back: deque[str] = deque()
    lines_of_row: list[str] = []

    def recorded_lines() -> Iterator[str]:
        while True:
            line = put_back.popleft() if put_back else next(lines, "")
            if not line:
                return
            lines_of_row.append(line)
            yield line

    while True:
        reader = csv.reader(recorded_lines(), delimiter=separator, strict=True, skipinitialspace=separator != "\t")
        try:
            for row in reader:
                lines_of_row.clear()
                yield row
            return
        except csv.Error as error:
            faulty, *swallowed = lines_of_row
            if "field limit" in str(error) and len(faulty) > MAX_CELL_LENGTH:
                raise InputError(LONG_CELL) from error
            yield _split_leniently(faulty.rstrip("\r\n"), separator)
            put_back.extendleft(reversed(swallowed))
            lines_of_row.clear()


def _split_leniently(line: str, separator: str) -> Row:
    """Keep the quotes of a cell that is not quoted as a whole."""
    pieces = line.split(separator)
    cells = []
    start = 0
    while start < len(pieces):
        cell, length = _cell_at(pieces, start, separator)
        cells.append(cell)
        start += length
    return cells


def _cell_at(pieces: Sequence[str], start: int, separator: str) -> tuple[str, int]:
    """The cell that begins with this piece of a line, and how many pieces it spans."""
    if pieces[start].lstrip().startswith('"'):
        ever_longer = itertools.accumulate(pieces[start:], lambda text, piece: text + separator + piece)
        for length, text in enumerate(map(str.strip, ever_longer), 1):
            inside = text[1:-1]
            if len(text) > 1 and text.endswith('"') and '"' not in inside.replace('""', ""):
                return inside.replace('""', '"'), length
    return pieces[start], 1
