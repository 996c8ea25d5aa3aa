"""Tasks that ask a model about single cells: the blank ones, and the surprising ones."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd

from tabstudio.model.settings import Imputing
from tabstudio.settings import frozen_by_keyword, setting
from tabstudio.sources.as_written import written_batches
from tabstudio.sources.respelling import with_fills
from tabstudio.sources.schema import Schema
from tabstudio.storage import formats
from tabstudio.table.columns import Column
from tabstudio.table.table import Table
from tabstudio.tasks.base import Context, MakesRows, out_setting, table_output
from tabstudio.tasks.predicting import ModelTask
from tabstudio.tasks.results import Document, Rows, RowsResult
from tabstudio.wording import counted


class Filled(RowsResult):
    """The filled table, and where the blanks were."""

    counts = Document(formats.FILLED_COUNTS, dict[str, int])
    marks = Rows("marks")  # 1 for each filled cell of the first batch
    stored_remarks = Document(formats.FILLING_REMARKS, list[str])

    @property
    def remarks(self) -> list[str]:
        """On blanks that rules demand, and on rules that no fill could keep. A run of format 1 has none."""
        return self.stored_remarks if self.has(formats.FILLING_REMARKS) else []

    def examples(self, count: int) -> tuple[Table, pd.DataFrame]:
        """Some of the rows that had blanks, and which of their cells were filled."""
        marks = self.marks.head(100_000).rows.astype(bool)
        rows = np.flatnonzero(marks.any(axis=1))[:count]
        return self.rows.head(len(marks)).take(rows), marks.iloc[rows]


@frozen_by_keyword
class Impute(ModelTask[Filled], MakesRows[Filled]):
    """Fill the blanks, by the rules of the table and else by the model. Other cells stay as the file has them."""

    title, result_class, is_quick = "Filling blanks", Filled, True
    settings: Imputing = Imputing()
    out: Annotated[Path | None, table_output("filled.csv")] = out_setting()

    def rows_made(self, size: int | None) -> int | None:
        return size

    def run(self, context: Context[Filled]) -> None:
        from tabstudio.filling.imputing import Filler, remarks

        model, loaded = self.open(context)
        counts, kept_blank, broken = Counter[str](), Counter[str](), Counter[str]()
        names = [column.name for column in loaded.schema.columns]
        unreadable = {cells.column: cells for cells in loaded.unreadable()}

        def filled() -> Iterator[Table]:
            done = 0
            context.progress(0, "Filling blanks")
            filler = Filler.fit(model, loaded.learning_rows(), self.settings)
            for number, batch in enumerate(written_batches(loaded, names, unreadable)):
                imputed = filler.fill(batch.table, number, dict(batch.is_unreadable))
                kept_blank.update(imputed.kept_blank)
                broken.update(imputed.broken)
                counts.update(imputed.filled.sum().to_dict())
                if not done:
                    marks = imputed.filled.astype("Int64")
                    context.result.marks.write(Table(marks, tuple(Column(name, "whole number") for name in marks)))
                written = with_fills(loaded, batch, imputed.table, imputed.filled).for_output()
                for column in imputed.table.columns[len(written.columns) :]:
                    written = written.with_column(column, imputed.table.rows[column.name])
                yield written
                done += len(imputed.table)
                context.progress(done / loaded.schema.size, "Filling blanks")

        self.write_rows(context, filled())
        context.result.counts = {name: int(count) for name, count in counts.items() if count}
        context.result.stored_remarks = remarks(kept_blank, broken) + [
            f'Could not read {counted(cells.cell_count, "cell")} of "{name}", such as "{cells.examples[0]}". '
            "Such a cell is no blank, so it stays. To have it filled, declare it missing (--missing)."
            for name, cells in unreadable.items()
        ]

    def show(self, context: Context[Filled]) -> None:
        super().show(context)
        context.say(*(f'Filled {counted(count, "cell")} in "{name}".' for name, count in context.result.counts.items()))
        context.say(*context.result.remarks)


class Surprises(RowsResult):
    """The least likely cells, and how many rows were searched."""

    searched = Document(formats.SEARCHED_ROWS, int)


@frozen_by_keyword
class FindSurprises(ModelTask[Surprises], MakesRows[Surprises]):
    """Hide each cell in turn, and list those that the model least expects."""

    title, result_class = "Finding surprising cells", Surprises
    top: int = setting(100, "Cells", "How many.", 1)
    first_rows: int | None = setting(None, "First rows", "Search only so many. The default is all.", 1)
    out: Annotated[Path | None, table_output("surprises.csv")] = out_setting()

    @staticmethod
    def rows_to_wait_for(schema: Schema) -> int | None:
        """A `first_rows` that someone at a page can wait for. The work grows with the square of the columns."""
        rows = max(1_000, 20_000_000 // len(schema.columns) ** 2)
        return rows if rows < schema.size else None

    def run(self, context: Context[Surprises]) -> None:
        from tabstudio.model.inference import surprises_in_batches

        model, loaded = self.open(context)
        batches = [loaded.slice(0, self.first_rows)] if self.first_rows else loaded.batches()
        context.result.searched = size = min(loaded.schema.size, self.first_rows or loaded.schema.size)
        self.write_rows(context, surprises_in_batches(model, batches, size, self.top, context.progress))
