"""Score predictions, whoever made them, in the columns that `predict` writes."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabstudio.table.kinds.base import DAY, as_numbers

CALIBRATION_BANDS = 10


@dataclass(frozen=True)
class Comparison:
    """The model's scores on held-out rows, beside those of its references."""

    target: str
    rows: int
    scores: dict[str, dict[str, float]]  # of the model, LightGBM and a constant guess; the first figure is the loss

    @property
    def verdict(self) -> str:
        """The three losses in a sentence."""
        model, trees, guess = self.scores.values()
        metric = next(iter(model))
        return (
            f"On {self.rows:,} held-out rows the model's {metric} is {model[metric]:.4g}, against {trees[metric]:.4g} "
            f"for LightGBM and {guess[metric]:.4g} for a constant guess. Lower is better."
        )


def _label_chances(predicted: pd.DataFrame) -> pd.DataFrame:
    """The `p_<label>` columns, named by their labels. A number's predictions have none."""
    return predicted.filter(regex="^p_").rename(columns=lambda name: name.removeprefix("p_"))


def _holds_times(values: pd.Series) -> bool:
    return pd.api.types.is_datetime64_any_dtype(values)


def score(truth: pd.Series, predicted: pd.DataFrame) -> dict[str, float]:
    """Figures by name, the loss first: the log loss of labels, or the RMSE of numbers and times."""
    chances = _label_chances(predicted)
    if chances.columns.empty:
        return _regression_scores(truth, predicted)
    return _classification_scores(truth, chances)


def _classification_scores(truth: pd.Series, chances: pd.DataFrame) -> dict[str, float]:
    places = chances.columns.get_indexer(truth)  # -1 for a label that was given no chance
    true_chances = np.where(places >= 0, chances.to_numpy()[np.arange(len(truth)), places], 0)
    return {
        "log loss": float(-np.log(true_chances.clip(1e-6)).mean()),
        "accuracy": float((chances.idxmax(axis=1) == truth).mean()),
    }


def _regression_scores(truth: pd.Series, predicted: pd.DataFrame) -> dict[str, float]:
    errors = residuals(truth, predicted)
    loss_name = "RMSE in days" if _holds_times(truth) else "RMSE"
    figures = {loss_name: float(np.sqrt(np.mean(errors**2))), "mean error": float(np.abs(errors).mean())}
    if "low" in predicted:
        real = as_numbers(truth)
        is_inside = (as_numbers(predicted["low"]) <= real) & (real <= as_numbers(predicted["high"]))
        figures["inside the 90% interval"] = float(is_inside.mean())
    return figures


def residuals(truth: pd.Series, predicted: pd.DataFrame) -> np.ndarray:
    """Each real number minus its prediction. Those of times are in days."""
    differences = as_numbers(truth) - as_numbers(predicted["prediction"])
    return differences / DAY if _holds_times(truth) else differences


def confusion_counts(truth: pd.Series, predicted: pd.DataFrame, most_labels: int = 20) -> pd.DataFrame:
    """Rows counted by their real label (down) and their predicted one (across), for the commonest real labels."""
    labels = list(truth.value_counts().index[:most_labels])
    return pd.crosstab(truth, predicted["prediction"]).reindex(index=labels, columns=labels, fill_value=0)


def confusion_rows(truth: pd.Series, predicted: pd.DataFrame, real_label: str, predicted_label: str) -> np.ndarray:
    """The positions of the rows behind one cell of `confusion_counts`."""
    return np.flatnonzero((truth == real_label) & (predicted["prediction"] == predicted_label))


def calibration(truth: pd.Series, predicted: pd.DataFrame) -> pd.DataFrame:
    """What was `said` and what was `seen`, in ten bands of the predictions."""
    chances = _label_chances(predicted)
    if chances.columns.empty:
        said = predicted["prediction"]
        seen = truth
    elif len(chances.columns) == 2:
        said = chances.iloc[:, 1]
        seen = truth == chances.columns[1]
    else:
        said = chances.max(axis=1)
        seen = truth == chances.idxmax(axis=1)
    bands = np.ceil(said.rank(method="first", pct=True) * CALIBRATION_BANDS)
    return pd.DataFrame({"said": said, "seen": seen}).groupby(bands).mean()
