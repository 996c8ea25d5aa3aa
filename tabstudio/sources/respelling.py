"""Write new values as the other cells of their column are written, so that the file is still read in one way."""

import re
from collections import Counter
from contextlib import closing
from typing import TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from tabstudio.sources.as_written import WrittenBatch
from tabstudio.sources.loading import LoadedTable, from_arrow
from tabstudio.table.columns import Column, as_text
from tabstudio.table.kinds.base import as_numbers
from tabstudio.table.table import Table

T = TypeVar("T")
_EXAMPLES = 2_000
_AMOUNT = re.compile(r"(?P<before>[^-−+(\d.,]*)\d[\d.,'’ \u00a0\u202f]*(?<=\d)(?P<after>[^-)\d.,]*)")
_TOKEN = re.compile(r"\d+|[^\W\d]+|.")
_DIRECTIVES = ("%Y", "%y", "%m", "%d", "%H", "%I", "%M", "%S", "%b", "%B", "%a", "%A", "%p")


def with_fills(loaded: LoadedTable, batch: WrittenBatch, full: Table, filled: pd.DataFrame) -> WrittenBatch:
    """The batch with the values of `full` in the cells that are `filled`, and every other cell as it was."""
    cells = batch.cells.copy()
    for column in batch.table.columns:
        name, is_filled = column.name, filled[column.name]
        if is_filled.any():
            is_recorded = batch.table.recorded(name)
            examples = batch.table.rows[name][is_recorded], batch.cells[name][is_recorded]
            cells.loc[is_filled, name] = _spelled(loaded, column, full.rows[name][is_filled], *examples)
    return WrittenBatch(full.select(batch.table.columns), cells, batch.is_unreadable)


def _spelled(loaded: LoadedTable, column: Column, values: pd.Series, known: pd.Series, cells: pd.Series) -> pd.Series:
    """`known` are values that the file writes as `cells`. What would not be read back is written plainly."""
    plain = as_text(values, column, as_read=True)
    if not column.is_ordered:
        usual = pd.DataFrame({"value": known, "cell": cells}).value_counts().reset_index().drop_duplicates("value")
        return values.map(usual.set_index("value")["cell"]).fillna(plain).astype("str")
    examples = np.unique(np.linspace(0, len(known) - 1, min(len(known), _EXAMPLES)).astype(int))
    known, cells = known.iloc[examples], cells.iloc[examples].str.strip()
    if column.is_number:
        imitated = _as_amounts(plain, column, cells)
    elif column.is_time and len(known):
        imitated = _as_dates(values, known, cells)
    else:
        return plain
    is_faithful = as_numbers(_read_back(loaded, column, imitated)) == as_numbers(values)
    return imitated.where(is_faithful, plain)


def _read_back(loaded: LoadedTable, column: Column, texts: pd.Series) -> pd.Series:
    with closing(loaded.database.cursor()) as cursor:
        values = cursor.from_arrow(pa.table({"cell": pa.array(texts, pa.string())})).project(
            loaded.typed(column, "cell")
        )
        return from_arrow(values.to_arrow_table(), (column,)).rows[column.name]


def _as_amounts(plain: pd.Series, column: Column, cells: pd.Series) -> pd.Series:
    """With the column's decimal and thousands marks, its decimals, and its usual sign of a currency or a share."""
    point = "," if column.spelling.decimal == "comma" else "."
    amounts = filter(None, map(_AMOUNT.fullmatch, cells))
    before, after = _commonest(Counter((amount["before"], amount["after"]) for amount in amounts), ("", ""))
    thousands = _commonest(Counter(re.findall(rf"\d([^\d{point}eE\n])\d{{3}}", "\n".join(cells))), "")

    def spelled(text: str) -> str:
        whole, _, fraction = text.removeprefix("-").partition(".")
        fraction = fraction.ljust(column.spelling.places or 0, "0")
        digits = re.sub(r"(?<=\d)(?=(\d{3})+$)", thousands, whole) + (point + fraction if fraction else "")
        return f"{'-' if text.startswith('-') else ''}{before}{digits}{after}"

    return plain.map(spelled).astype("str")


def _commonest(counts: Counter[T], default: T) -> T:
    return max(counts, key=counts.__getitem__, default=default)


def _as_dates(values: pd.Series, known: pd.Series, cells: pd.Series) -> pd.Series:
    """Each piece of the usual cell is the part of a date that it is in all the examples, or else stays as it is."""
    tokens = cells.map(_TOKEN.findall)
    is_usual = tokens.map(len) == tokens.map(len).mode()[0]
    forms = list(zip(*map(_forms, (known[is_usual], values))))
    texts = pd.Series("", values.index, "str")
    for pieces in zip(*tokens[is_usual]):
        place = next((place for place, (example, _) in enumerate(forms) if tuple(example) == pieces), None)
        texts += pieces[0] if place is None else forms.pop(place)[1]
    return texts


def _forms(times: pd.Series) -> list[pd.Series]:
    """Every way of writing one part of each time."""
    padded = [times.dt.strftime(directive) for directive in _DIRECTIVES]
    return [*padded, *(form.str.removeprefix("0") for form in padded), *(form.str.upper() for form in padded)]
