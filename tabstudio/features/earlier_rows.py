"""What operators compute from an entity's earlier rows. Each function gives one result for each moment.

A moment is an entity's rows at one time, whose order is unknown. Its result is what the entity's next rows are given.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabstudio.features.values import Values


@dataclass(frozen=True)
class Moments:
    """The rows that have an entity and a time, grouped by both, and sorted by entity and then by time."""

    entities: pd.Index  # each once
    times: np.ndarray  # each once, ascending
    keys: np.ndarray  # of each moment: entity * (len(times) + 1) + time, by their positions
    rows: np.ndarray
    codes: np.ndarray  # the moment of each of `rows`

    @classmethod
    def of(cls, entities: Values, times: Values) -> "Moments":
        """From two columns of the same rows."""
        rows = np.flatnonzero(has_place(entities, times))
        entity_codes, distinct_entities = pd.factorize(entities.series.iloc[rows])
        distinct_times, time_codes = np.unique(times.numbers[rows], return_inverse=True)
        keys, codes = np.unique(entity_codes * (len(distinct_times) + 1) + time_codes, return_inverse=True)
        return cls(distinct_entities, distinct_times, keys, rows, codes)

    def latest_before(self, entities: Values, times: Values) -> np.ndarray:
        """For each of any rows, its entity's last moment at an earlier time, or -1."""
        first_keys = self.entities.get_indexer(entities.series) * (len(self.times) + 1)
        first = np.searchsorted(self.keys, first_keys)
        latest = np.searchsorted(self.keys, first_keys + np.searchsorted(self.times, times.numbers)) - 1
        return np.where(has_place(entities, times) & (latest >= first), latest, -1)

    def total(self, weights: np.ndarray) -> np.ndarray:
        """The sum in each moment, of one weight for each row of the table."""
        return np.bincount(self.codes, weights[self.rows], len(self.keys))

    def running_total(self, weights: np.ndarray) -> np.ndarray:
        """The sum in each moment and in the entity's earlier ones."""
        return pd.Series(self.total(weights)).groupby(self.keys // (len(self.times) + 1)).cumsum().to_numpy()


def has_place(entities: Values, times: Values) -> np.ndarray:
    """True for the rows that have both. Any other has no history, and is in none."""
    return entities.series.notna().to_numpy() & ~np.isnan(times.numbers)


def latest_number(moments: Moments, values: Values) -> pd.Series:
    """The mean, where several rows have a number."""
    known = ~np.isnan(values.numbers)
    return pd.Series(moments.total(np.where(known, values.numbers, 0)) / moments.total(known))


def latest_label(moments: Moments, values: Values) -> pd.Series:
    """Blank where the rows disagree."""
    labels = values.series.iloc[moments.rows].groupby(moments.codes)
    return labels.first().where(labels.nunique() == 1).reset_index(drop=True)


def latest_time(moments: Moments, times: Values) -> pd.Series:
    """Of the moment itself."""
    return pd.Series(moments.times[moments.keys % (len(moments.times) + 1)])


def running_count(moments: Moments, times: Values) -> pd.Series:
    """Of the rows."""
    return pd.Series(moments.running_total(np.ones(len(times.series))))


def running_mean(moments: Moments, values: Values) -> pd.Series:
    """Of the numbers that are not blank."""
    known = ~np.isnan(values.numbers)
    return pd.Series(moments.running_total(np.where(known, values.numbers, 0)) / moments.running_total(known))
