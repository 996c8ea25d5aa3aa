"""Each column in figures, aggregated in DuckDB."""

from dataclasses import dataclass

import numpy as np

from tabstudio.sources.counts import CellCounts
from tabstudio.sources.loading import LoadedTable
from tabstudio.table.columns import Column, as_text, from_numbers

BARS = 16


@dataclass(frozen=True)
class Profile:
    name: str
    kind: str
    blanks: int
    distinct: int
    summary: str
    histogram: list[int]
    warnings: list[str]
    suspect: str | None = None  # a value that may stand for a blank


def profile(source: LoadedTable) -> list[Profile]:
    positions = range(len(source.schema.columns))
    census = source.census or CellCounts(source.database, positions)
    return [profile_column(source, position, census) for position in positions]


def profile_column(source: LoadedTable, position: int, census: CellCounts | None = None) -> Profile:
    column, census = source.schema.columns[position], census or CellCounts(source.database, [position])
    value = column.type.number_sql(source.typed(column, "raw"))
    counts = (
        f"WITH cells AS {{cells}}, counts AS (SELECT position, {value} AS y, sum(n) AS n FROM cells GROUP BY ALL "
        "HAVING y IS NOT NULL), ends AS (SELECT position, min(y) AS low, max(y) AS high FROM counts GROUP BY ALL) "
    )
    alone, both = bool(column.missing or column.spelling.merged), "counts JOIN ends USING (position)"
    figures = f"sum(n), count(*), low, high, min(y) FILTER (y > low), max(y) FILTER (y < high), min((-n, y), {BARS})"
    found = census.rows(position, f"{counts} SELECT position, {figures} FROM {both} GROUP BY ALL", alone)
    recorded, distinct, low, high, second, last, ranked = found[0] if found else (0, 0, *[None] * 4, [])
    top = [(y, -n) for n, y in ranked]
    histogram, summary = [n for _, n in top], ", ".join(str(y)[:40] for y, _ in top[:3])
    if column.is_ordered and distinct:
        summary = " to ".join(as_text(from_numbers(np.array([low, high], float), column), column))
    if column.is_ordered and distinct > 1:
        is_whole = column.kind == "whole number"
        count = f"least({BARS}, high::DOUBLE - low + 1)" if is_whole else BARS
        bar = f"least(floor((y / 2 - low / 2) / (high / 2 - low / 2) * {count}), {count} - 1)::INT"
        query = f"{counts} SELECT position, {bar}, sum(n) FROM {both} WHERE low < high GROUP BY ALL"
        bars = {b: n for b, n in census.rows(position, query, alone)}  # noqa: C416
        histogram = [bars.get(n, 0) for n in range(min(BARS, high - low + 1) if is_whole else BARS)]
    blanks = source.schema.size - recorded
    warnings = _warnings(column, source.schema.size, blanks, distinct, top[0][1] if top else 0)
    suspect = None
    if column.is_number and distinct > 10:
        frequent = {y for y, n in top if n >= max(3, 0.002 * recorded)}
        if low in frequent and low in (-1, -9, -99, -200, -999, -9999) and (second >= 0 or low < 10 * second):
            suspect = f"{low:g}"
        elif high in frequent and high in (999, 9999, 99999, 999999) and high > 2 * last:
            suspect = f"{high:g}"
    warnings += [f"{suspect} is far out and may mean missing"] * bool(suspect)
    return Profile(column.name, column.kind, blanks, distinct, summary, histogram, warnings, suspect)


def _warnings(column: Column, size: int, blanks: int, distinct: int, commonest: int) -> list[str]:
    checks = {
        "all blank": distinct == 0,
        "one value only": distinct == 1,
        "mostly blank": size / 2 < blanks < size,
        "nearly always the same": distinct > 1 and commonest > 0.99 * (size - blanks),
        "very many labels": column.is_label and distinct > 1000,
        "not used by models": column.kind in ("text", "identifier"),
    }
    return [warning for warning, applies in checks.items() if applies]
