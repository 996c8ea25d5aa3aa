"""A column's kind and spelling, as they are decided from its cells."""

import csv
import io

import pandas as pd
import pytest

from tabstudio import read
from tabstudio.errors import Ambiguous


@pytest.fixture
def read_column(load_file, cells):
    """Gives the kind of a column with these cells, and its values as text."""

    def read(*values, separator=",", **options):
        lines = io.StringIO()
        csv.writer(lines, delimiter=separator).writerows([["tag", "x"], *(["t", value] for value in values)])
        loaded = load_file(lines.getvalue(), **options)
        return loaded.schema.columns[1].kind, [row[1] for row in cells(loaded)]

    return read


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (["$1,200.50", "($3.00)", "$ 7"], "number", ["1200.5", "-3", "7"]),
        (["1.200,50 €", "-3,5 €", "7 €"], "number", ["1200.5", "-3.5", "7"]),
        (["42.1%", "-3%", "0%"], "number", ["42.1", "-3", "0"]),
        (["1 200", "12'000", "5-"], "whole number", ["1200", "12000", "-5"]),
        (["1", "NA", "2", "#N/A", "3"], "whole number", ["1", "", "2", "", "3"]),
        (["NA", "DE", "FR", "NA"], "label", ["NA", "DE", "FR", "NA"]),
        (["00123", "45", "7"], "label", ["00123", "45", "7"]),
        (["12345678901234567890", "2", "3"], "label", ["12345678901234567890", "2", "3"]),
        (["$5", "€6", "£7"], "label", ["$5", "€6", "£7"]),
        (["Red", " red", "Red ", "Blue", "Green"], "label", ["Red", "Red", "Red", "Blue", "Green"]),
        (["New York", "New\u00a0York", "A", "B"], "label", ["New York", "New York", "A", "B"]),
        (["True", "False", "True"], "yes/no", ["True", "False", "True"]),
        (["3/27/18", "3/6/18", "12/1/99"], "date", ["2018-03-27", "2018-03-06", "1999-12-01"]),
        (
            ["5 Mar 2024", "March 6th, 2024", "07-SEP-24", "2024年3月8日"],
            "date",
            ["2024-03-05", "2024-03-06", "2024-09-07", "2024-03-08"],
        ),
        (["20230623", "20231201", "20240229"], "date", ["2023-06-23", "2023-12-01", "2024-02-29"]),
        (["1555-01-02", "1556-03-04"], "date", ["1555-01-02", "1556-03-04"]),
        (["13/01/2024 1:05 PM", "14/01/2024 12:00 AM"], "timestamp", ["2024-01-13 13:05:00", "2024-01-14 00:00:00"]),
        (
            ["2024-01-01T00:30:00+02:00", "2024-01-01T10:00:00Z"],
            "timestamp",
            ["2023-12-31T22:30:00Z", "2024-01-01T10:00:00Z"],
        ),
        (
            ["2024-01-01T00:30:00Z", "2024-01-01T10:00:00Z"],
            "timestamp",
            ["2024-01-01T00:30:00Z", "2024-01-01T10:00:00Z"],
        ),
        (["1.2.3", "1.2.4", "2.0.1"], "label", ["1.2.3", "1.2.4", "2.0.1"]),
    ],
)
def test_spellings(read_column, values, kind, expected):
    assert read_column(*values) == (kind, expected)


def test_a_late_cell_decides_the_kind_too(read_column):
    assert read_column(*range(3000), "1.7")[1][-1] == "1.7"
    assert read_column(*range(3000), "00123")[1][-1] == "00123"


def test_ambiguity_names_the_flag_and_the_flag_settles_it(read_column):
    with pytest.raises(Ambiguous, match=r'"x" could be day-first or month-first \(01/02/2024\).*--dates day-first'):
        read_column("01/02/2024", "03/04/2024")
    assert read_column("01/02/2024", "03/04/2024", dates="month-first")[1] == ["2024-01-02", "2024-03-04"]
    with pytest.raises(Ambiguous, match="--decimal comma"):
        read_column("1.234", "5.678", "2", separator=";")
    assert read_column("1.234", "5.678", "2", separator=";", decimal="comma")[1] == ["1234", "5678", "2"]


def test_another_column_settles_an_ambiguity(load_file, cells):
    assert cells(load_file("a,b\n01/02/2024,01/31/2024\n03/04/2024,03/05/2024\n"))[0] == ["2024-01-02", "2024-01-31"]


def test_a_declared_missing_value_matches_in_any_spelling(read_column):
    column = read_column("-200", "-200,0", "1,5", "2", "3", separator=";", missing=("-200",))
    assert column == ("number", ["", "", "1.5", "2", "3"])


def test_text_can_be_kept_exactly(read_column):
    assert read_column("a", "A", "b ", exact_text=True)[1] == ["a", "A", "b "]


@pytest.mark.parametrize(("others", "kept"), [(3, {"Dekalb"}), (150, {"Dekalb", "DeKalb"})])
def test_namesakes_that_differ_in_case_stay_apart_in_a_long_list(others, kept):
    towns = ["Dekalb"] * 3 + ["DeKalb", "DEKALB", "dekalb"] + [f"Town {n % others}" for n in range(450)]
    assert set(read(pd.DataFrame({"town": towns})).rows["town"][:6]) == kept
