"""How a row is written as tokens: the start token, then for each column its own token and its cell's."""

from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
from pydantic import Discriminator

from tabstudio.language.cells import LabelCell, NumberCell, fit_cell
from tabstudio.language.column_order import dependency_order
from tabstudio.language.decoding import Completion, Grammar, Tokens
from tabstudio.language.network import PLACES_A_COLUMN, first_position
from tabstudio.language.vocabulary import BLANK, START, Vocabulary
from tabstudio.table.columns import Column, from_numbers
from tabstudio.table.kinds import KINDS
from tabstudio.table.kinds.base import as_numbers
from tabstudio.table.table import Table

_MAX_CELL_TOKENS = PLACES_A_COLUMN - 1  # the column's own token takes a place

RowValues = list[Any]  # for each column a float on the scale of `as_numbers`, a text, or a blank
RowTokens = list[list[int]]  # for each column, its cell's


@dataclass(frozen=True)
class ColumnEncoding:
    """How one column is written."""

    column: Column
    token: int  # announces the column
    cell: Annotated[LabelCell | NumberCell, Discriminator("type")]  # or a TextCell, in a model that is never saved
    has_blanks: bool

    @classmethod
    def fit(cls, column: Column, values: pd.Series, vocabulary: Vocabulary) -> Self:
        """The column's tokens are added to `vocabulary`."""
        token = vocabulary.column_token(column.name, column.meaning)
        return cls(column, token, fit_cell(column, values, vocabulary), values.hasnans)

    def tokens(self, value: Any) -> list[int]:
        """Of a cell that holds `value`, which may be a blank."""
        return [BLANK] if pd.isna(value) else self.cell.tokens(value)

    def values(self, rows: pd.DataFrame) -> list[Any]:
        """The column's values as `tokens` takes them. They are all blank if `rows` lacks the column."""
        if self.column.name not in rows:
            return [None] * len(rows)
        values = rows[self.column.name]
        return as_numbers(values).tolist() if self.column.is_ordered else values.tolist()

    def series(self, values: tuple[Any, ...]) -> pd.Series:
        """The inverse of `values`."""
        if self.column.is_ordered:
            return from_numbers(np.array(values, float), self.column)
        return pd.Series(values, dtype="str")


@dataclass(frozen=True)
class RowEncoding:
    """The columns in dependency order. If `is_shuffled`, each row is written in a random order instead."""

    columns: tuple[ColumnEncoding, ...]
    is_shuffled: bool

    @classmethod
    def fit(cls, table: Table, vocabulary: Vocabulary, is_shuffled: bool) -> Self:
        """The tokens that the table needs are added to `vocabulary`."""
        ordered = dependency_order(table)
        return cls(tuple(ColumnEncoding.fit(c, table.rows[c.name], vocabulary) for c in ordered), is_shuffled)

    @property
    def kinds(self) -> list[int]:
        """Each column's kind, as its index in KINDS."""
        return [KINDS.index(encoding.column.type) for encoding in self.columns]

    def values(self, rows: pd.DataFrame) -> list[RowValues]:
        """Of each row, with blanks for the columns that `rows` lacks."""
        by_column = [encoding.values(rows) for encoding in self.columns]
        return [list(row) for row in zip(*by_column)]

    def frame(self, rows: list[RowValues]) -> pd.DataFrame:
        """The inverse of `values`."""
        by_column = zip(self.columns, zip(*rows))
        return pd.DataFrame({encoding.column.name: encoding.series(values) for encoding, values in by_column})

    def tokens(self, row: RowValues) -> RowTokens:
        """Of each of the row's cells."""
        return [encoding.tokens(value) for encoding, value in zip(self.columns, row)]

    def order(self, rng: np.random.Generator) -> list[int]:
        """The indices of the columns, in the order in which to write one row."""
        if self.is_shuffled:
            return rng.permutation(len(self.columns)).tolist()
        return list(range(len(self.columns)))

    def text(self, row: RowTokens, order: list[int]) -> list[tuple[int, int]]:
        """A whole row to train on: each token with its position."""
        completion = Completion()
        completion.write([START])
        for index in order:
            self._write_cell(completion, index, row[index])
        return completion.unread

    def draw(self, completion: Completion, given: RowValues, order: list[int], only_text: bool) -> Grammar[RowValues]:
        """`given` with its blanks drawn. With `only_text`, those outside free-text columns stay blank."""
        row = list(given)
        for index in order:
            encoding = self.columns[index]
            may_draw = encoding.column.type.is_free_text or not only_text
            if may_draw and pd.isna(given[index]):
                self._start_cell(completion, index)
                row[index] = yield from encoding.cell.draw(completion, encoding.has_blanks)
            else:
                self._write_cell(completion, index, encoding.tokens(given[index]))
        return row

    def _start_cell(self, completion: Completion, index: int) -> None:
        completion.position = first_position(index)
        completion.write([self.columns[index].token])

    def _write_cell(self, completion: Completion, index: int, tokens: Tokens) -> None:
        self._start_cell(completion, index)
        completion.write(tokens[:_MAX_CELL_TOKENS])
