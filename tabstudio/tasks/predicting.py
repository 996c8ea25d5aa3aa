"""Predict a column for the rows of a file, and rank, flag and explain them."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np

from tabstudio.errors import InputError
from tabstudio.explaining.drift import EXAMPLES, FileCheck, UnusedCells, check_file
from tabstudio.explaining.listing import Listed, flags, id_columns, naming_columns, numbered, select_rows, side_by_side
from tabstudio.explaining.outcome import Outcome
from tabstudio.explaining.settings import Deciding, Reasoning, Selection
from tabstudio.progress import part
from tabstudio.settings import Device, device_setting, frozen_by_keyword, setting
from tabstudio.sources.as_written import written_batches
from tabstudio.sources.loading import LoadedTable
from tabstudio.storage import formats
from tabstudio.table.conditions import meets, parse_condition
from tabstudio.table.table import Table
from tabstudio.tasks.base import Context, MakesRows, ModelPath, R, TableTask, out_setting, required, table_output
from tabstudio.tasks.results import Document, RowsResult

if TYPE_CHECKING:
    from tabstudio.model.model import Model

ROWS_FOR_ROLES = 5_000
PLACES = ("rank", "row")  # the added columns that stand first


def target_setting() -> str | None:
    """The field of a task that predicts with a saved model."""
    return setting(None, "Target", "The column to predict. By default, the fine-tuned one.")


@frozen_by_keyword
class ModelTask(TableTask[R]):
    """A task that reads its table as the model's training table was read."""

    model: ModelPath = required("Model", "A model's folder.")
    device: Device = device_setting()

    def open(self, context: Context[R]) -> tuple["Model", LoadedTable]:
        """The model and the table."""
        from tabstudio.model.model import load_model

        model = load_model(self.model, self.device)
        return model, context.open(self.table, model.columns)


class Predictions(RowsResult):
    """The predictions, and what to know about the file. A run of format 1 has only the rows and `absent`."""

    absent = Document(formats.ABSENT_COLUMNS, list[str])  # the model's columns that the file lacks
    file_check = Document(formats.FILE_CHECK, FileCheck)
    reading_notes = Document(formats.READING_NOTES, list[str])  # such as lines that were not read as rows
    listed = Document(formats.LISTED, Listed)

    @property
    def is_described(self) -> bool:
        """Whether it has more than that."""
        return self.has(formats.LISTED)


@frozen_by_keyword
class Predict(ModelTask[Predictions], MakesRows[Predictions]):
    """Predict one column. The file's own cells are written as it has them."""

    title, result_class, is_quick = "Predicting", Predictions, True
    target: str | None = target_setting()
    keep_columns: bool = setting(False, "Keep the columns", "Write the file's own columns before the prediction.")
    keep_ids: bool = setting(False, "Keep the ids", "Write the file's ids, or else row numbers, before the prediction.")
    selection: Selection = Selection()
    deciding: Deciding = Deciding()
    reasoning: Reasoning = Reasoning()
    out: Annotated[Path | None, table_output("predictions.csv")] = out_setting()

    def rows_made(self, size: int | None) -> int | None:
        if size is None or self.selection.where or self.selection.unknown_only:
            return None
        return min(size, self.selection.top or size)

    def check(self) -> None:
        super().check()
        self.deciding.check()
        self.selection.check()
        if self.reasoning.thorough and not self.reasoning.reasons:
            raise InputError("--thorough is about reasons. Say how many each row gets, as in --reasons 3.")

    def run(self, context: Context[Predictions]) -> None:
        from tabstudio.explaining.reasons import outcome_of

        model, loaded = self.open(context)
        outcome = outcome_of(model, self.target, self.deciding.label)
        if self.deciding.cutoff is not None:
            outcome.require_chance()
        model.encode(loaded.slice(0, 1))  # a file that does not suit the model is refused before any work
        unreadable = self._check_file(context, model, loaded, outcome.target.name)
        self.write_rows(context, self._rows(context, model, loaded, outcome, unreadable))
        if self.selection.is_ranked or self.selection.to_label or self.deciding.cutoff is not None:
            context.say(context.result.listed.sentence)

    def _check_file(self, context: Context[Predictions], model: "Model", loaded: LoadedTable, target: str) -> list[str]:
        """Say how the file differs from the training rows. Returns the columns that have unreadable cells."""
        context.progress(0, "Comparing the file with the training rows")
        present = {column.name for column in loaded.schema.columns} - {target}
        context.result.absent = absent = [name for name in model.names if name not in {*present, target}]
        if absent:
            context.say(f"Predicting without {', '.join(absent)}, which the file does not have.")
        context.result.reading_notes = [note.text for note in loaded.schema.loaded.notes]
        unreadable = [
            UnusedCells(cells.column, "unreadable", cells.cell_count, cells.examples[:EXAMPLES], cells.rows[:EXAMPLES])
            for cells in loaded.unreadable()
        ]
        coders = [coder for coder in model.coders if coder.column.name in present]
        context.result.file_check = check = check_file(coders, loaded.batches(), unreadable)
        context.say(*(cells.sentence for cells in check.unused), *(drift.sentence for drift in check.drifts))
        return [cells.column for cells in unreadable]

    def _rows(
        self,
        context: Context[Predictions],
        model: "Model",
        loaded: LoadedTable,
        outcome: Outcome,
        unreadable: list[str],
    ) -> Iterator[Table]:
        """Batches of the list. Once they are all made, the result knows what the list holds."""
        from tabstudio.explaining.reasons import find_reasons
        from tabstudio.model.inference import predict

        def predicted(rows: Table) -> Table:
            return predict(model, rows, outcome.target.name)

        context.progress(0, self.title)
        places, selected = None, None
        if self.selection.to_label:
            places, selected = self._rows_to_label(model, loaded, outcome, predicted)
        elif not self.selection.is_everything:
            places, selected = select_rows(loaded.batches(), self.selection, outcome, predicted)
        size = loaded.schema.size if places is None else len(places)
        head = loaded.slice(0, ROWS_FOR_ROLES)
        kept, cutoff = self._kept_names(head), self.deciding.cutoff
        done = flagged = 0
        for batch in written_batches(loaded, kept, unreadable, places):
            turns = np.arange(done, done + len(batch.table))
            progress = part(context.progress, done / size, (done + len(turns)) / size)
            progress(0, self.title)
            predictions = predicted(batch.table) if selected is None else selected.take(turns)
            added = [*self._places(turns, places, has_ids=bool(kept)), predictions]
            if cutoff is not None:
                is_flagged = outcome.values(predictions.rows) >= cutoff
                flagged += int(is_flagged.sum())
                added.append(flags(is_flagged))
            if self.reasoning.reasons:
                target, thorough = outcome.target.name, self.reasoning.thorough
                reasons = find_reasons(
                    model, batch.table, target, label=outcome.label, thorough=thorough, progress=progress
                )
                added.append(reasons.table(self.reasoning.reasons))
            rows, names = side_by_side(batch.for_output(), *added)
            first = [names[name] for name in PLACES if name in names]
            yield rows.arranged([*first, *(name for name in rows.names if name not in first)])
            done += len(turns)
        naming = [name for name in (*naming_columns(head), outcome.target.name) if name in kept]
        context.result.listed = Listed(outcome, size, cutoff, flagged, names, naming, bool(self.selection.to_label))

    def _rows_to_label(
        self, model: "Model", loaded: LoadedTable, outcome: Outcome, predicted: Callable[[Table], Table]
    ) -> tuple[np.ndarray, Table]:
        """As `select_rows`. The rows with a label all count, even if they do not meet the conditions."""
        from tabstudio.model.labelling import rows_to_label

        table, target = loaded.learning_rows(), outcome.target.name
        is_open = meets(table, [parse_condition(text, table.columns) for text in self.selection.where])
        kept = np.flatnonzero(is_open | table.recorded(target) if target in table else is_open)
        chosen = kept[rows_to_label(model, table.take(kept), target, self.selection.to_label or 0)]
        return loaded.learning_places()[chosen], predicted(table.take(chosen))

    def _kept_names(self, head: Table) -> list[str]:
        if self.keep_columns:
            return head.names
        return [column.name for column in id_columns(head)] if self.keep_ids else []

    def _places(self, turns: np.ndarray, places: np.ndarray | None, has_ids: bool) -> Iterator[Table]:
        """Each row's rank, and its number in the file wherever its line in the list does not tell."""
        if self.selection.is_ranked or self.selection.to_label:
            yield numbered("rank", turns + 1)
        if places is not None:
            yield numbered("row", places[turns] + 1)
        elif self.keep_ids and not has_ids:
            yield numbered("row", turns + 1)
