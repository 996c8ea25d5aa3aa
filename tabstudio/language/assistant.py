"""An instruction-tuned model that answers only in the forms that a grammar allows."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np
import torch

from tabstudio import hub
from tabstudio.device import choose, has_fast_bf16
from tabstudio.errors import InputError
from tabstudio.language.decoding import Pen, Script, decode, everything_seen
from tabstudio.language.settings import Asking
from tabstudio.progress import Progress

T = TypeVar("T")
AT_ONCE = 12  # answers; each holds its own copy of the prompt's keys and values
WORDS = r" ?(?:[^\W_]|[-'&/%$()])+"
PROSE = WORDS + r"|[,.]"


class Assistant:
    def __init__(self, settings: Asking, progress: Progress) -> None:
        self.device, self.rng = choose(settings.device), np.random.default_rng(settings.seed)
        dtype = "bfloat16" if has_fast_bf16(self.device) else "float32"
        self.tokenizer, network = hub.load_language_model(settings.language_model, progress, dtype)
        if not self.tokenizer.chat_template:
            raise InputError(f'"{settings.language_model}" is not instruction-tuned. Choose a chat or instruct model.')
        self.network = network.to(self.device)
        self.pieces = [self.tokenizer.decode([token]) for token in range(len(self.tokenizer))]
        self.matching = functools.cache(self._matching)

    def _matching(self, pattern: str) -> np.ndarray:
        return np.flatnonzero([bool(fits) for fits in map(re.compile(pattern).fullmatch, self.pieces)])

    def tokens(self, text: str) -> list[int]:
        return self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)

    def say(self, pen: Pen, text: str) -> None:
        pen.write(self.tokens(text))

    def choose(self, pen: Pen, options: Sequence[str]) -> Script[int]:
        return pen.one_of([self.tokens(option) for option in options])

    def free(self, pen: Pen, first: str, later: str, stops: Sequence[str], most: int) -> Script[tuple[str, str]]:
        """Text whose tokens match the patterns `first` and `later`, and the one of `stops` that ended it."""
        ends = {self.tokens(stop)[0]: stop for stop in stops}
        tokens, end = yield from pen.until(self.matching(first), self.matching(later), list(ends), most)
        pen.write(self.tokens(ends[end])[1:])
        return "".join(self.pieces[token] for token in tokens).strip(), ends[end]

    def _read(self, tokens: torch.Tensor, positions: torch.Tensor, cache: Any) -> torch.Tensor:
        tokens = tokens.to(self.device)
        seen = everything_seen(tokens, cache)
        return self.network(tokens, attention_mask=seen, cache=cache, use_cache=True, logits_to_keep=1).logits[:, -1]

    def answers(self, turns: Sequence[str], scripts: Sequence[Callable[[Pen], Script[T]]]) -> list[T]:
        """`turns` are the user's and the assistant's in alternation. Each script writes one answer to the last."""
        chat = [{"role": ("user", "assistant")[n % 2], "content": turn} for n, turn in enumerate(turns)]
        text = self.tokenizer.apply_chat_template(chat, add_generation_prompt=True, tokenize=False)
        prompt, results = self.tokenizer.encode(text, add_special_tokens=False), []
        for start in range(0, len(scripts), AT_ONCE):
            pens = [Pen() for _ in scripts[start : start + AT_ONCE]]
            results += decode(self._read, prompt, pens, [s(pen) for s, pen in zip(scripts[start:], pens)], self.rng)
        return results
