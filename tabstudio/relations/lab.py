"""The permutation lab: change a row's evidence, and measure what the network makes of it."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch

from tabstudio.errors import InputError
from tabstudio.model import semantics
from tabstudio.model.encoding import Encoded, extras_count
from tabstudio.model.model import Answer, Model
from tabstudio.table.bins import UNKNOWN
from tabstudio.table.columns import as_text, from_numbers, parse_value
from tabstudio.table.table import Table

TOLERANCE = 2e-5  # reordering changes float32 sums by about 1e-7


@dataclass(frozen=True)
class Card:
    """One (description, value) pair."""

    column: int
    description: str
    value: str | None  # None is missing
    coded_as: int  # the column whose encoder reads the value
    hidden: bool = False


Cards = tuple[Card, ...]


@dataclass(frozen=True)
class Observation:
    unit: np.ndarray
    answer: Answer


@dataclass(frozen=True)
class Outcome:
    before: Observation
    after: Observation
    why: str

    @property
    def unit_change(self) -> float:
        return float(relative_change(self.before.unit, self.after.unit))

    @property
    def target_change(self) -> float:
        """The share of the predicted distribution that moved."""
        return float(np.abs(self.before.answer.chances - self.after.answer.chances).sum() / 2)

    @property
    def verdict(self) -> str:
        return "CHANGED" if max(self.unit_change, self.target_change) > TOLERANCE else "SAME"


def relative_change(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return np.linalg.norm(after - before, axis=-1) / np.linalg.norm(before, axis=-1)


class Lab:
    """Experiments on one row. The target is masked throughout, and cards are named by their place in `cards`."""

    def __init__(self, model: Model, row: Table, target: str) -> None:
        self.model, self.target = model, model.position(target)
        texts = {c.name: as_text(row.rows[c.name], c).iloc[0] for c in row.columns}
        self.cards: Cards = tuple(
            Card(n, coder.column.meaning, None if pd.isna(text := texts.get(coder.column.name)) else text, n)
            for n, coder in enumerate(model.coders)
            if n != self.target
        )
        self.before = self.observe(self.cards)

    def _encode(self, column: int, value: str | None) -> tuple[int, np.ndarray]:
        coder = self.model.coders[column]
        if coder.column.is_ordered:
            number = np.nan if value is None else parse_value(coder.column, value)
            cell = from_numbers(
                np.array([number]), replace(coder.column, kind="timestamp" if coder.column.is_time else "number")
            )
        else:
            cell = pd.Series([value], dtype="str")
        codes, extras = coder.encode(cell)
        return int(codes[0]), extras[0, : extras_count(self.model.coders)]

    def _vectors(self, cards: Cards) -> torch.Tensor:
        stored, encoder = self.model.network.descriptions, self.model.info.settings.encoder
        vectors, known = stored.clone(), {coder.column.meaning: n for n, coder in enumerate(self.model.coders)}
        for card in cards:
            text = card.description
            vectors[card.column] = (
                stored[known[text]] if text in known else torch.tensor(semantics.embed([text], encoder)[0])
            )
        return vectors

    @torch.inference_mode()
    def observe(self, cards: Cards) -> Observation:
        """One forward pass, with the cards in the order given."""
        network, device = self.model.network, self.model.device
        cards = (*cards, Card(self.target, self.model.coders[self.target].column.meaning, None, self.target, True))
        codes, extras = map(np.array, zip(*(self._encode(card.coded_as, card.value) for card in cards)))
        cells = Encoded(np.maximum(codes, 0)[None], extras[None], codes[None] != UNKNOWN)
        columns, coded_as = torch.tensor([(card.column, card.coded_as) for card in cards], device=device).T
        masked = torch.tensor(~cells.known | [card.hidden for card in cards], device=device)
        state = network.read(network.value_tokens(cells.to(device), coded_as), masked, columns, self._vectors(cards))
        row, slot = torch.tensor([[0], [len(cards) - 1]], device=device)
        guess = network.guess(state, row, slot, {self.target: 1})[self.target]
        return Observation(state.unit[0].cpu().numpy(), Answer.of(guess, self.model.coders[self.target]))

    def _outcome(self, cards: Cards, why: str) -> tuple[Cards, Outcome]:
        return cards, Outcome(self.before, self.observe(cards), why)

    def _with(self, changed: dict[int, Card]) -> Cards:
        return tuple(changed.get(place, card) for place, card in enumerate(self.cards))

    def reorder(self, seed: int = 0) -> tuple[Cards, Outcome]:
        order = np.random.default_rng(seed).permutation(len(self.cards))
        order = order[::-1] if (order == np.arange(len(order))).all() else order
        why = "Each value kept its description. The network sees a set of pairs, with no positions."
        return self._outcome(tuple(self.cards[place] for place in order), why)

    def _holding(self, card: Card, other: Card) -> Card:
        """`card` with the other's value, read as its own if that is possible."""
        ours, theirs = (self.model.coders[c.column].column for c in (card, other))
        alike = (ours.is_number, ours.is_time) == (theirs.is_number, theirs.is_time)
        fits = other.value in (None, card.value) or (alike and self._encode(card.column, other.value)[0] != UNKNOWN)
        return replace(card, value=other.value, coded_as=card.column if fits else other.column)

    def swap_values(self, first: int, second: int) -> tuple[Cards, Outcome]:
        a, b = self.cards[first], self.cards[second]
        changed = {first: self._holding(a, b), second: self._holding(b, a)}
        if a.value == b.value:
            why = "The two values are equal, so swapping them leaves the same evidence."
        elif any(card.coded_as != card.column for card in changed.values()):
            why = (
                "One column cannot hold the other's value, as with a number and a label. The value's token moves as it "
                "is and joins the other description: evidence that the model never met, so only the size of the change "
                "means anything."
            )
        else:
            why = "Each value now stands under the other's description, which is another row."
        return self._outcome(self._with(changed), why)

    def _described(self, changed: dict[int, str]) -> tuple[Cards, Outcome]:
        cards = self._with({place: replace(self.cards[place], description=text) for place, text in changed.items()})
        if cards == self.cards:
            why = "The descriptions are equal, so the evidence is the same."
        elif self.model.info.settings.encoder == semantics.NO_ENCODER:
            why = "This model was trained without a sentence encoder, so descriptions play no part."
        else:
            why = "The description is one part of a column's token. What the column learned on top of it stays."
        return self._outcome(cards, why)

    def swap_descriptions(self, first: int, second: int) -> tuple[Cards, Outcome]:
        return self._described({first: self.cards[second].description, second: self.cards[first].description})

    def reword(self, place: int, description: str) -> tuple[Cards, Outcome]:
        return self._described({place: description.strip() or self.cards[place].description})

    def hide(self, place: int) -> tuple[Cards, Outcome]:
        why = "A hidden cell is no evidence at all: the model answers as if the column were not there."
        return self._outcome(self._with({place: replace(self.cards[place], hidden=True)}), why)

    def set_value(self, place: int, value: str | None) -> tuple[Cards, Outcome]:
        card = self.cards[place]
        if self._encode(card.column, value)[0] == UNKNOWN:
            raise InputError(f'The model has never seen "{value}" in "{self.model.names[card.column]}".')
        why = (
            "A missing cell is evidence: the model is told that nothing was recorded."
            if value is None
            else "Another value is other evidence."
        )
        why = "That is what the cell holds already." if value == card.value else why
        return self._outcome(self._with({place: replace(card, value=value)}), why)
