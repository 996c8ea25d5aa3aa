"""The tokens of a row model, which are far fewer than those of the pretrained model."""

from collections.abc import Hashable, Sequence
from typing import Any

import torch

# No text is ever cut into one of these, so a cell may hold any separator and needs no other escaping.
START = 0  # of a row
END = 1  # of a label or a text
BLANK = 2


class Vocabulary:
    """Only the tokens that a table needs, numbered as they are first asked for."""

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self._tokens: dict[Hashable, int] = {}
        # For each token, the pretrained ones that it stands for. The first three are START, END and BLANK.
        self._sources = [[tokenizer.eos_token_id], self._pretrained_tokens(";"), self._pretrained_tokens(" none")]

    def _pretrained_tokens(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True, verbose=False)

    def _token(self, key: Hashable, sources: list[int]) -> int:
        if key not in self._tokens:
            self._tokens[key] = len(self._sources)
            self._sources.append(sources)
        return self._tokens[key]

    def column_token(self, name: str, meaning: str) -> int:
        """One token for the whole of a column's meaning."""
        return self._token(("column", name), self._pretrained_tokens(f" {meaning}"))

    def numeral_token(self, number: int) -> int:
        """One token for the whole of a number."""
        return self._token(("numeral", number), self._pretrained_tokens(f" {number}"))

    def encode(self, text: str) -> list[int]:
        """A token for each piece that the pretrained tokenizer cuts `text` into."""
        return [self._token(source, [source]) for source in self._pretrained_tokens(f" {text}")]

    def decode(self, tokens: Sequence[int]) -> str:
        """The inverse of `encode`."""
        return self.tokenizer.decode([self._sources[token][0] for token in tokens]).strip()

    def embeddings(self, pretrained: torch.Tensor) -> torch.Tensor:
        """(tokens, width). Each is the mean of the pretrained embeddings that its token stands for."""
        return torch.stack([pretrained[sources].mean(0) for sources in self._sources])
