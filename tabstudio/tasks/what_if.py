"""Change a column in a group of rows, and see what the model then predicts."""

from pathlib import Path
from typing import Annotated

from tabstudio.explaining.effect import CAUTION, Effect
from tabstudio.explaining.settings import Deciding, Scenario
from tabstudio.settings import frozen_by_keyword
from tabstudio.storage import formats
from tabstudio.tasks.base import Context, MakesRows, out_setting, table_output
from tabstudio.tasks.predicting import ModelTask, target_setting
from tabstudio.tasks.results import Document, RowsResult


class Changed(RowsResult):
    """Each row's prediction before and after, and what that comes to."""

    effect = Document(formats.EFFECT, Effect)


@frozen_by_keyword
class WhatIf(ModelTask[Changed], MakesRows[Changed]):
    """The table's own rows are the real ones, which the changed rows are held against."""

    title, result_class, is_quick = "Predicting before and after", Changed, True
    learns_from_a_sample = True
    target: str | None = target_setting()
    scenario: Scenario = Scenario()
    deciding: Deciding = Deciding()
    out: Annotated[Path | None, table_output("what-if.csv")] = out_setting()

    def check(self) -> None:
        super().check()
        self.deciding.check()

    def run(self, context: Context[Changed]) -> None:
        from tabstudio.explaining.reasons import outcome_of
        from tabstudio.explaining.what_if import what_if

        model, loaded = self.open(context)
        outcome, cutoff = outcome_of(model, self.target, self.deciding.label), self.deciding.cutoff
        if cutoff is not None:
            outcome.require_chance()
        context.progress(0, self.title)
        table = context.learning_rows(self.table)
        effect, rows = what_if(model, table, loaded.learning_places(), self.scenario, outcome, cutoff)
        context.result.effect = effect
        self.write_rows(context, rows)
        context.say(*filter(None, (effect.sentence, effect.warning, CAUTION)))
