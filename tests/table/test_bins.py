import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from tabstudio import Column
from tabstudio.table.bins import UNKNOWN, LabelBins, NumberBins, draw_classes


@given(
    st.lists(st.floats(-1e12, 1e12) | st.sampled_from([0.0, 1.0, np.nan]), min_size=1, max_size=300), st.integers(4, 32)
)
def test_a_drawn_value_lies_in_its_class(values, at_most):
    bins = NumberBins.fit(np.array(values), at_most)
    classes = bins.classes(np.array(values))
    assert np.bincount(classes, minlength=bins.size + 1).tolist() == [*bins.counts, bins.blanks]
    assert (bins.classes(bins.within(classes, np.random.default_rng(0).random(len(values)))) == classes).all()


def test_a_frequent_value_has_a_bin_to_itself():
    bins = NumberBins.fit(np.append(np.zeros(300), np.random.default_rng(0).normal(size=1000)), 16)
    below, zero, above = bins.classes(np.array([-1e-9, 0, 1e-9]))
    assert below < zero < above


def test_rare_labels_share_classes_and_come_back():
    values = pd.Series(["common"] * 500 + [f"rare {n}" for n in range(200)], dtype="str")
    bins = LabelBins.fit(values, 16)
    drawn = bins.draw(bins.encode(values), Column("x", "label"), np.random.default_rng(0))
    assert bins.size <= 16 < drawn.nunique()
    assert (drawn == "common").sum() == 500
    assert bins.encode(pd.Series(["COMMON", "new", None], dtype="str")).tolist() == [0, UNKNOWN, bins.size]


def test_draws_keep_shares_and_stay_independent():
    rng, places = np.random.default_rng(0), np.zeros(20_000, int)
    first, second = (draw_classes(np.array([[0.7, 0.3]]), places, rng) for _ in range(2))
    assert abs(first.mean() - 0.3) < 0.003
    assert abs(np.corrcoef(first, second)[0, 1]) < 0.03
