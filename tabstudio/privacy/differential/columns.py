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
    """A column, or the day or the clock of a timestamp. Each is measured as one variable."""

    column: Column
    part: Part

    def values(self, table: Table) -> pd.Series:
        """Each depends on its own row alone."""
        name = self.column.name
        if self.part in ("label", "shape"):
            texts = table.select([self.column]).texts(name)
            # Whether the reader takes cells of spaces for a label depends on how many there are.
            texts = texts.mask(texts.str.strip() == "")
            return shapes_of(self.column, texts) if self.part == "shape" else texts
        numbers = table.numbers(name)
        if self.part == "number":
            return pd.Series(numbers)
        days = np.floor(numbers / DAY) * DAY
        return pd.Series(days if self.part == "day" else numbers - days)


def pieces_of(column: Column, has_declared_labels: bool) -> list[Piece]:
    """A key whose values the analyst has listed is drawn from that list."""
    if column.is_made_up and not has_declared_labels:
        return [Piece(column, "shape")]
    if column.is_time:
        return [Piece(column, "day"), *([Piece(column, "clock")] if column.type.has_clock else [])]
    return [Piece(column, "number" if column.is_ordered else "label")]


def draw_column(
    column: Column, variables: Sequence[Variable], classes: Sequence[np.ndarray], rng: np.random.Generator
) -> pd.Series:
    """In the form of `Table.values`, from the classes of its variables. A cell that is to be made up holds a 1."""
    first, *others = (variable.draw(drawn, rng) for variable, drawn in zip(variables, classes))
    if variables[0].part == "shape":
        return pd.Series(np.where(first.isna(), np.nan, 1.0)) if column.is_ordered else first.mask(first.notna(), "1")
    for clock in others:  # only the day says whether a timestamp is blank
        known = clock.dropna().to_numpy()
        first = first + clock.fillna(pd.Series(rng.choice(known, len(clock)) if len(known) else 0.0, clock.index))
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
