"""What the other rows of a table say about an open cell."""

import numpy as np
import pandas as pd

from tabstudio.rules.base import Ordering
from tabstudio.table.table import Table


def between_neighbours(table: Table, name: str, ordering: Ordering, is_open: np.ndarray) -> pd.Series:
    """The column with its open cells in order: at least each earlier value, and at most the next closed one."""
    by = ordering.by if name == ordering.column else ordering.column
    sign = -1 if ordering.falling else 1
    rows = pd.DataFrame({"value": sign * table.numbers(name)})
    rows["closed"] = rows["value"].mask(is_open)
    rows["group"] = table.values(ordering.within) if ordering.within else 0
    rows["by"] = table.numbers(by) if by else rows.index
    rows = rows.dropna(subset=["value", "group", "by"]).sort_values(["by", "value"])
    ceiling = rows.groupby("group")["closed"].bfill()
    in_order = rows["value"].clip(upper=ceiling).groupby(rows["group"]).cummax()
    return sign * in_order.reindex(table.rows.index)


def from_rows_alike(table: Table, name: str, alike_in: list[str], is_open: np.ndarray, wanted: np.ndarray) -> pd.Series:
    """For each `wanted` row, a closed value of the rows that share its cells in `alike_in`, if there is one.

    It is the nearest to the row's own, or of labels, the commonest.
    """
    values = table.values(name)
    is_ordered = table.column(name).is_ordered
    places = values if is_ordered else values.map(values.value_counts()).astype(float).mask(is_open, len(table))
    codes = pd.DataFrame({number: pd.factorize(table.rows[other])[0] for number, other in enumerate(alike_in)})
    cells = codes.assign(place=places, row=codes.index).sort_values("place")
    donors = cells[(~is_open & values.notna())[cells.index]]
    takers = cells[wanted[cells.index]]
    chosen = pd.Series(-1, codes.index)
    for is_recorded, rows in takers.groupby([takers[number] >= 0 for number in codes]):
        if shared := list(codes.columns[list(is_recorded)]):
            pairs = pd.merge_asof(rows, donors, on="place", by=shared, direction="nearest", suffixes=("", " lent"))
            chosen[pairs["row"]] = pairs["row lent"].fillna(-1).to_numpy(int)
    return values.reindex(chosen).reset_index(drop=True)
