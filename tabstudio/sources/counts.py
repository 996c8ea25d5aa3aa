"""Each column's distinct cells and their counts. One pass over a column serves both its kind and its profile."""

from collections.abc import Iterable
from typing import Any

from tabstudio.sources.cells import Database
from tabstudio.table import sql
from tabstudio.table.kinds.survey import FEW_CELLS

UNUSUAL = "x IS NULL AND iso IS NULL"


class CellCounts:
    """Has `raw` as it was read, `v` trimmed, its count `n`, and `x` or `iso` if `raw` is a number or a time as a
    program writes it. Those are most cells, and they are spared the slow patterns.

    A query costs more to prepare than to run on a short column. So columns that look alike form a cohort, and a
    question about one is answered for all of them.
    """

    def __init__(self, database: Database, positions: Iterable[int]) -> None:
        self.cursor = database.cursor()
        # Joins are written with the small side on the right. Turned round, the long side has one key and cannot spill.
        self.cursor.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        self.cursor.execute("CREATE TEMP TABLE counts (position INT, raw VARCHAR, n BIGINT)")
        for position in (positions := list(positions)):
            self.cursor.execute(
                f"INSERT INTO counts SELECT {position}, c{position} AS raw, count(*) FROM cells GROUP BY raw"
            )
        number, time = (f"regexp_full_match(raw, {sql.literal(p)})" for p in (sql.PLAIN_NUMBER, sql.ISO_TIME))
        self.cursor.execute(
            f"CREATE TEMP TABLE census AS SELECT position, raw, n, CASE WHEN {number} THEN {sql.finite('raw')} "
            f"END AS x, CASE WHEN x IS NULL AND {time} THEN try_cast(raw AS TIMESTAMP) END AS iso, "
            f"CASE WHEN {UNUSUAL} THEN {sql.trimmed('raw')} ELSE raw END AS v, "
            f"CASE WHEN {UNUSUAL} THEN {sql.one_of('v', sql.BLANK_WORDS)} ELSE false END AS blank "
            "FROM counts WHERE raw IS NOT NULL; DROP TABLE counts"
        )
        looks = self.cursor.execute(
            r"SELECT position, count(*), bool_and(x IS NOT NULL OR coalesce(blank, true)), "
            rf"bool_and(CASE WHEN {UNUSUAL} THEN NOT regexp_matches(raw, '\d') ELSE false END) "
            "FROM census GROUP BY position"
        ).fetchall()
        self.sizes = dict.fromkeys(positions, 0) | {position: size for position, size, *_ in looks}
        self._cohorts: dict[int, list[int]] = {}
        cohorts: dict[tuple[bool, ...], list[int]] = {}
        for position, size, *look in looks:
            if size <= FEW_CELLS:
                self._cohorts[position] = cohorts.setdefault(tuple(look), [])
                self._cohorts[position].append(position)
        self._answers: dict[tuple[str, int], list[tuple[Any, ...]]] = {}

    def rows(self, position: int, query: str, alone: bool = False) -> list[tuple[Any, ...]]:
        """`query` reads `{cells}` and gives `position` first. `alone` is for one that suits no other column."""
        if (query, position) not in self._answers:
            cohort = [position] if alone else self._cohorts.get(position, [position])
            cells = f"(FROM census WHERE position IN ({', '.join(map(str, cohort))}))"
            answers: dict[int, list[tuple[Any, ...]]] = {member: [] for member in cohort}
            for member, *row in self.cursor.execute(query.replace("{cells}", cells, 1)).fetchall():
                answers[member].append(tuple(row))
            self._answers |= {(query, member): rows for member, rows in answers.items()}
        return self._answers[query, position]

    def figures(self, position: int, *figures: str, where: str, alone: bool = False) -> tuple[Any, ...]:
        """Aggregates over the column's cells, all None if no cell meets `where`."""
        query = f"WITH cells AS {{cells}} SELECT position, {', '.join(figures)} FROM cells WHERE {where} GROUP BY ALL"
        return next(iter(self.rows(position, query, alone)), (None,) * len(figures))
