"""Where the network runs, and in what precision."""

import shutil
import sys
from contextlib import AbstractContextManager

import numpy as np
import torch

from tabstudio.errors import InputError


def choose(name: str = "auto") -> torch.device:
    """The device of that name, or for "auto", the fastest that this computer has."""
    is_available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(candidate for candidate in is_available if is_available[candidate])
    if not is_available[name]:
        raise InputError(f"PyTorch finds no {name.upper()} device here. {advice() or 'Use --device auto.'}")
    return torch.device(name)


def describe(device: torch.device) -> str:
    """The device's name, as the analyst sees it."""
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
    """Whether the device computes in bf16 in hardware."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and (torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported())


def fast_precision(device: torch.device) -> AbstractContextManager[object]:
    """bf16 where the hardware has it. Emulated, it is several times slower than float32."""
    return torch.autocast(device.type, torch.bfloat16, enabled=has_fast_bf16(device))


def send(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """The array as a tensor on `device`."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)  # from pinned memory, a copy waits for nothing
    return tensor.to(device)
