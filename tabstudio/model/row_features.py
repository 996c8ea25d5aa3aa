"""Rows as numbers for a model with few parameters: their cells, and what pretraining has made of them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch

from tabstudio.model.encoding import RANK, SCALED, Coder, Encoded
from tabstudio.model.model import Model
from tabstudio.table.bins import NumberBins

UNIT_COMPONENTS, CONTEXT_COMPONENTS = 64, 8
EXPECTING_PASSES = 4  # each hides a share of the columns, and predicts them
EXPECTED_LABELS = 8
CURVE_FREQUENCIES = np.arange(2, 8)
MOST_LABELS = 60  # of a column, that get a feature each
_LEAST_FLAG_VARIANCE = 0.25  # so that a rare flag is not blown up


@dataclass(frozen=True)
class RowFeatures:
    """Each array is (rows, its features), centred, with a total variance of about 1."""

    cells: list[np.ndarray]  # for each column: a number's rank and size, or a flag for each label
    curves: list[np.ndarray]  # for each ordered column: waves along its ranks
    contexts: list[np.ndarray]  # for each column: the principal components of its token, as it leaves the Transformer
    expected: list[np.ndarray]  # for each column: its rank or its labels' chances, as the rest of the row suggests
    unit: np.ndarray  # the Unit token's principal components

    @classmethod
    def of(cls, model: Model, data: Encoded, target: int) -> Self:
        """From every column but the target."""
        inputs = np.delete(np.arange(len(model.coders)), target)
        cells, curves = [], []
        for position in inputs:
            coder, column = model.coders[position], data[:, position]
            cells.append(_flags(column) if coder.column.is_label else _sizes(coder, column))
            if coder.column.is_ordered:
                curves.append(_waves(column))
        tokens, units = _tokens_and_units(model, data[:, inputs], inputs)
        contexts = [_components(column_tokens, CONTEXT_COMPONENTS) for column_tokens in tokens.swapaxes(0, 1)]
        return cls(cells, curves, contexts, _expected(model, data, target), _components(units, UNIT_COMPONENTS))


def standardised(features: np.ndarray, least_variance: float = 1e-12) -> np.ndarray:
    """Centred, and scaled as one group."""
    centred = features - features.mean(0)
    return centred / np.sqrt(max(centred.var(0).sum(), least_variance))


def _flags(column: Encoded) -> np.ndarray:
    commonest = np.argsort(-np.bincount(column.codes), kind="stable")[:MOST_LABELS]
    flags = (column.codes[:, None] == commonest) & column.known[:, None]
    return standardised(flags.astype(np.float32), _LEAST_FLAG_VARIANCE)


def _sizes(coder: Coder, column: Encoded) -> np.ndarray:
    """The extras, with a time's cycles among them, and whether the cell is blank."""
    features = np.column_stack([column.extras, column.codes == coder.size])
    features[:, SCALED] = np.arcsinh(features[:, SCALED])
    varies = np.ptp(features, axis=0) > 0
    varies[RANK] = True
    return standardised(features[:, varies])


def _waves(column: Encoded) -> np.ndarray:
    shares = column.extras[:, RANK, None] / 12**0.5 + 0.5
    return standardised(np.cos(np.pi * shares * CURVE_FREQUENCIES) / CURVE_FREQUENCIES)


@torch.inference_mode()
def _tokens_and_units(model: Model, data: Encoded, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(rows, columns, width) and (rows, unit width)."""
    passes = model.representations(data, np.zeros(data.codes.shape, bool), columns)
    tokens, units = zip(*((each.queries.cpu().numpy(), each.unit.cpu().numpy()) for _, each in passes))
    return np.concatenate(tokens), np.concatenate(units)


def _components(vectors: np.ndarray, count: int) -> np.ndarray:
    vectors = standardised(vectors)
    _, directions = np.linalg.eigh(vectors.T @ vectors)
    return standardised(vectors @ directions[:, ::-1][:, :count])


def _expected(model: Model, data: Encoded, target: int) -> list[np.ndarray]:
    positions = np.arange(len(model.coders))
    is_target, features = positions == target, []
    for turn in range(EXPECTING_PASSES):
        is_asked = (positions % EXPECTING_PASSES == turn) & ~is_target
        for position, prediction in (model.predict_cells(data, is_target, is_asked) if is_asked.any() else {}).items():
            bins = model.coders[position].bins
            if isinstance(bins, NumberBins):
                features.append(standardised(prediction.chances @ bins.rank(np.array(bins.means))[:, None]))
            else:
                features.append(standardised(prediction.chances[:, :EXPECTED_LABELS]))
    return features
