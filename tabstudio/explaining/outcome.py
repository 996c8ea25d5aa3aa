"""The one number a row that is ranked, flagged and explained: a label's chance, or the expected value."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.table.columns import Column, as_text, from_numbers
from tabstudio.table.kinds.base import DAY, as_numbers
from tabstudio.wording import listed

_WORDS_FOR_YES = ("yes", "y", "true", "t", "1", "ja", "oui", "si", "sí", "sim", "positive")


def unit_of(column: Column) -> tuple[str, float]:
    """What a change in an ordered column is counted in, and how many of its numbers make one."""
    if column.is_time:
        return "days", DAY
    return ("minutes", 60) if column.type.time_scale else ("", 1)


def short(number: float) -> str:
    """With about three significant digits, or all of a larger whole number's."""
    if abs(number) >= 100:
        return f"{number:,.0f}"
    return np.format_float_positional(number, 3, fractional=False, trim="-")


def value_in_words(number: float, column: Column) -> str:
    """A value of an ordered column, on the scale of `as_numbers`."""
    if not column.type.time_scale:
        return short(number)
    grain = DAY if column.is_time and not column.type.has_clock else 60 if column.is_moment else 1
    return as_text(from_numbers(np.array([round(number / grain) * grain], float), column), column).iloc[0]


def usual_label(labels: Sequence[str]) -> str | None:
    """Of two labels, the commonest first: the one that says yes, or else the rarer. Of more, none stands out."""
    if len(labels) != 2:
        return None
    return next((label for label in labels if label.casefold() in _WORDS_FOR_YES), labels[-1])


@dataclass(frozen=True)
class Outcome:
    """Of a target of labels, the chance of `label`, or with none, that of each row's predicted label."""

    target: Column
    label: str | None = None

    @classmethod
    def of(cls, target: Column, labels: Sequence[str], label: str | None = None) -> Self:
        """`labels` are the target's, the commonest first. `label` is what the analyst typed, if anything."""
        if label is None:
            return cls(target, usual_label(labels) if target.is_label else None)
        if not target.is_label:
            raise InputError(f'"{target.name}" is of kind {target.kind}, so it has no label "{label}" (--label).')
        matches = [known for known in labels if known.casefold() == label.casefold()]
        if not matches:
            raise InputError(f'"{target.name}" has no label "{label}" (--label). It has {listed(labels, 12)}.')
        return cls(target, label if label in matches else matches[0])

    @property
    def name(self) -> str:
        """To follow "the"."""
        if not self.target.is_label:
            return f"expected {self.target.name}"
        return f"chance that {self.target.name} is {self.label or 'as predicted'}"

    @property
    def column(self) -> Column:
        """One that can hold its values."""
        if self.target.type.time_scale:
            return replace(self.target, kind=self.target.type.finer or self.target.kind, description="")
        return Column(self.target.name, "number")

    @property
    def unit(self) -> str:
        """Of a change, as a person is shown it."""
        return "percentage points" if self.target.is_label else unit_of(self.target)[0] or self.target.name

    def require_label(self, work: str) -> None:
        """Refuse `work` on a target of many labels, none of which was chosen."""
        if self.target.is_label and self.label is None:
            raise InputError(f'{work} needs one of the labels of "{self.target.name}". Choose it, or pass --label.')

    def require_chance(self) -> None:
        """Refuse a threshold where there is no one chance to hold it against."""
        if not self.target.is_label:
            raise InputError(f'A threshold needs a target of labels, and "{self.target.name}" has none.')
        self.require_label("A threshold")

    def values(self, predicted: pd.DataFrame) -> np.ndarray:
        """From the columns that `predict` writes, on the scale of `as_numbers`."""
        if not self.target.is_label:
            return as_numbers(predicted["prediction"])
        if self.label is None:
            return predicted.filter(regex="^p_").max(axis=1).to_numpy(float)
        return predicted.reindex(columns=[f"p_{self.label}"], fill_value=0.0).to_numpy(float)[:, 0]

    def changes(self, differences: np.ndarray) -> np.ndarray:
        """Differences of `values` as they are written to a file: those of times in days or minutes."""
        return differences / unit_of(self.target)[1]

    def shown_changes(self, changes: np.ndarray) -> np.ndarray:
        """`changes` in `unit`."""
        return changes * 100 if self.target.is_label else changes

    def in_words(self, value: float) -> str:
        """One of `values`."""
        return f"{value:.1%}" if self.target.is_label else value_in_words(value, self.target)

    def change_in_words(self, change: float) -> str:
        """One of `changes`, with its sign."""
        if self.target.is_label:
            return f"{100 * change:+.1f} points".replace("-", "−")
        return f"{'−' if change < 0 else '+'}{short(abs(change))} {unit_of(self.target)[0]}".strip()
