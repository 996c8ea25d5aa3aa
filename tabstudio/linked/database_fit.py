"""Fit a whole database."""

from dataclasses import dataclass

import numpy as np

from tabstudio.linked.finding import find_structure
from tabstudio.linked.fitting import fit_synthesizer, losses_of
from tabstudio.linked.kinship import Kinship
from tabstudio.linked.learning import fit_parts
from tabstudio.linked.lookup_tables import as_kept
from tabstudio.linked.matching import Match
from tabstudio.linked.parts import Part
from tabstudio.linked.references import Reference
from tabstudio.linked.unfolding import Unfolding
from tabstudio.privacy.policy import Policy
from tabstudio.progress import Progress, part, silent
from tabstudio.rules.base import Rule
from tabstudio.synthesis.fitting import sample_note
from tabstudio.synthesis.settings import LINKED_TABLES, Fitting
from tabstudio.synthesis.synthesizer import Synthesizer
from tabstudio.table.columns import Column
from tabstudio.table.database import BLANK, Database, Link, Links
from tabstudio.table.table import Table


@dataclass(frozen=True)
class TableFit:
    """What it takes to make a part's rows a table again."""

    blank: Table  # with the real columns
    size: int
    strays: int  # real rows that have no parent to hang under
    keys: list[tuple[str, ...]]
    references: list[Reference]
    copies: dict[Link, dict[str, str]]
    row_order: Rule | None
    tops: list[Link]  # links to itself by which a row with no parent points to itself, and is not blank
    most: dict[str, tuple[int, int]]  # by child table, the fewest and the most rows that one of these has there
    notes: list[str]


@dataclass(frozen=True)
class DatabaseFit:
    """All that drawing a database needs. It holds real values, so treat it like the database."""

    links: Links
    kinship: Kinship
    names: list[str]  # of all tables
    kept: dict[str, Table]  # the lookups, and the empty tables
    tables: dict[str, TableFit]
    parts: list[Part]
    alone: dict[str, Synthesizer]  # tables that are linked to lookups at most, and have entities of their own
    matches: list[Match]
    held_out: dict[str, list[int]]
    policies: dict[str, Policy]
    columns: dict[str, tuple[Column, ...]]  # with their roles
    times: dict[str, str]
    notes: list[str]
    settings: Fitting


def fit_database(
    database: Database, links: Links, settings: Fitting, *, hold_out: bool = False, progress: Progress = silent
) -> DatabaseFit:
    """`hold_out` keeps a fifth of the subjects from the engine, with all their rows, for a report."""
    settings.refuse_uncovered(LINKED_TABLES)
    progress(0, "Following the links")
    unfolding = Unfolding(database, links, settings, hold_out)
    kinship, sheets, alone = unfolding.kinship, [], {}
    for number, name in enumerate(kinship.order):
        progress(0.2 * number / len(kinship.order), f"Finding rules: {name}")
        if synthesizer := _fitted_alone(unfolding, name, settings, hold_out):
            alone[name] = synthesizer
        else:
            sheets.append(unfolding.sheet(name))
    held_out = {name: each.held_out for name, each in unfolding.tables.items()}
    for sheet in sheets:
        if sheet.is_learned.sum() < len(sheet.table) - len(held_out[sheet.name]):
            unfolding.tables[sheet.name].notes.append(sample_note(int(sheet.is_learned.sum()), len(sheet.table)))
    policies = {sheet.name: sheet.policy for sheet in sheets} | {name: each.policy for name, each in alone.items()}
    times = {sheet.name: sheet.time for sheet in sheets} | {name: each.structure.time for name, each in alone.items()}
    return DatabaseFit(
        links,
        kinship,
        list(database.tables),
        {name: as_kept(name, table, links) for name, table in database.tables.items() if name not in kinship.order},
        {name: _table_fit(unfolding, name) for name in kinship.order},
        fit_parts(sheets, settings, part(progress, 0.2, 1)) if sheets else [],
        alone,
        unfolding.matches,
        held_out | {name: each.info.held_out for name, each in alone.items()},
        {name: policy.about(database.tables[name]) for name, policy in policies.items()},
        {name: each.columns for name, each in unfolding.tables.items()},
        {name: time for name, time in times.items() if time},
        losses_of(settings.engine) if kinship.owners else [],
        settings,
    )


def _fitted_alone(unfolding: Unfolding, name: str, settings: Fitting, hold_out: bool) -> Synthesizer | None:
    """A table with entities that no other table describes, or with series, is a flat file."""
    links, table = unfolding.links, unfolding.tables[name].table
    others = (other for link in (*links.from_table(name), *links.to_table(name)) for other in (link.parent, link.child))
    is_linked = any(other != name and other in unfolding.tables for other in others)
    if is_linked or any(match.link.child == name for match in unfolding.matches) or not find_structure(table):
        return None
    return fit_synthesizer(table, settings, rules=unfolding.rules(name, table), hold_out=hold_out)


def _table_fit(unfolding: Unfolding, name: str) -> TableFit:
    unfolded, real, kinship = unfolding.tables[name], unfolding.database.tables[name], unfolding.kinship
    owner = kinship.owners.get(name)
    strays = int((unfolding.pointers[owner.link] == BLANK).sum()) if owner else 0
    own_links = (link for link in unfolding.links.to_table(name) if link.child == name)
    tops = [link for link in own_links if not (unfolding.pointers[link] == BLANK).any()]
    most = {}
    for child in (child for child, above in kinship.owners.items() if above.table == name):
        counts = np.bincount(unfolding.parents[child] + 1, minlength=len(real) + 1)[1:]
        most[child] = int(counts.min()), int(counts.max())
    return TableFit(
        real.take(slice(0)),
        len(real),
        strays,
        unfolding.keys[name].keys,
        unfolded.references,
        unfolded.copies,
        unfolded.row_order,
        tops,
        most,
        unfolded.notes,
    )
