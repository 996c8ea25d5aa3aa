"""Which personal detail a column holds, if any."""

from typing import Literal, NamedTuple

from tabstudio.table.roles import vocabulary
from tabstudio.table.roles.cells import CAPITALISED_WORDS, COMPANY, DIALLED, EMAIL, PHONE, STREET, Cells
from tabstudio.table.roles.headings import Heading

Detail = Literal["name", "first name", "middle name", "last name", "company", "email", "phone", "address"]
NAME_PARTS: tuple[Detail, ...] = ("first name", "middle name", "last name")

_NAME_HEADINGS: dict[Detail, str] = {
    "first name": vocabulary.FIRST_NAMES,
    "middle name": vocabulary.MIDDLE_NAMES,
    "last name": vocabulary.LAST_NAMES,
    "name": vocabulary.FULL_NAMES,
}
_LETTERS = r"[\pL\pM.,'’()\"/&; -]+"
_MANY = 6  # different values, above which words under "customer" are no segments


class Found(NamedTuple):
    """A personal detail, and what speaks for it."""

    detail: Detail
    reason: str
    is_sure: bool = True


def find_contact(heading: Heading, cells: Cells) -> Found | None:
    """An email, a phone number or a street address."""
    if heading.says(vocabulary.PHONES) and cells.mostly(DIALLED) and heading.noun not in vocabulary.MEASURES:
        return Found("phone", "Its name and its values are those of phone numbers.")
    if cells.column.is_number:
        return None
    if cells.share(EMAIL) > 0.3:
        return Found("email", "Its values are email addresses.")
    if cells.mostly(PHONE) and not heading.has(vocabulary.IDS | vocabulary.KEYS):
        return Found("phone", "Its values are phone numbers.")
    if cells.mostly(STREET) and cells.mean_words < 12:
        return Found("address", "Its values are street addresses.")
    is_about_more = heading.noun in vocabulary.THINGS - {"line"} or heading.noun in vocabulary.MEASURES
    if heading.says(vocabulary.ADDRESSES) and not is_about_more and cells.distinct > 2:
        is_worded = cells.mostly(r"(?s).*\pL.* .*|.* .*\pL.*|.*\p{Han}.*|\p{Lu}\p{Ll}{6,}")
        return Found("address", "Its name is that of an address.") if is_worded else None
    return None


def find_name(heading: Heading, cells: Cells) -> Found | None:
    """The name of a person. The less the column's name says, the more known names it takes."""
    if cells.column.is_number or not cells.mostly(_LETTERS):
        return None
    is_of_a_thing = heading.noun in vocabulary.THINGS | vocabulary.MEASURES - {"title"}
    for detail, pattern in _NAME_HEADINGS.items():
        if heading.says(pattern) and not (is_of_a_thing and detail == "name"):
            return Found(detail, f"Its name is that of a person's {detail}.")
    if is_of_a_thing or heading.noun in vocabulary.PROSE:
        return None
    detail = name_detail(heading, cells)
    is_named, is_of_people = heading.has(vocabulary.NAMES), heading.noun in vocabulary.PEOPLE
    if is_named and is_of_people:
        return Found(detail, f'Its name says "{heading.noun}" and "name".')
    if is_named or is_of_people:
        return _name_by_weak_heading(cells, detail, is_bare=is_of_people or not heading.noun)
    is_short = cells.mean_words <= 4 and cells.distinct >= 5
    if is_short and cells.share_with_names(first=True, last=True) > 0.5:
        return Found(detail, "Its values are people's names.")
    is_many = is_short and cells.distinct >= 10
    if is_many and (cells.share_with_names(first=True) > 0.7 or cells.share_with_names(last=True) > 0.85):
        return Found(detail, "Its values look like people's names.", is_sure=False)
    return None


def _name_by_weak_heading(cells: Cells, detail: Detail, is_bare: bool) -> Found | None:
    """Under "customer" or "name" alone, which may as well head segments or the names of things."""
    is_many = cells.distinct >= _MANY
    if cells.share_with_names(first=True) > 0.5 and (is_many or cells.mean_words > 1.5):
        return Found(detail, "Its name and its values are those of people.")
    are_like_names = cells.share(CAPITALISED_WORDS) > 0.8 or (is_many and cells.mostly(r"\p{Lu}[\pL'-]+|\p{Han}{2,4}"))
    if are_like_names and (is_bare or cells.share_with_names() > 0.6):
        return Found(detail, "Its values may be people's names.", is_sure=False)
    return None


def name_detail(heading: Heading, cells: Cells) -> Detail:
    """What kind of name a column of names holds."""
    if cells.share(COMPANY) > 0.4:
        return "company"
    if cells.mean_words > 1.4 or cells.mostly(r"[\p{Han}\p{Hangul}]{2,}"):
        return "name"
    is_first = cells.share_with_names(first=True) > cells.share_with_names(last=True)
    return "first name" if is_first else "last name"


def detail_of(cells: Cells) -> Detail | None:
    """For a column that is known to be personal. None if it is no name or contact, and only its shape can be kept."""
    heading = Heading(cells.column.name)
    found = find_contact(heading, cells) or find_name(heading, cells)
    if found:
        return found.detail
    return name_detail(heading, cells) if cells.mostly(_LETTERS) else None
