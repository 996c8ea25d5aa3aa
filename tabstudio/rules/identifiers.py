"""What identifiers are like: they never repeat, and they follow a pattern."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.rules.base import ANY_COLUMN, TEXT_COLUMN, Rule, ShowValue, labelled
from tabstudio.rules.limits import Limits
from tabstudio.rules.masks import find_masks, mask_regex
from tabstudio.rules.search import DIRTY, SURE, RuleSearch
from tabstudio.settings import frozen_by_keyword
from tabstudio.table.columns import Column
from tabstudio.table.roles.cells import IP_ADDRESS, Cells
from tabstudio.table.roles.personal import detail_of
from tabstudio.table.table import Table

_MAX_MASKS = 3
_MAX_KEY_COLUMNS = 12
_FULLEST = 0.6  # of all combinations. A fuller grid is a calendar to fill, which drawing again cannot do


@frozen_by_keyword
class Unique(Rule):
    """No two rows have the same value."""

    title, family = "No repeats", "type"
    rule: Literal["unique"] = "unique"
    column: Annotated[str, ANY_COLUMN, labelled("Column")]

    def describe(self, show: ShowValue) -> str:
        return f"{self.column} never repeats"

    def broken(self, table: Table) -> np.ndarray:
        return table.recorded(self.column) & table.rows[self.column].duplicated().to_numpy()

    @property
    def unique_columns(self) -> list[str]:
        return [self.column]

    def without_values_of(self, column: Column, table: Table) -> Self | None:
        return self if _may_be_unique(column, table.rows[column.name].dropna()) else None

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        """Two people can share an email or a phone, so a few repeats there are not taken for slips."""
        for column, values in search.recorded_columns():
            allowed = DIRTY if column.role == "key" else 0
            if _may_be_unique(column, values) and len(values) > 2 and 1 - values.nunique() / len(values) <= allowed:
                yield cls(column=column.name)


@frozen_by_keyword
class CompositeKey(Rule):
    """No two rows have the same values in `column` and all of `others`."""

    title, family = "No repeats in several columns together", "logic"
    rule: Literal["composite key"] = "composite key"
    column: Annotated[str, ANY_COLUMN, labelled("Column")]
    others: Annotated[tuple[str, ...], ANY_COLUMN, labelled("Together with")]

    def describe(self, show: ShowValue) -> str:
        return f"{' and '.join(self.columns)} never repeat together"

    def broken(self, table: Table) -> np.ndarray:
        return table.recorded(*self.columns) & table.rows[self.columns].duplicated().to_numpy()

    @property
    def unique_columns(self) -> list[str]:
        return self.columns

    def without_values_of(self, column: Column, table: Table) -> Self | None:
        return self if column.role == "key" else None

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        """The first set of two or three columns that would repeat if any one of them were shuffled."""
        sample = search.sample
        repeating = (c for c in sample.columns if 1 < search.codes[c.name].max() + 1 < 0.9 * len(sample))
        columns = [c for c in repeating if c.is_label or c.name not in search.derived_names]
        columns = [column for column in columns if column.type.step or not column.is_number]
        columns.sort(key=lambda column: (not column.type.is_identifier, column.is_number))
        for size in (2, 3):
            for chosen in combinations(columns[:_MAX_KEY_COLUMNS], size):
                codes = np.array([search.codes[column.name] for column in chosen])
                codes = codes[:, (codes >= 0).all(0)]
                can_grow = any(column.type.is_identifier for column in chosen)
                is_full = codes.shape[1] > _FULLEST * np.prod(codes.max(1, initial=0) + 1.0)
                if (can_grow or not is_full) and _is_unique_beyond_chance(codes):
                    yield cls(column=chosen[0].name, others=tuple(column.name for column in chosen[1:]))
                    return


def _is_unique_beyond_chance(codes: np.ndarray) -> bool:
    def repeats(codes: np.ndarray) -> int:
        return int(pd.Series(np.ravel_multi_index(tuple(codes), codes.max(1, initial=0) + 1)).duplicated().sum())

    if repeats(codes):
        return False
    shuffle = np.random.default_rng(0).permutation(codes.shape[1])
    places = np.arange(len(codes))[:, None]
    return all(repeats(np.where(places == place, codes[:, shuffle], codes)) >= 1.5 * SURE for place in places)


def _may_be_unique(column: Column, values: pd.Series) -> bool:
    """Names differ only by chance."""
    is_contact = column.role == "personal" and len(values) and detail_of(Cells(column, values)) in ("email", "phone")
    return column.role == "key" or bool(is_contact)


@frozen_by_keyword
class Pattern(Rule):
    """Every value fits one of `masks`."""

    title, family = "Text pattern", "type"
    rule: Literal["pattern"] = "pattern"
    column: Annotated[str, TEXT_COLUMN, labelled("Column")]
    masks: Annotated[tuple[str, ...], labelled("Masks (# a digit, @ a capital, ~ a small letter)")]

    def __post_init__(self) -> None:
        if not self.masks or not all(self.masks):
            raise InputError(f'The pattern of "{self.column}" needs a mask, such as ORD-####.')

    def describe(self, show: ShowValue) -> str:
        return f"{self.column} looks like {' or '.join(self.masks)}"

    def broken(self, table: Table) -> np.ndarray:
        any_mask = "|".join(map(mask_regex, self.masks))
        return ~table.rows[self.column].str.fullmatch(any_mask, na=True).to_numpy(bool)

    def limit(self, limits: Limits) -> None:
        limits.masks.setdefault(self.column, self.masks)

    def without_values_of(self, column: Column, table: Table) -> Self | None:
        """Masks that were found by an earlier release can hold the letters of a few values."""
        masks = _usual_masks(column, table.rows[column.name].dropna())
        return replace(self, masks=masks) if masks else None

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        for column, values in search.recorded_columns():
            if masks := _usual_masks(column, values):
                yield cls(column=column.name, masks=masks)


def _usual_masks(column: Column, values: pd.Series) -> tuple[str, ...]:
    """None but for a key that is held as text. New IP addresses have digits of their own."""
    if column.role != "key" or column.is_ordered or values.empty or Cells(column, values).mostly(IP_ADDRESS):
        return ()
    shares = find_masks(values).head(_MAX_MASKS)
    return tuple(shares[shares > DIRTY].index) or tuple(shares.index)
