"""Tables to try the app on: real ones that the dependencies ship, and generated ones with rules."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

_COUNTRIES = {"Lyon": "France", "Paris": "France", "Porto": "Portugal", "Ghent": "Belgium", "Graz": "Austria"}


@dataclass(frozen=True)
class Sample:
    """A line about a table, the function that gives its rows, and descriptions of its columns."""

    about: str
    rows: Callable[[], pd.DataFrame]
    descriptions: dict[str, str]


def orders(size: int = 3000, seed: int = 0) -> pd.DataFrame:
    """A shop's orders, in which the city gives the country and the total is price times quantity."""
    rng = np.random.default_rng(seed)
    log_prices = {"books": 2.6, "garden": 3.5, "toys": 3.0, "audio": 4.4}
    city = pd.Series(rng.choice(list(_COUNTRIES), size, p=[0.2, 0.35, 0.2, 0.15, 0.1]))
    category = pd.Series(rng.choice(list(log_prices), size, p=[0.4, 0.2, 0.25, 0.15]))
    express = rng.random(size) < np.where(category == "audio", 0.5, 0.2)
    seconds_since_opening = np.sort(rng.integers(0, 300 * 86_400, size))
    placed = pd.Series(pd.Timestamp("2025-01-06") + pd.to_timedelta(seconds_since_opening, "s"))
    days_to_ship = 1 + rng.poisson(np.where(express, 0.4, 2.5) + (city == "Porto"))
    price = np.round(rng.lognormal(category.map(log_prices), 0.4), 2)
    quantity = 1 + rng.poisson(20 / price)
    cancelled = rng.random(size) < 0.06
    return_chance = 1 / (1 + np.exp(4.5 - 0.45 * days_to_ship - 0.02 * price * quantity))
    return pd.DataFrame(
        {
            "order": [f"A-{number:05d}" for number in range(1, size + 1)],
            "placed": placed,
            "status": np.where(cancelled, "cancelled", "shipped"),
            "shipped": (placed.dt.normalize() + pd.to_timedelta(days_to_ship, "D")).mask(cancelled),
            "express": np.where(express, "yes", "no"),
            "city": city,
            "country": city.map(_COUNTRIES),
            "category": category,
            "quantity": quantity,
            "price": price,
            "total": np.round(price * quantity, 2),
            "returned": np.where(~cancelled & (rng.random(size) < return_chance), "yes", "no"),
        }
    )


_GIVEN_NAMES = (
    "Ada Bruno Carla Dennis Elif Felix Greta Hugo Ines Jonas Katya Louis Marta Nils Olga Pablo Rosa Samir Tessa Victor"
)
_FAMILY_NAMES = (
    "Almeida Bauer Bianchi Claes Costa Dubois Eriksen Fischer Garnier Haddad Horvat Jansen Keller Kowalski Lambert "
    "Lindgren Maes Marino Meyer Moreau Nielsen Novak Ortega Peeters Petit Ribeiro Romano Santos Schmidt Silva Smits "
    "Torres Varga Vidal Wagner Weber Willems Yilmaz Zeller Ziegler"
)
_CATALOGUE = {
    "Coffee": {"House blend": 9.9, "Espresso beans": 12.5, "Decaf beans": 11.0, "Single origin": 16.9, "Capsules": 5.4},
    "Tea": {"Earl Grey": 6.2, "Green tea": 7.5, "Rooibos": 5.8, "Chai": 6.9, "Matcha": 19.0},
    "Pantry": {"Oat drink": 2.4, "Cane sugar": 3.1, "Biscotti": 4.5, "Dark chocolate": 3.8, "Honey": 8.2},
    "Equipment": {"Paper filters": 3.5, "Mug": 12.0, "French press": 29.0, "Kettle": 54.0, "Grinder": 89.0},
}
_SHOP_DAYS = 730


def order_lines(customers: int = 600, seed: int = 0) -> pd.DataFrame:
    """Two years of a coffee shop's export. Customers have a pace and a taste, and cafés buy more."""
    rng = np.random.default_rng(seed)
    names = rng.permutation([f"{given} {family}" for given in _GIVEN_NAMES.split() for family in _FAMILY_NAMES.split()])
    people = pd.DataFrame(
        {
            "customer id": [f"C-{number}" for number in 10_000 + rng.choice(90_000, customers, replace=False)],
            "customer name": np.resize(names, customers),
            "segment": rng.choice(["Home", "Office", "Café"], customers, p=[0.65, 0.22, 0.13]),
            "city": rng.choice(list(_COUNTRIES), customers, p=[0.2, 0.35, 0.2, 0.15, 0.1]),
        }
    )
    people["country"] = people["city"].map(_COUNTRIES)
    appetites = people["segment"].map({"Home": 1.0, "Office": 2.0, "Café": 3.5}).to_numpy()
    tastes = rng.dirichlet([2.5, 1.2, 1.2, 0.6], customers)

    visits = pd.DataFrame(
        [(day, buyer) for buyer, appetite in enumerate(appetites) for day in _order_days(appetite, rng)],
        columns=["day", "buyer"],
    ).sort_values("day", kind="stable", ignore_index=True)
    placed = people.iloc[visits["buyer"]].reset_index(drop=True)
    placed.insert(0, "order id", [f"SO-{20_001 + number}" for number in range(len(placed))])
    placed.insert(1, "order date", pd.Timestamp("2024-01-01") + pd.to_timedelta(visits["day"], "D"))
    placed["delivery"] = np.where(rng.random(len(placed)) < 0.12 * appetites[visits["buyer"]], "Express", "Standard")

    products = pd.DataFrame(
        [(name, category, price) for category, prices in _CATALOGUE.items() for name, price in prices.items()],
        columns=["product", "category", "unit price"],
    )
    baskets = []
    for buyer in visits["buyer"]:
        odds = np.repeat(tastes[buyer], len(products) // len(_CATALOGUE)) / products["unit price"].to_numpy() ** 0.5
        size = min(8, 1 + rng.poisson(0.4 + 0.5 * appetites[buyer]))
        baskets.append(rng.choice(len(products), size, replace=False, p=odds / odds.sum()))
    of_order = np.repeat(placed.index, list(map(len, baskets)))
    lines = placed.iloc[of_order].reset_index(drop=True)
    lines["line"] = lines.groupby("order id").cumcount() + 1
    lines = lines.join(products.iloc[np.concatenate(baskets)].reset_index(drop=True))
    lines["quantity"] = 1 + rng.poisson(2 * appetites[visits["buyer"]][of_order] ** 1.5 / lines["unit price"])
    lines["amount"] = (lines["quantity"] * lines["unit price"]).round(2)
    return lines


def _order_days(appetite: float, rng: np.random.Generator) -> np.ndarray:
    """From a customer's first order until they leave, or the export ends."""
    pace = rng.lognormal(4.3, 0.4) / appetite**0.7
    gaps = 1 + rng.gamma(4, pace / 4, rng.geometric(0.2 / appetite**0.5) - 1).astype(int)
    days = rng.integers(_SHOP_DAYS - 30) + np.append(0, gaps.cumsum())
    return days[days < _SHOP_DAYS]


def _plotly(name: str) -> pd.DataFrame:
    import plotly.data

    return getattr(plotly.data, name)()


def _wine() -> pd.DataFrame:
    from sklearn.datasets import load_wine

    wine = load_wine(as_frame=True)
    return wine.data.assign(cultivar=wine.target_names[wine.target])


SAMPLES = {
    "Orders": Sample(
        "3,000 generated shop orders, with dates and rules",
        orders,
        {
            "order": "Order number",
            "placed": "When the order was placed",
            "status": "Whether the order was shipped or cancelled",
            "shipped": "Day the parcel left the warehouse",
            "express": "Whether the customer paid for express shipping",
            "city": "City of delivery",
            "country": "Country of delivery",
            "category": "Product category",
            "quantity": "Number of items",
            "price": "Price of one item in euros",
            "total": "Amount charged in euros",
            "returned": "Whether the customer sent the goods back",
        },
    ),
    "Customers": Sample(
        "600 generated customers of a coffee shop, with their orders and each order's lines",
        order_lines,
        {
            "order id": "Order number",
            "order date": "Day the order was placed",
            "customer id": "Customer number",
            "customer name": "Name of the customer",
            "segment": "Whether the customer buys for a home, an office or a café",
            "city": "City of the customer",
            "country": "Country of the customer",
            "delivery": "How the order was sent",
            "line": "Position within the order",
            "product": "What was bought",
            "category": "Product category",
            "unit price": "Price of one item in euros",
            "quantity": "Number of items",
            "amount": "Amount of the line in euros",
        },
    ),
    "Countries": Sample(
        "Gapminder's figures for 142 countries, 1952 to 2007",
        lambda: _plotly("gapminder").drop(columns="iso_num"),
        {"lifeExp": "Life expectancy in years", "pop": "Population", "gdpPercap": "GDP per person in dollars"},
    ),
    "Tips": Sample(
        "244 restaurant bills (Bryant and Smith, 1995)",
        lambda: _plotly("tips"),
        {"total_bill": "Bill in dollars", "tip": "Tip in dollars", "size": "People at the table", "time": "Meal"},
    ),
    "Wine": Sample("Chemistry of 178 Italian wines (Forina and others, UCI)", _wine, {"cultivar": "Grape variety"}),
}
