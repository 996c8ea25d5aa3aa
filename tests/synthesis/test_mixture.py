"""The mixture network of the trees engine, and the advice that names a better engine."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from threadpoolctl import threadpool_limits

import tabstudio as ts
from tabstudio.linked.preview import preview
from tabstudio.progress import silent
from tabstudio.synthesis.engines.class_tree import ClassTree
from tabstudio.synthesis.engines.curves import COMPONENTS, Curves, bin_edges
from tabstudio.synthesis.engines.descent import descend
from tabstudio.synthesis.engines.mixture import WIDTH, Examples, Mixture
from tabstudio.synthesis.engines.trees import Trees


def ring(count):
    """Points near a circle, which no correlation describes."""
    rng = np.random.default_rng(0)
    angles, radii = rng.uniform(0, 2 * np.pi, count), rng.normal(10, 0.3, count)
    return pd.DataFrame({"across": radii * np.cos(angles), "up": radii * np.sin(angles)}).round(3)


def draw(engine, count):
    return engine.draw(pd.DataFrame(index=range(count)), ts.Drawing(), np.random.default_rng(0))


@given(st.lists(st.integers(0, 50), min_size=2, max_size=20), st.integers(0, 100))
def test_the_branches_down_to_a_bin_multiply_to_its_chance(counts, seed):
    tree, rows = ClassTree(counts, 0), np.arange(len(counts))
    outputs = np.random.default_rng(seed).normal(0, 0.5, (3 * COMPONENTS, 1))
    curves = Curves.of(np.repeat(outputs, len(counts), 1))
    path_rows, nodes = tree.paths(rows)
    log_odds = curves.log_odds(tree, path_rows, nodes)
    by_branches = np.bincount(path_rows, np.log(expit(np.where(path_rows > nodes, log_odds, -log_odds))))
    below = (curves.shares[:, :1] * expit((bin_edges(tree) - curves.locations[:, :1]) * curves.steepness[:, :1])).sum(0)
    np.testing.assert_allclose(np.exp(by_branches), np.diff(below), atol=1e-6)


def test_the_gradients_are_those_of_the_loss():
    """Up to a factor, as each batch is given the same say."""
    rng = np.random.default_rng(0)
    examples = Examples.of(ClassTree([5] * 8, 0), np.arange(40) % 8, rng.normal(size=(40, 3)), np.ones(40, bool))
    shapes = (WIDTH, 4), (WIDTH, WIDTH + 1), (3 * COMPONENTS, WIDTH + 4)
    layers = tuple(rng.normal(0, 0.1, shape).astype(np.float32) for shape in shapes)
    mixture = Mixture(np.eye(3, 4), *(layer.astype(float) for layer in layers))
    white = np.column_stack([examples.scores, np.ones(40)]).astype(np.float32)
    moments = tuple(np.zeros((2, *shape), np.float32) for shape in shapes)
    decays = tuple(np.zeros(columns, np.float32) for _, columns in shapes)
    edges = np.column_stack([examples.lows, examples.highs])
    descend(layers, moments, decays, white, edges, np.arange(40)[None], np.zeros(1, np.float32), 0)

    factors = []
    for matrix, (mean_gradient, _) in zip(mixture[1:] * 3, moments * 3, strict=True):
        step, before = rng.normal(0, 1e-7, matrix.shape), mixture.loss(examples)
        matrix += step
        factors.append((mixture.loss(examples) - before) / (mean_gradient * step).sum())
        matrix -= step
    assert factors[0] > 0 and factors == pytest.approx([factors[0]] * 9, rel=0.02)


def test_a_tight_curved_relation_stays_tight_and_survives_saving(tmp_path):
    rng = np.random.default_rng(0)
    real = pd.DataFrame(rng.uniform(1, 2, (4000, 2)), columns=["length", "width"])
    real["diagonal"] = np.hypot(real["length"], real["width"] ** 2) + rng.normal(0, 0.02, len(real))
    engine = Trees.fit(ts.read(real), ts.Fitting(), silent)
    rows = draw(engine, 2000)
    assert (rows["diagonal"] - np.hypot(rows["length"], rows["width"] ** 2)).abs().median() < 0.025  # real: 0.0135
    engine.save(tmp_path)
    pd.testing.assert_frame_equal(draw(Trees.load(tmp_path), 2000), rows)


def test_no_network_is_kept_that_has_learned_noise():
    table = ts.read(pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 8)), columns=list("abcdefgh")))
    assert not any(model.mixture for model in Trees.fit(table, ts.Fitting(), silent).models)


def test_a_rival_is_tried_in_a_process_of_its_own_after_a_network(succeeds):
    ring(1500).to_csv("ring.csv", index=False)
    flags = "--engine neural --encoder none --epochs 1 --report report.html --out rows.csv"
    assert "The trees engine does clearly better" in succeeds(f"synth ring.csv {flags}").said


def test_there_is_no_preview_under_differential_privacy_or_of_rows_that_a_sample_lacks():
    table = ts.read(ring(300))
    assert len(preview(table, ts.Fitting(), ts.Drawing(), None)) == 10
    assert preview(table, ts.Fitting(epsilon=1), ts.Drawing(), None) is None
    assert preview(table, ts.Fitting(), ts.Drawing(where=["up > 50"]), None) is None


def test_rows_drawn_in_pieces_differ_and_do_not_depend_on_the_number_of_threads():
    engine = Trees.fit(ts.read(ring(1500)), ts.Fitting(), silent)
    with threadpool_limits(1):
        alone = draw(engine, 20_001)
    with threadpool_limits(2):
        pd.testing.assert_frame_equal(draw(engine, 20_001), alone)
    assert len(alone) == 20_001 and alone.duplicated().mean() < 0.05
