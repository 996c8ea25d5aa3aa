"""The ways in which a table writes a point: in degrees, in the metres of a grid, or as text, and often in several."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.table.roles.points import coordinate_pairs, numbers_in, point_parts, units_a_degree
from tabstudio.table.table import Table

_LOOKED_AT = 5_000  # rows
_NO_POINT = (
    '"{}" has the role location, which needs a latitude beside a longitude, or both in one text such as "52.3731, '
    '4.8922". Give it another role, or leave it out.'
)


@dataclass(frozen=True)
class PointSpelling:
    """One way: in two columns of numbers, or in one of text."""

    columns: tuple[str, ...]
    decimals: int
    mapping: list[list[float]]  # (3, 2), from a point's two degrees and a 1 to the two numbers that are written
    around: tuple[str, ...] = ()  # in a text: what stands before, between and after the numbers

    @classmethod
    def fit(cls, table: Table, columns: tuple[str, ...]) -> "PointSpelling":
        """Of a text, only what most rows share is kept, and so no address that stands before the numbers."""
        around: tuple[str, ...] = ()
        if len(columns) == 1:
            parts = point_parts(table.rows[columns[0]].dropna().drop_duplicates().head(_LOOKED_AT)).dropna()
            if parts.empty:
                raise InputError(_NO_POINT.format(columns[0]))
            around = tuple(_shared(parts[part]) for part in ("before", "between", "after"))
        numbers = _numbers(table.where(table.recorded(*columns)).sample(_LOOKED_AT), columns).ravel()
        numbers = numbers[~np.isnan(numbers)]
        scale = units_a_degree(numbers)
        tried = range(3 if scale == 1 else 0, 8)
        fitting = (places for places in tried if (numbers.round(places) != numbers).sum() <= len(numbers) / 20)
        return cls(columns, next(fitting, 8), (scale * np.eye(3, 2)).tolist(), around)

    @property
    def degree_decimals(self) -> int:
        """How finely it gives a point, in decimals of a degree."""
        return self.decimals + round(np.log10(np.abs(self.mapping[:2]).max()))

    def read(self, table: Table) -> np.ndarray:
        """(rows, 2) degrees, with NaN where there is no point."""
        return (_numbers(table, self.columns) - self.mapping[2]) @ np.linalg.pinv(self.mapping[:2])

    def write(self, table: Table, points: np.ndarray, rows: np.ndarray) -> Table:
        """The table with these points in the cells of `rows` that are not blank."""
        numbers = (points @ self.mapping[:2] + self.mapping[2]).round(self.decimals)
        if len(self.columns) == 2:
            for name, values in zip(self.columns, numbers.T):
                table = table.put(name, values, rows & table.recorded(name))
            return table
        (name,), (before, between, after) = self.columns, self.around
        texts = [f"{before}{a:.{self.decimals}f}{between}{b:.{self.decimals}f}{after}" for a, b in numbers]
        return table.put(name, pd.Series(texts).mask(np.isnan(numbers).any(1)), rows & table.recorded(name))

    def as_echo_of(self, first: "PointSpelling", table: Table) -> "PointSpelling | None":
        """The spelling for the points of `first`, if it writes those again."""
        points, numbers = first.read(table), _numbers(table, self.columns)
        both = ~np.isnan(points + numbers).any(1)
        points, numbers = np.column_stack([points, np.ones(len(table))])[both], numbers[both]
        if not both.any():
            return None
        for mapping in (np.eye(3, 2), np.eye(3, 2)[:, ::-1]):
            if (np.abs(points @ mapping - numbers).max(1) < 1e-3).mean() > 0.8:
                return replace(self, mapping=mapping.tolist())
        mapping = np.linalg.lstsq(points, numbers)[0]
        errors, spread = np.median(np.abs(points @ mapping - numbers), 0), numbers.std(0)
        is_a_grid = self.mapping[0][0] > 1 and both.sum() >= 10 and (errors < spread / 30).all()
        return replace(self, mapping=mapping.tolist()) if is_a_grid else None


def _numbers(table: Table, columns: tuple[str, ...]) -> np.ndarray:
    if len(columns) == 2:
        return np.column_stack([table.numbers(name) for name in columns])
    return numbers_in(table.rows[columns[0]])


def _shared(texts: pd.Series) -> str:
    commonest = texts.mode()[0]
    if (texts == commonest).mean() > 0.8 and not re.search(r"\d", commonest):
        return commonest
    return texts.str.replace(r"[^()\[\]]", "", regex=True).mode()[0][-1:]


def find_spellings(table: Table) -> list[list[PointSpelling]]:
    """For each point that a row has, the ways in which it is written. The columns must have roles."""
    located = table.select(c for c in table.columns if c.role == "location" and table.recorded(c.name).any())
    pairs: list[tuple[str, ...]] = [*coordinate_pairs(located)]
    alone = [column for column in located.columns if not any(column.name in pair for pair in pairs)]
    for column in alone:
        if column.is_ordered:
            raise InputError(_NO_POINT.format(column.name))
    places: list[list[PointSpelling]] = []
    for columns in (*pairs, *((column.name,) for column in alone)):
        spelling = PointSpelling.fit(table, columns)
        sample = located.where(located.recorded(*columns)).sample(_LOOKED_AT)
        for place in places:
            if echo := spelling.as_echo_of(place[0], sample):
                place.append(echo)
                break
        else:
            places.append([spelling])
    return places
