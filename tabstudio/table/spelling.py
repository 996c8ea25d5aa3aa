"""How a file writes a column's cells, and what the reader has to say about them."""

from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Spelling:
    """How the file writes a column's cells."""

    decimal: Literal["point", "comma"] | None = None
    places: int | None = None  # set when every number has this many decimals
    dates: Literal["day-first", "month-first", "compact"] | None = None
    utc: bool = False
    merged: dict[str, str] = field(default_factory=dict)  # a label's rarer spelling -> its usual one


@dataclass(frozen=True)
class Note:
    """Something the reader did, and the reading option that changes it."""

    text: str
    option: str | None = None
    example: str = ""  # the part of `text` that quotes real cells

    @property
    def without_cells(self) -> "Note":
        """For where no real value may stand."""
        return Note(self.text.replace(self.example, ""), self.option)

    def __str__(self) -> str:
        return f"{self.text} (--{self.option.replace('_', '-')})" if self.option else self.text
