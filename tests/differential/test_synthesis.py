"""Rows, kept fits, reports and refusals under differential privacy. The noise has no seed, so the margins are wide."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.report.page import render
from tabstudio.rules.counters import Counter
from tabstudio.rules.formulas import Formula
from tabstudio.rules.identifiers import Pattern
from tabstudio.rules.labels import Labels
from tabstudio.rules.lookups import Determines
from tabstudio.rules.orders import Order
from tabstudio.rules.ranges import Range
from tabstudio.rules.ruleset import Rules
from tabstudio.sources.samples import order_lines, orders
from tests.small_shop import write_shop_sqlite


@pytest.fixture(scope="module")
def real():
    rows = orders(6000).drop(columns=["returned", "express"])
    rows.loc[:2, "city"] = "Tinytown"
    return ts.read(rows)


@pytest.fixture(scope="module")
def fit(real):
    return ts.fit_synthesizer(real, ts.Fitting(epsilon=3))


def test_the_rows_are_like_the_real_ones_without_their_rare_labels(real, fit):
    rows = ts.synthesize(fit).table().rows
    assert list(rows) == real.names and len(rows) == pytest.approx(6000, rel=0.1)
    assert (
        "Tinytown" not in set(rows["city"]) and rows["order"].is_unique and rows["order"].str.match(r"[A-Z]-\d").all()
    )
    assert (rows["country"] == rows["city"].map(real.rows.groupby("city")["country"].first())).mean() > 0.9
    assert rows["price"].median() == pytest.approx(real.rows["price"].median(), rel=0.15)
    assert rows["price"].corr(rows["total"], method="spearman") > 0.4 and rows["price"].round(2).equals(rows["price"])
    assert rows["placed"].dt.year.eq(2025).mean() > 0.9 and rows["placed"].dt.hour.nunique() == 24
    guarantee = fit.guarantee
    assert sum(guarantee.shares.values()) == pytest.approx(1) and not guarantee.too_small
    assert (guarantee.entity, guarantee.entity_rows) == ("order", 1)


def test_conditions_and_balance_are_met(fit):
    drawing = ts.Drawing(rows=400, where=["price > 120", "placed >= 2025-06-01"], balance="status")
    rows = ts.synthesize(fit, drawing).table().rows
    assert (rows["price"] > 120).all() and (rows["placed"] >= "2025-06-01").all()
    assert rows["status"].value_counts().tolist() == [200, 200] and rows["category"].mode()[0] == "audio"


def test_a_kept_fit_draws_without_the_table_and_without_spending(fit, succeeds, cli):
    fit.save("fit")
    printed = succeeds("synth fit --rows 50 --seed 4 --out rows.csv --report report.html --save again")
    ts.write(ts.synthesize(fit, ts.Drawing(rows=50, seed=4)), "same.csv", as_read=True)
    assert Path("rows.csv").read_text() == Path("same.csv").read_text()
    assert (
        "epsilon 3" in printed.said and "drawn one by one" in printed.said and "holds real values" not in printed.said
    )
    assert "can be sent with the rows" in Path("report.html").read_text()
    code, _, said = cli("synth", "fit", "--epsilon", 1)
    assert code == 2 and "budget built in" in said


def test_the_comparisons_are_marked_and_can_be_left_out(real, fit):
    generation = ts.synthesize(fit, ts.Drawing(rows=300))
    generation.table()
    report = ts.make_report(real.sample(600), generation)
    assert report.evidence.detection and report.verdict[0].text.startswith("Outside the guarantee")
    assert report.verdict[2][:2] == (True, "Differentially private") and not report.is_covered
    before, framed = render(report, "shop").split('<section class="outside">')
    assert "Where the budget went" in before and 'class="band"' in framed and 'class="band"' not in before
    covered = render(report.without_comparisons(), "shop")
    assert "Where the budget went" in covered and not re.search('class="band"|Outside|detector|unique real', covered)
    weak = replace(report, guarantee=replace(report.guarantee, epsilon=20))
    careless = replace(report, guarantee=replace(report.guarantee, delta=1e-3))
    assert not weak.verdict[2].is_good and not careless.verdict[2].is_good


def test_declared_rules_hold_and_found_ones_are_left_aside(real):
    table = real.select(map(real.column, ["order", "placed", "shipped", "city", "quantity", "price", "total"]))
    found = ts.find_rules(table.sample(300))
    own = (
        replace(next(rule for rule in found.rules if isinstance(rule, Formula)), found=False),
        Order(column="placed", upper="shipped"),
        Range(column="price", low="10", high="60", exceptions=0.25),
        Labels(column="city", labels=("Tinytown", "Paris", "Atlantis")),
        Pattern(column="order", masks=("A-######",)),
    )
    fit = ts.fit_synthesizer(table, ts.Fitting(epsilon=2), rules=replace(found, rules=(*found.rules, *own)))
    assert fit.info.rules.rules == tuple(replace(rule, exceptions=0.0) for rule in own)
    assert re.search("copied into one from this table.*Atlantis” \\(3\\)", " ".join(fit.info.notes))
    rows = ts.synthesize(fit, ts.Drawing(rows=500)).table()
    assert [finding.left for finding in ts.validate(rows, Rules(own))] == [0] * 5 and rows.recorded("total").all()
    with pytest.raises(ts.InputError, match="about histories"):
        ts.fit_synthesizer(table, ts.Fitting(epsilon=1), rules=Rules((Counter(column="quantity", within="order"),)))


def test_a_lookup_that_is_not_spelled_out_comes_from_the_noisy_counts(real):
    table = real.select(map(real.column, ["city", "country", "price"]))
    fit = ts.fit_synthesizer(table, ts.Fitting(epsilon=3), rules=Rules((Determines(column="country", source="city"),)))
    rows = ts.synthesize(fit, ts.Drawing(rows=300)).table().rows
    assert (rows["country"] == rows["city"].map(real.rows.groupby("city")["country"].first())).mean() > 0.9
    assert rows.groupby("city")["country"].nunique().max() == 1 and "Tinytown" not in repr(fit.info)


def test_a_declared_order_of_times_keeps_their_gap_and_their_blanks(tmp_path):
    rng = np.random.default_rng(0)
    placed = pd.Series(pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 900, 6000), "D"))
    paid = placed + pd.to_timedelta(rng.integers(1, 4, 6000), "D")
    shipped = paid + pd.to_timedelta(rng.integers(5, 9, 6000), "D")
    placed += pd.to_timedelta(rng.integers(8, 20, 6000), "h")
    table = ts.read(pd.DataFrame({"shipped": shipped, "paid": paid.mask(rng.random(6000) < 0.3), "placed": placed}))
    pairs = [("paid", "shipped"), ("placed", "shipped"), ("placed", "paid")]
    rules = Rules(tuple(Order(column=lower, upper=upper) for lower, upper in pairs))
    ts.fit_synthesizer(table, ts.Fitting(epsilon=3), rules=rules).save(tmp_path / "fit")
    fit = ts.load_synthesizer(tmp_path / "fit")
    rows = ts.synthesize(fit, ts.Drawing(rows=1000)).table().rows
    known = rows.dropna()
    assert (known["paid"] - known["placed"].dt.normalize()).dt.days.between(1, 3).mean() > 0.95
    assert (known["shipped"] - known["paid"]).dt.days.between(5, 8).mean() > 0.95
    assert rows.isna().mean().tolist() == pytest.approx([0, 0.3, 0], abs=0.08)
    rows = ts.synthesize(fit, ts.Drawing(rows=20, where=["shipped = 2023-03-01"])).table().rows
    assert (rows["shipped"] == "2023-03-01").all() and (rows["placed"] <= rows["shipped"]).all()


def test_the_entity_is_the_key_that_names_a_person_and_its_details_are_made_up():
    rows = order_lines(1500)[["order id", "customer id", "customer name", "segment"]]
    rows["contact"] = rows["customer id"] + "@real.com"
    fit = ts.fit_synthesizer(ts.read(rows), ts.Fitting(epsilon=5))
    drawn = ts.synthesize(fit).table().rows
    assert fit.guarantee.entity == "customer id" and len(drawn) == pytest.approx(len(rows), rel=0.35)
    assert drawn["customer id"].is_unique and drawn["contact"].str.endswith("@example.org").all()
    assert drawn["order id"].str.fullmatch(r"[A-Z]{2}-\d{5}").all() and drawn["customer name"].str.contains(" ").all()
    payments = pd.DataFrame({"buyer id": np.arange(100) + 10_000, "seller id": np.arange(100) + 50_000})
    with pytest.raises(ts.InputError, match="Name the one to protect"):
        ts.fit_synthesizer(ts.read(payments), ts.Fitting(epsilon=1))


@pytest.mark.parametrize("size", [0, 3, 400])
def test_a_small_table_says_so_and_the_epsilon_that_it_names_serves(real, size):
    table = real.select(map(real.column, ["placed", "city", "price"])).sample(size)
    fit = ts.fit_synthesizer(table, ts.Fitting(epsilon=2))
    assert "too small for epsilon 2" in fit.guarantee.too_small
    assert len(ts.synthesize(fit, ts.Drawing(rows=5)).table()) == 5
    if size == 400:
        assert not ts.fit_synthesizer(
            table, ts.Fitting(epsilon=1.5 * fit.guarantee.serving_epsilon)
        ).guarantee.too_small


@pytest.mark.parametrize(
    ("words", "named"),
    [
        ("orders.csv --epsilon 1 --time placed", "does not cover histories (--time)"),
        ("orders.csv --epsilon 1 --write-text", "does not cover written text"),
        ("orders.csv --epsilon 1 --complete orders.csv", "does not cover the cells of a partial table"),
        ("orders.csv --epsilon 1 --sensitive city --report report.html", "--sensitive"),
        ("orders.csv --epsilon 1 --model orders.csv", "does not cover a pretrained model"),
        ("orders.csv --epsilon 1 --model fit", "holds real values"),
        ("orders.csv --epsilon 1 --engine neural", "--engine does not go with --epsilon"),
        ("orders.csv --epsilon 1 --entity placed", "cannot be the entity"),
        ("orders.csv --epsilon 0", "at least 0.01"),
        ("orders.csv --epsilon nan", "--epsilon"),
        ("orders.csv --delta 1e-7", "Add --epsilon"),
        ("orders.csv --no-compare", "Add --epsilon"),
        ("shop.sqlite --epsilon 1", "does not cover linked tables"),
    ],
)
def test_what_the_guarantee_does_not_cover_is_refused_by_name(cli, words, named):
    orders(20).to_csv("orders.csv", index=False)
    write_shop_sqlite("shop.sqlite")
    if "fit" in words:
        ts.fit_synthesizer(ts.read(orders(20)[["city", "price"]])).save("fit")
    code, _, said = cli("synth", *words.split(), "--out", "out.xlsx")
    assert code == 2 and named in said and not Path("out.xlsx").exists()


def test_the_library_refuses_the_same(real, fit, tmp_path):
    write_shop_sqlite(tmp_path / "shop.sqlite")
    with pytest.raises(ts.InputError, match="partial table"):
        ts.synthesize(fit, partial=real.sample(2))
    with pytest.raises(ts.InputError, match="written text"):
        next(ts.write_text(real, real, fit.info.settings))
    with pytest.raises(ts.InputError, match="linked tables"):
        ts.synthesize_database(ts.read_database(tmp_path / "shop.sqlite"), fitting=fit.info.settings)
