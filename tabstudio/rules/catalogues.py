"""Labels that are too many for an engine to learn one by one, such as products or towns, lined up in a list."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tabstudio.table.roles.headings import Heading
from tabstudio.table.table import Table, row_hashes

MANY_LABELS, TOO_MANY_LABELS = 100, 1_000
FEW_ROWS_A_LABEL = 10
_FEWEST_REPEATS = 10  # to judge from whether a number goes with a label
_PRICES = frozenset({"price", "cost", "msrp", "amount", "sales", "preis", "prix", "precio"})
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def is_a_catalogue(values: pd.Series) -> bool:
    """Whether a column of labels has so many, for its rows, that an engine would learn nothing about each."""
    labels = values.nunique()
    return labels > TOO_MANY_LABELS or (labels > MANY_LABELS and values.count() < FEW_ROWS_A_LABEL * labels)


@dataclass(frozen=True)
class Catalogue:
    """Each real label under its parents, such as a category, from the cheapest to the dearest.

    An engine then learns a row's parents, and how far down their list its label stands. So a label keeps its parents,
    its share and its level of price.
    """

    entries: dict[str, list[str | None]]  # by column: the parents from the coarsest, and last the label
    counts: list[int]  # of rows

    @classmethod
    def fit(cls, table: Table, name: str, parents: Sequence[str]) -> "Catalogue":
        """A blank is an entry like any other."""
        names = [*parents, name]
        levels = _levels(table, name).groupby([table.rows[each] for each in names], dropna=False)
        entries = pd.DataFrame({0: levels.mean(), 1: levels.size()}).reset_index()
        keys = []  # parents stand in the order of their levels too, for when one of them is given up
        for depth, each in enumerate(names, 1):
            keys += [entries.groupby(names[:depth], dropna=False)[0].transform("mean"), entries[each]]
        order = pd.concat(keys, axis=1, ignore_index=True)
        entries = entries.loc[order.sort_values(list(order)).index]
        cells = entries[names].astype(object)
        return cls(cells.where(cells.notna(), None).to_dict("list"), entries[1].tolist())

    @property
    def parents(self) -> tuple[str, ...]:
        """The coarsest first."""
        return tuple(self.entries)[:-1]

    @cached_property
    def _entries(self) -> pd.DataFrame:
        return pd.DataFrame(self.entries, dtype="str")

    @cached_property
    def _ends(self) -> np.ndarray:
        return np.cumsum([0, *self.counts])

    @cached_property
    def _bounds(self) -> list[pd.DataFrame]:
        """For no column, the first, the first two and so on: where the rows with the same cells start and end."""
        bounds = pd.DataFrame({"start": self._ends[:-1], "end": self._ends[1:]})
        hashes = (row_hashes(self._entries.iloc[:, :count]) for count in range(len(self.entries) + 1))
        return [bounds.groupby(each).agg({"start": "min", "end": "max"}) for each in hashes]

    def _stretches(self, table: Table, names: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Where the real rows with each row's cells of the first columns start and end, or NaN if there are none."""
        found = self._bounds[len(names)].reindex(row_hashes(table.rows[list(names)]))
        return found["start"].to_numpy(float), found["end"].to_numpy(float)

    def is_unlisted(self, table: Table) -> np.ndarray:
        """True for each row whose label does not stand under its parents."""
        return np.isnan(self._stretches(table, list(self.entries))[0])

    def ranks(self, table: Table) -> np.ndarray:
        """From 0 to 1: how far down its parents' list each row stands. The rows of one label are spread evenly."""
        start, end = self._stretches(table, list(self.entries))
        first, last = self._stretches(table, self.parents)
        within = (0.5 + np.arange(len(table)) * _GOLDEN_RATIO) % 1
        return (start + within * (end - start) - first) / (last - first)

    def labels(self, table: Table, ranks: np.ndarray, ranks_of_parent: np.ndarray) -> pd.Series:
        """The inverse of `ranks`.

        Where no real row has a row's parents, the coarser ones and the last one's rank decide.
        """
        places = np.full(len(table), np.nan)
        for count in reversed(range(len(self.entries))):
            first, last = self._stretches(table, self.parents[:count])
            here = first + np.clip(np.nan_to_num(ranks, nan=0.5), 0, 1 - 1e-9) * (last - first)
            places = np.where(np.isnan(places), here, places)
            if not np.isnan(places).any():
                break
            ranks = ranks_of_parent
        return self._entries.iloc[np.searchsorted(self._ends, places, side="right") - 1, -1].reset_index(drop=True)

    def with_parents(self, given: Table, rng: np.random.Generator) -> Table:
        """The given cells, and for each given label the open ones of its parents."""
        name = self._entries.columns[-1]
        asked = pd.DataFrame({"row": range(len(given)), "label": given.rows[name]}).dropna()
        options = asked.merge(pd.DataFrame({"entry": range(len(self.counts)), "label": self._entries[name]}))
        rows, entries = options["row"].to_numpy(), options["entry"].to_numpy()
        chances = np.log(self.counts)[entries] + rng.gumbel(size=len(rows))
        for parent in self.parents:
            agrees = given.rows[parent].to_numpy()[rows] == self._entries[parent].to_numpy()[entries]
            chances += 100 * agrees
        best = options.iloc[np.argsort(-chances)].drop_duplicates("row")
        chosen = self._entries.iloc[best["entry"]].set_axis(best["row"]).reindex(range(len(given)))
        for parent in self.parents:
            given = given.put(parent, chosen[parent], ~given.recorded(parent))
        return given


def _levels(table: Table, name: str) -> pd.Series:
    """The ranks of the number that the label says most about. If it repeats too seldom to tell, those of a price."""
    labels = table.rows[name]
    numbers = [column.name for column in table.columns if column.is_number and column.role == "plain"]
    ranks = {each: table.values(each).rank(pct=True) for each in numbers}
    if labels.count() - labels.nunique() >= _FEWEST_REPEATS:
        explained = {each: _share_explained(ranks[each], labels) for each in numbers}
        numbers = sorted((each for each in numbers if explained[each] > 0.2), key=lambda each: -explained[each])
    else:
        numbers = [each for each in numbers if Heading(each).has(_PRICES)]
    return ranks[numbers[0]] if numbers else pd.Series(0.5, labels.index)


def _share_explained(values: pd.Series, labels: pd.Series) -> float:
    """Of the variance, without the part that so many labels explain by chance. A rarely recorded number counts less."""
    groups = values.groupby(labels)
    freedom = (groups.count() - 1).clip(lower=0).sum()
    if freedom < _FEWEST_REPEATS or not values.var() > 0:
        return 0
    within = ((values - groups.transform("mean")) ** 2).sum() / freedom
    return float((1 - within / values.var()) * values.notna().mean())
