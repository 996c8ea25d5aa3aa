"""What a column is to a person, whatever its kind: a name, an email, a phone number or a street address."""

import functools
import re
from typing import Literal

import numpy as np
import pandas as pd

from tabstudio.table.columns import Column

Personal = Literal["email", "phone", "address", "name", "first name", "last name"]

_PEOPLE = "customer|client|patient|employee|user|contact|person|passenger|student|member|owner|author|buyer|driver"
_STREET = (
    r"(?i)\d+\w? .*\b(?:st|street|ave|avenue|rd|road|blvd|lane|ln|drive|dr|way|court|ct|place)\b.*"
    r"|.*(?:straße|strasse|weg|laan|straat) \d+.*|\d+,? (?:rue|via|calle) .*"
)
_PHONE = r"\+\d[\d ().-]{7,}|\(\d{2,4}\) ?[\d .-]{6,}|\d{3}[-. ]\d{3}[-. ]\d{4}"
_NAME_COLUMNS: dict[Personal, str] = {
    "first name": r"\b(?:first|given|fore) ?name\b",
    "last name": r"\b(?:last|family|sur|maiden) ?name\b",
    "name": rf"\b(?:full|{_PEOPLE}) ?name\b|姓名",
}


@functools.cache
def faker_pool(provider: str) -> np.ndarray:
    """A few thousand values of one of Faker's providers, the same in every run."""
    from faker import Faker

    faker = Faker("en_US", use_weighting=False)
    faker.seed_instance(0)
    return np.array(sorted({getattr(faker, provider)() for _ in range(4_000)}), object)


def personal_kind(column: Column, values: pd.Series) -> Personal | None:
    """By the column's name and by what its cells look like."""
    name = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name)).lower().strip()
    seen = values.dropna().head(2_000).drop_duplicates().head(300).astype("str")
    if column.is_time or column.kind in ("yes/no", "number") or seen.empty:
        return None

    def mostly(pattern: str) -> bool:
        return bool(seen.str.fullmatch(pattern).mean() > 0.6)

    if re.search(r"\b(?:phone|telephone|tel|mobile|fax)\b|电话|手机", name) and mostly(r"[-+\d ().x/]{7,}"):
        return "phone"
    if column.is_number:
        return None
    if mostly(r"[^@\s]+@[^@\s]+\.\w+"):
        return "email"
    if mostly(_PHONE):
        return "phone"
    if mostly(_STREET) or (re.search(r"\b(?:address|street|addr)\b|地址", name) and mostly(r".*\pL.* .*|.*\p{Han}.*")):
        return "address"
    for kind, pattern in _NAME_COLUMNS.items():
        if re.search(pattern, name):
            return kind
    may_be_names = mostly(r"[\pL.,'()\" -]+") and (len(seen) >= 5 or "name" in name)
    return "name" if may_be_names and _are_names(name, seen) else None


def _are_names(column_name: str, values: pd.Series) -> bool:
    """Fewer known names are needed where the column's name speaks of people."""
    firsts, lasts = set(faker_pool("first_name")), set(faker_pool("last_name"))
    cells = [set(re.findall(r"[^\W\d]+", text.title())) for text in values]
    if re.search(rf"\b(?:name|{_PEOPLE})\b", column_name):
        return bool(np.mean([bool(words & firsts or words & lasts) for words in cells]) > 0.3)
    return bool(np.mean([len(words) > 1 and bool(words & firsts and words & lasts) for words in cells]) > 0.5)
