"""A loaded table's rows together with their cells as the file has them, for output that must not change those."""

from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from tabstudio.sources.cells import cell_fields
from tabstudio.sources.loading import CELLS_A_BATCH, LoadedTable, from_arrow
from tabstudio.table.columns import Column
from tabstudio.table.table import Table
from tabstudio.table.written import WrittenTable


@dataclass(frozen=True)
class WrittenBatch:
    """Some rows as they were read, and some of their columns as they were written."""

    table: Table
    cells: pd.DataFrame
    is_unreadable: pd.DataFrame  # of the columns that have any such cell: it holds something, and was read as a blank

    def for_output(self) -> WrittenTable:
        """The columns that have cells. In a typed file too, labels keep their spelling, and unreadable cells stay."""
        table = self.table.select(map(self.table.column, self.cells))
        for column in table.columns:
            if column.name in self.is_unreadable:
                table = table.with_column(Column(column.name, "text", column.description), self.cells[column.name])
            elif not (column.is_ordered or column.spelling.decimal or column.spelling.booleans):
                table = table.with_column(column, self.cells[column.name].where(table.recorded(column.name)))
        return WrittenTable(table.rows, table.columns, self.cells)


def written_batches(
    loaded: LoadedTable, written: Collection[str], unreadable: Collection[str], places: np.ndarray | None = None
) -> Iterator[WrittenBatch]:
    """All rows, or those at `places` in that order. `unreadable` names the columns that have such cells anywhere."""
    columns = loaded.schema.columns
    fields = cell_fields(len(columns))
    cells = {column.name: field for column, field in zip(columns, fields) if column.name in written}
    marks = {column.name: loaded.is_unreadable_sql(n) for n, column in enumerate(columns) if column.name in unreadable}
    values = [*map(loaded.typed, columns), *cells.values(), *marks.values()]
    query = f"SELECT {', '.join(f'{value} AS v{number}' for number, value in enumerate(values))} FROM cells"
    with closing(loaded.database.cursor()) as cursor:
        if places is not None:
            turns = np.full(loaded.schema.size, -1)
            turns[places] = np.arange(len(places))
            cursor.register("turns", pa.table({"turn": turns}))
            query += " POSITIONAL JOIN turns WHERE turn >= 0 ORDER BY turn"
        for batch in cursor.sql(query).to_arrow_reader(CELLS_A_BATCH // max(20, len(columns))):
            yield WrittenBatch(
                from_arrow(batch.select(range(len(columns))), columns),
                _part(batch, len(columns), cells).astype("str"),
                _part(batch, len(columns) + len(cells), marks),
            )


def _part(batch: pa.RecordBatch, start: int, names: Collection[str]) -> pd.DataFrame:
    return pd.DataFrame({name: batch[start + n].to_pandas() for n, name in enumerate(names)}, range(len(batch)))
