"""Groups of rows by one column: in which a column pushes the prediction most, and in which the model does worst."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from tabstudio.explaining.outcome import Outcome
from tabstudio.model import scoring
from tabstudio.table.columns import as_text, from_numbers
from tabstudio.table.roles.guessing import guess_roles
from tabstudio.table.table import Table

FEWEST_ROWS = 20  # in a segment that is named
RANGES = 5
WEAK_ERRORS = 3  # standard errors by which a segment's loss must exceed that of all rows
MOST_WEAK_SPOTS = 6


@dataclass(frozen=True)
class Driver:
    """How much one column moves the predictions."""

    column: str
    size: float  # the mean size of its effect, in the outcome's unit
    raises: str = ""  # the segment in which it raises the outcome most, with the mean effect there
    lowers: str = ""


@dataclass(frozen=True)
class Drivers:
    """What matters to the model, the largest first."""

    outcome: str
    unit: str
    columns: list[Driver]


class WeakSpot(NamedTuple):
    """A segment in which the model does worse than in the others."""

    segment: str
    rows: int
    loss: float


def segments(table: Table, name: str) -> pd.Series:
    """Each row's segment in words, or a blank if it is too small to name. No range ends at an extreme value."""
    column = table.column(name)
    if column.is_ordered and table.rows[name].nunique() > 2 * RANGES:
        numbers = table.numbers(name)
        edges = np.unique(np.nanquantile(numbers, np.arange(1, RANGES) / RANGES, method="nearest"))
        ends = as_text(from_numbers(edges, column), column).tolist()
        inner = [f"over {low}, up to {high}" for low, high in pairwise(ends)]
        ranges = np.array([f"{name} {words}" for words in (f"up to {ends[0]}", *inner, f"over {ends[-1]}")], object)
        names = pd.Series(ranges[np.searchsorted(edges, numbers)], dtype="str").where(table.recorded(name))
    else:
        names = f"{name} = " + table.texts(name)
    names = names.fillna(f"{name} is blank")
    return names.where(names.map(names.value_counts()) >= FEWEST_ROWS)


def _nameable(table: Table) -> list[str]:
    """The columns whose values point to nobody."""
    guesses = guess_roles(table)
    return [name for name in table.varied().names if guesses[name].role == "plain"]


def find_drivers(table: Table, effects: pd.DataFrame, outcome: Outcome) -> Drivers:
    """From the effects of the table's cells. The chance of each row's own label has no direction to tell."""
    has_direction = outcome.label is not None or not outcome.target.is_label
    nameable = _nameable(table) if has_direction else []
    drivers = []
    for name, size in effects.abs().mean().sort_values(ascending=False).items():
        means = effects[name].groupby(segments(table, name)).mean() if name in nameable else pd.Series(dtype=float)
        raises, lowers = (
            "".join(f"{segment} ({outcome.change_in_words(mean)})" for segment, mean in extreme.items())
            for extreme in (means[means > size / 4].nlargest(1), means[means < -size / 4].nsmallest(1))
        )
        drivers.append(Driver(name, float(outcome.shown_changes(size)), raises, lowers))
    return Drivers(outcome.name, outcome.unit, drivers)


def find_weak_spots(table: Table, target: str, predicted: pd.DataFrame) -> list[WeakSpot]:
    """The worst first, and at most one for each column."""
    found = sorted(_weak_spots(table, target, predicted), key=lambda spot: -spot.loss)
    return found[:MOST_WEAK_SPOTS]


def _weak_spots(table: Table, target: str, predicted: pd.DataFrame) -> Iterator[WeakSpot]:
    truth = table.rows[target]
    losses = pd.Series(scoring.row_losses(truth, predicted))
    loss = next(iter(scoring.measures(truth, predicted).values()))
    for name in _nameable(table):
        if name == target:
            continue
        names = segments(table, name)
        figures = losses.groupby(names).agg(["mean", "size"])
        margins = WEAK_ERRORS * losses.std() * np.sqrt(1 / figures["size"] - 1 / len(losses))
        for segment in figures["mean"][figures["mean"] > losses.mean() + margins].nlargest(1).index:
            is_inside = (names == segment).to_numpy(float)
            yield WeakSpot(segment, int(is_inside.sum()), loss(is_inside))
