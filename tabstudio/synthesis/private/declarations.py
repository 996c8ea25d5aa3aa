"""What the analyst has said, and what counts as public: all that a fit may use without paying for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import networkx as nx

from tabstudio.errors import InputError
from tabstudio.privacy.differential.columns import Piece, pieces_of, public_column
from tabstudio.privacy.differential.entities import entity_among
from tabstudio.privacy.differential.ranges import LARGEST
from tabstudio.rules.base import NamesColumn, Rule
from tabstudio.rules.labels import Labels
from tabstudio.rules.limits import Limits
from tabstudio.rules.orders import Order
from tabstudio.rules.ranges import Range
from tabstudio.rules.ruleset import Rules, limits_of
from tabstudio.settings import options
from tabstudio.synthesis.settings import NONE, Fitting
from tabstudio.table.columns import Column, find_column
from tabstudio.table.table import Table
from tabstudio.wording import listed

MAX_COLUMNS = 100
_CALENDAR = -62_135_596_800.0, 253_402_300_799.0  # the years 1 to 9999, in seconds since 1970
_OWN_RULES = (
    "Your own rules count as public, with each label and bound in them. A value that was copied into one from this "
    "table, or from a found rule, is not protected."
)


@dataclass(frozen=True)
class Declarations:
    """No cell of the table has a say in any of it, but through the kinds and roles of the columns."""

    settings: Fitting
    columns: tuple[Column, ...]
    rules: tuple[Rule, ...]
    entity: Column | None

    @classmethod
    def of(cls, columns: Sequence[Column], settings: Fitting, rules: Rules | None) -> Self:
        """For columns that have roles. Raises if the guarantee does not cover what is asked for."""
        included = [public_column(column) for column in columns if column.included]
        if not 0 < len(included) <= MAX_COLUMNS:
            raise InputError(
                f"--epsilon takes 1 to {MAX_COLUMNS} columns, as they share one budget, and this table has "
                f"{len(included):,}. Choose them on the Columns page, or with --columns."
            )
        entity = _entity(columns, settings)
        if settings.entity_rows and not entity:
            raise InputError("--entity-rows bounds the rows of an entity, and there is none. Name it with --entity.")
        if entity and entity.name in (column.name for column in included):
            included = [entity if column.name == entity.name else column for column in included]
        left_out = {column.name for column in columns if not column.included}
        own = [rule for rule in (rules.enabled if rules else ()) if not (rule.found or left_out & set(rule.columns))]
        for rule in own:
            if rule.spans_rows:
                raise InputError(
                    f"The rule “{rule}” is about histories, which --epsilon does not cover. Switch it off, or leave "
                    "out --epsilon."
                )
        # How many real rows break a rule is a figure of the table.
        declarations = cls(settings, tuple(included), tuple(replace(rule, exceptions=0.0) for rule in own), entity)
        assert declarations.limits  # which raises if the rules contradict each other, before anything is spent
        return declarations

    @property
    def caution(self) -> str | None:
        """If there are rules. It names those that hold a list, as a rule's sentence does not show all of one."""
        if not self.rules:
            return None
        longest_first = sorted(filter(_listed_values, self.rules), key=_listed_values, reverse=True)
        lists = listed((f"“{rule}” ({_listed_values(rule):,})" for rule in longest_first), 4)
        return f"{_OWN_RULES} These hold a list of values: {lists}." if lists else _OWN_RULES

    @cached_property
    def limits(self) -> Limits:
        """What the rules say together."""
        return limits_of(self.rules, Table.blank(self.columns))

    @cached_property
    def pieces(self) -> list[Piece]:
        """One for each variable."""
        earlier = self._earlier_times()
        return [
            piece
            for column in self.columns
            for piece in pieces_of(column, self.labels(column.name) is not None, earlier.get(column.name))
        ]

    def _earlier_times(self) -> dict[str, str]:
        """For each time that a rule puts after others, the latest of those."""
        orders = nx.DiGraph()
        for rule in self.rules:
            if isinstance(rule, Order) and self.limits.table.column(rule.upper).is_time:
                orders.add_nodes_from(rule.columns)
                if not nx.has_path(orders, rule.upper, rule.column):
                    orders.add_edge(rule.column, rule.upper)
        return {later: name for name in nx.topological_sort(orders) for later in orders.successors(name)}

    def labels(self, name: str) -> list[str] | None:
        """Those that every rule about the column's labels allows, if there is such a rule."""
        lists = [rule.labels for rule in self.rules if isinstance(rule, Labels) and rule.column == name]
        return [label for label in dict.fromkeys(lists[0]) if all(label in each for each in lists)] if lists else None

    def bounds(self, name: str) -> tuple[float, float]:
        """Where no rule gives one, the farthest that the column's kind is measured to."""
        ranges = [rule for rule in self.rules if isinstance(rule, Range) and rule.column == name]
        widest = _CALENDAR if self.limits.table.column(name).is_time else (-LARGEST, LARGEST)
        lows, highs = zip(widest, *(rule.bounds(self.limits.table) for rule in ranges))
        return max(lows), min(highs)


def _listed_values(rule: Rule) -> int:
    fields = (getattr(rule, option.name) for option in options(type(rule)) if not option.marker(NamesColumn))
    return sum(len(field) for field in fields if isinstance(field, tuple | dict))


def _entity(columns: Sequence[Column], settings: Fitting) -> Column | None:
    """A key that is left out of the synthetic table still says whose rows are whose."""
    name = settings.entity or entity_among(columns)
    if name is None or settings.entity == NONE:
        return None
    column = public_column(find_column(columns, name))
    if column.type.time_scale:
        raise InputError(f'"{column.name}" holds times, so it cannot be the entity. Name a key with --entity.')
    return column if column.is_made_up else replace(column, role="key")
