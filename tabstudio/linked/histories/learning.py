"""Fit the chain of a history: lay the real rows out as drawing will, and choose what each column looks at."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tabstudio.linked.calendars import days_of_month, months_of
from tabstudio.linked.histories import marks
from tabstudio.linked.histories.base import Examples, positions, run_lengths
from tabstudio.linked.histories.cells import NO_ROW, Cells, Source
from tabstudio.linked.histories.chain import Chain
from tabstudio.linked.histories.ledger import Ledger
from tabstudio.linked.histories.coding import fit_codings
from tabstudio.linked.histories.columns import ColumnModel, Input
from tabstudio.linked.histories.fields import Drift, Field, has_round_values, zeros_name, zeros_of
from tabstudio.linked.histories.recurrence import due_ticks
from tabstudio.progress import Progress
from tabstudio.rules.across import starts
from tabstudio.synthesis.engines.trees import MAX_INPUTS, ROWS_FOR_DEPENDENCE, VALIDATION_SHARE, column_order
from tabstudio.table.columns import Column
from tabstudio.table.information import explained_shares
from tabstudio.table.kinds.base import DAY
from tabstudio.table.table import Table, row_hashes

_MAX_CONTEXT, _MAX_EARLIER = 12, 4  # columns of the parent, and other columns of earlier rows
_MAX_VALIDATION_ROWS = 8_000
_FEW_KINDS = 40
_LEAST_FOR_A_KIND = 0.02  # of a column's entropy that a label must explain
_PLACE = [marks.COUNT, marks.POSITION, marks.REMAINING, marks.RANK]
_MONEY = [marks.BEFORE, marks.FLOOR, marks.CEILING, marks.ABOVE, marks.BELOW, marks.RUNNING, marks.COMMITTED]
_TIME = [marks.TICK, marks.GAP, marks.ELAPSED, marks.AGE, marks.LEFT, marks.PACE, marks.STREAK, marks.CLOCK, marks.TO_MONTH_END, marks.BEGINS]


def learn_chain(examples: Examples, rng: np.random.Generator, progress: Progress) -> Chain:
    """The columns of `examples.own` must vary."""
    learner = _Learner(examples, rng)
    fields = []
    for number, name in enumerate(learner.order):
        progress(number / (len(learner.order) + 1), "Fitting the trees")
        fields.append(learner.field(name, learner.order[:number]))
    return replace(learner.chain, fields=fields, timing=learner.timing())


class _Learner:
    def __init__(self, examples: Examples, rng: np.random.Generator) -> None:
        self.examples, self.rng, self.timeline = examples, rng, examples.timeline
        own, context = examples.own, examples.context.varied()
        self.rows = np.arange(len(examples.parents))
        table = Table(pd.concat([own.rows, context.rows], axis=1), (*own.columns, *context.columns))
        if examples.times is not None:
            table = table.with_column(Column(marks.TICK, "number"), examples.times)
        explained = explained_shares(table.sample(ROWS_FOR_DEPENDENCE)) if table.columns else np.zeros((0, 0))
        self.explained = pd.DataFrame(explained, table.names, table.names)
        self.order = [own.names[place] for place in column_order(own, explained[: len(own.names), : len(own.names)])]
        self.codings = fit_codings(table, explained + explained.T)
        self.context = context.names
        self.kin = {f"{name} ‹as {kin}›": (name, kin) for name in context.names for kin in self._kin_of(name)}
        self.echoes = np.full(len(self.rows), NO_ROW) if examples.echoes is None else examples.echoes
        self.is_new = self.echoes < 0
        cells_of_context = {name: (name, name) for name in context.names} | self.kin
        self.chain = Chain(self.codings, cells_of_context, {}, [], self._repeated(), examples.ledger)
        self.cells = self._laid_out()
        self.is_validation = self._validation()

    def _kin_of(self, name: str) -> list[str]:
        """The own columns that draw on the same labels as a column of the parent."""
        labels = set(self.codings[name].labels)
        others = ((other, self.codings[other].labels) for other in self.order)
        return [other for other, own in others if len(own) > 2 and len(labels.intersection(own)) > 0.7 * len(own)]

    def _repeated(self) -> list[str]:
        later, rows = np.flatnonzero(~self.is_new), self.examples.own.rows
        codes = {name: pd.factorize(rows[name])[0] for name in self.order if self.codings[name].labels}
        return [name for name in codes if len(later) and (codes[name][later] == codes[name][self.echoes[later]]).all()]

    def _validation(self) -> np.ndarray:
        """Whole subjects where there are enough, or the trees would learn each one by heart."""
        subjects = pd.factorize(self.examples.subjects)[0]
        units = subjects if np.bincount(subjects).max() < len(subjects) / 20 else self.rows
        share = min(VALIDATION_SHARE, _MAX_VALIDATION_ROWS / self.examples.is_learned.sum())
        return self.rng.permutation(units.max() + 1)[units] < share * (units.max() + 1)

    def _laid_out(self) -> Cells:
        examples, cells = self.examples, Cells(len(self.rows))
        self.threads = examples.parents if self.timeline else examples.subjects
        cells.previous[self.rows] = np.where(starts(self.threads), NO_ROW, self.rows - 1)
        cells.echoed[self.rows] = self.echoes
        self.chain.put_context(cells, examples.context, slice(None))
        for name in self.order:
            cells[name] = self.codings[name].encode(examples.own.rows[name])
        new = pd.Series(self.is_new).groupby(examples.parents)
        cells[marks.PARENT], cells[marks.COUNT] = examples.parents, new.transform("sum").to_numpy()
        cells[marks.POSITION] = new.cumsum().to_numpy() - 1
        cells[marks.REMAINING] = cells[marks.COUNT] - cells[marks.POSITION] - 1
        if self.timeline and examples.times is not None:
            cells[marks.TICK] = self.timeline.calendar.ticks(examples.times)
            cells[marks.OPENING] = self.timeline.opening(examples.context)
            cells[marks.CLOSING] = cells[marks.LIMIT] = self.timeline.closing(examples.context)
            if examples.echoes is not None:
                cells[marks.CLOSING] = pd.Series(cells[marks.TICK][self.rows]).groupby(self.threads).transform("last").to_numpy()
        marks.mark(cells, self.rows, self.timeline)
        # What `mark` adds up from row to row.
        cells[marks.RANK] = positions(np.cumsum(starts(self.threads) | starts(cells[marks.MOMENT][self.rows])))
        cells[marks.ELAPSED] = cells[marks.TICK][self.rows] - cells[marks.TICK][self.rows - positions(self.threads)]
        if self.timeline and not self.timeline.is_fixed:
            self._mark_timing(cells)
        if examples.ledger and examples.balances is not None:
            moves = pd.Series(self.chain.moves(cells, self.rows))
            sums = moves.groupby(self.threads).cumsum()
            opening = (
                0 if examples.ledger.from_zero else (examples.balances - sums).groupby(self.threads).transform("first")
            )
            cells[marks.BALANCE], cells[marks.BEFORE] = (opening + sums).to_numpy(), (opening + sums - moves).to_numpy()
            self._mark_limits(cells, examples.ledger, moves.to_numpy())
        if not self.is_new.all():
            self._mark_running(cells)
            self._mark_beginnings(cells)
        return cells

    def _mark_limits(self, cells: Cells, ledger: Ledger, moves: np.ndarray) -> None:
        balances = np.clip(cells[marks.BALANCE][self.rows], ledger.low, ledger.high)
        after_falls = pd.Series(np.where(moves < 0, balances, np.nan)).groupby(self.threads).transform("min")
        by_thread = pd.Series(balances).groupby(self.threads)
        cells[marks.FLOOR] = after_falls.fillna(by_thread.transform("max")).to_numpy()
        cells[marks.CEILING] = by_thread.transform("max").to_numpy()
        marks.mark_leeway(cells, self.rows)

    def _mark_running(self, cells: Cells) -> None:
        """A payment is running from the row after it up to the row before its repeat."""
        later = np.flatnonzero(~self.is_new)
        moves = self.chain.moves(cells, self.echoes[later]) if self.examples.ledger else np.zeros(len(later))
        for name, amounts in ((marks.RUNNING, np.ones(len(later))), (marks.COMMITTED, moves)):
            begun, ended = (np.bincount(rows, amounts, len(self.rows)) for rows in (self.echoes[later] + 1, later))
            cells[name] = np.cumsum(begun - ended).round(4)

    def _mark_timing(self, cells: Cells) -> None:
        assert self.timeline and self.examples.times is not None
        calendar, times, ticks = self.timeline.calendar, self.examples.times, cells[marks.TICK][self.rows]
        following = pd.Series(np.where(self.is_new, ticks, np.nan)).groupby(self.threads).shift(-1)
        following = following.groupby(self.threads).bfill().to_numpy()
        cells[marks.START] = calendar.waits(cells[marks.OPENING][self.rows], ticks, self.rng.random(len(ticks)))
        cells[marks.WAIT] = np.where(self.is_new, calendar.waits(ticks, following, self.rng.random(len(ticks))), np.nan)
        cells[marks.AHEAD] = following - ticks
        if calendar.has_clock:
            cells[marks.CLOCK] = times % DAY
            cells[marks.PAUSE] = np.where(cells[marks.GAP][self.rows] == 0, np.abs(np.diff(times, prepend=0)), np.nan)
        if self.is_new.all():
            return
        months, days, streaks = months_of(times), days_of_month(times), np.zeros(len(ticks))
        later = np.flatnonzero(~self.is_new)
        for row, source in zip(later, self.echoes[later]):
            months[row], days[row], streaks[row] = months[source] + 1, days[source], streaks[source] + 1
        cells[marks.STREAK] = streaks
        cells[marks.SPAN] = cells[marks.CLOSING] - cells[marks.TICK]
        cells[marks.ROOM] = cells[marks.LIMIT] - cells[marks.TICK]
        self.can_recur = due_ticks(calendar, months + 1, days) <= cells[marks.CLOSING][self.rows]
        cells[marks.AGAIN][self.echoes[later]] = ticks[later] - due_ticks(calendar, months[later], days[later])

    def _mark_beginnings(self, cells: Cells) -> None:
        """Which payment comes next is settled before the wait for it, as a fee waits for the end of the month."""
        again = ~np.isnan(cells[marks.AGAIN][self.rows])
        lasts = np.zeros(len(self.rows), bool)
        lasts[self.echoes[~self.is_new & (again | ~self.can_recur)]] = True
        new = np.flatnonzero(self.is_new)
        labels = [name for name in self.chain.repeated if len(self.codings[name].labels) <= marks.SORTS]
        sorts = pd.Series(row_hashes(self.examples.own.rows[labels])[new]).astype("UInt64").where(lasts[new])
        numbers = sorts.value_counts().index[:marks.SORTS].get_indexer(pd.Index(sorts))
        begins = pd.Series(np.where(lasts[new], np.where(numbers < 0, marks.SORTS, numbers) + 1, 0))
        cells[marks.NEXT][new] = begins.groupby(self.threads[new]).shift(-1)
        cells[marks.BEGINS][new] = begins = begins.mask(starts(self.threads[new]))
        for sort in range(1, marks.SORTS + 1):
            cells[marks.begun(sort)][new] = (begins == sort).groupby(self.threads[new]).cummax()

    def _most_related(self, name: str, among: list[str], count: int) -> list[str]:
        dependence = self.explained[name] + self.explained.loc[name] if name in self.explained else None
        return among[:count] if dependence is None else sorted(among, key=lambda other: -dependence[other])[:count]

    def _input(self, name: str, source: Source = "own", is_kin: bool = False) -> Input:
        settles = name == marks.TICK or self._is_label(name)
        return Input(name, source, name in marks.PHASES or self._is_label(name), is_kin, settles=settles)

    def _is_label(self, name: str) -> bool:
        return name in (marks.AGAIN, marks.NEXT, marks.BEGINS) or bool(name in self.codings and self.codings[name].labels)

    def _surroundings(self, name: str) -> list[Input]:
        """The parent, and the row's place in its history."""
        names = [*self._most_related(name, self.context, _MAX_CONTEXT), *_PLACE, *_MONEY]
        return [
            self._input(each) for each in (*names, *([*_TIME, *marks.PHASES] if self.timeline else [])) if each != name
        ]

    def _fit(self, name: str, inputs: list[Input], rows: np.ndarray, kind: str | None = None) -> ColumnModel:
        masks = self.examples.is_learned, self.is_validation
        return ColumnModel.fit(self.cells, name, inputs, rows, *masks, is_label=self._is_label(name), kind=kind)

    def _kind(self, name: str, earlier: list[str]) -> str | None:
        """The label among `earlier` that says most about a column."""
        shares = self.explained.loc[
            [each for each in earlier if 1 < len(self.codings[each].labels) <= _FEW_KINDS], name
        ]
        return str(shares.idxmax()) if len(shares) and shares.max() > _LEAST_FOR_A_KIND else None

    def field(self, name: str, earlier: list[str]) -> Field:
        is_label, kind = bool(self.codings[name].labels), self._kind(name, earlier)
        sources: list[Source] = ["previous", "echoed"]
        sources += [] if is_label else ["mean"]
        sources += ["alike"] if kind else []
        inputs = self._surroundings(name)
        inputs += [self._input(other) for other in self._most_related(name, earlier, MAX_INPUTS)]
        inputs = [replace(each, is_kin=not is_label and self._is_kin(name, each)) for each in inputs]
        inputs += [Input(cells, is_label=True, is_kin=True) for cells, (_, kin) in self.kin.items() if kin == name]
        others = self._most_related(name, [other for other in self.order if other != name], _MAX_EARLIER)
        inputs += [self._input(other, "alike" if kind and other != kind else "previous") for other in others]
        inputs += [self._input(other, "mean") for other in others[:2] if not self.codings[other].labels]
        history = [self._input(name, source, is_kin=True) for source in sources]
        rows = self.rows[self.is_new] if name in self.chain.repeated else self.rows
        drift = None if is_label else Drift.find(self.cells, name, rows)
        if drift is None:
            level = self._fit(name, inputs + history, rows, kind)
            return Field(level, roundness=None if is_label else self._roundness(level, earlier, kind))
        bases = drift.bases(self.cells, rows)
        self.cells[drift.step_name] = drift.steps(bases, self.cells[name][rows])
        steps = [self._input(drift.step_name, source, is_kin=True) for source in sources]
        plain = [replace(each, is_kin=False) for each in inputs + history]
        step = self._fit(drift.step_name, plain + steps, rows[~np.isnan(bases)], kind)
        # With a few long histories, their first rows alone would be learned by heart.
        firsts = rows[np.isnan(bases)]
        return Field(self._fit(name, inputs, firsts if len(firsts) >= _FEW_KINDS else rows, kind), drift, step)

    def _roundness(self, level: ColumnModel, earlier: list[str], kind: str | None) -> ColumnModel | None:
        name = level.coder.name
        rows, values = self.rows[level.is_from_a_range(self.cells, self.rows)], self.cells[name]
        if not has_round_values(values[rows]):
            return None
        self.cells[zeros_name(name)][rows] = zeros_of(values[rows])
        labels = [self._input(other) for other in self._most_related(name, earlier, _MAX_EARLIER)]
        return self._fit(zeros_name(name), [Input(name), *labels, Input(marks.STREAK)], rows, kind)

    def _is_kin(self, name: str, other: Input) -> bool:
        if self.examples.ledger and other.name in (marks.BEFORE, marks.ABOVE, marks.BELOW):
            return name in self.examples.ledger.amounts
        is_a_column = other.name in self.codings and other.name != marks.TICK and not other.is_label
        return is_a_column and bool((self.cells[name] == self.cells[other.name]).mean() > 0.05)

    def timing(self) -> dict[str, ColumnModel]:
        """Of those marks that some real row has."""
        cells, is_first = self.cells, starts(self.threads)
        opening = [
            self._input(name) for name in (*self.context[:_MAX_CONTEXT], marks.COUNT, marks.OPENING, marks.LIMIT)
        ]
        own = [self._input(name) for name in self.order[:MAX_INPUTS]]
        kinds = (name for name in reversed(self.order) if 1 < len(self.codings[name].labels) <= _FEW_KINDS)
        kind = next(kinds, None)

        def after(name: str, *sources: Source) -> list[Input]:
            return [*self._surroundings(name), *(self._input(name, source, is_kin=True) for source in sources)]

        asked: dict[str, tuple[np.ndarray, list[Input]]] = {}
        if self.examples.ledger and not self.examples.ledger.from_zero:
            is_opening = is_first if is_first.sum() >= _FEW_KINDS else run_lengths(self.threads) > 0
            asked[marks.BEFORE] = is_opening & ~np.isnan(cells[marks.BEFORE][self.rows]), opening
        if self.timeline and not self.timeline.is_fixed:
            is_same_day = cells[marks.GAP][self.rows] == 0
            asked[marks.START] = is_first, opening
            pace = Input(marks.PACE, is_kin=True)
            waits = [*after(marks.WAIT, "previous", "mean"), *own, pace, Input(marks.BALANCE), self._input(marks.NEXT)]
            waits = [replace(each, is_kin=True, is_landmark=True) if each.name == marks.TO_MONTH_END else each for each in waits]
            asked[marks.WAIT] = ~np.isnan(cells[marks.WAIT][self.rows]), waits
            if self.timeline.calendar.has_clock:
                asked[marks.CLOCK] = ~is_same_day, after(marks.CLOCK, "previous", "mean", "echoed")
                pauses = [each for each in after(marks.PAUSE, "previous", "mean") if each.name != marks.CLOCK]
                asked[marks.PAUSE] = is_same_day, [*pauses, Input(marks.CLOCK, "previous")]
            if not self.is_new.all():
                asked[marks.SPAN] = is_first, [*opening, Input(marks.TICK), Input(marks.ROOM, is_kin=True, is_landmark=True)]
                begun = [Input(marks.begun(sort), settles=True) for sort in range(1, marks.SORTS + 1)]
                asked[marks.NEXT] = asked[marks.WAIT][0], [*after(marks.NEXT), *own, *begun]
                asked[marks.AGAIN] = self.can_recur, [*after(marks.AGAIN), *own, Input(marks.AHEAD)]
        if self.examples.ledger:
            known = [*opening, Input(marks.TICK), Input(marks.CLOSING)]
            asked[marks.CEILING] = is_first, known
            asked[marks.FLOOR] = is_first, [*known, Input(marks.CEILING)]
        return {
            name: self._fit(name, inputs, self.rows[rows], kind if name == marks.AGAIN else None)
            for name, (rows, inputs) in asked.items()
            if rows.any()
        }
