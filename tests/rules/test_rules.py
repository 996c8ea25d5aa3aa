import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabstudio import Drawing, Fitting, InputError, find_rules, fit_synthesizer, load_rules, read, synthesize, validate
from tabstudio.rules.blanks import BlankWhen, Filled
from tabstudio.rules.formulas import Formula
from tabstudio.rules.identifiers import Unique
from tabstudio.rules.labels import Labels
from tabstudio.rules.monotonic import Monotonic
from tabstudio.rules.orders import Order
from tabstudio.rules.ranges import Range
from tabstudio.rules.ruleset import Rules
from tabstudio.rules.steps import Step

COPULA = Fitting(engine="copula")


@pytest.fixture(scope="module")
def lawful():
    rng, n = np.random.default_rng(0), 800
    day = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 400, n), "D"))
    middle = day + pd.to_timedelta(rng.integers(1, 9, n), "D")
    a, b, c, level = rng.integers(1, 500, (4, n))
    rows = pd.DataFrame(
        {
            "day": day,
            "middle": middle.mask(rng.random(n) < 0.3),
            "end": middle + pd.to_timedelta(rng.integers(0, 5, n), "D"),
            "weekday": day.dt.day_name(),
            "month": day.dt.month,
            "a": a,
            "b": b,
            "c": c,
            "net": a + b - c,
            "tax": (b * 0.19).round(2),
            "pack": 5 * rng.integers(1, 50, n),
            "meter_id": [f"M-{m:03d}" for m in rng.integers(0, 80, n)],
            "level": level,
            "log": np.log(level).round(6),
        }
    )
    rows["reading"] = rows.sort_values("day").assign(used=rng.integers(1, 90, n)).groupby("meter_id")["used"].cumsum()
    rows["region"] = rows["meter_id"].str[-1].map(lambda digit: "NSE"[int(digit) % 3])
    return read(rows)


def test_rules_of_each_kind_are_found(lawful, shop):
    found = {str(rule) for table in (lawful, shop) for rule in find_rules(table).enabled}
    assert found >= {
        "pack is a multiple of 5",
        "price has at most 2 decimals",
        "placed is given to the second",
        "order looks like A-#####",
        "order never repeats",
        "day < middle",
        "middle ≤ end",
        "day < end",
        "net = a + b − c",
        "tax = 19% of b",
        "total = quantity × price",
        "weekday is the weekday of day",
        "month is the month of day",
        "city determines country",
        "meter_id determines region",
        "shipped is blank exactly when status is cancelled",
        "placed never falls down the rows",
        "reading never falls as day rises, within each meter_id",
    }
    assert found & {"log never falls as level rises", "level determines log"}


def test_they_all_hold_together_in_the_output(lawful):
    rules = find_rules(lawful)
    rows = synthesize(fit_synthesizer(lawful, rules=rules), Drawing(rows=2000)).table()
    assert [finding.rule for finding in validate(rows, rules) if finding.left] == []
    assert not set(rows.rows["meter_id"]) & set(lawful.rows["meter_id"])
    assert rows.rows["meter_id"].value_counts().mean() == pytest.approx(10, abs=1.5)


def test_a_rule_that_dirty_rows_break_is_offered_switched_off(shop):
    dirty = shop.with_column(shop.column("total"), shop.rows["total"].mask(shop.rows.index.isin([3, 500, 900]), 1.11))
    (rule,) = (rule for rule in find_rules(dirty).rules if isinstance(rule, Formula))
    assert (rule.enabled, rule.exceptions) == (False, 3 / 1200)
    assert np.flatnonzero(rule.broken(dirty)).tolist() == [3, 500, 900]


@settings(max_examples=15)
@given(st.integers(0, 10**6), st.integers(3, 30))
def test_chance_regularities_are_not_offered(seed, size):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.integers(0, 9, (size, 5))).assign(
        p=rng.choice(list("abc"), size), q=rng.choice(["x", "y", None], size)
    )
    assert [str(rule) for rule in find_rules(read(rows)).rules if rule.family in ("logic", "monotonic")] == []


@pytest.mark.parametrize(
    "rules",
    [
        (Range(column="price", low="50"), Range(column="price", high="10")),
        (Order(column="price", upper="total", strict=True), Order(column="total", upper="price")),
        (Range(column="price", low="50"), Order(column="price", upper="total"), Range(column="total", high="10")),
        (Step(column="quantity", step=5), Range(column="quantity", low="1", high="4")),
        (Labels(column="city", labels=("Lyon",)), Labels(column="city", labels=("Graz",))),
        (Monotonic(column="price"), Monotonic(column="price", falling=True)),
        (Filled(column="shipped"), BlankWhen(column="shipped", source="status", values=("cancelled",))),
        (
            Formula(column="total", terms=("price", "quantity")),
            Range(column="total", high="5"),
            Range(column="price", low="9"),
            Range(column="quantity", low="1"),
        ),
    ],
    ids=lambda rules: str(rules[0]),
)
def test_contradictions_name_their_rules(shop, rules):
    with pytest.raises(InputError) as caught:
        synthesize(fit_synthesizer(shop, COPULA, rules=Rules(rules)), Drawing(rows=20)).table()
    assert all(str(rule) in str(caught.value) for rule in rules)


def test_the_analysts_rules_are_kept_and_repairs_are_counted(shop):
    own = (
        Range(column="price", low="10", high="30"),
        Step(column="price", step=0.25),
        Unique(column="total"),
        Range(column="quantity", low="40"),
    )
    generation = synthesize(fit_synthesizer(shop, COPULA, rules=Rules(own)), Drawing(rows=300))
    rows = generation.table().rows
    assert rows["price"].between(10, 30).all() and (rows["price"] % 0.25 == 0).all() and rows["total"].is_unique
    assert len(rows) == 300 and (rows["quantity"] == 40).all()
    price, _, _, quantity, _ = generation.validation.findings
    assert price.repairs["drawn again"] > 0 and quantity.repairs["clipped"] >= 300 and not quantity.left


def test_saved_rules_load_equal_and_find_what_is_broken(shop, tmp_path):
    (rules := find_rules(shop)).save(tmp_path / "r.json")
    assert load_rules(tmp_path / "r.json") == rules
    spoiled = shop.with_column(shop.column("country"), shop.rows["country"].mask(shop.rows.index == 6, "Narnia"))
    assert [(f.family, f.rows) for f in validate(spoiled, rules) if f.left] == [("type", [7]), ("logic", [7])]
