"""The only way from real rows to a released figure. OpenDP draws the noise, and says what it costs."""

import bisect
import functools
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from opendp import combinators, domains, measurements, measures, metrics, mod

from tabstudio.privacy.differential.guarantee import Use

mod.enable_features("contrib")

_ROUNDING = 1e-6  # of the budget is left unspent, so that its shares never add up to more than the whole
_COUNTS = domains.vector_domain(domains.atom_domain(T="i64"))


class OverspentError(RuntimeError):
    """A fault of this program, which stops the fit before the question is answered."""


class Noisy(NamedTuple):
    """Counts, and the standard deviation of the noise on each."""

    counts: np.ndarray
    noise: float


class Curator:
    """Answers questions about one table until its budget is spent.

    The budget is held as rho of zero-concentrated differential privacy, and each question takes a `share` of it. Half
    of delta pays for turning rho into epsilon, and half for the thresholds of `frequent`.

    Whatever is passed in must have one entry for each row, which depends on nothing but that row and on answers that
    were given before. A subject then changes at most `subject_rows` entries, which is what the noise is scaled to.
    """

    def __init__(self, epsilon: float, delta: float, thresholds: int) -> None:
        """`thresholds` is how often `frequent` may be asked."""
        self.subject_rows = 1
        self.uses: list[Use] = []
        self._rho, self._threshold_delta = rho_for(epsilon, delta / 2), delta / 2 / thresholds * (1 - _ROUNDING)
        self._budget, self._spent = np.array([self._rho, delta / 2]), np.zeros(2)

    @property
    def left(self) -> float:
        """The share of the budget that is not spent."""
        return 1 - sum(use.share for use in self.uses)

    def noise(self, share: float) -> float:
        """The standard deviation that this share buys."""
        return self.subject_rows / (2 * self._rho * share * (1 - _ROUNDING)) ** 0.5

    def threshold(self, share: float) -> int:
        """The noisy count that a value must exceed for `frequent` to name it."""
        return _threshold(self.noise(share), self.subject_rows, self._threshold_delta) + self.subject_rows

    def count(self, cells: np.ndarray, size: int, share: float, purpose: str, *columns: str) -> Noisy:
        """How many rows are in each of `size` cells. A row of cell -1 is in none."""
        noise = self.noise(share)
        gaussian = combinators.make_approximate(_gaussian(noise))
        counts = np.bincount(cells[cells >= 0], minlength=size).astype(np.int64)
        assert len(counts) == size
        answer = self._answer(gaussian, counts, float(self.subject_rows), Use(purpose, columns, share, noise))
        return Noisy(np.array(answer, float), noise)

    def frequent(self, values: pd.Series, share: float, purpose: str, *columns: str) -> pd.Series:
        """The values that many rows hold, in their own order, with their noisy counts."""
        rows, noise = self.subject_rows, self.noise(share)
        # Without one subject's worth of rows, a value that is one subject's alone has no chance at all.
        counts = values.value_counts() - rows
        counts = counts[counts > 0]
        threshold = self.threshold(share) - rows
        by_place = dict(enumerate(counts.tolist()))
        distance = rows, float(rows), float(rows)
        answer = self._answer(_thresholded(noise, threshold), by_place, distance, Use(purpose, columns, share, noise))
        # OpenDP lets a count through that equals the threshold, but its delta is the chance of exceeding it.
        places = [place for place, count in answer.items() if count > threshold]
        return pd.Series([answer[place] + rows for place in places], counts.index[places], float).sort_index()

    def choose(self, scores: np.ndarray, share: float, purpose: str) -> int:
        """The place of a high score, by the exponential mechanism. No row may change a score by more than 1."""
        scale = self.noise(share)
        zcdp = measures.zero_concentrated_divergence()
        noisy_max = measurements.make_noisy_max(_COUNTS, metrics.linf_distance(T="i64"), zcdp, scale)
        use = Use(purpose, (), share, scale)
        return self._answer(combinators.make_approximate(noisy_max), scores.astype(np.int64), self.subject_rows, use)

    def _answer(self, measurement: mod.Measurement, exact: Any, sensitivity: Any, use: Use) -> Any:
        """What it costs is OpenDP's word. Costs add up, also where a question is chosen by earlier answers."""
        spent = self._spent + measurement.map(sensitivity)
        if not (spent <= self._budget).all():
            raise OverspentError(f"{use.purpose} would bring rho and delta to {spent}, of {self._budget}.")
        self._spent = spent
        self.uses.append(use)
        return measurement(exact)


@functools.cache
def rho_for(epsilon: float, delta: float) -> float:
    """The most that OpenDP converts to no more than `epsilon` and `delta`."""

    def is_within(noise: float) -> bool:
        return combinators.make_zCDP_to_approxDP(_gaussian(noise)).map(1.0).epsilon(delta) <= epsilon

    return _gaussian(mod.binary_search(is_within, (0.01, 1e5))).map(1.0)


def _gaussian(noise: float) -> mod.Measurement:
    return measurements.make_gaussian(_COUNTS, metrics.l2_distance(T="f64"), noise)


def _thresholded(noise: float, threshold: int) -> mod.Measurement:
    counts = domains.map_domain(domains.atom_domain(T="i64"), domains.atom_domain(T="i64"))
    distance = metrics.l02inf_distance(metrics.absolute_distance(T="f64"))
    return measurements.make_gaussian_threshold(counts, distance, noise, threshold)


@functools.cache
def _threshold(noise: float, rows: int, delta: float) -> int:
    """The lowest at which the values that one subject adds get through with a chance of at most `delta`."""

    def is_within(threshold: int) -> bool:
        return _thresholded(noise, threshold).map((rows, float(rows), float(rows)))[1] <= delta

    return bisect.bisect_left(range(rows + 2 + int(12 * noise)), True, lo=rows, key=is_within)
