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
    """(rows, unit width), with no cell masked."""
    data = model.encode(table)
    batches = model.representations(data, np.zeros_like(data.known), np.arange(len(model.coders)))
    return torch.cat([representation.unit for _, representation in batches]).cpu().numpy()


def unit_map(model: Model, table: Table) -> pd.DataFrame:
    """`row`, `x` and `y` for a sample of rows, by t-SNE: near means alike, and larger distances mean little."""
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    rows = np.sort(np.random.default_rng(0).permutation(len(table))[:MAP_ROWS])
    units = unit_tokens(model, table.take(rows))
    components = PCA(min(30, len(rows)), random_state=0).fit_transform(units)
    components += np.random.default_rng(0).normal(0, 1e-5, components.shape)  # sets equal rows apart
    perplexity = min(30, (len(rows) - 1) / 3)
    points = TSNE(perplexity=perplexity, max_iter=400, angle=0.7, random_state=0).fit_transform(components)
    return pd.DataFrame({"row": rows, "x": points[:, 0], "y": points[:, 1]})


def neighbours(units: np.ndarray, unit: np.ndarray, count: int) -> np.ndarray:
    """The positions of the `count` of `units` that are nearest to `unit`, the nearest first."""
    return np.argsort(np.linalg.norm(units - unit, axis=1), kind="stable")[:count]


def what_sets_apart(table: Table, chosen: np.ndarray) -> pd.DataFrame:
    """For each column, the label or range that is most over-represented among the `chosen` rows."""
    is_chosen = np.isin(np.arange(len(table)), chosen)
    found = []
    for column in table.varied().columns:
        values = table.rows[column.name]
        bins = fit_bins(column, values, 40, 200)
        bands = coarse_classes(bins, 4, 100)
        names = band_names(bins, bands, column)
        row_bands = bands[bins.encode(values)]
        chosen_shares = _shares(row_bands[is_chosen], len(names))
        other_shares = _shares(row_bands[~is_chosen], len(names))
        best = int((chosen_shares - other_shares).argmax())
        found.append((column.name, names[best], chosen_shares[best], other_shares[best]))
    frame = pd.DataFrame(found, columns=["column", "value", "chosen", "others"])
    largest_gap_first = np.argsort(frame["others"] - frame["chosen"], kind="stable")
    return frame.iloc[largest_gap_first].reset_index(drop=True)


def _shares(row_bands: np.ndarray, band_count: int) -> np.ndarray:
    return np.bincount(row_bands, minlength=band_count) / max(len(row_bands), 1)
