"""Cells that could be of several kinds, and what the name and the neighbours make of them."""

import datetime

import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.errors import Ambiguous
from tabstudio.sources.loading import load
from tabstudio.table.edits import Edit

THIS_YEAR = datetime.date.today().year


def read(name, cells, like=(), **options):
    table = ts.read(pd.DataFrame({name: [str(cell) for cell in cells]}), ts.Reading(**options), like=like)
    return table.column(name).kind, table.texts(name).fillna("").tolist()


def years_of(name, years, **others):
    cells = [f"7/21/{year % 100:02d}" for year in years]
    return ts.read(pd.DataFrame({name: cells, **others})).rows[name].dt.year.tolist()


@pytest.mark.parametrize(
    ("name", "cells", "expected"),
    [
        ("visit date", [10142018, 3052019], ["2018-10-14", "2019-03-05"]),
        ("visit date", ["10,142,018", "3,052,019"], ["2018-10-14", "2019-03-05"]),
        ("Datum", ["14102018", "05032019"], ["2018-10-14", "2019-03-05"]),
        ("billing month", [202403, 202311], ["2024-03-01", "2023-11-01"]),
        ("period", [32024, 112023], ["2024-03-01", "2023-11-01"]),
        ("DateKey", ["20240331.0", "0", "20240401.0"], ["2024-03-31", "", "2024-04-01"]),
        ("ship date", [240331, 240402, 240415], ["2024-03-31", "2024-04-02", "2024-04-15"]),
        ("ship date", [310324, 20424, 150424], ["2024-03-31", "2024-04-02", "2024-04-15"]),
        ("x", range(1_132_020, 1_182_020, 10_000), [f"2020-01-{day}" for day in range(13, 18)]),
        ("x", range(202_401, 202_413), [f"2024-{month:02d}-01" for month in range(1, 13)]),
    ],
)
def test_digits_are_dates_where_the_name_or_the_values_make_it_plain(name, cells, expected):
    assert read(name, cells) == ("date", expected)


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("x", [202403, 202311, 199901]),
        ("x", [10142018, 3052019, 3062019]),
        ("total", range(202_401, 202_413)),
        ("week", range(202_401, 202_413)),
        ("visit date", [10142018, 13452018, 3052019]),
        ("sales per day", [110_124, 120_315, 101_010]),
    ],
)
def test_other_digits_stay_numbers(name, cells):
    assert read(name, cells)[0] == "whole number"


def test_digits_of_either_order_are_asked_about():
    with pytest.raises(Ambiguous, match="--dates day-first"):
        read("date", [1022024, 3042024])
    assert read("date", [1022024, 3042024], dates="month-first")[1] == ["2024-01-02", "2024-03-04"]


def test_synthetic_digit_dates_are_real_days_in_digits():
    days = pd.Series(pd.Timestamp("2022-01-01") + pd.to_timedelta(np.random.default_rng(0).integers(0, 900, 300), "D"))
    cells = {"seen": days.dt.strftime("%m%d%Y").astype(int), "billed": days[::-1].dt.strftime("%Y%m").to_numpy()}
    synthesizer = ts.fit_synthesizer(ts.read(pd.DataFrame(cells)), ts.Fitting(engine="copula"))
    rows = ts.synthesize(synthesizer).table().text_rows(as_read=True)
    assert pd.to_datetime(rows["seen"], format="%m%d%Y").between(days.min(), days.max()).all()
    assert rows["billed"].str.fullmatch(r"202[234](?:0[1-9]|1[012])").all()


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("opened", [1962, 1975, 1999, 2006]),
        ("x", [1962, 1964]),
        ("x", [THIS_YEAR - 1, THIS_YEAR + 4]),
        ("date of birth", [THIS_YEAR - 97, THIS_YEAR - 90]),
        ("matures", [THIS_YEAR + 2, THIS_YEAR + 30]),
    ],
)
def test_two_digit_years_follow_the_column_and_its_name(name, years):
    assert years_of(name, years) == years


def test_two_digit_years_follow_a_neighbour_that_spans_the_same_years():
    years = [1912, 1915, 1918]
    assert years_of("sailed", years, season=years) == years
    assert years_of("sailed", years, born=[1905, 1950, 1990]) == [2012, 2015, 2018]


def test_the_century_is_said_and_can_be_chosen():
    notes = load(pd.DataFrame({"x": ["7/21/62", "7/21/99"]}), ts.Reading()).schema.notes
    assert 'Read two-digit years as 1931 to 2030 in "x". (--first-year)' in map(str, notes)
    assert read("x", ["7/21/62", "7/21/99"], first_year=1800)[1] == ["1862-07-21", "1899-07-21"]


def test_a_later_file_keeps_the_century_of_the_first():
    first = ts.read(pd.DataFrame({"x": ["7/21/12", "7/21/18"]}), ts.Reading(first_year=1900))
    assert read("x", ["7/21/20"], like=first.columns)[1] == ["1920-07-21"]
    of_format_1 = ts.Column("x", "date")
    assert read("x", ["7/21/62"], like=[of_format_1])[1] == ["2062-07-21"]


@pytest.mark.parametrize("name", ["Postal Code", "ZIPCODE", "county_fips", "PLZ", "reason code", "store_id", "item no"])
def test_numbers_that_name_something_are_labels(name):
    assert read(name, ["10009.0", "72756.0", "NaN", "501.0", "501.0"]) == (
        "label",
        ["10009", "72756", "", "501", "501"],
    )


@pytest.mark.parametrize("name", ["zip population", "lines of code", "number of stores", "week number", "line no"])
def test_numbers_that_count_stay_numbers(name):
    assert read(name, [100, 727, 501, 501])[0] == "whole number"


def test_postcodes_that_never_repeat_are_labels_too():
    assert read("fips", [f"0{number}" for number in range(1001, 1100)])[0] == "label"


def test_a_code_is_the_same_label_in_a_later_file_and_when_chosen():
    first = ts.read(pd.DataFrame({"zip": [10009, 72756, 60601]}))
    assert read("zip", ["10009.0"], like=first.columns) == ("label", ["10009"])
    assert read("zip", ["10009.0"], like=[ts.Column("zip", "label")]) == ("label", ["10009.0"])
    chosen = ts.read(pd.DataFrame({"area": [10009.0, 72756.0, 60601.0]}), columns={"area": {"kind": "label"}})
    assert chosen.rows["area"].tolist() == ["10009", "72756", "60601"]


@pytest.mark.parametrize(
    ("name", "form", "choices", "kind"),
    [
        ("x", "Oak desk lamp with a spare shade, series {}", 400, "label"),
        ("Product Name", "Oak desk lamp with a spare shade, series {}", 2000, "label"),
        ("City", "Town {}", 2000, "label"),
        ("cabin", "C{}", 2000, "identifier"),
        ("x", "The lamp came late and the box was torn, case {}", 10**5, "text"),
        ("comment", "The lamp came late and the box was torn, case {}", 400, "text"),
    ],
)
def test_many_labels_that_repeat_are_no_free_text(name, form, choices, kind):
    assert read(name, map(form.format, np.random.default_rng(0).integers(0, choices, 700)))[0] == kind


def test_a_full_width_digit_is_a_digit():
    assert read("x", ["12.5", "１２３", "4５．5"]) == ("number", ["12.5", "123", "45.5"])


def test_a_column_that_was_a_label_for_a_while_has_the_same_values(load_file):
    loaded = load_file(
        "weight,price,day,due\n" + '"1,234","2,5",01/02/2024,13/02/2024\n"5,678","3,25",03/04/2024,1/3/2024\n'
    )
    as_labels = {name: Edit("label") for name in ("weight", "price", "day", "due")}
    back = {"weight": Edit("number"), "day": Edit("date")}
    for labelled in (loaded.edited(as_labels), loaded.edited({name: Edit("label") for name in back})):
        rows = labelled.edited(back).table().text_rows()
        assert rows[list(back)].to_numpy().tolist() == [["1.234", "2024-02-01"], ["5.678", "2024-04-03"]]


def test_a_column_that_was_a_label_from_the_start_follows_its_neighbours():
    frame = pd.DataFrame({"weight": ["1,234", "5,678"], "price": ["2,5", "3,25"]})
    loaded = load(frame, ts.Reading(), {"weight": Edit("label")})
    assert loaded.edited({"weight": Edit("number")}).table().rows["weight"].tolist() == [1.234, 5.678]
