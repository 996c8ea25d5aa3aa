"""How a synthesis under differential privacy reads its table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from tabstudio.progress import Progress
from tabstudio.rules.ruleset import Rules
from tabstudio.sources.loading import LoadedTable
from tabstudio.synthesis.request import check_request
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.synthesis.synthesizer import Synthesizer
from tabstudio.table.columns import Column, find_column
from tabstudio.table.roles.guessing import with_roles
from tabstudio.tasks.base import Context
from tabstudio.tasks.inputs import TableInput

UNSAID = "What the reader did with the file is outside the guarantee, so it is not said here. `inspect` shows it."
SPENT_ANEW = "Each new fit of this table spends its epsilon again. Keep this one with --save to draw from it for free."


def open_quietly(context: Context[Any], table: TableInput, like: Sequence[Column] = ()) -> LoadedTable:
    """Without the reader's remarks, and with each label in its own case, as one row can decide which is commonest."""
    loaded = context.resources.enter_context(table.open(like))
    columns = tuple(replace(column, spelling=replace(column.spelling, merged={})) for column in loaded.schema.columns)
    return replace(loaded, schema=replace(loaded.schema, columns=columns))


def fit_loaded(
    loaded: LoadedTable, fitting: Fitting, drawing: Drawing, rules: Rules | None, progress: Progress
) -> Synthesizer:
    """On all rows. A request that cannot be met is refused before anything is spent."""
    from tabstudio.synthesis.private.fitting import fit_privately  # here, as only this needs OpenDP

    columns = with_roles(loaded.learning_rows()).columns
    check_request([column for column in columns if column.included], drawing, None)
    return fit_privately(columns, lambda name: loaded.table([find_column(columns, name)]), fitting, rules, progress)
