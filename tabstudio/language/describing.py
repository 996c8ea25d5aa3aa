"""Draft a description of each column, for the analyst to accept or not."""

from functools import partial

from tabstudio.language.assistant import PROSE, Assistant
from tabstudio.language.decoding import Pen, Script
from tabstudio.language.settings import Asking
from tabstudio.progress import Progress, part, silent
from tabstudio.table.columns import Column, as_text
from tabstudio.table.table import Table

QUESTION = 'The table "{}" has the columns {}. Say in a few plain words what each column holds.'
EXAMPLE = (
    QUESTION.format("clinic visits", "pt_id, adm_dt, sbp, smk, los"),
    "pt_id (P-1042, P-0077): Number that identifies the patient\n"
    "adm_dt (2021-03-04, 2021-05-19): Day the patient was admitted\n"
    "sbp (120, 135, 110): Systolic blood pressure in mmHg\n"
    "smk (0, 1): Whether the patient smokes\n"
    "los (2, 5, 1): Length of the stay in days\n",
)


def draft_descriptions(
    table: Table, name: str = "table", settings: Asking | None = None, *, progress: Progress = silent
) -> dict[str, str]:
    """For the columns that have none. The model sees their names and commonest values, and can be wrong."""
    if not (columns := [column for column in table.included().columns if not column.description]):
        return {}
    assistant, drafts = Assistant(settings or Asking(), part(progress, 0, 0.1)), dict[str, str]()

    def describe(column: Column, pen: Pen) -> Script[None]:
        common = as_text(table.sample(2_000).rows[column.name], column).value_counts().index[:3]
        pen.temperature = 0
        assistant.say(pen, f"{column.name[:60]} ({', '.join(' '.join(v.split())[:24] for v in common)}):")
        text, _ = yield from assistant.free(pen, r" [A-Z][a-z]*", PROSE, ["\n"], 20)
        drafts[column.name] = text.rstrip(",. ")
        progress(0.1 + 0.9 * len(drafts) / len(columns), "Drafting descriptions")

    progress(0.1, "Drafting descriptions")
    question = QUESTION.format(name[:60], ", ".join(each[:40] for each in table.names[:40]))
    assistant.answers([*EXAMPLE, question], [partial(describe, column) for column in columns])
    return {column.name: drafts[column.name] for column in columns}
