"""A column of an invented table, in the words that an analyst types into a grid."""

import re
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from tabstudio.errors import InputError
from tabstudio.invention.distributions import SKEWS, Distribution, Shares, Spread
from tabstudio.invention.roles import DETAILS, ROLES, role_by_name
from tabstudio.rules.base import Rule
from tabstudio.rules.identifiers import Pattern, Unique
from tabstudio.rules.labels import Labels
from tabstudio.rules.ranges import Range
from tabstudio.rules.steps import Resolution, Step, Unit
from tabstudio.table.columns import Column, Role, parse_value
from tabstudio.table.kinds import kind_named
from tabstudio.table.kinds.base import DAY, Kind
from tabstudio.table.kinds.words import Label, YesNo
from tabstudio.table.spelling import Spelling

RANGE_SIGN = r"(?i)\s+(?:to|-|–)\s+"
MOST_ROWS_A_VALUE = 10_000
_UNITS: dict[float, Unit] = {DAY: "day", 60: "minute", 1: "second"}


@dataclass(frozen=True)
class Field:
    """A column. `values` is "LOW to HIGH", labels with commas or semicolons between them, or an identifier's pattern.

    `typical` is the median of a range, or how many rows share one identifier or person. `skew` is "right", "left" or
    "bell". `shares` has a number for each label, `blanks` is a share from 0 to 1, and `role` is such as "full name".

    >>> ts.Field("price", "number", "Price in euros", "2.50 to 40.00", typical="9", skew="right").bounds
    (2.5, 40.0)
    """

    name: str
    kind: str
    description: str = ""
    values: str = ""
    typical: str = ""
    skew: str = ""
    shares: str = ""
    blanks: float = 0.0
    role: str = ""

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
        return Column(self.name, self.kind, self.description, spelling=spelling, role=self._column_role)

    @property
    def stands_for(self) -> str:
        """Its role. That of a text is guessed from its name, unless one is chosen or its texts are given."""
        is_open = self._type.is_free_text and not self.values.strip()
        return self.role or (role_by_name(self.name) if is_open else "")

    @property
    def _column_role(self) -> Role:
        if self._type.is_ordered or not self.stands_for:
            return self._type.role or "plain"
        return "personal" if self.stands_for in DETAILS else "plain"

    @property
    def needs_texts(self) -> bool:
        """Whether it is free text that a language model would write."""
        return self._type.is_free_text and not self.stands_for and not self.values.strip()

    @property
    def is_listed(self) -> bool:
        """Whether its values are labels or texts that the schema lists."""
        return not (self._type.is_ordered or self._type.is_identifier or self.stands_for or self.needs_texts)

    @property
    def is_made_up(self) -> bool:
        """Whether its values are new ones without end, as identifiers and people are."""
        return self._type.is_identifier or self.stands_for in DETAILS

    @property
    def rows_a_value(self) -> float:
        """How many rows share one of its made-up values, on average."""
        typed = self.typical.strip() or "1"
        if not re.fullmatch(r"\d+(\.\d+)?", typed) or not 1 <= float(typed) <= MOST_ROWS_A_VALUE:
            raise InputError(
                f'For "{self.name}", typical is how many rows share one value: 1 to {MOST_ROWS_A_VALUE}, not "{typed}".'
            )
        return float(typed)

    @property
    def ends(self) -> list[str]:
        """Of its range, as they were typed."""
        ends = re.split(RANGE_SIGN, self.values.strip())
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
        ends = self._checked_ends() if self.values.strip() else []
        typed = max((-int(Decimal(end).as_tuple().exponent) for end in ends), default=0)
        return min(typed, 6) if typed > 0 else 2

    @property
    def _has_seconds(self) -> bool:
        """Whether it is a time of day or a duration whose ends were typed with seconds."""
        return not self._type.is_time and bool(re.search(r":\d+:", self.values))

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

    @property
    def distribution(self) -> Distribution:
        """Of a column with a range or with labels."""
        if not self._type.is_ordered:
            return Shares(self.labels, self._weights())
        low, high = self.bounds
        typical = float(parse_value(Column(self.name, self.kind), self.typical)) if self.typical.strip() else None
        if typical is not None and not low <= typical <= high:
            raise InputError(f'The typical value of "{self.name}", {self.typical}, must lie within {self.values}.')
        return Spread(low, high, self.step, typical, self.skew)

    def _weights(self) -> np.ndarray:
        typed = self.shares.replace("%", " ").replace(",", " ").replace(";", " ").split()
        if not typed:
            return np.ones(len(self.labels))
        are_numbers = all(re.fullmatch(r"\d{1,9}(\.\d*)?|\.\d+", word) for word in typed)
        if not are_numbers or len(typed) != len(self.labels) or not any(map(float, typed)):
            raise InputError(
                f'"{self.name}" has {len(self.labels)} labels, so its shares are {len(self.labels)} numbers in the '
                f'same order, not "{self.shares}".'
            )
        return np.array(typed, float)

    def in_words(self) -> str:
        """All that it says, on one line."""
        typical = f"{self.typical} rows for each" if self.is_made_up else f"typically {self.typical}"
        details = [
            self.values,
            self.shares and f"shares {self.shares}",
            self.typical and typical,
            self.skew and f"skew {self.skew}",
            f"{self.blanks:.0%} blank" if self.blanks else "",
        ]
        said = "; ".join(filter(None, details))
        return f"{self.name} ({self.role or self.kind}){said and ': '}{said}"

    def check(self) -> None:
        """Refuse what does not apply to its kind, as that would be dropped without a word."""
        kind = self._type
        for what, given, choices in (("skew", self.skew, SKEWS), ("role", self.role, ROLES)):
            if given and given not in choices:
                raise InputError(f'The {what} of "{self.name}" must be one of {", ".join(choices)}, not "{given}".')
        if not 0 <= self.blanks < 1:
            raise InputError(f'The share of blanks in "{self.name}" must be from 0 to below 100%.')
        if self.role and (self.values.strip() or not (kind.is_free_text or self.kind == Label.name)):
            raise InputError(f'"{self.name}" has the role {self.role}, so give it the kind text, and no values.')
        for what, given, applies in (
            ("a skew", self.skew, kind.is_ordered),
            ("shares", self.shares, self.is_listed),
            ("a typical value", self.typical, kind.is_ordered or self.is_made_up),
        ):
            if given.strip() and not applies:
                raise InputError(f'"{self.name}" is of kind {self.kind}, and cannot have {what}. Clear that cell.')

    def rules(self, is_computed: bool = False) -> list[Rule]:
        """What its kind and values say. A computed column may do without a range."""
        name, kind = self.name, self._type
        rules: list[Rule] = []
        if kind.is_label and not self.role:
            rules.append(Labels(column=name, labels=self.labels))
        elif kind.time_scale:
            rules.append(Resolution(column=name, unit=_UNITS[self.step]))
        elif kind.is_number:
            rules.append(Step(column=name, step=self.step))
        elif kind.is_identifier:
            rules += [Unique(column=name)] if self.rows_a_value == 1 else []
            rules.append(Pattern(column=name, masks=(self.mask,)))
        if kind.is_ordered and (self.values.strip() or not is_computed):
            low, high = self._checked_ends()
            rules.append(Range(column=name, low=low, high=high))
        return rules
