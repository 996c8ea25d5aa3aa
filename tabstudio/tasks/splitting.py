"""Propose how to hold rows out, and along which columns to look back, from a table's entities and time."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.features.settings import NO_ENTITY, Searching
from tabstudio.linked.finding import FEW_ENTITIES, find_structure
from tabstudio.system import shell_line
from tabstudio.table.roles import vocabulary
from tabstudio.table.roles.guessing import with_roles
from tabstudio.table.roles.headings import Heading
from tabstudio.table.table import Table
from tabstudio.table.times import time_names

ROWS_TO_LOOK_AT = 100_000  # the first ones, as a sample would thin out every entity
FEWEST_GROUPS = 10  # of which a fifth can be held out
FEWEST_TIMES = 10
ALIKE = 0.2  # the correlation of neighbours in time, from which on a random split flatters


@dataclass(frozen=True)
class ProposedSplit:
    """A way to hold rows out, and why a random split would do worse."""

    split: Literal["time", "group"]
    by: str
    reason: str
    alternative: str = ""


def propose_split(table: Table, target: str) -> ProposedSplit | None:
    """By entity where there are many, and else by time. None if the rows are independent."""
    table = table.take(slice(ROWS_TO_LOOK_AT))
    target = table.column(target).name
    structure = find_structure(table)
    time = structure.time if structure else _time_that_matters(table, target)
    if time == target:
        time = None
    if structure and structure.levels and not structure.is_series:
        level = structure.levels[0]
        if level.key != target and level.count >= (FEW_ENTITIES if time else FEWEST_GROUPS):
            reason = (
                f'Rows with the same "{level.key}" belong together. A random split flatters the score, as the model '
                "then meets them both in training and in the test."
            )
            forecast = (
                f'To judge a forecast for those already known, split by time on "{time}" instead.' if time else ""
            )
            return ProposedSplit("group", level.key, reason, forecast)
    if time is None:
        return None
    reason = (
        f'The rows follow one another in time, by "{time}". A random split flatters the score, as the model then '
        "learns from rows that come just before and after those it is tested on."
    )
    return ProposedSplit("time", time, reason)


def split_remarks(table: Table, target: str, split: str) -> list[str]:
    """What a command says, while it keeps to the split that it was given."""
    proposed = propose_split(table, target) if split == "random" else None
    if proposed is None:
        return []
    way_out = f"For a fair score, pass --split {proposed.split} --by {shell_line([proposed.by])}."
    return [f"{proposed.reason} {way_out} {proposed.alternative}".strip()]


def _time_that_matters(table: Table, target: str) -> str | None:
    """In a table with no other structure, the first date along which neighbouring rows have like targets."""
    known = table.where(table.recorded(target))
    values = known.values(target)
    if not table.column(target).is_ordered:
        values = values == values.mode().min()
    for name in _dates(table):
        rows = np.flatnonzero(known.recorded(name))
        shuffled = np.random.default_rng(0).permutation(rows)  # the file's order within a day says nothing of time
        ranks = pd.Series(values.to_numpy()[shuffled[np.argsort(known.numbers(name)[shuffled], kind="stable")]]).rank()
        varies = known.rows[name].nunique() >= FEWEST_TIMES and ranks[1:].nunique() > 1 and ranks[:-1].nunique() > 1
        if name != target and varies and ranks.autocorr() > max(ALIKE, 4 / len(ranks) ** 0.5):
            return name
    return None


def _dates(table: Table) -> list[str]:
    """Those that may say when a row happened, which a birthday does not."""
    names = time_names(with_roles(table.included()))
    return [name for name in names if table.column(name).is_time and not Heading(name).says(vocabulary.PAST)]


def propose_timeline(table: Table) -> tuple[tuple[str, ...], str | None]:
    """The entity's columns and the time, as far as the table shows them."""
    table = table.take(slice(ROWS_TO_LOOK_AT))
    structure = find_structure(table)
    entity = structure.levels[0].keys if structure and structure.levels else ()
    time = structure.time if structure else None
    return tuple(entity), time or next(iter(_dates(table)), None)


def with_timeline(settings: Searching, table: Table) -> Searching:
    """If the settings ask for earlier rows, with the entity and the time that they leave open."""
    if not settings.looks_back or (settings.entity and settings.time):
        return settings
    entity, time = propose_timeline(table)
    if not (settings.time or time):
        raise InputError("No column was found that says which rows are earlier. Name one with --time.")
    return replace(settings, entity=settings.entity or entity or (NO_ENTITY,), time=settings.time or time)
