"""The rows of a search: those it selects on, those it never sees until the end, and the base model's scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import lightgbm
import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.features import kernel
from tabstudio.features.expansion import roles
from tabstudio.features.formulas import Feature, folds_of, learner_for
from tabstudio.features.problem import Matrix, Problem
from tabstudio.features.recipe import Recipe
from tabstudio.features.settings import Searching
from tabstudio.features.values import Values
from tabstudio.table.splits import held_out, split_keys
from tabstudio.table.table import Table
from tabstudio.table.targets import as_target

MIN_ROWS = 10
HELD_OUT = 0.2


@dataclass(frozen=True)
class Base:
    strong: np.ndarray
    weak: np.ndarray  # the same trees, stopped early
    importance: np.ndarray  # each column's share of the gain


class SearchRows:
    def __init__(self, table: Table, target: str, settings: Searching) -> None:
        self.settings, self.source = settings, table
        self.table, column = as_target(table, target, settings.task)
        self.target = column.name
        labelled = np.flatnonzero(self.table.rows[self.target].notna())
        if len(labelled) < MIN_ROWS:
            raise InputError(
                f'A search needs {MIN_ROWS} rows with a value in "{target}", and there are {len(labelled)}.'
            )
        self.labelled = len(labelled)
        rows = self.table.take(np.random.default_rng(settings.seed).permutation(labelled)[: settings.max_rows])
        held = held_out(rows, settings.split, settings.by, HELD_OUT, settings.seed)
        keys = split_keys(rows, settings.split, settings.by, settings.seed)[~held]
        if len(np.unique(keys)) < 4:
            raise InputError(f'"{settings.by}" has too few different values to split the rows by. Choose another.')
        stop = (keys >= np.quantile(keys, 0.8, method="higher")) & (keys > keys.min())
        order = np.argsort(stop, kind="stable")
        keys, self.stop, self.size = keys[order], stop[order], len(keys)
        # Rows that fit, rows that stop the boosting, and held-out rows.
        self.rows = rows.take(np.concatenate([np.flatnonzero(~held)[order], np.flatnonzero(held)]))
        values = {c.name: Values.of(self.rows.rows[c.name]) for c in self.rows.included().columns}
        self.problem = Problem.of(values[self.target], self.target, settings.seed)
        self.all_truth = self.problem.truth(values.pop(self.target))
        kinds = {name: roles(rows.column(name), v) for name, v in values.items() if len(v.groups[1]) > 1}
        self.kinds = {name: kind for name, kind in kinds.items() if kind}
        for name, kind in self.kinds.items() if settings.split != "random" else ():
            # Later rows have new days, and other groups new ids, so a statistic of those would be blank for them.
            fitted, stopped = (values[name].groups[0][: self.size][side] for side in (~self.stop, self.stop))
            if np.isin(stopped, fitted).mean() < 0.1:
                kind -= {"any", "label"}
        if not self.kinds:
            raise InputError(f'There is no column besides "{target}" to make features from.')
        self.values = {name: values[name] for name in self.kinds}
        usable = self.rows.select(map(rows.column, [*self.kinds, self.target]))
        self.learner = learner_for(usable.take(slice(self.size)), self.target, keys)
        self.truth, self.held_truth = np.split(self.all_truth, [self.size])
        # Stretches of time take turns, or a trend would set the folds apart and make every candidate look harmful.
        turns = 12 if settings.split == "time" else 1
        self.folds, self.thirds = folds_of(keys, turns * kernel.FOLDS) % kernel.FOLDS, folds_of(keys, turns * 3) % 3
        self._fitting = self.learner.head(int((~stop).sum()))
        self.originals = [name for name in self.kinds if rows.column(name).kind != "identifier"] or list(self.kinds)

    @cached_property
    def base(self) -> Base:
        matrix = self.matrix([]).rows(slice(self.size))
        strong = np.zeros((self.size, self.problem.outputs)) + self.problem.constant(self.truth)
        weak, importance = strong.copy(), np.zeros(len(self.originals))
        for fold in (self.thirds == n for n in range(3)):
            if fold.any() and not fold.all():
                trees = self.problem.fit(matrix, self.truth, fold, learning_rate=0.15)
                strong[fold] = self.problem.predict(trees, matrix.cells[fold])
                weak[fold] = self.problem.predict(trees, matrix.cells[fold], min(0.25, 8 / trees.best_iteration))
                importance += trees.feature_importance("gain")
        return Base(strong, weak, importance / (importance.sum() or 1))

    def computed(self, features: Sequence[Feature]) -> list[Values]:
        """On every row: learned on the rows that fit, and applied to the others as to new rows."""
        recipe = Recipe.learn(features, self._fitting, self.table.columns, self.target)
        start = int((~self.stop).sum())
        others = recipe.compute({name: Values.of(v.series[start:]) for name, v in self.values.items()}).values()
        return [
            Values(pd.concat([self._fitting.values(f).series, new.series], ignore_index=True))
            for f, new in zip(features, others)
        ]

    def matrix(self, added: Sequence[Values]) -> Matrix:
        return Matrix.of([*(self.values[name] for name in self.originals), *added])

    def fit(self, matrix: Matrix, start: np.ndarray | None = None, **more: float) -> lightgbm.Booster:
        return self.problem.fit(matrix.rows(slice(self.size)), self.truth, self.stop, start, **more)

    def held_out_losses(self, trees: lightgbm.Booster, cells: np.ndarray) -> np.ndarray:
        return self.problem.losses(self.held_truth, self.problem.predict(trees, cells[self.size :]))
