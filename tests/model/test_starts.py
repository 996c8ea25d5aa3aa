from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.model import scoring
from tabstudio.model.matching import match_columns
from tabstudio.model.settings import Pretraining
from tabstudio.sources.samples import orders

KEPT = ["category", "price", "quantity", "total", "country"]
NEW_NAMES = {"price": "unit cost", "category": "department"}


@pytest.fixture(scope="module")
def earlier(shop_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier") / "model"
    shop_model.save(folder)
    return str(folder)


@pytest.fixture(scope="module")
def later():
    """Other orders: columns are renamed, dropped and added, and only the names describe them."""
    rows = orders(1_500)[KEPT].iloc[1_200:].rename(columns=NEW_NAMES)
    return ts.read(rows.assign(weight=np.random.default_rng(0).normal(-500, 9, len(rows)).round(1)))


def test_columns_are_matched_by_description_and_values(shop_model, later):
    matches = match_columns(later, shop_model.coders, Pretraining().encoder)
    names = {later.names[position]: shop_model.names[other] for position, other in matches.items()}
    assert names == {NEW_NAMES.get(name, name): name for name in KEPT}


@pytest.mark.parametrize("encoder", ["none", Pretraining().encoder])
def test_the_same_name_with_other_values_is_no_match(shop, shop_model, encoder):
    in_cents = shop.put("price", 1_000 * shop.numbers("price")).put("category", "x" + shop.rows["category"])
    table = in_cents.select(map(in_cents.column, ["price", "category", "total"]))
    assert match_columns(table, shop_model.coders, encoder) == {2: shop_model.position("total")}


def test_an_untrained_heir_predicts_as_the_earlier_model_does(shop_model, earlier, later):
    heir = ts.pretrain(later.take(slice(32)), ts.Pretraining(start=earlier, epochs=0))
    rows = later.select(column for column in later.columns if column.name != "weight")
    as_before = ts.read(rows.rows.rename(columns={new: old for old, new in NEW_NAMES.items()}))
    inherited, own = ts.predict(heir, rows, "total"), ts.predict(shop_model, as_before, "total")
    assert np.corrcoef(inherited.numbers("prediction"), own.numbers("prediction"))[0, 1] > 0.98
    assert heir.info.start.sentence.startswith("The start is used as it is. It knows 5 of the 6 columns")


def test_a_short_table_gains_from_the_model_of_a_like_one(earlier, later, tmp_path):
    short, unseen = later.take(slice(32)), later.take(slice(32, None))

    def error(model):
        tuned = ts.finetune(model, short, "unit cost", ts.Finetuning(tuning_epochs=60))
        return scoring.score(unseen.rows["unit cost"], ts.predict(tuned, unseen).rows)["mean error"]

    ts.pretrain(short, ts.Pretraining(start=earlier, epochs=20)).save(tmp_path / "m")
    model = ts.load_model(tmp_path / "m")
    assert model.info.start.sentence.startswith("The start won")
    assert '"unit cost" as "price"' in model.info.start.sentence
    assert error(model) < 0.8 * error(ts.pretrain(short, ts.Pretraining(epochs=20)))


def test_a_start_that_misleads_is_dropped_for_the_very_model_without_one(succeeds):
    rng = np.random.default_rng(0)
    side = pd.Series(rng.choice(["left", "right"], 400))
    pd.DataFrame({"seen": side, "said": side}).to_csv("truthful.csv", index=False)
    lying = pd.DataFrame({"seen": side, "said": side.map({"left": "right", "right": "left"})})
    lying.to_csv("lying.csv", index=False)
    succeeds("pretrain truthful.csv --encoder none --epochs 10 --out earlier")
    said = succeeds("pretrain lying.csv --encoder none --epochs 1 --start earlier --out with").said
    succeeds("pretrain lying.csv --encoder none --epochs 1 --out without")
    assert "Starting from nothing won, and was kept" in said
    kept, plain = (ts.load_model(name) for name in ("with", "without"))
    assert replace(kept.info, start=None) == plain.info
    assert ts.predict(kept, ts.read(lying), "said").rows.equals(ts.predict(plain, ts.read(lying), "said").rows)


def test_a_base_knows_the_renamed_columns_of_its_own_tables(shop, later, tmp_path):
    parts = {"goods": KEPT, "others": ["express", "returned"]}
    tables = {name: shop.select(map(shop.column, names)) for name, names in parts.items()}
    ts.pretrain_together(tables, ts.Pretraining(epochs=1)).save(tmp_path / "base")
    model = ts.pretrain(later, ts.Pretraining(start=str(tmp_path / "base"), epochs=0))
    assert model.info.start.matches["unit cost"] == "price"
    described = ts.pretrain(tables["goods"], ts.Pretraining(start=str(tmp_path / "base"), epochs=0))
    assert model.network.descriptions[1].equal(described.network.descriptions[1])


def test_folds_need_no_start_folder_and_synthesis_never_draws_from_another_table(earlier, later, tmp_path):
    from tabstudio.synthesis.engines.neural import Neural

    start = tmp_path / "start"
    ts.load_model(earlier).save(start)
    short = later.take(slice(40))
    model = ts.pretrain(short, ts.Pretraining(start=str(start), epochs=0))
    start.rename(tmp_path / "gone")
    assert ts.measure_relations(model, short).folds == 5
    numbers = short.select(map(short.column, ["unit cost", "total"]))
    assert Neural.from_model(model, numbers) is None
