"""Tables to try the app on: real ones that the dependencies ship, and a generated one with rules."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Sample:
    """A line about a table, the function that gives its rows, and descriptions of its columns."""

    about: str
    rows: Callable[[], pd.DataFrame]
    descriptions: dict[str, str]


def orders(size: int = 3000, seed: int = 0) -> pd.DataFrame:
    """A shop's orders, in which the city gives the country and the total is price times quantity."""
    rng = np.random.default_rng(seed)
    countries = {"Lyon": "France", "Paris": "France", "Porto": "Portugal", "Ghent": "Belgium", "Graz": "Austria"}
    log_prices = {"books": 2.6, "garden": 3.5, "toys": 3.0, "audio": 4.4}
    city = pd.Series(rng.choice(list(countries), size, p=[0.2, 0.35, 0.2, 0.15, 0.1]))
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
            "country": city.map(countries),
            "category": category,
            "quantity": quantity,
            "price": price,
            "total": np.round(price * quantity, 2),
            "returned": np.where(~cancelled & (rng.random(size) < return_chance), "yes", "no"),
        }
    )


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
