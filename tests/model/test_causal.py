import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import tabstudio as ts
from tabstudio.model.causal.network import Reader
from tabstudio.model.causal.training import train_causal
from tabstudio.model.encoding import Cells
from tabstudio.progress import silent
from tabstudio.synthesis.engines.neural import CausalNeural

ROWS, COLUMNS = 16, 4
orders = st.permutations(range(COLUMNS))


@pytest.fixture(scope="module")
def table():
    """The size says what the weight is, and the weight what the fee is."""
    rng = np.random.default_rng(0)
    size = rng.choice(["small", "large"], 1_000)
    weight = rng.normal(np.where(size == "large", 30, 10), 3).round(2)
    fee = (2 * weight + rng.normal(0, 1, len(size))).round(2)
    return ts.read(pd.DataFrame({"fee": fee, "weight": weight, "size": size, "gate": rng.choice(list("abc"), 1_000)}))


@pytest.fixture(scope="module")
def model(table):
    return train_causal(table, ts.Pretraining(encoder="none", device="cpu", epochs=20), silent)


@pytest.fixture(scope="module")
def cells(model, table):
    return model.encode(table)[:ROWS].to(model.device)


@torch.inference_mode()
def queries_in_turn(model, cells, order):
    return model.network.in_turn(cells, torch.tensor(order).argsort().expand(ROWS, -1)).queries


@given(order=orders, turn=st.integers(0, COLUMNS - 1))
def test_a_cell_is_seen_by_those_after_it_and_by_no_other(model, cells, order, turn):
    is_changed = torch.arange(COLUMNS) == order[turn]
    changed = Cells(cells.codes.where(~is_changed, cells.codes.roll(1, 0)), cells.extras + is_changed[:, None])
    gaps = (queries_in_turn(model, changed, order) - queries_in_turn(model, cells, order)).abs().amax((0, 2))
    assert (gaps[order] > 0).tolist() == [later > turn for later in range(COLUMNS)]


@given(order=orders)
def test_kept_keys_and_values_give_what_the_whole_pass_gives(model, cells, order):
    with torch.inference_mode():
        expected = model.network.head.scorer(queries_in_turn(model, cells, order))
        reader = Reader(model.network, ROWS, COLUMNS)
        for column in order:
            torch.testing.assert_close(reader.ask(column), expected[:, column], atol=1e-4, rtol=1e-4)
            reader.tell(column, cells[:, column])


@pytest.mark.parametrize("turn", range(COLUMNS))
def test_a_masked_cell_is_read_as_the_next_after_the_visible_ones(model, cells, turn):
    order = model.network.orders[0].tolist()
    masked = torch.isin(torch.arange(COLUMNS), torch.tensor(order[turn:])).expand(ROWS, -1)
    with torch.inference_mode():
        queries = model.network(cells, masked).queries
    torch.testing.assert_close(queries[:, order[turn]], queries_in_turn(model, cells, order)[:, order[turn]])


@pytest.mark.parametrize("fees", [[20.0, 60.0], [20.0, 60.0, None]], ids=["in every row", "in some rows"])
def test_rows_follow_a_given_cell_that_comes_late_in_the_usual_orders(model, fees):
    given_cells = pd.DataFrame({"fee": fees * 200})
    rows = CausalNeural(model).draw(given_cells, ts.Drawing(), np.random.default_rng(0))
    by_fee = rows.groupby(given_cells["fee"])
    np.testing.assert_allclose(by_fee["weight"].median(), [10, 30], atol=1.5)
    np.testing.assert_allclose(by_fee["size"].agg(lambda sizes: (sizes == "large").mean()), [0, 1], atol=0.1)
