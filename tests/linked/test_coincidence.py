import numpy as np
import pandas as pd

from tabstudio.linked.coincidence import is_commonplace


def purchases(count=2_000):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"day": rng.integers(100, size=count), "price": rng.choice([5.0, 9.5, 12.0, np.nan], count)})


def test_a_popular_price_on_a_busy_day_is_commonplace_and_a_price_of_ones_own_is_not():
    rows, parents = purchases(), np.arange(2_000) // 50
    rows.loc[:49, "price"] = 77.25  # however often its one parent repeats it
    rows.loc[50, "price"] = 612.34
    assert is_commonplace(rows, parents).tolist() == [False] * 51 + [True] * 1_949


def test_common_values_in_many_columns_are_not():
    rows = pd.DataFrame(np.random.default_rng(0).integers(10, size=(2_000, 6)))
    assert not is_commonplace(rows, np.arange(2_000) // 5).any()


def test_no_row_of_a_single_history_is():
    assert not is_commonplace(purchases(), np.zeros(2_000, int)).any()
