"""A fixed set of entities gives more rows by living longer."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from tabstudio.errors import InputError
from tabstudio.linked.children import Brood
from tabstudio.linked.forest import Draft, Forest
from tabstudio.linked.synthesizer import Layout, Roster

MAX_ROWS = 5_000_000  # as they are all in memory together
_END_OF_TIME = float(np.datetime64("9999-01-01", "s").astype(int))
_SPARE = 1.1  # for histories with recurring rows, whose number is not known in advance
_STILL_RUNNING = 3  # ticks before the end, for a series to go on after it


@dataclass(frozen=True)
class RosterPlan:
    """The entities, with `factor` times their real rows."""

    roster: Roster
    forest: Forest
    factor: float
    may_run_on: bool  # past the real period

    @classmethod
    def for_rows(cls, layout: Layout, forest: Forest, rows: int, may_run_on: bool) -> Self:
        """That should give at least so many."""
        assert layout.roster
        if rows > MAX_ROWS:
            raise InputError(f"Series are drawn whole, up to {MAX_ROWS:,} rows. Ask for fewer, or pass --entity none.")
        return cls(layout.roster, forest, max(1, rows / layout.structure.rows), may_run_on)

    def times(self, more: float) -> Self:
        """For that many times the rows."""
        return replace(self, factor=self.factor * more)

    @property
    def is_past_the_end(self) -> bool:
        """Whether rows may lie after the real period."""
        return self.factor > 1 and (self.may_run_on or bool(self.roster.times))

    def subjects(self) -> Draft:
        """The entities, each with its number of children."""
        forest = self.forest
        root, child = list(forest.parts)[:2]
        table = self.roster.put(forest.subjects(root, len(self.roster.counts)))
        for name in self.roster.cells or ():
            table = forest.parts[root].synthesizer.policy.smoothed(table, name, forest.rng)
            for rule in forest.samplers[root].rules:
                table = rule.snap(table, name) if rule.columns == [name] and table.column(name).is_ordered else table
        if self.roster.times is None:
            new_share = min(1, _SPARE * forest.parts[child].info.new_share)
            counts = np.ceil(np.array(self.roster.counts) * self.factor * new_share)
        else:
            counts = np.array([len(times) for times in self._times])
        return Draft.of_subjects(table.put(forest.parts[root].info.counts[child], counts))

    @cached_property
    def _times(self) -> list[np.ndarray]:
        """Of each series: its real ones, and then the ticks of its rhythm."""
        assert self.roster.times
        timeline = list(self.forest.parts.values())[1].info.timeline
        assert timeline
        calendar = timeline.calendar
        real = [np.array(times) for times in self.roster.times]
        goes_on = [bool(calendar.ticks(times[-1:])[0] > calendar.last - _STILL_RUNNING) for times in real]
        more = np.ceil((self.factor * sum(self.roster.counts) - sum(map(len, real))) / sum(goes_on) - 1e-9)
        later = calendar.times(calendar.last + 1 + np.arange(more))
        if calendar.unit != "number" and later.max(initial=0) > _END_OF_TIME:
            raise InputError("So many rows would run past the year 9999. Ask for fewer, or pass --entity none.")
        return [np.append(times, later) if is_running else times for times, is_running in zip(real, goes_on)]

    def shaped(self, brood: Brood) -> Brood:
        """With the period that it needs, and for series, their times."""
        wanted, paths = brood.wanted, brood.paths
        if wanted.timeline is None:
            return brood
        calendar = wanted.timeline.calendar.stretched(self.factor if self.is_past_the_end else 1)
        timeline = replace(wanted.timeline, calendar=calendar)
        times = np.concatenate([self._times[series] for series in wanted.subjects]) if self.roster.times else None
        if paths and self.roster.cells is None:
            paths = paths.blended(self.forest.rng)
        return replace(brood, wanted=replace(wanted, timeline=timeline, times=times), paths=paths)
