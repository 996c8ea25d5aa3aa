"""A Gaussian copula over the columns' own distributions."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import Discriminator
from scipy.special import ndtr, ndtri

from tabstudio.progress import Progress
from tabstudio.storage import documents, formats
from tabstudio.synthesis.engines.base import Engine
from tabstudio.synthesis.engines.correlations import shrunk_correlations
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.table.bins import Bins, fit_bins
from tabstudio.table.bins.labels import UNKNOWN
from tabstudio.table.bins.numbers import NumberBins
from tabstudio.table.columns import Column, from_numbers
from tabstudio.table.table import Table

NUMBER_BINS, LABEL_BINS = 200, 5_000
MAX_ROWS = 8_000  # that the correlations are learned from
LABEL_ORDER_PASSES = 3
GIBBS_SWEEPS = 12
MAX_LATENT = 6  # standard deviations
RECORDED, BLANK = 0, 1  # the classes of an axis that says whether a column is blank


class Intervals(NamedTuple):
    """The stretch of 0 to 1 that each cell's class covers on its axis."""

    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Axis:
    """One latent normal: a column's value, or whether it is blank."""

    column: int  # its position
    counts: list[int]  # of training rows in each class
    order: list[int]  # the classes as they lie along the axis
    is_blank: bool = False

    @property
    def _edges(self) -> np.ndarray:
        """Where each class starts, in `order`, and last where they all end."""
        ordered_counts = np.array(self.counts)[self.order]
        return np.append(0, np.cumsum(ordered_counts)) / max(sum(self.counts), 1)

    def intervals(self, classes: np.ndarray) -> Intervals:
        """Each class's stretch of 0 to 1. A class that the axis does not have could be anywhere."""
        is_known = (classes >= 0) & (classes < len(self.order))
        positions = np.argsort(self.order)[np.where(is_known, classes, 0)]
        edges = self._edges
        return Intervals(np.where(is_known, edges[positions], 0), np.where(is_known, edges[positions + 1], 1))

    def classes(self, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The class at each share, and how far through that class it lies."""
        edges = self._edges
        positions = np.clip(np.searchsorted(edges, shares, side="right") - 1, 0, len(self.order) - 1)
        widths = np.maximum(np.diff(edges)[positions], 1e-12)
        return np.array(self.order)[positions], (shares - edges[positions]) / widths


@dataclass(frozen=True)
class Copula(Engine):
    """Each column's bins, and the correlations between the latent normals behind them."""

    columns: tuple[Column, ...]
    bins: tuple[Annotated[Bins, Discriminator("type")], ...]
    axes: tuple[Axis, ...]  # one for each column, in their order, and then one for each column that has blanks
    correlation: list[list[float]]

    @classmethod
    def fit(cls, table: Table, settings: Fitting, progress: Progress) -> Self:
        rng = np.random.default_rng(settings.seed)
        bins = tuple(fit_bins(column, table.rows[column.name], NUMBER_BINS, LABEL_BINS) for column in table.columns)
        axes = _axes_of(bins)
        unfitted = cls(table.columns, bins, tuple(axes), correlation=[])
        classes = unfitted._classes(table.sample(MAX_ROWS, settings.seed).rows, blank_as=BLANK)
        latent = _normal_within(_intervals(axes, classes), rng)

        label_positions = [position for position, column in enumerate(table.columns) if column.is_label]
        to_order = [position for position in label_positions if bins[position].size > 2]
        for _ in range(LABEL_ORDER_PASSES):
            for position in to_order:
                order = _label_order(classes[position], bins[position].size, np.delete(latent, position, 1))
                axes[position] = replace(axes[position], order=order)
                latent[:, position] = _normal_within(axes[position].intervals(classes[position]), rng)

        # Plain ranks understate how closely columns of few classes go together.
        intervals = _intervals(axes, classes)
        for sweep in range(GIBBS_SWEEPS):
            progress(sweep / GIBBS_SWEEPS, "Fitting the copula")
            _gibbs_sweep(latent, shrunk_correlations(latent), intervals, rng)
        return cls(table.columns, bins, tuple(axes), shrunk_correlations(latent).tolist())

    def draw(self, given: pd.DataFrame, settings: Drawing, rng: np.random.Generator) -> pd.DataFrame:
        rows: dict[str, pd.Series] = {}
        for axis, shares in zip(self.axes, self._draw_shares(given, rng).T):
            column = self.columns[axis.column]
            bins = self.bins[axis.column]
            classes, shares_within = axis.classes(shares)
            if axis.is_blank:
                rows[column.name] = rows[column.name].mask(classes == BLANK)
            elif isinstance(bins, NumberBins):
                rows[column.name] = from_numbers(bins.within(classes, shares_within), column)
            else:
                rows[column.name] = bins.draw(classes, column, rng)
        return pd.DataFrame(rows)

    def _draw_shares(self, given: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
        """(rows, axes): points from 0 to 1 that lie in the classes of the given cells."""
        correlation = np.array(self.correlation)
        latent = rng.standard_normal((len(given), len(self.axes))) @ np.linalg.cholesky(correlation).T
        if given.columns.empty:
            # Ranks in place of probabilities give each column its real shares almost exactly.
            ranks = latent.argsort(0).argsort(0)
            return (ranks + rng.random(latent.shape)) / len(given)
        intervals = _intervals(self.axes, self._classes(given, blank_as=UNKNOWN))
        for _ in range(GIBBS_SWEEPS):
            _gibbs_sweep(latent, correlation, intervals, rng)
        return ndtr(latent)

    def _classes(self, rows: pd.DataFrame, blank_as: int) -> list[np.ndarray]:
        """The rows' classes on each axis. `blank_as` is BLANK for real rows, and UNKNOWN where a blank is left open."""
        classes = []
        for axis in self.axes:
            name = self.columns[axis.column].name
            bins = self.bins[axis.column]
            codes = bins.encode(rows[name]) if name in rows else np.full(len(rows), bins.size)
            if axis.is_blank:
                codes = np.where(codes == bins.size, blank_as, RECORDED)
            classes.append(codes)
        return classes

    def save(self, folder: Path) -> None:
        documents.save_in(folder, formats.COPULA_ENGINE, self)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return documents.load_in(folder, formats.COPULA_ENGINE, cls)


def _axes_of(columns: Sequence[Bins]) -> list[Axis]:
    axes = [Axis(position, bins.counts, list(range(bins.size))) for position, bins in enumerate(columns)]
    for position, bins in enumerate(columns):
        if bins.blanks:
            axes.append(Axis(position, [sum(bins.counts), bins.blanks], [RECORDED, BLANK], is_blank=True))
    return axes


def _intervals(axes: Sequence[Axis], classes: list[np.ndarray]) -> Intervals:
    """Of all axes side by side, as (rows, axes)."""
    lows, highs = zip(*(axis.intervals(axis_classes) for axis, axis_classes in zip(axes, classes)))
    return Intervals(np.column_stack(lows), np.column_stack(highs))


def _normal_within(intervals: Intervals, rng: np.random.Generator) -> np.ndarray:
    """Standard normal draws, each truncated to an interval of its distribution function."""
    low, high = intervals
    shares = low + (high - low) * rng.random(low.shape)
    return ndtri(np.clip(shares, 1e-9, 1 - 1e-9))


def _gibbs_sweep(latent: np.ndarray, correlation: np.ndarray, intervals: Intervals, rng: np.random.Generator) -> None:
    """Redraw, in place, each latent value given the others of its row, inside its class."""
    precision = np.linalg.inv(correlation)
    for axis in range(latent.shape[1]):
        mean = latent[:, axis] - latent @ precision[axis] / precision[axis, axis]
        deviation = precision[axis, axis] ** -0.5
        lowest = ndtri(intervals.low[:, axis])
        highest = ndtri(intervals.high[:, axis])
        conditional = Intervals(ndtr((lowest - mean) / deviation), ndtr((highest - mean) / deviation))
        drawn = mean + deviation * _normal_within(conditional, rng)
        latent[:, axis] = np.clip(np.clip(drawn, lowest, highest), -MAX_LATENT, MAX_LATENT)


def _label_order(classes: np.ndarray, size: int, others: np.ndarray) -> list[int]:
    """Lay labels along the direction in which the other axes tell them apart most."""
    if not others.shape[1]:
        return list(range(size))
    counts = np.bincount(classes, minlength=size + 1)[:size, None]  # without the blank
    sums = np.column_stack([np.bincount(classes, other, size + 1)[:size] for other in others.T])
    means = sums / (counts + 1)
    first_component = np.linalg.svd(means * np.sqrt(counts), full_matrices=False).Vh[0]
    return np.argsort(means @ first_component, kind="stable").tolist()
