"""A column as the target of a prediction."""

from dataclasses import replace
from typing import Literal

import pandas as pd

from tabstudio.errors import InputError
from tabstudio.table.columns import Column
from tabstudio.table.table import Table

MAX_CLASSES = 50  # of a target that LightGBM is fitted to, as it grows trees for each


def recast(table: Table, name: str, to_label: bool) -> Table:
    """Turn a column of numbers into labels, or labels that spell numbers into numbers."""
    column = table.column(name)
    values = table.rows[column.name]
    if to_label:
        if column.spelling.clock:
            values = table.texts(column.name)
        elif column.is_number and (values.dropna() % 1 == 0).all():
            values = values.astype("Int64")
        return table.with_column(replace(column, kind="label"), values.astype("str"))
    numbers = pd.to_numeric(values, errors="coerce").astype(float)
    strays = values[numbers.isna() & values.notna()]
    if len(strays):
        raise InputError(f'"{name}" must hold numbers, and it holds "{strays.iloc[0]}".')
    return table.with_column(replace(column, kind="number"), numbers)


def as_target(
    table: Table, name: str, task: Literal["auto", "classification", "regression"] = "auto"
) -> tuple[Table, Column]:
    """The table with column `name` in the kind that `task` needs, and that column."""
    column = table.column(name)
    if task == "classification" and not column.is_label:
        table = recast(table, name, to_label=True)
    elif task == "regression" and not column.is_ordered:
        table = recast(table, name, to_label=False)
    column = replace(table.column(name), included=True)
    if not column.is_learnable:
        raise InputError(f'"{name}" is of kind {column.kind}. Choose another column, or correct its kind.')
    if table.rows[column.name].nunique() < 2:
        raise InputError(f'"{name}" has fewer than two different values, so there is nothing to predict.')
    return table.with_column(column, table.rows[column.name]), column


def check_class_count(name: str, count: int) -> None:
    """Refuse a target with more labels than LightGBM is given."""
    if count > MAX_CLASSES:
        raise InputError(
            f'"{name}" has {count:,} different labels, and a target can have {MAX_CLASSES}. Choose another column.'
        )
