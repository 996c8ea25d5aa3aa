"""The SQL type and the cells that each column is written with."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pandas as pd

from tabstudio.sources.databases.base import Delivery
from tabstudio.sources.sql.base import SqlDatabase
from tabstudio.sources.sql.catalog import CALENDAR_SORTS, Field, Sort, SqlType
from tabstudio.sources.sql.spelling import find_layout, spell
from tabstudio.sources.sql.values import BOOLEANS
from tabstudio.table.columns import Column
from tabstudio.table.kinds.digit_dates import layout_of
from tabstudio.table.sql import PLAIN_NUMBER
from tabstudio.table.table import Table
from tabstudio.wording import counted

_MOMENT = r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[-+]\d\d(:\d\d)?)?)?( BC)?|-?infinity"
_NUMBER = rf"{PLAIN_NUMBER}|(?i:-?inf(inity)?|nan)"
_PATTERNS: dict[Sort, str] = {
    "integer": r"0|-?[1-9]\d*",
    "decimal": _NUMBER,
    "float": _NUMBER,
    "boolean": f"(?i:{'|'.join(BOOLEANS)})",
    "uuid": r"(?i:[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12})",
    "time": r"\d\d?:\d\d(:\d\d(\.\d+)?)?",
    "interval": r"-?\d+:\d\d(:\d\d(\.\d+)?)?",
    "date": r"\d{4}-\d\d-\d\d( BC)?|-?infinity",
    "timestamp": _MOMENT,
    "zoned timestamp": _MOMENT,
}
_TEXT = SqlType("text")


@dataclass(frozen=True)
class Written:
    """A column on its way into a database."""

    field: Field
    texts: pd.Series
    notes: tuple[str, ...] = ()


def written_column(delivery: Delivery, table_name: str, name: str, database: SqlDatabase, is_key: bool) -> Written:
    """In its declared type. Cells that this cannot hold are cut if they are mere text, or else get another type."""
    table, real = delivery.tables[table_name], delivery.like.tables.get(table_name)
    definition = delivery.like.definitions.get(table_name)
    field = next((field for field in definition.fields if field.name == name), None) if definition else None
    if field is None or real is None:
        return Written(Field(name, _type_for(table.column(name), table.texts(name))), table.texts(name))

    declared, title = field.type, f'"{table_name}"."{name}"'
    is_native = declared.dialect == database.dialect
    real_cells = delivery.like.cells.get(table_name, {}).get(name, real.texts(name))
    keeps_spelling = is_native or declared.sort not in (*CALENDAR_SORTS, "time", "interval")
    if not keeps_spelling:
        texts = real_cells = table.texts(name)
    elif table_name in delivery.links.lookups and table.rows[name].equals(real.rows[name]):
        texts = real_cells
    else:
        texts = _spelled_like(table, real, name, real_cells, declared)
    if field.is_required and declared.sort in ("text", "binary") and not is_key:
        texts = texts.fillna("")  # which was read as a blank

    needed = _type_for(table.column(name), texts)
    if declared.sort == "any":
        sort = needed.sort if needed.sort in ("integer", "float") else "text"
        return Written(replace(field, type=replace(declared, sort=sort) if is_native else needed), texts)
    if declared.sort == "other" and not is_native:
        return Written(replace(field, type=replace(needed, sizes=())), texts)
    if fits(declared, texts, database) or (is_native and not fits(declared, real_cells, database)):
        return Written(field, texts)  # the real cells show that the database does not mind
    if declared.sort == "text" and not is_key and fits(declared, real_cells, database):
        (length,) = declared.sizes
        count = counted(int((texts.str.len() > length).sum()), "value")
        return Written(field, texts.str[:length], (f"Cut {count} of {title} to its {length} characters.",))
    note = f"Wrote {title} as {database.type_sql(needed)}, as {declared.declared} does not hold all of its values."
    return Written(replace(field, type=needed), texts, (note,))


def _spelled_like(table: Table, real: Table, name: str, real_cells: pd.Series, declared: SqlType) -> pd.Series:
    column = table.column(name)
    if column.is_time and real.column(name).is_time and not real_cells.equals(real.texts(name)):
        layout = layout_of(real.column(name).spelling) or find_layout(real.rows[name], real_cells)
        if layout:
            (texts,) = spell(table.rows[name], [layout])
            return texts.str.lstrip("0") if declared.sort == "integer" else texts
    return table.texts(name, as_read=declared.sort in ("text", "any"))


def fits(sql_type: SqlType, texts: pd.Series, database: SqlDatabase | None = None) -> bool:
    """Whether the type holds every cell."""
    cells = texts.dropna().drop_duplicates()
    if cells.empty:
        return True
    if sql_type.sort == "other":
        return database is not None and database.accepts(sql_type, cells)
    if sql_type.sort in _PATTERNS and not cells.str.fullmatch(_PATTERNS[sql_type.sort]).all():
        return False
    if not sql_type.sizes:
        return True
    size, places, *_ = (*sql_type.sizes, 0)
    if sql_type.sort == "text":
        return bool(cells.str.len().max() <= size)
    if sql_type.sort == "decimal":
        return not (cells.astype(float).abs().round(places) >= 10.0 ** (size - places)).any()
    numbers = [int(cell) for cell in cells]
    low, high = database.integer_range(sql_type) if database else (-(2 ** (size - 1)), 2 ** (size - 1))
    return low <= min(numbers) and max(numbers) < high


def _type_for(column: Column, texts: pd.Series) -> SqlType:
    """The plainest type that holds the cells and suits the kind. Ids and codes in digits are integers."""
    arrow_type = str(column.type.to_arrow(column.type.blanks(0), column.spelling).type)
    sorts: dict[str, tuple[Sort, ...]] = {
        "date": ("date",),
        "timestamp.*tz": ("zoned timestamp",),
        "timestamp": ("timestamp",),
        "time": ("time",),
        "duration": ("interval",),
        "bool": ("boolean",),
        "double": ("float",) if column.is_number else ("integer", "float"),
        "": ("integer",) if texts.notna().any() or column.is_number else (),
    }
    possible = next(sorts[pattern] for pattern in sorts if re.match(pattern, arrow_type))
    types = (SqlType(sort, (64,) if sort == "integer" else ()) for sort in possible)
    return next((sql_type for sql_type in types if fits(sql_type, texts)), _TEXT)


def in_one_type(columns: Sequence[Written], database: SqlDatabase) -> list[Written]:
    """Columns that links join, the parent first, in types that can be compared."""
    types = [column.field.type for column in columns]
    if all(kind.dialect == database.dialect for kind in types) or len(set(map(database.type_sql, types))) == 1:
        return list(columns)
    texts = pd.concat([column.texts for column in columns])
    possible = (*types, SqlType("integer", (64,)), _TEXT)
    common = next(kind for kind in possible if fits(kind, texts, database))
    return [replace(column, field=replace(column.field, type=common)) for column in columns]
