"""A table's rules as one stored thing, and validation against them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, get_args

import numpy as np
from pydantic import Discriminator

from tabstudio.rules.base import Rule
from tabstudio.rules.cells import Filled, Labels, Pattern, Range, Resolution, Step, Unique
from tabstudio.rules.logic import BlankWhen, DatePart, Determines, Duration, Formula, Order
from tabstudio.rules.monotonic import Monotonic
from tabstudio.storage import documents, formats
from tabstudio.table.columns import Column
from tabstudio.table.table import Table

AnyRule = (
    Range
    | Order
    | Formula
    | Determines
    | BlankWhen
    | DatePart
    | Duration
    | Monotonic
    | Step
    | Resolution
    | Labels
    | Pattern
    | Unique
    | Filled
)
RULE_TYPES: tuple[type[Rule], ...] = get_args(AnyRule)


@dataclass(frozen=True)
class Rules:
    rules: tuple[Annotated[AnyRule, Discriminator("rule")], ...]
    columns: tuple[Column, ...] = ()  # of the table they were written for, so that another file is read alike

    @property
    def enabled(self) -> list[Rule]:
        return [rule for rule in self.rules if rule.enabled]

    def suits(self, columns: Sequence[Column]) -> bool:
        ours, theirs = ([(c.name, c.kind, c.missing) for c in side if c.included] for side in (self.columns, columns))
        return ours == theirs

    def keeping_choices_of(self, earlier: "Rules | None") -> "Rules":
        """Newly found rules, with the ones that the analyst wrote, and with the switches as they left them."""
        earlier_rules = earlier.rules if earlier else ()
        own = tuple(rule for rule in earlier_rules if not rule.found)
        switches = {
            (rule.rule, *rule.columns): rule.enabled for rule in earlier_rules if rule.enabled == bool(rule.exceptions)
        }
        replaced = {(rule.rule, *rule.columns) for rule in own}
        found = (rule for rule in self.rules if (rule.rule, *rule.columns) not in replaced)
        return replace(
            self, rules=(*(replace(r, enabled=switches.get((r.rule, *r.columns), r.enabled)) for r in found), *own)
        )

    def save(self, path: str | Path) -> None:
        documents.save(Path(path), formats.RULES, self)


def load_rules(path: str | Path) -> Rules:
    return documents.load(Path(path), formats.RULES, Rules)


@dataclass
class Finding:
    """What validation saw of one rule."""

    rule: str
    family: str
    broken: int = 0
    repairs: dict[str, int] = field(default_factory=dict)
    left: int = 0
    rows: list[int] = field(default_factory=list)  # the first few that are left broken, counted from 1

    @property
    def how(self) -> str:
        return ", ".join(f"{count:,} {how}" for how, count in self.repairs.items())

    def repaired(self, how: str, count: int) -> None:
        if count:
            self.broken += count
            self.repairs[how] = self.repairs.get(how, 0) + count

    def add(self, other: "Finding") -> None:
        for how, count in other.repairs.items():
            self.repaired(how, count)
        self.broken, self.left = self.broken + other.left, self.left + other.left


def validate(table: Table, rules: Rules) -> list[Finding]:
    """Check each enabled rule. Nothing is changed."""
    findings = []
    for rule in rules.enabled:
        rule.check(table)
        rows = np.flatnonzero(rule.broken(table))
        findings.append(Finding(str(rule), rule.family, len(rows), {}, len(rows), (rows[:10] + 1).tolist()))
    return findings
