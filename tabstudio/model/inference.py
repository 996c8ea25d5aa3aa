"""Predict a column, fill blanks, and find surprising cells."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.model.encoding import Coder, Encoded
from tabstudio.model.model import Answer, Model
from tabstudio.model.sampling import fill
from tabstudio.model.settings import Imputing
from tabstudio.progress import Progress, part, silent
from tabstudio.table.bins import LabelBins, NumberBins
from tabstudio.table.columns import Column, as_text, from_numbers
from tabstudio.table.kinds.base import as_numbers
from tabstudio.table.table import Table
from tabstudio.wording import unused_name

MAX_CHANCE_COLUMNS = 1_000


def likeliest(answer: Answer, coder: Coder, column: Column) -> pd.Series:
    """The likeliest label, or the expected number."""
    if isinstance(coder.bins, NumberBins):
        return from_numbers(answer.mean, column)
    firsts = np.unique(coder.bins.label_classes, return_index=True)[1]  # the most frequent label of each class
    shares = np.array(coder.bins.label_counts)[firsts] / np.maximum(coder.bins.counts, 1)
    return pd.Series(np.array(coder.bins.labels, object)[firsts][(answer.chances * shares).argmax(1)], dtype="str")


def quantile(answer: Answer, bins: NumberBins, share: float) -> np.ndarray:
    totals = answer.chances.cumsum(1)
    classes = np.minimum((totals < share).sum(1), bins.size - 1)
    rows = np.arange(len(classes))
    inside = 1 - (totals[rows, classes] - share) / np.maximum(answer.chances[rows, classes], 1e-9)
    return bins.within(classes, np.clip(inside, 0, 1))


def predict(model: Model, table: Table, target: str | None = None) -> Table:
    """`prediction`, with `p_<label>` for labels, or the 90% interval `low` and `high` for numbers."""
    if (target := target or model.info.target) is None:
        raise InputError("Name the column to predict with --target.")
    position = model.position(target)
    coder = model.coders[position]
    answer = model.ask_column(model.encode(table), position)
    column = Column("prediction", "number" if coder.column.is_number else coder.column.kind)
    values = {"prediction": likeliest(answer, coder, column)}
    if isinstance(coder.bins, LabelBins):
        chances = coder.bins.label_chances(answer.chances)[:, :MAX_CHANCE_COLUMNS].astype(float)
        chances /= chances.sum(1, keepdims=True) if len(coder.bins.labels) <= MAX_CHANCE_COLUMNS else 1
        values |= {
            f"p_{label}": pd.Series(chances[:, n])
            for label, n in sorted(zip(coder.bins.labels, range(chances.shape[1])))
        }
        return Table(pd.DataFrame(values), (column, *(Column(name, "number") for name in list(values)[1:])))
    values |= {
        name: from_numbers(quantile(answer, coder.bins, q), column) for name, q in (("low", 0.05), ("high", 0.95))
    }
    return Table(pd.DataFrame(values), tuple(Column(name, column.kind) for name in values))


@dataclass(frozen=True)
class Imputed:
    table: Table
    filled: pd.DataFrame  # True where a blank was filled


def impute(model: Model, table: Table, settings: Imputing | None = None) -> Imputed:
    """Fill the blanks of the columns that the model learned. Recorded cells stay as they are."""
    settings, data = settings or Imputing(), model.encode(table)
    blank = (
        data.known & (data.codes == [coder.size for coder in model.coders]) & [any(c.bins.counts) for c in model.coders]
    )
    if settings.draw:
        order = np.argsort([coder.size for coder in model.coders], kind="stable").tolist()
        guesses = fill(model, data, blank, np.random.default_rng(settings.seed), order, blanks=False)
    else:
        rows = blank.any(1)
        guesses = {
            n: likeliest(answer, model.coders[n], table.column(model.names[n])).set_axis(np.flatnonzero(blank[:, n]))
            for n, answer in model.ask(data[rows], blank[rows], blank[rows]).items()
        }
    filled = pd.DataFrame(False, table.rows.index, table.names)
    for position, values in guesses.items():
        column, coder = table.column(model.names[position]), model.coders[position]
        if column.is_ordered:
            values = from_numbers(_tidy(as_numbers(values), coder), column)
        merged = table.rows[column.name].copy()
        merged.iloc[np.flatnonzero(blank[:, position])] = values.array
        table, filled[column.name] = table.with_column(column, merged), blank[:, position]
    if settings.mark:
        names = np.array(filled.columns, object)
        marks = pd.Series(["; ".join(names[row]) or None for row in filled.to_numpy()], dtype="str")
        table = table.with_column(Column(unused_name("filled", table.names), "text"), marks)
    return Imputed(table, filled)


def impute_batches(model: Model, batches: Iterable[Table], settings: Imputing) -> Iterator[Imputed]:
    for number, batch in enumerate(batches):
        yield impute(model, batch, replace(settings, seed=(settings.seed + number) % 2**31))


def _tidy(numbers: np.ndarray, coder: Coder) -> np.ndarray:
    """No more decimals than the file had, or than the column's spread makes meaningful."""
    places = 0 if coder.column.is_time else coder.column.spelling.places or 3 - int(np.floor(np.log10(coder.scale)))
    return numbers.round(max(places, 0))


def surprises(model: Model, table: Table, top: int = 100, *, progress: Progress = silent) -> Table:
    """The recorded cells that are least likely given the rest of their row.

    `chance` is how likely the model finds a value as unlikely as this one; for a number, as far out on its side.
    """
    data, found = model.encode(table), []
    for position, coder in enumerate(model.coders):
        progress(position / len(model.coders), "Hiding each cell in turn")
        name = coder.column.name
        if name not in table or not len(rows := np.flatnonzero(table.rows[name].notna())):
            continue
        answer, column = model.ask_column(data[rows], position), table.column(name)
        chances = _tail_chances(answer, data[rows, position], coder, table.rows[name].iloc[rows])
        worst = np.argsort(chances, kind="stable")[:top]
        expected = likeliest(answer, coder, column).iloc[worst]
        if column.is_ordered:
            expected = from_numbers(_tidy(as_numbers(expected), coder), column)
        value, expected = (as_text(side, column).array for side in (table.rows[name].iloc[rows[worst]], expected))
        found.append(
            pd.DataFrame(
                {"row": rows[worst] + 1, "column": name, "value": value, "expected": expected, "chance": chances[worst]}
            )
        )
    if not found:
        raise InputError("The model's columns are all blank in this table.")
    cells = (
        pd.concat(found).sort_values("chance", kind="stable").head(top).reset_index(drop=True).astype({"row": "Int64"})
    )
    texts = (Column(name, "text") for name in ("column", "value", "expected"))
    return Table(cells, (Column("row", "whole number"), *texts, Column("chance", "number")))


def surprises_in_batches(model: Model, batches: Iterable[Table], size: int, top: int, progress: Progress) -> Table:
    """Of `size` rows in all."""
    cells, done = list[pd.DataFrame](), 0
    for batch in batches:
        found = surprises(model, batch, top, progress=part(progress, done / size, (done + len(batch)) / size))
        cells.append(found.rows.assign(row=found.rows["row"] + done))
        done += len(batch)
    return Table(pd.concat(cells).nsmallest(top, "chance").reset_index(drop=True), found.columns)


def _tail_chances(answer: Answer, cells: Encoded, coder: Coder, values: pd.Series) -> np.ndarray:
    chances, codes = answer.chances.astype(float), cells.codes[:, None]
    if isinstance(coder.bins, LabelBins):
        tail = (chances * (chances <= np.take_along_axis(chances, codes, 1))).sum(1)
        return np.where(cells.known, tail, 1 / (sum(coder.bins.counts) + 1))
    classes = np.arange(coder.size)
    tail = 2 * np.minimum((chances * (classes <= codes)).sum(1), (chances * (classes >= codes)).sum(1))
    # The outer bins are open-ended, so a value far beyond the rest of its bin is marked down by its distance.
    middles = np.array([np.median(points) for points in coder.bins.points])
    beyond = np.abs(as_numbers(values) - middles[cells.codes]) / (np.ptp(middles) or coder.scale)
    return np.minimum(tail, 1) / (1 + 10 * beyond**2)
