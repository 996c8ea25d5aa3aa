"""Fit a synthesizer: settle the rules, make a plan, and fit an engine to what is left."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np

from tabstudio.errors import InputError
from tabstudio.privacy.hashing import value_hashes
from tabstudio.privacy.pooling import Pooling
from tabstudio.progress import Progress, part, silent
from tabstudio.rules.base import Rule
from tabstudio.rules.finding import find_rules
from tabstudio.rules.limits import Contradiction
from tabstudio.rules.ruleset import Rules, limits_of
from tabstudio.synthesis.engines.base import Engine
from tabstudio.synthesis.engines.correlations import rank_correlations
from tabstudio.synthesis.plan import Plan
from tabstudio.synthesis.planning import make_plan
from tabstudio.synthesis.registry import FOR_FEW_ROWS, engine_class
from tabstudio.synthesis.settings import Fitting
from tabstudio.synthesis.synthesizer import UNIQUE_ROWS, Synthesizer, SynthesizerInfo, hashes_key, learned_hashes
from tabstudio.table.bins import fit_bins
from tabstudio.table.table import Table

if TYPE_CHECKING:
    from tabstudio.model.model import Model

FEW_ROWS = 50
MAX_HELD_OUT = 10_000


def fit_synthesizer(
    table: Table,
    settings: Fitting | None = None,
    *,
    rules: Rules | None = None,
    model: "Model | None" = None,
    hold_out: bool = False,
    all_rows: Iterable[Table] | None = None,
    progress: Progress = silent,
) -> Synthesizer:
    """Learn to draw rows like those of `table`. Without `rules`, they are found.

    `hold_out` keeps a fifth of the rows from the engine, for a report. If `table` is a sample, `all_rows` has the
    batches of the whole, which sets the default number of rows and the values that no made-up one may equal.

    >>> synthesizer = ts.fit_synthesizer(orders, ts.Fitting(engine="copula"))
    >>> ts.synthesize(synthesizer).table().names == orders.names
    True
    """
    settings = settings or Fitting()
    if not table.included().columns or len(table) < 2:
        raise InputError("Synthesis needs at least two rows, and a column that is not left out.")
    rng = np.random.default_rng(settings.seed)
    pooling = Pooling.fit(table, settings.pool_below)
    rules = _fitted_rules(rules or find_rules(table, progress=part(progress, 0, 0.05)), table, pooling)
    pooled = pooling.table(table.included())
    plan = make_plan(pooled, rules.enabled)
    parts = plan.take_out(pooled, rules.enabled, rng)

    fit = _EngineFit.split(parts, settings, hold_out, rng)
    if model:
        fit.reuse(model, parts, model.held_back(table), hold_out)
    varied = fit.learned.varied()
    if fit.engine is None and varied.columns:
        fit.engine = engine_class(fit.settings.engine).fit(varied, fit.settings, part(progress, 0.05, 1))

    size, real = _real_hashes([pooled] if all_rows is None else map(pooling.table, all_rows), rules, plan)
    info = SynthesizerInfo(
        settings=fit.settings,
        size=size,
        rules=rules,
        plan=plan,
        engine_columns=parts.columns,
        constants={name: _only_value(fit.learned, name) for name in parts.names if name not in varied},
        marginals={c.name: fit_bins(c, varied.rows[c.name], 32, 100) for c in varied.columns if c.name in pooled},
        correlations=rank_correlations(varied),
        fingerprint=pooled.fingerprint(),
        held_out=fit.held_out.tolist(),
        notes=fit.notes,
    )
    return Synthesizer(info, fit.engine, real)


def _fitted_rules(rules: Rules, table: Table, pooling: Pooling) -> Rules:
    """The enabled rules about the included columns. A found one that cannot stay is kept, switched off."""
    left_out = {column.name for column in table.columns if not column.included}
    applying = [rule for rule in rules.enabled if not left_out & set(rule.columns)]
    pooled_table, fitted = pooling.table(table), []
    for rule in applying:
        rule.check(table)
        rule = rule.completed(table)
        pooled = pooling.rule(rule)
        is_touched = rule.found and pooling.common.keys() & set(rule.columns)
        is_lost = is_touched and pooled.broken(pooled_table).sum() > rule.broken(table).sum()
        fitted.append(replace(pooled, enabled=False) if is_lost else pooled)
    return Rules(tuple(_without_contradictions(fitted, table)), table.included().columns)


def _without_contradictions(rules: list[Rule], table: Table) -> list[Rule]:
    """Where the analyst's rule contradicts a found one, the found one gives way."""
    try:
        limits_of((rule for rule in rules if rule.enabled), table)
    except Contradiction as contradiction:
        found = [rule for rule in rules if rule.found and rule in contradiction.reasons]
        if not found:
            raise
        return _without_contradictions([replace(r, enabled=False) if r is found[0] else r for r in rules], table)
    return rules


@dataclass
class _EngineFit:
    """The engine's rows and settings, and what there is to say about them."""

    settings: Fitting
    learned: Table
    held_out: np.ndarray
    notes: list[str] = field(default_factory=list)
    engine: Engine | None = None

    @classmethod
    def split(cls, parts: Table, settings: Fitting, hold_out: bool, rng: np.random.Generator) -> "_EngineFit":
        order = rng.permutation(len(parts))
        count = min(len(parts) // 5, MAX_HELD_OUT) if hold_out and len(parts) >= FEW_ROWS else 0
        fit = cls(settings, parts.take(order[count:][: settings.max_rows]), np.sort(order[:count]))
        if len(fit.learned) < len(parts) - count:
            fit.notes.append(f"The engine learned from a sample of {len(fit.learned):,} of the {len(parts):,} rows.")
        is_small = len(fit.learned) < FEW_ROWS or len(fit.learned.varied().columns) < 2
        if is_small and settings.engine != FOR_FEW_ROWS:
            fit.notes.append(f"With so few rows or columns, the {FOR_FEW_ROWS} engine stood in for {settings.engine}.")
            fit.settings = replace(settings, engine=FOR_FEW_ROWS)
        return fit

    def reuse(self, model: "Model", parts: Table, unseen_by_model: np.ndarray | None, hold_out: bool) -> None:
        """A report on a pretrained model has to be measured on the rows that the model never saw."""
        if unseen_by_model is not None or not hold_out:
            self.engine = engine_class(self.settings.engine).from_model(
                model, parts.select(self.learned.varied().columns)
            )
        if self.engine is None:
            self.notes.append("The pretrained model does not suit what the engine has to draw, so it was not used.")
        elif unseen_by_model is not None and len(self.held_out):
            self.held_out = np.sort(unseen_by_model)


def _real_hashes(batches: Iterable[Table], rules: Rules, plan: Plan) -> tuple[int, dict[str, np.ndarray]]:
    """The number of real rows, and the hashes of `Synthesizer.real`."""
    of_rows: list[np.ndarray] = []
    of_columns: dict[str, list[np.ndarray]] = {made_up.column: [] for made_up in plan.made_up}
    for batch in batches:
        of_rows.append(learned_hashes(batch.select(rules.columns), plan))
        for name, hashes in of_columns.items():
            hashes.append(np.unique(value_hashes(batch.rows[name].dropna())))
    rows, counts = np.unique(np.concatenate(of_rows), return_counts=True)
    real = {hashes_key(name): np.unique(np.concatenate(hashes)) for name, hashes in of_columns.items()}
    return int(counts.sum()), real | {UNIQUE_ROWS: rows[counts == 1]}


def _only_value(table: Table, name: str) -> float | str | None:
    return next(iter(table.values(name).dropna().tolist()), None)
