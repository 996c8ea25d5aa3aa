"""What the types of a Parquet file or a DataFrame say, and their cells as text do not."""

from collections.abc import Sequence
from dataclasses import replace

import pyarrow as pa

from tabstudio.sources.cells import LoadSummary
from tabstudio.table.kinds.clocks import Duration, TimeOfDay


def with_types(summary: LoadSummary, types: Sequence[pa.DataType]) -> LoadSummary:
    """With whether 01:30:00 is a time of day or a duration, and with each timestamp's zone."""
    kinds, zones = {}, {}
    for name, arrow_type in zip(summary.names, types):
        if pa.types.is_duration(arrow_type):
            kinds[name] = Duration.name
        elif pa.types.is_time(arrow_type):
            kinds[name] = TimeOfDay.name
        elif pa.types.is_timestamp(arrow_type) and arrow_type.tz:
            zones[name] = arrow_type.tz
    return replace(summary, kinds=kinds, zones=zones)
