"""Fit the chain of a history: choose what each column looks at, and learn it."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from tabstudio.linked.histories import marks
from tabstudio.linked.histories.base import Examples
from tabstudio.linked.histories.cells import Source
from tabstudio.linked.histories.chain import Chain
from tabstudio.linked.histories.coders import Input
from tabstudio.linked.histories.coding import fit_codings
from tabstudio.linked.histories.columns import ColumnModel
from tabstudio.linked.histories.fields import Drift, Field, has_round_values, zeros_name, zeros_of
from tabstudio.linked.histories.marking import Marking
from tabstudio.progress import Progress
from tabstudio.rules.across import starts
from tabstudio.synthesis.engines.trees import MAX_INPUTS, ROWS_FOR_DEPENDENCE, VALIDATION_SHARE, column_order
from tabstudio.table.columns import Column
from tabstudio.table.information import explained_shares
from tabstudio.table.table import Table

_MAX_CONTEXT, _MAX_EARLIER = 12, 4  # columns of the parent, and other columns of earlier rows
_MAX_VALIDATION_ROWS = 8_000
_FEW_KINDS = 40
_LEAST_FOR_A_KIND = 0.02  # of a column's entropy that a label must explain
_Question = tuple[str, np.ndarray, list[Input]]  # a mark, the rows that have it, and what it is predicted from
_AIMS = (marks.PACE, marks.TO_MONTH_END)  # waits that the next one is often near
_PLACE = [marks.COUNT, marks.POSITION, marks.REMAINING, marks.RANK]
_MONEY = [marks.BEFORE, marks.FLOOR, marks.CEILING, marks.ABOVE, marks.BELOW, marks.RUNNING, marks.COMMITTED]
_TIME = [marks.TICK, marks.GAP, marks.ELAPSED, marks.AGE, marks.LEFT, marks.PACE, marks.CLOCK, *marks.PHASES]
_RECURRENCE = [marks.STREAK, marks.TO_MONTH_END, marks.BEGINS]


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
        cells_of_context = {name: (name, name) for name in context.names} | self.kin
        self.chain = Chain(self.codings, cells_of_context, {}, [], self._repeated(), examples.ledger)
        self.marking = Marking(examples, self.chain, rng)
        self.cells, self.is_new = self.marking.cells, self.marking.is_new
        self.is_validation = self._validation()

    def _kin_of(self, name: str) -> list[str]:
        """The own columns that draw on the same labels as a column of the parent."""
        labels = set(self.codings[name].labels)
        others = ((other, self.codings[other].labels) for other in self.order)
        return [other for other, own in others if len(own) > 2 and len(labels.intersection(own)) > 0.7 * len(own)]

    def _repeated(self) -> list[str]:
        echoes, rows = self.examples.echoes, self.examples.own.rows
        if echoes is None or not len(later := np.flatnonzero(echoes >= 0)):
            return []
        codes = {name: pd.factorize(rows[name])[0] for name in self.order if self.codings[name].labels}
        return [name for name in codes if (codes[name][later] == codes[name][echoes[later]]).all()]

    def _validation(self) -> np.ndarray:
        """Whole subjects where there are enough, or the trees would learn each one by heart."""
        subjects = pd.factorize(self.examples.subjects)[0]
        units = subjects if np.bincount(subjects).max() < len(subjects) / 20 else self.rows
        share = min(VALIDATION_SHARE, _MAX_VALIDATION_ROWS / self.examples.is_learned.sum())
        return self.rng.permutation(units.max() + 1)[units] < share * (units.max() + 1)

    def _most_related(self, name: str, among: list[str], count: int) -> list[str]:
        dependence = self.explained[name] + self.explained.loc[name] if name in self.explained else None
        return among[:count] if dependence is None else sorted(among, key=lambda other: -dependence[other])[:count]

    def _input(self, name: str, source: Source = "own", is_kin: bool = False) -> Input:
        settles = name in (marks.TICK, *marks.PHASES) or self._is_label(name)
        return Input(name, source, name in marks.PHASES or self._is_label(name), is_kin, settles=settles)

    def _is_label(self, name: str) -> bool:
        return name in marks.LABELS or bool(name in self.codings and self.codings[name].labels)

    def _surroundings(self, name: str) -> list[Input]:
        """The parent, and the row's place in its history."""
        names = [*self._most_related(name, self.context, _MAX_CONTEXT), *_PLACE, *_MONEY]
        names += [*_TIME, *_RECURRENCE] if self.timeline else []
        return [self._input(each) for each in names if each != name]

    def _fit(self, name: str, inputs: list[Input], rows: np.ndarray, kind: str | None = None) -> ColumnModel:
        masks = self.examples.is_learned, self.is_validation
        return ColumnModel.fit(self.cells, name, inputs, rows, *masks, is_label=self._is_label(name), kind=kind)

    def _short_lists(self, names: list[str]) -> list[str]:
        return [name for name in names if 1 < len(self.codings[name].labels) <= _FEW_KINDS]

    def _kind(self, name: str, earlier: list[str]) -> str | None:
        """The label among `earlier` that says most about a column."""
        shares = self.explained.loc[self._short_lists(earlier), name]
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
        rows = self.rows[self.is_new] if name in self.chain.repeated else self.rows
        ages = [] if is_label else self._ages_like(name)
        inputs += ages
        drift = None if is_label or ages else Drift.find(self.cells, name, rows, kind)
        if drift:
            return self._drifting(drift, inputs, sources, rows, kind)
        level = self._fit(name, [*inputs, *(self._input(name, source, is_kin=True) for source in sources)], rows, kind)
        return Field(level, roundness=None if is_label else self._roundness(level, earlier, kind))

    def _ages_like(self, name: str) -> list[Input]:
        """The years since a date of the parent, if that is what the column mostly is."""
        ages = map(marks.years_since, self.timeline.dates if self.timeline else ())
        alike = (age for age in ages if (self.cells[age] == self.cells[name])[self.rows].mean() > 0.5)
        return [Input(age, is_kin=True, is_landmark=True) for age in alike]

    def _drifting(
        self, drift: Drift, inputs: list[Input], sources: list[Source], rows: np.ndarray, kind: str | None
    ) -> Field:
        name, bases = drift.name, drift.bases(self.cells, rows)
        self.cells[drift.step_name][rows] = drift.steps(bases, self.cells[name][rows])
        firsts, others = rows[np.isnan(bases)], rows[~np.isnan(bases)]
        # With a few long histories, their first rows alone would be learned by heart.
        level = self._fit(name, inputs, firsts if len(firsts) >= _FEW_KINDS else rows, kind)
        inputs = [*(replace(each, is_kin=False) for each in inputs), *(Input(name, source) for source in sources)]
        pace = Drift.find(self.cells, drift.step_name, others) if drift.base == "previous" else None
        if pace:
            return Field(level, drift, self._drifting(replace(pace, base="mean"), inputs, sources, others, kind))
        steps = (Input(drift.step_name, source, is_kin=True) for source in sources)
        return Field(level, drift, Field(self._fit(drift.step_name, [*inputs, *steps], others, kind)))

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
        questions = [*self._about_time(), *self._about_recurrence(), *self._about_money()]
        kind = next(reversed(self._short_lists(self.order)), None)
        return {
            name: self._fit(name, inputs, self.rows[is_asked], kind if name == marks.AGAIN else None)
            for name, is_asked, inputs in questions
            if is_asked.any()
        }

    def _has(self, name: str) -> np.ndarray:
        return ~np.isnan(self.cells[name][self.rows])

    def _at_the_start(self, *more: Input) -> tuple[np.ndarray, list[Input]]:
        """The first rows, and what is known before them."""
        names = (*self.context[:_MAX_CONTEXT], marks.COUNT, marks.OPENING, marks.LIMIT)
        return starts(self.marking.threads), [*map(self._input, names), *more]

    def _before_the_fields(self, name: str, *sources: Source) -> list[Input]:
        return [*self._surroundings(name), *(self._input(name, source, is_kin=True) for source in sources)]

    def _after_the_fields(self, name: str, *sources: Source) -> list[Input]:
        return [*self._before_the_fields(name, *sources), *map(self._input, self.order[:MAX_INPUTS])]

    def _about_time(self) -> Iterator[_Question]:
        if not self.timeline or self.timeline.is_fixed:
            return
        yield marks.START, *self._at_the_start()
        inputs = [each for each in self._after_the_fields(marks.WAIT, "previous", "mean") if each.name not in _AIMS]
        aims = Input(marks.PACE, is_kin=True), Input(marks.TO_MONTH_END, is_kin=True, is_landmark=True)
        yield marks.WAIT, self._has(marks.WAIT), [*inputs, *aims, Input(marks.BALANCE), self._input(marks.NEXT)]
        if self.timeline.calendar.has_clock:
            is_same_day = self._has(marks.PAUSE)
            clocks = self._before_the_fields(marks.CLOCK, "previous", "mean", "echoed")
            pauses = [*self._before_the_fields(marks.PAUSE, "previous", "mean"), Input(marks.CLOCK, "previous")]
            for name, is_asked, inputs in ((marks.CLOCK, ~is_same_day, clocks), (marks.PAUSE, is_same_day, pauses)):
                yield name, is_asked, [each for each in inputs if (each.name, each.source) != (marks.CLOCK, "own")]

    def _about_recurrence(self) -> Iterator[_Question]:
        if self.is_new.all():
            return
        yield marks.SPAN, *self._at_the_start(Input(marks.TICK), Input(marks.ROOM, is_kin=True, is_landmark=True))
        begun = [Input(marks.begun(sort), settles=True) for sort in range(1, marks.SORTS + 1)]
        yield marks.NEXT, self._has(marks.WAIT), [*self._after_the_fields(marks.NEXT), *begun]
        yield marks.NEXT_DAY, self._has(marks.NEXT_DAY), [self._input(marks.NEXT)]
        yield marks.AGAIN, self.marking.can_recur, [*self._after_the_fields(marks.AGAIN), Input(marks.AHEAD)]

    def _about_money(self) -> Iterator[_Question]:
        if not self.examples.ledger:
            return
        is_first, inputs = self._at_the_start(Input(marks.CLOSING))
        yield marks.CEILING, is_first, inputs
        inputs = [*inputs, Input(marks.CEILING)]
        yield marks.FLOOR, is_first, inputs
        if not self.examples.ledger.from_zero:
            # Of a few accounts, any balance may be the opening one. Their real ones would be learned by heart.
            yield marks.BEFORE, self._has(marks.BEFORE) & (is_first | (is_first.sum() < _FEW_KINDS)), inputs
