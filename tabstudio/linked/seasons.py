"""The smooth part of a series: its level, trend and seasons."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tabstudio.linked.calendars import Calendar
from tabstudio.table.kinds.base import DAY

_YEAR = 365.25 * DAY
_BENDS = (0.25, 0.5, 0.75)
_NUMBERED_SEASONS = (4, 7, 12, 24)  # tried where time is a bare number
_PROBED_SERIES = 20
_NEAR_TIE = 0.05  # nats a value


def terms(calendar: Calendar, ticks: np.ndarray, last: float) -> dict[str, np.ndarray]:
    """By name, (ticks, terms) that a baseline may be made of. The trend rests after `last`, the real period's end."""
    share = np.minimum(ticks / max(last, 1), 1)[:, None]
    found = {"level": np.ones_like(share), "trend": share - 0.5}
    times, phases = calendar.times(ticks), calendar.phases(ticks)
    days = np.ptp(calendar.times(np.array([0, last]))) / DAY

    def flags(values: np.ndarray, count: int) -> np.ndarray:
        return np.eye(count)[values.astype(int)] - 1 / count

    def waves(period: float, numbers: range) -> np.ndarray:
        angles = 2 * np.pi * np.outer(times / period, numbers)
        return np.hstack([np.sin(angles), np.cos(angles)])

    if calendar.unit == "number":
        found |= {f"every {count}": flags(ticks % count, count) for count in _NUMBERED_SEASONS if last >= 2 * count}
    if "hour" in phases and days >= 2:
        found["day"] = waves(DAY, range(1, 7))
        found["weekend day"] = found["day"] * (phases["weekday"] >= 5)[:, None]
    if "weekday" in phases and days >= 14:
        found["week"] = flags(phases["weekday"], 7)
    if "month" in phases and days >= 540:
        found |= {"year": waves(_YEAR, range(1, 3)), "months": flags(phases["month"], 12)}
    if "day" in phases and days >= 120:
        found["month"] = flags(np.minimum(phases["day"] // 3, 10), 11)
    return found | {"bends": np.abs(share - _BENDS)}


@dataclass(frozen=True)
class Baseline:
    """Weights of the terms: each series has its own for some, and all share those of others."""

    own: list[str]
    shared: list[str]
    weights: list[list[float]]  # (series, terms)

    @classmethod
    def on_the_better_scale(cls, values: np.ndarray, blocks: dict[str, np.ndarray]) -> tuple[Self, bool]:
        """Of the values or of their logarithms, and whether it is the second. A near tie goes to those."""
        baseline, cost = cls.choose(values, blocks)
        if np.nanmin(values) <= 0:
            return baseline, False
        in_logs, their_cost = cls.choose(np.log(values), blocks)
        is_log = their_cost + np.nanmean(np.log(values[:_PROBED_SERIES])) < cost + _NEAR_TIE
        return (in_logs, True) if is_log else (baseline, False)

    @classmethod
    def choose(cls, values: np.ndarray, blocks: dict[str, np.ndarray]) -> tuple[Self, float]:
        """For (series, ticks), with its cost in nats for each value.

        A term must help to predict the next value from the last one. A random walk then gets no seasons of its own.
        """
        probe = values[:_PROBED_SERIES]
        best = cls.fit(probe, blocks, ["level"], [])
        cost = best._cost(probe, blocks)
        for name in [*blocks][1:] * 2:
            if name not in (*best.own, *best.shared):
                tries = [cls.fit(probe, blocks, [*best.own, name], best.shared)]
                tries += [cls.fit(probe, blocks, best.own, [*best.shared, name])] if len(probe) > 1 else []
                for each in tries:
                    if (its_cost := each._cost(probe, blocks)) < cost:
                        best, cost = each, its_cost
        return cls.fit(values, blocks, best.own, best.shared), cost

    @classmethod
    def fit(cls, values: np.ndarray, blocks: dict[str, np.ndarray], own: list[str], shared: list[str]) -> Self:
        """By least squares, in turn for the own terms and the shared ones."""
        own_terms = np.hstack([blocks[name] for name in own])
        shared_terms = np.hstack([own_terms[:, :0], *(blocks[name] for name in shared)])
        common = np.zeros(shared_terms.shape[1])
        for _ in range(3 if shared else 1):
            rest = values - shared_terms @ common
            weights = np.array([_least_squares(own_terms, series) for series in rest])
            if shared:
                common = _least_squares(shared_terms, pd.DataFrame(values - weights @ own_terms.T).mean().to_numpy())
        return cls(own, shared, np.hstack([weights, np.tile(common, (len(values), 1))]).tolist())

    def at(self, blocks: dict[str, np.ndarray]) -> np.ndarray:
        """(series, ticks)."""
        return np.array(self.weights) @ np.hstack([blocks[name] for name in (*self.own, *self.shared)]).T

    def _cost(self, values: np.ndarray, blocks: dict[str, np.ndarray]) -> float:
        """Schwarz's criterion."""
        rest = values - self.at(blocks)
        now, before = rest[:, 1:], rest[:, :-1]
        carried = np.nansum(now * before) / max(np.nansum(before**2), 1e-300)
        errors = pd.DataFrame((now - carried * before).T ** 2)
        counts = errors.count().to_numpy()
        floor = 1e-12 * np.nanmean(values**2) + 1e-300
        sizes = [sum(blocks[name].shape[1] for name in names) for names in (self.own, self.shared)]
        count = max(counts.sum(), 2)
        penalty = (sizes[0] * len(values) + sizes[1]) * np.log(count)
        return float((np.nansum(counts * np.log(errors.mean() + floor)) + penalty) / (2 * count))


def _least_squares(terms: np.ndarray, values: np.ndarray) -> np.ndarray:
    is_known = ~np.isnan(values)
    terms = terms[is_known]
    return np.linalg.lstsq(terms.T @ terms, terms.T @ values[is_known], rcond=1e-9)[0]
