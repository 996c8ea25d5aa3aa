"""What the keys of a table that is made new say about its columns' roles and its rules."""

from dataclasses import dataclass, replace
from functools import cached_property

from tabstudio.linked.fitting import with_balances
from tabstudio.linked.references import Reference
from tabstudio.rules.base import Rule
from tabstudio.rules.finding import find_rules
from tabstudio.rules.identifiers import CompositeKey, Pattern, Unique
from tabstudio.rules.ruleset import Rules
from tabstudio.table.columns import Column
from tabstudio.table.database import Database, Link, Links
from tabstudio.table.roles import vocabulary
from tabstudio.table.roles.guessing import Guess, guess_roles
from tabstudio.table.roles.headings import Heading
from tabstudio.table.table import Table


@dataclass
class TableKeys:
    """Of the table `name`."""

    name: str
    database: Database
    links: Links

    @cached_property
    def _table(self) -> Table:
        return self.database.tables[self.name].included()

    @cached_property
    def _guessed(self) -> dict[str, Guess]:
        return guess_roles(self._table)

    @property
    def _pointed_to(self) -> list[tuple[str, ...]]:
        return [link.parent_columns for link in self.links.to_table(self.name)]

    @cached_property
    def keys(self) -> list[tuple[str, ...]]:
        """The sets of columns that no two rows share."""
        keys = [self.links.keys.get(self.name, ()), *self.database.unique.get(self.name, ()), *self._pointed_to]
        return [key for key in dict.fromkeys(keys) if key]

    @property
    def columns(self) -> set[str]:
        """Those that are in any key."""
        return {name for key in self.keys for name in key}

    def _foreign(self, to_lookups: bool) -> set[str]:
        links = (link for link in self.links.from_table(self.name) if (link.parent in self.links.lookups) == to_lookups)
        return {name for link in links for name in link.columns}

    @cached_property
    def _numbering(self) -> set[str]:
        """In a key of several columns, the one that is to be new on every row, as a customer's number in a tenant is.

        That is the most varied in a key that rows point to, or an id beside the key of a new parent.
        """
        table, foreign, numbering = self._table, self._foreign(True) | self._foreign(False), set()
        for key in (key for key in self.keys if len(key) > 1):
            own = [name for name in key if name not in foreign and name in table]
            own = [name for name in own if not table.column(name).type.time_scale]
            is_an_id = [self._guessed[name].role for name in own] == ["key"] and self._foreign(False) & set(key)
            if own and (key in self._pointed_to or is_an_id):
                numbering.add(max(reversed(own), key=lambda name: table.rows[name].nunique()))
        return numbering

    @cached_property
    def guesses(self) -> dict[str, Guess]:
        """A key of one column is new in a new table, whatever its name says."""
        guesses = dict(self._guessed)
        new = {key[0] for key in self.keys if len(key) == 1} | self._numbering | self._foreign(False)
        for column in (column for column in self._table.columns if not column.type.time_scale):
            if column.name in self._foreign(True):
                guesses[column.name] = Guess("plain", "It points to a lookup.")
            elif not column.role and self._names_firms(column):
                guesses[column.name] = Guess("personal", "It names the firm that each row is.", is_sure=False)
            elif column.name in new and guesses[column.name].role != "personal":
                guesses[column.name] = Guess("key", "It is a key of the database.")
        return guesses

    def _names_firms(self, column: Column) -> bool:
        """A list of customers is a secret though they are companies, whose names are otherwise plain labels."""
        values, heading = self._table.rows[column.name].dropna(), Heading(column.name)
        is_of_each_row = len(values) > len(self._table) / 2 and values.nunique() > 0.9 * len(values)
        is_a_name = not column.is_ordered and not heading.has(vocabulary.MARKERS - vocabulary.NAMES)
        return is_of_each_row and is_a_name and heading.noun in vocabulary.FIRMS

    def rules(self, table: Table, own: Table, references: list[Reference]) -> Rules:
        """Those that the links and keys give, and those found in `table`, which has the parent's columns too."""
        given = [rule for reference in references for rule in reference.rules(table)]
        settled = {rule.column for rule in given}
        found = [rule for rule in with_balances(find_rules(table)).rules if self._is_wanted(rule, own, settled)]
        given += [Unique(column=name, found=True) for name in sorted(self._numbering)]
        known = [set(rule.unique_columns) for rule in found if rule.enabled]
        for key in (self._as_learned(key, references) for key in self.keys if not self._numbering & set(key)):
            if set(key) not in known and set(key) & set(own.names) and set(key) <= set(table.names):
                first, *others = key
                rule = CompositeKey(column=first, others=tuple(others)) if others else Unique(column=first)
                given.append(replace(rule, found=True))
        return Rules((*given, *found), table.columns)

    def _is_wanted(self, rule: Rule, own: Table, settled: set[str]) -> bool:
        """Whether the table's own rows can keep a found rule, and need it."""
        if rule.column not in own and not (rule.is_of_one_row or rule.is_of_the_group):
            return False
        if rule.column in settled and rule.group_column:
            return False
        if isinstance(rule, Pattern) and rule.column in self.columns and set("".join(rule.masks)) <= set("#+"):
            return False  # a key that is just a number may grow a digit
        is_about_a_stand_in = any(name.startswith("‹") or name in self._numbering for name in rule.columns)
        return any(name in own for name in rule.columns) and not (is_about_a_stand_in and rule.columns[1:])

    def _as_learned(self, key: tuple[str, ...], references: list[Reference]) -> list[str]:
        """A key, in the columns that stand for its foreign keys."""
        labels: dict[Link, str] = {reference.link: reference.column for reference in references}
        links = [link for link in self.links.from_table(self.name) if set(link.columns) <= set(key)]
        foreign = {name for link in links for name in link.columns}
        stand_ins = (labels.get(link, " and ".join(link.columns)) for link in links)
        return [*stand_ins, *(name for name in key if name not in foreign)]
