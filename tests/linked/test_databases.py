"""Linked tables in, linked tables out."""

import functools

import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.linked.databases import draw_database, fit_database
from tabstudio.table.database import Database
from tests.histories import prices
from tests.shapes import FAMILY_NAMES, GIVEN_NAMES, days


def company():
    rng = np.random.default_rng(0)
    tracks = pd.DataFrame({"track_id": range(1, 41), "price": rng.choice([0.99, 1.49, 1.99], 40)})
    staff = pd.DataFrame({"employee_id": range(501, 541), "age": rng.integers(20, 65, 40)})
    staff["manager_id"] = pd.array([None, *(501 + rng.integers(0, n // 3 + 1) for n in range(1, 40))], "Int64")
    accounts = pd.DataFrame({"account_id": range(7_001, 7_201), "opened": days(rng.integers(0, 700, 200))})
    accounts["region"] = rng.choice(["north", "south", "east", "west"], 200)
    held = np.append(np.arange(200), rng.choice(200, 70, replace=False))
    clients = pd.DataFrame({"client_id": range(30_001, 30_271), "home": accounts["region"].to_numpy()[held]})
    holders = pd.DataFrame({"holder_id": range(90_001, 90_271), "account_id": 7_001 + held})
    holders = holders.assign(client_id=clients["client_id"], standing=["owner"] * 200 + ["user"] * 70)
    cards = pd.DataFrame({"card_id": range(60_001, 60_091), "holder_id": 90_001 + rng.choice(200, 90, replace=False)})
    borrowers = rng.choice(200, 80, replace=False)
    loans = pd.DataFrame({"loan_id": range(80_001, 80_081), "account_id": 7_001 + borrowers})
    loans["started"] = accounts["opened"].to_numpy()[borrowers] + rng.integers(1, 200, 80).astype("timedelta64[D]")
    payer = rng.integers(0, 150, 300)
    invoices = pd.DataFrame({"invoice_id": range(10_001, 10_301), "account_id": 7_001 + payer})
    invoices["bill_region"] = accounts["region"].to_numpy()[payer]
    invoices["employee_id"] = pd.array(501 + rng.integers(0, 40, 300), "Int64")
    invoices.loc[::4, "employee_id"] = None
    chosen = [(n, track) for n in range(300) for track in rng.choice(40, rng.integers(1, 5), replace=False)]
    lines = pd.DataFrame(np.add(chosen, [10_001, 1]), columns=["invoice_id", "track_id"])
    lines = lines.assign(price=tracks["price"].to_numpy()[lines["track_id"] - 1], units=rng.integers(1, 4, len(lines)))
    invoices["total"] = (lines["price"] * lines["units"]).groupby(lines["invoice_id"]).sum().round(2).to_numpy()
    names = ["tracks", "employees", "accounts", "clients", "holders", "cards", "loans", "invoices", "lines"]
    return dict(zip(names, [tracks, staff, accounts, clients, holders, cards, loans, invoices, lines]))


def database_of(frames):
    return Database({name: ts.read(frame) for name, frame in frames.items()})


def synthetic(fit, scale=1.0):
    """With no orphan, repeated key or broken rule."""
    drawn = draw_database(fit, ts.Drawing(), scale=scale)
    assert [each.rule for validation in drawn.validations.values() for each in validation.of_rules if each.left] == []
    return {name: table.rows for name, table in drawn.tables.items()}


@functools.cache
def fitted(engine):
    database = database_of(company())
    return database, fit_database(database, ts.find_links(database), ts.Fitting(engine=engine))


@pytest.fixture(scope="module", params=["trees", "copula"])
def fake(request):
    return synthetic(fitted(request.param)[1])


def test_subjects_are_new_and_lookups_stay(fake):
    real = {name: table.rows for name, table in fitted("copula")[0].tables.items()}
    assert fake["tracks"].equals(real["tracks"])
    assert not fake["accounts"]["account_id"].isin(real["accounts"]["account_id"]).any()
    for name, rows in real.items():
        assert list(fake[name]) == list(rows) and len(fake[name]) == pytest.approx(len(rows), rel=0.25)
    assert 0.1 < (~fake["accounts"]["account_id"].isin(fake["invoices"]["account_id"])).mean() < 0.6


def test_a_total_is_the_sum_of_lines_that_have_their_tracks_prices(fake):
    lines = fake["lines"].merge(fake["tracks"], on="track_id", suffixes=("", " listed"))
    sums = (lines["price"] * lines["units"]).groupby(lines["invoice_id"]).sum()
    assert lines["price"].equals(lines["price listed"]) and not lines.duplicated(["invoice_id", "track_id"]).any()
    assert np.allclose(fake["invoices"]["invoice_id"].map(sums), fake["invoices"]["total"])


def test_what_a_row_owes_to_its_parent(fake):
    loans, invoices = (fake[name].merge(fake["accounts"]) for name in ("loans", "invoices"))
    assert (loans["started"] > loans["opened"]).all() and loans["account_id"].is_unique
    assert invoices["bill_region"].equals(invoices["region"])


def test_an_account_has_one_owner_and_only_owners_hold_cards(fake):
    holders = fake["holders"]
    assert sorted(holders.loc[holders["standing"] == "owner", "account_id"]) == sorted(fake["accounts"]["account_id"])
    assert set(fake["cards"].merge(holders)["standing"]) == {"owner"}
    assert sorted(holders["client_id"]) == sorted(fake["clients"]["client_id"])


def test_a_table_points_to_itself_without_a_cycle(fake):
    managers = fake["employees"].set_index("employee_id")["manager_id"]
    above = managers
    for _ in range(len(managers)):
        above = above.map(managers)
    assert above.isna().all() and managers.notna().mean() > 0.8


def test_a_second_parent_may_be_blank(fake):
    sellers = fake["invoices"]["employee_id"]
    assert sellers.isna().mean() == pytest.approx(0.25, abs=0.08) and sellers.nunique() > 30


def test_scale_multiplies_the_subjects():
    fake = synthetic(fitted("copula")[1], scale=3)
    assert (len(fake["accounts"]), len(fake["employees"]), len(fake["tracks"])) == (600, 120, 40)


def test_held_out_rows_are_whole_subjects():
    database, fit = fitted("copula")
    held_out = fit_database(database, fit.links, ts.Fitting(engine="copula"), hold_out=True).held_out
    unseen = database.tables["accounts"].rows["account_id"][held_out["accounts"]]
    assert len(unseen) == 40
    assert np.flatnonzero(database.tables["invoices"].rows["account_id"].isin(unseen)).tolist() == held_out["invoices"]


def test_keys_of_several_columns_that_share_one():
    rng = np.random.default_rng(0)
    customers = pd.DataFrame({"tenant_id": np.repeat(np.arange(1, 41), 5), "customer_id": np.tile(np.arange(1, 6), 40)})
    orders = customers.sample(500, replace=True, random_state=0, ignore_index=True)
    orders.insert(1, "order_id", orders.groupby("tenant_id").cumcount() + 1)
    tenants = pd.DataFrame({"tenant_id": np.arange(1, 41), "rent": rng.integers(300, 900, 40)})
    frames = {"tenants": tenants, "customers": customers.assign(age=rng.integers(18, 80, 200)), "orders": orders}
    database = database_of(frames)
    fake = synthetic(fit_database(database, ts.find_links(database), ts.Fitting(engine="copula")))
    fake = {name: rows.astype(str) for name, rows in fake.items()}
    assert len(fake["orders"].merge(fake["customers"]).merge(fake["tenants"])) == len(fake["orders"]) > 400
    assert not fake["orders"].duplicated(["tenant_id", "order_id"]).any()


def test_a_second_parent_is_matched_by_what_the_row_looks_like_and_never_twice():
    rng = np.random.default_rng(0)
    students = pd.DataFrame({"student_id": range(1_001, 1_201), "level": rng.choice(["low", "mid", "top"], 200)})
    teachers = pd.DataFrame({"teacher_id": range(71, 131), "level": np.tile(["low", "mid", "top"], 20)})
    lessons = students.merge(teachers).sample(500, random_state=0).drop(columns="level")
    database = database_of({"students": students, "teachers": teachers, "lessons": lessons})
    fake = synthetic(fit_database(database, ts.find_links(database), ts.Fitting()))
    lessons = fake["lessons"].merge(fake["students"]).merge(fake["teachers"], on="teacher_id")
    assert (lessons["level_x"] == lessons["level_y"]).mean() > 0.9
    assert not lessons.duplicated(["student_id", "teacher_id"]).any()


def test_rows_without_a_parent_orphans_and_tiny_tables():
    frames = {name: rows for name, rows in company().items() if name in ("accounts", "invoices", "loans")}
    invoices = frames["invoices"].drop(columns=["employee_id", "bill_region"]).astype({"account_id": "Int64"})
    invoices.loc[::10, "account_id"], invoices.loc[1:3, "account_id"] = None, 9_999
    database = database_of(frames | {"invoices": invoices, "loans": frames["loans"].head(1)})
    fake = synthetic(fit_database(database, ts.find_links(database), ts.Fitting()))
    assert fake["invoices"]["account_id"].isna().sum() == 30
    assert fake["invoices"]["account_id"].dropna().isin(fake["accounts"]["account_id"]).all()


def test_firms_that_are_subjects_get_new_names():
    frames = {name: rows for name, rows in company().items() if name in ("accounts", "loans")}
    frames["accounts"]["company name"] = [f"{a} {b} Ltd" for a in FAMILY_NAMES[:20] for b in GIVEN_NAMES[:10]]
    database = database_of(frames)
    fake = synthetic(fit_database(database, ts.find_links(database), ts.Fitting(engine="copula")))
    assert not fake["accounts"]["company name"].isin(frames["accounts"]["company name"]).any()


def test_a_table_of_series_beside_a_lookup_is_drawn_as_series():
    tickers = pd.DataFrame({"ticker": ["ALFA", "BRAV", "CHAR"], "sector": ["food", "oil", "food"]})
    database = database_of({"tickers": tickers, "prices": prices(80)})
    fake = synthetic(fit_database(database, ts.find_links(database), ts.Fitting(engine="copula")))
    assert fake["prices"].groupby("ticker")["date"].nunique().tolist() == [80] * 3
