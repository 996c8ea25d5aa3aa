"""Which of a file's last rows are totals, remarks and footnotes."""

import re
from collections.abc import Sequence

from tabstudio.sources.layout import Row, count_filled, filled_cells, looks_like, typed_columns, value_cells

_TOTAL = re.compile(r"(?:grand )?totals?:?|sum|summe|gesamt|合计|总计", re.IGNORECASE)
_REMARK = re.compile(r"^[#*(©`†‡]|[:：]|^(?:notes?|source|end of)\b|\b\d+ (?:rows|records)\b", re.IGNORECASE)
_MARK = r"(?:\[\w{1,2}\]|[(（]?(?:\d{1,2}|[a-z])[)）]|\d{1,2}[./、]|[¹²³⁴-⁹①-⑳])"  # [1], a), 1. or ¹
_FOOTNOTE = re.compile(rf"{_MARK}\s*[^\W\d].{{5,}}|\d{{1,2}}(?: [^\W\d]\S*)(?: \S+){{2,}}", re.DOTALL)
_MOST_LINES_A_REMARK = 12


def footer_length(tail: Sequence[Row], first_rows: Sequence[Row]) -> int:
    """How many of the last rows are remarks or totals. `tail` keeps its blank rows, which are not counted."""
    rows = [row for row in first_rows if count_filled(row)]
    if not rows:
        return 0
    body = _Body(rows)
    if body.usually_filled < 2:
        return 0
    length = unclaimed = 0  # the latter counts lines of text that are footer only if a remark starts above them
    for position in range(len(tail) - 1, 0, -1):
        row = tail[position]
        if not count_filled(row):
            continue
        if body.has_as_total(row) and not unclaimed:
            length += 1
        elif body.has_as_remark(row, above=tail[position - 1]):
            length, unclaimed = length + unclaimed + 1, 0
        elif body.may_continue_a_remark(row) and unclaimed < _MOST_LINES_A_REMARK:
            unclaimed += 1
        else:
            break
    return length


class _Body:
    """What the table's rows are like, judged from the first."""

    def __init__(self, rows: Sequence[Row]) -> None:
        self.rows = rows[: max(1, len(rows) - 3, len(rows) // 2)]  # in a short file, they reach into the footer
        self.early_rows = self.rows[: len(self.rows) // 2 + 1]
        self.usually_filled = sorted(map(count_filled, self.rows))[len(self.rows) // 2]
        self.typed = typed_columns(self.rows)

    def has_as_total(self, row: Row) -> bool:
        """Whether the row starts with a word such as "Total", which is no label of that column."""
        position, word = min(filled_cells(row).items())
        is_label = any(other[position].strip() == word for other in self.rows)
        return bool(self.typed) and bool(_TOTAL.fullmatch(word)) and not is_label

    def has_as_remark(self, row: Row, above: Row) -> bool:
        """Whether the row starts with text that does not belong in the first column."""
        text = row[0].strip()
        if self._is_footnote(row):
            return True
        if not text or looks_like(text) != "text":
            return False
        is_worded_so = bool(_REMARK.search(text)) and not any(_REMARK.search(other[0]) for other in self.rows[:3])
        if not self._is_sparse(row):
            return is_worded_so and self._is_split_sentence(row)
        is_among_numbers = 0 in self.typed and len(text) > 4  # a shorter word may stand for a blank
        has_sparse_data = any(count_filled(other) == 1 for other in self.early_rows)
        is_set_apart = not count_filled(above) and not has_sparse_data
        return is_among_numbers or is_set_apart or is_worded_so

    def may_continue_a_remark(self, row: Row) -> bool:
        """Whether it is one cell, or text alone."""
        is_text = all(looks_like(cell) == "text" for cell in filled_cells(row).values())
        return count_filled(row) == 1 or (is_text and self._is_sparse(row)) or self._is_split_sentence(row)

    def _is_sparse(self, row: Row) -> bool:
        return count_filled(row) <= (2 if self.usually_filled > 3 else 1)

    def _is_split_sentence(self, row: Row) -> bool:
        """Whether it has only words where numbers and dates belong, as a sentence with commas does."""
        cells = [cell for position, cell in value_cells(row).items() if position and position in self.typed]
        return all(looks_like(cell) == "text" for cell in cells) and any(" " in cell for cell in cells)

    def _is_footnote(self, row: Row) -> bool:
        """Whether it is a sentence after a number or a mark, in a table whose rows do not start so."""
        if not (count_filled(row) == 1 or self._is_split_sentence(row)):
            return False
        is_usual = any(_FOOTNOTE.fullmatch(other[0].strip()) for other in self.early_rows)
        return bool(_FOOTNOTE.fullmatch(" ".join(filled_cells(row).values()))) and not is_usual
