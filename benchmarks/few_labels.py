"""The loss with few labels, against the better of LightGBM and a regularised linear model on the same labels.

python -m benchmarks.few_labels DATA MODELS TABLE... [--seeds N] [--labels 50 200 1000] [--parts]

Each table is pretrained once without its target, as the Predict page does it, and kept in the folder MODELS. Each seed
draws other labels. `--parts` measures what pretraining and the choice of rows to label are worth to the teacher.
"""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegressionCV, RidgeCV

import tabstudio as ts
from benchmarks import tables
from tabstudio.features.reference import reference_predictions
from tabstudio.model import scoring
from tabstudio.model.encoding import Coder
from tabstudio.model.inheriting import with_coder
from tabstudio.model.labelling import rows_to_label
from tabstudio.model.model import Model
from tabstudio.model.row_features import RowFeatures
from tabstudio.model.student import teacher_of
from tabstudio.model.teacher import Teacher

ROWS, TEST_ROWS = 10_000, 5_000
FIRST_LABELS, LATER_LABELS = 100, 100  # for --parts
ROWS_FOR_PARTS = 3_000


@dataclass(frozen=True)
class Case:
    """A table, and its model that has never seen the target."""

    split: tables.Split
    model: Model

    def labelled(self, count: int, seed: int) -> np.ndarray:
        """True for so many of the training rows. The linear model needs two rows each of two labels."""
        train, target, rng = self.split.train, self.split.target, np.random.default_rng(seed)
        while True:
            is_labelled = rng.permutation(len(train)) < count
            if train.column(target).is_ordered or (train.rows[target][is_labelled].value_counts() > 1).sum() > 1:
                return is_labelled

    def loss(self, predicted: pd.DataFrame) -> float:
        """Log loss or RMSE on the test rows."""
        return next(iter(scoring.score(self.split.test.rows[self.split.target], predicted).values()))


def case_of(data: Path, models: Path, name: str) -> Case:
    """The model is trained unless `models` has it."""
    split = tables.load(data, name)
    split = replace(split, train=split.train.sample(ROWS), test=split.test.sample(TEST_ROWS))
    if not (models / name).exists():
        inputs = split.train.select(column for column in split.train.columns if column.name != split.target)
        ts.pretrain(inputs).save(models / name)
    return Case(split, ts.load_model(models / name))


def linear_predictions(table: ts.Table, target: str, is_test: np.ndarray) -> pd.DataFrame:
    """From the numbers' ranks and a flag for each label, with the penalty chosen by cross-validation."""
    inputs = table.rows.drop(columns=target)
    numbers = inputs.select_dtypes("number").columns
    inputs[numbers] = 2 * inputs[numbers].astype(float).rank(pct=True).fillna(0.5)
    matrix, values = pd.get_dummies(inputs).to_numpy(float), table.rows[target][~is_test]
    if table.column(target).is_ordered:
        ridge = RidgeCV(np.logspace(-2, 3, 11)).fit(matrix[~is_test], values)
        return pd.DataFrame({"prediction": ridge.predict(matrix[is_test])})
    logistic = LogisticRegressionCV(Cs=np.logspace(-2, 2, 9), scoring="neg_log_loss", max_iter=1_000)
    with warnings.catch_warnings(action="ignore"):
        logistic.fit(matrix[~is_test], values)
    return pd.DataFrame(logistic.predict_proba(matrix[is_test]), columns=[f"p_{label}" for label in logistic.classes_])


def against_references(case: Case, labels: int, seed: int) -> dict[str, float]:
    """The model's loss and theirs, from the same labels."""
    train, test, target = case.split.train, case.split.test, case.split.target
    is_labelled = case.labelled(labels, seed)
    tuned = ts.finetune(case.model, train.put(target, None, where=~is_labelled), target, ts.Finetuning(seed=seed))
    loss = case.loss(ts.predict(tuned, test).rows)
    both = ts.Table.concat([train.where(is_labelled), test])
    is_test = np.arange(len(both)) >= labels
    trees, guess = map(case.loss, reference_predictions(both, target, is_test, seed).values())
    linear = case.loss(linear_predictions(both, target, is_test))
    return {"loss": loss, "LightGBM": trees, "linear": linear, "guess": guess}


def parts(case: Case, seeds: int) -> Iterator[dict[str, float]]:
    """The teacher's loss: as it is, from the cells alone, and with half of its labels chosen and not random."""
    target, train = case.split.target, case.split.train.take(slice(ROWS_FOR_PARTS))
    case = replace(case, split=replace(case.split, train=train))
    model = with_coder(case.model, Coder.fit(train.column(target), train.rows[target], case.model.info.shape.bins), 0)
    whole = teacher_of(model, ts.Table.concat([train, case.split.test]), model.position(target), 0)
    outcomes = whole.outcomes[np.argsort(whole.labelled)]
    cells_alone = replace(whole.features, contexts=[], expected=[], unit=np.zeros((len(outcomes), 1)))

    def loss(features: RowFeatures, rows: np.ndarray) -> float:
        expected = Teacher(features, rows, outcomes[rows]).opinion(0).of_all[len(train) :]
        truth = outcomes[len(train) :]
        if whole.is_of_labels:
            return float(-np.log((expected * truth).sum(1)).mean())
        return float(np.square(expected - truth).mean() ** 0.5)

    for seed in range(seeds):
        is_first = case.labelled(FIRST_LABELS, seed)
        first = np.flatnonzero(is_first)
        at_random = np.random.default_rng(seed).choice(np.flatnonzero(~is_first), LATER_LABELS, replace=False)
        chosen = rows_to_label(model, train.put(target, None, where=~is_first), target, LATER_LABELS, seed)
        yield {
            "teacher": loss(whole.features, np.append(first, at_random)),
            "from the cells alone": loss(cells_alone, np.append(first, at_random)),
            "with chosen rows": loss(whole.features, np.append(first, chosen)),
        }


def main() -> None:
    """A line for each table and number of labels, of means over the seeds."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("models", type=Path)
    parser.add_argument("table", nargs="+")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--labels", type=int, nargs="*", default=[50, 200, 1_000])
    parser.add_argument("--parts", action="store_true")
    args = parser.parse_args()
    args.models.mkdir(exist_ok=True)
    print(tables.hardware())
    ratios = []
    for name in args.table:
        case = case_of(args.data, args.models, name)
        if args.parts:
            print(name, pd.DataFrame(parts(case, args.seeds)).mean().round(4).to_dict(), flush=True)
        for labels in args.labels:
            losses = pd.DataFrame(against_references(case, labels, seed) for seed in range(args.seeds))
            means = losses.mean()
            ratios.append(means["loss"] / min(means["LightGBM"], means["linear"]))
            worst = (losses["loss"] / losses["guess"]).max()
            print(
                f"{name}, {labels} labels: {ratios[-1]:.3f} of the better reference, and in the worst seed "
                f"{worst:.3f} of a constant guess {means.round(4).to_dict()}",
                flush=True,
            )
    if ratios:
        print(f"Mean: {np.mean(ratios):.3f} of the better reference")


if __name__ == "__main__":
    main()
