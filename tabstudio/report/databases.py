"""Measure a synthetic database against the real one."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tabstudio.linked.databases import DatabaseFit, DrawnDatabase
from tabstudio.linked.finding import find_structure
from tabstudio.privacy.pooling import Pooling
from tabstudio.privacy.subjects import Subjects
from tabstudio.progress import Progress, part, silent
from tabstudio.report.across import Joined, measure_relations
from tabstudio.report.database_figures import DatabaseReport, KeptTable, Relation, TableFigures
from tabstudio.report.departures import find_departures
from tabstudio.report.histories import HistoryComparison
from tabstudio.report.history_figures import Histories
from tabstudio.report.integrity import measure_integrity
from tabstudio.report.measuring import MIN_ROWS, ROWS
from tabstudio.report.page import render
from tabstudio.report.shares import measure_shares
from tabstudio.report.sides import Sides
from tabstudio.report.structures import Measurement, measure_histories, shown_notes
from tabstudio.report.tiers import Tie, Tier, Tiers, subjects_of
from tabstudio.report.verdicts import Checks
from tabstudio.table.columns import Column
from tabstudio.table.database import Database, Link
from tabstudio.table.roles.guessing import with_roles
from tabstudio.table.table import Table

__all__ = ["DatabaseReport", "make_database_report", "render"]


def make_database_report(
    database: Database, fit: DatabaseFit, drawn: DrawnDatabase, progress: Progress = silent
) -> DatabaseReport:
    """For the database that was fitted. Privacy by subject is measured only if the fit held some out."""
    progress(0, "Checking keys and links")
    integrity = measure_integrity(database, fit.links, drawn.tables)
    comparison = _Comparison(database, fit, drawn)
    return DatabaseReport(
        [comparison.table(name) for name in database.tables if name not in comparison.lookups],
        [_kept(name, table) for name, table in comparison.lookups.items()],
        integrity,
        [relation for link in fit.links.links for relation in comparison.relations(link)],
        comparison.histories(part(progress, 0.2, 1)),
        list(_notes(fit, drawn)),
    )


def _kept(name: str, table: Table) -> KeptTable:
    private = [column.name for column in table.columns if column.role in ("personal", "location")]
    return KeptTable(name, len(table), private)


def _notes(fit: DatabaseFit, drawn: DrawnDatabase) -> Iterator[str]:
    yield from drawn.notes
    for name, validation in drawn.validations.items():
        structure = fit.alone[name].structure if name in fit.alone else None
        yield from (f"In {name}: {note}" for note in shown_notes(validation.notes, structure))


class _Comparison:
    """The tables that were made new, as tiers, each under the table that it was drawn under."""

    def __init__(self, database: Database, fit: DatabaseFit, drawn: DrawnDatabase) -> None:
        self.fit, self.drawn, self.links = fit, drawn, fit.links
        self.lookups = {name: with_roles(table) for name, table in database.tables.items() if name in fit.links.lookups}
        self.pointers = [
            {link: link.parent_rows(tables[link.child], tables[link.parent]) for link in fit.links.links}
            for tables in (database.tables, drawn.tables)
        ]
        self.real: Tiers = {}
        self.synthetic: Tiers = {}
        self.unseen: dict[str, np.ndarray] = {}
        self.flat: dict[str, Measurement] = {}  # of the tables that have a structure within them
        for name in fit.kinship.order:
            self._add(name, database.tables[name], drawn.tables[name])

    def _add(self, name: str, real: Table, synthetic: Table) -> None:
        policy, time = self.fit.policies[name], self.fit.times.get(name)
        real, synthetic = (self._without_links(name, table) for table in (real, synthetic))
        self.unseen[name] = np.isin(np.arange(len(real)), self.fit.held_out[name])
        holders = Subjects.of(real).codes[:-1]
        pooling = Pooling.fit(real, self.fit.settings.pool_below, policy.level)
        real, synthetic = pooling.table(real), pooling.table(synthetic)
        if name in self.fit.alone and (structure := find_structure(real)):
            self.flat[name] = measure_histories(real, synthetic, structure, self.unseen[name], policy)
        compared = [column for column in real.varied().columns if not column.is_made_up]
        for side, (tiers, table) in enumerate(((self.real, real), (self.synthetic, synthetic))):
            cells = policy.clipped(table).select(compared)
            tie = self._owner(name, side, len(table))
            own_time = time if time in cells.names else None
            tiers[name] = Tier(f"row of {name}", cells, tie, own_time, [] if side else holders, name)

    def _without_links(self, name: str, table: Table) -> Table:
        """A link to a lookup stays as a label, since its values are the real ones."""
        links = self.links.from_table(name)
        foreign = {column for link in links for column in link.columns}
        own = table.select(column for column in self.fit.columns[name] if column.name not in foreign)
        for column in (column for link in links if link.parent in self.lookups for column in link.columns):
            own = own.with_column(Column(column, "label", role="plain"), table.texts(column))
        return own

    def _owner(self, name: str, side: int, count: int) -> Tie | None:
        owner = self.fit.kinship.owners.get(name)
        if owner is None or not owner.is_reversed:
            return self._tie(owner.link, side) if owner else None
        rows, pointers = np.full(count, -1), self.pointers[side][owner.link]
        rows[pointers[pointers >= 0]] = np.flatnonzero(pointers >= 0)
        return Tie(owner.table, rows)

    def _tie(self, link: Link, side: int) -> Tie:
        twins = [other for other in self.links.from_table(link.child) if other.parent == link.parent]
        by = f", by {' and '.join(link.columns)}" if len(twins) > 1 or link.child == link.parent else ""
        return Tie(link.parent, self.pointers[side][link], by)

    def table(self, name: str) -> TableFigures:
        """Its columns, its rules and its real values."""
        if name not in self.real:
            return TableFigures(name, 0, 0, [], [], [], Checks(self.fit.settings.privacy, "", [], None))
        real, synthetic, policy = self.real[name].cells, self.synthetic[name].cells, self.fit.policies[name]
        shapes, departures = [], []
        if real.columns and len(synthetic):
            rng, subjects = np.random.default_rng(0), subjects_of(self.real, name)
            sides = np.flatnonzero(~self.unseen[name]), np.flatnonzero(self.unseen[name]), np.arange(len(synthetic))
            rows = Sides(*(rng.permutation(side)[:ROWS] for side in sides))
            tables = Sides(*(table.take(side) for table, side in zip((real, real, synthetic), rows)))
            shapes = measure_shares(tables, subjects.take(rows.train), most_pairs=0)[0]
            differing = self.flat.get(name, Measurement()).meant_to_differ
            shapes = [replace(shape, gap=None) if shape.column in differing else shape for shape in shapes]
            if min(len(real), len(synthetic)) >= MIN_ROWS:
                steady = real.select(column for column in real.columns if column.name not in differing)
                departures = find_departures(steady, tables.synthetic, policy, subjects.codes[0])
        validation = self.drawn.validations[name]
        checks = Checks(policy.level, "", validation.exposures, policy.weakness)
        findings, coincidences = validation.findings, validation.coincidences
        return TableFigures(name, len(real), len(synthetic), shapes, departures, findings, checks, coincidences)

    def relations(self, link: Link) -> list[Relation]:
        """None for a link from a lookup, or from or to an empty table."""
        if link.child not in self.real or link.parent not in (*self.real, *self.lookups):
            return []
        differing = self.flat.get(link.child, Measurement()).meant_to_differ
        sides = []
        for tiers, pointers in zip((self.real, self.synthetic), self.pointers):
            children = tiers[link.child].cells
            children = children.select(c for c in children.columns if c.name not in (*link.columns, *differing))
            sides.append(Joined.of(children, self._parents(link, tiers), pointers[link]))
        return measure_relations(link, *sides)

    def _parents(self, link: Link, tiers: Tiers) -> Table:
        if link.parent in tiers:
            return tiers[link.parent].cells
        table = self.lookups[link.parent].varied()
        return table.select(c for c in table.columns if not c.is_made_up and c.name not in link.parent_columns)

    def histories(self, progress: Progress) -> Histories:
        """A child's rows are attacked alone too, as real ones could have been dealt out to new parents."""
        linked = [name for name in self.real if name not in self.flat]
        real, synthetic = ({name: tiers[name] for name in linked} for tiers in (self.real, self.synthetic))
        comparison = HistoryComparison(real, synthetic, self.unseen)
        found = comparison.measure(progress)
        for link in self.fit.kinship.matched:
            if link.parent in real:
                comparison.count(link.child, self._tie(link, 0), self._tie(link, 1))
        for name, tier in real.items():
            if tier.tie:
                comparison.attack(name, (tier.cells, synthetic[name].cells), is_whole=False)
        for name, measurement in self.flat.items():
            found = found.with_those_of(name, measurement.histories or Histories())
        return found
