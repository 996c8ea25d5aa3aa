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


@dataclass(frozen=True)
class Problem:
    """Scores are raw: (rows, 1) for numbers and two classes, (rows, classes) for more."""

    classes: list[str]
    seed: int = 0

    @classmethod
    def of(cls, target: Values, name: str, seed: int) -> "Problem":
        classes = sorted(target.series.dropna().unique()) if target.is_text else []
        check_class_count(name, len(classes))
        return cls(classes, seed)

    @property
    def outputs(self) -> int:
        return len(self.classes) if len(self.classes) > 2 else 1

    @property
    def metric(self) -> str:
        return "log loss" if self.classes else "RMSE"

    def truth(self, target: Values) -> np.ndarray:
        return pd.Index(self.classes).get_indexer(target.series) if self.classes else target.numbers

    def constant(self, truth: np.ndarray) -> np.ndarray:
        if not self.classes:
            return np.array([[truth.mean()]])
        odds = np.log(np.bincount(truth, minlength=len(self.classes)) + 0.5)[None]
        return odds if self.outputs > 1 else odds[:, 1:] - odds[:, :1]

    def losses(self, truth: np.ndarray, scores: np.ndarray) -> np.ndarray:
        scores = np.broadcast_to(scores, (len(truth), self.outputs))
        if self.outputs > 1:
            return -log_softmax(scores, 1)[np.arange(len(truth)), truth]
        return np.logaddexp(0, scores[:, 0] * (1 - 2 * truth)) if self.classes else (scores[:, 0] - truth) ** 2

    def score(self, mean_loss: float) -> float:
        return float(mean_loss if self.classes else mean_loss**0.5)

    def slopes(self, truth: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Negative gradients and Hessians."""
        if not self.classes:
            return truth[:, None] - scores, np.ones_like(scores)
        chances = softmax(scores, 1) if self.outputs > 1 else expit(scores)
        wanted = np.eye(self.outputs)[truth] if self.outputs > 1 else truth[:, None]
        return wanted - chances, chances * (1 - chances)

    def fit(
        self, matrix: "Matrix", truth: np.ndarray, stop: np.ndarray, start: np.ndarray | None = None, **more: Any
    ) -> lightgbm.Booster:
        """Boost on the rows outside `stop` until those inside stop gaining. `start` holds scores to go on from."""
        parameters = {
            "objective": "multiclass" if self.outputs > 1 else "binary" if self.classes else "regression",
            "num_class": self.outputs,
            "learning_rate": 0.12,
            "feature_fraction": 0.8,
            "min_data_in_leaf": int(np.clip(len(truth) // 40, 2, 20)),
            "min_data_in_bin": 1 if len(truth) < 200 else 3,
            "lambda_l2": 1,
            "max_bin": 127,
            "force_col_wise": True,
            "deterministic": True,
            "seed": self.seed,
            "verbose": -1,
        } | more
        learn, check = (
            lightgbm.Dataset(
                matrix.cells[rows],
                truth[rows],
                init_score=None if start is None else start[rows].ravel("F"),
                categorical_feature=matrix.labels,
            )
            for rows in (~stop, stop)
        )
        return lightgbm.train(
            parameters,
            learn,
            MAX_TREES,
            [check.set_reference(learn)],
            callbacks=[lightgbm.early_stopping(12, verbose=False)],
        )

    def predict(self, trees: lightgbm.Booster, cells: np.ndarray, share: float = 1) -> np.ndarray:
        rounds = max(1, round(trees.best_iteration * share))
        return np.reshape(trees.predict(cells, raw_score=True, num_iteration=rounds), (len(cells), self.outputs))


@dataclass(frozen=True)
class Matrix:
    """Columns for LightGBM, which gets positions and never the analyst's names."""

    cells: np.ndarray
    labels: list[int]

    @classmethod
    def of(cls, columns: list[Values]) -> "Matrix":
        arrays = [c.groups[0] if c.is_text else np.clip(c.numbers, -1e300, 1e300) for c in columns]
        return cls(np.column_stack(arrays).astype(float), [n for n, column in enumerate(columns) if column.is_text])

    def rows(self, rows: np.ndarray | slice) -> "Matrix":
        return Matrix(self.cells[rows], self.labels)

    def columns(self, positions: list[int]) -> "Matrix":
        return Matrix(self.cells[:, positions], [n for n, old in enumerate(positions) if old in self.labels])
