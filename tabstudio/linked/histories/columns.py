"""One column of a history, drawn down a tree of its classes from the row's other cells and from its earlier rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from tabstudio.linked.histories.cells import Cells
from tabstudio.linked.histories.coders import MAX_COMPANY, Coder, Company, Input, WithMemory
from tabstudio.linked.histories.marks import MOMENT, PARENT
from tabstudio.synthesis.engines.branch_model import BranchModel, input_gains
from tabstudio.synthesis.engines.class_tree import ClassTree
from tabstudio.synthesis.engines.column_coder import COARSE_GROUPS, MAX_TWINS, fit_guides
from tabstudio.synthesis.engines.trees import MAX_BINS, MAX_LABEL_BINS, MIN_BINS, ROWS_A_BIN
from tabstudio.table.bins.draws import even_draws
from tabstudio.table.bins.numbers import NumberBins

_LABEL_GROUPS, _ROWS_A_GROUP = 60, 30
_FEW_ROWS = 150
_SCREENED_FROM, _SCREENED_ROWS, _FEW_INPUTS = 10_000, 4_000, 12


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
        # A value that one parent keeps repeating, as a salary, is not a frequent one that others may be given.
        is_repeat = pd.DataFrame({"parent": cells[PARENT][learned], "value": values}).duplicated().to_numpy()
        is_one_history = np.ptp(cells[PARENT][learned]) == 0
        bins = NumberBins.fit(values if is_label or is_one_history else values[~is_repeat], at_most)
        is_whole = not np.nansum(values % 1)
        coder = Coder(name, is_label, is_whole, kind, list(inputs), bins, [], [], ClassTree([], 0))
        varied = [_with_edges(each, read) for each, read in zip(inputs, coder.read(cells, learned)) if _varies(read)]
        coder = replace(coder, inputs=varied or [Input(MOMENT)])
        if len(learned) > _SCREENED_FROM and len(coder.inputs) > _FEW_INPUTS:
            coder = replace(coder, inputs=_screened(coder, cells, rows, learned[:: len(learned) // _SCREENED_ROWS]))
        read = coder.read(cells, learned)
        guides = [] if is_label else fit_guides(values, np.nan_to_num(np.vstack([read, np.ones(len(learned))]).T))
        coder = replace(coder, twins=_twins(coder, values, read), guides=guides[:1])
        companies = list(filter(None, _companies(coder, values, read)))
        companies.sort(key=lambda company: company.allowed(read[:, :_SCREENED_ROWS], bins.size).mean())
        coder = replace(coder, companies=companies)  # where they disagree, the strictest has its way
        coder, classes = _with_tree(coder, cells, rows, learned)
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
        classes = self._classes(coder.predictors(cells, rows, inputs, low, high), rng)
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

    def _classes(self, memory: WithMemory, rng: np.random.Generator) -> np.ndarray:
        """A branch that leads to no allowed class is not taken."""
        tree = self.coder.tree
        predictors = self.model.with_own_estimate(tree, memory)
        nodes = np.full(predictors.codes.shape[1], tree.nodes.root)
        while len(rows := np.flatnonzero(nodes >= 0)):
            current = nodes[rows]
            chances = expit(self.model.log_odds(tree, predictors, rows, current))
            # Even draws for a few rows would make those differ from each other, as series of one day must not.
            draws = even_draws(current + chances / 2, rng) if len(nodes) > _FEW_ROWS else rng.random(len(rows))
            can_go_down, can_go_up = memory.open_branches(tree, rows, current)
            nodes[rows] = tree.child(current, ((draws < chances) | ~can_go_down) & can_go_up)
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


def _with_tree(coder: Coder, cells: Cells, rows: np.ndarray, learned: np.ndarray) -> tuple[Coder, np.ndarray]:
    """And the classes of the `learned` rows. Those of all `rows` are noted in `cells`."""
    twins = np.full((len(coder.inputs), len(rows)), np.nan)
    twins[coder.twins] = replace(coder, inputs=[coder.inputs[place] for place in coder.twins]).read(cells, rows)
    coder.remember(cells, rows, twins)
    classes = cells[f"{coder.name} ‹class›"][learned].astype(int)
    specials = len(coder.twins) + bool(coder.bins.blanks)
    tree = ClassTree(np.bincount(classes, minlength=coder.bins.size + specials).tolist(), specials)
    return replace(coder, tree=tree), classes


def _screened(coder: Coder, cells: Cells, rows: np.ndarray, sample: np.ndarray) -> list[Input]:
    """Without the inputs that a few trees find little use for. A long table's fit then takes half the time."""
    coder, classes = _with_tree(coder, cells, rows, sample)
    gains = input_gains(coder.tree, classes, coder.predictors(cells, sample, coder.read(cells, sample)))
    best = np.argsort(-gains, kind="stable")[:_FEW_INPUTS]
    return [each for place, each in enumerate(coder.inputs) if place in best or each.is_kin or each.settles]


def _companies(coder: Coder, values: np.ndarray, inputs: np.ndarray) -> Iterator[Company | None]:
    bins = coder.bins
    for place, each in enumerate(coder.inputs):
        if each.source != "own":
            continue
        if coder.is_label and each.settles and bins.size <= MAX_COMPANY:
            yield Company.find(place, inputs[place], bins.classes(values))
        elif bins.blanks and not coder.is_label and not each.name.startswith("‹"):
            yield Company.of_blanks(place, inputs[place], np.isnan(values), bins.size)
