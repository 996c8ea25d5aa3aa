"""One column of a history as classes, and the cells that its class is predicted from."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np

from tabstudio.linked.histories.cells import TALLIES, Cells, Source, tally
from tabstudio.linked.histories.marks import MOMENT
from tabstudio.rules.search import SURE
from tabstudio.synthesis.engines.class_tree import ClassTree
from tabstudio.synthesis.engines.predictors import Predictors
from tabstudio.synthesis.engines.trees import MAX_LABEL_BINS
from tabstudio.table.bins.numbers import NumberBins

_MANY_LABELS = 8  # so that "the same again" is worth a class of its own
MAX_COMPANY, _NEW_PAIRS = 200, 0.003


@dataclass(frozen=True)
class Input:
    """A cell that a column is predicted from."""

    name: str
    source: Source = "own"
    is_label: bool = False
    is_kin: bool = False  # it is on the column's own scale, so the column may be near it, or a copy of it
    is_landmark: bool = False  # the column often hits it exactly, whatever value that is
    settles: bool = False  # it may rule some of the column's labels out
    edges: list[float] = field(default_factory=list)  # of the coarse groups that each get an effect


@dataclass(frozen=True)
class Company:
    """The labels that occur with each value of an input, where the real rows have shown them all."""

    place: int  # in the coder's inputs
    values: list[float]  # sorted, with infinity for the blank
    bins: list[list[int]]  # for each, with the blank's last
    is_of_blanks: bool = False  # its values are 1 where the input is blank, and else 0

    @classmethod
    def find(cls, place: int, values: np.ndarray, bins: np.ndarray) -> "Company | None":
        """None if a new pair would be no surprise, or if nearly all pairs occur."""
        distinct, codes = np.unique(np.nan_to_num(values, nan=np.inf), return_inverse=True)
        if len(distinct) > MAX_COMPANY:
            return None
        counts = np.zeros((len(distinct), bins.max() + 1))
        np.add.at(counts, (codes, bins), 1)
        missing = np.outer(counts.sum(1), counts.sum(0))[counts == 0].sum() / len(bins) ** 2
        # The share of pairs that were seen once is the chance that the next one is new.
        if missing < max(0.002, SURE / len(bins)) or (counts == 1).sum() > _NEW_PAIRS * len(bins):
            return None
        return cls(place, distinct.tolist(), [np.flatnonzero(row).tolist() for row in counts])

    @classmethod
    def of_blanks(cls, place: int, values: np.ndarray, is_blank: np.ndarray, size: int) -> "Company | None":
        """Whether a number of `size` bins is blank, by whether the input is, as with money in and money out."""
        company = cls.find(place, np.isnan(values).astype(float), is_blank.astype(int))
        if company is None:
            return None
        bins = [[n for state in states for n in ([size] if state else range(size))] for states in company.bins]
        return replace(company, bins=bins, is_of_blanks=True)

    @cached_property
    def _table(self) -> np.ndarray:
        """With a last row for a value that no real row has."""
        table = np.zeros((len(self.values) + 1, MAX_LABEL_BINS + 1), bool)
        for row, bins in zip(table, self.bins):
            row[bins] = True
        table[-1] = True
        return table

    def allowed(self, inputs: np.ndarray, size: int) -> np.ndarray:
        """(rows, `size` bins and the blank)."""
        values = np.isnan(inputs[self.place]) if self.is_of_blanks else np.nan_to_num(inputs[self.place], nan=np.inf)
        places = np.minimum(np.searchsorted(self.values, values), len(self.values) - 1)
        return self._table[np.where(np.array(self.values)[places] == values, places, -1), : size + 1]


@dataclass(frozen=True)
class WithMemory(Predictors):
    """The branch that each earlier row took is a predictor too. That keeps a habit of any shape."""

    tally: Callable[[ClassTree, np.ndarray, np.ndarray], np.ndarray]
    allowed_before: np.ndarray | None  # (rows, classes + 1): how many classes before each are allowed; None if all

    def open_branches(self, tree: ClassTree, rows: np.ndarray, nodes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Whether the lower branch, and the upper one, leads to a class that is allowed."""
        if self.allowed_before is None:
            return np.ones(len(rows), bool), np.ones(len(rows), bool)
        ends = tree.nodes.lowest[nodes], nodes + 1, tree.nodes.highest[nodes] + 1
        low, split, high = (self.allowed_before[rows, end] for end in ends)
        return split > low, high > split

    def have_a_choice(self, tree: ClassTree, rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        return np.logical_and(*self.open_branches(tree, rows, nodes))

    def branch_matrix(self, tree: ClassTree, rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        return np.hstack([super().branch_matrix(tree, rows, nodes), self.tally(tree, rows, nodes)])


@dataclass(frozen=True)
class Coder:
    """The classes are the bins, then a copy of each of the `twins`, then the blank. Labels are numbered."""

    name: str
    is_label: bool
    is_whole: bool
    kind: str | None  # the column of labels by which an earlier row counts as alike
    inputs: list[Input]
    bins: NumberBins
    twins: list[int]  # places in `inputs`
    guides: list[list[float]]
    tree: ClassTree
    companies: list[Company] = field(default_factory=list)

    def read(self, cells: Cells, rows: np.ndarray) -> np.ndarray:
        """(inputs, rows)."""
        alike = cells.last_alike(rows, self.kind)
        values = [cells.read(each.name, each.source, rows, alike) for each in self.inputs]
        return np.reshape(values, (len(values), len(rows)))

    @cached_property
    def _can_be_a_copy(self) -> np.ndarray:
        """For each bin, and last for the blank. A frequent number has a class already."""
        return np.append((self.bins.lows < self.bins.highs) | (self.is_label and self.bins.size > _MANY_LABELS), False)

    def is_copy(self, values: np.ndarray, inputs: np.ndarray, place: int) -> np.ndarray:
        """True where the class of a value could be "the same as the input at `place`"."""
        return (values == inputs[place]) & (
            self._can_be_a_copy[self.bins.classes(values)] | self.inputs[place].is_landmark
        )

    def remember(self, cells: Cells, rows: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """Note the class of each row's value for later rows, and return it."""
        values = cells[self.name][rows]
        bins = np.where(np.isnan(values), self.bins.size + len(self.twins), self.bins.classes(values))
        classes = bins.copy()
        for number, twin in reversed(list(enumerate(self.twins))):
            classes[self.is_copy(values, inputs, twin)] = self.bins.size + number
        cells[f"{self.name} ‹bin›"][rows], cells[f"{self.name} ‹class›"][rows] = bins, classes
        return classes

    def _allowed(self, inputs: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray | None:
        """(rows, classes): those within the bounds that suit the other cells. None if that is all, for every row."""
        bins, twins = self.bins, inputs[self.twins]
        if not (self.companies or self.twins or np.isfinite(low).any() or np.isfinite(high).any()):
            return None
        first = np.minimum(np.searchsorted(bins.highs, low), bins.size - 1)
        last = np.maximum(np.searchsorted(bins.lows, high, side="right") - 1, first)
        numbers = np.arange(bins.size + 1)
        allowed = (numbers >= first[:, None]) & ((numbers <= last[:, None]) | (numbers == bins.size))
        allowed[:, -1] = bins.blanks > 0
        for company in self.companies:
            narrowed = allowed & company.allowed(inputs, bins.size)
            allowed = np.where(narrowed.any(1, keepdims=True), narrowed, allowed)
        can_copy = (twins >= low) & (twins <= high) & allowed[np.arange(len(low)), bins.classes(twins)]
        return np.hstack([allowed[:, :-1], can_copy.T, allowed[:, -1:]])

    @cached_property
    def _edges(self) -> list[np.ndarray]:
        return [np.append(each.edges, np.inf) for each in self.inputs]

    def predictors(
        self,
        cells: Cells,
        rows: np.ndarray,
        inputs: np.ndarray,
        low: np.ndarray | float = -np.inf,
        high: np.ndarray | float = np.inf,
    ) -> WithMemory:
        """For values between the bounds. A blank input has the last coarse group."""
        allowed = self._allowed(inputs, np.broadcast_to(low, len(rows)), np.broadcast_to(high, len(rows)))
        estimates = [values for each, values in zip(self.inputs, inputs) if each.is_kin]
        estimates += [np.nan_to_num(inputs.T) @ weights[:-1] + weights[-1] for weights in self.guides]
        return WithMemory(
            codes=inputs,
            coarse_codes=np.array([np.searchsorted(edges, row) for edges, row in zip(self._edges, inputs)], np.int32),
            coarse_sizes=[len(edges) + 1 for edges in self._edges],
            estimates=self.bins.classes(np.reshape(estimates, (len(estimates), len(rows)))),
            tally=partial(self._tally, cells, rows),
            allowed_before=None if allowed is None else np.pad(allowed.cumsum(1, np.int16), ((0, 0), (1, 0))),
        )

    def _tally(
        self, cells: Cells, rows: np.ndarray, tree: ClassTree, some: np.ndarray, nodes: np.ndarray
    ) -> np.ndarray:
        out = np.empty((len(some), TALLIES), np.float32)
        memory = cells[f"{self.name} ‹class›"], cells[f"{self.name} ‹bin›"], cells[self.kind or MOMENT], cells[MOMENT]
        tally(*memory, cells.previous, rows[some], nodes, tree.nodes.lowest, tree.nodes.highest, tree.bin_count, out)
        return out
