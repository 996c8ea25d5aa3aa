"""Notice columns that give the target away."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabstudio.features.search_rows import SearchRows
from tabstudio.table.information import coarse_codes, entropy

MAX_ROWS = 5_000
MAX_SUSPECTS = 5  # the most important columns, among which a leak is looked for
MAX_NAMED = 4
MIN_ROWS_A_VALUE = 10  # with fewer, any column would seem to determine the target

# Shares of the target that are left unexplained.
SUSPICIOUS = 0.15  # by the base model
LEAK_OF_LABELS = 0.05
LEAK_OF_NUMBERS = 0.02


@dataclass(frozen=True)
class Leak:
    """Columns that together all but determine the target."""

    columns: list[str]
    unexplained: float  # the share of the target that they leave

    @property
    def warning(self) -> str:
        """What to tell the analyst."""
        names = " and ".join(f'"{name}"' for name in self.columns)
        verb = "gives" if len(self.columns) == 1 else "give"
        return (
            f"{names} {verb} away the target: {1 - self.unexplained:.1%} of it is explained with nothing else. "
            "If that is not known when you predict, it is a leak: leave it out."
        )


def find_leak(rows: SearchRows) -> Leak | None:
    """The columns that give the target away, if any do."""
    base_loss = rows.problem.losses(rows.truth, rows.base_model.strong).mean()
    constant_loss = rows.problem.losses(rows.truth, rows.constant_scores()).mean()
    unexplained = base_loss / constant_loss

    limit = min(LEAK_OF_LABELS, unexplained)
    determining = {name: share for name, share in _unexplained_by_each(rows).items() if share < limit}
    if determining:
        return Leak(list(determining)[:MAX_NAMED], min(determining.values()))
    if unexplained < SUSPICIOUS:
        return _smallest_leak(rows)
    return None


def _unexplained_by_each(rows: SearchRows) -> dict[str, float]:
    """The share of the target's entropy that each column leaves. Trees are slow to learn a lookup from many labels."""
    sample = rows.table.sample(MAX_ROWS)
    (target,) = coarse_codes(sample.select([sample.column(rows.target)]))
    target_entropy = max(entropy(target), 1e-9)
    shares = {}
    for name in rows.originals:
        codes, _ = pd.factorize(sample.rows[name], use_na_sentinel=False)
        if len(codes) > MIN_ROWS_A_VALUE * codes.max():
            joint_codes = codes * (target.max() + 1) + target
            shares[name] = (entropy(joint_codes) - entropy(codes)) / target_entropy
    return shares


def _smallest_leak(rows: SearchRows) -> Leak | None:
    """As few of the strongest columns as give the target away, so that no bystander is named."""
    problem = rows.problem
    sample = np.random.default_rng(0).permutation(rows.selection_size)[:MAX_ROWS]
    matrix = rows.matrix().rows(sample)
    truth = rows.truth[sample]
    is_validation = np.arange(len(sample)) % 4 == 0
    constant_loss = problem.losses(truth[is_validation], problem.constant_guess(truth)).mean()

    def unexplained_by(positions: list[int]) -> float:
        few = matrix.columns(positions)
        trees = problem.fit(few, truth, is_validation, learning_rate=0.3)
        loss = problem.losses(truth[is_validation], problem.predict(trees, few.cells[is_validation])).mean()
        return float(loss / max(constant_loss, 1e-300))

    limit = LEAK_OF_LABELS if problem.classes else LEAK_OF_NUMBERS
    suspects = np.argsort(-rows.base_model.importance)[:MAX_SUSPECTS].tolist()
    chosen: list[int] = []
    while suspects and len(chosen) < MAX_NAMED:
        unexplained, best = min((unexplained_by([*chosen, suspect]), suspect) for suspect in suspects)
        suspects.remove(best)
        chosen.append(best)
        if unexplained < limit:
            return Leak([rows.originals[position] for position in chosen], unexplained)
    return None
