"""A trained model: predicting cells with it, and storing it."""

from collections import defaultdict
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch

from tabstudio.device import choose, send, unless_out_of_memory
from tabstudio.errors import InputError
from tabstudio.model.distributions import Distribution
from tabstudio.model.encoding import Coder, Encoded, encode
from tabstudio.model.head_inputs import AskedCells, Representation
from tabstudio.model.network import Network
from tabstudio.model.settings import Pretraining, Shape, StartOutcome
from tabstudio.storage import documents, formats
from tabstudio.storage.folders import check_contents, writing_folder
from tabstudio.storage.formats import WEIGHTS
from tabstudio.storage.tensors import load_tensors, save_tensors
from tabstudio.table.bins.numbers import NumberBins
from tabstudio.table.columns import Column, find_column
from tabstudio.table.table import Table
from tabstudio.table.targets import recast

CELLS_A_BATCH = 8_192
NUMBERS_A_BATCH_ON_A_CARD = 2**23  # cells times the network's width
START_FOLDER = "start"


@dataclass(frozen=True)
class ModelInfo:
    """Everything about a model except its weights."""

    columns: tuple[Column, ...]  # of the training file, modelled or not
    coders: tuple[Coder, ...]
    settings: Pretraining
    shape: Shape
    fingerprint: str
    held_back: list[int]  # the rows of that table that chose the best weights and never trained them
    target: str | None = None
    history: list[dict[str, float]] = field(default_factory=list)
    snapshots: list[list[list[float]]] = field(default_factory=list)  # the feature tokens at each point of history
    start: StartOutcome | None = None


@dataclass(frozen=True)
class Prediction:
    """A column's predicted distribution, for some rows, on the host."""

    chances: np.ndarray  # (rows, classes), given that the cell is not blank
    blank: np.ndarray  # (rows,): the chance that it is
    mean: np.ndarray  # (rows,): of a number or time

    @classmethod
    def of(cls, distribution: Distribution, coder: Coder) -> "Prediction":
        """From a head's output. A column that had no blanks in training is never predicted to have one."""
        chances = distribution.chances
        blank = distribution.blank_logits.sigmoid().cpu().numpy()
        if not coder.bins.blanks:
            blank = np.zeros_like(blank)
        mean = np.zeros(len(blank))
        if isinstance(coder.bins, NumberBins):
            class_means = torch.tensor(coder.scaled(coder.bins.means), dtype=chances.dtype, device=chances.device)
            mean = distribution.mean(class_means).cpu().double().numpy() * coder.scale + coder.center
        return cls(chances.cpu().numpy(), blank, mean)

    @classmethod
    def concat(cls, predictions: list["Prediction"]) -> "Prediction":
        """One under another."""
        return cls(
            np.concatenate([prediction.chances for prediction in predictions]),
            np.concatenate([prediction.blank for prediction in predictions]),
            np.concatenate([prediction.mean for prediction in predictions]),
        )

    def with_blank(self) -> np.ndarray:
        """(rows, classes + 1): the chances with the blank as one more class."""
        return np.column_stack([self.chances * (1 - self.blank[:, None]), self.blank])


@dataclass(frozen=True)
class Model:
    """A network, with what it takes to encode a table for it."""

    info: ModelInfo
    network: Network
    start: "Model | None" = None  # what `Pretraining.start` made of the table before it saw a row

    @property
    def columns(self) -> tuple[Column, ...]:
        """Of the training file, modelled or not."""
        return self.info.columns

    @property
    def coders(self) -> tuple[Coder, ...]:
        """One for each modelled column."""
        return self.info.coders

    @cached_property
    def names(self) -> list[str]:
        """Of the modelled columns."""
        return [coder.column.name for coder in self.coders]

    @property
    def device(self) -> torch.device:
        """Where the network is."""
        return self.network.device

    def position(self, name: str) -> int:
        """A column's place among the modelled ones."""
        name = find_column(self.columns, name).name
        if name not in self.names:
            raise InputError(f'The model did not learn "{name}": it is text, an identifier, constant or left out.')
        return self.names.index(name)

    def encode(self, table: Table) -> Encoded:
        """The table as the network's input. Numbers and labels are read as whichever of the two the model learned."""
        present = [coder.column for coder in self.coders if coder.column.name in table]
        if not present:
            raise InputError(f"The table has none of the model's columns ({', '.join(self.names[:8])}).")
        for learned in present:
            given = table.column(learned.name)
            if learned.type.time_scale != given.type.time_scale:
                raise InputError(
                    f'"{learned.name}" is of kind {given.kind} here and {learned.kind} in the model. Pretrain again, '
                    "or read the table with like=model.columns."
                )
            if learned.is_number != given.is_number:
                table = recast(table, learned.name, learned.is_label)
        return encode(self.coders, table)

    def held_back(self, table: Table) -> np.ndarray | None:
        """The rows of `table` that did not train the model, or None if it is not the table that did."""
        is_training_table = self.info.fingerprint == fingerprint(table, self.names)
        return np.array(self.info.held_back) if is_training_table else None

    def representations(
        self, data: Encoded, masked: np.ndarray, columns: np.ndarray
    ) -> Iterator[tuple[slice, Representation]]:
        """Each batch of rows, and its forward pass. `columns` says which column is in each slot of `data`.

        If memory runs out, the batches are halved.
        """

        def forward(batch: slice) -> Representation:
            hidden = send(masked[batch] | ~data.known[batch], self.device)
            return self.network(data[batch].to(self.device), hidden, send(columns, self.device))

        start, size = 0, self.rows_a_batch(len(columns) + 1)
        while start < len(data):
            size = min(size, len(data) - start)
            batch = slice(start, start + size)
            if representation := unless_out_of_memory(partial(forward, batch), can_shrink=size > 1):
                yield batch, representation
                start += size
            else:
                size //= 2

    def rows_a_batch(self, cells_a_row: int) -> int:
        """Of a forward pass without gradients. A processor is fastest within its cache, and a card when it is full."""
        cells = CELLS_A_BATCH if self.device.type == "cpu" else NUMBERS_A_BATCH_ON_A_CARD // self.info.shape.width
        return max(8, cells // cells_a_row)

    @torch.inference_mode()
    def predict_cells(self, data: Encoded, masked: np.ndarray, asked: np.ndarray) -> dict[int, Prediction]:
        """For each column, the prediction for its `asked` cells, top to bottom. Masks broadcast over the rows."""
        asked = np.broadcast_to(asked, data.codes.shape)
        masked = masked | asked
        # A column that is neither seen nor asked for has no effect, so it is left out of the pass.
        is_seen = data.known & ~masked
        columns = np.flatnonzero((asked | is_seen).any(0))
        asked = asked[:, columns]
        predictions: dict[int, list[Prediction]] = defaultdict(list)
        for batch, representation in self.representations(data[:, columns], masked[:, columns], columns):
            if not asked[batch].any():
                continue
            cells = AskedCells.marked(asked[batch], columns, self.device)
            for column, distribution in self.network.decode(representation, cells).items():
                predictions[column].append(Prediction.of(distribution, self.coders[column]))
        return {column: Prediction.concat(parts) for column, parts in predictions.items()}

    def predict_column(self, data: Encoded, position: int, masked: np.ndarray | bool = False) -> Prediction:
        """One column in every row, from the other cells that are not `masked`."""
        asked = np.arange(len(self.coders)) == position
        return self.predict_cells(data, np.asarray(masked), asked)[position]

    def save(self, path: str | Path) -> None:
        """Write a folder. In an earlier model's folder, any files of the user's own are kept."""
        with writing_folder(Path(path), formats.MODEL) as folder:
            self._write(folder)

    def _write(self, folder: Path) -> None:
        documents.save_in(folder, formats.MODEL, self.info)
        save_tensors(self.network.state_dict(), folder / WEIGHTS)
        if self.start:
            (folder / START_FOLDER).mkdir()
            self.start._write(folder / START_FOLDER)

    def copy(self) -> "Model":
        """With a network of its own on the CPU, which can be trained."""
        return replace(self, network=deepcopy(self.network).cpu())

    def __reduce__(self) -> tuple[type["Model"], tuple[object, ...]]:
        """A cluster pickles models, and whoever gets this one may have no card."""
        network = self.network if self.device.type == "cpu" else self.copy().network
        return Model, (self.info, network, self.start)


def batches(row_count: int, cells_a_row: int) -> list[slice]:
    """Stretches of rows that are small enough for any device, for passes that `Model.representations` cannot make."""
    size = max(8, CELLS_A_BATCH // cells_a_row)
    return [slice(start, start + size) for start in range(0, row_count, size)]


def fingerprint(table: Table, names: list[str]) -> str:
    """Of those of the named columns that the table has."""
    return table.select(table.column(name) for name in names if name in table).fingerprint()


def load_model(path: str | Path, device: str = "auto") -> Model:
    """Open the folder that `Model.save` wrote, on any device.

    >>> ts.pretrain(orders, ts.Pretraining(encoder="none", epochs=1)).save("model")
    >>> ts.load_model("model", "cpu").columns == orders.columns
    True
    """
    folder = Path(path)
    info = documents.load_in(folder, formats.MODEL, ModelInfo)
    check_contents(folder, formats.MODEL)
    network = load_network(folder / WEIGHTS, info, Network)
    start = load_model(folder / START_FOLDER, "cpu") if (folder / START_FOLDER / WEIGHTS).is_file() else None
    return Model(info, network.to(choose(device)).eval(), start)


def load_network(weights_file: Path, info: ModelInfo, network_class: type[Network]) -> Network:
    """On the CPU. The caller's random state is left as it is."""
    with documents.undamaged("model", weights_file.parent), torch.random.fork_rng(devices=[]):
        weights, _ = load_tensors(weights_file)
        descriptions = weights["descriptions"].numpy()
        network = network_class(info.coders, descriptions, info.settings, info.shape, weights.get("labels"))
        network.load_state_dict(weights)
    return network
