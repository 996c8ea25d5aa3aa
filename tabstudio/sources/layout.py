"""Where the table is among a file's rows: its title lines and its header."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from tabstudio.errors import InputError
from tabstudio.sources.reading import Reading, check_width
from tabstudio.sources.units import are_units
from tabstudio.table.columns import Column
from tabstudio.table.sql import BLANK_WORDS
from tabstudio.wording import unused_name

Row = list[str]
HEAD_ROWS = 1_200  # from which the layout is decided
_NUMBER = re.compile(r"[-+(−]?[$€£¥]?\s?[-+]?[.,]?\d[\d.,'\s]*(?:[eE][-+]?\d+)?\s?[%€)]?")
_DATE = re.compile(r"\d{1,4}[-/.](?:\d{1,2}|[A-Za-z]{3})[-/.]\d{1,4}(?:[T ].*)?")
_YEAR = re.compile(r"(?:1[89]|20)\d\d")


@dataclass(frozen=True)
class Layout:
    """How many rows stand above the table, its header if it has one, and its number of columns."""

    skip: int
    header: Row | None
    width: int

    @property
    def data_start(self) -> int:
        """The position of the first row of data."""
        return self.skip + 1 if self.header else self.skip


def count_filled(row: Sequence[str]) -> int:
    """How many of the cells are not blank."""
    return len(row) - list(map(str.strip, row)).count("")


def fit_to_width(row: Row, width: int) -> Row:
    """Cut short, or filled up with blanks."""
    return (row + [""] * width)[:width]


def commonest_width(widths: Counter[int]) -> int:
    """The wider of two that are as common, and 1 if there is none."""
    return max(widths, key=lambda width: (widths[width], width), default=1)


def filled_cells(row: Row) -> dict[int, str]:
    """Trimmed, by position."""
    return {position: cell.strip() for position, cell in enumerate(row) if cell.strip()}


def value_cells(row: Row) -> dict[int, str]:
    """The filled cells, without words such as NA, which may stand in a column of any type."""
    return {position: cell for position, cell in filled_cells(row).items() if cell.lower() not in BLANK_WORDS}


def looks_like(cell: str) -> str:
    """A rough type for a trimmed cell, which is enough to tell a row of data from the text around it."""
    if _DATE.fullmatch(cell):
        return "date"
    if _NUMBER.fullmatch(cell):
        return "number"
    return "text"


def typed_columns(rows: Sequence[Row]) -> dict[int, str]:
    """The positions that hold mostly numbers or mostly dates, and which of the two."""
    looks: defaultdict[int, Counter[str]] = defaultdict(Counter)
    for row in rows:
        for position, cell in value_cells(row).items():
            looks[position][looks_like(cell)] += 1
    typed = {}
    for position, counts in looks.items():
        look, count = counts.most_common(1)[0]
        if look != "text" and count > 0.6 * counts.total():
            typed[position] = look
    return typed


def find_layout(head: Sequence[Row], reading: Reading) -> Layout:
    """`head` is the file's first rows, blank ones included."""
    positions = [position for position in range(reading.skip or 0, len(head)) if count_filled(head[position])]
    if not positions and reading.skip:
        raise InputError("The file holds no table: it is empty after the title lines.")
    if not positions:
        raise InputError("The file holds no table: it is empty.")
    rows = [head[position] for position in positions]
    check_width(max(map(len, rows)))
    body = _Body(rows)
    first = 0
    while reading.skip is None and body.has_as_title(rows[first], below=rows[first + 1 : first + 40]):
        first += 1
    if reading.header:
        has_header = reading.header == "yes"
    else:
        has_header = not _is_data(rows[first], body.typed, others=rows[first + 1 : first + 30])
    header = rows[first] if has_header else None
    return Layout(positions[first], header, max(body.width, len(rows[first])))


class _Body:
    """What the table's rows are like, judged from some that lie well below any title."""

    def __init__(self, rows: Sequence[Row]) -> None:
        start = min(len(rows) // 2, 30)
        self.sample = rows[start : start + 100]
        self.typed = typed_columns(self.sample)
        self.columns_in_use = len({position for row in self.sample for position in filled_cells(row)})
        self.width = _usual_width(rows)

    def resembles(self, row: Row) -> bool:
        return _is_data(row, self.typed, self.sample)

    def has_as_title(self, row: Row, below: Sequence[Row]) -> bool:
        """A title is sparser than some row below it, which may be the header."""
        filled = count_filled(row)
        fuller = next((other for other in below if count_filled(other) > filled), None)
        if self.width == 1 or fuller is None:
            return False
        if self._is_header_with_a_gap(row, below[0]):
            return False
        if filled == 1 and row[0].strip():
            return not (self.resembles(row) and self.resembles(fuller))
        between = below[: below.index(fuller)]
        well_filled = [other for other in between if count_filled(other) * 2 > self.columns_in_use]
        if any(map(self.resembles, [fuller, *well_filled])):
            return False  # data follows, so this row is the header
        is_sparse = len(row) < self.width or filled * 2 < self.columns_in_use
        is_right_above_header = bool(self.typed) and not between
        return is_sparse or is_right_above_header

    def _is_header_with_a_gap(self, row: Row, under: Row) -> bool:
        """Whether the row names all columns but one, with units under it, or data but for a stray word."""
        if len(row) < self.width or count_filled(row) != self.width - 1:
            return False
        cells = {position: cell for position, cell in value_cells(under).items() if position in self.typed}
        fitting = [cell for position, cell in cells.items() if looks_like(cell) == self.typed[position]]
        is_mostly_data = len(fitting) * 2 > len(cells) and not all(map(_YEAR.fullmatch, fitting))
        has_units = not row[0].strip() and are_units(value_cells(under), self.typed)
        return is_mostly_data or has_units or self.resembles(under)


def _usual_width(rows: Sequence[Row]) -> int:
    """A few cells with a separator in them do not widen a table of one column."""
    widths = Counter(len(row) for row in rows if len(row) > 1)
    split_rows = widths.total()
    if split_rows <= min(1, len(rows) / 2):
        return 1
    if len(rows) > 20 and len(rows[0]) == 1 and split_rows * 4 < len(rows):
        return 1
    return commonest_width(widths)


def _is_data(row: Row, typed: dict[int, str], others: Sequence[Row]) -> bool:
    """Whether the row has numbers and dates where the others do, and these are not the names of columns."""
    filled = value_cells(row)
    cells = {position: cell for position, cell in filled.items() if position in typed}
    if not cells or any(looks_like(cell) != typed[position] for position, cell in cells.items()):
        return False
    numbers_the_columns = list(filled.values()) == [str(number) for number in range(len(filled))]
    if numbers_the_columns:
        return False
    if not all(map(_YEAR.fullmatch, cells.values())):
        return True
    # Years name columns, unless the cells under them are years too.
    under = [other[position].strip() for other in others for position in cells if position < len(other)]
    return all(_YEAR.fullmatch(cell) for cell in under if cell)


def header_name(cell: str) -> str:
    """On one line, and without the apostrophe that guards a formula."""
    return re.sub(r"^'(?=[-+=@].)", "", " ".join(cell.split()))


def column_names(header: Row) -> list[str]:
    """A name of its own for each cell of the header, even one that is empty or repeated."""
    given = [header_name(cell) for cell in header]
    names: list[str] = []
    for number, name in enumerate(given, 1):
        if name and name not in names:
            names.append(name)
        else:
            names.append(unused_name(name or f"column {number}", names + given))
    return names


def header_as_read(columns: Sequence[Column]) -> Row:
    """With a blank where the file had one, provided that reading it gives the columns their names again."""
    names = [column.name for column in columns]
    header = ["" if column.is_unnamed else column.name for column in columns]
    return header if any(header) and column_names(header) == names else names
