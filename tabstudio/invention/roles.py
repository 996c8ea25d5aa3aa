"""People, places and companies in an invented table. Their values are Faker's."""

import re
from functools import cache

import pandas as pd

from tabstudio.privacy.locales import DEFAULT_LOCALE, faker_pool
from tabstudio.table.roles import vocabulary
from tabstudio.table.roles.headings import Heading

# The roles that are made up as in a synthetic table, with their names there.
DETAILS = {
    "full name": "name",
    "first name": "first name",
    "last name": "last name",
    "email": "email",
    "phone": "phone",
    "street address": "address",
    "company": "company",
}
CITY, COUNTRY, JOB = "city", "country", "job title"
ROLES = (*DETAILS, CITY, COUNTRY, JOB)

_HEADINGS = {
    "email": r"\be ?mail( address)?$",
    "phone": vocabulary.PHONES,
    "first name": vocabulary.FIRST_NAMES,
    "last name": vocabulary.LAST_NAMES,
    "company": r"\b(company|employer|supplier|vendor)( name)?$",
    "full name": vocabulary.FULL_NAMES,
    "street address": r"\b(address|street)$",
    CITY: r"\b(city|town)$",
    COUNTRY: r"\bcountry$",
    JOB: r"\b(job title|occupation)$",
}


@cache
def role_by_name(name: str) -> str:
    """Empty if the name of a text column suggests none."""
    heading = Heading(name)
    is_a_person = heading.noun in vocabulary.PEOPLE or re.fullmatch("(?i)name", name.strip())
    said = (role for role, pattern in _HEADINGS.items() if heading.says(pattern))
    return next(said, "full name" if is_a_person else "")


@cache
def places() -> pd.DataFrame:
    """Real cities, each with its country."""
    from faker.providers import date_time, geo

    countries = {country.alpha_2_code: country.name for country in date_time.Provider.countries}
    pairs = [(city, countries[code]) for _, _, city, code, _ in geo.Provider.land_coords if code in countries]
    return pd.DataFrame(pairs, columns=[CITY, COUNTRY]).drop_duplicates(CITY)


def labels_of(role: str, is_worldwide: bool) -> pd.Series:
    """What a city, a country or a job is drawn from. Cities are in the United States, as the people are, by default."""
    if role == JOB:
        return pd.Series(faker_pool("job", DEFAULT_LOCALE))
    if role == COUNTRY or is_worldwide:
        return places()[role]
    return places()[CITY][places()[COUNTRY].str.startswith("United States")]
