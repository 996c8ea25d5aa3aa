"""Stream validated synthetic rows in batches, with the rules that span rows holding across them."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tabstudio.cluster.executor import executor
from tabstudio.errors import InputError
from tabstudio.privacy.audit import Audit
from tabstudio.progress import Progress
from tabstudio.rules.base import Rule
from tabstudio.rules.ruleset import Finding
from tabstudio.synthesis.grouping import Grouping
from tabstudio.synthesis.making_up import MakingUp
from tabstudio.synthesis.repair import Settlement
from tabstudio.synthesis.request import RowRequest
from tabstudio.synthesis.sampling import RowSampler, keeps
from tabstudio.synthesis.settings import Drawing
from tabstudio.synthesis.sorting import sorted_on_disk
from tabstudio.synthesis.synthesizer import OLD_FIT, Synthesizer
from tabstudio.synthesis.validation import CONDITION, RuleTally, Validation
from tabstudio.table.conditions import Condition, meets
from tabstudio.table.table import Table

BATCH = 100_000
SAMPLE = 20_000


@dataclass(frozen=True)
class _Batch:
    start: int
    count: int
    given: Table | None


def _draw_batch(
    shared: tuple[Synthesizer, Drawing, list[list[Condition]]], batch: _Batch
) -> tuple[list[tuple[Table, list[Condition]]], list[Finding]]:
    """The rows for each quota, and the findings. A batch has a seed of its own, so it is the same wherever it runs."""
    synthesizer, settings, quotas = shared
    sampler = RowSampler(synthesizer, settings, np.random.default_rng([settings.seed, 2, batch.start]))
    counts = np.bincount(np.arange(batch.start, batch.start + batch.count) % len(quotas), minlength=len(quotas))
    parts = [(sampler.rows(int(count), quota, batch.given), quota) for count, quota in zip(counts, quotas) if count]
    return parts, sampler.tally.all_findings


class Generation(ABC):
    """Iterate for the batches, or call `table()` for all rows at once. Either can be done once."""

    def __init__(
        self, synthesizer: Synthesizer, settings: Drawing, request: RowRequest, tally: RuleTally, progress: Progress
    ) -> None:
        self.synthesizer, self.settings, self.request = synthesizer, settings, request
        self.sample = synthesizer.blank_table(0)  # of all batches, for the report
        self._tally, self._progress, self._done = tally, progress, 0
        self._asked = [(condition, self._finding_of(condition)) for condition in request.conditions]
        notes = [*synthesizer.info.notes] if synthesizer.info.policy else [OLD_FIT, *synthesizer.info.notes]
        self.validation = Validation([*(finding for _, finding in self._asked), *tally.all_findings], notes)

    @property
    def total(self) -> int:
        """The number of rows."""
        return self.request.total

    @abstractmethod
    def _batches(self) -> Iterator[Table]:
        """The finished rows. Some of them go into `sample`."""

    def __iter__(self) -> Iterator[Table]:
        if self._done:
            raise InputError("These rows have been drawn already. Call synthesize again.")
        audit = Audit(self.synthesizer.real_values)
        for table in self._batches():
            self._done += len(table)
            audit.count(table)
            for condition, finding in self._asked:
                finding.leave(int((~meets(table, [condition])).sum()))
            yield table
        self.validation.exposures = audit.exposures
        self.validation.notes += self._tally.notes

    def table(self) -> Table:
        """All rows."""
        return Table.concat(self)

    def _finding_of(self, condition: Condition) -> Finding:
        name = condition.column.name
        value = self.synthesizer.policy.show(self.sample, name, condition.text, is_typed=True)
        return Finding(f"{name} {condition.op} {value}", CONDITION, column=name)

    def _sample_size(self, batch: Table) -> int:
        return -(-SAMPLE * len(batch) // self.total)


class RowByRow(Generation):
    """Each row is drawn alone."""

    def __init__(self, synthesizer: Synthesizer, settings: Drawing, partial: Table | None, progress: Progress) -> None:
        self._plan, self._rng = synthesizer.info.plan, np.random.default_rng([settings.seed, 1])
        self._sampler = RowSampler(synthesizer, settings, self._rng)
        request = RowRequest.of(synthesizer, settings, partial)
        super().__init__(synthesizer, settings, request, self._sampler.tally, progress)
        self._making_up = MakingUp(synthesizer, request, self._tally, self._rng)
        if self.total > BATCH:
            self._tally.give_up_across_batches(
                rule for rule in self._tally.in_force if rule.spans_rows and not self._is_about_made_up(rule)
            )

        # A made-up group lies within one batch, so only the other orderings span batches.
        self._spanning = [rule for rule in self._tally.in_force if rule.ordering and not self._is_about_made_up(rule)]
        self._row_order = None if request.given else of_whole_rows(self._spanning)
        self._is_sorted_on_disk = bool(self._spanning) and not request.given and self.total > BATCH

    def _batches(self) -> Iterator[Table]:
        for drawn in self._in_order():
            table = self._finished(drawn)
            self.sample = Table.concat([self.sample, table.sample(self._sample_size(table))])
            yield table
        self.validation.notes += self._making_up.notes

    def _is_about_made_up(self, rule: Rule) -> bool:
        return bool(self._plan.made_up_names & set(rule.columns))

    def _drawn(self) -> Iterator[Table]:
        """Batches whose rows each obey the rules, with no unique value repeated across them."""
        engine, given = self.synthesizer.engine, self.request.given
        size = min(BATCH, (engine and engine.rows_a_batch) or BATCH)
        batches = [
            _Batch(start, min(size, self.total - start), given and given.take(slice(start, start + size)))
            for start in range(0, self.total, size)
        ]
        self._progress(0, "Drawing rows")
        results = executor.get().map(_draw_batch, (self.synthesizer, self.settings, self.request.quotas), batches)
        for batch, (parts, findings) in zip(batches, results):
            self._tally.add(findings)
            table = Table.concat(self._sampler.without_repeats(rows, quota, batch.given) for rows, quota in parts)
            if not given:
                table = table.take(self._rng.permutation(batch.count))
            if rule := self._row_order:
                self._tally[rule].repaired(rule.remedy, int(rule.broken(table).sum()))
            yield table
            self._progress((batch.start + batch.count) / self.total, "Drawing rows")

    def _in_order(self) -> Iterator[Table]:
        """Whole rows are put in order where possible, which keeps what ties a row's cells together."""
        first = self._row_order
        if not self._spanning:
            yield from self._drawn()
        elif self._is_sorted_on_disk:
            others = [rule for rule in self._spanning if rule is not first]
            for table in sorted_on_disk(self._drawn(), self.synthesizer.columns, first, others, self._tally, BATCH):
                self._progress(1, f"Validating the rows from {self._done + 1:,}")
                yield table
        else:
            table = Table.concat(self._drawn())
            yield table.take(first.ordering.row_order(table)) if first and first.ordering else table

    def _finished(self, drawn: Table) -> Table:
        """A batch with its made-up values, in which every rule in force holds."""
        given = self.request.given and self.request.given.take(slice(self._done, self._done + len(drawn)))
        # A cell that was put in order across all batches must stay, as this batch alone cannot show a fault.
        placed = {name for rule in self._spanning for name in rule.columns} if self._is_sorted_on_disk else set()
        table = drawn
        if self._spanning:
            learned_rules = [*self._sampler.rules, *(rule for rule in self._tally.in_force if rule in self._spanning)]
            table = self._settled(table, learned_rules, given, placed)
        if self._plan.made_up:
            table = self._with_made_up(table, given, placed)
        table = self._settled(table, self._tally.in_force, given, placed)
        for rule in self._tally.given_up:
            self._tally[rule].leave(int(rule.broken(table).sum()))
        return table

    def _settled(self, table: Table, rules: list[Rule], given: Table | None, placed: set[str]) -> Table:
        def is_acceptable(mended: Table) -> bool:
            has_moved = any(not mended.rows[name].equals(table.rows[name]) for name in placed)
            is_as_given = given is None or keeps(mended, given).all()
            return bool(not has_moved and is_as_given)

        shared = {rule.column for rule in rules if rule.group_column in self._plan.made_up_names}
        kept = {name for name in given.names if given.recorded(name).any()} if given else set()
        is_met = functools.partial(meets, conditions=self.request.conditions)
        return Settlement(self._plan, self._tally, placed | shared | kept, is_met, is_acceptable).settle(table, rules)

    def _with_made_up(self, table: Table, given: Table | None, placed: set[str]) -> Table:
        row_rules = self._sampler.rules
        pinned = {name for rule in row_rules for name in rule.unique_columns} | {self.request.balanced or ""}
        can_resort = not placed or self._spanning == [self._row_order]
        grouping = Grouping(
            table, given, self._tally.in_force, row_rules, pinned if can_resort else pinned | placed, self._rng
        )
        self._making_up.form_groups(grouping)
        if can_resort and self._row_order and self._row_order.ordering:
            grouping.reorder(self._row_order.ordering.row_order(grouping.table))
        elif not self._spanning and not given:
            self._sort_groups(grouping)
        self._making_up.fill(grouping)
        return grouping.table

    def _sort_groups(self, grouping: Grouping) -> None:
        """An order down the rows of each made-up group is met by whole rows too, with each group's rows together."""
        rule = of_whole_rows([rule for rule in self._tally.in_force if rule.ordering and rule.ordering.within])
        if rule and rule.ordering and rule.ordering.within in grouping.groups:
            order = rule.ordering.row_order(grouping.table)
            grouping.reorder(order[np.argsort(grouping.groups[rule.ordering.within][order], kind="stable")])


def of_whole_rows(rules: list[Rule]) -> Rule | None:
    """The ordering that sorting whole rows can meet: one down the rows, and at best not within groups."""
    down_the_rows = [rule for rule in rules if rule.ordering and rule.ordering.by is None]
    return min(down_the_rows, key=lambda rule: len(rule.columns), default=None)
