"""Which rows without a label would teach the model most."""

import numpy as np

from tabstudio.errors import InputError
from tabstudio.model.model import Model
from tabstudio.model.settings import FEW_LABELS
from tabstudio.model.setups import MIN_ROWS
from tabstudio.model.student import teacher_of
from tabstudio.table.table import Table

CANDIDATES = 2_500


def rows_to_label(model: Model, table: Table, target: str, count: int, seed: int = 0) -> np.ndarray:
    """The positions of up to `count` rows without `target`, the most telling first.

    Each is the row whose label would remove most doubt about all the others, once the earlier ones have theirs. So
    they are typical rows of the kinds that are still unsure, and no two are alike.
    """
    rng, position = np.random.default_rng(seed), model.position(target)
    name, data = model.names[position], model.encode(table)
    if name not in table or table.recorded(name).sum() < MIN_ROWS:
        raise InputError(f'To choose more rows to label, the file needs {MIN_ROWS} that have a value in "{name}".')
    is_labelled = table.recorded(name)
    if is_labelled.all():
        raise InputError(f'Every row has a value in "{name}", so there is none left to label.')
    labelled = rng.permutation(np.flatnonzero(is_labelled & data.known[:, position]))[:FEW_LABELS]
    candidates = rng.permutation(np.flatnonzero(~is_labelled))[:CANDIDATES]
    process = teacher_of(model, table.take(np.concatenate([labelled, candidates])), position, seed).process()
    covariance, noise = process.doubts(len(labelled) + np.arange(len(candidates)))
    return candidates[_most_telling(covariance, noise, min(count, len(candidates)))]


def _most_telling(covariance: np.ndarray, noise: np.ndarray, count: int) -> list[int]:
    """Greedily. A row's doubt counts by how much its loss can change, which is the inverse of its noise."""
    chosen: list[int] = []
    for _ in range(count):
        variances = covariance.diagonal() + noise
        gains = np.einsum("ij,ij,j->i", covariance, covariance, 1 / noise) / variances
        gains[chosen] = -np.inf
        best = int(gains.argmax())
        chosen.append(best)
        covariance = covariance - np.outer(covariance[best], covariance[best] / variances[best])
    return chosen
