"""Sentences that say nothing, in place of free text."""

import numpy as np
import pandas as pd

from tabstudio.privacy.locales import DEFAULT_LOCALE, faker_pool

_LETTERS_A_WORD = 7


def filler_text(count: int, length: float, rng: np.random.Generator) -> pd.Series:
    """`count` of them, of about `length` letters each."""
    pool = pd.array(faker_pool("word", DEFAULT_LOCALE, 4_000), "str")
    word_count = int(np.clip(length / _LETTERS_A_WORD, 2, 40))
    first, *others = (pd.Series(pool.take(rng.integers(len(pool), size=count))) for _ in range(word_count))
    return first.str.capitalize().str.cat(others, sep=" ") + "."
