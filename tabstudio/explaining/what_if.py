"""Change some columns in a group of rows, and predict before and after."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.explaining.changes import Change, parse_changes
from tabstudio.explaining.effect import Effect
from tabstudio.explaining.listing import naming_columns, side_by_side
from tabstudio.explaining.novelty import why_unlike
from tabstudio.explaining.outcome import Outcome
from tabstudio.explaining.settings import Scenario
from tabstudio.model.inference import predict
from tabstudio.model.model import Model
from tabstudio.table.bins import UNKNOWN, LabelBins
from tabstudio.table.columns import Column, from_numbers
from tabstudio.table.conditions import meets, parse_condition
from tabstudio.table.extremes import mean_and_deviation
from tabstudio.table.table import Table
from tabstudio.wording import listed


def what_if(
    model: Model, table: Table, places: np.ndarray, scenario: Scenario, outcome: Outcome, cutoff: float | None
) -> tuple[Effect, Table]:
    """The effect, and a line for each row of the group. `places` are the positions of the rows in their file."""
    outcome.require_label("A what-if")
    changes = parse_changes(scenario, table.columns)
    for change in changes:
        _check(model, change, outcome)
    conditions = [parse_condition(text, table.columns) for text in scenario.where]
    is_in_group = meets(table, conditions)
    if not is_in_group.any():
        raise InputError(f"No row meets {' and '.join(map(str, conditions))}.")
    before = after = table.where(is_in_group)
    for change in changes:
        after = change.applied(after)

    target, changed = outcome.target.name, [change.column.name for change in changes]
    was, now = (outcome.values(predict(model, rows, target).rows) for rows in (before, after))
    why = why_unlike(model, table, before, after, changed, target)
    effect = Effect(
        outcome=outcome,
        changes=[change.words for change in changes],
        conditions=list(map(str, conditions)),
        rows=len(before),
        before=mean_and_deviation(was)[0],
        after=mean_and_deviation(now)[0],
        change=mean_and_deviation(outcome.changes(now - was))[0],
        flagged=None if cutoff is None else (int((was >= cutoff).sum()), int((now >= cutoff).sum())),
        unlike={words: int(count) for words, count in why.value_counts().items()},
    )
    figures = _figures(places[is_in_group], was, now, why, outcome)
    names = before.select(map(table.column, naming_columns(table)))
    return effect, side_by_side(figures, names, _cells(before, after, changed))[0]


def _check(model: Model, change: Change, outcome: Outcome) -> None:
    """Refuse a change that the model would not notice."""
    name = change.column.name
    if name == outcome.target.name:
        raise InputError(f'"{name}" is the column to predict. Change another.')
    bins = model.coders[model.position(name)].bins
    if (
        isinstance(bins, LabelBins)
        and change.column.is_label
        and bins.positions(pd.Series([change.value]))[0] == UNKNOWN
    ):
        raise InputError(f'The model never saw "{change.value}" in "{name}". It knows {listed(bins.labels, 12)}.')


def _figures(places: np.ndarray, was: np.ndarray, now: np.ndarray, why: pd.Series, outcome: Outcome) -> Table:
    values = {
        "row": pd.Series(places + 1, dtype="Int64"),
        "before": from_numbers(was, outcome.column),
        "after": from_numbers(now, outcome.column),
        "change": outcome.changes(now - was),
        "unlike_real_rows": why,
    }
    predictions = (replace(outcome.column, name=name) for name in ("before", "after"))
    columns = (
        Column("row", "whole number"),
        *predictions,
        Column("change", "number"),
        Column("unlike_real_rows", "text"),
    )
    return Table(pd.DataFrame(values), columns)


def _cells(before: Table, after: Table, names: Sequence[str]) -> Table:
    """Each changed column as it was and as it is."""
    cells = Table(before.rows[[]], ())
    for name in names:
        for when, table in (("before", before), ("after", after)):
            cells = cells.with_column(replace(table.column(name), name=f"{name} {when}"), table.rows[name])
    return cells
