"""What a row has to do with the row that it points to."""

import numpy as np
import pandas as pd

from tabstudio.rules.search import DIRTY, SURE
from tabstudio.table.columns import Column, parse_values
from tabstudio.table.information import explained_shares
from tabstudio.table.table import Table

_PROBED_ROWS = 5_000
_LEAST_BEARING = 0.02  # the share of a column's entropy that another explains


def copied_columns(table: Table, parents: Table) -> dict[str, str]:
    """The columns that repeat one of the parent's, as an invoice does its customer's address, each with that one."""
    table, parents = table.sample(_PROBED_ROWS), parents.sample(_PROBED_ROWS)
    shuffle, copies = np.random.default_rng(0).permutation(len(table)), {}
    for column in table.columns:
        own = table.values(column.name)
        for source in (other for other in parents.columns if other.is_ordered == column.is_ordered):
            theirs = parents.values(source.name)
            if _differ(own[:100], theirs[:100]).mean() <= 0.1:
                strays, by_chance = (_differ(own, each).sum() for each in (theirs, theirs.iloc[shuffle]))
                if by_chance >= SURE and strays <= DIRTY * by_chance:
                    copies[column.name] = source.name
                    break
    return copies


def _differ(first: pd.Series, second: pd.Series) -> np.ndarray:
    second = second.set_axis(first.index)
    return ((first != second) & (first.notna() | second.notna())).to_numpy(bool)


def telling_columns(parents: Table, table: Table, most: int) -> list[str]:
    """The parent's columns that say most about the row. A date counts if the row has one, which it may bound."""
    parents, table = (side.select(c for c in side.varied().columns if c.role == "plain") for side in (parents, table))
    if not parents.columns or not table.columns:
        return []
    columns = [Column(str(place), c.kind, role="plain") for place, c in enumerate((*parents.columns, *table.columns))]
    rows = pd.concat([parents.rows, table.rows], axis=1).set_axis([column.name for column in columns], axis=1)
    explained, count = explained_shares(Table(rows, tuple(columns)).sample(_PROBED_ROWS)), len(parents.columns)
    bearing = np.maximum(explained, explained.T)[:count, count:].max(1)
    has_a_date = any(column.is_time for column in table.columns)
    bearing += [2 * _LEAST_BEARING * (has_a_date and column.is_time) for column in parents.columns]
    return [parents.names[place] for place in np.argsort(-bearing)[:most] if bearing[place] > _LEAST_BEARING]


def values_as(column: Column, parent: Table, source: str, rows: np.ndarray) -> pd.Series:
    """A parent's cells at these positions, as `column` holds them. They are blank at a negative position."""
    theirs = parent.column(source)
    if theirs.kind == column.kind:
        values = parent.rows[source]
    elif not column.is_ordered:
        values = parent.texts(source)
    elif theirs.is_ordered:
        values = column.type.from_numbers(parent.numbers(source))
    else:
        texts = parent.texts(source).dropna()
        values = column.type.from_numbers(parse_values(column, texts.tolist()).to_numpy()).set_axis(texts.index)
    return values.reindex(rows).reset_index(drop=True)
