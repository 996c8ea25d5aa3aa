"""Labels that repeat another column's, and ordered amounts that are left to the engine."""

import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.rules.orders import Order
from tabstudio.synthesis.loose_pairs import is_a_loose_order
from tabstudio.synthesis.repeats import repeating_pairs

ZONES = np.array([f"zone {first}{second}" for first in "abcdef" for second in "ghijklmnop"])


def trips(count, same_share=0.4):
    """Those that stay in their zone are short."""
    rng = np.random.default_rng(0)
    starts, ends = rng.choice(ZONES, (2, count))
    ends = np.where(rng.random(count) < same_share, starts, ends)
    miles = np.where(starts == ends, rng.uniform(0.2, 1, count), rng.uniform(3, 9, count))
    return pd.DataFrame({"start": starts, "end": ends, "miles": miles.round(2)})


def fitted(rows, engine="trees"):
    return ts.fit_synthesizer(ts.read(rows), ts.Fitting(engine=engine, entity="none"))


def drawn(synthesizer, **drawing):
    return ts.synthesize(synthesizer, ts.Drawing(rows=2000, **drawing)).table().rows


def staying(rows):
    return rows["start"] == rows["end"]


@pytest.fixture(scope="module")
def trips_fit():
    return fitted(trips(3000))


def test_only_labels_that_repeat_beyond_chance_are_a_pair():
    assert list(repeating_pairs(ts.read(trips(3000)))) == [("end", "start")]
    assert not list(repeating_pairs(ts.read(trips(3000, same_share=0))))


@pytest.mark.parametrize("engine", ["trees", "copula"])
def test_a_label_repeats_as_often_as_in_the_real_rows(engine):
    real = trips(3000)
    assert staying(drawn(fitted(real, engine))).mean() == pytest.approx(staying(real).mean(), abs=0.04)


def test_other_columns_follow_the_repeat_also_in_a_kept_fit(trips_fit, tmp_path):
    trips_fit.save(tmp_path / "fit")
    rows = drawn(ts.load_synthesizer(tmp_path / "fit"))
    assert ((rows["miles"] < 2) == staying(rows)).mean() > 0.98
    pd.testing.assert_frame_equal(rows, drawn(trips_fit))


@pytest.mark.parametrize("column", ["start", "end"])
def test_a_condition_on_either_label_keeps_the_repeats(trips_fit, column):
    rows = drawn(trips_fit, where=[f"{column} = {ZONES[0]}"])
    assert (rows[column] == ZONES[0]).all() and 0.25 < staying(rows).mean() < 0.55


def shapes(count, widths_of):
    rng = np.random.default_rng(0)
    lengths = rng.lognormal(4, 0.5, count)
    return pd.DataFrame({"width": widths_of(lengths, rng), "length": lengths}).round(3)


def loose(lengths, rng):
    return lengths * rng.beta(4, 9, len(lengths))


def tight(lengths, rng):
    return lengths - rng.uniform(0, 2, len(lengths))


def often_equal(lengths, rng):
    return np.where(rng.random(len(lengths)) < 0.1, lengths, loose(lengths, rng))


@pytest.mark.parametrize(
    ("count", "widths_of", "is_loose"),
    [(3000, loose, True), (500, loose, False), (3000, tight, False), (3000, often_equal, False)],
)
def test_only_a_loose_order_in_a_long_table_is_left_to_the_engine(count, widths_of, is_loose):
    real = shapes(count, widths_of)
    assert is_a_loose_order(Order(column="width", upper="length"), ts.read(real)) == is_loose
    rows = drawn(fitted(real))
    assert (rows["width"] <= rows["length"]).all()
    assert (rows["width"] / rows["length"]).mean() == pytest.approx((real["width"] / real["length"]).mean(), abs=0.03)
