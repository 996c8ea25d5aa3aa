"""What a column's name says."""

import re
import unicodedata
from dataclasses import dataclass
from functools import cached_property

from tabstudio.table.roles import vocabulary
from tabstudio.table.roles.vocabulary import FILLERS, KNOWN, LINKS, MARKERS, MEASURES, NOUNS, PEOPLE

_WORD_BREAK = r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[^\W\d])(?=\d)|(?<=\d)(?=[^\W\d])"
_BY_SOMEONE = r"\w+(?:ed|en|old|ade) (?:by|to)\b|\breports to\b|\b(?:bill|ship) to$"
_SHORTEST_ENDING = 4  # letters, for a known word to be cut from an unknown one: "paid" holds no id


def unaccented(text: str) -> str:
    """In small letters, with é as e and ß as ss."""
    return "".join(c for c in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(c))


@dataclass(frozen=True)
class Heading:
    """A column's name as words: "storeCustomerNo" has three, and its noun is customer."""

    name: str

    @cached_property
    def words(self) -> list[str]:
        """Also those that were written as one, as in STREETADDR or Kundennummer."""
        spaced = re.sub(_WORD_BREAK, " ", re.sub(r"#|№|[nN][°º]", " no ", self.name))
        return [word for token in re.findall(r"[^\W\d_]+", unaccented(spaced)) for word in _unglued(token)]

    def has(self, words: frozenset[str]) -> bool:
        """Whether one of its words is among these."""
        return not words.isdisjoint(self.words)

    def says(self, pattern: str) -> bool:
        """Whether a regular expression is found in its words."""
        return bool(re.search(pattern, " ".join(self.words)))

    @cached_property
    def noun(self) -> str:
        """What the column is about, or the id or name of: a type in "customer type id", a customer in "id cliente"."""
        if self.says(_BY_SOMEONE):
            return "person"
        words = [word for word in self.words if word not in FILLERS]
        nouns = [word for word in words if word not in MARKERS]
        if not nouns:
            return ""
        markers = [place for place, word in enumerate(words) if word in MARKERS]
        if markers and nouns[-1] not in MEASURES:
            before = [word for word in words[: markers[0]] if word not in MARKERS]
            is_english = not self.has(LINKS) or "of" in self.words
            return _singular(before[-1] if before else nouns[-1 if is_english else 0])
        return nouns[-1]

    @property
    def is_a_count(self) -> bool:
        """Such as "number of accounts" or "n_orders"."""
        is_number_first = bool(self.words) and self.words[0] in vocabulary.NUMBERS
        return is_number_first and len(self.words) > 1 and (self.words[1] == "of" or self.words[-1].endswith("s"))

    @property
    def person(self) -> str:
        """Whose detail the column is, such as "manager" in "manager email", or nothing if it does not say."""
        return next((word for word in reversed(self.words) if word in PEOPLE), "")


def _singular(word: str) -> str:
    return word[:-1] if word not in NOUNS and word.removesuffix("s") in NOUNS else word


def _unglued(token: str) -> list[str]:
    if token in KNOWN:
        return [token]
    cuts = [(token[:place], token[place:]) for place in range(1, len(token))]
    for start, end in cuts:
        if start in KNOWN and end in KNOWN and "n" not in (start, end):
            return [start, end]
    for start, end in cuts:
        is_telling = len(end) >= _SHORTEST_ENDING or end in ("num", "nbr") or not end.isascii()
        if end in KNOWN and is_telling and (len(start) > 1 or not start.isascii()):
            return [*_unglued(start), end]
    return [token]
