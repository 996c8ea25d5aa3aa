"""Draw a whole database: each tree of tables, then second parents, then new keys."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.linked.coincidence import BY_CHANCE
from tabstudio.linked.database_fit import DatabaseFit, fit_database
from tabstudio.linked.folding import folded, integrity
from tabstudio.linked.forest import Draft, Drafts, Forest
from tabstudio.linked.generation import synthesize
from tabstudio.linked.matching import Match
from tabstudio.linked.naming import Naming
from tabstudio.linked.sheets import NO_PARENT
from tabstudio.privacy.audit import Audit, RealValues
from tabstudio.progress import Progress, silent
from tabstudio.synthesis.settings import Drawing
from tabstudio.synthesis.validation import Validation
from tabstudio.table.database import BLANK, ORPHAN, Link
from tabstudio.table.table import Table, row_hashes

__all__ = ["DatabaseFit", "DrawnDatabase", "draw_database", "fit_database"]

_SPARE_SHARE, _SPARE = 0.05, 10  # subjects beyond those that are needed, as a few break a rule
_TRIES = 4
Pointers = dict[Link, np.ndarray]


@dataclass(frozen=True)
class DrawnDatabase:
    """All tables by name, and for each that was made new, what its validation saw."""

    tables: dict[str, Table]
    validations: dict[str, Validation]
    notes: list[str]


def draw_database(
    fit: DatabaseFit, settings: Drawing, *, scale: float = 1.0, progress: Progress = silent
) -> DrawnDatabase:
    """With `scale` times the real number of subjects."""
    return _Drawing(fit, settings, scale, progress).database()


class _Drawing:
    def __init__(self, fit: DatabaseFit, settings: Drawing, scale: float, progress: Progress) -> None:
        self.fit, self.settings, self.scale, self.progress = fit, settings, scale, progress
        self.forest = Forest(fit.parts, settings)
        self.rng, self._done = self.forest.rng, 0

    def _begin(self, name: str) -> None:
        sizes = {name: table.size for name, table in self.fit.tables.items()}
        self.progress(min(0.9, 0.9 * self._done / sum(sizes.values())), f"Drawing rows: {name}")
        self._done += sizes[name]

    def _scaled(self, count: int) -> int:
        return max(round(count * self.scale), min(count, 1))

    def database(self) -> DrawnDatabase:
        fit, drafts = self.fit, Drafts()
        for root in (name for name in fit.kinship.roots if name not in fit.alone):
            drafts |= self._tree(root)
        drafts, pointers = self._matched(drafts)
        self.progress(0.9, "Making up keys")
        tables, validations = {}, {}
        for name, draft in drafts.items():
            naming = Naming(self.forest.samplers[name], len(draft), self.rng)
            tables[name] = naming.named(draft)
            validations[name] = self._validation(name, tables[name], naming.making_up.notes)
        for name, synthesizer in fit.alone.items():
            self._begin(name)
            generation = synthesize(synthesizer, replace(self.settings, rows=self._scaled(fit.tables[name].size)))
            tables[name], validations[name] = generation.table(), generation.validation
        for name, table in tables.items():
            for reference in fit.tables[name].references:
                pointers[reference.link] = reference.chosen(table, fit.kept[reference.link.parent], self.rng)
        tables = folded(fit, tables, pointers)
        for name, validation in validations.items():
            validation.findings += integrity(fit, name, tables)
        return DrawnDatabase(tables, {name: validations[name] for name in fit.names if name in validations}, fit.notes)

    def _tree(self, root: str) -> Drafts:
        """Exactly so many subjects, with all their rows."""
        forest, wanted = self.forest, self._scaled(self.fit.tables[root].size)
        names, success = self.fit.kinship.tree(root), 1.0
        for _ in range(_TRIES):
            self._begin(root)
            count = int((wanted * (1 + _SPARE_SHARE) + _SPARE) / success) if len(names) > 1 or success < 1 else wanted
            drafts = {root: Draft.of_subjects(forest.subjects(root, count))}
            for name in names[1:]:
                self._begin(name)
                first = max(draft.subjects.max(initial=0) for draft in drafts.values()) + 1
                strays = first + np.arange(self._scaled(self.fit.tables[name].strays))
                drafts[name] = forest.children(name, drafts[self.fit.kinship.owners[name].table], strays=strays)
            drafts = forest.valid(forest.settled(self._with_their_own(drafts)))
            if len(drafts[root]) >= wanted:
                break
            success = max(len(drafts[root]) / count, 0.05)
        if not len(drafts[root]):
            raise InputError(f'No row of "{root}" could be drawn that passes the rules of the tables under it.')
        return forest.reordered(drafts, root, np.arange(min(wanted, len(drafts[root]))))

    def _with_their_own(self, drafts: Drafts) -> Drafts:
        """Without the subjects in which a key repeats, or a row has fewer children than any real one."""
        gone = [np.empty(0, int)]
        for name, draft in drafts.items():
            for child, (fewest, _) in self.fit.tables[name].most.items():
                counts = np.bincount(drafts[child].parents + 1, minlength=len(draft) + 1)[1:]
                gone.append(draft.subjects[counts < min(fewest, 1)])
            sampler = self.forest.samplers[name]
            for rule in sampler.tally.rules:
                if rule.unique_columns and not sampler.plan.made_up_names & set(rule.columns):
                    gone.append(draft.subjects[rule.broken(draft.table)])
        return self.forest.without(drafts, np.concatenate(gone))

    def _pointers(self, drafts: Drafts) -> Pointers:
        """Those of the links that rows hang under."""
        pointers = {}
        for name, owner in self.fit.kinship.owners.items():
            pointers[owner.link] = parents = drafts[name].parents
            if owner.is_reversed:
                pointers[owner.link] = np.full(len(drafts[owner.table]), ORPHAN)
                pointers[owner.link][parents] = np.arange(len(parents))
        return pointers

    def _matched(self, drafts: Drafts) -> tuple[Drafts, Pointers]:
        """With second parents, without the rows that found none, and in the order of the real tables."""
        pointers = self._pointers(drafts)
        for match in self.fit.matches:
            link = match.link
            table, parent = drafts[link.child].table, drafts[link.parent].table
            blocks = (self._blocks(drafts, name, match.within) for name in (link.child, link.parent))
            faults = partial(self._faults, match, table, parent, pointers)
            pointers[link] = match.matched(table, parent, (next(blocks), next(blocks)), faults, self.rng)
            drafts[link.child] = replace(drafts[link.child], table=match.with_traits_of(table, parent, pointers[link]))
        rows = {name: np.flatnonzero(is_kept) for name, is_kept in self._survivors(drafts, pointers).items()}
        for name in reversed(drafts):
            if (rule := self.fit.tables[name].row_order) and rule.ordering:
                rows[name] = rows[name][rule.ordering.row_order(drafts[name].table.take(rows[name]))]
        for link in pointers:
            places = np.full(len(drafts[link.parent]) + 1, BLANK)
            places[rows[link.parent]] = np.arange(len(rows[link.parent]))
            pointers[link] = places[pointers[link][rows[link.child]]]
        for name in reversed(list(drafts)):
            drafts = self.forest.reordered(drafts, name, rows[name])
        return self.forest.settled(drafts), pointers

    def _blocks(self, drafts: Drafts, name: str, within: str | None) -> np.ndarray:
        if within is None:
            return np.zeros(len(drafts[name]), int)
        parents = {each: draft.parents for each, draft in drafts.items()}
        return self.fit.kinship.ancestors(name, within, parents, len(drafts[name]))

    def _faults(
        self, match: Match, table: Table, parent: Table, pointers: Pointers, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows in which a key would repeat with these parents, and those that would break a rule."""
        name, none = match.link.child, np.zeros(len(rows), bool)
        repeats = [
            pd.Series(row_hashes(key)).duplicated().to_numpy() for key in self._keys(match, table, pointers, rows)
        ]
        repeats += [pointers[other] == rows for other in match.apart_from if other in pointers]
        rules = [rule for rule in self.forest.samplers[name].rules if match.traits.keys() & set(rule.columns)]
        seen = match.with_traits_of(table, parent, rows)
        return np.any([none, *repeats], 0), np.any(
            [none, *(rule.broken(seen) for rule in rules if rule.columns[1:])], 0
        )

    def _keys(self, match: Match, table: Table, pointers: Pointers, rows: np.ndarray) -> Iterator[pd.DataFrame]:
        """Each key that the link is part of, if all else in it is known by now, and is not made up."""
        fit = self.fit.tables[match.link.child]
        known = {link: each for link, each in (pointers | {match.link: rows}).items() if link.child == match.link.child}
        cells = {link.columns: each for link, each in known.items()}
        cells |= {reference.link.columns: table.rows[reference.column] for reference in fit.references}
        cells |= {(c.name,): table.rows[c.name] for c in table.columns if c.name in fit.blank and not c.is_made_up}
        for key in (set(key) for key in fit.keys if set(match.link.columns) <= set(key)):
            parts = {str(names): values for names, values in cells.items() if set(names) <= key}
            if {name for names in cells if set(names) <= key for name in names} == key:
                yield pd.DataFrame(parts)

    def _survivors(self, drafts: Drafts, pointers: Pointers) -> dict[str, np.ndarray]:
        """A row goes if it found no parent, or if one that it needs has gone."""
        is_kept = {name: np.ones(len(draft), bool) for name, draft in drafts.items()}
        while True:
            before = sum(each.sum() for each in is_kept.values())
            for link, rows in pointers.items():
                is_kept[link.child] &= np.append(is_kept[link.parent], [False, True])[rows]  # ORPHAN, BLANK
            for name, owner in self.fit.kinship.owners.items():
                parents = drafts[name].parents
                is_kept[name] &= (parents == NO_PARENT) | np.append(is_kept[owner.table], True)[parents]
            if sum(each.sum() for each in is_kept.values()) == before:
                return is_kept

    def _validation(self, name: str, table: Table, notes: list[str]) -> Validation:
        """Every rule again, on the finished rows. Those about columns that only served the drawing are not listed."""
        sampler, policy = self.forest.samplers[name], self.fit.policies[name]
        tally, real = sampler.tally, sampler.synthesizer.real
        stand_ins = {column for reference in self.fit.tables[name].references for column in reference.joined}
        stand_ins |= {column for match in self.fit.matches for column in (*match.traits, match.depth, match.room)}
        tally.rules = [
            rule
            for rule in tally.rules
            if set(rule.columns) - stand_ins and not (rule.group_column and rule.column in stand_ins)
        ]
        for rule in tally.rules:
            if broken := int(rule.broken(table).sum()):
                tally[rule].leave(broken)
            tally[rule].given_up = bool(broken) and rule.found
        by_chance, coincidences = self.forest.parts[name].synthesizer.coincidences(table)
        tally.copies.left = int(sampler.synthesizer.is_copy(table).sum())
        tally.copies.leave(by_chance)
        secrets = [secret for secret in sampler.synthesizer.policy.secrets if secret in policy.secrets]
        audit = Audit(RealValues(replace(policy, secrets=secrets), real))
        audit.count(table)
        notes = [*self.fit.tables[name].notes, *notes, *tally.notes, *([BY_CHANCE] if by_chance else [])]
        return Validation([*(tally[rule] for rule in tally.rules), tally.copies], notes, audit.exposures, coincidences)
