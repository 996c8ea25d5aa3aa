"""A pretrained causal model, refitted for table rows: its own small vocabulary, and positions by column and place."""

from typing import Any

import torch
from torch import nn

from tabstudio.language.decoding import everything_seen

PLACES = 64  # a position is PLACES * (column + 1) + the place in the cell; the row's start token is at 0
PRIOR_PLACES = 4


class RowNetwork(nn.Module):
    kinds: torch.Tensor
    prior: torch.Tensor

    def __init__(self, body: Any, embeddings: torch.Tensor, kinds: list[int]) -> None:
        super().__init__()
        body.set_input_embeddings(nn.Embedding(1, embeddings.shape[1]).requires_grad_(False))
        self.body, self.tokens = body, nn.Parameter(embeddings)
        self.column = nn.Parameter(torch.zeros(len(kinds) + 1, embeddings.shape[1]))
        self.kind = nn.Parameter(torch.zeros(max(kinds) + 2, embeddings.shape[1]))
        self.register_buffer("kinds", torch.tensor([0, *(kind + 1 for kind in kinds)]))
        # Log frequencies at the first places of each column, so that training starts from its real shape.
        self.register_buffer("prior", torch.zeros(len(kinds) + 1, PRIOR_PLACES, len(embeddings)))

    def states(self, tokens: torch.Tensor, positions: torch.Tensor, cache: Any = None) -> torch.Tensor:
        columns, places = positions // PLACES, positions % PLACES
        inputs = self.tokens[tokens] + self.column[columns] + self.kind[self.kinds[columns]]
        return self.body(
            inputs_embeds=inputs,
            position_ids=places + (columns > 0),  # pretrained models reserve position 0 for the start of a text
            attention_mask=everything_seen(tokens, cache),
            cache=cache,
            use_cache=cache is not None,
        ).last_hidden_state

    def logits(self, states: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
        prior = self.prior[positions // PLACES, (positions % PLACES).clamp(max=PRIOR_PLACES - 1)]
        with torch.autocast(states.device.type, enabled=False):
            return states.float() @ self.tokens.T + prior

    def read(self, tokens: torch.Tensor, positions: torch.Tensor, cache: Any) -> torch.Tensor:
        tokens, positions = tokens.to(self.prior.device), positions.to(self.prior.device)
        return self.logits(self.states(tokens, positions, cache)[:, -1], positions[:, -1])
