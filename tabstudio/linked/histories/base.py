"""What every model of a parent's rows can do."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from tabstudio.linked.histories.ledger import Ledger
from tabstudio.linked.histories.timeline import Timeline
from tabstudio.progress import Progress
from tabstudio.rules.across import starts
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.table.table import Table


@dataclass(frozen=True)
class Examples:
    """Real rows: subject by subject, parent by parent, and each parent's in the order of time."""

    own: Table  # the columns that are left to an engine
    context: Table  # of each row's parent
    parents: np.ndarray
    subjects: np.ndarray
    is_learned: np.ndarray  # the others are history for later rows, and no more
    timeline: Timeline | None = None
    times: np.ndarray | None = None
    echoes: np.ndarray | None = None  # the row that each repeats from a month before, or -1
    ledger: Ledger | None = None
    balances: np.ndarray | None = None


@dataclass(frozen=True)
class Wanted:
    """The parents whose rows are to be drawn, subject by subject."""

    context: Table
    counts: np.ndarray  # of rows, without those that recur
    subjects: np.ndarray
    timeline: Timeline | None = None
    times: np.ndarray | None = None  # of each row, if the timeline is fixed


@dataclass(frozen=True)
class DrawnRows:
    """In the order of `Examples`."""

    own: pd.DataFrame
    parents: np.ndarray
    again: Callable[[np.ndarray, pd.DataFrame], pd.DataFrame]  # `own` for some rows anew, around their known cells
    times: np.ndarray | None = None
    firsts: np.ndarray | None = None  # the first row of the payment that each one repeats, or itself
    balances: np.ndarray | None = None


class RowModel(ABC):
    """Draws all rows of some parents, and their times."""

    @classmethod
    @abstractmethod
    def fit(cls, examples: Examples, settings: Fitting, progress: Progress) -> Self:
        """Learn from the real rows."""

    @abstractmethod
    def draw(self, wanted: Wanted, settings: Drawing, rng: np.random.Generator) -> DrawnRows:
        """A parent whose time runs out gets fewer rows than were wanted."""

    @property
    def drifting(self) -> list[str]:
        """The columns that it draws as steps from earlier rows."""
        return []

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the model's files into a part's folder."""

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> Self:
        """Read what `save` wrote."""


def positions(groups: np.ndarray) -> np.ndarray:
    """Each row's place in its run of equal `groups`, from 0."""
    rows = np.arange(len(groups))
    return rows - np.maximum.accumulate(np.where(starts(groups), rows, 0))


def run_lengths(groups: np.ndarray) -> np.ndarray:
    """For each row, the length of its run of equal `groups`."""
    runs = starts(groups).cumsum() - 1
    return np.bincount(runs)[runs]
