"""How a budget is shared out. That follows from what is public, and from the noisy number of rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tabstudio.privacy.differential.columns import Piece
from tabstudio.privacy.differential.curator import Curator
from tabstudio.privacy.differential.guarantee import Guarantee
from tabstudio.privacy.differential.labels import TO_FIND
from tabstudio.synthesis.private.declarations import Declarations

FOR_ENTITIES, FOR_THE_COUNT = 0.05, 0.01
_FOR_COLUMNS = 0.35, 0.7  # the least and the most of what those leave; the smaller the table, the more
_WEIGHTS = {"label": 1.0, "shape": 0.3, "number": 1.3, "day": 1.3, "clock": 1.0, "gap": 1.3}  # of a variable
_WEIGHT_OF_KNOWN_LABELS = 0.4  # those of a flag, or declared ones
_AMPLE, _ENOUGH = 0.01, 0.03  # shares of the rows that a label needs in order to be kept
_EPSILONS = (0.1, 0.2, 0.3, 0.5, 1, 1.5, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 50, 100)


@dataclass(frozen=True)
class Allocation:
    """What the columns do not get goes to the marginals."""

    shares: list[float]  # of each variable
    rounds: int  # each of which measures a marginal
    classes: int  # of a column of numbers, about
    rarest_label: int  # the rows that one needs
    serving_epsilon: float | None

    @classmethod
    def of(cls, curator: Curator, declared: Declarations, rows: int) -> Self:
        """The farther the rows stand above the noise, the more marginals are measured, and the finer."""
        weights = np.array([_weight(piece, declared) for piece in declared.pieces])
        left = 1 - FOR_THE_COUNT - (FOR_ENTITIES if declared.entity else 0)
        least, most = _FOR_COLUMNS if len(weights) > 1 else (1.0, 1.0)
        to_find = TO_FIND * left / weights.sum()  # a column's labels, if the columns had all that is left
        for_columns = float(np.clip(least * curator.threshold(least * to_find) / (_AMPLE * rows), least, most))
        rounds, classes = 0, 1
        if for_columns < 1:
            signal = rows / curator.noise(left * (1 - for_columns))
            rounds = int(np.clip(signal**0.5 / 2.5, 1, 3 * len(weights)))
            classes = int(np.clip((signal / rounds**0.5 / 4) ** 0.5, 3, 24))
        rarest, serving = curator.threshold(for_columns * to_find), None
        if rarest > _ENOUGH * rows:
            serving = _serving_epsilon(declared, curator.subject_rows, most * to_find, rows)
        return cls((for_columns * left * weights / weights.sum()).tolist(), rounds, classes, rarest, serving)

    def guarantee(self, curator: Curator, declared: Declarations, rows: int, times_as_many: float) -> Guarantee:
        """`rows` were counted, and the table has `times_as_many`."""
        epsilon, delta = declared.settings.budget
        return Guarantee(
            epsilon=epsilon,
            delta=delta,
            entity=declared.entity.name if declared.entity else None,
            entity_rows=curator.subject_rows,
            rows=round(rows * times_as_many),
            rarest_label=round(self.rarest_label * times_as_many),
            serving_epsilon=self.serving_epsilon,
            uses=curator.uses,
        )


def curator_for(declared: Declarations, epsilon: float | None = None) -> Curator:
    """With the analyst's budget, or with another epsilon."""
    chosen, delta = declared.settings.budget
    return Curator(epsilon or chosen, delta, len(declared.pieces))


def forecast(declared: Declarations, rows: int, subjects: int) -> Guarantee:
    """What a fit would come to with one row of each subject. The sizes are real, so this is for the table's owner."""
    curator = curator_for(declared)
    return Allocation.of(curator, declared, subjects).guarantee(curator, declared, subjects, rows / subjects)


def _weight(piece: Piece, declared: Declarations) -> float:
    are_known = piece.column.kind == "yes/no" or declared.labels(piece.column.name) is not None
    return _WEIGHT_OF_KNOWN_LABELS if are_known and piece.part == "label" else _WEIGHTS[piece.part]


def _serving_epsilon(declared: Declarations, subject_rows: int, share: float, rows: int) -> float:
    """The lowest at which a label of a few percent of the rows is kept, with room for the noise on their number."""
    for epsilon in (epsilon for epsilon in _EPSILONS if epsilon > declared.settings.budget[0]):
        curator = curator_for(declared, epsilon)
        curator.subject_rows = subject_rows
        if curator.threshold(share) <= 0.8 * _ENOUGH * rows:
            return float(epsilon)
    return np.inf
