"""The guarantee itself: the noise, the accounts, and that nothing but noisy answers leaves the table."""

import json
import shutil
from contextlib import ExitStack, nullcontext
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import tabstudio as ts
from benchmarks import audit
from tabstudio.privacy.differential.curator import Curator, OverspentError, rho_for
from tabstudio.privacy.differential.entities import bound_rows
from tabstudio.rules.orders import Order
from tabstudio.tasks.inputs import TableFile
from tabstudio.tasks.synthesizing_privately import open_quietly


@pytest.mark.parametrize(
    ("epsilon", "delta", "rows"), [(0.01, 1e-10, 1000), (1, 1e-6, 1), (3, 1e-6, 4), (100, 1e-3, 1)]
)
def test_the_noise_and_the_threshold_meet_the_bound_by_formulas_of_their_own(epsilon, delta, rows):
    curator = Curator(epsilon, delta, thresholds=200)
    curator.subject_rows = rows
    shift = rows / curator.noise(1)  # the exact curve of the Gaussian mechanism, by Balle and Wang
    exact = norm.cdf(shift / 2 - epsilon / shift) - np.exp(epsilon + norm.logcdf(-shift / 2 - epsilon / shift))
    assert delta / 200 < exact <= delta / 2

    noise = curator.noise(0.5)
    draws = np.arange(-int(15 * noise) - 9, int(15 * noise) + 10)
    chances = np.exp(-(draws**2) / 2 / noise**2)
    gets_through = chances[2 * rows + draws > curator.threshold(0.5)].sum() / chances.sum()
    assert rows * gets_through <= delta / 2 / 200
    assert curator.frequent(pd.Series(["mine"] * rows), 0.5, "labels").empty


def test_counts_get_the_noise_that_is_paid_for_and_the_budget_cannot_be_overdrawn():
    curator = Curator(1, 1e-6, thresholds=1)
    counts, noise = curator.count(np.array([-1]), 4000, 0.6, "first")
    assert (
        noise == pytest.approx((2 * 0.6 * rho_for(1, 5e-7)) ** -0.5, rel=1e-4) == pytest.approx(counts.std(), rel=0.08)
    )
    curator.frequent(pd.Series(["a"]), 0.1, "the one threshold")
    with pytest.raises(OverspentError):
        curator.frequent(pd.Series(["a"]), 0.1, "a second")
    with pytest.raises(OverspentError):
        curator.choose(np.array([1, 2]), 0.31, "too much")
    assert curator.choose(np.array([1, 10**6]), 0.3, "the rest") == 1 and curator.left == pytest.approx(0)


def test_an_entity_keeps_no_more_rows_than_the_noise_is_scaled_to():
    keys = pd.Series(["whale"] * 500 + [None] * 7 + [f"c{number % 3000}" for number in range(18_000)], dtype="str")
    curator = Curator(5, 1e-6, thresholds=1)
    kept, times_as_many = bound_rows(curator, keys, "customer", 0.05, None)
    assert keys[kept].value_counts().max() == curator.subject_rows <= 8 and keys[kept].isna().sum() == 7
    assert len(kept) * times_as_many == pytest.approx(len(keys), rel=0.2)


@pytest.mark.parametrize("fault", [nullcontext, audit.too_little_noise, audit.labels_from_the_data])
def test_the_audit_stays_under_the_claim_and_catches_a_broken_variant(fault):
    with fault():
        assert (audit.audit(21).epsilon > audit.EPSILON) == (fault is not nullcontext)


def patients(count):
    rng = np.random.default_rng(0)
    born = pd.Timestamp("1980-01-01") + pd.to_timedelta(rng.integers(0, 9000 * 24, count), "h")
    return pd.DataFrame(
        {
            "patient id": [f"P-{number // 2:05d}" for number in range(count)],
            "name": rng.choice(["Ann Lee", "Bob Ray", "Cy Young"], count),
            "ward": np.resize(["north", "North", "south", "south"], count),
            "cost": [f"{cost:.2f}" for cost in rng.lognormal(4, 1, count)],
            "born": born.astype(str),
            "seen": (born + pd.to_timedelta(rng.integers(1, 99, count), "h")).astype(str),
            "stay": [f"{minutes // 60}:{minutes % 60:02d}" for minutes in rng.integers(0, 600, count)],
            "note": [f"came in for the {number}th time and left" for number in range(count)],
        }
    )


# Each cell would change how its column is spelled, bounded, labelled or shaped, if that were read from the table.
STRANGER = ["zz_9", "Émile d'Étrange", "north", "-1234567.891", "2031-05-06 07:08:09.123", "1901-01-01", "19:07:09", ""]
ROLES = (
    '{"patient id": {"role": "key"}, "name": {"role": "personal"}, "ward": {"kind": "label"}, "note": {"role": "text"}}'
)


def test_given_the_same_noisy_answers_two_neighbours_give_the_same_bytes(succeeds, monkeypatch):
    """The second run gets the first one's answers. So any other way out of the table would show as a difference."""
    answers, moved = [], []

    def distance(method, first, second):
        if method == "choose":
            return np.abs(first - second).max()
        counts = (pd.Series(side[side >= 0] if method == "count" else side).value_counts() for side in (first, second))
        return next(counts).sub(next(counts), fill_value=0).abs().sum()

    def recording(method, real):
        def ask(curator, exact, *more):
            answers.append((method, exact, more, real(curator, exact, *more), curator.uses[-1]))
            return answers[-1][3]

        return ask

    def replaying(method, real):
        def ask(curator, exact, *more):
            earlier_method, earlier, earlier_more, answer, use = answers[len(moved)]
            assert (method, more) == (earlier_method, earlier_more)
            moved.append(distance(method, earlier, exact) / curator.subject_rows)
            curator.uses.append(use)
            return answer

        return ask

    def all_that_leaves(rows, asking):
        rows.to_csv("patients.csv", index=False)
        succeeds("rules patients.csv --out rules.json --columns", ROLES)
        found = ts.load_rules("rules.json")
        replace(found, rules=(*found.rules, Order(column="born", upper="seen"))).save("rules.json")
        shutil.rmtree("fit", ignore_errors=True)
        with monkeypatch.context() as patched:
            for method in ("count", "frequent", "choose"):
                patched.setattr(Curator, method, asking(method, getattr(Curator, method)))
            line = "synth patients.csv --epsilon 8 --entity-rows 2 --rules rules.json --save fit --report report.html"
            printed = succeeds(line, "--no-compare", "--columns", ROLES)
        said = [line for line in printed.said.splitlines() if "% " not in line[:6]]  # progress goes by the clock
        return printed.out, said, {path: path.read_text() for path in [Path("report.html"), *Path("fit").iterdir()]}

    without = patients(1200)
    stranger = pd.DataFrame([STRANGER] * 9, columns=without.columns)
    first = all_that_leaves(without, recording)
    assert all_that_leaves(pd.concat([stranger, without]), replaying) == first
    assert len(moved) == len(answers) and max(moved) == 1
    assert {method for method, *_ in answers} == {"count", "frequent", "choose"}
    assert {path.name for path in first[2]} == {"report.html", "synthesizer.json", "measurements.json", "contents.json"}


@pytest.mark.parametrize(
    ("kind", "usual", "odd", "reading"),
    [
        ("label", "10009.0", "SW1A", {"exact_text": True}),
        ("yes/no", "1.0", "maybe", {"exact_text": True}),
        ("label", "north", "North", {}),
        ("number", "1.234", "1,5", {"decimal": "point"}),
        ("number", "1.234", "1.5", {"decimal": "comma"}),
        ("date", "01/02/2024", "25/12/2024", {"dates": "month-first"}),
        ("duration", "3:45", "1:02:03", {"durations": "hours-first"}),
        ("duration", "3:45", "3:45.5", {"durations": "hours-first"}),
    ],
)
def test_with_a_stated_kind_and_option_no_subject_changes_how_others_are_read(tmp_path, kind, usual, odd, reading):
    def first_value(cells):
        pd.DataFrame({"x": cells, "y": range(len(cells))}).to_csv(tmp_path / "t.csv", index=False)
        file = TableFile(tmp_path / "t.csv", ts.Reading(**reading), json.dumps({"x": {"kind": kind}}))
        with ExitStack() as resources:
            return open_quietly(SimpleNamespace(resources=resources), file).table().rows["x"][0]

    assert first_value([usual] * 3) == first_value([usual] * 3 + [odd] * 4)


def test_the_seed_does_not_fix_the_noise():
    table = ts.read(patients(400)[["cost", "stay"]])
    first, second = (ts.fit_synthesizer(table, ts.Fitting(epsilon=1, seed=0)).release for _ in range(2))
    assert first != second


def test_labels_that_the_reader_has_merged_are_refused():
    with pytest.raises(ts.InputError, match="exact_text"):
        ts.fit_synthesizer(ts.read(patients(40)[["ward"]]), ts.Fitting(epsilon=1))
