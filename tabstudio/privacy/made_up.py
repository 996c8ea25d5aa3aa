"""Columns that are never learned: identifiers, personal details and free text get new values."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.privacy.codes import CodeSpace
from tabstudio.privacy.hashing import HashSet, value_hashes
from tabstudio.privacy.people import make_up
from tabstudio.rules.masks import ANY_DIGITS, find_masks, mask_tokens
from tabstudio.table.columns import Column
from tabstudio.table.roles import personal_kind
from tabstudio.table.table import Table

_MAX_DIGITS = 18  # that a 64-bit serial holds
_PLAIN_ATTEMPTS = 8  # after which a name that is still taken gets a number


def is_made_up(column: Column, values: pd.Series) -> bool:
    """Whether synthesis replaces the column's values."""
    return not column.is_learnable or personal_kind(column, values) is not None


def made_up_names(table: Table) -> list[str]:
    """The columns in use whose values synthesis replaces."""
    return [column.name for column in table.included().columns if is_made_up(column, table.rows[column.name])]


@dataclass(frozen=True)
class MadeUpColumn:
    """What a column's new values should be like."""

    column: str
    style: str  # identifier, text, or a kind of personal detail
    masks: dict[str, float]  # with the share of values that has each
    length: float
    group_sizes: dict[int, int]  # how many values appear once, twice, ...
    next_serial: int | None  # for identifiers that count up down the rows

    @classmethod
    def fit(cls, column: Column, values: pd.Series) -> "MadeUpColumn":
        """From the real values, none of which it keeps."""
        style = personal_kind(column, values) or ("identifier" if column.type.is_identifier else "text")
        values = values.dropna().astype("str")
        masks = find_masks(values).to_dict() if style in ("identifier", "phone") else {}
        sizes = {1: 1} if style == "text" else dict(Counter(values.value_counts().tolist()))
        next_serial = _next_serial(values, list(masks)) if style == "identifier" else None
        return cls(column.name, style, masks, float(values.str.len().mean()), sizes, next_serial)

    @property
    def mean_group_size(self) -> float:
        """How many rows share a value."""
        return sum(size * count for size, count in self.group_sizes.items()) / sum(self.group_sizes.values())


def _next_serial(values: pd.Series, masks: list[str]) -> int | None:
    """If only the digits vary, and they rise from row to row."""
    if len(masks) != 1 or set("@~%") & set(mask_tokens(masks[0])):
        return None
    digits = values.str.replace(r"\D", "", regex=True).str.slice(-_MAX_DIGITS)
    if digits.eq("").any() or not digits.astype(np.int64).diff().iloc[1:].gt(0).all():
        return None
    return int(digits.iloc[-1]) + 1


class NewValues:
    """One column's values for a whole synthetic table. None is a real value, and identifiers never repeat."""

    def __init__(
        self, made_up: MadeUpColumn, real: np.ndarray, total: int, is_unique: bool, rng: np.random.Generator
    ) -> None:
        """`real` has the hashes of the real values, and `total` is the number of rows to serve."""
        self.made_up, self.is_unique, self.rng = made_up, is_unique, rng
        self._real_count, self._taken, self._made = len(real), HashSet(real), 0
        fixed_length = len(mask_tokens(next(iter(made_up.masks), ""))) - 1
        self._digits = max(round(made_up.length) - fixed_length, len(str(3 * (total + len(real)))))
        self._spaces = []
        if made_up.next_serial:
            self._spaces = [CodeSpace(mask, _MAX_DIGITS, made_up.next_serial, rng) for mask in made_up.masks]
        if not self._spaces or self._spaces[0].room < total:
            self._spaces = [CodeSpace(mask, self._digits, None, rng) for mask in made_up.masks]

    def room(self) -> float:
        """How many rows the masks can serve."""
        if not self._spaces:
            return np.inf
        free = sum(space.room for space in self._spaces)
        if not self._spaces[0].counts_up:
            free -= self._real_count
        return free if self.is_unique else free * (1 + 0.8 * (self.made_up.mean_group_size - 1))

    def widen(self) -> None:
        """Add digits to masks that have too few values."""
        masks = (mask.replace(ANY_DIGITS, "#") + "#" * self._digits for mask in self.made_up.masks)
        self._spaces = [CodeSpace(mask, 0, None, self.rng) for mask in masks]

    def group_sizes(self, rows: int) -> np.ndarray:
        """How many rows each value gets, as in the real table, until there are enough for `rows`."""
        if self.is_unique:
            return np.ones(rows, int)
        sizes, weights = np.array(list(self.made_up.group_sizes.items())).T
        return self.rng.choice(sizes, rows, p=weights / weights.sum())

    def take(self, count: int) -> pd.Series:
        """The next `count` values."""
        kept, attempts = pd.Series([], dtype="str"), 0
        while len(kept) < count:
            candidates = self._candidates(count - len(kept), is_numbered=attempts > _PLAIN_ATTEMPTS)
            hashes = value_hashes(candidates)
            is_new = ~self._taken.has(hashes)
            # Codes and emails differ by construction, so only the others have to be remembered.
            if self.is_unique and not self._spaces and self.made_up.style != "email":
                is_new &= ~pd.Series(hashes).duplicated().to_numpy()
                self._taken.add(hashes[is_new])
            kept = pd.concat([kept, candidates[is_new]], ignore_index=True)
            attempts += 1
        return kept

    def _candidates(self, count: int, is_numbered: bool) -> pd.Series:
        serials = np.arange(self._made, self._made + count)
        self._made += count
        if self._spaces:
            return self._codes(count)
        values = make_up(self.made_up.style, serials, self.made_up.length, self.rng)
        return values + " " + pd.Series(serials).astype("str") if is_numbered else values

    def _codes(self, count: int) -> pd.Series:
        shares = np.array(list(self.made_up.masks.values())) * [space.used < space.room for space in self._spaces]
        if not shares.sum():
            raise InputError(f'The pattern of "{self.made_up.column}" has no unused values left. Ask for fewer rows.')
        counts = self.rng.multinomial(count, shares / shares.sum())
        codes = [code for space, wanted in zip(self._spaces, counts) for code in space.take(wanted, self.rng)]
        return pd.Series(codes, dtype="str")
