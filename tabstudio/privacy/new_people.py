"""Made-up people. All the details of one come from the same first and last name."""

from collections.abc import Mapping
from string import Formatter

import numpy as np
import pandas as pd

from tabstudio.privacy.hashing import HashSet, value_hashes
from tabstudio.privacy.locales import faker_pool
from tabstudio.privacy.made_up import NewValues
from tabstudio.privacy.people import CALLING_CODE, Person, PersonalColumn
from tabstudio.privacy.policy import hashes_key
from tabstudio.table.roles.known_names import known_names
from tabstudio.table.roles.personal import NAME_PARTS
from tabstudio.table.table import Table

EMAIL_DOMAIN = "example.org"  # reserved, so that no mail reaches anyone
_SMALLEST_POOL = 30
_PLAIN_ATTEMPTS = 6  # after which names are double-barrelled, and after as many again, numbered


class NewPeople:
    """One person's columns for a whole synthetic table. No value is a real one, but for a common first or last name."""

    def __init__(
        self,
        person: Person,
        real: Mapping[str, np.ndarray],
        common: Mapping[str, list[str]],
        unique: set[str],
        phones: Mapping[str, NewValues],
        rng: np.random.Generator,
    ) -> None:
        """`real` has the hashes of a fit, and `common` the parts of names that they leave out."""
        self.person, self.unique, self.phones, self.rng = person, unique, phones, rng
        self._taken = {name: HashSet(real[hashes_key(name)]) for name in person.names}
        self._real_pairs = HashSet(real.get(hashes_key(*person.name_parts)))
        self._common = {name for column in person.names for name in map(str.lower, common.get(column, ()))}
        self._pools: dict[tuple[str, str, str], np.ndarray] = {}
        self._made = 0

    def take(self, rows: Table) -> pd.DataFrame:
        """A person for each row, to suit its sex and its country."""
        person = self.person
        traits = pd.DataFrame({"locale": person.locale, "sex": "", "country": ""}, rows.rows.index)
        if person.sex:
            traits["sex"] = rows.texts(person.sex).map(person.sexes).fillna("")
        if person.country:
            traits["country"] = rows.texts(person.country).fillna("")
            traits["locale"] = traits["country"].map(person.locales).astype("str").fillna(person.locale)
        kept = [pd.DataFrame(columns=person.names, dtype="str")]
        while len(traits):
            people = self._candidates(traits, attempt=len(kept))
            is_new = self._are_new(people)
            kept.append(people[is_new])
            traits = traits[~is_new]
        return pd.concat(kept).sort_index()

    def _are_new(self, people: pd.DataFrame) -> np.ndarray:
        hashes = {name: value_hashes(people[name]) for name in people}
        is_new = ~np.any([self._taken[name].has(hashes[name]) for name in people], 0)
        if self.person.name_parts:
            first, last = self.person.name_parts
            is_new &= ~self._real_pairs.has(value_hashes(people[first] + " " + people[last]))
        for name in self.unique:
            is_new &= ~pd.Series(hashes[name]).duplicated().to_numpy()
        for name in self.unique:
            self._taken[name].add(hashes[name][is_new])
        return is_new

    def _candidates(self, traits: pd.DataFrame, attempt: int) -> pd.DataFrame:
        names = pd.DataFrame({part: self._names(part, traits) for part in ("first", "middle", "last")})
        serials = pd.Series(self._made + 1 + np.arange(len(traits)), traits.index).astype("str")
        self._made += len(traits)
        if attempt > _PLAIN_ATTEMPTS:
            names = pd.DataFrame({part: names[part] + "-" + self._names(part, traits) for part in names})
        people = {}
        for column in self.person.columns:
            values = self._detail(column, names, traits, serials)
            if attempt > 2 * _PLAIN_ATTEMPTS and column.detail not in ("email", "phone"):
                values = values + " " + serials
            people[column.column] = getattr(values.str, column.case)() if column.case else values
        return pd.DataFrame(people)

    def _detail(
        self, column: PersonalColumn, names: pd.DataFrame, traits: pd.DataFrame, serials: pd.Series
    ) -> pd.Series:
        match column.detail:
            case "name":
                return _filled(column.form, names)
            case "email":
                in_ascii = names.apply(_in_ascii)
                mailboxes = _filled(column.form, in_ascii.assign(initial=in_ascii["first"].str[:1]))
                return mailboxes + serials + f"@{EMAIL_DOMAIN}"
            case "phone":
                return self._phones(column, traits["country"])
            case "address":
                return pd.concat(self._streets(str(locale), rows.index) for locale, rows in traits.groupby("locale"))
            case "company":
                pools = ((faker_pool("company", str(locale), 4_000), rows) for locale, rows in traits.groupby("locale"))
                return pd.concat(self._picked(pool, rows.index) for pool, rows in pools)
        return names[column.detail.removesuffix(" name")]

    def _names(self, part: str, traits: pd.DataFrame) -> pd.Series:
        groups = traits.groupby(["locale", "sex"])
        return pd.concat(self._picked(self._pool(part, *key), rows.index) for key, rows in groups)

    def _pool(self, part: str, locale: str, sex: str) -> np.ndarray:
        """Without the names that the real table has, unless that leaves too few."""
        if (part, locale, sex) not in self._pools:
            names = pd.Series(sorted(known_names("last" if part == "last" else "first", locale, sex)), dtype="str")
            parts = [column.column for column in self.person.columns if column.detail in NAME_PARTS]
            is_rare = np.any([np.zeros(len(names), bool), *(self._taken[c].has(value_hashes(names)) for c in parts)], 0)
            pool = names[~is_rare & ~names.str.lower().isin(self._common)]
            if len(pool) < _SMALLEST_POOL:
                pool = names if is_rare.all() else names[~is_rare]
            self._pools[part, locale, sex] = pool.to_numpy()
        return self._pools[part, locale, sex]

    def _picked(self, pool: np.ndarray, index: pd.Index) -> pd.Series:
        return pd.Series(pool[self.rng.integers(len(pool), size=len(index))], index, dtype="str")

    def _streets(self, locale: str, index: pd.Index) -> pd.Series:
        streets = self._picked(faker_pool("street_name", locale), index)
        is_number_first = locale.startswith(("en", "fr_FR"))
        numbers = pd.Series(self.rng.integers(1, 9_999 if locale == "en_US" else 200, len(index)), index).astype("str")
        return numbers + " " + streets if is_number_first else streets + " " + numbers

    def _phones(self, column: PersonalColumn, countries: pd.Series) -> pd.Series:
        """In the real shapes, with the calling code of each row's country."""
        numbers = self.phones[column.column].take(len(countries)).set_axis(countries.index).astype(object)
        if column.form:
            numbers = numbers.str.replace(rf"^(\(?)\d{{{len(column.form)}}}", rf"\g<1>{column.form}", regex=True)
        if codes := self.person.calling_codes:
            dialled = countries.map(codes).fillna(codes[""]) + numbers.str.replace(CALLING_CODE, "", regex=True)
            numbers = dialled.where(numbers.str.startswith("+"), numbers)
        return numbers.astype("str")


def _filled(form: str, names: pd.DataFrame) -> pd.Series:
    """`form.format`, for every row at once."""
    texts = pd.Series("", names.index, dtype="str")
    for literal, part, _, _ in Formatter().parse(form):
        texts = texts + literal + (names[part] if part else "")
    return texts


def _in_ascii(names: pd.Series) -> pd.Series:
    from faker.decode import unidecode

    spellings = {name: unidecode(name).lower() for name in names.unique()}
    return names.map(spellings).astype("str").str.replace(r"[^a-z-]", "", regex=True)
