import numpy as np
import pandas as pd
import pytest

from tabstudio import InputError, Searching, read, register_operator, search_features
from tabstudio.features import operators
from tabstudio.features.formulas import Feature
from tabstudio.features.search import try_feature
from tabstudio.table.splits import held_out


def columns(rows, count=5, seed=0):
    return pd.DataFrame(
        np.random.default_rng(seed).uniform(1, 10, (rows, count)).round(3), columns=list("abcdefghij")[:count]
    )


@pytest.mark.parametrize("attribution", ["gain", "permutation", "shap"])
def test_a_ratio_ranks_first_in_300_rows(attribution):
    search = search_features(read(columns(300).eval("y = a / b")), "y", Searching(attribution=attribution))
    assert next(iter(search.recipe.features)) in ("a / b", "b / a")
    assert search.findings.after < search.findings.before


@pytest.mark.parametrize("seed", range(4))
def test_nothing_is_kept_on_noise(seed):
    rows = columns(1500, 6, seed)
    search = search_features(read(rows.assign(f=rows["f"] > 5) if seed % 2 else rows), "f")
    assert not search.recipe.features
    assert "none was kept" in search.findings.verdict


def test_multiclass_with_odd_names_blanks_a_tiny_class_and_a_repeated_index():
    rows = columns(900)
    rows["y"] = pd.cut(rows["a"] - rows["b"], [-10, -1, 1, 10], labels=["low", "mid", "high"]).astype("str")
    rows["e"] = np.where(rows["e"] > 7, None, np.where(rows["e"] > 4, "p", "q"))
    rows.loc[:1, "y"], rows.loc[2:40, "y"] = "rare", None
    rows = rows.set_axis(["a-1/(x)", 'the "b"', "收入 2", "d's", "e e", "y"], axis=1).set_axis([7] * 900)
    search = search_features(read(rows), "y")
    assert set(next(iter(search.recipe.features.values())).columns) == {"a-1/(x)", 'the "b"'}
    assert len(search.table) == 900


def test_a_higher_order_is_built_from_the_winners():
    search = search_features(read(columns(2000).eval("y = (a - b) * c")), "y")
    assert any(set(feature.columns) == set("abc") for feature in search.recipe.features.values())


def test_tiny_tables():
    assert len(search_features(read(columns(10, 10)), "j").table) == 10
    with pytest.raises(InputError, match="needs 10 rows"):
        search_features(read(columns(5)), "e")


def test_a_leak_is_named():
    (warning,) = search_features(read(columns(1000).eval("y = 3 * c + a / 100")), "y").findings.warnings
    assert warning.startswith('"c" gives away the target')


def test_a_lookup_from_many_labels_is_a_leak_too():
    zones = np.random.default_rng(0).integers(0, 250, 3000)
    rows = columns(3000, 2).assign(zone=[f"z{n}" for n in zones], y=[f"b{n % 4}" for n in zones])
    assert search_features(read(rows), "y", Searching(top=1)).findings.warnings[0].startswith('"zone" gives away')


def test_splits_by_time_and_group(shop):
    by_time, by_group = (held_out(shop, *split, 0.2, 0) for split in (("time", "placed"), ("group", "city")))
    assert shop.rows["placed"][by_time].min() > shop.rows["placed"][~by_time].max()
    assert not set(shop.rows["city"][by_group]) & set(shop.rows["city"][~by_group])
    search = search_features(shop, "total", Searching(split="time", by="placed"))
    assert next(iter(search.recipe.features)) == "quantity * price"
    with pytest.raises(InputError, match="--by"):
        search_features(shop, "total", Searching(split="group"))


def test_a_target_encoding_that_only_knows_the_groups_fails_a_grouped_split():
    rng = np.random.default_rng(0)
    groups = rng.integers(0, 150, 3000)
    rows = columns(3000, 2).assign(patient_id=groups, y=rng.normal(size=150)[groups] + rng.normal(size=3000))
    assert "target(patient_id)" in search_features(read(rows), "y").recipe.features
    assert not search_features(read(rows), "y", Searching(split="group", by="patient_id")).recipe.features


def test_a_registered_operator_is_searched(monkeypatch):
    monkeypatch.setitem(operators.OPERATORS, "wrapped", None)
    register_operator("wrapped", lambda a, b: (a + b) % 1, 2, symmetric=True)
    search = search_features(read(columns(600).eval("y = (a + b) % 1")), "y")
    assert next(iter(search.recipe.features)) == "wrapped(a, b)"


def test_an_analysts_own_feature_is_scored():
    table = read(columns(500).eval("y = a / b"))
    assert [
        try_feature(table, "y", Feature("divided by", pair)).findings.ranked[0].kept
        for pair in (("a", "b"), ("c", "d"))
    ] == [True, False]


def test_only_the_leaking_columns_are_named_and_no_feature_groups_by_the_day_of_a_time_split():
    rows = columns(2_400).assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(2_400) // 24, "D"))
    rows["b"] = 3 * rows["a"] + rows["b"] + np.arange(2_400) / 200
    rows["c"] += rows["a"]
    findings = search_features(read(rows.eval("y = b + 3 * c")), "y", Searching(split="time", by="day")).findings
    assert sorted(findings.leaks) == ["b", "c"]
    assert not [feature.formula for feature in findings.ranked if "by day" in feature.formula]
