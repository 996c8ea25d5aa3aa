"""The four invariants, for every option."""

import functools

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tabstudio import Pretraining, pretrain, read
from tabstudio.model.encoding import Cells
from tabstudio.model.losses import Losses
from tabstudio.model.model import asked_cells
from tabstudio.sources.samples import orders

OPTIONS = [
    {},
    {"fuse": "concat"},
    {"fuse": "gate"},
    {"attention_bias": True},
    {"head": "mse"},
    {"readout": "plain"},
    {"residual": False},
    {"unit": "gaussian"},
    {"unit": "cauchy"},
    {"learn_weights": True},
    {"rank_times": True},
]
every_option = pytest.mark.parametrize("option", range(len(OPTIONS)), ids=lambda n: str(OPTIONS[n]))
seeds = given(seed=st.integers(0, 10**6))
few = settings(max_examples=6)


@functools.cache
def trained(option):
    table = read(orders(400)[["placed", "city", "country", "quantity", "total", "express", "shipped"]])
    vectors = np.random.default_rng(0).normal(size=(len(table.columns), 16)) / 4
    model = pretrain(table, Pretraining(epochs=20, device="cpu", **OPTIONS[option]), vectors=vectors)
    return model, model.encode(table)


def batch(option, seed):
    (model, data), rng = trained(option), np.random.default_rng(seed)
    rows = data[rng.integers(len(data), size=12)]
    masked = rng.random(rows.codes.shape) < rng.random((12, 1))
    masked[0] = True
    return model, rows.to(model.device), masked, rng


@torch.no_grad()
def outputs(model, cells, masked, order=None):
    """Each row's Unit, and every output for its masked cells, in one forward pass."""
    order = np.arange(masked.shape[1]) if order is None else order
    state = model.network(cells[:, order], torch.tensor(masked[:, order]), torch.tensor(order))
    rows, slots, counts = asked_cells(masked[:, order], order)
    found = [[unit] for unit in state.unit]
    for column, guess in sorted(model.network.guess(state, torch.tensor(rows), torch.tensor(slots), counts).items()):
        for row, chances, blank in zip(np.flatnonzero(masked[:, column]), guess.log_chances().exp(), guess.blank):
            found[row] += [chances, blank[None]]
    return [torch.cat(parts) for parts in found]


@every_option
def test_the_option_trains(option):
    history = trained(option)[0].info.history
    assert min(point["validation"] for point in history) < history[0]["validation"] - 0.05


@every_option
@few
@seeds
def test_reordering_pairs_changes_nothing(option, seed):
    model, cells, masked, rng = batch(option, seed)
    reordered = outputs(model, cells, masked, rng.permutation(masked.shape[1]))
    torch.testing.assert_close(reordered, outputs(model, cells, masked), atol=1e-4, rtol=1e-4)


@every_option
@few
@seeds
def test_a_masked_value_reaches_no_output(option, seed):
    model, cells, masked, _ = batch(option, seed)
    other, hidden = batch(option, seed + 1)[1], torch.tensor(masked)
    changed = Cells(
        torch.where(hidden, other.codes, cells.codes), torch.where(hidden[..., None], other.extras, cells.extras)
    )
    torch.testing.assert_close(outputs(model, changed, masked), outputs(model, cells, masked), atol=0, rtol=0)
    assert not torch.equal(torch.cat(outputs(model, other, masked)), torch.cat(outputs(model, cells, masked)))


@every_option
@few
@seeds
def test_a_missing_cell_never_counts_in_a_value_loss(option, seed):
    model, cells, masked, rng = batch(option, seed)
    blank = torch.tensor(masked & (rng.random(masked.shape) < 0.5) | (np.arange(12) == 0)[:, None])
    codes = torch.where(blank, torch.tensor([coder.size for coder in model.coders]), cells.codes)
    scored = Losses(model.coders, model.info.settings).score(model.network, Cells(codes, cells.extras), masked, masked)
    is_blank = blank[scored.rows, scored.columns]
    assert not scored.value[is_blank].any()
    assert (scored.blank[is_blank] > 0).all()
    (gradient,) = torch.autograd.grad(scored.value[is_blank].sum(), model.network.masked)
    assert not gradient.any()


@every_option
@few
@seeds
def test_a_row_does_not_depend_on_its_batch(option, seed):
    model, cells, masked, rng = batch(option, seed)
    rows = np.append(rng.permutation(12)[:3], 0)
    together = outputs(model, cells, masked)
    torch.testing.assert_close(
        outputs(model, cells[rows], masked[rows]), [together[row] for row in rows], atol=1e-4, rtol=1e-4
    )
