"""Parquet files and DataFrames keep their types."""

import datetime

import pandas as pd
import pyarrow.parquet
import pytest

import tabstudio as ts


@pytest.fixture
def frame():
    """Its times and durations would each be taken for the other, were they text."""
    cells = {
        "flag": pd.array([True, None, False], "boolean"),
        "always": [True, True, True],
        "seen": pd.to_datetime(["2024-01-01 10:00", "2024-07-01 00:30", None]).tz_localize("Europe/Berlin"),
        "a": pd.to_timedelta(["9:00:00", "13:30:00.5", None]).as_unit("ns"),
        "b": [datetime.time(0, 5), datetime.time(1, 2, 3), None],
    }
    return pd.DataFrame(cells).set_axis([7, 3, 5])


@pytest.mark.parametrize("is_file", [True, False])
def test_types_survive_both_ways_and_the_index_does_not(frame, tmp_path, is_file):
    frame.to_parquet(tmp_path / "in.parquet")
    table = ts.read(tmp_path / "in.parquet" if is_file else frame)
    assert [column.kind for column in table.columns] == ["yes/no", "label", "timestamp", "duration", "time of day"]
    ts.write([table.take(slice(1)), table.take(slice(1, None))], tmp_path / "out.parquet")
    written = pyarrow.parquet.read_table(tmp_path / "out.parquet")
    types = ["bool", "bool", "timestamp[us, tz=Europe/Berlin]", "duration[us]", "time64[us]"]
    assert list(map(str, written.schema.types)) == types
    assert written.to_pylist() == pyarrow.parquet.read_table(tmp_path / "in.parquet", columns=list(frame)).to_pylist()


def test_an_index_with_a_name_is_data(tmp_path):
    pd.DataFrame({"town": ["a", "b", "c"], "n": [1, 5, 9]}).set_index("town").to_parquet(tmp_path / "t.parquet")
    assert ts.read(tmp_path / "t.parquet").names == ["n", "town"]


def test_booleans_are_spelled_as_a_model_knows_them(frame, tmp_path):
    frame.to_parquet(tmp_path / "t.parquet")
    later = ts.read(tmp_path / "t.parquet", like=ts.read(frame).columns)
    assert later.rows["flag"].dropna().tolist() == ["True", "False"]


def test_whole_days_are_a_duration_too():
    assert ts.read(pd.DataFrame({"x": pd.to_timedelta([1, -2], "D")})).rows["x"].tolist() == [86_400, -172_800]
