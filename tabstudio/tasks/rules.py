"""Tasks that find a table's rules, or check a table against some."""

from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Annotated

from tabstudio.rules.finding import find_rules
from tabstudio.rules.ruleset import Finding, Rules, load_rules, validate
from tabstudio.settings import frozen_by_keyword, setting
from tabstudio.storage import formats
from tabstudio.table.table import Table
from tabstudio.tasks.base import Context, TableTask, required
from tabstudio.tasks.paths import Reads, Writes
from tabstudio.tasks.results import Document, Result
from tabstudio.wording import counted


class FoundRules(Result):
    """The rules that the table obeys or nearly obeys."""

    rules = Document(formats.FOUND_RULES, Rules)


@frozen_by_keyword
class FindRules(TableTask[FoundRules]):
    """Find the rules of a table."""

    title, result_class, is_quick = "Finding rules", FoundRules, True
    reads_roles = True
    out: Annotated[Path | None, Writes("rules.json", holds_real_values=True)] = setting(
        None, "Output", "Where to save them."
    )

    def run(self, context: Context[FoundRules]) -> None:
        context.result.rules = rules = find_rules(context.learning_rows(self.table), progress=context.progress)
        if self.out:
            rules.save(self.out)

    def show(self, context: Context[FoundRules]) -> None:
        for rule in context.result.rules.rules:
            print(rule if rule.enabled else f"{rule} (off: {rule.exceptions:.2%} of rows break it)")


class Validated(Result):
    """A finding for each column with cells of another kind, and for each rule."""

    findings = Document(formats.RULE_FINDINGS, list[Finding])


@frozen_by_keyword
class Validate(TableTask[Validated]):
    """Check every row against rules, with only one rule's columns in memory at a time."""

    title, result_class = "Validating", Validated
    rules: Annotated[Path, Reads()] = required("Rules", "The rules file.")

    def run(self, context: Context[Validated]) -> None:
        rules = load_rules(self.rules)
        # Reading must not round away what a rule is to catch, such as a fraction or a time of day.
        unrounded = [replace(column, kind=column.type.finer or column.kind) for column in rules.columns]
        loaded = context.open(self.table, unrounded)
        columns = Table.blank(loaded.schema.columns)
        for rule in rules.enabled:
            rule.check(columns)
        findings = [
            Finding(what, "type", count, left=count, rows=rows) for what, count, rows, *_ in loaded.unreadable()
        ]
        for names, group in groupby(rules.enabled, lambda rule: rule.columns):
            findings += validate(loaded.table([columns.column(name) for name in names]), Rules(tuple(group)))
        context.result.findings = findings

    def show(self, context: Context[Validated]) -> int:
        findings = context.result.findings
        for finding in findings:
            if finding.left:
                examples = ", ".join(map(str, finding.rows))
                print(f"BROKEN {finding.rule}: {counted(finding.left, 'row')}, such as {examples}")
            else:
                print(f"ok     {finding.rule}")
        return 1 if any(finding.left for finding in findings) else 0
