"""LightGBM and a constant guess on the plain columns: what a model's score stands beside."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from tabstudio.features.problem import Matrix, Problem
from tabstudio.features.values import Values
from tabstudio.table.table import Table

VALIDATION_SHARE = 0.15


def reference_predictions(table: Table, target: str, held: np.ndarray, seed: int) -> dict[str, pd.DataFrame]:
    """Predictions for the `held` rows, learned from the others."""
    columns = {name: Values.of(table.rows[name]) for name in table.varied().names}
    target_values = columns.pop(target)
    problem = Problem.of(target_values, target, seed)
    truth = problem.truth(target_values)[~held]
    matrix = Matrix.of(list(columns.values()))

    validation_size = max(1, VALIDATION_SHARE * len(truth))
    is_validation = np.random.default_rng(seed).permutation(len(truth)) < validation_size
    trees = problem.fit(matrix.rows(~held), truth, is_validation, learning_rate=0.06, max_bin=255)
    return {
        "LightGBM": _predictions(problem, problem.predict(trees, matrix.cells[held])),
        "Constant guess": _predictions(problem, np.repeat(problem.constant_guess(truth), held.sum(), 0)),
    }


def _predictions(problem: Problem, scores: np.ndarray) -> pd.DataFrame:
    """Raw scores in the columns that a model's predictions have."""
    if not problem.classes:
        return pd.DataFrame({"prediction": scores[:, 0]})
    if not problem.is_multiclass:
        scores = np.pad(scores, ((0, 0), (1, 0)))  # the first of two classes scores 0
    return pd.DataFrame(softmax(scores, 1), columns=[f"p_{label}" for label in problem.classes])
