"""Times of day and durations, from the file to the export."""

import datetime

import duckdb
import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.features.formulas import Feature
from tabstudio.features.recipe import Recipe
from tabstudio.rules.orders import Order
from tabstudio.rules.ruleset import Rules
from tabstudio.sources.database import connect
from tabstudio.sources.loading import load
from tabstudio.sources.profile import profile
from tabstudio.table.bins import band_names, coarse_classes, fit_bins
from tabstudio.table.conditions import parse_condition
from tabstudio.table.edits import Edit

ROWS = 400


def clock(minutes):
    return [f"{minute // 60:02d}:{minute % 60:02d}" for minute in minutes]


def column_of(name, cells, **options):
    return ts.read(pd.DataFrame({name: cells}), ts.Reading(**options))


def logic(table):
    return [str(rule) for rule in ts.find_rules(table).enabled if rule.family == "logic"]


@pytest.fixture(scope="module")
def shifts():
    """Some of them end on the next day."""
    rng = np.random.default_rng(0)
    start, length = rng.integers(24, 92, ROWS) * 15, rng.integers(16, 36, ROWS) * 15
    cells = {"start": clock(start), "end": clock((start + length) % 1440), "length": clock(length)}
    return ts.read(pd.DataFrame(cells).assign(pay=(length * rng.uniform(0.28, 0.32, ROWS)).round(2)))


@pytest.mark.parametrize(
    ("name", "cells", "kind", "seconds", "written"),
    [
        ("x", ["13:08", "09:00", "24:00"], "time of day", [47_280, 32_400, 86_400], None),
        ("x", ["9:05:07", "18:00:00"], "time of day", [32_707, 64_800], None),
        ("x", ["1:08 PM", "12:30 a.m.", "9am"], "time of day", [47_280, 1_800, 32_400], ["13:08", "00:30", "09:00"]),
        ("x", ["１３：０８", "14:00"], "time of day", [47_280, 50_400], ["13:08", "14:00"]),
        ("x", ["13:08 PM", "9:00 AM"], "time of day", [47_280, 32_400], ["13:08", "09:00"]),
        ("x", ["23:30", "00:15", "01:00"], "time of day", [84_600, 900, 3_600], None),
        ("start", ["00:15", "02:30", "03:00"], "time of day", [900, 9_000, 10_800], None),
        ("x", ["0:42:10", "27:15:00", "-0:01:00"], "duration", [2_530, 98_100, -60], None),
        ("x", ["0:42:10", "0:03:00", "1:15:00"], "duration", [2_530, 180, 4_500], None),
        ("hours worked", ["8:30", "7:45"], "duration", [30_600, 27_900], None),
        ("x", ["59:10", "1:02:03"], "duration", [3_550, 3_723], ["59:10", "1:02:03"]),
        ("x", ["1:02.50", "0:59.07"], "duration", [62.5, 59.07], None),
        ("lap time", ["1:32", "1:41"], "duration", [92, 101], None),
        ("x", ["1 day, 3:15:00", "-1 days +23:59:00"], "duration", [98_100, -60], ["27:15:00", "-00:01:00"]),
    ],
)
def test_cells_are_read_as_seconds_and_written_as_they_were(name, cells, kind, seconds, written):
    table = column_of(name, cells)
    assert (table.column(name).kind, table.rows[name].tolist()) == (kind, seconds)
    assert table.texts(name, as_read=True).tolist() == (written or cells)


@pytest.mark.parametrize(("name", "cells"), [("x", ["2:1", "0:3", "1:1"]), ("score", ["21:15", "18:21", "21:19"])])
def test_scores_are_no_times(name, cells):
    assert column_of(name, cells).column(name).kind == "label"


def test_two_parts_can_be_minutes_and_seconds_also_in_a_condition():
    frame = pd.DataFrame({"length": ["3:45", "4:10", "2:59"]})
    notes = [str(note) for note in load(frame, ts.Reading()).schema.notes]
    assert notes == ['Read durations of two parts as hours and minutes in "length". (--durations)']
    table = ts.read(frame, ts.Reading(durations="minutes-first"))
    assert table.rows["length"].tolist() == [225, 250, 179]
    assert parse_condition("length > 3:50", table.columns).holds(table.rows["length"]).tolist() == [False, True, False]


def test_a_time_of_day_that_was_asked_for_says_which_cells_are_none():
    loaded = load(pd.DataFrame({"x": ["13:08", "27:15"]}), ts.Reading(), {"x": Edit("time of day")})
    assert loaded.table().rows["x"].isna().tolist() == [False, True]
    assert '1 cell such as "27:15" as blank' in str(loaded.schema.notes[0])


def test_they_are_profiled_filtered_and_banded_on_the_clock():
    loaded = load(pd.DataFrame({"start": ["9:30", "13:00", "n/a", "1:08 PM"]}), ts.Reading())
    table, (column,) = loaded.table(), loaded.schema.columns
    assert (profile(loaded)[0].summary, profile(loaded)[0].blanks) == ("9:30 to 13:08", 1)
    afternoon = loaded.filtered([parse_condition("start >= 13:00", [column])], connect())
    assert afternoon.table().texts("start").tolist() == ["13:00", "13:08"]
    with pytest.raises(ts.InputError, match="needs a time such as 13:08"):
        parse_condition("start >= 13", [column])
    bins = fit_bins(column, table.rows["start"], 10, 10)
    assert band_names(bins, coarse_classes(bins, 2), column) == ["9:30", "13:00 to 13:08", "(blank)"]


def test_typed_files_get_their_own_types(tmp_path):
    table = ts.read(pd.DataFrame({"start": ["13:08", None, "06:00"], "length": ["27:15:00", "0:00:10", None]}))
    expected = [datetime.time(13, 8), datetime.timedelta(hours=27, minutes=15)]
    ts.write(table, tmp_path / "t.parquet")
    ts.write(table, tmp_path / "t.xlsx")
    assert pd.read_parquet(tmp_path / "t.parquet").iloc[0].tolist() == expected
    assert pd.read_excel(tmp_path / "t.xlsx", engine="calamine").iloc[0].tolist() == expected
    for name in ("t.parquet", "t.xlsx"):
        pd.testing.assert_frame_equal(ts.read(tmp_path / name).rows, table.rows)


def test_an_order_and_a_difference_are_found_past_midnight(shifts):
    assert set(logic(shifts)) == {
        "length is the time from start to end, also past midnight",
        "start < end, or end is past midnight and within 12 hours",
    }


def test_hours_less_a_break_are_found():
    rng = np.random.default_rng(0)
    start, pause = rng.integers(420, 600, ROWS), rng.choice([0, 30, 45, 60], ROWS)
    end = start + rng.integers(100, 560, ROWS)
    cells = {"in": clock(start), "out": clock(end), "pause": pause, "paid": ((end - start - pause) / 60).round(2)}
    assert set(logic(ts.read(pd.DataFrame(cells)))) == {"paid is the hours from in to out, less pause"}


def test_a_duration_lies_between_timestamps_and_durations_add_up():
    rng = np.random.default_rng(0)
    opened = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 10**7, ROWS), "s")
    wait, talk = (pd.to_timedelta(rng.integers(1, 4000, ROWS), "s") for _ in range(2))
    frame = pd.DataFrame({"opened": opened, "closed": opened + wait + talk, "wait": wait, "talk": talk})
    found = logic(ts.read(frame.assign(total=wait + talk, at=opened.time)))
    assert {"total is the time from opened to closed", "total = wait + talk", "at is the time of opened"} <= set(found)


def test_a_time_is_not_compared_with_a_duration(shifts):
    rules = Rules((Order(column="length", upper="end"),))
    with pytest.raises(ts.InputError, match="compares a duration with a time of day"):
        ts.validate(shifts, rules)


def test_synthetic_shifts_keep_their_grid_their_lengths_and_a_condition(shifts):
    synthesizer = ts.fit_synthesizer(shifts, ts.Fitting(engine="copula"))
    drawn = ts.synthesize(synthesizer, ts.Drawing(rows=500, where=("start >= 13:00",))).table()
    start, end, length = (drawn.numbers(name) for name in ("start", "end", "length"))
    assert drawn.texts("end").str.fullmatch(r"\d\d:(?:00|15|30|45)").all()
    assert start.min() >= 13 * 3600
    assert (end < start).mean() > 0.3
    assert ((end - start) % 86_400 == length).all()
    assert 4 * 3600 <= length.min() < length.max() <= 9 * 3600
    assert np.corrcoef(length, drawn.numbers("pay"))[0, 1] > 0.85


def test_an_extreme_duration_is_hidden():
    minutes = np.append(np.random.default_rng(0).integers(1, 200, ROWS), 59_999)
    table = ts.read(pd.DataFrame({"wait": clock(minutes), "desk": np.resize(["a", "b", "c"], len(minutes))}))
    drawn = ts.synthesize(ts.fit_synthesizer(table, ts.Fitting(engine="copula")), ts.Drawing(rows=3000)).table()
    assert drawn.numbers("wait").max() < 20_000 * 60


def test_a_model_predicts_and_fills_them_to_the_minute(shifts):
    model = ts.pretrain(shifts, ts.Pretraining(encoder="none", epochs=1))
    predicted = ts.predict(model, shifts, "length")
    filled = ts.impute(model, shifts.put("start", None, np.arange(ROWS) < 20)).table
    assert [column.kind for column in predicted.columns] == ["duration"] * 3
    assert predicted.texts("prediction").str.fullmatch(r"0[4-8]:\d\d").all()
    assert filled.texts("start").str.fullmatch(r"[012]\d:\d\d").all()


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_features_of_them_are_the_same_in_sql(shifts, tmp_path, suffix):
    features = {
        "hour": Feature("hour", ("start",)),
        "hours": Feature("hours between", ("start", "end")),
        "rate": Feature("divided by", ("pay", "length")),
    }
    recipe = Recipe(target="pay", columns=shifts.columns, features=features, lookups=())
    ts.write(shifts, tmp_path / f"t{suffix}")
    database = duckdb.connect()
    database.sql(f"FROM '{tmp_path}/t{suffix}'").create("input")
    in_sql = database.sql(ts.to_sql(recipe)).df()[list(features)]
    start, length, pay = (shifts.numbers(name) for name in ("start", "length", "pay"))
    expected = np.column_stack([start // 3600, length / 3600, pay / length])
    np.testing.assert_allclose(in_sql, expected)
    np.testing.assert_allclose(ts.transform(shifts, recipe).rows[list(features)], expected)


def test_they_can_be_invented():
    fields = (
        ts.Field("opens", "time of day", values="07:00 to 11:00"),
        ts.Field("closes", "time of day", values="10:00 to 22:00"),
        ts.Field("visit", "duration", values="0:00:30 to 0:20:00"),
    )
    rows = ts.invent(ts.Outline("shops", fields, ("opens < closes",)), 50, ts.Asking(language_model="none")).table()
    assert (rows.numbers("opens") < rows.numbers("closes")).all()
    assert rows.texts("opens").str.fullmatch(r"(?:0[7-9]|1[01]):\d\d").all()
    assert rows.texts("visit").str.fullmatch(r"00:[012]\d:\d\d").all()
