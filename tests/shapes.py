"""Made-up tables, each in a shape that business tables often have. Each takes a random generator and a row count."""

import numpy as np
import pandas as pd

GIVEN_NAMES = ("Aldith", "Bexley", "Caspar", "Dovie", "Eamon", "Fenna", "Gwil", "Hestia", "Ivo", "Jorun", "Kesi", "Lio")
STEMS, ENDINGS = ("Prend", "Wick", "Obr", "Tull", "Garr", "Yev", "Skel"), ("ett", "owe", "ani", "ish")
FAMILY_NAMES = tuple(stem + ending for stem in STEMS for ending in ENDINGS)
SHAPES = {}


def shape(make):
    SHAPES[make.__name__] = make
    return make


def days(offsets):
    return pd.Series(np.datetime64("2022-03-01") + np.asarray(offsets).astype("timedelta64[D]"))


def clock(seconds):
    return [f"{s // 3600:02d}:{s % 3600 // 60:02d}:{s % 60:02d}" for s in seconds]


def people(rng, count):
    """No two have the same full name, up to 336."""
    places = rng.permutation(len(GIVEN_NAMES) * len(FAMILY_NAMES))[:count]
    given, family = np.divmod(places, len(FAMILY_NAMES))
    return pd.DataFrame({"given name": np.take(GIVEN_NAMES, given), "family name": np.take(FAMILY_NAMES, family)})


def look_up(catalogue, rng, rows):
    """Rows of a smaller table, each many times."""
    return catalogue.iloc[rng.integers(len(catalogue), size=rows)].reset_index(drop=True)


@shape
def ids_that_repeat(rng, rows):
    policies = rng.choice(np.arange(200_000_000, 900_000_000, 1_009), max(2, rows // 12), replace=False)
    agents = [f"ag-{rng.bytes(4).hex()}" for _ in range(9)]
    return pd.DataFrame(
        {
            "policy number": rng.choice(policies, rows),
            "agent": rng.choice(agents, rows),
            "cover": rng.choice(["T1", "T2", "T3", "T4"], rows),
            "claim": rng.gamma(2, 300, rows).round(2),
        }
    )


@shape
def names_inside_ids(rng, rows):
    staff = people(rng, rows)
    handles = staff["given name"].str[0] + staff["family name"] + pd.Series(range(len(staff))).astype(str)
    return pd.DataFrame({"user": handles.str.lower(), "leave days": rng.integers(0, 35, len(staff))})


@shape
def delivery_points(rng, rows):
    districts = pd.DataFrame({"district": [f"District {n}" for n in range(25)]})
    districts[["lat", "lon"]] = rng.uniform([38, -9], [42, -6], (25, 2))
    doors = look_up(districts, rng, max(30, rows // 5))
    doors[["lat", "lon"]] = (doors[["lat", "lon"]] + rng.normal(0, 0.008, (len(doors), 2))).round(6)
    return look_up(doors, rng, rows).assign(parcels=rng.integers(1, 12, rows))


@shape
def one_huge_value(rng, rows):
    gifts = pd.DataFrame({"appeal": rng.choice(["spring", "gala", "post"], rows), "gift": rng.integers(10, 900, rows)})
    gifts.loc[rows // 2, "gift"] = 4_731_058
    return gifts


@shape
def a_label_of_one_person(rng, rows):
    count = max(8, rows // 8)
    pupils = pd.DataFrame({"pupil id": [f"U{300 + 11 * n}" for n in range(count)]})
    pupils["language"] = ["Velmari", *rng.choice(["English", "Polish", "Urdu"], count - 1)]
    return look_up(pupils, rng, rows).assign(minutes=rng.integers(10, 120, rows))


@shape
def columns_of_one_person(rng, rows):
    members = people(rng, rows)
    members["name"] = members["given name"] + " " + members["family name"]
    members["e-mail"] = members["name"].str.lower().str.replace(" ", "_") + "@example.net"
    members["club name"] = rng.choice(["Harbour Rowing", "North Chess Circle", "Town Choir"], len(members))
    return members.assign(years=rng.integers(0, 40, len(members)))


@shape
def times_of_day(rng, rows):
    meal = rng.choice(["lunch", "dinner"], rows)
    seated = np.where(meal == "lunch", 11.5, 18.5) * 3600 + rng.integers(0, 9_000, rows)
    return pd.DataFrame({"meal": meal, "seated": clock(seated.astype(int)), "guests": rng.integers(1, 9, rows)})


@shape
def lengths_of_time(rng, rows):
    seconds = rng.gamma(3, 900, rows).astype(int) + 60
    return pd.DataFrame({"ride time": clock(seconds), "km": (seconds / rng.uniform(170, 260, rows)).round(1)})


@shape
def dates_in_digits(rng, rows):
    return pd.DataFrame(
        {
            "posted": days(rng.integers(0, 700, rows)).dt.strftime("%d%m%Y").astype(int),
            "period": days(rng.integers(0, 2_500, rows)).dt.strftime("%Y%m"),
            "debit": rng.integers(1, 5_000, rows),
        }
    )


@shape
def a_long_catalogue(rng, rows):
    count = max(10, rows // 2)
    subjects = rng.choice(["birds", "bridges", "bread", "rivers", "glass"], count)
    titles = [f"A short history of {subject}, with maps, volume {n}" for n, subject in enumerate(subjects)]
    books = pd.DataFrame({"title": titles, "shelf": subjects, "price": rng.integers(499, 4_999, count) / 100})
    return look_up(books, rng, rows).assign(copies=rng.integers(1, 15, rows))


@shape
def parts_of_a_whole(rng, rows):
    mix = rng.multinomial(100, rng.dirichlet([5, 3, 1], rows))
    return pd.DataFrame(mix, columns=["sand %", "silt %", "clay %"]).assign(depth=rng.integers(5, 200, rows))


@shape
def exclusive_flags(rng, rows):
    channel = rng.integers(0, 7, rows)
    flags = pd.DataFrame({f"channel_{n}": (channel == n).astype(int) for n in range(7)})
    return flags.assign(clicks=rng.poisson(20, rows))


@shape
def a_key_of_two_columns(rng, rows):
    shop, week = np.divmod(rng.permutation(2 * rows)[:rows], 10)
    return pd.DataFrame({"shop id": [f"K{700 + n}" for n in shop], "week": [f"week {n}" for n in week]}).assign(
        takings=rng.integers(200, 9_000, rows)
    )


@shape
def zero_for_some_labels(rng, rows):
    delivery = rng.choice(["collect", "post", "courier", "download"], rows, p=[0.4, 0.35, 0.2, 0.05])
    postage = rng.uniform(2, 25, rows).round(2) * np.isin(delivery, ["post", "courier"])
    return pd.DataFrame({"delivery": delivery, "postage": postage, "basket": rng.integers(5, 300, rows)})


@shape
def only_some_pairs(rng, rows):
    supplier, part = np.divmod(rng.permutation(18 * 25)[:70], 25)
    contracts = pd.DataFrame({"supplier": [f"maker {n}" for n in supplier], "part": [f"part {n}" for n in part]})
    return look_up(contracts, rng, rows).assign(lead_days=rng.integers(2, 60, rows))


@shape
def gaps_under_rules(rng, rows):
    arrival, nights, rate = rng.integers(0, 600, rows), rng.integers(1, 8, rows), rng.integers(40, 200, rows)
    stays = pd.DataFrame({"arrival": days(arrival), "departure": days(arrival + nights), "nights": nights})
    stays = stays.assign(rate=rate, bill=nights * rate, country="PT")
    for name in ("departure", "bill", "country"):
        stays[name] = stays[name].mask(rng.random(rows) < 0.12)
    return stays


@shape
def invoice_lines(rng, rows):
    clients = people(rng, max(4, rows // 10))
    clients = pd.DataFrame(
        {
            "client id": [f"CL{500 + 3 * n}" for n in range(len(clients))],
            "client name": clients["given name"] + " " + clients["family name"],
            "sector": rng.choice(["retail", "health", "school"], len(clients)),
            "usual": rng.lognormal(4, 0.8, len(clients)),
        }
    )
    invoices = look_up(clients, rng, max(6, rows // 3))
    invoices.insert(0, "invoice", [f"INV-{8_000 + n}" for n in range(len(invoices))])
    invoices.insert(1, "issued", days(np.arange(len(invoices)) // 3))
    lines = look_up(invoices, rng, rows).sort_values("invoice", ignore_index=True)
    lines.insert(1, "position", lines.groupby("invoice").cumcount() + 1)
    lines["net"] = (lines.pop("usual") * rng.uniform(0.7, 1.3, rows)).round(2)
    return lines


@shape
def a_value_a_day(rng, rows):
    dates = days(np.arange(rows))
    season = 40 * np.cos(2 * np.pi * np.arange(rows) / 365)
    load = 300 + season - 70 * (dates.dt.day_of_week == 6) + np.arange(rows) / 10 + rng.normal(0, 6, rows)
    return pd.DataFrame({"date": dates, "load": load.round(1)})


@shape
def an_order_export(rng, rows):
    """Customers, products and places each determine other columns, and an order has one customer, place and day."""
    count = max(4, rows // 9)
    names = people(rng, count)
    customers = pd.DataFrame({"Customer ID": [f"CU-{10_000 + 17 * n}" for n in range(len(names))]})
    customers["Customer Name"] = names["given name"] + " " + names["family name"]
    customers["Segment"] = rng.choice(["Consumer", "Corporate", "Home Office"], len(names))
    town = np.arange(max(6, rows // 20))
    places = pd.DataFrame({"Postal Code": 20_000 + 37 * town, "City": [f"Town {n // 2}" for n in town]})
    places = places.assign(State=[f"State {n // 6}" for n in town], Region=[f"Region {n // 18}" for n in town])
    item = np.arange(max(8, rows // 6))
    products = pd.DataFrame({"Product ID": [f"PR-{4_000 + n}" for n in item]})
    products = products.assign(Line=[f"line {n % 9}" for n in item], Category=[f"group {n % 9 // 3}" for n in item])
    products["Unit Price"] = rng.integers(150, 40_000, len(item)) / 100
    count = max(5, rows // 2)
    placed = rng.integers(0, 800, count)
    orders = pd.DataFrame({"Order ID": [f"OR-{100_000 + n}" for n in range(count)], "Order Date": days(placed)})
    orders["Ship Date"] = days(placed + rng.integers(0, 7, count))
    orders = pd.concat([orders, look_up(customers, rng, count), look_up(places, rng, count)], axis=1)
    lines = pd.concat([look_up(orders, rng, rows), look_up(products, rng, rows)], axis=1)
    lines["Quantity"] = rng.integers(1, 10, rows)
    return lines.assign(Sales=(lines["Quantity"] * lines["Unit Price"]).round(2))


@shape
def a_short_customer_list(rng, rows):
    """Nearly every value is unique, and the blanks of some columns go together."""
    customers = people(rng, min(rows, 60))
    count = len(customers)
    town = rng.integers(0, 45, count)
    is_firm = rng.random(count) < 0.2
    phones = pd.Series([f"+{30 + t // 3} {rng.integers(10**6, 10**7)}" for t in town])
    return customers.assign(
        CustomerId=np.arange(1, count + 1),
        Company=pd.Series([f"Firm {n} Ltd" for n in range(count)]).where(is_firm),
        City=[f"Town {t}" for t in town],
        State=pd.Series([f"S{t // 2}" for t in town]).where(town < 24),
        Country=[f"Land {t // 4}" for t in town],
        Phone=phones,
        Fax=phones.str[:-1].add("9").where(is_firm),
        SupportRepId=rng.integers(3, 6, count),
    )


def subscribers(rng, rows):
    """Monthly contracts and calls to support make people leave. The plan sets the fee, and the rest is noise."""
    contract, plan = rng.choice(["monthly", "yearly"], rows), rng.integers(3, size=rows)
    calls = rng.integers(0, 8, rows)
    log_odds = 4 * (contract == "monthly") + 0.5 * calls - 4.5
    return pd.DataFrame(
        {
            "customer id": [f"C{n:05d}" for n in range(rows)],
            "contract": contract,
            "calls": calls,
            "plan": np.take(["basic", "plus", "premium"], plan),
            "fee": (20 + 40 * plan + rng.normal(0, 3, rows)).round(2),
            "region": rng.choice(["north", "south", "east"], rows),
            "age": rng.integers(18, 80, rows),
            "door": rng.choice(["red", "green"], rows),
            "churned": np.where(rng.logistic(size=rows) < log_odds, "yes", "no"),
        }
    )
