"""Constrained decoding of many texts at once, with a key-value cache.

A grammar is a generator. It writes what is fixed, yields the tokens that may come next, and is sent the chosen one.
"""

from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

import numpy as np
import torch

T = TypeVar("T")
Tokens = Sequence[int]
Script = Generator[Tokens | np.ndarray, int, T]
# From tokens and their positions (rows, length), and the cache, to the next token's logits (rows, vocabulary).
Reader = Callable[[torch.Tensor, torch.Tensor, Any], torch.Tensor]


class Pen:
    """One text in the making."""

    def __init__(self, position: int = 0, temperature: float = 1.0) -> None:
        self.position, self.temperature = position, temperature
        self.unread: list[tuple[int, int]] = []

    def write(self, tokens: Tokens) -> None:
        self.unread += [(token, self.position + n) for n, token in enumerate(tokens)]
        self.position += len(tokens)

    def pick(self, allowed: Tokens | np.ndarray) -> Script[int]:
        token = int(allowed[0]) if len(allowed) == 1 else (yield allowed)
        self.write([token])
        return token

    def one_of(self, options: Sequence[Tokens]) -> Script[int]:
        """The place of the option that was written. None may be the start of another."""
        places, depth = list(range(len(options))), 0
        while len(options[places[0]]) > depth:
            token = yield from self.pick(sorted({options[n][depth] for n in places}))
            places, depth = [n for n in places if options[n][depth] == token], depth + 1
        return places[0]

    def until(self, first: np.ndarray, later: np.ndarray, stops: Tokens, most: int) -> Script[tuple[list[int], int]]:
        """One to `most` free tokens, and the one of `stops` that ended them."""
        tokens, allowed = [(yield from self.pick(first))], np.append(later, stops)
        while (token := (yield from self.pick(allowed if len(tokens) < most else stops))) not in stops:
            tokens.append(token)
        return tokens, token


@torch.inference_mode()
def decode(
    read: Reader, prompt: Tokens, pens: Sequence[Pen], scripts: Sequence[Script[T]], rng: np.random.Generator
) -> list[T]:
    """Run each script with its pen. The prompt, which they share, is read once."""
    from transformers import DynamicCache

    results, allowed = dict[int, T](), dict[int, np.ndarray]()

    def advance(row: int, token: Any) -> None:
        try:
            allowed[row] = np.asarray(scripts[row].send(token))
        except StopIteration as end:
            results[row] = end.value

    for row in range(len(scripts)):
        advance(row, None)
    if rows := [row for row in range(len(scripts)) if row not in results]:
        cache = DynamicCache()
        logits = read(torch.tensor([prompt]), torch.arange(len(prompt))[None], cache).expand(len(rows), -1)
        cache.batch_repeat_interleave(len(rows))
    while rows:
        for row, scores in zip(rows, logits.float().cpu().numpy()):
            if not pens[row].unread:
                noisy = scores[allowed[row]] + pens[row].temperature * rng.gumbel(size=len(allowed[row]))
                advance(row, int(allowed[row][noisy.argmax()]))
        if not (going := [n for n, row in enumerate(rows) if row not in results]):
            break
        if len(going) < len(rows):
            cache.batch_select_indices(torch.tensor(going))
            rows = [rows[n] for n in going]
        # Every row reads as many tokens as the one with the fewest has, so nothing is ever padded.
        count = min(len(pens[row].unread) for row in rows)
        tokens, positions = torch.tensor([pens[row].unread[:count] for row in rows]).unbind(2)
        for row in rows:
            del pens[row].unread[:count]
        logits = read(tokens, positions, cache)
    return [results[row] for row in range(len(scripts))]


def everything_seen(tokens: torch.Tensor, cache: Any) -> torch.Tensor:
    """An attention mask. Without one, transformers takes a position that falls for the start of another text."""
    return tokens.new_ones(len(tokens), tokens.shape[1] + (0 if cache is None else cache.get_seq_length()))
