"""What ties a table's rows together is found with nothing declared."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tabstudio as ts
from tabstudio.linked.calendars import Calendar
from tabstudio.linked.sampling import whole_entities
from tabstudio.table.kinds.base import as_numbers
from tests import histories
from tests.shapes import SHAPES


def structure_of(frame, **choices):
    return ts.find_structure(ts.read(frame), **choices)


def test_entities_within_entities_each_with_their_columns():
    found = structure_of(histories.orders_with_lines().sample(frac=1, random_state=0))
    assert found.sentence == "120 customers, each with 1 to 5 orders, each with 1 to 4 lines"
    assert [level.columns for level in found.levels] == [("customer id", "segment"), ("order id", "placed", "total")]
    assert (found.time, found.rhythm, found.is_series) == ("placed", "irregular", False)


def test_an_order_may_have_no_customer():
    frame = histories.orders_with_lines()
    frame.loc[frame["order id"].str.endswith("3"), ["customer id", "segment"]] = None
    assert [level.key for level in structure_of(frame).levels] == ["customer id", "order id"]


def test_a_product_is_a_lookup():
    found = structure_of(SHAPES["an_order_export"](np.random.default_rng(0), 900))
    assert {lookup.key: set(lookup.columns) for lookup in found.lookups}["Product ID"] == {
        "Line",
        "Category",
        "Unit Price",
    }


@pytest.mark.parametrize(
    ("frame", "entity", "rhythm", "is_series"),
    [
        (SHAPES["a_value_a_day"](np.random.default_rng(0), 100), None, "daily", True),
        (histories.prices(60), "ticker", "weekdays only", True),
        (histories.meters(), "meter id", "monthly", False),
        (histories.one_statement(), None, "irregular", False),
        (
            pd.DataFrame({"hour": pd.date_range("2024-01-01", periods=99, freq="h"), "n": range(99)}),
            None,
            "hourly",
            True,
        ),
    ],
)
def test_the_rhythm(frame, entity, rhythm, is_series):
    found = structure_of(frame)
    assert (found.entity, found.rhythm, found.is_series) == (entity, rhythm, is_series)


def test_series_may_take_two_columns_to_tell_apart():
    cells = pd.MultiIndex.from_product([["north", "south"], ["tea", "rice", "soap"], range(1990, 2020)])
    frame = cells.to_frame(index=False, name=["region", "product", "year"]).assign(sold=np.arange(180) % 47 + 0.5)
    found = structure_of(frame)
    assert (set(found.levels[0].keys), found.levels[0].count, found.time) == ({"region", "product"}, 6, "year")


@pytest.mark.parametrize("name", ["one_huge_value", "dates_in_digits", "a_long_catalogue", "only_some_pairs"])
def test_independent_rows_have_none(name):
    assert structure_of(SHAPES[name](np.random.default_rng(0), 600)) is None


def test_the_analyst_overrules_it():
    frame = histories.orders_with_lines()
    assert structure_of(frame, entity="none") is None
    assert structure_of(frame, time="None").time is None
    assert [level.key for level in structure_of(frame, entity="ORDER ID").levels] == ["order id"]
    for choices, cause in ({"time": "segment"}, "cannot be the time"), ({"entity": "buyer"}, "no column"):
        with pytest.raises(ts.InputError, match=cause):
            structure_of(frame, **choices)


def test_the_sample_of_a_long_table_has_whole_entities():
    table = ts.read(histories.orders_with_lines(400))
    batches = [table.take(slice(start, start + 500)) for start in range(0, len(table), 500)]
    sample = whole_entities(table.sample(1_000), batches, len(table), ts.Fitting())
    sizes = sample.rows["customer id"].value_counts()
    assert 700 < len(sample) <= 1_200
    assert sizes.equals(table.rows["customer id"].value_counts()[sizes.index])


@given(
    st.sampled_from(["D", "B", "W-WED", "MS", "ME", "QS", "YS", "15min"]), st.integers(0, 9_000), st.integers(35, 90)
)
def test_a_rhythm_has_one_tick_for_each_time(rhythm, start, count):
    dates = pd.date_range(pd.Timestamp("1960-01-01") + pd.Timedelta(days=start), periods=count, freq=rhythm)
    times = as_numbers(pd.Series(dates))
    calendar = Calendar.fit(times, is_time=True)
    assert calendar.ticks(times).tolist() == list(range(count))
    assert calendar.times(np.arange(count)).tolist() == times.tolist()
