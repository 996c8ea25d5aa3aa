"""Each check goes red on a table that is made to fail in that way, and is green on an honest one."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.privacy.audit import Audit
from tabstudio.report.verdicts import judge_privacy
from tabstudio.synthesis.generation import RowByRow
from tests import shapes

LEAKS = "Closer to the real rows than it should be"


@pytest.fixture(scope="module")
def real():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(10, 1, size=(1_000, 5)).round(3), columns=list("abcde"))
    return ts.read(frame.assign(group=rng.choice(["north", "south", "west"], 1_000)))


@pytest.fixture(scope="module")
def fit(real):
    return ts.fit_synthesizer(real, ts.Fitting(engine="copula"), hold_out=True)


@pytest.fixture
def report_on(real, fit, monkeypatch):
    """The report on what `spoil` makes of the honest rows and the training rows, just before they are exported."""

    def report(spoil, sensitive=None, **drawing):
        training = real.rows.drop(index=fit.info.held_out).reset_index(drop=True)
        finished = RowByRow._finished
        monkeypatch.setattr(
            RowByRow, "_finished", lambda *given: ts.Table(spoil(finished(*given).rows, training), fit.columns)
        )
        generation = ts.synthesize(fit, ts.Drawing(**drawing))
        generation.table()
        return ts.make_report(real, generation, sensitive=sensitive)

    return report


def with_noise(rows, size=0.01):
    noise = np.random.default_rng(0).normal(0, size, (len(rows), 5))
    return rows.assign(**(rows[list("abcde")] + noise).round(4))


def test_an_honest_table_is_green_and_each_verdict_says_what_it_measured(report_on):
    report = report_on(lambda rows, training: rows, sensitive="group")
    realistic, _, private = report.verdict
    assert all(verdict.is_good for verdict in report.verdict)
    assert "The worst column is" in realistic.text and "group is guessed for" in private.text
    attack = report.evidence.membership.overall
    assert attack.auc.low < 0.5 < attack.auc.high and attack.hits.low <= 0.01 <= attack.hits.high


def test_a_copy_shows_its_extremes_and_its_members(report_on):
    report = report_on(lambda rows, training: training)
    assert report.verdict[2].heading.startswith("Real values in") and "extreme values" in report.verdict[2].text
    assert report.evidence.membership.overall.auc.low > 0.95 and report.evidence.copies.synthetic == 1


def test_a_copy_with_slight_noise_fails_the_membership_test(report_on):
    report = report_on(lambda rows, training: with_noise(training))
    assert report.verdict[2].heading == LEAKS and report.evidence.copies.synthetic == 0
    assert report.evidence.membership.overall.hits.value > 0.9


@pytest.mark.parametrize("count", [8, 60])
def test_a_copy_of_the_outliers_alone_is_caught_though_distances_pass(report_on, count):
    def with_outliers(rows, training):
        farthest = ((training[list("abcde")] - 10) ** 2).sum(axis=1).nlargest(count).index
        return pd.concat([rows[count:], with_noise(training.loc[farthest])], ignore_index=True)

    report = report_on(with_outliers)
    evidence = report.evidence
    assert report.verdict[2].heading == LEAKS and evidence.closer.synthetic < 0.53 + 2 * evidence.closer_error
    assert evidence.membership.near_copies == count
    assert evidence.membership.unusual.auc.value > evidence.membership.overall.auc.value


def test_a_sensitive_cell_that_is_guessed_better_for_training_rows_is_red(report_on):
    honest = report_on(lambda rows, training: rows)
    report = report_on(lambda rows, training: with_noise(training, 0.1), sensitive="group")
    attribute = report.evidence.attribute
    assert attribute.of_training > 0.9 and attribute.of_held_out < 0.45
    alone = judge_privacy(replace(honest.evidence, attribute=attribute), "", honest.checks)
    assert not alone.is_good and alone.text.startswith("group is guessed for")


def test_a_label_whose_share_collapses_is_named(report_on):
    report = report_on(lambda rows, training: rows.assign(group=rows["group"].replace("west", "north")))
    assert report.verdict[0][:2] == (False, "Unlike the real rows in group")
    assert 'group is "west" in 0.0% of the rows' in report.verdict[0].text


def test_a_mean_that_a_few_rows_put_off_by_half_is_named(report_on):
    report = report_on(lambda rows, training: rows.assign(c=rows["c"].mask(rows.index < 5, 1_010)))
    assert report.evidence.detection.synthetic < 0.56
    assert report.verdict[0][:2] == (False, "Unlike the real rows in c")


def test_a_broken_condition_is_not_valid(report_on):
    report = report_on(lambda rows, training: rows.assign(a=rows["a"].mask(rows.index < 3, 9.0)), where=["a > 10"])
    assert report.verdict[1].heading == "Not valid" and "“a > 10” is broken in 3 rows" in report.verdict[1].text


@pytest.mark.parametrize(
    ("shape", "column", "what"),
    [
        ("ids_that_repeat", "agent", "real key"),
        ("columns_of_one_person", "e-mail", "personal value"),
        ("columns_of_one_person", "given name and family name", "personal value"),
        ("delivery_points", "lat and lon", "real point"),
        ("gaps_under_rules", "comment", "real text"),
    ],
)
def test_real_cells_are_counted_by_column_against_rows_that_the_fit_never_learned_from(shape, column, what):
    frame = shapes.SHAPES[shape](np.random.default_rng(0), 300)
    whole = ts.read(frame.assign(comment=[f"Rang back on the day after visit {n}" for n in range(len(frame))]))
    fit = ts.fit_synthesizer(whole.take(slice(200)), ts.Fitting(engine="copula"), all_rows=[whole])
    audit = Audit(fit.real_values)
    audit.count(whole.take(slice(293, 300)).select(fit.columns))
    assert {(each.what, each.cells) for each in audit.exposures if each.column == column} == {(what, 7)}


def test_held_out_rows_are_those_of_whole_subjects():
    real = ts.read(shapes.a_label_of_one_person(np.random.default_rng(0), 800))
    held_out = ts.fit_synthesizer(real, ts.Fitting(engine="copula"), hold_out=True).info.held_out
    pupils = real.rows["pupil id"]
    assert 140 < len(held_out) <= 160 and not set(pupils[held_out]) & set(pupils.drop(held_out))


def test_a_few_subjects_cannot_be_called_private():
    rng = np.random.default_rng(0)
    real = ts.read(pd.DataFrame({"patient id": np.arange(300) % 4 + 101, "pulse": rng.normal(70, 9, 300).round(1)}))
    generation = ts.synthesize(ts.fit_synthesizer(real, hold_out=True))
    generation.table()
    verdict = ts.make_report(real, generation).verdict[2]
    assert not verdict.is_good and "fewer than 10 subjects" in verdict.text


def test_a_fit_of_format_1_draws_and_says_that_it_may_copy_ids(succeeds):
    stored = Path(__file__).parents[1] / "format_1"
    said = succeeds(f"synth {stored / 'orders.csv'} --model {stored / 'fits/copula'} --report r.html").said
    assert "May give real rows away. This fit is from an earlier TabStudio, and may copy real ids" in said
    assert "without --model" in said


def test_a_sensitive_column_needs_a_report_and_must_be_drawn(refused, shop_file):
    assert "--report" in refused("synth shop.csv --sensitive price")
    assert "nothing to guess" in refused("synth shop.csv --sensitive order --report r.html")
