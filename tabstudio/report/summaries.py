"""Histories as rows of plain columns, which a detector or an attacker can compare."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tabstudio.report.tiers import Tie, Tiers, Walk, history_walk
from tabstudio.table.columns import Column
from tabstudio.table.table import Table
from tabstudio.wording import unused_name

MAX_COLUMNS = 30  # of a tier, that are summed up or followed from row to row

Feature = tuple[Column, np.ndarray | pd.Series]


def number(name: str, values: np.ndarray | pd.Series) -> Feature:
    """A feature that is worked out."""
    return Column(name, "number", role="plain"), np.asarray(values, float)


def features_of(cells: Table, prefix: str = "") -> Iterator[Feature]:
    """Each column as it is."""
    return ((replace(column, name=prefix + column.name), cells.rows[column.name]) for column in cells.columns)


def as_table(features: Iterable[Feature], count: int) -> Table:
    """Of `count` rows. A name that comes twice is numbered."""
    columns, cells = [], dict[str, Any]()
    for column, values in features:
        columns.append(replace(column, name=unused_name(column.name, cells)))
        cells[columns[-1].name] = values.array if isinstance(values, pd.Series) else values
    return Table(pd.DataFrame(cells, pd.RangeIndex(count)), tuple(columns))


def summary(tiers: Tiers, name: str) -> Table:
    """A row for each entity: its own cells, and what all the rows under it add up to."""
    return as_table([*features_of(tiers[name].cells), *_from_below(tiers, name)], len(tiers[name]))


def _from_below(tiers: Tiers, name: str) -> Iterator[Feature]:
    for child, tier in tiers.items():
        if tier.tie and tier.tie.parent == name:
            yield from _summed_up(tiers, child, tier.tie)


def _summed_up(tiers: Tiers, name: str, tie: Tie) -> Iterator[Feature]:
    """For each parent, figures about its rows in this tier, and the rows under them."""
    tier, count = tiers[name], len(tiers[tie.parent])
    walk = Walk.of(tier.cells, tie.rows, *([tier.cells.numbers(tier.time)] if tier.time else []))

    def each(values: np.ndarray | pd.Series, how: str) -> pd.Series:
        return pd.Series(values).groupby(walk.owners).agg(how).reindex(range(count))

    yield number(f"the number of {tier.nouns}", np.bincount(walk.owners, minlength=count))
    cells = tier.cells
    for column in cells.columns[:MAX_COLUMNS]:
        about = f"{column.name} of {tier.nouns}"
        values = cells.values(column.name).iloc[walk.rows].reset_index(drop=True)
        if column.is_ordered:
            for word, how in (("mean", "mean"), ("lowest", "min"), ("highest", "max")):
                yield number(f"the {word} {about}", each(values, how).round(9))
        else:
            yield replace(column, name=f"the first {about}"), each(values, "first")
            yield number(f"the variety in {about}", each(values, "nunique"))
        yield number(f"the change in {about}", each(np.abs(walk.changes(cells, column.name)), "mean").round(9))
    for column, below in _from_below(tiers, name):
        if column.is_ordered:
            yield number(f"{column.name}, on average", each(np.asarray(below)[walk.rows], "mean").round(9))


def steps(tiers: Tiers, name: str) -> Table:
    """Each row of a tier that has a parent, beside its parent's cells and its change from the row before."""
    tier, (walk, _) = tiers[name], history_walk(tiers, name)
    features = list(features_of(tier.cells))
    for column in tier.cells.columns[:MAX_COLUMNS]:
        changes = np.full(len(tier), np.nan)
        changes[walk.rows] = walk.changes(tier.cells, column.name)
        features.append(number(f"the change in {column.name}", changes))
    assert tier.tie
    parent = tiers[tier.tie.parent]
    parents = Table(parent.cells.rows.reindex(tier.parents), parent.cells.columns)
    features += features_of(parents, "its parent's ")
    return as_table(features, len(tier))
