"""Score the model on rows that it never saw, beside LightGBM and a constant guess."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import pandas as pd

from tabstudio.explaining.assessment import Assessment, labels_of
from tabstudio.explaining.outcome import Outcome
from tabstudio.explaining.segments import Drivers, find_drivers
from tabstudio.explaining.settings import Deciding
from tabstudio.model import scoring
from tabstudio.model.holding_out import HoldOut, hold_out
from tabstudio.model.settings import Evaluation, Finetuning, Pretraining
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


@frozen_by_keyword
class Evaluate(TableTask[Evaluated]):
    """Pretrains anew without the held-out rows: a model that has seen them cannot be scored on them."""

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

    def _split(self, context: Context[Evaluated]) -> tuple[Table, Outcome, HoldOut]:
        """The rows that have the target, and its usual outcome, and which rows are held out."""
        table, column = as_target(context.learning_rows(self.table), self.target, self.finetuning.task)
        if column.is_label:
            check_class_count(column.name, table.rows[column.name].nunique())
        table = table.where(table.recorded(column.name))
        labels = labels_of(table, column.name)
        asked = Outcome.of(column, labels, self.deciding.label)
        if self.deciding.cutoff is not None:
            asked.require_chance()
        return table, Outcome.of(column, labels), hold_out(table, column.name, self.evaluation, self.finetuning.seed)

    def _fit(self, rows: Table, progress: Progress, checkpoint: Path | None = None) -> "Model":
        from tabstudio.model.finetuning import finetune
        from tabstudio.model.pretraining import pretrain

        model = pretrain(rows, self.pretraining, progress=part(progress, 0, 0.65), checkpoint=checkpoint)
        return finetune(model, rows, self.target, self.finetuning, progress=part(progress, 0.65, 1))

    def _train(self, context: Context[Evaluated]) -> None:
        """The model that is kept learns from all rows if other models judge them, and else from those not held out."""
        table, outcome, held = self._split(context)
        context.say(*split_remarks(table, self.target, self.evaluation.split))

        from tabstudio.explaining.reasons import find_reasons
        from tabstudio.model.inference import predict

        result, fits = context.result, len(held.folds) + held.is_cross_fitted
        progresses = [part(context.progress, 0.99 * fit / fits, 0.99 * (fit + 1) / fits) for fit in range(fits)]
        learning_rows = table if held.is_cross_fitted else table.where(~held.folds[0])
        model = self._fit(learning_rows, progresses.pop(0), result.checkpoint)
        model.save(result.model)

        explained_a_fold = np.clip(CELLS_EXPLAINED // len(model.names) ** 2, FEWEST_EXPLAINED, MOST_EXPLAINED)
        predictions, reasons = [], []
        for number, is_held in enumerate(held.folds, 1):
            if held.is_cross_fitted:
                stage = f"Training again without fold {number} of {len(held.folds)}, so that every row judges once"
                model = self._fit(table.where(~is_held), staged(progresses.pop(0), stage))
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
        table, outcome, held = self._split(context)
        result, target = context.result, outcome.target.name
        references = [reference_predictions(table, target, is_held, self.finetuning.seed) for is_held in held.folds]
        predictions = {scoring.MODEL: result.predictions.table().rows}
        predictions |= {name: held.in_row_order([each[name] for each in references]) for name in references[0]}
        truth = table.where(held.is_held_out).rows[target]
        comparison = scoring.compare(target, truth, predictions, held.groups)
        result.comparison = replace(comparison, folds=len(held.folds), split=self.evaluation.in_words)
        if self.report:
            write_text(self.report, render_model(result.assessment, self.deciding, self.table.title))
        remove_checkpoints(result.checkpoint)

    def show(self, context: Context[Evaluated]) -> None:
        assessment = context.result.assessment
        comparison, ranking = assessment.comparison, assessment.ranking(self.deciding.label)
        flagging = ranking.flagging(self.deciding) if ranking else None
        context.say(*filter(None, (assessment.warning, self.report and REAL_VALUES)))
        if self.json:
            gains = ranking.gains().to_dict("list") if ranking else None
            print_json(
                documents.plain(comparison) | {"flagging": flagging, "gains": gains, "drivers": assessment.drivers}
            )
            return
        print(comparison.verdict, comparison.grid().to_string(), sep="\n")
        if flagging:
            print(flagging.sentence, *[flagging.cost_sentence(*self.deciding.costs)] if self.deciding.costs else [])
