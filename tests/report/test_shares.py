"""Dates are charted on the calendar."""

import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.privacy.subjects import Subjects
from tabstudio.report.shares import measure_shares
from tabstudio.report.sides import Sides


def chart(days, people=None):
    table = ts.read(pd.DataFrame({"day": days}))
    rows = np.arange(len(table))
    subjects = Subjects([], [rows]) if people is None else Subjects(["person"], [np.array(people), rows])
    shape = measure_shares(Sides(table, table, table), subjects)[0][0]
    return {band: round(share * len(table)) for band, share in zip(shape.bands, shape.real, strict=True)}


def test_a_busy_month_stands_out_and_an_empty_one_keeps_its_place():
    days = ["2024-01-09"] * 20 + ["2024-02-20"] * 20 + ["2024-04-02", "2024-04-25"] * 40 + [None] * 10
    assert chart(days) == {"≤ 2024-01": 20, "2024-02": 20, "2024-03": 0, "≥ 2024-04": 80, "(blank)": 10}


def test_no_time_is_shown_that_fewer_than_five_subjects_reach():
    usual = ["2024-01-09"] * 20 + ["2024-03-20"] * 20
    days = usual + ["1961-05-05"] * 10 + ["2024-02-11"] * 10
    assert chart(days, people=[*range(40), *[40] * 10, *[41] * 10]) == {"≤ 2024-01": 30, "2024-02": 0, "≥ 2024-03": 20}


@pytest.mark.parametrize(
    ("last", "step", "second"),
    [
        ("2020-01-01 20:00", "3min", "2020-01-01 01:00"),
        ("2020-03-30", "6h", "2020-01-06"),
        ("2023-12-31", "D", "2020 Q2"),
        ("2099-12-31", "30D", "2025–2029"),
    ],
)
def test_the_periods_suit_the_span(last, step, second):
    assert list(chart(pd.date_range("2020-01-01", last, freq=step)))[1] == second
