"""LightGBM and a constant guess on the plain columns: what a model's score stands beside."""

import numpy as np
import pandas as pd
from scipy.special import softmax

from tabstudio.features.problem import Matrix, Problem
from tabstudio.features.values import Values
from tabstudio.table.table import Table


def reference_predictions(table: Table, target: str, held: np.ndarray, seed: int) -> dict[str, pd.DataFrame]:
    """Predictions for the `held` rows, learned from the others."""
    values = {name: Values.of(table.rows[name]) for name in table.varied().names}
    problem = Problem.of(values[target], target, seed)
    truth, matrix = problem.truth(values.pop(target))[~held], Matrix.of(list(values.values()))
    stop = np.random.default_rng(seed).permutation(len(truth)) < max(1, 0.15 * len(truth))
    trees = problem.fit(matrix.rows(~held), truth, stop, learning_rate=0.06, max_bin=255)

    def frame(scores: np.ndarray) -> pd.DataFrame:
        if not problem.classes:
            return pd.DataFrame({"prediction": scores[:, 0]})
        chances = softmax(scores if problem.outputs > 1 else np.pad(scores, ((0, 0), (1, 0))), 1)
        return pd.DataFrame(chances, columns=[f"p_{label}" for label in problem.classes])

    constant = np.repeat(problem.constant(truth), held.sum(), 0)
    return {"LightGBM": frame(problem.predict(trees, matrix.cells[held])), "Constant guess": frame(constant)}
