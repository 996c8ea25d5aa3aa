"""Draw rows from noisy measurements."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

from tabstudio.privacy.differential.columns import Piece, draw_column
from tabstudio.rules.base import Rule
from tabstudio.storage import documents, formats
from tabstudio.synthesis.engines.base import RowSource
from tabstudio.synthesis.plan import Plan
from tabstudio.synthesis.private.estimation import Distribution, estimate
from tabstudio.synthesis.private.release import Release
from tabstudio.synthesis.settings import Drawing
from tabstudio.table.columns import Column
from tabstudio.table.table import Table


@dataclass(frozen=True)
class Population:
    """The rows that a release describes, before any rule."""

    release: Release
    columns: tuple[Column, ...]
    distribution: Distribution

    @classmethod
    def of(cls, release: Release, columns: tuple[Column, ...]) -> "Population":
        """The same release always gives the same one."""
        return cls(release, columns, estimate(release.variables, release.marginals, release.rows))

    def draw(self, given: Table, rng: np.random.Generator) -> Table:
        """A row for each of `given`, which has every column, and is blank where a cell is open."""
        variables = self.release.variables
        known = np.full((len(variables), len(given)), -1)
        for place, variable in enumerate(variables):
            piece = Piece(given.column(variable.column), variable.part, variable.after)
            if (is_given := given.recorded(*piece.names)).any():
                known[place, is_given] = variable.encode(piece.values(given))[is_given]
        classes, table = self.distribution.draw(known, rng), given
        for column in self._earlier_first():
            places = [place for place, variable in enumerate(variables) if variable.column == column.name]
            values = draw_column(column, [variables[place] for place in places], list(classes[places]), table, rng)
            table = table.put(column.name, values, ~given.recorded(column.name))
        return table

    def _earlier_first(self) -> list[Column]:
        by_name = {column.name: column for column in self.columns}
        gaps = nx.DiGraph([(each.after, each.column) for each in self.release.variables if each.after])
        gaps.add_nodes_from(by_name)
        return [by_name[name] for name in nx.lexicographical_topological_sort(gaps, list(by_name).index)]


@dataclass(frozen=True)
class NoisyCounts(RowSource):
    """Draws whole rows, and hands on what the analyst's rules leave open."""

    population: Population
    plan: Plan
    rules: Sequence[Rule]
    names: list[str]  # of the parts that vary

    def draw(self, given: pd.DataFrame, settings: Drawing, rng: np.random.Generator) -> pd.DataFrame:
        cells = Table.blank(self.population.columns, len(given))
        for name in set(given) & set(cells.names):
            cells = cells.with_column(cells.column(name), given[name])
        rows = self.population.draw(cells, rng)
        return self.plan.take_out(rows, self.rules, rng).rows[self.names]

    def save(self, folder: Path) -> None:
        documents.save_in(folder, formats.RELEASE, self.population.release)
