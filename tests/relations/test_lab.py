import pandas as pd
import pytest

from tabstudio import InputError
from tabstudio.relations import probes
from tabstudio.relations.lab import TOLERANCE, Lab


@pytest.fixture(scope="module")
def lab(shop, shop_model):
    row = shop.take(slice(1))
    return Lab(shop_model, row.with_column(row.column("returned"), row.rows["express"]), "country")


def place(lab, name):
    return next(n for n, info in enumerate(lab.cards) if lab.model.names[info.column] == name)


def test_reordering_is_same(lab):
    cards, outcome = lab.reorder()
    assert cards != lab.cards and set(cards) == set(lab.cards)
    assert outcome.verdict == "SAME"


def test_every_other_experiment_is_changed(lab):
    price, quantity, city = (place(lab, name) for name in ("price", "quantity", "city"))
    outcomes = [
        lab.swap_values(price, quantity),
        lab.swap_descriptions(price, city),
        lab.hide(city),
        lab.set_value(price, None),
        lab.set_value(price, "999"),
        lab.reword(city, "Colour of the parcel"),
    ]
    assert [outcome.verdict for _, outcome in outcomes] == ["CHANGED"] * 6
    assert lab.hide(city)[1].target_change > 0.2


def test_swapping_equal_things_is_same_and_says_why(lab):
    for _, outcome in (lab.swap_values(place(lab, "express"), place(lab, "returned")), lab.swap_descriptions(0, 0)):
        assert (outcome.verdict, "are equal" in outcome.why) == ("SAME", True)


def test_swapping_a_number_with_a_label_is_explained(lab):
    outcome = lab.swap_values(place(lab, "price"), place(lab, "city"))[1]
    assert (outcome.verdict, "a number and a label" in outcome.why) == ("CHANGED", True)
    with pytest.raises(InputError, match="needs a number"):
        lab.set_value(place(lab, "price"), "cheap")


def test_the_audit_passes_and_its_control_fails(shop, shop_model):
    changes = probes.audit(shop_model, shop)
    shares = (changes["change"] > TOLERANCE).groupby(changes["experiment"]).mean()
    pd.testing.assert_series_equal(
        shares[[probes.PAIRS, probes.VALUES, probes.CONTROL]],
        pd.Series([0.0, 1, 1]),
        check_index=False,
        check_names=False,
    )


def test_influence_and_importance_find_the_cause(shop, shop_model):
    assert probes.influence(shop_model, shop.take(slice(1)), "country")[1].idxmax() == "city"
    found = probes.importance(shop_model, shop, "country")
    assert found.index[0] == "city" and found["rise"].iloc[0] > 5 * found["error"].iloc[0]
