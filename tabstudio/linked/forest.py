"""New subjects with all their rows, in parts that point to their parents."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tabstudio.cluster.executor import executor
from tabstudio.linked.children import Brood, draw_children, mended
from tabstudio.linked.histories.base import Wanted
from tabstudio.linked.parts import Part
from tabstudio.linked.sheets import NO_PARENT, widened
from tabstudio.linked.totals import with_total
from tabstudio.rules.base import Rule
from tabstudio.rules.limits import Contradiction
from tabstudio.rules.ruleset import Finding
from tabstudio.synthesis.repair import Settlement
from tabstudio.synthesis.sampling import RowSampler
from tabstudio.synthesis.settings import Drawing
from tabstudio.table.conditions import Condition
from tabstudio.table.table import Table

ROWS_A_BROOD = 100_000
MOST_DROPPED = 0.4  # of the rows. A found rule that would cost more is given up


@dataclass(frozen=True)
class Draft:
    """The rows of one part, with placeholders for what will be made up."""

    table: Table
    parents: np.ndarray
    subjects: np.ndarray
    streams: np.ndarray  # equal for the rows of one recurring payment

    @classmethod
    def of_subjects(cls, table: Table, first: int = 0) -> "Draft":
        """Rows with no parent, which are numbered as subjects from `first`."""
        rows = np.arange(len(table))
        return cls(table, np.full(len(table), NO_PARENT), first + rows, rows)

    def __len__(self) -> int:
        return len(self.parents)

    def take(self, rows: np.ndarray) -> "Draft":
        """The rows at these positions."""
        return Draft(self.table.take(rows), self.parents[rows], self.subjects[rows], self.streams[rows])


Drafts = dict[str, Draft]
Shaping = Callable[[Brood], Brood]


class Forest:
    """Draws parts under their parents, and keeps the count of what each part's rules needed."""

    def __init__(self, parts: Sequence[Part], settings: Drawing) -> None:
        self.parts, self.settings = {part.info.name: part for part in parts}, settings
        self.rng = np.random.default_rng([settings.seed, 3])
        self.samplers = {name: RowSampler(part.synthesizer, settings, self.rng) for name, part in self.parts.items()}
        self._broods = 0

    def children_of(self, name: str) -> list[str]:
        """The parts whose parent it is."""
        return list(self.parts[name].info.counts)

    # Drawing

    def subjects(self, name: str, count: int, conditions: Sequence[Condition] = ()) -> Table:
        """Rows of a part that has no parent."""
        sampler = self.samplers[name]
        if not sampler.synthesizer.columns or not count:
            return sampler.synthesizer.blank_table(count)
        sizes = np.diff([*range(0, count, ROWS_A_BROOD), count])
        table = Table.concat(sampler.rows(int(size), conditions) for size in sizes)
        rules = [rule for rule in self._checked(name) if rule.is_of_one_row or rule.ordering]
        if any(rule.ordering for rule in rules):
            settlement = Settlement(sampler.plan, sampler.tally, set(), lambda t: np.ones(len(t), bool), lambda _: True)
            table = settlement.settle(table, rules)
        return table

    def counts(self, name: str, table: Table, child: str) -> np.ndarray:
        """How many rows in `child` each row is to have."""
        info = self.parts[name].info
        counts = np.nan_to_num(table.numbers(info.counts[child])).astype(int)
        for childless in (each for each in info.childless if each.count == info.counts[child]):
            counts[table.rows[childless.column].isin(childless.labels)] = 0
        return counts

    def children(
        self, name: str, parent: Draft, shape: Shaping | None = None, strays: np.ndarray | None = None
    ) -> Draft:
        """The rows of a part under these parents, and one with no parent for each of the subjects `strays`."""
        part, descent = self.parts[name], self.parts[name].info.descent
        assert descent
        strays = np.empty(0, int) if strays is None else strays
        parents = np.append(np.arange(len(parent)), np.full(len(strays), NO_PARENT))
        context = descent.context(parent.table)
        context = replace(context, rows=context.rows.reindex(parents).reset_index(drop=True))
        counts = np.append(self.counts(descent.parent, parent.table, name), np.ones(len(strays), int))
        subjects = np.append(parent.subjects, strays)
        chunks, broods = _chunks(counts, subjects, np.inf if part.info.paths else ROWS_A_BROOD), []
        for rows in chunks:
            self._broods += 1
            wanted = Wanted(context.take(rows), counts[rows], subjects[rows], part.info.timeline)
            brood = Brood(wanted, (self.settings.seed, 4, self._broods), paths=part.info.paths)
            broods.append(shape(brood) if shape else brood)
        drafts, done = [Draft.of_subjects(part.synthesizer.blank_table(0))], 0
        for rows, drawn in zip(chunks, executor.get().map(draw_children, (part, self.settings), broods)):
            self.samplers[name].tally.add(drawn.findings)
            rows = rows[drawn.parents]
            drafts.append(Draft(drawn.table, parents[rows], subjects[rows], done + drawn.streams))
            done += drawn.streams.max(initial=0) + 1
        return stacked(drafts)

    # Choosing rows

    def reordered(self, drafts: Drafts, name: str, rows: np.ndarray) -> Drafts:
        """With only these rows of a part, in that order, and without what hung under the others."""
        places = np.full(len(drafts[name]) + 1, NO_PARENT - 1)
        places[rows], places[NO_PARENT] = np.arange(len(rows)), NO_PARENT
        drafts = drafts | {name: drafts[name].take(rows)}
        for child in self.children_of(name):
            drafts[child] = replace(drafts[child], parents=places[drafts[child].parents])
            drafts = self.reordered(drafts, child, np.flatnonzero(drafts[child].parents >= NO_PARENT))
        return drafts

    def without(self, drafts: Drafts, subjects: np.ndarray) -> Drafts:
        """With no row of these subjects."""
        for name in drafts:
            if (is_gone := np.isin(drafts[name].subjects, subjects)).any():
                drafts = self.reordered(drafts, name, np.flatnonzero(~is_gone))
        return drafts

    # Rules across rows and parts

    def _checked(self, name: str) -> list[Rule]:
        """The rules in force that need no made-up value."""
        sampler = self.samplers[name]
        made_up = sampler.plan.made_up_names
        return [rule for rule in sampler.tally.in_force if rule.is_about_blanks or not made_up & set(rule.columns)]

    def settled(self, drafts: Drafts) -> Drafts:
        """With numbers, balances and totals worked out from the rows as they now are."""
        drafts = dict(drafts)
        computed: dict[str, list[str]] = {name: [] for name in drafts}
        for name in reversed(drafts):
            info, sampler, table = self.parts[name].info, self.samplers[name], drafts[name].table
            for rule in self._checked(name) if len(table) else ():
                if rule.spans_rows and (rule.column in info.own or rule.is_of_the_group) and rule.column != info.time:
                    table = rule.repair(table, rule.broken(table), sampler.plan.repair_context(set()))
                    computed[name].append(rule.column)
            if computed[name]:
                kept = [*info.supplied, *computed[name]]
                table = mended(table, [rule for rule in sampler.rules if rule.family != "range"], sampler, set(), kept)
            drafts[name] = replace(drafts[name], table=table)
            for column in computed[name] if info.descent else ():
                assert info.descent
                if source := info.descent.inherited.get(column):
                    parent = drafts[info.descent.parent]
                    values = table.values(column).groupby(drafts[name].parents).first().reindex(range(len(parent)))
                    parent_table = with_total(self.parts[info.descent.parent], parent.table, source, values, self.rng)
                    drafts[info.descent.parent] = replace(parent, table=parent_table)
                    computed[info.descent.parent].append(source)
        return self.with_contexts(drafts)

    def with_contexts(self, drafts: Drafts) -> Drafts:
        """With each row's cells of its parent brought up to date."""
        drafts = dict(drafts)
        for name, draft in drafts.items():
            if descent := self.parts[name].info.descent:
                context = descent.context(drafts[descent.parent].table)
                own = draft.table.select(column for column in draft.table.columns if column.name not in context)
                drafts[name] = replace(draft, table=widened(own, context, draft.parents).select(draft.table.columns))
        return drafts

    def _faults(self, drafts: Drafts) -> Iterator[tuple[str, Rule | None, np.ndarray]]:
        """The subjects that break each rule, and with no rule, those that have an extreme."""
        for name, draft in drafts.items():
            sampler = self.samplers[name]
            for rule in self._checked(name):
                if (broken := rule.broken(draft.table)).any():
                    yield name, rule, np.unique(draft.subjects[broken])
            if (is_exposed := sampler.synthesizer.real_values.refused(draft.table, None)).any():
                yield name, None, np.unique(draft.subjects[is_exposed])

    def faulty(self, drafts: Drafts) -> np.ndarray:
        """The subjects that something is wrong with."""
        return np.unique(np.concatenate([np.empty(0, int), *(subjects for *_, subjects in self._faults(drafts))]))

    def valid(self, drafts: Drafts, can_drop: bool = True) -> Drafts:
        """Without the few subjects that still break a rule. A found rule that many break is given up instead."""
        sizes = pd.Series(np.concatenate([draft.subjects for draft in drafts.values()])).value_counts()
        dropped = [np.empty(0, int)]
        for name, rule, subjects in list(self._faults(drafts)):
            share = sizes[subjects].sum() / sizes.sum()
            if can_drop and share <= (MOST_DROPPED if rule is None or rule.found else 0.95):
                dropped.append(subjects)
                if rule:
                    self.samplers[name].tally[rule].repaired("drawn again with their subject", len(subjects))
            elif rule and not rule.found:
                raise Contradiction(rule, "keeping each entity's rows together (--entity none does not)")
            elif rule:
                self.samplers[name].tally.give_up(rule)
        return self.without(drafts, np.concatenate(dropped))

    def findings(self) -> Iterator[tuple[str, Rule, Finding]]:
        """By part, what each rule has needed so far."""
        for name, sampler in self.samplers.items():
            yield from ((name, *pair) for pair in zip(sampler.synthesizer.info.rules.rules, sampler.tally.findings))


def stacked(drafts: Sequence[Draft]) -> Draft:
    """One under another, with their parents and subjects as they are."""
    numbers = (
        np.concatenate([getattr(draft, name) for draft in drafts]) for name in ("parents", "subjects", "streams")
    )
    return Draft(Table.concat(draft.table for draft in drafts), *numbers)


def _chunks(counts: np.ndarray, subjects: np.ndarray, size: float) -> list[np.ndarray]:
    """The parents that have children, subject by subject, in sets of whole subjects with about `size` rows."""
    rows = np.argsort(subjects, kind="stable")
    rows = rows[counts[rows] > 0] if np.isfinite(size) else rows
    before = pd.Series(counts[rows].cumsum() - counts[rows]).groupby(subjects[rows]).transform("first").to_numpy()
    return [chunk for chunk in np.split(rows, np.flatnonzero(np.diff(before // size)) + 1) if len(chunk)]
