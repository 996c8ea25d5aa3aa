"""The order in which a row's columns are written, after PAFT (permutation-aided fine-tuning)."""

from itertools import permutations

import numpy as np
import pandas as pd

from tabstudio.table.columns import Column
from tabstudio.table.information import entropy
from tabstudio.table.table import Table

_SAMPLE_SIZE = 5_000
_MAX_COMPARED = 100  # columns
_FEWEST_ROWS_A_VALUE = 3  # on average; a column whose values hardly repeat would seem to determine every other
_ENTROPY_LEFT = 0.05  # below this share of its own, a column counts as determined


def dependency_order(table: Table) -> list[Column]:
    """A column comes before those it determines. Then the rest, coarsest first, and text last."""
    rows = table.sample(_SAMPLE_SIZE).rows
    codes = {name: pd.factorize(rows[name], use_na_sentinel=False)[0] for name in table.names}
    entropies = {name: entropy(codes[name]) for name in table.names}
    in_dependency = _in_a_dependency(codes, entropies)

    def sort_key(column: Column) -> tuple[bool, int, float]:
        # What determines a column has at least its entropy, so falling entropy puts the dependencies in order.
        if column.name in in_dependency:
            return column.type.is_free_text, 0, -entropies[column.name]
        return column.type.is_free_text, 1, entropies[column.name]

    return sorted(table.columns, key=sort_key)


def _in_a_dependency(codes: dict[str, np.ndarray], entropies: dict[str, float]) -> set[str]:
    """The columns that determine another, or that another determines."""
    repeating = [name for name, values in codes.items() if values.max() < len(values) / _FEWEST_ROWS_A_VALUE]
    names = set()
    for determinant, dependent in permutations(repeating[:_MAX_COMPARED], 2):
        pairs = codes[determinant] * (codes[dependent].max() + 1) + codes[dependent]
        conditional_entropy = entropy(pairs) - entropies[determinant]
        if conditional_entropy < _ENTROPY_LEFT * entropies[dependent]:
            names |= {determinant, dependent}
    return names
