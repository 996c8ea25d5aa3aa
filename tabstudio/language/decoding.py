"""Constrained decoding of many texts at once, with a key-value cache.

A grammar is a generator. It writes what is fixed to its completion, yields the tokens that may come next, and is sent
the one that the model chose. What it returns is the meaning of the text, such as a row's values.
"""

from collections.abc import Callable, Generator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
import torch

T = TypeVar("T")
Tokens = Sequence[int]
Grammar = Generator[Tokens | np.ndarray, int, T]
# From tokens and their positions (rows, length), and the cache, to the next token's logits (rows, vocabulary).
NextLogits = Callable[[torch.Tensor, torch.Tensor, Any], torch.Tensor]


class Completion:
    """One text that is being generated."""

    def __init__(self, temperature: float = 1.0) -> None:
        self.temperature = temperature
        self.position = 0  # of the next token
        self.unread: list[tuple[int, int]] = []  # each token that the model has yet to read, with its position

    def write(self, tokens: Tokens) -> None:
        """Add tokens that the model has no say in."""
        for token in tokens:
            self.unread.append((token, self.position))
            self.position += 1

    def pick(self, allowed: Tokens | np.ndarray) -> Grammar[int]:
        """Add the one of `allowed` that the model chooses. It is not asked if there is no choice."""
        if len(allowed) == 1:
            token = int(allowed[0])
        else:
            token = yield allowed
        self.write([token])
        return token

    def one_of(self, options: Sequence[Tokens]) -> Grammar[int]:
        """Add one of `options`, and give its index. No option may be the start of another."""
        candidates = list(range(len(options)))
        written = 0
        while written < len(options[candidates[0]]):
            next_tokens = {options[index][written] for index in candidates}
            token = yield from self.pick(sorted(next_tokens))
            candidates = [index for index in candidates if options[index][written] == token]
            written += 1
        return candidates[0]

    def until(self, first: np.ndarray, later: np.ndarray, stops: Tokens, most: int) -> Grammar[tuple[list[int], int]]:
        """Add one of `first`, then any of `later` up to `most` tokens, then one of `stops`. Give them, and the stop."""
        token = yield from self.pick(first)
        tokens = [token]
        later_or_stop = np.append(later, stops)
        while True:
            token = yield from self.pick(later_or_stop if len(tokens) < most else stops)
            if token in stops:
                return tokens, token
            tokens.append(token)


class _BatchRow(Generic[T]):
    """A completion with its grammar, which either waits for one of `allowed` or has finished with a `result`."""

    allowed: np.ndarray
    result: T

    def __init__(self, completion: Completion, grammar: Grammar[T]) -> None:
        self.completion = completion
        self.grammar = grammar
        self.is_finished = False
        self._send(None)

    def _send(self, token: Any) -> None:
        try:
            self.allowed = np.asarray(self.grammar.send(token))
        except StopIteration as end:
            self.result = end.value
            self.is_finished = True

    def sample(self, logits: np.ndarray, rng: np.random.Generator) -> None:
        """Choose among the allowed tokens by the Gumbel-max trick, and run the grammar up to its next choice."""
        noise = self.completion.temperature * rng.gumbel(size=len(self.allowed))
        best = (logits[self.allowed] + noise).argmax()
        self._send(int(self.allowed[best]))


def decode(
    next_logits: NextLogits,
    prompt: Tokens,
    completions: Sequence[Completion],
    grammars: Sequence[Grammar[T]],
    rng: np.random.Generator,
) -> list[T]:
    """The result of each grammar, which writes the completion at the same index. They share the prompt."""
    rows = [_BatchRow(completion, grammar) for completion, grammar in zip(completions, grammars)]
    unfinished = [row for row in rows if not row.is_finished]
    if unfinished:
        _generate(next_logits, prompt, unfinished, rng)
    return [row.result for row in rows]


@torch.inference_mode()
def _generate(next_logits: NextLogits, prompt: Tokens, rows: list[_BatchRow[T]], rng: np.random.Generator) -> None:
    """Read the prompt once, and go on until every row has finished. A row that has finished leaves the batch."""
    from transformers import DynamicCache

    cache = DynamicCache()
    logits = next_logits(torch.tensor([prompt]), torch.arange(len(prompt))[None], cache).expand(len(rows), -1)
    cache.batch_repeat_interleave(len(rows))
    while True:
        for row, row_logits in zip(rows, logits.float().cpu().numpy()):
            if not row.completion.unread:
                row.sample(row_logits, rng)
        unfinished = [index for index, row in enumerate(rows) if not row.is_finished]
        if not unfinished:
            return
        if len(unfinished) < len(rows):
            cache.batch_select_indices(torch.tensor(unfinished))
            rows = [rows[index] for index in unfinished]
        tokens, positions = _take_unread([row.completion for row in rows])
        logits = next_logits(tokens, positions, cache)


def _take_unread(completions: list[Completion]) -> tuple[torch.Tensor, torch.Tensor]:
    """Tokens and positions (rows, length). Each gives as many as the one with the fewest has, so none is padded."""
    length = min(len(completion.unread) for completion in completions)
    tokens, positions = torch.tensor([completion.unread[:length] for completion in completions]).unbind(2)
    for completion in completions:
        del completion.unread[:length]
    return tokens, positions


def full_attention_mask(tokens: torch.Tensor, cache: Any) -> torch.Tensor:
    """All ones. Without a mask, transformers takes a position that falls for the start of another text."""
    rows, length = tokens.shape
    cached = 0 if cache is None else cache.get_seq_length()
    return tokens.new_ones(rows, cached + length)
