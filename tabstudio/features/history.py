"""The rows in which features look back, and the candidates that do."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.features.earlier_rows import Moments, has_place
from tabstudio.features.formulas import Feature, Timeline
from tabstudio.features.settings import NO_ENTITY, Searching
from tabstudio.features.values import Values
from tabstudio.table.table import Table, row_hashes

Fetch = Callable[[str], Values]  # a column by its name
KEPT_STATISTICS = 32  # so that each batch of a long table need not work them out again
MAX_LABELS = 12  # of a column whose previous label is a candidate


class History:
    """Rows that are fetched a column at a time. They may include those asked about, as only earlier times count."""

    def __init__(self, fetch: Fetch) -> None:
        self._fetch = fetch
        self._moments = lru_cache(self._find_moments)
        self._statistic = lru_cache(KEPT_STATISTICS)(self._find_statistic)

    @classmethod
    def of(cls, table: Table) -> "History":
        """The rows of one table."""
        return cls(columns_in(table))

    def values(self, features: Iterable[Feature], fetch: Fetch) -> dict[Feature, Values]:
        """Each of the features' steps that looks back, for the rows that `fetch` gives."""
        steps = dict.fromkeys(step for feature in features for step in feature.steps() if step.over)
        return {step: self._step_values(step, fetch) for step in steps}

    def _step_values(self, step: Feature, fetch: Fetch) -> Values:
        assert step.over
        operator = step.operation
        entities, times = _places(step.over, fetch)
        latest = self._moments(step.over).latest_before(entities, times)
        earlier = pd.Series(self._statistic(step).array.take(latest, allow_fill=True))
        if operator.gives_label:
            return Values(earlier)
        if operator.unseen is not None:
            earlier = earlier.mask((latest < 0) & has_place(entities, times), operator.unseen)
        return operator.apply([times], earlier.to_numpy())

    def _find_moments(self, timeline: Timeline) -> Moments:
        return Moments.of(*_places(timeline, self._fetch))

    def _find_statistic(self, step: Feature) -> pd.Series:
        assert step.over and step.operation.of_earlier_rows
        values = self._fetch(str(step.inputs[0]) if step.inputs else step.over.time)
        if step.label is not None:
            values = Values((values.series == step.label).astype(float).where(values.series.notna()))
        with np.errstate(all="ignore"):
            return step.operation.of_earlier_rows(self._moments(step.over), values)


def columns_in(table: Table) -> Fetch:
    """The table's columns as they are."""
    return lambda name: Values.of(table.rows[name])


def _places(timeline: Timeline, fetch: Fetch) -> tuple[Values, Values]:
    """Each row's entity and time."""
    times = fetch(timeline.time)
    keys = [fetch(name).series for name in timeline.entity] or [pd.Series(np.zeros(len(times.series)))]
    if len(keys) == 1:
        return Values(keys[0]), times
    together = pd.concat(keys, axis=1, ignore_index=True)
    return Values(pd.Series(row_hashes(together), dtype="UInt64").where(together.notna().all(axis=1))), times


def timeline_of(table: Table, target: str, settings: Searching) -> Timeline | None:
    """The columns that the settings name, if they ask for features of earlier rows."""
    if not settings.looks_back:
        return None
    if not settings.time or not settings.entity:
        raise InputError(
            "Features of earlier rows need to know whose rows they are, and their order. Name both (--entity COLUMN "
            f"and --time COLUMN). The entity is {NO_ENTITY} where the whole table is one history."
        )
    time = table.column(settings.time)
    if not time.is_ordered:
        raise InputError(f'The time must be a date or a number, and "{time.name}" is of kind {time.kind}.')
    is_one_history = settings.entity == (NO_ENTITY,) and NO_ENTITY not in table
    entity = () if is_one_history else tuple(table.column(name).name for name in settings.entity)
    if target in (*entity, time.name):
        raise InputError(f'"{target}" is the target, so it cannot also say which rows are earlier. Choose another.')
    if time.name in entity:
        raise InputError(f'"{time.name}" cannot be both the entity and the time. Choose another for one of them.')
    return Timeline(entity, time.name)


def candidates(timeline: Timeline, table: Table, target: str) -> Iterator[Feature]:
    """The features of earlier rows that the table's columns allow. None takes the row's own target."""
    yield Feature("count so far", (), over=timeline)
    yield Feature("days since" if table.column(timeline.time).is_time else "time since", (), over=timeline)
    for column in table.columns:
        name = column.name
        if name in timeline.columns:
            continue
        if column.is_ordered:
            for operator in ("previous", "mean so far"):
                earlier = Feature(operator, (name,), over=timeline)
                yield earlier
                if name != target:  # a value that drifts tells nothing, where its step does
                    yield Feature("minus", (name, earlier))
        elif column.is_label and table.rows[name].nunique() <= MAX_LABELS:
            yield Feature("previous label", (name,), over=timeline)
            labels = sorted(table.rows[name].dropna().unique())
            for label in labels[1:] if len(labels) == 2 else labels:
                yield Feature("share so far", (name,), label, timeline)
