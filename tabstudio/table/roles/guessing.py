"""Guess each column's role from its name and its values together. An unsure guess takes the safe side."""

from dataclasses import replace
from typing import NamedTuple

from tabstudio.table.columns import Role
from tabstudio.table.roles import vocabulary
from tabstudio.table.roles.cells import OFFICIAL_NUMBERS, PROFILE_LINK, WITH_A_CONTACT, Cells
from tabstudio.table.roles.headings import Heading
from tabstudio.table.roles.personal import find_contact, find_name
from tabstudio.table.roles.points import are_precise, coordinate_pairs, is_point_text
from tabstudio.table.table import Table

_SENTENCE = 7  # words
_DEGREES_AS_TEXT = r"\D*\d+[.,]\d{3,}\D*|\D*\d+\D+\d+\D+[\d.]+\D*"  # also in minutes and seconds
_LOGIN = r"@?[\p{Ll}\d._\\-]{3,}"


class Guess(NamedTuple):
    """A role, and why. The analyst is asked about one that is not sure."""

    role: Role
    reason: str
    is_sure: bool = True


def guess_roles(table: Table) -> dict[str, Guess]:
    """By column. A role that a column has already stands."""
    coordinates = _coordinates(table)
    guesses = {}
    for column in table.columns:
        if column.role:
            guesses[column.name] = Guess(column.role, "Chosen by you.")
        else:
            cells = Cells(column, table.rows[column.name].dropna())
            guesses[column.name] = coordinates.get(column.name) or _guess(cells)
    return guesses


def with_roles(table: Table, guesses: dict[str, Guess] | None = None) -> Table:
    """The table with a role on every column."""
    guesses = guesses or guess_roles(table)
    return Table(table.rows, tuple(replace(column, role=guesses[column.name].role) for column in table.columns))


def _coordinates(table: Table) -> dict[str, Guess]:
    guesses: dict[str, Guess] = {}
    for pair in coordinate_pairs(table):
        is_chosen = any(table.column(name).role for name in pair)
        if is_chosen or all(are_precise(table.numbers(name)) for name in pair):
            guess = Guess("location", f"{pair[0]} and {pair[1]} give a point more finely than to a kilometre.")
        else:
            guess = Guess("plain", "Coordinates this coarse point to no home.")
        guesses |= dict.fromkeys(pair, guess)
    return guesses


def _guess(cells: Cells) -> Guess:
    column, heading = cells.column, Heading(cells.column.name)
    if cells.values.empty:
        return Guess("plain", "It is empty.")
    if column.is_ordered and not cells.are_digits:
        return Guess("plain", "The calendar is public." if column.is_moment else "Its values are measurements.")
    steps = (_by_telling_values, _as_a_key, _as_a_name, _as_free_text, _as_a_thing, _as_a_possible_key)
    guesses = (step(heading, cells) for step in steps)
    default = Guess("plain", "Its values are measurements." if column.is_ordered else "Its values are labels.")
    return next(filter(None, guesses), default)


def _by_telling_values(heading: Heading, cells: Cells) -> Guess | None:
    """Values that say what they are under any name."""
    if not cells.column.is_ordered:
        if is_point_text(cells.values):
            return Guess("location", "Its values are points on the map.")
        if heading.has(vocabulary.LATITUDES | vocabulary.LONGITUDES) and cells.mostly(_DEGREES_AS_TEXT):
            return Guess("key", "Its values may be coordinates, but they are not read as numbers.", is_sure=False)
        if cells.distinct >= 20 and heading.noun not in vocabulary.THINGS and cells.mostly(r"#\d{4,}"):
            return Guess("key", "Its values are numbered as orders and tickets are.")
        for what, pattern in OFFICIAL_NUMBERS.items():
            may_be_of_a_thing = heading.noun in vocabulary.THINGS and cells.mostly(r"[\d -]+")
            if cells.mostly(pattern) and not may_be_of_a_thing:
                return Guess("key", f"Its values look like {what}.")
    found = find_contact(heading, cells)
    if found or cells.column.is_ordered:
        return found and Guess("personal", found.reason)
    if cells.mostly(PROFILE_LINK):
        return Guess("key", "Its values look like links to people's own pages.")
    if cells.share(WITH_A_CONTACT) > 0.05 and heading.noun not in vocabulary.KEYS:
        return Guess("text", "Some of its values hold an email address or a phone number.", is_sure=False)
    return None


def _as_a_key(heading: Heading, cells: Cells) -> Guess | None:
    """The id of a person, or of something of theirs."""
    noun = heading.noun
    if noun in vocabulary.ROW_NUMBERS and cells.are_digits and cells.distinct == len(cells.values) >= 20:
        return Guess("key", "It numbers the rows.")
    is_flag = cells.distinct <= 2 and cells.share(r"\pL+|\d") == 1
    if is_flag or heading.is_a_count or cells.mean_words > 4:
        return None
    has_id = heading.has(vocabulary.IDS)
    if noun in vocabulary.KEYS:
        are_labels = cells.distinct < 6 and not cells.are_codes and not cells.mostly(_LOGIN)
        return (
            None
            if are_labels or cells.are_a_tally
            else Guess("key", f'Its name says "{noun}", which is one person\'s.')
        )
    is_amount = noun in vocabulary.AMOUNTS_OR_BELONGINGS
    if not (noun in vocabulary.PEOPLE or noun in vocabulary.BELONGINGS or is_amount):
        return None
    reason = f'Its name says "{noun}", and its values tell those apart.'
    if has_id:
        return Guess("key", reason)
    if cells.are_a_tally:
        return None
    if heading.has(vocabulary.NUMBERS) and not cells.mostly(r"\p{Lu}?\p{Ll}+"):
        return Guess("key", reason)
    if heading.has(vocabulary.CODES):
        is_of_a_kind = noun not in vocabulary.PEOPLE and cells.distinct <= 30 and not cells.are_long_codes(5)
        return None if is_of_a_kind else Guess("key", reason)
    if cells.are_digits:
        if cells.are_long_codes(7 if is_amount else 5):
            return Guess("key", reason, is_sure=not is_amount)
        is_measured = is_amount or (noun not in vocabulary.PEOPLE and not cells.may_be_serial)
        return (
            None if is_measured else Guess("key", f'Its name says "{noun}", so its numbers may be ids.', is_sure=False)
        )
    if cells.are_codes:
        return Guess("key", reason)
    if noun in vocabulary.PEOPLE and cells.mostly(_LOGIN + r"|\p{Lu}{2,4}"):
        is_many = cells.distinct >= 6 or heading.has(vocabulary.NAMES)
        return Guess("key", "Its values may be logins or initials.", False) if is_many else None
    return None


def _as_a_name(heading: Heading, cells: Cells) -> Guess | None:
    found = find_name(heading, cells)
    return found and Guess("personal", found.reason, found.is_sure)


def _as_free_text(heading: Heading, cells: Cells) -> Guess | None:
    """Sentences that people wrote. Those that mostly repeat are labels, however long."""
    if cells.column.is_ordered or cells.are_codes:
        return None
    are_own_words = cells.share_alone > 0.1 or (cells.counts == 1).mean() > 0.5
    is_of_a_thing = heading.has(vocabulary.THINGS)
    is_prose = heading.noun in vocabulary.PROSE and (are_own_words or cells.column.type.is_free_text)
    if is_prose and not (is_of_a_thing and cells.share_alone < 0.5):
        return Guess("text", "Its name and its values are those of free text.")
    is_a_title = is_of_a_thing and (heading.has(vocabulary.NAMES) or cells.share_alone < 0.5)
    if cells.mean_words >= _SENTENCE and are_own_words and not is_a_title:
        return Guess("text", "Its values are sentences that seldom repeat.")
    return None


def _as_a_thing(heading: Heading, cells: Cells) -> Guess | None:
    """Products, teams and places are no secret. Only a code that is new on each row has to be new again."""
    if heading.noun in vocabulary.MEASURES and (cells.column.is_learnable or not cells.are_codes):
        return Guess("plain", f'Its name says "{heading.noun}", which identifies nobody.')
    if heading.noun in vocabulary.PROSE and heading.has(vocabulary.THINGS):
        return Guess("plain", "It repeats, as what is written about a thing does.")
    if heading.noun not in vocabulary.THINGS:
        return None
    is_a_code = cells.are_codes or heading.has(vocabulary.IDS | vocabulary.CODES)
    is_numbered = cells.are_digits and cells.distinct >= 20 and heading.has(vocabulary.IDS | vocabulary.NUMBERS)
    if cells.never_repeats and (is_numbered or (cells.column.type.is_identifier and is_a_code)):
        return Guess("key", "It never repeats, so each row needs a new one.")
    return Guess("plain", f'Its name says "{heading.noun}", which is no secret.')


def _as_a_possible_key(heading: Heading, cells: Cells) -> Guess | None:
    """The name does not say whose the values are."""
    kind = cells.column.type
    if kind.is_identifier and cells.never_repeats:
        return Guess("key", "It never repeats, so it identifies the row.")
    if kind.is_free_text:
        is_named = heading.has(vocabulary.NAMES) and not heading.has(vocabulary.PEOPLE | vocabulary.BELONGINGS)
        if is_named and cells.share_with_names(first=True) < 0.3:
            return Guess("plain", "Its values are names, and not those of people.")
        return Guess("text", "Its values seldom repeat, and may be private.", is_sure=False)
    unsure = Guess("key", "Its values may be the ids of people, or of something of theirs.", is_sure=False)
    if heading.is_a_count or cells.distinct <= 2:
        return None
    are_numbered = heading.has(vocabulary.NUMBERS) and cells.are_codes and not cells.are_digits and cells.distinct > 50
    seldom_repeat = heading.has(vocabulary.MARKERS - vocabulary.NAMES) and cells.are_codes and cells.share_alone > 0.6
    if kind.is_identifier or are_numbered or (seldom_repeat and cells.distinct > 50 and kind.is_label):
        return unsure
    if cells.are_long_codes(5 if heading.has(vocabulary.MARKERS) else 8):
        return unsure
    are_abbreviations = cells.distinct <= 50 and cells.mostly(r"\pL{1,4}")
    if heading.has(vocabulary.IDS - {"key"}) and not are_abbreviations:
        return unsure
    are_logins = cells.distinct >= 5 and cells.mostly(_LOGIN) and cells.share_with_names(first=True, last=True) > 0.5
    return unsure if are_logins else None
