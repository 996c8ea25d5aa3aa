"""Series as baselines and shocks. The engine learns the shocks, and new shocks make a new path."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from tabstudio.linked.calendars import Calendar
from tabstudio.linked.seasons import Baseline, terms
from tabstudio.privacy.subjects import CROWD
from tabstudio.table.columns import Column, from_numbers
from tabstudio.table.table import Table

_FEWEST_VALUES = 12
_SPIKE = 0.4  # a column with one value in so many rows is no path
_MOST_LEFT = 0.75  # of a column's variance, once its baseline or its last value is known
_MAX_OTHERS, _MAX_TERMS = 8, 8
_MAX_MIXED = 2_000  # series that are made to move together
_SEASONS = {"daily": 7, "weekdays only": 5, "monthly": 12, "quarterly": 4, "hourly": 24, "weekly": 52}


@dataclass(frozen=True)
class Path:
    """One column: its distance from the baseline follows from earlier distances, and a shock."""

    column: Column
    is_log: bool
    low: float
    high: float
    baseline: Baseline
    terms: list[tuple[int, int, float]]  # the place of a path, how many ticks back, and the weight
    scales: list[float]  # of each series' shocks
    factors: list[list[float]]  # (series, factors): the shocks' correlations are their products, and 1 for each itself

    def linked(self, values: np.ndarray) -> np.ndarray:
        """On the scale on which its parts add up."""
        return np.log(values) if self.is_log else values

    def mixing(self, power: float) -> np.ndarray:
        """A power of the correlations between series. A half turns independent shocks into the real ones."""
        factors = np.array(self.factors)
        correlations = factors @ factors.T
        np.fill_diagonal(correlations, 1)
        sizes, directions = np.linalg.eigh(correlations)
        return directions * np.maximum(sizes, 1e-3) ** power @ directions.T


@dataclass(frozen=True)
class Grid:
    """Rows as cells of (series, ticks), where the ticks are those that any row has."""

    series: np.ndarray
    places: np.ndarray
    ticks: np.ndarray
    count: int

    @classmethod
    def of(cls, series: np.ndarray, ticks: np.ndarray, count: int) -> Self:
        """For rows of `count` series."""
        distinct, places = np.unique(ticks, return_inverse=True)
        return cls(series, places, distinct, count)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """Blank where there is no row."""
        grid = np.full((self.count, len(self.ticks)), np.nan)
        grid[self.series, self.places] = values
        return grid

    def gathered(self, grid: np.ndarray) -> np.ndarray:
        """The inverse of `spread`."""
        return grid[self.series, self.places]


@dataclass(frozen=True)
class Paths:
    """The columns of a table that time has a hold on."""

    paths: list[Path]
    last: float  # the tick at which the real period ends

    @classmethod
    def fit(cls, table: Table, grid: Grid, calendar: Calendar) -> tuple[Self, Table]:
        """And the table with each path's shocks in its place."""
        blocks = terms(calendar, grid.ticks, calendar.last)
        found = list(_with_baselines(table, grid, blocks))
        distances = np.array([distance for _, distance in found])
        paths = []
        for place, (path, distance) in enumerate(found):
            chosen = _chosen_terms(distances, place, _SEASONS.get(calendar.name))
            shocks = distance - sum(weight * _lagged(distances[other], lag) for other, lag, weight in chosen)
            scales = np.nan_to_num(pd.DataFrame(shocks.T**2).mean().to_numpy() ** 0.5)
            scales[~(np.nanmax(np.abs(np.nan_to_num(distance)), 1) > 1e-9 * (1 + abs(path.linked(path.high))))] = 0  # type: ignore[arg-type]
            shocks = shocks / np.where(scales > 0, scales, 1)[:, None]
            path = replace(path, terms=chosen, scales=scales.tolist(), factors=_factors(shocks[scales > 0], scales > 0))
            if path.factors:
                shocks = np.where(np.isnan(shocks), np.nan, path.mixing(-0.5) @ np.nan_to_num(shocks))
            table = table.with_column(Column(path.column.name, "number"), grid.gathered(shocks))
            paths.append(path)
        return cls(paths, calendar.last), table

    def blended(self, rng: np.random.Generator) -> "Paths":
        """For series that are subjects: each new one is a blend of several real ones, and so nobody's."""
        count = len(self.paths[0].scales) if self.paths else 0
        shares = np.zeros((count, count))
        for row in shares:
            row[rng.permutation(count)[:CROWD]] = rng.dirichlet(np.ones(min(count, CROWD)))

        def blend(path: Path) -> Path:
            baseline = replace(path.baseline, weights=(shares @ path.baseline.weights).tolist())
            factors = (shares @ path.factors).tolist() if path.factors else []
            return replace(path, baseline=baseline, scales=(shares @ path.scales).tolist(), factors=factors)

        return replace(self, paths=list(map(blend, self.paths)))

    def restored(self, rows: pd.DataFrame, grid: Grid, calendar: Calendar) -> pd.DataFrame:
        """The rows with paths in place of their shocks. A path that meets the end of the real range turns back."""
        if not self.paths:
            return rows
        from tabstudio.linked.recursion import follow

        blocks = terms(calendar, grid.ticks, self.last)
        drawn = np.array([grid.spread(rows[path.column.name].to_numpy(float)) for path in self.paths])
        distances = np.nan_to_num(drawn)
        for path, shocks in zip(self.paths, distances):
            shocks[:] = (path.mixing(0.5) @ shocks if path.factors else shocks) * np.array(path.scales)[:, None]
        baselines = np.array([path.baseline.at(blocks) for path in self.paths])
        ends = np.array([path.linked(np.array([path.low, path.high])) for path in self.paths])
        flat = np.array([(place, *term) for place, path in enumerate(self.paths) for term in path.terms]).reshape(-1, 4)
        is_moving = np.array([path.scales for path in self.paths]) > 0
        follow(distances, baselines, ends, flat[:, :3].astype(np.int64), flat[:, 3].astype(float), is_moving)
        for path, values, shocks in zip(self.paths, baselines + distances, drawn):
            values = np.clip(np.exp(values) if path.is_log else values, path.low, path.high)
            values = grid.gathered(np.where(np.isnan(shocks), np.nan, values.round(12)))
            rows = rows.assign(**{path.column.name: from_numbers(values, path.column).array})
        return rows


def _with_baselines(table: Table, grid: Grid, blocks: dict[str, np.ndarray]) -> Iterator[tuple[Path, np.ndarray]]:
    """Each column that is a path, with no terms yet, and its distances from its baseline."""
    for column in (column for column in table.columns if column.is_ordered):
        values = grid.spread(table.numbers(column.name))
        is_moving = np.fmax.reduce(values, 1) > np.fmin.reduce(values, 1)
        counts = pd.Series(values[is_moving].ravel()).value_counts(normalize=True)
        if len(counts) < _FEWEST_VALUES or counts.iloc[0] > _SPIKE:
            continue
        low, high = float(np.nanmin(values)), float(np.nanmax(values))
        baseline, is_log = Baseline.on_the_better_scale(values[is_moving], blocks)
        values = np.log(values) if is_log else values
        baseline = _with_still_series(baseline, values, is_moving)
        distances = values - baseline.at(blocks)
        before, after = (pd.DataFrame(each[is_moving].T) for each in (values, distances))
        if min((after.var() / before.var()).mean(), (after.diff().var() / before.var()).mean()) < _MOST_LEFT:
            yield Path(column, is_log, low, high, baseline, [], [], []), distances


def _with_still_series(baseline: Baseline, values: np.ndarray, is_moving: np.ndarray) -> Baseline:
    """A series that never moves has a level and no more."""
    weights = np.zeros((len(values), len(baseline.weights[0])))
    weights[:, 0] = np.nan_to_num(np.fmax.reduce(values, 1))
    weights[is_moving] = baseline.weights
    return replace(baseline, weights=weights.tolist())


def _lagged(distances: np.ndarray, lag: int) -> np.ndarray:
    """Where there was no value, the one before it stands in, and at first the baseline."""
    return pd.DataFrame(distances.T).ffill().shift(lag).fillna(0).to_numpy().T


def _chosen_terms(distances: np.ndarray, place: int, season: int | None) -> list[tuple[int, int, float]]:
    """One at a time, for as long as Schwarz's criterion improves. Each series counts alike, whatever its size."""
    own = distances[place]
    sizes = pd.DataFrame(own.T).diff().std().to_numpy()
    is_used = ~np.isnan(own) & (sizes > 1e-9 * np.nanmax(sizes))[:, None]
    is_used &= (~np.isnan(own)).cumsum(1) > 1
    weights = 1 / np.broadcast_to(sizes[:, None], own.shape)[is_used]
    target = own[is_used] * weights
    likeness = [abs(np.nan_to_num(pd.Series(own[is_used]).corr(pd.Series(other[is_used])))) for other in distances]
    others = [int(other) for other in np.argsort(likeness)[::-1] if other != place][:_MAX_OTHERS]
    options = [(place, lag) for lag in (1, 2, 3, *((season, season + 1) if season else ()))]
    options += [(other, lag) for other in others for lag in ((0, 1) if other < place else (1,))]
    inputs = np.array([_lagged(distances[other], lag)[is_used] * weights for other, lag in options])
    gram, products, count = inputs @ inputs.T, inputs @ target, len(target)

    def fitted(chosen: list[int]) -> tuple[float, np.ndarray]:
        solution = np.linalg.lstsq(gram[np.ix_(chosen, chosen)], products[chosen], rcond=1e-10)[0]
        error = max(target @ target - solution @ products[chosen], 1e-12 * count)
        return count * np.log(error) + 2 * len(chosen) * np.log(count), solution

    chosen: list[int] = []
    while len(chosen) < min(_MAX_TERMS, len(options)):
        best = min((n for n in range(len(options)) if n not in chosen), key=lambda n: fitted([*chosen, n])[0])
        if fitted([*chosen, best])[0] >= fitted(chosen)[0]:
            break
        chosen.append(best)
    return [(*options[number], float(weight)) for number, weight in zip(chosen, fitted(chosen)[1])]


def _factors(shocks: np.ndarray, is_moving: np.ndarray) -> list[list[float]]:
    """The directions in which the series move together more than chance would have it. None if there are none."""
    count, length = shocks.shape
    if not 1 < count <= _MAX_MIXED:
        return []
    correlations = pd.DataFrame(shocks.T).corr(min_periods=5).fillna(0).to_numpy(copy=True)
    np.fill_diagonal(correlations, 1)
    sizes = np.linalg.eigvalsh(correlations)
    if sizes[-1] <= (1 + (count / length) ** 0.5) ** 2:
        return []
    # Few series have enough ticks for every direction. Of many, only the strong ones are more than noise.
    rank = count if length > 20 * count else int((sizes > (1 + (count / length) ** 0.5) ** 2).sum())
    sizes, directions = np.linalg.eigh(correlations)
    factors = np.zeros((len(is_moving), rank))
    factors[is_moving] = (
        directions[:, -rank:] * np.maximum(sizes[-rank:] - (sizes[:-rank].mean() if rank < count else 0), 0) ** 0.5
    )
    return factors.tolist()
