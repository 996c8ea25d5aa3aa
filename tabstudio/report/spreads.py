"""How counts, gaps and changes are spread, in ranges that give no subject away."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from tabstudio.privacy.subjects import CROWD, Subjects
from tabstudio.report.departures import Departure
from tabstudio.report.shares import lowest_of_a_crowd
from tabstudio.report.verdicts import WIDE_GAP
from tabstudio.report.versus import ColumnShares, Versus
from tabstudio.table.columns import Column
from tabstudio.table.kinds.base import DAY

_QUANTILES = np.array([0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99])
_RESAMPLES = 30
_UNITS = {"days": DAY, "hours": 3_600, "minutes": 60, "seconds": 1}
SAME_OR_NOT = ("stays", "changes")


class Measured(NamedTuple):
    """Numbers, NaN where there is none, and for each the subject or the stretch of time that it goes with."""

    values: np.ndarray
    groups: np.ndarray


class Spread(NamedTuple):
    """The chart, and whether its two sides differ by more than chance."""

    shares: ColumnShares
    is_off: bool

    def departure(self, where: str) -> Departure:
        """In words."""
        title, gap = self.shares.column, self.shares.gap
        assert gap
        moved = f"{gap.synthetic:.0%} would have to move to match the real ones (by chance: {gap.real:.0%})"
        return Departure(where, f"{title}: {moved}.")


def spread(
    title: str, real: Measured, synthetic: Measured, subjects: Subjects, names: tuple[str, ...] = ()
) -> Spread | None:
    """None if too few of the real `subjects` have a value. With `names`, the values are positions among these."""
    known = np.flatnonzero(~np.isnan(real.values))
    subjects = subjects.take(known)
    if subjects.holders(np.zeros(len(known), int), 1)[0] < 2 * CROWD:
        return None
    is_drawn = ~np.isnan(synthetic.values)
    values, drawn = real.values[known], synthetic.values[is_drawn]
    edges, bands = (np.arange(len(names) - 1), list(names)) if names else _bands(values, drawn, subjects)
    codes, drawn_codes = np.searchsorted(edges, values), np.searchsorted(edges, drawn)
    shares = np.bincount(codes, minlength=len(bands)) / len(codes)
    drawn_shares = np.bincount(drawn_codes, minlength=len(bands)) / max(len(drawn), 1)
    drawn_groups = len(pd.unique(synthetic.groups[is_drawn]))
    by_chance = _gaps_by_chance(codes, real.groups[known], drawn_groups)
    gap = Versus(float(np.abs(shares - drawn_shares).sum() / 2), float(by_chance.mean()))
    shares[subjects.holders(codes, len(bands)) < CROWD] = 0
    shown = np.flatnonzero(shares + drawn_shares)
    figures = (side[shown].round(4).tolist() for side in (shares, drawn_shares))
    chart = ColumnShares(title, [bands[place] for place in shown], next(figures), next(figures), gap)
    return Spread(chart, bool(drawn_groups >= CROWD and gap.synthetic > max(gap.real + WIDE_GAP, by_chance.max())))


def _gaps_by_chance(codes: np.ndarray, groups: np.ndarray, drawn_groups: int) -> np.ndarray:
    """Between the real groups, drawn again, and as many of them as there are synthetic ones."""
    rng, groups = np.random.default_rng(0), pd.factorize(groups)[0]
    counts = np.zeros((groups.max() + 1, codes.max() + 1))
    np.add.at(counts, (groups, codes), 1)

    def shares(size: int) -> np.ndarray:
        totals = np.bincount(rng.integers(len(counts), size=size), minlength=len(counts)) @ counts
        return totals / totals.sum()

    size = int(np.clip(drawn_groups, 1, 10 * len(counts)))
    return np.array([np.abs(shares(len(counts)) - shares(size)).sum() / 2 for _ in range(_RESAMPLES)])


def _bands(values: np.ndarray, drawn: np.ndarray, subjects: Subjects) -> tuple[np.ndarray, list[str]]:
    """The upper ends of all ranges but the last, which are round and which five subjects reach, and the names."""
    low, high = lowest_of_a_crowd(values, subjects), -lowest_of_a_crowd(-values, subjects)
    marks = np.quantile(values, _QUANTILES, method="lower").clip(min(low, high), max(low, high))
    is_whole = all((side % 1 == 0).all() for side in (values, drawn))
    edges = {float(mark if is_whole and abs(mark) < 1_000 else f"{mark:.2g}") + 0.0 for mark in marks}
    # A value that many share, such as no change at all, has a range of its own.
    shared = {edge for edge in edges if (values == edge).mean() > 0.1}
    ends = sorted(edges | {edge - 1 if is_whole else np.nextafter(edge, -np.inf) for edge in shared})
    names = [f"{'≤' if ends[0] in edges or is_whole else '<'} {_short(ends[0])}"]
    if min(values.min(), drawn.min(initial=np.inf)) == low == ends[0]:
        names = [_short(low)]
    for start, end in pairwise(ends):
        first, last = _short(start + 1 if is_whole else start), _short(end)
        names.append(last if first == last else f"{first} to {last}")
    return np.array(ends), [*names, f"> {_short(ends[-1])}"]


def _short(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1_000 else f"{round(value, 12) + 0.0:.3g}"


def unit_of(column: Column, changes: np.ndarray) -> tuple[str, float]:
    """The end of a title, and what to divide by, for changes in a column. Times are held as seconds."""
    if not column.type.time_scale:
        return "", 1
    sizes = np.abs(changes[np.abs(changes) > 0])
    usual = np.median(sizes) if len(sizes) else DAY
    unit = next((unit for unit, seconds in _UNITS.items() if usual >= seconds), "seconds")
    return f", in {unit}", _UNITS[unit]
