"""First and last names of many countries, from Faker's lists."""

import functools
import importlib
from typing import Literal

LOCALES = (
    *("en_US", "en_GB", "en_IE", "en_IN", "en_NZ", "de_DE", "de_AT", "de_CH", "fr_FR", "fr_BE", "es_ES", "es_MX"),
    *("es_AR", "es_CO", "es_CL", "pt_BR", "pt_PT", "it_IT", "nl_NL", "sv_SE", "no_NO", "da_DK", "fi_FI", "pl_PL"),
    *("cs_CZ", "hu_HU", "ro_RO", "tr_TR", "id_ID", "el_GR", "ru_RU", "uk_UA", "zh_CN", "ja_JP", "ko_KR"),
)


@functools.cache
def known_names(part: Literal["first", "last"], locale: str | None = None, sex: str = "") -> frozenset[str]:
    """Of one locale or of all, and of both sexes unless `sex` is "male" or "female" and the locale tells them apart."""
    if locale is None:
        return frozenset().union(*(known_names(part, each, sex) for each in LOCALES))
    provider = importlib.import_module(f"faker.providers.person.{locale}").Provider
    lists = {
        title: names
        for title, names in vars(provider).items()
        if f"{part}_names" in title and isinstance(names, list | tuple | dict)
    }
    of_the_sex = [names for title, names in lists.items() if title.endswith(f"_{sex}")]
    return frozenset(name for names in of_the_sex or lists.values() for name in names)
