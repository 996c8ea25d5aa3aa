"""Neither an ordering nor drawing again bends what the engine drew."""

import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.rules.formulas import Formula
from tabstudio.rules.monotonic import Monotonic
from tabstudio.rules.orders import Order
from tabstudio.rules.ruleset import Rules


def synthetic(frame, rules=None, **drawing):
    table = ts.read(frame)
    rules = rules and Rules(tuple(rules))
    generation = ts.synthesize(
        ts.fit_synthesizer(table, ts.Fitting(engine="copula"), rules=rules), ts.Drawing(**drawing)
    )
    fake = generation.table()
    assert not any(finding.left for finding in ts.validate(fake, rules or ts.find_rules(table)))
    return fake.rows


@pytest.fixture
def sales():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"shop": rng.choice(list("ABC"), 600), "units": rng.integers(1, 30, 600)})
    rows = rows.assign(price=rng.lognormal(2, 0.5, 600).round(2), week=rng.integers(1, 200, 600))
    return rows.assign(total=(rows["units"] * rows["price"]).round(2), weight=rows["units"] + rng.random(600).round(2))


def test_a_row_number_yields_no_rule_about_other_columns(sales):
    by_price = sales.sort_values("price", ignore_index=True)
    shuffled = by_price.set_axis(3 * by_price.index).sample(400, random_state=0).reset_index(names="Unnamed: 0")
    by_shop = sales.sort_values(["shop", "price"], ignore_index=True)
    by_shop.insert(0, "index", by_shop.groupby("shop").cumcount())
    for frame in (shuffled, by_shop):
        rules = ts.find_rules(ts.read(frame)).rules
        assert [
            str(rule) for rule in rules if frame.columns[0] in rule.columns[rule.spans_rows :] and rule.columns[1:]
        ] == []


@pytest.mark.parametrize(
    "by", [["week", "units"], ["shop", "units"], ["customer id", "units"], ["week", "shop", "units"]]
)
def test_the_order_in_which_a_file_is_sorted_tears_no_cell_from_its_row(sales, by):
    real = sales.assign(**{"customer id": 100 + np.arange(600) % 70}).assign(week=sales["week"] // 20).sort_values(by)
    fake = synthetic(real.drop(columns="total"))
    assert fake["units"].corr(fake["weight"]) > 0.97


@pytest.mark.parametrize(
    "rules",
    [
        [Monotonic(column="price", by="week"), Monotonic(column="price", by="weight")],
        [Monotonic(column="price", by="week"), Monotonic(column="price")],
        [
            Monotonic(column="price", by="week", falling=True),
            Monotonic(column="week", by="units"),
            Monotonic(column="units"),
        ],
    ],
)
def test_monotonic_rules_that_can_hold_together_do(sales, rules):
    fake = synthetic(sales, rules)
    assert fake[["price", "week"]].mean().tolist() == pytest.approx(sales[["price", "week"]].mean().tolist(), rel=0.03)


@pytest.mark.parametrize("by", ["week", "units"])
def test_a_monotonic_repair_breaks_no_condition(sales, by):
    rules = [Formula(column="total", operation="product", terms=("units", "price"), tolerance=0.005)]
    fake = synthetic(sales, [*rules, Monotonic(column="price", by=by)], rows=400, where=["total > 100"])
    assert len(fake) == 400 and (fake["total"] > 100).all() and fake["total"].nunique() > 250


def test_a_group_whose_rows_mostly_break_a_rule_keeps_its_share(sales):
    sales["limit"] = np.where(sales["shop"] == "C", 1, 500) + sales["week"] / 100
    rules = [Order(column="units", upper="limit"), Order(column="week", upper="limit")]
    fake = synthetic(sales, rules, rows=900)
    assert (fake["shop"] == "C").mean() == pytest.approx((sales["shop"] == "C").mean(), abs=0.02)


def test_traces_of_arithmetic_give_no_long_decimals(sales):
    profit = synthetic(sales[["shop"]].assign(profit=sales["total"] * 0.3 - sales["weight"]))["profit"]
    assert (profit.round(3) == profit).all() and (profit.round(2) != profit).any()


def test_a_frequent_value_keeps_its_long_decimals(sales):
    capped = synthetic(sales[["shop", "week"]].assign(price=sales["price"].clip(upper=20.00001)))["price"]
    assert (capped == 20.00001).sum() == pytest.approx((sales["price"] > 20).sum(), abs=3)


def test_refusing_copies_moves_no_mean():
    """Small amounts are so thick that many drawn rows equal a real one by chance."""
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"till": rng.choice(list("AB"), 1_500), "cents": rng.exponential(900, 1_500).astype(int)})
    assert synthetic(real, rows=6_000)["cents"].mean() == pytest.approx(real["cents"].mean(), rel=0.03)
