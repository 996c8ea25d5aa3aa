"""The labels of a training column, and the other ways in which new rows may spell them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from tabstudio.features.values import as_label
from tabstudio.table.columns import Column
from tabstudio.table.sql import BLANK_WORDS, SPACES

# Databases turn any of these into a boolean as they load a file, and write it as another.
_YES = ("true", "t", "yes", "y", "1")
_NO = ("false", "f", "no", "n", "0")


@dataclass(frozen=True)
class Vocabulary:
    """A cell is one of `exact`, or else stands for the label of its folded spelling, or else is new."""

    exact: tuple[str, ...]  # labels that folding would lose, as those that differ from another in case alone
    by_folded: dict[str, str]
    has_numbers: bool  # the file wrote the labels as numbers, so 5, 5.0 and 5.00 are one

    @classmethod
    def of(cls, column: Column, labels: Sequence[str]) -> "Vocabulary":
        """From the column's labels, the commonest first. Identifiers and texts are not folded."""
        has_numbers = bool(column.spelling.decimal)
        if not column.type.is_label:
            return cls(tuple(label for label in labels if label != label.strip(SPACES)), {}, has_numbers)
        folded = {label: fold(_as_number(label) if has_numbers else label) for label in labels}
        by_folded: dict[str, str] = {}
        for label in labels:
            by_folded.setdefault(folded[label], label)
        if set(by_folded) <= {*_YES, *_NO}:
            for words in (_YES, _NO):
                known = [by_folded[word] for word in words if word in by_folded]
                by_folded = dict.fromkeys(words if known else (), known[0] if known else "") | by_folded
        if not has_numbers:  # whole numbers beside a blank are loaded as decimals
            by_folded = {f"{word}.0": label for word, label in by_folded.items() if word.isdecimal()} | by_folded
        return cls(tuple(label for label in labels if by_folded[folded[label]] != label), by_folded, has_numbers)

    def respell(self, cells: pd.Series) -> pd.Series:
        """Each cell as training spelled it."""
        codes, distinct = pd.factorize(cells)
        labels = pd.array([self._label(cell) for cell in distinct], "str")
        return pd.Series(labels.take(codes, allow_fill=True))

    def _label(self, cell: str) -> str | None:
        if cell in self.exact:
            return cell
        if self.has_numbers:
            if fold(cell) in BLANK_WORDS:
                return None
            cell = _as_number(cell)
        return self.by_folded.get(fold(cell), cell)


def fold(text: str) -> str:
    """Without outer spaces or capitals, letter by letter as SQL does it."""
    return "".join(letter.lower()[0] for letter in text.strip(SPACES).replace("\u00a0", " "))


def _as_number(text: str) -> str:
    """In the one spelling that its number has, if it is one."""
    try:
        number = float(text)
    except ValueError:
        return text
    return as_label(number) if math.isfinite(number) and "_" not in text else text
