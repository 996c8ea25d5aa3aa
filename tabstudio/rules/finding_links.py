"""Propose lookups, parts of dates, linked blanks and monotonic columns."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations
from typing import get_args

import numpy as np
import pandas as pd

from tabstudio.rules.base import Rule, recorded
from tabstudio.rules.finding_arithmetic import DIRTY, MAX_NUMBERS, SURE
from tabstudio.rules.logic import BlankWhen, DatePart, Derived, Determines, Part, commonest, date_part, keys, texts
from tabstudio.rules.monotonic import Monotonic
from tabstudio.table.information import entropy
from tabstudio.table.table import Table


def completed(rule: Rule, table: Table) -> Rule:
    """Fill in a rule's lookup from the real rows. Identifiers are replaced in synthesis, so they need none."""
    if isinstance(rule, Determines) and not rule.lookup and table.column(rule.source).kind != "identifier":
        return replace(rule, lookup=commonest(texts(table, rule.source), texts(table, rule.column)).to_dict())
    if isinstance(rule, DatePart) and not rule.names and rule.part != "date" and rule.broken(table).mean() > DIRTY:
        names = commonest(date_part(table, rule.date, rule.part), texts(table, rule.column))
        return replace(rule, names={int(part): name for part, name in names.sort_index().items()})
    return rule


def _codes(table: Table) -> dict[str, np.ndarray]:
    return {name: pd.factorize(table.rows[name])[0] for name in table.names}


def _misfits(groups: np.ndarray, values: np.ndarray) -> int:
    """Rows that differ from the commonest value of their group."""
    pairs, counts = np.unique(groups * (values.max() + 1) + values, return_counts=True)
    starts = np.flatnonzero(np.diff(pairs // (values.max() + 1), prepend=-1))
    return int(len(groups) - np.maximum.reduceat(counts, starts).sum())


def _determines(groups: np.ndarray, values: np.ndarray) -> bool:
    both = (groups >= 0) & (values >= 0)
    groups, values = groups[both], values[both]
    if len(groups) < 15 or _misfits(groups[:300], values[:300]) > 15:
        return False
    misfits = _misfits(groups, values)
    if misfits > DIRTY * len(groups):
        return False
    by_chance = _misfits(groups, np.random.default_rng(0).permutation(values))
    return by_chance >= SURE and misfits <= DIRTY * by_chance


def date_parts(table: Table, known: list[Rule]) -> Iterator[Rule]:
    codes, taken = _codes(table), set()
    for date in (column for column in table.columns if column.is_time):
        for part in get_args(Part):
            values = date_part(table, date.name, part)
            groups = pd.factorize(values)[0]
            for column in table.columns:
                if column == date or column.name in taken or column.kind == "identifier":
                    continue
                if part == "date" or column.is_time:
                    same = part == "date" and column.kind == "date" != date.kind
                    fits = same and (values == keys(table, column.name)).mean() >= 1 - DIRTY
                else:
                    fits = codes[column.name].max() <= groups.max() and _determines(groups, codes[column.name])
                if fits:
                    taken.add(column.name)
                    yield DatePart(column=column.name, date=date.name, part=part)


def lookups(table: Table, known: list[Rule]) -> Iterator[Rule]:
    codes = _codes(table)
    sizes = {name: int(values.max()) + 1 for name, values in codes.items()}
    derived = {rule.column for rule in known if isinstance(rule, Derived) and rule.enabled}
    sources = [c.name for c in table.columns if 1 < sizes[c.name] <= 0.7 * (codes[c.name] >= 0).sum()]
    # Coarse sources first, so that A -> C is known to follow when A -> B and B -> C are found.
    sources.sort(key=lambda name: (sizes[name], not table.column(name).is_label))
    reach: dict[str, set[str]] = {}
    for source in sources[: 2 * MAX_NUMBERS]:
        reach[source] = set()
        for name in sorted(table.names, key=lambda name: -sizes[name]):
            skipped = name == source or name in derived or name in reach[source] or source in reach.get(name, ())
            if skipped or not 1 < sizes[name] <= sizes[source] or table.column(name).kind == "identifier":
                continue
            if _determines(codes[source], codes[name]):
                yield (rule := Determines(column=name, source=source))
                if not rule.broken(table).any():
                    reach[source] |= {name, *(reach.get(name, ()) if (codes[name] >= 0).all() else ())}


def blanks(table: Table, known: list[Rule]) -> Iterator[Rule]:
    codes = _codes(table)
    linked: set[str] = set()
    for name in reversed(table.names):
        blank = codes[name] < 0
        if min(blank.sum(), (~blank).sum()) < 3:
            continue
        best: tuple[int, int, BlankWhen] | None = None
        for source in (other for other in table.names if other != name and other not in linked):
            groups = codes[source] + 1 if codes[source].max() < 50 else (codes[source] >= 0) * 1
            applies = 2 * np.bincount(groups, blank) > np.bincount(groups)
            misses = int((applies[groups] != blank).sum())
            sure = len(table) * entropy(blank * 1) > SURE + len(applies) * np.log(2)
            if (
                sure
                and misses <= DIRTY * min(blank.sum(), (~blank).sum())
                and (best is None or (misses, applies[1:].sum()) < best[:2])
            ):
                values = tuple(sorted(texts(table, source)[applies[groups]].dropna().unique()))
                if len(values) <= 50:
                    rule = BlankWhen(column=name, source=source, values=values, when_blank=bool(applies[0]))
                    best = misses, len(values), rule
        if best:
            linked.add(name)
            yield best[2]


def _trend(table: Table, rule: Monotonic) -> Monotonic | None:
    _, groups, values = rule.sequence(table)
    steps = np.diff(values)[np.diff(groups) == 0]
    rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    if rises < falls:
        rises, falls, rule = falls, rises, replace(rule, falling=True)
    if rule.by:
        # Ties in `by` are sorted by value, so only steps between different `by` are evidence.
        rows, groups, values = rule.sequence(table)
        steps = np.diff(values)[(np.diff(groups) == 0) & (np.diff(keys(table, rule.by).to_numpy()[rows]) != 0)]
        rises, falls = int((steps > 0).sum()), int((steps < 0).sum())
    is_sorted = (
        rule.columns == [rule.column] and len(values) * entropy(pd.factorize(values)[0]) > 2 * SURE
        if len(values)
        else False
    )
    return rule if (rises >= 20 or (is_sorted and rises >= 2)) and falls <= DIRTY * rises else None


def trends(table: Table, known: list[Rule]) -> Iterator[Rule]:
    derived = {rule.column for rule in known if isinstance(rule, Derived) and rule.enabled}
    ordered = [c.name for c in table.columns if c.is_ordered and c.name not in derived][:MAX_NUMBERS]
    settled: set[str] = set()

    def tried(rule: Monotonic, probe: Table) -> Iterator[Rule]:
        """A rule that holds for all rows holds for the probe, which is quicker to refute."""
        if len(set(rule.columns)) < len(rule.columns) or rule.column in settled:
            return
        rough = min(side.broken(probe).sum() for side in (rule, replace(rule, falling=True)))
        if rough <= 3 + 2 * DIRTY * len(probe) and (found := _trend(table, rule)):
            settled.update([rule.column] * (not found.broken(table).any()))
            yield found

    probe = table.sample(300)
    for name in sorted(ordered, key=lambda name: -table.rows[name].nunique()):
        yield from tried(Monotonic(column=name), probe)
    ranks = probe.rows[ordered].rank().astype(float).corr().abs() if ordered else pd.DataFrame()
    for a, b in combinations(ordered, 2):
        if ranks.at[a, b] > 0.98:
            yield from tried(Monotonic(column=b, by=a), probe)
    times = [name for name in ordered if table.column(name).is_time or name.lower() in ("year", "month", "week", "day")]
    for group in (c.name for c in table.columns if c.kind in ("identifier", "label") and c.name not in derived):
        codes = pd.factorize(table.rows[group])[0]
        sizes = np.bincount(codes + 1)[codes + 1]
        rows = np.flatnonzero((sizes > 1) & recorded(table, group))
        probe = table.take(np.sort(rows[np.argsort(codes[rows], kind="stable")[:300]]))
        for by in [*times[:3], None] if len(rows) > 30 else []:
            # A column that all but follows `by` anyway, as an end does its start, says nothing about the groups.
            for name in (name for name in ordered if by is None or not ranks.at[name, by] > 0.995):
                yield from tried(Monotonic(column=name, by=by, within=group), probe)
