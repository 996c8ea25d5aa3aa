"""SOAP (Vyas and others, 2024): AdamW along the principal axes of each weight matrix's gradients.

A step costs about an eighth more, and far fewer of them reach the same loss.
"""

from collections.abc import Sequence

import torch

from tabstudio.model.process_group import ProcessGroup

MEMORY = 0.95  # of the gradients' covariances, from one step to the next
FIRST_TURNS, TURNING_INTERVAL = (1, 4, 10), 20  # the steps after which the axes are found again
SIDES = "rows", "columns"


class Soap:
    """Steps an AdamW, whose moments of `matrices` are then along their axes. With no matrices, it is plain AdamW.

    The axes are kept in AdamW's own state, so a checkpoint has them. Without any, they are those of the matrix itself.
    """

    def __init__(self, adam: torch.optim.AdamW, matrices: Sequence[torch.Tensor], processes: ProcessGroup) -> None:
        self.adam = adam
        self.matrices = set(matrices)
        self.processes = processes

    @torch.no_grad()
    def step(self, number: int) -> None:
        """Update every parameter that has a gradient. The first step is number 1."""
        held = [
            (matrix, matrix.grad, matrix * (1 - group["lr"] * group["weight_decay"]))
            for group in self.adam.param_groups
            for matrix in group["params"]
            if matrix in self.matrices and matrix.grad is not None
        ]
        for matrix, gradient, _ in held:
            left, right = self._axes(matrix)
            matrix.grad = left.T @ gradient @ right
            matrix.zero_()  # so that AdamW leaves its change alone in it
        self.adam.step()
        for matrix, gradient, decayed in held:
            left, right = self._axes(matrix)
            matrix.copy_(decayed.addmm_(left @ matrix, right.T))
            self._note(matrix, gradient)
            if number in FIRST_TURNS or number % TURNING_INTERVAL == 0:
                self._turn(matrix, is_first_step=number == 1)

    def _axes(self, matrix: torch.Tensor) -> list[torch.Tensor]:
        state = self.adam.state[matrix]
        if f"{SIDES[0]}_axes" in state:
            return [state[f"{side}_axes"] for side in SIDES]
        return [torch.eye(size, device=matrix.device) for size in matrix.shape]

    def _note(self, matrix: torch.Tensor, gradient: torch.Tensor) -> None:
        state = self.adam.state[matrix]
        for side, vectors in zip(SIDES, (gradient, gradient.T)):
            if f"{side}_covariance" in state:
                state[f"{side}_covariance"].addmm_(vectors, vectors.T, beta=MEMORY)
            else:
                state[f"{side}_covariance"] = vectors @ vectors.T

    def _turn(self, matrix: torch.Tensor, is_first_step: bool) -> None:
        """Find the axes anew, and carry the moments over. That is done on the host, as not every card can."""
        state, turns = self.adam.state[matrix], []
        for side, old in zip(SIDES, self._axes(matrix)):
            axes = torch.linalg.eigh(state[f"{side}_covariance"].cpu().double()).eigenvectors.float().contiguous()
            state[f"{side}_axes"] = self.processes.broadcast(axes).to(matrix.device)
            turns.append(old.T @ state[f"{side}_axes"])
        left, right = turns
        state["exp_avg"] = left.T @ state["exp_avg"] @ right
        if is_first_step:  # the squares of one gradient can be carried exactly
            first_memory, second_memory = self.adam.defaults["betas"]
            state["exp_avg_sq"] = (1 - second_memory) * (state["exp_avg"] / (1 - first_memory)).square()
        else:
            state["exp_avg_sq"] = left.square().T @ state["exp_avg_sq"] @ right.square()
