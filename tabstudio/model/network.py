"""The position-free Transformer, from cells to the Unit token and one query a column."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from tabstudio.model.classes import ClassVectors
from tabstudio.model.encoding import EXTRAS, Cells, Coder, extras_count
from tabstudio.model.heads import BeliefHead, Guess, TokenHead
from tabstudio.model.settings import Pretraining, Shape
from tabstudio.table.kinds import KINDS

LIFT = 4
_OF_COLUMNS = ("residual", "masked", "extras", "own", "free", "head.bias")  # how the names of such parameters end


@dataclass(frozen=True)
class State:
    """What the network made of some rows."""

    cells: torch.Tensor  # (rows, 1 + slots, LIFT * width); slot 0 is the token that is always visible
    visible: torch.Tensor  # (rows, 1 + slots)
    unit: torch.Tensor  # (rows, LIFT * width)
    queries: torch.Tensor  # (rows, slots, width); meaningful at masked slots


def _attend(qkv: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    if qkv.device.type != "cpu":
        return F.scaled_dot_product_attention(qkv[0], qkv[1], qkv[2], bias)
    # On a CPU the fused kernel is up to seven times slower than this for rows as short as a table's.
    q, k, v = qkv.contiguous()
    return torch.add(bias, q @ k.transpose(2, 3), alpha=q.shape[3] ** -0.5).softmax(3) @ v


class Layer(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.before_attention, self.before_mix = nn.LayerNorm(width), nn.LayerNorm(width)
        self.project, self.out = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.mix = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))

    def forward(self, x: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        qkv = self.project(self.before_attention(x)).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        seen = _attend(qkv, bias.to(qkv.dtype))  # (rows, heads, slots, width / heads)
        x = x + self.out(seen.transpose(1, 2).flatten(2))
        return x + self.mix(self.before_mix(x))


class Network(nn.Module):
    descriptions: torch.Tensor
    kinds: torch.Tensor
    starts: torch.Tensor
    labels: torch.Tensor | None

    def __init__(
        self,
        coders: tuple[Coder, ...],
        descriptions: np.ndarray,
        settings: Pretraining,
        shape: Shape,
        labels: torch.Tensor | None = None,
    ) -> None:
        """`labels` gives the form that tables can share: whatever belongs to one column then starts at zero."""
        super().__init__()
        count, width = len(coders), shape.width
        self.settings = settings
        sizes = torch.tensor([coder.size + 1 for coder in coders])
        self.register_buffer("descriptions", torch.tensor(descriptions, dtype=torch.float32))
        self.register_buffer("kinds", torch.tensor([KINDS.index(c.column.type) for c in coders]), persistent=False)
        self.register_buffer("starts", sizes.cumsum(0) - sizes, persistent=False)
        self.register_buffer("labels", labels)

        def learned(*size: int, spread: float = 0.3) -> nn.Parameter:
            return nn.Parameter(torch.randn(*size) * spread)

        self.meaning = learned(descriptions.shape[1], width)
        self.kind = learned(len(KINDS), width, spread=0.1)
        self.residual = learned(count, width) if settings.residual else None
        self.masked = learned(count, width)
        self.always = learned(1, 1, width)
        self.classes = ClassVectors(coders, width, 0.3, labels)
        self.extras = learned(count, extras_count(coders), width, spread=0.1)
        self.fuse = nn.ModuleList(nn.Linear(width, width) for _ in range(2)) if settings.fuse != "add" else None
        self.affinity = nn.Parameter(torch.ones(2, shape.heads, 1, 1) / 2) if settings.attention_bias else None
        self.layers = nn.ModuleList(Layer(width, shape.heads) for _ in range(shape.layers))
        self.norm = nn.LayerNorm(width)
        self.lift, self.gate = nn.Linear(width, LIFT * width), nn.Linear(width, LIFT * width)
        self.head = (TokenHead if settings.unit == "token" else BeliefHead)(
            coders, settings, width, LIFT * width, labels
        )
        self.any_mask = None if labels is None else learned(width)
        self.any_extra = None if labels is None else learned(EXTRAS, width, spread=0.1)
        for name, parameter in self.named_parameters() if labels is not None else ():
            if name.endswith(_OF_COLUMNS):
                nn.init.zeros_(parameter)

    def common(self) -> dict[str, nn.Parameter]:
        """The parameters that belong to no column."""
        return {name: parameter for name, parameter in self.named_parameters() if not name.endswith(_OF_COLUMNS)}

    def freeze_columns(self) -> None:
        for name, parameter in self.named_parameters():
            parameter.requires_grad_(not name.endswith(_OF_COLUMNS))

    def borrow(self, other: "Network") -> "Network":
        """Use the very parameters that `other`, the network of another table, has in common with this one."""
        if self.always is not other.always:
            for name, parameter in other.common().items():
                module, _, leaf = name.rpartition(".")
                setattr(self.get_submodule(module), leaf, parameter)
        return self

    def feature_tokens(self, descriptions: torch.Tensor | None = None) -> torch.Tensor:
        tokens = (self.descriptions if descriptions is None else descriptions) @ self.meaning + self.kind[self.kinds]
        return tokens if self.residual is None else tokens + self.residual  # (columns, width)

    def value_tokens(self, cells: Cells, columns: torch.Tensor) -> torch.Tensor:
        weights = self.extras if self.any_extra is None else self.extras + self.any_extra[: self.extras.shape[1]]
        fine = torch.einsum("rse,sew->rsw", torch.asinh(cells.extras), weights[columns])
        return F.embedding(cells.codes + self.starts[columns], self.classes()) + fine  # (rows, slots, width)

    def forward(self, cells: Cells, masked: torch.Tensor, columns: torch.Tensor | None = None) -> State:
        """`columns` says which column is in each slot: any of them, in any order."""
        if columns is None:
            columns = torch.arange(len(self.kinds), device=masked.device)
        return self.read(self.value_tokens(cells, columns), masked, columns)

    def read(
        self,
        values: torch.Tensor,
        masked: torch.Tensor,
        columns: torch.Tensor,
        descriptions: torch.Tensor | None = None,
    ) -> State:
        features = self.feature_tokens(descriptions)[columns]  # (slots, width)
        asking = features + (self.masked if self.any_mask is None else self.masked + self.any_mask)[columns]
        evidence = torch.where(masked[..., None], asking, self._fuse(values, features))
        x = torch.cat([self.always.expand(len(values), -1, -1), evidence], 1)
        visible = F.pad(~masked, (1, 0), value=True)
        # Masked cells are never keys: no cell learns anything from one, not even that it was asked for.
        bias = torch.zeros_like(visible, dtype=x.dtype).masked_fill(~visible, -torch.inf)[:, None, None]
        if self.affinity is not None:
            meanings, kinds = (
                (self.descriptions if descriptions is None else descriptions)[columns],
                self.kinds[columns],
            )
            alike = self.affinity[0] * (meanings @ meanings.T) + self.affinity[1] * (kinds[:, None] == kinds)
            bias = bias + F.pad(alike, (1, 0, 1, 0))
        if torch.is_autocast_enabled("cpu"):
            x = x.bfloat16()  # casting before every product would cost more than the products
        for layer in self.layers:
            x = layer(x, bias)
        x = self.norm(x)
        gates = 2 * torch.sigmoid(self.gate(torch.cat([self.always[0], features])))
        lifted = F.relu(self.lift(x)) * gates
        unit = torch.bmm(visible[:, None].to(lifted.dtype), lifted)[:, 0] / visible.sum(1, keepdim=True)
        queries = x[:, 1:] if self.settings.readout == "attended" else asking.expand(len(x), -1, -1)
        return State(lifted, visible, unit, queries)

    def _fuse(self, values: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        if self.fuse is None:
            return values + features
        # A layer over [value; feature], in two halves, as the feature's half is the same for every row.
        joined = self.fuse[0](values) + self.fuse[1](features)
        return (
            joined
            if self.settings.fuse == "concat"
            else 2 * torch.lerp(features, values.float(), joined.sigmoid().float())
        )

    def guess(self, state: State, rows: torch.Tensor, slots: torch.Tensor, counts: dict[int, int]) -> dict[int, Guess]:
        """Guesses for the cells (rows, slots), which come column by column: `counts` says how many of each."""
        queries = state.queries.flatten(0, 1).index_select(0, rows * state.queries.shape[1] + slots)
        return self.head(state, rows, queries, counts)
