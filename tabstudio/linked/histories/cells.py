"""Rows as numbers, each pointing to the one before it. Real and drawn rows are read through the same code."""

from collections.abc import Iterable
from typing import Literal

import numba
import numpy as np

WINDOW = 40  # earlier rows that a row looks back on
TALLIES = 9  # that `tally` gives for each branch
NO_ROW = -1  # its cells are blank
ORDER = "‹order›"  # in which rows were drawn
Source = Literal["own", "previous", "mean", "alike", "echoed"]
_compiled = numba.njit(cache=True, nogil=True)


class Cells:
    """Columns of floats by name. A row's history is the chain of `previous` rows."""

    def __init__(self, count: int) -> None:
        self.count = count
        self._columns: dict[str, np.ndarray] = {}
        self.previous = np.full(count + 1, NO_ROW)
        self.echoed = np.full(count + 1, NO_ROW)  # the row that each one repeats

    def __getitem__(self, name: str) -> np.ndarray:
        """With room to spare, so that `NO_ROW` is blank."""
        if name not in self._columns:
            self._columns[name] = np.full(len(self.previous), np.nan)
        return self._columns[name]

    def __setitem__(self, name: str, values: np.ndarray) -> None:
        self[name][: len(values)] = values

    def added(self, like: np.ndarray, names: Iterable[str]) -> np.ndarray:
        """New rows, with these cells of the rows that they are `like`."""
        rows = self.count + np.arange(len(like))
        self.count += len(like)
        if self.count >= len(self.previous):
            self.previous = np.append(self.previous, np.full(self.count, NO_ROW))
            self.echoed = np.append(self.echoed, np.full(self.count, NO_ROW))
            self._columns = {name: np.append(old, np.full(self.count, np.nan)) for name, old in self._columns.items()}
        for name in names:
            self[name][rows] = self[name][like]
        return rows

    def copies(self, rows: np.ndarray) -> np.ndarray:
        """New rows with all that is known of these, which belong to no history."""
        return self.added(rows, [name for name in self._columns if name != ORDER])

    def last_alike(self, rows: np.ndarray, kind: str | None) -> np.ndarray:
        """The latest earlier row with the same value of `kind`."""
        return _last_alike(self[kind], self.previous, rows) if kind else self.previous[rows]

    def read(self, name: str, source: Source, rows: np.ndarray, alike: np.ndarray | None = None) -> np.ndarray:
        """A column's value in each row, in an earlier one, or on average over the earlier ones."""
        if source == "mean":
            return _mean_before(self[name], self.previous, rows)
        if source == "own":
            return self[name][rows]
        return self[name][alike if source == "alike" else (self.echoed if source == "echoed" else self.previous)[rows]]


# The compiled functions keep to plain loops, as array expressions take many seconds to compile on first use.
@_compiled
def _last_alike(kinds: np.ndarray, previous: np.ndarray, rows: np.ndarray) -> np.ndarray:
    found = np.empty_like(rows)
    for place in range(len(rows)):
        kind, earlier, back = kinds[rows[place]], previous[rows[place]], 0
        while earlier >= 0 and not (kinds[earlier] == kind or (np.isnan(kind) and np.isnan(kinds[earlier]))):
            back += 1
            earlier = previous[earlier] if back < WINDOW else NO_ROW
        found[place] = earlier
    return found


@_compiled
def _mean_before(values: np.ndarray, previous: np.ndarray, rows: np.ndarray) -> np.ndarray:
    means = np.empty(len(rows))
    for place in range(len(rows)):
        earlier, total, count = previous[rows[place]], 0.0, 0
        for _ in range(WINDOW):
            if earlier < 0:
                break
            if not np.isnan(values[earlier]):
                total += values[earlier]
                count += 1
            earlier = previous[earlier]
        means[place] = total / count if count else np.nan
    return means


@_compiled
def tally(
    classes: np.ndarray,
    bins: np.ndarray,
    kinds: np.ndarray,
    moments: np.ndarray,
    previous: np.ndarray,
    rows: np.ndarray,
    nodes: np.ndarray,
    lowest: np.ndarray,
    highest: np.ndarray,
    bin_count: int,
    out: np.ndarray,
) -> None:
    """Which way each row's earlier rows went at its node: all of them, those of its kind, and those of its moment.

    A row that was a copy of another cell counts by its value at the nodes that split values.
    """
    for place in range(len(rows)):
        row, node = rows[place], nodes[place]
        taken = classes if highest[node] >= bin_count else bins
        votes = lean = alike_votes = alike_lean = moment_votes = moment_lean = last = last_alike = 0.0
        earlier, seen = previous[row], 0
        while earlier >= 0 and seen < WINDOW:
            seen += 1
            if lowest[node] <= taken[earlier] <= highest[node]:
                way = 1.0 if taken[earlier] > node else -1.0
                votes += 1
                lean += way
                last = last or way / seen
                if kinds[earlier] == kinds[row] or (np.isnan(kinds[row]) and np.isnan(kinds[earlier])):
                    alike_votes += 1
                    alike_lean += way
                    last_alike = last_alike or way / seen
                if moments[earlier] == moments[row]:
                    moment_votes += 1
                    moment_lean += way
            earlier = previous[earlier]
        out[place, 0], out[place, 1], out[place, 2] = lean / (votes + 1), votes / (seen + 1), votes
        out[place, 3], out[place, 4] = alike_lean / (alike_votes + 1), alike_votes
        out[place, 5], out[place, 6] = moment_lean, moment_votes
        out[place, 7], out[place, 8] = last, last_alike
