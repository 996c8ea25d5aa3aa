"""New values that fit a mask, handed out without repeats and without a list of them."""

import math

import numpy as np
import pandas as pd

from tabstudio.rules.masks import ALPHABETS, ANY_DIGITS, mask_tokens

_MAX_ROOM = 2**31  # serials are scrambled in 64-bit arithmetic


class CodeSpace:
    """The values that one mask allows, numbered. They count up from `first`, or without it are scrambled."""

    def __init__(self, mask: str, digits: int, first: int | None, rng: np.random.Generator) -> None:
        """`digits` is how many a run of any number of digits gets."""
        tokens = mask_tokens(mask)
        places = [place for token in tokens for place in (["#"] * digits if token == ANY_DIGITS else [token])]
        self.alphabets = [ALPHABETS.get(place, place[-1]) for place in places]
        self.counts_up = first is not None
        self.is_unpadded = self.counts_up and ANY_DIGITS in tokens
        size = math.prod(map(len, self.alphabets))
        lowest = size // 10 if set(places) == {"#"} else 0  # a number must not gain a leading zero
        self.start = lowest if first is None else first
        self.room = max(0, min(size - self.start, _MAX_ROOM))
        self.used = 0
        self.blocks = 0 if self.counts_up else (size - self.start) // _MAX_ROOM  # of `room` values each
        self.stride, self.shift = 1, 0
        if not self.counts_up and self.room > 2:
            self.stride = int(rng.integers(self.room // 3, self.room))
            self.shift = int(rng.integers(self.room))
            while math.gcd(self.stride, self.room) > 1:
                self.stride += 1

    def take(self, count: int, rng: np.random.Generator) -> list[str]:
        """The next `count` values, or as many as are left."""
        count = min(count, self.room - self.used)
        serials = ((self.used + np.arange(count)) * self.stride + self.shift) % max(self.room, 1)
        self.used += count
        if self.blocks > 1:
            serials = serials + _MAX_ROOM * rng.integers(min(self.blocks, _MAX_ROOM), size=count)
        values = self._spelled(serials, rng)
        if self.is_unpadded:
            values = values.str.replace(r"^(\D*)0+(\d)", r"\1\2", regex=True)
        return values.tolist()

    def _spelled(self, serials: np.ndarray, rng: np.random.Generator) -> pd.Series:
        """In a space too large to number, the serial fills the last places and the first ones are random."""
        is_huge = self.blocks >= _MAX_ROOM
        rest, numbered = serials if is_huge else serials + self.start, _MAX_ROOM**2
        letters = np.empty((len(serials), len(self.alphabets)), "U1")
        for place, alphabet in reversed(list(enumerate(self.alphabets))):
            rest, letter = np.divmod(rest, len(alphabet))
            numbered //= len(alphabet)
            if is_huge and not numbered:
                lowest = 1 if place == 0 and alphabet.isdigit() and len(alphabet) > 1 else 0
                letter = rng.integers(lowest, len(alphabet), size=len(serials))
            letters[:, place] = np.array(list(alphabet))[letter]
        return pd.Series(letters.view(f"U{len(self.alphabets)}")[:, 0], dtype="str")
