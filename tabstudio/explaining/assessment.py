"""All that is known of a model from rows that it never saw."""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from tabstudio.explaining.outcome import Outcome, short
from tabstudio.explaining.segments import FEWEST_ROWS, Drivers, WeakSpot, find_weak_spots
from tabstudio.explaining.thresholds import Ranking
from tabstudio.model.scoring import GUESS, Comparison
from tabstudio.table.table import Table

TOO_GOOD = 0.1  # of a constant guess's loss


def labels_of(table: Table, target: str) -> list[str]:
    """The commonest first. A column of numbers has none."""
    if not table.column(target).is_label:
        return []
    return table.rows[target].value_counts().sort_index().sort_values(ascending=False, kind="stable").index.tolist()


@dataclass(frozen=True)
class Assessment:
    """The held-out rows, what was predicted for them, and what follows from the two."""

    comparison: Comparison
    held_out: Table
    predictions: Table
    drivers: Drivers | None  # format 1 has none

    @property
    def truth(self) -> pd.Series:
        """The target in the held-out rows."""
        return self.held_out.rows[self.comparison.target]

    @cached_property
    def labels(self) -> list[str]:
        """The target's, the commonest first, and then any that only the training rows have."""
        learned = [name.removeprefix("p_") for name in self.predictions.names if name.startswith("p_")]
        return list(dict.fromkeys([*labels_of(self.held_out, self.comparison.target), *learned]))

    def outcome(self, label: str | None = None) -> Outcome:
        """With that label of interest, or the usual one."""
        return Outcome.of(self.held_out.column(self.comparison.target), self.labels, label)

    def ranking(self, label: str | None = None) -> Ranking | None:
        """None unless there is one label to look for."""
        outcome = self.outcome(label)
        return Ranking.of(self.truth, self.predictions.rows, outcome) if outcome.label else None

    @cached_property
    def weak_spots(self) -> list[WeakSpot]:
        """The segments in which the loss is highest, beyond chance."""
        return find_weak_spots(self.held_out, self.comparison.target, self.predictions.rows)

    @property
    def about_weak_spots(self) -> str:
        """What they are, or that there are none."""
        overall = f"the {self.comparison.metric} of {short(self.comparison.losses[0])} in all held-out rows"
        if not self.weak_spots:
            return f"No group of {FEWEST_ROWS} rows or more is clearly worse than {overall}."
        return f"These groups are clearly worse than {overall}."

    @property
    def warning(self) -> str | None:
        """For a score that is too poor to act on, or too good to believe."""
        comparison = self.comparison
        if comparison.leads and not comparison.beats(GUESS):
            return "The model does no better than a constant guess, so its ranks and reasons are no guide."
        model, _, guess = comparison.losses
        if model >= TOO_GOOD * guess or not self.drivers:
            return None
        return (
            f"So good a score often means that a column gives {comparison.target} away. The model leans most on "
            f"{self.drivers.columns[0].column}. Leave out whatever is not known before {comparison.target} is."
        )
