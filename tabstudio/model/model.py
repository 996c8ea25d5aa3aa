"""A trained model: asking it about cells, and storing it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from tabstudio.device import choose, send
from tabstudio.errors import InputError
from tabstudio.model.encoding import Coder, Encoded, encode
from tabstudio.model.heads import Guess
from tabstudio.model.network import Network, State
from tabstudio.model.settings import Pretraining, Shape
from tabstudio.storage import documents, formats
from tabstudio.storage.folders import writing_folder
from tabstudio.storage.formats import WEIGHTS
from tabstudio.storage.tensors import save_tensors
from tabstudio.table.bins import NumberBins
from tabstudio.table.columns import Column, find_column
from tabstudio.table.table import Table
from tabstudio.table.targets import recast

CARD = "model.json"
CELLS_A_BATCH = 8_192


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


@dataclass(frozen=True)
class Answer:
    """A column's predicted distribution, for some rows."""

    chances: np.ndarray  # (rows, classes), given that the cell is not blank
    blank: np.ndarray
    mean: np.ndarray  # of a number or time

    @classmethod
    def of(cls, guess: Guess, coder: Coder) -> "Answer":
        chances, mean = guess.log_chances().exp(), np.zeros(len(guess.blank))
        if isinstance(coder.bins, NumberBins):
            means = torch.tensor(coder.scaled(coder.bins.means), dtype=chances.dtype, device=chances.device)
            mean = guess.mean(means).cpu().double().numpy() * coder.scale + coder.center
        return cls(chances.cpu().numpy(), guess.blank.sigmoid().cpu().numpy() * bool(coder.bins.blanks), mean)

    def with_blank(self) -> np.ndarray:
        return np.column_stack([self.chances * (1 - self.blank[:, None]), self.blank])


def asked_cells(asked: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray, dict[int, int]]:
    """Rows, slots and counts of the True cells, in the order that `Network.guess` takes."""
    slots, rows = np.nonzero(asked.T)
    return rows, slots, {int(column): int(count) for column, count in zip(columns, asked.sum(0)) if count}


@dataclass(frozen=True)
class Model:
    info: ModelInfo
    network: Network

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.info.columns

    @property
    def coders(self) -> tuple[Coder, ...]:
        return self.info.coders

    @cached_property
    def names(self) -> list[str]:
        return [coder.column.name for coder in self.coders]

    @property
    def device(self) -> torch.device:
        return self.network.always.device

    def position(self, name: str) -> int:
        name = find_column(self.columns, name).name
        if name not in self.names:
            raise InputError(f'The model did not learn "{name}": it is text, an identifier, constant or left out.')
        return self.names.index(name)

    def encode(self, table: Table) -> Encoded:
        shared = [(coder.column, table.column(name)) for coder, name in zip(self.coders, self.names) if name in table]
        if not shared:
            raise InputError(f"The table has none of the model's columns ({', '.join(self.names[:8])}).")
        for ours, theirs in shared:
            if ours.is_time == theirs.is_time and ours.is_number != theirs.is_number:
                table = recast(table, ours.name, ours.is_label)
            elif ours.is_time != theirs.is_time:
                raise InputError(
                    f'"{ours.name}" is of kind {theirs.kind} here and {ours.kind} in the model. Pretrain again, or '
                    "read the table with like=model.columns."
                )
        return encode(self.coders, table)

    def held_back(self, table: Table) -> np.ndarray | None:
        """The rows of `table` that did not train the model, or None if it is not the table that did."""
        return np.array(self.info.held_back) if self.info.fingerprint == fingerprint(table, self.names) else None

    def states(self, data: Encoded, masked: np.ndarray, columns: np.ndarray) -> Iterator[tuple[slice, State]]:
        size = max(8, CELLS_A_BATCH // (len(columns) + 1))
        for start in range(0, len(data), size):
            batch = slice(start, start + size)
            hidden = send(masked[batch] | ~data.known[batch], self.device)
            yield batch, self.network(data[batch].to(self.device), hidden, send(columns, self.device))

    @torch.inference_mode()
    def ask(self, data: Encoded, masked: np.ndarray, asked: np.ndarray) -> dict[int, Answer]:
        """For each column, the answers for its `asked` cells, top to bottom. Masks broadcast over the rows."""
        asked = np.broadcast_to(asked, data.codes.shape)
        masked = masked | asked
        # A column that is neither seen nor asked for has no effect, so it is left out of the pass.
        columns = np.flatnonzero((asked | (data.known & ~masked)).any(0))
        asked, parts = asked[:, columns], dict[int, list[Answer]]()
        for batch, state in self.states(data[:, columns], masked[:, columns], columns):
            rows, slots, counts = asked_cells(asked[batch], columns)
            if counts:
                guesses = self.network.guess(state, send(rows, self.device), send(slots, self.device), counts)
                for column, guess in guesses.items():
                    parts.setdefault(column, []).append(Answer.of(guess, self.coders[column]))
        return {
            column: Answer(*map(np.concatenate, zip(*((a.chances, a.blank, a.mean) for a in answers))))
            for column, answers in parts.items()
        }

    def ask_column(self, data: Encoded, position: int, masked: np.ndarray | bool = False) -> Answer:
        return self.ask(data, np.asarray(masked), np.arange(len(self.coders)) == position)[position]

    def save(self, path: str | Path) -> None:
        with writing_folder(Path(path), formats.MODEL) as folder:
            documents.save(folder / CARD, formats.MODEL, self.info)
            save_tensors(self.network.state_dict(), folder / WEIGHTS)


def fingerprint(table: Table, names: list[str]) -> str:
    return table.select(table.column(name) for name in names if name in table).fingerprint()


def load_model(path: str | Path, device: str = "auto") -> Model:
    """Open the folder that `Model.save` wrote, on any device."""
    info = documents.load(Path(path) / CARD, formats.MODEL, ModelInfo)
    with documents.undamaged("model", path), torch.random.fork_rng(devices=[]):
        weights = safetensors.torch.load_file(Path(path) / WEIGHTS)
        network = Network(
            info.coders, weights["descriptions"].numpy(), info.settings, info.shape, weights.get("labels")
        )
        network.load_state_dict(weights)
    return Model(info, network.to(choose(device)).eval())
