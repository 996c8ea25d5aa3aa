"""Measure a synthetic table against the real one."""

from dataclasses import replace

import numpy as np

from tabstudio.errors import InputError
from tabstudio.privacy.pooling import Pooling
from tabstudio.progress import Progress, silent
from tabstudio.report.evidence import gather_evidence, share_of_copies
from tabstudio.report.figures import Report
from tabstudio.report.shares import measure_shares
from tabstudio.report.sides import Sides
from tabstudio.report.versus import Evidence
from tabstudio.synthesis.fitting import FEW_ROWS, fit_synthesizer
from tabstudio.synthesis.generation import SAMPLE, Generation, synthesize
from tabstudio.table.table import Table
from tabstudio.table.targets import as_target

ROWS = 20_000  # of each side
MIN_ROWS = 10
SECOND_FIT = (
    "This fit learned from every real row. So the tests that need unseen rows were run on a second fit, with the same "
    "settings and rules, from which a fifth of the rows was kept."
)


def make_report(
    real: Table, generation: Generation, target: str | None = None, *, progress: Progress = silent
) -> Report:
    """For a `generation` that has been read to its end. `target`, by default the last column, tests usefulness.

    >>> generation = ts.synthesize(ts.fit_synthesizer(orders, hold_out=True))
    >>> rows = generation.table()
    >>> ts.make_report(orders, generation).verdict[1].heading
    'Valid'
    """
    info, request = generation.synthesizer.info, generation.request
    compared = _compared_columns(real, generation)
    tables, notes = _sides(compared, generation), list(generation.validation.notes)
    evidence, untested_because = None, _why_untested(compared, generation)
    if not untested_because:
        target = as_target(compared, target)[1].name if target else compared.names[-1]
        if info.held_out:
            evidence = _evidence(compared, generation, target)
        else:
            evidence = _evidence(compared, _second_generation(real, generation, progress), target)
            copies = replace(evidence.copies, synthetic=share_of_copies(tables.synthetic, compared))
            evidence = replace(evidence, copies=copies)
            notes.append(SECOND_FIT)
    if request.conditions or request.balanced or request.given:
        notes.append("These rows were drawn under conditions, so they are meant to differ from the whole real table.")
    if made_up := [name for name in real.names if name in info.plan.made_up_names]:
        notes.append(f"Made up, and so not compared: {', '.join(made_up)}.")
    columns, pairs = measure_shares(tables)
    findings = generation.validation.findings
    return Report(generation.total, info.settings.engine, columns, pairs, evidence, untested_because, findings, notes)


def _compared_columns(real: Table, generation: Generation) -> Table:
    """The real table as the synthesizer saw it, without the columns that are constant or made up."""
    info = generation.synthesizer.info
    if all(column.name in real for column in info.rules.columns):
        real = real.select(info.rules.columns)
        real = Pooling.fit(real, info.settings.pool_below).table(real)
        if real.fingerprint() == info.fingerprint:
            return real.select(column for column in real.varied().columns if column.name not in info.plan.made_up_names)
    raise InputError("A report needs the very table that the synthesizer was fitted on.")


def _why_untested(compared: Table, generation: Generation) -> str | None:
    held_out = generation.synthesizer.info.held_out
    if not compared.columns:
        return "Every column is constant or made up, so there is nothing to compare."
    if len(compared) < FEW_ROWS or 0 < len(held_out) < MIN_ROWS:
        return "There are too few real rows to hold some out for a fair test."
    if len(generation.sample) < MIN_ROWS:
        return f"A fair test needs at least {MIN_ROWS} synthetic rows."
    return None


def _is_held_out(compared: Table, generation: Generation) -> np.ndarray:
    return np.isin(np.arange(len(compared)), generation.synthesizer.info.held_out)


def _sides(compared: Table, generation: Generation) -> Sides[Table]:
    is_held_out, rng = _is_held_out(compared, generation), np.random.default_rng(0)
    tables = compared.where(~is_held_out), compared.where(is_held_out), generation.sample.select(compared.columns)
    return Sides(*(table.take(rng.permutation(len(table))[:ROWS]) for table in tables))


def _evidence(compared: Table, generation: Generation, target: str) -> Evidence:
    return gather_evidence(_sides(compared, generation), compared.where(~_is_held_out(compared, generation)), target)


def _second_generation(real: Table, generation: Generation, progress: Progress) -> Generation:
    """Rows drawn in the same way from a fit that has rows held out."""
    info, given = generation.synthesizer.info, generation.request.given
    real = real.select(info.rules.columns)
    synthesizer = fit_synthesizer(real, info.settings, rules=info.rules, hold_out=True, progress=progress)
    settings = replace(generation.settings, rows=None if given else min(generation.total, SAMPLE))
    second = synthesize(synthesizer, settings, partial=given and given.sample(SAMPLE))
    second.table()
    return second
