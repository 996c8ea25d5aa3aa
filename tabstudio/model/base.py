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

_NETWORK_SETTINGS = ("encoder", "fuse", "attention_bias", "readout", "head", "unit")


@dataclass(frozen=True)
class BaseInfo:
    """Everything about a base except its weights."""

    tables: list[str]
    settings: Pretraining
    shape: Shape
    history: list[dict[str, float]]


@dataclass(frozen=True)
class Base:
    """What `pretrain_together` gives, and `Pretraining(start=...)` starts from."""

    info: BaseInfo
    weights: dict[str, torch.Tensor]

    def compatible_settings(self, settings: Pretraining) -> Pretraining:
        """`settings` with the choices that are built into the weights."""
        return replace(settings, **{name: getattr(self.info.settings, name) for name in _NETWORK_SETTINGS})

    def save(self, path: str | Path) -> None:
        """Write a folder. In an earlier base's folder, any files of the user's own are kept."""
        with writing_folder(Path(path), formats.BASE) as folder:
            documents.save_in(folder, formats.BASE, self.info)
            save_tensors(self.weights, folder / WEIGHTS)


def load_base(path: str | Path) -> Base:
    """Open the folder that `Base.save` wrote."""
    folder = Path(path).expanduser()
    info = documents.load_in(folder, formats.BASE, BaseInfo)
    with documents.undamaged("base model", path):
        return Base(info, safetensors.torch.load_file(folder / WEIGHTS))
