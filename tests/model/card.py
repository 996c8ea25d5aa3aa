"""A pretend CUDA card. Its tensors are the CPU's, but it knows which are its own, and treats them as a card would."""

import weakref

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

CUDA = torch.device("cuda")
READS = {"item", "tolist", "__bool__", "__float__", "__int__", "__index__", "nonzero", "unique", "masked_select"}
MAY_MIX = {"copy_", "_has_compatible_shallow_copy_type", "__set__"}
INDEXING = {"__getitem__", "__setitem__"}


class Card(TorchFunctionMode):
    """Refuses to mix with the CPU's tensors, counts waits for the host, and runs out of memory beyond `capacity`."""

    def __init__(self):
        super().__init__()
        self.storages = weakref.WeakSet()
        self.waits = self.used = self.peak = self.refusals = 0
        self.capacity = float("inf")
        self.out_of_memory = lambda: torch.OutOfMemoryError("CUDA out of memory.")
        self.has_kernels = True

    def holds(self, tensor):
        with torch._C.DisableTorchFunction():
            return tensor.untyped_storage() in self.storages

    def _take(self, tensor):
        storage = tensor.untyped_storage()
        if storage in self.storages:
            return
        if self.used + storage.nbytes() > self.capacity:
            self.refusals += 1
            raise self.out_of_memory()
        self.storages.add(storage)
        self.used += storage.nbytes()
        self.peak = max(self.peak, self.used)
        weakref.finalize(storage, self._free, storage.nbytes())

    def _free(self, size):
        self.used -= size

    def _moved(self, tensor, to_card):
        if to_card == self.holds(tensor):
            return tensor
        self.waits += not to_card
        copy = tensor.clone()
        if to_card:
            self._take(copy)
        return copy

    def __torch_function__(self, func, types, args=(), kwargs=None):
        kwargs, name = dict(kwargs or {}), func.__name__
        tensors = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        own = [tensor for tensor in tensors if self.holds(tensor)]
        if name == "__get__" and func.__self__ is torch.Tensor.device and own:
            return CUDA
        if name == "pin_memory":
            return args[0]
        if name == "cpu":
            return self._moved(args[0], False)
        if name == "to":
            device, dtype, *_ = torch._C._nn._parse_to(*args[1:], **{k: v for k, v in kwargs.items() if k != "copy"})
            if device:
                return self._like(self._moved(args[0], device.type == "cuda"), dtype)
        if name == "_parse_to":
            return func(*args, **kwargs)
        is_made_here = bool(own)
        if kwargs.get("device") is not None:
            is_made_here = torch.device(kwargs["device"]).type == "cuda"
            kwargs["device"] = "cpu"
        if own:
            self._check(name, tensors, own)
        result = func(*args, **kwargs)
        if is_made_here and name not in MAY_MIX:
            for leaf in tree_leaves(result):
                if isinstance(leaf, torch.Tensor):
                    self._take(leaf)
        return result

    def _like(self, tensor, dtype):
        converted = tensor.to(dtype or tensor.dtype)
        if self.holds(tensor):
            self._take(converted)
        return converted

    def _check(self, name, tensors, own):
        if not self.has_kernels:
            raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nand so on")
        if name in ("numpy", "__array__", "__reduce_ex__"):
            raise TypeError(f"{name} of a tensor that is on the card")
        is_by_mask = name in INDEXING and any(tensor.dtype == torch.bool for tensor in tensors[1:])
        self.waits += name in READS or is_by_mask
        is_indexed_from_host = name in INDEXING and self.holds(tensors[0])
        strangers = [tensor for tensor in tensors if tensor.dim() and not self.holds(tensor)]
        if strangers and name not in MAY_MIX and not is_indexed_from_host:
            raise RuntimeError(f"Expected all tensors to be on the same device, in {name}")

    def install(self, monkeypatch):
        """Make torch see the card."""
        group = torch._C._group_tensors_by_device_and_dtype

        def grouped(lists, *rest):
            device = CUDA if self.holds(lists[0][0]) else torch.device("cpu")
            return {(device, dtype): members for (_, dtype), members in group(lists, *rest).items()}

        monkeypatch.setattr(torch._C, "_group_tensors_by_device_and_dtype", grouped)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation=True: False)
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda device=None: "Pretend")
