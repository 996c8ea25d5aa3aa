"""How a column of text or digits spells its dates, so that new ones can be spelled in the same way."""

import itertools
from contextlib import closing

import pandas as pd
import pyarrow as pa

from tabstudio.sources.database import connect
from tabstudio.table.sql import literal

_SAMPLE = 30
_ORDERS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%-d %-m %Y", "%-m %-d %Y", "%-m %-d %y")
_DAYS = (
    *(order.replace(" ", mark) for mark in "-/." for order in _ORDERS),
    *("%Y-%m", "%d %b %Y", "%-d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%-d %B %Y", "%b %-d, %Y", "%B %-d, %Y"),
)
_CLOCKS = ("%H:%M:%S", "%H:%M", "%H:%M:%S.%g", "%H:%M:%S.%f", "%H:%M:%S.%f0")
_TIMES = (
    "",
    *map("".join, itertools.product(" T", _CLOCKS, ("", "Z", "+00:00", "+00"))),
    *(" %-H:%M", " %-H:%M:%S", " %-I:%M %p", " %-I:%M:%S %p", " %I:%M %p", " %I:%M:%S %p"),
)


def find_layout(times: pd.Series, cells: pd.Series) -> str | None:
    """The layout for `strftime` that gives the most cells from their times, or else cells of their shape.

    Only the shape fits times that had a zone, as they are now in UTC.
    """
    pairs = pd.DataFrame({"time": times, "cell": cells}).dropna().drop_duplicates()
    sample = pa.table(pairs.iloc[:: len(pairs) // _SAMPLE + 1].reset_index(drop=True))
    layouts = [day + time for day in _DAYS for time in _TIMES]
    shape = r"regexp_replace(regexp_replace({}, '(:.*)-', '\1+'), '\d', '0', 'g')"
    with closing(connect()) as database:
        database.register("pairs", sample)
        best = database.execute(
            "SELECT layout FROM (SELECT *, strftime(time, layout) AS made FROM pairs, "
            "(SELECT unnest($1) AS layout, generate_subscripts($1, 1) AS place)) "
            f"WHERE {shape.format('made')} = {shape.format('cell')} GROUP BY layout, place "
            "ORDER BY count(*) FILTER (made = cell) DESC, count(*) FILTER (made[:4] = cell[:4]) DESC, place LIMIT 1",
            [layouts],
        ).fetchall()
    return best[0][0] if best else None


def spell(times: pd.Series, layout: str) -> pd.Series:
    """The times as text."""
    with closing(connect()) as database:
        database.register("times", pa.table({"time": times}))
        texts = database.sql(f"SELECT strftime(time, {literal(layout)}) FROM times").to_arrow_table()
    return pd.Series(texts.column(0), dtype="str")
