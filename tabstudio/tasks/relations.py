"""Ask a trained model which columns explain which."""

from pathlib import Path
from typing import Annotated

from tabstudio.relations.matrices import CAUTION, Relations, alerts, sentences
from tabstudio.report.relations_page import REAL_VALUES, render_relations
from tabstudio.settings import frozen_by_keyword, setting
from tabstudio.storage import formats
from tabstudio.storage.replacing import write_text
from tabstudio.tasks.base import Context, json_setting, print_json
from tabstudio.tasks.paths import Writes
from tabstudio.tasks.predicting import ModelTask
from tabstudio.tasks.results import Document, Result


class MeasuredRelations(Result):
    """Which columns explain which."""

    relations = Document(formats.RELATIONS, Relations)


@frozen_by_keyword
class MeasureRelations(ModelTask[MeasuredRelations]):
    """Ask the model how much each column tells about each other one."""

    title, result_class = "Measuring relations", MeasuredRelations
    cross_fit: bool = setting(True, "Cross-fit", "Judge a small table on its held-back rows, and do not train again.")
    report: Annotated[Path | None, Writes()] = setting(None, "Report", "An HTML file for a colleague.")
    json: bool = json_setting()

    def run(self, context: Context[MeasuredRelations]) -> None:
        from tabstudio.relations.dependence import measure_relations

        model, _ = self.open(context)
        table = context.learning_rows(self.table)
        relations = measure_relations(model, table, cross_fit=self.cross_fit, progress=context.progress)
        context.result.relations = relations
        context.say(relations.method)
        if self.report:
            write_text(self.report, render_relations(relations, self.table.title))
            context.say(REAL_VALUES)

    def show(self, context: Context[MeasuredRelations]) -> None:
        relations = context.result.relations
        if self.json:
            print_json(relations.over([column.name for column in context.open(self.table).schema.columns]))
        else:
            warnings = (f"{kind}: {text}" for kind, text in alerts(relations))
            print(*sentences(relations, 15), *warnings, CAUTION, sep="\n")
