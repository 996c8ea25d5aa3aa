"""The permutation lab: change a row's evidence, and measure what the network makes of it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import torch

from tabstudio.device import send
from tabstudio.errors import InputError
from tabstudio.model import semantics
from tabstudio.model.encoding import Encoded, extras_count
from tabstudio.model.head_inputs import AskedCells
from tabstudio.model.model import Model, Prediction
from tabstudio.relations.dependence import coarse_chances
from tabstudio.relations.pairs import chart_bands
from tabstudio.relations.shifts import Shift, shift_between
from tabstudio.table.bins.labels import UNKNOWN, LabelBins
from tabstudio.table.columns import from_numbers, parse_value
from tabstudio.table.table import Table

TOLERANCE = 2e-5  # reordering changes float32 sums by about 1e-7
NO_CELL = "No cell is chosen, so the evidence is the same."


@dataclass(frozen=True)
class DescribedCell:
    """One (description, value) pair."""

    column: int
    description: str
    value: str | None  # None is missing
    coded_as: int  # the column whose coder reads the value
    hidden: bool = False


DescribedRow = tuple[DescribedCell, ...]


@dataclass(frozen=True)
class Observation:
    """What the network makes of a row: its Unit token, and its prediction of the target."""

    unit: np.ndarray
    prediction: Prediction


@dataclass(frozen=True)
class Outcome:
    """What an experiment changed, and why."""

    before: Observation
    after: Observation
    why: str

    @property
    def unit_change(self) -> float:
        """How far the Unit token moved, as a share of its length."""
        return float(relative_change(self.before.unit, self.after.unit))

    @property
    def target_change(self) -> float:
        """The share of the predicted distribution that moved."""
        return float(np.abs(self.before.prediction.chances - self.after.prediction.chances).sum() / 2)

    @property
    def verdict(self) -> str:
        """CHANGED or SAME."""
        return "CHANGED" if max(self.unit_change, self.target_change) > TOLERANCE else "SAME"


class Experiment(NamedTuple):
    """The row as an experiment left it, and what came of that."""

    cells: DescribedRow
    outcome: Outcome


def relative_change(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """How far each vector moved, as a share of its length."""
    return np.linalg.norm(after - before, axis=-1) / np.linalg.norm(before, axis=-1)


def _first_text(row: Table, name: str) -> str | None:
    if name not in row:
        return None
    text = row.texts(name).iloc[0]
    return None if pd.isna(text) else text


class Lab:
    """Experiments on one row. The target is masked throughout, and the other cells go by their place in `cells`."""

    def __init__(self, model: Model, row: Table, target: str) -> None:
        self.model = model
        self.target = model.position(target)
        self.cells: DescribedRow = tuple(
            DescribedCell(position, coder.column.meaning, _first_text(row, coder.column.name), coded_as=position)
            for position, coder in enumerate(model.coders)
            if position != self.target
        )
        self.before = self.observe(self.cells)

    @property
    def names(self) -> list[str]:
        """The column of each of `cells`."""
        return [self.model.names[cell.column] for cell in self.cells]

    def labels(self, place: int) -> list[str] | None:
        """The labels that a cell can take, the commonest first; None for a number or a time."""
        bins = self.model.coders[self.cells[place].column].bins
        return bins.labels if isinstance(bins, LabelBins) else None

    def band_chances(self, outcome: Outcome) -> pd.DataFrame:
        """The target's chances `before` and `after`, by the names of its labels or ranges."""
        coder = self.model.coders[self.target]
        bands, names = chart_bands(coder)
        before = coarse_chances(outcome.before.prediction, bands)[0]
        after = coarse_chances(outcome.after.prediction, bands)[0]
        chances = pd.DataFrame({"before": before, "after": after}, names)
        return chances if coder.bins.blanks else chances.iloc[:-1]

    def shift(self, outcome: Outcome) -> Shift:
        """What became of the prediction, in the target's unit."""
        return shift_between(outcome.before.prediction, outcome.after.prediction, self.model.coders[self.target])

    def reorder(self, seed: int = 0) -> Experiment:
        """Shuffle the pairs."""
        order = np.random.default_rng(seed).permutation(len(self.cells))
        if (order == np.arange(len(order))).all():
            order = order[::-1]
        why = "Each value kept its description. The network sees a set of pairs, with no positions."
        return self._experiment(tuple(self.cells[place] for place in order), why)

    def swap_values(self, first: int, second: int) -> Experiment:
        """Put two values under each other's descriptions."""
        changed = {
            first: self._with_value_of(self.cells[first], self.cells[second]),
            second: self._with_value_of(self.cells[second], self.cells[first]),
        }
        if self.cells[first].value == self.cells[second].value:
            why = "The two values are equal, so swapping them leaves the same evidence."
        elif any(cell.coded_as != cell.column for cell in changed.values()):
            why = (
                "One column cannot hold the other's value, as with a number and a label. The value's token moves as it "
                "is and joins the other description: evidence that the model never met, so only the size of the change "
                "means anything."
            )
        else:
            why = "Each value now stands under the other's description, which is another row."
        return self._experiment(self._replaced(changed), why)

    def swap_descriptions(self, first: int, second: int) -> Experiment:
        """Give two cells each other's descriptions."""
        return self._describe({first: self.cells[second].description, second: self.cells[first].description})

    def reword(self, place: int, description: str) -> Experiment:
        """Give a cell another description. An empty one leaves it as it is."""
        return self._describe({place: description.strip() or self.cells[place].description})

    def hide(self, *places: int) -> Experiment:
        """Mask cells."""
        why = "A hidden cell is no evidence at all: the model answers as if the column were not there."
        changed = {place: replace(self.cells[place], hidden=True) for place in places}
        return self._experiment(self._replaced(changed), why if places else NO_CELL)

    def set_values(self, values: Mapping[int, str | None]) -> Experiment:
        """Give cells other values, by their places. None marks a cell as missing."""
        for place, value in values.items():
            if not self._is_known(self.cells[place].column, value):
                raise InputError(f'The model has never seen "{value}" in "{self.names[place]}".')
        new = {place: value for place, value in values.items() if value != self.cells[place].value}
        if not new:
            why = "That is what the row holds already." if values else NO_CELL
        elif not any(new.values()):
            why = "A missing cell is evidence: the model is told that nothing was recorded."
        else:
            why = "Another value is other evidence."
        changed = {place: replace(self.cells[place], value=value) for place, value in new.items()}
        return self._experiment(self._replaced(changed), why)

    @torch.inference_mode()
    def observe(self, cells: DescribedRow) -> Observation:
        """One forward pass, with the cells in the order given and the target last."""
        network = self.model.network
        device = self.model.device
        target_coder = self.model.coders[self.target]
        cells = (*cells, DescribedCell(self.target, target_coder.column.meaning, None, self.target, hidden=True))
        data = self._encode(cells)
        columns = np.array([cell.column for cell in cells])
        coded_as = torch.tensor([cell.coded_as for cell in cells], device=device)
        masked = torch.tensor(~data.known | [cell.hidden for cell in cells], device=device)
        values = network.value_tokens(data.to(device), coded_as)
        representation = network.represent(values, masked, send(columns, device), self._description_vectors(cells))
        asked = AskedCells.marked(columns[None] == self.target, columns, device)
        distribution = network.decode(representation, asked)[self.target]
        return Observation(representation.unit[0].cpu().numpy(), Prediction.of(distribution, target_coder))

    def _experiment(self, cells: DescribedRow, why: str) -> Experiment:
        return Experiment(cells, Outcome(self.before, self.observe(cells), why))

    def _replaced(self, changed: dict[int, DescribedCell]) -> DescribedRow:
        return tuple(changed.get(place, cell) for place, cell in enumerate(self.cells))

    def _describe(self, descriptions: dict[int, str]) -> Experiment:
        changed = {place: replace(self.cells[place], description=text) for place, text in descriptions.items()}
        cells = self._replaced(changed)
        if cells == self.cells:
            why = "The descriptions are equal, so the evidence is the same."
        elif self.model.info.settings.encoder == semantics.NO_ENCODER:
            why = "This model was trained without a sentence encoder, so descriptions play no part."
        else:
            why = "The description is one part of a column's token. What the column learned on top of it stays."
        return self._experiment(cells, why)

    def _with_value_of(self, cell: DescribedCell, other: DescribedCell) -> DescribedCell:
        """`cell` with the other's value, read as its own if that is possible."""
        column = self.model.coders[cell.column].column
        other_column = self.model.coders[other.column].column
        is_alike = (column.is_number, column.type.time_scale) == (other_column.is_number, other_column.type.time_scale)
        can_read = other.value in (None, cell.value) or (is_alike and self._is_known(cell.column, other.value))
        return replace(cell, value=other.value, coded_as=cell.column if can_read else other.column)

    def _is_known(self, column: int, value: str | None) -> bool:
        """False for a label that the column never had."""
        code, _ = self._encode_value(column, value)
        return code != UNKNOWN

    def _encode_value(self, column: int, value: str | None) -> tuple[int, np.ndarray]:
        """A typed value's class and extras. It is not rounded to a whole number or a day."""
        coder = self.model.coders[column]
        if coder.column.is_ordered:
            number = np.nan if value is None else parse_value(coder.column, value)
            unrounded = replace(coder.column, kind=coder.column.type.finer or coder.column.kind)
            values = from_numbers(np.array([number]), unrounded)
        else:
            values = pd.Series([value], dtype="str")
        codes, extras = coder.encode(values)
        return int(codes[0]), extras[0, : extras_count(self.model.coders)]

    def _encode(self, cells: DescribedRow) -> Encoded:
        """One row, with a slot for each cell."""
        codes, extras = zip(*(self._encode_value(cell.coded_as, cell.value) for cell in cells))
        row_codes = np.array([codes])
        return Encoded(np.maximum(row_codes, 0), np.array([extras]), row_codes != UNKNOWN)

    def _description_vectors(self, cells: DescribedRow) -> torch.Tensor:
        """One for each of the model's columns. The sentence encoder is needed only for a text that is new."""
        stored = self.model.network.descriptions
        stored_by_text = {coder.column.meaning: vector for coder, vector in zip(self.model.coders, stored)}
        vectors = stored.clone()
        for cell in cells:
            if cell.description in stored_by_text:
                vectors[cell.column] = stored_by_text[cell.description]
            else:
                (vector,) = semantics.embed([cell.description], self.model.info.settings.encoder)
                vectors[cell.column] = torch.tensor(vector)
        return vectors
