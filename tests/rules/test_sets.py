"""Parts of a total, one flag of a set, and one value exactly when."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

import tabstudio as ts
from tabstudio.rules.flags import OneFlag
from tabstudio.rules.parts import ConstantSum
from tabstudio.rules.ruleset import Rules
from tabstudio.rules.values import ValueWhen

ROWS = 800
COPULA = ts.Fitting(engine="copula")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def found(rows, kind):
    return [rule for rule in ts.find_rules(ts.read(rows)).rules if isinstance(rule, kind)]


def drawn(rows, kind, **drawing):
    """Synthetic rows, of which next to none were drawn again for a rule of this kind."""
    real = ts.read(rows.assign(filler=np.random.default_rng(9).integers(0, 10**5, len(rows)) / 100))
    rules = ts.find_rules(real)
    generation = ts.synthesize(ts.fit_synthesizer(real, COPULA, rules=rules), ts.Drawing(rows=2_000, **drawing))
    fake = generation.table().rows
    sentences = {str(rule) for rule in rules.enabled if isinstance(rule, kind)}
    redrawn = [finding.broken for finding in generation.validation.findings if finding.rule in sentences]
    assert redrawn and (drawing or max(redrawn) <= 10)
    return fake


@pytest.mark.parametrize(
    ("make", "total", "tolerance"),
    [
        (lambda rng: rng.multinomial(100, rng.dirichlet([4, 2, 1, 0.2], ROWS)), 100, 0),
        (lambda rng: rng.multinomial(96, rng.dirichlet([1, 1, 1], ROWS)) / 4, 24, 0),
        (lambda rng: rng.dirichlet([0.5] * 15, ROWS), 1, 0),
        (lambda rng: (100 * rng.dirichlet([3, 2, 0.3], ROWS)).round(), 100, 1),
        (lambda rng: rng.dirichlet([1, 2, 3], ROWS).round(3), 1, 0.001),
        (lambda rng: rng.multinomial(100, rng.dirichlet([1, 2], ROWS)), 100, 0),
    ],
    ids=["whole", "quarters", "many shares", "rounded percent", "rounded shares", "two"],
)
def test_parts_keep_their_total_and_their_distributions(rng, make, total, tolerance):
    real = pd.DataFrame(make(rng)).add_prefix("part ")
    (rule,) = found(real, ConstantSum)
    assert (set(rule.columns), rule.total, rule.tolerance, rule.enabled) == (set(real), total, tolerance, True)
    fake = drawn(real, ConstantSum)[list(real)].astype(float)
    assert (fake.sum(axis=1) - total).abs().max() <= tolerance + 1e-8
    assert max(ks_2samp(real[name], fake[name]).statistic for name in real) < 0.04


def test_two_totals_are_told_apart_among_other_columns(rng):
    days = pd.DataFrame(rng.multinomial(30, rng.dirichlet([2, 1, 1], ROWS)), columns=["sun", "rain", "snow"])
    soil = pd.DataFrame((100 * rng.dirichlet([2, 2, 1], ROWS)).round(1), columns=["sand", "silt", "clay"])
    real = days.join(soil).assign(depth=rng.integers(0, 9, ROWS))
    real = real.mask(rng.random(real.shape) < 0.05)
    assert {(frozenset(rule.columns), rule.total) for rule in found(real, ConstantSum)} == {
        (frozenset(days), 30),
        (frozenset(soil), 100),
    }


def flags(rng, prefix, count, on=1, off=0):
    shares = 1 / np.arange(1, count + 1)
    chosen = rng.choice(count, ROWS, p=shares / shares.sum())
    return pd.DataFrame({f"{prefix} {n}": np.where(chosen == n, on, off) for n in np.unique(chosen)})


@pytest.mark.parametrize(("on", "off"), [(1, 0), ("yes", "no"), (True, False), ("ja", "nein"), ("x", None)])
def test_one_flag_is_on_and_each_keeps_its_share(rng, on, off):
    real = flags(rng, "area", 9, on, off)
    fake = drawn(real, OneFlag)[list(real)] == str(on)
    assert (fake.sum(axis=1) == 1).all()
    np.testing.assert_allclose(fake.mean(), (real == on).mean(), atol=0.01)


def test_several_sets_are_told_apart_even_when_mixed(rng):
    area, size, dropped = flags(rng, "area", 20), flags(rng, "size", 3), flags(rng, "plan", 5).iloc[:, 1:]
    real = pd.concat([area, size, dropped], axis=1).assign(member=rng.integers(0, 2, ROWS))
    for rows in (real, real.sample(frac=1, axis=1, random_state=0)):
        assert {(frozenset(rule.columns), rule.or_none) for rule in found(rows, OneFlag)} == {
            (frozenset(area), False),
            (frozenset(size), False),
            (frozenset(dropped), True),
        }
    all_off = (drawn(real, OneFlag)[list(dropped)] == "0").all(axis=1)
    assert all_off.mean() == pytest.approx((dropped == 0).all(axis=1).mean(), abs=0.01)


def test_a_condition_on_a_flag_is_met(rng):
    real = flags(rng, "area", 6)
    fake = drawn(real, OneFlag, where=("area 5 = 1",))[list(real)].astype(int)
    assert (fake["area 5"] == 1).all() and (fake.sum(axis=1) == 1).all()


def test_flags_beside_their_label_follow_it(rng):
    area = pd.Series(rng.choice(["north", "south", "west"], ROWS), name="area")
    assert found(pd.get_dummies(area, dtype=int).join(area), OneFlag) == []


def test_rare_flags_that_never_meet_by_chance_are_no_set(rng):
    assert found(pd.DataFrame((rng.random((ROWS, 40)) < 0.01).astype(int)), OneFlag) == []


@pytest.fixture
def plans(rng):
    plan = rng.choice(["free", "trial", "basic", "plus"], ROWS, p=[0.4, 0.05, 0.35, 0.2])
    is_paid = np.isin(plan, ["basic", "plus"])
    claims = rng.poisson(0.8, ROWS)
    columns = {
        "plan": plan,
        "fee": np.where(is_paid, rng.uniform(4, 40, ROWS).round(2), 0),
        "seats": np.where(plan == "plus", 999, rng.integers(1, 40, ROWS)),
        "card": np.where(is_paid, rng.choice(["debit", "credit", "gift"], ROWS), "unset"),
        "claims": claims,
        "paid out": np.where(claims, rng.uniform(50, 900, ROWS).round(2), 0),
    }
    coupons = pd.Series([f"C-{n:06d}" for n in rng.choice(10**6, ROWS, replace=False)]).mask(rng.random(ROWS) < 0.7)
    rebates = np.where(coupons.isna(), 0, rng.integers(100, 900, ROWS) / 100)
    return pd.DataFrame(columns | {"coupon id": coupons, "rebate": rebates})


def test_special_values_are_found_once_each(plans):
    assert sorted(map(str, found(plans, ValueWhen))) == [
        "card is unset exactly when plan is free, trial",
        "fee is 0 exactly when plan is free, trial",
        "paid out is 0 exactly when claims is 0",
        "rebate is 0 exactly when coupon id is blank",
        "seats is 999 exactly when plan is plus",
    ]


def test_special_values_hold_beside_blanks_and_bend_nothing(plans, rng):
    plans["fee"] = plans["fee"].mask(rng.random(ROWS) < 0.2)
    plans["seats"] = plans["seats"].mask(plans["plan"] == "free")
    fake = drawn(plans, ValueWhen)
    billed = fake.dropna(subset="fee")
    assert billed["fee"].eq(0).equals(billed["plan"].isin(["free", "trial"]))
    assert fake["seats"].isna().equals(fake["plan"] == "free")
    assert fake["rebate"].eq(0).equals(fake["coupon id"].isna())
    assert fake["fee"].isna().mean() == pytest.approx(plans["fee"].isna().mean(), abs=0.02)
    for name in ("fee", "seats", "paid out"):
        assert ks_2samp(plans[name].dropna(), fake[name].dropna().astype(float)).statistic < 0.05


def test_a_rare_label_of_the_source_is_pooled_and_not_named(plans):
    plans.loc[plans.index[plans["fee"] == 0][:2], "plan"] = "founder"
    synthesizer = ts.fit_synthesizer(ts.read(plans), ts.Fitting(engine="copula", pool_below=5))
    (rule,) = (rule for rule in synthesizer.rules.enabled if isinstance(rule, ValueWhen) and rule.column == "fee")
    assert set(rule.values) == {"free", "trial", "Other"}


def test_the_analysts_own_rules_hold_in_a_saved_fit_though_the_real_rows_break_them(rng, tmp_path):
    real = pd.DataFrame(rng.integers(1, 60, (ROWS, 3)), columns=list("abc")).assign(
        p=rng.integers(0, 2, ROWS), q=rng.integers(0, 2, ROWS), fee=rng.integers(0, 9, ROWS)
    )
    own = (
        ConstantSum(column="c", others=("a", "b")),
        OneFlag(column="p", others=("q",)),
        ValueWhen(column="fee", source="p", values=("1",)),
    )
    ts.fit_synthesizer(ts.read(real), COPULA, rules=Rules(own)).save(tmp_path / "fit")
    fake = ts.synthesize(ts.load_synthesizer(tmp_path / "fit")).table().rows.astype(int)
    assert fake.eval("a + b + c == 100 and p + q == 1 and (fee == 0) == (p == 1)").all()
