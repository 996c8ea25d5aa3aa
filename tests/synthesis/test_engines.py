from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.synthesis.engines.neural import Neural
from tabstudio.synthesis.registry import engine_class

FORMAT_1_FITS = Path(__file__).parents[1] / "format_1" / "fits"


@pytest.fixture(scope="module")
def table(shop):
    return shop.select(map(shop.column, ["city", "category", "price"])).sample(300)


@pytest.fixture(scope="module")
def model(table):
    return ts.pretrain(table, ts.Pretraining(epochs=1, encoder="none", device="cpu"))


def draw(engine, count):
    return engine.draw(pd.DataFrame(index=range(count)), ts.Drawing(), np.random.default_rng(0))


def test_a_pretrained_model_draws_the_columns_that_it_is_asked_for(model, table):
    engine = Neural.from_model(model, table.select(map(table.column, ["city", "price"])))
    rows = draw(engine, 200)
    assert sorted(rows) == ["city", "price"]
    assert set(rows["city"]) == set(table.rows["city"])


def test_a_model_that_lacks_a_column_does_not_serve(model, table):
    wider = table.with_column(ts.Column("weight", "number"), np.arange(len(table), dtype=float))
    assert Neural.from_model(model, wider) is None


def test_a_model_that_would_bring_back_a_pooled_label_does_not_serve(model, table):
    pooled = table.put("city", "Other", where=(table.rows["city"] == "Graz").to_numpy())
    assert Neural.from_model(model, pooled) is None
    without_city = pooled.select(map(pooled.column, ["category", "price"]))
    assert Neural.from_model(model, without_city) is not None


@pytest.mark.parametrize("name", ["trees", "copula", "neural"])
def test_a_format_1_engine_draws_the_same_rows_after_it_is_saved_again(name, tmp_path):
    stored = engine_class(name).load(FORMAT_1_FITS / name)
    stored.save(tmp_path)
    rows = draw(stored, 200)
    assert set(rows["category"]) == {"audio", "books", "garden", "toys"}
    pd.testing.assert_frame_equal(draw(engine_class(name).load(tmp_path), 200), rows)
