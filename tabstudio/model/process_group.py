"""The processes that train one network together, each on its share of a batch. Usually there is just one."""

from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import distributed, nn

T = TypeVar("T")


@dataclass(frozen=True)
class ProcessGroup:
    rank: int = 0
    size: int = 1

    @classmethod
    def current(cls) -> "ProcessGroup":
        is_formed = distributed.is_available() and distributed.is_initialized()
        return cls(distributed.get_rank(), distributed.get_world_size()) if is_formed else cls()

    def agreed(self, value: T) -> T:
        """The first member's value, so that all take the same turn."""
        values = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values)
        return values[0]

    def average_gradients(self, parameters: list[nn.Parameter]) -> None:
        if self.size > 1:
            flat = torch.cat([(torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p in parameters])
            distributed.all_reduce(flat)
            for parameter, gradient in zip(parameters, (flat / self.size).split([p.numel() for p in parameters])):
                parameter.grad = gradient.view_as(parameter)
