"""Mend cells in place, and find out which rules can be mended together."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from tabstudio.rules.base import Ordering, Rule
from tabstudio.rules.limits import Contradiction
from tabstudio.synthesis.ordering import in_turn, reordered, with_neighbours
from tabstudio.synthesis.plan import Plan
from tabstudio.synthesis.validation import RuleTally
from tabstudio.table.table import Table

PASSES = 8
PASSES_ONE_WAY = 3  # after these, mending may be going in circles, so rules move their other column
ROUNDS = 3  # of putting columns in order and mending the rows again


@dataclass
class Repaired:
    """A mended table, and which rows were mended for which rule."""

    table: Table
    mended: list[tuple[Rule, np.ndarray]] = field(default_factory=list)

    def recorded_in(self, tally: RuleTally, rows: np.ndarray | slice = slice(None)) -> Table:
        """These rows of the table, once their repairs are counted."""
        for rule, is_mended in self.mended:
            tally[rule].repaired(rule.remedy, int(is_mended[rows].sum()))
        return self.table.take(rows)


def repair(table: Table, rules: Sequence[Rule], plan: Plan, fixed: set[str]) -> Repaired:
    """Apply each rule's repair until none is broken, or for a few passes. Where they can, they leave `fixed` alone."""
    rules = [rule for rule in rules if not rule.unique_columns]  # a repeat is drawn again, not mended
    ever_broken: dict[int, np.ndarray] = {}
    for number in range(PASSES):
        is_clean = True
        for place, rule in enumerate(rules):
            broken = rule.broken(table)
            if not broken.any():
                continue
            is_clean = False
            ever_broken[place] = broken | ever_broken.get(place, False)
            is_turned = number >= PASSES_ONE_WAY and not fixed & set(rule.columns)
            context = plan.repair_context(fixed | {rule.repaired_column} if is_turned else fixed)
            table = rule.repair(table, broken, context)
        if is_clean:
            break
    return Repaired(table, [(rules[n], broken & ~rules[n].broken(table)) for n, broken in ever_broken.items()])


@dataclass(frozen=True)
class Settlement:
    """Makes rules hold together in a batch, giving up found ones where it must."""

    plan: Plan
    tally: RuleTally
    fixed: set[str]  # columns that repairs leave alone where they have the choice
    meets_conditions: Callable[[Table], np.ndarray]
    is_acceptable: Callable[[Table], bool]  # whether mended rows are still the ones that were asked for

    def settle(self, table: Table, rules: Sequence[Rule]) -> Table:
        """The analyst's rules come first. Of the found ones, those about a single row come before orderings."""
        mended = self._attempt(table, rules)
        if mended:
            return mended.recorded_in(self.tally)
        own = [rule for rule in rules if not rule.found]
        mended = self._attempt(table, own)
        if mended is None:
            raise Contradiction(*_suspects(table, own))
        found = sorted((rule for rule in rules if rule.found), key=lambda rule: rule.ordering is not None)
        return self._keep_most(table, own, mended, found)[1].recorded_in(self.tally)

    def _keep_most(
        self, table: Table, kept: list[Rule], mended: Repaired, candidates: list[Rule]
    ) -> tuple[list[Rule], Repaired]:
        """Add as many candidates as will go, by halves."""
        together = self._attempt(table, [*candidates, *kept])
        if together:
            return [*kept, *candidates], together
        if len(candidates) == 1:
            self.tally.give_up(candidates[0])
            return kept, mended
        middle = len(candidates) // 2
        kept, mended = self._keep_most(table, kept, mended, candidates[:middle])
        return self._keep_most(table, kept, mended, candidates[middle:])

    def _attempt(self, table: Table, rules: Sequence[Rule]) -> Repaired | None:
        """The table with all of `rules` holding, if the repairs come to rest."""
        row_rules = [rule for rule in rules if not rule.ordering]
        turns = in_turn(rules, self.fixed)
        fixed = self.fixed | {ordering.column for _, ordering in turns}
        result = Repaired(table)
        for _ in range(ROUNDS):
            result = self._put_in_order(result, turns, row_rules)
            step = repair(result.table, row_rules, self.plan, fixed)
            result = Repaired(step.table, result.mended + step.mended)
            is_met = self.meets_conditions(result.table)
            if is_met.any() and not is_met.all():
                result.table = with_neighbours(result.table, is_met)
            # If nothing needed mending, only a repeat can be left.
            doubtful = rules if result.mended else [rule for rule in rules if rule.unique_columns]
            if not any(rule.broken(result.table).any() for rule in doubtful):
                return result if is_met.any() and self.is_acceptable(result.table) else None
        return None

    def _put_in_order(self, start: Repaired, turns: list[tuple[Rule, Ordering]], row_rules: list[Rule]) -> Repaired:
        result, placed = Repaired(start.table, [*start.mended]), set(self.fixed)
        for rule, ordering in turns:
            broken = rule.broken(result.table)
            if broken.any():
                result.table = reordered(result.table, ordering, row_rules, placed)
                result.mended.append((rule, broken))
            placed |= set(ordering.columns)
        return result


def _suspects(table: Table, rules: Sequence[Rule]) -> list[Rule]:
    """The rules that are broken, and those that share a column with one."""
    names = {name for rule in rules if rule.broken(table).any() for name in rule.columns}
    return [rule for rule in rules if names & set(rule.columns)]
