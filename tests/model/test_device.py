import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch

import tabstudio as ts
from tabstudio import device
from tabstudio.model.settings import plan
from tabstudio.model.training import Trainer
from tabstudio.settings import DeviceChoice, device_choice
from tabstudio.synthesis.engines import neural
from tabstudio.tasks import TASKS
from tabstudio.tasks.flags import flags_of
from tests.model.card import Card

SHORT = ts.Pretraining(epochs=1, encoder="none")


@pytest.fixture
def card(monkeypatch):
    device._fault.cache_clear()
    token = device_choice.set(DeviceChoice())
    with Card() as card:
        card.install(monkeypatch)
        yield card
    device_choice.reset(token)
    device._fault.cache_clear()


@pytest.fixture(scope="module")
def small(shop):
    return shop.take(slice(150)).select(map(shop.column, ["category", "price", "quantity", "total", "returned"]))


def test_the_pretend_card_is_as_strict_as_a_real_one(card):
    there = torch.ones(3, device="cuda")
    with pytest.raises(RuntimeError, match="same device"):
        there + torch.ones(3)
    with pytest.raises(TypeError):
        (2 * there).numpy()
    there.sum().item(), there[there > 0], there.cpu()
    assert card.waits == 3


def test_training_steps_never_wait_for_the_card(card, small, monkeypatch):
    real_step, waits = Trainer._step, []

    def step(trainer, done):
        before = card.waits
        real_step(trainer, done)
        waits.append(card.waits - before)

    monkeypatch.setattr(Trainer, "_step", step)
    model = ts.pretrain(small, SHORT)
    tuned = [ts.finetune(model, small, name, ts.Finetuning(tuning_epochs=1)) for name in ("price", "returned")]
    assert all(each.device.type == "cuda" for each in (model, *tuned))
    assert waits == [0] * 6


def test_a_run_with_soap_works_on_the_card(card, small, monkeypatch):
    monkeypatch.setattr("tabstudio.model.settings.WIDE_FROM_ROWS", 0)
    first, *_, last = ts.pretrain(small, replace(SHORT, epochs=3)).info.history
    assert card.peak and last["validation"] < first["validation"]


def test_every_use_of_a_model_works_on_the_card_and_agrees_with_the_cpu(card, small, tmp_path):
    ts.pretrain(small, SHORT).save(tmp_path / "m")
    holes = small.put("price", None, where=np.arange(len(small)) % 7 == 0)

    def answers(name):
        model = ts.load_model(tmp_path / "m", name)
        assert model.device.type == name
        return [
            ts.predict(model, small, "total").numbers("prediction"),
            ts.impute(model, holes).table.numbers("price"),
            ts.surprises(model, small, top=5).numbers("chance"),
            ts.find_reasons(model, small.take(slice(5)), "total").effects,
            ts.measure_relations(model, small, cross_fit=False).dependence,
        ]

    for there, here in zip(answers("cuda"), answers("cpu")):
        np.testing.assert_allclose(there, here, rtol=1e-2, atol=1e-3)
    assert ts.pretrain(small, replace(SHORT, start=str(tmp_path / "m"))).device.type == "cuda"


def test_a_pickled_model_carries_no_device(card, small):
    model = ts.pretrain(small, SHORT)
    sent = pickle.loads(pickle.dumps(model))
    assert (model.device.type, sent.device.type) == ("cuda", "cpu")
    there, here = (ts.predict(each, small, "total").numbers("prediction") for each in (model, sent))
    np.testing.assert_allclose(there, here, rtol=1e-4)


@pytest.mark.parametrize("error", [torch.OutOfMemoryError, lambda: RuntimeError("MPS backend out of memory")])
def test_after_running_out_of_memory_a_step_is_tried_again_with_all_of_it_free(card, small, monkeypatch, error):
    real, used_at_start = Trainer._accumulate_gradients, []

    def accumulate(trainer, *arguments):
        if trainer.state.step:
            card.capacity = float("inf")
            return real(trainer, *arguments)
        if not used_at_start:  # a whole step shows how much memory is too little
            card.peak = card.used
            real(trainer, *arguments)
        trainer.optimizer.zero_grad()
        used_at_start.append(card.used)
        card.capacity = min(card.capacity, (card.used + 2 * card.peak) / 3)
        return real(trainer, *arguments)

    monkeypatch.setattr(Trainer, "_accumulate_gradients", accumulate)
    card.out_of_memory = error
    ts.pretrain(small, SHORT)
    assert card.refusals
    assert used_at_start == used_at_start[:1] * (1 + card.refusals)


def test_prediction_fills_the_card_and_shrinks_to_fit_it(card, small):
    model = ts.pretrain(small, SHORT)
    assert model.rows_a_batch(20) >= 16 * model.copy().rows_a_batch(20)
    card.peak = card.used
    whole = ts.predict(model, small, "total").numbers("prediction")
    card.capacity = (card.used + card.peak) / 2
    np.testing.assert_allclose(ts.predict(model, small, "total").numbers("prediction"), whole, rtol=1e-4)
    assert card.refusals


@pytest.mark.parametrize("words", ["CUDA out of memory", "MPS backend out of memory"])
def test_a_card_too_small_for_the_network_names_the_way_off_it(card, refused, shop_file, words):
    device.choose()
    card.capacity, card.out_of_memory = 1_000, lambda: RuntimeError(f"{words}. Tried to allocate 2 MiB")
    message = refused("pretrain shop.csv --encoder none --epochs 1 --out m")
    assert f"The GPU failed ({words})" in message and "--device cpu" in message


def test_a_card_without_kernels_is_passed_over_with_a_note(card, succeeds, refused, shop_file):
    card.has_kernels = False
    said = succeeds("pretrain shop.csv --encoder none --epochs 1 --out m").said
    assert said.count("does not work with this PyTorch (CUDA error: no kernel image") == 1
    assert "Use --device cpu" in refused("predict shop.csv --model m --target total --device cuda")


def test_a_task_that_is_told_to_use_the_cpu_leaves_the_card_alone(card, succeeds, small):
    ts.write(small, "shop.csv")
    for line in (
        "pretrain shop.csv --encoder none --epochs 1 --out m",
        "finetune shop.csv --model m --target total --tuning-epochs 1 --out t",
        "predict shop.csv --model t",
        "synth shop.csv --model m --rows 5 --save fit",
        "synth shop.csv --model fit --rows 5",
    ):
        succeeds(line, "--device", "cpu")
    assert card.peak == 0
    succeeds("predict shop.csv --model t")
    assert card.peak


def test_every_command_that_takes_a_model_takes_a_device():
    for listing in TASKS.values():
        flags = {flag.name for flag in flags_of(listing.load())}
        assert "--device" in flags or not flags & {"--model", "--language-model", "--encoder"}, listing.path


def test_the_neural_engine_trains_and_draws_on_a_card(card, small, tmp_path):
    ts.fit_synthesizer(small, ts.Fitting(engine="neural", encoder="none", epochs=1)).save(tmp_path / "fit")
    synthesizer = ts.load_synthesizer(tmp_path / "fit")
    assert synthesizer.engine.model.device.type == "cuda"
    for order in ("random", "confident"):
        assert len(ts.synthesize(synthesizer, ts.Drawing(rows=20, order=order)).table()) == 20


def test_the_neural_engine_trains_alike_on_every_device(shop, monkeypatch):
    long_table = shop.take(np.arange(120_000) % len(shop))
    monkeypatch.setattr(neural, "train_causal", lambda table, settings, progress: settings)
    settings = neural.Neural.fit(long_table, ts.Fitting(engine="neural"), None).model
    on_card, on_cpu = (plan(settings, len(long_table), len(shop.columns), on_gpu) for on_gpu in (True, False))
    assert on_card == on_cpu
