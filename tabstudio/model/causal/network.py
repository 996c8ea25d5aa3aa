"""The Transformer with causal attention, so that a cell that has been read is never computed again.

Columns come in any order, as in sigma-GPT (Pannatier and others, 2024): a slot's token joins the value of the cell
before it to the query for its own.
"""

import numpy as np
import torch

from tabstudio.model.encoding import Cells, Coder
from tabstudio.model.head_inputs import Representation
from tabstudio.model.heads import QueryHead
from tabstudio.model.network import Layer, Network, in_working_precision

ORDERS = 8  # with one the network learns its rows by heart, and with all it learns none of them well
COARSE_CLASSES = 50


def _usual_orders(coders: tuple[Coder, ...]) -> torch.Tensor:
    """The first is by entropy, and the others are at random. In half of them, the columns of few classes lead."""
    ascending = torch.from_numpy(np.argsort([coder.entropy for coder in coders], kind="stable"))
    is_coarse = torch.tensor([coder.size <= COARSE_CLASSES for coder in coders])[ascending]
    coarse, fine = ascending[is_coarse], ascending[~is_coarse]
    led = [torch.cat([coarse, fine[torch.randperm(len(fine))]]) for _ in range(ORDERS // 2 - 1)]
    return torch.stack([ascending, *led, *(torch.randperm(len(coders)) for _ in range(ORDERS // 2))])


class CausalNetwork(Network):
    """Predicts each cell from those before it. Its tokens are those of `Network`, and its Unit is empty."""

    head: QueryHead
    orders: torch.Tensor  # (ORDERS, columns): those that it mostly trains on

    def _add_head(self, coders: tuple[Coder, ...], width: int, label_vectors: torch.Tensor | None) -> None:
        self.head = QueryHead(coders, width)
        self.register_buffer("orders", _usual_orders(coders))

    def in_turn(self, cells: Cells, turns: torch.Tensor) -> Representation:
        """Every cell as it is seen from those before it. `turns` (rows, columns) is each one's place in its order."""
        columns = torch.arange(turns.shape[1], device=turns.device)
        is_visible = torch.ones_like(turns, dtype=torch.bool)
        return self._read(self.value_tokens(cells, columns), is_visible, turns, columns, self.feature_tokens())

    def represent(
        self,
        values: torch.Tensor,
        masked: torch.Tensor,
        columns: torch.Tensor,
        descriptions: torch.Tensor | None = None,
    ) -> Representation:
        """The visible cells are read in the first of the `orders`, and each masked one comes right after them."""
        turns = torch.where(masked, self.orders.shape[1], self.orders[0].argsort()[columns])
        return self._read(values, ~masked, turns, columns, self.feature_tokens(descriptions))

    def _read(
        self,
        values: torch.Tensor,
        visible: torch.Tensor,
        turns: torch.Tensor,
        columns: torch.Tensor,
        features: torch.Tensor,
    ) -> Representation:
        is_earlier = turns[:, None] < turns[..., None]  # (rows, slots, slots)
        latest_turns, latest_slots = torch.where(is_earlier, turns[:, None], -1).max(2, keepdim=True)
        previous = (values + features[columns]).take_along_dim(latest_slots, 1)
        tokens = torch.where(latest_turns >= 0, previous, self.always) + self.masked[columns]
        is_key = is_earlier | torch.eye(len(columns), dtype=torch.bool, device=columns.device)
        bias = torch.zeros_like(is_key, dtype=tokens.dtype).masked_fill(~is_key, -torch.inf)[:, None]
        tokens = self._transformed(tokens, bias)
        return Representation(cells=tokens, visible=visible, unit=tokens.new_empty(len(tokens), 0), queries=tokens)


class Reader:
    """Takes some rows through a network one column at a time, and keeps the keys and values of the earlier ones."""

    def __init__(self, network: CausalNetwork, rows: int, columns: int) -> None:
        self.network = network
        self.features, self.classes = network.feature_tokens(), network.classes()
        self.previous = network.always[0].expand(rows, -1)
        self.turn = 0
        size = (len(network.layers), columns, 2, *self.previous.shape)
        self.memory = self.features.new_empty(size).unflatten(-1, (network.layers[0].heads, -1))

    def ask(self, column: int) -> torch.Tensor:
        """The head's hidden layer for the next column."""
        self.turn += 1
        token = in_working_precision(self.previous + self.network.masked[column])
        for layer, memory in zip(self.network.layers, self.memory):
            assert isinstance(layer, Layer)
            token = layer.forward_last(token, memory[: self.turn])
        return self.network.head.scorer(self.network.norm(token))

    def tell(self, column: int, cells: Cells) -> None:
        """The cells of the column that was last asked for."""
        from_classes = self.classes[cells.codes + self.network.first_classes[column]]
        self.previous = from_classes + torch.asinh(cells.extras) @ self.network.extras[column] + self.features[column]
