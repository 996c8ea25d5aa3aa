"""Joint draws: fill one cell, then condition on it."""

import numpy as np
import pandas as pd

from tabstudio.device import fast_precision
from tabstudio.model.encoding import RANK, Encoded, extras_count
from tabstudio.model.model import Model
from tabstudio.table.bins import draw_classes


def empty_rows(model: Model, count: int) -> Encoded:
    shape = count, len(model.coders)
    return Encoded(
        np.zeros(shape, int), np.zeros((*shape, extras_count(model.coders)), np.float32), np.zeros(shape, bool)
    )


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

    `data` is filled in place. Returns each column's drawn values, indexed by row.
    """
    wanted, drawn = wanted.copy(), dict[int, list[pd.Series]]()
    data.known[wanted] = False
    groups = _groups(data, np.flatnonzero(data.known.any(0)), np.zeros(len(data), int))
    while wanted.any():
        asked = wanted.copy()
        if order is not None:
            asked[:, [column for column in order if wanted[:, column].any()][cells_a_pass:]] = False
        chances = _chances(model, data, asked, groups, blanks)
        if order is None:
            confidence = np.full(asked.shape, -1.0)
            for column, (table, places) in chances.items():
                confidence[asked[:, column], column] = table.max(1)[places]
            asked &= (-confidence).argsort(1, kind="stable").argsort(1) < cells_a_pass
        for column, (table, places) in chances.items():
            chosen, coder = asked[wanted[:, column], column], model.coders[column]
            rows = np.flatnonzero(asked[:, column])
            classes = draw_classes(table ** (1 / temperature), places[chosen], rng)
            values = coder.bins.draw(classes, coder.column, rng)
            data.codes[rows, column], data.known[rows, column] = classes, True
            data.extras[rows, column] = coder.encode(values)[1][:, : data.extras.shape[2]]
            drawn.setdefault(column, []).append(values.set_axis(rows))
        wanted &= ~asked
        groups = _groups(data, np.flatnonzero(asked.any(0)), groups)
    return {column: pd.concat(parts).sort_index() for column, parts in drawn.items()}


def _groups(data: Encoded, columns: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Split `groups` until the rows of each are alike in `columns` too."""
    for column in columns:
        for key in (
            (data.codes[:, column] + 1) * data.known[:, column],
            data.extras[:, column, 1] * data.known[:, column],
        ):
            groups = pd.factorize(groups * len(data) + pd.factorize(key)[0])[0]
    return groups


def _chances(
    model: Model, data: Encoded, asked: np.ndarray, groups: np.ndarray, blanks: bool
) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """Rows that are alike so far share a pass. For each column: distributions, and which is each asked cell's."""
    _, firsts, inverse = np.unique(groups, return_index=True, return_inverse=True)
    needed = np.zeros((len(firsts), asked.shape[1]), bool)
    for column in np.flatnonzero(asked.any(0)):
        needed[inverse[asked[:, column]], column] = True
    active = needed.any(1)
    with fast_precision(model.device):
        answers = model.ask(data[firsts[active]], np.asarray(False), needed[active])
    return {
        column: (
            answer.with_blank() if blanks else answer.chances,
            (needed[:, column].cumsum() - 1)[inverse[asked[:, column]]],
        )
        for column, answer in answers.items()
    }


def correlation_agreement(model: Model, real: Encoded) -> float | None:
    """One minus the gap between the rank correlations of sampled and real rows, as a share of the real ones."""
    ordered = [n for n, coder in enumerate(model.coders) if coder.column.is_ordered][:12]
    if len(ordered) < 2:
        return None
    sampled, rng = empty_rows(model, 600), np.random.default_rng(0)
    wanted = np.zeros(sampled.codes.shape, bool)
    wanted[:, ordered] = True
    fill(model, sampled, wanted, rng, ordered)
    ours, theirs = (pd.DataFrame(d.extras[:20_000, ordered, RANK]).corr().fillna(0).to_numpy() for d in (sampled, real))
    pairs = np.triu_indices(len(ordered), 1)
    return float(1 - np.abs(ours - theirs)[pairs].sum() / (np.abs(ours) + np.abs(theirs) + 1e-9)[pairs].sum())
