"""Where the table is in a file: its separator, title lines, header and footer."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from tabstudio.errors import InputError
from tabstudio.sources.reading import MAX_COLUMNS, SEPARATORS, Reading
from tabstudio.wording import unused_name

Row = list[str]
HEAD_ROWS = 1_200
_NUMBER = re.compile(r"[-+(−]?[$€£¥]?\s?[-+]?[.,]?\d[\d.,'\s]*(?:[eE][-+]?\d+)?\s?[%€)]?")
_DATE = re.compile(r"\d{1,4}[-/.](?:\d{1,2}|[A-Za-z]{3})[-/.]\d{1,4}(?:[T ].*)?")
_TOTAL = re.compile(r"(?:grand )?totals?:?|sum|summe|gesamt|合计|总计", re.IGNORECASE)
_REMARK = re.compile(r"^[#*(©`]|[:：]|^(?:notes?|source|end of)\b|\b\d+ (?:rows|records)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    skip: int
    header: Row | None
    width: int


def filled(row: Sequence[str]) -> int:
    return len(row) - list(map(str.strip, row)).count("")


def find_separator(text: str) -> str:
    """The separator that splits the most lines into the same number of cells."""

    def merit(name: str) -> tuple[float, int, bool, int]:
        try:
            rows = [row for row in csv.reader(io.StringIO(text, newline=""), delimiter=SEPARATORS[name]) if row]
        except csv.Error:
            return 0, 0, False, 0
        widths = Counter(len(row) for row in rows if len(row) > 1)
        width, count = max(widths.items(), key=lambda pair: (pair[1], pair[0]), default=(1, 0))
        if count < min(2, len(rows) / 2) or not count:
            return 0, 0, name == "comma", 0
        # Short rows are usual. A row longer than the first wide one, or a quote left inside a cell, speaks against it.
        start = next(line for line, row in enumerate(rows) if len(row) >= width)
        fitting = sum(n if w == width else 0.9 * n for w, n in widths.items() if w <= len(rows[start]))
        torn = sum(any('"' in cell for cell in row) for row in rows)
        # A comma inside the cells of a semicolon file splits every row but the header, so the header counts most.
        is_headed = _is_words(rows[start]) and not any(
            len(row) == 1 and set(row[0]) & set(",;\t|") for row in rows[max(0, start - 1) : start]
        )
        return round((fitting - 0.05 * torn) / len(rows) + 0.25 * is_headed, 2), -start, name != "comma", width

    return max(("comma", "semicolon", "tab", "pipe"), key=merit)


def _is_words(row: Row) -> bool:
    """Like a header: no name twice, and no other separator inside a name."""
    names = [cell for cell in row if cell.strip()]
    return len(set(names)) > 0.7 * len(names) and not any(set(name) & set(";\t|") for name in names)


def _shape(cell: str) -> str:
    cell = cell.strip()
    return "" if not cell else "date" if _DATE.fullmatch(cell) else "number" if _NUMBER.fullmatch(cell) else "text"


def _typed_columns(rows: Sequence[Row]) -> dict[int, str]:
    """The positions that hold numbers or dates."""
    shapes: dict[int, Counter[str]] = {}
    for row in rows:
        for position, shape in enumerate(map(_shape, row)):
            if shape:
                shapes.setdefault(position, Counter())[shape] += 1
    usual = {position: (*count.most_common(1)[0], count.total()) for position, count in shapes.items()}
    return {position: shape for position, (shape, n, total) in usual.items() if shape != "text" and n > 0.6 * total}


def _is_data(row: Row, typed: dict[int, str], body: Sequence[Row]) -> bool:
    cells = {position: row[position].strip() for position in typed if position < len(row) and row[position].strip()}
    if not cells or any(_shape(cell) != typed[position] for position, cell in cells.items()):
        return False
    if [cell.strip() for cell in row if cell.strip()] == [str(n) for n in range(filled(row))]:
        return False
    # Years name columns, unless the cells under them are years too.
    year = re.compile(r"(?:1[89]|20)\d\d").fullmatch
    under = [other[position].strip() for other in body for position in cells if position < len(other)]
    return not all(map(year, cells.values())) or all(year(cell) for cell in under if cell)


def find_layout(head: Sequence[Row], reading: Reading) -> Layout:
    """`head` is the file's first rows, blank ones included."""
    numbered = [(line, row) for line, row in enumerate(head) if filled(row) and line >= (reading.skip or 0)]
    if not numbered:
        raise InputError("The file holds no table: it is empty" + (" after the title lines." if reading.skip else "."))
    rows = [row for _, row in numbered]
    if (widest := max(map(len, rows))) > MAX_COLUMNS:
        raise InputError(f"The file has {widest:,} columns. The limit is {MAX_COLUMNS:,}.")
    body = rows[min(len(rows) // 2, 30) :][:100]
    typed = _typed_columns(body)
    used = len({position for row in body for position, cell in enumerate(row) if cell.strip()})
    wide = Counter(len(row) for row in rows if len(row) > 1)
    width = max(wide.items(), key=lambda pair: (pair[1], pair[0]))[0] if wide.total() > min(1, len(rows) / 2) else 1
    if width > 1 and wide.total() * 4 < len(rows) and len(rows[0]) == 1 and len(rows) > 20:
        width = 1

    def is_title(row: Row, below: Sequence[Row]) -> bool:
        if width == 1 or not below:
            return False
        fuller = next((other for other in below if filled(other) > filled(row)), None)
        if fuller is None:
            return False
        if filled(row) == 1 and row[0].strip():
            return not _is_data(row, typed, body) or not _is_data(fuller, typed, body)
        if _is_data(fuller, typed, body):
            return False
        above_fuller = below[: below.index(fuller)]
        if any(_is_data(other, typed, body) for other in above_fuller if filled(other) * 2 > used):
            return False
        return len(row) < width or filled(row) * 2 < used or (bool(typed) and not above_fuller)

    first = 0
    while reading.skip is None and is_title(rows[first], rows[first + 1 : first + 40]):
        first += 1
    named = (
        reading.header == "yes" if reading.header else not _is_data(rows[first], typed, rows[first + 1 : first + 30])
    )
    return Layout(numbered[first][0], rows[first] if named else None, max(width, len(rows[first])))


def header_name(cell: str) -> str:
    """On one line, and without the apostrophe that guards a formula."""
    return re.sub(r"^'(?=[-+=@].)", "", " ".join(cell.split()))


def column_names(header: Row, width: int) -> list[str]:
    given = [header_name(cell) for cell in header] + [""] * (width - len(header))
    names: list[str] = []
    for position, name in enumerate(given):
        is_new = name and name not in names
        names.append(name if is_new else unused_name(name or f"column {position + 1}", names + given))
    return names


def footer_length(tail: Sequence[Row], body: Sequence[Row]) -> int:
    """How many of the last rows are remarks or totals. `tail` keeps its blank rows, which are not counted."""
    body = [row for row in body if filled(row)]
    body = body[: max(1, len(body) - 3, len(body) // 2)]
    usual = sorted(map(filled, body))[len(body) // 2] if body else 0
    if usual < 2:
        return 0
    typed, count = _typed_columns(body), 0
    is_sparse = any(filled(row) == 1 for row in body[: len(body) // 2 + 1])
    for position in range(len(tail) - 1, 0, -1):
        row = tail[position]
        if not filled(row):
            continue
        start, lead = next((p, cell.strip()) for p, cell in enumerate(row) if cell.strip())
        misfit = start in typed and _shape(lead) == "text" and len(lead) > 4
        total = _TOTAL.fullmatch(lead) and not any(other[start].strip() == lead for other in body)
        apart = not filled(tail[position - 1]) and not is_sparse and _shape(lead) == "text"
        worded = _shape(lead) == "text" and _REMARK.search(lead) and not any(_REMARK.search(r[start]) for r in body[:3])
        alone = filled(row) == 1 or (filled(row) == 2 and usual > 3)
        if not ((total and typed) or (alone and start == 0 and (misfit or apart or worded))):
            break
        count += 1
    return count
