import numpy as np
import pandas as pd
import pytest
from faker import Faker

from tabstudio.table.roles.known_names import known_names
from tests import shapes


def people(locale, count=300):
    faker = Faker(locale)
    faker.seed_instance(3)
    sexes = np.resize(["female", "male"], count)
    first = [getattr(faker, f"first_name_{sex}")() for sex in sexes]
    return pd.DataFrame({"first name": first, "last name": [faker.last_name() for _ in sexes], "sex": sexes})


def test_all_details_of_a_person_agree(synthetic):
    real = shapes.columns_of_one_person(np.random.default_rng(0), 300)
    fake = synthetic(real)
    assert (fake["name"] == fake["given name"] + " " + fake["family name"]).all()
    mailboxes = fake["e-mail"].str.replace(r"\d+@example\.org", "", regex=True)
    assert (mailboxes == fake["name"].str.lower().str.replace(" ", "_")).all() and fake["e-mail"].is_unique
    assert not fake["family name"].isin(real["family name"]).any()
    assert set(fake["club name"]) == set(real["club name"])


@pytest.mark.parametrize("names", [("Vorname", "Nachname"), ("prénom", "nom de famille"), ("FNAME", "Surname")])
def test_an_email_has_both_names_under_any_headings(synthetic, names):
    real = people("en_US").set_axis([*names, "sex"], axis=1)
    fake = synthetic(real.assign(mail=real[names[0]] + "." + real[names[1]] + "@firm.test", age=np.arange(300) % 60))
    assert (
        fake["mail"]
        .str.replace(r"\d+@.*", "", regex=True)
        .eq((fake[names[0]] + "." + fake[names[1]]).str.lower())
        .all()
    )


@pytest.mark.parametrize("labels", [("female", "male"), ("2", "1"), ("W", "M")])
def test_a_first_name_suits_the_sex(synthetic, labels):
    real = people("en_US").replace({"sex": dict(zip(("female", "male"), labels))}).assign(age=np.arange(300) % 60)
    fake = synthetic(real)
    for sex, label in zip(("female", "male"), labels):
        assert set(fake["first name"][fake["sex"] == label]) <= known_names("first", "en_US", sex)


@pytest.mark.parametrize("locale", ["de_DE", "it_IT", "zh_CN", "ru_RU"])
def test_names_follow_the_language_of_the_real_ones(synthetic, locale):
    fake = synthetic(people(locale).assign(age=np.arange(300) % 60))
    assert fake["last name"].isin(known_names("last", locale)).all()


def test_names_and_calling_codes_follow_each_row_s_country(synthetic):
    real = shapes.people(np.random.default_rng(0), 300).assign(country=["Italy", "SE", "Brasil"] * 100)
    codes = {"Italy": "+39 ", "SE": "+46 ", "Brasil": "+55 "}
    real["phone"] = real["country"].map(codes) + pd.Series(range(10**7, 10**7 + 300)).astype(str)
    for country, rows in synthetic(real.assign(age=np.arange(300) % 60)).groupby("country"):
        locale = {"Italy": "it_IT", "SE": "sv_SE", "Brasil": "pt_BR"}[country]
        assert rows["family name"].isin(known_names("last", locale)).all()
        assert rows["phone"].str.startswith(codes[country]).all() and not rows["phone"].isin(real["phone"]).any()


def test_a_customer_keeps_their_name_and_a_manager_is_someone_else(synthetic):
    rng = np.random.default_rng(0)
    customers = people("en_US", 80).assign(customer_id=np.arange(7_000, 7_080))
    real = shapes.look_up(customers, rng, 600).assign(spent=rng.integers(1, 90, 600))
    real["manager"] = rng.choice(["OKAFOR, GRACE", "LIND, PETER", "MORA, ANA"], 600)
    fake = synthetic(real)
    assert fake.groupby("customer_id")[["first name", "last name", "sex"]].nunique().eq(1).all(axis=None)
    assert fake["manager"].str.fullmatch("[A-Z]+, [A-Z]+").all() and fake["manager"].nunique() < 6


def test_no_real_person_is_made_up_where_the_real_ones_use_up_the_names(synthetic):
    first, last = sorted(known_names("first", "en_US")), sorted(known_names("last", "en_US"))
    rng = np.random.default_rng(0)
    real = pd.DataFrame({"first name": rng.choice(first, 12_000), "last name": rng.choice(last, 12_000)})
    fake = synthetic(real.assign(age=rng.integers(18, 80, 12_000)), rows=3_000)
    assert fake.merge(real).empty and fake["last name"].str.isalpha().all()
