"""A feature as a tree of operators, and its values on the rows that it learns from."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabstudio.features.operators import SMOOTHING, Operator, operator_named
from tabstudio.features.values import Groups, Values, finite
from tabstudio.table.table import Table

FOLDS = 5


@dataclass(frozen=True)
class Feature:
    operator: str
    inputs: tuple["Feature | str", ...]
    label: str | None = None  # the class that a target encoding counts

    @property
    def op(self) -> Operator:
        return operator_named(self.operator)

    def __str__(self) -> str:
        text = self._formula()
        return text[1:-1] if self.op.formula.startswith("(") else text

    def _formula(self) -> str:
        formula = self.op.formula.format(*(i if isinstance(i, str) else i._formula() for i in self.inputs))
        return formula if self.label is None else f"{formula} for {self.label}"

    @property
    def sentence(self) -> str:
        return self._words(self.op.sentence)

    def _words(self, template: str) -> str:
        inner = (
            i if isinstance(i, str) else f"({i._words(i.op.sentence[0].lower() + i.op.sentence[1:])})"
            for i in self.inputs
        )
        return template.format(*inner) + ("" if self.label is None else f", counting the class {self.label}")

    def steps(self) -> Iterator["Feature"]:
        """Every feature within this one, inner ones first."""
        for part in self.inputs:
            yield from part.steps() if isinstance(part, Feature) else ()
        yield self

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(part for step in self.steps() for part in step.inputs if isinstance(part, str)))


@dataclass(frozen=True)
class Outcome:
    """The target, for target encodings."""

    values: pd.Series
    folds: np.ndarray

    def centered(self, label: str | None) -> np.ndarray:
        values = self.values if label is None else (self.values == label).astype(float).where(self.values.notna())
        return (values - values.mean()).to_numpy(float)

    def head(self, count: int) -> "Outcome":
        return Outcome(self.values[:count], self.folds[:count])


def finish(op: Operator, inputs: list[Values], statistic: np.ndarray | None) -> Values:
    """The feature, given each row's statistic."""
    arrays = [values.numbers for values in inputs[: len(inputs) - op.keys]] + ([] if statistic is None else [statistic])
    with np.errstate(all="ignore"):
        result = op.function(*arrays) if op.function else arrays[-1]
    return Values(result if op.gives_label else pd.Series(finite(np.asarray(result, float)), copy=False))


class Learner:
    """Computes features on training rows. Target encodings come out of fold, so no row sees its own target."""

    def __init__(self, columns: dict[str, Values], outcome: Outcome) -> None:
        self.columns, self.outcome = columns, outcome
        self._inner: dict[Feature, Values] = {}
        self._centered: dict[str | None, np.ndarray] = {}

    def head(self, count: int) -> "Learner":
        return Learner({name: values.head(count) for name, values in self.columns.items()}, self.outcome.head(count))

    def inputs(self, feature: Feature) -> list[Values]:
        for part in feature.inputs:
            if isinstance(part, Feature) and part not in self._inner:
                self._inner[part] = self.values(part)
        return [self.columns[part] if isinstance(part, str) else self._inner[part] for part in feature.inputs]

    def _target(self, label: str | None) -> np.ndarray:
        if label not in self._centered:
            self._centered[label] = self.outcome.centered(label)
        return self._centered[label]

    def statistic(self, feature: Feature) -> tuple[Groups, np.ndarray]:
        op, inputs = feature.op, self.inputs(feature)
        assert op.statistic
        groups = Groups.by(inputs[-op.keys :])
        with np.errstate(all="ignore"):
            return groups, finite(op.statistic(groups, self._target(feature.label) if op.uses_target else inputs[0]))

    def values(self, feature: Feature) -> Values:
        op, inputs = feature.op, self.inputs(feature)
        if op.uses_target:
            groups, outcome = Groups.by(inputs), self._target(feature.label)
            cells, known = self.outcome.folds * groups.size + groups.codes, ~np.isnan(outcome)
            sums, counts = (
                np.bincount(cells, w, FOLDS * groups.size).reshape(FOLDS, -1)
                for w in (np.where(known, outcome, 0), known)
            )
            # The other folds are added up. Taking the own fold from the total leaves its target in the last bits.
            others = 1 - np.eye(FOLDS)
            return finish(op, inputs, (others @ sums / (others @ counts + SMOOTHING)).ravel()[cells])
        if op.statistic:
            groups, statistic = self.statistic(feature)
            return finish(op, inputs, statistic[groups.codes])
        return finish(op, inputs, None)


def folds_of(keys: np.ndarray, count: int) -> np.ndarray:
    """Runs of neighbouring keys, so that a group, or a stretch of time, stays in one fold."""
    return ((pd.Series(keys).rank(method="min").to_numpy() - 1) * count // len(keys)).astype(np.int32)


def learner_for(table: Table, target: str, keys: np.ndarray) -> Learner:
    columns = {name: Values.of(table.rows[name]) for name in table.names}
    return Learner(columns, Outcome(columns.pop(target).series, folds_of(keys, FOLDS)))
