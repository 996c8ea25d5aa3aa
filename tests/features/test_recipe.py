import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabstudio import InputError, Searching, load_recipe, read, to_sql, transform
from tabstudio.features.formulas import Feature
from tabstudio.features.operators import OPERATORS
from tabstudio.features.recipe import Recipe, training_learner, widen_training

A, B, G, H, T, U = NAMES = ["a - b/(c)", 'say "b"', "组 别", "it's", "from", "to"]


def frame(seed, size=300):
    rng = np.random.default_rng(seed)
    start = pd.Timestamp("1969-06-01") + pd.to_timedelta(rng.integers(0, 10**8, size), "s")
    values = [
        rng.normal(0, 3, size).round(2),
        rng.integers(-2, 4 + seed, size),
        rng.choice(["x", "y'", "z", f"new {seed}"], size),
        rng.choice(["p", "q", "r"], size),
        start,
        start + pd.to_timedelta(rng.integers(0, 10**6, size), "s"),
    ]
    return pd.DataFrame(dict(zip(NAMES, values))).mask(rng.random((size, 6)) < 0.1).assign(y=rng.normal(size=size))


@pytest.fixture(scope="module")
def recipe():
    """Every operator, on labels and on numbers that count as labels, and two features of a higher order."""
    table, features = read(frame(0)), []
    for op in OPERATORS.values():
        for labels in ((G, H), (B, B)):
            choices = {
                "number": (A, B),
                "label": (labels[0], H) if op.keys != 1 or op.inputs[1:] else labels,
                "any": labels,
                "time": (T, U),
            }
            features.append(Feature(op.name, tuple(choices[need][n] for n, need in enumerate(op.inputs))))
    ratio = Feature("divided by", (A, B))
    features = [
        *dict.fromkeys(features),
        Feature("group mean", (ratio, G)),
        Feature("times", (ratio, Feature("frequency", (G,)))),
    ]
    return Recipe.learn(features, training_learner(table, "y", features, Searching()), table.columns, "y")


def test_the_sql_and_the_saved_recipe_agree_on_new_rows(recipe, tmp_path):
    recipe.save(tmp_path / "r.json")
    new = read(frame(1).drop(columns="y"), like=recipe.columns)
    ours = transform(new, load_recipe(tmp_path / "r.json")).rows
    theirs = duckdb.connect().register("input", new.rows).sql(to_sql(recipe)).df()
    assert list(theirs) == list(ours)
    pd.testing.assert_frame_equal(
        theirs[list(recipe.features)], ours[list(recipe.features)], check_dtype=False, rtol=1e-9
    )


def test_a_new_row_never_changes_another_rows_features(recipe):
    new = read(frame(1), like=recipe.columns)
    together = transform(new, recipe)

    @given(st.lists(st.integers(0, 299), min_size=1, max_size=20).map(np.array))
    def check(rows):
        pd.testing.assert_frame_equal(transform(new.take(rows), recipe).rows, together.take(rows).rows)

    check()


def test_values_division_by_zero_and_unseen_labels(recipe):
    train = frame(0)
    new = transform(
        read(
            train.head(2).assign(**{A: [6, 1], B: [3, 0], G: ["x", "unseen"], H: ["p", "unseen"]}), like=recipe.columns
        ),
        recipe,
    ).rows
    np.testing.assert_equal(new[f"{A} / {B}"].to_numpy(), [2, np.nan])
    assert new[f"freq({G})"].tolist() == [(train[G] == "x").sum(), 0]
    for name in ("mean", "median", "min", "max"):
        np.testing.assert_allclose(new[f"{name}({A} by {H})"], [train[A][train[H] == "p"].agg(name), np.nan])


def test_target_encodings_of_training_rows_are_out_of_fold():
    rng = np.random.default_rng(0)
    table = read(pd.DataFrame({"g": rng.integers(0, 700, 2000), "y": rng.normal(size=2000)}))
    features = [Feature("target mean", ("g",))]
    recipe = Recipe.learn(features, training_learner(table, "y", features, Searching()), table.columns, "y")
    assert abs(widen_training(table, recipe, Searching()).rows.corr().at["y", "target(g)"]) < 0.08
    assert transform(table, recipe).rows.corr().at["y", "target(g)"] > 0.4


def test_a_missing_column_is_named(recipe):
    with pytest.raises(InputError, match=f'needs the column "{G}"'):
        transform(read(frame(1).drop(columns=G)), recipe)
