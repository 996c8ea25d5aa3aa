"""Which tables may be kept as they are. A table that leaves any doubt is made new."""

from typing import NamedTuple

from tabstudio.linked.key_names import column_names, word_set
from tabstudio.linked.keys import KeyedTable
from tabstudio.table.database import Links
from tabstudio.table.roles import vocabulary
from tabstudio.table.roles.cells import OFFICIAL_NUMBERS, WITH_A_CONTACT, Cells
from tabstudio.table.roles.guessing import Guess, guess_roles
from tabstudio.table.roles.headings import Heading
from tabstudio.table.roles.personal import find_contact
from tabstudio.table.table import Table
from tabstudio.wording import listed

_PRIVATE = vocabulary.PEOPLE | vocabulary.BELONGINGS | vocabulary.AMOUNTS_OR_BELONGINGS | vocabulary.KEYS | {"address"}
_CREDITS = word_set("artist composer author director actor")  # printed on the work, so no secret
_FIRMS = word_set("company firm business organization organisation org employer firma empresa societe")
_THINGS = (vocabulary.THINGS - _FIRMS) | word_set("playlist shipper calendar date holiday skill amenity")
# With a date or a point on the map, each of these may be one person's.
_OCCASIONS = word_set("event activity action test treatment procedure diagnosis condition task shift line")
_PLACES = word_set("location place site building unit stop")
_DESCRIPTIONS = vocabulary.NAMES | word_set("title label description desc summary")
_OF_A_PERSON = r"birth|\b(?:dob|sex|gender|salary|ethnicity|marital|geschlecht|sexo|sexe)\b|^age$"
_SAMPLE = 20_000  # rows that roles are guessed from


class Treatment(NamedTuple):
    """Whether a table is kept as it is, and why."""

    is_lookup: bool
    reason: str
    is_private: bool = False  # by something in the table itself


def treatments(tables: dict[str, KeyedTable], links: Links) -> dict[str, Treatment]:
    """By table."""
    found = {name: _on_its_own(table, links) for name, table in tables.items()}
    if all(treatment.is_lookup for treatment in found.values()):
        leaves = [name for name in found if not _children(name, links)] or list(found)
        found |= dict.fromkeys(leaves, Treatment(False, "Every other table would be kept as it is."))
    for _ in tables:  # no chain of links is longer
        for link in links.links:
            if link.child != link.parent and not found[link.parent].is_lookup and not found[link.child].is_private:
                found[link.child] = Treatment(False, f'It points to "{link.parent}", which is made new.')
    return found


def as_kept(name: str, lookup: Table, links: Links) -> Table:
    """The real rows, with blanks in the columns that the analyst left out, unless links need them."""
    needed = {column for link in links.to_table(name) for column in link.parent_columns}
    for column in lookup.columns:
        if not column.included and column.name not in needed:
            lookup = lookup.with_column(column, column.type.blanks(len(lookup)))
    return lookup


def _children(name: str, links: Links) -> set[str]:
    return {link.child for link in links.to_table(name)} - {name}


def _on_its_own(keyed: KeyedTable, links: Links) -> Treatment:
    pointers = {name for link in links.from_table(keyed.name) for name in link.columns}
    key = links.keys.get(keyed.name, ())
    said = column_names(keyed.table.names)
    nouns = [*keyed.words[-1:], *(said[name].noun for name in key if name not in pointers)]
    if private := next((noun for noun in nouns if noun in _PRIVATE), None):
        return Treatment(False, f'Its name or its key says "{private}": a person, or something of theirs.', True)
    thing = next((noun for noun in nouns if noun in _THINGS), None)
    others = [name for name in keyed.table.names if name not in pointers and name not in key]
    if reason := personal_column(keyed, [name for name in keyed.table.names if name not in pointers], thing):
        return Treatment(False, reason, True)
    if not _children(keyed.name, links):
        if len(links.from_table(keyed.name)) > 1 and not others:
            return Treatment(True, "It only pairs the rows of other lookups.")
        return Treatment(False, "No table points to it, so it is no lookup.")
    if thing and not (thing in _OCCASIONS and any(keyed.table.column(name).is_time for name in others)):
        credits = [f'"{name}"' for name in others if said[name].noun in _CREDITS]
        exception = f" but {listed(credits)}, taken for the public credits of a work" if credits else ""
        return Treatment(True, f'Its name or its key says "{thing}", and no column is personal{exception}.')
    if others and _FIRMS.isdisjoint(nouns) and all(Heading(name).has(_DESCRIPTIONS) for name in others):
        return Treatment(True, "It only gives names to codes, and they are not those of people.")
    return Treatment(False, "It is not clear whether its rows are private, so it is made new to be safe.")


def personal_column(keyed: KeyedTable, names: list[str], thing: str | None) -> str | None:
    """A sentence on the first of these columns that speaks of a person. `thing` is what the table is a list of."""
    table = keyed.table.select(map(keyed.table.column, names)).sample(_SAMPLE)
    for name, guess in guess_roles(table).items():
        cells = Cells(table.column(name), table.rows[name].dropna())
        is_key = name in keyed.key
        if cells.column.role not in (None, "plain") and not is_key:
            return f'You gave "{name}" the role {guess.role}.'
        if cells.column.role is None and _is_personal(cells, guess, thing, is_key):
            return f'"{name}" may be personal.'
    return None


def _is_personal(cells: Cells, guess: Guess, thing: str | None, is_key: bool) -> bool:
    """In a list of things, a guess that is not sure is taken to be about the thing."""
    heading = Heading(cells.column.name)
    if heading.says(_OF_A_PERSON):
        return True
    if guess.role == "plain":
        return False
    if guess.role == "location":
        return thing is None or thing in _PLACES
    is_official = heading.noun not in _THINGS and any(map(cells.mostly, OFFICIAL_NUMBERS.values()))
    if is_official or find_contact(heading, cells) or (guess.role == "text" and cells.share(WITH_A_CONTACT) > 0):
        return True
    if thing and (heading.noun in _CREDITS or (thing in _CREDITS and not heading.noun)):
        return False
    if heading.noun in _PRIVATE | (vocabulary.PROSE - _DESCRIPTIONS):
        return True
    if guess.role == "key":
        return not (is_key or thing)
    return thing is None or (guess.role == "personal" and guess.is_sure)
