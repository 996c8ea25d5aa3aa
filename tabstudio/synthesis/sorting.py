"""Put more rows in order than fit in memory, and make monotonic rules hold across all of them."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow as pa

from tabstudio.rules.conflicts import contradiction
from tabstudio.rules.monotonic import Monotonic
from tabstudio.sources.cells import Database, allow_memory, connect
from tabstudio.sources.loading import from_arrow
from tabstudio.table.columns import Column
from tabstudio.table.table import Table

ROUNDS = 4
ROW_GROUP = 122_880  # the rows that DuckDB works on at a time


def _limit_memory(database: Database, batch: pa.Table) -> None:
    """Room for one thread to sort a few groups of such rows. DuckDB fills whatever it is allowed."""
    database.execute("SET threads = 1")
    allow_memory(database, 96 * 2**20 + 4 * ROW_GROUP * (batch.nbytes // len(batch) + 16 * batch.num_columns))


def _reorder(database: Database, rule: Monotonic, fields: dict[str, str]) -> int:
    """What `Monotonic.repair` does, in SQL. Returns how many cells moved."""
    value, group = fields[rule.column], f"{fields[rule.within]}, " if rule.within else ""
    rising = f"{value} {'DESC' if rule.falling else 'ASC'}"
    covered = "spool WHERE " + " AND ".join(f"{fields[name]} IS NOT NULL" for name in rule.columns)
    along = f"{fields[rule.by]}, {rising}, place" if rule.by else "place"
    database.execute(
        f"CREATE OR REPLACE TABLE slots AS SELECT place, {value} AS old FROM {covered} ORDER BY {group}{along}; "
        f"CREATE OR REPLACE TABLE sorted AS SELECT {value} AS new FROM {covered} ORDER BY {group}{rising}; "
        "CREATE OR REPLACE TABLE moved AS SELECT place, new FROM slots POSITIONAL JOIN sorted WHERE old != new"
    )
    if count := database.execute("SELECT count(*) FROM moved").fetchall()[0][0]:
        database.execute(
            f"CREATE OR REPLACE TABLE spool AS SELECT spool.* REPLACE (coalesce(new, {value}) AS {value}) "
            "FROM spool LEFT JOIN moved USING (place)"
        )
    return count


def in_order(
    batches: Iterable[Table],
    columns: tuple[Column, ...],
    first: Monotonic | None,
    others: Sequence[Monotonic],
    size: int,
    moved: Callable[[Monotonic, int], None],
) -> Iterator[Table]:
    """Whole rows are sorted by `first`, which keeps their cells together. For `others`, one column's cells move."""
    fields = {column.name: f"c{number}" for number, column in enumerate(columns)}
    with tempfile.TemporaryDirectory() as folder, closing(connect(Path(folder) / "spool.duckdb")) as database:
        done = 0
        for table in batches:
            cells = {field: table.rows[name] for name, field in fields.items()}
            arrow = pa.table(cells | {"place": np.arange(done, done + len(table))})
            if not done:
                _limit_memory(database, arrow)
            rows = database.from_arrow(arrow)
            rows.insert_into("spool") if done else rows.create("spool")
            done += len(table)
        order = f"{fields[first.column]} {'DESC' if first.falling else 'ASC'}, place" if first else "place"
        if first and others:
            database.execute(
                f"CREATE TABLE ordered AS SELECT * EXCLUDE (place) FROM spool ORDER BY {order}; "
                "CREATE OR REPLACE TABLE spool AS SELECT *, rowid AS place FROM ordered; DROP TABLE ordered"
            )
            order, others = "place", [*others, first]
        for _ in range(ROUNDS):
            counts = [_reorder(database, rule, fields) for rule in others]
            for rule, count in zip(others, counts):
                moved(rule, count)
            if not any(counts[1:]):  # nothing has moved since the first rule was made to hold
                break
        else:
            raise contradiction(*others)
        for batch in database.sql(f"SELECT * EXCLUDE (place) FROM spool ORDER BY {order}").to_arrow_reader(size):
            yield from_arrow(batch, columns)
