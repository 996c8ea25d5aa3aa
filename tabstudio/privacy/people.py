"""Recognise names, emails, phone numbers and street addresses, and make up others."""

import functools
import re
from typing import Literal

import numpy as np
import pandas as pd

from tabstudio.table.columns import Column

Personal = Literal["email", "phone", "address", "name", "first name", "last name"]

_PEOPLE = "customer|client|patient|employee|user|contact|person|passenger|student|member|owner|author|buyer|driver"
_STREET = r"(?i)\d+\w? .*\b(?:st|street|ave|avenue|rd|road|blvd|lane|ln|drive|dr|way|court|ct|place)\b.*|.*(?:straße|strasse|weg|laan|straat) \d+.*|\d+,? (?:rue|via|calle) .*"  # noqa: E501
_PHONE = r"\+\d[\d ().-]{7,}|\(\d{2,4}\) ?[\d .-]{6,}|\d{3}[-. ]\d{3}[-. ]\d{4}"


@functools.cache
def _pool(what: str) -> np.ndarray:
    from faker import Faker

    faker = Faker("en_US", use_weighting=False)
    faker.seed_instance(0)
    return np.array(sorted({getattr(faker, what)() for _ in range(4_000)}), object)


def personal_kind(column: Column, values: pd.Series) -> Personal | None:
    """By the column's name and by what its cells look like."""
    name = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name)).lower().strip()
    if column.is_time or column.kind in ("yes/no", "number") or (seen := values.dropna().head(2_000)).empty:
        return None
    seen = seen.drop_duplicates().head(300).astype("str")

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
    if re.search(r"\b(?:first|given|fore) ?name\b", name):
        return "first name"
    if re.search(r"\b(?:last|family|sur|maiden) ?name\b", name):
        return "last name"
    if re.search(rf"\b(?:full|{_PEOPLE}) ?name\b|姓名", name):
        return "name"
    if mostly(r"[\pL.,'()\" -]+") and (len(seen) >= 5 or "name" in name):
        firsts, lasts = set(_pool("first_name")), set(_pool("last_name"))
        words = [set(re.findall(r"[^\W\d]+", text.title())) for text in seen]
        if "name" in name.split() or re.search(rf"\b(?:{_PEOPLE})\b", name):
            return "name" if np.mean([bool(w & firsts or w & lasts) for w in words]) > 0.3 else None
        if np.mean([len(w) > 1 and bool(w & firsts and w & lasts) for w in words]) > 0.5:
            return "name"
    return None


def make_up(kind: str, serials: np.ndarray, length: float, rng: np.random.Generator) -> pd.Series:
    """One value a serial number. Emails differ whenever their serials do. Any other kind gives filler text."""

    def pick(what: str) -> pd.Series:
        return pd.Series(pd.array(_pool(what), "str").take(rng.integers(len(_pool(what)), size=len(serials))))

    def digits(values: np.ndarray) -> pd.Series:
        return pd.Series(values).astype("str")

    if kind in ("first name", "last name"):
        return pick(kind.replace(" ", "_"))
    if kind == "name":
        return pick("first_name") + " " + pick("last_name")
    if kind == "email":
        return (pick("first_name") + "." + pick("last_name")).str.lower() + digits(serials + 1) + "@example.org"
    if kind == "address":
        return digits(rng.integers(1, 9_999, len(serials))) + " " + pick("street_name")
    words = [pick("word") for _ in range(int(np.clip(length / 7, 2, 40)))]
    return words[0].str.capitalize().str.cat(words[1:], sep=" ") + "."
