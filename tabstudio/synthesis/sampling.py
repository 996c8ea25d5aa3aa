"""Draw rows until enough of them pass the rules that concern one row at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from tabstudio.errors import InputError
from tabstudio.privacy.hashing import HashSet
from tabstudio.rules.base import Rule
from tabstudio.rules.limits import Contradiction
from tabstudio.synthesis.candidates import Candidates
from tabstudio.synthesis.repair import repair
from tabstudio.synthesis.settings import Drawing
from tabstudio.synthesis.synthesizer import Synthesizer
from tabstudio.synthesis.validation import DRAWN_AGAIN, RuleTally
from tabstudio.table.conditions import Condition
from tabstudio.table.table import Table, row_hashes
from tabstudio.wording import quoted

REDRAWS = 4  # rounds of drawing again before a cell is repaired in place
PATIENCE = 4  # rounds without one good row before something has to give
MAX_DRAW = 100_000
RARE = 0.04  # the share of rows below which a label or a condition is drawn for, and not waited for


@dataclass
class _Request:
    """Rows that are still owed, and how the drawing has gone so far."""

    pending: np.ndarray  # their places
    conditions: Sequence[Condition]
    given: Table | None
    may_give_up: bool
    round: int = 0
    idle_rounds: int = 0
    success: float = 1.0  # the share of the last round's rows that were good
    is_steered: bool = False
    broken: list[Rule] = field(default_factory=list)  # in the last round

    @property
    def fixed(self) -> set[str]:
        given = self.given.rows.dropna(axis=1, how="all").columns if self.given else ()
        return {*given, *(condition.column.name for condition in self.conditions)}

    def size(self) -> int:
        """Enough for one more round to do. Rows with given cells cost more, so fewer are tried."""
        count = len(self.pending)
        if not self.round:
            return min(count, 4_000) if self.conditions and not self.given else count
        most = MAX_DRAW // 50 if self.is_steered or self.given else MAX_DRAW
        return int(max(count, min(most, 1.1 * count / self.success + 20)))


class RowSampler:
    """Rejection sampling, with repair as the last resort. Made-up columns and orderings are left for later."""

    def __init__(self, synthesizer: Synthesizer, settings: Drawing, rng: np.random.Generator) -> None:
        self.synthesizer, self.plan = synthesizer, synthesizer.info.plan
        self.tally = RuleTally(synthesizer.rules.rules)
        self.candidates = Candidates(synthesizer, settings, self.tally, rng)
        self._used = {tuple(rule.unique_columns): HashSet() for rule in self.rules if rule.unique_columns}

    @property
    def rules(self) -> list[Rule]:
        """The rules in force that a row can be checked against while it is drawn."""
        made_up = self.plan.made_up_names
        return [
            rule
            for rule in self.tally.in_force
            if not rule.ordering and (rule.is_about_blanks or not made_up & set(rule.columns))
        ]

    def rows(self, count: int, conditions: Sequence[Condition] = (), given: Table | None = None) -> Table:
        """`count` valid rows that meet the conditions, or one for each row of `given`."""
        return self._fulfil(_Request(np.arange(count), conditions, given, may_give_up=not conditions))

    def without_repeats(self, table: Table, conditions: Sequence[Condition], given: Table | None) -> Table:
        """Rows that another sampler made, with those drawn again that repeat a unique value seen here."""
        repeats = np.zeros(len(table), bool)
        for rule in self.rules:
            if rule.unique_columns:
                broken = self._broken(rule, table)
                self.tally[rule].repaired(DRAWN_AGAIN, int(broken.sum()))
                repeats |= broken
        if not repeats.any():
            self._remember(table)
            return table
        self._remember(table.where(~repeats))
        rows = np.flatnonzero(repeats)
        return table.with_rows(rows, self.rows(len(rows), conditions, given and given.take(rows)))

    def _fulfil(self, request: _Request) -> Table:
        tables, places = [], []
        while len(request.pending):
            table, filled = self._round(request)
            self._remember(table)
            tables.append(table)
            places.append(filled)
            request.pending = np.setdiff1d(request.pending, filled)
            request.round += 1
            request.idle_rounds = 0 if len(filled) else request.idle_rounds + 1
            if request.idle_rounds > PATIENCE:
                self.tally.give_up(self._obstacle(request))
                request.idle_rounds = PATIENCE - 1
        return Table.concat(tables).take(np.argsort(np.concatenate(places)))

    def _round(self, request: _Request) -> tuple[Table, np.ndarray]:
        """Draw once. Returns the good rows that are needed, and the places that they fill."""
        given, pending = request.given, request.pending
        drawn_count = request.size()
        table, places = self._meeting_conditions(np.resize(pending, drawn_count), request)
        rules = self.rules
        if request.round >= REDRAWS:
            table = repair(table, rules, self.plan, request.fixed).recorded_in(self.tally)
        failures = [self._broken(rule, table) for rule in rules]
        request.broken = [rule for rule, broken in zip(rules, failures) if broken.any()]
        good = meets(table, request.conditions) & ~np.any(failures, 0)
        if given:
            good &= keeps(table, given.take(places))
        # Given cells or the analyst's rules can force an extreme, which the audit then counts. A condition cannot.
        if request.idle_rounds < PATIENCE or not request.may_give_up:
            good &= ~self.synthesizer.real_values.refused(table, given and given.take(places))
        copies = good & self.synthesizer.is_copy(table)
        if not given and not request.round:
            table, copies = self._without_rare_copies(table, copies, request.conditions)
        # In a table with few possible rows, copies cannot always be avoided. They are then counted as left.
        if request.round < 2 * REDRAWS and request.idle_rounds < PATIENCE:
            good &= ~copies
        request.success = max(good.sum() / drawn_count, request.success / 20, 1e-4)

        chosen = np.flatnonzero(good)
        chosen = chosen[np.unique(places[chosen], return_index=True)[1]] if given else chosen[: len(pending)]
        is_surplus_left = not given and len(chosen) == len(pending)
        looked_at = slice(chosen[-1] + 1 if is_surplus_left else None)
        for rule, broken in zip(rules, failures):
            self.tally[rule].repaired(DRAWN_AGAIN, int(broken[looked_at].sum()))
        self.tally.copies.repaired(DRAWN_AGAIN, int((copies & ~good)[looked_at].sum()))
        self.tally.copies.leave(int(copies[chosen].sum()))
        return table.take(chosen), places[chosen] if given else pending[: len(chosen)]

    def _meeting_conditions(self, places: np.ndarray, request: _Request) -> tuple[Table, np.ndarray]:
        """A candidate for each place, and of those the ones that meet the conditions, with their places."""
        wanted = None
        if request.given:
            wanted = request.given.take(places)
        elif request.is_steered:
            wanted = self.candidates.cells_meeting(request.conditions, len(places))
        table = self.candidates.draw(len(places), wanted)
        is_met = meets(table, request.conditions)
        request.is_steered |= bool(is_met.mean() < RARE)
        return table.where(is_met), places[is_met]

    def _without_rare_copies(
        self, table: Table, copies: np.ndarray, conditions: Sequence[Condition]
    ) -> tuple[Table, np.ndarray]:
        """Draw the rest of a copy again around its rare label. Dropping such rows would thin the label out."""
        for name in self.synthesizer.info.marginals:
            counts = self.candidates.label_counts(name)
            if not counts or not copies.any():
                continue
            is_rare = (table.rows[name].map(counts) / sum(counts.values()) < RARE).to_numpy()
            rows = np.flatnonzero(copies & is_rare)
            if len(rows):
                given = self.synthesizer.blank_table(len(rows))
                given = given.with_column(table.column(name), table.rows[name].iloc[rows])
                self.tally.copies.repaired(DRAWN_AGAIN, len(rows))
                redrawn = self._fulfil(_Request(np.arange(len(rows)), conditions, given, may_give_up=True))
                table, copies = table.with_rows(rows, redrawn), copies & ~is_rare
        return table, copies

    def _broken(self, rule: Rule, table: Table) -> np.ndarray:
        """A unique value must not repeat one of an earlier round either."""
        broken = rule.broken(table)
        if names := rule.unique_columns:
            broken |= self._used[tuple(names)].has(row_hashes(table.rows[names])) & table.recorded(*names)
        return broken

    def _remember(self, table: Table) -> None:
        for names, used in self._used.items():
            used.add(row_hashes(table.rows[list(names)]))

    def _obstacle(self, request: _Request) -> Rule:
        """The found rule to give up, when no row has been good for some rounds. If there is none, the error."""
        names = {name for rule in request.broken for name in rule.columns}
        if request.given:
            names |= request.fixed
        names |= {name for rule in self.rules if names & set(rule.columns) for name in rule.columns}
        near = [rule for rule in self.rules if names & set(rule.columns) and (rule.family != "type" or not rule.found)]
        found = [rule for rule in request.broken if rule.found] or [rule for rule in near if rule.found]
        if found and request.may_give_up and (request.broken or request.given):
            return found[0]
        raise self._impossible(request, near)

    def _impossible(self, request: _Request, near: list[Rule]) -> InputError:
        broken, conditions = request.broken, request.conditions
        if request.given:
            against = quoted([*broken, *conditions]) or "the rules"
            return InputError(
                f"Row {request.pending[0] + 1} of the partial table cannot be completed: it goes against {against}."
            )
        if conditions and not broken:
            links = [rule for rule in self.rules if rule.family == "logic" and request.fixed & set(rule.columns)]
            because = f"The rule {quoted(links[:3])} may forbid it." if links else "Too few real rows are like that."
            return InputError(f"No drawn row meets {quoted(conditions)}. {because}")
        return Contradiction(*broken, *sorted(near, key=lambda rule: rule.found)[:8], *conditions)


def meets(table: Table, conditions: Sequence[Condition]) -> np.ndarray:
    """True for each row that meets every condition."""
    is_met = np.ones(len(table), bool)
    for condition in conditions:
        is_met &= condition.holds(table.rows[condition.column.name])
    return is_met


def keeps(table: Table, given: Table) -> np.ndarray:
    """True for each row that has every recorded cell of its row in `given`."""
    same = [~given.recorded(name) | (table.values(name) == given.values(name)).to_numpy() for name in given.names]
    return np.all(same, 0)
