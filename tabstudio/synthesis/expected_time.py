"""What to tell the analyst before a synthesis that trains a language model. This needs no torch."""

from tabstudio.language.cost import expected_seconds
from tabstudio.synthesis.free_text import texts_to_write, training_table
from tabstudio.synthesis.registry import ENGINES
from tabstudio.synthesis.settings import Fitting
from tabstudio.table.table import Table
from tabstudio.wording import duration


def expected_time(sample: Table, rows: int, settings: Fitting, drawn: int, writes_text: bool) -> str | None:
    """A sentence on learning `rows` like `sample` and drawing `drawn`, or None if no language model is trained."""
    tables = []
    if "language_model" in ENGINES[settings.engine].settings:
        tables.append(sample.varied())
    if writes_text:
        tables.append(training_table(sample, texts_to_write(sample)))
    if not tables:
        return None
    learned_rows = min(rows, settings.max_rows)
    seconds = sum(expected_seconds(table, learned_rows, settings.epochs, drawn) for table in tables)
    return f"Expect about {duration(seconds)} on this processor, for a language model the size of distilgpt2."
