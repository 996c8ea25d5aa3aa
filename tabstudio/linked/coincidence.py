"""Which real rows a new row would equal by chance, and so may equal."""

import numpy as np
import pandas as pd

BY_CHANCE = "A row may equal a real one by chance, where its cells are common ones."
# The keys, in a fit, of the hashes of unique commonplace rows: those that the engine learned from, and the others.
LEARNED, UNSEEN = "commonplace rows", "unseen commonplace rows"
_EXPECTED = 0.1  # the rows in a table of this size


def is_commonplace(rows: pd.DataFrame, parents: np.ndarray) -> np.ndarray:
    """True for a row that other parents' cells, put together at random, would often make.

    A popular price paid on a busy day says nothing of who paid it. To keep new rows off such a row would leave a hole
    that marks it.
    """
    expected = np.full(len(rows), float(len(rows)))
    for _, values in rows.items():
        codes = pd.Series(pd.factorize(values, use_na_sentinel=False)[0])
        of_others = codes.groupby(codes).transform("size") - codes.groupby([codes, parents]).transform("size")
        expected *= of_others.to_numpy() / len(rows)
    return expected >= _EXPECTED
