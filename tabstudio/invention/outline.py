"""The schema of an invented table."""

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import networkx as nx

from tabstudio.errors import InputError
from tabstudio.invention.field import Field
from tabstudio.invention.tendencies import DependsOn, Follows, Tendency, parse_tendency
from tabstudio.invention.typed_rules import parse_rule
from tabstudio.rules.base import Rule
from tabstudio.rules.blanks import BlankWhen, Filled
from tabstudio.rules.derived import Derived
from tabstudio.rules.formulas import Formula
from tabstudio.rules.orders import Order
from tabstudio.rules.registry import StoredRule
from tabstudio.rules.ruleset import Rules, limits_of
from tabstudio.rules.values import ValueWhen
from tabstudio.storage import documents, formats
from tabstudio.table.columns import Column
from tabstudio.table.table import Table

MAX_FIELDS = 60


@dataclass(frozen=True)
class Outline:
    """A schema. A rule is typed, as `a <= b`, `a > 5`, `c = a + b` or `b = a * 1.2`, or is one from a rules file.

    A tendency reads `a rises with b`, `a depends on b: x = 5; y = 7 to 9` or `a is 1 to 5 days after b`.

    >>> fields = ts.Field("start", "whole number", values="1 to 9"), ts.Field("end", "whole number", values="1 to 9")
    >>> str(ts.Outline("shifts", fields, ("end > start",)).checked_rules().enabled[-1])
    'start < end'
    """

    about: str = ""
    fields: tuple[Field, ...] = ()
    rules: tuple[str | StoredRule, ...] = ()
    tendencies: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[Column, ...]:
        """As the invented table has them."""
        return tuple(field.column for field in self.fields)

    @property
    def orders(self) -> list[Order]:
        """The rules that compare two columns."""
        return [rule for rule in self.stated_rules if isinstance(rule, Order)]

    @property
    def formulas(self) -> list[Formula]:
        """The rules that compute a column by arithmetic."""
        return [rule for rule in self.stated_rules if isinstance(rule, Formula)]

    def parsed(self, rule: str | Rule) -> Rule:
        """One of `rules` as it is checked. A formula allows for the rounding of its result."""
        parsed = parse_rule(rule, self.fields) if isinstance(rule, str) else replace(rule, found=False)
        for field in self.fields:
            if isinstance(parsed, Formula) and field.name == parsed.column and field.column.is_number:
                return replace(parsed, tolerance=max(parsed.tolerance, field.step / 2))
        return parsed

    def with_rule(self, new: str | Rule | None, old: Rule | None = None) -> "Outline":
        """`new` in the place of `old`, which is given as `parsed` has it. Either may be left out."""
        rules, added = list(self.rules), [] if new is None else [new]
        for place, rule in enumerate(self.rules):
            with suppress(InputError):  # one that no longer fits the columns is not `old`
                if self.parsed(rule) == old:
                    rules[place : place + 1] = added
                    return replace(self, rules=tuple(rules))
        return self if old else replace(self, rules=(*rules, *added))

    @cached_property
    def stated_rules(self) -> list[Rule]:
        """Those of `rules` that are on."""
        return [rule for rule in (self.parsed(rule) for rule in self.rules if str(rule).strip()) if rule.enabled]

    @cached_property
    def stated_tendencies(self) -> list[Tendency]:
        """What `tendencies` say."""
        return [parse_tendency(text, self.fields) for text in self.tendencies if text.strip()]

    @cached_property
    def setting_rules(self) -> list[Rule]:
        """The rules that set the cells of one column from the row's others. Those that compute come first."""
        made_up = {field.name for field in self.fields if field.is_made_up}
        of_drawn = [rule for rule in self.stated_rules if not made_up & set(rule.columns)]
        return [
            *(rule for rule in of_drawn if isinstance(rule, Derived)),
            *(rule for rule in of_drawn if isinstance(rule, ValueWhen)),
            *(rule for rule in self.stated_rules if isinstance(rule, BlankWhen)),
        ]

    @cached_property
    def computed_from(self) -> dict[str, list[str]]:
        """The inputs of each column that is not drawn for itself."""
        computed: dict[str, list[str]] = {}
        for name, inputs in (
            *((rule.column, rule.inputs) for rule in self.setting_rules if isinstance(rule, Derived)),
            *((each.column, [each.source]) for each in self.stated_tendencies if isinstance(each, Follows)),
        ):
            if name in computed:
                raise InputError(f'"{name}" is computed twice. Remove one of the two rules.')
            computed[name] = inputs
        return computed

    def drawing_order(self) -> list[Field]:
        """Each after those that it depends on."""
        by_name = {field.name: field for field in self.fields}
        graph = nx.DiGraph(dict.fromkeys(by_name, ()))
        graph.add_edges_from((name, rule.column) for rule in self.setting_rules for name in rule.columns[1:])
        graph.add_edges_from((each.source, each.column) for each in self.stated_tendencies)
        if not nx.is_directed_acyclic_graph(graph):
            circle = " and ".join(f'"{name}" on "{source}"' for source, name in nx.find_cycle(graph))
            raise InputError(f"A column cannot depend on itself, as here: {circle}. Remove one of these.")
        return [by_name[name] for name in nx.lexicographical_topological_sort(graph, list(by_name).index)]

    def checked_rules(self) -> Rules:
        """Every rule that the schema states. Raises if it is not a valid schema."""
        names = [field.name.strip().casefold() for field in self.fields]
        if not 0 < len(names) <= MAX_FIELDS or not all(names) or len(set(names)) < len(names):
            raise InputError(f"A schema needs 1 to {MAX_FIELDS} columns, each with a name of its own.")
        for field in self.fields:
            field.check()
        blank = Table.blank(self.columns)
        for rule in self.stated_rules:
            rule.check(blank)
        of_fields = [rule for field in self.fields for rule in field.rules(field.name in self.computed_from)]
        rules = (*self._never_blank(), *of_fields, *self.stated_rules)
        self._check_distributions()
        limits_of(rules, blank)
        return Rules(rules, self.columns)

    def _never_blank(self) -> list[Rule]:
        """What is computed from a blank is blank."""
        by_rule = {rule.column for rule in self.stated_rules if isinstance(rule, BlankWhen)}
        with_blanks = set(by_rule)
        for field in self.drawing_order():
            if field.blanks and field.name in by_rule:
                raise InputError(f'A rule says when "{field.name}" is blank, so clear its share of blanks.')
            if field.blanks or with_blanks.intersection(self.computed_from.get(field.name, ())):
                with_blanks.add(field.name)
        return [Filled(column=field.name) for field in self.fields if field.name not in with_blanks]

    def _check_distributions(self) -> None:
        for field in self.fields:
            own = [each for each in self.stated_tendencies if each.column == field.name]
            if sum(isinstance(each, DependsOn) for each in own) > 1:
                raise InputError(
                    f'"{field.name}" can depend on the labels of one column only. It can rise with others.'
                )
            if field.is_made_up:
                _ = field.rows_a_value
            elif field.name in self.computed_from:
                is_shaped = field.typical.strip() or field.shares.strip() or (field.skew and not own)
                if is_shaped or not all(isinstance(each, Follows) for each in own):
                    raise InputError(
                        f'"{field.name}" is computed, so it can have a range, but no typical value, skew, shares or '
                        "tendency. Give those to the columns that it comes from."
                    )
            elif field.column.is_ordered or field.is_listed:
                _ = field.distribution

    def lines(self) -> list[str]:
        """In words: each column, each rule that is on, and each tendency."""
        rules = (str(rule) for rule in self.rules if isinstance(rule, str) or rule.enabled)
        return [*(field.in_words() for field in self.fields), *rules, *self.tendencies]

    def save(self, path: str | Path) -> None:
        """As a JSON file that can be edited."""
        documents.save(Path(path), formats.OUTLINE, self)


def load_outline(path: str | Path) -> Outline:
    """Open the file that `Outline.save` wrote.

    >>> ts.Outline("pets", (ts.Field("animal", "label", values="cat, dog"),)).save("schema.json")
    >>> ts.load_outline("schema.json").fields[0].labels
    ('cat', 'dog')
    """
    return documents.load(Path(path), formats.OUTLINE, Outline)
