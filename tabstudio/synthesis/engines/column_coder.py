"""One column's way in and out of the trees engine: its values as classes, and earlier columns as its predictors."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated, Self

import numpy as np
import pandas as pd
from pydantic import Discriminator

from tabstudio.synthesis.engines.class_tree import ClassTree
from tabstudio.synthesis.engines.predictors import Predictors
from tabstudio.synthesis.engines.scores import column_scores, normal_scores
from tabstudio.table.bins import Bins, coarse_classes
from tabstudio.table.bins.numbers import NumberBins
from tabstudio.table.columns import Column, from_numbers
from tabstudio.table.extremes import SQUARABLE, tamed
from tabstudio.table.kinds.base import as_numbers

COARSE_GROUPS = 12
MAX_TWINS = 4
MIN_GUIDE_ROWS, MAX_GUIDE_ROWS = 50, 10_000
REWEIGHTINGS = 6
MAX_NEAR_INPUTS = 2

# A guide is kept if its mean error is below this share of the column's mean distance from its median.
MAX_FIT_ERROR = 0.95
MAX_NEAR_INPUT_ERROR = 0.8


@dataclass(frozen=True)
class EncodedColumn:
    """A column's values, also in the forms that later columns are predicted from."""

    values: pd.Series
    codes: np.ndarray  # each row's bin
    numbers: np.ndarray  # zeros for labels
    coarse_classes: np.ndarray  # for each bin, and last for the blank, a wider group
    bins: Bins

    @cached_property
    def scores(self) -> np.ndarray:
        """As a mixture network reads it."""
        return column_scores(self.bins, self.codes, self.numbers)

    def take(self, rows: np.ndarray) -> "EncodedColumn":
        """The rows at these positions."""
        values = self.values.iloc[rows].reset_index(drop=True)
        return replace(self, values=values, codes=self.codes[rows], numbers=self.numbers[rows])


@dataclass
class PartialRows:
    """Rows of which the first columns, in the engine's order, are known so far."""

    count: int
    columns: list[EncodedColumn] = field(default_factory=list)

    def take(self, rows: np.ndarray) -> "PartialRows":
        """The rows at these positions."""
        return PartialRows(len(rows), [column.take(rows) for column in self.columns])

    def design_matrix(self, positions: list[int]) -> np.ndarray:
        """The numbers of these columns, with zeros for blanks, and then a column of ones."""
        numbers = [self.columns[position].numbers for position in positions]
        return np.nan_to_num(np.column_stack([*numbers, np.ones(self.count)])).clip(-SQUARABLE, SQUARABLE)


@dataclass(frozen=True)
class ColumnCoder:
    """A column's classes are its bins, then "a copy of" each of its `twins`, then the blank."""

    column: Column
    bins: Annotated[Bins, Discriminator("type")]
    inputs: list[int]  # the positions of the earlier columns that it is predicted from
    twins: list[int]  # those of `inputs` whose very value it often repeats, as an amount paid does an amount due
    guides: list[list[float]]  # linear estimates of its number: each a weight for every input, and then a constant
    class_tree: ClassTree  # over those classes

    @classmethod
    def fit(cls, column: Column, values: pd.Series, bins: Bins, inputs: list[int], earlier: PartialRows) -> Self:
        """Find the twins and the guides of an ordered column, and count the classes."""
        twins: list[int] = []
        guides: list[list[float]] = []
        if column.is_ordered:
            numbers = as_numbers(values)
            twins = _find_twins(bins, numbers, inputs, earlier)
            guides = fit_guides(numbers, earlier.design_matrix(inputs))
        coder = cls(column, bins, inputs, twins, guides, ClassTree([], 0))
        specials = len(twins) + (1 if bins.blanks else 0)
        counts = np.bincount(coder.classes(values, earlier), minlength=bins.size + specials)
        return replace(coder, class_tree=ClassTree(counts.tolist(), specials))

    def classes(self, values: pd.Series, earlier: PartialRows) -> np.ndarray:
        """Each value's class. One that repeats several twins is a copy of the first."""
        codes = self.bins.encode(values)
        blank_class = self.bins.size + len(self.twins)
        classes = np.where(codes == self.bins.size, blank_class, codes)
        for copy_class, twin in reversed(self._twins_by_class.items()):
            classes[_is_copy(self.bins, as_numbers(values), earlier.columns[twin].numbers)] = copy_class
        return classes

    def values(self, classes: np.ndarray, earlier: PartialRows, rng: np.random.Generator) -> pd.Series:
        """A value drawn from each class."""
        values = self.bins.draw(classes, self.column, rng)
        for copy_class, twin in self._twins_by_class.items():
            values = values.mask(classes == copy_class, from_numbers(earlier.columns[twin].numbers, self.column))
        return values

    def encode(self, values: pd.Series) -> EncodedColumn:
        """The values as an input of later columns. An unknown label counts as the first class."""
        codes = np.maximum(self.bins.encode(values), 0)
        numbers = as_numbers(values) if self.column.is_ordered else np.zeros(len(values))
        return EncodedColumn(values, codes, numbers, self._coarse_classes, self.bins)

    def predictors(self, earlier: PartialRows, with_scores: bool) -> Predictors:
        """What this column's class is predicted from."""

        def stacked(arrays: list[np.ndarray]) -> np.ndarray:
            return np.array(arrays, np.int32).reshape(len(arrays), earlier.count)

        inputs = [earlier.columns[position] for position in self.inputs]
        return Predictors(
            codes=stacked([column.codes for column in inputs]),
            coarse_codes=stacked([column.coarse_classes[column.codes] for column in inputs]),
            coarse_sizes=[int(column.coarse_classes[-1]) + 1 for column in inputs],
            estimates=stacked(self._estimated_classes(earlier)),
            scores=self._scores(earlier) if with_scores else None,
        )

    def _scores(self, earlier: PartialRows) -> np.ndarray:
        """Of the inputs, and of the first guide's estimate."""
        assert isinstance(self.bins, NumberBins)
        guided = [normal_scores(self.bins, earlier.design_matrix(self.inputs) @ weights) for weights in self.guides[:1]]
        return np.column_stack([*(earlier.columns[position].scores for position in self.inputs), *guided]).astype(
            np.float32
        )

    def _estimated_classes(self, earlier: PartialRows) -> list[np.ndarray]:
        """By each of the guides."""
        if not self.guides:
            return []
        assert isinstance(self.bins, NumberBins)
        matrix = earlier.design_matrix(self.inputs)
        return [self.bins.classes(matrix @ weights) for weights in self.guides]

    @property
    def _twins_by_class(self) -> dict[int, int]:
        return dict(enumerate(self.twins, start=self.bins.size))

    @cached_property
    def _coarse_classes(self) -> np.ndarray:
        return coarse_classes(self.bins, COARSE_GROUPS)


def _is_copy(bins: Bins, numbers: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Equal to the other column, in a value that has no bin of its own."""
    assert isinstance(bins, NumberBins)
    is_range = np.append(bins.lows < bins.highs, False)  # for each bin, and last for the blank
    return (numbers == other) & is_range[bins.classes(numbers)]


def _find_twins(bins: Bins, numbers: np.ndarray, inputs: list[int], earlier: PartialRows) -> list[int]:
    """The inputs that the column equals clearly more often than two values share a bin."""
    min_share = 0.02 + 2 / bins.size
    shares = {position: _is_copy(bins, numbers, earlier.columns[position].numbers).mean() for position in inputs}
    return [position for position, share in shares.items() if share > min_share][:MAX_TWINS]


def fit_guides(numbers: np.ndarray, design_matrix: np.ndarray) -> list[list[float]]:
    """A robust linear fit, and the inputs that lie closest to the column. Trees cannot follow a diagonal alone."""
    known = np.flatnonzero(~np.isnan(numbers))[:MAX_GUIDE_ROWS]
    if len(known) < MIN_GUIDE_ROWS or not design_matrix[known, :-1].any():
        return []
    numbers = tamed(numbers[known]).clip(-SQUARABLE, SQUARABLE)
    design_matrix = np.column_stack([tamed(column) for column in design_matrix[known].T])
    inputs = design_matrix[:, :-1]
    spread = np.abs(numbers - np.median(numbers)).mean()

    guides = []
    coefficients = _least_absolute_deviations(design_matrix, numbers, spread)
    if np.abs(numbers - design_matrix @ coefficients).mean() < MAX_FIT_ERROR * spread:
        guides.append(coefficients.tolist())
    distances = np.abs(numbers[:, None] - inputs).mean(0)
    for near_input in np.argsort(distances)[:MAX_NEAR_INPUTS]:
        if distances[near_input] < MAX_NEAR_INPUT_ERROR * spread:
            guides.append(np.eye(design_matrix.shape[1])[near_input].tolist())
    return guides


def _least_absolute_deviations(design_matrix: np.ndarray, numbers: np.ndarray, spread: float) -> np.ndarray:
    """The coefficients, by iteratively reweighted least squares."""
    scales = np.abs(design_matrix).mean(0) + 1e-12
    scaled = design_matrix / scales
    row_weights = np.ones(len(numbers))
    for _ in range(REWEIGHTINGS):
        weighted = scaled.T * row_weights
        coefficients = np.linalg.lstsq(weighted @ scaled, weighted @ numbers, rcond=1e-12)[0] / scales
        errors = np.abs(numbers - design_matrix @ coefficients)
        row_weights = 1 / np.maximum(errors, 1e-3 * spread + 1e-12)
    return coefficients
