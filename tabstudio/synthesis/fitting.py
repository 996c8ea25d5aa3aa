"""Fit a synthesizer: settle the rules, make a plan, and fit an engine to what is left."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from tabstudio.privacy.outlook import losses
from tabstudio.privacy.policy import Policy
from tabstudio.privacy.pooling import Pooling
from tabstudio.progress import Progress, silent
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
from tabstudio.synthesis.synthesizer import UNIQUE_ROWS, Synthesizer, SynthesizerInfo, learned_hashes
from tabstudio.table.bins import Bins, fit_bins
from tabstudio.table.roles.guessing import Guess, guess_roles, with_roles
from tabstudio.table.table import Table
from tabstudio.wording import counted, listed

if TYPE_CHECKING:
    from tabstudio.model.model import Model

FEW_ROWS = 50
MAX_HELD_OUT = 10_000


@dataclass(frozen=True)
class Groundwork:
    """A table with its roles, its policy and its rules settled."""

    given: Table
    table: Table  # its included columns, with roles
    pooling: Pooling
    policy: Policy
    rules: Rules
    notes: list[str]
    all_rows: Iterable[Table] | None

    @classmethod
    def of(
        cls,
        table: Table,
        settings: Fitting,
        rules: Rules | None,
        all_rows: Iterable[Table] | None = None,
        progress: Progress = silent,
        guesses: dict[str, Guess] | None = None,
    ) -> Self:
        """Without `rules`, they are found."""
        guesses = guesses or guess_roles(table.included())
        included = with_roles(table.included(), guesses)
        pooling = Pooling.fit(included, settings.pool_below, settings.privacy)
        policy = Policy.fit(included, settings.privacy, pooling)
        asked = _applying(rules or find_rules(included, progress=progress), table)
        fitted, notes = _fitted_rules(asked, included, pooling, policy), []
        if unsure := [f'"{name}"' for name, guess in guesses.items() if not guess.is_sure]:
            notes.append(
                f"Replaced the values of {listed(unsure)}, to be safe. If they are no secret, set the role to plain, "
                "on the Columns page or with --columns."
            )
        if left_aside := len(asked) - len(fitted.rules):
            notes.append(f"Left aside {counted(left_aside, 'found rule')} about real values that are replaced.")
        return cls(table, included, pooling, policy, fitted, [*notes, *losses(policy)], all_rows)

    @cached_property
    def pooled(self) -> Table:
        """The table as it is learned."""
        return self.pooling.table(self.table)


def fit_rows(
    ground: Groundwork, settings: Fitting, subjects: np.ndarray | None, progress: Progress, model: "Model | None" = None
) -> Synthesizer:
    """A synthesizer that draws each row alone. Some of `subjects`, which has a number for each row, are held out."""
    rng = np.random.default_rng(settings.seed)
    progress(0, "Preparing the columns")
    plan = make_plan(ground.pooled, ground.rules.enabled)
    parts = plan.take_out(ground.pooled, ground.rules.enabled, rng)
    fit = EngineFit.split(parts, settings, subjects, rng)
    fit.notes += ground.notes
    if model:
        fit.reuse(model, parts, model.held_back(ground.given), subjects is not None)
    fit.learn(progress)
    batches = [ground.table] if ground.all_rows is None else ground.all_rows
    size, real = real_hashes(batches, ground.rules, plan, ground.pooling, ground.policy)
    return Synthesizer(fit.info(ground.pooled, ground.rules, plan, ground.policy, size), fit.engine, real)


def _applying(rules: Rules, table: Table) -> list[Rule]:
    """The enabled ones that are about no column that is left out."""
    left_out = {column.name for column in table.columns if not column.included}
    return [rule for rule in rules.enabled if not left_out & set(rule.columns)]


def _fitted_rules(rules: list[Rule], table: Table, pooling: Pooling, policy: Policy) -> Rules:
    """For the table as it will be drawn. A found rule that cannot stay is kept, switched off."""
    pooled_table, fitted = pooling.table(table), []
    for asked in rules:
        policy.worded(asked, table).check(table)
        rule = _without_real_values(asked, table)
        if rule is None:
            continue
        rule = rule.completed(table)
        pooled = pooling.rule(rule)
        is_touched = rule.found and pooling.common.keys() & set(rule.columns)
        is_lost = is_touched and pooled.broken(pooled_table).sum() > rule.broken(table).sum()
        fitted.append(policy.worded(replace(pooled, enabled=False) if is_lost else pooled, table))
    kept = _without_contradictions(fitted, table)
    return Rules(tuple(replace(rule, sentence="") for rule in kept), table.columns)


def _without_real_values(rule: Rule, table: Table) -> Rule | None:
    """A rule may have been found when its columns had other roles."""
    kept: Rule | None = rule
    for column in map(table.column, rule.columns):
        if kept and rule.found and column.role != "plain":
            kept = kept.without_values_of(column, table)
    return kept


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
class EngineFit:
    """The engine's rows and settings, and what there is to say about them."""

    settings: Fitting
    learned: Table
    held_out: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    notes: list[str] = field(default_factory=list)
    engine: Engine | None = None

    @classmethod
    def of(cls, learned: Table, settings: Fitting) -> Self:
        """With the engine that suits so many rows."""
        is_small = len(learned) < FEW_ROWS or len(learned.varied().columns) < 2
        if not is_small or settings.engine == FOR_FEW_ROWS:
            return cls(settings, learned)
        note = f"With so few rows or columns, the {FOR_FEW_ROWS} engine stood in for {settings.engine}."
        return cls(replace(settings, engine=FOR_FEW_ROWS), learned, notes=[note])

    @classmethod
    def split(cls, parts: Table, settings: Fitting, subjects: np.ndarray | None, rng: np.random.Generator) -> Self:
        """With `subjects`, some of them are held out."""
        order, count = rng.permutation(len(parts)), 0
        if subjects is not None and len(parts) >= FEW_ROWS:
            order, count = held_out_first(order, subjects)
        fit = cls.of(parts.take(order[count:][: settings.max_rows]), settings)
        fit.held_out = np.sort(order[:count])
        if len(fit.learned) < len(parts) - count:
            fit.notes.insert(0, sample_note(len(fit.learned), len(parts)))
        return fit

    def learn(self, progress: Progress) -> None:
        """Fit the engine, unless there is one already, or nothing for it to draw."""
        if self.engine is None and (varied := self.learned.varied()).columns:
            self.engine = engine_class(self.settings.engine).fit(varied, self.settings, progress)

    def info(self, table: Table, rules: Rules, plan: Plan, policy: Policy, size: int) -> SynthesizerInfo:
        """Of the synthesizer that this engine serves."""
        varied = self.learned.varied()
        return SynthesizerInfo(
            settings=self.settings,
            size=size,
            rules=rules,
            plan=plan,
            engine_columns=self.learned.columns,
            constants={name: _only_value(self.learned, name) for name in self.learned.names if name not in varied},
            marginals=_marginals(table, varied, plan),
            correlations=rank_correlations(varied),
            fingerprint=table.fingerprint(),
            held_out=self.held_out.tolist(),
            notes=self.notes,
            policy=policy,
        )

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


def sample_note(learned: int, rows: int) -> str:
    """What is said of a table that is longer than `Fitting.max_rows`."""
    return f"The engine learned from a sample of {learned:,} of the {rows:,} rows."


def held_out_first(order: np.ndarray, subjects: np.ndarray) -> tuple[np.ndarray, int]:
    """The shuffled rows with those of some subjects in front, and how many these are: up to a fifth.

    A subject with rows on both sides would hide a leak, as its unseen rows would look like the ones that were learned.
    """
    most = min(len(order) // 5, MAX_HELD_OUT)
    sizes = np.bincount(subjects)
    shuffled = order[order < len(sizes)]
    shuffled = shuffled[sizes[shuffled] <= most / 2][: len(sizes) // 3]  # beside a huge one, not all the others
    is_held_out = np.isin(subjects[order], shuffled[sizes[shuffled].cumsum() <= most])
    return np.append(order[is_held_out], order[~is_held_out]), int(is_held_out.sum())


def real_hashes(
    batches: Iterable[Table], rules: Rules, plan: Plan, pooling: Pooling, policy: Policy
) -> tuple[int, dict[str, np.ndarray]]:
    """The number of real rows, and the hashes of `Synthesizer.real`."""
    of_rows: list[np.ndarray] = []
    of_values: dict[str, list[np.ndarray]] = defaultdict(list)
    for batch in batches:
        table = batch.select(rules.columns)
        of_rows.append(learned_hashes(pooling.table(table), plan))
        for secret in policy.secrets:
            of_values[secret.key].append(np.unique(policy.hashes(secret, table)[1]))
        for place in plan.places:
            of_values[place.key].append(place.marks(table))
    rows, counts = np.unique(np.concatenate(of_rows), return_counts=True)
    real = {key: np.unique(np.concatenate(hashes)) for key, hashes in of_values.items()}
    return int(counts.sum()), real | {UNIQUE_ROWS: rows[counts == 1]}


def _marginals(table: Table, learned: Table, plan: Plan) -> dict[str, Bins]:
    """Of the columns that the engine draws as they are, and of the labels that it draws in another form."""
    bins = {c.name: fit_bins(c, learned.rows[c.name], 32, 100) for c in learned.columns if c.name in table}
    for each in plan.columns:
        name = each.column.name
        if name not in bins and each.column.is_label and each.transform.is_drawn and name not in plan.made_up_names:
            bins[name] = fit_bins(each.column, table.rows[name], 32, 100)
    return bins


def _only_value(table: Table, name: str) -> float | str | None:
    return next(iter(table.values(name).dropna().tolist()), None)
