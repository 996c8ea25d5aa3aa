"""A second shop of the same kind passes as a synthetic database, and each way of spoiling it is caught."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.linked.databases import DrawnDatabase, draw_database, fit_database
from tabstudio.privacy.audit import Exposure
from tabstudio.report.databases import DatabaseReport, make_database_report, render
from tabstudio.report.verdicts import TOO_CLOSE
from tabstudio.storage import documents, formats
from tabstudio.synthesis.validation import Validation
from tabstudio.table.database import Database, Link, Links

PLANS = "plans <b>"
LINKS = Links(
    {"members": ("member id",), "visits": ("visit id",), PLANS: ("plan id",)},
    (
        Link("visits", ("member id",), "members", ("member id",)),
        Link("members", ("invited by",), "members", ("member id",)),
        Link("members", ("plan id",), PLANS, ("plan id",)),
    ),
    (PLANS,),
)


def gym(seed, count=200):
    """Older members stay for less time."""
    rng = np.random.default_rng(seed)
    ids, ages = 1_000 * (seed + 1) + np.arange(count), rng.integers(18, 70, count)
    hosts = pd.Series(ids[np.arange(count) // 3], dtype="Int64").mask(np.arange(count) < count // 2)
    who = np.repeat(np.arange(count), rng.poisson(3, count))
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 365, len(who)), "D")
    minutes = (140 - ages[who] + rng.normal(0, 6, len(who))).round(1)
    return {
        PLANS: pd.DataFrame({"plan id": [1, 2, 3], "fee": [20, 35, 50]}),
        "members": pd.DataFrame({"member id": ids, "age": ages, "plan id": 1 + ids % 3, "invited by": hosts}),
        "visits": pd.DataFrame(
            {"visit id": np.arange(len(who)), "member id": ids[who], "day": days, "minutes": minutes}
        ),
    }


def fitted(frames, links=LINKS):
    database = Database({name: ts.read(frame) for name, frame in frames.items()})
    return database, fit_database(database, links, ts.Fitting(engine="copula"), hold_out=True)


@pytest.fixture(scope="module")
def large():
    return fitted(gym(0))


def report_on(synthetic, database, fit, exposures=()):
    tables = {name: ts.read(frame, like=database.tables[name].columns) for name, frame in synthetic.items()}
    validations = {"members": Validation(exposures=list(exposures)), "visits": Validation()}
    return make_database_report(database, fit, DrawnDatabase(tables, validations, []))


def test_another_gym_is_green_and_its_report_is_stored_and_names_the_lookup_as_text(large):
    report = report_on(gym(1), *large)
    assert all(verdict.is_good for verdict in report.verdict), report.verdict
    assert f"Kept as they are, so their rows are real: {PLANS}." in report.verdict[2].text
    titles = [shape.column for shape in report.histories.counts]
    assert titles == [
        "Rows of visits for each row of members",
        "Rows of members for each row of members, by invited by",
    ]
    stored = documents.dumps(formats.DATABASE_REPORT, report).encode()
    assert documents.loads(stored, formats.DATABASE_REPORT, DatabaseReport, "") == report
    page = render(report, "gym")
    assert "plans &lt;b&gt;" in page and PLANS not in page


def test_orphans_repeated_keys_and_cycles_are_counted_on_the_tables_beside_the_real_ones():
    real, spoiled = gym(0, 30), gym(1, 30)
    real["visits"].loc[:1, "member id"] = 7
    spoiled["visits"].loc[:2, ["member id", "visit id"]] = 8, 0
    spoiled["members"].loc[[13, 14], "invited by"] = 2_014, 2_013
    report = report_on(spoiled, *fitted(real))
    found = {(each.what, each.real, each.synthetic) for each in report.integrity if each.real or each.synthetic}
    assert found == {("Orphans", 2, 3), ("Repeated keys", 0, 2), ("Cycles", 0, 2)}
    assert report.verdict[1].heading == "Not valid"


def test_a_relation_across_a_link_that_is_lost_is_named(large):
    spoiled = gym(1)
    spoiled["members"]["age"] = np.random.default_rng(0).permutation(spoiled["members"]["age"])
    realism = report_on(spoiled, *large).verdict[0]
    assert not realism.is_good and realism.text.startswith("visits.minutes goes with members.age")


def test_real_members_under_new_keys_are_not_private(large):
    copy = gym(0)
    for name in ("members", "visits"):
        copy[name] = copy[name].drop(index=large[1].held_out[name])
        copy[name]["member id"] += 5_000
    assert report_on(copy, *large).verdict[2].heading == TOO_CLOSE


def test_commonplace_child_rows_that_equal_real_ones_are_counted_and_judged_by_their_share():
    frames = gym(0, 400)
    frames["visits"]["minutes"] = np.random.default_rng(0).choice([30, 45, 60, 75, 90, 105], len(frames["visits"]))
    frames["members"] = frames["members"][["member id"]]
    database, fit = fitted(
        {name: frames[name] for name in ("members", "visits")},
        Links(links=LINKS.links[:1], keys={"members": ("member id",)}),
    )
    drawn = draw_database(fit, ts.Drawing())
    validation = drawn.validations["visits"]
    counted = next(finding for finding in validation.findings if finding.family == "privacy")
    assert counted.left >= validation.coincidences.learned_back > 50 and not validation.coincidences.is_beyond_chance
    report = make_database_report(database, fit, drawn)
    assert (
        "commonplace training rows come back" in render(report, "gym") and "commonplace" not in report.verdict[2].text
    )

    learned = database.tables["visits"].take(np.setdiff1d(np.arange(len(frames["visits"])), fit.held_out["visits"]))
    copied = replace(report.tables[1], coincidences=fit.parts[1].synthesizer.coincidences(learned)[1])
    privacy = replace(report, tables=[report.tables[0], copied]).verdict[2]
    assert privacy.heading == TOO_CLOSE and "100.0% of the commonplace training rows" in privacy.text


def test_a_table_with_entities_of_its_own_is_judged_by_them():
    database, fit = fitted({"visits": gym(0)["visits"], PLANS: gym(0)[PLANS]}, Links(lookups=(PLANS,)))
    report = make_database_report(database, fit, draw_database(fit, ts.Drawing()))
    assert [shape.column for shape in report.histories.counts] == ["visits: Rows for each member"]
    assert [test.of for test in report.histories.subject_tests] == ["histories of members in visits"]
    assert "each with" not in render(report, "gym")


def test_a_small_database_is_not_measured():
    realism, _, privacy = report_on(gym(1, 45), *fitted(gym(0, 45))).verdict
    assert (realism[:2], privacy[:2]) == ((False, "Realism not measured"), (False, "Privacy not measured"))


@pytest.mark.parametrize("place", ["members.member id", PLANS])
def test_real_values_are_named_with_their_table(place):
    real, synthetic = gym(0, 30), gym(1, 30)
    if place == PLANS:
        real[PLANS]["email"] = synthetic[PLANS]["email"] = [f"{name}@example.org" for name in ("ann", "bo", "cy")]
    report = report_on(synthetic, *fitted(real), [Exposure("member id", "real key", 2, 2)])
    assert report.verdict[2][:2] == (False, f"Real values in {place}")
