"""A fitted synthesizer: rules, a plan and an engine."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import safetensors.numpy
from pydantic import Discriminator

from tabstudio.errors import InputError
from tabstudio.privacy.made_up import HashSet, hashes
from tabstudio.privacy.people import personal_kind
from tabstudio.progress import Progress, part, silent
from tabstudio.rules.cells import Labels
from tabstudio.rules.conflicts import check_together
from tabstudio.rules.finding import find_rules
from tabstudio.rules.finding_links import completed
from tabstudio.rules.logic import keys
from tabstudio.rules.ruleset import Rules
from tabstudio.storage import documents, formats
from tabstudio.storage.folders import writing_folder
from tabstudio.synthesis.engines import engine_class
from tabstudio.synthesis.engines.base import Engine
from tabstudio.synthesis.engines.copula import rank_correlations
from tabstudio.synthesis.plan import Plan, make_plan
from tabstudio.synthesis.settings import Fitting
from tabstudio.table.bins import Bins, fit_bins
from tabstudio.table.columns import Column
from tabstudio.table.table import Table, row_hashes

if TYPE_CHECKING:
    from tabstudio.model.model import Model

CARD, HASHES = "synthesizer.json", "hashes.safetensors"
POOLED = "Other"
FEW_ROWS = 50


@dataclass(frozen=True)
class Card:
    settings: Fitting
    size: int
    rules: Rules
    plan: Plan
    engine_columns: tuple[Column, ...]
    constants: dict[str, float | str | None]  # engine columns with one value, which no engine needs to see
    marginals: dict[str, Annotated[Bins, Discriminator("type")]]
    correlations: list[list[float]]
    fingerprint: str
    held_out: list[int]  # rows of the real table that the engine never saw
    notes: list[str]


@dataclass(frozen=True)
class Synthesizer:
    card: Card
    engine: Engine | None
    real: dict[str, np.ndarray]  # hashes of the unique real rows ("rows"), and of each fresh column's real values

    @property
    def columns(self) -> tuple[Column, ...]:
        return self.card.rules.columns

    def blank_table(self, count: int) -> Table:
        return Table.blank(self.columns, count)

    @cached_property
    def _real_rows(self) -> HashSet:
        return HashSet(self.real["rows"])

    def is_copy(self, table: Table) -> np.ndarray:
        return self._real_rows.has(_learned_hashes(table, self.card.plan))

    def save(self, path: str | Path) -> None:
        with writing_folder(Path(path), formats.SYNTHESIZER) as folder:
            documents.save(folder / CARD, formats.SYNTHESIZER, self.card)
            safetensors.numpy.save_file(self.real, folder / HASHES)
            if self.engine:
                self.engine.save(folder)


def load_synthesizer(path: str | Path) -> Synthesizer:
    card = documents.load(Path(path) / CARD, formats.SYNTHESIZER, Card)
    with documents.undamaged("synthesizer", path):
        real = safetensors.numpy.load_file(Path(path) / HASHES)
    has_engine = len(card.constants) < len(card.engine_columns)
    return Synthesizer(card, engine_class(card.settings.engine).load(Path(path)) if has_engine else None, real)


def _learned_hashes(table: Table, plan: Plan) -> np.ndarray:
    fresh = {fresh.column for fresh in plan.fresh}
    return row_hashes(table.rows[sorted(name for name in table.names if name not in fresh)])


def pool_rare_labels(table: Table, below: int) -> Table:
    for column in table.columns if below > 1 else ():
        values = table.rows[column.name]
        if column.kind == "label" and not personal_kind(column, values):
            table = table.with_column(column, values.mask(values.map(values.value_counts()) < below, POOLED))
    return table


def _fitted_rules(rules: Rules, table: Table, pooled: bool) -> Rules:
    """Rules about columns that are left out do not apply."""
    left_out = {column.name for column in table.columns if not column.included}
    kept: Any = [rule for rule in rules.enabled if not left_out & set(rule.columns)]
    check_together(kept, table)
    kept = [completed(rule, table) for rule in kept]
    if pooled:
        kept = [replace(rule, labels=(*rule.labels, POOLED)) if isinstance(rule, Labels) else rule for rule in kept]
    return Rules(tuple(kept), table.included().columns)


def fit_synthesizer(
    table: Table,
    settings: Fitting | None = None,
    *,
    rules: Rules | None = None,
    model: "Model | None" = None,
    hold_out: bool = False,
    progress: Progress = silent,
) -> Synthesizer:
    """Without `rules`, they are found. `hold_out` keeps a fifth of the rows from the engine, for a report."""
    settings = settings or Fitting()
    if not table.included().columns or len(table) < 2:
        raise InputError("Synthesis needs at least two rows, and a column that is not left out.")
    table, rng = pool_rare_labels(table, settings.pool_below), np.random.default_rng(settings.seed)
    rules = _fitted_rules(rules or find_rules(table, progress=part(progress, 0, 0.05)), table, settings.pool_below > 1)
    seen_by_model = model.held_back(table) if model else None
    table = table.included()
    plan = make_plan(table, rules.enabled)
    parts = plan.engine_table(table, rng)
    order = rng.permutation(len(table))
    held = np.sort(order[: min(len(table) // 5, 10_000) if hold_out and len(table) >= FEW_ROWS else 0])
    learn = parts.take(order[len(held) :][: settings.max_rows])
    varied, notes = learn.varied(), []
    if len(learn) < len(table) - len(held):
        notes.append(f"The engine learned from a sample of {len(learn):,} of the {len(table):,} rows.")
    if settings.engine != "copula" and (len(learn) < FEW_ROWS or len(varied.columns) < 2):
        notes.append(f"With so few rows or columns, the copula engine stood in for {settings.engine}.")
        settings = replace(settings, engine="copula")
    engine: Engine | None = None
    if model and settings.engine == "neural":
        from tabstudio.synthesis.engines.neural import Neural

        if (seen_by_model is not None or not hold_out) and (engine := Neural.from_model(model, varied)):
            held = np.sort(seen_by_model) if seen_by_model is not None and len(held) else held[:0]
        else:
            notes.append(
                "The pretrained model does not cover what the rules leave to the engine, so a new one was trained."
            )
    if engine is None and varied.columns:
        engine = engine_class(settings.engine).fit(varied, settings, part(progress, 0.05, 1))
    constants = {c.name: _only_value(learn, c) for c in learn.columns if c.name not in varied}
    marginals = {c.name: fit_bins(c, varied.rows[c.name], 32, 100) for c in varied.columns if c.name in table}
    card = Card(
        settings,
        len(table),
        rules,
        plan,
        parts.columns,
        constants,
        marginals,
        rank_correlations(varied),
        table.fingerprint(),
        held.tolist(),
        notes,
    )
    rows, counts = np.unique(_learned_hashes(table, plan), return_counts=True)
    real = {f"column {fresh.column}": np.unique(hashes(table.rows[fresh.column].dropna())) for fresh in plan.fresh}
    return Synthesizer(card, engine, real | {"rows": rows[counts == 1]})


def _only_value(table: Table, column: Column) -> float | str | None:
    return next(iter(keys(table, column.name).dropna().tolist()), None)
