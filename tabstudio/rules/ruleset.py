"""A table's rules as one stored thing, and validation against them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from tabstudio.rules.base import Rule
from tabstudio.rules.limits import Limits
from tabstudio.rules.registry import StoredRule
from tabstudio.storage import documents, formats
from tabstudio.table.columns import Column
from tabstudio.table.conditions import Condition
from tabstudio.table.table import Table


@dataclass(frozen=True)
class Rules:
    """Found and written rules, on and off."""

    rules: tuple[StoredRule, ...]
    columns: tuple[Column, ...] = ()  # of the table they were written for, so that another file is read alike
    found_on: str | None = None  # names the cells of a stored table
    deleted: tuple[StoredRule, ...] = ()  # found rules that the analyst deleted or rewrote, which are not to come back

    @property
    def enabled(self) -> list[Rule]:
        """Those that are switched on."""
        return [rule for rule in self.rules if rule.enabled]

    def suits(self, columns: Sequence[Column]) -> bool:
        """Whether the rules are for these very columns, read in the same way."""

        def as_read(side: Sequence[Column]) -> list[object]:
            return [(column.name, column.kind, column.missing, column.role) for column in side if column.included]

        return as_read(self.columns) == as_read(columns)

    def has(self, rule: Rule) -> bool:
        """Whether one of the rules says the same, be it on or off."""
        return _statement(rule) in map(_statement, self.rules)

    def keeping_choices_of(self, earlier: "Rules | None") -> "Rules":
        """Newly found rules, with those that the analyst wrote, without those deleted, and switched as they were."""
        earlier = earlier or Rules(())
        own = [rule for rule in earlier.rules if not rule.found]
        replaced, deleted = set(map(_subject, own)), set(map(_subject, earlier.deleted))
        switched = {_subject(rule): rule.enabled for rule in earlier.rules if rule.enabled == bool(rule.exceptions)}
        found = [
            replace(rule, enabled=switched.get(_subject(rule), rule.enabled))
            for rule in self.rules
            if _subject(rule) not in replaced and (_subject(rule) not in deleted or earlier.has(rule))
        ]
        return replace(self, rules=(*found, *own), deleted=earlier.deleted)

    def swapped(self, old: Rule | None, new: Rule | None) -> "Rules":
        """`new` in the place of `old`. Without `old` it is added, and without `new`, `old` is deleted.

        A rule that says what `new` does gives way to it. If `old` is gone already, nothing changes.
        """
        if old and not self.has(old):
            return self
        statements = [_statement(rule) for rule in self.rules]
        leaving = [_statement(rule) for rule in (old, new) if rule]
        place = statements.index(_statement(old)) if old else len(statements)
        before = [rule for rule in self.rules[:place] if _statement(rule) not in leaving]
        after = [rule for rule in self.rules[place:] if _statement(rule) not in leaving]
        is_switch = bool(new and new.found)
        gone = [rule for rule in self.rules if rule.found and _statement(rule) in leaving and not is_switch]
        return replace(self, rules=(*before, *([new] if new else []), *after), deleted=(*self.deleted, *gone))

    def save(self, path: str | Path) -> None:
        """As a JSON file that can be edited."""
        documents.save(Path(path), formats.RULES, self)


def _statement(rule: Rule) -> Rule:
    """What the rule says, apart from its switch and from where it came."""
    return replace(rule, enabled=True, found=False, exceptions=0.0, sentence="")


def _subject(rule: Rule) -> tuple[str, ...]:
    """What stays the same when the rule is found anew on other rows."""
    return rule.rule, *rule.columns


def load_rules(path: str | Path) -> Rules:
    """Open the file that `Rules.save` wrote.

    >>> ts.find_rules(orders).save("rules.json")
    >>> ts.load_rules("rules.json") == ts.find_rules(orders)
    True
    """
    return documents.load(Path(path), formats.RULES, Rules)


def limits_of(rules: Iterable[Rule], table: Table, conditions: Iterable[Condition] = ()) -> Limits:
    """What the rules and conditions say together. Raises if one does not fit the columns, or if they contradict."""
    limits = Limits(table)
    for rule in rules:
        rule.check(table)
        rule.limit(limits)
    for condition in conditions:
        limits.meet(condition)
    limits.check()
    return limits


@dataclass
class Finding:
    """What validation saw of one rule."""

    rule: str
    family: str
    broken: int = 0
    repairs: dict[str, int] = field(default_factory=dict)
    left: int = 0
    rows: list[int] = field(default_factory=list)  # the first few that are left broken, counted from 1
    given_up: bool = False  # a found rule that could not be kept together with the others
    column: str = ""  # the one that a repair changes

    @classmethod
    def of(cls, rule: Rule, **figures: Any) -> "Finding":
        """About `rule`."""
        return cls(str(rule), rule.family, column=rule.repaired_column, **figures)

    @property
    def how(self) -> str:
        """The repairs in words."""
        repairs = [f"{count:,} {remedy}" for remedy, count in self.repairs.items()]
        return ", ".join([*repairs, "given up"] if self.given_up else repairs)

    def repaired(self, remedy: str, count: int) -> None:
        """Count cells that were broken and have been mended."""
        if count:
            self.broken += count
            self.repairs[remedy] = self.repairs.get(remedy, 0) + count

    def leave(self, count: int) -> None:
        """Count rows that stay broken."""
        self.broken += count
        self.left += count

    def add(self, other: "Finding") -> None:
        """Count in what was seen of the same rule in other rows."""
        for remedy, count in other.repairs.items():
            self.repaired(remedy, count)
        self.leave(other.left)
        self.given_up |= other.given_up


def validate(table: Table, rules: Rules) -> list[Finding]:
    """Check each enabled rule. Nothing is changed.

    >>> rules = ts.find_rules(orders)
    >>> orders.rows.loc[6, "total"] += 0.01
    >>> [(finding.rule, finding.rows) for finding in ts.validate(orders, rules) if finding.left]
    [('total = quantity × price', [7])]
    """
    findings = []
    for rule in rules.enabled:
        rule.check(table)
        rows = np.flatnonzero(rule.broken(table))
        findings.append(Finding.of(rule, broken=len(rows), left=len(rows), rows=(rows[:10] + 1).tolist()))
    return findings
