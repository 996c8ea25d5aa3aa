"""A vector for every class of every column, smooth along the bins of a number."""

import numpy as np
import torch
from torch import nn

from tabstudio.model.encoding import Coder
from tabstudio.table.bins import NumberBins

WAVES = 48


def _basis(coder: Coder) -> tuple[np.ndarray, np.ndarray]:
    """Periodic features of each class (size + 1, WAVES + 2), and how free it is to differ from them."""
    basis, freedom = np.zeros((coder.size + 1, WAVES + 2)), np.ones(coder.size + 1)
    if isinstance(bins := coder.bins, NumberBins):
        # Half by weight and half by order, so that rare values in a tail are still told apart.
        place = (bins.rank(np.array(bins.means)) + (np.arange(bins.size) + 0.5) / bins.size) / 2
        waves = np.arange(1, WAVES + 1)
        basis[:-1, :WAVES] = np.cos(np.pi * place[:, None] * waves) / waves**0.7 * (waves < bins.size)
        scaled = np.arcsinh(coder.scaled(bins.means))
        basis[:-1, WAVES:] = np.column_stack([scaled, scaled**2 / 2])
        freedom[:-1] = np.where(bins.lows == bins.highs, 1, 0.25)
    freedom *= np.clip(np.sqrt(np.array([*coder.bins.counts, coder.bins.blanks]) / 50), 0.25, 1)
    return basis, freedom


class ClassVectors(nn.Module):
    """Neighbouring bins share what they learn through the waves. Labels, exact values and blanks are free."""

    basis: torch.Tensor
    freedom: torch.Tensor
    real: torch.Tensor
    texts: torch.Tensor

    def __init__(self, coders: tuple[Coder, ...], width: int, spread: float, labels: torch.Tensor | None) -> None:
        """With `labels`, a vector of each class's text, a class means something before it has been trained."""
        super().__init__()
        sizes = np.array([coder.size + 1 for coder in coders])
        real = np.arange(sizes.max()) < sizes[:, None]
        bases, freedoms = zip(*map(_basis, coders))
        padded = np.zeros((*real.shape, WAVES + 2))
        padded[real] = np.concatenate(bases)
        self.register_buffer("basis", torch.tensor(padded, dtype=torch.float32), persistent=False)
        self.register_buffer("freedom", torch.tensor(np.concatenate(freedoms)[:, None]).float(), persistent=False)
        self.register_buffer("real", torch.tensor(np.flatnonzero(real)), persistent=False)
        self.shared = nn.Parameter(torch.randn(WAVES + 2, width) * spread / 2)
        self.own = nn.Parameter(torch.randn(len(coders), WAVES + 2, width) * spread / 2)
        # A few classes start far apart, or a link with no effect of its own, such as XOR, is never stumbled upon.
        apart = torch.tensor(np.repeat(np.where(sizes <= 5, 4.0, 1.0), sizes)[:, None]).float()
        self.free = nn.Parameter(torch.randn(int(sizes.sum()), width) * spread * self.freedom * apart)
        self.text = None
        if labels is not None:
            is_blank = torch.zeros(len(labels), 1).index_fill(0, torch.tensor(sizes.cumsum() - 1), 1)
            self.register_buffer("texts", torch.cat([labels, is_blank], 1), persistent=False)
            self.text = nn.Parameter(torch.randn(labels.shape[1] + 1, width) * spread * 2)

    def forward(self) -> torch.Tensor:
        smooth = torch.bmm(self.basis, self.shared + self.own).flatten(0, 1).index_select(0, self.real)
        smooth = smooth if self.text is None else smooth + self.texts @ self.text
        return smooth + self.free * self.freedom  # (classes of all columns, width)
