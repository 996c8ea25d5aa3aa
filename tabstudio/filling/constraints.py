"""What a table's rules say about its blank cells."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import networkx as nx
import numpy as np
import pandas as pd

from tabstudio.filling.neighbours import between_neighbours, from_rows_alike
from tabstudio.rules.base import RepairContext, Rule
from tabstudio.rules.limits import Limits
from tabstudio.table.table import Table

_MENDING_PASSES = 3
_STEP_EVIDENCE = 30  # values that a column needs for its decimals to be taken as a rule
_RANGE_EVIDENCE = 200  # and for its range


class Constraints:
    """The rules that tie cells together, and the steps that values lie on.

    The labels and ranges of one file are accidents of its rows, and bind no guess: the model knows those better.
    """

    def __init__(self, rules: Sequence[Rule], table: Table) -> None:
        links = [rule for rule in rules if rule.family in ("logic", "monotonic") and not rule.spans_rows]
        self._links = [rule for rule in links if not rule.is_about_blanks]
        self._about_blanks = [rule for rule in links if rule.is_about_blanks]
        counts = table.rows.count()
        self._grids = [rule for rule in rules if rule.family == "type" and counts[rule.column] >= _STEP_EVIDENCE]
        self._linked = {name for rule in self._links if not rule.ordering for name in rule.columns}
        ranges = (rule for rule in rules if rule.family == "range" and rule.column in self._linked)
        self._ranges = [rule for rule in ranges if counts[rule.column] >= _RANGE_EVIDENCE]
        limits = Limits(table)
        for rule in (*self._grids, *self._links):
            rule.limit(limits)
        self._steps = limits.steps
        self._inputs = nx.DiGraph([(name, names[0]) for names in limits.derived for name in names[1:]])
        self._inputs.add_nodes_from(table.names)
        # A guess at a quantity leaves an exact price to be worked out, but not the other way round.
        results, distinct = {names[0] for names in limits.derived}, table.rows.nunique()
        self._guessing_order = sorted(table.names, key=lambda name: (name in results, distinct[name]))

    @property
    def redrawable_names(self) -> set[str]:
        """The columns that a rule ties to others of their row, and none to other rows."""
        across_rows = (rule for rule in self._links if rule.ordering or (rule.group_column and not rule.cause))
        return self._linked - {name for rule in across_rows for name in rule.columns}

    def deduced(self, table: Table, only_results: bool = False) -> Table:
        """With each blank filled for which the rules leave one choice."""
        while True:
            before = table
            for rule in self._links:
                for name in rule.columns[: 1 if only_results else None]:
                    is_blank = table.rows[name].isna().to_numpy()
                    if is_blank.any() and (implied := rule.implied(table, name)) is not None:
                        is_sure = name == rule.column or self._has_no_leeway(rule, table, name, implied)
                        table = self._put(table, name, implied, is_blank & is_sure)
            if table.rows.count().equals(before.rows.count()):
                return table

    def _has_no_leeway(self, rule: Rule, table: Table, name: str, implied: pd.Series) -> np.ndarray | bool:
        """A rounded tax gives its cost only to a few cents, which other rules may know better."""
        if not (step := self._steps.get(name)):
            return True
        return rule.broken(table.put(name, implied - step)) & rule.broken(table.put(name, implied + step))

    def completed(self, table: Table, guesses: Table) -> Table:
        """Column by column, the blanks take their guesses, moved as far as the cells before them demand."""
        for name in self._guessing_order:
            is_guessed = ~table.recorded(name) & guesses.recorded(name)
            if is_guessed.any():
                table = self._put(table, name, guesses.values(name), is_guessed)
                if table.column(name).is_ordered:
                    table = self._aimed(table, name, is_guessed)
                table = self.deduced(self._mended(table, name, is_guessed))
        return table

    def _borrowed(self, table: Table, name: str, is_open: np.ndarray) -> Table:
        """A guessed town that is not in its row's state gives way to one that another row has with that state."""
        results = [rule.column for rule in self._links if rule.columns[1:] == [name] and not rule.ordering]
        results = [result for result in dict.fromkeys(results) if self._inputs.has_edge(name, result)]
        if not results or not (wanted := is_open & self._fails_about(table, name)).any():
            return table
        lent = self._put(table, name, from_rows_alike(table, name, results, is_open, wanted), wanted)
        return self._put(table, name, lent.values(name), wanted & ~self._fails_about(lent, name))

    def _fails_about(self, table: Table, name: str) -> np.ndarray:
        return _any_broken([rule for rule in self._links if rule.columns[1:] == [name]], table)

    def _aimed(self, table: Table, name: str, is_open: np.ndarray) -> Table:
        """Where a guess leads, through any chain of rules, to miss a recorded result, it is moved along the secant."""
        follows = nx.descendants(self._inputs, name)
        rules = [rule for rule in self._links if rule.column in follows and table.column(rule.column).is_number]
        for rule in rules:
            reached = self.deduced(table, only_results=True)
            is_missed = is_open & rule.broken(reached)
            if not is_missed.any() or (here := rule.implied(reached, rule.column)) is None:
                continue
            guess = table.values(name)
            stride = 1_000 * self._steps.get(name, 1)  # long enough to make rounding negligible
            there = rule.implied(self.deduced(table.put(name, guess + stride), only_results=True), rule.column)
            aimed = guess + stride * (table.values(rule.column) - here) / (there - here)
            moved = self._put(table, name, aimed, is_missed & np.isfinite(aimed).to_numpy())
            is_hit = is_missed & ~rule.broken(self.deduced(moved, only_results=True))
            table = self._put(table, name, moved.values(name), is_hit)
        return table

    def _put(self, table: Table, name: str, values: pd.Series, where: np.ndarray) -> Table:
        """On the column's steps, and with no other cell touched, not even by rounding a very large whole number."""
        where = where & values.notna().to_numpy()
        if not where.any():
            return table
        changed = table.put(name, values)
        for rule in self._grids:
            if rule.column == name:
                changed = rule.snap(changed, name)
        return table.with_column(table.column(name), table.rows[name].mask(where, changed.rows[name]))

    def _mended(self, table: Table, name: str, is_open: np.ndarray) -> Table:
        context = RepairContext(defaultdict(lambda: None), self._steps, frozenset(table.names) - {name})
        rules = [rule for rule in self._links if name in rule.columns]
        for number in range(_MENDING_PASSES):
            before = table
            for rule in rules:
                if rule.ordering and rule.ordering.within != name:
                    table = self._put(table, name, between_neighbours(table, name, rule.ordering, is_open), is_open)
                elif not rule.ordering and (broken := rule.broken(table) & is_open).any():
                    table = self._put(table, name, rule.repair(table, broken, context).values(name), broken)
            table = self._borrowed(table, name, is_open) if number < _MENDING_PASSES - 1 else table
            if table.rows[name].equals(before.rows[name]):
                break
        return table

    def fails(self, table: Table) -> np.ndarray:
        """True for each row that breaks a rule, or in which the rules have led to a value out of range."""
        return _any_broken([*self._links, *self._ranges], table)

    def with_demanded_blanks(self, original: Table, full: Table) -> tuple[Table, dict[str, int]]:
        """A cancelled order gets no date of shipping. Also returns how many cells each rule has kept blank."""
        counts = Counter[str]()
        for _ in self._about_blanks:  # one blank may demand another
            for rule in self._about_blanks:
                name = rule.column
                was_filled = ~original.recorded(name) & full.recorded(name)
                is_demanded = was_filled & ~rule.put_back(full, was_filled).recorded(name)
                full = full.with_column(full.column(name), full.rows[name].mask(is_demanded))
                counts[str(rule)] += int(is_demanded.sum())
        return full, dict(+counts)

    def newly_broken(self, original: Table, full: Table) -> dict[str, int]:
        """For each rule, the rows that break it only since they were filled."""
        rules = (*self._links, *self._about_blanks)
        return dict(+Counter({str(rule): int((rule.broken(full) & ~rule.broken(original)).sum()) for rule in rules}))


def _any_broken(rules: Sequence[Rule], table: Table) -> np.ndarray:
    """Without the orderings, in which no single row is at fault."""
    return np.any([np.zeros(len(table), bool), *(rule.broken(table) for rule in rules if not rule.ordering)], 0)
