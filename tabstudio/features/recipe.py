"""Chosen features, with the statistics that they learned. A new row's features depend on that row and this alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.features.formulas import Feature, Operand, columns_of, steps_of
from tabstudio.features.settings import Searching
from tabstudio.features.training_set import TrainingSet
from tabstudio.features.values import Groups, Values
from tabstudio.storage import documents, formats
from tabstudio.table.columns import Column, find_column
from tabstudio.table.table import Table
from tabstudio.table.targets import recast
from tabstudio.wording import unused_name

if TYPE_CHECKING:
    from tabstudio.sources.loading import LoadedTable


@dataclass(frozen=True)
class Lookup:
    """A statistic for each group of the training rows. None is a blank."""

    feature: Feature
    keys: list[list[float | str | None]]  # for each column that the rows are grouped by, its value in each group
    values: list[float | None] | list[list[float | None]]

    @classmethod
    def learn(cls, feature: Feature, training: TrainingSet) -> "Lookup":
        """For a feature whose operator has a statistic."""
        groups, statistic = training.statistic(feature)
        return cls(feature, [_as_list(keys) for keys in groups.keys], _as_list(statistic))

    def for_rows(self, groups: Groups) -> np.ndarray:
        """The statistic of each new row's group."""
        learned = np.array(self.values, float)
        unseen = self.feature.operation.unseen
        for_unseen = np.full_like(learned[:1], np.nan if unseen is None else unseen)
        statistics = np.concatenate([learned, for_unseen])

        positions = {key: position for position, key in enumerate(zip(*self.keys))}
        new_keys = zip(*map(_as_list, groups.keys))
        group_positions = np.array([positions.get(key, len(learned)) for key in new_keys], int)
        return statistics[group_positions[groups.codes]]


def _as_list(values: np.ndarray) -> list:
    """With None for blanks."""
    return np.where(pd.isna(values), None, values).tolist()  # type: ignore[call-overload]


@dataclass(frozen=True)
class Recipe:
    """All that it takes to add features to new rows."""

    target: str
    columns: tuple[Column, ...]  # of the training file
    features: dict[str, Feature]  # by the name of the new column
    lookups: tuple[Lookup, ...]

    @classmethod
    def learn(
        cls, features: Sequence[Feature], training: TrainingSet, columns: tuple[Column, ...], target: str
    ) -> "Recipe":
        """Name each feature by its formula, and learn the statistics that it needs."""
        column_names = [column.name for column in columns]
        named: dict[str, Feature] = {}
        for feature in features:
            name = unused_name(str(feature), [*named, *column_names])
            named[name] = feature
        lookups = tuple(Lookup.learn(step, training) for step in steps_of(features) if step.operation.statistic)
        return cls(target, columns, named, lookups)

    def only(self, names: Sequence[str]) -> "Recipe":
        """The recipe of these features alone."""
        features = {name: self.features[name] for name in names}
        steps = set(steps_of(features.values()))
        lookups = tuple(lookup for lookup in self.lookups if lookup.feature in steps)
        return replace(self, features=features, lookups=lookups)

    def compute(self, columns: dict[str, Values]) -> dict[str, Values]:
        """Each feature on new rows, by its name."""
        lookups = {lookup.feature: lookup for lookup in self.lookups}
        known = dict[Operand, Values](columns.items())
        for step in steps_of(self.features.values()):
            operator = step.operation
            inputs = [known[operand] for operand in step.inputs]
            statistic = lookups[step].for_rows(operator.groups(inputs)) if operator.statistic else None
            known[step] = operator.apply(inputs, statistic)
        return {name: known[feature] for name, feature in self.features.items()}

    def widen(self, table: Table, values: dict[str, Values]) -> Table:
        """`table` with a column for each feature, which holds its `values`."""
        for name, feature in self.features.items():
            kind = "label" if feature.operation.gives_label else "number"
            table = table.with_column(Column(name, kind, feature.sentence), values[name].series)
        return table

    def save(self, path: str | Path) -> None:
        """Write one JSON file, which `load_recipe` opens."""
        documents.save(Path(path), formats.RECIPE, self)


def load_recipe(path: str | Path) -> Recipe:
    """Open the file that `Recipe.save` wrote.

    >>> ts.search_features(orders, "total", ts.Searching(top=1, depth=1)).recipe.save("recipe.json")
    >>> list(ts.load_recipe("recipe.json").features)
    ['quantity * price']
    """
    return documents.load(Path(path), formats.RECIPE, Recipe)


def transform(table: Table, recipe: Recipe) -> Table:
    """`table` with the recipe's features added.

    >>> recipe = ts.search_features(orders, "total", ts.Searching(top=1, depth=1)).recipe
    >>> new = ts.read(pd.DataFrame({"quantity": [2, 3], "price": [4.5, 10.0]}), like=recipe.columns)
    >>> ts.transform(new, recipe).rows["quantity * price"].tolist()
    [9.0, 30.0]
    """
    needed = columns_of(recipe.features.values())
    columns = {name: _as_in_training(table, name, recipe) for name in needed}
    return recipe.widen(table, recipe.compute(columns))


def _as_in_training(table: Table, name: str, recipe: Recipe) -> Values:
    """A column of new rows, as numbers or as labels, whichever the recipe learned it as."""
    if name not in table:
        raise InputError(f'The recipe needs the column "{name}", which this table does not have.')
    learned = find_column(recipe.columns, name)
    new = table.column(name)
    if learned.type.time_scale != new.type.time_scale:
        raise InputError(f'"{name}" is of kind {new.kind} here and {learned.kind} in the recipe.')
    if learned.is_number != new.is_number:
        table = recast(table, name, to_label=not learned.is_number)
    return Values.of(table.rows[name])


def widen_training(table: Table, recipe: Recipe, settings: Searching) -> Table:
    """The table that the recipe learned from, with its features. Target encodings are out of fold."""
    training = TrainingSet.for_features(table, recipe.target, recipe.features.values(), settings)
    return recipe.widen(table, {name: training.values(feature) for name, feature in recipe.features.items()})


def widen_batches(source: "LoadedTable", recipe: Recipe, learned: Table) -> Iterator[Table]:
    """All rows with their features. The learning rows taught the recipe, and take theirs from `learned`."""
    if len(learned) == source.schema.size:
        yield learned
        return
    learning_places = source.learning_places()
    start = 0
    for batch in source.batches():
        widened = transform(batch, recipe)
        first, last = np.searchsorted(learning_places, [start, start + len(batch)])
        places_in_batch = learning_places[first:last] - start
        for name in recipe.features:
            values = widened.rows[name].copy()
            values.iloc[places_in_batch] = learned.rows[name].array[first:last]
            widened = widened.with_column(widened.column(name), values)
        start += len(batch)
        yield widened
