"""Find the rules of a real table.

Each kind of rule proposes its own, from a sample and only where chance is no explanation. A proposal is then checked on
every row. One that a few rows break is offered, switched off.
"""

from collections.abc import Iterator
from dataclasses import replace

from tabstudio.progress import Progress, silent
from tabstudio.rules.base import Rule
from tabstudio.rules.limits import Limits
from tabstudio.rules.registry import RULES
from tabstudio.rules.ruleset import Rules
from tabstudio.rules.search import DIRTY, RuleSearch
from tabstudio.table.roles.guessing import with_roles
from tabstudio.table.table import Table

MAX_OFFERS = 40  # of each kind


def find_rules(table: Table, *, progress: Progress = silent) -> Rules:
    """The rules that the table obeys, and switched off, those that it nearly obeys.

    >>> [str(rule) for rule in ts.find_rules(orders).enabled if "total" in rule.columns and rule.family == "logic"]
    ['total = quantity × price']
    """
    columns = table.included().columns
    table = with_roles(table.included())
    search = RuleSearch(table, Limits(table))
    rules: list[Rule] = []
    for number, kind in enumerate(RULES):
        progress(number / len(RULES), "Finding rules")
        found = list(_checked((rule for rule in kind.find(search) if _holds_among_entities(rule, search)), table))
        for rule in found:
            if rule.enabled:
                rule.limit(search.limits)
        rules += found
    places = {name: place for place, name in enumerate(table.names)}

    def by_column_then_links(rule: Rule) -> int:
        return places[rule.column] if rule.family in ("type", "range") else len(places)

    return Rules(tuple(sorted(rules, key=by_column_then_links)), columns)


def _holds_among_entities(rule: Rule, search: RuleSearch) -> bool:
    """A customer's rows repeat their birthday and their town, which is no evidence that one decides the other.

    Such a rule would hold real values, and have them drawn again.
    """
    among = search.without_echoes(rule.columns) if rule.is_of_one_row and len(rule.columns) > 1 else None
    return among is None or any(type(rule).find(among))


def _checked(proposals: Iterator[Rule], table: Table) -> Iterator[Rule]:
    offers = 0
    for proposal in proposals:
        rule = proposal.completed(table)
        share = float(rule.broken(table).mean())
        if share == 0:
            yield replace(rule, found=True)
        elif share <= DIRTY and offers < MAX_OFFERS:
            offers += 1
            yield replace(rule, found=True, enabled=False, exceptions=share)
