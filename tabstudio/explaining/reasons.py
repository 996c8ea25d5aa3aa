"""What each cell of a row adds to its prediction: Shapley values, from the model's own masks."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.explaining import shapley
from tabstudio.explaining.outcome import Outcome
from tabstudio.model.inference import target_position
from tabstudio.model.model import Model, Prediction
from tabstudio.progress import Progress, part, silent
from tabstudio.table.bins.labels import LabelBins
from tabstudio.table.columns import Column, from_numbers
from tabstudio.table.table import Table, row_hashes

THOROUGH_EFFORT = 15
_ROWS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Reasons:
    """In each row, the baseline and the effects add up to the prediction."""

    outcome: Outcome
    baseline: np.ndarray  # the prediction with every cell hidden
    effects: pd.DataFrame  # by column: in chance, in the target's unit, or for times in days or minutes
    cells: Table

    def table(self, count: int = 3) -> Table:
        """`baseline`, then `reason_1` and `effect_1` for the largest effect and so on, then `other_effects`."""
        effects = self.effects.to_numpy()
        rows = np.arange(len(effects))
        texts = np.array([_cell_texts(self.cells, name) for name in self.effects], object).reshape(effects.T.shape)
        baseline = replace(self.outcome.column, name="baseline")
        table = Table(pd.DataFrame({baseline.name: from_numbers(self.baseline, baseline)}), (baseline,))
        largest_first = np.argsort(-np.abs(effects), 1, kind="stable")
        for number, columns in enumerate(largest_first.T[:count], 1):
            effect = effects[rows, columns]
            reason = pd.Series(texts[columns, rows], dtype="str").where(effect != 0)
            table = table.with_column(Column(f"reason_{number}", "text"), reason)
            table = table.with_column(Column(f"effect_{number}", "number"), effect)
        others = np.take_along_axis(effects, largest_first[:, count:], 1).sum(1)
        return table.with_column(Column("other_effects", "number"), others)


def _cell_texts(table: Table, name: str) -> pd.Series:
    return (f"{name} = " + table.texts(name)).fillna(f"{name} is blank")


def outcome_of(model: Model, target: str | None = None, label: str | None = None) -> Outcome:
    """Of the column `target`, or of the one that the model was fine-tuned for."""
    coder = model.coders[target_position(model, target)]
    return Outcome.of(coder.column, coder.bins.labels if isinstance(coder.bins, LabelBins) else [], label)


def find_reasons(
    model: Model,
    table: Table,
    target: str | None = None,
    *,
    label: str | None = None,
    thorough: bool = False,
    progress: Progress = silent,
) -> Reasons:
    """For the expected number, or the chance of `label`. Of more than two labels, by default each row's likeliest.

    >>> model = ts.pretrain(orders, ts.Pretraining(encoder="none", epochs=1))
    >>> reasons = ts.find_reasons(model, orders, "express")
    >>> np.allclose(reasons.baseline + reasons.effects.sum(axis=1), ts.predict(model, orders, "express").rows["p_yes"])
    True
    >>> reasons.table(1).names
    ['baseline', 'reason_1', 'effect_1', 'other_effects']
    """
    outcome = outcome_of(model, target, label)
    inputs = [name for name in model.names if name in table and name != outcome.target.name]
    if not inputs:
        raise InputError(
            f'Reasons need a column that the model knows beside "{outcome.target.name}", and there is none.'
        )
    design = shapley.design(len(inputs), THOROUGH_EFFORT if thorough else 1)
    baselines, effects = [np.empty(0)], [np.empty((0, len(inputs)))]
    for start in range(0, len(table), _ROWS_AT_ONCE):
        rows = table.take(slice(start, start + _ROWS_AT_ONCE))
        game = _Game(model, rows, inputs, outcome)
        worth = game.worth(design.coalitions, part(progress, start / len(table), (start + len(rows)) / len(table)))
        baselines.append(worth[:, 0])
        effects.append(_among_the_seen(design.values(worth, outcome.target.is_label), game.is_seen))
    changes = pd.DataFrame(outcome.changes(np.concatenate(effects)), columns=inputs)
    return Reasons(outcome, np.concatenate(baselines), changes, table)


class _Game:
    """The players are a row's cells, and a coalition is worth the prediction from its cells alone."""

    def __init__(self, model: Model, table: Table, inputs: list[str], outcome: Outcome) -> None:
        self.model = model
        self.data = model.encode(table)
        self.target = model.position(outcome.target.name)
        self.bins = model.coders[self.target].bins
        self.label = outcome.label
        self.positions = np.array([model.names.index(name) for name in inputs], int)
        self.is_seen = self.data.known[:, self.positions]
        self.cell_numbers = pd.DataFrame({name: pd.factorize(table.rows[name])[0] for name in inputs}, table.rows.index)

    def worth(self, coalitions: np.ndarray, progress: Progress) -> np.ndarray:
        """(rows, coalitions)"""
        labels = self._labels()
        worth = np.empty((len(self.data), len(coalitions)))
        for number, coalition in enumerate(coalitions):
            progress(number / len(coalitions), "Hiding sets of cells to find the reasons")
            prediction, places = self._predict(coalition)
            if isinstance(self.bins, LabelBins):
                worth[:, number] = self.bins.label_chances(prediction.chances)[places, labels]
            else:
                worth[:, number] = prediction.mean[places]
        return worth

    def _labels(self) -> np.ndarray | int:
        """The place of the label to explain in each row, if the target has labels."""
        if not isinstance(self.bins, LabelBins):
            return 0
        if self.label is not None:
            return self.bins.labels.index(self.label)
        return self.bins.label_chances(self.model.predict_column(self.data, self.target).chances).argmax(1)

    def _predict(self, coalition: np.ndarray) -> tuple[Prediction, np.ndarray]:
        """Once for all the rows that are alike in the coalition's cells; and each row's place in that prediction."""
        _, firsts, places, _ = np.unique_all(row_hashes(self.cell_numbers.loc[:, coalition]))
        masked = ~np.isin(np.arange(len(self.model.coders)), self.positions[coalition])
        return self.model.predict_column(self.data[firsts], self.target, masked), places


def _among_the_seen(effects: np.ndarray, is_seen: np.ndarray) -> np.ndarray:
    """An unseen label is always hidden, so it has no effect. What the estimate gave it goes to the other cells."""
    kept = effects * is_seen
    sizes = np.abs(kept)
    return kept + (effects - kept).sum(1, keepdims=True) * sizes / sizes.sum(1, keepdims=True).clip(1e-300)
