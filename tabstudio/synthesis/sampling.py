"""Draw rows until enough of them pass the rules that concern one row at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from tabstudio.errors import InputError
from tabstudio.privacy.hashing import HashSet
from tabstudio.rules.base import Rule
from tabstudio.rules.limits import Contradiction
from tabstudio.synthesis.candidates import Candidates
from tabstudio.synthesis.repair import Repaired, repair
from tabstudio.synthesis.settings import Drawing
from tabstudio.synthesis.stand_ins import lost_labels, most_similar, spares_wanted
from tabstudio.synthesis.synthesizer import Synthesizer
from tabstudio.synthesis.validation import DRAWN_AGAIN, RuleTally
from tabstudio.table.conditions import Condition, meets
from tabstudio.table.table import Table, row_hashes
from tabstudio.wording import quoted

REDRAWS = 4  # rounds of drawing again before a cell is repaired in place
PATIENCE = 4  # rounds without one good row before something has to give
MAX_DRAW = 100_000
RARE = 0.04  # the share of rows below which a condition is drawn for, and not waited for


@dataclass
class _Request:
    """Rows that are still owed, and how the drawing has gone so far."""

    pending: np.ndarray  # their places
    conditions: Sequence[Condition]
    given: Table | None
    purpose: Literal["first draw", "spares", "lost labels", "given cells"]
    round: int = 0
    idle_rounds: int = 0
    success: float = 1.0  # the share of the last round's rows that were good
    is_steered: bool = False
    broken: list[Rule] = field(default_factory=list)  # in the last round

    @property
    def is_optional(self) -> bool:
        """Whether it may be left unmet, as other rows stand in already."""
        return self.purpose == "lost labels"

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
        if self.is_optional:
            most = min(most, 2 * count + 20)
        elif not self.conditions:
            most = min(most, max(2_000, 10 * count))
        return int(max(count, min(most, 1.1 * count / self.success + 20)))


@dataclass(frozen=True)
class _Faults:
    """What is wrong with each of some rows."""

    broken: list[tuple[Rule, np.ndarray]]
    is_exposed: np.ndarray  # it holds an extreme or a real point
    is_copy: np.ndarray

    @property
    def breaks_a_rule(self) -> np.ndarray:
        return np.any([np.zeros(len(self.is_copy), bool), *(broken for _, broken in self.broken)], 0)

    @property
    def any(self) -> np.ndarray:
        return self.breaks_a_rule | self.is_exposed | self.is_copy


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
            if rule.is_of_one_row and (rule.is_about_blanks or not made_up & set(rule.columns))
        ]

    def rows(self, count: int, conditions: Sequence[Condition] = (), given: Table | None = None) -> Table:
        """`count` valid rows that meet the conditions, or one for each row of `given`."""
        if given:
            table = self._fulfil(_Request(np.arange(count), conditions, given, "given cells"))[0]
        else:
            table = self._with_stand_ins(_Request(np.arange(count), conditions, None, "first draw"))
        self.tally.copies.leave(int(self.synthesizer.is_copy(table).sum()))
        return table

    def _with_stand_ins(self, first: _Request) -> Table:
        """Draw once, and put a similar good row in the place of each that is refused."""
        drawn = self._fulfil(first)[0]
        faults = self._faults(drawn, None)
        self._count(faults)
        rows = np.flatnonzero(faults.any)
        self._remember(drawn.where(~faults.any))
        if not len(rows):
            return drawn
        # A spare row uses up a unique value, whether it is chosen or not.
        count = len(rows) if self._has_unique_cells else spares_wanted(len(rows), len(drawn))
        spares = _Request(np.arange(count), first.conditions, None, "spares", is_steered=first.is_steered)
        stand_ins = most_similar(drawn.take(rows), self._fulfil(spares)[0])
        lost = lost_labels(drawn, rows, stand_ins)
        places = np.flatnonzero(lost.rows.notna().any(axis=1))
        if len(places):
            around_labels, filled = self._fulfil(_Request(places, first.conditions, lost, "lost labels"))
            stand_ins = stand_ins.with_rows(filled, around_labels)
        return drawn.with_rows(rows, stand_ins)

    @property
    def _has_unique_cells(self) -> bool:
        return any(rule.unique_columns for rule in self.rules)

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

    def _fulfil(self, request: _Request) -> tuple[Table, np.ndarray]:
        """The rows, and the places that they fill."""
        tables, places = [], []
        while len(request.pending):
            table, filled = self._round(request)
            tables.append(table)
            places.append(filled)
            request.pending = np.setdiff1d(request.pending, filled)
            request.round += 1
            # The last unused combinations of a key come so slowly that waiting for them is no progress.
            is_running_out = any(rule.found and rule.unique_columns for rule in request.broken)
            is_idle = len(filled) <= (len(request.pending) / 10 if is_running_out else 0)
            request.idle_rounds = request.idle_rounds + 1 if is_idle else 0
            if request.is_optional and request.round > REDRAWS:
                break
            if request.is_optional and not len(filled):
                request.round = REDRAWS  # only a repair will do
            if request.idle_rounds > PATIENCE:
                self.tally.give_up(self._obstacle(request))
                request.idle_rounds = PATIENCE - 1
        filled = np.concatenate(places)
        return Table.concat(tables).take(np.argsort(filled)), np.sort(filled)

    def _round(self, request: _Request) -> tuple[Table, np.ndarray]:
        """Draw once. Returns the good rows that are needed, and the places that they fill."""
        given, pending = request.given, request.pending
        drawn_count = request.size()
        table, places = self._meeting_conditions(np.resize(pending, drawn_count), request)
        if request.purpose == "first draw":
            request.success = max(len(table) / drawn_count, request.success / 20, 1e-4)
            return table.take(slice(len(pending))), pending[: len(table)]
        repaired = repair(table, self.rules, self.plan, request.fixed) if request.round >= REDRAWS else Repaired(table)
        table, given = repaired.table, given and given.take(places)
        faults = self._faults(table, given)
        request.broken = [rule for rule, broken in faults.broken if broken.any()]
        good = meets(table, request.conditions) & ~self._untolerated(faults, request)
        if given:
            good &= keeps(table, given)
        request.success = max(good.sum() / drawn_count, request.success / 20, 1e-4)

        chosen = np.flatnonzero(good)
        chosen = chosen[np.unique(places[chosen], return_index=True)[1]] if request.given else chosen[: len(pending)]
        if request.purpose == "given cells" and not request.round:
            self._count(faults)
        table = repaired.recorded_in(self.tally, chosen)
        self._remember(table)
        return table, places[chosen] if request.given else pending[: len(chosen)]

    def _faults(self, table: Table, given: Table | None) -> _Faults:
        broken = [(rule, self._broken(rule, table)) for rule in self.rules]
        return _Faults(broken, self.synthesizer.real_values.refused(table, given), self.synthesizer.is_copy(table))

    @staticmethod
    def _untolerated(faults: _Faults, request: _Request) -> np.ndarray:
        """What cannot be avoided is let through in the end, and counted.

        A table with few possible rows has copies, and given cells or the analyst's rules can force an extreme. A
        condition must not.
        """
        is_stuck = request.idle_rounds >= PATIENCE and not request.is_optional
        refused = faults.breaks_a_rule
        if not is_stuck or request.conditions:
            refused = refused | faults.is_exposed
        return refused if is_stuck or request.round >= 2 * REDRAWS else refused | faults.is_copy

    def _count(self, faults: _Faults) -> None:
        for rule, broken in faults.broken:
            self.tally[rule].repaired(DRAWN_AGAIN, int(broken.sum()))
        self.tally.copies.repaired(DRAWN_AGAIN, int((faults.is_copy & ~faults.breaks_a_rule).sum()))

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
        if found and not request.conditions and (request.broken or request.given):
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


def keeps(table: Table, given: Table) -> np.ndarray:
    """True for each row that has every recorded cell of its row in `given`."""
    same = [~given.recorded(name) | (table.values(name) == given.values(name)).to_numpy() for name in given.names]
    return np.all(same, 0)
