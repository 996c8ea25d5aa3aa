"""Columns that hold a place on the map: a latitude beside a longitude, or both in one text."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from tabstudio.table.columns import Column
from tabstudio.table.roles.headings import Heading
from tabstudio.table.roles.vocabulary import COORDINATES, EASTINGS, LATITUDES, LONGITUDES, NORTHINGS
from tabstudio.table.table import Table

KILOMETRE = 0.01  # degrees, roughly
_DEGREES = r"-?\d{1,3}\.\d+"
_POINT = re.compile(
    rf"^(?P<before>.*?)(?<![\d.])(?P<first>{_DEGREES})(?P<between>[^\d.-]{{1,16}})"
    rf"(?P<second>{_DEGREES})(?P<after>\D*)$",
    re.DOTALL,
)
_X, _Y = frozenset({"x"}), frozenset({"y"})
_LOOKED_AT = 2_000


def are_precise(coordinates: np.ndarray) -> bool:
    """Whether they are given more finely than to a kilometre. Single precision leaves a trace that does not count."""
    steps = coordinates[~np.isnan(coordinates)] / units_a_degree(coordinates) / KILOMETRE
    return bool(len(steps) and (np.abs(steps - np.round(steps)) > 2e-3).mean() > 0.02)


def to_a_kilometre(coordinates: np.ndarray) -> np.ndarray:
    """Rounded so that they point to no home."""
    return coordinates.round(2 if units_a_degree(coordinates) == 1 else -3)


def point_parts(texts: pd.Series) -> pd.DataFrame:
    """Of each point that is written as text: what stands before, the first number, between, the second, and after."""
    return texts.str.extract(_POINT)


def numbers_in(texts: pd.Series) -> np.ndarray:
    """(rows, 2): the two numbers of each such point, or NaN."""
    return point_parts(texts)[["first", "second"]].astype(float).to_numpy()


def is_point_text(values: pd.Series) -> bool:
    """Such as "(52.3731, 4.8922)" or "POINT (4.8922 52.3731)", also after an address."""
    numbers = np.abs(numbers_in(values.head(_LOOKED_AT).astype("str").str.slice(-200)))
    is_on_earth = (numbers.min(1) <= 90) & (numbers.max(1) <= 180)
    return bool(is_on_earth.mean() > 0.6 and are_precise(numbers[is_on_earth].ravel()))


def coordinate_pairs(table: Table) -> list[tuple[str, str]]:
    """The names of each latitude and its longitude, however coarse, and then of each northing and its easting.

    Numbers whose role the analyst set to location, and whose names say nothing, pair up in their order.
    """
    numbers = [column for column in table.columns if column.is_number and column.role in (None, "location")]
    sides = [
        (_named(table, numbers, LATITUDES, 90), _named(table, numbers, LONGITUDES, 360)),
        (_named(table, numbers, _Y, 90), _named(table, numbers, _X, 360)),
        (_on_a_grid(table, numbers, NORTHINGS, _Y), _on_a_grid(table, numbers, EASTINGS, _X)),
    ]
    pairs = []
    for columns, partners in sides:
        for column in columns:
            if partners:
                partner = max(partners, key=lambda other: _shared_words(column, other))
                partners.remove(partner)
                pairs.append((column.name, partner.name))
    paired = {name for pair in pairs for name in pair}
    chosen = [column.name for column in numbers if column.role == "location" and column.name not in paired]
    return pairs + list(zip(chosen[::2], chosen[1::2]))


def _named(table: Table, columns: Sequence[Column], words: frozenset[str], limit: float) -> list[Column]:
    """Those whose name has one of the words, and whose values could be degrees."""
    found = []
    for column in columns:
        heading = Heading(column.name)
        is_glued = len(words) > 1 and heading.says(rf"\w{{3}}(?:{'|'.join(words)})$")  # as in pickuplat
        if not (heading.has(words) or is_glued):
            continue
        degrees = table.values(column.name).dropna()
        if len(degrees) and (degrees.abs() <= limit).mean() > 0.95:
            is_bare_letter = len(words) == 1 and not heading.has(COORDINATES)
            if not is_bare_letter or _lie_in_one_region(degrees):
                found.append(column)
    return found


def _on_a_grid(table: Table, columns: Sequence[Column], words: frozenset[str], letter: frozenset[str]) -> list[Column]:
    """Those that are named as the coordinates of a map's grid are, and whose values are too large for degrees."""
    headings = ((column, Heading(column.name)) for column in columns)
    named = (column for column, each in headings if each.has(words) or (each.has(letter) and each.has(COORDINATES)))
    return [column for column in named if units_a_degree(table.numbers(column.name)) > 1]


def units_a_degree(coordinates: np.ndarray) -> float:
    """1 for degrees. Larger numbers are taken for the metres of a grid."""
    known = np.abs(coordinates[~np.isnan(coordinates)])
    return 1_000 / KILOMETRE if len(known) and np.median(known) > 2_000 else 1


def _lie_in_one_region(degrees: pd.Series) -> bool:
    """As the X and Y of a city's open data do, and most other measurements do not."""
    low, high = degrees.quantile([0.05, 0.95])
    has_many_decimals = (degrees.round(4) != degrees).mean() > 0.5
    return bool(has_many_decimals and high - low < min(3, 0.1 * abs(high)))


def _shared_words(first: Column, second: Column) -> int:
    return len(set(Heading(first.name).words) & set(Heading(second.name).words))
