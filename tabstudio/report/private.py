"""The report on rows that were drawn under differential privacy."""

from dataclasses import replace

import numpy as np

from tabstudio.errors import InputError
from tabstudio.privacy.policy import Policy
from tabstudio.privacy.pooling import Pooling
from tabstudio.privacy.subjects import Subjects
from tabstudio.report.departures import find_departures
from tabstudio.report.evidence import gather_evidence, share_of_copies
from tabstudio.report.figures import Report
from tabstudio.report.shares import measure_shares
from tabstudio.report.sides import Sides
from tabstudio.report.verdicts import FEWEST_FOR_A_DETECTOR
from tabstudio.report.versus import Versus
from tabstudio.synthesis.fitting import FEW_ROWS, held_out_first
from tabstudio.synthesis.generation import SAMPLE, Generation
from tabstudio.table.roles.guessing import with_roles
from tabstudio.table.table import Table
from tabstudio.table.targets import as_target


def covered_report(generation: Generation) -> Report:
    """It follows from the fit and the rows alone, so the guarantee covers it."""
    validation, guarantee = generation.validation, generation.synthesizer.guarantee
    assert guarantee
    return Report.covered(generation.total, validation.of_rules, validation.notes, guarantee)


def compared_report(real: Table, generation: Generation, target: str | None) -> Report:
    """With comparisons, which are outside the guarantee. They name no more than a report at the standard level does.

    The fit counted every row, as a second one would spend more. So a fifth of them, which the comparisons set apart,
    is the reference, and there is no test of membership.
    """
    report, synthesizer = covered_report(generation), generation.synthesizer
    if any(c.name not in real or real.column(c.name).is_ordered != c.is_ordered for c in synthesizer.columns):
        raise InputError("The comparisons need the table that was fitted. Give that, or add --no-compare.")
    whole = with_roles(real)
    subjects = Subjects.of(whole)
    policy = Policy.fit(whole, "standard", Pooling.fit(whole, 0, "standard"))
    drawn = (whole.column(column.name) for column in synthesizer.columns)
    real = whole.select(column for column in drawn if not column.is_made_up).varied()
    real = real.select(column for column in real.columns if column.name not in synthesizer.info.plan.made_up_names)

    rng, codes = np.random.default_rng(0), subjects.coarsest(FEW_ROWS)
    order, count = held_out_first(rng.permutation(len(real)), codes)
    if not real.columns or min(count, len(generation.sample)) < FEWEST_FOR_A_DETECTOR:
        return replace(report, untested_because="There are too few rows or columns to compare.")
    rows = Sides(order[count:][:SAMPLE], order[:count], rng.permutation(len(generation.sample)))
    synthetic = generation.sample.select(real.columns)
    sides = Sides(*map(Table.take, (real, real, synthetic), rows))
    shown = Sides(*map(policy.clipped, sides))
    shapes, joints = measure_shares(shown, subjects.take(rows.train))
    copies = Versus(share_of_copies(sides.synthetic, sides.train), share_of_copies(sides.held_out, sides.train))
    target = as_target(real, target)[1].name if target else real.names[-1]
    evidence = gather_evidence(shown, Sides(codes[rows.train], codes[rows.held_out], rows.synthetic), target, copies)
    is_meant_to_differ = generation.request.conditions or generation.request.balanced
    departures = [] if is_meant_to_differ else find_departures(real, synthetic, policy)
    return replace(
        report, untested_because=None, shapes=shapes, joints=joints, evidence=evidence, departures=departures
    )
