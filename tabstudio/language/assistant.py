"""An instruction-tuned model that answers only in the forms that a grammar allows."""

import datetime
import itertools
import re
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np
import psutil
import torch

from tabstudio import hub
from tabstudio.device import choose, has_fast_bf16
from tabstudio.errors import InputError
from tabstudio.language.decoding import Completion, Grammar, decode, full_attention_mask
from tabstudio.language.settings import Asking
from tabstudio.progress import Progress

T = TypeVar("T")
ANSWERS_A_BATCH = 12  # each holds its own copy of the prompt's keys and values
# A chat template may tell today's date. It is replaced, or answers would change by the day.
_DATE, _FIXED_DAY = "%d %B %Y", datetime.date(2025, 12, 31)

# Patterns for the text of one token.
CAPITALISED = r" [A-Z][a-z]*"
WORDS = r" ?(?:[^\W_]|[-'&/%$()])+"
PROSE = WORDS + r"|[,.]"


def _shared_start(prompts: Sequence[list[int]]) -> list[int]:
    """The tokens with which all of them begin."""
    places = itertools.takewhile(lambda tokens: len(set(tokens)) == 1, zip(*prompts))
    return [tokens[0] for tokens in places]


def _fits_as_float32(network: torch.nn.Module, device: torch.device) -> bool:
    """With a quarter to spare."""
    free = torch.cuda.mem_get_info(device)[0] if device.type == "cuda" else psutil.virtual_memory().available
    return 1.25 * 4 * sum(weights.numel() for weights in network.parameters()) < free


class Assistant:
    """A loaded chat model. `write`, `choose` and `free_text` make up a grammar, and `answers` runs grammars."""

    def __init__(self, settings: Asking, progress: Progress) -> None:
        self.device = choose(settings.device)
        self.rng = np.random.default_rng(settings.seed)
        self.tokenizer, network = hub.load_language_model(settings.language_model, progress, "bfloat16")
        if not self.tokenizer.chat_template:
            raise InputError(f'"{settings.language_model}" is not instruction-tuned. Choose a chat or instruct model.')
        if not has_fast_bf16(self.device) and _fits_as_float32(network, self.device):
            network = network.float()  # emulated bf16 is slower, but takes half the memory
        self.network = network.to(self.device)
        self.token_texts = [self.tokenizer.decode([token]) for token in range(len(self.tokenizer))]
        self._tokens_by_pattern: dict[str, np.ndarray] = {}

    def matching(self, pattern: str) -> np.ndarray:
        """The tokens whose whole text matches `pattern`."""
        if pattern not in self._tokens_by_pattern:
            regex = re.compile(pattern)
            matches = [bool(regex.fullmatch(text)) for text in self.token_texts]
            self._tokens_by_pattern[pattern] = np.flatnonzero(matches)
        return self._tokens_by_pattern[pattern]

    def tokens(self, text: str) -> list[int]:
        """Ordinary tokens only, even where `text` spells out a special one."""
        return self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)

    def text(self, tokens: Sequence[int]) -> str:
        """Without outer spaces."""
        return "".join(self.token_texts[token] for token in tokens).strip()

    def write(self, completion: Completion, text: str) -> None:
        """Add text that the model has no say in."""
        completion.write(self.tokens(text))

    def choose(self, completion: Completion, options: Sequence[str]) -> Grammar[int]:
        """Add the option that the model chooses, and give its index."""
        return completion.one_of([self.tokens(option) for option in options])

    def free_text(
        self, completion: Completion, first: str, later: str, stops: Sequence[str], most: int
    ) -> Grammar[tuple[str, str]]:
        """Up to `most` tokens that match the patterns `first` and `later`: their text, and the stop that ended it."""
        stops_by_token = {self.tokens(stop)[0]: stop for stop in stops}
        tokens, stop_token = yield from completion.until(
            self.matching(first), self.matching(later), list(stops_by_token), most
        )
        stop = stops_by_token[stop_token]
        completion.write(self.tokens(stop)[1:])
        return self.text(tokens), stop

    def answers(self, turns: Sequence[str], grammars: Sequence[Callable[[Completion], Grammar[T]]]) -> list[T]:
        """`turns` are the user's and the assistant's in alternation. Each grammar writes one answer to the last."""
        prompt = self._prompt(turns)
        results: list[T] = []
        for start in range(0, len(grammars), ANSWERS_A_BATCH):
            batch = grammars[start : start + ANSWERS_A_BATCH]
            completions = [Completion() for _ in batch]
            started = [grammar(completion) for grammar, completion in zip(batch, completions)]
            results += decode(self._next_logits, prompt, completions, started, self.rng)
        return results

    def continuations(
        self, chats: Sequence[Sequence[str]], grammars: Sequence[Callable[[Completion], Grammar[T]]]
    ) -> list[T]:
        """As `answers`, in one batch. Each grammar has turns of its own, of which the last begins its answer."""
        prompts = [self._prompt(turns) + self.tokens(start) for *turns, start in chats]
        longest, padding = max(map(len, prompts)), [self.tokenizer.eos_token_id]
        shared = _shared_start(prompts)  # which is read once for all
        completions = [Completion() for _ in prompts]
        for completion, prompt in zip(completions, prompts):
            completion.position = len(shared) + len(prompt) - longest
            completion.write(padding * (longest - len(prompt)) + prompt[len(shared) :])
        started = [grammar(completion) for grammar, completion in zip(grammars, completions)]
        next_logits = partial(self._next_logits_after_padding, len(shared))
        return decode(next_logits, shared, completions, started, self.rng)

    def _prompt(self, turns: Sequence[str]) -> list[int]:
        roles = itertools.cycle(["user", "assistant"])
        chat = [{"role": role, "content": turn} for role, turn in zip(roles, turns)]
        text = self.tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, tokenize=False, enable_thinking=False
        )
        text = text.replace(time.strftime(_DATE), _FIXED_DAY.strftime(_DATE), 1)
        return self.tokenizer.encode(text, add_special_tokens=False)

    def _next_logits(self, tokens: torch.Tensor, positions: torch.Tensor, cache: Any) -> torch.Tensor:
        """A chat's positions just count up, which the network does by itself."""
        tokens = tokens.to(self.device)
        mask = full_attention_mask(tokens, cache)
        output = self.network(tokens, attention_mask=mask, cache=cache, use_cache=True, logits_to_keep=1)
        return output.logits[:, -1]

    def _next_logits_after_padding(
        self, shared: int, tokens: torch.Tensor, positions: torch.Tensor, cache: Any
    ) -> torch.Tensor:
        """A row sees the `shared` first tokens and its own, but not the padding between them."""
        tokens, positions = tokens.to(self.device), positions.to(self.device)
        places = torch.arange(cache.get_seq_length() + tokens.shape[1], device=self.device)
        mask = (places < shared) | (places.flip(0) <= positions[:, -1:] - shared)  # (rows, cached and new)
        output = self.network(
            tokens,
            attention_mask=mask,
            position_ids=positions.clamp(min=0),
            cache=cache,
            use_cache=True,
            logits_to_keep=1,
        )
        return output.logits[:, -1]
