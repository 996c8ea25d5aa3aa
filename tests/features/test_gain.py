import numpy as np
import pandas as pd

from tabstudio import Searching, read, search_features
from tabstudio.features.confirmation import confirm
from tabstudio.features.formulas import Feature
from tabstudio.features.gain import gain_interval
from tabstudio.features.problem import Problem
from tabstudio.features.search_rows import SearchRows
from tabstudio.features.values import Values

REGRESSION = Problem([])


def test_a_row_does_not_score_a_feature_that_only_it_would_choose():
    """Each feature tells the target in one shift alone, and each fold of the held-out rows is one shift."""
    rng = np.random.default_rng(0)
    hours = np.arange(3000)
    table = read(pd.DataFrame({"hour": hours + 0.5, "shift": hours // 200 % 3, "y": rng.normal(size=3000)}))
    rows = SearchRows(table, "y", Searching(split="time", by="hour"))
    target, shifts = rows.table.numbers("y"), rows.table.numbers("shift")
    told = [np.where(shifts == shift, target, rng.normal(size=3000)) for shift in range(3)]
    features = {Feature("abs", (f"f{shift}",)): Values(pd.Series(told[shift])) for shift in range(3)}
    confirmation = confirm(rows, features, top=3)
    assert len(confirmation.kept) == 3  # on the rows that chose them, they predict the target almost exactly
    assert confirmation.after > 0.6 * confirmation.before


def test_a_gain_that_rests_on_one_row_of_a_long_tail_is_not_sure():
    before = np.append(np.ones(399), 200)
    low, high = gain_interval(REGRESSION, before, np.append(np.full(399, 1.01), 50), np.arange(400))
    assert low < 0 < 0.1 < high
    low, high = gain_interval(REGRESSION, before, 0.81 * before, np.arange(400))
    np.testing.assert_allclose([low, high], 0.1)


def test_rows_of_one_group_count_as_one():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(10), 100)
    before, after = np.ones(1000), rng.uniform(0.6, 1.3, 10)[groups]
    by_row, by_group = (np.ptp(gain_interval(REGRESSION, before, after, units)) for units in (np.arange(1000), groups))
    assert by_group > 8 * by_row


def test_a_real_gain_is_sure():
    rows = pd.DataFrame(np.random.default_rng(0).uniform(1, 10, (1200, 3)), columns=["quantity", "price", "age"])
    findings = search_features(read(rows.eval("total = quantity * price")), "total", Searching(top=2, depth=1)).findings
    low, high = findings.interval
    assert 0 < low < 1 - findings.after / findings.before < high
    assert [point.score for point in findings.curve if point.count == len(findings.kept_positions)] == [findings.after]
