"""Stage two: a few dozen seed rows under a schema's constraints, expanded by the copula engine."""

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tabstudio.invention.outline import Field, Outline
from tabstudio.language.settings import NO_MODEL, Asking
from tabstudio.privacy.filler import filler_text
from tabstudio.privacy.made_up import CODE, MadeUpColumn, NewValues
from tabstudio.privacy.policy import Policy
from tabstudio.progress import Progress, part, silent
from tabstudio.rules.labels import Labels
from tabstudio.rules.ruleset import Rules
from tabstudio.rules.steps import nearest_multiples
from tabstudio.synthesis.fitting import Groundwork, fit_rows
from tabstudio.synthesis.generation import Generation, RowByRow
from tabstudio.synthesis.registry import FOR_FEW_ROWS
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.table.columns import as_text, from_numbers
from tabstudio.table.roles.guessing import guess_roles
from tabstudio.table.table import Table

if TYPE_CHECKING:
    from tabstudio.language.assistant import Assistant
    from tabstudio.language.decoding import Completion, Grammar

SEEDS, UNAIDED_SEEDS = 36, 500
CANDIDATES = 8  # numbers or dates that a cell is chosen among
INVENTED = "These rows are invented, not learned from data."
Row = dict[str, Any]


class _SeedRows:
    """Rows that obey a schema, chosen cell by cell at random or by a language model."""

    def __init__(self, outline: Outline, count: int, rng: np.random.Generator) -> None:
        self.outline, self.rng = outline, rng
        self.orders, self.formulas = outline.orders, outline.formulas
        computed = {rule.column for rule in self.formulas}
        self.fields = [f for f in outline.fields if not f.column.type.is_identifier and f.name not in computed]
        labelled = [field for field in self.fields if field.column.is_label]
        self.count = max([count, *(len(field.labels) for field in labelled)])
        # Each label is given to some row, so that none is missing from the table.
        self.given = {f.name: dict(zip(rng.permutation(self.count).tolist(), f.labels)) for f in labelled}

    def at_random(self) -> Table:
        return self._table([self._random_row(number) for number in range(self.count)])

    def by_model(self, assistant: "Assistant", progress: Progress) -> Table:
        progress(0, "Writing seed rows")
        columns = (f"- {field.name}: {field.description} ({field.values or field.kind})" for field in self.fields)
        heading = f"A table of {self.outline.about or 'records'} has these columns:"
        question = "\n".join([heading, *columns, "Make up one realistic row."])
        grammars = [partial(self._written_row, assistant, number, progress) for number in range(self.count)]
        return self._table(assistant.answers([question], grammars))

    def _options(self, field: Field, row: Row, number: int) -> list[Any]:
        """What the cell may hold. A small model cannot count, so it only chooses among valid numbers."""
        if field.column.is_label:
            given = self.given[field.name].get(number)
            return [given] if given else list(field.labels)
        low, high = self._bounds(field, row)
        first = math.ceil(low / field.step - 1e-9)
        last = max(first, math.floor(high / field.step + 1e-9))
        steps = self.rng.integers(first, last + 1, CANDIDATES)
        return list(dict.fromkeys(nearest_multiples(steps * field.step, float(field.step)).tolist()))

    def _bounds(self, field: Field, row: Row) -> tuple[float, float]:
        """The field's own, narrowed by the row's earlier cells if that leaves any room."""
        low, high = field.bounds
        for rule in self.orders:
            gap = field.step if rule.strict else 0
            if rule.upper == field.name and rule.column in row:
                low = max(low, row[rule.column] + gap)
            if rule.column == field.name and rule.upper in row:
                high = min(high, row[rule.upper] - gap)
        return (low, high) if low <= high else field.bounds

    def _random_row(self, number: int) -> Row:
        row: Row = {}
        for field in self.fields:
            if field.column.type.is_free_text:
                row[field.name] = filler_text(1, 30, self.rng)[0]
            else:
                options = self._options(field, row, number)
                row[field.name] = options[self.rng.integers(len(options))]
        return row

    def _written_row(
        self, assistant: "Assistant", number: int, progress: Progress, completion: "Completion"
    ) -> "Grammar[Row]":
        from tabstudio.language.assistant import PROSE

        row: Row = {}
        for field in self.fields:
            column = field.column
            assistant.write(completion, f"{field.name}:")
            if column.type.is_free_text:
                row[field.name], _ = yield from assistant.free_text(completion, r" [A-Z][a-z]*", PROSE, ["\n"], 16)
                continue
            words = options = self._options(field, row, number)
            if column.is_ordered:
                words = as_text(from_numbers(np.array(options), column), column, as_read=True).tolist()
            chosen = yield from assistant.choose(completion, [f" {word}\n" for word in words])
            row[field.name] = options[chosen]
        progress(number / self.count, "Writing seed rows")
        return row

    def _table(self, rows: list[Row]) -> Table:
        table = Table.blank(self.outline.columns, len(rows))
        for field in self.outline.fields:
            if field.column.type.is_identifier:
                table = table.put(field.name, self._identifiers(field, len(rows)))
            elif field in self.fields:
                table = table.put(field.name, [row[field.name] for row in rows])
        for _ in self.formulas:  # one formula may need the result of another
            for rule in self.formulas:
                table = table.put(rule.column, rule.expected(table))
        return table

    def _identifiers(self, field: Field, count: int) -> pd.Series:
        made_up = MadeUpColumn(field.name, CODE, {field.mask: 1}, len(field.mask), {1: 1}, None)
        values = NewValues(made_up, np.empty(0, np.uint64), count, is_unique=True, rng=self.rng)
        return pd.Series(np.resize(values.take(int(min(count, values.room()))), count))


def _with_roles_of_kinds(seeds: Table) -> Table:
    """Nothing here is anybody's, so a field is drawn as the schema says. Only a text may stand for a made-up person."""
    guesses = guess_roles(seeds)
    for column in seeds.columns:
        is_personal = column.type.is_free_text and guesses[column.name].role == "personal"
        role = "personal" if is_personal else column.type.role or "plain"
        seeds = seeds.with_column(replace(column, role=role), seeds.rows[column.name])
    return seeds


def _with_texts_as_labels(seeds: Table, rules: Rules) -> tuple[Table, Rules]:
    """The model's texts are used again as labels are, where real text would give way to filler words."""
    for column in seeds.columns:
        values = seeds.rows[column.name]
        if column.role == "text":
            seeds = seeds.with_column(replace(column, kind="label", role="plain"), values)
            rules = rules.swapped(None, Labels(column=column.name, labels=tuple(values.unique())))
    return seeds, rules


def invent(
    outline: Outline, rows: int = 1_000, settings: Asking | None = None, *, progress: Progress = silent
) -> Generation:
    """Rows that follow `outline`. With the language model "none", the seed rows are drawn evenly.

    >>> outline = ts.Outline("pets", (ts.Field("animal", "label", values="cat, dog"),))
    >>> sorted(ts.invent(outline, 100, ts.Asking(language_model="none")).table().rows["animal"].unique())
    ['cat', 'dog']
    """
    settings, rules = settings or Asking(), outline.checked_rules()
    drawing, rng = Drawing(rows=rows, seed=settings.seed), np.random.default_rng(settings.seed)
    if settings.language_model == NO_MODEL:
        seeds = _with_roles_of_kinds(_SeedRows(outline, UNAIDED_SEEDS, rng).at_random())
    else:
        from tabstudio.language.assistant import Assistant

        assistant = Assistant(settings, part(progress, 0, 0.05))
        seeds = _SeedRows(outline, SEEDS, rng).by_model(assistant, part(progress, 0.05, 0.9))
        seeds, rules = _with_texts_as_labels(_with_roles_of_kinds(seeds), rules)
    fitting = Fitting(engine=FOR_FEW_ROWS, seed=settings.seed)
    fitted = fit_rows(Groundwork.of(seeds, fitting, rules), fitting, None, silent)
    nothing_real = {key: hashes[:0] for key, hashes in fitted.real.items()}
    synthesizer = replace(fitted, info=replace(fitted.info, notes=[INVENTED], policy=Policy()), real=nothing_real)
    return RowByRow(synthesizer, drawing, None, part(progress, 0.9, 1))
