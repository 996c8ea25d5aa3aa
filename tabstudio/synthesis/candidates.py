"""Rows from the engine with the rules put back, before anything is checked."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tabstudio.rules.base import Rule
from tabstudio.synthesis.engines.correlations import restore_correlations
from tabstudio.synthesis.settings import Drawing
from tabstudio.synthesis.synthesizer import Synthesizer
from tabstudio.synthesis.validation import RuleTally
from tabstudio.table.bins.draws import draw_classes
from tabstudio.table.bins.labels import LabelBins
from tabstudio.table.columns import Column, from_numbers
from tabstudio.table.conditions import Condition
from tabstudio.table.table import Table

_POOL_SIZE = 100_000  # values of a column, among which those that meet a condition are sought


class Candidates:
    """Draws rows, freely or around given cells."""

    def __init__(self, synthesizer: Synthesizer, settings: Drawing, tally: RuleTally, rng: np.random.Generator) -> None:
        self.synthesizer, self.settings, self.tally, self.rng = synthesizer, settings, tally, rng
        self.info = synthesizer.info

    def draw(self, count: int, given: Table | None) -> Table:
        """`given` has `count` rows of every column, and is blank where a cell is open."""
        if given is not None:
            given = self._with_causes(given)
        known = self.known_parts(count, given)
        rows = self.synthesizer.engine.draw(known, self.settings, self.rng) if self.synthesizer.engine else known
        return self.completed(rows.fillna(dict(known.items())), given)  # by column, or times would become objects

    def known_parts(self, count: int, given: Table | None) -> pd.DataFrame:
        """The engine's cells that follow from the given ones."""
        known = pd.DataFrame(index=range(count)) if given is None else self.info.plan.given_parts(given)
        return known.drop(columns=list(self.info.constants), errors="ignore")

    def completed(self, parts: pd.DataFrame, given: Table | None) -> Table:
        """The rows that the engine's columns stand for."""
        table = self._put_back(self._with_constants(parts, given), given).select(self.synthesizer.columns)
        for place in self.info.plan.places:
            table = place.moved(table, given, self.synthesizer.real_points[place.key], self.rng)
        return table

    def _smoothed(self, table: Table, name: str) -> Table:
        return self.synthesizer.smoothed(table, name, self.rng)

    def cells_meeting(self, conditions: Sequence[Condition], count: int) -> Table:
        """Cells that meet the conditions, for `draw` to complete. Waiting for a rare row would take too long."""
        given = self.synthesizer.blank_table(count)
        for name in sorted({condition.column.name for condition in conditions}):
            own = [condition for condition in conditions if condition.column.name == name]
            pool = self._values_meeting(own[0].column, own)
            if len(pool):
                given = given.with_column(own[0].column, pool.iloc[self.rng.integers(len(pool), size=count)])
        return given

    def label_counts(self, name: str) -> dict[str, int]:
        """How many real rows hold each label, if the engine draws the column."""
        bins = self.info.marginals.get(name)
        return dict(zip(bins.labels, bins.label_counts)) if isinstance(bins, LabelBins) else {}

    def _values_meeting(self, column: Column, conditions: Sequence[Condition]) -> pd.Series:
        pool = column.type.blanks(0)
        if bins := self.info.marginals.get(column.name):
            classes = draw_classes(np.array([bins.counts], float), np.zeros(_POOL_SIZE, int), self.rng)
            drawn = Table(bins.draw(classes, column, self.rng).to_frame(column.name), (column,))
            pool = self._smoothed(drawn, column.name).rows[column.name]
            if column.is_label:
                pool = pd.concat([pool, pd.Series(list(self.label_counts(column.name)), dtype="str")])
        pool = pool[np.all([condition.holds(pool) for condition in conditions], 0)]
        if pool.empty and column.is_ordered:
            named = [float(condition.value) for condition in conditions if condition.op in ("=", "<=", ">=")]
            return from_numbers(np.array(named), column)
        return pool

    def _with_constants(self, rows: pd.DataFrame, given: Table | None) -> Table:
        info, count = self.info, len(rows)
        drawn = Table(rows, tuple(column for column in info.engine_columns if column.name not in info.constants))
        if self.settings.copula_step and given is None:
            drawn = restore_correlations(drawn, info.correlations, self.rng)
        for column in info.engine_columns:
            if column.name in info.constants:
                drawn = drawn.with_column(column, column.type.blanks(count)).put(
                    column.name, info.constants[column.name]
                )
        return drawn

    def _put_back(self, drawn: Table, given: Table | None) -> Table:
        """A label that does not suit the others is matched to them. Drawing again would favour common values."""
        plan, rules = self.info.plan, self.synthesizer.rules.enabled
        given = given and plan.with_sources(drawn, given)
        table = plan.put_back(drawn, rules, given, self._smoothed)
        for each in reversed(plan.columns):
            name, rows = each.column.name, each.transform.lacks_needs(table)
            if rows.any():
                given = given or self.synthesizer.blank_table(len(table))
                given = each.transform.with_needs(given.put(name, table.values(name), rows), self.rng)
                table = plan.put_back(drawn, rules, given, self._smoothed)
        coarsest_first = sorted(plan.rules_to_match(rules), key=lambda rule: len(self.label_counts(rule.cause or "")))
        for rule in coarsest_first:
            assert rule.cause
            given = given or self.synthesizer.blank_table(len(table))
            rows = rule.broken(table) & ~given.recorded(rule.cause)
            if rows.any():
                causes = self._causes(rule, table, rows)
                is_changed = causes.notna() & (causes != table.values(rule.cause))
                given = given.put(rule.cause, causes, (rows | is_changed.to_numpy()) & ~given.recorded(rule.cause))
                table = plan.put_back(drawn, rules, given, self._smoothed)
                self.tally[rule].repaired("matched", int((rows & ~rule.broken(table)).sum()))
        return table

    def _with_causes(self, given: Table) -> Table:
        """A given town needs one of its own postcodes, and its own state."""
        for column in reversed(self.info.plan.columns):
            given = column.transform.with_needs(given, self.rng)
        for rule in reversed(self.tally.in_force):
            if rule.cause and not self.info.plan.made_up_names & set(rule.columns):
                rows = given.recorded(rule.column) & ~given.recorded(rule.cause)
                if rows.any():
                    given = given.put(rule.cause, self._causes(rule, given, rows), rows)
        return given

    def _causes(self, rule: Rule, table: Table, rows: np.ndarray) -> pd.Series:
        assert rule.cause
        return rule.draw_causes(table, rows, self.label_counts(rule.cause), self.rng)
