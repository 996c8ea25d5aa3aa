"""A pretrained causal model, refitted for table rows: its own small vocabulary, and positions by column and place.

A token's position holds both the number of its column and its place in the cell, so a cell has the same positions
wherever in the row it is written. Columns are numbered from 1, as 0 is for the row's start token. Place 0 is the
column's own token.
"""

from typing import Any

import torch
from torch import nn

from tabstudio.language.decoding import full_attention_mask

PLACES_A_COLUMN = 64
PRIOR_PLACES = 4  # later places share the last one's prior


def first_position(column_index: int) -> int:
    """Of the column at that index of a row's columns."""
    return PLACES_A_COLUMN * (column_index + 1)


def column_numbers(positions: torch.Tensor) -> torch.Tensor:
    """The column that each position lies in."""
    return positions // PLACES_A_COLUMN


def places_in_cell(positions: torch.Tensor) -> torch.Tensor:
    """How far into its column each position lies."""
    return positions % PLACES_A_COLUMN


class RowNetwork(nn.Module):
    """The pretrained `body` between embeddings of its own. The tokens' embeddings also give the logits."""

    kinds: torch.Tensor  # (columns + 1,): each column's row of `kind`
    prior: torch.Tensor  # (columns + 1, PRIOR_PLACES, tokens): log frequencies, so training starts from the real ones

    def __init__(self, body: Any, embeddings: torch.Tensor, kinds: list[int]) -> None:
        super().__init__()
        token_count, width = embeddings.shape
        kind_numbers = [0, *(kind + 1 for kind in kinds)]  # 0 is the start token's
        body.set_input_embeddings(nn.Embedding(1, width).requires_grad_(False))  # its own are large, and not used
        self.body = body
        self.tokens = nn.Parameter(embeddings)
        self.column = nn.Parameter(torch.zeros(len(kind_numbers), width))
        self.kind = nn.Parameter(torch.zeros(max(kind_numbers) + 1, width))
        self.register_buffer("kinds", torch.tensor(kind_numbers))
        self.register_buffer("prior", torch.zeros(len(kind_numbers), PRIOR_PLACES, token_count))

    @property
    def device(self) -> torch.device:
        """Where the weights are."""
        return self.prior.device

    def states(self, tokens: torch.Tensor, positions: torch.Tensor, cache: Any = None) -> torch.Tensor:
        """From (rows, length) to the last layer's (rows, length, width)."""
        columns = column_numbers(positions)
        inputs = self.tokens[tokens] + self.column[columns] + self.kind[self.kinds[columns]]
        is_in_cell = columns > 0  # pretrained models reserve position 0 for the start of a text
        return self.body(
            inputs_embeds=inputs,
            position_ids=places_in_cell(positions) + is_in_cell,
            attention_mask=full_attention_mask(tokens, cache),
            cache=cache,
            use_cache=cache is not None,
        ).last_hidden_state

    def logits(self, states: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
        """For the token that follows each position, from (..., width) to (..., tokens)."""
        places = places_in_cell(positions).clamp(max=PRIOR_PLACES - 1)
        prior = self.prior[column_numbers(positions), places]
        with torch.autocast(states.device.type, enabled=False):
            return states.float() @ self.tokens.T + prior

    def next_logits(self, tokens: torch.Tensor, positions: torch.Tensor, cache: Any) -> torch.Tensor:
        """Read (rows, length) into the cache, and give the logits (rows, tokens) of what follows."""
        tokens = tokens.to(self.device)
        positions = positions.to(self.device)
        states = self.states(tokens, positions, cache)
        return self.logits(states[:, -1], positions[:, -1])
