"""Candidates that encode the target on a grid over two numbers, as prices vary over a map.

Trees need many splits to cut such cells, and exact pairs of values seldom repeat.
"""

from dataclasses import replace
from itertools import combinations

import numpy as np

from tabstudio.features.expansion import FEW_VALUES
from tabstudio.features.formulas import Feature
from tabstudio.features.operators import BAND
from tabstudio.features.reduction import Scorer, binned
from tabstudio.features.training_set import TrainingSet
from tabstudio.features.values import Values

MAX_NUMBERS = 10  # whose pairs are tried
MIN_SPREAD, MAX_SPREAD = 1e-6, 1e12  # between which a width can be written out
FINENESSES = 8, 16, 32, 64, 128  # about how many bands the middle half of a number's values lie in


def grid_candidates(
    training: TrainingSet, numbers: list[str], encoded_classes: list[str | None], scorer: Scorer
) -> list[Feature]:
    """Of each pair of `numbers`, which has the most promising first, the grids that explain some of the model's errors.

    One that explains none only imitates the target, and would take the credit from useful features.
    """
    spreads = {name: _spread(training.columns[name]) for name in numbers}
    usable = [name for name in numbers if len(training.columns[name].distinct) > FEW_VALUES]
    usable = [name for name in usable if MIN_SPREAD < spreads[name] < MAX_SPREAD][:MAX_NUMBERS]

    def explains_errors(grid: Feature) -> bool:
        cells = binned(training, Feature("combination", grid.inputs))
        return scorer.gains(cells)[0] > scorer.gain_by_chance

    grids = (
        Feature("pair target mean", tuple(_band(name, spreads[name] / fineness) for name in pair))
        for pair in combinations(usable, 2)
        for fineness in FINENESSES
    )
    return [replace(grid, label=label) for grid in filter(explains_errors, grids) for label in encoded_classes]


def _spread(values: Values) -> float:
    low, high = values.series.quantile([0.25, 0.75])
    return high - low


def _band(name: str, width: float) -> Feature:
    """By a power of two, every database divides exactly, and so agrees on a value at the edge of a band."""
    return Feature(BAND, (name,), width=2.0 ** round(np.log2(width)))
