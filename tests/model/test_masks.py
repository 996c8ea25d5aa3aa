import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabstudio import Pretraining
from tabstudio.model.masks import STRATEGIES, base_rate, curriculum, draw_masks, sample_masks


def only(strategy, **more):
    return Pretraining(sampling_share=0, **{f"{name}_masks": float(name == strategy) for name in STRATEGIES}, **more)


def test_rates():
    assert [base_rate(columns) for columns in (3, 6, 20, 100, 500)] == [0.15, 0.15, 0.3, 0.25, 0.25]
    assert [curriculum(0.3, done) for done in (0, 0.2, 0.8, 0.9)] == pytest.approx([0.2, 0.2, 0.35, 0.15])


def any_masks(*strategies):
    """The masks of one of these strategies, at any width, rate and point of training."""

    def hidden(strategy, columns, done, rate, seed):
        settings = only(strategy, mask_rate=rate)
        return draw_masks(settings, np.ones((64, columns)), done, np.random.default_rng(seed)).hidden

    return st.builds(
        hidden,
        st.sampled_from(strategies),
        st.integers(2, 60),
        st.floats(0, 1),
        st.floats(0.01, 0.9),
        st.integers(0, 999),
    )


@given(any_masks(*STRATEGIES))
def test_every_row_has_a_masked_cell(hidden):
    assert hidden.any(1).all()


@given(any_masks("row"))
def test_row_masks_hide_everything(hidden):
    assert hidden.all()


@given(any_masks("column", "block"))
def test_column_and_block_masks_leave_some_columns_alone(hidden):
    assert (~hidden.any(0)).mean() >= 0.3


def test_strategies_mix_by_weight_and_sampling_rows_come_on_top():
    settings = Pretraining(cell_masks=3, row_masks=1, column_masks=0, block_masks=0, value_masks=0, sampling_share=0.2)
    mask, names = draw_masks(settings, np.ones((20_000, 20)), 0.8, np.random.default_rng(0))
    assert [np.mean(names == name) for name in ("cell", "row", "sampling")] == pytest.approx([0.6, 0.2, 0.2], abs=0.01)
    assert mask[names == "cell"].mean() == pytest.approx(0.35, abs=0.01)
    assert set(mask[names == "sampling"].sum(1)) == set(range(1, 21))


def test_value_aware_masks_favour_hard_cells():
    difficulty = np.ones((5000, 20))
    difficulty[:, 0] = 3
    shares = draw_masks(only("value"), difficulty, 0.5, np.random.default_rng(0)).hidden.mean(0)
    assert shares[0] > 2.5 * shares[1:].mean()


def test_sample_masks_follow_the_settings_and_take_varied_columns_for_hard():
    hidden, strategies = sample_masks(only("value", mask_rate=0.3), [2, 2, 2, 5000], rows=2000)
    assert set(strategies) == {"value"}
    assert hidden[:, 3].mean() > 3 * hidden[:, :3].mean()

    first, again, other = (sample_masks(Pretraining(seed=seed), [2, 5, 9]).hidden for seed in (0, 0, 1))
    assert first.shape == (40, 3)
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
