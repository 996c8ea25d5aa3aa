r"""Text patterns as masks: # is a digit, @ a capital, ~ a small letter, % a hex digit, #+ any number of digits.

A backslash makes the next character literal. So `ORD-######` is ORD- and six digits.
"""

import re
from string import ascii_lowercase, ascii_uppercase, digits

import pandas as pd

ALPHABETS = {"#": digits, "@": ascii_uppercase, "~": ascii_lowercase, "%": digits + "abcdef"}
ANY_DIGITS = "#+"
_TOKEN = re.compile(r"\\.|#\+|.", re.DOTALL)
_FEWEST_ALIKE = 5  # values, for a letter that they all share to be taken as fixed


def mask_tokens(mask: str) -> list[str]:
    """One for each character that the mask stands for, or for a run of digits."""
    return _TOKEN.findall(mask)


def mask_regex(mask: str) -> str:
    """The regular expression for the values that fit."""
    classes = {ANY_DIGITS: "[0-9]+"} | {token: f"[{letters}]" for token, letters in ALPHABETS.items()}
    return "".join(classes.get(token) or re.escape(token[-1]) for token in mask_tokens(mask))


def find_masks(values: pd.Series) -> pd.Series:
    """The share of `values` that has each mask, commonest first. Letters that they all share stay literal."""
    values = values.dropna().head(20_000).str.slice(0, 80)
    shapes = _shapes(values)
    shares = shapes.value_counts(normalize=True).head(50)
    masks = {_with_shared_letters(str(shape), values[shapes == shape]): share for shape, share in shares.items()}
    found = pd.Series(masks, dtype=float)
    loose = found.groupby(lambda mask: re.sub(r"(?<!\\)#+", ANY_DIGITS, mask)).sum()
    differ_in_digits_alone = len(loose) == 1 < len(found) and loose.index[0].count(ANY_DIGITS) == 1
    return loose if differ_in_digits_alone else found


def _shapes(values: pd.Series) -> pd.Series:
    """Each value with its letters and digits replaced by their tokens."""
    is_hexadecimal = values.str.fullmatch(r"[0-9a-f-]{16,}").all() and values.str.contains("[a-f]").any()
    classes = {"%": "[0-9a-f]"} if is_hexadecimal else {"#": "[0-9]", "@": "[A-Z]", "~": "[a-z]"}
    shapes = values.str.replace(r"([\\#@~%+])", r"\\\1", regex=True).str.replace(r"[^\x00-\x7f]", "a", regex=True)
    for token, letters in classes.items():
        shapes = shapes.str.replace(letters, token, regex=True)
    return shapes


def _with_shared_letters(shape: str, values: pd.Series) -> str:
    if len(values) < _FEWEST_ALIKE:
        return shape
    tokens = mask_tokens(shape)
    for place, token in enumerate(tokens):
        if token in ("@", "~"):
            letters = values.str.slice(place, place + 1).unique()
            tokens[place] = letters[0] if len(letters) == 1 else token
    return "".join(tokens)
