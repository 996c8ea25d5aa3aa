from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest

from tabstudio import Pretraining, Table, measure_relations, pretrain, read
from tabstudio.model.model import Model
from tabstudio.relations import dependence, matrices
from tabstudio.relations.pairs import open_pair
from tabstudio.relations.units import unit_map, what_sets_apart


class Planted(NamedTuple):
    table: Table
    model: Model
    relations: matrices.Relations


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(0)
    x, y = rng.integers(2, size=(2, 3000))
    a, noise, wobble = rng.normal(size=(3, 3000))
    columns = {"x": x, "a": a, "y": y, "noise": noise, "z": x ^ y, "square": a**2 + 0.1 * wobble, "copy": 2 * a}
    table = read(pd.DataFrame(columns))
    model = pretrain(table, Pretraining(encoder="none", epochs=20))
    return Planted(table, model, measure_relations(model, table))


def named(relations, key):
    return pd.DataFrame(getattr(relations, key), relations.columns, relations.columns)


def test_xor_shows_only_given_the_other(planted):
    alone, floor, given = (named(planted.relations, key) for key in ("dependence", "floor", "given_others"))
    for name in "xy":
        assert alone.at[name, "z"] <= floor.at[name, "z"] < 0.05
        assert given.at[name, "z"] > 0.8


def test_a_redundant_column_tells_much_alone_and_little_given_its_twin(planted):
    assert named(planted.relations, "dependence").at["copy", "square"] > 0.3
    assert named(planted.relations, "given_others").at["copy", "square"] < 0.1


def test_similarity_forms_during_training_and_groups_cluster(planted):
    similarity = named(planted.relations, "similarity")
    assert similarity.at["a", "square"] > 0.4
    assert similarity.at["a", "noise"] < 0.2
    untrained = matrices.matrix(planted.relations, "Similarity", ["a", "square"], snapshot=0)
    assert untrained.values[0, 1] < similarity.at["a", "square"] - 0.2
    order = matrices.most_related(planted.relations)
    assert np.ptp([order.index(name) for name in ("a", "square", "copy")]) == 2


def test_alerts(planted, shop, shop_model):
    assert ("Unexplained", "Nothing in the table explains noise.") in matrices.alerts(planted.relations)
    assert "x and y may give z away" in dict(matrices.alerts(planted.relations, "z"))["Probable leak"]
    shop_alerts = matrices.alerts(measure_relations(shop_model, shop, cross_fit=False))
    assert any(alert.sentence.startswith("city all but determines country") for alert in shop_alerts)


def test_only_a_model_that_missed_a_link_is_said_to(planted):
    barely_trained = pretrain(planted.table.take(slice(600)), Pretraining(encoder="none", epochs=1))
    assert "Missed" in dict(matrices.alerts(measure_relations(barely_trained, planted.table)))
    assert "Missed" not in dict(matrices.alerts(planted.relations))


def test_a_column_that_never_varies_in_the_unseen_rows_is_not_called_explained(planted):
    z = planted.table.rows["z"]
    relations = measure_relations(planted.model, planted.table.where(z == z[0]).take(slice(300)))
    assert matrices.share_explained(relations, "z") == 0
    for key in ("dependence", "given_others"):
        assert not named(relations, key)["z"].drop("z").any()


def test_wide_tables_keep_related_targets_apart(planted, monkeypatch):
    monkeypatch.setattr(dependence, "EXACT_UP_TO", 3)
    monkeypatch.setattr(dependence, "TARGET_GROUPS", 3)
    given = named(measure_relations(planted.model, planted.table), "given_others")
    assert given.at["copy", "a"] > 0.1
    assert given.at["noise", "a"] < 0.1


def test_columns_that_are_not_modelled_are_listed_with_zero(shop, shop_model):
    relations = measure_relations(shop_model, shop, cross_fit=False)
    listed = relations.over(shop.names)
    assert listed["columns"] == ["order", *relations.columns]
    assert listed["dependence"] == np.pad(relations.dependence, (1, 0)).tolist()


def test_a_pair_shows_the_model_beside_the_rows(shop, shop_model):
    pair = open_pair(shop_model, shop, "city", "country")
    paris = pair.first_bands.index("Paris")
    france = pair.second_bands.index("France")
    assert pair.real[paris, france] == 1
    assert pair.modelled[paris, france] > 0.9


def test_a_cell_of_a_pair_leads_to_its_rows(shop, shop_model):
    pair = open_pair(shop_model, shop, "category", "city")
    cities = shop.rows["city"]
    categories = shop.rows["category"]
    category, city = pair.fullest_cell()
    assert (pair.first_bands[category], pair.second_bands[city]) == ("books", "Paris")
    behind = pair.rows_in(pair.first_bands.index("toys"), pair.second_bands.index("Graz"))
    np.testing.assert_array_equal(behind, np.flatnonzero((categories == "toys") & (cities == "Graz")))


def test_the_map_keeps_like_rows_together(shop, shop_model):
    table = shop.take(slice(300))
    points = unit_map(shop_model, table)[["x", "y"]].to_numpy()
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    nearest = distances.argsort(1)[:, 1]
    countries = table.rows["country"].to_numpy()
    assert (countries == countries[nearest]).mean() > 0.7


def test_what_sets_rows_apart(shop):
    found = what_sets_apart(shop, np.flatnonzero(shop.rows["category"] == "toys"))
    assert found.iloc[0].to_dict() == {"column": "category", "value": "toys", "chosen": 1, "others": 0}


def test_on_a_small_table_every_row_judges_and_noise_stays_noise():
    rng = np.random.default_rng(0)
    size, first, second, wobble = rng.normal(size=(4, 300))
    table = read(pd.DataFrame({"size": size, "use": size + 0.6 * wobble, "first": first, "coin": second > 0}))
    model = pretrain(table, Pretraining(encoder="none", epochs=16))
    crossed, held_back = (measure_relations(model, table, cross_fit=wish) for wish in (True, False))
    assert (crossed.judging_rows, held_back.judging_rows) == (300, 30)
    assert [{link.source, link.target} for link in matrices.strongest(crossed, 9)] == [{0, 1}]
    assert crossed.floor[0][1] < 0.7 * held_back.floor[0][1]
