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
    digits: str | None = None  # the layout of dates such as 10142018, for `strftime`
    first_year: int | None = None  # of the hundred that two-digit years stand for, if that is not 1969
    zone: str | None = None  # in which a typed file shows its times. They are held in UTC.
    clock: str | None = None  # how a time of day or a duration looks, from h:mm to hh:mm:ss
    durations: Literal["hours-first", "minutes-first"] | None = None  # what 3:45 means
    booleans: tuple[str, str] | None = None  # its words for true and false, if it has no others
    spaces: Literal["blank", "label"] | None = None  # what a cell of spaces is, where the file writes many on purpose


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
