import numpy as np
import pandas as pd
import pytest

from benchmarks.heavy_tails import ROWS, sales, with_windfalls
from tabstudio import InputError, Searching, load_recipe, read, register_operator, search_features, transform
from tabstudio.features import operators
from tabstudio.features.formulas import Feature
from tabstudio.features.search import try_feature
from tabstudio.features.search_rows import SearchRows
from tabstudio.table.splits import held_out


def uniform(row_count, column_count=5, seed=0):
    """Independent numbers from 1 to 10, in columns called a, b, c and so on."""
    numbers = np.random.default_rng(seed).uniform(1, 10, (row_count, column_count)).round(3)
    return pd.DataFrame(numbers, columns=list("abcdefghij")[:column_count])


def best_feature(search):
    return next(iter(search.recipe.features.values()))


@pytest.mark.parametrize("attribution", ["gain", "permutation", "shap"])
def test_a_ratio_ranks_first_in_300_rows(attribution):
    search = search_features(read(uniform(300).eval("y = a / b")), "y", Searching(attribution=attribution))
    best = best_feature(search)
    assert best.operator == "divided by"
    assert set(best.inputs) == {"a", "b"}  # trees gain as much from the inverse
    assert search.findings.after < 0.8 * search.findings.before


def test_a_target_that_varies_over_a_map_is_encoded_on_a_grid_that_a_saved_recipe_keeps(tmp_path):
    rows = uniform(6000, 3)
    levels = np.random.default_rng(1).normal(size=(21, 21))
    rows["y"] = levels[(2 * rows["a"]).astype(int), (2 * rows["b"]).astype(int)] + rows["c"] / 5
    search = search_features(read(rows[:5000]), "y", Searching(top=2, depth=1))
    assert str(best_feature(search)) in {"target(band(a, 0.5), band(b, 0.5))", "target(band(b, 0.5), band(a, 0.5))"}
    search.recipe.save(tmp_path / "recipe.json")
    new = transform(read(rows[5000:].drop(columns="y")), load_recipe(tmp_path / "recipe.json")).rows
    assert np.corrcoef(new[str(best_feature(search))], rows["y"][5000:])[0, 1] > 0.8


def test_no_grid_is_offered_where_the_trees_already_follow_the_target():
    rows = uniform(3000, 3).eval("y = a + b")
    rows["y"] += np.random.default_rng(1).normal(size=len(rows))
    assert not any("band(" in name for name in search_features(read(rows), "y", Searching(depth=1)).offered.features)


@pytest.mark.parametrize("seed", range(4))
def test_nothing_is_kept_on_noise(seed):
    rows = uniform(1500, 6, seed)
    if seed % 2:
        rows["f"] = rows["f"] > 5
    search = search_features(read(rows), "f")
    assert not search.recipe.features
    assert "none was kept" in search.findings.verdict


def test_multiclass_with_odd_names_blanks_a_tiny_class_and_a_repeated_index():
    rows = uniform(900)
    rows["y"] = pd.cut(rows["a"] - rows["b"], [-10, -1, 1, 10], labels=["low", "mid", "high"]).astype("str")
    rows["e"] = np.where(rows["e"] > 7, None, np.where(rows["e"] > 4, "p", "q"))
    rows.loc[:1, "y"] = "rare"
    rows.loc[2:40, "y"] = None
    rows.columns = ["a-1/(x)", 'the "b"', "收入 2", "d's", "e e", "y"]
    rows.index = [7] * 900
    search = search_features(read(rows), "y")
    assert set(best_feature(search).columns) == {"a-1/(x)", 'the "b"'}
    assert search.table.recorded(str(best_feature(search))).sum() == 900  # rows without a target get it too


def test_a_higher_order_is_built_from_the_winners():
    search = search_features(read(uniform(2000).eval("y = (a - b) * c")), "y")
    assert any(set(feature.columns) == set("abc") for feature in search.recipe.features.values())


def test_ten_rows_are_searched_but_can_confirm_nothing():
    table = read(uniform(10, 10))
    pd.testing.assert_frame_equal(search_features(table, "j").table.rows, table.rows)


def test_fewer_than_ten_rows_are_refused():
    with pytest.raises(InputError, match="needs 10 rows"):
        search_features(read(uniform(9)), "e")


def test_a_leak_is_named():
    (warning,) = search_features(read(uniform(1000).eval("y = 3 * c + a / 100")), "y").findings.warnings
    assert warning.startswith('"c" gives away the target')


def test_a_lookup_from_many_labels_is_a_leak_too():
    zones = np.random.default_rng(0).integers(0, 250, 3000)
    rows = uniform(3000, 2).assign(zone=[f"z{zone}" for zone in zones], y=[f"b{zone % 4}" for zone in zones])
    (warning,) = search_features(read(rows), "y", Searching(top=1)).findings.warnings
    assert warning.startswith('"zone" gives away')


def test_splits_by_time_and_group(shop):
    is_late = held_out(shop, "time", "placed", 0.2, 0)
    assert shop.rows["placed"][is_late].min() > shop.rows["placed"][~is_late].max()
    in_held_out_city = held_out(shop, "group", "city", 0.2, 0)
    assert in_held_out_city.any()
    assert not set(shop.rows["city"][in_held_out_city]) & set(shop.rows["city"][~in_held_out_city])

    search = search_features(shop, "total", Searching(split="time", by="placed"))
    assert str(best_feature(search)) == "quantity * price"
    with pytest.raises(InputError, match="--by"):
        search_features(shop, "total", Searching(split="group"))


def test_a_target_encoding_that_only_knows_the_groups_fails_a_grouped_split():
    rng = np.random.default_rng(0)
    patients = rng.integers(0, 150, 3000)
    target = rng.normal(size=150)[patients] + rng.normal(size=3000)
    table = read(uniform(3000, 2).assign(patient_id=patients, y=target))
    assert "target(patient_id)" in search_features(table, "y").recipe.features
    assert not search_features(table, "y", Searching(split="group", by="patient_id")).recipe.features


def test_a_registered_operator_is_searched(monkeypatch):
    monkeypatch.setitem(operators.OPERATORS, "wrapped", None)  # so that it is taken out afterwards
    register_operator("wrapped", lambda a, b: (a + b) % 1, 2, symmetric=True)
    search = search_features(read(uniform(600).eval("y = (a + b) % 1")), "y")
    assert str(best_feature(search)) == "wrapped(a, b)"


@pytest.mark.parametrize(("inputs", "helps"), [(("a", "b"), True), (("c", "d"), False)])
def test_an_analysts_own_feature_is_scored(inputs, helps):
    search = try_feature(read(uniform(2000).eval("y = a / b")), "y", Feature("divided by", inputs))
    (ranked,) = search.findings.ranked
    assert ranked.kept == helps
    assert (ranked.formula in search.table) == helps
    assert list(search.offered.features) == [ranked.formula]


def test_only_the_leaking_columns_are_named_and_no_feature_groups_by_the_day_of_a_time_split():
    hours = np.arange(2_400)
    rows = uniform(2_400).assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(hours // 24, "D"))
    rows["b"] = 3 * rows["a"] + rows["b"] + hours / 200
    rows["c"] += rows["a"]
    findings = search_features(read(rows.eval("y = b + 3 * c")), "y", Searching(split="time", by="day")).findings
    assert sorted(findings.leaks) == ["b", "c"]
    assert findings.ranked
    assert not findings.positions_matching("by day")


@pytest.mark.parametrize("seed", [4, 5])
def test_a_handful_of_extreme_rows_earns_no_feature_its_place(seed):
    rows = with_windfalls(sales(ROWS, 0, seed), seed)
    search = search_features(read(rows), "price", Searching(seed=seed))
    assert not [feature for feature in search.recipe.features.values() if {"district", "agent"} & set(feature.columns)]


@pytest.mark.parametrize("seed", range(3))
def test_a_random_split_of_a_sorted_file_holds_out_rows_from_all_over_it(seed):
    rows = SearchRows(read(uniform(1000).sort_values("a")), "a", Searching(seed=seed))
    for part in (rows.held_out_truth, rows.truth[rows.is_validation], rows.truth[~rows.is_validation]):
        assert part.min() < 1.5 and part.max() > 9.5 and part.mean() == pytest.approx(5.5, abs=0.7)


def test_a_code_takes_no_part_in_arithmetic():
    rows = uniform(600, 2).assign(zipcode=98_001 + np.arange(600) % 70).eval("y = (zipcode - 98000) / a")
    offered = search_features(read(rows), "y").offered.features.values()
    inputs = [
        pair for feature in offered for step in feature.steps() for pair in zip(step.inputs, step.operation.inputs)
    ]
    assert ("zipcode", "label") in inputs and ("zipcode", "number") not in inputs
