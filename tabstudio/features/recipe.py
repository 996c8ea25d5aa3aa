"""Chosen features, with the statistics that they learned. A new row's features depend on that row and this alone."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.features.formulas import Feature, Learner, finish, learner_for
from tabstudio.features.settings import Searching
from tabstudio.features.values import Groups, Values
from tabstudio.storage import documents, formats
from tabstudio.table.columns import Column, find_column
from tabstudio.table.splits import split_keys
from tabstudio.table.table import Table
from tabstudio.table.targets import as_target, recast
from tabstudio.wording import unused_name

if TYPE_CHECKING:
    from tabstudio.sources.loading import LoadedTable


@dataclass(frozen=True)
class Lookup:
    """A statistic for each group of the training rows. None is a blank."""

    feature: Feature
    keys: list[list[float | str | None]]
    values: list[float | None] | list[list[float | None]]

    def of(self, groups: Groups) -> np.ndarray:
        places = {key: place for place, key in enumerate(zip(*self.keys))}
        found = np.array([places.get(key, -1) for key in zip(*map(_listed, groups.keys))], int)
        table = np.array(self.values, float)
        return np.concatenate(
            [table, np.full_like(table[:1], np.nan if self.feature.op.unseen is None else self.feature.op.unseen)]
        )[found[groups.codes]]


def _listed(values: np.ndarray) -> list:
    return np.where(pd.isna(values), None, values).tolist()  # type: ignore[call-overload]


@dataclass(frozen=True)
class Recipe:
    target: str
    columns: tuple[Column, ...]  # of the training file
    features: dict[str, Feature]  # by the name of the new column
    lookups: tuple[Lookup, ...]

    @classmethod
    def learn(cls, features: Sequence[Feature], learner: Learner, columns: tuple[Column, ...], target: str) -> "Recipe":
        named: dict[str, Feature] = {}
        for feature in features:
            named[unused_name(str(feature), [*named, *(column.name for column in columns)])] = feature
        lookups = []
        for step in dict.fromkeys(step for feature in features for step in feature.steps() if step.op.statistic):
            groups, statistic = learner.statistic(step)
            lookups.append(Lookup(step, [_listed(keys) for keys in groups.keys], _listed(statistic)))
        return cls(target, columns, named, tuple(lookups))

    def only(self, names: Sequence[str]) -> "Recipe":
        features = {name: self.features[name] for name in names}
        steps = {step for feature in features.values() for step in feature.steps()}
        return replace(self, features=features, lookups=tuple(x for x in self.lookups if x.feature in steps))

    def compute(self, columns: dict[str, Values]) -> dict[str, Values]:
        lookups = {lookup.feature: lookup for lookup in self.lookups}
        known = dict[Feature | str, Values](columns.items())
        for step in dict.fromkeys(step for feature in self.features.values() for step in feature.steps()):
            inputs = [known[part] for part in step.inputs]
            known[step] = finish(
                step.op, inputs, lookups[step].of(Groups.by(inputs[-step.op.keys :])) if step.op.keys else None
            )
        return {name: known[feature] for name, feature in self.features.items()}

    def widen(self, table: Table, values: dict[str, Values]) -> Table:
        for name, feature in self.features.items():
            column = Column(name, "label" if feature.op.gives_label else "number", feature.sentence)
            table = table.with_column(column, values[name].series)
        return table

    def save(self, path: str | Path) -> None:
        documents.save(Path(path), formats.RECIPE, self)


def training_learner(table: Table, target: str, features: Iterable[Feature], settings: Searching) -> Learner:
    table, _ = as_target(table, target, settings.task)
    needed = dict.fromkeys([target, *(name for feature in features for name in feature.columns)])
    keys = split_keys(table, settings.split, settings.by, settings.seed)
    return learner_for(table.select(map(table.column, needed)), target, keys)


def widen_training(table: Table, recipe: Recipe, settings: Searching) -> Table:
    """The table that the recipe learned from, with its features. Target encodings are out of fold."""
    learner = training_learner(table, recipe.target, recipe.features.values(), settings)
    return recipe.widen(table, {name: learner.values(feature) for name, feature in recipe.features.items()})


def widen_batches(source: "LoadedTable", recipe: Recipe, learned: Table) -> Iterator[Table]:
    """All rows with their features. The learning rows taught the recipe, and take theirs from `learned`."""
    if len(learned) == source.schema.size:
        yield learned
        return
    places, done = source.learning_places(), 0
    for batch in source.batches():
        wide, inside = transform(batch, recipe), slice(*np.searchsorted(places, [done, done + len(batch)]))
        for name in recipe.features:
            values = wide.rows[name].copy()
            values.iloc[places[inside] - done] = learned.rows[name].array[inside]
            wide = wide.with_column(wide.column(name), values)
        done += len(batch)
        yield wide


def load_recipe(path: str | Path) -> Recipe:
    return documents.load(Path(path), formats.RECIPE, Recipe)


def transform(table: Table, recipe: Recipe) -> Table:
    """`table` with the recipe's features added."""
    columns = {}
    for name in dict.fromkeys(name for feature in recipe.features.values() for name in feature.columns):
        if name not in table:
            raise InputError(f'The recipe needs the column "{name}", which this table does not have.')
        ours, theirs = find_column(recipe.columns, name), table.column(name)
        if ours.is_time != theirs.is_time:
            raise InputError(f'"{name}" is of kind {theirs.kind} here and {ours.kind} in the recipe.')
        source = recast(table, name, not ours.is_number) if ours.is_number != theirs.is_number else table
        columns[name] = Values.of(source.rows[name])
    return recipe.widen(table, recipe.compute(columns))
