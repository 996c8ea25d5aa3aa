"""Features of an entity's earlier rows."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabstudio import Column, InputError, Searching, Table, load_recipe, read, search_features, transform
from tabstudio.features.formulas import Feature, Timeline
from tabstudio.features.history import candidates
from tabstudio.features.recipe import Recipe
from tabstudio.features.search import try_feature
from tabstudio.sources import loading, schema

TIMELINE = Timeline(("customer",), "day")
COLUMNS = (
    Column("customer", "label"),
    Column("day", "date"),
    Column("x", "number"),
    Column("paid", "yes/no"),
    Column("y", "number"),
)
LOOKING_BACK = Searching(entity="customer_id", time="day", split="group", by="customer_id", top=4, depth=1)


def table_of(rows):
    frame = pd.DataFrame(rows, columns=[column.name for column in COLUMNS])
    frame = frame.astype({"customer": "str", "day": float, "x": float, "paid": "str", "y": float})
    return Table(frame.assign(day=pd.to_datetime(frame["day"], unit="D").astype("datetime64[us]")), COLUMNS)


EXAMPLE = table_of(
    [
        ("a", 10, 7, "no", 1),
        ("a", 1, 1, "yes", 2),
        ("b", 2, 100, "no", 3),
        ("a", 4, 2, "no", 4),
        ("a", 4, 6, "yes", 5),
        ("a", None, 50, "no", 6),
        (None, 3, 50, "no", 7),
    ]
)
EVERY = Recipe("y", COLUMNS, {str(feature): feature for feature in candidates(TIMELINE, EXAMPLE, "y")}, ())


def features_of(table, history=None):
    return transform(table, EVERY, history).rows[list(EVERY.features)]


def visits(customers=250, seed=0):
    """`spent` depends on the days since the last visit, and on the step in a balance that drifts."""
    rng = np.random.default_rng(seed)
    gaps, steps = rng.integers(1, 30, (customers, 6)), rng.normal(0, 1, (customers, 6))
    days = rng.integers(0, 300, (customers, 1)) + gaps.cumsum(1)
    rows = pd.DataFrame(
        {
            "customer_id": np.repeat([f"C{number}" for number in range(customers)], 6),
            "day": pd.Timestamp("2023-01-01") + pd.to_timedelta(days.ravel(), "D"),
            "balance": (rng.normal(0, 50, (customers, 1)) + steps.cumsum(1)).ravel().round(2),
            "spent": (gaps / 8 + steps + rng.normal(0, 0.3, gaps.shape)).ravel().round(2),
        }
    )
    return rows.sample(frac=1, random_state=seed)


def test_the_values_with_rows_at_one_time_and_rows_with_no_place():
    found, blank = features_of(EXAMPLE), np.nan
    expected = {
        "count_so_far(day by customer)": [3, 0, 0, 1, 1, blank, blank],
        "days_since(day by customer)": [6, blank, blank, 3, 3, blank, blank],
        "previous(x by customer)": [4, blank, blank, 1, 1, blank, blank],
        "x - previous(x by customer)": [3, blank, blank, 1, 5, blank, blank],
        "mean_so_far(x by customer)": [3, blank, blank, 1, 1, blank, blank],
        "share_so_far(paid by customer) for yes": [2 / 3, blank, blank, 1, 1, blank, blank],
    }
    pd.testing.assert_frame_equal(found[list(expected)], pd.DataFrame(expected))
    assert found["previous(paid by customer)"].fillna("").tolist() == ["", "", "", "yes", "yes", "", ""]


NUMBERS = st.none() | st.integers(-9, 9)
CUSTOMERS, PAID = st.sampled_from(["a", "b", None]), st.sampled_from(["yes", "no", None])
ROWS = st.tuples(CUSTOMERS, st.none() | st.integers(0, 6), NUMBERS, PAID, NUMBERS)


@given(st.lists(ROWS, max_size=25), st.integers(0, 6), NUMBERS, NUMBERS, st.lists(ROWS, max_size=10), st.randoms())
def test_a_row_sees_neither_its_own_target_nor_any_row_that_is_not_earlier(others, day, y, other_y, more, random):
    def is_earlier(row):
        return row[0] == "a" and row[1] is not None and row[1] < day

    changed = [*filter(is_earlier, others), *(row for row in more if not is_earlier(row))]
    random.shuffle(changed)
    before = features_of(table_of([("a", day, 1, "no", y), *others])).head(1)
    after = features_of(table_of([("a", day, 1, "no", other_y), *changed])).head(1)
    assert "previous(y by customer)" in before
    pd.testing.assert_frame_equal(before, after)


def test_new_rows_with_their_history_get_what_they_would_in_one_table():
    old, new, whole = EXAMPLE.take(slice(1, 4)), EXAMPLE.take(np.array([4, 0])), features_of(EXAMPLE)
    expected = whole.iloc[[4, 0]].reset_index(drop=True)
    pd.testing.assert_frame_equal(features_of(new, old), expected)
    pd.testing.assert_frame_equal(features_of(new, EXAMPLE), expected)  # a history that holds them counts them once
    assert features_of(new)["count_so_far(day by customer)"].tolist() == [0, 1]


def test_new_rows_need_no_target_if_the_history_has_it():
    new = table_of([("a", 11, 0, "no", None)]).select(COLUMNS[:-1])
    assert features_of(new, EXAMPLE)["mean_so_far(y by customer)"].tolist() == [3]
    with pytest.raises(InputError, match='needs "y" in earlier rows'):
        features_of(new)


def test_planted_gaps_and_steps_are_found_only_on_request():
    table = read(visits())
    search = search_features(table, "spent", LOOKING_BACK)
    assert {"days_since(day by customer_id)", "balance - previous(balance by customer_id)"} <= {*search.recipe.features}
    assert search.findings.interval[0] > 0.3
    assert "spent" not in search.offered.inputs
    plain = search_features(table, "spent", Searching(top=4, depth=1))
    assert plain.offered.timeline is None


def test_earlier_targets_are_used_on_request_and_never_through_a_groups_statistic():
    rows = visits().assign(spent=lambda rows: rows["balance"]).assign(balance=np.arange(1500) % 7)
    settings = Searching(entity="customer_id", time="day", earlier_targets=True, split="group", by="customer_id", top=3)
    search = search_features(read(rows), "spent", settings)
    assert "spent" in search.recipe.inputs and search.findings.is_sure
    for step in (step for feature in search.offered.features.values() for step in feature.steps()):
        assert step.over or "spent" not in step.inputs
        assert not (step.operation.statistic and step.timeline)


def test_an_analysts_own_feature_can_look_back():
    search = try_feature(read(visits()), "spent", Feature("days since", ()), LOOKING_BACK)
    assert list(search.recipe.features) == ["days_since(day by customer_id)"]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"earlier_rows": True}, "--entity COLUMN and --time COLUMN"),
        ({"entity": "day", "time": "customer_id"}, "must be a date or a number"),
        ({"entity": "customer_id", "time": "spent"}, "is the target"),
        ({"entity": ["customer_id", "balance"], "time": "day"}, "No row has an earlier row"),
    ],
)
def test_columns_that_cannot_serve_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        search_features(read(visits(10).drop_duplicates("balance")), "spent", Searching(**settings))


def test_the_commands_find_the_columns_and_use_every_row_of_a_table_that_is_sampled(succeeds, monkeypatch):
    monkeypatch.setattr(schema, "MAX_LEARNING_ROWS", 900)
    monkeypatch.setattr(loading, "CELLS_A_BATCH", 8_000)
    rows = visits().sort_values("day", ignore_index=True)
    rows.to_csv("all.csv", index=False)
    said = succeeds("features all.csv --target spent --earlier-rows --depth 1 --recipe r --out wide.csv").said
    assert 'earlier rows with the same "customer_id", by "day"' in said and "--history" in said
    name, wide = "days_since(day by customer_id)", pd.read_csv("wide.csv")
    np.testing.assert_array_equal(wide[name], rows.groupby("customer_id")["day"].diff().dt.days)

    rows[:1000].to_csv("old.csv", index=False)
    rows[1000:].drop(columns="spent").to_csv("new.csv", index=False)
    assert "these rows alone" in succeeds("transform new.csv --recipe r --out alone.csv").said
    assert "alone" not in succeeds("transform new.csv --recipe r --history old.csv --out with.csv").said
    np.testing.assert_array_equal(pd.read_csv("with.csv")[name], wide[name][1000:])
    assert pd.read_csv("alone.csv")[name].isna().sum() > wide[name][1000:].isna().sum()
    rows[:1010].to_csv("old.csv", index=False)
    assert "10 rows of the table also" in succeeds("transform new.csv --recipe r --history old.csv").said
    assert load_recipe(Path("r")).timeline == Timeline(("customer_id",), "day")
