"""Draft a description of each column, for the analyst to accept or not."""

from functools import partial

from tabstudio.language.assistant import CAPITALISED, PROSE, Assistant
from tabstudio.language.decoding import Completion, Grammar
from tabstudio.language.settings import Asking
from tabstudio.progress import Progress, part, silent
from tabstudio.table.columns import Column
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
    """Descriptions for the columns that have none. The model sees their names and commonest values, and can be wrong.

    >>> smallest = ts.Asking(language_model="HuggingFaceTB/SmolLM2-135M-Instruct")
    >>> cities = orders.select([orders.column("city")])
    >>> list(ts.draft_descriptions(cities, "orders", smallest))
    ['city']
    """
    columns = [column for column in table.included().columns if not column.description]
    if not columns:
        return {}
    assistant = Assistant(settings or Asking(), part(progress, 0, 0.1))
    sample = table.sample(2_000)
    drafts: dict[str, str] = {}

    def describe(column: Column, completion: Completion) -> Grammar[None]:
        completion.temperature = 0
        assistant.write(completion, _start_of_line(sample, column))
        text, _ = yield from assistant.free_text(completion, CAPITALISED, PROSE, stops=["\n"], most=20)
        drafts[column.name] = text.rstrip(",. ")
        progress(0.1 + 0.9 * len(drafts) / len(columns), "Drafting descriptions")

    progress(0.1, "Drafting descriptions")
    assistant.answers([*EXAMPLE, _question(table, name)], [partial(describe, column) for column in columns])
    return {column.name: drafts[column.name] for column in columns}


def _question(table: Table, name: str) -> str:
    """Long names and long lists of them are cut, to keep the prompt short."""
    column_names = [column_name[:40] for column_name in table.names[:40]]
    return QUESTION.format(name[:60], ", ".join(column_names))


def _start_of_line(table: Table, column: Column) -> str:
    """The column's name and its three commonest values, as in EXAMPLE."""
    commonest = table.texts(column.name).value_counts().index[:3]
    shortened = [" ".join(value.split())[:24] for value in commonest]
    return f"{column.name[:60]} ({', '.join(shortened)}):"
