import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabstudio import Column
from tabstudio.table.bins import band_names, coarse_classes, fit_bins
from tabstudio.table.bins.draws import draw_classes
from tabstudio.table.bins.labels import UNKNOWN, LabelBins
from tabstudio.table.bins.numbers import NumberBins

NUMBERS = st.floats(-1e12, 1e12) | st.sampled_from([0.0, 1.0, np.nan])
HOURS = pd.Series(pd.date_range("2024-03-01 06:00", periods=4, freq="h"))
DAYS = pd.Series(pd.date_range("2024-03-01", periods=4, freq="D"))


@given(st.lists(NUMBERS, min_size=1, max_size=300), st.integers(4, 32))
def test_a_drawn_value_lies_in_its_class(values, at_most):
    numbers = np.array(values)
    bins = NumberBins.fit(numbers, at_most)
    classes = bins.classes(numbers)
    assert np.bincount(classes, minlength=bins.size + 1).tolist() == [*bins.counts, bins.blanks]
    drawn = bins.within(classes, np.random.default_rng(0).random(len(numbers)))
    assert bins.classes(drawn).tolist() == classes.tolist()


def test_a_frequent_value_has_a_bin_to_itself():
    numbers = np.append(np.zeros(300), np.random.default_rng(0).normal(size=1000))
    bins = NumberBins.fit(numbers, 16)
    below, zero, above = bins.classes(np.array([-1e-9, 0, 1e-9]))
    assert below < zero < above
    assert bins.counts[zero] == 300


def test_rare_labels_share_classes_and_come_back():
    values = pd.Series(["common"] * 500 + [f"rare {n}" for n in range(200)], dtype="str")
    bins = LabelBins.fit(values, 16)
    classes = bins.encode(values)
    drawn = bins.draw(classes, Column("x", "label"), np.random.default_rng(0))
    assert bins.size == 16
    assert drawn.nunique() > 100
    assert bins.encode(drawn).tolist() == classes.tolist()
    assert (drawn == "common").sum() == 500
    assert bins.encode(pd.Series(["COMMON", "new", None], dtype="str")).tolist() == [0, UNKNOWN, bins.size]


@pytest.mark.parametrize(
    ("kind", "values", "names"),
    [
        ("number", pd.Series([1.5, 2.0, 2_500.4, 2_500.4]), ["1.5 to 2", "2500"]),
        ("label", pd.Series(["a", "a", "b", "c"], dtype="str"), ["a", "(2 others)"]),
        ("timestamp", HOURS, ["from 2024-03-01 06:00", "from 2024-03-01 08:00"]),
        ("date", DAYS, ["from 2024-03-01", "from 2024-03-03"]),
    ],
)
def test_bands_are_named_for_what_they_hold(kind, values, names):
    column = Column("x", kind)
    bins = fit_bins(column, values, number_bins=8, label_bins=8)
    groups = coarse_classes(bins, groups=2, labels=1)
    assert band_names(bins, groups, column) == [*names, "(blank)"]


def test_draws_keep_shares_and_stay_independent():
    rng = np.random.default_rng(0)
    chances = np.array([[0.7, 0.3]])
    places = np.zeros(20_000, int)
    first = draw_classes(chances, places, rng)
    second = draw_classes(chances, places, rng)
    assert abs(first.mean() - 0.3) < 0.001  # independent draws would be off by about 0.003
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.03
