"""A base: the weights that several tables trained together, which belong to no column."""

from dataclasses import dataclass, replace
from pathlib import Path

import safetensors.torch
import torch

from tabstudio import storage
from tabstudio.model.model import WEIGHTS, save_tensors
from tabstudio.model.settings import Pretraining, Shape

CARD = "base.json"
_NETWORK_SETTINGS = ("encoder", "fuse", "attention_bias", "readout", "head", "unit")


@dataclass(frozen=True)
class BaseCard:
    tables: list[str]
    settings: Pretraining
    shape: Shape
    history: list[dict[str, float]]


@dataclass(frozen=True)
class Base:
    card: BaseCard
    weights: dict[str, torch.Tensor]

    def suited(self, settings: Pretraining) -> Pretraining:
        """`settings` with the choices that are built into the weights."""
        return replace(settings, **{name: getattr(self.card.settings, name) for name in _NETWORK_SETTINGS})

    def save(self, path: str | Path) -> None:
        with storage.replacing_folder(Path(path), CARD) as folder:
            storage.save(folder / CARD, "base model", self.card)
            save_tensors(self.weights, folder / WEIGHTS)


def load_base(path: str | Path) -> Base:
    card = storage.load(Path(path).expanduser() / CARD, "base model", BaseCard)
    with storage.undamaged("base model", path):
        return Base(card, safetensors.torch.load_file(Path(path).expanduser() / WEIGHTS))
