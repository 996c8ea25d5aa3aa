"""What someone who has the synthetic table can learn about the rows that it was made from."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from tabstudio.report.sides import Sides
from tabstudio.report.versus import Attack, Attribute, Estimate, Membership, Versus
from tabstudio.table.geometry import column_axes, distances_between, smooth_ranks
from tabstudio.table.table import Table

SUSPECTS = 3_000  # real rows of each side
FALSE_ALARMS = 0.01
UNUSUAL_SHARE, FEWEST_UNUSUAL = 0.1, 100
NEIGHBOURS = 3  # real ones, whose distance says how unusual a row is
ALIKE = 0.02  # rows this near each other are not told apart; two labels are 1 apart
NEAR_COPY = 3  # times nearer, against its real neighbours, than any held-out row has a synthetic one
CLOSE_RANKS = 0.05  # for the guess of a number to count as right
NEAREST_SHARE = 0.05
RESAMPLES = 200


class Suspects:
    """Real rows that an attacker asks about: training rows first, then held-out ones."""

    def __init__(self, tables: Sides[Table], subjects: Sides[np.ndarray]) -> None:
        train, held_out = (table.take(slice(SUSPECTS)) for table in (tables.train, tables.held_out))
        self.real, self.synthetic = Table.concat([train, held_out]), tables.synthetic
        self.is_member = np.arange(len(self.real)) < len(train)
        self.subjects = pd.factorize(np.append(subjects.train[:SUSPECTS], subjects.held_out[:SUSPECTS]))[0]
        both = Table.concat([self.real, self.synthetic])
        self._axes = {name: column_axes(both, name, len(self.real)) for name in both.names}

    def _points(self, without: str | None = None) -> list[np.ndarray]:
        """Of the real rows, and of the synthetic ones."""
        points = np.hstack([axes for name, axes in self._axes.items() if name != without]).astype(np.float32)
        return np.split(points, [len(self.real)])

    def membership(self) -> Membership:
        """A row is suspected by how much nearer it is to a synthetic row than to other subjects' real rows.

        Distance alone would suspect every ordinary row, as those have near neighbours in any table.
        """
        real, synthetic = self._points()
        nearest = _nearest(real, synthetic)
        to_synthetic = np.linalg.norm(real - synthetic[nearest], axis=1)
        to_real = np.concatenate(
            [self._to_others(rows, distances) for rows, distances in distances_between(real, real)]
        )
        scores = np.log(to_real + ALIKE) - np.log(to_synthetic + ALIKE)
        unusual_count = min(len(real) // 2, max(FEWEST_UNUSUAL, int(UNUSUAL_SHARE * len(real))))
        unusual = np.argsort(-to_real, kind="stable")[:unusual_count]
        is_near_copy = scores > scores[~self.is_member].max() + np.log(NEAR_COPY)
        return Membership(
            self._attack(scores, np.arange(len(real))),
            self._attack(scores, unusual),
            len(np.unique(self.subjects[is_near_copy])),
            max(self._axes, key=lambda name: self._giveaway(name, nearest)),
        )

    def nearness(self) -> tuple[Versus, float]:
        """The share of rows that lie by one training subject, as only a twentieth of unseen rows do, and its error.

        The distance to the nearest is taken against that to the next subject, so that ordinary rows are not suspected.
        """
        real, synthetic = self._points()
        members, subjects = real[self.is_member], self.subjects[self.is_member]

        def ratios(points: np.ndarray) -> np.ndarray:
            found = []
            for _, distances in distances_between(points, members):
                is_nearest = subjects[distances.argmin(1), None] == subjects
                to_next = np.where(is_nearest, len(self._axes), distances).min(1)
                found.append((distances.min(1) + ALIKE) / (to_next + ALIKE))
            return np.concatenate(found)

        drawn, unseen = ratios(synthetic[:SUSPECTS]), ratios(real[~self.is_member])
        limit = np.quantile(unseen, NEAREST_SHARE, method="higher")
        share = float((unseen <= limit).mean())
        counts = np.array([len(drawn), len(np.unique(self.subjects[~self.is_member]))])
        return Versus(float((drawn <= limit).mean()), share), float((share * (1 - share) * (1 / counts).sum()) ** 0.5)

    def _giveaway(self, name: str, nearest: np.ndarray) -> float:
        """How much better the nearest synthetic row matches a training row in this column than an unseen one."""
        real, synthetic = np.split(self._axes[name], [len(self.real)])
        squares = ((real - synthetic[nearest]) ** 2).sum(1)
        return float(squares[~self.is_member].mean() - squares[self.is_member].mean())

    def _to_others(self, rows: slice, distances: np.ndarray) -> np.ndarray:
        distances[self.subjects[rows, None] == self.subjects] = np.inf
        nearest = np.partition(distances, NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
        return np.minimum(nearest, len(self._axes)).mean(1)

    def _attack(self, scores: np.ndarray, rows: np.ndarray) -> Attack:
        ranks = np.unique_inverse(-scores[rows].round(4)).inverse_indices  # the most suspected first
        is_member = self.is_member[rows]

        def shares(weights: np.ndarray, unseen: float = 0) -> tuple[np.ndarray, np.ndarray]:
            members, others = (np.bincount(ranks, weights[rows] * side) for side in (is_member, ~is_member))
            others[0] += unseen
            return members / max(members.sum(), 1e-9), others / max(others.sum(), 1e-9)

        def auc(weights: np.ndarray, unseen: float) -> float:
            members, others = shares(weights)
            return float((others * (members.cumsum() - members / 2)).sum()) if members.any() and others.any() else 0.5

        def hits(weights: np.ndarray, unseen: float) -> float:
            members, others = shares(weights, unseen)
            return float(members[others.cumsum() <= FALSE_ALARMS].sum())

        return Attack(self._estimate(auc), self._estimate(hits))

    def attribute(self, name: str) -> Attribute:
        """The attacker knows a row's other cells, and takes this one from the nearest synthetic row."""
        real, synthetic = self._points(without=name)
        nearest = _nearest(real, synthetic)
        truth, guess = self.real.values(name), self.synthetic.values(name).iloc[nearest].reset_index(drop=True)
        if self.real.column(name).is_ordered:
            is_right = np.abs(smooth_ranks(truth, truth) - smooth_ranks(guess, truth)) <= CLOSE_RANKS
        else:
            is_right = (truth == guess).to_numpy(bool)
        is_right = is_right | (truth.isna() & guess.isna()).to_numpy()

        def rates(weights: np.ndarray) -> list[float]:
            sides = (self.is_member, ~self.is_member)
            return [float(np.average(is_right[side], weights=weights[side])) for side in sides]

        advantage = self._estimate(lambda weights, _: -np.diff(rates(weights))[0])
        of_training, of_held_out = rates(np.ones(len(real)))
        return Attribute(name, of_training, of_held_out, advantage)

    def _estimate(self, figure: Callable[[np.ndarray, float], float]) -> Estimate:
        """With a 95% interval, by a Bayesian bootstrap of the subjects.

        `figure` takes each row's weight, and that of one more held-out subject who is suspected most of all. Without
        that one, a few dozen held-out rows would seem to settle where 1% of false alarms lies.
        """
        rng = np.random.default_rng(0)
        value = figure(np.ones(len(self.subjects)), 0)
        weights = (rng.exponential(size=self.subjects.max() + 2) for _ in range(RESAMPLES))
        low, high = np.quantile([figure(each[self.subjects], each[-1]) for each in weights], [0.025, 0.975])
        return Estimate(float(value), float(min(low, value)), float(max(high, value)))


def _nearest(points: np.ndarray, among: np.ndarray) -> np.ndarray:
    return np.concatenate([distances.argmin(1) for _, distances in distances_between(points, among)])
