"""A detector on rows that belong together, beside its score on one half of the real ones against the other."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from tabstudio.report.evidence import Detector, as_matrices
from tabstudio.report.history_figures import Detection
from tabstudio.report.verdicts import FAIR
from tabstudio.report.versus import Versus
from tabstudio.table.table import Table

ROWS = 4_000  # of each side
ROUNDS = 40  # few and large, as a report trains two detectors for each tier


class Grouped(NamedTuple):
    """Rows, and for each the subject or the stretch of time that it must stay with."""

    rows: Table
    groups: np.ndarray

    def take(self, positions: np.ndarray) -> "Grouped":
        """The rows at these positions."""
        return Grouped(self.rows.take(positions), self.groups[positions])

    def shuffled(self, most: int) -> "Grouped":
        """At most so many rows, in no order."""
        return self.take(np.random.default_rng(0).permutation(len(self.rows))[:most])


def detect(of: str, real: Grouped, synthetic: Grouped) -> Detection:
    """`of` says what the rows stand for."""
    real, synthetic = real.shuffled(ROWS), synthetic.shuffled(ROWS)
    is_label = [column.is_label for column in real.rows.columns]
    truth, drawn = as_matrices([real.rows, synthetic.rows])
    detector = Detector(truth, drawn, (real.groups, synthetic.groups), is_label, ROUNDS)
    is_odd = pd.factorize(real.groups)[0] % 2 == 1
    reference = Detector(truth[is_odd], truth[~is_odd], (real.groups[is_odd], real.groups[~is_odd]), is_label, ROUNDS)
    giveaways = []
    if detector.auc > max(0.5, reference.auc) + FAIR:
        falls = detector.falls_when_shuffled()
        giveaways = [real.rows.names[place] for place in np.argsort(-falls)[:3] if falls[place] > 0.005]
    return Detection(of, Versus(detector.auc, reference.auc), giveaways)
