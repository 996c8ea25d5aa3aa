"""Extremes and rare labels, on every way out."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import tabstudio as ts
from tabstudio.privacy.subjects import Subjects
from tabstudio.privacy.tails import fit_tails
from tabstudio.privacy.texts import RealTexts
from tests import shapes


def everything_said(printed):
    return re.sub(r"(?<=\d),(?=\d)", "", printed.out + printed.said + Path("r.html").read_text())


def test_a_lone_extreme_is_neither_drawn_nor_shown_and_the_report_says_what_that_costs(succeeds):
    shapes.one_huge_value(np.random.default_rng(0), 500).to_csv("t.csv", index=False)
    printed = succeeds("synth t.csv --rows 3000 --report r.html")
    assert not re.search(r"\b\d{5,}\b|\de\+", everything_said(printed))
    assert "its true mean would give them away" in printed.said and "Unlike the real rows in gift" in printed.said


@pytest.mark.parametrize("condition", ["gift > 2000", "gift > 99999999"])
def test_a_condition_cannot_ask_for_an_extreme_and_its_error_names_none(refused, condition):
    shapes.one_huge_value(np.random.default_rng(0), 300).to_csv("t.csv", index=False)
    assert "4731058" not in refused(f"synth t.csv --engine copula --where '{condition}'")


@pytest.mark.parametrize("engine", ["trees", "copula"])
def test_a_heavy_tail_keeps_its_mean_without_its_extremes(synthetic, engine):
    rng = np.random.default_rng(1)
    real = pd.DataFrame({"price": rng.lognormal(3, 2, 1_000).round(2), "units": rng.integers(1, 6, 1_000)})
    real["total"] = (real["price"] * real["units"]).round(2)
    fake = synthetic(real, rows=20_000, engine=engine).astype(float)
    for name, tolerance in (("price", 0.07), ("total", 0.2)):
        assert real[name].nlargest(5).sum() > 0.15 * real[name].sum()
        assert fake[name].mean() == pytest.approx(real[name].mean(), rel=tolerance)
        assert not fake[name].isin([*real[name].nlargest(4), *real[name].nsmallest(1)]).any()


def test_an_extreme_is_rare_by_its_subjects_however_many_rows_they_have(synthetic):
    who = np.arange(1_200) % 60
    real = pd.DataFrame({"employee id": 4_000 + who, "salary": np.where(who, 30_000 + 100 * who, 950_000)})
    assert synthetic(real.assign(hours=np.arange(1_200) % 47))["salary"].astype(int).max() < 40_000


def test_the_analyst_s_own_extreme_cells_are_kept_and_counted():
    real = ts.read(shapes.one_huge_value(np.random.default_rng(0), 300))
    partial = ts.read(pd.DataFrame({"gift": [4_731_058, 50, 60]}), like=real.columns)
    generation = ts.synthesize(ts.fit_synthesizer(real, ts.Fitting(engine="copula")), partial=partial)
    assert generation.table().rows["gift"].tolist() == [4_731_058, 50, 60]
    assert "The rows hold 1 extreme value in gift (1 cell)." in generation.validation.lines(3)


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(0, 14), st.integers(-5, 5) | st.floats(-1e9, 1e9)), min_size=10, max_size=60))
def test_a_smoothed_tail_stays_within_the_real_range_and_never_adds_to_the_sum(cells):
    who, values = (np.array(each) for each in zip(*cells))
    values, slack = values.astype(float), 1e-9 * np.abs(values).sum()
    for tail in fit_tails(values, Subjects(["who"], [who, np.arange(len(who))])):
        assert len(set(who[tail.is_extreme(values)])) < 5
        smoothed = tail.sign * tail.smoothed(values, np.random.default_rng(0))
        assert smoothed.max() <= tail.bound + slack <= tail.farthest + 2 * slack and tail.withheld > -1e-9


@pytest.fixture
def pupils():
    shapes.a_label_of_one_person(np.random.default_rng(0), 1_200).to_csv("t.csv", index=False)


def test_a_rare_label_stays_in_standard_rows_and_is_counted_but_not_named(succeeds, pupils):
    printed = succeeds("synth t.csv --engine copula --rows 3000 --report r.html")
    assert "Velmari" in printed.out and "Velmari" not in printed.said + Path("r.html").read_text()
    assert "Holds 1 rare label. The rows hold 1 rare label in language" in printed.said


def test_strict_pools_a_label_that_one_subject_holds_in_many_rows(succeeds, pupils):
    printed = succeeds("synth t.csv --engine copula --rows 3000 --privacy strict --report r.html")
    assert not re.search("Velmari|Other", everything_said(printed)) and "Private, as far as tested" in printed.said


def test_strict_makes_a_label_of_the_pool_once_five_subjects_are_in_it(synthetic):
    real = pd.DataFrame({"job": ["clerk", "nurse"] * 97 + list("abcdef"), "age": np.arange(200) % 41})
    assert set(synthetic(real, rows=1_000, privacy="strict")["job"]) == {"clerk", "nurse", "Other"}


def test_a_standard_fit_is_not_passed_off_as_strict_and_says_that_it_holds_real_values(succeeds, refused, pupils):
    assert "fit holds real values" in succeeds("synth t.csv --engine copula --save fit").said
    assert "not strict" in refused("synth t.csv --model fit --privacy strict")


def test_the_reader_s_remarks_quote_no_cell_when_the_table_is_for_sending(succeeds):
    cells = ["Gout", "Flu"] * 40 + ["Brindle fever", "Brindle fever", "BRINDLE FEVER"]
    pd.DataFrame({"illness": cells, "days": range(83)}).to_csv("t.csv", index=False)
    assert "BRINDLE" in succeeds("inspect t.csv").said
    said = succeeds("synth t.csv --engine copula").said
    assert "differ only in case" in said and "brindle" not in said.lower()


def test_a_written_text_gives_a_real_one_away_by_a_long_passage_that_few_have():
    stock = [f"Thank you for your order, which left our depot on day {n}" for n in range(9)]
    real = RealTexts([pd.Series([*stock, "Mrs Obrani asked us to leave the key under the blue pot"])])
    written = [
        "She asked us to leave the KEY under the blue pot, again",
        "thank you for your order which left our depot on day 3.",
        "Thank you for your order, which left our depot this morning",
        None,
    ]
    assert real.copied(pd.Series(written, dtype="str")).tolist() == [True, True, False, False]
