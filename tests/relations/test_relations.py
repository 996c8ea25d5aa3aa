import numpy as np
import pandas as pd
import pytest

from tabstudio import Pretraining, measure_relations, pretrain, read
from tabstudio.relations import dependence, matrices
from tabstudio.relations.pairs import open_pair
from tabstudio.relations.units import unit_map, what_sets_apart


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(0)
    (x, y), (a, noise, wobble) = rng.integers(2, size=(2, 3000)), rng.normal(size=(3, 3000))
    table = read(
        pd.DataFrame({"x": x, "a": a, "y": y, "noise": noise, "z": x ^ y, "square": a**2 + 0.1 * wobble, "copy": 2 * a})
    )
    model = pretrain(table, Pretraining(encoder="none", epochs=20))
    return table, model, measure_relations(model, table)


def named(relations, key):
    return pd.DataFrame(getattr(relations, key), relations.columns, relations.columns)


def test_xor_shows_only_given_the_other(planted):
    alone, floor, given = (named(planted[2], key) for key in ("dependence", "floor", "given_others"))
    for name in "xy":
        assert alone.at[name, "z"] <= floor.at[name, "z"] < 0.05
        assert given.at[name, "z"] > 0.8


def test_a_redundant_column_tells_much_alone_and_little_given_its_twin(planted):
    alone, given = (named(planted[2], key).at["copy", "square"] for key in ("dependence", "given_others"))
    assert alone > 0.3 > 0.1 > given


def test_similarity_forms_during_training_and_groups_cluster(planted):
    relations = planted[2]
    similarity, start = named(relations, "similarity"), matrices.cosines(np.array(relations.snapshots[0]))
    assert similarity.at["a", "square"] > 0.4 > 0.2 > similarity.at["a", "noise"]
    assert start[1, 5] < similarity.at["a", "square"] - 0.2
    order = [relations.columns[place] for place in matrices.clustered(relations)]
    assert np.ptp([order.index(name) for name in ("a", "square", "copy")]) == 2


def test_alerts(planted, shop, shop_model):
    assert ("Unexplained", "Nothing in the table explains noise.") in matrices.alerts(planted[2])
    assert "x and y may give z away" in dict(matrices.alerts(planted[2], "z"))["Probable leak"]
    assert any(
        text.startswith("city all but determines country")
        for _, text in matrices.alerts(measure_relations(shop_model, shop))
    )
    barely_trained = pretrain(planted[0].take(slice(600)), Pretraining(encoder="none", epochs=1))
    assert "Missed" in dict(matrices.alerts(measure_relations(barely_trained, planted[0])))


def test_a_column_that_never_varies_in_the_unseen_rows_is_not_called_explained(planted):
    table, model, _ = planted
    relations = measure_relations(model, table.take(np.flatnonzero(table.rows["z"] == table.rows["z"][0])[:300]))
    assert relations.explained[relations.columns.index("z")] == 0
    assert not any(named(relations, key)["z"].drop("z").any() for key in ("dependence", "given_others"))


def test_wide_tables_keep_related_targets_apart(planted, monkeypatch):
    monkeypatch.setattr(dependence, "EXACT_UP_TO", 3)
    given = named(measure_relations(planted[1], planted[0]), "given_others")
    assert given.at["copy", "a"] > 0.1 > given.at["noise", "a"]


def test_columns_that_are_not_modelled_are_listed_with_zero(shop, shop_model):
    listed = measure_relations(shop_model, shop).over(shop.names)
    assert listed["columns"][0] == "order"
    assert not any(listed["dependence"][0]) and any(listed["dependence"][1])


def test_a_pair_shows_the_model_beside_the_rows(shop, shop_model):
    pair = open_pair(shop_model, shop, "city", "country")
    paris, france = pair.first_bands.index("Paris"), pair.second_bands.index("France")
    assert pair.real[paris, france] == 1 and pair.modelled[paris, france] > 0.9
    assert set(shop.rows["city"][(pair.row_bands == (paris, france)).all(1)]) == {"Paris"}


def test_the_map_keeps_like_rows_together(shop, shop_model):
    table = shop.take(slice(300))
    points = unit_map(shop_model, table)[["x", "y"]].to_numpy()
    nearest = np.linalg.norm(points[:, None] - points, axis=2).argsort(1)[:, 1]
    assert (table.rows["country"].to_numpy() == table.rows["country"].to_numpy()[nearest]).mean() > 0.7
    assert tuple(what_sets_apart(table, np.flatnonzero(table.rows["category"] == "toys")).iloc[0]) == (
        "category",
        "toys",
        1,
        0,
    )
