"""How long a row model trains, and how many seconds that will take. This loads no model, and needs no torch."""

import functools
import math
import timeit

import numpy as np
import pandas as pd

from tabstudio.table.columns import Column
from tabstudio.table.table import Table

BATCH_SIZE = 16  # rows
MAX_TEXT_TOKENS = 60  # a longer text is cut
TOKEN_BUDGET = 120_000  # that training reads, unless the epochs are given
MAX_EPOCHS = 10  # likewise

_TOKENS_A_NUMBER = 3.5
_CHARACTERS_A_TOKEN = 4.5
_DEFAULT_WEIGHTS = 43e6  # of distilgpt2 without its embeddings
_PASSES_A_TRAINING_STEP = 3  # the backward pass costs as much as two forward ones
_SHARE_OF_PEAK_SPEED = 0.5
_LOADING_SECONDS = 15


def _tokens_a_cell(column: Column, values: pd.Series) -> float:
    if column.is_ordered:
        return _TOKENS_A_NUMBER
    characters = values.str.len().fillna(0).mean()
    return 1.5 + min(characters / _CHARACTERS_A_TOKEN, MAX_TEXT_TOKENS)


def tokens_a_row(table: Table) -> float:
    """An estimate of the mean: the start token, and for each column its own token and its cell's."""
    rows = table.sample(500).rows
    return 1 + sum(1 + _tokens_a_cell(column, rows[column.name]) for column in table.columns)


def training_steps(sample: Table, rows: int, epochs: int | None) -> int:
    """For a table of `rows` like `sample`."""
    if epochs:
        return math.ceil(epochs * rows / BATCH_SIZE)
    rows_in_budget = TOKEN_BUDGET / tokens_a_row(sample)
    return math.ceil(min(MAX_EPOCHS * rows, rows_in_budget) / BATCH_SIZE)


@functools.cache
def _peak_operations_a_second() -> float:
    """Timed on a product of matrices as wide as the default model."""
    width = 768
    square = np.ones((width, width), np.float32)
    seconds = min(timeit.repeat(lambda: square @ square, number=1, repeat=5))
    return 2 * width**3 / seconds


def expected_seconds(sample: Table, rows: int, epochs: int | None, drawn: int) -> float:
    """To train the default model on a table of `rows` like `sample`, and to write `drawn` rows, on this processor."""
    training_passes = _PASSES_A_TRAINING_STEP * BATCH_SIZE * training_steps(sample, rows, epochs)
    tokens = tokens_a_row(sample) * (training_passes + drawn)
    operations = 2 * _DEFAULT_WEIGHTS * tokens
    return _LOADING_SECONDS + operations / (_SHARE_OF_PEAK_SPEED * _peak_operations_a_second())
