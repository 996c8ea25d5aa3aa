"""Hold rows out at random, by time or by group."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.table.columns import Column
from tabstudio.table.table import Table

FOLDS = 5
CROSS_FIT_BELOW = 2_000  # rows; a held-out share of fewer is too small to judge by


def held_out(table: Table, split: str, by: str | None, share: float, seed: int) -> np.ndarray:
    """True for about `share` of the rows: the latest ones, whole groups, or any."""
    keys = split_keys(table, split, by, seed)
    values, counts = np.unique(keys, return_counts=True)
    if len(values) < 2:
        raise InputError(f'A split by "{by}" needs at least two different values in it.' if by else "Too few rows.")
    rows_to_keep = (1 - share) * len(keys)
    last_kept = np.abs(counts.cumsum() - rows_to_keep).argmin()
    first_held = min(last_kept + 1, len(values) - 1)
    return keys >= values[first_held]


def dealt_into_folds(table: Table, split: str, by: str | None, seed: int, target: str) -> np.ndarray:
    """Each row's fold, of `FOLDS` or fewer. Groups stay whole, and single rows share out the target's values evenly."""
    keys = split_keys(table, split, by, seed)
    if split == "random":
        ranks, _ = pd.factorize(table.rows[target], sort=True)
        return np.lexsort([keys, ranks]).argsort() % FOLDS
    sizes = np.bincount(keys)
    fold_of_group, fold_sizes = np.zeros(len(sizes), int), np.zeros(FOLDS, int)
    for group in np.argsort(-sizes, kind="stable"):
        fold_of_group[group] = fold = fold_sizes.argmin()
        fold_sizes[fold] += sizes[group]
    return fold_of_group[keys]


def split_keys(table: Table, split: str, by: str | None, seed: int) -> np.ndarray:
    """Rows with equal keys stay together, and those with high keys are held out."""
    rng = np.random.default_rng(seed)
    if split == "random":
        return rng.permutation(len(table))
    if by is None:
        raise InputError(f"A split by {split} needs a column. Choose one, or pass --by COLUMN.")
    column = table.column(by)
    if split == "group":
        groups, _ = pd.factorize(table.rows[column.name], use_na_sentinel=False)
        return rng.permutation(groups.max() + 1)[groups]
    if not column.is_ordered:
        raise InputError(f'A split by time needs a date or a number, and "{by}" is of kind {column.kind}.')
    return np.nan_to_num(table.numbers(column.name), nan=-np.inf)


def columns_to_split_by(columns: Sequence[Column], split: str) -> list[str]:
    """The names of those that suit a split by time or by group, the likeliest first."""
    if split == "time":
        suitable = sorted((column for column in columns if column.is_ordered), key=lambda column: not column.is_time)
    else:
        suitable = sorted(columns, key=lambda column: not (column.type.is_identifier or column.is_label))
    return [column.name for column in suitable]
