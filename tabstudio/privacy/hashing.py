"""Real values as hashes, so that a made-up one can be checked against millions."""

import numpy as np
import pandas as pd


def value_hashes(values: pd.Series) -> np.ndarray:
    """Equal for values that differ in letter case alone."""
    return pd.util.hash_pandas_object(values.astype("str").str.lower(), index=False).to_numpy()


class HashSet:
    """Eight bytes a value, in sorted runs that merge as they grow, so that adding and asking stay quick."""

    def __init__(self, hashes: np.ndarray | None = None) -> None:
        self._runs: list[np.ndarray] = []
        if hashes is not None:
            self.add(hashes)

    def __len__(self) -> int:
        return sum(map(len, self._runs))

    def add(self, hashes: np.ndarray) -> None:
        """Put these in the set."""
        while self._runs and len(self._runs[-1]) <= len(hashes):
            hashes = np.append(self._runs.pop(), hashes)
        if len(hashes):
            self._runs.append(np.sort(hashes))

    def has(self, hashes: np.ndarray) -> np.ndarray:
        """True for each that is in the set."""
        found = np.zeros(len(hashes), bool)
        for run in self._runs:
            found |= run[np.searchsorted(run, hashes) % len(run)] == hashes
        return found
