"""Stream a flat file entity by entity: draw its parts, join them, and validate the rows that come of it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from tabstudio.linked.coincidence import BY_CHANCE
from tabstudio.linked.forest import Drafts, Forest
from tabstudio.linked.harvest import BATCH, Harvest
from tabstudio.linked.naming import Naming
from tabstudio.linked.synthesizer import LinkedSynthesizer
from tabstudio.privacy.hashing import HashSet
from tabstudio.progress import Progress, silent
from tabstudio.rules.base import Rule
from tabstudio.synthesis.generation import Generation, RowByRow, of_whole_rows
from tabstudio.synthesis.request import RowRequest
from tabstudio.synthesis.settings import PARTIAL_TABLE, Drawing
from tabstudio.synthesis.sorting import sorted_on_disk
from tabstudio.synthesis.synthesizer import Synthesizer
from tabstudio.synthesis.validation import RuleTally
from tabstudio.table.table import Table, row_hashes

_LARGEST_SAMPLE = 200_000  # rows, however long one history is


class ByEntity(Generation):
    """Each batch holds whole entities, unless a rule has the whole file sorted."""

    def __init__(self, synthesizer: LinkedSynthesizer, settings: Drawing, progress: Progress) -> None:
        is_longer = (settings.rows or synthesizer.info.size) > synthesizer.structure.rows
        may_run_on = bool(synthesizer.layout.roster and (is_longer or settings.where or settings.balance))
        synthesizer = synthesizer.open_ended() if may_run_on else synthesizer
        request = RowRequest.of(synthesizer, settings, None)
        super().__init__(synthesizer, settings, request, RuleTally(synthesizer.rules.rules), progress)
        self._forest = Forest(synthesizer.parts, settings)
        self._harvest = Harvest(synthesizer.layout, self._forest, may_run_on)
        self._has_roster = bool(synthesizer.layout.roster)
        self._namings: dict[str, Naming] = {}
        self._used = {id(rule): HashSet() for rule in self._tally.in_force if self._can_repeat_later(rule)}
        keys = [level.key for level in synthesizer.structure.levels]
        orderings = [rule for rule in self._tally.in_force if rule.ordering]
        unbounded = [rule for rule in orderings if rule.scope not in keys]
        self._inner_order = of_whole_rows([rule for rule in orderings if rule.scope in keys and rule.found])
        self._row_order = of_whole_rows(unbounded)
        if self.total > BATCH and not synthesizer.layout.roster:
            self._tally.give_up_across_batches(rule for rule in unbounded if rule is not self._row_order)

    def _can_repeat_later(self, rule: Rule) -> bool:
        """A made-up value is new in every batch."""
        return bool(rule.unique_columns) and not self.synthesizer.info.plan.made_up_names & set(rule.unique_columns)

    def _batches(self) -> Iterator[Table]:
        self._progress(0, "Drawing rows")
        tables = self._finished()
        if self._row_order and self._row_order.ordering:
            if self.total > BATCH:
                tables = sorted_on_disk(tables, self.synthesizer.columns, self._row_order, [], self._tally, BATCH)
            else:
                table = Table.concat(tables)
                tables = iter([table.take(self._row_order.ordering.row_order(table))])
        yield from tables
        for naming in self._namings.values():
            self.validation.notes += naming.making_up.notes

    def _finished(self) -> Iterator[Table]:
        quotas, done = self.request.quotas, 0
        counts = [len(range(number, self.total, len(quotas))) for number in range(len(quotas))]
        for drafts in self._harvest.batches([(quota, count) for quota, count in zip(quotas, counts) if count]):
            drafts = self._in_order(drafts)
            table = self._joined(drafts)
            self._validate(table)
            subjects = drafts[self._harvest.leaf].subjects
            sizes = pd.Series(subjects).value_counts(sort=False).sort_index().cumsum()
            sampled = sizes.index[: sizes.searchsorted(self._sample_size(table)) + 1]
            self.sample = Table.concat([self.sample, table.where(np.isin(subjects, sampled))]).take(
                slice(_LARGEST_SAMPLE)
            )
            done += len(table)
            self._progress(done / self.total, "Drawing rows")
            yield table
        self._count_repairs()

    def _sample_size(self, batch: Table) -> int:
        """A few long histories cannot stand for each other, so the report gets them all."""
        return len(batch) if self._has_roster else super()._sample_size(batch)

    def _in_order(self, drafts: Drafts) -> Drafts:
        """Sorted as the file will be, so that keys which count up do so down the rows."""
        leaf, rule = self._harvest.leaf, self._row_order or self._inner_order
        if not rule or not rule.ordering:
            return drafts
        order = rule.ordering.row_order(drafts[leaf].table)
        if rule is self._inner_order:
            entities = pd.factorize(drafts[leaf].table.rows[rule.scope])[0]
            order = order[np.argsort(entities[order], kind="stable")]
        drafts = self._forest.reordered(drafts, leaf, order)
        for child, parent in pairwise(reversed(drafts)):
            drafts = self._forest.reordered(drafts, parent, pd.unique(drafts[child].parents))
        return drafts

    def _joined(self, drafts: Drafts) -> Table:
        count = len(drafts[self._harvest.leaf])
        rows = np.arange(count)
        columns: dict[str, object] = {}
        for name, draft in reversed(drafts.items()):
            if name not in self._namings:
                expected = -(-len(draft) * self.total // count)
                self._namings[name] = Naming(self._forest.samplers[name], expected, self._forest.rng)
            table = self._namings[name].named(draft)
            columns |= {own: table.rows[own].array[rows] for own in self._forest.parts[name].info.own}
            rows = draft.parents[rows]
        return Table(pd.DataFrame(columns), ()).select(self.synthesizer.columns)

    def _validate(self, table: Table) -> None:
        """Every rule again, on the rows as they are written."""
        self._tally.copies.leave(int(self.synthesizer.is_copy(table).sum()))
        for rule in self._tally.rules:
            broken = rule.broken(table)
            if id(rule) in self._used:
                hashes = row_hashes(table.rows[rule.unique_columns])
                broken |= self._used[id(rule)].has(hashes) & table.recorded(*rule.unique_columns)
                self._used[id(rule)].add(hashes)
            if broken.any():
                self._tally[rule].leave(int(broken.sum()))
                if rule.found:
                    self._tally.give_up(rule)

    def _count_repairs(self) -> None:
        """Those of the parts, under the file's rules."""
        findings = dict(zip(map(repr, self.synthesizer.info.rules.rules), self._tally.findings))
        for _, rule, finding in self._forest.findings():
            findings[repr(rule)].add(replace(finding, left=0, given_up=False))
        for sampler in self._forest.samplers.values():
            self._tally.copies.add(replace(sampler.tally.copies, left=0))
        if self._tally.copies.left:
            self.validation.notes.append(BY_CHANCE)
        if self._harvest.is_past_the_end:
            self.validation.notes.append("So many rows do not fit into the real period, and run on after it.")


def synthesize(
    synthesizer: Synthesizer,
    settings: Drawing | None = None,
    *,
    partial: Table | None = None,
    progress: Progress = silent,
) -> Generation:
    """Rows that pass every enabled rule. With `partial`, its recorded cells are kept and the others drawn.

    >>> synthesizer = ts.fit_synthesizer(orders)
    >>> rows = ts.synthesize(synthesizer, ts.Drawing(rows=50, where=["country = Portugal"])).table().rows
    >>> len(rows), set(rows["city"])
    (50, {'Porto'})
    """
    settings = settings or Drawing()
    if partial is not None:
        synthesizer.info.settings.refuse_uncovered(PARTIAL_TABLE)
    if not isinstance(synthesizer, LinkedSynthesizer):
        return RowByRow(synthesizer, settings, partial, progress)
    if partial is not None:
        return RowByRow(synthesizer.row_by_row, settings, partial, progress)
    return ByEntity(synthesizer, settings, progress)
