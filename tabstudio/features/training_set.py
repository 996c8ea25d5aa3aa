"""The values of features on the rows that they learn from."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from tabstudio.features.formulas import Feature, Operand, columns_of
from tabstudio.features.group_statistics import SMOOTHING
from tabstudio.features.history import History, columns_in
from tabstudio.features.settings import Searching
from tabstudio.features.values import Groups, Values, finite
from tabstudio.table.splits import split_keys
from tabstudio.table.table import Table
from tabstudio.table.targets import as_target

ENCODING_FOLDS = 5


class TrainingSet:
    """Computes features on training rows. No row sees its own target, or counts itself."""

    def __init__(
        self, columns: dict[str, Values], target: pd.Series, folds: np.ndarray, earlier: dict[Feature, Values]
    ) -> None:
        self.columns = columns
        self._earlier = earlier  # the steps that look back, which need more rows than these
        self._target = target
        self._folds = folds
        self._inner_features: dict[Feature, Values] = {}
        self._centered_targets: dict[str | None, np.ndarray] = {}

    @classmethod
    def of(cls, table: Table, target: str, keys: np.ndarray, earlier: dict[Feature, Values]) -> "TrainingSet":
        """All of `table`, in folds by the rows' `split_keys`."""
        columns = {name: Values.of(table.rows[name]) for name in table.names}
        target_values = columns.pop(target)
        return cls(columns, target_values.series, folds_of(keys, ENCODING_FOLDS), earlier)

    @classmethod
    def for_features(
        cls,
        table: Table,
        target: str,
        features: Collection[Feature],
        settings: Searching,
        history: History | None = None,
    ) -> "TrainingSet":
        """The columns that `features` need, with the task and the split of `settings`. A sample needs `history`."""
        earlier = (history or History.of(table)).values(features, columns_in(table))
        table, _ = as_target(table, target, settings.task)
        needed = dict.fromkeys([target, *columns_of(features)])
        keys = split_keys(table, settings.split, settings.by, settings.seed)
        return cls.of(table.select(map(table.column, needed)), target, keys, earlier)

    def head(self, count: int) -> "TrainingSet":
        """The first `count` rows."""
        columns = {name: values.head(count) for name, values in self.columns.items()}
        earlier = {step: values.head(count) for step, values in self._earlier.items()}
        return TrainingSet(columns, self._target[:count], self._folds[:count], earlier)

    def inputs(self, feature: Feature) -> list[Values]:
        """The values that the feature's operator is applied to."""
        return [self._operand(operand) for operand in feature.inputs]

    def statistic(self, feature: Feature) -> tuple[Groups, np.ndarray]:
        """The feature's groups, and its statistic in each."""
        operator = feature.operation
        assert operator.statistic
        inputs = self.inputs(feature)
        groups = operator.groups(inputs)
        with np.errstate(all="ignore"):
            summarized = self._centered_target(feature.label) if operator.uses_target else inputs[0]
            return groups, finite(operator.statistic(groups, summarized))

    def values(self, feature: Feature) -> Values:
        """The feature in every row."""
        if feature.over:
            return self._earlier[feature]
        operator = feature.operation
        inputs = self.inputs(feature)
        if operator.uses_target:
            return operator.apply(inputs, self._out_of_fold_means(operator.groups(inputs), feature.label))
        if operator.statistic:
            groups, statistic = self.statistic(feature)
            return operator.apply(inputs, statistic[groups.codes] - operator.counts_rows)
        return operator.apply(inputs)

    def _operand(self, operand: Operand) -> Values:
        if isinstance(operand, str):
            return self.columns[operand]
        if operand not in self._inner_features:
            self._inner_features[operand] = self.values(operand)
        return self._inner_features[operand]

    def _centered_target(self, label: str | None) -> np.ndarray:
        """The target, or else whether it is `label`, less its mean."""
        if label not in self._centered_targets:
            target = self._target
            if label is not None:
                target = (target == label).astype(float).where(target.notna())
            self._centered_targets[label] = (target - target.mean()).to_numpy(float)
        return self._centered_targets[label]

    def _out_of_fold_means(self, groups: Groups, label: str | None) -> np.ndarray:
        """For each row, the smoothed mean target of its group in the other folds."""
        target = self._centered_target(label)
        known = ~np.isnan(target)
        fold_and_group = self._folds * groups.size + groups.codes

        def total(weights: np.ndarray) -> np.ndarray:  # (folds, groups)
            return np.bincount(fold_and_group, weights, ENCODING_FOLDS * groups.size).reshape(ENCODING_FOLDS, -1)

        # The other folds are added up. Taking the own fold from the total leaves its target in the last bits.
        other_folds = 1 - np.eye(ENCODING_FOLDS)
        sums = other_folds @ total(np.where(known, target, 0))
        counts = other_folds @ total(known)
        return (sums / (counts + SMOOTHING)).ravel()[fold_and_group]


def folds_of(keys: np.ndarray, count: int) -> np.ndarray:
    """Runs of neighbouring keys, so that a group, or a stretch of time, stays in one fold."""
    ranks = pd.Series(keys).rank(method="min").to_numpy() - 1
    return (ranks * count // len(keys)).astype(np.int32)
