"""The prediction problem that features are judged on, and LightGBM's part in it."""

from dataclasses import dataclass
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
from scipy.special import expit, log_softmax, softmax

from tabstudio.features.values import Values
from tabstudio.table.targets import check_class_count

MAX_TREES = 400
PATIENCE = 12  # rounds of boosting without a gain
LARGEST_NUMBER = 1e300  # that LightGBM is given


@dataclass(frozen=True)
class Matrix:
    """Columns for LightGBM, which gets positions and never the analyst's names."""

    cells: np.ndarray
    categorical: list[int]  # the positions of the columns that hold codes of labels

    @classmethod
    def of(cls, columns: list[Values]) -> "Matrix":
        """The columns side by side."""
        arrays = [
            column.codes if column.is_text else np.clip(column.numbers, -LARGEST_NUMBER, LARGEST_NUMBER)
            for column in columns
        ]
        categorical = [position for position, column in enumerate(columns) if column.is_text]
        return cls(np.column_stack(arrays).astype(float), categorical)

    def rows(self, rows: np.ndarray | slice) -> "Matrix":
        """These rows alone."""
        return Matrix(self.cells[rows], self.categorical)

    def columns(self, positions: list[int]) -> "Matrix":
        """These columns alone, in that order."""
        categorical = [new for new, old in enumerate(positions) if old in self.categorical]
        return Matrix(self.cells[:, positions], categorical)


@dataclass(frozen=True)
class Problem:
    """A regression or a classification. Scores are raw: (rows, 1) for numbers and two classes, else (rows, classes)."""

    classes: list[str]  # empty for a regression
    seed: int = 0

    @classmethod
    def of(cls, target: Values, name: str, seed: int) -> "Problem":
        """The problem of predicting `target`, the column called `name`."""
        classes = sorted(target.series.dropna().unique()) if target.is_text else []
        check_class_count(name, len(classes))
        return cls(classes, seed)

    @property
    def is_multiclass(self) -> bool:
        """Whether each class has a score, and trees, of its own."""
        return len(self.classes) > 2

    @property
    def outputs(self) -> int:
        """How many scores a row has."""
        return len(self.classes) if self.is_multiclass else 1

    @property
    def metric(self) -> str:
        """The name of what `score` gives."""
        return "log loss" if self.classes else "RMSE"

    def truth(self, target: Values) -> np.ndarray:
        """The target as numbers, or as positions in `classes`."""
        return pd.Index(self.classes).get_indexer(target.series) if self.classes else target.numbers

    def constant_guess(self, truth: np.ndarray) -> np.ndarray:
        """(1, outputs): the best scores that are the same for every row."""
        if not self.classes:
            return np.array([[truth.mean()]])
        log_counts = np.log(np.bincount(truth, minlength=len(self.classes)) + 0.5)[None]
        return log_counts if self.is_multiclass else log_counts[:, 1:] - log_counts[:, :1]

    def losses(self, truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Each row's log loss or squared error."""
        scores = np.broadcast_to(scores, (len(truth), self.outputs))
        if self.is_multiclass:
            return -log_softmax(scores, 1)[np.arange(len(truth)), truth]
        if self.classes:
            return np.logaddexp(0, scores[:, 0] * (1 - 2 * truth))
        return (scores[:, 0] - truth) ** 2

    def score(self, mean_loss: float) -> float:
        """The mean of `losses` as the figure that the analyst sees."""
        return float(mean_loss if self.classes else mean_loss**0.5)

    def derivatives(self, truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The loss's negative gradients, which are the residuals, and its Hessians. Both are (rows, outputs)."""
        if not self.classes:
            return truth[:, None] - scores, np.ones_like(scores)
        if self.is_multiclass:
            chances = softmax(scores, 1)
            is_true_class = np.eye(self.outputs)[truth]
        else:
            chances = expit(scores)
            is_true_class = truth[:, None]
        return is_true_class - chances, chances * (1 - chances)

    def fit(self, matrix: Matrix, truth: np.ndarray, is_validation: np.ndarray, **parameters: Any) -> lightgbm.Booster:
        """Boost on the other rows until the validation rows stop gaining. `parameters` are LightGBM's."""

        def dataset(rows: np.ndarray) -> lightgbm.Dataset:
            return lightgbm.Dataset(matrix.cells[rows], truth[rows], categorical_feature=matrix.categorical)

        training = dataset(~is_validation)
        validation = dataset(is_validation).set_reference(training)
        early_stopping = lightgbm.early_stopping(PATIENCE, verbose=False)
        parameters = self._default_parameters(len(truth)) | parameters
        return lightgbm.train(parameters, training, MAX_TREES, [validation], callbacks=[early_stopping])

    def predict(self, trees: lightgbm.Booster, cells: np.ndarray, share: float = 1) -> np.ndarray:
        """The scores of the first `share` of the trees."""
        rounds = max(1, round(trees.best_iteration * share))
        scores = trees.predict(cells, raw_score=True, num_iteration=rounds)
        return np.reshape(scores, (len(cells), self.outputs))

    @property
    def _objective(self) -> str:
        if self.is_multiclass:
            return "multiclass"
        return "binary" if self.classes else "regression"

    def _default_parameters(self, row_count: int) -> dict[str, Any]:
        return {
            "objective": self._objective,
            "num_class": self.outputs,
            "learning_rate": 0.12,
            "feature_fraction": 0.8,
            "min_data_in_leaf": int(np.clip(row_count // 40, 2, 20)),
            "min_data_in_bin": 1 if row_count < 200 else 3,
            "lambda_l2": 1,
            "max_bin": 127,
            "force_col_wise": True,
            "deterministic": True,
            "seed": self.seed,
            "verbose": -1,
        }
