"""What a schema's identifiers and people are like, in the terms in which synthesis makes them up."""

import math
import re
from collections import Counter, defaultdict
from dataclasses import replace

import numpy as np
from scipy.stats import poisson

from tabstudio.invention.field import Field
from tabstudio.invention.outline import Outline
from tabstudio.invention.roles import COUNTRY, DETAILS, places
from tabstudio.privacy.codes import CodeSpace
from tabstudio.privacy.locales import locale_in
from tabstudio.privacy.made_up import CODE, MadeUpColumn
from tabstudio.privacy.people import Person, PersonalColumn
from tabstudio.rules.masks import ANY_DIGITS, mask_tokens
from tabstudio.table.roles.headings import Heading

_PHONE_MASKS = {f"({first}##) 555-####": 1 / 8 for first in range(2, 10)}  # 555 is the exchange of fiction
_FORMS = {"name": "{first} {last}", "email": "{first}.{last}"}
_SEXES = {"m": "male", "male": "male", "man": "male", "f": "female", "female": "female", "woman": "female"}
_NAMES = ("full name", "first name", "last name")


def with_room_for(outline: Outline, rows: int) -> tuple[Outline, list[str]]:
    """The schema with more digits in each pattern that has too few values, and a note on each."""
    fields, notes = [], []
    for field in outline.fields:
        if field.column.type.is_identifier:
            mask = _widened(field.mask, math.ceil(rows / (1 + 0.8 * (field.rows_a_value - 1))))
            if mask != field.mask:
                notes.append(f'"{field.name}" looks like {mask}, as {field.mask} has too few values for {rows:,} rows.')
                field = replace(field, values=mask)
        fields.append(field)
    return replace(outline, fields=tuple(fields)), notes


def _widened(mask: str, count: int) -> str:
    """The last run of digits grows, so that all else in the pattern stays."""
    tokens = mask_tokens(mask)
    end = max((place + 1 for place, token in enumerate(tokens) if token == "#"), default=len(tokens))
    while ANY_DIGITS not in tokens and CodeSpace("".join(tokens), 0, None, np.random.default_rng(0)).room < count:
        tokens.insert(end, "#")
    return "".join(tokens)


def _owners(outline: Outline) -> list[list[Field]]:
    """The columns of each person, company or identifier. The second email goes with the second name, and so on."""
    people: dict[object, list[Field]] = defaultdict(list)
    seen: Counter[tuple[str, str]] = Counter()
    named = {Heading(field.name).person for field in outline.fields if field.stands_for in _NAMES}
    first_named = next((Heading(field.name).person for field in outline.fields if field.stands_for in _NAMES), "")
    for field in outline.fields:
        role = field.stands_for
        if role in DETAILS and role != "company":
            whose = Heading(field.name).person
            whose = whose if whose in named else first_named
            people[whose, seen[whose, role]].append(field)
            seen[whose, role] += 1
        elif field.is_made_up:
            people[field.name].append(field)
    return list(people.values())


def made_up_columns(outline: Outline) -> tuple[MadeUpColumn, ...]:
    """A person's columns repeat together, and with the identifier that a rule says determines one of them."""
    made_up = {field.name for field in outline.fields if field.is_made_up}
    columns = []
    for fields in _owners(outline):
        leader = max(fields, key=lambda field: field.rows_a_value)
        names = {field.name for field in fields}
        keys = (rule.group_column for rule in outline.stated_rules if rule.column in names)
        key = next((key for key in keys if key in made_up - names), leader.name)
        sex = _sex_of(outline, fields)
        for field in fields:
            style = DETAILS.get(field.stands_for, CODE)
            masks = {CODE: {field.mask: 1.0}, "phone": _PHONE_MASKS}.get(style, {})
            sizes, follows = _group_sizes(leader.rows_a_value), None if key == field.name else key
            traits = (sex.name,) if sex else ()
            columns.append(MadeUpColumn(field.name, style, masks, len(field.mask), sizes, None, follows, traits))
    return tuple(columns)


def _group_sizes(mean: float) -> dict[int, int]:
    """Of a million values, how many have one row, two rows and so on."""
    sizes = np.arange(1, round(3 * mean) + 3)
    counts = np.round(1e6 * poisson.pmf(sizes - 1, mean - 1)).astype(int)
    return {int(size): int(count) for size, count in zip(sizes, counts) if count}


def people(outline: Outline) -> tuple[Person, ...]:
    """The first person's name suits the row's sex and country."""
    found: list[Person] = []
    country = next((field.name for field in outline.fields if field.stands_for == COUNTRY), None)
    for fields in _owners(outline):
        if not fields[0].stands_for:
            continue
        details = {field.name: DETAILS[field.stands_for] for field in fields}
        person = Person(tuple(PersonalColumn(name, detail, _FORMS.get(detail, "")) for name, detail in details.items()))
        if sex := _sex_of(outline, fields):
            sexes = {label: _SEXES[label.lower()] for label in sex.labels if label.lower() in _SEXES}
            person = replace(person, sex=sex.name, sexes=sexes)
        if country and not found:
            locales = {name: locale for name in places()[COUNTRY].unique() if (locale := locale_in(name))}
            person = replace(person, country=country, locales=locales)
        found.append(person)
    return tuple(found)


def _sex_of(outline: Outline, person: list[Field]) -> Field | None:
    first_name = next((field for field in outline.fields if field.stands_for in _NAMES), None)
    labelled = (field for field in outline.fields if field.column.type.is_label and not field.role)
    sexes = (field for field in labelled if re.search(r"(?i)(\b|_)(sex|gender)\b", field.name))
    return next(sexes, None) if first_name in person else None
