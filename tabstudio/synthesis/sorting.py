"""Put more rows in order than fit in memory, and make orderings hold across all of them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing

import numpy as np
import pyarrow as pa

from tabstudio.rules.base import Ordering, Rule
from tabstudio.rules.limits import Contradiction
from tabstudio.sources.database import Database, allow_memory, connect
from tabstudio.sources.loading import from_arrow
from tabstudio.storage.drafts import scratch_folder
from tabstudio.synthesis.ordering import in_turn
from tabstudio.synthesis.validation import RuleTally
from tabstudio.table.columns import Column
from tabstudio.table.table import Table

ROUNDS = 4
ROW_GROUP = 122_880  # the rows that DuckDB works on at a time


def sorted_on_disk(
    batches: Iterable[Table],
    columns: tuple[Column, ...],
    first: Rule | None,
    others: Sequence[Rule],
    tally: RuleTally,
    batch_size: int,
) -> Iterator[Table]:
    """Whole rows are sorted by `first`, which keeps their cells together. For `others`, one column's cells move."""
    with scratch_folder() as folder, closing(connect(folder / "drawn.duckdb")) as database:
        drawn = _DrawnRows(database, columns)
        drawn.load(batches)
        order = f"{drawn.rising(first.ordering)}, place" if first and first.ordering else "place"
        if first and others:
            drawn.renumber(order)
            order, others = "place", [*others, first]
        _settle(drawn, list(others), tally)
        for batch in database.sql(f"SELECT * EXCLUDE (place) FROM drawn ORDER BY {order}").to_arrow_reader(batch_size):
            yield from_arrow(batch, columns)


def _settle(drawn: "_DrawnRows", rules: list[Rule], tally: RuleTally) -> None:
    """Reorder for each rule in turn until none undoes another. If that never ends, a found one is given up."""
    turns = in_turn(rules, set())
    rules = [rule for rule, _ in turns]
    for _ in range(ROUNDS):
        counts = [drawn.reorder(ordering) for _, ordering in turns]
        for rule, count in zip(rules, counts):
            tally[rule].repaired(rule.remedy, count)
        if not any(counts[1:]):  # nothing has moved since the first rule was made to hold
            return
    found = [rule for rule, count in zip(rules, counts) if rule.found and count]
    if not found:
        raise Contradiction(*rules)
    tally.give_up(found[0])
    _settle(drawn, [rule for rule in rules if rule is not found[0]], tally)


class _DrawnRows:
    """The DuckDB table `drawn`, with the columns c0, c1, ... and each row's `place`."""

    def __init__(self, database: Database, columns: tuple[Column, ...]) -> None:
        self.database = database
        self.fields = {column.name: f"c{number}" for number, column in enumerate(columns)}

    def load(self, batches: Iterable[Table]) -> None:
        done = 0
        for table in batches:
            cells = {field: table.rows[name] for name, field in self.fields.items()}
            arrow = pa.table(cells | {"place": np.arange(done, done + len(table))})
            if done:
                self.database.from_arrow(arrow).insert_into("drawn")
            else:
                self._limit_memory(arrow)
                self.database.from_arrow(arrow).create("drawn")
            done += len(table)

    def _limit_memory(self, batch: pa.Table) -> None:
        """Room for one thread to sort a few groups of such rows. DuckDB fills whatever it is allowed."""
        self.database.execute("SET threads = 1")
        row_bytes = batch.nbytes // len(batch) + 16 * batch.num_columns
        allow_memory(self.database, 96 * 2**20 + 4 * ROW_GROUP * row_bytes)

    def rising(self, ordering: Ordering) -> str:
        """The ORDER BY term under which the column runs as it should."""
        return f"{self.fields[ordering.column]} {'DESC' if ordering.falling else 'ASC'}"

    def renumber(self, order: str) -> None:
        self.database.execute(
            f"CREATE TABLE ordered AS SELECT * EXCLUDE (place) FROM drawn ORDER BY {order}; "
            "CREATE OR REPLACE TABLE drawn AS SELECT *, rowid AS place FROM ordered; DROP TABLE ordered"
        )

    def reorder(self, ordering: Ordering) -> int:
        """Deal the column's values out again so that the ordering holds. Returns how many cells moved."""
        value, rising = self.fields[ordering.column], self.rising(ordering)
        group = f"{self.fields[ordering.within]}, " if ordering.within else ""
        along = f"{self.fields[ordering.by]}, {rising}, place" if ordering.by else "place"
        covered = "drawn WHERE " + " AND ".join(f"{self.fields[name]} IS NOT NULL" for name in ordering.columns)
        self.database.execute(
            f"CREATE OR REPLACE TABLE slots AS SELECT place, {value} AS old FROM {covered} ORDER BY {group}{along}; "
            f"CREATE OR REPLACE TABLE sorted AS SELECT {value} AS new FROM {covered} ORDER BY {group}{rising}; "
            "CREATE OR REPLACE TABLE moved AS SELECT place, new FROM slots POSITIONAL JOIN sorted WHERE old != new"
        )
        count = self.database.execute("SELECT count(*) FROM moved").fetchall()[0][0]
        if count:
            self.database.execute(
                f"CREATE OR REPLACE TABLE drawn AS SELECT drawn.* REPLACE (coalesce(new, {value}) AS {value}) "
                "FROM drawn LEFT JOIN moved USING (place)"
            )
        return count
