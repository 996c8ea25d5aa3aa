"""How columns go together, short of a rule. Each tendency is typed as a sentence."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tabstudio.errors import InputError
from tabstudio.invention.distributions import Distribution, Shares, Spread
from tabstudio.invention.field import RANGE_SIGN, Field
from tabstudio.invention.typed_rules import field_named
from tabstudio.rules.steps import SECONDS

EXAMPLES = (
    "salary rises with experience",
    "salary depends on team: sales = 40000; research = 50000 to 90000",
    "shipped is 1 to 5 days after ordered",
)
_STRENGTHS = {"slightly": 0.35, None: 0.7, "strongly": 0.92}  # as correlations of normal scores
_AMOUNT = r"(\d{1,9}(?:\.\d+)?)"


@dataclass(frozen=True)
class RisesWith:
    """Or falls with, if the correlation is negative. The column keeps its own distribution."""

    column: str
    source: str
    correlation: float


@dataclass(frozen=True)
class DependsOn:
    """The column has a distribution of its own for some labels of the source."""

    column: str
    source: str
    by_label: dict[str, Distribution]


@dataclass(frozen=True)
class Follows:
    """The column is the source plus a gap."""

    column: str
    source: str
    gap: Spread


Tendency = RisesWith | DependsOn | Follows


def parse_tendency(text: str, fields: Sequence[Field]) -> Tendency:
    """The tendency that `text` states about these columns."""
    if match := re.fullmatch(r"(?i)(.+?) (rises|falls) (?:(slightly|strongly) )?with (.+)", text.strip()):
        name, direction, adverb, source = match.groups()
        field, other = _pair(text, fields, name, source)
        strength = _STRENGTHS[adverb and adverb.lower()]
        return RisesWith(field.name, other.name, strength if direction.lower() == "rises" else -strength)
    if match := re.fullmatch(r"(?i)(.+?) depends on (.+?):(.+)", text.strip()):
        name, source, cases = match.groups()
        return _depends_on(text, *_pair(text, fields, name, source), cases)
    gap = rf"(?i)(.+?) is {_AMOUNT}(?: to {_AMOUNT})? (?:(day|hour|minute|second)s? after|above) (.+)"
    if match := re.fullmatch(gap, text.strip()):
        name, low, high, unit, source = match.groups()
        return _follows(text, *_pair(text, fields, name, source), sorted([float(low), float(high or low)]), unit)
    raise InputError(f'"{text}" is not understood. Write it like one of these: {" | ".join(EXAMPLES)}')


def _pair(text: str, fields: Sequence[Field], name: str, source: str) -> tuple[Field, Field]:
    pair = field_named(fields, name), field_named(fields, source)
    for field in pair:
        if not (field.column.is_ordered or field.is_listed):
            raise InputError(f'"{text}" needs a range or labels in "{field.name}", whose values are made up.')
    return pair


def _depends_on(text: str, field: Field, source: Field, cases: str) -> DependsOn:
    if source.column.is_ordered:
        raise InputError(
            f'"{text}" needs labels in "{source.name}". Write instead: {field.name} rises with {source.name}'
        )
    by_label = {}
    for case in filter(str.strip, cases.split(";")):
        label, _, typed = (piece.strip() for piece in case.rpartition("="))
        if not label or not typed:
            raise InputError(f'"{case.strip()}" needs a label and its values, as in: {EXAMPLES[1]}')
        by_label[_label_of(source, label)] = _distribution(field, typed)
    return DependsOn(field.name, source.name, by_label)


def _label_of(field: Field, typed: str) -> str:
    for label in field.labels:
        if label.casefold() == typed.strip().casefold():
            return label
    raise InputError(f'"{field.name}" has no label "{typed.strip()}". Its labels are: {", ".join(field.labels)}.')


def _distribution(field: Field, typed: str) -> Distribution:
    """From a typical value or a narrower range; or from shares in percent, or some of the labels."""
    whole = field.distribution
    if isinstance(whole, Shares):
        known = {label.casefold() for label in field.labels}
        words = [typed] if typed.casefold() in known else [word.strip() for word in typed.split(",")]
        if "%" in typed and not known.issuperset(map(str.casefold, words)):
            return replace(field, shares=typed).distribution
        weights = whole.weights * np.isin(whole.labels, [_label_of(field, word) for word in words])
        if not weights.any():
            raise InputError(f'"{typed}" has no share in "{field.name}". Give it one above zero.')
        return replace(whole, weights=weights)
    if not re.search(RANGE_SIGN, typed):
        return replace(field, typical=typed).distribution
    low, high = replace(field, values=typed).bounds
    if low < whole.low or high > whole.high:
        raise InputError(f'{typed} must lie within the range of "{field.name}", {field.values}.')
    return replace(whole, low=low, high=high, typical=None)


def _follows(text: str, field: Field, source: Field, ends: list[float], unit: str | None) -> Follows:
    scale, source_scale = field.column.type.time_scale, source.column.type.time_scale
    if not (field.column.is_ordered and source.column.is_ordered) or scale != source_scale or bool(unit) != bool(scale):
        raise InputError(f'"{text}" needs two dates or times with "days after", or two numbers with "above".')
    if field.typical.strip():
        raise InputError(f'"{field.name}" follows "{source.name}", so it cannot have a typical value. Clear that cell.')
    low, high = (end * (SECONDS[unit.lower()] if unit else 1) for end in ends)
    return Follows(field.name, source.name, Spread(low, high, field.step, skew=field.skew))
