"""A base: the weights that several tables trained together, which belong to no column."""

from dataclasses import dataclass, replace
from pathlib import Path

import safetensors.torch
import torch

from tabstudio.model.settings import Pretraining, Shape
from tabstudio.storage import documents, formats
from tabstudio.storage.folders import writing_folder
from tabstudio.storage.formats import WEIGHTS
from tabstudio.storage.tensors import save_tensors

CARD = "base.json"
_NETWORK_SETTINGS = ("encoder", "fuse", "attention_bias", "readout", "head", "unit")


@dataclass(frozen=True)
class BaseInfo:
    tables: list[str]
    settings: Pretraining
    shape: Shape
    history: list[dict[str, float]]


@dataclass(frozen=True)
class Base:
    info: BaseInfo
    weights: dict[str, torch.Tensor]

    def suited(self, settings: Pretraining) -> Pretraining:
        """`settings` with the choices that are built into the weights."""
        return replace(settings, **{name: getattr(self.info.settings, name) for name in _NETWORK_SETTINGS})

    def save(self, path: str | Path) -> None:
        with writing_folder(Path(path), formats.BASE) as folder:
            documents.save(folder / CARD, formats.BASE, self.info)
            save_tensors(self.weights, folder / WEIGHTS)


def load_base(path: str | Path) -> Base:
    info = documents.load(Path(path).expanduser() / CARD, formats.BASE, BaseInfo)
    with documents.undamaged("base model", path):
        return Base(info, safetensors.torch.load_file(Path(path).expanduser() / WEIGHTS))
