"""What a column is, apart from its cells."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, get_args

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.table.kinds import kind_named
from tabstudio.table.kinds.base import Kind
from tabstudio.table.spelling import Spelling

Role = Literal["plain", "key", "personal", "location", "text"]
ROLES: tuple[Role, ...] = get_args(Role)


@dataclass(frozen=True)
class Column:
    """A name, the name of a kind, and what the analyst has said about it.

    >>> ts.Column("placed", "date", "Day of the order").is_ordered
    True
    """

    name: str
    kind: str
    description: str = ""
    included: bool = True
    missing: tuple[str, ...] = ()  # cells that stand for a blank
    spelling: Spelling = field(default_factory=Spelling)
    role: Role | None = None  # what it is to a person; None leaves that to be guessed
    is_unnamed: bool = False  # its cell of the header was empty, so the name is the reader's

    def __post_init__(self) -> None:
        if self.role not in (None, *ROLES):
            raise InputError(f'The role of "{self.name}" must be one of {", ".join(ROLES)}, not {self.role!r}.')
        if self.role not in (None, "plain") and (self.type.time_scale or (self.is_ordered and self.role == "text")):
            raise InputError(
                f'"{self.name}" is of kind {self.kind}, which cannot have the role {self.role}. To keep its values out '
                "of a synthetic table, leave the column out."
            )

    @property
    def type(self) -> Kind:
        """The kind itself, which knows how to read, hold and write the values."""
        return kind_named(self.kind)

    @property
    def is_number(self) -> bool:
        """Whether arithmetic applies."""
        return self.type.is_number

    @property
    def is_time(self) -> bool:
        """Whether the values lie on the calendar."""
        return self.type.is_time

    @property
    def is_moment(self) -> bool:
        """Whether the values say when, on the calendar or on the clock."""
        return self.type.time_scale in ("calendar", "clock")

    @property
    def is_label(self) -> bool:
        """Whether the values are a set of names with no order. Codes and texts are, if their role is plain."""
        return self.type.is_label or (self.role == "plain" and not self.is_ordered)

    @property
    def is_made_up(self) -> bool:
        """Whether its role is one whose values synthesis replaces."""
        return self.role in ("key", "personal", "text")

    @property
    def is_ordered(self) -> bool:
        """Whether the values lie on a line, so that `as_numbers` applies."""
        return self.type.is_ordered

    @property
    def is_learnable(self) -> bool:
        """Whether a model can use the values."""
        return self.is_label or self.is_ordered

    @property
    def meaning(self) -> str:
        """The description, or else the name."""
        return self.description.strip() or self.name.replace("_", " ")


def find_column(columns: Sequence[Column], name: str) -> Column:
    """The column of that name, or else the only one that differs from it in case or outer spaces alone."""
    exact = [column for column in columns if column.name == name]
    loose = exact or [column for column in columns if column.name.strip().casefold() == name.strip().casefold()]
    if len(loose) == 1:
        return loose[0]
    names = [column.name for column in columns]
    close = difflib.get_close_matches(name, names, 1)
    hint = f'Did you mean "{close[0]}"?' if close else f"The columns are: {', '.join(names[:30])}."
    raise InputError(f'There is no column "{name}". {hint}')


def from_numbers(numbers: np.ndarray, column: Column) -> pd.Series:
    """The inverse of `as_numbers`, rounded to what the column's kind can hold."""
    return column.type.from_numbers(np.where(np.isfinite(numbers), numbers, np.nan))


def as_text(values: pd.Series, column: Column, as_read: bool = False) -> pd.Series:
    """Plain numbers and ISO dates. `as_read` keeps a file's fixed decimals and its dates like 20230623."""
    return column.type.to_text(values, column.spelling, as_read)


def parse_values(column: Column, texts: list[str]) -> pd.Series:
    """What an analyst typed, as labels, or as numbers on the scale of `as_numbers`."""
    values = column.type.parse([column.type.spelled_out(text, column.spelling) for text in texts])
    is_unread = values.isna().to_numpy()
    if is_unread.any():
        raise InputError(f'"{column.name}" needs {column.type.example}, not "{texts[is_unread.argmax()]}".')
    return values


def parse_value(column: Column, text: str) -> float | str:
    """One of `parse_values`."""
    return parse_values(column, [text]).tolist()[0]
