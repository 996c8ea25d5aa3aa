"""A new kind is one file, and one line that lists it. This is such a file, for grades written L1, L2 and so on."""

import zipfile
from functools import partial

import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.sources.database import connect
from tabstudio.sources.loading import load
from tabstudio.sources.profile import profile
from tabstudio.table import kinds
from tabstudio.table.conditions import parse_condition
from tabstudio.table.kinds.base import Kind
from tabstudio.table.kinds.notation import Notation
from tabstudio.table.spelling import Spelling


def level_sql(cell):
    return rf"try_cast(regexp_extract({cell}, '^L(\d+)$', 1) AS DOUBLE)"


class Levels(Notation):
    @classmethod
    def value_sql(cls, variant):
        return level_sql("v")

    def describe(self, variant):
        return Grade.name, Spelling()


class Grade(Kind):
    name = "grade"
    notations = (Levels,)
    example = "a grade such as L3"
    is_ordered = True
    step = 1
    workbook_format = '"L"0'

    def read_sql(self, cell, spelling, exact_text):
        return level_sql(f"trim({cell})")

    def cast_sql(self, cell):
        return level_sql(cell)

    def parse(self, texts):
        return pd.Series(texts, dtype="str").str.extract(r"^L(\d+)$", expand=False).astype(float)

    def to_text(self, values, spelling, as_read):
        return values.map("L{:.0f}".format, na_action="ignore").astype("str")


@pytest.fixture
def staff(monkeypatch, tmp_path):
    monkeypatch.setattr(kinds, "KINDS", [*kinds.KINDS, Grade()])
    path = tmp_path / "staff.csv"
    path.write_text("team,grade,age\nred,L9,31\nblue,L10,45\nred,L7,28\ngreen,n/a,52\nblue,L9,39\n")
    return load(path, ts.Reading())


def test_a_listed_kind_is_recognised_and_held_as_numbers(staff):
    assert [column.kind for column in staff.schema.columns] == ["label", "grade", "whole number"]
    assert staff.table().rows["grade"].fillna(0).tolist() == [9, 10, 7, 0, 9]


def test_it_is_profiled_in_its_own_order(staff):
    grade = profile(staff)[1]
    assert (grade.summary, grade.histogram, grade.blanks, grade.warnings) == ("L7 to L10", [1, 0, 2, 1], 1, [])


def test_it_is_filtered_in_its_own_order(staff):
    condition = parse_condition("grade >= L9", staff.schema.columns)
    assert staff.filtered([condition], connect()).table().texts("grade").tolist() == ["L9", "L10", "L9"]
    assert condition.holds(staff.table().rows["grade"]).tolist() == [True, True, False, False, True]
    with pytest.raises(ts.InputError, match="needs a grade such as L3"):
        parse_condition("grade >= 9", staff.schema.columns)


@pytest.mark.parametrize(
    ("suffix", "stored"),
    [(".csv", ["L9", "L10", "L7", "L9"]), (".parquet", [9, 10, 7, 9]), (".xlsx", [9, 10, 7, 9])],
)
def test_it_is_written_as_text_to_csv_and_as_numbers_to_typed_formats(staff, tmp_path, suffix, stored):
    path = tmp_path / f"out{suffix}"
    ts.write(staff.table(), path)
    readers = {".csv": pd.read_csv, ".parquet": pd.read_parquet, ".xlsx": partial(pd.read_excel, engine="calamine")}
    assert readers[suffix](path)["grade"].dropna().tolist() == stored


def test_a_workbook_shows_it_in_its_own_format(staff, tmp_path):
    ts.write(staff.table(), tmp_path / "out.xlsx")
    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        assert b'formatCode="&quot;L&quot;0"' in archive.read("xl/styles.xml")
