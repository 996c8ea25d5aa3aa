import numpy as np
import pandas as pd
import pytest

from tabstudio.model import scoring

TRUTH = pd.Series(["dog", "dog", "dog", "cat", "cat", "owl"])
PREDICTED = pd.DataFrame({"prediction": ["dog", "cat", "cat", "cat", "dog", "dog"]})


def test_confusion_has_real_labels_down_and_predicted_ones_across():
    counts = scoring.confusion_counts(TRUTH, PREDICTED)
    assert list(counts.index) == list(counts.columns) == ["dog", "cat", "owl"]
    assert counts.to_numpy().tolist() == [[1, 2, 0], [1, 1, 0], [1, 0, 0]]
    assert scoring.confusion_counts(TRUTH, PREDICTED, most_labels=2).to_numpy().tolist() == [[1, 2], [1, 1]]


def test_a_cell_of_the_confusion_leads_to_its_rows():
    assert scoring.confusion_rows(TRUTH, PREDICTED, "dog", "cat").tolist() == [1, 2]
    assert scoring.confusion_rows(TRUTH, PREDICTED, "cat", "dog").tolist() == [4]
    assert scoring.confusion_rows(TRUTH, PREDICTED, "owl", "owl").tolist() == []


def test_residuals_are_real_minus_predicted():
    predicted = pd.DataFrame({"prediction": [2.5, 4.0]})
    assert scoring.residuals(pd.Series([3, 1], dtype="Int64"), predicted).tolist() == [0.5, -3]


def test_times_are_scored_in_days():
    truth = pd.Series(pd.to_datetime(["2025-03-04", "2025-03-01"]))
    predicted = pd.DataFrame({"prediction": pd.to_datetime(["2025-03-01", "2025-03-05"])})
    assert scoring.residuals(truth, predicted).tolist() == [3, -4]
    assert scoring.score(truth, predicted) == pytest.approx({"RMSE in days": 12.5**0.5, "mean error": 3.5})


def test_a_label_that_was_given_no_chance_costs_much_but_not_everything():
    predicted = pd.DataFrame({"prediction": ["dog", "dog"], "p_cat": [0.2, 0.2], "p_dog": [0.8, 0.8]})
    figures = scoring.score(pd.Series(["dog", "owl"]), predicted)
    assert figures == pytest.approx({"log loss": -np.log([0.8, 1e-6]).mean(), "accuracy": 0.5})


def test_the_verdict_gives_each_predictors_loss():
    scores = {"Model": {"RMSE": 1.5, "mean error": 9}, "LightGBM": {"RMSE": 2}, "Constant guess": {"RMSE": 3}}
    assert scoring.Comparison("price", 1200, scores).verdict == (
        "On 1,200 held-out rows the model's RMSE is 1.5, against 2 for LightGBM and 3 for a constant guess. "
        "Lower is better."
    )
