"""Predict a column, fill blanks, and find surprising cells."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.model.encoding import Coder, Encoded
from tabstudio.model.model import Model, Prediction
from tabstudio.model.sampling import fill
from tabstudio.progress import Progress, part, silent
from tabstudio.table.bins.labels import LabelBins
from tabstudio.table.bins.numbers import NumberBins
from tabstudio.table.columns import Column, as_text, from_numbers
from tabstudio.table.extremes import rounded
from tabstudio.table.kinds.base import as_numbers
from tabstudio.table.spelling import Spelling
from tabstudio.table.table import Table

MAX_CHANCE_COLUMNS = 1_000
_INTERVAL = {"low": 0.05, "high": 0.95}
_SURPRISE_COLUMNS = (
    Column("row", "whole number"),
    Column("column", "text"),
    Column("value", "text"),
    Column("expected", "text"),
    Column("chance", "number"),
)


def predict(model: Model, table: Table, target: str | None = None) -> Table:
    """`prediction`, with `p_<label>` for labels, or the 90% interval `low` and `high` for numbers.

    >>> model = ts.pretrain(orders, ts.Pretraining(encoder="none", epochs=1))
    >>> ts.predict(model, orders, "price").names
    ['prediction', 'low', 'high']
    >>> ts.predict(model, orders, "express").names
    ['prediction', 'p_no', 'p_yes']
    """
    position = target_position(model, target)
    coder = model.coders[position]
    prediction = model.predict_column(model.encode(table), position)
    column = _prediction_column(coder.column)
    if isinstance(coder.bins, LabelBins):
        details = _chance_columns(prediction, coder.bins)
        detail = Column("chance", "number")
    else:
        quantiles = {name: _quantile(prediction, coder.bins, share) for name, share in _INTERVAL.items()}
        details = {name: from_numbers(numbers, column) for name, numbers in quantiles.items()}
        detail = column
    rows = pd.DataFrame({column.name: _point_prediction(prediction, coder, column), **details})
    if column.spelling.clock:
        rows = rows.apply(_rounded, args=(coder, column))
    return Table(rows, (column, *(replace(detail, name=name) for name in details)))


def target_position(model: Model, target: str | None) -> int:
    """Of the column to predict, which by default is the one that the model was fine-tuned for."""
    target = target or model.info.target
    if target is None:
        raise InputError("Name the column to predict with --target.")
    return model.position(target)


def _prediction_column(target: Column) -> Column:
    """An expected number has decimals. A time of day or a duration is written as the target is."""
    if target.spelling.clock:
        return Column("prediction", target.kind, spelling=target.spelling)
    return Column("prediction", "number" if target.is_number else target.kind)


def _point_prediction(prediction: Prediction, coder: Coder, column: Column) -> pd.Series:
    """The likeliest label, or the expected number as `column` holds it."""
    bins = coder.bins
    if isinstance(bins, NumberBins):
        return from_numbers(prediction.mean, column)
    _, commonest = np.unique(bins.label_classes, return_index=True)  # the most frequent label of each class
    shares_of_class = np.array(bins.label_counts)[commonest] / np.maximum(bins.counts, 1)
    best_classes = (prediction.chances * shares_of_class).argmax(1)
    return pd.Series(np.array(bins.labels, object)[commonest[best_classes]], dtype="str")


def _chance_columns(prediction: Prediction, bins: LabelBins) -> dict[str, pd.Series]:
    """For the commonest labels, in alphabetical order."""
    labels = bins.labels[:MAX_CHANCE_COLUMNS]
    chances = bins.label_chances(prediction.chances)[:, :MAX_CHANCE_COLUMNS].astype(float)
    if len(labels) == len(bins.labels):
        chances /= chances.sum(1, keepdims=True)
    by_label = dict(zip(labels, chances.T))
    return {f"p_{label}": pd.Series(by_label[label]) for label in sorted(labels)}


def interval(prediction: Prediction, bins: NumberBins) -> list[np.ndarray]:
    """Each row's `low` and `high` of `predict`, on the scale of `as_numbers`."""
    return [_quantile(prediction, bins, share) for share in _INTERVAL.values()]


def _quantile(prediction: Prediction, bins: NumberBins, share: float) -> np.ndarray:
    cumulative = prediction.chances.cumsum(1)
    classes = np.minimum((cumulative < share).sum(1), bins.size - 1)
    rows = np.arange(len(classes))
    overshoot = cumulative[rows, classes] - share
    share_of_class = 1 - overshoot / np.maximum(prediction.chances[rows, classes], 1e-9)
    return bins.within(classes, np.clip(share_of_class, 0, 1))


def _rounded(values: pd.Series, coder: Coder, column: Column) -> pd.Series:
    """Numbers with no more decimals than the file had, or than the column's spread makes meaningful."""
    if not column.is_ordered:
        return values
    if coder.column.type.time_scale:
        return from_numbers(_as_finely_as_written(as_numbers(values), coder.column.spelling), column)
    meaningful = 3 - int(np.floor(np.log10(coder.scale)))  # four significant digits of the standard deviation
    places = coder.column.spelling.places or meaningful
    return from_numbers(rounded(as_numbers(values), max(places, 0)), column)


def _as_finely_as_written(seconds: np.ndarray, spelling: Spelling) -> np.ndarray:
    has_no_seconds = spelling.clock and not spelling.clock.endswith("ss")
    return (seconds / 60).round() * 60 if has_no_seconds else seconds.round(spelling.places or 0)


def fill_blanks(model: Model, table: Table, rng: np.random.Generator | None = None) -> Table:
    """With the likeliest values in the blanks of the columns that the model learned, or with `rng`, a joint draw."""
    data = model.encode(table)
    blank_codes = [coder.size for coder in model.coders]
    had_values = [any(coder.bins.counts) for coder in model.coders]
    to_fill = data.known & (data.codes == blank_codes) & had_values
    if rng:
        coarsest_first = np.argsort(blank_codes, kind="stable").tolist()
        new_values = fill(model, data, to_fill, rng, coarsest_first, blanks=False)
    else:
        new_values = _likeliest_values(model, table, data, to_fill)

    for position, values in new_values.items():
        column = table.column(model.names[position])
        merged = table.rows[column.name].copy()
        merged.iloc[np.flatnonzero(to_fill[:, position])] = _rounded(values, model.coders[position], column).array
        table = table.with_column(column, merged)
    return table


def _likeliest_values(model: Model, table: Table, data: Encoded, to_fill: np.ndarray) -> dict[int, pd.Series]:
    """For each column, the point predictions of its cells `to_fill`, top to bottom."""
    rows = to_fill.any(1)
    predictions = model.predict_cells(data[rows], to_fill[rows], to_fill[rows])
    return {
        position: _point_prediction(prediction, model.coders[position], table.column(model.names[position]))
        for position, prediction in predictions.items()
    }


def surprises(model: Model, table: Table, top: int = 100, *, progress: Progress = silent) -> Table:
    """The recorded cells that are least likely given the rest of their row.

    `chance` is how likely the model finds a value as unlikely as this one; for a number, as far out on its side.

    >>> model = ts.pretrain(orders, ts.Pretraining(encoder="none", epochs=1))
    >>> mistyped = orders.put("price", 99_999, where=np.arange(300) == 41)
    >>> ts.surprises(model, mistyped, top=1).rows[["row", "column"]].to_numpy().tolist()
    [[42, 'price']]
    """
    data = model.encode(table)
    found = []
    for position, name in enumerate(model.names):
        progress(position / len(model.names), "Hiding each cell in turn")
        if name in table and table.recorded(name).any():
            found.append(_surprises_in_column(model, table, data, position, top))
    if not found:
        raise InputError("The model's columns are all blank in this table.")
    cells = pd.concat(found).sort_values("chance", kind="stable").head(top)
    return Table(cells.reset_index(drop=True).astype({"row": "Int64"}), _SURPRISE_COLUMNS)


def _surprises_in_column(model: Model, table: Table, data: Encoded, position: int, top: int) -> pd.DataFrame:
    coder = model.coders[position]
    column = table.column(coder.column.name)
    rows = np.flatnonzero(table.recorded(column.name))
    values = table.rows[column.name].iloc[rows]
    prediction = model.predict_column(data[rows], position)
    chances = _tail_chances(prediction, data[rows, position], values, coder)
    worst = np.argsort(chances, kind="stable")[:top]
    expected = _rounded(_point_prediction(prediction, coder, column).iloc[worst], coder, column)
    return pd.DataFrame(
        {
            "row": rows[worst] + 1,
            "column": column.name,
            "value": as_text(values.iloc[worst], column).array,
            "expected": as_text(expected, column).array,
            "chance": chances[worst],
        }
    )


def cell_chances(model: Model, table: Table, name: str) -> np.ndarray:
    """The `chance` of `surprises` for each cell of one column, and 1 for a blank."""
    position, rows = model.position(name), np.flatnonzero(table.recorded(name))
    chances = np.ones(len(table))
    if len(rows):
        data = model.encode(table)[rows]
        prediction = model.predict_column(data, position)
        chances[rows] = _tail_chances(
            prediction, data[:, position], table.rows[name].iloc[rows], model.coders[position]
        )
    return chances


def _tail_chances(prediction: Prediction, cells: Encoded, values: pd.Series, coder: Coder) -> np.ndarray:
    if isinstance(coder.bins, LabelBins):
        return _label_tail_chances(prediction, cells, coder.bins)
    return _number_tail_chances(prediction, as_numbers(values), cells.codes, coder)


def _label_tail_chances(prediction: Prediction, cells: Encoded, bins: LabelBins) -> np.ndarray:
    """The chance of a label that is no likelier than each cell's. An unseen one counts as one more training row."""
    chances = prediction.chances.astype(float)
    own_chances = np.take_along_axis(chances, cells.codes[:, None], 1)
    tails = (chances * (chances <= own_chances)).sum(1)
    return np.where(cells.known, tails, 1 / (sum(bins.counts) + 1))


def _number_tail_chances(prediction: Prediction, numbers: np.ndarray, codes: np.ndarray, coder: Coder) -> np.ndarray:
    """Twice the chance of a number as far out as each cell's, on its side."""
    assert isinstance(coder.bins, NumberBins)
    chances = prediction.chances.astype(float)
    classes = np.arange(coder.size)
    at_most = (chances * (classes <= codes[:, None])).sum(1)
    at_least = (chances * (classes >= codes[:, None])).sum(1)
    tails = np.minimum(2 * np.minimum(at_most, at_least), 1)
    # The outer bins are open-ended, so a value far beyond the rest of its bin is marked down by its distance.
    medians = np.array([np.median(points) for points in coder.bins.points])
    distances = np.abs(numbers - medians[codes]) / (np.ptp(medians) or coder.scale)
    return tails / (1 + 10 * distances**2)


def surprises_in_batches(model: Model, batches: Iterable[Table], size: int, top: int, progress: Progress) -> Table:
    """`surprises` of a table that comes in batches, of `size` rows in all."""
    found = []
    rows_done = 0
    for batch in batches:
        batch_progress = part(progress, rows_done / size, (rows_done + len(batch)) / size)
        cells = surprises(model, batch, top, progress=batch_progress).rows
        found.append(cells.assign(row=cells["row"] + rows_done))
        rows_done += len(batch)
    return Table(pd.concat(found).nsmallest(top, "chance").reset_index(drop=True), _SURPRISE_COLUMNS)
