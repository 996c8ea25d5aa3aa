"""Exactly so many rows of a flat file, in batches of whole entities."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from tabstudio.errors import InputError
from tabstudio.linked.children import Brood
from tabstudio.linked.forest import Draft, Drafts, Forest
from tabstudio.linked.histories.base import positions
from tabstudio.linked.rosters import RosterPlan
from tabstudio.linked.synthesizer import Layout
from tabstudio.synthesis.sampling import RARE
from tabstudio.table.conditions import Condition, meets
from tabstudio.wording import quoted

BATCH = 100_000
_SPARE_SHARE, _SPARE_ROWS = 0.05, 2_000  # beyond those that are needed, as another round costs more than they do
_PATIENCE = 4  # rounds
_MOST_STRETCHED = 200  # times the real period, to find rows that meet a condition


class Harvest:
    """Draws entities, and keeps those of their rows that meet the conditions."""

    def __init__(self, layout: Layout, forest: Forest, may_run_on: bool) -> None:
        self.layout, self.forest, self.may_run_on = layout, forest, may_run_on
        self.names = list(forest.parts)
        self.root, self.leaf = self.names[0], self.names[-1]
        self.is_past_the_end = False  # of the real period

    def batches(self, quotas: Sequence[tuple[list[Condition], int]]) -> Iterator[Drafts]:
        """So many rows for each set of conditions."""
        if self.layout.roster:
            yield self._of_the_roster(quotas)
        else:
            for conditions, rows in quotas:
                yield from self._of_new_subjects(conditions, rows)

    def _of_new_subjects(self, conditions: list[Condition], rows: int) -> Iterator[Drafts]:
        own = self.forest.parts[self.root].info.own
        of_subjects = [condition for condition in conditions if condition.column.name in own]
        success, idle, is_steered = 1.0, 0, False
        while rows:
            aim = min(BATCH, (rows * (1 + _SPARE_SHARE) + min(_SPARE_ROWS, 10 * rows)) / success)
            drafts = self._grown(self._subjects(aim, rows / success, of_subjects), conditions if is_steered else [])
            drawn = len(drafts[self.leaf])
            drafts = self.forest.valid(self._meeting(drafts, conditions))
            found = len(drafts[self.leaf])
            success = max(found / max(drawn, 1), RARE)
            is_steered |= bool(conditions) and success <= RARE
            idle = 0 if found else idle + 1
            if idle > _PATIENCE:
                raise self._impossible(conditions)
            if found:
                drafts = self._first_rows(drafts, rows)
                rows -= len(drafts[self.leaf])
                yield drafts

    def _subjects(self, rows: float, most: float, conditions: list[Condition]) -> Draft:
        """Enough for so many rows, of which none has many more than `most`."""
        forest, child = self.forest, self.names[1]
        table = forest.subjects(self.root, int(1.2 * rows / self.layout.rows_a_subject) + 5, conditions)
        rows_a_child = self.layout.rows_a_subject / forest.parts[self.root].info.mean_counts[child]
        counts = np.minimum(forest.counts(self.root, table, child), np.ceil(most))
        table = table.put(forest.parts[self.root].info.counts[child], counts)
        return Draft.of_subjects(table.take(slice(int(np.searchsorted((counts * rows_a_child).cumsum(), rows)) + 1)))

    def _grown(self, subjects: Draft, steered: list[Condition], plan: RosterPlan | None = None) -> Drafts:
        drafts = {self.root: subjects}
        for parent, name in pairwise(self.names):
            own = [condition for condition in steered if condition.column.name in self.forest.parts[name].info.own]

            def shaped(brood: Brood, own: list[Condition] = own) -> Brood:
                return replace(plan.shaped(brood) if plan else brood, steered=own)

            drafts[name] = self.forest.children(name, drafts[parent], shaped)
        return drafts

    def _with_rows(self, drafts: Drafts, rows: np.ndarray) -> Drafts:
        """Only these of the file's rows, and the entities that they belong to."""
        drafts = self.forest.reordered(drafts, self.leaf, rows)
        for child, parent in pairwise(reversed(self.names)):
            drafts = self.forest.reordered(drafts, parent, np.unique(drafts[child].parents))
        return self.forest.settled(drafts)

    def _meeting(self, drafts: Drafts, conditions: Sequence[Condition]) -> Drafts:
        """Leaving rows out changes numbers, balances and totals, which a condition may be about."""
        drafts = self._with_rows(drafts, np.arange(len(drafts[self.leaf])))
        while not (is_met := meets(drafts[self.leaf].table, conditions)).all():
            drafts = self._with_rows(drafts, np.flatnonzero(is_met))
        return drafts

    def _first_rows(self, drafts: Drafts, count: int) -> Drafts:
        """Whole subjects as far as they fit, and then the first rows of one more."""
        subjects = drafts[self.leaf].subjects
        if len(subjects) <= count:
            return drafts
        sizes, is_whole, room = np.bincount(subjects), np.zeros(subjects.max() + 1, bool), count
        for subject, size in enumerate(sizes):
            if size <= room:
                is_whole[subject], room = True, room - size
            elif size > count / 10:
                break  # passing over a large subject would tilt the table towards small ones
        is_kept = is_whole[subjects]
        if room:
            is_early = ~is_kept & (self._places_in_time(drafts) < room) & (sizes[subjects] > room)
            spares = self._with_rows(drafts, np.flatnonzero(is_early))
            options = np.unique(subjects[is_early])
            is_kept |= is_early & (subjects == options[np.isin(options, self.forest.faulty(spares)).argmin()])
        return self._with_rows(drafts, np.flatnonzero(is_kept))

    def _places_in_time(self, drafts: Drafts) -> np.ndarray:
        """Of each row among its subject's, the earliest first."""
        leaf, time = drafts[self.leaf], self.layout.structure.time
        times = np.nan_to_num(leaf.table.numbers(time)) if time else np.zeros(len(leaf))
        order = np.lexsort((times, leaf.subjects))
        return positions(leaf.subjects[order])[np.argsort(order)]

    def _of_the_roster(self, quotas: Sequence[tuple[list[Condition], int]]) -> Drafts:
        """All in one go, over a longer period if the real one has too few rows."""
        total = sum(rows for _, rows in quotas)
        plan, steered = RosterPlan.for_rows(self.layout, self.forest, total, self.may_run_on), list[Condition]()
        for _ in range(2 * _PATIENCE):
            drafts = self.forest.settled(self._grown(plan.subjects(), steered, plan))
            order = self._turns(drafts)
            chosen = [order[meets(drafts[self.leaf].table, conditions)[order]][:rows] for conditions, rows in quotas]
            lack = max(rows / max(len(found), 0.5) for found, (_, rows) in zip(chosen, quotas))
            if lack <= 1:
                self.is_past_the_end = plan.is_past_the_end
                return self.forest.valid(self._with_rows(drafts, np.sort(np.concatenate(chosen))), can_drop=False)
            if lack > 1 / RARE and len(quotas) == 1 and not steered:
                steered = quotas[0][0]
            elif plan.factor * lack < _MOST_STRETCHED * max(1, total / self.layout.structure.rows):
                plan = plan.times(1.1 * lack)
        raise self._impossible(quotas[0][0])

    def _turns(self, drafts: Drafts) -> np.ndarray:
        """The order in which rows are taken: series side by side from their start, and other entities one by one."""
        leaf = drafts[self.leaf]
        if self.layout.structure.is_series:
            return np.argsort(leaf.table.numbers(self.layout.structure.time or ""), kind="stable")
        turns = self.forest.rng.permutation(leaf.subjects.max(initial=0) + 1)
        return np.lexsort((self._places_in_time(drafts), turns[leaf.subjects]))

    @staticmethod
    def _impossible(conditions: Sequence[Condition]) -> InputError:
        wanted = f"meet {quoted(conditions)}" if conditions else "pass the rules"
        return InputError(
            f"Too few rows of the drawn histories {wanted}. With --entity none, rows are drawn one by one."
        )
