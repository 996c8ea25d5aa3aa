"""The columns that can say when a row happened."""

import numpy as np

from tabstudio.table.columns import Column
from tabstudio.table.roles import vocabulary
from tabstudio.table.roles.headings import Heading
from tabstudio.table.table import Table

_FILLED = 0.95  # of the rows


def time_names(table: Table) -> list[str]:
    """Dates and timestamps, and then whole numbers that count years, days or steps. Nearly every row has a value."""
    usable = (column for column in table.columns if column.role in (None, "plain") and column.is_ordered)
    times = [column for column in usable if column.is_time or _counts_periods(table, column)]
    times = [column for column in times if table.recorded(column.name).mean() >= _FILLED]
    return [c.name for c in sorted(times, key=lambda column: not column.is_time) if table.rows[c.name].nunique() > 2]


def _counts_periods(table: Table, column: Column) -> bool:
    heading = Heading(column.name)
    words = [word for word in heading.words if word not in vocabulary.MARKERS]
    is_named = bool(words) and words[-1] in vocabulary.PERIODS and not heading.says(r"\b(?:per|of|a)\b")
    if not is_named or not column.is_number or column.type.time_scale or heading.says(vocabulary.PAST):
        return False
    return not np.nansum(table.numbers(column.name) % 1)
