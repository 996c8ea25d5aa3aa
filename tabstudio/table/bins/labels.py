"""The classes of a column of labels."""

import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
import pandas as pd

from tabstudio.table.columns import Column

UNKNOWN = -1


@dataclass(frozen=True)
class LabelBins:
    """A class for each frequent label. Where there are too many, the rarer ones share classes by hash."""

    labels: list[str]  # the most frequent first
    label_counts: list[int]
    label_classes: list[int]
    blanks: int
    type: Literal["labels"] = "labels"

    @classmethod
    def fit(cls, values: pd.Series, at_most: int) -> Self:
        """With more than `at_most` labels, the last quarter of the classes are shared."""
        counts = values.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        labels = counts.index.tolist()
        blanks = int(values.isna().sum())
        if not labels:
            return cls(labels=[""], label_counts=[0], label_classes=[0], blanks=blanks)
        unshared = len(labels) if len(labels) <= at_most else at_most * 3 // 4
        hashes = [zlib.crc32(label.encode()) % (at_most - unshared) for label in labels[unshared:]]
        shared_classes = unshared + np.unique_inverse(hashes).inverse_indices
        return cls(labels, counts.tolist(), [*range(unshared), *shared_classes.tolist()], blanks)

    @cached_property
    def size(self) -> int:
        """The number of classes, not counting the blank's."""
        return max(self.label_classes) + 1

    @cached_property
    def counts(self) -> list[int]:
        """The training rows in each class."""
        return np.bincount(self.label_classes, self.label_counts).astype(int).tolist()

    @cached_property
    def _exact_positions(self) -> dict[str, int]:
        return {label: position for position, label in enumerate(self.labels)}

    @cached_property
    def _caseless_positions(self) -> dict[str, int]:
        """Of labels that differ only in case, the most frequent one counts."""
        return {label.casefold(): position for label, position in reversed(self._exact_positions.items())}

    def _position(self, label: object) -> int:
        if label in self._exact_positions:
            return self._exact_positions[label]
        return self._caseless_positions.get(str(label).casefold(), UNKNOWN)

    def positions(self, values: pd.Series) -> np.ndarray:
        """Each value's place in `labels`, in any letter case if need be; UNKNOWN for blanks and unseen labels."""
        codes, distinct = pd.factorize(values)
        positions = [self._position(label) for label in distinct.tolist()]
        return np.array([*positions, UNKNOWN])[codes]  # a blank's code is -1, which takes the last

    def encode(self, values: pd.Series) -> np.ndarray:
        """Each value's class: `size` for a blank, and UNKNOWN for an unseen label."""
        classes = np.array([*self.label_classes, UNKNOWN])[self.positions(values)]
        return np.where(values.isna(), self.size, classes)

    def label_chances(self, chances: np.ndarray) -> np.ndarray:
        """From (rows, classes) to (rows, labels)."""
        shares_of_class = np.array(self.label_counts) / np.maximum(self.counts, 1)[self.label_classes]
        return chances[:, self.label_classes] * shares_of_class

    def draw(self, classes: np.ndarray, column: Column, rng: np.random.Generator) -> pd.Series:
        """A label of each class, as often as the training rows held it."""
        # Line the training rows up by class and label, and take one at random from the class's stretch.
        labels_by_class = np.argsort(self.label_classes, kind="stable")
        label_ends = np.array(self.label_counts)[labels_by_class].cumsum()
        counts = np.array(self.counts)
        class_starts = counts.cumsum() - counts
        known = np.minimum(classes, self.size - 1)
        rows = class_starts[known] + rng.random(len(classes)) * counts[known]
        found = np.minimum(np.searchsorted(label_ends, rows, side="right"), len(self.labels) - 1)
        positions = np.where(classes < self.size, labels_by_class[found], -1)
        return pd.Series(pd.array(self.labels, "str").take(positions, allow_fill=True))

    def group_classes(self, ranges: int, labels: int) -> np.ndarray:
        """For each class, its group. The first `labels` classes have one each, and the rest share one."""
        return np.minimum(np.arange(self.size), labels)

    def band_name(self, classes: np.ndarray, column: Column) -> str:
        """The one label in these classes, or else how many there are."""
        positions = np.flatnonzero(np.isin(self.label_classes, classes))
        return self.labels[positions[0]] if len(positions) == 1 else f"({len(positions):,} others)"
