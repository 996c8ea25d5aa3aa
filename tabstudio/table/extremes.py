"""Numbers at the ends of what a float holds, and codes such as 1e39 that an export puts among ordinary ones."""

import numpy as np

FAR = 1e6  # a number is far out if it is larger than this, and this many times larger than most of its column
SQUARABLE = 1e100  # up to which the squares and products of many numbers add up without overflow


def is_far_out(numbers: np.ndarray) -> np.ndarray:
    """True for the numbers past a gap that no measurement would leave.

    >>> from tabstudio.table.extremes import is_far_out
    >>> is_far_out(np.array([3, 5, 1e39, 4, -1e12])).tolist()
    [False, False, True, False, True]
    """
    sizes = np.abs(numbers)
    if not (sizes > FAR).any():
        return np.zeros(len(numbers), bool)
    distinct = np.unique(sizes[sizes > 0])
    upper_half = distinct[(len(distinct) - 1) // 2 :]
    past_a_gap = upper_half[1:][upper_half[1:] / FAR > np.maximum(upper_half[:-1], 1)]
    return sizes >= past_a_gap.min(initial=np.inf)


def tamed(numbers: np.ndarray) -> np.ndarray:
    """With each number that is far out moved in to the end of the others, so that it does not swamp an average."""
    is_far = is_far_out(numbers)
    if not is_far.any():
        return numbers
    others = numbers[~is_far]
    return np.clip(numbers, np.nanmin(others), np.nanmax(others))


def unit_of(numbers: np.ndarray) -> float:
    """A power of two near the largest. Dividing by it is exact, and keeps sums and squares from overflowing."""
    largest = np.abs(numbers[np.isfinite(numbers)]).max(initial=0)
    return float(np.ldexp(1.0, np.frexp(largest)[1] - 1))


def mean_and_deviation(numbers: np.ndarray) -> tuple[float, float]:
    """The mean and the standard deviation of numbers of any size. There must be one, and no blank."""
    unit = unit_of(numbers)
    return float((numbers / unit).mean() * unit), float((numbers / unit).std() * unit)


def rounded(numbers: np.ndarray, places: int) -> np.ndarray:
    """To so many decimals. A number stays as it is where numpy's rounding would overflow."""
    with np.errstate(all="ignore"):
        nearest = numbers.round(places)
    return np.where(np.isfinite(nearest), nearest, numbers)
