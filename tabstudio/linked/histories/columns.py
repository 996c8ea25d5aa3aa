"""One column of a history, drawn down a tree of its classes from the row's other cells and from its earlier rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import numpy as np
from scipy.special import expit

from tabstudio.linked.histories.cells import TALLIES, Cells, Source, tally
from tabstudio.synthesis.engines.branch_model import BranchModel
from tabstudio.rules.search import SURE
from tabstudio.synthesis.engines.class_tree import ClassTree
from tabstudio.synthesis.engines.column_coder import COARSE_GROUPS, MAX_TWINS, fit_guides
from tabstudio.synthesis.engines.predictors import Predictors
from tabstudio.synthesis.engines.trees import MAX_BINS, MAX_LABEL_BINS, MIN_BINS, ROWS_A_BIN
from tabstudio.table.bins.draws import even_draws
from tabstudio.table.bins.numbers import NumberBins

MOMENT = "‹moment›"  # rows that share it happen together
_LABEL_GROUPS = 60
_MANY_LABELS = 8  # so that "the same again" is worth a class of its own
_ROWS_A_GROUP = 30
_MAX_COMPANY, _NEW_PAIRS = 200, 0.003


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

    @classmethod
    def find(cls, place: int, values: np.ndarray, bins: np.ndarray) -> "Company | None":
        """None if a new pair would be no surprise, or if nearly all pairs occur."""
        distinct, codes = np.unique(np.nan_to_num(values, nan=np.inf), return_inverse=True)
        if len(distinct) > _MAX_COMPANY:
            return None
        counts = np.zeros((len(distinct), bins.max() + 1))
        np.add.at(counts, (codes, bins), 1)
        missing = np.outer(counts.sum(1), counts.sum(0))[counts == 0].sum() / len(bins) ** 2
        # The share of pairs that were seen once is the chance that the next one is new.
        if missing < max(0.002, SURE / len(bins)) or (counts == 1).sum() > _NEW_PAIRS * len(bins):
            return None
        return cls(place, distinct.tolist(), [np.flatnonzero(row).tolist() for row in counts])

    @cached_property
    def _table(self) -> np.ndarray:
        """With a last row for a value that no real row has."""
        table = np.zeros((len(self.values) + 1, _MAX_COMPANY + 1), bool)
        for row, bins in zip(table, self.bins):
            row[bins] = True
        table[-1] = True
        return table

    def allowed(self, inputs: np.ndarray) -> np.ndarray:
        """(rows, bins)."""
        values = np.nan_to_num(inputs[self.place], nan=np.inf)
        places = np.minimum(np.searchsorted(self.values, values), len(self.values) - 1)
        return self._table[np.where(np.array(self.values)[places] == values, places, -1)]


@dataclass(frozen=True)
class _WithMemory(Predictors):
    """The branch that each earlier row took is a predictor too. That keeps a habit of any shape."""

    tally: Callable[[ClassTree, np.ndarray, np.ndarray], np.ndarray]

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
        return np.array([cells.read(each.name, each.source, rows, alike) for each in self.inputs])

    @cached_property
    def _can_be_a_copy(self) -> np.ndarray:
        """For each bin, and last for the blank. A frequent number has a class already."""
        return np.append((self.bins.lows < self.bins.highs) | (self.is_label and self.bins.size > _MANY_LABELS), False)

    def is_copy(self, values: np.ndarray, inputs: np.ndarray, place: int) -> np.ndarray:
        """True where the class of a value could be "the same as the input at `place`"."""
        return (values == inputs[place]) & (self._can_be_a_copy[self.bins.classes(values)] | self.inputs[place].is_landmark)

    def remember(self, cells: Cells, rows: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """Note the class of each row's value for later rows, and return it."""
        values = cells[self.name][rows]
        bins = np.where(np.isnan(values), self.bins.size + len(self.twins), self.bins.classes(values))
        classes = bins.copy()
        for number, twin in reversed(list(enumerate(self.twins))):
            classes[self.is_copy(values, inputs, twin)] = self.bins.size + number
        cells[f"{self.name} ‹bin›"][rows], cells[f"{self.name} ‹class›"][rows] = bins, classes
        return classes

    def allowed(self, inputs: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray | None:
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
            narrowed = allowed & company.allowed(inputs)[:, : bins.size + 1]
            allowed = np.where(narrowed.any(1, keepdims=True), narrowed, allowed)
        can_copy = (twins >= low) & (twins <= high) & allowed[np.arange(len(low)), bins.classes(twins)]
        return np.hstack([allowed[:, :-1], can_copy.T, allowed[:, -1:]])

    @cached_property
    def _edges(self) -> list[np.ndarray]:
        return [np.append(each.edges, np.inf) for each in self.inputs]

    def predictors(self, cells: Cells, rows: np.ndarray, inputs: np.ndarray) -> Predictors:
        """A blank input has the last coarse group."""
        estimates = [values for each, values in zip(self.inputs, inputs) if each.is_kin]
        estimates += [np.nan_to_num(inputs.T) @ weights[:-1] + weights[-1] for weights in self.guides]
        return _WithMemory(
            codes=inputs,
            coarse_codes=np.array([np.searchsorted(edges, row) for edges, row in zip(self._edges, inputs)], np.int32),
            coarse_sizes=[len(edges) + 1 for edges in self._edges],
            estimates=self.bins.classes(np.reshape(estimates, (len(estimates), len(rows)))),
            tally=partial(self._tally, cells, rows),
        )

    def _tally(
        self, cells: Cells, rows: np.ndarray, tree: ClassTree, some: np.ndarray, nodes: np.ndarray
    ) -> np.ndarray:
        out = np.empty((len(some), TALLIES), np.float32)
        memory = cells[f"{self.name} ‹class›"], cells[f"{self.name} ‹bin›"], cells[self.kind or MOMENT], cells[MOMENT]
        tally(*memory, cells.previous, rows[some], nodes, tree.nodes.lowest, tree.nodes.highest, tree.bin_count, out)
        return out


@dataclass(frozen=True)
class ColumnModel:
    """A coder, and the odds of its branches."""

    coder: Coder
    model: BranchModel

    @classmethod
    def fit(
        cls,
        cells: Cells,
        name: str,
        inputs: Sequence[Input],
        rows: np.ndarray,
        is_learned: np.ndarray,
        is_validation: np.ndarray,
        *,
        is_label: bool = False,
        kind: str | None = None,
    ) -> "ColumnModel":
        """`rows` have a value of the column, and the two masks are over all rows."""
        learned = rows[is_learned[rows]] if is_learned[rows].any() else rows
        values = cells[name][learned]
        at_most = MAX_LABEL_BINS if is_label else int(np.clip(len(learned) / ROWS_A_BIN, MIN_BINS, MAX_BINS))
        bins, is_whole = NumberBins.fit(values, at_most), not np.nansum(values % 1)
        coder = Coder(name, is_label, is_whole, kind, list(inputs), bins, [], [], ClassTree([], 0))
        varied = [_with_edges(each, read) for each, read in zip(inputs, coder.read(cells, learned)) if _varies(read)]
        coder = replace(coder, inputs=varied or [Input(MOMENT)])
        read = coder.read(cells, learned)
        guides = [] if is_label else fit_guides(values, np.nan_to_num(np.vstack([read, np.ones(len(learned))]).T))
        coder = replace(coder, twins=_twins(coder, values, read), guides=guides[:1])
        if is_label and bins.size <= _MAX_COMPANY:
            own = (place for place, each in enumerate(coder.inputs) if each.source == "own" and not each.is_kin)
            found = (Company.find(place, read[place], bins.classes(values)) for place in own if coder.inputs[place].settles)
            coder = replace(coder, companies=list(filter(None, found)))

        coder.remember(cells, rows, read if len(rows) == len(learned) else coder.read(cells, rows))
        classes = cells[f"{name} ‹class›"][learned].astype(int)
        specials = len(coder.twins) + bool(bins.blanks)
        coder = replace(coder, tree=ClassTree(np.bincount(classes, minlength=bins.size + specials).tolist(), specials))
        predictors = coder.predictors(cells, learned, read)
        return cls(coder, BranchModel.fit(coder.tree, classes, predictors, is_validation[learned], not is_label))

    def draw(
        self,
        cells: Cells,
        rows: np.ndarray,
        rng: np.random.Generator,
        low: np.ndarray | float = -np.inf,
        high: np.ndarray | float = np.inf,
    ) -> None:
        """Give the rows a value, between the bounds as far as the real values reach there."""
        if not len(rows):
            return
        coder, bins = self.coder, self.coder.bins
        inputs = coder.read(cells, rows)
        low, high = np.broadcast_to(low, len(rows)), np.broadcast_to(high, len(rows))
        twins = inputs[coder.twins]
        classes = self._classes(coder.predictors(cells, rows, inputs), coder.allowed(inputs, low, high), rng)
        values = bins.within(classes, rng.random(len(rows)))
        lowest, highest = (ends[np.minimum(classes, bins.size - 1)] for ends in (bins.lows, bins.highs))
        inner_low, inner_high = np.clip(low, lowest, highest), np.clip(high, lowest, highest)
        is_outside = (values < inner_low) | (values > inner_high)
        values = np.where(is_outside, inner_low + rng.random(len(rows)) * (inner_high - inner_low), values)
        for number, twin in enumerate(twins):
            values = np.where(classes == bins.size + number, twin, values)
        cells[coder.name][rows] = np.round(values) if coder.is_whole else values
        coder.remember(cells, rows, inputs)

    def is_from_a_range(self, cells: Cells, rows: np.ndarray) -> np.ndarray:
        """True for the values that are neither a copy nor a frequent one."""
        bins = self.coder.bins
        classes = np.minimum(cells[f"{self.coder.name} ‹class›"][rows], bins.size).astype(int)
        return np.append(bins.lows < bins.highs, False)[classes]

    def _classes(self, predictors: Predictors, allowed: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        """A branch that leads to no `allowed` class is not taken."""
        tree = self.coder.tree
        predictors = self.model.with_own_estimate(tree, predictors)
        nodes = np.full(predictors.codes.shape[1], tree.nodes.root)
        before = None if allowed is None else np.pad(allowed.cumsum(1, np.int16), ((0, 0), (1, 0)))
        while len(rows := np.flatnonzero(nodes >= 0)):
            current = nodes[rows]
            chances = expit(self.model.log_odds(tree, predictors, rows, current))
            is_upper = even_draws(current + chances / 2, rng) < chances
            if before is not None:
                low, split, high = (before[rows, at] for at in (tree.nodes.lowest[current], current + 1, tree.nodes.highest[current] + 1))
                is_upper = (is_upper | (split == low)) & (high > split)
            nodes[rows] = tree.child(current, is_upper)
        return -1 - nodes


def _varies(values: np.ndarray) -> bool:
    is_blank = np.isnan(values)
    return not is_blank.all() and bool(is_blank.any() or np.ptp(values))


def _with_edges(each: Input, values: np.ndarray) -> Input:
    known = values[~np.isnan(values)]
    groups = int(np.clip(len(known) / _ROWS_A_GROUP, 2, _LABEL_GROUPS if each.is_label else COARSE_GROUPS))
    edges = np.unique(known)
    if len(edges) > groups:
        edges = np.unique(np.quantile(known, np.arange(1, groups + 1) / groups, method="lower"))
    return replace(each, edges=edges[:-1].tolist())


def _twins(coder: Coder, values: np.ndarray, inputs: np.ndarray) -> list[int]:
    """The inputs that the column equals clearly more often than chance has it, each for rows that no other covers."""
    twins: list[int] = []
    shuffled = np.random.default_rng(0).permutation(values)
    copies = {place: coder.is_copy(values, inputs, place) for place, each in enumerate(coder.inputs) if each.is_kin}
    is_left = np.ones(len(values), bool)
    for place in sorted(copies, key=lambda place: -copies[place].sum()):
        by_chance = coder.is_copy(shuffled, inputs, place).mean()
        if (copies[place] & is_left).mean() > 0.01 + 2 * by_chance and len(twins) < MAX_TWINS:
            twins.append(place)
            is_left &= ~copies[place]
    return twins
