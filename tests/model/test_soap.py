"""The optimiser of longer tables."""

from dataclasses import replace

import pytest
import torch

from tabstudio import Pretraining, pretrain
from tabstudio.model import settings, setups
from tabstudio.model.process_group import ProcessGroup
from tabstudio.model.soap import Soap
from tests.model.test_training import same_weights

SHORT = Pretraining(epochs=4, encoder="none", device="cpu")


def loss_after_steps(is_preconditioned):
    """Of a regression whose inputs are strongly correlated."""
    generator = torch.Generator().manual_seed(0)
    axes = torch.linalg.qr(torch.randn(12, 12, generator=generator)).Q
    inputs = (torch.randn(200, 12, generator=generator) * torch.logspace(-1, 1, 12)) @ axes
    outputs = inputs @ torch.randn(12, 5, generator=generator)
    matrix = torch.nn.Parameter(torch.zeros(5, 12))
    adam = torch.optim.AdamW([matrix], 0.2, betas=(0.9, 0.98), weight_decay=0, fused=True)
    soap = Soap(adam, [matrix] if is_preconditioned else [], ProcessGroup())
    for number in range(1, 151):
        adam.param_groups[0]["lr"] = 0.2 * (1 - number / 151)
        adam.zero_grad()
        (loss := (inputs @ matrix.T - outputs).square().mean()).backward()
        soap.step(number)
    return loss.item()


def test_it_gets_much_further_than_adamw_where_inputs_are_correlated():
    assert loss_after_steps(True) < loss_after_steps(False) / 10


def test_before_it_has_axes_a_step_is_that_of_adamw():
    matrices = [torch.nn.Parameter(torch.arange(6.0).reshape(2, 3)) for _ in range(2)]
    for matrix in matrices:
        matrix.grad = torch.arange(-2.0, 4).reshape(2, 3)
    Soap(torch.optim.AdamW(matrices, 0.1, weight_decay=0.5, fused=True), matrices[:1], ProcessGroup()).step(1)
    torch.testing.assert_close(*matrices)


@pytest.fixture
def is_wide(monkeypatch):
    monkeypatch.setattr(settings, "WIDE_FROM_ROWS", 1_000)


def stopped(table, checkpoint):
    def stop(done, stage, /, **figures):
        if done > 0.7:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pretrain(table, SHORT, progress=stop, checkpoint=checkpoint)


def test_a_resumed_run_repeats_an_unbroken_one(shop, tmp_path, is_wide):
    assert settings.plan(SHORT, 1_000, 5, on_gpu=False)[1].is_preconditioned
    stopped(shop, tmp_path)
    assert same_weights(pretrain(shop, SHORT, checkpoint=tmp_path), pretrain(shop, SHORT))


def test_a_longer_run_of_adamw_goes_on_from_the_same_share(shop, tmp_path, is_wide, monkeypatch, steps_taken):
    def with_adamw(*arguments):
        shape, schedule = settings.plan(*arguments)
        return shape, replace(schedule, steps=2 * schedule.steps, is_preconditioned=False)

    with monkeypatch.context() as patch:
        patch.setattr(setups, "plan", with_adamw)
        stopped(shop, tmp_path)
    steps_taken.clear()
    *_, before, last = pretrain(shop, SHORT, checkpoint=tmp_path).info.history
    assert steps_taken == list(range(20, 33))
    assert last["done"] == 1 and last["validation"] < before["validation"]
