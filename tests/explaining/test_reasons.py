import itertools

import numpy as np
import pytest
from scipy.special import expit

import tabstudio as ts
from tabstudio.explaining import shapley


def test_few_players_get_the_mean_gain_over_every_order():
    design = shapley.design(5)
    worth = dict(zip(map(tuple, design.coalitions), np.random.default_rng(0).normal(size=32)))
    expected = np.zeros(5)
    for order in itertools.permutations(range(5)):
        joined = [worth[tuple(np.isin(range(5), order[:count]))] for count in range(6)]
        expected[list(order)] += np.diff(joined) / 120
    np.testing.assert_allclose(design.values(np.array([list(worth.values())]))[0], expected, atol=1e-9)


@pytest.mark.parametrize("players", [9, 14, 60])
def test_many_players_who_do_not_interact_get_about_what_each_adds(players):
    design, adds = shapley.design(players), np.random.default_rng(0).laplace(size=(20, players))
    values = design.values(3 + adds @ design.coalitions.T)
    assert len(design.coalitions) <= 5 * max(players, 14) + 2
    assert np.abs(values - adds).sum() < 0.1 * np.abs(adds).sum()
    np.testing.assert_allclose(values.sum(1), adds.sum(1), atol=1e-6)


def test_chances_are_estimated_near_to_their_exact_values():
    adds = np.random.default_rng(0).laplace(size=(20, 10))
    rough, exact = (
        design.values(expit(adds @ design.coalitions.T - 1), True)
        for design in (shapley.design(10), shapley.design(10, 15))
    )
    assert np.abs(rough - exact).sum() < 0.1 * np.abs(exact).sum()


def test_the_planted_causes_come_first_and_point_the_right_way(churn_model, customers):
    rows = customers.take(slice(200))
    reasons = ts.find_reasons(churn_model, rows)
    effects, is_monthly = reasons.effects, rows.rows["contract"] == "monthly"
    sizes = effects.abs().mean().sort_values(ascending=False)
    assert list(sizes.index[:2]) == ["contract", "calls"] and sizes.iloc[2] < sizes.iloc[0] / 5
    assert effects["contract"][is_monthly].min() > 0.1 > -0.1 > effects["contract"][~is_monthly].max()
    assert effects["calls"].corr(rows.rows["calls"].astype(float)) > 0.7
    assert (reasons.table(1).rows["reason_1"] == "contract = " + rows.rows["contract"]).mean() > 0.8


@pytest.mark.parametrize(("target", "label"), [("churned", None), ("churned", "NO"), ("fee", None), ("plan", None)])
def test_the_reasons_add_up_to_the_prediction(churn_model, customers, target, label):
    rows = customers.take(slice(30)).put("region", "abroad", np.arange(30) < 5).put("age", None, np.arange(30) == 7)
    reasons = ts.find_reasons(churn_model, rows, target, label=label)
    predicted, listed = ts.predict(churn_model, rows, target).rows, reasons.table(2).rows
    expected = {"churned": "p_no" if label else "p_yes", "fee": "prediction"}
    total = predicted[expected[target]] if target in expected else predicted.filter(like="p_").max(axis=1)
    np.testing.assert_allclose(listed[["baseline", "effect_1", "effect_2", "other_effects"]].sum(axis=1), total, 1e-4)
    assert (listed["effect_1"].abs() >= listed["effect_2"].abs()).all()
    assert not reasons.effects["region"][:5].any() and reasons.effects["region"][5:].all()


def test_a_rows_reasons_do_not_depend_on_the_other_rows(churn_model, customers):
    together, alone = (ts.find_reasons(churn_model, customers.take(slice(count))).effects for count in (40, 1))
    np.testing.assert_allclose(together[:1], alone, atol=1e-4)


def test_a_dates_reasons_are_in_days(shop, shop_model):
    rows = shop.take(slice(5))
    reasons = ts.find_reasons(shop_model, rows, "shipped")
    days = (ts.predict(shop_model, rows, "shipped").numbers("prediction") - reasons.baseline) / 86_400
    np.testing.assert_allclose(reasons.effects.sum(axis=1), days, atol=1)
