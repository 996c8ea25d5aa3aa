"""Columns that are never learned: identifiers, personal details and free text get new values."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.privacy.people import make_up, personal_kind
from tabstudio.rules.patterns import ALPHABETS, find_masks, tokens
from tabstudio.table.columns import Column

_MAX_ROOM = 2**31  # serials are scrambled in 64-bit arithmetic


def hashes(values: pd.Series) -> np.ndarray:
    return pd.util.hash_pandas_object(values.astype("str").str.lower(), index=False).to_numpy()


def is_made_up(column: Column, values: pd.Series) -> bool:
    return column.kind in ("text", "identifier") or personal_kind(column, values) is not None


class HashSet:
    """Eight bytes a value, in sorted runs that merge as they grow, so that adding and asking stay quick."""

    def __init__(self, codes: np.ndarray | None = None) -> None:
        self.runs: list[np.ndarray] = []
        if codes is not None:
            self.add(codes)

    def add(self, codes: np.ndarray) -> None:
        while self.runs and len(self.runs[-1]) <= len(codes):
            codes = np.append(self.runs.pop(), codes)
        self.runs += [np.sort(codes)] * bool(len(codes))

    def has(self, codes: np.ndarray) -> np.ndarray:
        found = (run[np.searchsorted(run, codes) % len(run)] == codes for run in self.runs)
        return np.any([np.zeros(len(codes), bool), *found], 0)


@dataclass(frozen=True)
class Fresh:
    """How to make up one column."""

    column: str
    style: str  # identifier, text, or a kind of personal detail
    masks: dict[str, float]
    length: float
    group_sizes: dict[int, int]  # how many values appear once, twice, ...
    next_serial: int | None  # for identifiers that count up down the rows

    @classmethod
    def fit(cls, column: Column, values: pd.Series) -> "Fresh | None":
        if not is_made_up(column, values):
            return None
        style = personal_kind(column, values) or column.kind
        values = values.dropna().astype("str")
        masks = find_masks(values) if style in ("identifier", "phone") else pd.Series()
        counter = values.str.replace(r"\D", "", regex=True).str.slice(-18)
        counts_up = style == "identifier" and len(masks) == 1 and not set("@~%") & set(tokens(masks.index[0]))
        counts_up = counts_up and counter.ne("").all() and counter.astype(np.int64).diff().iloc[1:].gt(0).all()
        sizes = {1: 1} if style == "text" else dict(Counter(values.value_counts().tolist()))
        serial = int(counter.iloc[-1]) + 1 if counts_up else None
        return cls(column.name, style, masks.to_dict(), float(values.str.len().mean()), sizes, serial)


class _Space:
    """The values that one mask allows, handed out without repeats."""

    def __init__(self, mask: str, digits: int, first: int | None, rng: np.random.Generator) -> None:
        parts = tokens(mask)
        self.parts = [piece for part in parts for piece in (["#"] * digits if part == "#+" else [part])]
        self.alphabets = [ALPHABETS.get(part, part[-1]) for part in self.parts]
        size = math.prod(map(len, self.alphabets))
        # Counting starts at 100..., as a number must not gain a leading zero.
        low = size // 10 if set(self.parts) == {"#"} and (first is None or "#+" in parts) else 0
        self.unpadded = "#+" in parts and first is not None
        self.start = low if first is None else first
        self.room, self.used = max(0, min(size - self.start, _MAX_ROOM)), 0
        self.stride, self.shift = 1, 0
        self.upper = (size - self.start) // _MAX_ROOM if first is None else 0
        if first is None and self.room > 2:
            self.stride, self.shift = int(rng.integers(self.room // 3, self.room)), int(rng.integers(self.room))
            while math.gcd(self.stride, self.room) > 1:
                self.stride += 1

    def take(self, count: int, rng: np.random.Generator) -> list[str]:
        count = min(count, self.room - self.used)
        serials = ((self.used + np.arange(count)) * self.stride + self.shift) % max(self.room, 1)
        self.used += count
        if self.upper > 1:
            serials = serials + _MAX_ROOM * rng.integers(min(self.upper, 2**31), size=count)
        is_huge = self.upper >= 2**31
        rest, room = serials + (0 if is_huge else self.start), 2**62
        letters = np.empty((count, len(self.parts)), "U1")
        for place, alphabet in reversed(list(enumerate(self.alphabets))):
            rest, digit = np.divmod(rest, len(alphabet))
            if is_huge and (room := room // len(alphabet)) == 0:
                digit = rng.integers(int(place == 0 and alphabet.isdigit()), len(alphabet), size=count)
            letters[:, place] = np.array(list(alphabet))[digit]
        values = pd.Series(letters.view(f"U{len(self.parts)}")[:, 0], dtype="str")
        if self.unpadded:
            values = values.str.replace(r"^(\D*)0+(\d)", r"\1\2", regex=True)
        return values.tolist()


class Maker:
    """Makes one column's values for one run of batches. None is a real value, and identifiers never repeat."""

    def __init__(self, fresh: Fresh, real: np.ndarray, total: int, unique: bool, rng: np.random.Generator) -> None:
        self.fresh, self.real, self.unique, self.rng = fresh, real, unique, rng
        self.made, self.taken = 0, HashSet(real)
        self.digits = max(
            round(fresh.length) - len(tokens(next(iter(fresh.masks), ""))) + 1, len(str(3 * (total + len(real))))
        )
        digits = 18 if fresh.next_serial and "#+" in "".join(fresh.masks) else self.digits
        self.spaces = [_Space(mask, digits, fresh.next_serial, rng) for mask in fresh.masks]
        if fresh.next_serial and self.spaces[0].room < total:
            self.spaces = [_Space(mask, self.digits, None, rng) for mask in fresh.masks]

    def room(self) -> float:
        """How many rows the masks can serve."""
        sizes = self.fresh.group_sizes
        mean_size = sum(size * count for size, count in sizes.items()) / sum(sizes.values())
        free = sum(space.room for space in self.spaces) - (
            0 if self.spaces and self.spaces[0].stride == 1 else len(self.real)
        )
        return free * (1 if self.unique else 1 + 0.8 * (mean_size - 1)) if self.spaces else np.inf

    def widen(self) -> None:
        """Add digits to masks that have too few values."""
        self.spaces = [
            _Space(mask.replace("#+", "#") + "#" * self.digits, 0, None, self.rng) for mask in self.fresh.masks
        ]

    def groups(self, count: int) -> np.ndarray:
        """A group number for each of `count` rows, ascending, with the real table's group sizes."""
        sizes, weights = np.array(list(({1: 1} if self.unique else self.fresh.group_sizes).items())).T
        drawn = self.rng.choice(sizes, count, p=weights / weights.sum())
        drawn = drawn[: np.searchsorted(drawn.cumsum(), count) + 1]
        return np.repeat(np.arange(len(drawn)), drawn)[:count]

    def values(self, count: int) -> pd.Series:
        kept = pd.Series([], dtype="str")
        for attempt in range(10_000):
            if len(kept) >= count:
                return kept.reset_index(drop=True)
            new = self._candidates(count - len(kept))
            is_tracked = self.unique and not self.spaces and self.fresh.style != "email"
            if attempt > 8 and not self.spaces:
                new = new + " " + pd.Series(np.arange(self.made - len(new), self.made)).astype("str")
            codes = hashes(new)
            usable = ~self.taken.has(codes)
            if is_tracked:
                usable &= ~pd.Series(codes).duplicated().to_numpy()
                self.taken.add(codes[usable])
            kept = pd.concat([kept, new[usable]])
        raise AssertionError("every candidate was a real value")

    def _candidates(self, count: int) -> pd.Series:
        self.made += count
        if not self.spaces:
            return make_up(self.fresh.style, np.arange(self.made - count, self.made), self.fresh.length, self.rng)
        shares = np.array(
            [share * (space.used < space.room) for space, share in zip(self.spaces, self.fresh.masks.values())]
        )
        if not shares.sum():
            raise InputError(f'The pattern of "{self.fresh.column}" has no unused values left. Ask for fewer rows.')
        counts = self.rng.multinomial(count, shares / shares.sum())
        return pd.Series([v for space, n in zip(self.spaces, counts) for v in space.take(n, self.rng)], dtype="str")
