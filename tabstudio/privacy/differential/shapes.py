"""The shapes of keys and personal details, which are measured like labels, and the new values that follow from them."""

from dataclasses import replace
from string import ascii_lowercase, ascii_uppercase, digits

import pandas as pd

from tabstudio.privacy.differential.variables import Variable
from tabstudio.privacy.made_up import CODE, TEXT, MadeUpColumn
from tabstudio.privacy.people import described
from tabstudio.privacy.replacing import Replacements
from tabstudio.table.columns import Column
from tabstudio.table.roles import vocabulary
from tabstudio.table.roles.cells import EMAIL, STREET
from tabstudio.table.roles.headings import Heading
from tabstudio.table.table import Table

_LONGEST = 80  # letters of a value that its mask covers
_ANY_CODE, _FILLER_LENGTH = "########", 40.0
_TO_MASK = str.maketrans(
    {sign: f"\\{sign}" for sign in "\\#@~%+"}
    | dict.fromkeys(digits, "#")
    | dict.fromkeys(ascii_uppercase, "@")
    | dict.fromkeys(ascii_lowercase, "~")
)
# A mask has no letters, so these words cannot be taken for one.
_DETAILS = {"name": r"[\pL\pM.,'’ -]+", "address": STREET, "email": EMAIL}
_BY_HEADING = {
    "email": "mail",
    "address": vocabulary.ADDRESSES,
    "first name": vocabulary.FIRST_NAMES,
    "middle name": vocabulary.MIDDLE_NAMES,
    "last name": vocabulary.LAST_NAMES,
}


def shapes_of(column: Column, texts: pd.Series) -> pd.Series:
    """For each cell alone, its mask, or the detail of a person that it looks like."""
    if column.role == "text":
        return texts.mask(texts.notna(), TEXT)
    start = texts.str.slice(0, _LONGEST)
    shapes = start.str.replace(r"[^\x00-\x7f]", "x", regex=True).str.translate(_TO_MASK)
    is_hexadecimal = start.str.fullmatch("[0-9a-f-]{16,}") & start.str.contains("[a-f]")
    shapes = shapes.mask(is_hexadecimal, start.str.replace("[0-9a-f]", "%", regex=True))
    if column.role == "personal":
        for detail, pattern in _DETAILS.items():
            shapes = shapes.mask(texts.str.fullmatch(pattern), detail)
    return shapes


def replacements(stand_in: Table, variables: list[Variable], masks: dict[str, tuple[str, ...]]) -> Replacements:
    """Every row gets values of its own. `stand_in` was drawn from the measurements, and `masks` are the analyst's."""
    made_up, people = {}, []
    for variable in (each for each in variables if each.part == "shape" and each.counts):
        name = variable.column
        shares = {label: float(weight) for label, weight in zip(variable.labels, variable.weights)}
        style = CODE if name in masks else _style(stand_in.column(name), shares)
        known = {shape: share for shape, share in shares.items() if not shape.isalpha()} or {_ANY_CODE: 1.0}
        own = dict.fromkeys(masks[name], 1.0) if name in masks else known
        length = _FILLER_LENGTH if style == TEXT else len(next(iter(own)))
        made_up[name] = MadeUpColumn(name, style, own if style == CODE else {}, length, {1: 1}, None)
    for details in _people({name: each.style for name, each in made_up.items() if each.style not in (CODE, TEXT)}):
        leader, *others = details
        made_up |= {name: replace(made_up[name], follows=leader) for name in others}
        named = stand_in
        for name in details:
            named = named.put(name, "Name")
        people.append(described(named, details))
    return Replacements(made_up, tuple(people), ())


def _style(column: Column, shares: dict[str, float]) -> str:
    if column.role != "personal" or column.is_ordered:
        return TEXT if column.role == "text" else CODE
    heading, usual = Heading(column.name), max(shares, key=shares.__getitem__)
    if usual in ("email", "address"):
        return usual
    by_heading = next((detail for detail, pattern in _BY_HEADING.items() if heading.says(pattern)), None)
    is_a_code = not usual.isalpha() or heading.says(vocabulary.PHONES)
    return by_heading or (CODE if is_a_code else "name")


def _people(details: dict[str, str]) -> list[dict[str, str]]:
    """Columns are one person's if their names say so, or say nothing else, and no detail comes twice."""
    people: list[dict[str, str]] = []
    for name, detail in details.items():
        whose = Heading(name).person
        fitting = (
            person
            for person in people
            if detail not in person.values() and len({whose, *(Heading(other).person for other in person)} - {""}) < 2
        )
        if person := next(fitting, None):
            person[name] = detail
        else:
            people.append({name: detail})
    return people
