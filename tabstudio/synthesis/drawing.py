"""Draw rows until enough of them pass the rules that concern one row at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.privacy.made_up import HashSet, hashes
from tabstudio.rules.base import Context, Rule, put, recorded
from tabstudio.rules.cells import Unique
from tabstudio.rules.conflicts import contradiction
from tabstudio.rules.logic import Determines, keys
from tabstudio.rules.monotonic import Monotonic
from tabstudio.rules.ruleset import Finding
from tabstudio.rules.transforms import Constant
from tabstudio.synthesis.engines.copula import restore_correlations
from tabstudio.synthesis.settings import Drawing
from tabstudio.synthesis.synthesizer import Synthesizer
from tabstudio.table.bins import LabelBins, NumberBins, draw_classes
from tabstudio.table.columns import from_numbers
from tabstudio.table.conditions import Condition
from tabstudio.table.table import Table
from tabstudio.wording import quoted

REDRAWS = 4  # rounds of drawing again before a cell is repaired in place
PATIENCE = 4  # rounds without one good row before giving up
MAX_DRAW = 100_000
RARE = 0.04


def concat(tables: Sequence[Table]) -> Table:
    return Table(pd.concat([table.rows for table in tables], ignore_index=True), tables[0].columns)


def _replaced(table: Table, rows: np.ndarray, others: Table) -> Table:
    places = np.arange(len(table))
    places[rows] = len(table) + np.arange(len(rows))
    return concat([table, others]).take(places)


class Drawer:
    def __init__(self, synthesizer: Synthesizer, settings: Drawing, rng: np.random.Generator) -> None:
        self.synthesizer, self.card, self.settings, self.rng = synthesizer, synthesizer.card, settings, rng
        self.rules = self.card.rules.enabled
        self.findings = {id(rule): Finding(str(rule), rule.family) for rule in self.rules}
        self.copies = Finding("no row copies a unique real row", "privacy")
        self.fresh = {fresh.column for fresh in self.card.plan.fresh}
        self.row_rules = [r for r in self.rules if not isinstance(r, Monotonic) and not self.fresh & set(r.columns)]
        self.used = {rule.column: HashSet() for rule in self.row_rules if isinstance(rule, Unique)}

    def context(self, fixed: set[str]) -> Context:
        return Context(self.card.plan.usual, self.card.plan.steps, frozenset(fixed))

    def _candidates(self, count: int, given: Table | None) -> Table:
        card, engine = self.card, self.synthesizer.engine
        known = pd.DataFrame(index=range(count)) if given is None else card.plan.given_parts(given)
        known = known.drop(columns=list(card.constants), errors="ignore")
        rows = engine.draw(known, self.settings, self.rng).fillna(known) if engine else known
        drawn = Table(rows, tuple(c for c in card.engine_columns if c.name not in card.constants))
        if self.settings.copula_step and given is None:
            drawn = restore_correlations(drawn, card.correlations, self.rng)
        for column in card.engine_columns:
            if column.name in card.constants:
                values = Constant(value=card.constants[column.name]).restore(column, drawn, drawn)
                drawn = drawn.with_column(
                    column, from_numbers(np.asarray(values), column) if column.is_ordered else values
                )
        return self._restored(drawn, given).select(self.synthesizer.columns)

    def _restored(self, drawn: Table, given: Table | None) -> Table:
        """Of two columns that determine a third, one is matched to it. Drawing again would favour common values."""
        plan = self.card.plan
        table = plan.restore(drawn, self.rules, given)
        for rule in plan.second_lookups(self.rules):
            given = given or self.synthesizer.blank_table(len(table))
            if (rows := rule.broken(table) & ~recorded(given, rule.source)).any():
                given = put(given, rule.source, rows, self._sources(rule, table, rows))
                table = plan.restore(drawn, self.rules, given)
                self.findings[id(rule)].repaired("matched", int((rows & ~rule.broken(table)).sum()))
        return table

    def _sources(self, rule: Determines, table: Table, rows: np.ndarray) -> pd.Series:
        bins = self.card.marginals.get(rule.source)
        counts = dict(zip(bins.labels, bins.label_counts)) if isinstance(bins, LabelBins) else {}
        return rule.sources(table, rows, counts, self.rng)

    def _steered(self, count: int, conditions: Sequence[Condition]) -> Table:
        """Cells that meet the conditions, for the engine to complete. Waiting for a rare row would take too long."""
        given = self.synthesizer.blank_table(count)
        for name in sorted({condition.column.name for condition in conditions} - self.fresh):
            own, bins = [c for c in conditions if c.column.name == name], self.card.marginals.get(name)
            column, pool = own[0].column, given.rows[name][:0]
            if bins is not None:
                classes = draw_classes(np.array([bins.counts], float), np.zeros(100_000, int), self.rng)
                pool = bins.draw(classes, column, self.rng)
                if not isinstance(bins, NumberBins):
                    pool = pd.concat([pool, pd.Series(bins.labels, dtype="str")])
            pool = pool[np.all([condition.holds(pool) for condition in own], 0)]
            if pool.empty and column.is_ordered:
                pool = from_numbers(np.array([float(c.value) for c in own if c.op in ("=", "<=", ">=")]), column)
            if len(pool):
                given = given.with_column(column, pool.iloc[self.rng.integers(len(pool), size=count)])
        return given

    def _with_sources(self, given: Table) -> Table:
        """A given town needs one of its own postcodes."""
        for rule in reversed(self.row_rules):
            if (
                isinstance(rule, Determines)
                and rule.lookup
                and (open_ := recorded(given, rule.column) & ~recorded(given, rule.source)).any()
            ):
                given = put(given, rule.source, open_, self._sources(rule, given, open_))
        return given

    def _broken(self, rule: Rule, table: Table) -> np.ndarray:
        broken = rule.broken(table)
        if isinstance(rule, Unique):
            broken |= self.used[rule.column].has(hashes(table.rows[rule.column])) & recorded(table, rule.column)
        return broken

    def repair(self, table: Table, rules: Sequence[Rule], fixed: set[str]) -> Table:
        """Mend cells in place. If mending one way goes in circles, the later passes move the other column."""
        first: dict[int, np.ndarray] = {}
        for number in range(8):
            is_clean = True
            for rule in rules:
                if not isinstance(rule, Unique) and (broken := rule.broken(table)).any():
                    is_clean, first[id(rule)] = False, first.get(id(rule), False) | broken
                    turned = (
                        {getattr(rule, "upper", rule.column)}
                        if number >= 3 and not fixed & set(rule.columns)
                        else set()
                    )
                    table = rule.repair(table, broken, self.context(fixed | turned))
            if is_clean:
                break
        for rule in rules:
            if id(rule) in first:
                self.findings[id(rule)].repaired(rule.remedy, int((first[id(rule)] & ~rule.broken(table)).sum()))
        return table

    def _without_rare_copies(
        self, table: Table, copies: np.ndarray, conditions: Sequence[Condition]
    ) -> tuple[Table, np.ndarray]:
        """Draw the rest of a copy again around its rare label. Dropping such rows would thin the label out."""
        for name, bins in self.card.marginals.items():
            if isinstance(bins, LabelBins) and copies.any():
                shares = np.append(bins.label_counts, np.inf)[bins.positions(table.rows[name])] / sum(bins.counts)
                if len(rows := np.flatnonzero(copies & (shares < RARE))):
                    given = self.synthesizer.blank_table(len(rows)).with_column(
                        table.column(name), table.rows[name].iloc[rows]
                    )
                    self.copies.repaired("drawn again", len(rows))
                    table = _replaced(table, rows, self.rows(len(rows), conditions, given))
                    copies = copies & (shares >= RARE)
        return table, copies

    def _round(self, owners: np.ndarray, request: "_Request") -> tuple[Table, np.ndarray]:
        """Draw a row for each owner. Returns the good ones that are needed, and the places that they fill."""
        conditions, given = request.conditions, request.given
        wanted = given.take(owners) if given else self._steered(len(owners), conditions) if request.steer else None
        table = self._candidates(len(owners), wanted and self._with_sources(wanted))
        met = _meeting(table, conditions)
        request.steer |= bool(conditions) and met.mean() < RARE
        table, owners = table.take(np.flatnonzero(met)), owners[met]
        if request.round >= REDRAWS:
            table = self.repair(table, self.row_rules, request.fixed)
        failures = {id(rule): self._broken(rule, table) for rule in self.row_rules}
        request.broken = [rule for rule in self.row_rules if failures[id(rule)].any()]
        good = _meeting(table, conditions) & ~np.any([np.zeros(len(table), bool), *failures.values()], 0)
        good &= _keeps(table, given.take(owners)) if given else True
        copies = good & self.synthesizer.is_copy(table)
        if not given and not request.round:
            table, copies = self._without_rare_copies(table, copies, conditions)
        # In a table with few possible rows, copies cannot always be avoided. They are then counted as left.
        good &= ~copies if request.round < 2 * REDRAWS and request.idle < PATIENCE else True
        request.success = max(good.sum() / len(met), request.success / 20, 1e-4)
        chosen, pending = np.flatnonzero(good), request.pending
        chosen = chosen[np.unique(owners[chosen], return_index=True)[1]] if given else chosen[: len(pending)]
        looked = slice(None if given or len(chosen) < len(pending) else chosen[-1] + 1)
        for key, broken in failures.items():
            self.findings[key].repaired("drawn again", int(broken[looked].sum()))
        self.copies.repaired("drawn again", int((copies & ~good)[looked].sum()))
        self.copies.left += int(copies[chosen].sum())
        self.copies.broken += int(copies[chosen].sum())
        return table.take(chosen), owners[chosen] if given else pending[: len(chosen)]

    def rows(self, count: int, conditions: Sequence[Condition] = (), given: Table | None = None) -> Table:
        """`count` valid rows that meet the conditions, or one for each row of `given`."""
        request, kept, places = _Request(np.arange(count), conditions, given), [], []
        while len(request.pending):
            table, filled = self._round(np.resize(request.pending, request.size()), request)
            kept.append(table)
            places.append(filled)
            self._remember(table)
            request.pending, request.round = np.setdiff1d(request.pending, filled), request.round + 1
            request.idle = 0 if len(filled) else request.idle + 1
            if request.idle > PATIENCE:
                raise self._impossible(request)
        return concat(kept).take(np.argsort(np.concatenate(places)))

    def _remember(self, table: Table) -> None:
        for name, used in self.used.items():
            used.add(hashes(table.rows[name]))

    def without_repeats(self, table: Table, conditions: Sequence[Condition], given: Table | None) -> Table:
        """Rows that another drawer made, with those drawn again that repeat a unique value seen here."""
        repeats = np.zeros(len(table), bool)
        for rule in self.row_rules:
            if isinstance(rule, Unique):
                repeats |= (broken := self._broken(rule, table))
                self.findings[id(rule)].repaired("drawn again", int(broken.sum()))
        if not len(rows := np.flatnonzero(repeats)):
            self._remember(table)
            return table
        self._remember(table.take(np.flatnonzero(~repeats)))
        return _replaced(table, rows, self.rows(len(rows), conditions, given and given.take(rows)))

    def _impossible(self, request: "_Request") -> InputError:
        broken, conditions = request.broken, request.conditions
        if request.given:
            why = (
                f"it goes against {quoted([*broken, *conditions])}"
                if broken or conditions
                else "its cells go against the rules"
            )
            return InputError(f"Row {request.pending[0] + 1} of the partial table cannot be completed: {why}.")
        if not broken and conditions:
            near = [rule for rule in self.row_rules if rule.family == "logic" and request.fixed & set(rule.columns)]
            because = f"The rule {quoted(near[:3])} may forbid it." if near else "No real row is like that."
            return InputError(f"No drawn row meets {quoted(conditions)}. {because}")
        names = {name for rule in broken for name in rule.columns}
        names |= {name for rule in self.row_rules if names & set(rule.columns) for name in rule.columns}
        near = [
            rule for rule in self.row_rules if names & set(rule.columns) and (rule.family != "type" or not rule.found)
        ]
        return contradiction(*broken, *sorted(near, key=lambda rule: rule.found)[:8], *conditions)


@dataclass
class _Request:
    """Rows that are still owed, and how the drawing has gone so far."""

    pending: np.ndarray
    conditions: Sequence[Condition]
    given: Table | None
    round: int = 0
    idle: int = 0
    success: float = 1.0
    steer: bool = False
    broken: list[Rule] = field(default_factory=list)

    @property
    def fixed(self) -> set[str]:
        given = self.given.rows.dropna(axis=1, how="all").columns if self.given else ()
        return {*given, *(condition.column.name for condition in self.conditions)}

    def size(self) -> int:
        """Enough for one more round to do. Rows with given cells cost more, so fewer are tried."""
        count = len(self.pending)
        if not self.round:
            return min(count, 4_000) if self.conditions and not self.given else count
        most = MAX_DRAW // 50 if self.steer or self.given else MAX_DRAW
        return int(max(count, min(most, 1.1 * count / self.success + 20)))


def _meeting(table: Table, conditions: Sequence[Condition]) -> np.ndarray:
    return np.all([np.ones(len(table), bool), *(c.holds(table.rows[c.column.name]) for c in conditions)], 0)


def _keeps(table: Table, given: Table) -> np.ndarray:
    same = [~recorded(given, name) | (keys(table, name) == keys(given, name)).to_numpy() for name in given.names]
    return np.all(same, 0)
