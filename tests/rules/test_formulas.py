import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.rules.arithmetic import guesses
from tabstudio.rules.formulas import Formula

ROWS = 400


def amounts():
    rng = np.random.default_rng(0)
    columns = {
        "price": rng.integers(300, 9_000, ROWS) / 100,
        "units": rng.integers(1, 11, ROWS),
        "other": rng.integers(100, 4_000, ROWS) / 100,
        "off": rng.choice([0, 0, 0.05, 0.1, 0.25], ROWS),
        "off_pct": rng.choice([0, 5, 10, 15, 30], ROWS),
        "raw": rng.uniform(50, 900, ROWS),
    }
    return pd.DataFrame(columns)


def table_of(lines, places=2):
    rows = amounts()
    for line in lines:
        name, expression = line.split(" = ")
        rows[name] = rows.eval(expression).round(places)
    return rows


def formulas_in(rows):
    return {str(rule) for rule in ts.find_rules(ts.read(rows)).rules if isinstance(rule, Formula)}


TILL = ["cost = price * units", "tax = cost * 0.05", "total = cost + tax", "income = tax"]


@pytest.mark.parametrize("places", [2, 4])
@pytest.mark.parametrize("order", ["price units cost tax total income", "price units tax total cost income"])
def test_a_chain_says_each_fact_once_as_a_person_would(order, places):
    found = formulas_in(table_of(TILL, places)[order.split()])
    assert {text.replace("tax + cost", "cost + tax") for text in found} == {
        "cost = price × units",
        "tax = 5% of cost",
        "total = cost + tax",
        "income = tax",
    }


@pytest.mark.parametrize(
    ("lines", "sentences"),
    [
        (["net = price * units * (1 - off)"], ["net = price × units × (1 − off)"]),
        (["net = price * units * (1 - off_pct / 100)"], ["net = price × units × (1 − off_pct ÷ 100)"]),
        (["gross = price * (1 + off)"], ["gross = price × (1 + off)"]),
        (["cut = price * off_pct / 100"], ["cut = 0.01 × price × off_pct"]),
        (["due = price * units * other"], ["due = price × units × other"]),
        (["tax = price * 0.08875"], ["tax = 8.875% of price"]),
        (["bill = units * 19.99"], ["bill = 19.99 × units"]),
        (["fee = price * 0.03", "net = price - fee"], ["fee = 3% of price", "net = price − fee"]),
        (["vat = price * 0.25", "gross = price + vat"], ["vat = 25% of price", "gross = price + vat"]),
        (["sales = price * units", "left = sales - other"], ["sales = price × units", "left = sales − other"]),
        (["profit = price - other / 20", "cost = price - profit"], None),
        (["gap = price - other"], ["gap = price − other"]),
        (
            ["gross = price * units", "net = gross * (1 - off)"],
            ["gross = price × units", "net = gross × (1 − off)"],
        ),
    ],
    ids=lambda value: value and value[-1],
)
def test_formulas_point_the_natural_way(lines, sentences):
    rows = table_of(lines)
    if sentences is None:
        rows, sentences = rows[["price", "cost", "profit"]], ["profit = price − cost"]
    assert formulas_in(rows) == set(sentences)


def test_an_unrounded_share_is_the_result_and_not_an_input():
    rows = table_of(["both = price + other"]).eval("share = price / both")
    assert formulas_in(rows) == {"both = price + other", "share = price ÷ both"}


def test_amounts_that_were_each_rounded_still_add_up():
    rng = np.random.default_rng(1)
    food, drink = rng.uniform(5, 90, (2, ROWS))
    assert formulas_in(pd.DataFrame({"food": food, "drink": drink, "bill": food + drink}).round(2)) == {
        "bill = food + drink"
    }


def test_a_long_sum_is_found_through_gaps():
    rows = table_of(["all = price + units + other"])
    assert formulas_in(rows.mask(np.random.default_rng(1).random(rows.shape) < 0.15)) == {"all = price + units + other"}


def test_an_hour_is_no_rate_of_a_clock_reading():
    hours, minutes = np.random.default_rng(0).integers([[5], [0]], [[24], [50]], (2, ROWS))
    assert formulas_in(pd.DataFrame({"reading": 100 * hours + minutes, "hour": hours})) == set()


def test_a_chain_holds_with_no_row_drawn_again_for_it():
    real = ts.read(table_of(["net = price * units * (1 - off)", "tax = net * 0.2", "total = net + tax"]))
    generation = ts.synthesize(ts.fit_synthesizer(real, ts.Fitting(engine="copula")))
    rows = generation.table().rows.astype(float)
    np.testing.assert_allclose(rows["total"], rows.eval("price * units * (1 - off) * 1.2"), atol=0.012)
    assert [finding.broken for finding in generation.validation.findings if " = " in finding.rule] == [0, 0, 0]


def test_adjusted_prices_follow_one_ratio_and_keep_their_order():
    rng = np.random.default_rng(0)
    low = rng.uniform(20, 400, ROWS).round(2)
    prices = pd.DataFrame({"low": low, "high": (low * rng.uniform(1, 1.05, ROWS)).round(2)})
    ratio = np.minimum(rng.uniform(0.9, 1.1, ROWS), 1)
    real = ts.read(prices.join(prices.mul(ratio, axis=0).round(10).add_prefix("adjusted ")))
    generation = ts.synthesize(ts.fit_synthesizer(real, ts.Fitting(engine="copula")))
    rows = generation.table().rows
    np.testing.assert_allclose(rows["adjusted high"] / rows["high"], rows["adjusted low"] / rows["low"])
    orders = {finding.rule: finding.broken for finding in generation.validation.findings if "≤" in finding.rule}
    assert orders["adjusted low ≤ low"] < 10 and (rows["low"] <= rows["high"]).all()


def test_a_stored_factor_says_what_it_said():
    assert str(Formula(column="tax", operation="product", terms=("net",), factor=0.19)) == "tax = 0.19 × net"


def test_shared_zeros_suggest_no_formula():
    sparse = ts.read(pd.DataFrame(np.random.default_rng(0).poisson(0.1, (2_000, 12))).add_prefix("count "))
    assert guesses(sparse, dict.fromkeys(sparse.names, 0.5)) == []
