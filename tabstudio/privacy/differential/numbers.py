"""Measure a column of numbers or times: its frequent exact values, its step, and the ranges that the rest lie in."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabstudio.privacy.differential.curator import Curator
from tabstudio.privacy.differential.guarantee import EXACT_VALUES, STEPS
from tabstudio.privacy.differential.labels import SURE
from tabstudio.privacy.differential.ranges import LARGEST, Range, RangeSearch
from tabstudio.privacy.differential.variables import Part, Variable
from tabstudio.rules.steps import nearest_multiples

_FOR_EXACT_VALUES, _FOR_THE_STEP = 0.35, 0.07  # of a column's share


@dataclass(frozen=True)
class Scale:
    """What is public about some numbers: from their kind, and from the analyst's rules."""

    steps: tuple[float, ...]  # those that they may have, the coarsest first; 0 stands for none
    low: float = -LARGEST
    high: float = LARGEST
    origin: float = 0.0  # around which the search for them is finest; a multiple of every step


def measure_numbers(
    curator: Curator, values: pd.Series, name: str, part: Part, share: float, scale: Scale, rows: int
) -> Variable:
    """`rows` is the noisy number of them."""
    values = values.clip(scale.low, scale.high) + 0.0  # adding zero turns -0.0 into 0.0
    if len(scale.steps) == 1:
        values = pd.Series(nearest_multiples(values.to_numpy(float), scale.steps[0]))
    exact = curator.frequent(values, _FOR_EXACT_VALUES * share, EXACT_VALUES, name)
    others = values[~values.isin(exact.index)].to_numpy(float)
    step, left = scale.steps[0], 1 - _FOR_EXACT_VALUES
    if len(scale.steps) > 1:
        step = _measure_step(curator, others, exact.index.to_numpy(float), name, _FOR_THE_STEP * share, scale.steps)
        left -= _FOR_THE_STEP

    unit = step or 1.0
    low, high = (scale.low - scale.origin) / unit, (scale.high - scale.origin) / unit
    numbers = (others - scale.origin) / unit
    if step:
        numbers, low, high = numbers.round(), np.ceil(low - 1e-9), np.floor(high + 1e-9) + 1
    search = RangeSearch(curator, name, numbers, whole=bool(step))
    ranges = search.run(low, high, max(rows - exact.sum(), 0), left * share)

    cells = [(value, value, count) for value, count in exact.items()]
    for each in ranges:
        cells += _between_exact_values(each, exact.index.to_numpy(float), step, scale.origin)
    lows, highs, counts = ([float(cell[place]) for cell in sorted(cells)] for place in range(3))
    blanks = search.blanks.count if search.blanks.count > SURE * search.blanks.variance**0.5 else 0.0
    return Variable(name, part, counts, blanks, curator.noise(share / 2), lows=lows, highs=highs, step=step)


def _measure_step(
    curator: Curator, others: np.ndarray, exact: np.ndarray, name: str, share: float, steps: tuple[float, ...]
) -> float:
    """The finest that many numbers need. If none stands out, the one that the exact values need, up to 1."""
    counts, noise = curator.count(_coarsest_steps(others[~np.isnan(others)], steps), len(steps), share, STEPS, name)
    if (counts > SURE * noise).any():
        return steps[np.flatnonzero(counts > SURE * noise)[-1]]
    return min(steps[_coarsest_steps(exact, steps).max()], 1.0) if exact.any() else steps[-1]


def _coarsest_steps(numbers: np.ndarray, steps: tuple[float, ...]) -> np.ndarray:
    """For each number, the place of the first step that it is a multiple of, or else of the last."""
    places = np.full(len(numbers), len(steps) - 1)
    for place in reversed(range(len(steps) - 1)):
        places[np.isclose(nearest_multiples(numbers, steps[place]), numbers, rtol=1e-13, atol=0)] = place
    return places


def _between_exact_values(
    whole: Range, exact: np.ndarray, step: float, origin: float
) -> Iterator[tuple[float, float, float]]:
    """The lowest value, the highest and the count of each stretch of a range that the exact values leave."""
    if step:
        low, high = nearest_multiples(origin + step * np.array([whole.low, whole.high - 1]), step)
        inside = exact[(exact >= low) & (exact <= high)]
        before = nearest_multiples(step * (np.ceil(inside / step - 1e-6) - 1), step)
        after = nearest_multiples(step * (np.floor(inside / step + 1e-6) + 1), step)
    else:
        low, high = origin + whole.low, np.nextafter(origin + whole.high, -np.inf)
        inside = exact[(exact >= low) & (exact <= high)]
        before, after = np.nextafter(inside, -np.inf), np.nextafter(inside, np.inf)
    stretches = [(first, last) for first, last in zip([low, *after], [*before, high]) if first <= last]
    room = sum(last - first + step for first, last in stretches)
    if room > 0:
        yield from ((first, last, whole.count * (last - first + step) / room) for first, last in stretches)
