"""Tasks that train the masked model."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Self

import numpy as np

from tabstudio.model.settings import Finetuning, Pretraining, StartOutcome
from tabstudio.progress import Progress, part
from tabstudio.relations.matrices import Relations, agreement, mean_explained, sentences
from tabstudio.settings import frozen_by_keyword, setting
from tabstudio.storage import formats
from tabstudio.storage.folders import remove_checkpoints
from tabstudio.table.columns import Column
from tabstudio.table.splits import CROSS_FIT_BELOW
from tabstudio.table.table import Table
from tabstudio.tasks.base import Context, ModelPath, NoFlag, TableTask, required
from tabstudio.tasks.inputs import Attachments, TableInput, json_path, read_edits
from tabstudio.tasks.paths import Use, Writes
from tabstudio.tasks.results import Document, Folder, Result, Rows
from tabstudio.wording import unused_name

ModelOutput = Annotated[Path | None, Writes("model", formats.MODEL, is_required=True, holds_real_values=True)]


class Trained(Result):
    """A model, and what `PretrainAndExplore` measures with it."""

    model = Folder("model")
    checkpoint = Folder("checkpoint")
    history = Document(formats.TRAINING_HISTORY, list[dict[str, float]])
    relations = Document(formats.RELATIONS, Relations)
    start = Document(formats.START_OUTCOME, StartOutcome)  # only if there was a start
    held_back = Rows("held back")  # rows that never trained the model
    mapped_rows = Rows("map rows")
    map = Rows("map")  # for each of those: its `row` in the table, `x` and `y`

    @property
    def summary(self) -> str:
        """The strongest relation."""
        return next(iter(sentences(self.relations, 1)), "No column explains another.")

    @property
    def figures(self) -> dict[str, float | None]:
        """By which runs are compared."""
        relations = self.relations
        return {
            "Validation loss": min(point["validation"] for point in self.history),
            "Mean share explained": mean_explained(relations),
            "Similarity's agreement": agreement(np.array(relations.similarity), relations),
        }


@frozen_by_keyword
class Pretrain(TableTask[Trained]):
    """Train a model of the whole table. If it is stopped, the same task goes on from its checkpoint."""

    title, result_class, can_use_cluster = "Pretraining", Trained, True
    learns_from_a_sample = True
    settings: Pretraining = Pretraining()
    describe: str | None = setting(None, "Descriptions", "JSON that maps column names to descriptions.")
    out: ModelOutput = setting(None, "Output", "The folder for the model.")

    def inputs(self) -> Iterator[Use]:
        yield from super().inputs()
        if self.settings.start:
            yield Use(Path(self.settings.start).expanduser(), "what --start reads")
        if path := json_path(self.describe):
            yield Use(path, "what --describe reads")

    def run(self, context: Context[Trained]) -> None:
        self.train(context, context.learning_rows(self.table, edits=read_edits(self.describe)), context.progress)

    def train(self, context: Context[Trained], table: Table, progress: Progress) -> None:
        """Train and save the model, unless the result has it from before a stop."""
        from tabstudio.model.pretraining import pretrain

        checkpoint = Path(f"{self.out.resolve()}.checkpoint") if self.out else context.result.checkpoint
        if not context.result.model.exists():
            model = pretrain(table, self.settings, progress=progress, checkpoint=checkpoint)
            model.save(self.out or context.result.model)
            context.say(*[model.info.start.sentence] if model.info.start else [])
        remove_checkpoints(checkpoint)


@frozen_by_keyword
class PretrainAndExplore(Pretrain):
    """Also measure what the Relations page and the lab show."""

    cross_fit: Annotated[bool, NoFlag()] = True  # the flag is that of `relations`

    def run(self, context: Context[Trained]) -> None:
        from tabstudio.model.model import load_model
        from tabstudio.relations.dependence import measure_relations
        from tabstudio.relations.units import unit_map

        table, result, progress = context.learning_rows(self.table), context.result, context.progress
        # A small table is trained again for each fold, as its relations are measured.
        trained = 0.16 if self.cross_fit and len(table) < CROSS_FIT_BELOW else 0.85
        self.train(context, table, part(progress, 0, trained))
        model = load_model(result.model, self.settings.device)
        result.history = model.info.history
        if model.info.start:
            result.start = model.info.start
        result.relations = measure_relations(
            model, table, cross_fit=self.cross_fit, progress=part(progress, trained, 0.97)
        )
        result.held_back.write(table.take(np.array(model.info.held_back)))
        progress(0.97, "Mapping the rows")
        points = unit_map(model, table)
        result.mapped_rows.write(table.take(points["row"].to_numpy()))
        points["row"] = context.open(self.table).learning_places()[points["row"]]
        result.map.write(Table(points, tuple(Column(name, "number") for name in points)))


@frozen_by_keyword
class Finetune(TableTask[Trained]):
    """Train a copy of a model to predict one column."""

    title, result_class, can_use_cluster = "Fine-tuning", Trained, True
    model: ModelPath = required("Model", "A model's folder.")
    target: str = required("Target", "The column to predict.")
    settings: Finetuning = Finetuning()
    out: ModelOutput = setting(None, "Output", "The folder for the new model.")

    def run(self, context: Context[Trained]) -> None:
        from tabstudio.model.finetuning import finetune
        from tabstudio.model.model import load_model

        model = load_model(self.model, "cpu")
        table = context.learning_rows(self.table, model.columns)
        tuned = finetune(model, table, self.target, self.settings, progress=context.progress)
        tuned.save(self.out or context.result.model)


class TrainedBase(Result):
    """A base, and the names of the tables that it learned from."""

    base = Folder("base")
    tables = Document(formats.BASE_TABLES, list[str])


@frozen_by_keyword
class PretrainTogether(TableTask[TrainedBase]):
    """Train one base on `table` and `others`."""

    title, result_class, can_use_cluster = "Pretraining a base", TrainedBase, True
    others: tuple[TableInput, ...]
    settings: Pretraining = Pretraining()
    out: Annotated[Path | None, Writes("base", formats.BASE, is_required=True, holds_real_values=True)] = setting(
        None, "Output", "The folder for the base."
    )

    def inputs(self) -> Iterator[Use]:
        yield from super().inputs()
        yield from (Use(path, "what --with reads") for table in self.others for path in table.paths)

    def with_files(self) -> tuple[Self, Attachments]:
        files = []
        attachments: Attachments = {}
        for number, table in enumerate((self.table, *self.others), 1):
            file, needed = table.as_file(number)
            files.append(file)
            attachments |= needed
        return replace(self, table=files[0], others=tuple(files[1:])), attachments

    def run(self, context: Context[TrainedBase]) -> None:
        from tabstudio.model.together import ROWS, pretrain_together

        tables: dict[str, Table] = {}
        for table in (self.table, *self.others):
            rows = context.learning_rows(table).sample(min(ROWS, self.settings.max_rows), self.settings.seed)
            tables[unused_name(table.title, tables)] = rows
        pretrain_together(tables, self.settings, progress=context.progress).save(self.out or context.result.base)
        context.result.tables = list(tables)
