import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import tabstudio as ts
from tabstudio.explaining.outcome import Outcome
from tabstudio.explaining.segments import find_weak_spots
from tabstudio.explaining.settings import Deciding
from tabstudio.explaining.thresholds import Ranking, with_threshold
from tabstudio.model import scoring
from tabstudio.model.holding_out import hold_out
from tabstudio.model.settings import Evaluation

TARGET = ts.Column("left", "yes/no")
TRUTH = pd.Series(["yes", "no", "yes", "no", "no", "yes", "no", "no"])


def predicted(chances):
    return pd.DataFrame({"prediction": "no", "p_no": 1 - np.array(chances), "p_yes": chances})


PREDICTED = predicted([0.9, 0.8, 0.6, 0.3, 0.2, 0.2, 0.1, 0.05])
RANKING = Ranking.of(TRUTH, PREDICTED, Outcome(TARGET, "yes"))


@pytest.mark.parametrize(
    ("labels", "usual"), [("Yes No", "Yes"), ("0 1", "1"), ("stays left", "left"), ("a b c", None)]
)
def test_the_usual_label_is_yes_or_the_rarer(labels, usual):
    assert Outcome.of(TARGET, labels.split()).label == usual


def test_a_threshold_gives_precision_recall_and_lift():
    flagging = RANKING.flagging(Deciding(threshold=0.3))
    assert (flagging.flagged, flagging.precision, flagging.recall, flagging.lift) == (4, 2 / 4, 2 / 3, 4 / 3)
    assert with_threshold(PREDICTED, flagging)["prediction"].tolist() == ["yes"] * 4 + ["no"] * 4
    assert "flags none" in RANKING.flagging(Deciding(threshold=1)).sentence


def test_two_costs_give_the_threshold_at_which_they_balance():
    flagging = RANKING.flagging(Deciding(false_alarm_cost=10, miss_cost=40))
    assert (flagging.threshold, flagging.flagged) == (0.2, 6)
    assert "cost 30, against 120 for flagging none and 50 for flagging all" in flagging.cost_sentence(10, 40)


def test_gains_share_out_the_rows_of_equal_chance():
    gains = RANKING.gains()
    np.testing.assert_allclose(gains["found"] * 3, [1, 1, 2, 2, 2.5, 3, 3, 3])
    assert gains["lift"].iloc[[0, -1]].tolist() == pytest.approx([8 / 3, 1])


def test_auc_counts_a_tie_as_half():
    assert scoring.score(TRUTH, PREDICTED)["AUC"] == pytest.approx(roc_auc_score(TRUTH, PREDICTED["p_yes"]))


def test_an_interval_is_as_wide_as_its_independent_rows_make_it():
    errors = np.random.default_rng(0).normal(size=100).repeat(4)
    guesses = {"Model": errors, "LightGBM": np.roll(errors, 4), "Constant guess": 2 * errors}
    predictions = {name: pd.DataFrame({"prediction": values}) for name, values in guesses.items()}
    rows, groups = (
        scoring.compare("y", pd.Series(np.zeros(400)), predictions, np.arange(400) // size) for size in (1, 4)
    )
    for comparison, count in ((rows, 400), (groups, 100)):
        width = np.ptp(comparison.intervals["Model"]["mean error"])
        assert width == pytest.approx(2 * 1.96 * np.abs(errors).std() / count**0.5, rel=0.15)
    assert "is within chance of LightGBM, and beats the guess" in groups.verdict
    assert not scoring.compare("y", pd.Series(np.zeros(400)), predictions, np.arange(400) // 100).intervals


def test_every_row_of_a_small_table_is_held_out_once(customers):
    held = hold_out(customers, "churned", Evaluation(), 0)
    assert len(held.folds) == 5 and (np.sum(held.folds, 0) == 1).all()
    assert np.ptp([(customers.rows["churned"][fold] == "yes").sum() for fold in held.folds]) <= 1
    parts = [customers.rows[fold] for fold in held.folds]
    pd.testing.assert_frame_equal(held.in_row_order(parts), customers.rows)


def test_groups_stay_whole_and_the_future_and_large_tables_are_held_out_once(customers):
    for fold in hold_out(customers, "churned", Evaluation("group", "age"), 0).folds:
        assert fold.sum() > 150 and not set(customers.rows["age"][fold]) & set(customers.rows["age"][~fold])
    assert not hold_out(customers, "churned", Evaluation("time", "age"), 0).is_cross_fitted
    assert not hold_out(ts.Table.concat([customers] * 3), "churned", Evaluation(), 0).is_cross_fitted


def test_a_weak_spot_is_found_where_it_was_planted(customers):
    noise = np.random.default_rng(0).normal(size=len(customers))
    fees, is_east = customers.rows["fee"], customers.rows["region"] == "east"
    (spot,) = find_weak_spots(customers, "fee", pd.DataFrame({"prediction": fees + np.sign(noise) * (1 + 4 * is_east)}))
    assert spot == ("region = east", is_east.sum(), pytest.approx(5))
