"""A language model writes the free text of an invented table."""

from functools import partial

from tabstudio.invention.field import Field
from tabstudio.invention.outline import Outline
from tabstudio.language.assistant import CAPITALISED, PROSE, Assistant
from tabstudio.language.decoding import Completion, Grammar
from tabstudio.language.settings import Asking
from tabstudio.progress import Progress, part

TEXTS = 36  # for each column; the rows repeat them
QUESTION = 'A table of {} has the column "{}". Write one realistic cell of it.'
EXAMPLES = (
    QUESTION.format("stays at a seaside hotel", "guest comment"),
    "Cell: Lovely view, but the shower was cold.\n",
    QUESTION.format("songs on a radio station", "title"),
    "Cell: Midnight on the River\n",
)


def written_texts(outline: Outline, settings: Asking, progress: Progress) -> dict[str, list[str]]:
    """Those of each column that needs some."""
    fields = [field for field in outline.fields if field.needs_texts]
    assistant = Assistant(settings, part(progress, 0, 0.1))
    written: dict[str, list[str]] = {field.name: [] for field in fields}

    def cell(field: Field, completion: Completion) -> Grammar[None]:
        completion.temperature = 0.8
        assistant.write(completion, "Cell:")
        text, _ = yield from assistant.free_text(completion, CAPITALISED, PROSE, ["\n"], most=24)
        written[field.name].append(text)
        progress(0.1 + 0.9 * sum(map(len, written.values())) / (TEXTS * len(fields)), "Writing texts")

    progress(0.1, "Writing texts")
    for field in fields:
        question = QUESTION.format(outline.about or "records", field.column.meaning)
        assistant.answers([*EXAMPLES, question], [partial(cell, field)] * TEXTS)
    return written
