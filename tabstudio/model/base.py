"""A base: the weights that several tables trained together, which belong to no column."""

from dataclasses import dataclass, field
from pathlib import Path

import torch

from tabstudio.model.encoding import Coder
from tabstudio.model.settings import Pretraining, Shape
from tabstudio.storage import documents, formats
from tabstudio.storage.folders import check_contents, writing_folder
from tabstudio.storage.formats import WEIGHTS
from tabstudio.storage.tensors import load_tensors, save_tensors


@dataclass(frozen=True)
class BaseInfo:
    """Everything about a base except its weights."""

    tables: list[str]
    settings: Pretraining
    shape: Shape
    history: list[dict[str, float]]
    coders: list[tuple[Coder, ...]] = field(default_factory=list)  # of each table; format 1 has none


@dataclass(frozen=True)
class Base:
    """What `pretrain_together` gives, and `Pretraining(start=...)` starts from."""

    info: BaseInfo
    weights: dict[str, torch.Tensor]

    def save(self, path: str | Path) -> None:
        """Write a folder. In an earlier base's folder, any files of the user's own are kept."""
        with writing_folder(Path(path), formats.BASE) as folder:
            documents.save_in(folder, formats.BASE, self.info)
            save_tensors(self.weights, folder / WEIGHTS)


def load_base(path: str | Path) -> Base:
    """Open the folder that `Base.save` wrote."""
    folder = Path(path).expanduser()
    info = documents.load_in(folder, formats.BASE, BaseInfo)
    check_contents(folder, formats.BASE)
    with documents.undamaged("base model", path):
        return Base(info, load_tensors(folder / WEIGHTS)[0])
