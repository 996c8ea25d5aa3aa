"""Between a driver's values and text cells."""

import datetime
import json
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import Any

from tabstudio.sources.sql.base import NewTable, rows_a_batch
from tabstudio.sources.sql.catalog import Sort, SqlType
from tabstudio.sources.workbooks import duration_text

BINARY = (bytes, bytearray, memoryview)
BOOLEANS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


def cell_text(value: object) -> str | None:
    """As a program would write it into a file. Bytes are a blank."""
    match value:
        case str() | None:
            return value
        case bytes() | bytearray() | memoryview():
            return None
        case bool():
            return str(value).lower()
        case Decimal():
            return f"{value:f}"
        case datetime.timedelta():
            return duration_text(value)
        case dict() | list():
            return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def _number(text: str) -> int | float | str:
    """SQLite lets any column hold any value, so what is no number stays as it is."""
    try:
        number = int(text)
        return number if -(2**63) <= number < 2**63 else text
    except ValueError:
        try:
            return float(text)
        except ValueError:
            return text


_CONVERSIONS: dict[Sort, Callable[[str], Any]] = {
    "integer": _number,
    "float": _number,
    "boolean": lambda text: BOOLEANS.get(text.lower(), text),
    "binary": str.encode,
}


def _conversion(sql_type: SqlType, dialect: str) -> Callable[[str], Any]:
    """A database takes back its own words for true and false, which in SQLite may be any."""
    is_own_boolean = sql_type.sort == "boolean" and sql_type.dialect == dialect
    return str if is_own_boolean else _CONVERSIONS.get(sql_type.sort, str)


def driver_rows(table: NewTable, dialect: str) -> Iterator[list[tuple[Any, ...]]]:
    """The rows in batches, as values for a driver. The database itself reads dates and decimals from their text."""
    fields = table.definition.fields
    conversions = [_conversion(field.type, dialect) for field in fields]
    size = rows_a_batch(len(fields))
    for start in range(0, len(table.cells), size):
        batch = table.cells.iloc[start : start + size]
        columns = [
            [convert(text) if isinstance(text, str) else None for text in texts.tolist()]
            for convert, (_, texts) in zip(conversions, batch.items())
        ]
        yield list(zip(*columns))
