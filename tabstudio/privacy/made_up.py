"""Columns that are never learned: keys, personal details and free text get new values."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabstudio.privacy.codes import CodeSpace
from tabstudio.privacy.filler import filler_text
from tabstudio.privacy.hashing import HashSet, value_hashes
from tabstudio.rules.masks import ALPHABETS, ANY_DIGITS, find_masks, mask_tokens
from tabstudio.table.roles.cells import IP_ADDRESS

CODE, TEXT, IP = "identifier", "text", "ip address"  # the styles that are no detail of a person
_MAX_DIGITS = 18  # that a 64-bit serial holds
_PLAIN_ATTEMPTS = 8  # after which a text that is still taken gets a number


@dataclass(frozen=True)
class MadeUpColumn:
    """What a column's new values should be like."""

    column: str
    style: str  # one of those above, or a person's detail
    masks: dict[str, float]  # with the share of values that has each
    length: float
    group_sizes: dict[int, int]  # how many values appear once, twice, ...
    next_serial: int | None  # for keys that count up down the rows
    follows: str | None = None  # the made-up column whose groups of rows it shares, as a name does a customer's id
    traits: tuple[str, ...] = ()  # drawn columns on which the rows of a group agree, such as a person's sex

    @classmethod
    def fit(cls, name: str, style: str, values: pd.Series) -> "MadeUpColumn":
        """From the real values, none of which it keeps."""
        values = values.dropna().astype("str")
        if style == CODE and values.head(100).str.fullmatch(IP_ADDRESS).all():
            style = IP
        masks = find_masks(values).to_dict() if style in (CODE, "phone") else {}
        sizes = {1: 1} if style == TEXT else group_sizes_of(pd.factorize(values)[0])
        next_serial = _next_serial(values, list(masks)) if style == CODE else None
        return cls(name, style, masks, float(values.str.len().mean()), sizes, next_serial)

    @property
    def mean_group_size(self) -> float:
        """How many rows share a value."""
        return sum(size * count for size, count in self.group_sizes.items()) / sum(self.group_sizes.values())

    def draw_group_sizes(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        """How many rows each value gets, as in the real table, until there are enough for `rows`."""
        sizes, weights = np.array(list(self.group_sizes.items())).T
        return rng.choice(sizes, rows, p=weights / weights.sum())


def group_sizes_of(codes: np.ndarray) -> dict[int, int]:
    """How many of the codes from 0 up appear once, twice and so on."""
    return dict(Counter(np.bincount(codes[codes >= 0]).tolist()))


def _next_serial(values: pd.Series, masks: list[str]) -> int | None:
    """If only the digits vary, and they rise from row to row."""
    tokens = mask_tokens(masks[0])
    if len(masks) != 1 or set("@~%") & set(tokens):
        return None
    prefix = next((place for place, token in enumerate(tokens) if token in (*ALPHABETS, ANY_DIGITS)), 0)
    digits = values.str.slice(prefix).str.replace(r"\D", "", regex=True).str.slice(-_MAX_DIGITS)
    if digits.eq("").any() or not digits.astype(np.int64).diff().iloc[1:].gt(0).all():
        return None
    return int(digits.iloc[-1]) + 1


class NewValues:
    """One column's codes or texts for a whole synthetic table. None is a real value, and codes never repeat."""

    def __init__(
        self, made_up: MadeUpColumn, real: np.ndarray, total: int, is_unique: bool, rng: np.random.Generator
    ) -> None:
        """`real` has the hashes of the values to avoid, and `total` is the number of rows to serve."""
        self.made_up, self.is_unique, self.rng = made_up, is_unique, rng
        self.has_grown = False
        self._taken, self._made = HashSet(real), 0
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
            free -= sum(self.made_up.group_sizes.values()) if len(self._taken) else 0
        return free if self.is_unique else free * (1 + 0.8 * (self.made_up.mean_group_size - 1))

    def grow(self) -> None:
        """Add digits to masks that have too few values."""
        self._digits += self.has_grown
        masks = (mask.replace(ANY_DIGITS, "#") + "#" * self._digits for mask in self.made_up.masks)
        self._spaces = [CodeSpace(mask, 0, None, self.rng) for mask in masks]
        self.has_grown = True

    def take(self, count: int) -> pd.Series:
        """The next `count` values."""
        kept, attempts = pd.Series([], dtype="str"), 0
        while len(kept) < count:
            candidates = self._candidates(count - len(kept), is_numbered=attempts > _PLAIN_ATTEMPTS)
            hashes = value_hashes(candidates)
            is_new = ~self._taken.has(hashes)
            # Codes of one mask differ by construction, so only the others have to be remembered.
            if len(self._spaces) > 1 or self.made_up.style == IP or (self.is_unique and not self._spaces):
                is_new &= ~pd.Series(hashes).duplicated().to_numpy()
                self._taken.add(hashes[is_new])
            kept = pd.concat([kept, candidates[is_new]], ignore_index=True)
            attempts += 1
        return kept

    def _candidates(self, count: int, is_numbered: bool) -> pd.Series:
        serials = np.arange(self._made, self._made + count)
        self._made += count
        if self._spaces:
            return pd.Series(self._codes(count), dtype="str")
        if self.made_up.style == IP:
            return _ip_addresses(count, self.rng)
        values = filler_text(count, self.made_up.length, self.rng)
        return values + " " + pd.Series(serials).astype("str") if is_numbered else values

    def _codes(self, count: int) -> list[str]:
        """Of the masks in their real shares, in no order unless they count up."""
        if all(space.used == space.room for space in self._spaces):
            self.grow()
        shares = np.array(list(self.made_up.masks.values())) * [space.used < space.room for space in self._spaces]
        counts = self.rng.multinomial(count, shares / shares.sum())
        codes = [code for space, wanted in zip(self._spaces, counts) for code in space.take(wanted, self.rng)]
        if not self._spaces[0].counts_up:
            self.rng.shuffle(codes)
        return codes


def _ip_addresses(count: int, rng: np.random.Generator) -> pd.Series:
    """From 240.0.0.0 up, a range that is given to nobody."""
    first, *others = (pd.Series(rng.integers(low, 255, count)).astype("str") for low in (240, 0, 0, 1))
    return first.str.cat(others, sep=".")
