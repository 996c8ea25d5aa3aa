"""Stream validated synthetic rows in batches, with the rules that span rows holding across them."""

import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from tabstudio.errors import InputError
from tabstudio.progress import Progress, silent
from tabstudio.synthesis.drawing import Drawer, concat
from tabstudio.synthesis.fresh import Maker
from tabstudio.synthesis.rules.base import numbers, put, recorded
from tabstudio.synthesis.rules.cells import Pattern, Unique
from tabstudio.synthesis.rules.conflicts import check_together, contradiction
from tabstudio.synthesis.rules.logic import Determines, keys
from tabstudio.synthesis.rules.monotonic import Monotonic
from tabstudio.synthesis.rules.ruleset import Finding
from tabstudio.synthesis.settings import Drawing
from tabstudio.synthesis.synthesizer import Synthesizer
from tabstudio.table.bins import LabelBins
from tabstudio.table.cells import connect
from tabstudio.table.columns import Table, find
from tabstudio.table.conditions import Condition, parse_condition

BATCH = 100_000
SAMPLE = 20_000


@dataclass
class Validation:
    """Complete once the last batch has been read."""

    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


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
        self.quotas = self._quotas()
        self.sample = synthesizer.blank_table(0)  # of all batches, for the report
        self._done = 0

    def _widened(self, partial: Table) -> Table:
        given = self.synthesizer.blank_table(len(partial))
        for name in partial.names:
            given = put(given, find(given.columns, name).name, recorded(partial, name), keys(partial, name))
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
        column = find(self.synthesizer.columns, self.settings.balance)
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
        for start in range(0, self.total, size):
            self.progress(start / self.total, "Drawing rows")
            count = min(size, self.total - start)
            if self.given:
                yield self.drawer.rows(count, self.conditions, self.given.take(slice(start, start + count)))
                continue
            shares = np.bincount(np.arange(start, start + count) % len(self.quotas), minlength=len(self.quotas))
            table = concat([self.drawer.rows(int(n), quota) for n, quota in zip(shares, self.quotas) if n])
            yield table.take(self.rng.permutation(count))

    def _sorted(self) -> Iterator[Table]:
        """Whole rows are put in order where possible, which keeps what ties a row's cells together."""
        spanning = [rule for rule in self.trends if rule.within not in self.makers]
        down = sorted((rule for rule in self.trends if rule.by is None), key=lambda rule: rule.within is not None)
        key, sign = (down[0].column, down[0].sign) if down else (spanning[0].by, 1) if spanning else (None, 1)
        can_stream = not self.given and all(rule.by is None or (rule.by == key and sign == 1) for rule in spanning)
        if key is None or self.given:
            yield from self._drawn(self.total if self.trends and self.given else BATCH)
        elif self.total <= BATCH or not can_stream:
            table = concat(list(self._drawn(BATCH)))
            if down:
                self.drawer.findings[id(down[0])].repaired("reordered", int(down[0].broken(table).sum()))
                table = table.take(np.argsort(sign * numbers(table, key), kind="stable"))
            yield table
        else:
            yield from self._spooled(key, sign, down[:1])

    def _spooled(self, key: str, sign: int, rules: list[Monotonic]) -> Iterator[Table]:
        names = [column.name for column in self.synthesizer.columns]
        with tempfile.TemporaryDirectory() as folder, closing(connect(Path(folder) / "spool.duckdb")) as database:
            database.execute("SET memory_limit = '500MB'")
            for number, table in enumerate(self._drawn(BATCH)):
                for rule in rules:
                    self.drawer.findings[id(rule)].repaired("reordered", int(rule.broken(table).sum()))
                rows = database.from_arrow(pa.table({f"c{n}": table.rows[name] for n, name in enumerate(names)}))
                rows.insert_into("spool") if number else rows.create("spool")
            query = f"FROM spool ORDER BY c{names.index(key)} {'DESC' if sign < 0 else 'ASC'}, rowid"
            for batch in database.sql(query).to_arrow_reader(BATCH):
                rows = batch.to_pandas(types_mapper={pa.int64(): pd.Int64Dtype()}.get)
                yield Table(rows.set_axis(names, axis=1), self.synthesizer.columns)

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

    def _finished(self, table: Table, before: Table) -> Table:
        """`before` holds the last rows of earlier batches, for monotonic rules to go on from."""
        table = self._with_fresh(table)
        fixed = {rule.column for rule in self.trends} | {
            rule.column for rule in self.rules if isinstance(rule, Determines) and rule.source in self.makers
        }
        for _ in range(3):
            table = self.drawer.repair(table, self.trends, fixed)
            for rule in self.trends if len(before) else ():
                both = concat([before, table])
                if count := int(rule.broken(both).sum()):
                    self.drawer.findings[id(rule)].repaired("clipped", count)
                    table = rule.hold_level(both).take(slice(len(before), None))
            table = self.drawer.repair(table, [rule for rule in self.rules if rule not in self.trends], fixed)
            if not (left := [rule for rule in self.rules if rule.broken(table).any()]):
                return table
        raise contradiction(*left, *self.trends)

    def __iter__(self) -> Iterator[Table]:
        if self._done:
            raise InputError("These rows have been drawn already. Call synthesize again.")
        before = self.synthesizer.blank_table(0)
        for table in self._sorted():
            table = self._finished(table, before)
            self._done += len(table)
            self.sample = concat([self.sample, table.sample(-(-SAMPLE * len(table) // self.total))])
            yield table
            both = concat([before, table])
            lasts = [rule.last_rows(both) for rule in self.trends if rule.within not in self.makers]
            before = both.take(np.unique(np.concatenate([np.empty(0, int), *lasts])))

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
