"""Models, bases and checkpoints on disk."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
import torch

import tabstudio as ts
from tabstudio.model.base import load_base
from tabstudio.table import kinds
from tabstudio.table.kinds.numbers import Number

STORED = Path(__file__).parents[1] / "format_1"
INTERRUPTED = ts.Pretraining(epochs=40, encoder="none", device="cpu")  # the settings of the stored checkpoint


class Weight(Number):
    name = "weight"


@pytest.fixture
def add_kind(monkeypatch):
    return lambda: monkeypatch.setattr(kinds, "KINDS", [*kinds.KINDS, Weight()])


@pytest.fixture
def resume(tmp_path_factory):
    """Goes on from a copy of the checkpoint that format 1 left."""
    (upload,) = STORED.glob("every_task/tables/*/upload-*")
    (checkpoint,) = STORED.glob("every_task/runs/*/checkpoint/*.safetensors")
    table = ts.read(upload, columns={"price": "Price of one item"})

    def run():
        folder = tmp_path_factory.mktemp("checkpoint")
        shutil.copy(checkpoint, folder)
        return ts.pretrain(table, INTERRUPTED, checkpoint=folder)

    return run


def assert_same_predictions(first, second, table):
    for target in ("city", "price"):
        pd.testing.assert_frame_equal(ts.predict(first, table, target).rows, ts.predict(second, table, target).rows)


def test_a_saved_model_predicts_the_same(shop, shop_model, tmp_path):
    shop_model.save(tmp_path / "model")
    assert_same_predictions(ts.load_model(tmp_path / "model", "cpu"), shop_model, shop)


def test_damage_is_named(shop_model, tmp_path):
    shop_model.save(tmp_path / "model")
    (tmp_path / "model/weights.safetensors").write_bytes(b"junk")
    with pytest.raises(ts.InputError, match="damaged"):
        ts.load_model(tmp_path / "model")


def test_a_folder_that_holds_no_model_is_refused(shop_model, tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(ts.InputError, match="holds something else"):
        shop_model.save(tmp_path)


@pytest.mark.parametrize("is_from_format_1", [False, True])
def test_saving_over_a_model_keeps_the_users_files(shop, shop_model, tmp_path, is_from_format_1):
    folder = tmp_path / "model"
    if is_from_format_1:
        shutil.copytree(next(STORED.glob("workspace/runs/*/model")), folder)
    else:
        ts.pretrain(shop, ts.Pretraining(epochs=1, encoder="none")).save(folder)
    (folder / "charts").mkdir()
    own_files = [folder / "notes.txt", folder / "charts/loss.json"]
    for file in own_files:
        file.write_text("mine")
    shop_model.save(folder)
    assert [file.read_text() for file in own_files] == ["mine", "mine"]
    assert_same_predictions(ts.load_model(folder, "cpu"), shop_model, shop)


def test_saving_over_a_base_keeps_the_users_files(tmp_path):
    folder = shutil.copytree(STORED / "base", tmp_path / "base")
    (folder / "notes.txt").write_text("mine")
    base = load_base(folder)
    for value in (1, 2):  # over format 1, and then over the present format
        base.weights["always"] = torch.full_like(base.weights["always"], value)
        base.save(folder)
        assert (folder / "notes.txt").read_text() == "mine"
        assert (load_base(folder).weights["always"] == value).all()


def test_a_checkpoint_of_format_1_is_found_and_resumed(resume, steps_taken):
    resume()
    assert steps_taken == list(range(24, 67))


def test_a_checkpoint_from_before_a_kind_was_added_is_resumed(resume, steps_taken, add_kind):
    before = resume()
    steps_taken.clear()
    add_kind()
    after = resume()
    assert steps_taken[0] == 24
    assert len(after.network.kind) == len(before.network.kind) + 1
    torch.testing.assert_close(after.network.kind[:-1], before.network.kind, atol=1e-3, rtol=0)


def test_a_model_from_before_a_kind_was_added_predicts_the_same(shop, shop_model, tmp_path, add_kind):
    shop_model.save(tmp_path / "model")
    add_kind()
    loaded = ts.load_model(tmp_path / "model", "cpu")
    assert len(loaded.network.kind) == len(shop_model.network.kind) + 1
    assert_same_predictions(loaded, shop_model, shop)


def test_a_base_from_before_a_kind_was_added_serves_old_and_new_kinds(shop, add_kind):
    as_it_is = ts.Pretraining(start=str(STORED / "base"), epochs=0, device="cpu")
    before = ts.pretrain(shop, as_it_is)
    add_kind()
    after = ts.pretrain(shop, as_it_is)
    assert not after.network.kind[-1].any()
    assert_same_predictions(after, before, shop)

    weighed = shop.with_column(ts.Column("parcel", "weight"), shop.numbers("quantity") * 0.4)
    trained = ts.pretrain(weighed, ts.Pretraining(start=str(STORED / "base"), epochs=2, device="cpu"))
    assert trained.network.kind[-1].any()
