"""How a file to be scored differs from the rows that trained the model."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from tabstudio.explaining.outcome import value_in_words
from tabstudio.table.bins import UNKNOWN, LabelBins, NumberBins, band_names, coarse_classes
from tabstudio.table.table import Table
from tabstudio.table.targets import recast
from tabstudio.wording import counted, listed

if TYPE_CHECKING:
    from tabstudio.model.encoding import Coder

BANDS = 10
SMALLEST_GAP = 0.1  # that is worth telling
CHANCE = 0.001  # of a column being named although it has not drifted
EXAMPLES = 5
_SIMULATIONS = 4_000


@dataclass(frozen=True)
class UnusedCells:
    """Cells of one column that the prediction had to do without."""

    column: str
    problem: str  # "unreadable" or "unseen"
    count: int
    examples: list[str]
    rows: list[int]  # the first few, counted from 1

    @property
    def sentence(self) -> str:
        """What they are, and where."""
        cells = f'{counted(self.count, "cell")} of "{self.column}"'
        examples = listed((f'"{example}"' for example in self.examples), EXAMPLES)
        rows = f"row{'s' * (len(self.rows) > 1)} {', '.join(f'{row:,}' for row in self.rows)}"
        where = f"{examples} in {rows}{' and more' * (self.count > len(self.rows))}"
        if self.problem == "unreadable":
            return f"Could not read {cells}, and predicted as for a blank: {where}."
        return f"The model never saw the label in {cells}, and predicted without it: {where}."


@dataclass(frozen=True)
class Drift:
    """A column whose values are spread otherwise than in training."""

    column: str
    gap: float  # the share of rows that would have to move for the two to match
    change: str  # the plainest difference, in words
    bands: list[str]
    trained: list[float]  # the share of rows in each band
    scored: list[float]

    @property
    def sentence(self) -> str:
        """The gap and the change."""
        return f'"{self.column}" has drifted: {self.change}. To match, {self.gap:.0%} of the rows would have to move.'


@dataclass(frozen=True)
class FileCheck:
    """What to know about a file before trusting its predictions."""

    rows: int
    unused: list[UnusedCells]
    drifts: list[Drift]  # the largest first


class _Tally:
    """One column's cells in the bands of the training rows. A last band has labels or values that those lacked."""

    def __init__(self, coder: "Coder") -> None:
        self.coder, self.name = coder, coder.column.name
        self.bands = coarse_classes(coder.bins, BANDS, BANDS)
        self.trained = np.append(np.bincount(self.bands, [*coder.bins.counts, coder.bins.blanks]), 0)
        self.scored = np.zeros(len(self.trained))
        self.unseen, self.unseen_rows = Counter[str](), list[int]()
        self.total = self.recorded = 0.0  # of the numbers

    def add(self, table: Table, start: int) -> None:
        """Count a batch, whose first row is at position `start` of the file."""
        bins = self.coder.bins
        if table.column(self.name).is_number != self.coder.column.is_number:
            table = recast(table, self.name, self.coder.column.is_label)
        classes = bins.encode(table.rows[self.name])
        is_new = classes == UNKNOWN
        self.unseen.update(table.rows[self.name][is_new])
        self.unseen_rows = [*self.unseen_rows, *(start + 1 + np.flatnonzero(is_new)[:EXAMPLES]).tolist()][:EXAMPLES]
        if isinstance(bins, NumberBins):
            numbers = table.numbers(self.name)
            is_new = (numbers < bins.lows[0]) | (numbers > bins.highs[-1])
            self.total += np.nansum(numbers)
            self.recorded += table.recorded(self.name).sum()
        self.scored += np.bincount(
            np.where(is_new, len(self.scored) - 1, self.bands[classes]), minlength=len(self.scored)
        )

    def unused(self) -> UnusedCells | None:
        """The labels that the model never saw."""
        examples = [label for label, _ in self.unseen.most_common(EXAMPLES)]
        return UnusedCells(self.name, "unseen", self.unseen.total(), examples, self.unseen_rows) if examples else None

    def drift(self) -> Drift | None:
        """None if the gap is small, or no more than two samples of these sizes reach by chance."""
        trained, scored = self.trained / self.trained.sum(), self.scored / self.scored.sum()
        gap = float(np.abs(scored - trained).sum() / 2)
        if gap < SMALLEST_GAP or gap <= self._gap_by_chance(trained):
            return None
        bins = self.coder.bins
        beyond = "(new labels)" if isinstance(bins, LabelBins) else "(out of range)"
        names = np.array([*band_names(bins, self.bands, self.coder.column), beyond], object)
        is_used = trained + scored > 0
        change = self._change(names, trained, scored)
        return Drift(
            self.name, gap, change, names[is_used].tolist(), trained[is_used].tolist(), scored[is_used].tolist()
        )

    def _gap_by_chance(self, trained: np.ndarray) -> float:
        """New labels are to be expected as often as the training rows had a label only once."""
        rng, counts, bins = np.random.default_rng(0), self.trained.copy(), self.coder.bins
        counts[-1] = bins.label_counts.count(1) if isinstance(bins, LabelBins) else 0
        size = int(self.scored.sum())
        drawn = rng.multinomial(size, rng.dirichlet(counts + 0.5, _SIMULATIONS)) / size
        return float(np.quantile(np.abs(drawn - trained).sum(1) / 2, 1 - CHANCE))

    def _change(self, names: np.ndarray, trained: np.ndarray, scored: np.ndarray) -> str:
        """The mean, if that has moved and the band that grew most is not that of the blanks; else that band."""
        coder, grown = self.coder, int((scored - trained).argmax())
        mean = self.total / self.recorded if self.recorded else coder.center
        if grown != self.bands[-1] and abs(mean - coder.center) > coder.scale / 5:
            was, now = (value_in_words(number, coder.column) for number in (coder.center, mean))
            return f"its mean went from {was} to {now}"
        return f"{names[grown]} went from {trained[grown]:.0%} of the rows to {scored[grown]:.0%}"


def check_file(coders: Iterable["Coder"], batches: Iterable[Table], unreadable: Iterable[UnusedCells]) -> FileCheck:
    """For the columns of `coders`, which the batches must have."""
    tallies, rows = [_Tally(coder) for coder in coders], 0
    for batch in batches:
        for tally in tallies:
            tally.add(batch, rows)
        rows += len(batch)
    names = {tally.name for tally in tallies}
    unused = [*(cells for cells in unreadable if cells.column in names), *filter(None, map(_Tally.unused, tallies))]
    drifts = sorted(filter(None, map(_Tally.drift, tallies)), key=lambda drift: -drift.gap)
    return FileCheck(rows, unused, drifts)
