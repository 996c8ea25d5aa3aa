r"""Text patterns as masks: # is a digit, @ a capital, ~ a small letter, % a hex digit, #+ any number of digits.

A backslash makes the next character literal. So `ORD-######` is ORD- and six digits.
"""

import re
from string import ascii_lowercase, ascii_uppercase, digits

import pandas as pd

ALPHABETS = {"#": digits, "@": ascii_uppercase, "~": ascii_lowercase, "%": digits + "abcdef"}
_TOKEN = re.compile(r"\\.|#\+|.", re.DOTALL)


def tokens(mask: str) -> list[str]:
    return _TOKEN.findall(mask)


def regex(mask: str) -> str:
    special = {"#+": "[0-9]+"} | {token: f"[{letters}]" for token, letters in ALPHABETS.items()}
    return "".join(special.get(token) or re.escape(token[-1]) for token in tokens(mask))


def _escaped(text: pd.Series) -> pd.Series:
    return text.str.replace(r"([\\#@~%+])", r"\\\1", regex=True)


def find_masks(values: pd.Series) -> pd.Series:
    """The share of `values` that has each mask, commonest first. Letters that they all share stay literal."""
    values = values.dropna().head(20_000).str.slice(0, 80)
    hexadecimal = values.str.fullmatch(r"[0-9a-f-]{16,}").all() and values.str.contains("[a-f]").any()
    classes = {"%": "[0-9a-f]"} if hexadecimal else {"#": "[0-9]", "@": "[A-Z]", "~": "[a-z]"}
    shapes = _escaped(values).str.replace(r"[^\x00-\x7f]", "a", regex=True)
    for token, letters in classes.items():
        shapes = shapes.str.replace(letters, token, regex=True)
    masks: dict[str, float] = {}
    for shape, share in shapes.value_counts(normalize=True).head(50).items():
        alike = values[shapes == shape]
        parts = tokens(str(shape))
        for place in range(len(parts) if len(alike) >= 5 else 0):
            if parts[place] in ("@", "~") and (seen := alike.str.slice(place, place + 1)).nunique() == 1:
                parts[place] = seen.iloc[0]
        masks["".join(parts)] = share
    found = pd.Series(masks, dtype=float)
    loose = found.groupby(lambda mask: re.sub(r"(?<!\\)#+", "#+", mask)).sum()
    return loose if len(loose) == 1 < len(found) and loose.index[0].count("#+") == 1 else found
