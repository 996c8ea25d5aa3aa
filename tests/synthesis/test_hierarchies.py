"""Labels that belong together, long lists of labels, and keys of several columns."""

import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tests import shapes


def synthetic(frame, engine="copula", **drawing):
    fit = ts.fit_synthesizer(ts.read(frame), ts.Fitting(engine=engine))
    generation = ts.synthesize(fit, ts.Drawing(**drawing))
    rows = generation.table().rows
    assert not any(finding.given_up for finding in generation.validation.findings)
    return rows


def links(frame):
    return [str(rule) for rule in ts.find_rules(ts.read(frame)).enabled if rule.family == "logic"]


def are_real(fake, real, *names):
    return fake[list(names)].fillna("").merge(real[list(names)].fillna("").drop_duplicates()).shape[0] == len(fake)


def shares(values):
    return values.value_counts(normalize=True).sort_index().to_numpy()


def branches(towns, rows):
    """A third of the towns have a namesake in another province, and some countries have no provinces."""
    rng = np.random.default_rng(0)
    province = rng.integers(0, 24, towns)
    places = pd.DataFrame({"town": [f"Town {n % (towns * 3 // 4)}" for n in range(towns)]})
    places["province"] = pd.Series([f"Province {n % 20}" for n in province]).mask(province >= 21)
    places["country"] = [f"Land {n // 3}" for n in province]
    return shapes.look_up(places, rng, rows).assign(visits=rng.integers(1, 900, rows))


@pytest.mark.parametrize("engine", ["trees", "copula"])
@pytest.mark.parametrize(("towns", "rows"), [(60, 900), (700, 600)])
def test_a_town_stays_in_its_province_and_country_though_names_repeat(engine, towns, rows):
    real = branches(towns, rows)
    fake = synthetic(real, engine, rows=1_500)
    assert are_real(fake, real, "town", "province", "country") and fake["town"].nunique() > 0.8 * real["town"].nunique()
    assert shares(fake["country"]) == pytest.approx(shares(real["country"]), abs=0.04)


def test_a_condition_on_one_town_of_many_brings_its_country():
    real = branches(700, 600)
    fake = synthetic(real, rows=30, where=[f"town = {real['town'][0]}"])
    assert set(fake["town"]) == {real["town"][0]} and are_real(fake, real, "town", "province", "country")


@pytest.mark.parametrize("engine", ["trees", "copula"])
def test_each_of_thousands_of_products_keeps_its_category_and_its_level_of_price(engine):
    rng = np.random.default_rng(0)
    products = pd.DataFrame({"product": [f"Article {n}" for n in range(2_000)], "usual": rng.lognormal(3, 1, 2_000)})
    real = shapes.look_up(products.assign(category=rng.choice(list("ABCDE"), 2_000)), rng, 5_000)
    real["paid"] = (real.pop("usual") * rng.uniform(0.9, 1.1, 5_000)).round(2)
    fake = synthetic(real, engine)
    usual = fake["product"].map(real.groupby("product")["paid"].mean())
    assert are_real(fake, real, "product", "category") and fake["product"].nunique() > 1_500
    assert np.abs(np.log(fake["paid"] / usual)).median() < 0.15


def test_a_code_for_each_product_and_market_costs_neither_shares_nor_the_level_of_price():
    rng = np.random.default_rng(0)
    products = pd.DataFrame({"product name": [f"Article {n}" for n in range(500)], "usual": rng.lognormal(3, 1, 500)})
    codes = shapes.look_up(products, rng, 700).assign(market=rng.choice(list("ABCDE"), 700))
    real = shapes.look_up(codes.assign(sku=[f"K{n}" for n in range(700)]), rng, 1_500)
    real["paid"] = (real.pop("usual") * rng.uniform(0.9, 1.1, 1_500)).round(2)
    fake = synthetic(real)
    usual = fake["product name"].map(real.groupby("product name")["paid"].mean())
    assert are_real(fake, real, "sku", "product name", "market") and fake["sku"].value_counts().max() < 20
    assert usual.corr(fake["paid"], "spearman") > 0.9


def test_only_the_pairs_that_occur_are_drawn_and_each_label_keeps_its_share():
    real = shapes.only_some_pairs(np.random.default_rng(0), 1_200)
    assert links(real) == ["part and supplier occur only in known combinations"]
    fake = synthetic(real, rows=4_000)
    assert are_real(fake, real, "supplier", "part")
    for name in ("supplier", "part"):
        assert np.abs(shares(fake[name]) - shares(real[name])).sum() / 2 < 0.06


def test_matching_a_label_to_another_moves_the_share_of_neither():
    rng = np.random.default_rng(0)
    role = rng.choice(["spouse", "child", "lodger", "alone"], 2_000)
    status = np.where(role == "spouse", "married", rng.choice(["married", "single", "widowed"], 2_000))
    real = pd.DataFrame({"role": role, "status": status}).assign(age=rng.normal(40 + 9 * (role == "alone"), 9).round(2))
    real.loc[role == "child", "status"] = "single"
    fake = synthetic(real)
    for name in ("role", "status"):
        assert shares(fake[name]) == pytest.approx(shares(real[name]), abs=0.004)


def test_one_pair_that_never_occurs_is_forbidden_and_pairs_that_are_merely_rare_are_not():
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"licence": rng.choice(["full", "learner", "none"], 1_500, p=[0.6, 0.3, 0.1])})
    real["trip"] = rng.choice(["bus", "car", "walk", "boat"], 1_500, p=[0.4, 0.3, 0.298, 0.002])
    real = real.assign(minutes=rng.integers(1, 900, 1_500))
    assert links(real) == []
    rules = ts.find_rules(ts.read(real[(real["licence"] != "none") | (real["trip"] != "car")]))
    new = ts.read(pd.DataFrame({"licence": "none", "trip": ["bus", "car", "boat"], "minutes": 50}), like=rules.columns)
    assert [finding.rows for finding in ts.validate(new, rules) if finding.left] == [[2]]


@pytest.mark.parametrize("first", ["pupil id", "shop"])
def test_a_key_of_two_columns_never_repeats(first):
    real = shapes.a_key_of_two_columns(np.random.default_rng(0), 900).rename(columns={"shop id": first})
    assert links(real) == [f"{first} and week never repeat together"]
    fake = synthetic(real)
    assert not fake.duplicated([first, "week"]).any() and fake[first].nunique() == pytest.approx(180, rel=0.12)


def test_a_subject_who_has_every_week_once_still_has_nearly_all():
    pupil, week = np.divmod(np.arange(1_200), 12)
    real = pd.DataFrame({"pupil id": 500 + pupil, "week": [f"week {n}" for n in week]})
    fake = synthetic(
        real.assign(mark=np.random.default_rng(0).normal(60, 9, 1_200).round(2)).sample(frac=1, random_state=0)
    )
    assert not fake.duplicated(["pupil id", "week"]).any() and fake["pupil id"].nunique() < 112


def test_two_made_up_keys_never_repeat_together():
    rng = np.random.default_rng(0)
    doctor, patient = np.divmod(rng.permutation(15 * 200)[:900], 200)
    real = pd.DataFrame({"doctor id": 100 + doctor, "patient id": 5_000 + patient, "fee": rng.integers(1, 900, 900)})
    assert not synthetic(real).duplicated(["doctor id", "patient id"]).any()
