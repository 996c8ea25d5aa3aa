"""Score predictions, whoever made them, in the columns that `predict` writes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.special import ndtr, stdtrit

from tabstudio.table.kinds.base import DAY, as_numbers
from tabstudio.wording import counted

CALIBRATION_BANDS = 10
FEWEST_ROWS_A_BAND = 8
RESAMPLES = 500
FEWEST_GROUPS = 5  # that an interval can be resampled from
MODEL, GUESS = "Model", "Constant guess"
_MEANINGS = {
    "log loss": "Log loss is low where the real label was given a high chance.",
    "AUC": "AUC is how often a row with the label is ranked above one without it; 0.5 is chance.",
    "RMSE": "RMSE is a typical error, in which large ones count more.",
}

Interval = tuple[float, float]
Measure = Callable[[np.ndarray], float]


@dataclass(frozen=True)
class Comparison:
    """The model's scores on held-out rows, beside those of its references."""

    target: str
    rows: int
    scores: dict[str, dict[str, float]]  # of the model, LightGBM and a constant guess; the first figure is the loss
    intervals: dict[str, dict[str, Interval]] = field(default_factory=dict)  # of each score; format 1 has none
    leads: dict[str, Interval] = field(default_factory=dict)  # of each reference's loss minus the model's
    folds: int = 1  # more if every row was held out once
    split: str = ""  # how the rows were held out, as a sentence
    unlabelled: int = 0  # rows without the target, which only the model could learn from

    @property
    def metric(self) -> str:
        """The name of the loss."""
        return next(iter(self.scores[MODEL]))

    @property
    def losses(self) -> list[float]:
        """The model's, LightGBM's and the constant guess's."""
        return [figures[self.metric] for figures in self.scores.values()]

    def beats(self, reference: str) -> bool:
        """Whether the model's loss is the lower one by more than chance."""
        return self.leads[reference][0] > 0

    @property
    def verdict(self) -> str:
        """The three losses, and which differences are clear."""
        model, trees, guess = map(_figure, self.losses)
        rows = f"{self.rows:,} held-out rows"
        if self.folds > 1:
            rows = f"all {self.rows:,} rows, each held out once,"
        if self.intervals:
            model += " (95% interval {} to {})".format(*map(_figure, self.intervals[MODEL][self.metric]))
        return (
            f"On {rows} the model's {self.metric} is {model}, against {trees} for LightGBM and {guess} for a constant "
            f"guess. Lower is better.{self._standing}"
        )

    @property
    def about_unlabelled(self) -> str | None:
        """That the rows without the target were used, and the gain over LightGBM, which cannot use them."""
        if not self.unlabelled:
            return None
        model, trees, _ = self.losses
        gain = 1 - model / trees if trees else 0
        return (
            f"The model also learned from the {counted(self.unlabelled, 'row')} without {self.target}, which LightGBM "
            f"cannot use. Its {self.metric} is {abs(gain):.0%} {'below' if gain >= 0 else 'above'} LightGBM's."
        )

    @property
    def _standing(self) -> str:
        if not self.leads:
            return ""
        to_trees, to_guess = (
            "beats" if low > 0 else "is behind" if high < 0 else "is within chance of"
            for low, high in self.leads.values()
        )
        return f" It {to_trees} LightGBM, and {to_guess} the guess."

    @property
    def legend(self) -> str:
        """What the figures of `grid` mean."""
        meanings = [_MEANINGS[metric] for metric in self.scores[MODEL] if metric in _MEANINGS]
        return " ".join([self.split, *meanings, "Brackets hold a 95% interval." if self.intervals else ""]).strip()

    def grid(self) -> pd.DataFrame:
        """A line for each predictor, with each score and its interval as text."""

        def cell(name: str, metric: str) -> str:
            interval = self.intervals.get(name, {}).get(metric)
            brackets = " ({} to {})".format(*map(_figure, interval)) if interval else ""
            return _figure(self.scores[name][metric]) + brackets

        cells = {name: {metric: cell(name, metric) for metric in figures} for name, figures in self.scores.items()}
        return pd.DataFrame(cells).T.fillna("")


def _figure(number: float) -> str:
    return f"{number:,.0f}" if abs(number) >= 1_000 else f"{number:.3f}" if 0.1 <= abs(number) < 1 else f"{number:.4g}"


def compare(target: str, truth: pd.Series, predictions: Mapping[str, pd.DataFrame], groups: np.ndarray) -> Comparison:
    """The intervals are from resampling the `groups`, which number the rows that were held out together."""
    every = {name: measures(truth, predicted) for name, predicted in predictions.items()}
    every[GUESS].pop("AUC", None)  # it ranks nothing
    scores = {name: {key: each(np.ones(len(truth))) for key, each in own.items()} for name, own in every.items()}
    comparison, group_count = Comparison(target, len(truth), scores), groups.max() + 1
    if group_count < FEWEST_GROUPS:
        return comparison
    rng = np.random.default_rng(0)
    draws: dict[str, list[list[float]]] = {name: [] for name in every}
    for _ in range(RESAMPLES):
        weights = np.bincount(rng.integers(group_count, size=group_count), minlength=group_count)[groups].astype(float)
        for name, own in every.items():
            draws[name].append([measure(weights) for measure in own.values()])
    figures = {name: np.array(rows).T for name, rows in draws.items()}  # (measures, resamples)
    intervals = {
        name: {key: _interval(each, group_count) for key, each in zip(own, figures[name])}
        for name, own in every.items()
    }
    leads = {name: _interval(figures[name][0] - figures[MODEL][0], group_count) for name in every if name != MODEL}
    return replace(comparison, intervals=intervals, leads=leads)


def _interval(draws: np.ndarray, count: int) -> Interval:
    """The middle 95% of the draws, and more of them where resampling so few would make it too narrow."""
    tail = ndtr(np.sqrt(count / (count - 1)) * stdtrit(count - 1, 0.025))
    low, high = np.nanquantile(draws, [tail, 1 - tail])
    return float(low), float(high)


def _label_chances(predicted: pd.DataFrame) -> pd.DataFrame:
    """The `p_<label>` columns, named by their labels. A number's predictions have none."""
    return predicted.filter(regex="^p_").rename(columns=lambda name: name.removeprefix("p_"))


def _holds_times(values: pd.Series) -> bool:
    return pd.api.types.is_datetime64_any_dtype(values)


def score(truth: pd.Series, predicted: pd.DataFrame) -> dict[str, float]:
    """Figures by name, the loss first: the log loss of labels, or the RMSE of numbers and times."""
    return {name: measure(np.ones(len(truth))) for name, measure in measures(truth, predicted).items()}


def measures(truth: pd.Series, predicted: pd.DataFrame) -> dict[str, Measure]:
    """The figures of `score`, each as a function of how often each row counts."""
    chances, mean_loss = _label_chances(predicted), _mean_of(row_losses(truth, predicted))
    if not chances.columns.empty:
        found = {"log loss": mean_loss, "accuracy": _mean_of(chances.idxmax(axis=1) == truth)}
        if len(chances.columns) == 2 and set(truth) == set(chances.columns):
            found["AUC"] = _auc(chances.iloc[:, 1].to_numpy(), (truth == chances.columns[1]).to_numpy(bool))
        return found
    found = {
        "RMSE in days" if _holds_times(truth) else "RMSE": lambda weights: mean_loss(weights) ** 0.5,
        "mean error": _mean_of(np.abs(residuals(truth, predicted))),
    }
    if "low" in predicted:
        real = as_numbers(truth)
        is_inside = (as_numbers(predicted["low"]) <= real) & (real <= as_numbers(predicted["high"]))
        found["inside the 90% interval"] = _mean_of(is_inside)
    return found


def row_losses(truth: pd.Series, predicted: pd.DataFrame) -> np.ndarray:
    """Each row's log loss, or its squared error."""
    chances = _label_chances(predicted)
    if chances.columns.empty:
        return residuals(truth, predicted) ** 2
    return -np.log(chances_of(truth, predicted).clip(1e-6))


def chances_of(labels: pd.Series, predicted: pd.DataFrame) -> np.ndarray:
    """The chance that each row gave to its one of `labels`."""
    chances = _label_chances(predicted)
    places = chances.columns.get_indexer(labels)  # -1 for a label that was given no chance
    return np.where(places >= 0, chances.to_numpy()[np.arange(len(labels)), places], 0)


def _mean_of(values: np.ndarray | pd.Series) -> Measure:
    numbers = np.asarray(values, float)
    return lambda weights: float((weights * numbers).sum() / weights.sum())


def _auc(chances: np.ndarray, is_positive: np.ndarray) -> Measure:
    """How often a positive row has a higher chance than a negative one. A tie counts half."""
    levels = np.unique_inverse(chances).inverse_indices

    def measure(weights: np.ndarray) -> float:
        positives, negatives = (np.bincount(levels, weights * is_kind) for is_kind in (is_positive, ~is_positive))
        pairs = positives.sum() * negatives.sum()
        return float((positives * (negatives.cumsum() - negatives / 2)).sum() / pairs) if pairs else np.nan

    return measure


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


def with_chances(truth: pd.Series, predicted: pd.DataFrame) -> pd.DataFrame:
    """Each row's predicted label, with its chance and that of the real one."""
    return predicted[["prediction"]].assign(
        **{
            "chance of the predicted label": chances_of(predicted["prediction"], predicted),
            "chance of the real label": chances_of(truth, predicted),
        }
    )


def calibration(truth: pd.Series, predicted: pd.DataFrame, label: str | None = None) -> pd.DataFrame:
    """What was `said` and what was `seen`, in bands: of a number, of `label`, or of each row's likeliest label."""
    chances = _label_chances(predicted)
    if chances.columns.empty:
        said = predicted["prediction"]
        seen = truth
    elif label in chances:
        said = chances[label]
        seen = truth == label
    else:
        said = chances.max(axis=1)
        seen = truth == chances.idxmax(axis=1)
    count = np.clip(len(said) // FEWEST_ROWS_A_BAND, 1, CALIBRATION_BANDS)
    bands = np.ceil(said.rank(method="first", pct=True) * count)
    return pd.DataFrame({"said": said, "seen": seen}).groupby(bands).mean()
