"""What flagging the rows from some chance on would find, and what it would cost."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tabstudio.explaining.outcome import Outcome, short
from tabstudio.explaining.settings import EVEN_ODDS, Deciding

_POINTS_OF_GAINS = 100


@dataclass(frozen=True)
class Flagging:
    """The rows of known outcome that a threshold flags. A figure with nothing to divide by is None."""

    label: str
    threshold: float
    rows: int
    positives: int  # the rows that have the label
    flagged: int
    hits: int  # those of them that are flagged
    precision: float | None
    recall: float | None
    lift: float | None

    @property
    def sentence(self) -> str:
        """The figures in words."""
        if self.precision is None:
            return f"A threshold of {self.threshold:.1%} flags none of the {self.rows:,} rows."
        flags = (
            f"A threshold of {self.threshold:.1%} flags {self.flagged:,} of {self.rows:,} rows "
            f"({self.flagged / self.rows:.0%}). Of those, {self.precision:.0%} are really “{self.label}” (precision)"
        )
        if self.recall is None:
            return f"{flags}."
        return (
            f"{flags}, {self.lift:.1f} times the share among all rows (lift). They are {self.recall:.0%} of all that "
            f"are “{self.label}” (recall)."
        )

    def cost_sentence(self, false_alarm: float, miss: float) -> str:
        """Beside what doing without the model would cost."""
        cost = false_alarm * (self.flagged - self.hits) + miss * (self.positives - self.hits)
        return (
            f"On these rows the mistakes cost {short(cost)}, against {short(miss * self.positives)} for flagging none "
            f"and {short(false_alarm * (self.rows - self.positives))} for flagging all."
        )


@dataclass(frozen=True)
class Ranking:
    """Rows of known outcome, the highest chance first."""

    label: str
    chances: np.ndarray
    is_positive: np.ndarray

    @classmethod
    def of(cls, truth: pd.Series, predicted: pd.DataFrame, outcome: Outcome) -> Self:
        """By the chance of the outcome's label."""
        outcome.require_chance()
        chances = outcome.values(predicted)
        order = np.argsort(-chances, kind="stable")
        return cls(str(outcome.label), chances[order], (truth == outcome.label).to_numpy(bool)[order])

    def flagging(self, deciding: Deciding) -> Flagging:
        """At even odds, unless a threshold or costs were chosen."""
        threshold = EVEN_ODDS if deciding.cutoff is None else deciding.cutoff
        rows, positives = len(self.chances), int(self.is_positive.sum())
        flagged = int((self.chances >= threshold).sum())
        hits = int(self.is_positive[:flagged].sum())
        precision = hits / flagged if flagged else None
        recall = hits / positives if positives else None
        lift = hits * rows / (flagged * positives) if flagged and positives else None
        return Flagging(self.label, threshold, rows, positives, flagged, hits, precision, recall, lift)

    def gains(self) -> pd.DataFrame:
        """For each `share` of the rows from the top: the share of the positives `found`, the `lift`, and the `best`."""
        rows, positives = len(self.chances), max(1, self.is_positive.sum())
        counts = np.unique(np.ceil(np.arange(1, _POINTS_OF_GAINS + 1) * rows / _POINTS_OF_GAINS).astype(int))
        # Rows of equal chance come in no order, so the positives among them count evenly.
        tie_ends = np.flatnonzero(np.append(np.diff(self.chances) != 0, True)) + 1
        hits = np.interp(counts, [0, *tie_ends], [0, *self.is_positive.cumsum()[tie_ends - 1]])
        share, found = counts / rows, hits / positives
        return pd.DataFrame(
            {"share": share, "found": found, "lift": found / share, "best": (counts / positives).clip(0, 1)}
        )

    def tenths(self) -> pd.DataFrame:
        """The lines of `gains` that lie nearest to each tenth of the rows."""
        gains = self.gains()
        return gains.iloc[np.unique([np.abs(gains["share"] - tenth / 10).argmin() for tenth in range(1, 11)])]


def with_threshold(predicted: pd.DataFrame, flagging: Flagging) -> pd.DataFrame:
    """The predictions, in which a row gets the label exactly if it is flagged, and else the likeliest other."""
    own = f"p_{flagging.label}"
    chances = predicted.filter(regex="^p_")
    others = chances.drop(columns=own, errors="ignore").idxmax(axis=1).str.removeprefix("p_")
    is_flagged = chances.reindex(columns=[own], fill_value=0.0)[own] >= flagging.threshold
    return predicted.assign(prediction=others.mask(is_flagged, flagging.label))
