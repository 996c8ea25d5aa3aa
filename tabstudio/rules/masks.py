r"""Text patterns as masks: # is a digit, @ a capital, ~ a small letter, % a hex digit, #+ any number of digits.

A backslash makes the next character literal. So `ORD-######` is ORD- and six digits.
"""

import os
import re
from string import ascii_lowercase, ascii_uppercase, digits

import numpy as np
import pandas as pd

ALPHABETS = {"#": digits, "@": ascii_uppercase, "~": ascii_lowercase, "%": digits + "abcdef"}
ANY_DIGITS = "#+"
_TOKEN = re.compile(r"\\.|#\+|.", re.DOTALL)
_FEWEST_ALIKE = 5  # values, for a letter that they all share to be taken as fixed
_LOOKED_AT, _LONGEST, _SHORTEST_HEX = 20_000, 80, 6
_MARKS = {token: chr(0xE000 + number) for number, token in enumerate(ALPHABETS)}  # which no text holds
_TOKENS = str.maketrans({mark: token for token, mark in _MARKS.items()} | {c: f"\\{c}" for c in "\\#@~%+"})


def mask_tokens(mask: str) -> list[str]:
    """One for each character that the mask stands for, or for a run of digits."""
    return _TOKEN.findall(mask)


def mask_regex(mask: str) -> str:
    """The regular expression for the values that fit."""
    classes = {ANY_DIGITS: "[0-9]+"} | {token: f"[{letters}]" for token, letters in ALPHABETS.items()}
    return "".join(classes.get(token) or re.escape(token[-1]) for token in mask_tokens(mask))


def find_masks(values: pd.Series) -> pd.Series:
    """The share of the different `values` that has each mask, commonest first. Only what all share stays literal."""
    distinct = values.dropna().drop_duplicates()
    distinct = distinct.iloc[:: len(distinct) // _LOOKED_AT + 1].str.slice(0, _LONGEST)
    shares = _shapes(distinct).value_counts(normalize=True).head(50)
    found = shares.rename(lambda shape: shape.translate(_TOKENS))
    loose = found.groupby(lambda mask: re.sub(r"(?<!\\)#+", ANY_DIGITS, mask)).sum()
    differ_in_digits_alone = len(loose) == 1 < len(found) and loose.index[0].count(ANY_DIGITS) == 1
    return loose if differ_in_digits_alone else found


def _shapes(values: pd.Series) -> pd.Series:
    """Each value with a mark in place of each letter and digit that the others do not share."""
    texts = values.to_numpy("U")
    letters = texts.view("U1").reshape(len(texts), -1)  # (values, places), padded with ""
    is_open = np.strings.isalnum(letters) & ~_is_shared(texts, letters)
    is_digit = np.strings.isdigit(letters)
    marks = np.select([is_digit, np.strings.isupper(letters)], [_MARKS["#"], _MARKS["@"]], _MARKS["~"])
    are_hexadecimal = np.isin(letters[is_open], list(ALPHABETS["%"])).all() and is_open.sum(1).min() >= _SHORTEST_HEX
    if are_hexadecimal and (is_open & ~is_digit).any(0).sum() > 2:
        marks[:] = _MARKS["%"]
    return pd.Series(np.where(is_open, marks, letters).view(texts.dtype)[:, 0])


def _is_shared(texts: np.ndarray, letters: np.ndarray) -> np.ndarray:
    """Letters that every value has at the same distance from its start or its end, and numbers within a prefix."""
    if len(texts) < _FEWEST_ALIKE:
        return np.zeros(letters.shape, bool)
    lengths, places = np.strings.str_len(texts)[:, None], np.arange(letters.shape[1])
    from_end = np.maximum(lengths - 1 - places, 0)
    backwards = np.take_along_axis(letters, from_end, 1)
    is_shared_end = (backwards == backwards[0]).all(0) & (places < lengths.min())
    is_shared = ((letters == letters[0]).all(0) | is_shared_end[from_end]) & np.strings.isalpha(letters)
    prefix = os.path.commonprefix(texts.tolist()).rstrip(digits)  # noqa: RUF071  (letter by letter is what is meant)
    return is_shared | (places < len(prefix))
