"""The schema of an invented table, in the words that an analyst types into a grid."""

import re
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import networkx as nx

from tabstudio.errors import InputError
from tabstudio.rules.base import Rule
from tabstudio.rules.cells import Filled, Labels, Pattern, Range, Resolution, Step, Unique
from tabstudio.rules.conflicts import check_together
from tabstudio.rules.logic import Formula, Order
from tabstudio.rules.ruleset import Rules
from tabstudio.storage import documents, formats
from tabstudio.table.columns import Column, find_column, parse_value
from tabstudio.table.kinds.base import DAY
from tabstudio.table.spelling import Spelling
from tabstudio.table.table import Table
from tabstudio.wording import quoted

MAX_FIELDS = 60


@dataclass(frozen=True)
class Field:
    """`values` is "LOW to HIGH", labels with commas or semicolons between them, or an identifier's pattern."""

    name: str
    kind: str
    description: str = ""
    values: str = ""

    @property
    def column(self) -> Column:
        places = self._places if self.kind == "number" else None
        return Column(self.name, self.kind, self.description, spelling=Spelling(places=places))

    @property
    def ends(self) -> list[str]:
        if len(ends := re.split(r"(?i)\s+(?:to|-|–)\s+", self.values.strip())) != 2:
            example = "2024-01-01 to 2024-12-31" if self.kind in ("date", "timestamp") else "1 to 100"
            raise InputError(f'The values of "{self.name}" must be a range such as {example}, not "{self.values}".')
        return ends

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = (float(parse_value(Column(self.name, self.kind), end)) for end in self.ends)
        if low > high:
            raise InputError(f'The range of "{self.name}" must start with its lowest value, unlike "{self.values}".')
        if max(abs(low), abs(high)) > 1e12:
            raise InputError(f'The range of "{self.name}" must stay within a million million.')
        return low, high

    @property
    def _places(self) -> int:
        """As many decimals as its ends were typed with, or two."""
        return min(6, max(0, *(-int(Decimal(end).as_tuple().exponent) for end in self.ends if self.bounds))) or 2

    @property
    def step(self) -> float:
        steps = {"date": DAY, "timestamp": 60, "whole number": 1}
        return steps.get(self.kind) or round(10.0**-self._places, self._places)

    @property
    def labels(self) -> tuple[str, ...]:
        words = (word.strip() for word in self.values.split(";" if ";" in self.values else ","))
        labels = tuple({word.casefold(): word for word in words if word}.values())
        if self.kind == "yes/no" and len(labels) not in (0, 2):
            raise InputError(f'"{self.name}" is of kind yes/no, so it takes two values or none, not "{self.values}".')
        if self.kind == "label" and not labels:
            raise InputError(f'"{self.name}" needs its labels, such as: small, medium, large')
        return labels or ("yes", "no")

    @property
    def mask(self) -> str:
        return self.values.strip() or "########"

    def rules(self, is_computed: bool) -> list[Rule]:
        name, column = self.name, self.column
        rules: list[Rule] = [Filled(column=name)]
        if column.is_label:
            rules.append(Labels(column=name, labels=self.labels))
        elif column.is_number:
            rules.append(Step(column=name, step=self.step))
        elif column.is_time:
            rules.append(Resolution(column=name, unit="day" if self.kind == "date" else "minute"))
        elif self.kind == "identifier":
            rules += [Unique(column=name), Pattern(column=name, masks=(self.mask,), found=True)]
        if column.is_ordered and self.bounds and not is_computed:
            rules.append(Range(column=name, low=self.ends[0], high=self.ends[1]))
        return rules


@dataclass(frozen=True)
class Outline:
    """A rule reads `a <= b`, `a < b`, `c = a + b` or `c = a * b`; also with - and /, and with more terms."""

    about: str = ""
    fields: tuple[Field, ...] = ()
    rules: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[Column, ...]:
        return tuple(field.column for field in self.fields)

    def _named(self, name: str) -> Field:
        return self.fields[self.columns.index(find_column(self.columns, name.strip()))]

    def _link(self, text: str) -> Order | Formula:
        text = text.translate(str.maketrans({"≤": "<=", "≥": ">=", "×": "*", "÷": "/", "−": "-"}))
        left, sign, right = [*re.split(r"(<=|>=|[<>=])", text, maxsplit=1), "", ""][:3]
        if sign not in ("", "="):
            low, high = (self._named(name).name for name in ((left, right) if "<" in sign else (right, left)))
            return Order(column=low, upper=high, strict="=" not in sign)
        # With spaces around the signs, a name may hold one itself.
        pieces = re.split(r" ([-+*/]) " if re.search(r" [-+*/] ", right) else r"([-+*/])", right)
        signs = set(pieces[1::2])
        if not signs or not (signs <= set("+-") or signs <= set("*/")):
            raise InputError(f'"{text}" is no rule. Write one such as: start <= end, or: total = quantity * price')
        terms = list(zip(["+", *pieces[1::2]], (self._named(name).name for name in pieces[::2])))
        return Formula(
            column=(result := self._named(left)).name,
            operation="sum" if signs <= set("+-") else "product",
            terms=tuple(name for sign, name in terms if sign in "+*"),
            others=tuple(name for sign, name in terms if sign in "-/"),
            tolerance=result.step / 2 if result.column.is_number else 0,
        )

    def checked_rules(self) -> Rules:
        """Every rule that the schema states. Raises if it is not a valid schema."""
        names = [field.name.strip().casefold() for field in self.fields]
        if not 0 < len(names) <= MAX_FIELDS or not all(names) or len(set(names)) < len(names):
            raise InputError(f"A schema needs 1 to {MAX_FIELDS} columns, each with a name of its own.")
        links = [self._link(text) for text in self.rules if text.strip()]
        formulas = [rule for rule in links if isinstance(rule, Formula)]
        computed = [rule.column for rule in formulas]
        graph = nx.DiGraph([(name, rule.column) for rule in formulas for name in rule.inputs])
        if len(set(computed)) < len(computed) or not nx.is_directed_acyclic_graph(graph):
            raise InputError(f"{quoted(formulas)} compute a column twice, or from itself. Remove one.")
        rules: Any = (*(rule for field in self.fields for rule in field.rules(field.name in computed)), *links)
        check_together(rules, Table.blank(self.columns))
        return Rules(rules, self.columns)

    def save(self, path: str | Path) -> None:
        documents.save(Path(path), formats.OUTLINE, self)


def load_outline(path: str | Path) -> Outline:
    return documents.load(Path(path), formats.OUTLINE, Outline)
