"""What a column's name says about cells that could be of several kinds."""

import re
from typing import Literal

from tabstudio.table.kinds.survey import Hints
from tabstudio.table.roles import vocabulary as words
from tabstudio.table.roles.headings import Heading

_NO_DATE = re.compile(r"(?i:amount|price|total|count|population|revenue|version)")
_NUMBERED_PERIODS = ("year", "season")  # a year id is the year
_ID = re.compile(r"(?i:(?:^|[\W_])(?:id|key|uuid|guid|nbr|ssn|iban|sku|no)\.?$|^id[\W_]|编号)|[a-z](?:Id|ID)$")


def hints_of(name: str, kind: str | None = None, zone: str | None = None) -> Hints:
    """`kind` and `zone` are those that a typed file gives the column."""
    heading = Heading(name)
    noun = heading.noun
    is_id = bool(_ID.search(name)) and noun not in _NUMBERED_PERIODS
    is_measure = noun in words.MEASURES or heading.is_a_count
    is_of_a_thing = noun in words.THINGS and not heading.is_a_count
    is_postcode = not is_measure and (
        heading.says(words.POSTCODES) or (noun in words.AREAS and heading.has(words.CODES))
    )
    may_be_code = not is_measure and noun not in words.ORDINALS
    return Hints(
        kind=kind,
        zone=zone,
        is_id=is_id,
        is_postcode=is_postcode,
        is_code=is_postcode or (may_be_code and _is_code(heading, is_of_a_thing)),
        is_numbered_thing=may_be_code and is_of_a_thing and heading.has(words.NUMBERS),
        is_thing=is_of_a_thing,
        is_prose=noun in words.PROSE and not heading.has(words.THINGS),
        is_date=_is_date(heading),
        is_no_date=is_id or is_postcode or heading.has(words.CODES | words.NUMBERS) or bool(_NO_DATE.search(name)),
        is_part_of_a_year=heading.says(words.WEEKS_AND_QUARTERS),
        tense=_tense(heading),
        is_moment=heading.says(words.MOMENTS),
        is_length=heading.says(words.LENGTHS) or heading.says(words.BRIEF_LENGTHS),
        is_brief=heading.says(words.BRIEF_LENGTHS),
        is_ratio=heading.says(words.RATIOS),
    )


def _is_code(heading: Heading, is_of_a_thing: bool) -> bool:
    """Such as "reason code", "NAICS" or "store id". The id of a person is left to its role."""
    is_named_code = heading.has(words.CODES - {"ref", "reference"}) and not heading.says(r"\bof code\b")
    return is_named_code or heading.has(words.CLASSIFICATIONS) or (is_of_a_thing and heading.has(words.IDS))


def _is_date(heading: Heading) -> bool:
    """Such as "billing month", and unlike "sales per day" or "paid to date"."""
    measures = [word for word in heading.words if word in words.MEASURES and not re.search(words.DATES, word)]
    is_a_figure = heading.is_a_count or heading.says(r"\bper\b| to date\b")
    is_measured = heading.noun != "date" and not set(measures) <= {"time", "pay"}
    return heading.says(words.DATES) and not is_a_figure and not is_measured


def _tense(heading: Heading) -> Literal["past", "future"] | None:
    if heading.says(words.FUTURE):
        return "future"
    return "past" if heading.says(words.PAST) else None
