"""Joint draws: fill one cell, then condition on it."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pandas as pd

from tabstudio.device import fast_precision
from tabstudio.model.encoding import RANK, SCALED, Encoded, extras_count
from tabstudio.model.model import Model
from tabstudio.table.bins.draws import draw_classes

# For `correlation_agreement`.
COMPARED_COLUMNS = 12
SAMPLED_ROWS = 600
REAL_ROWS = 20_000


class _GroupChances(NamedTuple):
    """One column's distributions. Rows that are alike so far share one."""

    chances: np.ndarray  # (groups, classes)
    groups: np.ndarray  # for each asked cell, its row of `chances`


def fill(
    model: Model,
    data: Encoded,
    wanted: np.ndarray,
    rng: np.random.Generator,
    order: list[int] | None = None,
    cells_a_pass: int = 1,
    temperature: float = 1.0,
    blanks: bool = True,
) -> dict[int, pd.Series]:
    """Draw the `wanted` cells, in the given order of columns or else the most confident first.

    `data` is filled in place. Returns each column's drawn values, indexed by row. With `blanks`, some may be blank.
    """
    wanted = wanted.copy()
    data.known[wanted] = False
    groups = _split_groups(np.zeros(len(data), int), data, np.flatnonzero(data.known.any(0)))
    drawn: dict[int, list[pd.Series]] = defaultdict(list)
    while wanted.any():
        asked = wanted.copy()
        if order is not None:
            columns_left = [column for column in order if wanted[:, column].any()]
            asked[:, columns_left[cells_a_pass:]] = False
        predicted = _predict_groups(model, data, asked, groups, blanks)
        chosen = _most_confident(predicted, asked, cells_a_pass) if order is None else asked
        for column, (chances, cell_groups) in predicted.items():
            is_chosen = chosen[asked[:, column], column]
            classes = draw_classes(chances ** (1 / temperature), cell_groups[is_chosen], rng)
            rows = np.flatnonzero(chosen[:, column])
            drawn[column].append(put_values(model, data, rows, column, classes, rng))
        wanted &= ~chosen
        groups = _split_groups(groups, data, np.flatnonzero(chosen.any(0)))
    return {column: pd.concat(parts).sort_index() for column, parts in drawn.items()}


def _split_groups(groups: np.ndarray, data: Encoded, columns: np.ndarray) -> np.ndarray:
    """Split each row's group until the rows of a group are alike in `columns` too."""
    for column in columns:
        known = data.known[:, column]
        classes = np.where(known, data.codes[:, column], -1)
        numbers = np.where(known, data.extras[:, column, SCALED], 0)
        for key in (classes, numbers):
            key_codes, _ = pd.factorize(key)
            groups, _ = pd.factorize(groups * len(data) + key_codes)
    return groups


def _predict_groups(
    model: Model, data: Encoded, asked: np.ndarray, groups: np.ndarray, blanks: bool
) -> dict[int, _GroupChances]:
    """Predict the asked cells of each column from one row of each group."""
    _, first_rows, row_groups = np.unique(groups, return_index=True, return_inverse=True)
    group_asks = np.zeros((len(first_rows), asked.shape[1]), bool)
    for column in np.flatnonzero(asked.any(0)).tolist():
        group_asks[row_groups[asked[:, column]], column] = True
    is_active = group_asks.any(1)
    with fast_precision(model.device):
        predictions = model.predict_cells(data[first_rows[is_active]], np.asarray(False), group_asks[is_active])
    predicted = {}
    for column, prediction in predictions.items():
        chances = prediction.with_blank() if blanks else prediction.chances
        places = group_asks[:, column].cumsum() - 1  # of each group, among those that ask for this column
        predicted[column] = _GroupChances(chances, places[row_groups[asked[:, column]]])
    return predicted


def _most_confident(predicted: dict[int, _GroupChances], asked: np.ndarray, count: int) -> np.ndarray:
    """In each row, the `count` asked cells whose likeliest class is likeliest."""
    confidence = np.full(asked.shape, -1.0)
    for column, (chances, cell_groups) in predicted.items():
        confidence[asked[:, column], column] = chances.max(1)[cell_groups]
    ranks = (-confidence).argsort(1, kind="stable").argsort(1)
    return asked & (ranks < count)


def put_values(
    model: Model, data: Encoded, rows: np.ndarray, column: int, classes: np.ndarray, rng: np.random.Generator
) -> pd.Series:
    """Draw a value from each class, and make it a known cell of `data`. Returns the values, indexed by row."""
    coder = model.coders[column]
    values = coder.bins.draw(classes, coder.column, rng)
    _, extras = coder.encode(values)
    data.codes[rows, column] = classes
    data.extras[rows, column] = extras[:, : data.extras.shape[2]]
    data.known[rows, column] = True
    return values.set_axis(rows)


def correlation_agreement(model: Model, real: Encoded) -> float | None:
    """One minus the gap between the rank correlations of sampled and real rows, as a share of the real ones."""
    ordered = [position for position, coder in enumerate(model.coders) if coder.column.is_ordered]
    ordered = ordered[:COMPARED_COLUMNS]
    if len(ordered) < 2:
        return None
    sampled = _unknown_rows(model, SAMPLED_ROWS)
    wanted = np.zeros(sampled.codes.shape, bool)
    wanted[:, ordered] = True
    fill(model, sampled, wanted, np.random.default_rng(0), ordered)
    of_sampled = _rank_correlations(sampled, ordered)
    of_real = _rank_correlations(real[:REAL_ROWS], ordered)
    gap = np.abs(of_sampled - of_real).sum()
    size = (np.abs(of_sampled) + np.abs(of_real) + 1e-9).sum()
    return float(1 - gap / size)


def _unknown_rows(model: Model, count: int) -> Encoded:
    shape = (count, len(model.coders))
    extras = np.zeros((*shape, extras_count(model.coders)), np.float32)
    return Encoded(codes=np.zeros(shape, int), extras=extras, known=np.zeros(shape, bool))


def _rank_correlations(data: Encoded, columns: list[int]) -> np.ndarray:
    """One for each pair of these columns."""
    correlations = pd.DataFrame(data.extras[:, columns, RANK]).corr().fillna(0).to_numpy()
    return correlations[np.triu_indices(len(columns), 1)]
