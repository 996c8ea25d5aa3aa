import re

import numpy as np
import pytest

from tabstudio import InputError, predict
from tabstudio.relations import probes
from tabstudio.relations.lab import Lab


@pytest.fixture(scope="module")
def lab(shop, shop_model):
    row = shop.take(slice(1))
    return Lab(shop_model, row.with_column(row.column("returned"), row.rows["express"]), "country")


def places(lab, *names):
    return [lab.names.index(name) for name in names]


def test_reordering_is_same(lab):
    cells, outcome = lab.reorder()
    assert cells != lab.cells
    assert set(cells) == set(lab.cells)
    assert outcome.verdict == "SAME"


def test_every_other_experiment_is_changed(lab):
    price, quantity, city = places(lab, "price", "quantity", "city")
    experiments = [
        lab.swap_values(price, quantity),
        lab.swap_descriptions(price, city),
        lab.hide(city),
        lab.set_values({price: None}),
        lab.set_values({price: "999"}),
        lab.reword(city, "Colour of the parcel"),
    ]
    assert {experiment.outcome.verdict for experiment in experiments} == {"CHANGED"}
    assert lab.hide(city).outcome.target_change > 0.2


def test_swapping_equal_things_is_same_and_says_why(lab):
    for _, outcome in (lab.swap_values(*places(lab, "express", "returned")), lab.swap_descriptions(0, 0)):
        assert outcome.verdict == "SAME"
        assert "are equal" in outcome.why


def test_swapping_a_number_with_a_label_is_explained(lab):
    outcome = lab.swap_values(*places(lab, "price", "city")).outcome
    assert outcome.verdict == "CHANGED"
    assert "a number and a label" in outcome.why
    with pytest.raises(InputError, match="needs a number"):
        lab.set_values({lab.names.index("price"): "cheap"})


def test_a_cell_offers_its_labels(lab, shop):
    city, price = places(lab, "city", "price")
    assert lab.labels(city) == list(shop.rows["city"].value_counts().index)
    assert lab.labels(price) is None


def test_the_chances_before_and_after_are_named(lab, shop):
    country = shop.rows["country"][0]
    assert country != "Austria"
    chances = lab.band_chances(lab.set_values({lab.names.index("city"): "Graz"}).outcome)
    assert set(chances.index) == set(shop.rows["country"])
    assert chances.idxmax().to_dict() == {"before": country, "after": "Austria"}
    np.testing.assert_allclose(chances.sum(), 1, atol=1e-5)


def test_the_chances_of_a_column_with_blanks_end_with_the_blank(shop, shop_model):
    lab = Lab(shop_model, shop.where(shop.rows["status"] == "shipped").take(slice(1)), "shipped")
    chances = lab.band_chances(lab.set_values({lab.names.index("status"): "cancelled"}).outcome)
    assert chances.index[-1] == "(blank)"
    assert chances.at["(blank)", "after"] > chances.at["(blank)", "before"]
    np.testing.assert_allclose(chances.sum(), 1, atol=1e-5)


def test_hiding_telling_cells_widens_the_interval_and_moves_the_value_in_its_unit(shop, shop_model):
    row = shop.take(slice(1))
    lab = Lab(shop_model, row, "total")
    cells, outcome = lab.hide(*places(lab, "price", "quantity"))
    assert sum(cell.hidden for cell in cells) == 2
    shift = lab.shift(outcome)
    before, after = shift.estimates.values()
    np.testing.assert_allclose(
        before.numbers, predict(shop_model, row, "total").rows[["low", "prediction", "high"]].iloc[0], rtol=1e-3
    )
    assert after.width > 1.5 * before.width
    size = float(re.search(r"by ([\d.]+), from", shift.sentence)[1])
    assert size == pytest.approx(abs(after.numbers[1] - before.numbers[1]), abs=0.5)
    assert "interval widens, from" in shift.sentence
    assert "stays at" in lab.shift(lab.reorder().outcome).sentence


def test_a_date_moves_by_days_and_a_chance_by_points(lab, shop, shop_model):
    dates = Lab(shop_model, shop.where(shop.recorded("shipped")).take(slice(1)), "shipped")
    sentence = dates.shift(dates.hide(*places(dates, "placed")).outcome).sentence
    assert re.search(r"rises by \d{2,3}\.\d days, from 20\d\d-", sentence)
    city, price = places(lab, "city", "price")
    cells, outcome = lab.set_values({city: "Graz", price: "5"})
    assert (cells[city].value, cells[price].value) == ("Graz", "5")
    assert re.search(r"falls by \d\d\.\d percentage points.* now Austria", lab.shift(outcome).sentence)
    assert lab.hide().outcome.verdict == lab.set_values({}).outcome.verdict == "SAME"


def test_the_audit_passes_and_its_control_fails(shop, shop_model):
    counts = probes.audit_counts(probes.audit(shop_model, shop))
    assert counts == [(probes.PAIRS, 0, 600), (probes.VALUES, 600, 600), (probes.CONTROL, 600, 600)]


def test_influence_and_importance_find_the_cause(shop, shop_model):
    assert probes.influence(shop_model, shop.take(slice(1)), "country").changes.idxmax() == "city"
    found = probes.importance(shop_model, shop, "country")
    assert found.index[0] == "city"
    assert found.at["city", "rise"] > 5 * found.at["city", "error"]


def test_the_strongest_influence_may_be_one_that_lowers_the_prediction(shop, shop_model):
    earliest = shop.where(shop.recorded("shipped")).take(slice(1))
    measure, changes = probes.strongest_influences(shop_model, earliest, "shipped", count=3)
    assert measure == "expected shipped in days"
    assert len(changes) == 3
    assert changes.abs().is_monotonic_decreasing
    assert changes.index[0] == "placed"
    assert changes["placed"] < -50
