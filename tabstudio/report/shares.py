"""Each column and each pair of columns, real beside synthetic."""

from itertools import combinations

import numpy as np
import pandas as pd

from tabstudio.privacy.subjects import CROWD, Subjects
from tabstudio.report.figures import PairShares
from tabstudio.report.periods import fitting_period
from tabstudio.report.sides import Sides
from tabstudio.report.versus import ColumnShares, Versus
from tabstudio.table.bins import band_names, coarse_classes, fit_bins
from tabstudio.table.columns import Column
from tabstudio.table.table import Table
from tabstudio.wording import unused_name

MAX_BANDS = 12
MAX_PERIODS = 26
MAX_PAIRS = 1_500


def measure_shares(
    tables: Sides[Table], subjects: Subjects, most_pairs: int = MAX_PAIRS
) -> tuple[list[ColumnShares], list[PairShares]]:
    """The columns in their order, and the pairs with the worst first. `subjects` are those of the training rows."""
    columns, bands = [], []
    for column in tables.train.columns:
        names, codes = _bands(column, tables, subjects)
        real, synthetic = _shares(codes.train, len(names)), _shares(codes.synthetic, len(names))
        if column.is_time:  # a period, unlike a quantile, may hold very few subjects
            real[subjects.holders(codes.train, len(names)) < CROWD] = 0
        gap = _gap(codes, len(names))
        columns.append(ColumnShares(column.name, names, real.round(4).tolist(), synthetic.round(4).tolist(), gap))
        bands.append(codes)
    places = sorted(combinations(range(len(columns)), 2), key=max)[:most_pairs]
    pairs = [_pair(i, j, bands, (len(columns[i].bands), len(columns[j].bands)), subjects) for i, j in places]
    return columns, sorted(pairs, key=lambda pair: pair.gap.real - pair.gap.synthetic if pair.gap else 0)


def _bands(column: Column, tables: Sides[Table], subjects: Subjects) -> tuple[list[str], Sides[np.ndarray]]:
    """The names of a few ranges or labels, and each row's place among them."""
    if column.is_label:
        return _label_bands(column.name, tables, subjects)
    is_withheld = subjects.holders_by_value(pd.Series(tables.train.recorded(column.name))).get(True, 0) < 2 * CROWD
    if column.is_time and not is_withheld:
        return _calendar_bands(column.name, tables, subjects)
    bins = fit_bins(column, tables.train.rows[column.name], 60, 0)
    groups = coarse_classes(bins, int(np.clip(len(tables.train) // (2 * CROWD), 1, MAX_BANDS)))
    names = band_names(bins, groups, column)
    if is_withheld:
        names[:-1] = ["(withheld)"] * (len(names) - 1)
    classes = (bins.encode(table.rows[column.name]) for table in tables)
    codes = Sides(*(groups[side] for side in classes))
    if not bins.blanks and not (codes.synthetic == groups[-1]).any():
        names.pop()
    return names, Sides(*(np.minimum(side, len(names) - 1) for side in codes))


def _calendar_bands(name: str, tables: Sides[Table], subjects: Subjects) -> tuple[list[str], Sides[np.ndarray]]:
    """Periods of one length, then the blank. Times that too few subjects reach count in the first or the last."""
    seconds = Sides(*(table.numbers(name) for table in tables))
    ends = np.sort([lowest_of_a_crowd(seconds.train, subjects), -lowest_of_a_crowd(-seconds.train, subjects)])
    known = seconds.train[~np.isnan(seconds.train)]
    period = fitting_period(known.clip(*ends), int(np.clip(len(known) // (2 * CROWD), 2, MAX_PERIODS)))
    first, last = period.numbers(ends)
    names = [period.name(number) for number in range(first, last + 1)]
    if len(names) > 1:
        names[0], names[-1] = f"≤ {names[0]}", f"≥ {names[-1]}"
    places = (period.numbers(np.nan_to_num(side).clip(*ends)) - first for side in seconds)
    codes = Sides(*(np.where(np.isnan(side), len(names), place) for side, place in zip(seconds, places)))
    has_blanks = any(np.isnan(side).any() for side in seconds)
    return [*names, "(blank)"] if has_blanks else names, codes


def lowest_of_a_crowd(values: np.ndarray, subjects: Subjects) -> float:
    """The lowest value that five subjects reach or go below."""
    return max(pd.Series(values).groupby(codes).min().nsmallest(CROWD).max() for codes in subjects.codes)


def _label_bands(name: str, tables: Sides[Table], subjects: Subjects) -> tuple[list[str], Sides[np.ndarray]]:
    """The commonest labels that five subjects hold, then all others, then the blank."""
    values = tables.train.rows[name]
    counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    named = counts.index[subjects.holders_by_value(values).reindex(counts.index) >= CROWD][:MAX_BANDS]
    names, codes = list(named), [named.get_indexer(pd.Index(table.rows[name])) for table in tables]
    for band, is_blank in (("(others)", False), ("(blank)", True)):
        in_band = [(side < 0) & (table.recorded(name) != is_blank) for side, table in zip(codes, tables)]
        if any(side.any() for side in in_band):
            codes = [np.where(here, len(names), side) for here, side in zip(in_band, codes)]
            names.append(unused_name(band, names))
    return names, Sides(*codes)


def _pair(
    first: int, second: int, bands: list[Sides[np.ndarray]], shape: tuple[int, int], subjects: Subjects
) -> PairShares:
    size = shape[0] * shape[1]
    cells = Sides(*(a * shape[1] + b for a, b in zip(bands[first], bands[second])))
    # A cell with very few subjects could single a person out, so it shows as empty.
    counts = np.bincount(cells.train, minlength=size)
    real = np.where(subjects.holders(cells.train, size) >= CROWD, counts, 0) / len(cells.train)
    real_grid = real.reshape(shape).round(4).tolist()
    synthetic_grid = _shares(cells.synthetic, size).reshape(shape).round(4).tolist()
    return PairShares(first, second, real_grid, synthetic_grid, _gap(cells, size))


def _shares(codes: np.ndarray, size: int) -> np.ndarray:
    return np.bincount(codes, minlength=size) / max(len(codes), 1)


def _gap(codes: Sides[np.ndarray], size: int) -> Versus | None:
    """On as many synthetic rows as there are held-out ones, since fewer rows stray further by chance."""
    count = min(len(codes.held_out), len(codes.synthetic))
    if not count:
        return None

    def distance(side: np.ndarray) -> float:
        return float(np.abs(_shares(side[:count], size) - _shares(codes.train, size)).sum() / 2)

    return Versus(distance(codes.synthetic), distance(codes.held_out))
