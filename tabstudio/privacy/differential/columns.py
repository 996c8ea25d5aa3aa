"""What is public about a column, and the variables that stand for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tabstudio.privacy.differential.shapes import shapes_of
from tabstudio.privacy.differential.variables import Part, Variable
from tabstudio.table.columns import Column
from tabstudio.table.kinds.base import DAY
from tabstudio.table.spelling import Spelling
from tabstudio.table.table import Table


def public_column(column: Column) -> Column:
    """Its name, kind and role. Its spelling comes from its cells, and its description may.

    A point on the map is hidden by the noise as any other value is, so it needs no role of its own.
    """
    return Column(column.name, column.kind, role="plain" if column.role == "location" else column.role)


@dataclass(frozen=True)
class Piece:
    """A column, the day or the clock of a timestamp, or its gap from an earlier one. Each is one variable."""

    column: Column
    part: Part
    after: str | None = None  # the earlier column

    @property
    def names(self) -> list[str]:
        """Of the columns that it reads."""
        return [self.column.name, *([self.after] if self.after else [])]

    def values(self, table: Table) -> pd.Series:
        """Each depends on its own row alone."""
        name = self.column.name
        if self.part in ("label", "shape"):
            texts = table.select([self.column]).texts(name)
            # Whether the reader takes cells of spaces for a label depends on how many there are.
            texts = texts.mask(texts.str.strip() == "")
            return shapes_of(self.column, texts) if self.part == "shape" else texts
        numbers = table.numbers(name)
        if self.after:
            return pd.Series(numbers - _start_of_gap(self.column, table.numbers(self.after)))
        if self.part == "number":
            return pd.Series(numbers)
        days = np.floor(numbers / DAY) * DAY
        return pd.Series(days if self.part == "day" else numbers - days)


def _start_of_gap(later: Column, earlier: np.ndarray) -> np.ndarray:
    """A date lies whole days after a timestamp."""
    return earlier if later.type.has_clock else np.floor(earlier / DAY) * DAY


def pieces_of(column: Column, has_declared_labels: bool, after: str | None) -> list[Piece]:
    """A key whose values the analyst has listed is drawn from that list. A time may come `after` another."""
    if column.is_made_up and not has_declared_labels:
        return [Piece(column, "shape")]
    if column.is_time:
        clock = [Piece(column, "clock")] if column.type.has_clock else []
        return [Piece(column, "day"), *clock, *([Piece(column, "gap", after)] if after else [])]
    return [Piece(column, "number" if column.is_ordered else "label")]


def draw_column(
    column: Column, variables: Sequence[Variable], classes: Sequence[np.ndarray], row: Table, rng: np.random.Generator
) -> pd.Series:
    """In the form of `Table.values`, from the classes of its variables. A cell that is to be made up holds a 1.

    `row` has the column that a gap is measured from. Where that is blank, the time's own day and clock stand.
    """
    first, *others = (variable.draw(drawn, rng) for variable, drawn in zip(variables, classes))
    if variables[0].part == "shape":
        return pd.Series(np.where(first.isna(), np.nan, 1.0)) if column.is_ordered else first.mask(first.notna(), "1")
    for variable, seconds in zip(variables[1:], others):  # only the day says whether a time is blank
        if len(known := seconds.dropna().to_numpy()):
            seconds = seconds.fillna(pd.Series(rng.choice(known, len(seconds)), seconds.index))
            start = pd.Series(_start_of_gap(column, row.numbers(variable.after))) if variable.after else first
            first = (start + seconds).fillna(first).where(first.notna())
    return first


def spelled(column: Column, variable: Variable) -> Column:
    """With the spelling that its measured values suggest: cents in full, and flags in their own type."""
    words = {label.lower(): label for label in variable.labels}
    if variable.part == "number" and column.is_number and variable.step == 0.01:
        return replace(column, spelling=Spelling(places=2))
    if variable.part == "label" and set(words) == {"true", "false"} and len(variable.labels) == 2:
        return replace(column, spelling=Spelling(booleans=(words["true"], words["false"])))
    if variable.part == "label" and column.kind == "yes/no" and set(words) == {"0", "1"}:
        return replace(column, spelling=Spelling(decimal="point"))
    return column
