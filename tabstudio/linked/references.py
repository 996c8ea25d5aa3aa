"""A link to a lookup is learned as a label, beside the lookup's columns that have a bearing on the row."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from tabstudio.linked.copies import copied_columns, telling_columns
from tabstudio.rules.base import Rule
from tabstudio.rules.lookups import Determines
from tabstudio.table.columns import Column
from tabstudio.table.database import BLANK, Link, key_index
from tabstudio.table.roles.guessing import with_roles
from tabstudio.table.table import Table, row_hashes
from tabstudio.wording import unused_name

_MAX_JOINED = 3


@dataclass(frozen=True)
class Reference:
    """How a table's rows choose among those of a lookup."""

    link: Link
    column: str  # in which they have its key as a label
    copies: dict[str, str]  # their columns that repeat one of the lookup's, as a line does its track's price
    joined: dict[str, str]  # further columns of the lookup, by the name that they have beside the row's

    @classmethod
    def added(cls, link: Link, table: Table, lookup: Table, rows: np.ndarray) -> tuple[Self, Table]:
        """And the table with its columns. `rows` are those of the lookup that it points to."""
        lookup = with_roles(lookup.included())
        plain = lookup.select(c for c in lookup.columns if c.role == "plain" and c.name not in link.parent_columns)
        seen = Table(plain.rows.reindex(rows).reset_index(drop=True), plain.columns)
        copies = copied_columns(table.select(c for c in table.columns if c.role == "plain"), seen)
        others = seen.select(column for column in seen.columns if column.name not in copies.values())
        rest = table.select(column for column in table.columns if column.name not in copies)
        joined = {f"{link.parent}.{name}": name for name in telling_columns(others, rest, _MAX_JOINED)}
        joined = {unused_name(name, table.names): source for name, source in joined.items()}
        reference = cls(link, unused_name(" and ".join(link.columns), table.names), copies, joined)
        labels = pd.Series(key_index(lookup, link.parent_columns)).reindex(rows).astype("str")
        table = table.with_column(Column(reference.column, "label", role="plain"), labels)
        for name, source in joined.items():
            table = table.with_column(replace(seen.column(source), name=name), seen.rows[source])
        return reference, table

    def rules(self, table: Table) -> list[Rule]:
        """The lookup settles these columns, however seldom a row repeats another's choice."""
        return [Determines(column=name, source=self.column, found=True).completed(table) for name in self.settled]

    @property
    def settled(self) -> list[str]:
        """The columns that follow from the choice."""
        return [*self.copies, *self.joined]

    def chosen(self, table: Table, lookup: Table, rng: np.random.Generator) -> np.ndarray:
        """The lookup's row for each drawn one. A label that stands for the rare ones gets any row that suits."""
        keys = key_index(lookup, self.link.parent_columns)
        places = pd.Series(np.arange(len(keys)), keys)[~keys.duplicated()]
        rows = table.rows[self.column].map(places)
        is_open = (rows.isna() & table.recorded(self.column)).to_numpy()
        if is_open.any():
            options = np.setdiff1d(places, rows.dropna()) if rows.nunique() < len(places) else places.to_numpy()
            rows[is_open] = self._suiting(table.where(is_open), lookup, rng.permutation(options), rng)
        return rows.fillna(BLANK).to_numpy(int)

    def _suiting(self, table: Table, lookup: Table, options: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """One of the options that has each row's copied values, or else any."""
        wanted = row_hashes(pd.DataFrame({name: table.values(name) for name in self.copies}, table.rows.index))
        offered = pd.DataFrame({name: lookup.values(source) for name, source in self.copies.items()}, lookup.rows.index)
        offers = row_hashes(offered)[options]
        order = np.argsort(offers, kind="stable")
        first, end = (np.searchsorted(offers[order], wanted, side) for side in ("left", "right"))
        first, end = np.where(end > first, first, 0), np.where(end > first, end, len(options))
        return options[order[rng.integers(first, end)]]
