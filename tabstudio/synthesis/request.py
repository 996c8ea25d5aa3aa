"""Which rows are asked for: how many, under what conditions, in what shares, and around which given cells."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from tabstudio.errors import InputError
from tabstudio.rules.limits import Limits
from tabstudio.rules.ruleset import limits_of
from tabstudio.synthesis.settings import Drawing
from tabstudio.synthesis.synthesizer import Synthesizer
from tabstudio.table.bins.labels import LabelBins
from tabstudio.table.columns import Column, find_column
from tabstudio.table.conditions import Condition, parse_condition
from tabstudio.table.table import Table


@dataclass(frozen=True)
class RowRequest:
    """The settings of a drawing, checked against a synthesizer."""

    total: int
    conditions: list[Condition]
    quotas: list[list[Condition]]  # row n meets the conditions at n modulo their number
    balanced: str | None
    given: Table | None  # with every column, blank where a cell is open
    limits: Limits

    @classmethod
    def of(cls, synthesizer: Synthesizer, settings: Drawing, partial: Table | None) -> "RowRequest":
        """Raises if the rows cannot be drawn."""
        info = synthesizer.info
        check_request(synthesizer.columns, settings, partial)
        conditions = [parse_condition(text, synthesizer.columns) for text in settings.where]
        for condition in conditions:
            if condition.column.name in info.plan.made_up_names:
                raise InputError(
                    f'"{condition.column.name}" gets made-up values, so it cannot be in a condition. If its values are '
                    "no secret, set its role to plain."
                )
        limits = limits_of(synthesizer.rules.enabled, synthesizer.blank_table(0), conditions)
        given = None if partial is None else _widened(partial, synthesizer)
        total = settings.rows or (len(given) if given else info.size)
        if settings.balance is None:
            return cls(total, conditions, [conditions], None, given, limits)
        column = find_column(synthesizer.columns, settings.balance)
        values = _values_to_balance(column, synthesizer, limits, conditions)
        quotas = [[*conditions, Condition(column, "=", value)] for value in values]
        return cls(total, conditions, quotas, column.name, given, limits)


def check_request(columns: Sequence[Column], settings: Drawing, partial: Table | None) -> None:
    """Refuse what no synthesizer of these columns could draw, which can be known before one is fitted."""
    for text in settings.where:
        parse_condition(text, columns)
    if settings.balance is not None:
        find_column(columns, settings.balance)
    if partial is not None:
        for name in partial.names:
            find_column(columns, name)
        if settings.rows not in (None, len(partial)) or settings.balance:
            raise InputError("A partial table sets the rows itself. Leave out --rows and --balance.")


def _widened(partial: Table, synthesizer: Synthesizer) -> Table:
    given = synthesizer.blank_table(len(partial))
    for name in partial.names:
        given = given.put(given.column(name).name, partial.values(name), partial.recorded(name))
    return given


def _values_to_balance(
    column: Column, synthesizer: Synthesizer, limits: Limits, conditions: Sequence[Condition]
) -> list[str]:
    """The column's labels that the conditions allow, or its few numbers."""
    bins = synthesizer.info.marginals.get(column.name)
    if isinstance(bins, LabelBins):
        values = bins.labels
    elif bins and column.is_number and (bins.lows == bins.highs).all():
        values = [repr(value) for value in bins.lows.tolist()]
    else:
        values = sorted(limits.known_values[column.name])
    for condition in conditions:
        if condition.column == column and column.is_label:
            values = [value for value, is_met in zip(values, condition.holds(pd.Series(values, dtype="str"))) if is_met]
    if not values:
        raise InputError(f'"{column.name}" cannot be rebalanced. Choose a column of labels that vary.')
    return values
