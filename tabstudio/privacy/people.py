"""Made-up names, emails and street addresses, and filler text."""

import numpy as np
import pandas as pd

from tabstudio.table.roles import faker_pool

_LETTERS_A_WORD = 7


def _pick(provider: str, count: int, rng: np.random.Generator) -> pd.Series:
    pool = pd.array(faker_pool(provider), "str")
    return pd.Series(pool.take(rng.integers(len(pool), size=count)))


def filler_text(count: int, length: float, rng: np.random.Generator) -> pd.Series:
    """Sentences of about `length` letters that say nothing."""
    first, *others = (_pick("word", count, rng) for _ in range(int(np.clip(length / _LETTERS_A_WORD, 2, 40))))
    return first.str.capitalize().str.cat(others, sep=" ") + "."


def make_up(style: str, serials: np.ndarray, length: float, rng: np.random.Generator) -> pd.Series:
    """One value for each serial number. Emails differ whenever their serials do."""
    count = len(serials)
    match style:
        case "first name" | "last name":
            return _pick(style.replace(" ", "_"), count, rng)
        case "name":
            return _pick("first_name", count, rng) + " " + _pick("last_name", count, rng)
        case "email":
            person = _pick("first_name", count, rng) + "." + _pick("last_name", count, rng)
            return person.str.lower() + pd.Series(serials + 1).astype("str") + "@example.org"
        case "address":
            return pd.Series(rng.integers(1, 9_999, count)).astype("str") + " " + _pick("street_name", count, rng)
    return filler_text(count, length, rng)
