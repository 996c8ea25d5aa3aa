"""Carry what one network has learned over to another, whose columns and classes may differ."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import torch

from tabstudio.model import semantics
from tabstudio.model.class_embedding import ClassEmbedding
from tabstudio.model.encoding import Coder
from tabstudio.model.model import Model
from tabstudio.model.network import seeded_network
from tabstudio.table.bins import UNKNOWN, LabelBins, NumberBins
from tabstudio.table.columns import Column

_WITH_A_ROW_A_COLUMN = ("residual", "masked", "classes.own", "head.weights.own", "head.curve", "head.offsets")


@torch.no_grad()
def inherit(heir: Model, source: Model, sources: Mapping[int, int]) -> None:
    """Set the weights of `heir`, so that it reads and predicts a column as `source` does the one at `sources[column]`.

    Other columns, and labels that `source` never saw, keep the weights that they have. Both are on the CPU.
    """
    new, old = dict(heir.network.named_parameters()), dict(source.network.named_parameters())
    columns, old_columns = list(sources), list(sources.values())
    for name in heir.network.shared_parameters():
        if name not in _WITH_A_ROW_A_COLUMN:
            new[name].copy_(old[name])
    for name in set(_WITH_A_ROW_A_COLUMN) & set(new):
        new[name][columns] = old[name][old_columns]
    extras = min(new["extras"].shape[1], old["extras"].shape[1])
    new["extras"][columns, :extras] = old["extras"][old_columns, :extras]

    classes, old_classes = _like_classes(heir, source, sources)
    new["head.bias"][classes] = old["head.bias"][old_classes]
    _set_vectors(heir.network.classes, classes, source.network.classes()[old_classes])
    _set_vectors(heir.network.head.weights, classes, source.network.head.weights()[old_classes])


def _like_classes(heir: Model, source: Model, sources: Mapping[int, int]) -> tuple[list[int], list[int]]:
    """Classes of the two that stand for the same values, numbered over all columns."""
    classes, old_classes = [], []
    for position, old_position in sources.items():
        olds = _classes_in(source.coders[old_position], heir.coders[position])
        found = np.flatnonzero(olds != UNKNOWN)
        classes += (int(heir.network.first_classes[position]) + found).tolist()
        old_classes += (int(source.network.first_classes[old_position]) + olds[found]).tolist()
    return classes, old_classes


def _classes_in(old: Coder, new: Coder) -> np.ndarray:
    """For each class of `new`, the blank last, the class of `old` that holds its typical value."""
    if isinstance(new.bins, NumberBins) and isinstance(old.bins, NumberBins):
        return old.bins.classes(np.array([*new.bins.means, np.nan]))
    assert isinstance(new.bins, LabelBins)
    labels = pd.Series(new.bins.labels).groupby(new.bins.label_classes).first()
    return np.append(old.bins.encode(labels), old.size)


def _set_vectors(embedding: ClassEmbedding, classes: list[int], vectors: torch.Tensor) -> None:
    embedding.free[classes] += (vectors - embedding()[classes]) / embedding.free_scales[classes]


def same_columns(heir: Model, source: Model) -> dict[int, int]:
    """For `inherit`: the columns that have the same name and the same kind in both."""
    places = {(coder.column.name, coder.column.kind): place for place, coder in enumerate(source.coders)}
    keys = [(coder.column.name, coder.column.kind) for coder in heir.coders]
    return {position: places[key] for position, key in enumerate(keys) if key in places}


def with_coder(model: Model, coder: Coder, seed: int) -> Model:
    """The model with one more column, or with another coder for one. What it did not know starts afresh."""
    name, settings = coder.column.name, model.info.settings
    coders = tuple((dict(zip(model.names, model.coders)) | {name: coder}).values())
    columns = tuple(({column.name: column for column in model.columns} | {name: coder.column}).values())
    descriptions = model.network.descriptions.numpy()
    if name not in model.names:
        descriptions = np.vstack([descriptions, _description_vector(model, coder.column)])
    label_vectors = None if model.network.labels is None else semantics.label_vectors(coders, settings.encoder)
    network = seeded_network(coders, descriptions, settings, model.info.shape, label_vectors, seed)
    heir = replace(model, info=replace(model.info, coders=coders, columns=columns), network=network)
    inherit(heir, model, same_columns(heir, model))
    return heir


def _description_vector(model: Model, column: Column) -> np.ndarray:
    """A column with a residual of its own does without one, which spares loading the encoder."""
    if model.network.residual is not None:
        return np.zeros((1, model.network.descriptions.shape[1]), np.float32)
    return semantics.embed([column.meaning], model.info.settings.encoder)
