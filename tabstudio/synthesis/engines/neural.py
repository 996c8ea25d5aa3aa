"""Masked fill with the pretrained network."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from tabstudio.model.encoding import encode
from tabstudio.model.model import Model, load_model
from tabstudio.model.pretraining import pretrain
from tabstudio.model.sampling import fill
from tabstudio.model.settings import Pretraining, plan
from tabstudio.progress import Progress
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.table.columns import Table

ROWS_AN_ORDER = 4_096
LONGER = 2  # than pretraining: a joint draw needs finer detail than a prediction does


@dataclass(frozen=True)
class Neural:
    model: Model  # `model.columns` are the ones to draw; the network may know more

    @classmethod
    def fit(cls, table: Table, settings: Fitting, progress: Progress) -> Self:
        usual = plan(Pretraining(), len(table), len(table.columns), on_gpu=False)[1]
        training = Pretraining(
            encoder=settings.encoder,
            epochs=settings.epochs or math.ceil(LONGER * usual.steps * usual.batch / len(table)),
            device=settings.device,
            seed=settings.seed,
            sampling_share=0.9,
            relation_weight=0,
            mean_weight=0,
        )
        return cls(pretrain(table, training, progress=progress))

    @classmethod
    def reuse(cls, model: Model, table: Table) -> Self | None:
        """A pretrained model serves as it is if it knows each of the columns that the rules leave to the engine."""
        known = {(coder.column.name, coder.column.kind) for coder in model.coders}
        if model.card.target or any((column.name, column.kind) not in known for column in table.columns):
            return None
        return cls(Model(replace(model.card, columns=table.columns), model.network))

    def draw(self, given: pd.DataFrame, settings: Drawing, rng: np.random.Generator) -> pd.DataFrame:
        if settings.order == "random" and len(given) > ROWS_AN_ORDER:
            parts = (given[start : start + ROWS_AN_ORDER] for start in range(0, len(given), ROWS_AN_ORDER))
            return pd.concat(
                [self.draw(part.reset_index(drop=True), settings, rng) for part in parts], ignore_index=True
            )
        model, names = self.model, {column.name for column in self.model.columns}
        data = encode(model.coders, Table(given, tuple(c for c in model.columns if c.name in given)))
        data.known[data.codes == [coder.size for coder in model.coders]] = False
        wanted = ~data.known & [name in names for name in model.names]
        order = {
            "dependency": np.argsort([coder.size for coder in model.coders], kind="stable").tolist(),
            "random": rng.permutation(len(model.coders)).tolist(),
            "confident": None,
        }[settings.order]
        drawn = fill(model, data, wanted, rng, order, settings.cells_a_pass, settings.temperature)
        rows = pd.DataFrame({model.names[n]: values for n, values in drawn.items()}, given.index)
        return rows.assign(**{name: given[name] for name in given if name not in rows})

    def save(self, folder: Path) -> None:
        self.model.save(folder / "network")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(load_model(folder / "network"))
