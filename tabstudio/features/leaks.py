"""Notice columns that give the target away."""

import numpy as np
import pandas as pd

from tabstudio.features.search_rows import SearchRows
from tabstudio.table.information import coarse_codes, entropy

ROWS, SUSPECTS = 5_000, 5


def _lookups(bench: SearchRows) -> dict[str, float]:
    """Trees are slow to learn a lookup from many labels, so each column is also counted against the target."""
    rows = bench.rows.select(map(bench.rows.column, [*bench.originals, bench.target])).sample(ROWS)
    target = coarse_codes(rows.select(rows.columns[-1:]))[0]
    inputs = (pd.factorize(rows.rows[name], use_na_sentinel=False)[0] for name in bench.originals)
    return {
        name: (entropy(codes * (target.max() + 1) + target) - entropy(codes)) / max(entropy(target), 1e-9)
        for name, codes in zip(bench.originals, inputs)
        if len(codes) > 10 * codes.max()
    }


def _fewest(bench: SearchRows, enough: float) -> tuple[list[str], float]:
    """As few of the strongest columns as leave only `enough` unexplained, so that no bystander is named."""
    problem, rows = bench.problem, np.random.default_rng(0).permutation(bench.size)[:ROWS]
    matrix, truth, stop = bench.matrix([]).rows(rows), bench.truth[rows], np.arange(len(rows)) % 4 == 0
    guess = problem.losses(truth[stop], problem.constant(truth)).mean()

    def unexplained(places: list[int]) -> float:
        trees = problem.fit(few := matrix.columns(places), truth, stop, learning_rate=0.3)
        return float(problem.losses(truth[stop], problem.predict(trees, few.cells[stop])).mean() / max(guess, 1e-300))

    suspects, chosen = np.argsort(-bench.base.importance)[:SUSPECTS].tolist(), list[int]()
    while suspects and len(chosen) < 4:
        left, best = min((unexplained([*chosen, place]), place) for place in suspects)
        chosen.append(suspects.pop(suspects.index(best)))
        if left < enough:
            return [bench.originals[place] for place in chosen], left
    return [], 1


def find_leaks(bench: SearchRows) -> tuple[list[str], list[str]]:
    """The columns, and the warning about them."""
    problem, truth = bench.problem, bench.truth
    left = problem.losses(truth, bench.base.strong).mean() / problem.losses(truth, problem.constant(truth)).mean()
    names = []
    if lookups := {name: share for name, share in _lookups(bench).items() if share < min(0.05, left)}:
        names, left = list(lookups)[:4], min(lookups.values())
    elif left < 0.15:
        names, left = _fewest(bench, 0.05 if problem.classes else 0.02)
    quoted = " and ".join(f'"{name}"' for name in names)
    warning = (
        f"{quoted} {'give' if names[1:] else 'gives'} away the target: {1 - left:.1%} of it is explained with nothing "
        "else. If that is not known when you predict, it is a leak: leave it out."
    )
    return names, [warning] * bool(names)
