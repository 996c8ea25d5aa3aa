"""Joint draws from a causal network, at one token a cell."""

import numpy as np
import pandas as pd
import torch

from tabstudio.device import fast_precision
from tabstudio.model.causal.network import CausalNetwork, Reader
from tabstudio.model.encoding import Encoded
from tabstudio.model.model import Model, Prediction
from tabstudio.model.sampling import put_values
from tabstudio.table.bins.draws import draw_classes


@torch.inference_mode()
def fill_in_turn(
    model: Model, data: Encoded, order: list[int], rng: np.random.Generator, temperature: float
) -> dict[int, pd.Series]:
    """Draw the unknown columns in this order, given the others. Each column is known in every row or in none.

    `data` is filled in place. Returns each column's drawn values, indexed by row.
    """
    network = model.network
    assert isinstance(network, CausalNetwork)
    is_known = data.known[0].copy()
    rows = np.arange(len(data))
    layers = network.head.output_layers()
    reader = Reader(network, len(data), len(order))
    drawn = {}
    for column in sorted(order, key=lambda column: not is_known[column]):
        with fast_precision(model.device):
            hidden = reader.ask(column)
        if not is_known[column]:
            distribution = network.head.distribution(column, layers[column], hidden.float())
            chances = Prediction.of(distribution, model.coders[column]).with_blank()
            classes = draw_classes(chances ** (1 / temperature), rows, rng)
            drawn[column] = put_values(model, data, rows, column, classes, rng)
        reader.tell(column, data[:, column].to(model.device))
    return drawn
