"""How long the language model trains, and how long that will take. This loads no model."""

import functools
import math
import timeit

import numpy as np

from tabstudio.synthesis.free_text import texts_to_write, to_learn
from tabstudio.synthesis.settings import Fitting
from tabstudio.table.table import Table
from tabstudio.wording import duration

BATCH = 16
TOKENS = 120_000  # that training reads, unless the epochs are given
MAX_EPOCHS = 10
TEXT_TOKENS = 60  # a longer text is cut
DEFAULT_WEIGHTS = 43e6  # of distilgpt2 without its embeddings


def tokens_a_row(table: Table) -> float:
    rows = table.sample(500).rows
    lengths = (
        3.5 if c.is_ordered else 1.5 + min(rows[c.name].str.len().fillna(0).mean() / 4.5, TEXT_TOKENS)
        for c in table.columns
    )
    return 1 + sum(1 + length for length in lengths)


def training_steps(sample: Table, rows: int, epochs: int | None) -> int:
    seen = epochs * rows if epochs else min(MAX_EPOCHS * rows, TOKENS / tokens_a_row(sample))
    return math.ceil(seen / BATCH)


@functools.cache
def _operations_a_second() -> float:
    square = np.ones((768, 768), np.float32)
    return 2 * 768**3 / min(timeit.repeat(lambda: square @ square, number=1, repeat=5))


def _seconds(sample: Table, rows: int, epochs: int | None, drawn: int) -> float:
    """To train the default model on a table of `rows` like `sample`, and to write `drawn` rows, on this processor."""
    tokens = tokens_a_row(sample) * (3 * BATCH * training_steps(sample, rows, epochs) + drawn)
    return 15 + 2 * DEFAULT_WEIGHTS * tokens / (0.5 * _operations_a_second())


def expected_time(sample: Table, rows: int, settings: Fitting, drawn: int, writes_text: bool) -> str | None:
    """In words, if a language model is to be trained."""
    tables = [sample.varied()] * (settings.engine == "language")
    tables += [to_learn(sample, texts_to_write(sample))] if writes_text else []
    seconds = sum(_seconds(table, min(rows, settings.max_rows), settings.epochs, drawn) for table in tables)
    words = f"Expect about {duration(seconds)} on this processor, for a language model the size of distilgpt2."
    return words if tables else None
