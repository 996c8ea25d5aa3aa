"""Stream validated synthetic rows in batches, with the rules that span rows holding across them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from tabstudio.cluster.executor import executor
from tabstudio.errors import InputError
from tabstudio.privacy.made_up import Maker
from tabstudio.progress import Progress, silent
from tabstudio.rules.base import numbers, put, recorded
from tabstudio.rules.cells import Pattern, Unique
from tabstudio.rules.conflicts import check_together, contradiction
from tabstudio.rules.logic import Determines, keys
from tabstudio.rules.monotonic import Monotonic
from tabstudio.rules.ruleset import Finding
from tabstudio.synthesis.drawing import Drawer, concat
from tabstudio.synthesis.settings import Drawing
from tabstudio.synthesis.sorting import in_order
from tabstudio.synthesis.synthesizer import Synthesizer
from tabstudio.table.bins import LabelBins
from tabstudio.table.columns import find_column
from tabstudio.table.conditions import Condition, parse_condition
from tabstudio.table.table import Table

BATCH = 100_000
SLOW_BATCH = 200  # for the language engine, so that progress shows
SAMPLE = 20_000


@dataclass
class Validation:
    """Complete once the last batch has been read."""

    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class _Batch:
    start: int
    count: int
    given: Table | None


def _draw(
    shared: tuple[Synthesizer, Drawing, list[list[Condition]]], batch: _Batch
) -> tuple[list[tuple[Table, list[Condition]]], list[Finding]]:
    """The rows for each set of conditions, and what had to be repaired."""
    synthesizer, settings, quotas = shared
    drawer = Drawer(synthesizer, settings, np.random.default_rng([settings.seed, 2, batch.start]))
    counts = np.bincount(np.arange(batch.start, batch.start + batch.count) % len(quotas), minlength=len(quotas))
    parts = [(drawer.rows(int(count), quota, batch.given), quota) for count, quota in zip(counts, quotas) if count]
    return parts, [*drawer.findings.values(), drawer.copies]


class Generation:
    """Iterate for the batches, or call `table()` for all rows at once. Either can be done once."""

    def __init__(self, synthesizer: Synthesizer, settings: Drawing, partial: Table | None, progress: Progress) -> None:
        self.synthesizer, self.settings, self.progress = synthesizer, settings, progress
        self.rng = np.random.default_rng([settings.seed, 1])
        self.drawer = Drawer(synthesizer, settings, self.rng)
        self.rules = list(self.drawer.rules)
        self.given = None if partial is None else self._widened(partial)
        self.total = settings.rows or len(self.given or range(synthesizer.card.size))
        self.conditions = [parse_condition(text, synthesizer.columns) for text in settings.where]
        if made_up := self.drawer.fresh & {condition.column.name for condition in self.conditions}:
            raise InputError(f'"{made_up.pop()}" gets made-up values, so it cannot be in a condition.')
        if self.given and (self.total != len(self.given) or settings.balance):
            raise InputError("A partial table sets the rows itself. Leave out --rows and --balance.")
        check_together(self.rules, synthesizer.blank_table(0), self.conditions)
        self.validation = Validation([*self.drawer.findings.values(), self.drawer.copies], list(synthesizer.card.notes))
        self.makers = {fresh.column: self._maker(number) for number, fresh in enumerate(synthesizer.card.plan.fresh)}
        self.trends = [rule for rule in self.rules if isinstance(rule, Monotonic)]
        # A made-up group lies within one batch, so only the other monotonic rules span batches.
        self.spanning = [rule for rule in self.trends if not self.makers.keys() & set(rule.columns)]
        self.settled: set[str] = set()
        self.quotas = self._quotas()
        self.sample = synthesizer.blank_table(0)  # of all batches, for the report
        self._done = 0

    def _widened(self, partial: Table) -> Table:
        given = self.synthesizer.blank_table(len(partial))
        for name in partial.names:
            given = put(given, find_column(given.columns, name).name, recorded(partial, name), keys(partial, name))
        return given

    def _maker(self, number: int) -> Maker:
        fresh = self.synthesizer.card.plan.fresh[number]
        own = [rule for rule in self.rules if rule.column == fresh.column and isinstance(rule, Pattern | Unique)]
        pattern = next((rule for rule in own if isinstance(rule, Pattern)), None)
        if pattern and set(pattern.masks) != set(fresh.masks):
            fresh = replace(fresh, masks={mask: fresh.masks.get(mask, 0.1) for mask in pattern.masks}, next_serial=None)
        real = self.synthesizer.real[f"column {fresh.column}"]
        maker = Maker(fresh, real, self.total, any(isinstance(rule, Unique) for rule in own), self.rng)
        if maker.room() < self.total:
            if pattern and not pattern.found:
                raise InputError(f"“{pattern}” allows too few new values for {self.total:,} rows. Widen it.")
            maker.widen()
            self.validation.notes.append(f'"{fresh.column}" got more digits, as its pattern has too few new values.')
            if pattern:
                self.rules.remove(pattern)
                self.validation.findings.remove(self.drawer.findings[id(pattern)])
        return maker

    def _quotas(self) -> list[list[Condition]]:
        """Row n meets the conditions at n modulo their number."""
        if self.settings.balance is None:
            return [self.conditions]
        column = find_column(self.synthesizer.columns, self.settings.balance)
        bins = self.synthesizer.card.marginals.get(column.name)
        lookups = [rule for rule in self.rules if isinstance(rule, Determines) and rule.column == column.name]
        labels = bins.labels if isinstance(bins, LabelBins) else sorted({v for r in lookups for v in r.lookup.values()})
        if (
            bins is not None
            and not isinstance(bins, LabelBins)
            and (bins.lows == bins.highs).all()
            and column.is_number
        ):
            labels = [repr(value) for value in bins.means]
        if not labels:
            raise InputError(f'"{column.name}" cannot be rebalanced. Choose a column of labels that vary.')
        allowed = [c for c in self.conditions if c.column == column and column.is_label]
        labels = [label for label in labels if all(c.holds(pd.Series([label], dtype="str"))[0] for c in allowed)]
        return [[*self.conditions, Condition(column, "=", label)] for label in labels]

    def _drawn(self, size: int) -> Iterator[Table]:
        """Each batch has a seed of its own, so the rows are the same wherever they are drawn."""
        size = min(size, SLOW_BATCH) if self.synthesizer.card.settings.engine == "language" else size
        orders = [
            _Batch(start, min(size, self.total - start), self.given and self.given.take(slice(start, start + size)))
            for start in range(0, self.total, size)
        ]
        self.progress(0, "Drawing rows")
        drawn = executor.get().map(_draw, (self.synthesizer, self.settings, self.quotas), orders)
        for order, (parts, findings) in zip(orders, drawn):
            for ours, theirs in zip((*self.drawer.findings.values(), self.drawer.copies), findings):
                ours.add(theirs)
            table = concat([self.drawer.without_repeats(rows, quota, order.given) for rows, quota in parts])
            yield table if self.given else table.take(self.rng.permutation(order.count))
            self.progress((order.start + order.count) / self.total, "Drawing rows")

    def _reordered(self, rule: Monotonic, count: int) -> None:
        self.drawer.findings[id(rule)].repaired("reordered", count)

    def _sorted(self) -> Iterator[Table]:
        """Whole rows are put in order where possible, which keeps what ties a row's cells together."""
        first = min((rule for rule in self.spanning if rule.by is None), key=lambda r: bool(r.within), default=None)
        if not self.spanning:
            yield from self._drawn(BATCH)
        elif self.given or self.total <= BATCH:
            table = concat(list(self._drawn(BATCH)))
            if first and not self.given:
                self._reordered(first, int(first.broken(table).sum()))
                table = table.take(np.argsort(first.sign * numbers(table, first.column), kind="stable"))
            yield table
        else:
            self.settled = {name for rule in self.spanning for name in rule.columns}
            others = [rule for rule in self.spanning if rule is not first]
            columns = self.synthesizer.columns
            for table in in_order(self._counted(first), columns, first, others, BATCH, self._reordered):
                self.progress(1, f"Validating the rows from {self._done + 1:,}")
                yield table

    def _counted(self, rule: Monotonic | None) -> Iterator[Table]:
        for table in self._drawn(BATCH):
            if rule:
                self._reordered(rule, int(rule.broken(table).sum()))
            yield table

    def _with_fresh(self, table: Table) -> Table:
        for name, maker in self.makers.items():
            rows = np.flatnonzero(recorded(table, name) & ~(recorded(self._given_now(table), name)))
            shared = [rule.column for rule in self.rules if isinstance(rule, Determines) and rule.source == name]
            groups = maker.groups(len(rows))
            if len(rows) and groups[-1] + 1 < len(rows):
                # Rows that already agree on what the identifier determines go together, so little has to change.
                rows = self.rng.permutation(rows)
                rows = rows[table.take(rows).rows.sort_values(shared, kind="stable").index] if shared else rows
                for other in shared:
                    values = keys(table, other).copy()
                    values.iloc[rows] = values.iloc[rows[np.searchsorted(groups, groups)]].array
                    table = put(table, other, np.ones(len(table), bool), values)
            values = (
                maker.values(groups[-1] + 1 if len(rows) else 0).iloc[groups].set_axis(rows).reindex(range(len(table)))
            )
            values = values.astype(float) if table.column(name).is_ordered else values
            table = put(table, name, values.notna().to_numpy(), values)
        return table

    def _given_now(self, table: Table) -> Table:
        return (
            self.given.take(slice(self._done, self._done + len(table)))
            if self.given
            else self.synthesizer.blank_table(len(table))
        )

    def _finished(self, drawn: Table) -> Table:
        table = self._with_fresh(drawn)
        shared = {rule.column for rule in self.rules if isinstance(rule, Determines) and rule.source in self.makers}
        fixed = {rule.column for rule in self.trends} | shared | self.settled
        for _ in range(3):
            table = self.drawer.repair(table, self.trends, fixed)
            table = self.drawer.repair(table, [rule for rule in self.rules if rule not in self.trends], fixed)
            if not (left := [rule for rule in self.rules if rule.broken(table).any()]):
                break
        # A cell that was put in order across all batches must stay, as this batch alone cannot show a fault.
        moved = {name for name in self.settled if not table.rows[name].equals(drawn.rows[name])}
        if left or moved:
            raise contradiction(
                *left, *(r for r in self.rules if r.family == "logic" and moved & set(r.columns)), *self.trends
            )
        return table

    def __iter__(self) -> Iterator[Table]:
        if self._done:
            raise InputError("These rows have been drawn already. Call synthesize again.")
        for table in map(self._finished, self._sorted()):
            self._done += len(table)
            self.sample = concat([self.sample, table.sample(-(-SAMPLE * len(table) // self.total))])
            yield table

    def table(self) -> Table:
        return concat(list(self))


def synthesize(
    synthesizer: Synthesizer,
    settings: Drawing | None = None,
    *,
    partial: Table | None = None,
    progress: Progress = silent,
) -> Generation:
    """Rows that pass every enabled rule. With `partial`, its recorded cells are kept and the others drawn."""
    return Generation(synthesizer, settings or Drawing(), partial, progress)
