"""Paths to chart. That of a real subject is never shown, only the average of at least five."""

import numpy as np
import pandas as pd

from tabstudio.privacy.subjects import CROWD, Subjects
from tabstudio.report.history_figures import Line, Paths
from tabstudio.report.tiers import Tiers, history_walk, subjects_of

MAX_CHARTS = 4  # for a tier
MAX_STEPS = 60
GROUP_NAMES = {
    1: ["all"],
    2: ["start low", "start high"],
    3: ["start low", "start in the middle", "start high"],
}


def as_line(values: np.ndarray | pd.Series) -> Line:
    """To four digits."""
    return [None if np.isnan(value) else float(f"{value:.4g}") for value in values]


def group_paths(real: Tiers, synthetic: Tiers, name: str) -> list[Paths]:
    """For a tier that runs in time: the average of histories that start alike, row by row."""
    walks = [history_walk(tiers, name) for tiers in (real, synthetic)]
    walk, is_in_time = walks[0]
    lengths = np.sort(np.bincount(walk.owners))[::-1]
    if not is_in_time or len(lengths) < 2 * CROWD:
        return []
    length = int(lengths[max(2 * CROWD, len(lengths) // 10) - 1])
    if length < 2:
        return []
    shown = np.arange(0, length, -(-length // MAX_STEPS))
    names = GROUP_NAMES[int(np.clip((lengths > 1).sum() // (3 * CROWD), 1, len(GROUP_NAMES)))]
    tier, subjects, charts = real[name], subjects_of(real, name), []
    columns = [c for c in tier.cells.columns if c.is_number and c.role == "plain" and c.name != tier.time]
    for column in sorted(columns, key=lambda column: -tier.cells.rows[column.name].nunique())[:MAX_CHARTS]:
        sides, cuts = [], None
        for tiers, (each, _) in zip((real, synthetic), walks):
            values = tiers[name].cells.numbers(column.name)[each.rows]
            starts = pd.Series(values).groupby(each.owners).transform("first").to_numpy()
            if cuts is None:
                cuts = pd.Series(starts[each.is_first]).quantile(np.arange(1, len(names)) / len(names)).to_numpy()
            places = pd.Index(shown).get_indexer(pd.Index(each.positions))
            points = np.where((places < 0) | np.isnan(values), -1, np.searchsorted(cuts, starts) * len(shown) + places)
            holders = (subjects if tiers is real else subjects_of(tiers, name)).take(each.rows)
            sides.append(_averages(values, points, holders, (len(names), len(shown))))
        about = f"By the place of each {tier.noun} in its history. Each point is the average of at least five subjects."
        kept = [place for place, line in enumerate(sides[0]) if sum(value is not None for value in line) > 1]
        if kept:
            real_lines, lines = ([side[place] for place in kept] for side in sides)
            title = f"{tier.table}.{column.name}" if tier.table else column.name
            steps = [str(position + 1) for position in shown]
            charts.append(Paths(title, about, steps, [names[place] for place in kept], real_lines, lines))
    return charts


def _averages(values: np.ndarray, points: np.ndarray, subjects: Subjects, shape: tuple[int, int]) -> list[Line]:
    """A history has one row at most in a point, so five rows are five histories."""
    size = shape[0] * shape[1]
    means = pd.Series(values).groupby(points).mean().reindex(range(size)).to_numpy()
    return list(map(as_line, np.where(subjects.holders(points, size) >= CROWD, means, np.nan).reshape(shape)))
