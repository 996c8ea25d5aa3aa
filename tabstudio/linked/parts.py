"""One table of a database, or one level of a flat file, as it is fitted."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from tabstudio.linked.coincidence import LEARNED, UNSEEN
from tabstudio.linked.histories.base import RowModel
from tabstudio.linked.histories.registry import row_model_class
from tabstudio.linked.histories.timeline import Timeline
from tabstudio.linked.series import Paths
from tabstudio.storage import documents, formats
from tabstudio.synthesis.synthesizer import Synthesizer, SynthesizerInfo, load_synthesizer
from tabstudio.synthesis.validation import Coincidences
from tabstudio.table.columns import Column
from tabstudio.table.table import Table, row_hashes


@dataclass(frozen=True)
class Descent:
    """What a part's rows know of their parent."""

    parent: str
    key: str  # the column in which each row has its parent's number
    blank_with: str | None  # the parent's column whose blanks that one shares
    inherited: dict[str, str]  # by its name here, a column of the parent
    numbers: list[str]  # those of `inherited` that number the parent's own ancestors
    scopes: list[str | None]  # those under which a rule is about one parent's rows
    years: dict[str, str] = field(default_factory=dict)  # the same for the years of its dates

    @property
    def keys(self) -> list[str]:
        """The columns that number ancestors, the coarsest first."""
        return [*self.numbers, self.key]

    def context(self, parent: Table) -> Table:
        """A row for each parent. Of a value that will be made up, it says only whether there is one."""
        numbers = pd.Series(np.arange(len(parent)), dtype="Int64")
        key = Column(self.key, "whole number", role="key")
        table = Table(numbers.where(parent.recorded(*filter(None, [self.blank_with]))).to_frame(self.key), (key,))
        for name, source in self.inherited.items():
            column, values = replace(parent.column(source), name=name), parent.rows[source]
            if name not in self.numbers and column.role != "plain":
                if column.is_made_up or not column.is_ordered:
                    column, values = Column(name, "label"), pd.Series("1", values.index, "str").where(values.notna())
                column = replace(column, role="plain")
            table = table.with_column(column, values)
        for name, source in self.years.items():
            table = table.with_column(
                Column(name, "whole number", role="plain"), parent.rows[source].dt.year.astype("Int64")
            )
        return table


@dataclass(frozen=True)
class Childless:
    """Rows with one of these labels never have children in some table."""

    count: str
    column: str
    labels: list[str]


@dataclass(frozen=True)
class PartInfo:
    """Everything about a part except its synthesizer and its model."""

    name: str
    own: list[str]  # the columns that are written out
    counts: dict[str, str]  # by child part, the column in which a row has its number of children there
    mean_counts: dict[str, float]
    childless: list[Childless]
    compared: list[str]  # the columns in which a row must not equal a real one
    descent: Descent | None = None
    supplied: list[str] = field(default_factory=list)
    engine: str = ""  # whose model of a parent's rows it has
    time: str | None = None
    timeline: Timeline | None = None
    new_share: float = 1.0  # of the rows repeat no earlier one
    undated: float = 0.0  # the share of the rows with a blank time
    runs_back: bool = False  # a parent's latest row comes first
    counts_back: list[str] = field(default_factory=list)  # counters that start at its latest row
    paths: Paths | None = None
    drifting: list[str] = field(default_factory=list)  # columns that follow a path, or rest on one that does
    balance: str | None = None  # the column that the model keeps a running balance for


@dataclass(frozen=True)
class PartSynthesizer(Synthesizer):
    """Its table also has numbers of parents and counts of children, which make no row less of a copy."""

    compared: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()

    def smoothed(self, table: Table, name: str, rng: np.random.Generator) -> Table:
        """A path's values are new anyway, and drawing its tail anew would make it jump."""
        if name not in self.paths:
            return super().smoothed(table, name, rng)
        for tail in self.policy.tails.get(name, ()):
            table = table.put(name, tail.squeezed(table.numbers(name)))
        return table

    def coincidences(self, table: Table) -> tuple[int, Coincidences | None]:
        """How many of its rows equal a unique but commonplace real one, and how many of those came back."""
        if LEARNED not in self.real:
            return 0, None
        hashes, learned, unseen = row_hashes(table.rows[list(self.compared)]), self.real[LEARNED], self.real[UNSEEN]
        learned_back, unseen_back = (int(np.isin(side, hashes).sum()) for side in (learned, unseen))
        equal = int(np.isin(hashes, np.append(learned, unseen)).sum())
        return equal, Coincidences(len(learned), learned_back, len(unseen), unseen_back)

    def is_copy(self, table: Table) -> np.ndarray:
        return self._unique_rows.has(row_hashes(table.rows[list(self.compared)]))


@dataclass(frozen=True)
class Part:
    """A part with no parent has an engine in its synthesizer. Any other has a model of a parent's rows."""

    info: PartInfo
    synthesizer: PartSynthesizer
    rows: RowModel | None

    def with_info(self, info: SynthesizerInfo) -> Self:
        """With another one in its synthesizer."""
        return replace(self, synthesizer=replace(self.synthesizer, info=info))

    def save(self, folder: Path) -> None:
        """Into a new folder."""
        folder.mkdir()
        documents.save_in(folder, formats.PART, self.info)
        self.synthesizer.write_into(folder)
        if self.rows:
            self.rows.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        """Read what `save` wrote."""
        info = documents.load_in(folder, formats.PART, PartInfo)
        plain = load_synthesizer(folder, with_engine=info.descent is None)
        rows = row_model_class(info.engine).load(folder) if info.descent else None
        return cls(
            info,
            PartSynthesizer(plain.info, plain.engine, plain.real, tuple(info.compared), tuple(info.drifting)),
            rows,
        )
