"""Labels that occur only together: a city in its state and country, or a carrier at the airports that it serves."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from itertools import combinations
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.rules.base import TEXT_COLUMN, RepairContext, Rule, ShowValue, labelled
from tabstudio.rules.label_pairs import LEAST_FORBIDDEN, LabelPair
from tabstudio.rules.limits import Limits
from tabstudio.rules.search import MAX_NUMBERS, RuleSearch
from tabstudio.settings import frozen_by_keyword
from tabstudio.table.table import Table, row_hashes

_PASSES, _DRIFT = 8, 0.0002  # of matching, until the labels' counts are off by no more than this share of the rows
MAX_PAIRS = 30  # rules about two columns that are no hierarchy


@frozen_by_keyword
class Combinations(Rule):
    """The values of `column` and `others` in a row are one of `allowed`, which by default are the real ones.

    A blank among `others` counts as the label "" if some allowed combination has that, and otherwise breaks nothing.
    """

    title, family, remedy = "Only real combinations", "logic", "matched"
    rule: Literal["combinations"] = "combinations"
    column: Annotated[str, TEXT_COLUMN, labelled("Column")]
    others: Annotated[tuple[str, ...], TEXT_COLUMN, labelled("Together with")]
    allowed: tuple[tuple[str, ...], ...] = ()

    def __post_init__(self) -> None:
        if not self.others or any(len(labels) != len(self.others) + 1 for labels in self.allowed):
            raise InputError(f'The combinations of "{self.column}" need another column, and a label for each column.')

    def describe(self, show: ShowValue) -> str:
        return f"{', '.join(self.columns[:-1])} and {self.columns[-1]} occur only in known combinations"

    def _allowed(self) -> pd.DataFrame:
        return pd.DataFrame(list(self.allowed), columns=self.columns, dtype="str")

    def broken(self, table: Table) -> np.ndarray:
        if not self.allowed:
            return np.zeros(len(table), bool)
        allowed = self._allowed()
        never_blank = [name for name in self.columns if not (allowed[name] == "").any()]
        return table.recorded(*never_blank) & ~np.isin(_hashes(table, self.columns), row_hashes(allowed))

    def limit(self, limits: Limits) -> None:
        limits.parents[self.column].update(self.others)

    def completed(self, table: Table) -> Self:
        if self.allowed:
            return self
        real = table.rows[self.columns].dropna(subset=self.column).fillna("")
        real = real.drop_duplicates().sort_values(self.columns)
        return replace(self, allowed=tuple(real.itertuples(index=False, name=None)))

    def pooled(self, name: str, pool: Callable[[str], str]) -> Self:
        allowed = self._allowed()
        allowed[name] = allowed[name].map(lambda label: label and pool(label))
        return replace(self, allowed=tuple(allowed.drop_duplicates().itertuples(index=False, name=None)))

    @property
    def cause(self) -> str:
        return self.column

    def draw_causes(
        self, table: Table, rows: np.ndarray, counts: Mapping[str, int], rng: np.random.Generator
    ) -> pd.Series:
        """Where that makes a label too common, other rows give it up, so that each label keeps its drawn share."""
        drawn = table.rows[self.column].value_counts()
        were_moved = [np.inf, np.inf]
        for _ in range(_PASSES):
            labels = self._matched(table, rows, self.column, rng, drawn)
            table = table.put(self.column, labels)
            surplus = labels.value_counts().sub(drawn, fill_value=0)
            moved = int(surplus.clip(lower=0).sum())
            if moved <= _DRIFT * len(table) or moved >= were_moved[-2]:  # or two passes have gained nothing
                break
            were_moved.append(moved)
            # A label in surplus may be unable to become a wanted one, and has to take the place of a third that can.
            shuffled = labels.dropna().sample(frac=1, random_state=rng)
            too_many = shuffled.index[shuffled.groupby(shuffled).cumcount() < surplus.reindex(shuffled).to_numpy()]
            can_give = np.flatnonzero(self._has_a_choice(table, surplus.index[surplus < 0]))
            rows = labels.index.isin([*too_many, *rng.permutation(can_give)[:moved]])
        return labels

    def _has_a_choice(self, table: Table, labels: pd.Index) -> np.ndarray:
        """True for the rows that could take one of these labels."""
        allowed = self._allowed()
        others = allowed[allowed[self.column].isin(labels)][list(self.others)]
        return table.recorded(self.column) & np.isin(_hashes(table, list(self.others)), row_hashes(others))

    def repair(self, table: Table, broken: np.ndarray, context: RepairContext) -> Table:
        name = next((name for name in self.columns if name not in context.fixed), self.column)
        return table.put(
            name, self._matched(table, broken, name, np.random.default_rng(0), table.rows[name].value_counts())
        )

    def _matched(
        self, table: Table, rows: np.ndarray, name: str, rng: np.random.Generator, counts: pd.Series
    ) -> pd.Series:
        """The column `name`, with labels in `rows` that suit the other columns, and that bring it back to `counts`."""
        allowed, others = self._allowed(), [other for other in self.columns if other != name]
        labels = table.rows[name].copy()
        wanted = pd.Series(_hashes(table, others))[rows]
        options = pd.DataFrame({"others": row_hashes(allowed[others]), "label": allowed[name]})
        options = options[options["others"].isin(wanted)]
        if options.empty:
            return labels
        counts = counts.reindex(options["label"].unique()).fillna(0) + 0.5
        shares = np.maximum(counts - labels[~rows].value_counts().reindex(counts.index).fillna(0), counts / 500)
        groups, keys = pd.factorize(options["others"], sort=True)
        weights = _fitted_weights(groups, wanted.value_counts()[keys].to_numpy(), options["label"], shares)
        wanted = wanted[wanted.isin(keys)]
        # The options lie in a line by group, where each group takes up a length of 1.
        order = np.argsort(groups, kind="stable")
        ends = (weights / np.bincount(groups, weights)[groups])[order].cumsum()
        places = keys.get_indexer(wanted) + rng.uniform(1e-6, 1 - 1e-6, len(wanted))
        labels[wanted.index] = options["label"].to_numpy()[order[np.searchsorted(ends, places)]]
        return labels.replace("", None)

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        """Hierarchies first. Then pairs, the most telling first, unless what is known already explains them."""
        names = [column.name for column in search.sample.columns if column.is_label][:MAX_NUMBERS]
        names.sort(key=lambda name: search.codes[name].max())
        pairs = [LabelPair(search, fine, coarse) for coarse, fine in combinations(names, 2)]
        known = {name: search.limits.ancestors(name) for name in names}
        is_computed = {frozenset(pair) for names in search.limits.derived for pair in combinations(names, 2)}
        pairs = [pair for pair in pairs if pair.coarse not in known[pair.fine] and pair.names not in is_computed]
        nested = [pair for pair in pairs if pair.fine not in known[pair.coarse] and pair.is_nested]
        for name in names:
            parents = [pair.coarse for pair in reversed(nested) if pair.fine == name]
            parents = [each for each in parents if not any(each in known[other] for other in parents)]
            if parents:
                yield cls(column=name, others=tuple(parents))
        explained = {pair.names for pair in nested} | {
            frozenset(pair) for name in names for pair in combinations({name, *known[name]}, 2)
        }
        count = 0
        for pair in sorted(pairs, key=lambda pair: -pair.forbidden_share):
            if pair.forbidden_share < LEAST_FORBIDDEN or count == MAX_PAIRS:
                return
            if pair.names not in explained and (allowed := pair.allowed()):
                count += 1
                coarser = ((a, b) for a in {pair.fine, *known[pair.fine]} for b in {pair.coarse, *known[pair.coarse]})
                explained |= set(map(frozenset, coarser))
                yield cls(column=pair.fine, others=(pair.coarse,), allowed=allowed)


def _hashes(table: Table, names: list[str]) -> np.ndarray:
    return row_hashes(table.rows[names].fillna(""))


def _fitted_weights(groups: np.ndarray, sizes: np.ndarray, labels: pd.Series, shares: pd.Series) -> np.ndarray:
    """By iterative proportional fitting: each group of rows gets its number of labels, and each label its share."""
    codes = shares.index.get_indexer(pd.Index(labels))
    weights = np.ones(len(groups))
    for _ in range(20):
        weights *= (shares.to_numpy() / np.bincount(codes, weights))[codes]
        weights *= (sizes / np.bincount(groups, weights))[groups]
    return weights
