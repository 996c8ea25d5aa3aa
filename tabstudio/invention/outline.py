"""The schema of an invented table, in the words that an analyst types into a grid."""

import re
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path

import networkx as nx

from tabstudio.errors import InputError
from tabstudio.rules.base import Rule
from tabstudio.rules.blanks import Filled
from tabstudio.rules.formulas import Formula
from tabstudio.rules.identifiers import Pattern, Unique
from tabstudio.rules.labels import Labels
from tabstudio.rules.orders import Order
from tabstudio.rules.ranges import Range
from tabstudio.rules.ruleset import Rules, limits_of
from tabstudio.rules.steps import Resolution, Step, Unit
from tabstudio.storage import documents, formats
from tabstudio.table.columns import Column, find_column, parse_value
from tabstudio.table.kinds import kind_named
from tabstudio.table.kinds.base import DAY, Kind
from tabstudio.table.kinds.words import YesNo
from tabstudio.table.spelling import Spelling
from tabstudio.table.table import Table
from tabstudio.wording import quoted

_UNITS: dict[float, Unit] = {DAY: "day", 60: "minute", 1: "second"}
MAX_FIELDS = 60
_PLAIN_SIGNS = str.maketrans({"≤": "<=", "≥": ">=", "×": "*", "÷": "/", "−": "-"})


@dataclass(frozen=True)
class Field:
    """A column. `values` is "LOW to HIGH", labels with commas or semicolons between them, or an identifier's pattern.

    >>> ts.Field("price", "number", "Price in euros", "2.50 to 40.00").bounds
    (2.5, 40.0)
    """

    name: str
    kind: str
    description: str = ""
    values: str = ""

    @property
    def _type(self) -> Kind:
        return kind_named(self.kind)

    @property
    def column(self) -> Column:
        """As the invented table has it."""
        kind = self._type
        has_decimals = kind.is_number and not kind.step and not kind.time_scale
        clock = ("hh:mm:ss" if self._has_seconds else "hh:mm") if kind.time_scale and not kind.is_time else None
        spelling = Spelling(places=self._places if has_decimals else None, clock=clock)
        return Column(self.name, self.kind, self.description, spelling=spelling)

    @property
    def ends(self) -> list[str]:
        """Of its range, as they were typed."""
        ends = re.split(r"(?i)\s+(?:to|-|–)\s+", self.values.strip())
        if len(ends) != 2:
            example = self._type.example_range
            raise InputError(f'The values of "{self.name}" must be a range such as {example}, not "{self.values}".')
        return ends

    @property
    def bounds(self) -> tuple[float, float]:
        """Its ends as numbers. Raises if they are no range."""
        low, high = (float(parse_value(Column(self.name, self.kind), end)) for end in self.ends)
        if low > high:
            raise InputError(f'The range of "{self.name}" must start with its lowest value, unlike "{self.values}".')
        if max(abs(low), abs(high)) > 1e12:
            raise InputError(f'The range of "{self.name}" must stay within a million million.')
        return low, high

    def _checked_ends(self) -> list[str]:
        _ = self.bounds
        return self.ends

    @property
    def _places(self) -> int:
        """As many decimals as its ends were typed with, or two."""
        typed = max(-int(Decimal(end).as_tuple().exponent) for end in self._checked_ends())
        return min(typed, 6) if typed > 0 else 2

    @property
    def _has_seconds(self) -> bool:
        """Whether it is a time of day or a duration whose ends were typed with seconds."""
        return not self._type.is_time and any(end.count(":") == 2 for end in self.ends)

    @property
    def step(self) -> float:
        """The distance between its values. Times are given to the minute, unless they were typed with seconds."""
        if self._type.step:
            return self._type.step
        if self._type.time_scale:
            return 1 if self._has_seconds else 60
        return round(10.0**-self._places, self._places)

    @property
    def labels(self) -> tuple[str, ...]:
        """Each once, whatever its letter case."""
        words = (word.strip() for word in self.values.split(";" if ";" in self.values else ","))
        labels = tuple({word.casefold(): word for word in words if word}.values())
        if self.kind != YesNo.name and not labels:
            raise InputError(f'"{self.name}" needs its labels, such as: small, medium, large')
        if self.kind == YesNo.name and len(labels) not in (0, 2):
            raise InputError(f'"{self.name}" is of kind yes/no, so it takes two values or none, not "{self.values}".')
        return labels or ("yes", "no")

    @property
    def mask(self) -> str:
        """An identifier's pattern."""
        return self.values.strip() or "########"

    def rules(self, is_computed: bool) -> list[Rule]:
        """What its kind and values say. The range of a computed column follows from its formula."""
        name, kind = self.name, self._type
        rules: list[Rule] = [Filled(column=name)]
        if kind.is_label:
            rules.append(Labels(column=name, labels=self.labels))
        elif kind.time_scale:
            rules.append(Resolution(column=name, unit=_UNITS[self.step]))
        elif kind.is_number:
            rules.append(Step(column=name, step=self.step))
        elif kind.is_identifier:
            rules += [Unique(column=name), Pattern(column=name, masks=(self.mask,), found=True)]
        if kind.is_ordered:
            low, high = self._checked_ends()
            if not is_computed:
                rules.append(Range(column=name, low=low, high=high))
        return rules


@dataclass(frozen=True)
class Outline:
    """A schema. A rule reads `a <= b`, `a < b`, `c = a + b` or `c = a * b`; also with - and /, and with more terms.

    >>> fields = ts.Field("start", "whole number", values="1 to 9"), ts.Field("end", "whole number", values="1 to 9")
    >>> str(ts.Outline("shifts", fields, ("end > start",)).checked_rules().enabled[-1])
    'start < end'
    """

    about: str = ""
    fields: tuple[Field, ...] = ()
    rules: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[Column, ...]:
        """As the invented table has them."""
        return tuple(field.column for field in self.fields)

    @property
    def orders(self) -> list[Order]:
        """The rules that compare two columns."""
        return [self._order(*sides) for sides in map(_sides, self.rules) if sides[1] not in ("", "=")]

    @property
    def formulas(self) -> list[Formula]:
        """The rules that compute a column."""
        return [self._formula(text) for text in self.rules if text.strip() and _sides(text)[1] in ("", "=")]

    def _field(self, name: str) -> Field:
        return self.fields[self.columns.index(find_column(self.columns, name.strip()))]

    def _order(self, left: str, sign: str, right: str) -> Order:
        lower, upper = (left, right) if "<" in sign else (right, left)
        return Order(column=self._field(lower).name, upper=self._field(upper).name, strict="=" not in sign)

    def _formula(self, text: str) -> Formula:
        left, _, right = _sides(text)
        # With spaces around the signs, a name may hold one itself.
        pieces = re.split(r" ([-+*/]) " if re.search(r" [-+*/] ", right) else r"([-+*/])", right)
        signs = pieces[1::2]
        is_sum, is_product = set(signs) <= set("+-"), set(signs) <= set("*/")
        if not signs or not (is_sum or is_product):
            raise InputError(f'"{text}" is no rule. Write one such as: start <= end, or: total = quantity * price')
        result = self._field(left)
        terms = [(sign, self._field(name).name) for sign, name in zip(["+", *signs], pieces[::2])]
        return Formula(
            column=result.name,
            operation="sum" if is_sum else "product",
            terms=tuple(name for sign, name in terms if sign in "+*"),
            others=tuple(name for sign, name in terms if sign in "-/"),
            tolerance=result.step / 2 if result.column.is_number else 0,
        )

    def checked_rules(self) -> Rules:
        """Every rule that the schema states. Raises if it is not a valid schema."""
        names = [field.name.strip().casefold() for field in self.fields]
        if not 0 < len(names) <= MAX_FIELDS or not all(names) or len(set(names)) < len(names):
            raise InputError(f"A schema needs 1 to {MAX_FIELDS} columns, each with a name of its own.")
        formulas = self.formulas
        computed = [rule.column for rule in formulas]
        graph = nx.DiGraph([(name, rule.column) for rule in formulas for name in rule.inputs])
        if len(set(computed)) < len(computed) or not nx.is_directed_acyclic_graph(graph):
            raise InputError(f"{quoted(formulas)} compute a column twice, or from itself. Remove one.")
        rules = (
            *(rule for field in self.fields for rule in field.rules(field.name in computed)),
            *formulas,
            *self.orders,
        )
        limits_of(rules, Table.blank(self.columns))
        return Rules(rules, self.columns)

    def save(self, path: str | Path) -> None:
        """As a JSON file that can be edited."""
        documents.save(Path(path), formats.OUTLINE, self)


def _sides(rule: str) -> tuple[str, str, str]:
    """What stands before a rule's first comparison, that sign, and what follows. The sign is empty if there is none."""
    left, *rest = re.split(r"(<=|>=|[<>=])", rule.translate(_PLAIN_SIGNS), maxsplit=1)
    sign, right = rest or ("", "")
    return left, sign, right


def load_outline(path: str | Path) -> Outline:
    """Open the file that `Outline.save` wrote.

    >>> ts.Outline("pets", (ts.Field("animal", "label", values="cat, dog"),)).save("schema.json")
    >>> ts.load_outline("schema.json").fields[0].labels
    ('cat', 'dog')
    """
    return documents.load(Path(path), formats.OUTLINE, Outline)
