"""Engines learn a table of plain numbers, times and labels, and draw rows like it."""

import importlib
from pathlib import Path
from typing import Protocol, Self

import numpy as np
import pandas as pd

from tabstudio.progress import Progress
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.table.columns import Table


class Engine(Protocol):
    @classmethod
    def fit(cls, table: Table, settings: Fitting, progress: Progress) -> Self: ...

    def draw(self, given: pd.DataFrame, settings: Drawing, rng: np.random.Generator) -> pd.DataFrame:
        """One row for each row of `given`, which has any of the columns and is blank where a cell is open."""
        ...

    def save(self, folder: Path) -> None: ...

    @classmethod
    def load(cls, folder: Path) -> Self: ...


def engine_class(name: str) -> type[Engine]:
    """Imported on use, because torch and LightGBM must not share a process."""
    return getattr(importlib.import_module(f"{__name__}.{name}"), name.capitalize())
