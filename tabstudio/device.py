"""Where the network runs, and in what precision."""

import functools
import shutil
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TypeVar

import numpy as np
import torch

from tabstudio.errors import InputError
from tabstudio.settings import device_choice

T = TypeVar("T")


def choose(name: str = "auto") -> torch.device:
    """The device of that name. "auto" is the one that the task at work asks for, or else the fastest that works."""
    choice = device_choice.get()
    name = choice.device if name == "auto" else name
    if name == "auto":
        name = next((card for card in _cards() if not _fault(card)), "cpu")
        if name == "cpu" and _cards() and not choice.has_told:
            device_choice.set(choice._replace(has_told=True))
            choice.tell(str(advice()))
    elif name != "cpu" and name not in _cards():
        raise InputError(f"PyTorch finds no {name.upper()} device here. {advice() or 'Use --device auto.'}")
    elif name != "cpu" and _fault(name):
        raise InputError(f"The {name.upper()} device does not work ({_fault(name)}). Use --device cpu.")
    return torch.device(name)


def _cards() -> list[str]:
    """Those that PyTorch sees, the fastest first."""
    is_available = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    return [card for card in is_available if is_available[card]]


@functools.cache
def _fault(card: str) -> str | None:
    """Why a small operation fails there. PyTorch also sees cards that are too old for its kernels."""
    try:
        ones = torch.ones(2, 2, device=card)
        (ones @ ones).sum().item()
    except RuntimeError as error:
        return str(error).partition("\n")[0]
    return None


def describe(device: torch.device) -> str:
    """The device's name, as the analyst sees it."""
    if device.type == "cuda":
        return f"CUDA, {torch.cuda.get_device_name(device)}"
    return "Apple GPU (MPS)" if device.type == "mps" else "CPU"


def advice() -> str | None:
    """What there is to say about a card that PyTorch cannot use."""
    for card in filter(_fault, _cards()):
        return f"The {card.upper()} device does not work with this PyTorch ({_fault(card)}), so the CPU is used."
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


def unless_out_of_memory(work: Callable[[], T], can_shrink: bool) -> T | None:
    """What `work` gives, or None if memory runs out and the work `can_shrink`. By then, all that it held is freed."""
    try:
        return work()
    except RuntimeError as error:
        # Apple's GPU raises a plain RuntimeError.
        is_out_of_memory = isinstance(error, torch.OutOfMemoryError) or "out of memory" in str(error)
        if not (is_out_of_memory and can_shrink):
            raise
    return None


def send(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """The array as a tensor on `device`."""
    tensor = torch.from_numpy(np.ascontiguousarray(array))
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)  # from pinned memory, a copy waits for nothing
    return tensor.to(device)
