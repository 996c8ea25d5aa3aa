"""A network's tensors as a safetensors file, which holds no code."""

import json
from pathlib import Path

import safetensors.torch
import torch

from tabstudio.storage.checksums import checksum
from tabstudio.storage.replacing import replacing

_CHECKSUM = "checksum"  # among the notes


def save_tensors(tensors: dict[str, torch.Tensor], path: Path, notes: dict[str, str] | None = None) -> None:
    """Replace the file whole. The tensors may be on any device."""
    on_host = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    notes = notes or {}
    with replacing(path) as draft:
        draft.write_bytes(safetensors.torch.save(on_host, notes | {_CHECKSUM: _checksum(on_host, notes)}))


def load_tensors(path: Path) -> tuple[dict[str, torch.Tensor], dict[str, str]]:
    """The tensors and the notes. They are copies, as Windows cannot replace a file while it is mapped."""
    with safetensors.safe_open(path, "pt") as file:
        tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118  (it is no dictionary)
        notes = file.metadata() or {}
    saved = notes.pop(_CHECKSUM, None)  # format 1 has none
    if saved and saved != _checksum(tensors, notes):
        raise ValueError(f"{path.name} has changed since it was saved")
    return tensors, notes


def _checksum(tensors: dict[str, torch.Tensor], notes: dict[str, str]) -> str:
    names = sorted(tensors)
    values = (tensors[name].reshape(-1).view(torch.uint8).numpy().data for name in names)
    return checksum([json.dumps([names, notes], sort_keys=True).encode(), *values])
