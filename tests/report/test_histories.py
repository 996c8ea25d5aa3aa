"""Histories are judged whole: others of the same kind pass, and each way of spoiling or copying them is caught."""

import json

import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.linked.finding import find_structure
from tabstudio.privacy.policy import Policy
from tabstudio.privacy.pooling import Pooling
from tabstudio.report.history_verdicts import judge_histories, privacy_with_histories, realism_with_histories
from tabstudio.report.page import render
from tabstudio.report.structures import measure_histories
from tabstudio.report.verdicts import TOO_CLOSE, Verdict
from tabstudio.storage.documents import plain
from tabstudio.table.roles.guessing import with_roles

GOOD = Verdict(True, "Good", "")


def visits(seed, patients=250):
    """A patient comes at their own pace, and their weight drifts from where it started."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(patients), rng.integers(2, 9, patients))
    gaps = pd.Series(1 + rng.poisson(rng.uniform(5, 40, patients)[who])).groupby(who).cumsum()
    drift = pd.Series(rng.normal(0, 0.8, len(who))).groupby(who).cumsum()
    return pd.DataFrame(
        {
            "patient id": 10_000 * (seed + 1) + who,
            "ward": rng.choice(["north", "south"], patients)[who],
            "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, patients)[who] + gaps, "D"),
            "weight": (rng.normal(80, 12, patients)[who] + drift).round(1),
        }
    )


def measured(real, synthetic, is_unseen=None):
    table = with_roles(ts.read(real))
    policy = Policy.fit(table, "standard", Pooling.fit(table, 0, "standard"))
    is_unseen = np.zeros(len(real), bool) if is_unseen is None else np.asarray(is_unseen)
    return measure_histories(table, ts.read(synthetic, like=table.columns), find_structure(table), is_unseen, policy)[0]


def against(synthetic, real=None):
    real = visits(0) if real is None else real
    return measured(real, synthetic, real["patient id"] % 5 == 0)


def shuffled(frame, name):
    return frame.assign(**{name: np.random.default_rng(0).permutation(frame[name])})


def with_noise(frame, name, size):
    return frame.assign(**{name: (frame[name] + np.random.default_rng(9).normal(0, size, len(frame))).round(2)})


def test_other_patients_are_realistic_and_private():
    found = against(visits(1))
    assert judge_histories(found)[:2] == (True, "Realistic") and privacy_with_histories(GOOD, found).is_good
    (counts,), (gaps,), (change,) = found.counts, found.gaps, found.changes
    real = visits(0).groupby("patient id").size().value_counts(normalize=True)
    assert counts.column == "Rows for each patient" and counts.real[counts.bands.index("8")] == real[8]
    assert gaps.column.endswith("in days") and change.column == "weight from one row to the next"


def test_weights_that_are_dealt_out_anew_are_not_realistic_though_each_row_is():
    found = against(shuffled(visits(1), "weight"))
    assert realism_with_histories(GOOD, found)[:2] == (False, "Unlike the real histories in weight")
    assert all(each.score.synthetic > 0.9 > 0.6 > each.score.real for each in found.detections)
    low, _, high = found.paths[0].real
    drawn_low, _, drawn_high = found.paths[0].synthetic
    assert high[2] - low[2] > 20 > 5 > drawn_high[2] - drawn_low[2]


def test_a_patient_with_several_wards_is_named():
    assert "Each real patient has one ward" in judge_histories(against(shuffled(visits(1), "ward"))).text


@pytest.mark.parametrize("noise", [0, 0.3])
def test_real_histories_under_new_keys_fail_both_privacy_tests(noise):
    copy = with_noise(visits(0).query("`patient id` % 5 > 0"), "weight", noise)
    found = against(copy.assign(**{"patient id": 99_999 - copy["patient id"]}))
    (test,) = found.subject_tests
    assert privacy_with_histories(GOOD, found).heading == TOO_CLOSE
    assert test.membership.overall.auc.low > 0.8 and test.nearness.synthetic > 0.5 > 0.1 > test.nearness.real


def test_a_few_patients_are_not_measured_and_none_has_a_path():
    found = against(visits(1, 8), visits(0, 8))
    assert realism_with_histories(GOOD, found)[:2] == (False, "Histories not measured")
    assert privacy_with_histories(GOOD, found)[:2] == (False, "Privacy not measured")
    assert not found.paths and not found.counts


def test_the_longest_history_and_its_extremes_are_in_no_figure():
    days = pd.date_range("2024-01-01", periods=137)
    odd = pd.DataFrame({"patient id": 10_777, "ward": "north", "seen": days, "weight": 431.0 + 777 * (days.day == 9)})
    found = against(visits(1), pd.concat([visits(0), odd]))
    (paths,) = found.paths
    assert len(paths.steps) == 8 and paths.span[1] < 100
    bands = json.dumps([shape.bands for shapes in found.spreads.values() for shape in shapes])
    assert not any(figure in bands for figure in ("137", "777", "780")) and "10777" not in json.dumps(plain(found))


def prices(seed, together=0.7, key="ticker", names=("AAA", "BBB", "CCC")):
    rng = np.random.default_rng(seed)
    days, market = pd.bdate_range("2022-01-03", periods=400), rng.normal(size=400)
    moves = (together * market + (1 - together**2) ** 0.5 * rng.normal(size=400) for _ in names)
    paths = ((50 * (place + 1) * np.exp(0.015 * each.cumsum())).round(2) for place, each in enumerate(moves))
    return pd.concat(pd.DataFrame({"day": days, key: name, "value": path}) for name, path in zip(names, paths))


def sales(seed, weekend=120, summer=60, growth=0.2):
    days = pd.date_range("2021-01-01", periods=1_000)
    level = 400 + growth * np.arange(1_000) + weekend * (days.day_of_week > 4) + summer * np.sin(days.day_of_year / 58)
    return pd.DataFrame({"day": days, "value": (level + np.random.default_rng(seed).normal(0, 10, 1_000)).round()})


@pytest.mark.parametrize("make", [prices, sales])
def test_a_new_path_is_realistic_and_private(make):
    found = measured(make(0), make(1))
    assert judge_histories(found).is_good and privacy_with_histories(GOOD, found).is_good


@pytest.mark.parametrize(
    ("real", "spoiled", "named"),
    [
        (prices(0), shuffled(prices(1), "value"), "The size of changes in value over 1 row"),
        (prices(0), prices(1, together=0), "The correlation between series"),
        (prices(0), prices(1).eval("value = 20 * value"), "farther from its real level"),
        (sales(0), sales(1, weekend=0), "value by weekday"),
        (sales(0), sales(1, summer=0), "value by month"),
        (sales(0), sales(1, growth=0), "the trend in value"),
        (sales(0), sales(1).sample(frac=1, replace=True, random_state=0), "day from one row to the next"),
    ],
)
def test_what_a_series_loses_is_named(real, spoiled, named):
    found = measured(real, spoiled)
    assert not judge_histories(found).is_good and any(named in departure.text for departure in found.departures)


@pytest.mark.parametrize(
    ("real", "copy"),
    [
        (prices(0), with_noise(prices(0), "value", 2)),
        (prices(0), prices(0, names=("BBB", "CCC", "AAA"))),
        (sales(0), with_noise(sales(0), "value", 10)),
        (sales(0), sales(0).assign(value=np.roll(sales(0)["value"], 28))),
    ],
)
def test_a_real_series_with_noise_under_another_name_or_at_another_time_is_no_new_path(real, copy):
    verdict = privacy_with_histories(GOOD, measured(real, copy))
    assert verdict.heading == TOO_CLOSE and "ups and downs of value repeat the real ones" in verdict.text


@pytest.mark.parametrize(("count", "lines"), [(3, []), (12, [["average"]])])
def test_the_series_of_subjects_are_shown_only_as_an_average_of_five(count, lines):
    real, synthetic = (prices(n, key="customer id", names=[f"C{n}{k:04d}" for k in range(count)]) for n in (0, 1))
    found = measured(real, synthetic)
    assert found.is_series and [paths.names for paths in found.paths] == lines


def report_on(frame, hold_out=True, **fitting):
    real = ts.read(frame)
    generation = ts.synthesize(ts.fit_synthesizer(real, ts.Fitting(**fitting), hold_out=hold_out))
    generation.table()
    return ts.make_report(real, generation)


def test_a_drawn_series_is_green_and_may_meet_the_real_whole_numbers_by_chance():
    report = report_on(sales(0))
    assert all(verdict.is_good for verdict in report.verdict)
    assert report.evidence.copies.real == pytest.approx(1 / (2 * np.pi**0.5 * 10), abs=0.01)


def test_a_fit_of_all_rows_is_tested_by_entity_on_a_second_one_and_no_note_has_the_longest_history():
    report = report_on(visits(0, 120), hold_out=False, engine="copula")
    (test,) = report.histories.subject_tests
    assert 20 <= test.unseen <= 30 and "each with" not in render(report, "visits")


def test_rows_in_no_order_of_time_are_not_called_realistic():
    realism = report_on(visits(0, 120), engine="copula", time="none").verdict[0]
    assert not realism.is_good and "The real histories run in the order of seen" in realism.text
