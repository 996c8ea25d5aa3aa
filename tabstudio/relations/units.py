"""Rows as Unit tokens: a map of them, and each one's neighbours."""

import numpy as np
import pandas as pd
import torch

from tabstudio.model.model import Model
from tabstudio.table.bins import band_names, coarse_classes, fit_bins
from tabstudio.table.table import Table

MAP_ROWS = 1_000


@torch.inference_mode()
def unit_tokens(model: Model, table: Table) -> np.ndarray:
    data = model.encode(table)
    states = model.states(data, np.zeros_like(data.known), np.arange(len(model.coders)))
    return torch.cat([state.unit for _, state in states]).cpu().numpy()


def unit_map(model: Model, table: Table) -> pd.DataFrame:
    """`row`, `x` and `y` for a sample of rows, by t-SNE: near means alike, and larger distances mean little."""
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    rows = np.sort(np.random.default_rng(0).permutation(len(table))[:MAP_ROWS])
    units = PCA(min(30, len(rows)), random_state=0).fit_transform(unit_tokens(model, table.take(rows)))
    units += np.random.default_rng(0).normal(0, 1e-5, units.shape)
    points = TSNE(perplexity=min(30, (len(rows) - 1) / 3), max_iter=400, angle=0.7, random_state=0).fit_transform(units)
    return pd.DataFrame({"row": rows, "x": points[:, 0], "y": points[:, 1]})


def neighbours(units: np.ndarray, unit: np.ndarray, count: int) -> np.ndarray:
    return np.argsort(np.linalg.norm(units - unit, axis=1), kind="stable")[:count]


def what_sets_apart(table: Table, chosen: np.ndarray) -> pd.DataFrame:
    """For each column, the label or range that is most over-represented among the `chosen` rows."""
    inside, found = np.isin(np.arange(len(table)), chosen), []
    for column in table.varied().columns:
        bins = fit_bins(column, table.rows[column.name], 40, 200)
        groups = coarse_classes(bins, 4, 100)
        codes = groups[bins.encode(table.rows[column.name])]
        here, rest = (
            np.bincount(codes[side], minlength=groups[-1] + 1) / max(side.sum(), 1) for side in (inside, ~inside)
        )
        best = int((here - rest).argmax())
        found.append((column.name, band_names(bins, groups, column)[best], here[best], rest[best]))
    frame = pd.DataFrame(found, columns=["column", "value", "chosen", "others"])
    return frame.iloc[np.argsort(frame["others"] - frame["chosen"], kind="stable")].reset_index(drop=True)
