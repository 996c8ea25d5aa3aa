import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabstudio import InputError, Searching, load_recipe, read, to_sql, transform
from tabstudio.features.applying import widen_training
from tabstudio.features.formulas import Feature
from tabstudio.features.operators import OPERATORS
from tabstudio.features.recipe import Recipe
from tabstudio.features.training_set import TrainingSet

# The names are awkward in a formula or in SQL.
NUMBER = "a - b/(c)"
WHOLE = 'say "b"'
GROUP = "组 别"
LABEL = "it's"
START = "from"
END = "to"
OPENS = "opens"
CLOSES = "closes"


def frame(seed, size=300):
    """Each seed has a label and a whole number that lower seeds lack. A tenth of the inputs are blank."""
    rng = np.random.default_rng(seed)
    start = pd.Timestamp("1969-06-01") + pd.to_timedelta(rng.integers(0, 10**8, size), "s")
    inputs = pd.DataFrame(
        {
            NUMBER: rng.normal(0, 3, size).round(2),
            WHOLE: rng.integers(-2, 4 + seed, size),
            GROUP: rng.choice(["x", "y'", "z", f"new {seed}"], size),
            LABEL: rng.choice(["p", "q", "r"], size),
            START: start,
            END: start + pd.to_timedelta(rng.integers(0, 10**6, size), "s"),
            OPENS: start.strftime("%H:%M"),
            CLOSES: start[::-1].strftime("%I:%M:%S %p"),
        }
    )
    return inputs.mask(rng.random(inputs.shape) < 0.1).assign(y=rng.normal(size=size))


def learn(features, table):
    training = TrainingSet.for_features(table, "y", features, Searching())
    return Recipe.learn(features, training, table.columns, "y").with_labels_of(table)


@pytest.fixture(scope="module")
def recipe():
    """Every operator, on labels and on numbers that count as labels, and two features of a higher order."""
    features = []
    for operator in OPERATORS.values():
        for first_label in (GROUP, WHOLE):
            choices = {
                "number": (NUMBER, WHOLE),
                "label": (first_label, LABEL),
                "any": (first_label, LABEL),
                "time": (START, END),
                "time of day": (OPENS, CLOSES),
                "moment": (START if first_label == GROUP else OPENS,),
            }
            inputs = tuple(choices[input_type][position] for position, input_type in enumerate(operator.inputs))
            features.append(Feature(operator.name, inputs))
    ratio = Feature("divided by", (NUMBER, WHOLE))
    features.append(Feature("group mean", (ratio, GROUP)))
    features.append(Feature("times", (ratio, Feature("frequency", (GROUP,)))))
    return learn(list(dict.fromkeys(features)), read(frame(0)))


def test_the_sql_and_the_saved_recipe_agree_on_new_rows(recipe, tmp_path):
    recipe.save(tmp_path / "r.json")
    new = read(frame(1).drop(columns="y"), like=recipe.columns)
    by_recipe = transform(new, load_recipe(tmp_path / "r.json")).rows
    by_sql = duckdb.connect().register("input", new.rows).sql(to_sql(recipe)).df()
    assert list(by_sql) == list(by_recipe)
    names = list(recipe.features)
    assert by_recipe[names].notna().any().all()
    pd.testing.assert_frame_equal(by_sql[names], by_recipe[names], check_dtype=False, rtol=1e-9)


def test_a_new_row_never_changes_another_rows_features(recipe):
    new = read(frame(1), like=recipe.columns)
    together = transform(new, recipe)

    @given(st.lists(st.integers(0, 299), min_size=1, max_size=20).map(np.array))
    def check(rows):
        pd.testing.assert_frame_equal(transform(new.take(rows), recipe).rows, together.take(rows).rows)

    check()


def test_values_division_by_zero_and_unseen_labels(recipe):
    training = frame(0)
    cells = {NUMBER: [6, 1], WHOLE: [3, 0], GROUP: ["x", "unseen"], LABEL: ["p", "unseen"]}
    new = read(training.head(2).assign(**cells), like=recipe.columns)
    widened = transform(new, recipe).rows
    np.testing.assert_equal(widened[f"{NUMBER} / {WHOLE}"].to_numpy(), [2, np.nan])
    assert widened[f"freq({GROUP})"].tolist() == [(training[GROUP] == "x").sum(), 0]
    in_group = training[NUMBER][training[LABEL] == "p"]
    for statistic in ("mean", "median", "min", "max"):
        np.testing.assert_allclose(widened[f"{statistic}({NUMBER} by {LABEL})"], [in_group.agg(statistic), np.nan])


def test_target_encodings_of_training_rows_are_out_of_fold():
    rng = np.random.default_rng(0)
    table = read(pd.DataFrame({"g": rng.integers(0, 700, 2000), "y": rng.normal(size=2000)}))
    recipe = learn([Feature("target mean", ("g",))], table)
    assert abs(widen_training(table, recipe, Searching()).rows.corr().at["y", "target(g)"]) < 0.08
    assert transform(table, recipe).rows.corr().at["y", "target(g)"] > 0.4


def test_a_missing_column_is_named(recipe):
    with pytest.raises(InputError, match=f'needs the column "{GROUP}"'):
        transform(read(frame(1).drop(columns=GROUP)), recipe)


def test_a_training_row_is_counted_as_a_new_row_is():
    table = read(pd.DataFrame({"g": list("aaabbc"), "y": range(6)}))
    recipe = learn([Feature("frequency", ("g",))], table)
    assert widen_training(table, recipe, Searching()).rows["freq(g)"].tolist() == [2, 2, 2, 1, 1, 0]
    new = read(pd.DataFrame({"g": list("cd")}), like=table.columns)
    assert transform(new, recipe).rows["freq(g)"].tolist() == [1, 0]
