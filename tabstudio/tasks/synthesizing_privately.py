"""How a synthesis under differential privacy reads its table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tabstudio.progress import Progress
from tabstudio.rules.ruleset import Rules
from tabstudio.sources.loading import LoadedTable
from tabstudio.sources.schema import Schema
from tabstudio.synthesis.request import check_request
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.synthesis.synthesizer import Synthesizer
from tabstudio.table.columns import Column, find_column
from tabstudio.table.kinds.digit_dates import layout_of
from tabstudio.table.roles.guessing import with_roles
from tabstudio.table.spelling import Spelling
from tabstudio.table.table import Table
from tabstudio.tasks.base import Context
from tabstudio.tasks.inputs import TableInput

UNSAID = "What the reader did with the file is outside the guarantee, so it is not said here. `inspect` shows it."
SPENT_ANEW = "Each new fit of this table spends its epsilon again. Keep this one with --save to draw from it for free."


def open_quietly(context: Context[Any], table: TableInput, like: Sequence[Column] = ()) -> LoadedTable:
    """Without the reader's remarks, and so that one row has no say in how the others are read."""
    loaded = context.resources.enter_context(table.open(like))
    schema = loaded.schema
    columns = tuple(replace(column, spelling=_fixed_spelling(column, schema)) for column in schema.columns)
    plain = tuple(column.name for column in columns if column.name in schema.plain and column in schema.columns)
    return replace(loaded, schema=replace(schema, columns=columns, plain=plain))


def _fixed_spelling(column: Column, schema: Schema) -> Spelling:
    """Each label keeps its own case. Where the analyst has stated the kind, no cell overrules a reading option."""
    spelling, reading = replace(column.spelling, merged={}), schema.reading
    if column.name not in schema.corrected:
        return spelling
    if not column.is_ordered:
        return Spelling() if reading.exact_text else spelling
    if column.is_number:
        return replace(spelling, decimal=reading.decimal or spelling.decimal)
    if column.is_time:
        return spelling if layout_of(spelling) else replace(spelling, dates=reading.dates or spelling.dates)
    return replace(spelling, durations=reading.durations or spelling.durations) if not column.is_moment else spelling


def fit_loaded(
    loaded: LoadedTable, fitting: Fitting, drawing: Drawing, rules: Rules | None, progress: Progress
) -> Synthesizer:
    """On all rows. A request that cannot be met is refused before anything is spent."""
    from tabstudio.synthesis.private.fitting import fit_privately  # here, as only this needs OpenDP

    columns = with_roles(loaded.learning_rows()).columns
    check_request([column for column in columns if column.included], drawing, None)

    def fetch(names: list[str]) -> Table:
        return loaded.table([find_column(columns, name) for name in names])

    return fit_privately(columns, fetch, fitting, rules, progress)
