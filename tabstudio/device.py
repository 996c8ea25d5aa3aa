"""Where the network runs, and in what precision."""

import shutil
import sys
from contextlib import AbstractContextManager

import numpy as np
import torch

from tabstudio.errors import InputError


def choose(wish: str = "auto") -> torch.device:
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if wish == "auto":
        return torch.device(next(name for name, there in present.items() if there))
    if not present[wish]:
        raise InputError(f"PyTorch finds no {wish.upper()} device here. {advice() or 'Use --device auto.'}")
    return torch.device(wish)


def describe(device: torch.device) -> str:
    if device.type == "cuda":
        return f"CUDA, {torch.cuda.get_device_name(device)}"
    return "Apple GPU (MPS)" if device.type == "mps" else "CPU"


def advice() -> str | None:
    """What to run when there is an NVIDIA card that PyTorch cannot use."""
    if torch.cuda.is_available() or not shutil.which("nvidia-smi"):
        return None
    version = torch.__version__.split("+")[0]
    return (
        f"An NVIDIA card is present but unused. To use it, update its driver and run: {sys.executable} -m pip install "
        f"--force-reinstall torch=={version} --index-url https://download.pytorch.org/whl/cu130"
    )


def has_fast_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and (torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())


def fast_precision(device: torch.device) -> AbstractContextManager[object]:
    """bf16 where the hardware has it. Emulated, it is several times slower than float32."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bf16(device))


def send(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """From pinned memory, a copy to a CUDA card does not wait for the card."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)
