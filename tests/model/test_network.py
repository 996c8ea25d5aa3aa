"""Every option learns, and keeps the four invariants."""

import functools
from typing import NamedTuple

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from tabstudio import Pretraining, predict, pretrain, read
from tabstudio.model.encoding import Cells
from tabstudio.model.head_inputs import AskedCells
from tabstudio.model.losses import Losses
from tabstudio.model.model import Model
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
ROWS = 12


def pretrained(table, option, epochs):
    vectors = np.random.default_rng(0).normal(size=(len(table.columns), 16)) / 4
    return pretrain(table, Pretraining(epochs=epochs, device="cpu", **OPTIONS[option]), vectors=vectors)


@every_option
def test_the_option_learns_a_label_from_a_label_and_a_date_from_a_time(option):
    table = read(orders(900)[["placed", "city", "country", "shipped"]])
    model = pretrained(table, option, epochs=25)
    unseen = read(orders(300, seed=1).dropna(), like=table.columns)
    country = predict(model, unseen, "country").rows["prediction"]
    assert (country == unseen.rows["country"]).mean() > 0.9  # a constant guess is right about 55% of the time
    shipped = predict(model, unseen, "shipped").rows["prediction"]
    assert (shipped - unseen.rows["shipped"]).abs().mean().days < 15  # and is about 75 days off


@functools.cache
def model_and_rows(option):
    table = read(orders(400)[["placed", "city", "country", "quantity", "total", "express", "shipped"]])
    model = pretrained(table, option, epochs=20)
    return model, model.encode(table)


class Batch(NamedTuple):
    model: Model
    cells: Cells
    masked: np.ndarray
    rng: np.random.Generator


def batch(option, seed):
    """Rows that are masked at any rate, the first one wholly."""
    model, data = model_and_rows(option)
    rng = np.random.default_rng(seed)
    rows = data[rng.integers(len(data), size=ROWS)]
    masked = rng.random(rows.codes.shape) < rng.random((ROWS, 1))
    masked[0] = True
    return Batch(model, rows.to(model.device), masked, rng)


@torch.no_grad()
def outputs(model, cells, masked, order=None):
    """Each row's Unit, and every output for its masked cells, in one forward pass."""
    if order is None:
        order = np.arange(masked.shape[1])
    representation = model.network(cells[:, order], torch.tensor(masked[:, order]), torch.tensor(order))
    distributions = model.network.decode(representation, AskedCells.marked(masked[:, order], order, model.device))
    found = [[unit] for unit in representation.unit]
    for column, distribution in sorted(distributions.items()):
        rows = np.flatnonzero(masked[:, column])
        for row, chances, blank in zip(rows, distribution.log_chances().exp(), distribution.blank_logits):
            found[row] += [chances, blank[None]]
    return [torch.cat(parts) for parts in found]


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
    other = batch(option, seed + 1).cells
    hidden = torch.tensor(masked)
    codes = torch.where(hidden, other.codes, cells.codes)
    extras = torch.where(hidden[..., None], other.extras, cells.extras)
    intact = outputs(model, cells, masked)
    torch.testing.assert_close(outputs(model, Cells(codes, extras), masked), intact, atol=0, rtol=0)
    assert not torch.equal(torch.cat(outputs(model, other, masked)), torch.cat(intact))


@every_option
@few
@seeds
def test_a_missing_cell_never_counts_in_a_value_loss(option, seed):
    model, cells, masked, rng = batch(option, seed)
    blanked = torch.tensor(masked & (rng.random(masked.shape) < 0.5))
    blanked[0] = True
    codes = torch.where(blanked, torch.tensor([coder.size for coder in model.coders]), cells.codes)
    losses = Losses(model.coders, model.info.settings).of_cells(
        model.network, Cells(codes, cells.extras), masked, masked
    )
    is_blank = blanked[losses.asked.rows, losses.asked.slots]
    assert not losses.value[is_blank].any()
    assert (losses.blank[is_blank] > 0).all()

    def has_gradient(chosen):
        (gradient,) = torch.autograd.grad(losses.value[chosen].sum(), model.network.masked, retain_graph=True)
        return gradient.any()

    assert not has_gradient(is_blank)
    assert has_gradient(~is_blank)


@every_option
@few
@seeds
def test_a_row_does_not_depend_on_its_batch(option, seed):
    model, cells, masked, rng = batch(option, seed)
    rows = np.append(rng.permutation(ROWS)[:3], 0)
    together = outputs(model, cells, masked)
    apart = outputs(model, cells[rows], masked[rows])
    torch.testing.assert_close(apart, [together[row] for row in rows], atol=1e-4, rtol=1e-4)
