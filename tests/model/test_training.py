import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch

from tabstudio import InputError, Pretraining, device, load_model, predict, pretrain
from tabstudio.model import pretraining, semantics
from tabstudio.model.settings import plan

SHORT = Pretraining(epochs=3, encoder="none", device="cpu")


def same_weights(a, b):
    return all(torch.equal(x, y) for x, y in zip(a.network.state_dict().values(), b.network.state_dict().values()))


def test_a_seed_gives_one_model_even_when_stopped_and_resumed(shop, tmp_path):
    def stop(done, stage, /, **figures):
        if done > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pretrain(shop, SHORT, progress=stop, checkpoint=tmp_path)
    steps = []
    resumed = pretrain(
        shop, SHORT, checkpoint=tmp_path, progress=lambda done, stage, /, **figures: figures or steps.append(done)
    )
    assert 0 < len(steps) < 0.6 * 3 * 8
    assert same_weights(resumed, pretrain(shop, SHORT))
    assert not same_weights(resumed, pretrain(shop, replace(SHORT, seed=1)))


def test_a_time_budget_cuts_the_schedule(shop):
    history = pretrain(shop, replace(SHORT, epochs=100_000, minutes=0.02)).info.history
    assert history[-1]["epoch"] < 1000
    assert all(np.diff([point["epoch"] for point in history[:-1]]) > 0.9), "checks crowd out the steps"


def test_normalisation_comes_from_training_rows(shop, shop_model):
    price = shop_model.coders[shop_model.position("price")]
    assert price.center == pytest.approx(shop.rows["price"].drop(shop_model.info.held_back).mean())


def test_sizes():
    large, schedule = plan(Pretraining(), 200_000, 20, on_gpu=True)
    assert (large.layers, large.width, large.heads, schedule.batch, schedule.rate) == (6, 256, 8, 4096, 1e-3)
    assert (
        plan(Pretraining(), 200_000, 20, on_gpu=False)[0].layers
        == plan(Pretraining(), 5_000, 20, on_gpu=True)[0].layers
        == 2
    )


def test_a_batch_that_runs_out_of_memory_is_split(shop, monkeypatch):
    real, sizes = pretraining.MaskedLesson.loss, []

    def cramped(self, network, rows, *rest):
        if len(rows) > 40:
            raise torch.OutOfMemoryError
        sizes.append(len(rows))
        return real(self, network, rows, *rest)

    monkeypatch.setattr(pretraining.MaskedLesson, "loss", cramped)
    pretrain(shop, replace(SHORT, epochs=1))
    assert set(sizes) == {32}


def test_it_trains_without_duckdb_lightgbm_or_transformers():
    code = """
import sys
sys.modules.update(dict.fromkeys(["duckdb", "lightgbm", "transformers"]))
import numpy as np, pandas as pd, tabstudio as ts
rows = pd.DataFrame({"a": np.arange(50.0), "b": np.arange(50.0)})
table = ts.Table(rows, (ts.Column("a", "number"), ts.Column("b", "number")))
print(ts.pretrain(table, ts.Pretraining(epochs=1), vectors=np.eye(2)).names)
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "['a', 'b']"


def test_descriptions_are_embedded_by_meaning():
    price, cost, city = semantics.embed(["Price in euros", "Cost in dollars", "City of birth"], Pretraining().encoder)
    assert price @ cost > price @ city + 0.2


def test_an_encoder_that_cannot_be_had_offers_the_ways_on(shop, tmp_path):
    with pytest.raises(InputError, match=r"--encoder FOLDER.*--encoder none"):
        pretrain(shop, replace(SHORT, encoder=str(tmp_path)))


def test_an_unused_card_gets_the_install_command(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(device.shutil, "which", lambda name: f"/usr/bin/{name}")
    with pytest.raises(InputError, match="pip install"):
        device.choose("cuda")


def test_a_saved_model_predicts_the_same_and_damage_is_named(shop, shop_model, tmp_path):
    shop_model.save(tmp_path / "m")
    pd.testing.assert_frame_equal(
        predict(load_model(tmp_path / "m", "cpu"), shop, "city").rows, predict(shop_model, shop, "city").rows
    )
    (tmp_path / "m/weights.safetensors").write_bytes(b"junk")
    with pytest.raises(InputError, match="damaged"):
        load_model(tmp_path / "m")
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/notes.txt").touch()
    with pytest.raises(InputError, match="holds something else"):
        shop_model.save(tmp_path / "mine")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
class TestCuda:
    def test_a_large_model_trained_there_loads_on_the_cpu(self, shop, tmp_path):
        model = pretrain(shop, replace(SHORT, size="large", epochs=20, device="cuda"))
        model.save(tmp_path / "m")
        there, here = (predict(m, shop, "price").rows["prediction"] for m in (model, load_model(tmp_path / "m", "cpu")))
        np.testing.assert_allclose(there, here, rtol=1e-2)

    def test_a_step_never_waits_for_the_card(self, shop, monkeypatch):
        real = pretraining.Trainer._step

        def strict(self, done):
            torch.cuda.set_sync_debug_mode("error")
            try:
                real(self, done)
            finally:
                torch.cuda.set_sync_debug_mode("default")

        monkeypatch.setattr(pretraining.Trainer, "_step", strict)
        assert pretrain(shop, replace(SHORT, device="cuda")).device.type == "cuda"
