"""Find the rules of a real table.

Finders propose rules from a sample, and only where chance is no explanation. Each proposal is then checked on every
row. One that a few rows break is offered, switched off.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, get_args

import numpy as np

from tabstudio.privacy.people import personal_kind
from tabstudio.progress import Progress, silent
from tabstudio.rules import finding_arithmetic, finding_links
from tabstudio.rules.base import Rule, numbers
from tabstudio.rules.cells import Filled, Labels, Pattern, Range, Resolution, Step, Unique, Unit, distinct_text
from tabstudio.rules.finding_arithmetic import DIRTY
from tabstudio.rules.patterns import find_masks
from tabstudio.rules.ruleset import Rules
from tabstudio.table.columns import Column, as_text, from_numbers
from tabstudio.table.table import Table

SAMPLE = 20_000
MAX_OFFERS = 40


def find_rules(table: Table, *, progress: Progress = silent) -> Rules:
    table = table.included()
    rules = [rule for column in table.columns for rule in _column_rules(table, column)]
    linkable = [c for c in table.columns if c.kind != "text" and not personal_kind(c, table.rows[c.name])]
    sample = table.select(linkable).sample(SAMPLE)
    sample = sample.select(c for c in sample.columns if sample.rows[c.name].nunique(dropna=False) > 1)
    finders = (
        finding_arithmetic.formulas,
        finding_arithmetic.durations,
        finding_links.date_parts,
        finding_links.lookups,
        finding_links.blanks,
        finding_arithmetic.orders,
        finding_links.trends,
    )
    for number, finder in enumerate(finders):
        progress(number / len(finders), "Finding rules")
        offers = 0
        for rule in finder(sample, rules):
            rule = finding_links.completed(rule, table)
            if (share := float(rule.broken(table).mean())) == 0 or (
                share <= DIRTY and (offers := offers + 1) <= MAX_OFFERS
            ):
                rules.append(replace(rule, enabled=not share, exceptions=share))
    found: Any = tuple(replace(rule, found=True) for rule in rules)
    return Rules(found, table.columns)


def _column_rules(table: Table, column: Column) -> Iterator[Rule]:
    name, values = column.name, table.rows[column.name].dropna()
    if values.empty:
        return
    if len(values) == len(table) >= 20:
        yield Filled(column=name)
    if column.is_ordered:
        known = numbers(table, name)
        low, high = as_text(from_numbers(np.array([np.nanmin(known), np.nanmax(known)]), column), column)
        yield Range(column=name, low=low, high=high)
        yield from (_resolutions if column.is_time else _steps)(table, name, values.nunique())
    elif personal_kind(column, values):
        if column.kind == "identifier" and values.is_unique:
            yield Unique(column=name)
    elif column.is_label:
        yield Labels(column=name, labels=distinct_text(values))
    elif column.kind == "identifier":
        repeats = 1 - values.nunique() / len(values)
        if repeats <= DIRTY:
            yield Unique(column=name, enabled=not repeats, exceptions=repeats * len(values) / len(table))
        masks = find_masks(values).head(3)
        pattern = Pattern(column=name, masks=tuple(masks[masks > DIRTY].index) or tuple(masks.index))
        if (share := float(pattern.broken(table).mean())) <= DIRTY:
            yield replace(pattern, enabled=not share, exceptions=share)


def _steps(table: Table, name: str, distinct: int) -> Iterator[Rule]:
    """The coarsest step that holds, and a coarser one that nearly does."""
    cells, offered = table.rows[name].count(), False
    decimals = [round(10.0**-places, places) for places in range(9)]
    for step in sorted({10_000, 1_000, 500, 100, 50, 25, 10, 5, 2, 0.5, 0.25, 0.05, *decimals}, reverse=True):
        plain = max(unit for unit in decimals if (step / unit + 1e-9) % 1 < 1e-6)
        # Each distinct value is a multiple by chance once in step / plain.
        if step != plain and (distinct - 1) * np.log(step / plain) < 10:
            continue
        rule = Step(column=name, step=float(step))
        if rule.broken(table.take(slice(200))).mean() > 0.1:
            continue
        broken = rule.broken(table)
        if not broken.any():
            yield rule
            return
        if not offered and broken.sum() <= DIRTY * cells and table.rows[name][broken].nunique() < distinct / 10:
            offered = True
            yield replace(rule, enabled=False, exceptions=float(broken.mean()))


def _resolutions(table: Table, name: str, distinct: int) -> Iterator[Rule]:
    natural = "day" if table.column(name).kind == "date" else "second"
    for unit in get_args(Unit):
        rule = Resolution(column=name, unit=unit)
        if (unit == natural or distinct >= 5) and not rule.broken(table).any():
            yield rule
            return
