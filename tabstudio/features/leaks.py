"""Notice columns that give the target away."""

import numpy as np
import pandas as pd

from tabstudio.features.bench import Bench
from tabstudio.table.information import coarse_codes, entropy


def leak_warnings(bench: Bench) -> list[str]:
    problem, constant = bench.problem, np.zeros_like(bench.base.strong) + bench.problem.constant(bench.truth)
    unexplained = problem.losses(bench.truth, bench.base.strong).mean() / problem.losses(bench.truth, constant).mean()
    names = [
        f'"{name}"' for share, name in sorted(zip(bench.base.importance, bench.originals), reverse=True) if share > 0.02
    ]
    rows = bench.rows.select(map(bench.rows.column, [*bench.originals, bench.target])).sample(5_000)
    target = coarse_codes(rows.select(rows.columns[-1:]))[0]
    inputs = (pd.factorize(rows.rows[name], use_na_sentinel=False)[0] for name in bench.originals)
    # Trees are slow to learn a lookup from many labels, so each column is also counted against the target.
    left = {
        name: (entropy(codes * (target.max() + 1) + target) - entropy(codes)) / max(entropy(target), 1e-9)
        for name, codes in zip(bench.originals, inputs)
        if len(codes) > 10 * codes.max()
    }
    if lookups := [name for name, share in left.items() if share < min(0.05, unexplained)]:
        names, unexplained = [f'"{name}"' for name in lookups], left[lookups[0]]
    elif unexplained > (0.05 if problem.classes else 0.02) or not names:
        return []
    return [
        f"{' and '.join(names[:4])} {'give' if names[1:] else 'gives'} away the target: {1 - unexplained:.1%} of it is "
        "explained with no new feature. If that is not known when you predict, it is a leak: leave it out."
    ]
