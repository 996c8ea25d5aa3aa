"""Score predictions, whoever made them, in the columns that `predict` writes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabstudio.table.kinds.base import DAY, as_numbers


@dataclass(frozen=True)
class Comparison:
    target: str
    rows: int
    scores: dict[str, dict[str, float]]  # for each predictor; the first figure is the loss

    @property
    def verdict(self) -> str:
        (metric, ours), (_, trees), (_, guess) = (next(iter(figures.items())) for figures in self.scores.values())
        return (
            f"On {self.rows:,} held-out rows the model's {metric} is {ours:.4g}, against {trees:.4g} for LightGBM and "
            f"{guess:.4g} for a constant guess. Lower is better."
        )


def _chances(predicted: pd.DataFrame) -> pd.DataFrame:
    return predicted.filter(regex="^p_").rename(columns=lambda name: name[2:])


def score(truth: pd.Series, predicted: pd.DataFrame) -> dict[str, float]:
    if not (chances := _chances(predicted)).columns.empty:
        right = np.pad(chances.to_numpy(), ((0, 0), (0, 1)))[np.arange(len(truth)), chances.columns.get_indexer(truth)]
        return {
            "log loss": float(-np.log(right.clip(1e-6)).mean()),
            "accuracy": float((chances.idxmax(axis=1) == truth).mean()),
        }
    is_time, actual = truth.dtype.kind == "M", as_numbers(truth)
    errors = (as_numbers(predicted["prediction"]) - actual) / (DAY if is_time else 1)
    figures = {
        "RMSE" + " in days" * is_time: float(np.sqrt(np.mean(errors**2))),
        "mean error": float(np.abs(errors).mean()),
    }
    if "low" in predicted:
        figures["inside the 90% interval"] = float(
            np.mean((as_numbers(predicted["low"]) <= actual) & (actual <= as_numbers(predicted["high"])))
        )
    return figures


def calibration(truth: pd.Series, predicted: pd.DataFrame) -> pd.DataFrame:
    """What was `said` and what was `seen`, in ten bands of the predictions."""
    if (chances := _chances(predicted)).columns.empty:
        said, seen = predicted["prediction"], truth
    elif len(chances.columns) == 2:
        said, seen = chances.iloc[:, 1], truth == chances.columns[1]
    else:
        said, seen = chances.max(axis=1), truth == chances.idxmax(axis=1)
    return pd.DataFrame({"said": said, "seen": seen}).groupby(np.ceil(said.rank(method="first", pct=True) * 10)).mean()
