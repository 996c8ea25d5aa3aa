import itertools
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from tabstudio import InputError, Pretraining, device, load_model, predict, pretrain
from tabstudio.model import semantics, training
from tabstudio.model.masked_objective import MaskedObjective
from tabstudio.model.settings import plan
from tabstudio.model.training import Trainer

SHORT = Pretraining(epochs=3, encoder="none", device="cpu")


def same_weights(first, second):
    weights = second.network.state_dict()
    return all(torch.equal(tensor, weights[name]) for name, tensor in first.network.state_dict().items())


def test_a_seed_gives_one_model_even_when_stopped_and_resumed(shop, tmp_path, steps_taken):
    def stop(done, stage, /, **figures):
        if done > 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pretrain(shop, SHORT, progress=stop, checkpoint=tmp_path)
    steps_taken.clear()
    resumed = pretrain(shop, SHORT, checkpoint=tmp_path)
    assert steps_taken == list(range(8, 25))
    assert same_weights(resumed, pretrain(shop, SHORT))
    assert not same_weights(resumed, pretrain(shop, replace(SHORT, seed=1)))


def test_a_time_budget_cuts_the_schedule(shop, monkeypatch):
    seconds = itertools.count()
    monkeypatch.setattr(training, "time", SimpleNamespace(monotonic=lambda: next(seconds)))  # a step takes a second
    history = pretrain(shop, replace(SHORT, epochs=100_000, minutes=0.5)).info.history
    assert history[-1]["done"] == 1
    steps = [round(point["epoch"] * 1080 / 128) for point in history]
    assert steps == [0, 8, 16, 24, 29], "evaluations must leave room for the steps"


def test_normalisation_comes_from_training_rows(shop, shop_model):
    price = shop_model.coders[shop_model.position("price")]
    assert price.center == pytest.approx(shop.rows["price"].drop(shop_model.info.held_back).mean())


def test_sizes():
    shape, schedule = plan(Pretraining(), 200_000, 20, on_gpu=True)
    assert (shape.layers, shape.width, shape.heads) == (6, 256, 8)
    assert (schedule.batch, schedule.learning_rate) == (4096, 1e-3)
    for rows, on_gpu in ((200_000, False), (5_000, True)):
        shape, _ = plan(Pretraining(), rows, 20, on_gpu)
        assert shape.layers == 2


def test_a_batch_that_runs_out_of_memory_is_split(shop, monkeypatch):
    real_loss = MaskedObjective.loss
    sizes = []

    def loss_in_little_memory(self, network, rows, *rest):
        if len(rows) > 40:
            raise torch.OutOfMemoryError
        sizes.append(len(rows))
        return real_loss(self, network, rows, *rest)

    monkeypatch.setattr(MaskedObjective, "loss", loss_in_little_memory)
    pretrain(shop, replace(SHORT, epochs=1))
    assert sizes == [32] * 32, "8 steps, each in 4 pieces"


@pytest.mark.parametrize(
    ("module", "absent"),
    [
        ("model.scoring", ["torch"]),
        ("model.masks", ["torch"]),
        ("relations.matrices", ["torch"]),
        ("model.settings", ["torch", "numpy", "pandas"]),
    ],
)
def test_what_the_pages_import_is_light(module, absent):
    code = f"import sys; sys.modules.update(dict.fromkeys({absent})); import tabstudio.{module}"
    subprocess.run([sys.executable, "-c", code], check=True)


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


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")
class TestCuda:
    def test_a_large_model_trained_there_loads_on_the_cpu(self, shop, tmp_path):
        model = pretrain(shop, replace(SHORT, size="large", epochs=20, device="cuda"))
        model.save(tmp_path / "m")
        there, here = (predict(m, shop, "price").rows["prediction"] for m in (model, load_model(tmp_path / "m", "cpu")))
        np.testing.assert_allclose(there, here, rtol=1e-2)

    def test_a_step_never_waits_for_the_card(self, shop, monkeypatch):
        real = Trainer._step

        def strict(self, done):
            torch.cuda.set_sync_debug_mode("error")
            try:
                real(self, done)
            finally:
                torch.cuda.set_sync_debug_mode("default")

        monkeypatch.setattr(Trainer, "_step", strict)
        assert pretrain(shop, replace(SHORT, device="cuda")).device.type == "cuda"
