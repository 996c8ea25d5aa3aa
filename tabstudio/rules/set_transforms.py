"""Transforms for a set of columns: a label and its parents, the parts of a total, or flags of which one is on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from tabstudio.rules.apportioning import to_total
from tabstudio.rules.catalogues import Catalogue
from tabstudio.rules.transforms import Direct, Part, Transform, label_part, number_part, part_name
from tabstudio.table.columns import Column, parse_value
from tabstudio.table.table import Table

_PLACE = "place in its list"


@dataclass(frozen=True, kw_only=True)
class Ranked(Transform):
    """Model a label by its place in a catalogue. Its parents are drawn first, even those that it determines."""

    rank = -1
    transform: Literal["ranked"] = "ranked"
    catalogue: Catalogue

    @property
    def needs(self) -> tuple[str, ...]:
        return self.catalogue.parents

    def split(self, column: Column, table: Table) -> list[Part]:
        return [number_part(column, _PLACE, self.catalogue.ranks(table))]

    def join(self, column: Column, drawn: Table, done: Table) -> pd.Series | np.ndarray:
        parts = (part_name(replace(column, name=name), _PLACE) for name in (column.name, *self.needs[-1:]))
        ranks = [drawn.numbers(part) for part in parts if part in drawn]
        return self.catalogue.labels(done, ranks[0], ranks[-1])

    def with_needs(self, given: Table, rng: np.random.Generator) -> Table:
        return self.catalogue.with_parents(given, rng)

    def lacks_needs(self, table: Table) -> np.ndarray:
        return self.catalogue.is_unlisted(table)


@dataclass(frozen=True, kw_only=True)
class Portion(Transform):
    """Model each part of a total as it is, and scale the drawn parts to that total."""

    transform: Literal["portion"] = "portion"
    parts: tuple[str, ...]
    total: float
    step: float  # the parts are rounded to it so that their sum stays, unless it is 0

    def split(self, column: Column, table: Table) -> list[Part]:
        return Direct().split(column, table)

    def join(self, column: Column, drawn: Table, done: Table) -> pd.Series | np.ndarray:
        return drawn.values(column.name)

    def adjusted(self, drawn: Table) -> Table:
        if all(name in drawn for name in self.parts):  # unless another rule has taken one out
            values = np.column_stack([drawn.numbers(name) for name in self.parts])
            for name, scaled in zip(self.parts, to_total(values, self.total, self.step).T):
                drawn = drawn.put(name, scaled)
        return drawn


@dataclass(frozen=True, kw_only=True)
class Choice(Transform):
    """Model a set of flags as one label, which says which of them is on."""

    transform: Literal["choice"] = "choice"
    flags: tuple[str, ...]
    on: str
    off: str | None

    def split(self, column: Column, table: Table) -> list[Part]:
        is_known = table.recorded(column.name) | (self.off is None)
        return [label_part(column, "recorded", is_known.astype(float))]

    def shared_parts(self, table: Table) -> list[Part]:
        is_on, is_known = flag_states(table, self.flags, self.on, self.off)
        chosen = np.select([is_on.any(1), is_known.all(1)], [is_on.argmax(1), -1], np.nan)
        return [label_part(table.column(self.flags[0]), "choice", chosen)]

    def join(self, column: Column, drawn: Table, done: Table) -> pd.Series | np.ndarray:
        chosen = drawn.rows[part_name(replace(column, name=self.flags[0]), "choice")]
        is_on = (chosen == str(self.flags.index(column.name))).to_numpy()
        is_recorded = (drawn.rows[part_name(column, "recorded")] == "1").to_numpy()
        states = pd.Series([None if text is None else parse_value(column, text) for text in (self.off, self.on)])
        values = states.astype(float if column.is_ordered else "str").take(is_on.astype(int))
        return values.reset_index(drop=True).where(is_recorded)


def flag_states(table: Table, flags: Sequence[str], on: str, off: str | None) -> tuple[np.ndarray, np.ndarray]:
    """(rows, flags): which are on, and which are known. With no value for `off`, a blank is known to be off."""
    is_on = np.column_stack([table.values(name) == parse_value(table.column(name), on) for name in flags])
    return is_on, table.rows[list(flags)].notna().to_numpy() | (off is None)
