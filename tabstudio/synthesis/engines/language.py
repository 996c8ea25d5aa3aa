"""Rows as text, from a fine-tuned causal language model."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from tabstudio.language.row_model import RowModel
from tabstudio.progress import Progress
from tabstudio.synthesis.engines.base import Engine
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.table.table import Table


@dataclass(frozen=True)
class Language(Engine):
    """A row model as an engine."""

    model: RowModel
    rows_a_batch = 200

    @classmethod
    def fit(cls, table: Table, settings: Fitting, progress: Progress) -> Self:
        model = RowModel.fit(
            table,
            settings.language_model,
            epochs=settings.epochs,
            is_shuffled=settings.column_order == "random",
            device=settings.device,
            seed=settings.seed,
            progress=progress,
        )
        return cls(model)

    def draw(self, given: pd.DataFrame, settings: Drawing, rng: np.random.Generator) -> pd.DataFrame:
        return self.model.draw(given, settings.temperature, rng)

    def save(self, folder: Path) -> None:
        self.model.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(RowModel.load(folder))
