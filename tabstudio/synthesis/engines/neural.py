"""Masked fill with the pretrained network."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy.stats import entropy

from tabstudio.model.encoding import encode
from tabstudio.model.model import Model, load_model
from tabstudio.model.pretraining import pretrain
from tabstudio.model.sampling import fill
from tabstudio.model.settings import Pretraining, plan
from tabstudio.progress import Progress
from tabstudio.synthesis.engines.base import Engine
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.table.table import Table

ORDERS, ROWS_AN_ORDER = 24, 256
FINE = 3.5  # nats: a column with about 33 equally likely values
LONGER = 2  # than pretraining: a joint draw needs finer detail than a prediction does


@dataclass(frozen=True)
class Neural(Engine):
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
    def from_model(cls, model: Model, table: Table) -> Self | None:
        """A pretrained model serves as it is if it knows each of the columns that the rules leave to the engine."""
        known = {(coder.column.name, coder.column.kind) for coder in model.coders}
        if model.info.target or any((column.name, column.kind) not in known for column in table.columns):
            return None
        return cls(Model(replace(model.info, columns=table.columns), model.network))

    def _passes(self, count: int, order: str, rng: np.random.Generator) -> Iterator[tuple[int, int, list[int] | None]]:
        """Stretches of rows, each with the columns to draw in turn.

        Coarse columns go first, as rows that are alike so far share a pass. The others change their order from
        stretch to stretch, because each order makes errors of its own, and mixed they cancel.
        """
        if order == "confident":
            yield 0, count, None
            return
        spreads = np.array([entropy([*coder.bins.counts, coder.bins.blanks]) for coder in self.model.coders])
        coarse = int((spreads < FINE).sum()) if order == "dependency" else 0
        fixed, mixed = np.split(np.argsort(spreads, kind="stable"), [coarse])
        yield 0, count, fixed.tolist()
        size = max(ROWS_AN_ORDER, math.ceil(count / ORDERS))
        for start in range(0, count, size):
            yield start, start + size, rng.permutation(mixed).tolist()

    def draw(self, given: pd.DataFrame, settings: Drawing, rng: np.random.Generator) -> pd.DataFrame:
        model, names = self.model, {column.name for column in self.model.columns}
        data = encode(model.coders, Table(given, tuple(c for c in model.columns if c.name in given)))
        data.known[data.codes == [coder.size for coder in model.coders]] = False
        wanted = ~data.known & [name in names for name in model.names]
        drawn: dict[str, list[pd.Series]] = {}
        for start, stop, order in self._passes(len(given), settings.order, rng):
            cells = wanted[start:stop] & (order is None or np.isin(np.arange(len(model.coders)), order))
            found = fill(model, data[start:stop], cells, rng, order, settings.cells_a_pass, settings.temperature)
            for position, values in found.items():
                drawn.setdefault(model.names[position], []).append(values.set_axis(values.index + start))
        rows = pd.DataFrame({name: pd.concat(parts) for name, parts in drawn.items()}, given.index)
        return rows.assign(**{name: given[name] for name in given if name not in rows})

    def save(self, folder: Path) -> None:
        self.model.save(folder / "network")

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(load_model(folder / "network"))
