"""A network's tensors as a safetensors file, which holds no code."""

from pathlib import Path

import safetensors.torch
import torch

from tabstudio.storage.replacing import replacing


def save_tensors(tensors: dict[str, torch.Tensor], path: Path, notes: dict[str, str] | None = None) -> None:
    """Replace the file whole. The tensors may be on any device."""
    on_host = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    with replacing(path) as draft:
        draft.write_bytes(safetensors.torch.save(on_host, notes))
