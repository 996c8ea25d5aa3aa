"""Tasks that ask a trained model about a table."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import pandas as pd

from tabstudio.model.settings import Imputing
from tabstudio.relations.matrices import Relations, alerts, sentences
from tabstudio.settings import frozen_by_keyword, setting
from tabstudio.sources.loading import LoadedTable, Schema
from tabstudio.storage import formats
from tabstudio.table.columns import Column
from tabstudio.table.table import Table
from tabstudio.tasks.base import (
    Context,
    MakesRows,
    ModelPath,
    R,
    TableTask,
    json_setting,
    out_setting,
    print_json,
    required,
    table_output,
)
from tabstudio.tasks.results import Document, Result, Rows, RowsResult
from tabstudio.wording import counted, unused_name

if TYPE_CHECKING:
    from tabstudio.model.model import Model


@frozen_by_keyword
class ModelTask(TableTask[R]):
    """A task that reads its table as the model's training table was read."""

    model: ModelPath = required("Model", "A model's folder.")

    def open(self, context: Context[R]) -> tuple["Model", LoadedTable]:
        """The model and the table."""
        from tabstudio.model.model import load_model

        model = load_model(self.model)
        return model, context.open(self.table, model.columns)


class Predictions(RowsResult):
    """The predictions, and the model's columns that the table lacked."""

    absent = Document(formats.ABSENT_COLUMNS, list[str])


@frozen_by_keyword
class Predict(ModelTask[Predictions], MakesRows[Predictions]):
    """Predict one column for every row."""

    title, result_class, is_quick = "Predicting", Predictions, True
    target: str | None = setting(None, "Target", "The column to predict. By default, the fine-tuned one.")
    keep_columns: bool = setting(False, "Keep the columns", "Write the file's own columns before the prediction.")
    out: Annotated[Path | None, table_output("predictions.csv")] = out_setting()

    def run(self, context: Context[Predictions]) -> None:
        from tabstudio.model.inference import predict

        model, loaded = self.open(context)
        target = self.target or model.info.target
        present = {column.name for column in loaded.schema.columns} | {target}
        context.result.absent = absent = [name for name in model.names if name not in present]
        if absent:
            context.say(f"Predicting without {', '.join(absent)}, which the file does not have.")

        def predictions() -> Iterator[Table]:
            for batch in loaded.batches():
                predicted = predict(model, batch, target)
                yield _side_by_side(batch, predicted) if self.keep_columns else predicted

        self.write_rows(context, predictions())


def _side_by_side(table: Table, added: Table) -> Table:
    for column in added.columns:
        table = table.with_column(replace(column, name=unused_name(column.name, table.names)), added.rows[column.name])
    return table


class Filled(RowsResult):
    """The filled table, and where the blanks were."""

    counts = Document(formats.FILLED_COUNTS, dict[str, int])
    marks = Rows("marks")  # 1 for each filled cell of the first batch
    stored_remarks = Document(formats.FILLING_REMARKS, list[str])

    @property
    def remarks(self) -> list[str]:
        """On blanks that rules demand, and on rules that no fill could keep. A run of format 1 has none."""
        return self.stored_remarks if (self.folder / formats.FILLING_REMARKS.file_name).exists() else []

    def examples(self, count: int) -> tuple[Table, pd.DataFrame]:
        """Some of the rows that had blanks, and which of their cells were filled."""
        marks = self.marks.head(100_000).rows.astype(bool)
        rows = np.flatnonzero(marks.any(axis=1))[:count]
        return self.rows.head(len(marks)).take(rows), marks.iloc[rows]


@frozen_by_keyword
class Impute(ModelTask[Filled], MakesRows[Filled]):
    """Fill the blanks, by the rules of the table and else by the model."""

    title, result_class, is_quick = "Filling blanks", Filled, True
    settings: Imputing = Imputing()
    out: Annotated[Path | None, table_output("filled.csv")] = out_setting()

    def run(self, context: Context[Filled]) -> None:
        from tabstudio.filling.imputing import Filler, remarks

        model, loaded = self.open(context)
        counts, kept_blank, broken = Counter[str](), Counter[str](), Counter[str]()

        def filled() -> Iterator[Table]:
            done = 0
            context.progress(0, "Filling blanks")
            filler = Filler.fit(model, loaded.learning_rows(), self.settings)
            for number, batch in enumerate(loaded.batches()):
                imputed = filler.fill(batch, number)
                kept_blank.update(imputed.kept_blank)
                broken.update(imputed.broken)
                counts.update(imputed.filled.sum().to_dict())
                if not done:
                    marks = imputed.filled.astype("Int64")
                    context.result.marks.write(Table(marks, tuple(Column(name, "whole number") for name in marks)))
                yield imputed.table
                done += len(imputed.table)
                context.progress(done / loaded.schema.size, "Filling blanks")

        self.write_rows(context, filled())
        context.result.counts = {name: int(count) for name, count in counts.items() if count}
        context.result.stored_remarks = remarks(kept_blank, broken)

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


class MeasuredRelations(Result):
    """Which columns explain which."""

    relations = Document(formats.RELATIONS, Relations)


@frozen_by_keyword
class MeasureRelations(ModelTask[MeasuredRelations]):
    """Ask the model how much each column tells about each other one."""

    title, result_class = "Measuring relations", MeasuredRelations
    json: bool = json_setting()

    def run(self, context: Context[MeasuredRelations]) -> None:
        from tabstudio.relations.dependence import measure_relations

        model, _ = self.open(context)
        context.result.relations = measure_relations(
            model, context.learning_rows(self.table), progress=context.progress
        )

    def show(self, context: Context[MeasuredRelations]) -> None:
        relations = context.result.relations
        if self.json:
            print_json(relations.over([column.name for column in context.open(self.table).schema.columns]))
        else:
            warnings = (f"{kind}: {text}" for kind, text in alerts(relations))
            print(*sentences(relations, 15), *warnings, "Dependence is not causation.", sep="\n")
