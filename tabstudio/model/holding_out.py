"""Which rows a model is scored on: a fifth of a table, or of a small one each fifth in turn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabstudio.model.settings import Evaluation
from tabstudio.table.splits import CROSS_FIT_BELOW, FOLDS, dealt_into_folds, held_out, split_keys
from tabstudio.table.table import Table

FEWEST_TO_LEARN_FROM = 10


@dataclass(frozen=True)
class HoldOut:
    """For each model that is scored, True for the rows that it does not learn from."""

    folds: list[np.ndarray]
    groups: np.ndarray  # for each held-out row, a number that it shares with those that it is not independent of

    @property
    def is_cross_fitted(self) -> bool:
        """Whether every row is held out once."""
        return len(self.folds) > 1

    @property
    def is_held_out(self) -> np.ndarray:
        """In any fold."""
        return np.any(self.folds, 0)

    def in_row_order(self, predictions: Sequence[pd.DataFrame]) -> pd.DataFrame:
        """Each fold's predictions as one frame. A label that a fold's model never saw has no chance there."""
        places = np.concatenate([np.flatnonzero(fold) for fold in self.folds])
        joined = pd.concat(predictions, ignore_index=True).iloc[np.argsort(places)].reset_index(drop=True)
        return joined.fillna(dict.fromkeys(joined.filter(regex="^p_"), 0.0))

    def joined(self, predictions: Sequence[Table]) -> Table:
        """`in_row_order`, for tables."""
        columns = {column.name: column for table in predictions for column in table.columns}
        return Table(self.in_row_order([table.rows for table in predictions]), tuple(columns.values()))


def hold_out(table: Table, target: str, settings: Evaluation, seed: int) -> HoldOut:
    """The latest rows are never cross-fitted, as no model may learn from what came after the rows that judge it."""
    split, by = settings.split, settings.by
    folds = [held_out(table, split, by, 1 / FOLDS, seed)]
    if settings.cross_fit and split != "time" and len(table) < CROSS_FIT_BELOW:
        numbers = dealt_into_folds(table, split, by, seed, target)
        every = [numbers == number for number in np.unique(numbers)]
        rests = (table.rows[target][~fold] for fold in every)
        if all(len(rest) >= FEWEST_TO_LEARN_FROM and rest.nunique() > 1 for rest in rests):
            folds = every
    keys = split_keys(table, split, by, seed) if split == "group" else np.arange(len(table))
    return HoldOut(folds, np.unique_inverse(keys[np.any(folds, 0)]).inverse_indices)
