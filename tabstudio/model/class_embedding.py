"""A vector for every class of every column, smooth along the bins of a number."""

import numpy as np
import torch
from torch import nn

from tabstudio.model.encoding import Coder
from tabstudio.table.bins.numbers import NumberBins

FREQUENCIES = 48
FEATURES = FREQUENCIES + 2  # a cosine for each frequency, the value, and its square
FEW_CLASSES = 5


def _smooth_features(coder: Coder) -> np.ndarray:
    """(classes and the blank, FEATURES): alike for neighbouring bins, and zero for labels and the blank."""
    features = np.zeros((coder.size + 1, FEATURES))
    bins = coder.bins
    if isinstance(bins, NumberBins):
        # Half by weight and half by order, so that rare values in a tail are still told apart.
        by_weight = bins.rank(np.array(bins.means))
        by_order = (np.arange(bins.size) + 0.5) / bins.size
        place = (by_weight + by_order) / 2
        frequencies = np.arange(1, FREQUENCIES + 1)
        cosines = np.cos(np.pi * place[:, None] * frequencies) / frequencies**0.7
        is_resolved = frequencies < bins.size
        features[:-1, :FREQUENCIES] = cosines * is_resolved
        scaled = np.arcsinh(coder.scaled(bins.means))
        features[:-1, FREQUENCIES:] = np.column_stack([scaled, scaled**2 / 2])
    return features


def _free_scales(coder: Coder) -> np.ndarray:
    """How far each class, the blank last, may differ from its smooth features: less if it is rare or a range."""
    scales = np.ones(coder.size + 1)
    bins = coder.bins
    if isinstance(bins, NumberBins):
        is_exact_value = bins.lows == bins.highs
        scales[:-1] = np.where(is_exact_value, 1, 0.25)
    counts = np.array([*bins.counts, bins.blanks])
    return scales * np.clip(np.sqrt(counts / 50), 0.25, 1)


class ClassEmbedding(nn.Module):
    """Neighbouring bins share what they learn through periodic features. Labels, exact values and blanks are free."""

    features: torch.Tensor  # (columns, most classes, FEATURES), padded with zeros
    unpadded: torch.Tensor  # the places of the real classes among those
    free_scales: torch.Tensor
    text_features: torch.Tensor

    def __init__(self, coders: tuple[Coder, ...], width: int, std: float, label_vectors: torch.Tensor | None) -> None:
        """With `label_vectors`, one of each class's text, a class means something before it has been trained."""
        super().__init__()
        sizes = np.array([coder.size + 1 for coder in coders])
        is_real = np.arange(sizes.max()) < sizes[:, None]
        features = np.zeros((*is_real.shape, FEATURES))
        features[is_real] = np.concatenate([_smooth_features(coder) for coder in coders])
        free_scales = np.concatenate([_free_scales(coder) for coder in coders])
        self.register_buffer("features", torch.tensor(features, dtype=torch.float32), persistent=False)
        self.register_buffer("unpadded", torch.tensor(np.flatnonzero(is_real)), persistent=False)
        self.register_buffer("free_scales", torch.tensor(free_scales[:, None]).float(), persistent=False)

        # Weights of the features, for all columns and for each one, and then a vector for each class.
        self.shared = nn.Parameter(torch.randn(FEATURES, width) * std / 2)
        self.own = nn.Parameter(torch.randn(len(coders), FEATURES, width) * std / 2)
        # A few classes start far apart, or a link with no effect of its own, such as XOR, is never stumbled upon.
        column_gains = np.where(sizes <= FEW_CLASSES, 4.0, 1.0)
        gains = torch.tensor(np.repeat(column_gains, sizes)[:, None]).float()
        self.free = nn.Parameter(torch.randn(int(sizes.sum()), width) * std * self.free_scales * gains)

        self.text = None
        if label_vectors is not None:
            is_blank = torch.zeros(len(label_vectors), 1)
            is_blank[sizes.cumsum() - 1] = 1
            self.register_buffer("text_features", torch.cat([label_vectors, is_blank], 1), persistent=False)
            self.text = nn.Parameter(torch.randn(self.text_features.shape[1], width) * std * 2)

    def forward(self) -> torch.Tensor:
        """(classes of all columns, width)"""
        padded = torch.bmm(self.features, self.shared + self.own)
        vectors = padded.flatten(0, 1).index_select(0, self.unpadded)
        if self.text is not None:
            vectors = vectors + self.text_features @ self.text
        return vectors + self.free * self.free_scales
