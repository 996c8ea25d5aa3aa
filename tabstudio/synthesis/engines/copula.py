"""A Gaussian copula over the columns' own distributions."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Discriminator
from scipy.special import ndtr, ndtri

from tabstudio.progress import Progress
from tabstudio.storage import documents, formats
from tabstudio.synthesis.engines.base import Engine
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.table.bins import Bins, NumberBins, fit_bins
from tabstudio.table.columns import Column, from_numbers
from tabstudio.table.kinds.base import as_numbers
from tabstudio.table.table import Table

SWEEPS = 12


@dataclass(frozen=True)
class Axis:
    """One latent normal: a column's value, or whether it is blank. `order` lays its classes along the axis."""

    column: int
    counts: list[int]
    order: list[int]
    is_blank: bool = False

    def intervals(self, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each class's stretch of 0 to 1. A class that the axis does not have could be anywhere."""
        ends = np.append(0, np.cumsum(np.array(self.counts)[self.order])) / max(sum(self.counts), 1)
        known = (classes >= 0) & (classes < len(self.order))
        place = np.argsort(self.order)[np.where(known, classes, 0)]
        return np.where(known, ends[place], 0), np.where(known, ends[place + 1], 1)

    def classes(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The class at each share, and how far through that class it lies."""
        ends = np.append(0, np.cumsum(np.array(self.counts)[self.order])) / max(sum(self.counts), 1)
        place = np.clip(np.searchsorted(ends, shares, side="right") - 1, 0, len(self.order) - 1)
        return np.array(self.order)[place], (shares - ends[place]) / np.maximum(np.diff(ends)[place], 1e-12)


def _normal_between(low: np.ndarray, high: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return ndtri(np.clip(low + (high - low) * rng.random(low.shape), 1e-9, 1 - 1e-9))


def _correlation(latent: np.ndarray) -> np.ndarray:
    """Shrunk a little, so that it can be inverted with few rows."""
    shrink = min(0.5, 1e-4 + latent.shape[1] / len(latent) / 4)
    return (1 - shrink) * np.atleast_2d(np.corrcoef(latent.T)) + shrink * np.eye(latent.shape[1])


def _sweep(
    latent: np.ndarray, correlation: np.ndarray, low: np.ndarray, high: np.ndarray, rng: np.random.Generator
) -> None:
    """Redraw each latent value given the others, inside its class. Plain ranks understate the ties of few classes."""
    precision = np.linalg.inv(correlation)
    for n in range(latent.shape[1]):
        spread, mean = precision[n, n] ** -0.5, latent[:, n] - latent @ precision[n] / precision[n, n]
        a, b = ndtri(low[:, n]), ndtri(high[:, n])
        drawn = mean + spread * _normal_between(ndtr((a - mean) / spread), ndtr((b - mean) / spread), rng)
        latent[:, n] = np.clip(np.clip(drawn, a, b), -6, 6)


@dataclass(frozen=True)
class Copula(Engine):
    columns: tuple[Column, ...]
    bins: tuple[Annotated[Bins, Discriminator("type")], ...]
    axes: tuple[Axis, ...]
    correlation: list[list[float]]

    @classmethod
    def fit(cls, table: Table, settings: Fitting, progress: Progress) -> Self:
        rng = np.random.default_rng(settings.seed)
        bins = tuple(fit_bins(column, table.rows[column.name], 200, 5_000) for column in table.columns)
        axes = [Axis(n, b.counts, list(range(b.size))) for n, b in enumerate(bins)]
        axes += [Axis(n, [sum(b.counts), b.blanks], [0, 1], True) for n, b in enumerate(bins) if b.blanks]
        rows = table.sample(8_000, settings.seed).rows
        classes = cls(table.columns, bins, tuple(axes), [])._classes(rows)

        def intervals() -> tuple[np.ndarray, np.ndarray]:
            low, high = zip(*(axis.intervals(c) for axis, c in zip(axes, classes)))
            return np.column_stack(low), np.column_stack(high)

        latent = _normal_between(*intervals(), rng)
        for n in [n for n, column in enumerate(table.columns) if column.is_label and bins[n].size > 2] * 3:
            axes[n] = Axis(n, axes[n].counts, _label_order(classes[n], bins[n].size, np.delete(latent, n, 1)))
            latent[:, n] = _normal_between(*axes[n].intervals(classes[n]), rng)
        for sweep in range(SWEEPS):
            progress(sweep / SWEEPS, "Fitting the copula")
            _sweep(latent, _correlation(latent), *intervals(), rng)
        return cls(table.columns, bins, tuple(axes), _correlation(latent).tolist())

    def _classes(self, rows: pd.DataFrame, blank_is_open: bool = False) -> list[np.ndarray]:
        classes = []
        for axis in self.axes:
            name, bins = self.columns[axis.column].name, self.bins[axis.column]
            codes = bins.encode(rows[name]) if name in rows else np.full(len(rows), bins.size)
            blank = codes == bins.size
            classes.append(np.where(blank, -1 if blank_is_open else 1, 0) if axis.is_blank else codes)
        return classes

    def draw(self, given: pd.DataFrame, settings: Drawing, rng: np.random.Generator) -> pd.DataFrame:
        correlation, count = np.array(self.correlation), len(given)
        latent = rng.standard_normal((count, len(self.axes))) @ np.linalg.cholesky(correlation).T
        if given.columns.empty:
            # Ranks in place of probabilities give each column its real shares almost exactly.
            shares = (latent.argsort(0).argsort(0) + rng.random(latent.shape)) / count
        else:
            low, high = zip(*(axis.intervals(c) for axis, c in zip(self.axes, self._classes(given, True))))
            for _ in range(SWEEPS):
                _sweep(latent, correlation, np.column_stack(low), np.column_stack(high), rng)
            shares = ndtr(latent)
        rows: dict[str, pd.Series] = {}
        for axis, share in zip(self.axes, shares.T):
            column, bins, (classes, inside) = self.columns[axis.column], self.bins[axis.column], axis.classes(share)
            if axis.is_blank:
                rows[column.name] = rows[column.name].mask(classes == 1)
            elif isinstance(bins, NumberBins):
                rows[column.name] = from_numbers(bins.within(classes, inside), column)
            else:
                rows[column.name] = bins.draw(classes, column, rng)
        return pd.DataFrame(rows)

    def save(self, folder: Path) -> None:
        documents.save(folder / "copula.json", formats.COPULA_ENGINE, self)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return documents.load(folder / "copula.json", formats.COPULA_ENGINE, cls)


def _label_order(classes: np.ndarray, size: int, others: np.ndarray) -> list[int]:
    """Lay labels along the direction in which the other columns tell them apart most."""
    if not others.shape[1]:
        return list(range(size))
    counts = np.bincount(classes, minlength=size + 1)[:size, None]
    means = np.column_stack([np.bincount(classes, other, size + 1)[:size] for other in others.T]) / (counts + 1)
    direction = np.linalg.svd(means * np.sqrt(counts), full_matrices=False)[2][0]
    return np.argsort(means @ direction, kind="stable").tolist()


def _scores(table: Table) -> np.ndarray:
    ranks = pd.DataFrame({name: as_numbers(table.rows[name]) for name in table.names}).rank()
    return ndtri((ranks / (ranks.count() + 1)).fillna(0.5).to_numpy(float))


def rank_correlations(table: Table) -> list[list[float]]:
    """Of the ordered columns' normal scores."""
    ordered = table.select(column for column in table.columns if column.is_ordered)
    if len(ordered.columns) < 2:
        return []
    scores = _scores(ordered)
    return _correlation(scores + np.random.default_rng(0).normal(0, 1e-6, scores.shape)).tolist()


def restore_correlations(table: Table, wanted: list[list[float]], rng: np.random.Generator) -> Table:
    """Iman and Conover's method: reorder each ordered column's values until the rank correlations are `wanted`."""
    ordered = table.select(column for column in table.columns if column.is_ordered)
    if not wanted or len(table) < 10 * len(wanted):
        return table
    scores = _scores(ordered) + rng.normal(0, 1e-6, (len(table), len(wanted)))

    def power(matrix: np.ndarray, exponent: float) -> np.ndarray:
        values, vectors = np.linalg.eigh(matrix)
        return (vectors * values**exponent) @ vectors.T

    moved = (scores / scores.std(0)) @ power(_correlation(scores), -0.5) @ power(np.array(wanted), 0.5)
    for column, score in zip(ordered.columns, moved.T):
        values = as_numbers(table.rows[column.name]).copy()
        known = np.flatnonzero(~np.isnan(values))
        values[known[score[known].argsort()]] = np.sort(values[known])
        table = table.with_column(column, from_numbers(values, column))
    return table
