"""Find the entities, the time and the lookups of a table about which nothing is declared."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.linked.calendars import Calendar
from tabstudio.linked.structure import Level, Lookup, Structure
from tabstudio.privacy.subjects import identities, identity_codes
from tabstudio.rules.balances import RunningBalance
from tabstudio.rules.limits import Limits
from tabstudio.rules.lookups import misfits
from tabstudio.rules.search import DIRTY, RuleSearch
from tabstudio.synthesis.settings import NONE
from tabstudio.table.roles import vocabulary
from tabstudio.table.roles.guessing import with_roles
from tabstudio.table.roles.headings import Heading
from tabstudio.table.table import Table
from tabstudio.table.times import time_names

IRREGULAR = "irregular"
FEW_ENTITIES = 30  # too few to learn what entities are like
_REPEATS = 5  # rows that share their key with an earlier one, and are no slips
_REPEATED = 0.05  # the share of such rows, for the coarsest key
_EVIDENCE = 4  # rows that would disagree with their entity by chance
_FILLED = 0.5  # of the rows have a key
REGULAR = 0.85  # of the gaps are one tick
_SHORTEST_SERIES, _SHORTEST_KEYED_SERIES, _FEWEST_SERIES_ROWS = 8, 60, 24
_MAX_SERIES_LABELS, _FEW_NUMBERS = 6, 100
_DOCUMENTS = {"order", "invoice", "receipt", "bill", "basket", "cart", "quote", "delivery", "shipment"}


def find_structure(table: Table, entity: str | None = None, time: str | None = None) -> Structure | None:
    """None if the rows are independent. `entity` and `time` name a column, or are "none", to overrule what is found.

    >>> ts.find_structure(orders) is None
    True
    """
    table = with_roles(table.included())
    if _is_none(entity, table) or len(table) < 2:
        return None
    search = _Search(table, None if _is_none(time, table) else _chosen_times(table, time), is_time_chosen=bool(time))
    chain = search.chain_through(table.column(entity).name) if entity else search.best_chain()
    return search.as_series(chain) or search.as_histories(chain)


def _is_none(choice: str | None, table: Table) -> bool:
    return choice is not None and choice.casefold() == NONE and choice not in table


def _chosen_times(table: Table, time: str | None) -> list[str]:
    if time is None:
        return time_names(table)
    column = table.column(time)
    if not column.is_ordered or column.role != "plain" or table.rows[column.name].nunique() < 2:
        raise InputError(f'"{column.name}" cannot be the time. Choose a date or a number that varies, and is no key.')
    return [column.name]


def entity_codes(table: Table, keys: list[list[str]]) -> list[np.ndarray]:
    """For each level, the coarsest first, every row's entity, numbered as they first appear.

    An entity lies within one of the level above, even if its key is used in another too. Where a key is blank, the
    entity holds just one of the next level.
    """
    own = [np.arange(len(table))]
    for names in reversed(keys):
        codes = identity_codes(table, names)
        own.insert(0, pd.factorize(np.where(codes < 0, -1 - own[0], codes))[0])
    nested = own[:1]
    for codes in own[1:-1]:
        nested.append(pd.factorize(nested[-1] * len(table) + codes)[0])
    return nested[: len(keys)]


def is_constant_within(groups: np.ndarray, values: np.ndarray) -> bool:
    """Whether nearly every group has one value, where shuffled values would not. Both are codes from 0."""
    strays = misfits(groups, values)
    if strays > DIRTY * len(groups):
        return False
    by_chance = misfits(groups, np.random.default_rng(0).permutation(values))
    return by_chance >= _EVIDENCE and strays <= 2 * DIRTY * by_chance


def regularity(ticks: np.ndarray, groups: np.ndarray) -> float:
    """The share of the gaps within groups that are one tick, or 0 if more than a few rows share theirs."""
    order = np.lexsort((ticks, groups))
    gaps = np.diff(ticks[order])[np.diff(groups[order]) == 0]
    return float((gaps == 1).mean()) if len(gaps) and (gaps == 0).mean() <= DIRTY / 2 else 0


Chain = list[list[str]]  # the keys of each level, the coarsest first


@dataclass
class _Search:
    table: Table
    times: list[str] | None
    is_time_chosen: bool

    @cached_property
    def _codes(self) -> dict[str, np.ndarray]:
        """A blank is a value like any other."""
        return {name: pd.factorize(self.table.rows[name], use_na_sentinel=False)[0] for name in self.table.names}

    @cached_property
    def _keys(self) -> dict[tuple[str, ...], np.ndarray]:
        """Those that repeat, the coarsest first. Of a customer's id and their name, only the first is here."""
        found: dict[tuple[str, ...], np.ndarray] = {}
        for names in identities(self.table):
            codes = identity_codes(self.table, names)
            known, count = (codes >= 0).sum(), codes.max() + 1
            if count > 1 and known >= _FILLED * len(codes) and known - count >= _REPEATS:
                codes = entity_codes(self.table, [names])[0]
                if not any(self._holds(codes, other) and self._holds(other, codes) for other in found.values()):
                    found[tuple(names)] = codes
        return dict(sorted(found.items(), key=lambda item: item[1].max()))

    @staticmethod
    def _holds(coarse: np.ndarray, fine: np.ndarray) -> bool:
        return is_constant_within(fine, coarse)

    def _owned(self, codes: np.ndarray) -> list[str]:
        return [name for name in self.table.names if is_constant_within(codes, self._codes[name])]

    def best_chain(self) -> Chain:
        """The keys within keys that account for the most columns."""

        def merit(chain: Chain) -> tuple[bool, int, int, int]:
            codes = entity_codes(self.table, chain)
            is_many = codes[0].max() + 1 >= FEW_ENTITIES
            return (
                is_many,
                len(chain),
                sum(len(self._owned(each)) for each in codes),
                -self.table.names.index(chain[0][0]),
            )

        repeating = (names for names, codes in self._keys.items() if codes.max() < (1 - _REPEATED) * len(codes))
        chains = [self._with_finer([list(names)]) for names in repeating]
        return max(chains, key=merit, default=[]) if len(chains) != 1 else chains[0]

    def chain_through(self, name: str) -> Chain:
        """From the analyst's entity down."""
        values = self.table.rows[name].dropna()
        if values.is_unique or values.nunique() < 2:
            problem = "No two rows share a value of it" if values.is_unique else "It has only one value"
            raise InputError(f'"{name}" cannot be the entity. {problem}. Choose another column, or none.')
        return self._with_finer([[name]])

    def _with_finer(self, chain: Chain) -> Chain:
        coarse = identity_codes(self.table, chain[-1]) + 1  # an order may have no customer, on all of its lines
        for names, codes in self._keys.items():
            if list(names) not in chain and self._holds(coarse, codes) and not self._holds(codes, coarse):
                return self._with_finer([*chain, list(names)])
        return chain

    def _levels(self, chain: Chain) -> tuple[Level, ...]:
        codes = [*entity_codes(self.table, chain), np.arange(len(self.table))]
        levels: list[Level] = []
        taken = {name for keys in chain for name in keys}
        for keys, (own, finer) in zip(chain, pairwise(codes)):
            columns = [name for name in self._owned(own) if name not in taken]
            taken |= set(columns)
            sizes = np.bincount(own[np.unique(finer, return_index=True)[1]])
            noun = " and ".join(map(_noun, keys)) if self.table.column(keys[0]).role == "plain" else _noun(keys[0])
            if self.table.column(keys[0]).role == "personal" and noun not in vocabulary.PEOPLE:
                noun = "person"
            if noun in (level.noun for level in levels):
                noun = keys[0]
            counts = len(sizes), int(sizes.min()), int(sizes.max())
            levels.append(Level(keys[0], noun, (*keys, *columns), *counts, tuple(keys[1:])))
        return tuple(levels)

    def as_series(self, chain: Chain) -> Structure | None:
        """A few long paths on one calendar, told apart by the key, by labels, or by nothing."""
        if len(chain) > 1 or len(self.table) < _FEWEST_SERIES_ROWS:
            return None
        for time in (self.times or [])[:3]:
            calendar = self._calendar(time)
            ticks = calendar.ticks(self.table.numbers(time))
            for keys in chain or self._series_keys(time):
                codes = entity_codes(self.table, [keys])[0] if keys else np.zeros(len(ticks), int)
                count = codes.max() + 1
                is_keyed = any(self.table.column(name).is_made_up for name in keys)
                is_long = len(ticks) / count >= (_SHORTEST_KEYED_SERIES if is_keyed else _SHORTEST_SERIES)
                is_few = not is_keyed or count < FEW_ENTITIES
                is_whole = not calendar.has_clock and not np.isnan(ticks).any()
                if is_long and is_few and is_whole and regularity(ticks, codes) >= REGULAR:
                    levels = self._levels([keys] if keys else [])
                    return Structure(levels, "row", len(self.table), time, calendar.name, is_series=True)
        return None

    def _series_keys(self, time: str) -> list[list[str]]:
        """None, and then each set of up to three labels, if it tells apart the rows of one time."""
        sizes = {name: codes.max() + 1 for name, codes in self._codes.items()}
        plain = (c for c in self.table.columns if c.role == "plain" and c.name != time and not c.is_time)
        labels = [c for c in plain if c.is_label or (c.type.step == 1 and sizes[c.name] <= _FEW_NUMBERS)]
        labels.sort(key=lambda column: not column.is_label)
        names = [column.name for column in labels if 1 < sizes[column.name] <= len(self.table) / _SHORTEST_SERIES]
        names = [name for name in names if not self._holds(self._codes[name], self._codes[time])][:_MAX_SERIES_LABELS]
        sets = (list(keys) for size in range(4) for keys in combinations(names, size))
        return [keys for keys in sets if self._seldom_repeat([time, *keys])]

    def _seldom_repeat(self, names: list[str]) -> bool:
        codes = [self._codes[name] for name in names]
        if np.prod([each.max() + 1.0 for each in codes]) < REGULAR * len(self.table):
            return False
        return pd.Series(np.ravel_multi_index(codes, [each.max() + 1 for each in codes])).duplicated().mean() <= DIRTY

    def _calendar(self, time: str) -> Calendar:
        return Calendar.fit(self.table.numbers(time), self.table.column(time).is_time)

    def as_histories(self, chain: Chain) -> Structure | None:
        """Without a key, only a running balance or the analyst makes a history of the rows."""
        if not chain and self.times:
            balance = next(RunningBalance.find(RuleSearch(self.table, Limits(self.table))), None)
            if balance is None and not self.is_time_chosen:
                return None
            chain = [[balance.within]] if balance and balance.within else []
        elif not chain:
            return None
        levels = self._levels(chain)
        time, rhythm = self._time_of(levels)
        is_a_document = bool(levels) and levels[-1].noun in _DOCUMENTS and time in (None, *levels[-1].columns)
        return Structure(
            levels, "line" if is_a_document else "row", len(self.table), time, rhythm, False, self._lookups(levels)
        )

    def _time_of(self, levels: tuple[Level, ...]) -> tuple[str | None, str | None]:
        """Of the times that vary within an entity, that of the coarsest level, and there the earliest."""
        depths = {name: depth for depth, level in enumerate(levels) for name in level.columns}
        times = [name for name in self.times or () if depths.get(name) != 0]
        if not times:
            if self.is_time_chosen and self.times:
                raise InputError(f'"{self.times[0]}" cannot be the time, as each {levels[0].noun} has only one.')
            return None, None
        time = best_time(self.table, times, depths, len(levels))
        depth = depths.get(time, len(levels))
        codes = [np.zeros(len(self.table), int), *entity_codes(self.table, [level.keys for level in levels])]
        firsts = np.unique(codes[depth + 1], return_index=True)[1] if depth < len(levels) else slice(None)
        calendar = self._calendar(time)
        is_regular = regularity(calendar.ticks(self.table.numbers(time))[firsts], codes[depth][firsts]) >= REGULAR
        return time, calendar.name if is_regular else IRREGULAR

    def _lookups(self, levels: tuple[Level, ...]) -> tuple[Lookup, ...]:
        """Labels that settle other columns, as a product does its category."""
        taken = {name for level in levels for name in level.keys}
        plain = [column for column in self.table.columns if column.role == "plain" and column.name not in taken]
        labels = [column.name for column in plain if column.is_label and self._codes[column.name].max() >= 10]
        lookups = []
        for key in sorted(labels, key=lambda name: -self._codes[name].max())[:_MAX_SERIES_LABELS]:
            others = (column.name for column in plain if column.name not in {key, *taken})
            settled = [name for name in others if is_constant_within(self._codes[key], self._codes[name])]
            if settled and key not in taken:
                taken |= {key, *settled}
                lookups.append(Lookup(key, tuple(settled), self.table.rows[key].nunique()))
        return tuple(lookups)


def best_time(table: Table, times: list[str], depths: dict[str, int], deepest: int) -> str:
    """A date before a count of periods, no birthday, the coarsest level's, and then the earliest."""

    def rank(name: str) -> tuple[bool, bool, int, float]:
        is_past = Heading(name).says(vocabulary.PAST)
        column = table.column(name)
        start = float(np.nanmean(table.numbers(name))) if column.is_time else -table.rows[name].nunique()
        return is_past, not column.is_time, depths.get(name, deepest), start

    return min(times, key=rank)


def _noun(name: str) -> str:
    """What one entity is called."""
    return Heading(name).noun or "group"
