"""Each column's distinct cells and their counts. One pass over a column serves both its kind and its profile."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from tabstudio.sources.database import Database, scalar
from tabstudio.table import sql
from tabstudio.table.kinds.survey import FEW_CELLS

_IS_UNPARSED = "x IS NULL AND iso IS NULL"
_CELLS_A_QUERY = 200_000  # up to which the cells of several columns are counted at once


def _stacked_sql(positions: Sequence[int]) -> str:
    """The cells of these columns under one another, as `position` and `raw`."""
    if len(positions) == 1:
        return f"SELECT {positions[0]} AS position, c{positions[0]} AS raw FROM cells"
    fields = ", ".join(f"c{position}" for position in positions)
    return f"SELECT unnest({list(positions)}) AS position, unnest([{fields}]) AS raw FROM cells"


class CellCounts:
    """The `DistinctCells` of some columns of `cells`.

    Most cells are numbers or times as a program writes them. They are parsed here once, and spared the slow patterns.
    A query costs more to prepare than to run on a short column, so a question about one is answered for all the short
    columns that look like it.
    """

    def __init__(self, database: Database, positions: Iterable[int]) -> None:
        self.sizes = dict.fromkeys(positions, 0)  # how many distinct cells each column has
        self._similar: dict[int, list[int]] = {}
        self._answers: dict[tuple[str, int], list[tuple[Any, ...]]] = {}
        self._cursor = database.cursor()
        # Joins are written with the small side on the right. Turned round, the long side has one key and cannot spill.
        self._cursor.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        self._count_cells(list(self.sizes))
        self._group_columns()

    def _count_cells(self, positions: Sequence[int]) -> None:
        self._cursor.execute("CREATE TEMP TABLE counts (position INT, raw VARCHAR, n BIGINT)")
        columns_a_query = max(1, _CELLS_A_QUERY // max(1, scalar(self._cursor, "SELECT count(*) FROM cells")))
        for start in range(0, len(positions), columns_a_query):
            cells = _stacked_sql(positions[start : start + columns_a_query])
            self._cursor.execute(f"INSERT INTO counts SELECT position, raw, count(*) FROM ({cells}) GROUP BY ALL")
        empties = self._cursor.execute("SELECT position, sum(n) FROM counts WHERE coalesce(raw, '') = '' GROUP BY ALL")
        self.empties = dict(empties.fetchall())
        is_number = f"regexp_full_match(raw, {sql.literal(sql.PLAIN_NUMBER)})"
        is_time = f"regexp_full_match(raw, {sql.literal(sql.ISO_TIME)})"
        self._cursor.execute(
            "CREATE TEMP TABLE distinct_cells AS SELECT position, raw, n, "
            f"CASE WHEN {is_number} THEN {sql.finite('raw')} END AS x, "
            f"CASE WHEN x IS NULL AND {is_time} THEN try_cast(raw AS TIMESTAMP) END AS iso, "
            f"CASE WHEN {_IS_UNPARSED} THEN {sql.trimmed('raw')} ELSE raw END AS v, "
            f"CASE WHEN {_IS_UNPARSED} THEN {sql.one_of('v', sql.BLANK_WORDS)} ELSE false END AS blank "
            "FROM counts WHERE raw IS NOT NULL; DROP TABLE counts"
        )

    def _group_columns(self) -> None:
        """Note each column's size, and sort the short ones into plain numbers, words without digits, and the rest."""
        columns = self._cursor.execute(
            "SELECT position, count(*), bool_and(x IS NOT NULL OR coalesce(blank, true)), "
            rf"bool_and(CASE WHEN {_IS_UNPARSED} THEN NOT regexp_matches(raw, '\d') ELSE false END) "
            "FROM distinct_cells GROUP BY position"
        ).fetchall()
        groups: defaultdict[tuple[bool, bool], list[int]] = defaultdict(list)
        for position, size, is_all_numbers, has_no_digits in columns:
            self.sizes[position] = size
            if size <= FEW_CELLS:
                groups[is_all_numbers, has_no_digits].append(position)
        self._similar = {position: group for group in groups.values() for position in group}

    def rows(self, position: int, query: str, alone: bool = False) -> list[tuple[Any, ...]]:
        """`query` reads `{cells}` and gives `position` first. `alone` is for one that suits no other column."""
        if (query, position) not in self._answers:
            group = [position] if alone else self._similar.get(position, [position])
            self._answer(query, group)
        return self._answers[query, position]

    def _answer(self, query: str, positions: Sequence[int]) -> None:
        cells = f"(FROM distinct_cells WHERE position IN ({', '.join(map(str, positions))}))"
        rows = self._cursor.execute(query.replace("{cells}", cells, 1)).fetchall()
        for position in positions:
            self._answers[query, position] = []
        for position, *values in rows:
            self._answers[query, position].append(tuple(values))

    def figures(self, position: int, *figures: str, where: str, alone: bool = False) -> tuple[Any, ...]:
        """Aggregates over the column's cells, all None if no cell meets `where`."""
        query = f"WITH cells AS {{cells}} SELECT position, {', '.join(figures)} FROM cells WHERE {where} GROUP BY ALL"
        rows = self.rows(position, query, alone)
        return rows[0] if rows else (None,) * len(figures)
