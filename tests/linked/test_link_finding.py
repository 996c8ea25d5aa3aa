from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.linked.link_finding import check_links, find_links, search_links
from tabstudio.table.database import Database, Link, Links

NAMES = ["Anna Smith", "John Miller", "Maria Garcia", "Peter Brown", "Laura Jones", "David Clark"]


def database(**frames):
    def typed(frame):
        frame = pd.DataFrame(frame).convert_dtypes()
        kinds = {"i": "whole number", "f": "number", "M": "date"}
        columns = tuple(ts.Column(name, kinds.get(frame[name].dtype.kind, "label")) for name in frame)
        return ts.Table(frame.astype({c.name: "str" for c in columns if not c.is_ordered}), columns)

    return Database({name: typed(frame) for name, frame in frames.items()})


def count(last, first=1):
    return np.arange(first, last + 1)


def pick(values, rows, seed=0):
    return np.random.default_rng(seed).choice(values, rows)


def found(**frames):
    return {str(link) for link in find_links(database(**frames)).links}


@pytest.mark.parametrize(
    ("table", "key", "column"),
    [
        ("customers", "id", "customer_id"),
        ("Customer", "CustomerID", "CustomerID"),
        ("tblCustomers", "ID", "fkCustomer"),
        ("dim_customer", "customer_key", "cust_key"),
        ("categories", "id", "categoryid"),
        ("addresses", "id", "billing_address_id"),
        ("warehouses", "id", "warehouse"),
        ("departments", "id", "dept_no"),
        ("widgets", "id", "widgetid"),
        ("people", "id", "person_id"),
        ("users", "id", "created_by"),
        ("Shippers", "ShipperID", "ShipVia"),
        ("kunden", "id", "kunde_id"),
        ("clientes", "id", "id_cliente"),
        ("people", "pid", "pid"),
        ("клиенты", "код_клиента", "код_клиента"),
        ("users", "id", "user_a"),
        ("master", "player_id", "playerID"),
    ],
)
def test_a_name_leads_to_its_table_among_others_that_count_from_one(table, key, column):
    frames = {
        table: {key: count(30)},
        "colours": {"id": count(30)},
        "log": {"id": count(90), column: pick(count(30), 90)},
    }
    assert found(**frames) == {f"log ({column}) → {table} ({key})"}


def test_columns_that_merely_count_from_one_are_no_link():
    assert not found(
        products={"id": count(50), "row_no": count(50), "rank": count(50)[::-1]},
        orders={"id": count(200)},
        customers={"id": count(60)},
        menus={
            "id": count(9),
            "order": count(9)[::-1],
            "sort_order": pick(count(99), 9),
            "driver_id": pick(count(9), 9),
        },
        rooms={"id": count(9), "row_no": count(9)},
        hotels={"id": count(40), "row_no": count(40), "rank": count(40), "rooms": pick(count(9), 40)},
        sales={
            "id": count(400),
            "store_id": pick(count(50), 400),
            "quantity": pick(count(9), 400),
            "product_count": pick(count(5), 400),
        },
    )


def test_values_that_chance_would_not_explain_need_no_name():
    codes, numbers = ["AMS", "BER", "CDG", "LHR", "MAD"], np.unique(pick(count(90_000, 10_000), 40))
    assert found(
        airports={"faa": codes},
        planes={"id": numbers},
        flights={"origin": pick(codes, 99), "dest": pick(codes, 99, 1), "x": pick(numbers, 99)},
    ) == {"flights (origin) → airports (faa)", "flights (dest) → airports (faa)", "flights (x) → planes (id)"}


def test_orphans_and_blanks_do_not_hide_a_link():
    pointers = [*pick(count(20), 50), 998, 999, *[None] * 80]
    assert found(customers={"id": count(20)}, orders={"customer_id": pointers}) == {
        "orders (customer_id) → customers (id)"
    }


def test_one_to_one_points_to_the_table_that_owns_the_key():
    assert found(
        badges={"employee_id": count(20), "colour": pick(["red", "blue"], 20)},
        employees={"employee_id": count(20)},
        employee_details={"id": count(15)},
    ) == {"badges (employee_id) → employees (employee_id)", "employee_details (id) → employees (employee_id)"}
    assert found(user_profiles={"id": count(15)}, users={"id": count(20)}) == {"user_profiles (id) → users (id)"}
    assert found(a={"isbn_code": count(15)}, b={"isbn_code": count(20)}) == {"a (isbn_code) → b (isbn_code)"}


def test_siblings_point_to_their_parent_and_not_to_each_other():
    loans = {"loan_id": count(30), "account_id": count(30)}
    orders = {"order_id": count(90), "account_id": pick(count(30), 90)}
    assert found(loans=loans, orders=orders, accounts={"account_id": count(40)}) == {
        "loans (account_id) → accounts (account_id)",
        "orders (account_id) → accounts (account_id)",
    }
    assert not found(tickets={"id": count(90), "account_id": pick(count(30), 90, 1)}, orders=orders)


@pytest.mark.parametrize("column", ["ReportsTo", "manager_id", "parent_id", "mgr"])
def test_a_table_points_to_itself(column):
    staff = {"id": count(9), column: [None, 1, 1, 2, 2, 2, 3, 3, 3]}
    assert found(employees=staff, customers={"id": count(60), "SupportRepId": pick([3, 4, 5], 60)}) == {
        f"employees ({column}) → employees (id)",
        "customers (SupportRepId) → employees (id)",
    }


def test_many_to_many_and_two_links_to_one_parent():
    pairs = pd.DataFrame({"team_id": pick(count(8), 60), "player_id": pick(count(40), 60, 1)}).drop_duplicates()
    games = {"id": count(50), "home_team_id": pick(count(8), 50), "away_team_id": pick(count(8), 50, 1)}
    links = find_links(database(teams={"id": count(8)}, players={"id": count(40)}, rosters=pairs, games=games))
    assert links.keys["rosters"] == ("team_id", "player_id")
    assert [(link.columns[0], link.parent) for link in links.links] == [
        ("team_id", "teams"),
        ("player_id", "players"),
        ("home_team_id", "teams"),
        ("away_team_id", "teams"),
    ]


@pytest.mark.parametrize("own_id", [{}, {"id": count(60)}])
def test_a_key_of_two_columns_stands_for_the_link_that_it_implies(own_id):
    lines = pd.DataFrame({**own_id, "order_id": np.repeat(count(20), 3), "line_no": np.tile(count(3), 20)})
    returns = lines.iloc[pick(60, 25)][["order_id", "line_no"]].assign(id=count(25))
    assert found(orders={"id": count(20)}, order_lines=lines, returns=returns) == {
        "order_lines (order_id) → orders (id)",
        "returns (order_id, line_no) → order_lines (order_id, line_no)",
    }


def test_two_links_of_two_columns_and_an_id_that_only_counts_within_its_branch():
    accounts = pd.DataFrame({"branch": np.repeat(count(4), 10), "id": np.tile(count(10), 4)})
    payer, payee = (accounts.iloc[pick(40, 200, seed)].reset_index(drop=True) for seed in (0, 1))
    cards = {"branch": payer["branch"], "id": payer.groupby("branch").cumcount() + 1, "account_id": payer["id"]}
    assert found(accounts=accounts, cards=cards, moves=payer.add_prefix("from_").join(payee.add_prefix("to_"))) == {
        "cards (branch, account_id) → accounts (branch, id)",
        "moves (from_branch, from_id) → accounts (branch, id)",
        "moves (to_branch, to_id) → accounts (branch, id)",
    }


def test_a_bare_id_that_repeats_and_a_number_in_a_name_each_tell_the_table():
    assert found(patients={"id": count(30)}, visits={"id": pick(count(30), 90)}) == {"visits (id) → patients (id)"}
    tables = {"t2": {"id": count(9)}, "t3": {"id": count(9)}, "t1": {"id": count(9)}}
    assert found(**tables, log={"t2_id": pick(count(9), 50)}) == {"log (t2_id) → t2 (id)"}


def test_a_copy_of_the_parent_s_column_is_no_second_link():
    emails, buyers = np.array([f"a{n}@example.com" for n in count(20)]), pick(count(20), 70)
    orders = {"id": count(70), "customer_id": buyers, "email": emails[buyers - 1]}
    assert found(customers={"id": count(20), "email": emails}, orders=orders) == {
        "orders (customer_id) → customers (id)"
    }


def test_declared_keys_stand_whatever_their_names():
    plain = database(a={"id": count(9), "x": count(9)}, b={"id": count(30), "a_id": pick(count(9), 30)})
    declared = Links({"a": ("x",)}, (Link("b", ("a_id",), "a", ("x",)),))
    links = find_links(replace(plain, declared=declared))
    assert (links.keys, links.links) == ({"a": ("x",), "b": ("id",)}, declared.links)


def test_a_key_that_repeats_is_named_as_the_reason_for_a_missing_link():
    result = search_links(database(customers={"id": [1, 2, 2, 3]}, orders={"customer_id": [1, 1, 2, 3]}))
    assert list(result.near_misses.values()) == [
        '"customer_id" of "orders" is not linked to "customers", as "id" repeats there.'
    ]


@pytest.mark.parametrize(
    ("table", "columns", "is_lookup"),
    [
        ("product", {"name": list("abcdef"), "price": count(6) + 0.5}, True),
        ("gizmo", {"label": ["hot", "cold", "warm", "icy", "mild", "dry"]}, True),
        ("book", {"author": NAMES}, True),
        ("order_status", {"name": list("abcdef")}, True),
        ("gizmo", {"score": count(6) + 0.5}, False),
        ("gizmo", {"name": NAMES}, False),
        ("account", {"name": list("abcdef")}, False),
        ("store", {"manager": NAMES}, False),
        ("store", {"x": [f"a{n}@example.com" for n in count(6)]}, False),
        ("unit", {"gender": list("mfmfmf")}, False),
        ("project", {"user_id": count(6)}, False),
    ],
)
def test_only_what_is_plainly_no_one_s_own_is_a_lookup(table, columns, is_lookup):
    frames = {table: {"id": count(6), **columns}, "users": {"id": count(6)}, "log": {f"{table}_id": pick(count(6), 40)}}
    assert find_links(database(**frames)).lookups == ((table,) if is_lookup else ())


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"lookups": ("order",)}, 'There is no table "order". Did you mean "orders"'),
        ({"lookups": ("orders",)}, '"orders" cannot be kept as a lookup, as it points to "customers"'),
        ({"keys": {"orders": ("ident",)}}, '"orders" has no column "ident"'),
        ({"keys": {"orders": ("customer_id",)}}, "repeats in 1 row, so it cannot be its primary key"),
        ({"links": (Link("customers", ("id",), "orders", ("customer_id",)),)}, 'cannot be what "customers" points to'),
        ({"links": (Link("orders", ("id", "customer_id"), "customers", ("id",)),)}, "as many columns"),
        ({"links": (Link("orders", ("id",), "customers", ("id",)),)}, "No row finds its parent"),
    ],
)
def test_an_edit_that_cannot_hold_is_refused(edit, message):
    shop = database(customers={"id": [1, 2]}, orders={"id": [7, 8, 9], "customer_id": [1, 1, 2]})
    check_links(shop, find_links(shop))
    with pytest.raises(ts.InputError, match=message):
        check_links(shop, replace(find_links(shop), **edit))
