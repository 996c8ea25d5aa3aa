"""The trees engine's model of a history: each row given its parent, its place in time, and the rows before it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from tabstudio.linked.histories.base import DrawnRows, Examples, RowModel, Wanted
from tabstudio.linked.histories.chain import Chain
from tabstudio.linked.histories.coders import Coder
from tabstudio.linked.histories.coding import Coding
from tabstudio.linked.histories.columns import ColumnModel
from tabstudio.linked.histories.fields import Drift, Field
from tabstudio.linked.histories.learning import learn_chain
from tabstudio.linked.histories.ledger import Ledger
from tabstudio.linked.histories.walking import Walk
from tabstudio.progress import Progress
from tabstudio.storage import documents, formats
from tabstudio.synthesis.engines.branch_files import load_branch_models, save_branch_models
from tabstudio.synthesis.settings import Drawing, Fitting


@dataclass(frozen=True)
class _Stored:
    """A chain without its odds. Its columns are those of its timing, and then those of its fields."""

    coders: list[Coder]
    timing: int  # how many
    fields: list[str]  # in their order
    drifts: dict[str, Drift]
    codings: dict[str, Coding]
    context: dict[str, tuple[str, str]]
    repeated: list[str]
    ledger: Ledger | None


@dataclass(frozen=True)
class Following(RowModel):
    """Draws the first row of every parent, then every second row, and so on."""

    chain: Chain

    @classmethod
    def fit(cls, examples: Examples, settings: Fitting, progress: Progress) -> Self:
        return cls(learn_chain(examples, np.random.default_rng(settings.seed), progress))

    def draw(self, wanted: Wanted, settings: Drawing, rng: np.random.Generator) -> DrawnRows:
        return Walk(self.chain, wanted, rng).rows()

    @property
    def drifting(self) -> list[str]:
        return [field.name for field in self.chain.fields if field.drift]

    def save(self, folder: Path) -> None:
        chain = self.chain
        columns = [*chain.timing.values(), *(column for field in chain.fields for column in field.columns)]
        stored = _Stored(
            [column.coder for column in columns],
            len(chain.timing),
            [field.name for field in chain.fields],
            {drift.name: drift for field in chain.fields for drift in field.drifts},
            chain.codings,
            chain.context,
            chain.repeated,
            chain.ledger,
        )
        documents.save_in(folder, formats.HISTORY_MODEL, stored)
        save_branch_models([column.model for column in columns], folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = documents.load_in(folder, formats.HISTORY_MODEL, _Stored)
        with documents.undamaged("history model", folder):
            models = load_branch_models(folder, len(stored.coders))
        columns = map(ColumnModel, stored.coders, models)
        timing = {column.coder.name: column for _, column in zip(range(stored.timing), columns)}
        by_name = {column.coder.name: column for column in columns}
        fields = [Field.of(name, by_name, stored.drifts) for name in stored.fields]
        return cls(Chain(stored.codings, stored.context, timing, fields, stored.repeated, stored.ledger))
