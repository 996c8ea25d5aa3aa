"""Rows as text, from a fine-tuned causal language model."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
import safetensors.torch
import torch
from pydantic import Discriminator
from torch.nn import functional as F

from tabstudio import hub
from tabstudio.device import choose, fast_precision
from tabstudio.language import cost
from tabstudio.language.cells import BLANK, START, LabelCell, NumberCell, Vocabulary, fit_cell
from tabstudio.language.decoding import Pen, Script, decode
from tabstudio.language.network import PLACES, PRIOR_PLACES, RowNetwork
from tabstudio.model.training import rate_factor
from tabstudio.progress import Progress, part
from tabstudio.storage import documents, formats
from tabstudio.storage.tensors import save_tensors
from tabstudio.synthesis.engines.base import Engine
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.table.columns import Column, from_numbers
from tabstudio.table.information import entropy
from tabstudio.table.kinds import KINDS
from tabstudio.table.kinds.base import as_numbers
from tabstudio.table.table import Table

RATE = 3e-4
TOKENS_A_BATCH = 6_000  # in the key-value cache


@dataclass(frozen=True)
class Slot:
    column: Column
    token: int  # announces the column
    cell: Annotated[LabelCell | NumberCell, Discriminator("type")]  # or a TextCell, in a model that is never saved
    has_blanks: bool

    def tokens(self, value: Any) -> list[int]:
        return [BLANK] if pd.isna(value) else self.cell.tokens(value)


@dataclass(frozen=True)
class Card:
    slots: tuple[Slot, ...]
    is_shuffled: bool
    config: str  # of the pretrained network


def dependency_order(table: Table) -> list[Column]:
    """PAFT's order: a column comes before those it determines. Then the rest, coarsest first, and text last."""
    codes = {c.name: pd.factorize(table.sample(5_000).rows[c.name], use_na_sentinel=False)[0] for c in table.columns}
    own = {name: entropy(values) for name, values in codes.items()}
    repeating = [name for name, values in codes.items() if values.max() < len(values) / 3][:100]
    tied = {
        name
        for a, b in permutations(repeating, 2)
        if entropy(codes[a] * (codes[b].max() + 1) + codes[b]) - own[a] < 0.05 * own[b]
        for name in (a, b)
    }
    # What determines a column has at least its entropy, so sorting by entropy sorts the dependencies.
    return sorted(
        table.columns, key=lambda c: (c.kind == "text", c.name not in tied, own[c.name] * (-1 if c.name in tied else 1))
    )


def _values(rows: pd.DataFrame, column: Column) -> list[Any]:
    if column.name not in rows:
        return [None] * len(rows)
    return (as_numbers(rows[column.name]) if column.is_ordered else rows[column.name]).tolist()


def _loss_weight(column: Column) -> float:
    return 1.0 if column.is_number else 0.6 if column.is_time else 0.8


@dataclass(frozen=True)
class Language(Engine):
    card: Card
    network: RowNetwork
    rows_a_batch = 200

    @classmethod
    def fit(cls, table: Table, settings: Fitting, progress: Progress) -> Self:
        tokenizer, pretrained = hub.load_language_model(settings.language_model, part(progress, 0, 0.02))
        steps, vocabulary = cost.training_steps(table, len(table), settings.epochs), Vocabulary(tokenizer)
        slots = tuple(
            Slot(
                column,
                vocabulary.token(("column", column.name), column.meaning),
                fit_cell(column, table.rows[column.name], vocabulary),
                table.rows[column.name].hasnans,
            )
            for column in dependency_order(table)
        )
        known = pretrained.get_input_embeddings().weight.detach()
        embeddings = torch.stack([known[sources].mean(0) for sources in vocabulary.sources])
        network = RowNetwork(pretrained.base_model, embeddings, [KINDS.index(slot.column.type) for slot in slots])
        card = Card(slots, settings.column_order == "random", pretrained.config.to_json_string(use_diff=False))
        engine = cls(card, network.to(choose(settings.device)))
        rows = table.sample(max(20_000, steps * cost.BATCH), settings.seed).rows
        written = [list(map(slot.tokens, _values(rows, slot.column))) for slot in slots]
        engine._count_priors(written)
        engine._train(written, steps, np.random.default_rng(settings.seed), part(progress, 0.02, 1))
        return engine

    def _count_priors(self, written: list[list[list[int]]]) -> None:
        for number, (slot, cells) in enumerate(zip(self.card.slots, written)):
            if slot.column.kind != "text":
                counts = np.full(self.network.prior.shape[1:], 0.02)
                pairs = [(min(place, PRIOR_PLACES - 1), token) for cell in cells for place, token in enumerate(cell)]
                np.add.at(counts, tuple(np.array(pairs).T), 1)
                self.network.prior[number + 1] = torch.tensor(np.log(counts))

    def _order(self, rng: np.random.Generator) -> list[int]:
        count = len(self.card.slots)
        return rng.permutation(count).tolist() if self.card.is_shuffled else list(range(count))

    def _announce(self, pen: Pen, number: int) -> None:
        pen.position = PLACES * (number + 1)
        pen.write([self.card.slots[number].token])

    def _texts(self, written: list[list[list[int]]], rng: np.random.Generator) -> Iterator[torch.Tensor]:
        """Without end, each as (length, 2): its tokens and their positions."""
        while True:
            for row in rng.permutation(len(written[0])):
                (pen := Pen()).write([START])
                for number in self._order(rng):
                    self._announce(pen, number)
                    pen.write(written[number][row][: PLACES - 1])
                yield torch.tensor(pen.unread)

    def _train(self, written: list[list[list[int]]], steps: int, rng: np.random.Generator, progress: Progress) -> None:
        network, device, texts = self.network, self.network.prior.device, self._texts(written, rng)
        weights = torch.tensor([0, *(_loss_weight(slot.column) for slot in self.card.slots)], device=device)
        groups = [
            {"params": [p for p in network.body.parameters() if p.requires_grad], "pace": 1},
            {"params": [network.tokens, network.column, network.kind], "pace": 8},
        ]
        optimizer = torch.optim.AdamW(groups, RATE, betas=(0.9, 0.98), fused=True)
        for step in range(steps):
            progress(step / steps, "Fine-tuning the language model")
            batch = torch.nn.utils.rnn.pad_sequence([next(texts) for _ in range(cost.BATCH)], batch_first=True)
            tokens, positions = batch.to(device).unbind(2)
            with fast_precision(device):
                states = network.states(tokens[:, :-1], positions[:, :-1])
            asked = positions[:, 1:] % PLACES > 0  # neither a column's own token nor padding
            before = positions[:, :-1][asked]
            losses = F.cross_entropy(network.logits(states[asked], before), tokens[:, 1:][asked], reduction="none")
            optimizer.zero_grad()
            (losses * weights[before // PLACES]).mean().backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            for group in optimizer.param_groups:
                group["lr"] = group["pace"] * RATE * rate_factor((step + 0.5) / steps)
            optimizer.step()
        optimizer.zero_grad()

    def _row(self, pen: Pen, given: tuple[Any, ...], order: list[int], blanks_stay: bool) -> Script[list[Any]]:
        values = list(given)
        for number in order:
            slot = self.card.slots[number]
            self._announce(pen, number)
            if pd.isna(given[number]) and not (blanks_stay and slot.column.kind != "text"):
                values[number] = yield from slot.cell.draw(pen, slot.has_blanks)
            else:
                pen.write(slot.tokens(given[number])[: PLACES - 1])
        return values

    def draw(
        self, given: pd.DataFrame, settings: Drawing, rng: np.random.Generator, only_text: bool = False
    ) -> pd.DataFrame:
        columns = [slot.column for slot in self.card.slots]
        rows, drawn = list(zip(*(_values(given, column) for column in columns))), []
        size = max(8, TOKENS_A_BATCH // sum(40 if column.kind == "text" else 5 for column in columns))
        for start in range(0, len(rows), size):
            pens = [Pen(temperature=settings.temperature) for _ in rows[start : start + size]]
            scripts = [self._row(pen, rows[start + n], self._order(rng), only_text) for n, pen in enumerate(pens)]
            with fast_precision(self.network.prior.device):
                drawn += decode(self.network.read, [START], pens, scripts, rng)
        return pd.DataFrame(
            {
                c.name: from_numbers(np.array(values, float), c) if c.is_ordered else pd.Series(values, dtype="str")
                for c, values in zip(columns, zip(*drawn))
            }
        )

    def save(self, folder: Path) -> None:
        documents.save(folder / "language.json", formats.LANGUAGE_ENGINE, self.card)
        save_tensors(self.network.state_dict(), folder / "language.safetensors")

    @classmethod
    def load(cls, folder: Path) -> Self:
        from transformers import AutoConfig, AutoModel

        card = documents.load(folder / "language.json", formats.LANGUAGE_ENGINE, Card)
        with documents.undamaged("language engine", folder):
            weights = safetensors.torch.load_file(folder / "language.safetensors")
            body = AutoModel.from_config(AutoConfig.for_model(**json.loads(card.config)), trust_remote_code=False)
            network = RowNetwork(body, weights["tokens"], [KINDS.index(slot.column.type) for slot in card.slots])
            network.load_state_dict(weights)
        return cls(card, network.to(choose()).eval())
