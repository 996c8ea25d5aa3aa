"""Points on the map. A real one is known only by a square around it, and a new one is drawn anywhere in a square."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from tabstudio.privacy.hashing import HashSet
from tabstudio.privacy.spellings import PointSpelling
from tabstudio.privacy.subjects import CROWD, Subjects
from tabstudio.table.columns import Column
from tabstudio.table.roles import vocabulary
from tabstudio.table.roles.headings import Heading
from tabstudio.table.roles.points import KILOMETRE
from tabstudio.table.table import Table, row_hashes

HALVINGS = 3  # of a square, for as long as five subjects' points remain in it: down to about 140 m
CLEARANCE = 0.0002  # degrees, about 20 m, that a new point keeps from every real one where there is room
TRIES_FOR_CLEARANCE, TRIES_IN_ITS_SQUARE, TRIES = 8, 12, 24
_NEIGHBOURS = np.array([(north, east) for north in (-1, 0, 1) for east in (-1, 0, 1)])
_LOOKED_AT = 20_000  # points


@dataclass(frozen=True)
class Place:
    """Where one point of a row may lie. The engine draws it roughly, and it is then moved into a square."""

    spellings: tuple[PointSpelling, ...]
    squares: list[list[float]]  # the two coordinates of its centre, its side, and its number of rows
    areas: dict[str, list[str | None]]  # each square's town, postcode and so on; the finest of these columns first

    @classmethod
    def fit(cls, table: Table, spellings: list[PointSpelling], subjects: Subjects) -> "Place":
        """A square is a kilometre wide, and smaller where many subjects are."""
        points = spellings[0].read(table)
        rows = np.flatnonzero(~np.isnan(points).any(1))
        table, points, subjects = table.take(rows), points[rows], subjects.take(rows)
        sites = pd.factorize(_hashes(points))[0]
        sides = _sides(points, Subjects([], [sites, *subjects.codes]), 10.0 ** (1 - spellings[0].degree_decimals))
        centres = (np.floor(points / sides[:, None]) + 0.5) * sides[:, None]
        names = sorted(_area_names(table, points, sites), key=lambda name: -table.rows[name].nunique())
        squares = pd.DataFrame(np.column_stack([centres, sides]).round(8))
        squares = pd.concat([squares, *(table.texts(name) for name in names)], axis=1, ignore_index=True)
        squares = squares.groupby(list(squares), dropna=False).size().reset_index(name="rows")
        labels = squares.iloc[:, 3:-1].astype(object)
        areas = dict(zip(names, labels.where(labels.notna(), None).T.to_numpy().tolist()))
        return cls(tuple(spellings), squares[[0, 1, 2, "rows"]].to_numpy(float).tolist(), areas)

    @property
    def names(self) -> list[str]:
        """Of the columns that hold the point."""
        return [name for spelling in self.spellings for name in spelling.columns]

    @property
    def key(self) -> str:
        """Of its `marks` in a fit."""
        return f"near {self.names[0]}"

    def marks(self, table: Table) -> np.ndarray:
        """Hashes by which a new point is known to be one of the table's, or to lie beside one."""
        points = self.spellings[0].read(table)
        points = points[~np.isnan(points).any(1)]
        return np.unique(np.append(self._exact_marks(points), _hashes(np.floor(points / CLEARANCE))))

    def _exact_marks(self, points: np.ndarray) -> np.ndarray:
        return _hashes(points.round(self.spellings[0].degree_decimals))

    def moved(self, table: Table, given: Table | None, real: HashSet, rng: np.random.Generator) -> Table:
        """With each drawn point in a square of its row's own area, away from the `real` marks."""
        points = self.spellings[0].read(table)
        is_open = np.ones(len(table), bool)
        for spelling in reversed(self.spellings) if given else ():
            assert given
            is_given = given.recorded(*spelling.columns)
            points[is_given], is_open = spelling.read(given)[is_given], is_open & ~is_given
        rows = np.flatnonzero(is_open & ~np.isnan(points).any(1))
        squares = self._nearest_squares(table.take(rows), points[rows], rng)
        points[rows] = self._drawn_within(self._squares[squares], real, rng)
        for spelling in self.spellings:
            is_given = given.recorded(*spelling.columns) if given else np.zeros(len(table), bool)
            table = spelling.write(table, points, ~is_given)
        return table

    @cached_property
    def _squares(self) -> np.ndarray:
        return np.array(self.squares)

    @cached_property
    def _squares_by_area(self) -> list[dict[str, np.ndarray]]:
        return [pd.Series(labels).groupby(pd.Series(labels)).indices for labels in self.areas.values()]

    def _nearest_squares(self, table: Table, points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """A point that was drawn outside its area says nothing about where in it to go."""
        chosen = np.zeros(len(table), int)
        for rows, options in self._rows_by_area(table):
            centres, weights = self._squares[options, :2], self._squares[options, 3]
            is_inside = (points[rows] > centres.min(0) - KILOMETRE) & (points[rows] < centres.max(0) + KILOMETRE)
            inside, outside = rows[is_inside.all(1)], rows[~is_inside.all(1)]
            if len(inside):
                chosen[inside] = options[KDTree(centres).query(points[inside])[1]]
            if len(outside):
                chosen[outside] = rng.choice(options, len(outside), p=weights / weights.sum())
        return chosen

    def _rows_by_area(self, table: Table) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Rows with the same areas, and the squares in them. Where the areas disagree, the finest decides."""
        labels = [table.texts(name).to_numpy() for name in self.areas]
        combinations = pd.Series(row_hashes(table.rows[list(self.areas)]))
        for rows in combinations.groupby(combinations).indices.values():
            options = None
            for squares_by_label, column in zip(self._squares_by_area, labels):
                squares = squares_by_label.get(column[rows[0]])
                if squares is not None and options is not None:
                    squares = options[squares[np.searchsorted(squares, options) % len(squares)] == options]
                if squares is not None and len(squares):
                    options = squares
            yield np.asarray(rows), np.arange(len(self.squares)) if options is None else options

    def _drawn_within(self, squares: np.ndarray, real: HashSet, rng: np.random.Generator) -> np.ndarray:
        """Where real points lie thick, a new one may be close to one. Where they fill the square, it grows."""
        points, pending = np.zeros((len(squares), 2)), np.arange(len(squares))
        for attempt in range(TRIES):
            growth = 1.5 ** max(0, attempt - TRIES_IN_ITS_SQUARE)
            offsets = rng.uniform(-0.5, 0.5, (len(pending), 2)) * squares[pending, 2:3] * growth
            points[pending] = drawn = (squares[pending, :2] + offsets).round(self.spellings[0].degree_decimals)
            is_taken = real.has(self._exact_marks(drawn))
            if attempt < TRIES_FOR_CLEARANCE:
                around = np.floor(drawn / CLEARANCE)[:, None] + _NEIGHBOURS
                is_taken |= real.has(_hashes(around.reshape(-1, 2))).reshape(-1, len(_NEIGHBOURS)).any(1)
            pending = pending[is_taken]
            if not len(pending):
                break
        return points


def _hashes(points: np.ndarray) -> np.ndarray:
    return row_hashes(pd.DataFrame(points + 0.0))  # adding zero turns -0.0 into 0.0


def _sides(points: np.ndarray, subjects: Subjects, smallest: float) -> np.ndarray:
    """For each point, the side of the smallest square around it that five subjects share, or else a kilometre."""
    sides = np.full(len(points), KILOMETRE)
    for side in KILOMETRE / 2 ** np.arange(1, HALVINGS + 1):
        if side >= smallest:
            squares, distinct = pd.factorize(_hashes(np.floor(points / side)))
            sides[subjects.holders(squares, len(distinct))[squares] >= CROWD] = side
    return sides


def _area_names(table: Table, points: np.ndarray, sites: np.ndarray) -> Iterator[str]:
    """The columns whose equal values mark points that lie near each other."""
    rows = np.random.default_rng(0).permutation(np.unique(sites, return_index=True)[1])[:_LOOKED_AT]
    if len(rows) < 2:
        return
    usual_distance = np.median(np.hypot(*np.diff(points[rows], axis=0).T))
    for column in filter(_may_be_an_area, table.columns):
        labels = pd.factorize(table.rows[column.name].iloc[rows])[0]
        order = np.argsort(labels, kind="stable")
        is_alike = (np.diff(labels[order]) == 0) & (labels[order][1:] >= 0)
        distances = np.hypot(*np.diff(points[rows][order], axis=0).T)[is_alike]
        if len(distances) < 10:
            is_area = Heading(column.name).noun in vocabulary.AREAS
        else:
            is_area = np.median(distances) < usual_distance / 2
        if is_area:
            yield column.name


def _may_be_an_area(column: Column) -> bool:
    return column.role == "plain" and (column.is_label or Heading(column.name).noun in vocabulary.AREAS)
