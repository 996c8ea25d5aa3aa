"""Store the columns of a Parquet file or a DataFrame, with what their types say and their cells as text do not."""

from collections.abc import Mapping
from dataclasses import replace

import duckdb
import pyarrow as pa

from tabstudio.sources.cells import LoadSummary, store_relation
from tabstudio.sources.database import Database
from tabstudio.table.kinds.clocks import Duration, TimeOfDay

_TO_MICROSECONDS = {"s": "* 1000000", "ms": "* 1000", "us": "", "ns": "// 1000"}


def store_typed(database: Database, relation: duckdb.DuckDBPyRelation, fields: Mapping[int, pa.Field]) -> LoadSummary:
    """Create `cells` from the columns at these positions. 01:30:00 may be a time of day or a duration, so say which."""
    values = (f"{_value_sql(relation, position, field.type)} AS c{position}" for position, field in fields.items())
    relation = relation.project(", ".join(values))
    summary = store_relation(database, relation, [field.name for field in fields.values()])
    kinds, zones = {}, {}
    for name, sql_type, field in zip(summary.names, map(str, relation.types), fields.values()):
        if sql_type == "INTERVAL" or pa.types.is_duration(field.type):
            kinds[name] = Duration.name
        elif pa.types.is_time(field.type):
            kinds[name] = TimeOfDay.name
        elif pa.types.is_timestamp(field.type) and field.type.tz:
            zones[name] = field.type.tz
    return replace(summary, kinds=kinds, zones=zones)


def _value_sql(relation: duckdb.DuckDBPyRelation, position: int, arrow_type: pa.DataType) -> str:
    """A duration goes in hours, never in days. Of one in a Parquet file, DuckDB sees only the count of its unit."""
    value, sql_type = f"#{position + 1}", str(relation.types[position])
    if sql_type == "INTERVAL":
        return f"to_microseconds(epoch_us({value}))"
    if sql_type == "BIGINT" and pa.types.is_duration(arrow_type):
        return f"to_microseconds({value} {_TO_MICROSECONDS[arrow_type.unit]})"
    return value
