"""What the name of a drafted column settles, so that the language model is not asked."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass

from tabstudio.invention.field import Field
from tabstudio.rules.dates import DurationUnit
from tabstudio.table.roles import vocabulary
from tabstudio.table.roles.headings import Heading

ROWS_A_REFERENCE = "4"  # for an identifier other than the row's own
ROWS_A_COMPANY = "8"

_STAFF = (
    "agent|analyst|adviser|advisor|attorney|auditor|captain|cashier|chef|clerk|coach|dentist|doctor|driver|engineer|"
    "guide|inspector|instructor|lawyer|manager|mechanic|nurse|officer|operator|pharmacist|physician|pilot|prescriber|"
    "rep|staff|supervisor|teacher|technician|therapist|trainer|vet|veterinarian|waiter"
)
_CREATORS = "author|artist|director|composer"  # of works that the model names, so it names them too
# By the end of a name: the role, and how many rows share a value.
_ROLES = {
    "(pet|animal|dog|cat|horse|first)_name": ("first name", ""),
    "last_name|surname": ("last name", ""),
    "email(_address)?": ("email", ""),
    "phone(_number)?|contact_number": ("phone", ""),
    "address": ("street address", ""),
    "city|town": ("city", ""),
    "country|nationality": ("country", ""),
    "occupation|job_title": ("job title", ""),
    "(company|supplier|vendor|employer|merchant|contractor)(_name)?": ("company", ROWS_A_COMPANY),
    f"({_STAFF})(_name)?|assigned_to": ("full name", "60"),
    "full_name": ("full name", ""),
}
# By the ends of two names: labels of the second kind are true of only some labels of the first.
_BELONGINGS = {
    "make|brand|manufacturer": "model|product",
    "species|(animal|pet|crop|plant)(_type)?": "breed|variety",
    "title|book|film|song|album": f"{_CREATORS}|genre",
    "category|department": "subcategory|product|item",
    "medication|medicine|drug": "dosage|dose|strength|frequency",
    "product|item|material|test": "unit",
}
_PROSE = "description|notes?|comments?|remarks?|summary|feedback|body|message|details"
_FINISHED = (
    "return|returned|delivery|delivered|resolution|resolved|close|closed|closing|completion|completed|discharge|"
    "payment|paid|sale|sold|decision|approval"
)
_ENDINGS = f"{_FINISHED}|end|due|expiry|expiration|out|checkout|dropoff|finish|deadline|next"
_LENGTHS = "duration|length|nights|^days$|^hours|_time_|^time_"
_UNITS: list[list[DurationUnit]] = [["days"], ["minutes", "hours"]]  # between dates, and between times of day


def ends_with(pattern: str, name: str) -> bool:
    """In whole words."""
    return bool(re.search(rf"(^|_)({pattern})$", name))


def has_word(pattern: str, name: str) -> bool:
    """Anywhere in the name."""
    return bool(re.search(rf"(^|_)({pattern})(_|$)", name))


def dates(name: str, kind: str = "date", years_back: tuple[int, int] = (1, 1)) -> Field:
    """Of whole years, by default the last."""
    first, last = (datetime.date.today().year - years for years in years_back)
    start, end = (" 00:00", " 23:59") if kind == "timestamp" else ("", "")
    return Field(name, kind, values=f"{first}-01-01{start} to {last}-12-31{end}")


def settled_field(name: str, is_first: bool = False) -> Field | None:
    """None if it takes sample values to tell what the column is."""
    if ends_with("id", name):
        mask = f"{name.split('_')[0][:3].upper()}-######"
        return Field(name, "identifier", values=mask, typical="" if is_first else ROWS_A_REFERENCE)
    if ends_with("birth_?date|birthday|of_birth|dob", name):
        return dates(name, years_back=(75, 19))
    if has_word("date|deadline", name) or (ends_with("month", name) and not has_word("per", name)):
        return dates(name)
    if ends_with("at|timestamp|datetime", name):
        return dates(name, "timestamp")
    if ends_with(_PROSE, name):
        return Field(name, "text")
    for ending, (role, rows) in _ROLES.items():
        if ends_with(ending, name):
            return Field(name, "text", typical=rows, role=role)
    is_a_person = Heading(name).noun in vocabulary.PEOPLE and ends_with("name|by", name)
    return Field(name, "text", role="full name") if is_a_person and not is_a_creator(name) else None


def is_a_creator(name: str) -> bool:
    """Such as an author."""
    return has_word(_CREATORS, name)


def belongs_to(name: str, owner: str) -> bool:
    """As a model does to a make."""
    name, owner = name.removesuffix("_name"), owner.removesuffix("_name")
    return any(ends_with(owners, owner) and ends_with(owned, name) for owners, owned in _BELONGINGS.items())


@dataclass(frozen=True)
class Span:
    """Two dates or times of which one comes later. `length` is asked of the model, whether it is a column or not."""

    start: str
    end: str
    length: str
    unit: DurationUnit


def _scale(name: str) -> str | None:
    field = settled_field(name)
    if field is None:
        return "minutes" if ends_with("time", name) else None
    is_recent = field.column.is_time and field.values[:4] == dates(name).values[:4] and not ends_with("month", name)
    return "days" if is_recent else None


def _length_column(names: Sequence[str], units: Sequence[DurationUnit]) -> tuple[str, DurationUnit] | None:
    """One that gives a length of time in one of these units, or else names none, with its unit."""
    for name in names:
        if re.search(_LENGTHS, name):
            said = [unit for unit in units if has_word(unit, name)]
            if said or not has_word("years|months|weeks|days|hours|minutes|seconds|km|m", name):
                return name, (said or units)[0]
    return None


def spans(names: Sequence[str]) -> list[Span]:
    """Each later date follows the first, and so does a later time. Names such as "due" and "end" come last."""
    found = []
    for units in _UNITS:
        moments = sorted(
            (name for name in names if _scale(name) == units[0]), key=lambda name: has_word(_ENDINGS, name)
        )
        for end in moments[1:]:
            if units[0] == "days" or has_word(f"{_ENDINGS}|arrival", end):
                own = _length_column(names, units) if len(moments) == 2 else None
                found.append(Span(moments[0], end, *(own or (f"{units[0]}_from_{moments[0]}_to_{end}", units[0]))))
    return found


def without_repeats(names: Sequence[str]) -> list[str]:
    """Leave out what says the same again: a number beside its id, or an end beside a length in months."""
    is_long = any(re.search(_LENGTHS, name) and has_word("weeks|months|years", name) for name in names)
    ends = [span.end for span in spans(names) if is_long and span.unit == "days"]
    numbers = [f"{name.removesuffix('_id')}_number" for name in names if name.endswith("_id")]
    return [name for name in dict.fromkeys(names) if name not in (*ends, *numbers)]


def is_an_ending(name: str) -> bool:
    """Whether a date is that of something being finished, which has not yet happened in every row."""
    return has_word(_FINISHED, name)


def to_sample(names: Sequence[str]) -> list[str]:
    """The columns of the sample rows that the model is to write."""
    ends = {span.end for span in spans(names)}
    open_names = [name for name in names if not settled_field(name) and name not in ends]
    return list(dict.fromkeys([*open_names, *(span.length for span in spans(names))]))
