"""Measure a synthetic table against the real one."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.linked.fitting import fit_synthesizer
from tabstudio.linked.generation import synthesize
from tabstudio.privacy.outlook import subjects_sentence
from tabstudio.privacy.policy import Policy
from tabstudio.privacy.pooling import Pooling
from tabstudio.privacy.subjects import Subjects
from tabstudio.progress import Progress, silent
from tabstudio.report.attacks import Suspects
from tabstudio.report.departures import Departure, find_departures
from tabstudio.report.evidence import gather_evidence, share_of_copies
from tabstudio.report.figures import PairShares, Report
from tabstudio.report.history_figures import Histories
from tabstudio.report.private import compared_report
from tabstudio.report.series import has_paths
from tabstudio.report.shares import measure_shares
from tabstudio.report.sides import Sides
from tabstudio.report.structures import Measurement, ignored_structure, measure_histories, shown_notes
from tabstudio.report.tiers import level_codes
from tabstudio.report.verdicts import Checks
from tabstudio.report.versus import ColumnShares, Evidence, Versus
from tabstudio.synthesis.fitting import FEW_ROWS
from tabstudio.synthesis.generation import SAMPLE, Generation
from tabstudio.synthesis.settings import SENSITIVE_COLUMN
from tabstudio.synthesis.synthesizer import OLD_FIT
from tabstudio.table.conditions import meets
from tabstudio.table.table import Table
from tabstudio.table.targets import as_target
from tabstudio.wording import listed

ROWS = 20_000  # of each side
MIN_ROWS = 10
UNDER_CONDITIONS = "Histories that were drawn under conditions are meant to differ from the real ones."
SECOND_FIT = (
    "This fit learned from every real row. So the tests that need unseen rows were run on a second fit, with the same "
    "settings and rules, from which a fifth of the rows was kept."
)


def make_report(
    real: Table,
    generation: Generation,
    target: str | None = None,
    *,
    sensitive: str | None = None,
    progress: Progress = silent,
) -> Report:
    """For a `generation` that has been read to its end. `target`, by default the last column, tests usefulness.

    `sensitive` is a column for the attribute test. Under differential privacy the comparisons with `real` are outside
    the guarantee, and `Report.without_comparisons` leaves them out.

    >>> generation = ts.synthesize(ts.fit_synthesizer(orders, hold_out=True))
    >>> rows = generation.table()
    >>> ts.make_report(orders, generation).verdict[1].heading
    'Valid'
    """
    info, request = generation.synthesizer.info, generation.request
    if generation.synthesizer.guarantee:
        if sensitive:
            info.settings.refuse_uncovered(SENSITIVE_COLUMN)
        return compared_report(real, generation, target)
    comparison = _Comparison(real, generation)
    notes = [note for note in shown_notes(generation.validation.notes, comparison.structure) if note != OLD_FIT]
    evidence, untested_because = None, comparison.why_untested()
    shapes, joints = comparison.shares()
    histories, meant_to_differ, _ = comparison.measurement
    if not untested_because:
        if info.held_out:
            evidence = comparison.evidence(target, sensitive)
        else:
            second = _Comparison(real, _second_generation(real, generation, progress))
            evidence, gaps = second.evidence(target, sensitive), {each.column: each.gap for each in second.shares()[0]}
            shapes = [replace(shape, gap=gaps.get(shape.column)) for shape in shapes]
            evidence = replace(evidence, copies=replace(evidence.copies, synthetic=comparison.copies().synthetic))
            histories = second.with_own_tests(histories)
            notes.append(SECOND_FIT)
    if meant_to_differ:
        shapes = [replace(shape, gap=None) if shape.column in meant_to_differ else shape for shape in shapes]
        notes.append(
            f"A new path has other levels than the real one, in {listed(meant_to_differ)}. So the charts of columns "
            "and pairs, and the detector on single rows, do not count here."
        )
    if request.conditions or request.balanced or request.given:
        notes.append("These rows were drawn under conditions, so they are meant to differ from the whole real table.")
    if made_up := [name for name in real.names if name in info.plan.made_up_names]:
        notes.append(f"Made up, and so not compared: {', '.join(made_up)}.")
    policy, validation = comparison.policy, generation.validation
    weakness = policy.weakness if info.policy else OLD_FIT
    checks = Checks(policy.level, subjects_sentence(policy), validation.exposures, weakness)
    return Report(
        generation.total,
        info.settings.engine,
        shapes,
        joints,
        evidence,
        untested_because,
        validation.findings,
        notes,
        checks,
        comparison.departures(),
        histories,
        ignored_structure(comparison.whole, comparison.structure, info.settings.entity, info.settings.time),
    )


def check_sensitive(table: Table, name: str) -> str:
    """The column's own name. Raises if the attribute test does not apply to it. The columns must have roles."""
    column = table.column(name)
    if column.is_made_up or column.name not in table.varied():
        raise InputError(
            f'"{column.name}" is made up or constant, so there is nothing to guess. Choose another column.'
        )
    return column.name


class _Comparison:
    """The real table as the synthesizer saw it, beside the synthetic rows, in the columns that are drawn and vary."""

    def __init__(self, real: Table, generation: Generation) -> None:
        info, self.generation = generation.synthesizer.info, generation
        is_fitting = all(column.name in real for column in info.rules.columns)
        if is_fitting:
            real = real.select(info.rules.columns)
            pooling = Pooling.fit(real, info.settings.pool_below, info.settings.privacy)
            self.whole = pooling.table(real)
        if not is_fitting or self.whole.fingerprint() != info.fingerprint:
            raise InputError("A report needs the very table that the synthesizer was fitted on.")
        self.policy = info.policy or Policy.fit(real, info.settings.privacy, pooling)
        self.subjects = Subjects.of(real)
        self.real = self.whole.select(c for c in self.whole.varied().columns if c.name not in info.plan.made_up_names)
        self.synthetic = generation.sample.select(self.real.columns)
        self.is_held_out = np.isin(np.arange(len(real)), info.held_out)

        self.structure = structure = generation.synthesizer.structure
        self.drawn = generation.sample.select(self.whole.columns)
        self.entities = None  # of each real row and each synthetic one, where whole ones are drawn
        if structure and structure.levels and not has_paths(self.whole, structure):
            self.entities = [level_codes(table, structure)[0] for table in (self.whole, self.drawn)]

        rng = np.random.default_rng(0)
        sides = np.flatnonzero(~self.is_held_out), np.flatnonzero(self.is_held_out), np.arange(len(self.synthetic))
        self.rows = Sides(*(rng.permutation(rows)[:ROWS] for rows in sides))
        tables = self.real, self.real, self.synthetic
        self.sides = Sides(*(table.take(rows) for table, rows in zip(tables, self.rows)))
        self.shown = Sides(*map(self.policy.clipped, self.sides))

    def why_untested(self) -> str | None:
        if not self.real.columns:
            return "Every column is constant or made up, so there is nothing to compare."
        if len(self.real) < FEW_ROWS or 0 < self.is_held_out.sum() < MIN_ROWS:
            return "There are too few real rows to hold some out for a fair test."
        if len(self.synthetic) < MIN_ROWS:
            return f"A fair test needs at least {MIN_ROWS} synthetic rows."
        return None

    def shares(self) -> tuple[list[ColumnShares], list[PairShares]]:
        return measure_shares(self.shown, self.subjects.take(self.rows.train))

    def copies(self) -> Versus:
        train = self.real.where(~self.is_held_out)
        held_out = share_of_copies(self.sides.held_out, train) if self.is_held_out.any() else 0
        return Versus(share_of_copies(self.sides.synthetic, train), max(held_out, self.measurement.copies_by_chance))

    @cached_property
    def measurement(self) -> Measurement:
        if not self.structure or not len(self.drawn):
            return Measurement()
        request = self.generation.request
        found = measure_histories(self.whole, self.drawn, self.structure, self.is_held_out, self.policy)
        if found.histories and (request.conditions or request.balanced):
            unjudged = replace(found.histories, detections=[], departures=[], unjudged=[UNDER_CONDITIONS])
            return found._replace(histories=unjudged)
        return found

    def with_own_tests(self, histories: Histories | None) -> Histories | None:
        """Another generation's figures, with the tests by subject that only this one has unseen rows for."""
        own = self.measurement.histories if self.entities else None
        if histories and own:
            return replace(histories, subject_tests=own.subject_tests, untested=own.untested)
        return histories

    def departures(self) -> list[Departure]:
        """From the real rows that meet the conditions. Given or rebalanced cells are meant to depart."""
        request = self.generation.request
        is_met = meets(self.whole, request.conditions)
        differing = self.measurement.meant_to_differ
        real = self.real.select(column for column in self.real.columns if column.name not in differing).where(is_met)
        if request.given or request.balanced or len(real) < MIN_ROWS:
            return []
        return find_departures(real, self.synthetic, self.policy, self.entities[0][is_met] if self.entities else None)

    def evidence(self, target: str | None, sensitive: str | None) -> Evidence:
        target = as_target(self.real, target)[1].name if target else self.real.names[-1]
        codes, drawn = self.entities or (self.subjects.coarsest(FEW_ROWS), Subjects.of(self.drawn).coarsest(FEW_ROWS))
        subjects = Sides(codes[self.rows.train], codes[self.rows.held_out], drawn[self.rows.synthetic])
        sides, shown = self.sides, self.shown
        if self.entities:
            # An entity that is too large to be held out would tell the training rows from the unseen ones by itself.
            most = np.bincount(subjects.held_out).max()
            kept = [pd.Series(side).groupby(side).cumcount().to_numpy() < most for side in subjects]
            sides, shown = (Sides(*map(Table.where, tables, kept)) for tables in (sides, shown))
            subjects = Sides(*(side[rows] for side, rows in zip(subjects, kept)))
        suspects = Suspects(sides, subjects)
        evidence = gather_evidence(shown, subjects, target, self.copies(), suspects)
        if sensitive and len(self.real.columns) > 1:
            return replace(evidence, attribute=suspects.attribute(check_sensitive(self.whole, sensitive)))
        return evidence


def _second_generation(real: Table, generation: Generation, progress: Progress) -> Generation:
    """Rows drawn in the same way from a fit that has rows held out."""
    info, given = generation.synthesizer.info, generation.request.given
    real = real.select(info.rules.columns)
    synthesizer = fit_synthesizer(real, info.settings, rules=info.rules, hold_out=True, progress=progress)
    settings = replace(generation.settings, rows=None if given else min(generation.total, SAMPLE))
    second = synthesize(synthesizer, settings, partial=given and given.sample(SAMPLE))
    second.table()
    return second
