"""Choose among the rules' offers to take columns out of the engine's hands."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence

import networkx as nx
import numpy as np
import pandas as pd

from tabstudio.privacy.replacing import Replacements
from tabstudio.rules.base import Rule
from tabstudio.rules.catalogues import Catalogue, is_a_catalogue
from tabstudio.rules.limits import Limits
from tabstudio.rules.near_sums import near_sums
from tabstudio.rules.ruleset import limits_of
from tabstudio.rules.set_transforms import Ranked
from tabstudio.rules.transforms import (
    Calendar,
    Constant,
    Coordinates,
    Direct,
    Offer,
    Offset,
    Presence,
    Share,
    Transform,
)
from tabstudio.synthesis.loose_pairs import is_a_loose_order
from tabstudio.synthesis.plan import ColumnPlan, Plan
from tabstudio.synthesis.repeats import Repeat, repeating_pairs
from tabstudio.table.columns import Column
from tabstudio.table.table import Table

_SHORT_DECIMALS = 4


def make_plan(table: Table, rules: Sequence[Rule], supplied: Collection[str] = (), *, drifts: bool = False) -> Plan:
    """The plan under which as many of `rules` as possible hold by construction. The columns must have roles.

    The `supplied` columns are not learned, as their cells are given whenever rows are drawn. In a table that
    `drifts`, a share of another column is preferred to a distance from it, as it stays the same at any level.
    """
    limits = limits_of(rules, table)
    listed = [column.name for column in table.columns if limits.has_labels(column.name)]
    planner = _Planner(table, limits, supplied, Replacements.fit(table, listed, limits.masks))
    plain = table.select(column for column in table.columns if column.role == "plain")
    offers: list[tuple[Offer, int | None]] = [(offer, None) for offer in _surcharges(plain, limits)]
    for place, rule in enumerate(rules):
        if drifts or not is_a_loose_order(rule, table):
            offers += [(offer, place) for offer in rule.take_out(table, limits)]
    offers += [(offer, None) for offer in (*_calendars(table, limits), *_catalogues(plain, limits))]
    if drifts:
        shares = {(offer.column, *offer.needs) for offer, _ in offers if isinstance(offer.transform, Share)}
        offers = [
            pair
            for pair in offers
            if not any((need, pair[0].column) in shares for need in pair[0].needs) or pair[0].effect != "reshapes"
        ]
    return planner.plan(offers, rules, repeating_pairs(plain))


def plan_without_reshaping(table: Table, rules: Sequence[Rule], replacements: Replacements) -> Plan:
    """For an engine that draws each column as it is. The rules only compute and override."""
    limits = limits_of(rules, table)
    offers = ((offer, place) for place, rule in enumerate(rules) for offer in rule.take_out(table, limits))
    plain = [(offer, place) for offer, place in offers if isinstance(offer.transform, Constant | None)]
    return _Planner(table, limits, (), replacements).plan(plain, rules)


class _Planner:
    def __init__(self, table: Table, limits: Limits, supplied: Collection[str], replacements: Replacements) -> None:
        self.table, self.limits, self.supplied = table, limits, supplied
        self.waits_for = nx.DiGraph()
        self.waits_for.add_nodes_from(table.names)
        self.replacements = replacements
        self.made_up = {name: each for name, each in self.replacements.made_up.items() if name not in supplied}
        self.transforms: dict[str, Transform] = {}
        self.computed_by: dict[str, int | None] = {}
        self.overridden_by: dict[str, list[int]] = defaultdict(list)
        self.repeats: dict[str, Repeat] = {}
        for column in table.columns:
            self._take_out_unlearned(column)

    def _take_out_unlearned(self, column: Column) -> None:
        """Made-up and constant columns, and points in text. One that numbers give too is written from those."""
        name, values = column.name, self.table.values(column.name)
        places = self.replacements.places
        if name in self.supplied:
            self.transforms[name] = Constant()
        elif any(place.spellings[0].columns == (name,) for place in places):
            self.transforms[name] = Coordinates()
        elif name in self.made_up or any((name,) == each.columns for place in places for each in place.spellings):
            self.transforms[name] = Presence() if values.hasnans else Constant(value=_placeholder(column))
        elif values.nunique(dropna=False) == 1:
            self.transforms[name] = Constant(value=None if values.hasnans else values.tolist()[0])

    def _consider(self, offer: Offer, rule_place: int | None, is_a_lookup: bool) -> None:
        """Take the offer if its column is still free, and if none of the columns that it needs waits for it."""
        name = offer.column
        if offer.effect == "computes" and is_a_lookup and any(self._is_open_ended(need) for need in offer.needs):
            offer = Offer("overrides", name, offer.needs)
        if not self._is_free(offer) or any(nx.has_path(self.waits_for, name, need) for need in offer.needs):
            return
        self.waits_for.add_edges_from((need, name) for need in offer.needs)
        if offer.transform:
            self.transforms[name] = offer.transform
        if offer.effect == "computes":
            self.computed_by[name] = rule_place
        elif offer.effect == "overrides" and rule_place is not None:
            self.overridden_by[name].append(rule_place)

    def _is_open_ended(self, name: str) -> bool:
        """Whether it may be given a value that no real row has, such as another day, which a lookup lacks."""
        return name in self.supplied and self.table.column(name).is_ordered

    def _is_free(self, offer: Offer) -> bool:
        if offer.column in self.supplied:
            return False
        if offer.effect == "overrides":
            return True
        if offer.column in self.computed_by or self.replacements.made_up.keys() & {offer.column, *offer.needs}:
            return False
        return offer.effect == "computes" or offer.column not in self.transforms

    def _consider_repeat(self, name: str, source: str) -> None:
        """For a column that is drawn, unless its source waits for it."""
        is_drawn = self.transforms.get(name, Direct()).is_drawn and name not in self.computed_by
        is_free = name not in self.repeats and not self.made_up.keys() & {name, source}
        if is_drawn and is_free and not nx.has_path(self.waits_for, name, source):
            self.waits_for.add_edge(source, name)
            self.repeats[name] = Repeat(source)

    def plan(
        self,
        offers: Sequence[tuple[Offer, int | None]],
        rules: Sequence[Rule],
        repeating: Iterable[tuple[str, str]] = (),
    ) -> Plan:
        """Each offer comes with the place of the rule that makes it."""
        for offer, place in sorted(offers, key=lambda pair: pair[0].rank):
            self._consider(offer, place, is_a_lookup=place is not None and rules[place].cause is not None)
        for name, source in repeating:
            self._consider_repeat(name, source)
        columns = tuple(
            ColumnPlan(
                self.table.column(name),
                self.transforms.get(name, Direct()),  # type: ignore[arg-type]
                self.computed_by.get(name),
                tuple(self.overridden_by[name]),
                self.repeats.get(name),
            )
            for name in nx.lexicographical_topological_sort(self.waits_for, self.table.names.index)
        )
        usual = {column.name: self._usual(column) for column in self.table.columns}
        made_up, replacements = tuple(self.made_up.values()), self.replacements
        return Plan(
            columns, made_up, self.limits.steps, usual, replacements.people, replacements.places, _decimals(self.table)
        )

    def _usual(self, column: Column) -> float | str | None:
        values = self.table.values(column.name).dropna()
        if values.empty:
            return None
        if column.name in self.made_up or (column.role == "location" and not column.is_ordered):
            return _placeholder(column)
        return float(values.mean()) if column.is_ordered else values.mode()[0]


def _placeholder(column: Column) -> float | str:
    """Marks a cell that will get a made-up value."""
    return 1 if column.is_ordered else "1"


def _decimals(table: Table) -> dict[str, int]:
    """For numbers whose long decimals are a few exceptions, or the traces of a spreadsheet's arithmetic.

    A frequent value is no exception, as a cap of 5.00001 is not.
    """
    decimals = {}
    for column in (column for column in table.columns if column.is_number and column.role == "plain"):
        counts = table.values(column.name).value_counts()
        numbers = counts.index.to_numpy(float)
        is_short = (numbers.round(_SHORT_DECIMALS) == numbers).all()
        for places in range(1, _SHORT_DECIMALS + 1):
            exceptions = counts[~np.isclose(numbers.round(places), numbers, rtol=1e-9, atol=0)]
            if is_short and exceptions.empty:
                break
            if len(exceptions) < (0.2 if is_short else 0.05) * len(counts) and (exceptions < 5).all():
                decimals[column.name] = places
                break
    return decimals


def _surcharges(table: Table, limits: Limits) -> Iterator[Offer]:
    """Where a column is a sum of others plus one of a few amounts, the engine learns that amount."""
    for near in near_sums(table):
        if near.subtracted:
            continue
        offset = Offset.fit(table, near.column, near.added, "sum", limits.steps.get(near.column, 0))
        gaps = pd.Series(offset.gaps(table, near.column))
        if _share_of_commonest(gaps) > 0.9 and _share_of_commonest(table.values(near.column)) < 0.7:
            yield Offer.to_reshape(near.column, offset)


def _share_of_commonest(values: pd.Series) -> float:
    return float(values.round(6).value_counts(normalize=True).head(20).sum())


def _calendars(table: Table, limits: Limits) -> Iterator[Offer]:
    """For times that span enough days to show a weekly rhythm."""
    for column in table.columns:
        if column.is_time and not limits.is_coarser_than_days(column.name):
            days = table.rows[column.name].dt.normalize()
            if days.nunique() >= 14 and days.count() >= 100:
                yield Offer.to_reshape(column.name, Calendar(timed=column.type.has_clock))


def _catalogues(table: Table, limits: Limits) -> Iterator[Offer]:
    """A long list of labels stands under the coarser labels that it settles or narrows."""
    labels = [column.name for column in table.columns if column.is_label]
    labels.sort(key=lambda name: table.rows[name].nunique())
    for place, name in enumerate(labels):
        if is_a_catalogue(table.rows[name]):
            ancestors = limits.ancestors(name)
            parents = [other for other in labels[:place] if other in ancestors]
            yield Offer.to_reshape(name, Ranked(catalogue=Catalogue.fit(table, name, parents)))
