"""Rows given their parent and their time, by an engine that cannot look at the rows before."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from tabstudio.linked.histories.base import DrawnRows, Examples, RowModel, Wanted, positions, run_lengths
from tabstudio.linked.histories.timeline import Timeline
from tabstudio.progress import Progress
from tabstudio.rules.across import starts
from tabstudio.storage import documents, formats
from tabstudio.synthesis.engines.base import Engine
from tabstudio.synthesis.fitting import EngineFit
from tabstudio.synthesis.registry import engine_class
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.table.columns import Column
from tabstudio.table.information import explained_shares
from tabstudio.table.kinds.base import DAY
from tabstudio.table.table import Table

_COUNT, _POSITION, _START, _GAP = "‹count›", "‹position›", "‹start›", "‹gap›"
_TICK, _WEEKDAY, _CLOCK = "‹tick›", "‹weekday›", "‹clock›"
_MAX_CONTEXT = 8
_TWINS = 0.95  # in rank correlation


@dataclass(frozen=True)
class _Stored:
    engine: str
    names: list[str]  # of the engine's columns
    own: list[str]
    constants: dict[str, float]  # marks that never vary


@dataclass(frozen=True)
class Independent(RowModel):
    """The engine is asked twice: for each row's gap, and once the gaps have added up to times, for its cells."""

    info: _Stored
    engine: Engine | None

    @classmethod
    def fit(cls, examples: Examples, settings: Fitting, progress: Progress) -> Self:
        parents, timeline = examples.parents, examples.timeline
        marks = _places(parents)
        if timeline and examples.times is not None:
            ticks = timeline.calendar.ticks(examples.times)
            marks |= _times(timeline, ticks)
            if not timeline.is_fixed:
                marks |= _timing(timeline, examples, ticks, np.random.default_rng(settings.seed))
        table = examples.own
        for name, values in marks.items():
            table = table.with_column(Column(name, "number"), values.astype(float))
        table = _with_context(table, examples.context.varied()).where(examples.is_learned)
        drawn = {*examples.own.names, _START, _GAP, _CLOCK}
        varied = _without_twins(table.varied(), drawn)
        fit = EngineFit.of(varied, settings)
        constants = {name: float(table.numbers(name)[0]) for name in marks if name in drawn - set(varied.names)}
        is_needed = examples.own.columns or {_START, _GAP, _CLOCK} & set(varied.names)
        engine = engine_class(fit.settings.engine).fit(varied, fit.settings, progress) if is_needed else None
        return cls(_Stored(fit.settings.engine, varied.names if engine else [], examples.own.names, constants), engine)

    def draw(self, wanted: Wanted, settings: Drawing, rng: np.random.Generator) -> DrawnRows:
        parents, timeline, times = (
            np.repeat(np.arange(len(wanted.counts)), wanted.counts),
            wanted.timeline,
            wanted.times,
        )
        context = wanted.context.take(parents)
        known = context.rows.assign(**_places(parents))

        def ask(known: pd.DataFrame) -> pd.DataFrame:
            given = known[[name for name in known if name in self.info.names]].reset_index(drop=True)
            drawn = self.engine.draw(given, settings, rng) if self.engine and len(given) else given
            return drawn.reindex(columns=self.info.names).assign(**self.info.constants)

        if timeline and times is None:
            timing = ask(known)
            ticks = _ticks(timeline, timing, parents, context)
            times = timeline.calendar.times(ticks) + timing.get(_CLOCK, pd.Series(0, timing.index)).to_numpy()
            fits = np.flatnonzero(ticks <= timeline.closing(context))
            order = fits[np.lexsort((times[fits], parents[fits]))]
            known = known.assign(**{name: timing[name] for name in (_GAP, _CLOCK) if name in timing}).iloc[order]
            parents, times = parents[order], times[order]
        if timeline and times is not None:
            known = known.assign(**_times(timeline, timeline.calendar.ticks(times)))

        def again(rows: np.ndarray, cells: pd.DataFrame) -> pd.DataFrame:
            if not self.info.own:
                return pd.DataFrame(index=range(len(rows)))
            return ask(known.iloc[rows].reset_index(drop=True).assign(**dict(cells.items())))[self.info.own]

        return DrawnRows(again(np.arange(len(parents)), pd.DataFrame()), parents, again, times)

    def save(self, folder: Path) -> None:
        documents.save_in(folder, formats.INDEPENDENT_ROWS, self.info)
        if self.engine:
            self.engine.save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        info = documents.load_in(folder, formats.INDEPENDENT_ROWS, _Stored)
        return cls(info, engine_class(info.engine).load(folder) if info.names else None)


def _places(parents: np.ndarray) -> dict[str, np.ndarray]:
    return {_COUNT: run_lengths(parents).astype(float), _POSITION: positions(parents).astype(float)}


def _times(timeline: Timeline, ticks: np.ndarray) -> dict[str, np.ndarray]:
    return {_TICK: ticks} | ({_WEEKDAY: timeline.calendar.weekdays(ticks)} if timeline.calendar.is_daily else {})


def _timing(
    timeline: Timeline, examples: Examples, ticks: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """A first row has no gap, and borrows another row's."""
    assert examples.times is not None
    is_first, gaps = starts(examples.parents), np.diff(ticks, prepend=0)
    gaps[is_first] = rng.choice(gaps[~is_first], is_first.sum()) if not is_first.all() else 0
    waits = timeline.calendar.waits(timeline.opening(examples.context), ticks, 0.5)
    timing = {_START: waits[np.arange(len(ticks)) - positions(examples.parents)], _GAP: gaps}
    return timing | ({_CLOCK: examples.times % DAY} if timeline.calendar.has_clock else {})


def _ticks(timeline: Timeline, timing: pd.DataFrame, parents: np.ndarray, context: Table) -> np.ndarray:
    """Gaps that would run past the end are all shortened alike."""
    opening, closing = timeline.opening(context), timeline.closing(context)
    place, least = positions(parents), timeline.shortest_wait
    latest = closing - least * (run_lengths(parents) - 1)
    start = timeline.calendar.after(opening, timing[_START].to_numpy())[np.arange(len(parents)) - place]
    start = np.maximum(np.minimum(start, latest), np.maximum(opening, 0))
    extra = pd.Series(np.where(place > 0, np.maximum(np.round(timing[_GAP]) - least, 0), 0)).groupby(parents)
    shrink = np.minimum(1, np.maximum(latest - start, 0) / np.maximum(extra.transform("sum"), 1))
    return start + least * place + np.floor(extra.cumsum() * shrink).to_numpy()


def _with_context(table: Table, context: Table) -> Table:
    """With the parent's columns that say most about it."""
    both = Table(pd.concat([table.rows, context.rows], axis=1), (*table.columns, *context.columns))
    if len(context.columns) <= _MAX_CONTEXT:
        return both
    own = len(table.columns)
    telling = np.argsort(-explained_shares(both)[own:, :own].max(1))[:_MAX_CONTEXT]
    return both.select([*table.columns, *(context.columns[place] for place in sorted(telling))])


def _without_twins(table: Table, drawn: set[str]) -> Table:
    """Without a given column that only repeats another, as the position in a series does its time."""
    given = [column.name for column in table.columns if column.is_ordered and column.name not in drawn]
    likeness = np.triu(table.sample(5_000).rows[given].rank().corr().abs(), 1)
    twins = {name for name, with_later in zip(given, likeness) if (with_later > _TWINS).any()}
    return table.select(column for column in table.columns if column.name not in twins)
