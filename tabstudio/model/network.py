"""The position-free Transformer, from cells to the Unit token and one query a column.

The names of parameters and of persistent buffers are those in stored models, and a checkpoint knows their order.
"""

from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

from tabstudio.model.class_embedding import ClassEmbedding
from tabstudio.model.distributions import Distribution
from tabstudio.model.encoding import EXTRAS, Cells, Coder, extras_count
from tabstudio.model.head_inputs import AskedCells, Representation
from tabstudio.model.heads import BeliefHead, Head, TokenHead
from tabstudio.model.settings import Pretraining, Shape
from tabstudio.table.kinds import kind_names

UNIT_EXPANSION = 4  # the width of the Unit token, as a multiple of the Transformer's
_COLUMN_PARAMETER_ENDINGS = ("residual", "masked", "extras", "own", "free", "head.bias")


def with_every_kind(rows: torch.Tensor) -> torch.Tensor:
    """A stored tensor with a row for each kind, and zeros for the kinds that have been added since."""
    return F.pad(rows, (0, 0, 0, len(kind_names()) - len(rows)))


def _belongs_to_columns(parameter_name: str) -> bool:
    return parameter_name.endswith(_COLUMN_PARAMETER_ENDINGS)


def _random_parameter(*size: int, std: float = 0.3) -> nn.Parameter:
    return nn.Parameter(torch.randn(*size) * std)


def in_working_precision(tokens: torch.Tensor) -> torch.Tensor:
    """bf16 under autocast on a CPU, where casting before every product would cost more than the products."""
    return tokens.bfloat16() if torch.is_autocast_enabled("cpu") else tokens


def _attention(qkv: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
    if qkv.device.type != "cpu":
        return F.scaled_dot_product_attention(qkv[0], qkv[1], qkv[2], bias.to(qkv.dtype))
    # On a CPU the fused kernel is up to seven times slower than this for rows as short as a table's.
    queries, keys, values = qkv.contiguous()
    scores = torch.add(bias.float(), queries @ keys.transpose(2, 3), alpha=queries.shape[3] ** -0.5)
    return scores.softmax(3).to(values.dtype) @ values  # a short softmax is several times slower in bf16


class Layer(nn.Module):
    """A pre-norm Transformer block: attention, and then a feed-forward network (`mix`)."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.before_attention = nn.LayerNorm(width)
        self.before_mix = nn.LayerNorm(width)
        self.project = nn.Linear(width, 3 * width)
        self.out = nn.Linear(width, width)
        self.mix = nn.Sequential(nn.Linear(width, 2 * width), nn.GELU(), nn.Linear(2 * width, width))

    def forward(self, tokens: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        """`tokens` is (rows, slots, width), and `bias` is added to the attention scores."""
        qkv = self._projected(tokens).permute(2, 0, 3, 1, 4)  # (3, rows, heads, slots, width / heads)
        return self._updated(tokens, _attention(qkv, bias).transpose(1, 2))

    def forward_last(self, token: torch.Tensor, memory: torch.Tensor) -> torch.Tensor:
        """One more token (rows, width), which attends to itself and to the earlier ones.

        `memory` (slots, 2, rows, heads, width / heads) has their keys and values. The last slot is filled in here.
        """
        qkv = self._projected(token).transpose(0, 1).float()  # short sums are three times slower in bf16
        memory[-1] = qkv[1:]
        keys, values = memory.unbind(1)
        scores = (keys * (qkv[0] * keys.shape[3] ** -0.5)).sum(3, keepdim=True)
        return self._updated(token, (scores.softmax(0) * values).sum(0))

    def _projected(self, tokens: torch.Tensor) -> torch.Tensor:
        """Queries, keys and values: (..., 3, heads, width / heads)."""
        return self.project(self.before_attention(tokens)).unflatten(-1, (3, self.heads, -1))

    def _updated(self, tokens: torch.Tensor, attended: torch.Tensor) -> torch.Tensor:
        tokens = tokens + self.out(attended.flatten(-2))
        return tokens + self.mix(self.before_mix(tokens))


class Network(nn.Module):
    """Reads a row as a set of (feature token, value token) pairs, and predicts its masked cells."""

    descriptions: torch.Tensor  # (columns, the sentence encoder's width)
    labels: torch.Tensor | None  # (classes of all columns, the sentence encoder's width)
    column_kinds: torch.Tensor  # (columns,): rows of `kind`
    first_classes: torch.Tensor  # (columns,): where each one starts among the classes of all columns

    def __init__(
        self,
        coders: tuple[Coder, ...],
        descriptions: np.ndarray,
        settings: Pretraining,
        shape: Shape,
        label_vectors: torch.Tensor | None = None,
    ) -> None:
        """`label_vectors` gives the form that tables can share: whatever belongs to one column then starts at zero."""
        super().__init__()
        self.settings = settings
        width = shape.width
        sizes = torch.tensor([coder.size + 1 for coder in coders])
        column_kinds = [kind_names().index(coder.column.type.name) for coder in coders]
        self.register_buffer("descriptions", torch.tensor(descriptions, dtype=torch.float32))
        self.register_buffer("labels", label_vectors)
        self.register_buffer("column_kinds", torch.tensor(column_kinds), persistent=False)
        self.register_buffer("first_classes", sizes.cumsum(0) - sizes, persistent=False)

        # Feature tokens.
        self.meaning = _random_parameter(descriptions.shape[1], width)
        self.kind = _random_parameter(len(kind_names()), width, std=0.1)
        self.residual = _random_parameter(len(coders), width) if settings.residual else None

        # Each column's mask token, the token that is always visible, and value tokens.
        self.masked = _random_parameter(len(coders), width)
        self.always = _random_parameter(1, 1, width)
        self.classes = ClassEmbedding(coders, width, 0.3, label_vectors)
        self.extras = _random_parameter(len(coders), extras_count(coders), width, std=0.1)
        self.fuse = nn.ModuleList(nn.Linear(width, width) for _ in range(2)) if settings.fuse != "add" else None

        # The Transformer, the Unit and the head.
        self.affinity = nn.Parameter(torch.ones(2, shape.heads, 1, 1) / 2) if settings.attention_bias else None
        self.layers = nn.ModuleList(Layer(width, shape.heads) for _ in range(shape.layers))
        self.norm = nn.LayerNorm(width)
        self._add_head(coders, width, label_vectors)

        # What stands in for `masked` and `extras` in the form that tables can share.
        self.any_mask = None
        self.any_extra = None
        if label_vectors is not None:
            self.any_mask = _random_parameter(width)
            self.any_extra = _random_parameter(EXTRAS, width, std=0.1)
            for name, parameter in self.named_parameters():
                if _belongs_to_columns(name):
                    nn.init.zeros_(parameter)

    def _add_head(self, coders: tuple[Coder, ...], width: int, label_vectors: torch.Tensor | None) -> None:
        unit_width = UNIT_EXPANSION * width
        self.lift = nn.Linear(width, unit_width)
        self.gate = nn.Linear(width, unit_width)
        head_class = TokenHead if self.settings.unit == "token" else BeliefHead
        self.head: Head = head_class(coders, self.settings, width, unit_width, label_vectors)

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *args: Any, **kwargs: Any) -> None:
        """Torch calls this in `load_state_dict`. The weights may have been stored when there were fewer kinds."""
        state_dict[f"{prefix}kind"] = with_every_kind(state_dict[f"{prefix}kind"])
        super()._load_from_state_dict(state_dict, prefix, *args, **kwargs)

    @property
    def device(self) -> torch.device:
        """Where the weights are."""
        return self.always.device

    def shared_parameters(self) -> dict[str, nn.Parameter]:
        """The parameters that belong to no column."""
        return {name: parameter for name, parameter in self.named_parameters() if not _belongs_to_columns(name)}

    def freeze_columns(self) -> None:
        """Leave the shared parameters as the only ones that train."""
        for name, parameter in self.named_parameters():
            parameter.requires_grad_(not _belongs_to_columns(name))

    def tie_to(self, other: "Network") -> None:
        """Use the very shared parameters of `other`, the network of another table."""
        if self.always is other.always:
            return
        for name, parameter in other.shared_parameters().items():
            module, _, attribute = name.rpartition(".")
            setattr(self.get_submodule(module), attribute, parameter)

    def feature_tokens(self, descriptions: torch.Tensor | None = None) -> torch.Tensor:
        """(columns, width), from the stored descriptions or from others."""
        if descriptions is None:
            descriptions = self.descriptions
        tokens = descriptions @ self.meaning + self.kind[self.column_kinds]
        return tokens if self.residual is None else tokens + self.residual

    def value_tokens(self, cells: Cells, columns: torch.Tensor) -> torch.Tensor:
        """(rows, slots, width). `columns` says which column's value is in each slot."""
        weights = self.extras if self.any_extra is None else self.extras + self.any_extra[: self.extras.shape[1]]
        from_extras = torch.einsum("rse,sew->rsw", torch.asinh(cells.extras), weights[columns])
        from_classes = F.embedding(cells.codes + self.first_classes[columns], self.classes())
        return from_classes + from_extras

    def forward(self, cells: Cells, masked: torch.Tensor, columns: torch.Tensor | None = None) -> Representation:
        """`columns` says which column is in each slot: any of them, in any order."""
        if columns is None:
            columns = torch.arange(len(self.column_kinds), device=masked.device)
        return self.represent(self.value_tokens(cells, columns), masked, columns)

    def represent(
        self,
        values: torch.Tensor,
        masked: torch.Tensor,
        columns: torch.Tensor,
        descriptions: torch.Tensor | None = None,
    ) -> Representation:
        """The forward pass from value tokens, which an experiment can pair with any columns and descriptions."""
        if descriptions is None:
            descriptions = self.descriptions
        features = self.feature_tokens(descriptions)[columns]  # (slots, width)
        mask_tokens = self.masked if self.any_mask is None else self.masked + self.any_mask
        plain_queries = features + mask_tokens[columns]
        tokens = torch.where(masked[..., None], plain_queries, self._fuse(values, features))
        tokens = torch.cat([self.always.expand(len(values), -1, -1), tokens], 1)  # (rows, 1 + slots, width)
        visible = F.pad(~masked, (1, 0), value=True)

        # Masked cells are never keys: no cell learns anything from one, not even that it was asked for.
        bias = torch.zeros_like(visible, dtype=tokens.dtype).masked_fill(~visible, -torch.inf)[:, None, None]
        if self.affinity is not None:
            bias = bias + _affinity_bias(self.affinity, descriptions[columns], self.column_kinds[columns])
        tokens = self._transformed(tokens, bias)

        gates = 2 * torch.sigmoid(self.gate(torch.cat([self.always[0], features])))
        lifted = self.lift(tokens.flatten(0, 1)).relu_()  # flat, as changing a view in place makes the gradient slow
        lifted = lifted.unflatten(0, visible.shape) * gates  # (rows, 1 + slots, unit width)
        visible_sum = torch.bmm(visible[:, None].to(lifted.dtype), lifted)[:, 0]
        unit = visible_sum / visible.sum(1, keepdim=True)
        queries = tokens[:, 1:] if self.settings.readout == "attended" else plain_queries.expand(len(tokens), -1, -1)
        return Representation(lifted, visible, unit, queries)

    def _transformed(self, tokens: torch.Tensor, bias: torch.Tensor) -> torch.Tensor:
        tokens = in_working_precision(tokens)
        for layer in self.layers:
            tokens = layer(tokens, bias)
        return self.norm(tokens)

    def _fuse(self, values: torch.Tensor, features: torch.Tensor) -> torch.Tensor:
        if self.fuse is None:
            return values + features
        # A layer over [value; feature], in two halves, as the feature's half is the same for every row.
        joined = self.fuse[0](values) + self.fuse[1](features)
        if self.settings.fuse == "concat":
            return joined
        return 2 * torch.lerp(features, values.float(), joined.sigmoid().float())

    def decode(self, representation: Representation, asked: AskedCells) -> dict[int, Distribution]:
        """For each column, the distribution of its asked cells."""
        slot_count = representation.queries.shape[1]
        queries = representation.queries.flatten(0, 1).index_select(0, asked.rows * slot_count + asked.slots)
        return self.head(representation, asked, queries)


def seeded_network(
    coders: tuple[Coder, ...],
    descriptions: np.ndarray,
    settings: Pretraining,
    shape: Shape,
    label_vectors: torch.Tensor | None,
    seed: int,
    network_class: type[Network] = Network,
) -> Network:
    """On the CPU, with weights that follow from the seed. The caller's random state is left as it is."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        return network_class(coders, descriptions, settings, shape, label_vectors)


def _affinity_bias(weights: torch.Tensor, descriptions: torch.Tensor, kinds: torch.Tensor) -> torch.Tensor:
    """(heads, 1 + slots, 1 + slots): favours the pairs of slots that are alike in meaning or of one kind."""
    by_meaning = weights[0] * (descriptions @ descriptions.T)
    by_kind = weights[1] * (kinds[:, None] == kinds)
    return F.pad(by_meaning + by_kind, (1, 0, 1, 0))
