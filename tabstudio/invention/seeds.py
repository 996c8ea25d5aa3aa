"""Stage two: a few dozen seed rows under a schema's constraints, expanded by the copula engine."""

import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from tabstudio.invention.outline import Field, Outline
from tabstudio.language.settings import NO_MODEL, Asking
from tabstudio.privacy.made_up import Fresh, Maker
from tabstudio.privacy.people import make_up, personal_kind
from tabstudio.progress import Progress, part, silent
from tabstudio.rules.base import put
from tabstudio.rules.cells import Labels, Step
from tabstudio.rules.logic import Formula, Order
from tabstudio.rules.ruleset import Rules
from tabstudio.synthesis.generation import Generation, synthesize
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.synthesis.synthesizer import fit_synthesizer
from tabstudio.table.columns import as_text, from_numbers
from tabstudio.table.table import Table

if TYPE_CHECKING:
    from tabstudio.language.assistant import Assistant
    from tabstudio.language.decoding import Pen, Script

SEEDS, UNAIDED_SEEDS = 36, 500
CANDIDATES = 8
INVENTED = "These rows are invented, not learned from data."


class _Seeder:
    def __init__(self, outline: Outline, rules: Rules, count: int, rng: np.random.Generator) -> None:
        self.outline, self.rng = outline, rng
        self.orders = [rule for rule in rules.enabled if isinstance(rule, Order)]
        self.formulas = [rule for rule in rules.enabled if isinstance(rule, Formula)]
        computed = {rule.column for rule in self.formulas}
        self.fields = [f for f in outline.fields if f.kind != "identifier" and f.name not in computed]
        labelled = [field for field in self.fields if field.column.is_label]
        self.count = max([count, *(len(field.labels) for field in labelled)])
        # Each label is given to some row, so that none is missing from the table.
        self.given = {f.name: dict(zip(rng.permutation(self.count).tolist(), f.labels)) for f in labelled}

    def options(self, field: Field, row: dict[str, Any], number: int) -> list[Any]:
        """What the cell may hold. A small model cannot count, so it only chooses among valid numbers."""
        if field.column.is_label:
            return [label] if (label := self.given[field.name].get(number)) else list(field.labels)
        low, high = own = field.bounds
        for rule in self.orders:
            if rule.upper == field.name and rule.column in row:
                low = max(low, row[rule.column] + rule.strict * field.step)
            if rule.column == field.name and rule.upper in row:
                high = min(high, row[rule.upper] - rule.strict * field.step)
        low, high = (low, high) if low <= high else own
        first = math.ceil(low / field.step - 1e-9)
        steps = self.rng.integers(first, max(first, math.floor(high / field.step + 1e-9)) + 1, CANDIDATES)
        return list(dict.fromkeys(Step(column="", step=field.step).snap(steps * field.step).tolist()))

    def unaided(self, number: int) -> dict[str, Any]:
        row: dict[str, Any] = {}
        for field in self.fields:
            if field.kind == "text":
                row[field.name] = make_up("text", np.arange(1), 30, self.rng)[0]
            else:
                row[field.name] = (options := self.options(field, row, number))[self.rng.integers(len(options))]
        return row

    def written(self, assistant: "Assistant", number: int, progress: Progress, pen: "Pen") -> "Script[dict[str, Any]]":
        from tabstudio.language.assistant import PROSE

        row: dict[str, Any] = {}
        for field in self.fields:
            assistant.say(pen, f"{field.name}:")
            if field.kind == "text":
                row[field.name], _ = yield from assistant.free(pen, r" [A-Z][a-z]*", PROSE, ["\n"], 16)
                continue
            words = options = self.options(field, row, number)
            if field.column.is_ordered:
                words = as_text(from_numbers(np.array(options), field.column), field.column, as_read=True).tolist()
            row[field.name] = options[(yield from assistant.choose(pen, [f" {word}\n" for word in words]))]
        progress(number / self.count, "Writing seed rows")
        return row

    def question(self) -> str:
        lines = (f"- {f.name}: {f.description} ({f.values or f.kind})" for f in self.fields)
        return "\n".join(
            [f"A table of {self.outline.about or 'records'} has these columns:", *lines, "Make up one realistic row."]
        )

    def table(self, rows: list[dict[str, Any]]) -> Table:
        cells = {}
        for field in self.outline.fields:
            values = [row.get(field.name) for row in rows]
            if field.kind == "identifier":
                fresh = Fresh(field.name, "identifier", {field.mask: 1}, len(field.mask), {1: 1}, None)
                maker = Maker(fresh, np.empty(0, np.uint64), len(rows), True, self.rng)
                values = list(np.resize(maker.values(int(min(len(rows), maker.room()))), len(rows)))
            column = field.column
            cells[field.name] = (
                from_numbers(np.array(values, float), column) if column.is_ordered else pd.Series(values, dtype="str")
            )
        table = Table(pd.DataFrame(cells), self.outline.columns)
        for rule in self.formulas * len(self.formulas):
            table = put(table, rule.column, np.ones(len(table), bool), rule.expected(table))
        return table


def invent(
    outline: Outline, rows: int = 1_000, settings: Asking | None = None, *, progress: Progress = silent
) -> Generation:
    """Rows that follow `outline`. With the language model "none", the seed rows are drawn evenly."""
    settings, rules = settings or Asking(), outline.checked_rules()
    drawing, rng = Drawing(rows=rows, seed=settings.seed), np.random.default_rng(settings.seed)
    has_model = settings.language_model != NO_MODEL
    seeder = _Seeder(outline, rules, SEEDS if has_model else UNAIDED_SEEDS, rng)
    if has_model:
        from tabstudio.language.assistant import Assistant

        assistant, writing = Assistant(settings, part(progress, 0, 0.05)), part(progress, 0.05, 0.9)
        writing(0, "Writing seed rows")
        scripts = [partial(seeder.written, assistant, number, writing) for number in range(seeder.count)]
        seeds = seeder.table(assistant.answers([seeder.question()], scripts))
    else:
        seeds = seeder.table([seeder.unaided(number) for number in range(seeder.count)])
    for column in seeds.columns if has_model else ():
        if column.kind == "text" and not personal_kind(column, values := seeds.rows[column.name]):
            # The model's texts are used again as labels are, where real text would give way to filler words.
            seeds = seeds.with_column(replace(column, kind="label"), values)
            rules = replace(rules, rules=(*rules.rules, Labels(column=column.name, labels=tuple(values.unique()))))
    synthesizer = fit_synthesizer(seeds, Fitting(engine="copula", seed=settings.seed), rules=rules)
    nothing_real = {name: hashes[:0] for name, hashes in synthesizer.real.items()}
    card = replace(synthesizer.card, notes=[INVENTED])
    return synthesize(replace(synthesizer, card=card, real=nothing_real), drawing, progress=part(progress, 0.9, 1))
