"""The evidence that two columns of labels form a hierarchy, or that some of their labels never meet."""

from functools import cached_property

import numpy as np
import pandas as pd

from tabstudio.rules.catalogues import FEW_ROWS_A_LABEL
from tabstudio.rules.lookups import misfits
from tabstudio.rules.search import SURE, RuleSearch
from tabstudio.table.roles import vocabulary
from tabstudio.table.roles.headings import Heading

LEAST_FORBIDDEN = 0.005  # of the rows, were the columns unrelated
# How far a fine label must go from chance to settling a coarse one. With few rows a label, no engine could learn it.
NESTED, NESTED_IF_THIN, NESTED_BY_NAME = 0.9, 0.7, 0.15
_SMALL_GRID = 2_500  # pairs of labels, up to which single ones are tested


class LabelPair:
    """Two columns of labels, and which of their labels meet."""

    def __init__(self, search: RuleSearch, fine: str, coarse: str) -> None:
        self.fine, self.coarse, self.names = fine, coarse, frozenset((fine, coarse))
        self._search = search
        both = (search.codes[fine] >= 0) & (search.codes[coarse] >= 0)
        self._fine, self._coarse = search.codes[fine][both], search.codes[coarse][both]

    @property
    def is_nested(self) -> bool:
        """Whether the fine label nearly settles the coarse one. Their names speak where it seldom repeats."""
        fine, coarse = self._fine, self._coarse
        if len(fine) < 10 or len(np.unique(fine)) < 10 or len(np.unique(coarse)) < 2:
            return False
        by_chance = misfits(fine, np.random.default_rng(0).permutation(coarse))
        settled = 1 - misfits(fine, coarse) / max(by_chance, 1)
        if _are_named_as_nested(Heading(self.fine), Heading(self.coarse)):
            return by_chance < SURE or settled >= NESTED_BY_NAME
        is_thin = len(fine) < FEW_ROWS_A_LABEL * len(np.unique(fine))
        return settled >= (NESTED_IF_THIN if is_thin else NESTED) and by_chance >= 1.5 * SURE

    @cached_property
    def _counts(self) -> np.ndarray:
        """(fine, coarse) rows, or none at all where there are far more pairs than rows."""
        shape = self._fine.max(initial=-1) + 1, self._coarse.max(initial=-1) + 1
        if shape[0] * shape[1] > 200 * len(self._fine) or not len(self._fine):
            return np.ones((1, 1))
        return np.bincount(self._fine * shape[1] + self._coarse, minlength=shape[0] * shape[1]).reshape(shape)

    @cached_property
    def _expected(self) -> np.ndarray:
        return np.outer(self._counts.sum(1), self._counts.sum(0)) / self._counts.sum()

    @property
    def _is_closed(self) -> bool:
        """Whether all pairs that can occur have. Those seen once say how often a new one would come (Good-Turing)."""
        missed = self._expected[self._counts == 0].sum()
        return bool(missed > max(25 * ((self._counts == 1).sum() + 1), 0.1 * self._counts.sum()))

    @cached_property
    def _forbidden(self) -> np.ndarray:
        if self._is_closed:
            return self._counts == 0
        is_sure = self._expected > SURE + np.log(self._counts.size)
        return (self._counts == 0) & is_sure & (self._counts.size <= _SMALL_GRID)

    @property
    def forbidden_share(self) -> float:
        """Of the rows that would have a forbidden pair if the columns were unrelated."""
        return float(self._expected[self._forbidden].sum() / self._counts.sum())

    def allowed(self) -> tuple[tuple[str, ...], ...]:
        """The real pairs, and those whose absence chance explains. None, if rows beyond the sample fill the gaps."""
        real = set(self._search.table.rows[[self.fine, self.coarse]].dropna().drop_duplicates().itertuples(False, None))
        fine, coarse = (self._search.sample.rows[name].dropna().unique() for name in (self.fine, self.coarse))
        is_met = pd.MultiIndex.from_product([fine, coarse]).isin(real).reshape(len(fine), len(coarse))
        is_met = is_met[: len(self._counts), : self._counts.shape[1]]
        if self._expected[self._forbidden & ~is_met].sum() < LEAST_FORBIDDEN * self._counts.sum():
            return ()
        return tuple(sorted({*real, *((fine[a], coarse[b]) for a, b in np.argwhere(~self._forbidden))}))


def _are_named_as_nested(fine: Heading, coarse: Heading) -> bool:
    """Two areas of one place, unlike a pickup zone and a dropoff borough; or a thing and its category."""
    if fine.noun in vocabulary.AREAS and coarse.noun in vocabulary.AREAS:
        whose, other = (set(each.words) - vocabulary.AREAS - vocabulary.MARKERS for each in (fine, coarse))
        return whose == other or not (whose and other)
    return fine.noun in vocabulary.GOODS and coarse.noun in vocabulary.CATEGORIES and not coarse.person
