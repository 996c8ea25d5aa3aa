"""The processes that train one network together, each on its share of a batch. Usually there is just one."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np
import torch
from torch import distributed, nn

T = TypeVar("T")


@dataclass(frozen=True)
class ProcessGroup:
    """This process's place among those that train together."""

    rank: int = 0
    size: int = 1

    @classmethod
    def current(cls) -> "ProcessGroup":
        """The group that torch has formed, or else this process alone."""
        is_formed = distributed.is_available() and distributed.is_initialized()
        return cls(distributed.get_rank(), distributed.get_world_size()) if is_formed else cls()

    def own_share(self, rows: np.ndarray) -> np.ndarray:
        """This process's part of a batch. Rows are repeated if there would not be one for each process."""
        enough_rows = np.resize(rows, max(len(rows), self.size))
        return np.array_split(enough_rows, self.size)[self.rank]

    def broadcast(self, value: T) -> T:
        """The first process's value, so that all take the same turn."""
        values = [value]
        if self.size > 1:
            distributed.broadcast_object_list(values)
        return values[0]

    def average_gradients(self, parameters: list[nn.Parameter]) -> None:
        """Give each parameter the mean of its gradients in all processes. One that had none counts as zero."""
        if self.size == 1:
            return
        gradients = [torch.zeros_like(each) if each.grad is None else each.grad for each in parameters]
        flat = torch.cat([gradient.flatten() for gradient in gradients])
        distributed.all_reduce(flat)
        means = (flat / self.size).split([parameter.numel() for parameter in parameters])
        for parameter, mean in zip(parameters, means):
            parameter.grad = mean.view_as(parameter)
