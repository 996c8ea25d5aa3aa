"""Each column in figures, aggregated in DuckDB."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from tabstudio.sources.counts import CellCounts
from tabstudio.sources.loading import LoadedTable
from tabstudio.table.columns import Column, as_text, from_numbers
from tabstudio.table.extremes import is_far_out

BARS = 16
_LOW_MISSING_CODES = (-1, -9, -99, -200, -999, -9999)
_HIGH_MISSING_CODES = (999, 9999, 99999, 999999)


@dataclass(frozen=True)
class Profile:
    """What the analyst is shown of one column."""

    name: str
    kind: str
    blanks: int
    distinct: int
    summary: str  # the range, or the commonest values
    histogram: list[int]  # over the range, or of the commonest values
    warnings: list[str]
    suspect: str | None = None  # a value that may stand for a blank


@dataclass(frozen=True)
class _Figures:
    """Of one column's values, which are numbers if it is ordered. The defaults are those of a blank column."""

    recorded: int = 0
    distinct: int = 0
    low: Any = None
    high: Any = None
    second_lowest: Any = None
    second_highest: Any = None
    commonest: dict[Any, int] = field(default_factory=dict)  # up to BARS values and their counts, the highest first


def profile(loaded: LoadedTable) -> list[Profile]:
    """One for each column."""
    positions = range(len(loaded.schema.columns))
    counts = loaded.counts or CellCounts(loaded.database, positions)
    return [profile_column(loaded, position, counts) for position in positions]


def profile_column(loaded: LoadedTable, position: int, counts: CellCounts | None = None) -> Profile:
    """`counts` spares a pass over the cells, if the caller has them."""
    column = loaded.schema.columns[position]
    values = _ValueCounts(loaded, position, counts or CellCounts(loaded.database, [position]))
    figures = values.figures()
    has_range = column.is_ordered and figures.distinct > 1
    histogram = values.histogram(figures) if has_range else list(figures.commonest.values())
    blanks = loaded.schema.size - figures.recorded
    warnings = _warnings(column, figures, blanks)
    suspect = _suspected_missing_code(column, figures)
    if suspect:
        warnings.append(f"{suspect} is far out and may mean missing")
    summary = _summary(column, figures)
    return Profile(column.name, column.kind, blanks, figures.distinct, summary, histogram, warnings, suspect)


class _ValueCounts:
    """Queries on one column's distinct values `y`, each with its count `n` and the column's `low` and `high`."""

    def __init__(self, loaded: LoadedTable, position: int, counts: CellCounts) -> None:
        self.position = position
        self.counts = counts
        self.column = loaded.schema.columns[position]
        self.value_sql = self.column.type.number_sql(loaded.typed(self.column, "raw"))

    def _select(self, fields: str, where: str = "true") -> list[tuple[Any, ...]]:
        query = (
            "WITH cells AS {cells}, "
            f"counts AS (SELECT position, {self.value_sql} AS y, sum(n) AS n FROM cells "
            "GROUP BY ALL HAVING y IS NOT NULL), "
            "ends AS (SELECT position, min(y) AS low, max(y) AS high FROM counts GROUP BY ALL) "
            f"SELECT position, {fields} FROM counts JOIN ends USING (position) WHERE {where} GROUP BY ALL"
        )
        suits_no_other = bool(self.column.missing or self.column.spelling.merged)
        return self.counts.rows(self.position, query, alone=suits_no_other)

    def figures(self) -> _Figures:
        rows = self._select(
            f"sum(n), count(*), low, high, min(y) FILTER (y > low), max(y) FILTER (y < high), min((-n, y), {BARS})"
        )
        if not rows:
            return _Figures()
        recorded, distinct, low, high, second_lowest, second_highest, ranked = rows[0]
        commonest = {value: -negated_count for negated_count, value in ranked}
        return _Figures(recorded, distinct, low, high, second_lowest, second_highest, commonest)

    def histogram(self, figures: _Figures) -> list[int]:
        """Bars of equal width. Whole numbers get no more bars than there are numbers in their range."""
        if self.column.type.step == 1:
            bar_count = min(BARS, int(figures.high - figures.low) + 1)
            bar_count_sql = f"least({BARS}, high::DOUBLE - low + 1)"
        else:
            bar_count = BARS
            bar_count_sql = str(BARS)
        share_of_range = "(y / 2 - low / 2) / (high / 2 - low / 2)"  # halved, so that no difference overflows
        bar = f"least(floor({share_of_range} * {bar_count_sql}), {bar_count_sql} - 1)::INT"
        heights = [0] * bar_count
        for number, height in self._select(f"{bar}, sum(n)", where="low < high"):
            heights[number] = height
        return heights


def _summary(column: Column, figures: _Figures) -> str:
    if column.is_ordered and figures.distinct:
        ends = from_numbers(np.array([figures.low, figures.high], float), column)
        return " to ".join(as_text(ends, column))
    return ", ".join(str(value)[:40] for value in list(figures.commonest)[:3])


def _suspected_missing_code(column: Column, figures: _Figures) -> str | None:
    """A frequent value such as -999 that lies far from all the others, or any that lies as far as 1e39."""
    if not column.is_number or column.type.time_scale or figures.distinct <= 10:
        return None
    known = [figures.low, figures.high, figures.second_lowest, figures.second_highest, *figures.commonest]
    for end, is_far in zip(known[:2], is_far_out(np.array(known, float))):
        if is_far:
            return repr(end).removesuffix(".0")
    frequent = {value for value, count in figures.commonest.items() if count >= max(3, 0.002 * figures.recorded)}
    is_far_below = figures.second_lowest >= 0 or figures.low < 10 * figures.second_lowest
    if figures.low in _LOW_MISSING_CODES and figures.low in frequent and is_far_below:
        return f"{figures.low:g}"
    is_far_above = figures.high > 2 * figures.second_highest
    if figures.high in _HIGH_MISSING_CODES and figures.high in frequent and is_far_above:
        return f"{figures.high:g}"
    return None


def _warnings(column: Column, figures: _Figures, blanks: int) -> list[str]:
    highest_count = max(figures.commonest.values(), default=0)
    checks = {
        "all blank": figures.distinct == 0,
        "one value only": figures.distinct == 1,
        "mostly blank": 0 < figures.recorded < blanks,
        "nearly always the same": figures.distinct > 1 and highest_count > 0.99 * figures.recorded,
        "very many labels": column.is_label and figures.distinct > 1000,
        "not used by models": not column.is_learnable,
    }
    return [warning for warning, applies in checks.items() if applies]
