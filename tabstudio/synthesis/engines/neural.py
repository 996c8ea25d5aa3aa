"""Rows drawn cell by cell: by a pretrained model, or by a causal network that is trained for it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import cycle
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from tabstudio.model.causal.sampling import fill_in_turn
from tabstudio.model.causal.storing import load_causal, save_causal
from tabstudio.model.causal.training import train_causal
from tabstudio.model.encoding import Encoded, encode
from tabstudio.model.model import Model, load_model
from tabstudio.model.sampling import fill
from tabstudio.model.settings import Pretraining
from tabstudio.progress import Progress
from tabstudio.synthesis.engines.base import Engine
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.table.bins import Bins
from tabstudio.table.bins.labels import LabelBins
from tabstudio.table.table import Table

MAX_ORDERS = 24  # of the columns, in one draw
MIN_ROWS_AN_ORDER = 256
COARSE_ENTROPY = 3.5  # nats: a column with about 33 equally likely values
CELLS_A_STRETCH = 50_000  # whose keys and values a causal network keeps at once
NETWORK_FOLDER = "network"


@dataclass(frozen=True)
class Neural(Engine):
    """Draws a row by filling its masked cells one after another. Its model is a pretrained one."""

    model: Model  # `model.columns` are the ones to draw; the network may know more

    @classmethod
    def fit(cls, table: Table, settings: Fitting, progress: Progress) -> "Neural":
        # A card would by default get a larger network with larger batches, and so far fewer steps.
        training = Pretraining(
            size="laptop", encoder=settings.encoder, epochs=settings.epochs, device=settings.device, seed=settings.seed
        )
        return CausalNeural(train_causal(table, training, progress))

    @classmethod
    def from_model(cls, model: Model, table: Table) -> Self | None:
        """A pretrained model serves as it is if it knows each column of `table`, and no label that `table` lacks.

        Rare labels may have been pooled for privacy, and a model that knows them would bring them back. One that was
        trained from a start would bring back another table's values, which no check of this one's looks for.
        """
        if model.info.target or model.info.settings.start:
            return None
        known_bins = {(coder.column.name, coder.column.kind): coder.bins for coder in model.coders}
        for column in table.columns:
            bins = known_bins.get((column.name, column.kind))
            if bins is None or _has_other_labels(bins, table.rows[column.name]):
                return None
        return cls(Model(replace(model.info, columns=table.columns), model.network))

    def draw(self, given: pd.DataFrame, settings: Drawing, rng: np.random.Generator) -> pd.DataFrame:
        model = self.model
        given_columns = tuple(column for column in model.columns if column.name in given)
        data = encode(model.coders, Table(given, given_columns))
        blank_codes = [coder.size for coder in model.coders]
        data.known[data.codes == blank_codes] = False  # a blank in `given` is an open cell
        names_to_draw = {column.name for column in model.columns}
        is_open = ~data.known & [name in names_to_draw for name in model.names]

        drawn: dict[str, list[pd.Series]] = {}
        for rows, order in self._orders(len(given), settings, rng):
            wanted = is_open[rows]
            if order is not None:
                wanted = wanted & np.isin(np.arange(len(model.coders)), order)
            for position, values in self._fill(data[rows], wanted, order, settings, rng).items():
                drawn.setdefault(model.names[position], []).append(values.set_axis(values.index + rows.start))
        frame = pd.DataFrame({name: pd.concat(parts) for name, parts in drawn.items()}, given.index)
        return frame.assign(**{name: given[name] for name in given if name not in frame})

    def _fill(
        self, data: Encoded, wanted: np.ndarray, order: list[int] | None, settings: Drawing, rng: np.random.Generator
    ) -> dict[int, pd.Series]:
        return fill(self.model, data, wanted, rng, order, settings.cells_a_pass, settings.temperature)

    def _orders(
        self, row_count: int, settings: Drawing, rng: np.random.Generator
    ) -> Iterator[tuple[slice, list[int] | None]]:
        """Stretches of rows, each with the columns to draw in turn, or None for the most confident cell first.

        Coarse columns go first, as rows that are alike so far share a pass. The others change their order from
        stretch to stretch, because each order makes errors of its own, and mixed they cancel.
        """
        all_rows = slice(0, row_count)
        if settings.order == "confident":
            yield all_rows, None
            return
        entropies = np.array([coder.entropy for coder in self.model.coders])
        coarse_count = int((entropies < COARSE_ENTROPY).sum()) if settings.order == "dependency" else 0
        coarse, others = np.split(np.argsort(entropies, kind="stable"), [coarse_count])
        yield all_rows, coarse.tolist()
        size = max(MIN_ROWS_AN_ORDER, math.ceil(row_count / MAX_ORDERS))
        for start in range(0, row_count, size):
            yield slice(start, start + size), rng.permutation(others).tolist()

    def save(self, folder: Path) -> None:
        self.model.save(folder / NETWORK_FOLDER)

    @classmethod
    def load(cls, folder: Path) -> "Neural":
        if (folder / NETWORK_FOLDER).is_dir():
            return Neural(load_model(folder / NETWORK_FOLDER))
        return CausalNeural(load_causal(folder))


class CausalNeural(Neural):
    """With a network of the engine's own, which draws in the orders that it has trained on."""

    def _fill(
        self, data: Encoded, wanted: np.ndarray, order: list[int] | None, settings: Drawing, rng: np.random.Generator
    ) -> dict[int, pd.Series]:
        are_rows_in_step = (wanted == wanted[0]).all()
        if order is None or settings.cells_a_pass > 1 or not are_rows_in_step:
            return super()._fill(data, wanted, order, settings, rng)
        return fill_in_turn(self.model, data, order, rng, settings.temperature)

    def _orders(
        self, row_count: int, settings: Drawing, rng: np.random.Generator
    ) -> Iterator[tuple[slice, list[int] | None]]:
        orders = self.model.network.get_buffer("orders").tolist()
        choices = {"random": rng.permutation(orders).tolist(), "dependency": orders[:1], "confident": [None]}
        size = min(CELLS_A_STRETCH // len(self.model.coders), math.ceil(row_count / len(orders)))
        size = max(MIN_ROWS_AN_ORDER, size)
        for start, order in zip(range(0, row_count, size), cycle(choices[settings.order])):
            yield slice(start, start + size), order

    def save(self, folder: Path) -> None:
        save_causal(self.model, folder)


def _has_other_labels(bins: Bins, values: pd.Series) -> bool:
    """Whether the bins hold a label that is not among `values`."""
    return isinstance(bins, LabelBins) and not set(bins.labels) <= set(values.dropna().unique())
