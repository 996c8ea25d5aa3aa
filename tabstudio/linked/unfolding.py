"""A database's real tables as sheets: without their foreign keys, and with what stands in for those."""

from dataclasses import dataclass, field, replace

import numpy as np

from tabstudio.linked.copies import copied_columns
from tabstudio.linked.finding import best_time
from tabstudio.linked.fitting import learned_rows, with_public_places
from tabstudio.linked.kinship import Kinship
from tabstudio.linked.matching import Match
from tabstudio.linked.parts import Descent
from tabstudio.linked.references import Reference
from tabstudio.linked.sheets import Sheet, widened
from tabstudio.linked.table_keys import TableKeys
from tabstudio.privacy.outlook import losses
from tabstudio.rules.base import Rule
from tabstudio.rules.ruleset import Rules
from tabstudio.synthesis.fitting import FEW_ROWS, Groundwork, held_out_first
from tabstudio.synthesis.settings import Fitting
from tabstudio.table.columns import Column
from tabstudio.table.database import ORPHAN, Database, Link, Links
from tabstudio.table.roles.guessing import Guess, with_roles
from tabstudio.table.table import Table
from tabstudio.table.times import time_names
from tabstudio.wording import unused_name

_AGREEING = 0.99  # of the rows, for a second parent to have to be under the same row as they are
_YEARS = (1_500, 2_500)


@dataclass
class Unfolded:
    """What one table became, and what it takes to make it a table again."""

    columns: tuple[Column, ...]  # the real ones, with their roles
    guesses: dict[str, Guess]
    table: Table
    references: list[Reference] = field(default_factory=list)
    copies: dict[Link, dict[str, str]] = field(default_factory=dict)  # its columns that repeat a new parent's
    row_order: Rule | None = None
    held_out: list[int] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Unfolding:
    """Goes through the tables that are made new, parents first."""

    def __init__(self, database: Database, links: Links, settings: Fitting, hold_out: bool) -> None:
        self.database, self.links, self.settings, self.hold_out = database, links, settings, hold_out
        tables, self.rng = database.tables, np.random.default_rng(settings.seed)
        self.pointers = {link: link.parent_rows(tables[link.child], tables[link.parent]) for link in links.links}
        self.kinship = Kinship.of(database, links, self.pointers)
        self.parents = {name: self.kinship.parents(name, self.pointers) for name in self.kinship.owners}
        self.keys = {name: TableKeys(name, database, links) for name in self.kinship.order}
        self.tables = {name: self._without_links(name) for name in self.kinship.order}
        self.matches = [self._match(link) for link in self.kinship.matched if link.parent in self.tables]
        for match in self.matches:
            rows, link = self.pointers[match.link], match.link
            child, parent = self.tables[link.child], self.tables[link.parent]
            child.table = match.in_child(child.table, self._seen(link), rows)
            parent.table = match.in_parent(parent.table, rows)
        self._sheets: dict[str, Sheet] = {}
        self._widened: dict[str, Table] = {}

    def _seen(self, link: Link, table: Table | None = None) -> Table:
        """The parent's cells beside each row, by default those that it is learned with."""
        table = table or self.tables[link.parent].table
        return Table(table.rows.reindex(self.pointers[link]).reset_index(drop=True), table.columns)

    def _without_links(self, name: str) -> Unfolded:
        guesses = self.keys[name].guesses
        table = with_roles(self.database.tables[name].included(), guesses)
        pointing = self.links.from_table(name)
        foreign = {column for link in pointing for column in link.columns}
        unfolded = Unfolded(table.columns, guesses, table.select(c for c in table.columns if c.name not in foreign))
        keyed = self.keys[name].columns
        for link in pointing:
            parent, own = self.database.tables[link.parent], unfolded.table
            if link in self.kinship.references and len(parent):
                reference, unfolded.table = Reference.added(link, own, parent, self._without_orphans(link))
                unfolded.references.append(reference)
            elif link.parent != name and len(parent):
                free = own.select(c for c in own.columns if c.name not in keyed and c.name in table)
                unfolded.copies[link] = copies = copied_columns(free, self._seen(link, parent.included()))
                unfolded.table = own.select(column for column in own.columns if column.name not in copies)
        return unfolded

    def _without_orphans(self, link: Link) -> np.ndarray:
        """An orphan is learned as if it pointed where some other row does."""
        rows = self.pointers[link]
        found = rows[rows >= 0] if (rows >= 0).any() else np.zeros(1, int)
        return np.where(rows == ORPHAN, self.rng.choice(found, len(rows)), rows)

    def _match(self, link: Link) -> Match:
        kinship, rows = self.kinship, self.pointers[link]
        shared = [name for name in kinship.lineage(link.child)[1:] if name in kinship.lineage(link.parent)]

        def agrees(name: str) -> bool:
            own, theirs = (
                kinship.ancestors(table, name, self.parents, len(self.tables[table].table))
                for table in (link.child, link.parent)
            )
            return bool((own == theirs[rows])[rows >= 0].sum() >= _AGREEING * (rows >= 0).sum())

        twins = (other for other in self.links.from_table(link.child) if other.parent == link.parent and other != link)
        apart = [other for other in twins if not ((self.pointers[other] == rows) & (rows >= 0)).any()]
        table = self.tables[link.child].table
        if link.child in kinship.owners:
            above = self.tables[kinship.owners[link.child].table].table
            renamed = Table(
                above.rows.add_prefix("‹above›"), tuple(replace(c, name=f"‹above›{c.name}") for c in above.columns)
            )
            table = widened(table, renamed, self.parents[link.child])
        return Match.fit(link, table, self._seen(link), rows, next(filter(agrees, shared), None), apart)

    def sheet(self, name: str) -> Sheet:
        """That of its owner must have been made."""
        unfolded, own = self.tables[name], self.tables[name].table
        descent, parents = self._descent(name), self.parents.get(name, np.empty(0, int))
        table = widened(own, descent.context(self._widened[descent.parent]), parents) if descent else own
        time = best_time(own, times, {}, 0) if descent and (times := self._times(name)) else None
        guesses = {c.name: unfolded.guesses.get(c.name) if c.name in own else None for c in table.columns}
        settled = {name: guess or Guess(table.column(name).role or "plain", "") for name, guess in guesses.items()}
        ground = Groundwork.of(table, self.settings, self.rules(name, table), guesses=settled)
        hidden = [c.name for c in table.columns if c.name not in self.database.tables[name] or c.name not in own]
        policy = with_public_places(ground.policy, ground.rules.enabled, time).without_tails(hidden)
        unfolded.notes += [note for note in ground.notes if note not in losses(ground.policy)] + losses(policy)
        real = {secret.key: np.unique(policy.hashes(secret, table)[1]) for secret in policy.secrets}
        pooled = ground.pooled.select(own.columns)
        self._widened[name] = (
            widened(pooled, descent.context(self._widened[descent.parent]), parents) if descent else pooled
        )
        subjects, is_learned = self._subjects(name, descent, parents)
        in_file_order = [rule for rule in ground.rules.enabled if rule.ordering and len(rule.columns) == 1]
        unfolded.row_order = next(iter(in_file_order), None)
        rules = [rule for rule in ground.rules.rules if rule not in in_file_order]
        self._sheets[name] = Sheet(name, pooled, rules, policy, real, subjects, is_learned, descent, parents, time)
        return self._sheets[name]

    def _times(self, name: str) -> list[str]:
        unfolded = self.tables[name]
        settled = {column for reference in unfolded.references for column in reference.settled}
        return [
            time for time in time_names(unfolded.table) if time in self.database.tables[name] and time not in settled
        ]

    def _descent(self, name: str) -> Descent | None:
        """The parent's own columns are known by its name and theirs, and the rest as it knows them."""
        owner = self.kinship.owners.get(name)
        if owner is None:
            return None
        above, parent, own = self._sheets[owner.table], self._widened[owner.table], self.tables[name].table
        key = unused_name(
            " and ".join(owner.link.parent_columns if owner.is_reversed else owner.link.columns), own.names
        )
        numbers = above.descent.keys if above.descent else []
        inherited: dict[str, str] = {}
        for column in parent.columns:
            is_own = column.name in above.table and not column.name.startswith("‹")
            if not column.is_made_up or column.name in numbers:
                known = f"{owner.table}.{column.name}" if is_own else column.name
                inherited[unused_name(known, [key, *own.names, *inherited])] = column.name
        has_years = any(
            c.is_number and _YEARS[0] < own.values(c.name).median() < _YEARS[1]
            for c in map(own.column, self._times(name))
        )
        dates = {known: source for known, source in inherited.items() if has_years and parent.column(source).is_time}
        numbers = [known for known, source in inherited.items() if source in numbers]
        years = {f"the year of {known}": source for known, source in dates.items()}
        return Descent(owner.table, key, None, inherited, numbers, [key], years)

    def rules(self, name: str, table: Table) -> Rules:
        """Of a table, given with or without its parent's columns."""
        return self.keys[name].rules(table, self.tables[name].table, self.tables[name].references)

    def _subjects(self, name: str, descent: Descent | None, parents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each row's subject, and whether it is learned. A row with no parent is a subject of its own."""
        unfolded = self.tables[name]
        rows = np.arange(len(unfolded.table))
        if descent:
            above = self._sheets[descent.parent].subjects
            subjects = np.where(parents < 0, above.max() + 1 + rows, above[parents])
            unfolded.held_out = np.flatnonzero(np.isin(parents, self.tables[descent.parent].held_out)).tolist()
        else:
            subjects = rows
            order, count = held_out_first(self.rng.permutation(rows), rows)
            unfolded.held_out = sorted(order[:count].tolist()) if self.hold_out and len(rows) >= FEW_ROWS else []
        is_learned = learned_rows(subjects, unfolded.held_out, self.settings)
        return subjects, is_learned if is_learned.any() else np.ones(len(rows), bool)
