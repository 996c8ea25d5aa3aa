"""Fine-tune a row network to predict the next token of a table's rows."""

from collections.abc import Iterator

import numpy as np
import torch
from torch.nn import functional as F

from tabstudio.device import fast_precision
from tabstudio.language.cost import BATCH_SIZE
from tabstudio.language.network import PRIOR_PLACES, RowNetwork, column_numbers, places_in_cell
from tabstudio.language.row_encoding import RowEncoding, RowTokens
from tabstudio.learning_rate import rate_factor
from tabstudio.progress import Progress
from tabstudio.table.columns import Column

BODY_RATE = 3e-4
EMBEDDING_RATE = 8 * BODY_RATE  # the embeddings are new, and have further to go
PSEUDO_COUNT = 0.02  # the prior's, for a token that was never seen at a place


def set_prior(network: RowNetwork, encoding: RowEncoding, rows: list[RowTokens]) -> None:
    """Count how often each token stands at the first places of each column. Free text gets no prior."""
    for index, column_encoding in enumerate(encoding.columns):
        if column_encoding.column.type.is_free_text:
            continue
        counts = np.full(network.prior.shape[1:], PSEUDO_COUNT)  # (PRIOR_PLACES, tokens)
        places = [min(place, PRIOR_PLACES - 1) for row in rows for place in range(len(row[index]))]
        tokens = [token for row in rows for token in row[index]]
        np.add.at(counts, (places, tokens), 1)
        network.prior[index + 1] = torch.tensor(np.log(counts))


def train(
    network: RowNetwork,
    encoding: RowEncoding,
    rows: list[RowTokens],
    steps: int,
    rng: np.random.Generator,
    progress: Progress,
) -> None:
    """Take `steps` steps of AdamW, each on BATCH_SIZE rows."""
    texts = _endless_texts(encoding, rows, rng)
    weights = [_loss_weight(column_encoding.column) for column_encoding in encoding.columns]
    column_weights = torch.tensor([0, *weights], device=network.device)  # by column number
    optimizer = _optimizer(network)
    for step in range(steps):
        progress(step / steps, "Fine-tuning the language model")
        batch = torch.nn.utils.rnn.pad_sequence([next(texts) for _ in range(BATCH_SIZE)], batch_first=True)
        loss = _loss(network, batch.to(network.device), column_weights)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        for group in optimizer.param_groups:
            group["lr"] = group["peak_rate"] * rate_factor((step + 0.5) / steps)
        optimizer.step()
    optimizer.zero_grad()


def _endless_texts(encoding: RowEncoding, rows: list[RowTokens], rng: np.random.Generator) -> Iterator[torch.Tensor]:
    """Epoch after epoch of shuffled rows, each as (length, 2): its tokens and their positions."""
    while True:
        for index in rng.permutation(len(rows)):
            yield torch.tensor(encoding.text(rows[index], encoding.order(rng)))


def _loss_weight(column: Column) -> float:
    if column.is_number:
        return 1.0
    if column.is_moment:
        return 0.6
    return 0.8


def _optimizer(network: RowNetwork) -> torch.optim.Optimizer:
    body = [parameter for parameter in network.body.parameters() if parameter.requires_grad]
    groups = [
        {"params": body, "peak_rate": BODY_RATE},
        {"params": [network.tokens, network.column, network.kind], "peak_rate": EMBEDDING_RATE},
    ]
    return torch.optim.AdamW(groups, BODY_RATE, betas=(0.9, 0.98), fused=True)


def _loss(network: RowNetwork, batch: torch.Tensor, column_weights: torch.Tensor) -> torch.Tensor:
    """The weighted cross-entropy of the cells' tokens. `batch` is (rows, length, 2)."""
    input_tokens, input_positions = batch[:, :-1].unbind(2)
    target_tokens, target_positions = batch[:, 1:].unbind(2)
    with fast_precision(network.device):
        states = network.states(input_tokens, input_positions)
    is_scored = places_in_cell(target_positions) > 0  # neither a column's own token nor padding
    positions = input_positions[is_scored]
    logits = network.logits(states[is_scored], positions)
    losses = F.cross_entropy(logits, target_tokens[is_scored], reduction="none")
    return (losses * column_weights[column_numbers(positions)]).mean()
