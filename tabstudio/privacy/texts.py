"""Whether a written text gives a real one away: by equalling it, or by repeating a long passage that few have."""

from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd

from tabstudio.privacy.audit import Exposure
from tabstudio.privacy.hashing import HashSet, value_hashes
from tabstudio.privacy.subjects import CROWD
from tabstudio.table.table import Table

PASSAGE = 8  # words


class RealTexts:
    """One column's real texts. Case, spaces and punctuation do not count."""

    def __init__(self, batches: Iterable[pd.Series]) -> None:
        self._wholes, passages = HashSet(), [np.empty(0, np.uint64)]
        for texts in batches:
            distinct = texts.dropna().drop_duplicates()
            self._wholes.add(_whole_hashes(distinct))
            passages.append(_passages(distinct).drop_duplicates()["hash"].to_numpy())
        hashes, counts = np.unique(np.concatenate(passages), return_counts=True)
        self._rare_passages = HashSet(hashes[counts < CROWD])

    def copied(self, texts: pd.Series) -> np.ndarray:
        """True for each that gives a real text away."""
        is_copied = self._wholes.has(_whole_hashes(texts.fillna(""))) & texts.notna().to_numpy()
        passages = _passages(texts.fillna(""))
        is_copied[passages["row"][self._rare_passages.has(passages["hash"].to_numpy())]] = True
        return is_copied


class TextAudit:
    """Counts the written texts that give a real one away."""

    def __init__(self, names: list[str], real_batches: Callable[[], Iterable[Table]]) -> None:
        self._real = {name: RealTexts(batch.rows[name] for batch in real_batches()) for name in names}
        self._copied: dict[str, list[str]] = {name: [] for name in names}

    def counted(self, table: Table) -> Table:
        """The batch, once it is counted."""
        for name, real in self._real.items():
            self._copied[name] += table.rows[name][real.copied(table.rows[name])].tolist()
        return table

    @property
    def exposures(self) -> list[Exposure]:
        """One for each column."""
        return [Exposure(name, "real text", len(set(texts)), len(texts)) for name, texts in self._copied.items()]


def _whole_hashes(texts: pd.Series) -> np.ndarray:
    return value_hashes(texts.str.replace(r"[^\pL\pN]+", "", regex=True))


def _passages(texts: pd.Series) -> pd.DataFrame:
    """The position of a text and a hash, for each run of `PASSAGE` words in it."""
    spaced = texts.reset_index(drop=True).str.replace(r"[^\pL\pN]+", " ", regex=True)
    words = spaced.str.split().explode().dropna()
    rows, word_hashes = words.index.to_numpy(int), value_hashes(words)
    count = max(0, len(words) - PASSAGE + 1)
    hashes = np.zeros(count, np.uint64)
    for place in range(PASSAGE):
        hashes = hashes * np.uint64(1_000_003) + word_hashes[place : place + count]
    return pd.DataFrame({"row": rows[:count], "hash": hashes})[rows[:count] == rows[PASSAGE - 1 :][:count]]
