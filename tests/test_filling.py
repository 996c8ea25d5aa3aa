import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tests.shapes import days

ROWS = 500
GAPPY = ["placed", "due", "units", "price", "cost", "tax", "total", "city", "country", "fee", "sun", "rain", "web"]


@pytest.fixture(scope="module")
def whole():
    rng = np.random.default_rng(0)
    placed, units, price, city = rng.integers([0, 1, 200, 0], [900, 9, 9_000, 6], (ROWS, 4)).T
    status, channel = rng.choice(["sent", "held", "cancelled"], ROWS), rng.integers(0, 3, ROWS)
    rows = pd.DataFrame({"placed": days(placed), "due": days(placed + rng.integers(0, 4, ROWS)), "units": units})
    rows = rows.assign(price=price / 100, cost=units * price / 100, tax=(units * price / 500).round(2))
    rows = rows.assign(total=(rows["cost"] + rows["tax"]).round(2), status=status, currency="EUR")
    rows = rows.assign(city=[f"town {n}" for n in city], country=[f"land {n // 2}" for n in city])
    rows["fee"] = np.where(status == "held", 0, rng.integers(100, 900, ROWS) / 100)
    rows["weight"] = np.where(status == "cancelled", np.nan, rng.integers(1, 400, ROWS))
    rows[["sun", "rain", "snow"]] = rng.multinomial(30, rng.dirichlet([2, 2, 2], ROWS))
    rows[["web", "shop", "phone"]] = np.eye(3, dtype=int)[channel]
    rows["reading"] = rng.integers(1, 50, ROWS).cumsum()
    return ts.read(rows)


@pytest.fixture(scope="module")
def model(whole):
    """So little trained that its guesses obey no rule by themselves."""
    return ts.pretrain(whole, ts.Pretraining(encoder="none", epochs=1, device="cpu"))


@pytest.fixture(scope="module")
def holes(whole):
    rng, table = np.random.default_rng(1), whole
    for name in [*GAPPY, "currency", "reading"]:
        table = table.put(name, None, rng.random(ROWS) < 0.15)
    return table


@pytest.mark.parametrize("draw", [False, True])
def test_filled_cells_obey_the_rules_and_nothing_else_changes(whole, model, holes, draw):
    imputed = ts.impute(model, holes, ts.Imputing(draw=draw))
    rows = imputed.table.rows
    pd.testing.assert_frame_equal(rows.mask(imputed.filled), holes.rows)
    assert not rows.drop(columns="weight").isna().any(axis=None) and (rows["currency"] == "EUR").all()
    findings = ts.validate(imputed.table, ts.find_rules(whole))
    assert {finding.rule: finding.left for finding in findings if finding.left and finding.family != "range"} == {}
    assert imputed.broken == {}
    has_total_and_units = holes.recorded("total", "units")
    np.testing.assert_allclose(rows["price"][has_total_and_units], whole.rows["price"][has_total_and_units])


def test_a_guess_that_no_draw_gets_right_is_taken_from_rows_alike():
    rng = np.random.default_rng(0)
    day = rng.integers(0, 700, 300)
    rows = pd.DataFrame({"day": days(day), "load": rng.integers(0, 999, 300)})
    table = ts.read(rows.assign(month=rows["day"].dt.month, weekday=rows["day"].dt.day_name()))
    model = ts.pretrain(table, ts.Pretraining(encoder="none", epochs=1, device="cpu"))
    filled = ts.impute(model, table.put("day", None, np.arange(300) % 10 == 0)).table.rows
    assert filled["day"].dt.day_name().tolist() == filled["weekday"].tolist()
    assert filled["day"].dt.month.tolist() == filled["month"].tolist()


def test_a_blank_that_a_rule_demands_stays_unless_rules_are_switched_off(whole, model):
    imputed = ts.impute(model, whole)
    blanks = int(whole.rows["weight"].isna().sum())
    assert imputed.kept_blank == {"weight is blank exactly when status is cancelled": blanks}
    assert not imputed.filled.any(axis=None)
    assert ts.impute(model, whole, ts.Imputing(follow_rules=False)).filled["weight"].sum() == blanks


def test_columns_that_are_only_blank_together_are_filled(whole, model):
    is_lost = np.arange(ROWS) % 7 == 0
    imputed = ts.impute(model, whole.put("city", None, is_lost).put("fee", None, is_lost))
    assert imputed.table.recorded("city", "fee").all()


def test_a_few_new_rows_are_not_held_to_their_own_range(whole, model):
    few = whole.take(slice(4)).put("reading", [1, 2, 3, np.nan])
    assert ts.impute(model, few).table.rows["reading"][3] > 100


def test_a_column_that_was_constant_in_training_is_filled(whole, model):
    assert "currency" not in model.names
    assert ts.impute(model, whole.take(slice(9)).put("currency", None, np.arange(9) < 3)).filled["currency"].sum() == 3


def test_the_command_says_what_stays_blank(succeeds, whole, model):
    whole.put("currency", None, np.arange(ROWS) < 9).text_rows().to_csv("t.csv", index=False)
    model.save("m")
    said = succeeds("impute t.csv --model m --out f.csv").said
    assert "blank, as “weight is blank exactly when status is cancelled”." in said and 'in "currency"' in said


def test_only_the_chosen_columns_are_filled(model, holes):
    imputed = ts.impute(model, holes, ts.Imputing(fill=("City", "total")))
    counts = imputed.filled.sum()
    assert counts[counts > 0].to_dict() == holes.rows[["total", "city"]].isna().sum().to_dict()
    with pytest.raises(ts.InputError, match='no column "town"'):
        ts.impute(model, holes, ts.Imputing(fill=("town",)))


def test_recorded_cells_keep_their_spelling_and_filled_ones_take_it(succeeds):
    rng = np.random.default_rng(0)
    cents, day = rng.integers(100_000, 900_000, 80), days(rng.integers(0, 900, 80))
    written = pd.DataFrame(
        {
            "sum": [f"{n // 100_000}.{n // 100 % 1000:03d},{n % 100:02d} €" for n in cents],
            "day": day.dt.strftime("%d.%m.%y"),
            "seen": [f"{each:%b} {each.day}, {each.year}" for each in day.sample(frac=1, random_state=0)],
            "paid": rng.choice(["1.0", "0.0"], 80),
            "town": rng.choice(["Graz", "Graz", "GRAZ ", "Linz"], 80),
            "units": rng.choice(["1", "02", "3", "14"], 80),
        }
    )
    written = written.mask(np.eye(80, 6, dtype=bool), "")
    written.loc[[10, 11], "sum"] = ["n/a", "ask Ben"]
    written.to_csv("t.csv", index=False)
    kinds = ("--columns", '{"sum": {"kind": "number"}, "units": {"kind": "whole number"}}')
    succeeds("pretrain t.csv --encoder none --epochs 1 --out m", *kinds)
    said = succeeds("impute t.csv --model m --out f.csv").said
    filled = pd.read_csv("f.csv", dtype=str, keep_default_na=False)
    is_blank = written.isin(["", "n/a"])
    pd.testing.assert_frame_equal(filled.mask(is_blank), written.mask(is_blank))
    shapes = [r"\d\.\d{3},\d\d €", r"\d\d\.\d\d\.2\d", r"\w{3} \d+, 202\d", r"[01]\.0", "Graz|Linz", r"\d+"]
    assert [
        name for name, shape in zip(filled, shapes) if not filled[name][is_blank[name]].str.fullmatch(shape).all()
    ] == []
    assert 'Could not read 1 cell of "sum", such as "ask Ben"' in said
