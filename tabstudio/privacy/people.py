"""Which columns describe one person, and how the table writes them."""

import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tabstudio.privacy.locales import DEFAULT_LOCALE, locale_in, locale_of, locales_in_script
from tabstudio.privacy.subjects import CROWD, identity_codes, personal_details
from tabstudio.table.roles import vocabulary
from tabstudio.table.roles.headings import Heading, unaccented
from tabstudio.table.roles.known_names import known_names
from tabstudio.table.roles.personal import NAME_PARTS
from tabstudio.table.table import Table

CALLING_CODE = r"^\+\d{1,3}(?=\D)|^\+\d\d"
_NAMES = (*NAME_PARTS, "name")
_ORDER = (*_NAMES, "company", "email", "phone", "address")
_NAME_FORMS = ("{first} {last}", "{last}, {first}", "{last} {first}", "{last}{first}", "{first} {middle} {last}")
_EMAIL_FORMS = (
    "{first}.{last}",
    "{first}_{last}",
    "{first}{last}",
    "{initial}.{last}",
    "{initial}{last}",
    "{last}.{first}",
)
_SEXES = {
    "male": r"m|male|man|men|boy|mr\.?|herr|mannlich|masculin[oe]?|homme|hombre|uomo|男",
    "female": r"f|w|female|wom[ae]n|girl|mrs\.?|ms\.?|miss|frau|weiblich|fem[ie]nin[oe]?|femme|mujer|donna|vrouw|女",
}
_ABOUT_A_NAME = frozenset({"first", "given", "fore", "middle", "last", "family", "sur", "name"})
_LOOKED_AT = 500  # rows


@dataclass(frozen=True)
class PersonalColumn:
    """One detail of a person."""

    column: str
    detail: str
    form: str = ""  # of a full name or an email, such as "{last}, {first}"; of a phone number, its first digits
    case: str = ""  # "upper" or "lower", if all real values are so


@dataclass(frozen=True)
class Person:
    """The columns that are made up together, and the drawn ones that they have to suit."""

    columns: tuple[PersonalColumn, ...]
    locale: str = DEFAULT_LOCALE
    sex: str | None = None  # a column
    sexes: dict[str, str] = field(default_factory=dict)  # "male" or "female", by its labels
    country: str | None = None  # a column
    locales: dict[str, str] = field(default_factory=dict)  # by its labels
    calling_codes: dict[str, str] = field(default_factory=dict)  # by its labels, and under "" for any other

    @property
    def names(self) -> list[str]:
        """Of its columns."""
        return [each.column for each in self.columns]

    @property
    def name_parts(self) -> tuple[str, ...]:
        """The columns of the first and the last name, if it has both."""
        by_detail = {each.detail: each.column for each in self.columns}
        parts = tuple(by_detail[part] for part in ("first name", "last name") if part in by_detail)
        return parts if len(parts) == 2 else ()


def find_people(table: Table) -> list[Person]:
    """Every personal column that holds a name or a contact belongs to one of them. The columns must have roles."""
    details = {name: detail for name, detail in personal_details(table).items() if detail}
    sample = table.sample(_LOOKED_AT)
    people: list[dict[str, str]] = []
    for name in sorted(details, key=lambda name: _ORDER.index(details[name])):
        owners = [person for person in people if _repeats_a_name(sample, name, person)]
        owners += [person for person in people if _may_belong(table, name, details, person)]
        if owners:
            owners[0][name] = details[name]
        else:
            people.append({name: details[name]})
    return [described(table, person) for person in people]


def _repeats_a_name(table: Table, name: str, person: dict[str, str]) -> bool:
    """Whether the column mostly holds one of the person's names, as a full name or an email does."""
    texts = table.texts(name).map(unaccented, na_action="ignore")
    for other in (other for other, detail in person.items() if detail in _NAMES):
        pairs = [(text, whole) for text, whole in zip(texts, table.rows[other]) if pd.notna(text) and pd.notna(whole)]
        words = ((text, re.findall(r"[^\W\d_]{3,}|[^\x00-\u024f]+", unaccented(whole))) for text, whole in pairs)
        if sum(any(word in text for word in each) for text, each in words) > len(pairs) / 2:
            return True
    return False


def _may_belong(table: Table, name: str, details: dict[str, str], person: dict[str, str]) -> bool:
    """Parts of names go by their headings, if there are several. A contact belongs to a person who has one each."""
    heading, others, detail = Heading(name), [Heading(other) for other in person], details[name]
    if any(heading.person and other.person not in ("", heading.person) for other in others):
        return False
    if detail in _NAMES:
        parts = [each for each in details.values() if each in NAME_PARTS]
        is_alike = len(set(parts)) == len(parts) or all(_whose(heading) == _whose(other) for other in others)
        return is_alike and detail != "name" and not {detail, "name"} & set(person.values())
    return go_together(identity_codes(table, list(person)), identity_codes(table, [name]))


def _whose(heading: Heading) -> set[str]:
    """Such as {"billing"}, for the first and the last name alike."""
    patterns = "|".join((vocabulary.FIRST_NAMES, vocabulary.MIDDLE_NAMES, vocabulary.LAST_NAMES))
    return set(re.sub(rf"(?:{patterns})\w*", " ", " ".join(heading.words)).split()) - _ABOUT_A_NAME


def is_determined(owners: np.ndarray, values: np.ndarray) -> bool:
    """Whether nearly every owner has one value. Both are codes, with -1 for a blank."""
    pairs = pd.DataFrame({"owner": owners, "value": values})[(owners >= 0) & (values >= 0)].drop_duplicates()
    return 0 < len(pairs) <= 1.05 * pairs["owner"].nunique()


def go_together(owners: np.ndarray, values: np.ndarray) -> bool:
    """Whether each owner has one value, and few share theirs."""
    both = (owners >= 0) & (values >= 0)
    return is_determined(owners, values) and len(pd.unique(values[both])) >= 0.6 * len(pd.unique(owners[both]))


def described(table: Table, details: dict[str, str]) -> Person:
    """The person whose `details` these columns hold, as the table writes them."""
    table = table.where(identity_codes(table, list(details)) >= 0)
    sample = table.sample(_LOOKED_AT)
    columns = tuple(_written(sample, name, details) for name in details)
    name_columns = [name for name, detail in details.items() if detail in _NAMES]
    in_words = name_columns or list(details)
    names = sample.text_rows()[in_words].fillna("").agg(" ".join, axis=1).astype("str")
    scripted = sample.texts(in_words[0]).dropna()
    owner = {Heading(name).person for name in details}
    sex, sexes = _sex_column(sample, table, names, owner) if name_columns else (None, {})
    country = next(iter(_plain_labels(table, vocabulary.COUNTRIES, owner)), None)
    in_script = locales_in_script(scripted)
    labels = table.rows[country].dropna().unique() if country else ()
    locales = {label: locale for label in labels if (locale := locale_in(label)) and locale in in_script}
    phones = [name for name, detail in details.items() if detail == "phone"]
    locale = locale_of(names if scripted.str.contains(r"\p{Latin}").any() else scripted, table.names)
    return Person(columns, locale, sex, sexes, country, locales, _calling_codes(table, phones, country))


def _written(table: Table, name: str, details: dict[str, str]) -> PersonalColumn:
    texts, detail = table.texts(name).dropna(), details[name]
    form = ""
    if detail == "name":
        form = _best_form(table, name, details, _NAME_FORMS) or _name_form(texts)
    elif detail == "email":
        form = _best_form(table, name, details, _EMAIL_FORMS) or _EMAIL_FORMS[0]
    elif detail == "phone":
        form = _dialled_first(texts[~texts.str.startswith("+")].str.lstrip("("))
    cases = (case for case in ("upper", "lower") if getattr(texts.str, f"is{case}")().mean() > 0.9)
    return PersonalColumn(name, detail, form, next(cases, ""))


def _dialled_first(numbers: pd.Series) -> str:
    """Up to two digits that nearly all start with, such as the 07 of a mobile."""
    starts = (numbers.str[:count].value_counts(normalize=True) for count in (2, 1))
    shared = (shares.index[0] for shares in starts if numbers.nunique() > CROWD and shares.iloc[0] > 0.9)
    return next((start for start in shared if start.isdigit()), "")


def _best_form(table: Table, name: str, details: dict[str, str], forms: tuple[str, ...]) -> str | None:
    """The form in which most values of the column start with the person's first and last name."""
    parts = {
        detail.split()[0]: table.rows[other].fillna("") for other, detail in details.items() if detail in NAME_PARTS
    }
    if not {"first", "last"} <= parts.keys():
        return None
    rows = pd.DataFrame({"middle": "", "initial": parts["first"].str[:1]} | parts).to_dict("records")
    texts = [unaccented(text) for text in table.rows[name].fillna("")]

    def matches(form: str) -> int:
        return sum(text.startswith(unaccented(form.format_map(row))) for text, row in zip(texts, rows))

    best = max(forms, key=matches)
    return best if matches(best) > len(rows) / 4 else None


def _name_form(names: pd.Series) -> str:
    if names.str.contains(r"[\p{Han}\p{Hangul}]").mean() > 0.5:
        return "{last} {first}" if names.str.contains(" ").mean() > 0.5 else "{last}{first}"
    return "{last}, {first}" if names.str.contains(",").mean() > 0.5 else "{first} {last}"


def _plain_labels(table: Table, pattern: str, owner: set[str]) -> list[str]:
    """The columns whose heading matches and is about no other person, those that name the owner first."""
    headings = [Heading(column.name) for column in table.columns if column.role == "plain" and not column.is_time]
    own = [each for each in headings if each.says(pattern) and (each.person in {"", *owner} or owner == {""})]
    return [each.name for each in sorted(own, key=lambda each: each.person not in owner)]


def _sex_column(sample: Table, table: Table, names: pd.Series, owner: set[str]) -> tuple[str | None, dict[str, str]]:
    """A label is known by the real first names that it goes with, which serves for 1 and 2 as well, or by its word."""
    only = {
        sex: known_names("first", None, sex) - known_names("first", None, other)
        for sex, other in (("male", "female"), ("female", "male"))
    }
    words = [set(name.title().replace(",", " ").split()) for name in names]
    votes = pd.DataFrame({sex: [not pool.isdisjoint(each) for each in words] for sex, pool in only.items()})
    for name in _plain_labels(table, vocabulary.SEXES, owner):
        labels = table.texts(name).dropna().unique()
        if len(labels) > 12:
            continue
        sexes = {
            label: sex for label in labels for sex, said in _SEXES.items() if re.fullmatch(said, unaccented(label))
        }
        for label, counts in votes.groupby(sample.texts(name)).sum().iterrows():
            if counts.max() >= 5 and counts.max() > 4 * counts.min():
                sexes[str(label)] = str(counts.idxmax())
        if len(set(sexes.values())) == 2 or (sexes and len(labels) == 1):
            return name, sexes
    return None, {}


def _calling_codes(table: Table, phones: list[str], country: str | None) -> dict[str, str]:
    codes = table.texts(phones[0]).astype(object).str.extract(f"({CALLING_CODE})")[0].dropna() if phones else ()
    if not len(codes):
        return {}
    assert isinstance(codes, pd.Series)
    by_country = codes.groupby(table.texts(country)).agg(lambda each: each.mode()[0]).to_dict() if country else {}
    return {"": codes.mode()[0]} | by_country
