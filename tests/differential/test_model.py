"""The graphical model and the cells of a column, against brute force."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import ks_2samp

from tabstudio.privacy.differential.curator import Curator
from tabstudio.privacy.differential.numbers import Scale, measure_numbers
from tabstudio.synthesis.private.graph import Graph

CLIQUES = st.lists(st.sets(st.integers(0, 4), min_size=2, max_size=3).map(sorted).map(tuple), max_size=6, unique=True)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 3), min_size=5, max_size=5), CLIQUES)
def test_marginals_and_draws_are_those_of_the_whole_table(sizes, cliques):
    rng = np.random.default_rng(0)
    graph = Graph(sizes, [*((place,) for place in range(5)), *cliques])
    potentials = [rng.normal(size=graph.shape(clique)) for clique in graph.cliques]
    shapes = ([size if place in clique else 1 for place, size in enumerate(sizes)] for clique in graph.cliques)
    whole = np.exp(sum(potential.reshape(shape) for potential, shape in zip(potentials, shapes)))
    log_total, marginals = graph.marginals(potentials)
    assert log_total == pytest.approx(np.log(whole.sum()))
    for clique, marginal in zip(graph.cliques, marginals):
        assert marginal == pytest.approx(np.einsum(whole, range(5), clique) / whole.sum())

    known = np.full((5, 8000), -1)
    known[3, 4000:] = 0
    drawn = graph.draw(potentials, known, rng)
    for rows, chances in ((drawn[:, :4000], whole), (drawn[:, 4000:], whole * (np.arange(sizes[3]) == 0)[:, None])):
        shares = np.bincount(np.ravel_multi_index(rows, sizes), minlength=whole.size) / 4000
        assert shares == pytest.approx(chances.ravel() / chances.sum(), abs=0.03)


SHAPES = {
    "money": (lambda rng, n: rng.lognormal(4, 1, n).round(2), 0.01),
    "far from zero and narrow": (lambda rng, n: rng.normal(40.75, 0.02, n), 0),
    "tiny": (lambda rng, n: rng.exponential(1e-9, n), 0),
    "thousands on both sides": (lambda rng, n: rng.normal(0, 300, n).round() * 1000, 1000),
    "mostly zero": (lambda rng, n: rng.integers(1, 5000, n) * (rng.random(n) < 0.2), 1),
    "with a sentinel": (lambda rng, n: np.where(rng.random(n) < 0.1, -999, rng.normal(20, 5, n).round(1)), 0.1),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_numbers_are_found_wherever_they_lie_with_their_step_and_their_blanks(shape):
    rng, (make, step) = np.random.default_rng(0), SHAPES[shape]
    real = pd.Series(make(rng, 20_000), dtype=float).mask(rng.random(20_000) < 0.1)
    real[0] = 1e300
    scale = Scale((1000.0, 1.0, 0.1, 0.01, 0.0))
    variable = measure_numbers(Curator(1, 1e-6, 1), real, "x", "number", 0.1, scale, len(real)).grouped(10)
    drawn = variable.draw(variable.encode(real).astype(int), rng)
    assert ks_2samp(real.dropna(), drawn.dropna()).statistic < 0.05 and drawn.isna().equals(real.isna())
    assert variable.step <= step and drawn.max() < 1e300
    assert drawn.dropna().map(lambda number: float(f"{number:.12g}") == number).mean() > 0.99
