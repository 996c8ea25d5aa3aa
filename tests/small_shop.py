"""A small database of our own making, as DataFrames and as an SQLite file that declares its keys."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd

SCHEMA = """
CREATE TABLE products (id INTEGER PRIMARY KEY, name TEXT, price REAL);
CREATE TABLE customers (id INTEGER PRIMARY KEY, email TEXT, segment TEXT, age INTEGER);
CREATE TABLE orders (id INTEGER PRIMARY KEY, customer_id INTEGER REFERENCES customers (id),
    product_id INTEGER REFERENCES products (id), quantity INTEGER);
"""


def shop_tables(customers=40, orders=120):
    rng = np.random.default_rng(0)
    ids = np.arange(1, customers + 1)
    return {
        "products": pd.DataFrame({"id": [1, 2, 3], "name": ["lamp", "desk", "sofa"], "price": [9.5, 80.0, 250.0]}),
        "customers": pd.DataFrame(
            {
                "id": ids,
                "email": [f"buyer{number}@example.com" for number in ids],
                "segment": rng.choice(["home", "trade", "school"], customers),
                "age": rng.integers(20, 70, customers),
            }
        ),
        "orders": pd.DataFrame(
            {
                "id": np.arange(1, orders + 1),
                "customer_id": rng.choice(ids[:-3], orders),
                "product_id": rng.integers(1, 4, orders),
                "quantity": rng.integers(1, 6, orders),
            }
        ),
    }


def write_shop_folder(folder):
    folder.mkdir()
    for name, rows in shop_tables().items():
        rows.to_csv(folder / f"{name}.csv", index=False)
    return folder


def write_shop_sqlite(path):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(SCHEMA)
        for name, rows in shop_tables().items():
            rows.to_sql(name, database, if_exists="append", index=False)
    return path


def read_sqlite(path):
    """Its tables, and its foreign keys, which must hold."""
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("PRAGMA foreign_key_check").fetchall() == []
        names = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        keys = "SELECT m.name, k.[from], k.[table] FROM sqlite_master m, pragma_foreign_key_list(m.name) k"
        return {name: pd.read_sql(f"SELECT * FROM `{name}`", database) for name in names}, set(database.execute(keys))


SHOP_KEYS = {("orders", "customer_id", "customers"), ("orders", "product_id", "products")}
