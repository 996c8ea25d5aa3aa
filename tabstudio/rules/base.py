"""What every rule can do."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
import pandas as pd
import pydantic

from tabstudio.errors import InputError
from tabstudio.rules.limits import Limits
from tabstudio.rules.search import RuleSearch
from tabstudio.rules.transforms import Offer
from tabstudio.settings import frozen_by_keyword, options
from tabstudio.table.columns import Column
from tabstudio.table.table import Table

Family = Literal["logic", "monotonic", "range", "type"]
ShowValue = Callable[[str, str], str]  # from a column's name and one of its values, to what a sentence may say


def as_it_is(name: str, value: str) -> str:
    """Show every value."""
    return value


@dataclass(frozen=True)
class NamesColumn:
    """Marks a field that names one column or several."""

    accepts: Callable[[Column], bool] = lambda column: True


ANY_COLUMN = NamesColumn()
NUMBER_COLUMN = NamesColumn(lambda column: column.is_number)
TIME_COLUMN = NamesColumn(lambda column: column.is_moment)
ORDERED_COLUMN = NamesColumn(lambda column: column.is_ordered)
TEXT_COLUMN = NamesColumn(lambda column: not column.is_ordered)


def labelled(label: str) -> Any:
    """Marks a field that the rule editor shows, under this label."""
    return pydantic.Field(title=label)


@dataclass(frozen=True)
class RepairContext:
    """What a repair may rely on."""

    usual: Mapping[str, float | str | None]  # each column's mean or most frequent value
    steps: Mapping[str, float]  # the smallest change that each ordered column can make
    fixed: frozenset[str] = frozenset()  # columns to leave alone, where a rule has the choice


@dataclass(frozen=True)
class Ordering:
    """The values of `column` rise along `by`, or down the rows, within each value of `within`."""

    column: str
    by: str | None
    within: str | None
    falling: bool

    @property
    def columns(self) -> list[str]:
        """Those that it names."""
        return [name for name in (self.column, self.by, self.within) if name]

    def row_order(self, table: Table) -> np.ndarray:
        """The order of whole rows in which `column` rises, or falls."""
        values = table.numbers(self.column)
        return np.argsort(-values if self.falling else values, kind="stable")

    @property
    def turned(self) -> "Ordering":
        """The same demand, made of `by`."""
        assert self.by
        return Ordering(self.by, self.column, self.within, self.falling)

    def sequence(self, table: Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows that it covers in its order, their groups, and their values, turned so that they should rise."""
        rows = np.flatnonzero(table.recorded(*self.columns))
        groups = pd.factorize(table.rows[self.within])[0][rows] if self.within else np.zeros(len(rows), int)
        values = table.numbers(self.column)[rows] * (-1 if self.falling else 1)
        order = np.lexsort((values, table.numbers(self.by)[rows], groups) if self.by else (groups,))
        return rows[order], groups[order], values[order]

    def sources(self, table: Table) -> np.ndarray:
        """For each row, the one whose value of `column` it must take."""
        rows, groups, values = self.sequence(table)
        sources = np.arange(len(table))
        sources[rows] = rows[np.lexsort((values, groups))]
        return sources


@frozen_by_keyword
class Rule:
    """A blank breaks no rule, except those that are about blanks.

    A kind of rule needs `describe` and `broken`. The other methods let it be found, and spare the engine from
    learning it.
    """

    title: ClassVar[str]  # in the rule editor
    family: ClassVar[Family]
    remedy: ClassVar[str] = "replaced"  # what `repair` does to a cell
    spans_rows: ClassVar[bool] = False  # it is about the rows of each value of `scope` together
    is_about_blanks: ClassVar[bool] = False  # it looks at whether `column` has a value, and not at the value

    rule: str = ""  # the name of its kind in a rules file
    column: str
    enabled: bool = True
    found: bool = False  # by TabStudio, as opposed to written by the analyst
    exceptions: float = 0.0  # the share of real rows that break it
    sentence: str = pydantic.Field("", exclude=True)  # what messages say, if that must not be all of `describe`

    # Describing and checking

    def describe(self, show: ShowValue) -> str:
        """The rule as a sentence, with each value of the table in it passed through `show`."""
        raise NotImplementedError

    def __str__(self) -> str:
        return self.sentence or self.describe(as_it_is)

    def broken(self, table: Table) -> np.ndarray:
        """True for each row that breaks the rule."""
        raise NotImplementedError

    @property
    def columns(self) -> list[str]:
        """The names in its fields, `column` first."""
        return [name for name, _ in self._named_columns()]

    def _named_columns(self) -> Iterator[tuple[str, NamesColumn]]:
        for option in options(type(self)):
            marker, value = option.marker(NamesColumn), getattr(self, option.name)
            if marker and value:
                yield from ((name, marker) for name in (value if option.is_repeated else [value]))

    def check(self, table: Table) -> None:
        """Refuse a rule that does not fit the table's columns."""
        for name, marker in self._named_columns():
            if name not in table:
                raise InputError(f'The rule “{self}” needs the column "{name}", which the table does not have.')
            if not marker.accepts(table.column(name)):
                raise InputError(f'The rule “{self}” does not apply to "{name}", of kind {table.column(name).kind}.')
        if len(set(self.columns)) < len(self.columns):
            raise InputError(f"The rule “{self}” names one column twice.")
        self.broken(table.take(slice(0)))

    def limit(self, limits: Limits) -> None:
        """State what the rule says about its columns' values, so that contradictions show before a row is drawn."""

    # Finding

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        """Rules that chance does not explain. Each is then checked on every row, and adds to `search.limits`."""
        yield from ()

    def completed(self, table: Table) -> Self:
        """The rule with what it has to look up in the real rows."""
        return self

    def pooled(self, name: str, pool: Callable[[str], str]) -> Self:
        """The rule for a table in which each label of the column `name` has been passed through `pool`."""
        return self

    def without_values_of(self, column: Column, table: Table) -> Self | None:
        """The found rule for a table in which `column` has none of its real values. None if it rests on them."""
        return None

    # Holding by construction

    def take_out(self, table: Table, limits: Limits) -> Iterator[Offer]:
        """Ways for the engine to learn less, or something else, so that the rule holds whatever it draws."""
        yield from ()

    def put_back(self, table: Table, wanted: np.ndarray) -> Table:
        """Set the cells that the rule offered to compute or override. `wanted` marks those that are to have a value."""
        return table

    def overridden(self, table: Table) -> np.ndarray:
        """The real cells of `column` that an offer to override keeps from the engine."""
        return np.zeros(len(table), bool)

    def snap(self, table: Table, name: str) -> Table:
        """Move the drawn values of an ordered column to the nearest ones that the rule allows."""
        return table

    # Holding by repair

    @property
    def repaired_column(self) -> str:
        """The one that `repair` changes unless it is fixed."""
        return self.column

    def repair(self, table: Table, broken: np.ndarray, context: RepairContext) -> Table:
        """Mend the `broken` rows as directly as possible. Another rule may then be broken."""
        return table

    @property
    def cause(self) -> str | None:
        """A column that `draw_causes` can choose so as to suit a given value of `column`."""
        return None

    def draw_causes(
        self, table: Table, rows: np.ndarray, counts: Mapping[str, int], rng: np.random.Generator
    ) -> pd.Series:
        """Values of `cause` under which the rule holds for `rows`. `counts` says how common each label is."""
        raise NotImplementedError

    def implied(self, table: Table, name: str) -> pd.Series | None:
        """The values that the other cells leave as the only choice for the column `name`, and blanks elsewhere."""
        return None

    # Holding across rows

    @property
    def group_column(self) -> str | None:
        """A column whose equal values mark rows that must agree on `column`."""
        return None

    @property
    def unique_columns(self) -> list[str]:
        """Columns whose values, taken together, no two rows may share."""
        return []

    @property
    def ordering(self) -> Ordering | None:
        """What the rule demands of the order of values."""
        return None

    @property
    def is_of_one_row(self) -> bool:
        """Whether a row can be checked as it is drawn, whatever its place among the others."""
        return not (self.ordering or self.spans_rows)

    @property
    def scope(self) -> str | None:
        """The column that tells apart the entities within which it holds."""
        return self.ordering.within if self.ordering else self.group_column

    @property
    def is_of_the_group(self) -> bool:
        """Whether `column` is one value for the whole entity, which is worked out from its rows."""
        return False

    def numbered(self, positions: np.ndarray) -> np.ndarray | None:
        """The values of `column`, if they follow from each row's position within its entity."""
        return None

    def leads(self, table: Table) -> np.ndarray:
        """True for the rows that it singles out in their entity, which are best drawn first."""
        return np.zeros(len(table), bool)
