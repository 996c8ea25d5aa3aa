"""One column that determines another, as a city does its country."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import field, replace
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd

from tabstudio.rules.base import ANY_COLUMN, ShowValue, labelled
from tabstudio.rules.derived import Derived
from tabstudio.rules.limits import Limits
from tabstudio.rules.search import DIRTY, MAX_NUMBERS, SURE, RuleSearch
from tabstudio.settings import frozen_by_keyword
from tabstudio.table.columns import Column, parse_values
from tabstudio.table.table import Table
from tabstudio.wording import listed


@frozen_by_keyword
class Determines(Derived):
    """Rows that share a value of `source` share the value of `column`: the one in `lookup`, if it is there."""

    title = "One column determines another"
    rule: Literal["determines"] = "determines"
    column: Annotated[str, ANY_COLUMN, labelled("Determined column")]
    source: Annotated[str, ANY_COLUMN, labelled("Determining column")]
    lookup: dict[str, str] = field(default_factory=dict)
    unless: Annotated[tuple[str, ...], labelled("Unless it has one of these values")] = ()

    def describe(self, show: ShowValue) -> str:
        sentence = f"{self.source} determines {self.column}"
        if not self.unless:
            return sentence
        return f"{sentence}, unless it is {listed(show(self.source, value) for value in self.unless)}"

    def _parsed_lookup(self, table: Table) -> pd.Series:
        values = parse_values(table.column(self.column), list(self.lookup.values()))
        return values.set_axis(parse_values(table.column(self.source), list(self.lookup)))

    def _sources(self, table: Table) -> pd.Series:
        """Blank where the rule does not apply."""
        sources = table.values(self.source)
        return sources.mask(sources.isin(parse_values(table.column(self.source), list(self.unless))))

    def expected(self, table: Table) -> pd.Series:
        """A source that the lookup lacks is expected to have the commonest value of its rows."""
        sources, lookup = self._sources(table), self._parsed_lookup(table)
        expected = sources.map(lookup).astype(lookup.dtype)
        is_unknown = expected.isna() & sources.notna()
        if not is_unknown.any():
            return expected
        unknown = sources[is_unknown]
        usual = commonest(unknown, table.values(self.column)[is_unknown])
        return expected.fillna(unknown.map(usual).astype(expected.dtype))

    def limit(self, limits: Limits) -> None:
        super().limit(limits)
        limits.known_values[self.column].update(self.lookup.values())
        limits.parents[self.source].add(self.column)

    @property
    def group_column(self) -> str:
        return self.source

    @property
    def helps_the_engine(self) -> bool:
        """A coarse column, such as a zone's borough, helps in learning the fine one."""
        return len(self.lookup) > max(12, 2 * len(set(self.lookup.values())))

    def completed(self, table: Table) -> Self:
        """Keys are replaced in synthesis, so they need no lookup."""
        if self.lookup or table.column(self.source).is_made_up:
            return self
        sources = table.texts(self.source).where(self._sources(table).notna())
        return replace(self, lookup=commonest(sources, table.texts(self.column)).to_dict())

    def pooled(self, name: str, pool: Callable[[str], str]) -> Self:
        """The label that stands for the rare ones determines nothing."""
        if name == self.column:
            return replace(self, lookup={source: pool(value) for source, value in self.lookup.items()})
        pooled = {pool(source) for source in self.lookup if pool(source) != source}
        unless = tuple(sorted({*map(pool, self.unless), *pooled}))
        lookup = {source: value for source, value in self.lookup.items() if pool(source) not in unless}
        return replace(self, lookup=lookup, unless=unless)

    def without_values_of(self, column: Column, table: Table) -> Self | None:
        is_key_of_it = column.name == self.source and column.role == "key"
        return replace(self, lookup={}) if is_key_of_it and not self.unless else None

    def snap(self, table: Table, name: str) -> Table:
        """A number that determines another column must be one that the lookup has."""
        if name != self.source or not self.lookup:
            return table
        values = table.numbers(name)
        known = np.sort(parse_values(table.column(name), [*self.lookup, *self.unless]))
        nearest = known[np.searchsorted((known[1:] + known[:-1]) / 2, np.nan_to_num(values))]
        return table.put(name, nearest, ~np.isnan(values))

    @property
    def cause(self) -> str | None:
        return self.source if self.lookup else None

    def draw_causes(
        self, table: Table, rows: np.ndarray, counts: Mapping[str, int], rng: np.random.Generator
    ) -> pd.Series:
        """A source that is there already keeps its rank among those with one value: 9:40 becomes 14:40, not 14:00."""
        lookup = self._parsed_lookup(table).sort_index()
        shares = pd.Series([counts.get(source, 1) for source in lookup.index], lookup.index)
        shares = shares / shares.groupby(lookup).transform("sum")
        ends = shares.groupby(lookup).cumsum()
        sources, wanted = table.values(self.source).copy(), table.values(self.column)
        ranks = sources.map(ends).fillna(1) - rng.random(len(table)) * sources.map(shares).fillna(1)
        for value, options in ends.groupby(lookup):
            here = rows & (wanted == value).to_numpy()
            sources[here] = options.index[np.searchsorted(options.to_numpy()[:-1], ranks[here])]
        return sources

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        """Coarse sources go first, so that A -> C is known to follow when A -> B and B -> C have been found."""
        sample, codes = search.sample, search.codes
        sizes = {name: int(values.max()) + 1 for name, values in codes.items()}
        sources = [name for name in sample.names if 1 < sizes[name] <= 0.7 * (codes[name] >= 0).sum()]
        sources.sort(key=lambda name: (sizes[name], not sample.column(name).is_label))
        derived = search.derived_names
        targets = [column.name for column in sample.columns if not column.type.is_identifier]
        targets = sorted((name for name in targets if name not in derived), key=lambda name: -sizes[name])
        determined: dict[str, set[str]] = {}
        for source in sources[: 2 * MAX_NUMBERS]:
            determined[source] = {source}
            for name in targets:
                is_known = name in determined[source] or source in determined.get(name, ())
                is_known |= [source, name] in search.limits.derived  # a formula has said so, the other way round
                if is_known or not 1 < sizes[name] <= sizes[source] or not determines(codes[source], codes[name]):
                    continue
                rule = cls(column=name, source=source)
                yield rule
                if not rule.broken(sample).any():
                    determined[source].add(name)
                    if (codes[name] >= 0).all():
                        determined[source] |= determined.get(name, set())


def commonest(groups: pd.Series, values: pd.Series) -> pd.Series:
    """The most frequent value in each group."""
    pairs = pd.DataFrame({"group": groups, "value": values}).value_counts().reset_index()
    return pairs.drop_duplicates("group").set_index("group")["value"]


def determines(groups: np.ndarray, values: np.ndarray) -> bool:
    """Whether nearly every group has one value, where shuffled values would not. Both are codes, -1 for a blank."""
    both = (groups >= 0) & (values >= 0)
    groups, values = groups[both], values[both]
    if len(groups) < 15 or misfits(groups[:300], values[:300]) > 15:
        return False
    strays = misfits(groups, values)
    if strays > DIRTY * len(groups):
        return False
    by_chance = misfits(groups, np.random.default_rng(0).permutation(values))
    return by_chance >= SURE and strays <= DIRTY * by_chance


def misfits(groups: np.ndarray, values: np.ndarray) -> int:
    """How many rows differ from the commonest value of their group."""
    size = values.max() + 1
    pairs, counts = np.unique(groups * size + values, return_counts=True)
    group_starts = np.flatnonzero(np.diff(pairs // size, prepend=-1))
    return int(len(groups) - np.maximum.reduceat(counts, group_starts).sum())
