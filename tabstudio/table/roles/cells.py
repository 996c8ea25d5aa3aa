"""What a column's values look like."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tabstudio.table.columns import Column
from tabstudio.table.roles.known_names import known_names

EMAIL = r"[^@\s]+@[^@\s]+\.\w+"
PHONE = r"(?:\+\d[\d ().-]{7,}|\(\d{2,4}\) ?[\d .-]{6,}|(?:\d{1,3}-)?\d{3}[-. ]\d{3}[-. ]\d{4})(?: ?x\d+)?"
DIALLED = r"[-+\d ().x/]{7,}"
STREET = (
    r"(?is)\d+\w? .*\b(?:st|street|ave|avenue|rd|road|blvd|lane|ln|drive|dr|way|court|ct|place|hwy|suite|apt)\b.*"
    r"|.*(?:straße|strasse|str\.|weg|gasse|platz|laan|straat|vej|gatan|veien) \d+.*"
    r"|\d+,? (?:rue|avenue|boulevard|chemin) .*|(?:via|viale|calle|avenida|rua|ul\.) .*\d.*"
)
WITH_A_CONTACT = r"(?s).*\w@\w[\w-]*\.\w.*|.*\pL.*(?:\+\d[\d ().-]{8,}|\b\d{3}\)?[-. ]\d{3}[-. ]\d{4}\b).*"
PROFILE_LINK = r"(?i)\S+\.\w+/(?:\S*/)?(?:@|~|(?:u|in|users?|profiles?|members?|people|customers?|patients?)/)\S+"
IP_ADDRESS = r"(?:\d{1,3}\.){3}\d{1,3}"
COMPANY = r"(?i).*\b(?:inc|ltd|llc|plc|corp|co|gmbh|ag|bv|sa|srl|group|company|limited|holdings)\b\.?"
CAPITALISED_WORDS = r"\p{Lu}[\pL.'-]*,?(?: (?:\p{Ll}{2,3} )?\p{Lu}[\pL.'-]*){1,3}"
OFFICIAL_NUMBERS = {
    "bank account numbers": r"[A-Z]{2}\d\d ?(?:[A-Z\d]{4} ?){2,7}[A-Z\d]{1,4}",
    "social security numbers": r"\d{3}-\d\d-\d{4}",
    "card numbers": r"[2-6]\d{3}(?:[ -][\dXx*]{4}){2}[ -]\d{4}|[2-6]\d{14,15}|[Xx*][Xx* -]{3,}\d{4}",
    "IP addresses": IP_ADDRESS,
    "network addresses": r"(?i)(?:[\da-f]{2}[:-]){5}[\da-f]{2}|(?:[\da-f]{0,4}:){5,7}[\da-f]{1,4}",
}
_RANGE_OR_PERIOD = (
    r"(?i)\d+0[-–]\d+[09]|(?:fy)?(?:19|20)\d\d[-/_ ]?(?:[qwhm]?\d\d?|(?:19|20)\d\d|\pL{3})|\pL{1,3}\d?[-/](?:19|20)\d\d"
)
_LOOKED_AT = 400  # distinct values


@dataclass(frozen=True)
class Cells:
    """A column's values, without the blanks."""

    column: Column
    values: pd.Series

    @cached_property
    def counts(self) -> pd.Series:
        """Of each value, in the order in which they first appear."""
        return self.values.value_counts(sort=False)

    @property
    def distinct(self) -> int:
        """The number of different values."""
        return len(self.counts)

    @cached_property
    def texts(self) -> pd.Series:
        """Some of the different values, from all over the column."""
        stride = max(1, self.distinct // _LOOKED_AT)
        return pd.Series(self.counts.index[::stride]).astype("str")

    def share(self, pattern: str) -> float:
        """Of the different values that a regular expression matches whole."""
        return float(self.texts.str.fullmatch(pattern).mean())

    def mostly(self, pattern: str) -> bool:
        """Whether most of the different values match."""
        return self.share(pattern) > 0.6

    @property
    def never_repeats(self) -> bool:
        """But for a few slips."""
        return self.distinct > 2 and self.distinct >= 0.98 * len(self.values)

    @property
    def share_alone(self) -> float:
        """Of the rows whose value no other row has."""
        return float((self.counts == 1).sum() / len(self.values))

    @cached_property
    def mean_words(self) -> float:
        """In a value."""
        return float(self.texts.str.count(r"\S+").mean())

    @cached_property
    def are_digits(self) -> bool:
        """Whether they are whole numbers from 0 up, whatever the column's kind."""
        return self.share(r"\d+") == 1

    @property
    def are_codes(self) -> bool:
        """Such as B07 or 4f-19c: one short run of characters, with a digit in it."""
        return self.mostly(r"[^\s]*\d[^\s]*|[\p{Lu}\d ./-]*\d[\p{Lu}\d ./-]*")

    def are_long_codes(self, digits: int) -> bool:
        """Too long to be mere labels. Bare numbers need this many `digits` each, and must not be round."""
        if self.are_digits:
            lengths = self.texts.str.len()
            is_round = self.share(r"\d+00") > 0.3
            return bool(lengths.median() >= digits and lengths.eq(lengths.median()).mean() > 0.85 and not is_round)
        has_digits = self.texts.str.count(r"\d").median() >= 4 and self.mostly(r"[\w./#-]{6,}")
        return bool(has_digits and not self.mostly(_RANGE_OR_PERIOD) and not self.mostly(r"[-\d]*\.\d+"))

    @property
    def may_be_serial(self) -> bool:
        """For digits: whether they fill their range or have one length, as numbers that are handed out do."""
        numbers = self.counts.index.to_numpy(float)
        return bool(self.distinct > np.ptp(numbers) / 2 or self.are_long_codes(3))

    @property
    def are_a_tally(self) -> bool:
        """Small numbers from 0 or 1 that grow rarer as they rise, as counts and places in a sequence do."""
        if not self.are_digits or self.distinct > 200:
            return False
        numbers = self.counts.index.to_numpy(float)
        if numbers.min() > 1 or self.counts.nunique() == 1:
            return False
        falls = np.corrcoef(pd.Series(numbers).rank(), self.counts.rank())[0, 1] < -0.8
        return bool(falls and self.counts.max() > 3 * self.counts.min())

    @cached_property
    def _words(self) -> list[set[str]]:
        return [set(re.findall(r"[^\W\d_]+", text.title())) for text in self.texts]

    def share_with_names(self, *, first: bool = False, last: bool = False) -> float:
        """Of the values with a known first name, a known last name, or both. With neither flag, either will do."""
        firsts, lasts = known_names("first"), known_names("last")
        found = np.array([(bool(words & firsts), bool(words & lasts), len(words) > 1) for words in self._words])
        has_first, has_last, has_several = found.T
        if first and last:
            return float((has_first & has_last & has_several).mean())
        return float((has_first if first else has_last if last else has_first | has_last).mean())
