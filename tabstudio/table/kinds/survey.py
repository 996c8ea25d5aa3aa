"""Questions about all of one column's cells, from which its kind is decided."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, Protocol

from tabstudio.table import sql
from tabstudio.table.spelling import Note, Spelling

FEW_CELLS = 5_000  # distinct ones, up to which a column's questions are asked together with those of others
_CODE = r"^-?[0０][\d０-９]|^\+\d{9}|^-?\d{16,}$"  # leading zeros, phone numbers, and more digits than a float keeps


class DistinctCells(Protocol):
    """Each column's distinct cells, as rows with these fields.

    `raw` is the cell as it was read, `v` the cell trimmed, and `n` its count. `blank` marks a word such as NA. `x` is
    its number and `iso` its time, if it is written as a program would write it.
    """

    sizes: dict[int, int]
    empties: dict[int, int]  # how many cells have nothing in them, for each column that has such

    def rows(self, position: int, query: str, alone: bool = False) -> list[tuple[Any, ...]]:
        """`query` reads `{cells}` and gives `position` first. `alone` is for one that suits no other column."""
        ...


@dataclass(frozen=True)
class Wish:
    """What the analyst, or the file that a model was trained on, says about a column."""

    kind: str | None = None
    missing: tuple[str, ...] = ()
    spelling: Spelling = field(default_factory=Spelling)
    is_inherited: bool = False  # the kind is that of an earlier file, and nobody chose it for this one


@dataclass(frozen=True)
class Hints:
    """What a typed file and the column's name suggest. They decide only where the cells leave a choice."""

    kind: str | None = None  # of the file's type
    zone: str | None = None
    is_id: bool = False  # order_id, customerID, Invoice No.
    is_postcode: bool = False  # or another code of an area
    is_code: bool = False  # reason code, store id
    is_numbered_thing: bool = False  # item number
    is_thing: bool = False  # product name, city
    is_prose: bool = False  # comment
    is_date: bool = False
    is_no_date: bool = False  # total
    is_part_of_a_year: bool = False  # week, other than a month
    tense: Literal["past", "future"] | None = None  # born, due
    is_moment: bool = False  # start
    is_length: bool = False  # time spent
    is_brief: bool = False  # lap time, which goes in minutes and seconds
    is_ratio: bool = False  # score


@dataclass
class Survey:
    """One column's cells and what is wished of it. It collects the notes on what reading does to them."""

    cells: DistinctCells
    position: int
    name: str
    wish: Wish
    exact_text: bool
    is_apart: bool  # it has missing values of its own, so its questions are of no use to other columns
    hints: Hints = Hints()
    first_year: int | None = None  # for two-digit years, if that is settled
    neighbours: Sequence["Survey"] = field(default=(), repr=False, compare=False)  # itself among them
    notes: list[Note] = field(default_factory=list)

    @property
    def kept(self) -> str:
        """SQL for the cells that are neither empty nor declared missing."""
        return f"v IS NOT NULL AND NOT {sql.one_of('v', self.wish.missing)}"

    @cached_property
    def year_span(self) -> tuple[int, int] | None:
        """The first and the last year, if most cells are years or dates that have all four digits of one."""
        year = r"try_cast(regexp_extract(v, '(?:^|[-/. ])((?:1[789]|20)\d\d)(?:[-/ ]|\.0$|$)', 1) AS INT)"
        share, first, last = self.ask(f"count({year}) / count(*)", f"min({year})", f"max({year})")
        return (first, last) if share and share > 0.5 else None

    @cached_property
    def _basics(self) -> tuple[Any, ...]:
        return self.ask("sum(n)", f"bool_or(regexp_matches(v, {sql.literal(_CODE)}))")

    @property
    def count(self) -> int:
        """Of the cells that are no blank of any sort."""
        return self._basics[0] or 0

    @property
    def has_codes(self) -> bool:
        """Whether some cell has digits that a number would lose."""
        return bool(self._basics[1])

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        """`query` reads `cells`, and gives `position` first."""
        return self.cells.rows(self.position, f"WITH cells AS {{cells}} {query}", self.is_apart)

    def ask(self, *figures: str, where: str = "NOT blank") -> tuple[Any, ...]:
        """Aggregates over the kept cells, all None if none of them meets `where`."""
        rows = self.rows(f"SELECT position, {', '.join(figures)} FROM cells WHERE {self.kept} AND {where} GROUP BY ALL")
        return rows[0] if rows else (None,) * len(figures)

    def failures(self, value: str) -> tuple[int, str | None]:
        """How many cells the SQL `value` cannot read, and one of them."""
        count, stray = self.ask("sum(n)", "min(v)", where=f"CASE WHEN NOT blank THEN ({value}) IS NULL END")
        return count or 0, stray

    def may_fit(self, value: str) -> bool:
        """A few cells are enough to rule most readings out, which spares a long column a whole pass."""
        if self.cells.sizes[self.position] <= FEW_CELLS:
            return True
        few = f"(FROM cells WHERE {self.kept} AND NOT blank LIMIT 20)"
        return not self.rows(f"SELECT position FROM {few} WHERE ({value}) IS NULL")

    def note(self, text: str, option: str | None = None, example: str = "") -> None:
        """Say what reading does. The sentence is completed by "in" and the column's name."""
        self.notes.append(Note(text, option, example))
