"""Column names and value shapes from many trades, on both sides of each line."""

import numpy as np
import pandas as pd
import pytest
from faker import Faker

import tabstudio as ts
from tabstudio.table.roles.guessing import guess_roles
from tests.shapes import FAMILY_NAMES, GIVEN_NAMES

ROWS = 600


def faked(provider, distinct=ROWS, locale="en_US", **how):
    def make(rng):
        faker = Faker(locale)
        faker.seed_instance(1)
        return [getattr(faker, provider)(**how) for _ in range(distinct)]

    return make


def coded(mask, distinct=ROWS):
    return faked("bothify", distinct, text=mask, letters="ABCDEFGHJKLMNPRSTUVWXYZ")


def serial(count, form="{}", start=1):
    return lambda rng: [form.format(n) for n in range(start, start + count)]


def among(words):
    return lambda rng: words.split("|")


def whole(low, high):
    return lambda rng: rng.integers(low, high, ROWS)


def tally(rng):
    return rng.geometric(0.35, ROWS)


def money(rng):
    return rng.lognormal(4, 1, ROWS).round(2)


def hexadecimal(distinct):
    return lambda rng: [rng.bytes(6).hex() for _ in range(distinct)]


def invented(form, distinct=200):
    pairs = [(first, last) for last in FAMILY_NAMES for first in GIVEN_NAMES]
    return lambda rng: [form(*pairs[n]) for n in rng.permutation(len(pairs))[:distinct]]


KEYS = [
    ("customer_id", serial(12)),
    ("CustomerID", serial(ROWS, start=17_000)),
    ("custno", coded("%####", 90)),
    ("Customer", coded("C-####", 40)),
    ("customer", serial(150)),
    ("client ref", coded("??###", 30)),
    ("Customer Code", coded("????", 60)),
    ("store_customer_key", coded("%######", 200)),
    ("users_id", serial(80)),
    ("user", invented(lambda first, last: f"{first[0]}{last}".lower(), 12)),
    ("username", faked("user_name")),
    ("User Name", faked("user_name", 50)),
    ("login", faked("user_name", 12)),
    ("created_by", faked("user_name", 15)),
    ("member", hexadecimal(12)),
    ("Membership No.", coded("%#####", 100)),
    ("loyalty card", coded("6###########", 120)),
    ("account", coded("%#######", 50)),
    ("acct_nbr", coded("0#########", 50)),
    ("account_to", coded("%#######")),
    ("from_account", faked("iban", 40)),
    ("counterparty", faked("iban", 40)),
    ("card", faked("credit_card_number", 30, card_type="visa16")),
    ("paid with", coded("**** **** **** ####", 30)),
    ("Order #", serial(200, start=5_001)),
    ("order_number", coded("SO-#####", 250)),
    ("InvoiceNo", serial(45, start=536_365)),
    ("transaction", faked("uuid4")),
    ("payment id", serial(300)),
    ("policy number", coded("%########", 70)),
    ("claim_no", coded("CL/####/##", 400)),
    ("loan", coded("%#######", 60)),
    ("patient_nbr", coded("%######", 100)),
    ("PATID", coded("P####", 100)),
    ("mrn", coded("%######", 100)),
    ("NHS number", coded("### ### ####", 100)),
    ("encounter", serial(ROWS, start=90_000)),
    ("subject", serial(24, "S{:02d}")),
    ("ssn", faked("ssn")),
    ("tax id", coded("##-#######", 200)),
    ("passport", coded("?########")),
    ("employee number", serial(35, start=101)),
    ("emp_no", serial(300, start=10_001)),
    ("SupportRepId", serial(3, start=3)),
    ("manager_id", serial(14, start=200)),
    ("badge", coded("B####", 45)),
    ("student id", coded("s%######", 150)),
    ("playerID", invented(lambda first, last: f"{last[:5]}{first[:2]}01".lower())),
    ("booking reference", coded("??????", 300)),
    ("Ticket", coded("?? #####", 450)),
    ("licence plate", coded("??-###-?", 80)),
    ("VIN", faked("vin", 90)),
    ("device_id", hexadecimal(25)),
    ("session", hexadecimal(220)),
    ("ip", faked("ipv4", 100)),
    ("source", faked("ipv4", 100)),
    ("mac_address", faked("mac_address", 40)),
    ("meter serial", coded("E%#######", 30)),
    ("tracking number", coded("1Z???###########")),
    ("household_key", serial(250)),
    ("Kundennummer", coded("%####", 80)),
    ("numero_cliente", coded("%####", 80)),
    ("id_commande", serial(200)),
    ("客户编号", coded("K#####", 80)),
    ("id", serial(ROWS)),
    ("xref", hexadecimal(40)),
    ("disp_id", serial(90)),
    ("page", invented(lambda first, last: f"https://example.org/u/{first}{last}".lower(), 30)),
    ("storenum", lambda rng: rng.permutation(5_000)[:ROWS] + 1),
    ("code", whole(0, 5_000)),
    ("tailnum", coded("N###??", 200)),
    ("Latitude", coded("52°##'##\"N", 40)),
]
PERSONAL = [
    ("Name", faked("name")),
    ("name", invented("{} {}".format)),
    ("Customer Name", invented("{} {}".format, 12)),
    ("Customer Name", faked("company", 80)),
    ("patient", faked("name", 90)),
    ("Salesperson", faked("name", 4)),
    ("approved by", faked("name", 7)),
    ("attending", faked("name", 20)),
    ("cardholder", invented(lambda first, last: f"{last}, {first}".upper())),
    ("first_name", faked("first_name")),
    ("nameLast", faked("last_name")),
    ("Surname", invented(lambda first, last: last)),
    ("LNAME", faked("last_name")),
    ("Vorname", faked("first_name", locale="de_DE")),
    ("Apellidos", faked("last_name", locale="es_ES")),
    ("nom du client", faked("name", locale="fr_FR")),
    ("姓名", faked("name", locale="zh_CN")),
    ("seen", faked("last_name", 30)),
    ("emergency contact", faked("name", 300)),
    ("email", faked("email")),
    ("reply to", faked("email", 10)),
    ("Phone", faked("phone_number")),
    ("mobile", coded("7%########")),
    ("Telefon", faked("phone_number", locale="de_DE")),
    ("contact", coded("(###) ###-####")),
    ("address", faked("address")),
    ("STREETADDR", faked("street_address")),
    ("Address Line 1", faked("street_address", locale="en_GB")),
    ("Straße", faked("street_address", locale="de_DE")),
]
PLAIN = [
    ("teamID", coded("???", 120)),
    ("lgID", among("AL|NL|AA|FL")),
    ("yearID", serial(140, start=1_871)),
    ("product_id", serial(250, start=1_000)),
    ("Product ID", coded("???-??-########", 480)),
    ("StockCode", coded("%####?", 300)),
    ("sku", coded("SKU-######", 150)),
    ("item number", coded("%#######", 90)),
    ("ticker", coded("????", 200)),
    ("ISIN", coded("US##########", 40)),
    ("branch", serial(30, "B{:02d}")),
    ("branch_id", serial(75)),
    ("store no", serial(45, start=1_001)),
    ("warehouse code", coded("WH-####", 12)),
    ("category_id", serial(60)),
    ("customer_type_id", serial(5)),
    ("campaign_id", coded("%######", 20)),
    ("flight number", coded("??####", 300)),
    ("route_id", serial(90)),
    ("icd10_code", coded("?##.#", 400)),
    ("course code", coded("CS####", 70)),
    ("zip", coded("0####", 250)),
    ("Postal Code", coded("%####", 500)),
    ("Agency Name", among("Morgan Stanley Trust|Water Board|Parks Department|Jordan Valley Police|Transit Authority")),
    ("City", faked("city")),
    ("birth city", faked("first_name", 200)),
    ("County", among("Jefferson|Franklin|Lincoln|Madison|Clay|Marion|Jackson|Warren|Wayne|Henry|Lee")),
    ("Product Name", faked("catch_phrase", 500)),
    ("product description", faked("sentence", 120, nb_words=12)),
    ("Company", faked("company", 400)),
    ("Station Name", faked("street_name", 300)),
    ("team name", among("Boston Red Sox|New York Yankees|Chicago Cubs|Houston Astros|San Diego Padres|Miami Marlins")),
    ("school name", invented("{} {} Academy".format)),
    ("Job Title", faked("job", 400)),
    ("name", lambda rng: [f"{make} model {n}" for make in ("ford", "fiat", "volvo") for n in range(150)]),
    ("Customer type", among("Member|Normal")),
    ("customer", among("Consumer|Corporate|Home Office")),
    ("member", among("0|1")),
    ("account", among("Checking|Savings|Credit")),
    ("account type", among("A1|A2|B1")),
    ("account balance", whole(1_000_000, 9_999_999)),
    ("card", among("visa|mastercard|amex")),
    ("payment", whole(100, 5_000)),
    ("loan", lambda rng: rng.integers(10_000, 99_000, ROWS) * 100),
    ("claim", money),
    ("tax", whole(0, 400)),
    ("trip", lambda rng: rng.lognormal(7, 1, ROWS).astype(int)),
    ("order status", among("open|sent|paid|void")),
    ("order_number", tally),
    ("number of accounts", tally),
    ("num_orders", whole(0, 300)),
    ("customers", whole(0, 900)),
    ("number_inpatient", tally),
    ("passenger_count", tally),
    ("line no", tally),
    ("education_num", serial(16)),
    ("patient age", whole(0, 99)),
    ("population", whole(10_000_000, 99_999_999)),
    ("paid", whole(0, 500)),
    ("email opened", among("yes|no")),
    ("phone type", among("mobile|landline|voip")),
    ("PhoneService", among("Yes|No")),
    ("address type", among("home address|work address|post box")),
    ("age band", among("[0-10)|[10-20)|[20-30)|[30-40)")),
    ("term", among("2019-2020|2020-2021|2021-2022|2022-2023")),
    ("complaint", among("The parcel came later than I was told|The parcel was damaged when it got here|None")),
    ("date of birth", faked("date")),
]
TEXTS = [
    ("comments", faked("sentence", nb_words=14)),
    ("Notes", faked("sentence", nb_words=4)),
    ("what happened", faked("paragraph")),
    ("diagnosis", faked("paragraph")),
    ("follow-up", among("none|sent|ring Ann on 555-201-0143|ring Bo on 555-201-0177")),
]
LOCATIONS = [
    ("Location", lambda rng: [f"({a:.6f}, {b:.6f})" for a, b in rng.uniform([40, -74], [41, -73], (ROWS, 2))]),
    ("geom", lambda rng: [f"POINT ({b:.5f} {a:.5f})" for a, b in rng.uniform([52, 4], [53, 5], (ROWS, 2))]),
]
BY_ROLE = {"key": KEYS, "personal": PERSONAL, "plain": PLAIN, "text": TEXTS, "location": LOCATIONS}


def guess_of(name, make):
    rng = np.random.default_rng(0)
    values = np.array(list(make(rng)), object)
    repeats = rng.choice(values, max(0, ROWS - len(values)))
    cells = pd.Series(rng.permutation(np.append(values, repeats))).astype(str)
    return guess_roles(ts.read(pd.DataFrame({name: cells})))[name]


@pytest.mark.parametrize(
    ("role", "name", "make"),
    [pytest.param(role, *case, id=f"{role} {case[0]}") for role, cases in BY_ROLE.items() for case in cases],
)
def test_a_role_follows_from_the_name_and_the_values(role, name, make):
    guess = guess_of(name, make)
    assert guess.role == role, guess.reason


def test_a_guess_is_unsure_where_neither_name_nor_values_settle_it():
    assert not guess_of("xref", hexadecimal(40)).is_sure
    assert guess_of("customer_id", serial(12)).is_sure


@pytest.mark.parametrize(
    ("names", "decimals", "role"),
    [
        (("Latitude", "Longitude"), 6, "location"),
        (("pickup_lat", "pickup_lng"), 4, "location"),
        (("startlat", "startlong"), 3, "location"),
        (("Y", "X"), 7, "location"),
        (("Latitude", "Longitude"), 2, "plain"),
        (("Latitude", "depth"), 6, "plain"),
        (("width", "length"), 6, "plain"),
    ],
)
def test_a_precise_latitude_and_longitude_are_a_location(names, decimals, role):
    points = np.random.default_rng(0).uniform([37.7, -122.5], [37.9, -122.3], (ROWS, 2)).round(decimals)
    assert {guess.role for guess in guess_roles(ts.read(pd.DataFrame(points, columns=names))).values()} == {role}


def test_the_analyst_has_the_last_word_and_a_kind_that_hides_values_is_one():
    frame = pd.DataFrame({"member": [f"M{n % 9}" for n in range(60)], "city": [f"Town {n % 9}" for n in range(60)]})
    table = ts.read(frame, columns={"member": {"role": "plain"}, "city": {"kind": "text"}})
    assert [guess.role for guess in guess_roles(table).values()] == ["plain", "text"]


@pytest.mark.parametrize(("role", "message"), [("secret", "plain, key, personal"), ("key", "leave the column out")])
def test_a_role_that_cannot_be_is_refused(role, message):
    with pytest.raises(ts.InputError, match=message):
        ts.read(pd.DataFrame({"day": ["2024-01-05", "2024-02-17", "2024-03-01"]}), columns={"day": {"role": role}})
