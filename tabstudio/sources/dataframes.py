"""pandas DataFrames."""

import pandas as pd
import pyarrow as pa

from tabstudio.errors import InputError
from tabstudio.sources.base import Origin, Source
from tabstudio.sources.cells import LoadSummary
from tabstudio.sources.database import Database
from tabstudio.sources.reading import Reading
from tabstudio.sources.typed import store_typed


class DataFrames(Source[pd.DataFrame]):
    """Their values are stored as text like a file's, so their kinds are decided in the same way."""

    def recognises(self, origin: Origin) -> bool:
        return isinstance(origin, pd.DataFrame)

    def load(self, database: Database, origin: pd.DataFrame, reading: Reading) -> LoadSummary:
        if origin.columns.empty:
            raise InputError("The DataFrame has no columns.")
        # pandas spells objects and booleans: DuckDB would guess one type for the former, and write True as true.
        as_text = {str(position): "str" for position, dtype in enumerate(origin.dtypes) if dtype.kind in "Ob"}
        numbered = origin.set_axis([str(position) for position in range(origin.shape[1])], axis=1)
        fields = [pa.field(str(name), _arrow_type(values)) for name, values in origin.items()]
        return store_typed(database, database.from_df(numbered.astype(as_text)), dict(enumerate(fields)))


def _arrow_type(values: pd.Series) -> pa.DataType:
    """Going by the first value, as a column of objects may hold anything."""
    try:
        return pa.array(values.dropna().head(1)).type
    except (pa.ArrowException, OverflowError):
        return pa.null()
