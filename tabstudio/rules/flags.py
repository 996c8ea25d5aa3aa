"""Flags of which a row has only one on, as when a label has been spread over columns."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Annotated, Literal, Self

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.rules.base import ANY_COLUMN, RepairContext, Rule, ShowValue, labelled
from tabstudio.rules.limits import Limits
from tabstudio.rules.search import DIRTY, SURE, RuleSearch
from tabstudio.rules.set_transforms import Choice, flag_states
from tabstudio.rules.transforms import Offer
from tabstudio.settings import frozen_by_keyword
from tabstudio.table.columns import parse_value
from tabstudio.table.table import Table
from tabstudio.wording import listed

_ON_WORDS = {"1", "yes", "y", "true", "t", "x"}
_BELONGS = 8.0  # evidence, in nats, for a flag that does not stand beside another of its set


@frozen_by_keyword
class OneFlag(Rule):
    """Of `column` and `others`, one has the value `on`, and the rest have `off`."""

    title, family, remedy = "One flag of a set", "logic", "switched"
    rule: Literal["one flag"] = "one flag"
    column: Annotated[str, ANY_COLUMN, labelled("First flag")]
    others: Annotated[tuple[str, ...], ANY_COLUMN, labelled("Other flags")]
    on: Annotated[str, labelled("Value when on")] = "1"
    off: Annotated[str | None, labelled("Value when off, unless it is blank")] = "0"
    or_none: Annotated[bool, labelled("All may be off")] = False

    def __post_init__(self) -> None:
        if not self.others or self.on == self.off:
            raise InputError(f'The set of "{self.column}" needs another flag, and different values for on and off.')

    def describe(self, show: ShowValue) -> str:
        count = "at most" if self.or_none else "exactly"
        return f"{count} one of {listed(self.columns)} is {show(self.column, self.on)}"

    def _states(self, table: Table) -> tuple[np.ndarray, np.ndarray]:
        return flag_states(table, self.columns, self.on, self.off)

    def broken(self, table: Table) -> np.ndarray:
        is_on, is_known = self._states(table)
        counts = is_on.sum(1)
        return (counts > 1) | ((counts == 0) & is_known.all(1) & (not self.or_none))

    def limit(self, limits: Limits) -> None:
        limits.derived.append(self.columns)

    def take_out(self, table: Table, limits: Limits) -> Iterator[Offer]:
        choice = Choice(flags=tuple(self.columns), on=self.on, off=self.off)
        return (Offer.to_reshape(name, choice) for name in self.columns)

    def _switched(self, table: Table, name: str, on: np.ndarray, off: np.ndarray) -> Table:
        column = table.column(name)
        table = table.put(name, self.off and parse_value(column, self.off), off)
        return table.put(name, parse_value(column, self.on), on)

    def implied(self, table: Table, name: str) -> pd.Series:
        is_on, is_known = (np.delete(states, self.columns.index(name), 1) for states in self._states(table))
        is_taken = is_on.sum(1) > 0
        is_last_choice = ~is_taken & is_known.all(1) & (not self.or_none)
        return self._switched(table.put(name, None), name, is_last_choice, is_taken).values(name)

    def repair(self, table: Table, broken: np.ndarray, context: RepairContext) -> Table:
        """A fixed flag that is on stays on, or else the first. Where none is, the commonest free one goes on."""
        is_on, _ = self._states(table)
        is_fixed = np.isin(self.columns, list(context.fixed))
        shares = is_on.sum(0) / (len(table) + 1)
        chosen = np.where(is_on, 1 + is_fixed, shares - is_fixed).argmax(1)
        for place, name in enumerate(self.columns):
            table = self._switched(table, name, broken & (chosen == place), broken & is_on[:, place])
        return table

    @classmethod
    def find(cls, search: RuleSearch) -> Iterator[Self]:
        """A set that other rules compute, as from the label that it was made of, is no news."""
        derived = search.derived_names
        for (on, off), names in _flags_by_values(search).items():
            flags = _Flags(*flag_states(search.sample, names, on, off))
            for members in flags.sets():
                first, *others = (names[member] for member in members)
                if len({first, *others} - derived) > 1:
                    yield cls(column=first, others=tuple(others), on=on, off=off, or_none=not flags.cover(members))


def _flags_by_values(search: RuleSearch) -> dict[tuple[str, str | None], list[str]]:
    """The columns of two values, under their values for on and off. Unless a word says which is on, the rarer is."""
    sample = search.sample
    alike: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for column in sample.columns:
        if column.role == "plain" and search.codes[column.name].max() < 2:
            alike[tuple(sorted(sample.texts(column.name).dropna().unique()))].append(column.name)
    flags = {}
    for names in alike.values():
        if len(names) > 1:
            counts = pd.concat(map(sample.texts, names)).value_counts().sort_index()
            on, *off = sorted(counts.index, key=lambda value: (value.lower() not in _ON_WORDS, counts[value]))
            flags[on, next(iter(off), None)] = names
    return flags


class _Flags:
    """Flags by their places, and which of them are never on together."""

    def __init__(self, is_on: np.ndarray, is_known: np.ndarray) -> None:
        self.size, self.may_be_on = len(is_on), is_on | ~is_known
        self.counts, self.most_rows = is_on.sum(0), self.may_be_on.sum(0)
        on = is_on.astype(np.float32)
        dirt = np.minimum(DIRTY * np.minimum.outer(self.counts, self.counts), 0.25 * self._by_chance())
        self.is_apart = on.T @ on <= dirt
        self.is_free = np.ones(len(self.counts), bool)

    def _by_chance(self) -> np.ndarray:
        return np.outer(self.counts, self.counts) / self.size

    def cover(self, members: list[int]) -> bool:
        """Whether no row has all of them off."""
        return bool(self.may_be_on[:, members].any(1).all())

    def sets(self) -> Iterator[list[int]]:
        """First those that cover every row, of neighbours or else of any flags, and then those that lack a level."""
        places, commonest_first = np.arange(len(self.counts)), np.argsort(-self.counts, kind="stable")
        for must_cover, by_place in ((True, True), (True, False), (False, False)):
            for seed in places if by_place else commonest_first:
                may_join = self.is_free & self.is_apart[seed]
                if not self.is_free[seed] or (
                    must_cover and self.most_rows[[seed, *places[may_join]]].sum() < self.size
                ):
                    continue
                members = self._grown(seed, places[seed:] if by_place else commonest_first)
                if not must_cover:
                    members = self._without_strays(members)
                if self._is_sure(members) and (not must_cover or self.cover(members)):
                    self.is_free[members] = False
                    yield sorted(members)

    def _grown(self, seed: int, candidates: Iterable[int]) -> list[int]:
        members, may_join = [seed], self.is_free & self.is_apart[seed]
        for candidate in candidates:
            if may_join[candidate]:
                members.append(candidate)
                may_join &= self.is_apart[candidate]
        return members

    def _evidence(self, flag: int, others: list[int]) -> float:
        """In nats, that the flag misses all rows of the others by chance."""
        room = max(self.size - self.counts[others].sum(), self.counts[flag])
        rows = np.arange(self.counts[flag])
        return float(np.log((self.size - rows) / (room - rows)).sum())

    def _without_strays(self, members: list[int]) -> list[int]:
        """A rare flag can miss the others by chance. It is kept if it stands in a row with a sure one."""
        sure = {flag for flag in members if self._evidence(flag, [m for m in members if m != flag]) > _BELONGS}
        in_order = np.sort(members)
        runs = np.split(in_order, np.flatnonzero(np.diff(in_order) > 1) + 1)
        return [flag for run in runs if sure.intersection(run) for flag in run]

    def _is_sure(self, members: list[int]) -> bool:
        evidence = sum(self._evidence(flag, members[:place]) for place, flag in enumerate(members))
        return len(members) > 1 and evidence > SURE + len(members) * np.log(np.e * len(self.counts) / len(members))
