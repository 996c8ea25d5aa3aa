"""Measure which labels a column has, and how often."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tabstudio.privacy.differential.curator import Curator
from tabstudio.privacy.differential.guarantee import LABELS, SHAPES
from tabstudio.privacy.differential.variables import POOL, Part, Variable

TO_FIND = 0.7  # of a column's share goes to finding its labels, and the rest to counting them again with the others
SURE = 3.5  # standard deviations of noise, above which a count is taken to be of something


def measure_labels(
    curator: Curator, values: pd.Series, name: str, part: Part, share: float, declared: Sequence[str] | None
) -> Variable:
    """Declared labels are only counted. Of the others, those that many rows hold are found, and the rest pooled."""
    purpose = SHAPES if part == "shape" else LABELS
    if declared is None:
        found = curator.frequent(values, TO_FIND * share, purpose, name)
        labels, share = found.index.tolist(), (1 - TO_FIND) * share
    else:
        labels = list(declared)
    cells = pd.Index(labels, dtype="str").get_indexer(pd.Index(values))
    cells = np.where(values.isna(), len(labels) + 1, np.where(cells < 0, len(labels), cells))
    noisy, noise = curator.count(cells, len(labels) + 2, share, purpose, name)
    counts, (others, blanks) = noisy[:-2], noisy[-2:]
    by_label, pool = dict(zip(labels, counts.tolist())), None
    if declared is None:
        by_label = dict(zip(labels, (TO_FIND * found.to_numpy() + (1 - TO_FIND) * counts).tolist()))
        if others > SURE * noise or not (labels or blanks > SURE * noise):
            pool = POOL
            by_label[POOL] = by_label.get(POOL, 0.0) + float(others)
        noise *= (1 - TO_FIND) ** 0.5 if pool is None else 1
    known_blanks = float(blanks) if blanks > SURE * curator.noise(share) else 0.0
    return Variable(name, part, list(by_label.values()), known_blanks, noise, list(by_label), pool)
