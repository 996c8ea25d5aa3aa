"""Measure a synthetic database against the real one."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from tabstudio.privacy.policy import Policy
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
from tabstudio.report.tiers import Tie, Tier, Tiers, subjects_of
from tabstudio.report.verdicts import Checks
from tabstudio.table.columns import Column
from tabstudio.table.database import Database, Link
from tabstudio.table.roles.guessing import with_roles
from tabstudio.table.table import Table

if TYPE_CHECKING:
    from tabstudio.linked.databases import DatabaseFit, DrawnDatabase

__all__ = ["DatabaseReport", "make_database_report", "render"]


def make_database_report(
    database: Database, fit: "DatabaseFit", drawn: "DrawnDatabase", progress: Progress = silent
) -> DatabaseReport:
    """For the database that was fitted. Privacy by subject is measured only if the fit held some out."""
    progress(0, "Checking keys and links")
    integrity = measure_integrity(database, fit.links, drawn.tables)
    comparison = _Comparison(database, fit, drawn)
    tables = {name: comparison.table(name) for name in comparison.real}
    return DatabaseReport(
        [tables[name] for name in database.tables if name in tables],
        [_kept(name, table) for name, table in comparison.lookups.items()],
        integrity,
        [relation for link in fit.links.links for relation in comparison.relations(link)],
        comparison.histories(part(progress, 0.2, 1)),
        drawn.notes,
    )


def _kept(name: str, table: Table) -> KeptTable:
    private = [column.name for column in table.columns if column.role in ("personal", "location")]
    return KeptTable(name, len(table), private)


class _Comparison:
    """The tables that are made new, as tiers. `real` has them as the fit saw them."""

    def __init__(self, database: Database, fit: "DatabaseFit", drawn: "DrawnDatabase") -> None:
        self.fit, self.drawn, self.links = fit, drawn, fit.links
        self.sides = database.tables, drawn.tables
        self.lookups = {name: with_roles(table) for name, table in database.tables.items() if name in fit.links.lookups}
        self.real: Tiers = {}
        self.synthetic: Tiers = {}
        self.unseen = {}
        for name in self._parents_first([name for name in database.tables if name not in self.lookups]):
            self._add(name)
            self.unseen[name] = np.isin(np.arange(len(self.real[name])), fit.held_out.get(name, []))

    def _parents_first(self, left: list[str]) -> Iterator[str]:
        """Where tables point to each other in a ring, a table of subjects starts it."""
        while left:
            waiting = {link.child for link in self.links.links if link.parent in left and link.parent != link.child}
            name = min(left, key=lambda name: (name in waiting, name not in self.fit.subject_tables))
            left.remove(name)
            yield name

    def _policy(self, name: str) -> Policy:
        return self.fit.policies.get(name, Policy())

    def _add(self, name: str) -> None:
        """A link to a lookup is compared as a label, since its values stay the real ones."""
        links, policy = self.links.from_table(name), self._policy(name)
        real, synthetic = (tables[name].select(self.fit.columns.get(name, ())) for tables in self.sides)
        holders = Subjects.of(real).codes[:-1] if len(real) else []
        real = Pooling.fit(real, 0, policy.level).table(real) if len(real) else real
        keys = {*self.links.keys.get(name, ()), *(column for link in links for column in link.columns)}
        keys |= {column for link in self.links.to_table(name) for column in link.parent_columns}
        time = self.fit.times.get(name)
        compared = [c for c in real.varied().columns if not c.is_made_up and (c.name not in keys or c.name == time)]
        ties = [link for link in links if link.parent in self.real]
        ties.sort(key=lambda link: -self.sides[0][name].recorded(*link.columns).mean().round(1) if len(real) else 0)
        for tiers, tables, table in zip((self.real, self.synthetic), self.sides, (real, synthetic)):
            cells = policy.clipped(table).select(compared)
            for column in (column for link in links if link.parent in self.lookups for column in link.columns):
                cells = cells.with_column(Column(column, "label", role="plain"), tables[name].texts(column))
            tiers[name] = Tier(
                f"row of {name}",
                cells,
                tuple(self._tie(link, tables) for link in ties),
                time if time in cells.names and cells.column(time).is_ordered else None,
                holders if tiers is self.real else [],
                name,
            )

    def _tie(self, link: Link, tables: dict[str, Table]) -> Tie:
        twins = [other for other in self.links.from_table(link.child) if other.parent == link.parent]
        by = f", by {' and '.join(link.columns)}" if len(twins) > 1 or link.child == link.parent else ""
        return Tie(link.parent, link.parent_rows(tables[link.child], tables[link.parent]), by)

    def table(self, name: str) -> TableFigures:
        """Its columns, its rules and its real values."""
        real, synthetic, policy = self.real[name].cells, self.synthetic[name].cells, self._policy(name)
        shapes, departures = [], []
        if real.columns and (~self.unseen[name]).any() and len(synthetic):
            rng = np.random.default_rng(0)
            sides = np.flatnonzero(~self.unseen[name]), np.flatnonzero(self.unseen[name]), np.arange(len(synthetic))
            rows = Sides(*(rng.permutation(side)[:ROWS] for side in sides))
            tables = Sides(*(table.take(side) for table, side in zip((real, real, synthetic), rows)))
            subjects = subjects_of(self.real, name)
            shapes = measure_shares(tables, subjects.take(rows.train), most_pairs=0)[0]
            if min(len(real), len(synthetic)) >= MIN_ROWS:
                departures = find_departures(real, tables.synthetic, policy, subjects.codes[0])
        validation = self.drawn.validations.get(name)
        findings, exposures = (validation.findings, validation.exposures) if validation else ([], [])
        weakness = policy.weakness if validation or not len(synthetic) else "Its cells were not checked for real ones."
        checks = Checks(policy.level, "", exposures, weakness if len(real) else None)
        return TableFigures(name, len(real), len(synthetic), shapes, departures, findings, checks)

    def relations(self, link: Link) -> list[Relation]:
        """None for a link from a lookup."""
        if link.child not in self.real:
            return []
        sides = []
        for tiers, tables in zip((self.real, self.synthetic), self.sides):
            children = tiers[link.child].cells
            children = children.select(column for column in children.columns if column.name not in link.columns)
            sides.append(Joined.of(children, self._cells(link, tiers), self._tie(link, tables).rows))
        return measure_relations(link, *sides)

    def _cells(self, link: Link, tiers: Tiers) -> Table:
        """Of the link's parent."""
        if link.parent in tiers:
            return tiers[link.parent].cells
        table = self.lookups[link.parent].varied()
        return table.select(c for c in table.columns if not c.is_made_up and c.name not in link.parent_columns)

    def histories(self, progress: Progress) -> Histories:
        """A child's rows are attacked alone too, as real ones could have been dealt out to new parents."""
        comparison = HistoryComparison(self.real, self.synthetic, self.unseen)
        found, order = comparison.measure(progress), list(self.real)
        for link in self.links.links:
            if {link.child, link.parent} <= set(order) and order.index(link.parent) >= order.index(link.child):
                comparison.count(link.child, *(self._tie(link, tables) for tables in self.sides))
        for name, tier in self.real.items():
            if tier.ties:
                comparison.attack(name, (tier.cells, self.synthetic[name].cells), is_whole=False)
        return found
