"""Rows drawn straight from a schema. Nothing is fitted."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import ndtri

from tabstudio.errors import InputError
from tabstudio.invention import roles
from tabstudio.invention.field import Field
from tabstudio.invention.outline import Outline
from tabstudio.invention.tendencies import DependsOn, Follows, RisesWith
from tabstudio.privacy.filler import filler_text
from tabstudio.progress import Progress
from tabstudio.rules.base import Rule
from tabstudio.rules.dates import DatePart
from tabstudio.rules.lookups import Determines
from tabstudio.rules.ranges import Range
from tabstudio.synthesis.engines.base import Engine
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.table.table import Table

TRIAL_ROWS = 4_000
ROUNDS = 10  # of drawing again, each with twice the candidates
MOST_CANDIDATES = 100_000
WAITING = "1"  # in a cell that will get a made-up value
_FILLER_LETTERS = 30
_CALENDAR_NAMES = {"weekday": range(7), "month": range(1, 13), "quarter": range(1, 5)}


class SchemaEngine(Engine):
    """Draws column by column, and draws a row again if it breaks a rule. What stays broken is for validation."""

    def __init__(self, outline: Outline, texts: Mapping[str, Sequence[str]], rng: np.random.Generator) -> None:
        """`texts` are those to choose among in each column of free text."""
        self.outline, self.texts = outline, texts
        self._order, self._blank = outline.drawing_order(), Table.blank(outline.columns)
        self._sorted: dict[str, np.ndarray] = {}  # trial values of each column that another rises with
        self._completed: dict[int, Rule] = {}
        checked = outline.checked_rules()
        self._of_column = {field.name: [r for r in checked.rules if r.columns == [field.name]] for field in self._order}
        self.trial = self._candidates(Table.blank(outline.columns, TRIAL_ROWS), rng)
        self.rules = replace(checked, rules=tuple(self._complete(rule, self.trial) for rule in checked.rules))
        made_up = {field.name for field in outline.fields if field.is_made_up}
        of_a_row = (rule for rule in self.rules.rules if rule.is_of_one_row and not rule.unique_columns)
        self.row_rules = [rule for rule in of_a_row if not made_up & set(rule.columns)]

    @classmethod
    def fit(cls, table: Table, settings: Fitting, progress: Progress) -> Self:
        raise TypeError("A schema's engine learns from no table.")

    def save(self, folder: Path) -> None:
        raise InputError("Invented rows have no fit to keep. Save their schema.")

    @classmethod
    def load(cls, folder: Path) -> Self:
        raise TypeError("A schema's engine is never stored.")

    def draw(self, given: pd.DataFrame, settings: Drawing, rng: np.random.Generator) -> pd.DataFrame:
        known = Table.blank(self.outline.columns, len(given))
        for name in given:
            known = known.with_column(known.column(name), given[name])
        table = self._candidates(known, rng)
        table = self._redrawn(
            table, self._labels_of(table, known), rng
        )  # at first with its labels, so that shares hold
        return self._redrawn(table, known, rng).rows.set_axis(given.index)

    def _redrawn(self, table: Table, kept: Table, rng: np.random.Generator) -> Table:
        """With good rows that have the cells of `kept` in place of broken ones, as far as such can be found."""
        pending = np.flatnonzero(self._is_broken(table))
        for number in range(1, ROUNDS + 1):
            if not len(pending):
                break
            places = np.resize(pending, max(len(pending), min(len(pending) * 2**number, MOST_CANDIDATES)))
            candidates = self._candidates(kept.take(places), rng)
            good = np.flatnonzero(~self._is_broken(candidates))
            if not len(good) and len(places) >= TRIAL_ROWS:
                break
            filled, firsts = np.unique(places[good], return_index=True)
            table = table.with_rows(filled, candidates.take(good[firsts]))
            pending = np.setdiff1d(pending, filled)
        return table

    def _is_broken(self, table: Table) -> np.ndarray:
        return np.any([np.zeros(len(table), bool), *(rule.broken(table) for rule in self.row_rules)], 0)

    def _labels_of(self, table: Table, known: Table) -> Table:
        for column in table.columns:
            if column.is_label and column.name not in self.outline.computed_from:
                known = known.with_column(column, table.rows[column.name])
        return known

    def _candidates(self, known: Table, rng: np.random.Generator) -> Table:
        """The recorded cells of `known` stay as they are."""
        table, everywhere = known, np.ones(len(known), bool)
        for field in self._order:
            name = field.name
            table = table.put(name, self._values(field, table, rng))
            for rule in self.outline.setting_rules:
                if rule.column == name:
                    table = self._complete(rule, table).put_back(table, everywhere)
            if field.column.is_ordered:
                for rule in self._of_column[name]:
                    table = rule.snap(table, name)
            if field.blanks:
                table = table.put(name, None, rng.random(len(table)) < field.blanks)
            if known.recorded(name).any():
                table = table.put(name, known.values(name), known.recorded(name))
        return self._with_countries(table)

    def _complete(self, rule: Rule, table: Table) -> Rule:
        """What a rule would look up in real rows is settled once, by the trial rows."""
        if id(rule) not in self._completed:
            labels = next((field.labels for field in self._order if _names_a_part(rule, field)), ())
            if isinstance(rule, DatePart) and len(labels) == len(_CALENDAR_NAMES.get(rule.part, ())) > 0:
                completed: Rule = replace(rule, names=dict(zip(_CALENDAR_NAMES[rule.part], labels)))
            elif isinstance(rule, DatePart):
                completed = rule
            elif isinstance(rule, Determines):
                completed = rule.completed(table.where(~table.rows[rule.source].duplicated()))
            else:
                completed = rule.completed(table)
            self._completed[id(rule)] = completed
        return self._completed[id(rule)]

    def _values(self, field: Field, table: Table, rng: np.random.Generator) -> np.ndarray | pd.Series | str | None:
        name, count = field.name, len(table)
        if field.is_made_up:
            return WAITING
        if field.stands_for:
            is_worldwide = any(other.stands_for == roles.COUNTRY for other in self._order)
            return rng.choice(roles.labels_of(field.stands_for, is_worldwide).to_numpy(), count)
        if field.needs_texts:
            texts = self.texts.get(name)
            return rng.choice(np.array(texts, object), count) if texts else filler_text(count, _FILLER_LETTERS, rng)
        own = [each for each in self.outline.stated_tendencies if each.column == name]
        for each in own:
            if isinstance(each, Follows):
                return table.numbers(each.source) + each.gap.values(rng.standard_normal(count))
        is_looked_up = any(isinstance(rule, Determines) and rule.column == name for rule in self.outline.setting_rules)
        if name in self.outline.computed_from and not (is_looked_up and field.values.strip()):
            return None
        scores = self._scores([each for each in own if isinstance(each, RisesWith)], table, rng)
        low, high = self._bounds(field, table)
        values = field.distribution.values(scores, low, high)
        for each in own:
            if isinstance(each, DependsOn):
                for label, distribution in each.by_label.items():
                    rows = (table.rows[each.source] == label).to_numpy()
                    values[rows] = distribution.values(scores[rows], low[rows], high[rows])
        return values

    def _scores(self, trends: list[RisesWith], table: Table, rng: np.random.Generator) -> np.ndarray:
        """Standard normal, and correlated with those of the sources."""
        noise = rng.standard_normal(len(table))
        if not trends:
            return noise
        signal = sum(trend.correlation * self._scores_of(trend.source, table, rng) for trend in trends)
        strength = max(abs(trend.correlation) for trend in trends)
        mixed = strength * self._standardised(f"{trends[0].column} signal", np.asarray(signal), rng)
        return mixed + np.sqrt(1 - strength**2) * noise

    def _scores_of(self, name: str, table: Table, rng: np.random.Generator) -> np.ndarray:
        field = next(field for field in self._order if field.name == name)
        if field.column.is_ordered:
            return self._standardised(name, table.numbers(name), rng)
        places = table.rows[name].map({label: place for place, label in enumerate(field.labels)})
        return self._standardised(name, places.to_numpy(float), rng)

    def _standardised(self, key: str, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Normal scores, by rank among the trial rows. Equal values share their ranks, and a blank has any."""
        trial = self._sorted.setdefault(key, np.sort(values[~np.isnan(values)]))
        first = np.where(np.isnan(values), 0, np.searchsorted(trial, values, "left"))
        last = np.searchsorted(trial, values, "right")
        return ndtri((first + 0.5 + rng.random(len(values)) * (last - first)) / (len(trial) + 1))

    def _bounds(self, field: Field, table: Table) -> tuple[np.ndarray, np.ndarray]:
        """For each row, what the rules leave open, given the cells that it has so far."""
        low, high = np.full(len(table), -np.inf), np.full(len(table), np.inf)
        for rule in self.outline.stated_rules:
            if isinstance(rule, Range) and rule.column == field.name:
                lowest, highest = rule.bounds(table)
                low, high = np.fmax(low, lowest), np.fmin(high, highest)
        for order in self.outline.orders:
            if field.name in order.columns and not (order.by_day or order.overnight):
                gap = field.step if order.strict else 0
                if order.upper == field.name:
                    low = np.fmax(low, table.numbers(order.column) + gap)
                else:
                    high = np.fmin(high, table.numbers(order.upper) - gap)
        return low, high

    def _with_countries(self, table: Table) -> Table:
        """The first country is that of the first city, the second that of the second, and so on."""
        cities, countries = (
            [f.name for f in self._order if f.stands_for == role] for role in (roles.CITY, roles.COUNTRY)
        )
        for city, country in zip(cities, countries):
            of_cities = table.rows[city].map(roles.places().set_index(roles.CITY)[roles.COUNTRY])
            table = table.put(country, of_cities, table.recorded(city, country))
        return table


def _names_a_part(rule: Rule, field: Field) -> bool:
    return isinstance(rule, DatePart) and rule.column == field.name and field.column.type.is_label
