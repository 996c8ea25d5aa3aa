"""Chosen features, with the statistics that they learned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from tabstudio.features.formulas import Feature, Operand, Timeline, columns_of, steps_of
from tabstudio.features.training_set import TrainingSet
from tabstudio.features.values import Groups, Values
from tabstudio.features.vocabulary import Vocabulary
from tabstudio.storage import documents, formats
from tabstudio.table.columns import Column, find_column
from tabstudio.table.table import Table
from tabstudio.wording import unused_name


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
    labels: dict[str, list[str]] = field(default_factory=dict)  # of the columns that it reads, the commonest first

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

    def with_labels_of(self, table: Table) -> "Recipe":
        """Knowing how the training table spells the labels that it reads."""
        names = [name for name in self.inputs if table.column(name).type.is_label]
        return replace(self, labels={name: table.rows[name].value_counts().index.tolist() for name in names})

    @property
    def inputs(self) -> list[str]:
        """The names of the columns that it reads."""
        return columns_of(self.features.values())

    @property
    def timeline(self) -> Timeline | None:
        """Along which its features look back. Without one, a new row's features depend on that row alone."""
        return next(filter(None, (feature.timeline for feature in self.features.values())), None)

    @property
    def encodes_target(self) -> bool:
        """Whether it holds statistics of the training rows' targets, which those rows must not be given."""
        return any(lookup.feature.operation.uses_target for lookup in self.lookups)

    @property
    def cautions(self) -> list[str]:
        """What whoever applies it has to know."""
        cautions = []
        if self.encodes_target:
            cautions.append(
                "Target encodings must not be applied to the training rows: each row would see its own target, and a "
                "model would score far too well. Train on the widened table, where they are out of fold, and use the "
                "recipe or the SQL on new rows only."
            )
        if self.timeline:
            targets = ", with their targets" if self.target in self.inputs else ""
            cautions.append(
                f"These features need the earlier rows{self.timeline.whose}{targets}. Give them to transform "
                "(--history), and keep them in the table that the SQL reads."
            )
        return cautions

    def vocabulary(self, name: str) -> Vocabulary:
        """Of a column that is held as text. A recipe without its labels has those of its groups."""
        grouped = (
            key
            for lookup in self.lookups
            for operand, keys in zip(lookup.feature.inputs[-len(lookup.keys) :], lookup.keys)
            for key in keys
            if operand == name and isinstance(key, str)
        )
        return Vocabulary.of(find_column(self.columns, name), self.labels.get(name) or list(dict.fromkeys(grouped)))

    def only(self, names: Sequence[str]) -> "Recipe":
        """The recipe of these features alone."""
        features = {name: self.features[name] for name in names}
        steps = set(steps_of(features.values()))
        lookups = tuple(lookup for lookup in self.lookups if lookup.feature in steps)
        labels = {name: self.labels[name] for name in columns_of(features.values()) if name in self.labels}
        return replace(self, features=features, lookups=lookups, labels=labels)

    def compute(self, given: Mapping[Operand, Values]) -> dict[str, Values]:
        """Each feature on new rows, by its name. `given` has their columns, and the steps that look back."""
        lookups = {lookup.feature: lookup for lookup in self.lookups}
        known = dict(given)
        for step in steps_of(self.features.values()):
            if step.over:
                continue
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
