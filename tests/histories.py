"""Made-up tables whose rows belong together."""

import numpy as np
import pandas as pd

from tests.shapes import days


def orders_with_lines(customers=120, seed=0):
    """A customer has a steady level of price, and an order's total is the sum of its lines."""
    rng = np.random.default_rng(seed)
    usual = rng.lognormal(3, 0.8, customers)
    buyer = np.repeat(np.arange(customers), rng.integers(1, 6, customers))
    placed = days(rng.integers(0, 500, len(buyer)))
    order = np.repeat(np.arange(len(buyer)), rng.integers(1, 5, len(buyer)))
    lines = pd.DataFrame(
        {
            "customer id": [f"C{70_000 + 3 * n}" for n in buyer[order]],
            "segment": np.take(["home", "trade", "school"], buyer[order] % 3),
            "order id": [f"SO{400_000 + n}" for n in order],
            "placed": placed[order].to_numpy(),
            "line": pd.Series(order).groupby(order).cumcount() + 1,
            "quantity": rng.integers(1, 5, len(order)),
            "price": (usual[buyer[order]] * rng.uniform(0.9, 1.1, len(order))).round(2),
        }
    )
    return lines.assign(total=(lines["quantity"] * lines["price"]).groupby(order).transform("sum").round(2))


def ledger(accounts=45, seed=0):
    """Pay and rent recur. The sign is in another column, balances are rounded, and a day's rows are in no order."""
    rng, rows = np.random.default_rng(seed), []
    for account in range(accounts):
        pay, rent = int(rng.integers(200, 400)) * 10, int(rng.integers(500, 1_100))
        for month in pd.date_range("2023-01-01", periods=rng.integers(6, 12), freq="MS"):
            rows.append((account, month + pd.Timedelta(days=account % 5), "in", "pay", pay))
            rows.append((account, month + pd.Timedelta(days=8 + account % 9), "out", "rent", rent))
            for day in rng.integers(1, 28, rng.integers(1, 5)):
                rows.append((account, month + pd.Timedelta(days=day), "out", "card", round(rng.uniform(5, 250), 2)))
    table = pd.DataFrame(rows, columns=["account id", "date", "side", "what", "amount"])
    table = table.sort_values(["account id", "date"], kind="stable")
    moves = table["amount"].where(table["side"] == "in", -table["amount"])
    table["balance"] = moves.groupby(table["account id"]).cumsum().round(1)
    table["account id"] = [f"A{50_000 + 7 * n}" for n in table["account id"]]
    return table.sample(frac=1, random_state=0).sort_values(["account id", "date"], ignore_index=True)


def one_statement(rows=240, seed=0):
    """One account with no key, the latest row first, and money in and out in two columns."""
    rng = np.random.default_rng(seed)
    moves = (rng.uniform(5, 300, rows) * rng.choice([1, -1], rows)).round(2)
    table = pd.DataFrame({"booked": days(np.sort(rng.integers(0, 400, rows)))})
    table["paid in"], table["paid out"] = np.where(moves > 0, moves, np.nan), np.where(moves < 0, -moves, np.nan)
    return table.assign(balance=(5_000 + moves.cumsum()).round(2))[::-1].reset_index(drop=True)


def journals(count=120, seed=0):
    """One credit pays for one to three debits."""
    rng, rows = np.random.default_rng(seed), []
    for journal in range(count):
        debits = rng.uniform(20, 400, rng.integers(1, 4)).round(2)
        rows += [(f"JE{40_000 + journal}", "costs", debit, 0.0) for debit in debits]
        rows.append((f"JE{40_000 + journal}", "bank", 0.0, debits.sum().round(2)))
    return pd.DataFrame(rows, columns=["journal id", "heading", "debit", "credit"])


def tickets(count=150, seed=0):
    """A state that never goes back, at times of day on weekdays."""
    rng, rows = np.random.default_rng(seed), []
    for ticket in range(count):
        steps = np.sort(rng.integers(0, 4, rng.integers(2, 7)))
        day = np.busday_offset("2024-01-01", rng.integers(0, 200) + rng.integers(0, 3, len(steps)).cumsum())
        times = np.sort(day + rng.integers(8 * 3_600, 17 * 3_600, len(steps)).astype("timedelta64[s]"))
        states = np.take(["new", "open", "solved", "closed"], steps)
        rows += [(f"T{900_000 + ticket}", time, state) for time, state in zip(times, states)]
    return pd.DataFrame(rows, columns=["ticket id", "changed", "state"])


def visits(patients=150, seed=0):
    """Sorted by day. No two patients share a birthday, and a row has the patient's age."""
    rng = np.random.default_rng(seed)
    patient = np.repeat(np.arange(patients), rng.integers(1, 7, patients))
    table = pd.DataFrame({"patient id": 50_000 + patient, "sex": rng.choice(["F", "M"], patients)[patient]})
    table["born"] = days(-rng.choice(np.arange(7_000, 30_000), patients, replace=False)).to_numpy()[patient]
    table["admitted"] = days(rng.integers(0, 900, len(patient)))
    table["age"] = ((table["admitted"] - table["born"]).dt.days // 365.25).astype(int)
    return table.sort_values("admitted", ignore_index=True)


def meters(count=60, months=14, seed=0):
    """A reading at each month's end, which only rises."""
    rng = np.random.default_rng(seed)
    used = rng.uniform(50, 400, (count, 1)) * rng.uniform(0.8, 1.2, (count, months))
    return pd.DataFrame(
        {
            "meter id": np.repeat([f"M{300_000 + 11 * n}" for n in range(count)], months),
            "read on": np.tile(pd.date_range("2023-01-31", periods=months, freq="ME"), count),
            "reading": (rng.uniform(0, 50_000, (count, 1)) + used.cumsum(1)).ravel().round().astype(int),
        }
    )


def prices(length=400, seed=0, name="ticker", labels=("ALFA", "BRAV", "CHAR")):
    """Random walks on weekdays, of which the first two move together."""
    rng = np.random.default_rng(seed)
    shocks = rng.normal(0, 0.01, (3, length))
    shocks[1] = 0.8 * shocks[0] + 0.6 * shocks[1]
    return pd.DataFrame(
        {
            "date": np.tile(pd.bdate_range("2021-01-04", periods=length), 3),
            name: np.repeat(labels, length),
            "close": (np.exp(shocks.cumsum(1)) * [[40], [90], [200]]).ravel().round(2),
        }
    )


def events(sizes, seed=0):
    """Devices with so many rows each."""
    rng = np.random.default_rng(seed)
    device = np.repeat(np.arange(len(sizes)), sizes)
    seconds = rng.integers(0, 90 * 86_400, len(device))
    table = pd.DataFrame({"device id": [f"D{100_000 + 13 * n}" for n in device]})
    table["seen"] = np.datetime64("2024-01-01") + seconds.astype("timedelta64[s]")
    return table.assign(signal=rng.integers(0, 6, len(device))).sort_values(["device id", "seen"], ignore_index=True)
