"""Score the model on rows that it never saw, beside LightGBM and a constant guess."""

import numpy as np
import pandas as pd

from tabstudio.model import scoring
from tabstudio.model.settings import Evaluation, Finetuning, Pretraining
from tabstudio.progress import part
from tabstudio.settings import frozen_by_keyword
from tabstudio.storage import formats
from tabstudio.storage.folders import remove_checkpoints
from tabstudio.table.splits import held_out
from tabstudio.table.table import Table
from tabstudio.table.targets import as_target, check_class_count
from tabstudio.tasks.base import Context, Step, TableTask, json_setting, print_json, required
from tabstudio.tasks.results import Document, Folder, Result, Rows

HELD_OUT = 0.2


class Evaluated(Result):
    """The fine-tuned model, its predictions for the held-out rows, and the scores."""

    model = Folder("model")
    checkpoint = Folder("checkpoint")
    held_out = Rows("held out")
    predictions = Rows("predictions")
    comparison = Document(formats.COMPARISON, scoring.Comparison)

    @property
    def summary(self) -> str:
        """The score beside its references."""
        return self.comparison.verdict


@frozen_by_keyword
class Evaluate(TableTask[Evaluated]):
    """Pretrains anew without the held-out rows: a model that has seen them cannot be scored on them."""

    title, result_class, can_use_cluster = "Fine-tuning and scoring", Evaluated, True
    learns_from_a_sample = True
    target: str = required("Target", "The column to predict.")
    pretraining: Pretraining = Pretraining()
    finetuning: Finetuning = Finetuning()
    evaluation: Evaluation = Evaluation()
    json: bool = json_setting()

    def steps(self) -> list[Step]:
        return [self._train, self._compare]

    def _split(self, context: Context[Evaluated]) -> tuple[Table, np.ndarray]:
        """The rows that have the target, and which of them are held out."""
        table, column = as_target(context.learning_rows(self.table), self.target, self.finetuning.task)
        if column.is_label:
            check_class_count(column.name, table.rows[column.name].nunique())
        table = table.where(table.recorded(column.name))
        return table, held_out(table, self.evaluation.split, self.evaluation.by, HELD_OUT, self.finetuning.seed)

    def _train(self, context: Context[Evaluated]) -> None:
        table, is_held_out = self._split(context)

        from tabstudio.model.finetuning import finetune
        from tabstudio.model.inference import predict
        from tabstudio.model.pretraining import pretrain

        result, progress = context.result, context.progress
        train, test = table.where(~is_held_out), table.where(is_held_out)
        model = pretrain(train, self.pretraining, progress=part(progress, 0, 0.6), checkpoint=result.checkpoint)
        model = finetune(model, train, self.target, self.finetuning, progress=part(progress, 0.6, 0.99))
        model.save(result.model)
        result.held_out.write(test)
        result.predictions.write(predict(model, test))

    def _compare(self, context: Context[Evaluated]) -> None:
        from tabstudio.features.reference import reference_predictions

        context.progress(0.99, "Fitting LightGBM to compare with")
        table, is_held_out = self._split(context)
        target = table.column(self.target).name
        predictions = {"Model": context.result.predictions.table().rows}
        predictions |= reference_predictions(table, target, is_held_out, self.finetuning.seed)
        truth = table.where(is_held_out).rows[target]
        scores = {name: scoring.score(truth, predicted) for name, predicted in predictions.items()}
        context.result.comparison = scoring.Comparison(target, len(truth), scores)
        remove_checkpoints(context.result.checkpoint)

    def show(self, context: Context[Evaluated]) -> None:
        comparison = context.result.comparison
        if self.json:
            print_json(comparison)
        else:
            print(comparison.verdict, pd.DataFrame(comparison.scores).T.to_string(na_rep=""), sep="\n")
