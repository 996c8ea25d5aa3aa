"""How a column of text spells its dates, so that new ones can be spelled in the same way."""

import itertools
import re
from collections.abc import Sequence
from contextlib import closing

import pandas as pd
import pyarrow as pa

from tabstudio.sources.database import connect
from tabstudio.table.sql import literal

_SAMPLE = 50
_ORDERS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y")
_UNPADDED = tuple(order.replace("%d", "%-d").replace("%m", "%-m") for order in _ORDERS)
_DAYS = (
    *(order.replace(" ", mark) for order in _ORDERS + _UNPADDED for mark in "-/."),
    *("%d %b %Y", "%-d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%-d %B %Y", "%b %-d, %Y", "%B %-d, %Y"),
)
_CLOCKS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%g", "%H:%M:%S.%f", "%H:%M:%S.%f0")
_TIMES = (
    *map("".join, itertools.product(" T", _CLOCKS, ("", "Z", "+00:00", "+00"))),
    *(" %-H:%M", " %-H:%M:%S", " %-I:%M %p", " %-I:%M:%S %p", " %I:%M %p", " %I:%M:%S %p"),
)


def find_layout(times: pd.Series, cells: pd.Series) -> str | None:
    """The layout for `strftime` that gives the most cells from their times, or else the most cells of their shape.

    Only the shape fits times that had a zone, as they are now in UTC.
    """
    pairs = pd.DataFrame({"time": times, "cell": cells}).dropna().drop_duplicates()
    sample = pairs.iloc[:: len(pairs) // _SAMPLE + 1]
    real = sample["cell"].tolist()
    starts = [sum(map(str.startswith, real, days)) for days in spell(sample["time"], _DAYS)]
    day = _DAYS[starts.index(max(starts))]
    layouts = [day, *(day + time for time in _TIMES)]
    scores = [
        (sum(map(str.__eq__, real, made)), sum(_shape(a) == _shape(b) for a, b in zip(real, made)))
        for made in spell(sample["time"], layouts)
    ]
    return layouts[scores.index(max(scores))] if max(starts) and any(max(scores)) else None


def _shape(text: str) -> str:
    return re.sub(r"\d", "0", text).replace("+", "-")


def spell(times: pd.Series, layouts: Sequence[str]) -> list[pd.Series]:
    """The times as text, in each layout."""
    fields = ", ".join(f"strftime(time, {literal(layout)})" for layout in layouts)
    with closing(connect()) as database:
        texts = database.from_arrow(pa.table({"time": times})).project(fields).to_arrow_table()
    return [pd.Series(column, dtype="str") for column in texts.columns]
