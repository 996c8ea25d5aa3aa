"""Each column in figures, aggregated in DuckDB."""

from contextlib import closing
from dataclasses import dataclass

import numpy as np

from tabstudio.table.columns import Column, from_numbers
from tabstudio.table.export import as_text
from tabstudio.table.source import Source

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


def profile(source: Source) -> list[Profile]:
    return [profile_column(source, position) for position in range(len(source.schema.columns))]


def profile_column(source: Source, position: int) -> Profile:
    column = source.schema.columns[position]
    value = source.typed(column, "raw")
    with closing(source.database.cursor()) as cursor:
        cursor.execute(
            f"CREATE TEMP TABLE counts AS SELECT {'epoch' if column.is_time else ''}({value}) AS x, sum(n) AS n "
            f"FROM (SELECT c{position} AS raw, count(*) AS n FROM cells GROUP BY raw) GROUP BY x HAVING x IS NOT NULL"
        )
        recorded, distinct, low, high = cursor.execute(
            "SELECT sum(n), count(*), min(x), max(x) FROM counts"
        ).fetchall()[0]
        top = cursor.execute(f"FROM counts ORDER BY n DESC, x LIMIT {BARS}").fetchall()
        histogram, summary, stand_in = [n for _, n in top], ", ".join(str(x)[:40] for x, _ in top[:3]), None
        if column.is_ordered and distinct:
            summary = " to ".join(as_text(from_numbers(np.array([low, high], float), column), column))
        if column.is_ordered and distinct > 1:
            count = int(min(BARS, high - low + 1)) if column.kind == "whole number" else BARS
            bar = f"least(floor((x / 2 - $1 / 2) / ($2 / 2 - $1 / 2) * {count}), {count - 1})::INT"
            bars = dict(cursor.execute(f"SELECT {bar} AS b, sum(n) FROM counts GROUP BY b", [low, high]).fetchall())
            histogram = [bars.get(n, 0) for n in range(count)]
        if column.is_number and distinct > 10:
            second, last = cursor.execute(
                "SELECT min(x), max(x) FROM counts WHERE x > ? AND x < ?", [low, high]
            ).fetchall()[0]
            frequent = {x for x, n in top if n >= max(3, 0.002 * recorded)}
            if low in frequent and low in (-1, -9, -99, -200, -999, -9999) and (second >= 0 or low < 10 * second):
                stand_in = low
            elif high in frequent and high in (999, 9999, 99999, 999999) and high > 2 * last:
                stand_in = high
    blanks = source.schema.size - (recorded or 0)
    warnings = _warnings(column, source.schema.size, blanks, distinct, top[0][1] if top else 0)
    if stand_in is not None:
        warnings.append(f"{stand_in:g} is far from the rest and may mean missing")
    return Profile(column.name, column.kind, blanks, distinct, summary, histogram, warnings)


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
