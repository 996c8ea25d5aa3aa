"""Score the model on rows that it never saw, beside LightGBM and a constant guess."""

from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import numpy as np
import pandas as pd

from tabstudio.explaining.assessment import Assessment, labels_of
from tabstudio.explaining.outcome import Outcome
from tabstudio.explaining.segments import Drivers, find_drivers
from tabstudio.explaining.settings import Deciding
from tabstudio.model import scoring
from tabstudio.model.holding_out import HoldOut, hold_out
from tabstudio.model.settings import FEW_LABELS, Evaluation, Finetuning, Pretraining
from tabstudio.progress import Progress, part, staged
from tabstudio.report.model_page import REAL_VALUES, render_model
from tabstudio.settings import frozen_by_keyword, setting
from tabstudio.storage import documents, formats
from tabstudio.storage.folders import remove_checkpoints
from tabstudio.storage.replacing import write_text
from tabstudio.table.table import Table
from tabstudio.table.targets import as_target, check_class_count
from tabstudio.tasks.base import Context, Step, TableTask, json_setting, print_json, required
from tabstudio.tasks.paths import Writes
from tabstudio.tasks.results import Document, Folder, Result, Rows
from tabstudio.tasks.splitting import split_remarks

if TYPE_CHECKING:
    from tabstudio.model.model import Model

CELLS_EXPLAINED = 200_000  # over the square of the columns, the rows whose reasons tell what matters
FEWEST_EXPLAINED, MOST_EXPLAINED = 40, 2_000


class Evaluated(Result):
    """The fine-tuned model, the predictions for the held-out rows, and the scores."""

    model = Folder("model")
    checkpoint = Folder("checkpoint")
    held_out = Rows("held out")
    predictions = Rows("predictions")
    comparison = Document(formats.COMPARISON, scoring.Comparison)
    drivers = Document(formats.DRIVERS, Drivers)

    @property
    def summary(self) -> str:
        """The score beside its references."""
        return self.comparison.verdict

    @property
    def assessment(self) -> Assessment:
        """All of it but the model."""
        drivers = self.drivers if self.has(formats.DRIVERS) else None
        return Assessment(self.comparison, self.held_out.table(), self.predictions.table(), drivers)


class _Split(NamedTuple):
    """The rows that have the target and those that lack it, its usual outcome, and which of the first are held out."""

    labelled: Table
    unlabelled: Table
    outcome: Outcome
    held: HoldOut

    def without(self, is_held: np.ndarray) -> Table:
        """The rows to learn from."""
        return Table.concat([self.labelled.where(~is_held), self.unlabelled])


@frozen_by_keyword
class Evaluate(TableTask[Evaluated]):
    """Pretrains anew without the held-out rows: a model that has seen their target cannot be scored on them."""

    title, result_class, can_use_cluster = "Fine-tuning and scoring", Evaluated, True
    learns_from_a_sample = True
    target: str = required("Target", "The column to predict.")
    pretraining: Pretraining = Pretraining()
    finetuning: Finetuning = Finetuning()
    evaluation: Evaluation = Evaluation()
    deciding: Deciding = Deciding()
    report: Annotated[Path | None, Writes()] = setting(None, "Report", "An HTML file about the model, for a colleague.")
    json: bool = json_setting()

    def check(self) -> None:
        super().check()
        self.deciding.check()

    def steps(self) -> list[Step]:
        return [self._train, self._compare]

    def _split(self, context: Context[Evaluated]) -> _Split:
        table, column = as_target(context.learning_rows(self.table), self.target, self.finetuning.task)
        if column.is_label:
            check_class_count(column.name, table.rows[column.name].nunique())
        labelled = table.where(table.recorded(column.name))
        labels = labels_of(labelled, column.name)
        asked = Outcome.of(column, labels, self.deciding.label)
        if self.deciding.cutoff is not None:
            asked.require_chance()
        held = hold_out(labelled, column.name, self.evaluation, self.finetuning.seed)
        return _Split(labelled, table.where(~table.recorded(column.name)), Outcome.of(column, labels), held)

    def _pretrain_once(self, split: _Split, progress: Progress, checkpoint: Path) -> "Model | None":
        """If few rows have the target, a model of all rows without that column, which can then serve every fold.

        A start must see the target to match it with its own.
        """
        from tabstudio.model.pretraining import pretrain

        rows, target = Table.concat([split.labelled, split.unlabelled]), split.outcome.target
        inputs = rows.select(column for column in rows.columns if column.name != target.name)
        has_few_labels = len(split.labelled) < min(FEW_LABELS, len(split.unlabelled))
        if not has_few_labels or self.pretraining.start or len(inputs.varied().columns) < 2:
            return None
        return pretrain(inputs, self.pretraining, progress=progress, checkpoint=checkpoint)

    def _fit(
        self, rows: Table, pretrained: "Model | None", progress: Progress, checkpoint: Path | None = None
    ) -> "Model":
        from tabstudio.model.finetuning import finetune
        from tabstudio.model.pretraining import pretrain

        if pretrained is None:
            pretrained = pretrain(rows, self.pretraining, progress=part(progress, 0, 0.65), checkpoint=checkpoint)
            progress = part(progress, 0.65, 1)
        return finetune(pretrained, rows, self.target, self.finetuning, progress=progress)

    def _train(self, context: Context[Evaluated]) -> None:
        """The model that is kept learns from all rows if other models judge them, and else from those not held out."""
        table, _, outcome, held = split = self._split(context)
        context.say(*split_remarks(table, self.target, self.evaluation.split))

        from tabstudio.explaining.reasons import find_reasons
        from tabstudio.model.inference import predict

        result, fits = context.result, len(held.folds) + held.is_cross_fitted
        pretrained = self._pretrain_once(split, part(context.progress, 0, 0.45), result.checkpoint)
        ends = np.linspace(0.45 if pretrained else 0, 0.99, fits + 1)
        progresses = [part(context.progress, start, end) for start, end in pairwise(ends.tolist())]
        learning_rows = split.without(held.folds[0] & (not held.is_cross_fitted))
        model = self._fit(learning_rows, pretrained, progresses.pop(0), result.checkpoint)
        model.save(result.model)
        context.say(*[model.info.start.sentence] if model.info.start else [])

        explained_a_fold = np.clip(CELLS_EXPLAINED // len(model.names) ** 2, FEWEST_EXPLAINED, MOST_EXPLAINED)
        predictions, reasons = [], []
        for number, is_held in enumerate(held.folds, 1):
            if held.is_cross_fitted:
                stage = f"Training again without fold {number} of {len(held.folds)}, so that every row judges once"
                model = self._fit(split.without(is_held), pretrained, staged(progresses.pop(0), stage))
            rows = table.where(is_held)
            predictions.append(predict(model, rows))
            reasons.append(find_reasons(model, rows.sample(explained_a_fold // len(held.folds)), label=outcome.label))
        result.held_out.write(table.where(held.is_held_out))
        result.predictions.write(held.joined(predictions))
        effects = pd.concat([each.effects for each in reasons], ignore_index=True).fillna(0)
        result.drivers = find_drivers(Table.concat(each.cells for each in reasons), effects, reasons[0].outcome)

    def _compare(self, context: Context[Evaluated]) -> None:
        from tabstudio.features.reference import reference_predictions

        context.progress(0.99, "Fitting LightGBM to compare with")
        table, unlabelled, outcome, held = self._split(context)
        result, target = context.result, outcome.target.name
        references = [reference_predictions(table, target, is_held, self.finetuning.seed) for is_held in held.folds]
        predictions = {scoring.MODEL: result.predictions.table().rows}
        predictions |= {name: held.in_row_order([each[name] for each in references]) for name in references[0]}
        truth = table.where(held.is_held_out).rows[target]
        comparison = scoring.compare(target, truth, predictions, held.groups)
        result.comparison = replace(
            comparison, folds=len(held.folds), split=self.evaluation.in_words, unlabelled=len(unlabelled)
        )
        if self.report:
            write_text(self.report, render_model(result.assessment, self.deciding, self.table.title))
        remove_checkpoints(result.checkpoint)

    def show(self, context: Context[Evaluated]) -> None:
        assessment = context.result.assessment
        comparison, ranking = assessment.comparison, assessment.ranking(self.deciding.label)
        flagging = ranking.flagging(self.deciding) if ranking else None
        context.say(*filter(None, (comparison.about_unlabelled, assessment.warning, self.report and REAL_VALUES)))
        if self.json:
            gains = ranking.gains().to_dict("list") if ranking else None
            print_json(
                documents.plain(comparison) | {"flagging": flagging, "gains": gains, "drivers": assessment.drivers}
            )
            return
        print(comparison.verdict, comparison.grid().to_string(), sep="\n")
        if flagging:
            print(flagging.sentence, *[flagging.cost_sentence(*self.deciding.costs)] if self.deciding.costs else [])
