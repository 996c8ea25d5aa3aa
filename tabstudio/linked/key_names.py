"""What the names of tables and columns say about which points to which."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from tabstudio.table.roles import vocabulary
from tabstudio.table.roles.headings import Heading

Words = tuple[str, ...]


def word_set(text: str) -> frozenset[str]:
    """The words of a text."""
    return frozenset(text.split())


_MARKERS = vocabulary.IDS | vocabulary.NUMBERS | vocabulary.CODES | {"sk"}
_GLUED_MARKERS = ("id", "key", "code")
_WITHOUT_MARKERS = word_set("paid unpaid valid invalid void grid fluid acid liquid solid hybrid covid bid kid lipid")
_TABLE_TAGS = word_set("tbl tb t table dim d fact fct f stg raw src lkp lu lookup master data dataset export")
_COUNTERS = vocabulary.ROW_NUMBERS | word_set("record rec entry line rank position pos object")
_ABOVE = word_set(
    "parent super superior upper root previous prev prior next predecessor prereq prerequisite reply referrer"
)
_ABOVE_A_PERSON = word_set("manager mgr boss supervisor mentor lead head sponsor spouse father mother")
_SIDES = word_set("home away source src target dest destination origin start end first second winning losing via by")
_STAFF = word_set("""
    employee emp staff worker personnel doctor physician nurse clinician surgeon therapist attending agent rep
    representative salesman manager mgr boss supervisor cashier clerk operator technician engineer inspector officer
    teacher instructor tutor professor advisor adviser coach driver courier seller approver assignee
""")
_SERVED = word_set("customer cust client patient student pupil passenger guest buyer shopper subscriber player")
_PERSONS = (
    vocabulary.PEOPLE
    | _ABOVE_A_PERSON
    | _STAFF
    | word_set("guarantor follower followee followed following friend winner loser")
)
_QUALIFIERS = vocabulary.FILLERS | word_set("via by a b")
_IRREGULAR = {"people": "person", "children": "child", "men": "man", "women": "woman", "movies": "movie"}


class Match(IntEnum):
    """How plainly a column's name points to a key."""

    NONE = 0
    ROLE = 1  # "reports to" or "buyer", for a table of people
    PART = 2  # "home team id" or "cust no"
    SAME = 3  # the name of the key, which does not name its table
    TABLE = 4  # "customer id", for customers


def singular(word: str) -> str:
    """Of an English noun."""
    if word in _IRREGULAR:
        return _IRREGULAR[word]
    stems = [word[:-1]] if re.search(r"..[^s]s$", word) else []
    stems += [word[:-2]] if re.search(r"(s|x|z|ch|sh|o)es$", word) else []
    stems += [word[:-3] + "y"] if word.endswith("ies") else []
    known = [stem for stem in (*reversed(stems), word) if stem in vocabulary.KNOWN]
    if known or not stems or word.endswith(("us", "is")):
        return known[0] if known else word
    return stems[0] if re.search(r"[^s]ses$|oes$", word) else stems[-1]


def _words(name: str) -> Words:
    return tuple(singular(word) for word in Heading(name).words)


def _without_shared_ends(names: dict[str, Words], longest: int) -> dict[str, Words]:
    """Drop a first or last word that all the names have, as in "shop_orders" or "o_custkey"."""
    for end, rest in ((0, slice(1, None)), (-1, slice(-1))):
        if len(names) > 1 and all(len(words) > 1 for words in names.values()):
            shared = {words[end] for words in names.values()}
            if len(shared) == 1 and len(min(shared)) <= longest and not shared & _MARKERS:
                names = {name: words[rest] for name, words in names.items()}
    return names


def table_words(names: Iterable[str]) -> dict[str, Words]:
    """What each table is of, in the singular: "tblOrderLines" is of an order line."""
    words = _without_shared_ends({name: _words(name) for name in names}, longest=99)
    return {name: tuple(word for word in found if word not in _TABLE_TAGS) or found for name, found in words.items()}


@dataclass(frozen=True)
class KeyName:
    """A column's name, as what it speaks of and whether it says id, number or code."""

    words: Words
    is_marked: bool

    @cached_property
    def stem(self) -> Words:
        """Without "id" and the like."""
        return tuple(word for word in self.words if word not in _MARKERS and word not in vocabulary.LINKS)

    @cached_property
    def is_generic(self) -> bool:
        """Whether any table might number its own rows under this name."""
        is_an_initial = self.words[-1:] == ("id",) and len("".join(self.stem)) == 1  # "sid", for students
        return not is_an_initial and all(word in _COUNTERS | vocabulary.NAMES for word in self.stem)

    @cached_property
    def noun(self) -> str:
        """What it is the id of, or else what it is."""
        return Heading(" ".join(self.words)).noun

    @cached_property
    def is_measure(self) -> bool:
        """Whether it says how many or how much."""
        is_id = not vocabulary.IDS.isdisjoint(self.words)
        return not is_id and (self.noun in vocabulary.MEASURES or Heading(" ".join(self.words)).is_a_count)

    @cached_property
    def may_be_a_figure(self) -> bool:
        """Whether a noun is all that speaks for it, after a word such as the first of "sort order"."""
        sides = _SIDES | _ABOVE | _PERSONS | _QUALIFIERS
        return not self.is_marked and len(self.words) > 1 and sides.isdisjoint(self.words)

    def names(self, table: Words) -> bool:
        """Whether it is the table's name, with or without "id" or "name"."""
        said = tuple(word for word in self.stem if word not in vocabulary.NAMES)
        return bool(said) and "".join(table) in ("".join(said) + plural for plural in ("", "n", "en", "e"))

    def hints_at(self, table: Words) -> bool:
        """Whether it holds the table's name among other words, or a part or a short form of it."""
        said = tuple(word for word in self.stem if word not in _QUALIFIERS)
        if not said or not table:
            return False
        if any("".join(said[start:]) == "".join(table) for start in range(len(said))):
            return True
        is_coded = self.is_marked or said != self.stem
        return said == table[-len(said) :] or (is_coded and _abbreviates(said[-1], table[-1]))


def _abbreviates(short: str, word: str) -> bool:
    """As "cust" does customer, and "dept" department."""
    if min(len(short), len(word)) < 3 or short == word:
        return False
    if word.startswith(short) or short.startswith(word):
        return len(short) - len(word) <= 2 and len(word) - len(short) != 1  # a car is no card
    is_in_order = re.match(".*".join(map(re.escape, short)), word) is not None
    return is_in_order and len(short) <= 4 and not re.search("[aeiou]", short[2:])


def column_names(names: Iterable[str]) -> dict[str, KeyName]:
    """For the columns of one table."""
    words = _without_shared_ends({name: _words(name) for name in names}, longest=2)
    return {name: _key_name(found) for name, found in words.items()}


def _key_name(words: Words) -> KeyName:
    last = words[-1] if words else ""
    if last not in vocabulary.KNOWN | _WITHOUT_MARKERS:
        for marker in _GLUED_MARKERS:
            if last.endswith(marker) and len(last) > len(marker):
                words = (*words[:-1], singular(last.removesuffix(marker)), marker)
    return KeyName(words, not _MARKERS.isdisjoint(words))


def match(column: KeyName, key: KeyName, parent: Words, *, is_own_table: bool, is_of_people: bool) -> Match:
    """How plainly `column` names the `key` of the table `parent`."""
    if column.names(parent):
        return Match.TABLE
    if not key.is_generic and "".join(column.stem) == "".join(key.stem):
        return Match.SAME
    if column.is_measure or column.is_generic:
        return Match.NONE
    if column.hints_at(parent) or (not key.is_generic and key.is_marked and column.hints_at(key.stem)):
        return Match.PART
    if is_own_table and not _ABOVE.isdisjoint(column.stem):
        return Match.ROLE
    nouns = {column.noun, *parent[-1:]}
    is_another_sort = not (_STAFF.isdisjoint(nouns) or _SERVED.isdisjoint(nouns))  # a driver is none of the customers
    is_a_person = column.noun in _PERSONS or _reports_to(column)
    return Match.ROLE if is_of_people and is_a_person and not is_another_sort else Match.NONE


def is_a_variant(column: KeyName, key: KeyName) -> bool:
    """Whether it is the key's name after another word, as in "from branch"."""
    before = column.words[: -len(key.words)]
    ends_alike = bool(key.words) and column.words[-len(key.words) :] == key.words
    return ends_alike and (not key.is_generic or (bool(before) and set(before) <= _SIDES | _QUALIFIERS))


def numbers_in(name: str) -> list[str]:
    """Words leave them out, but "t2_id" is no id of "t1"."""
    return re.findall(r"\d+", name)


def speaks_of_a_superior(column: KeyName) -> bool:
    """Whether it is a name under which a row points to another of its own table."""
    return not (_ABOVE | _ABOVE_A_PERSON).isdisjoint(column.stem) or _reports_to(column)


def _reports_to(column: KeyName) -> bool:
    return bool(re.search(r"reports?to|(?:referred|invited|managed|supervised)by", "".join(column.words)))
