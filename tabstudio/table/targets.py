"""A column as the target of a prediction."""

from dataclasses import replace
from typing import Literal

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.table.columns import Column
from tabstudio.table.extremes import is_far_out
from tabstudio.table.table import Table
from tabstudio.wording import listed

MAX_CLASSES = 50  # of a target that LightGBM is fitted to, as it grows trees for each
MAX_SIZE = 1e30  # of its numbers, which LightGBM holds in single precision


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
    """The table with column `name` in the kind that `task` needs, and that column. A number far out is blank."""
    column = table.column(name)
    if task == "classification" and not column.is_label:
        table = recast(table, name, to_label=True)
    elif task == "regression" and not column.is_ordered:
        table = recast(table, name, to_label=False)
    column = replace(table.column(name), included=True)
    if not column.is_learnable:
        raise InputError(f'"{name}" is of kind {column.kind}. Choose another column, or correct its kind.')
    if column.is_number:
        table = _scorable(table, column.name)
    if table.rows[column.name].nunique() < 2:
        raise InputError(f'"{name}" has fewer than two different values, so there is nothing to predict.')
    return table.with_column(column, table.rows[column.name]), column


def _scorable(table: Table, name: str) -> Table:
    """One code such as 1e39 would be all of the error."""
    numbers = table.numbers(name)
    is_far = is_far_out(numbers)
    size = np.nanmax(np.abs(numbers[~is_far]), initial=0)
    if size and not 1 / MAX_SIZE <= size <= MAX_SIZE:
        raise InputError(
            f'The numbers of "{name}" are too {"large" if size > 1 else "small"} to score predictions of them. Give '
            f"them in another unit, so that the largest lies between {1 / MAX_SIZE:g} and {MAX_SIZE:g}."
        )
    return table.put(name, None, is_far) if is_far.any() else table


def check_class_count(name: str, count: int) -> None:
    """Refuse a target with more labels than LightGBM is given."""
    if count > MAX_CLASSES:
        raise InputError(
            f'"{name}" has {count:,} different labels, and a target can have {MAX_CLASSES}. Choose another column.'
        )


def far_out_remark(table: Table) -> str | None:
    """What to tell the analyst, if some numbers are far out. It quotes no cell."""
    numbers = (column.name for column in table.columns if column.included and column.is_number)
    names = [f'"{name}"' for name in numbers if is_far_out(table.numbers(name)).any()]
    if not names:
        return None
    return (
        f"Some numbers in {listed(names, 4)} are over a million times the size of the others, as codes for a blank "
        "are. They sway no average and count in no score. If they mean missing, declare them so (--missing)."
    )
