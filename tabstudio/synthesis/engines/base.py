"""What every engine can do."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, Self

import numpy as np
import pandas as pd

from tabstudio.progress import Progress
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.table.table import Table

if TYPE_CHECKING:
    from tabstudio.model.model import Model


class RowSource(ABC):
    """Draws the columns that the rules leave open."""

    rows_a_batch: ClassVar[int | None] = None  # for a slow engine, so that progress shows

    @abstractmethod
    def draw(self, given: pd.DataFrame, settings: Drawing, rng: np.random.Generator) -> pd.DataFrame:
        """One row for each row of `given`, which has any of the columns and is blank where a cell is open."""

    @abstractmethod
    def save(self, folder: Path) -> None:
        """Write the engine's files into a synthesizer's folder."""


class Engine(RowSource):
    """One that learns them from the real rows. It knows nothing of rules or of privacy."""

    @classmethod
    @abstractmethod
    def fit(cls, table: Table, settings: Fitting, progress: Progress) -> Self:
        """Learn a table whose columns are all learnable and vary."""

    @classmethod
    def from_model(cls, model: "Model", table: Table) -> Self | None:
        """The engine made of a pretrained model with no more training, if that model can draw rows like `table`."""
        return None

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> Self:
        """Read what `save` wrote."""
