import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tabstudio import Pretraining
from tabstudio.model.masks import STRATEGIES, base_rate, curriculum, draw_masks


def only(strategy, **more):
    return Pretraining(sampling_share=0, **{f"{name}_masks": float(name == strategy) for name in STRATEGIES}, **more)


def test_rates():
    assert [base_rate(columns) for columns in (3, 6, 20, 100, 500)] == [0.15, 0.15, 0.3, 0.25, 0.25]
    assert [curriculum(0.3, done) for done in (0, 0.2, 0.8, 0.9)] == pytest.approx([0.2, 0.2, 0.35, 0.15])


@given(
    st.sampled_from(list(STRATEGIES)), st.integers(2, 60), st.floats(0, 1), st.floats(0.01, 0.9), st.integers(0, 999)
)
def test_every_row_has_a_masked_cell_and_some_columns_are_left_alone(strategy, columns, done, rate, seed):
    mask, _ = draw_masks(only(strategy, mask_rate=rate), np.ones((64, columns)), done, np.random.default_rng(seed))
    assert mask.any(1).all()
    assert mask.all() or strategy != "row"
    assert (~mask.any(0)).mean() >= 0.3 or strategy not in ("column", "block")


def test_strategies_mix_by_weight_and_sampling_rows_come_on_top():
    settings = Pretraining(cell_masks=3, row_masks=1, column_masks=0, block_masks=0, value_masks=0, sampling_share=0.2)
    mask, names = draw_masks(settings, np.ones((20_000, 20)), 0.8, np.random.default_rng(0))
    assert [np.mean(names == name) for name in ("cell", "row", "sampling")] == pytest.approx([0.6, 0.2, 0.2], abs=0.01)
    assert mask[names == "cell"].mean() == pytest.approx(0.35, abs=0.01)
    assert set(mask[names == "sampling"].sum(1)) == set(range(1, 21))


def test_value_aware_masks_favour_hard_cells():
    shares = draw_masks(only("value"), np.tile([3.0] + [1.0] * 19, (5000, 1)), 0.5, np.random.default_rng(0))[0].mean(0)
    assert shares[0] > 2.5 * shares[1:].mean()
