"""The rows of a search: those it selects on, those it never sees until the end, and the base model's scores."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple

import lightgbm
import numpy as np
import pandas as pd

from tabstudio.cluster.one_core_each import side_by_side
from tabstudio.errors import InputError
from tabstudio.features.base import InputType
from tabstudio.features.expansion import input_types_of
from tabstudio.features.formulas import Feature, Operand, Timeline
from tabstudio.features.history import History, candidates, columns_in, timeline_of
from tabstudio.features.problem import Matrix, Problem
from tabstudio.features.recipe import Recipe
from tabstudio.features.settings import Searching
from tabstudio.features.training_set import TrainingSet, folds_of
from tabstudio.features.values import Values
from tabstudio.table.splits import held_out, split_keys
from tabstudio.table.table import Table
from tabstudio.table.targets import as_target

MIN_ROWS = 10
MIN_SPLIT_KEYS = 4
HELD_OUT_SHARE = 0.2
TRAINING_SHARE = 0.8  # of the rows that are not held out
MIN_SEEN_SHARE = 0.1  # of validation rows whose value training has, for a column to be worth grouping by
STRETCHES_A_FOLD = 12  # of time
BASE_MODEL_FOLDS = 3
MAX_LOOKING_BACK = 1_000  # candidates, whose values are all held in memory
WEAK_TREES, WEAK_SHARE = 8, 0.25  # the weak base model has this many trees or this share of them, whichever is less


@dataclass(frozen=True)
class BaseModel:
    """LightGBM on the original columns alone, as out-of-fold scores of the selection rows."""

    strong: np.ndarray
    weak: np.ndarray  # the same trees, stopped early
    importance: np.ndarray  # each original column's share of the gain


class _Split(NamedTuple):
    positions: np.ndarray  # of the training rows, then the validation rows, then the held-out rows
    keys: np.ndarray  # of the training and validation rows
    is_validation: np.ndarray  # likewise
    held_out_keys: np.ndarray


def _split(table: Table, settings: Searching) -> _Split:
    is_held_out = held_out(table, settings.split, settings.by, HELD_OUT_SHARE, settings.seed)
    all_keys = split_keys(table, settings.split, settings.by, settings.seed)
    keys = all_keys[~is_held_out]
    if len(np.unique(keys)) < MIN_SPLIT_KEYS:
        raise InputError(f'"{settings.by}" has too few different values to split the rows by. Choose another.')
    is_validation = (keys >= np.quantile(keys, TRAINING_SHARE, method="higher")) & (keys > keys.min())
    order = np.argsort(is_validation, kind="stable")
    positions = np.concatenate([np.flatnonzero(~is_held_out)[order], np.flatnonzero(is_held_out)])
    return _Split(positions, keys[order], is_validation[order], all_keys[is_held_out])


class SearchRows:
    """A shuffled sample of the rows that have a target, in three parts that follow one another.

    Training rows fit the trees, and validation rows stop the boosting. Together they are the selection rows, on which
    candidates are scored. The held-out rows confirm the choice.
    """

    def __init__(self, table: Table, target: str, settings: Searching, history: History | None = None) -> None:
        self.settings = settings
        as_read = table
        table, target_column = as_target(table, target, settings.task)
        self.target = target_column.name
        labelled = np.flatnonzero(table.recorded(self.target))
        self.labelled_count = len(labelled)
        if len(labelled) < MIN_ROWS:
            raise InputError(
                f'A search needs {MIN_ROWS} rows with a value in "{target}", and there are {len(labelled)}.'
            )

        # Not the split's own shuffle, which would undo this one and hold out the last rows of the file.
        sample = np.random.default_rng([settings.seed, 1]).permutation(labelled)[: settings.max_rows]
        order, self._keys, self.is_validation, self.held_out_keys = _split(table.take(sample), settings)
        self.table = table.take(sample[order])
        self.selection_size = len(self._keys)
        self._training_size = int((~self.is_validation).sum())

        columns = {name: Values.of(self.table.rows[name]) for name in self.table.included().names}
        target_values = columns.pop(self.target)
        self.problem = Problem.of(target_values, self.target, settings.seed)
        self.truth, self.held_out_truth = np.split(self.problem.truth(target_values), [self.selection_size])

        self.input_types = self._input_types(columns)
        if not self.input_types:
            raise InputError(f'There is no column besides "{target}" to make features from.')
        self._columns = {name: columns[name] for name in self.input_types}

        self.of_earlier_rows: list[Feature] = []  # the candidates that look back
        self._earlier: dict[Feature, Values] = {}
        self.timeline = timeline_of(table, self.target, settings)
        if self.timeline:
            self._look_back(self.timeline, as_read.take(sample[order]), history or History.of(as_read))

    def _look_back(self, timeline: Timeline, rows: Table, history: History) -> None:
        """Features of earlier rows come from the whole history, and not from the sample or from one part of it."""
        names = [*([self.target] if self.settings.earlier_targets else []), *self.originals, timeline.time]
        columns = [rows.column(name) for name in dict.fromkeys(names)]
        self.of_earlier_rows = list(islice(candidates(timeline, rows.select(columns), self.target), MAX_LOOKING_BACK))
        self._earlier = history.values(self.of_earlier_rows, columns_in(rows))
        if not (self._earlier[Feature("count so far", (), over=timeline)].numbers > 0).any():
            raise InputError(
                f'No row has an earlier row{timeline.whose}, by "{timeline.time}". Choose another entity or time '
                "(--entity, --time), or search without earlier rows."
            )

    def _input_types(self, columns: dict[str, Values]) -> dict[str, set[InputType]]:
        """For each column that features can be made from, what operators may take it for."""
        usable = {}
        for name, values in columns.items():
            input_types = input_types_of(self.table.column(name), values)
            if not input_types or len(values.distinct) < 2:
                continue
            # Later rows have new days, and other groups new ids, so a statistic of those would be blank for them.
            if self.settings.split != "random" and self._seen_share(values) < MIN_SEEN_SHARE:
                input_types -= {"any", "label"}
            usable[name] = input_types
        return usable

    def _seen_share(self, values: Values) -> float:
        """The share of validation rows whose value occurs in a training row."""
        training, validation = np.split(values.codes[: self.selection_size], [self._training_size])
        return np.isin(validation, training).mean()

    @cached_property
    def originals(self) -> list[str]:
        """The columns that every model is given. Identifiers are among them only if there is nothing else."""
        names = [name for name in self._columns if not self.table.column(name).type.is_identifier]
        return names or list(self._columns)

    @cached_property
    def selection(self) -> TrainingSet:
        """The selection rows, for computing candidates."""
        usable = self.table.select(map(self.table.column, [*self._columns, self.target]))
        earlier = {step: values.head(self.selection_size) for step, values in self._earlier.items()}
        return TrainingSet.of(usable.take(slice(self.selection_size)), self.target, self._keys, earlier)

    def folds(self, count: int) -> np.ndarray:
        """Each selection row's fold."""
        # Stretches of time take turns, or a trend would set the folds apart and make every candidate look harmful.
        stretches = STRETCHES_A_FOLD if self.settings.split == "time" else 1
        return folds_of(self._keys, stretches * count) % count

    @cached_property
    def base_model(self) -> BaseModel:
        """What a new feature has to improve on."""
        problem = self.problem
        matrix = self.matrix().rows(slice(self.selection_size))
        strong = self.constant_scores()
        weak = self.constant_scores()
        importance = np.zeros(len(self.originals))
        folds = self.folds(BASE_MODEL_FOLDS)
        left_out = [in_fold for fold in range(BASE_MODEL_FOLDS) if 0 < (in_fold := folds == fold).mean() < 1]
        fits = side_by_side(partial(problem.fit, matrix, self.truth, learning_rate=0.15), left_out)
        for in_fold, trees in zip(left_out, list(fits)):
            weak_share = min(WEAK_SHARE, WEAK_TREES / trees.best_iteration)
            strong[in_fold] = problem.predict(trees, matrix.cells[in_fold])
            weak[in_fold] = problem.predict(trees, matrix.cells[in_fold], weak_share)
            importance += trees.feature_importance("gain")
        return BaseModel(strong, weak, importance / (importance.sum() or 1))

    def constant_scores(self) -> np.ndarray:
        """A constant guess for each selection row."""
        return np.repeat(self.problem.constant_guess(self.truth), self.selection_size, 0)

    def compute(self, features: Sequence[Feature]) -> dict[Feature, Values]:
        """The features on every row: learned on the training rows, and applied to the others as to new rows."""
        training = self.selection.head(self._training_size)
        recipe = Recipe.learn(features, training, self.table.columns, self.target)
        given: list[tuple[Operand, Values]] = [*self._columns.items(), *self._earlier.items()]
        other_rows = {operand: Values.of(values.series[self._training_size :]) for operand, values in given}
        applied = recipe.compute(other_rows)
        return {
            feature: Values(pd.concat([training.values(feature).series, applied[name].series], ignore_index=True))
            for name, feature in recipe.features.items()
        }

    def matrix(self, added: Iterable[Values] = ()) -> Matrix:
        """Every row of the original columns, and after them of the `added` features."""
        return Matrix.of([*(self._columns[name] for name in self.originals), *added])

    def fit(self, matrix: Matrix, **parameters: float) -> lightgbm.Booster:
        """Boost on the selection rows of `matrix`."""
        selection = matrix.rows(slice(self.selection_size))
        return self.problem.fit(selection, self.truth, self.is_validation, **parameters)

    def held_out_losses(self, trees: lightgbm.Booster, matrix: Matrix) -> np.ndarray:
        """The loss of `trees` in each held-out row of `matrix`."""
        scores = self.problem.predict(trees, matrix.cells[self.selection_size :])
        return self.problem.losses(self.held_out_truth, scores)

    def constant_guess_losses(self) -> np.ndarray:
        """The loss of a constant guess in each held-out row."""
        return self.problem.losses(self.held_out_truth, self.problem.constant_guess(self.truth))
