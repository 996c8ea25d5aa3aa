"""The country or language in which made-up people are named."""

import functools
import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from tabstudio.table.roles.headings import Heading, unaccented
from tabstudio.table.roles.known_names import LOCALES, known_names

DEFAULT_LOCALE = "en_US"
_SCRIPTS = {
    r"\p{Hiragana}|\p{Katakana}|\p{Han} ": ("ja_JP",),
    r"\p{Han}": ("zh_CN", "ja_JP"),
    r"\p{Hangul}": ("ko_KR",),
    r"\p{Cyrillic}": ("ru_RU", "uk_UA"),
    r"\p{Greek}": ("el_GR",),
}
_LATIN = tuple(locale for locale in LOCALES if all(locale not in locales for locales in _SCRIPTS.values()))
_HEADINGS = {
    "de_DE": r"vor ?name|nach ?name|strasse|kunde",
    "fr_FR": r"prenom|courriel|\bnom\b",
    "es_ES": r"nombre|apellido|direccion|correo",
    "it_IT": r"cog ?nome|indirizzo",
    "pt_BR": r"sobre ?nome|endereco",
    "nl_NL": r"naam|straat",
    "pl_PL": r"imie|nazwisko",
}
# Countries by the names that they give themselves, and those that Faker has no people for.
_OTHER_COUNTRY_NAMES = {
    "en_US": "united states of america|u.s.|u.s.a.|america|canada|ca|can",
    "en_GB": "uk|united kingdom|great britain|england|scotland|wales|australia|au|aus",
    "en_IE": "ireland|eire",
    "de_DE": "deutschland",
    "de_AT": "osterreich",
    "de_CH": "schweiz|suisse",
    "fr_BE": "belgique|belgie",
    "es_ES": "espana",
    "es_MX": "peru|venezuela|ecuador|guatemala|cuba|honduras|nicaragua|el salvador|panama|dominican republic",
    "pt_BR": "brasil",
    "it_IT": "italia",
    "nl_NL": "netherlands|the netherlands|nederland|holland",
    "sv_SE": "sverige",
    "no_NO": "norge",
    "da_DK": "danmark",
    "pl_PL": "polska",
    "cs_CZ": "czechia",
    "tr_TR": "turkiye",
    "zh_CN": "china|中国",
    "ru_RU": "russia|россия",
}
_CLEAR_LEAD = 0.25  # in the shares of known first and last names, added up


@functools.cache
def faker_pool(provider: str, locale: str, draws: int = 400) -> np.ndarray:
    """Values of one of Faker's providers, the same in every run."""
    from faker import Faker

    faker = Faker(locale, use_weighting=False)
    faker.seed_instance(0)
    return np.array(sorted({getattr(faker, provider)().strip() for _ in range(draws)}), object)


def locales_in_script(names: pd.Series) -> tuple[str, ...]:
    """Those that write names in the same letters as these. The first is the one to fall back on."""
    fitting = (locales for script, locales in _SCRIPTS.items() if names.str.contains(script).mean() > 0.5)
    return next(fitting, _LATIN)


def locale_of(names: pd.Series, column_names: Iterable[str]) -> str:
    """By whose first and last names are among `names`, or else by the language of the columns' names."""
    locales = locales_in_script(names)
    words = [set(re.findall(r"[^\W\d_]+", name.title())) for name in names]

    def known_share(locale: str) -> float:
        pools = known_names("first", locale), known_names("last", locale)
        return sum(not pool.isdisjoint(each) for pool in pools for each in words) / max(len(words), 1)

    headings = [Heading(name) for name in column_names]
    spoken = (locale for locale, words in _HEADINGS.items() if any(heading.says(words) for heading in headings))
    usual = next((locale for locale in spoken if locale in locales), locales[0])
    best = max(locales, key=known_share)
    return best if known_share(best) > known_share(usual) + _CLEAR_LEAD else usual


def locale_in(country: str) -> str | None:
    """For a country's name or ISO code."""
    return _locales_by_country().get(unaccented(country).strip())


@functools.cache
def _locales_by_country() -> dict[str, str]:
    from faker.providers.date_time import Provider

    by_code = {locale[-2:]: locale for locale in LOCALES}
    found = {name: locale for locale, names in _OTHER_COUNTRY_NAMES.items() for name in names.split("|")}
    for country in Provider.countries:
        if country.alpha_2_code in by_code:
            names = (country.name, country.alpha_2_code, country.alpha_3_code)
            found |= dict.fromkeys(map(unaccented, names), by_code[country.alpha_2_code])
    return found
