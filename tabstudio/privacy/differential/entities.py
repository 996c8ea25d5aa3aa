"""Whom the guarantee is about, and how many rows of each of them count."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.privacy.differential.curator import Curator
from tabstudio.privacy.differential.guarantee import ENTITY_SIZES
from tabstudio.privacy.differential.labels import SURE
from tabstudio.table.columns import Column
from tabstudio.table.roles import vocabulary
from tabstudio.table.roles.headings import Heading
from tabstudio.wording import listed

MOST_ROWS = 1_000  # of an entity that can count
_SIZES = np.array(
    [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 100, 200, 500, MOST_ROWS]
)  # each stands for those up to the next
_USUAL_CELLS = 30  # in a table of counts, for weighing its noise against the rows that are left out
_HARM_OF_LEAVING_OUT = 0.15  # the share by which a large entity's rows are taken to differ from a small one's


def entity_among(columns: Sequence[Column]) -> str | None:
    """The key whose name is most like that of a person. Their cells have no say, as that would be finding structure."""

    def rank(name: str) -> int:
        noun = Heading(name).noun
        return 0 if noun in vocabulary.PEOPLE | vocabulary.KEYS else 2 if noun in vocabulary.ROW_NUMBERS else 1

    keys = [column.name for column in columns if column.role == "key"]
    best = [name for name in keys if rank(name) == min(map(rank, keys))]
    if len(best) > 1:
        names = listed(f'"{name}"' for name in best)
        raise InputError(
            f"The guarantee of --epsilon is for one kind of entity, and {names} are all keys. Name the one to protect "
            "with --entity, or protect single rows with --entity none."
        )
    return next(iter(best), None)


def bound_rows(
    curator: Curator, keys: pd.Series, name: str, share: float, declared: int | None
) -> tuple[np.ndarray, float]:
    """The rows that count, at random within each entity, and about how many times as many there are in all.

    From here on the curator scales its noise to the bound. A row with no key is an entity of its own.
    """
    codes = pd.factorize(keys)[0]
    codes = pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]
    cells = np.searchsorted(_SIZES, np.bincount(codes), side="right") - 1  # one for each entity
    counts, noise = curator.count(cells, len(_SIZES), share, ENTITY_SIZES, name)
    entities = _believed(counts, noise)
    sizes = (_SIZES + np.append(_SIZES[1:] - 1, MOST_ROWS)) / 2

    def kept(bound: int) -> float:
        return float(entities @ np.minimum(sizes, bound))

    def error(bound: int) -> float:
        of_noise = _USUAL_CELLS * bound * curator.noise(0.03) / 2 / kept(bound)
        return of_noise + _HARM_OF_LEAVING_OUT * (1 - kept(bound) / kept(MOST_ROWS))

    curator.subject_rows = bound = declared or min(_SIZES.tolist(), key=error)
    order = np.random.default_rng().permutation(len(codes))
    is_kept = pd.Series(codes[order]).groupby(codes[order]).cumcount().to_numpy() < bound
    return np.sort(order[is_kept]), kept(MOST_ROWS) / kept(bound)


def _believed(counts: np.ndarray, noise: float) -> np.ndarray:
    """Noise among the largest sizes would outweigh all real rows. With nothing to go by, an entity is a row."""
    sure = np.flatnonzero(counts > SURE * noise)
    if not len(sure):
        return np.eye(len(counts))[0]
    return np.where(np.arange(len(counts)) <= sure[-1], np.maximum(counts, 0), 0)
