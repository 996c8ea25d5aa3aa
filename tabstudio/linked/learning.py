"""Fit the parts of a database or of a flat file, each given its parent."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tabstudio.linked.coincidence import LEARNED, UNSEEN, is_commonplace
from tabstudio.linked.histories.base import Examples
from tabstudio.linked.histories.ledger import Ledger
from tabstudio.linked.histories.registry import row_model_class
from tabstudio.linked.parts import Childless, Part, PartInfo, PartSynthesizer
from tabstudio.linked.series import Grid, Paths
from tabstudio.linked.sheets import Arrangement, Sheet, widened
from tabstudio.progress import Progress, part
from tabstudio.rules.across import falls_within
from tabstudio.rules.balances import RunningBalance
from tabstudio.rules.base import Rule
from tabstudio.rules.ruleset import Rules
from tabstudio.rules.search import SURE
from tabstudio.synthesis.fitting import EngineFit
from tabstudio.synthesis.plan import Plan
from tabstudio.synthesis.planning import make_plan
from tabstudio.synthesis.registry import ENGINES
from tabstudio.synthesis.settings import Fitting
from tabstudio.synthesis.synthesizer import UNIQUE_ROWS
from tabstudio.table.columns import Column
from tabstudio.table.table import Table, row_hashes

_FEW_LABELS = 30
_CLOSELY = 0.9  # in rank correlation
_DISTINCT = 0.9
_NESTED = 0.9  # of a key's values belong to one subject each, for the new ones to do so too


def count_name(child: str) -> str:
    """Of the column in which a row has its number of children in that part."""
    return f"‹rows of {child}›"


def fit_parts(sheets: Sequence[Sheet], settings: Fitting, progress: Progress) -> list[Part]:
    """Parents come before their children."""
    follows = ENGINES[settings.engine].follows_histories
    orders: dict[str, np.ndarray] = {}
    arrangements: dict[str, Arrangement] = {}
    counts: dict[str, dict[str, np.ndarray]] = {sheet.name: {} for sheet in sheets}
    for sheet, table in _with_contexts(sheets, counts):
        orders[sheet.name] = np.argsort(sheet.subjects, kind="stable")
        if sheet.descent:
            parent_order = orders[sheet.descent.parent]
            arrangements[sheet.name] = Arrangement.of(sheet, table, parent_order, follows)
            orders[sheet.name] = arrangements[sheet.name].order
            counts[sheet.descent.parent][sheet.name] = arrangements[sheet.name].counts(parent_order)
    sheets = [_seeing_siblings(sheet, counts) for sheet in sheets]
    ends = np.cumsum([0, *(len(sheet.table) * (1 + len(sheet.table.columns)) for sheet in sheets)])
    parts = []
    for (sheet, table), start, end in zip(_with_contexts(sheets, counts), ends / ends[-1], ends[1:] / ends[-1]):
        fit = _PartFit(
            sheet, table, list(counts[sheet.name]), settings, _naming(part(progress, start, end), sheet.name)
        )
        parts.append(fit.child(arrangements[sheet.name]) if sheet.descent else fit.root())
    return parts


def _naming(progress: Progress, name: str) -> Progress:
    def report(done: float, stage: str, /, **figures: float) -> None:
        progress(done, f"{stage}: {name}", **figures)

    return report


def _with_contexts(sheets: Sequence[Sheet], counts: dict[str, dict[str, np.ndarray]]) -> Iterator[tuple[Sheet, Table]]:
    """Each sheet's rows beside their parents' cells, and with the counts of their children so far."""
    tables: dict[str, Table] = {}
    for sheet in sheets:
        table = sheet.table
        if sheet.descent:
            table = widened(table, sheet.descent.context(tables[sheet.descent.parent]), sheet.parents)
        for child, values in counts[sheet.name].items():
            table = table.with_column(
                Column(count_name(child), "whole number", role="plain"), pd.array(values, "Int64")
            )
        tables[sheet.name] = table
        yield sheet, table


def _seeing_siblings(sheet: Sheet, counts: dict[str, dict[str, np.ndarray]]) -> Sheet:
    """A row also knows how many children its parent has in the other parts."""
    if not sheet.descent:
        return sheet
    siblings = {count_name(name): count_name(name) for name in counts[sheet.descent.parent] if name != sheet.name}
    return replace(sheet, descent=replace(sheet.descent, inherited=sheet.descent.inherited | siblings))


class _PartFit:
    def __init__(self, sheet: Sheet, table: Table, children: list[str], settings: Fitting, progress: Progress) -> None:
        # A total is worked out from the rows, so they must not be drawn from its first guess.
        self.guessed = _resting_on_totals(sheet, table)
        kept = (
            rule for rule in sheet.rules if rule.spans_rows or not (rule.found and self.guessed & set(rule.columns))
        )
        sheet = replace(sheet, rules=list(kept))
        self.sheet, self.table, self.settings, self.progress = sheet, table, settings, progress
        self.rules = [rule for rule in sheet.rules if rule.enabled]
        self.rng = np.random.default_rng(settings.seed)
        counts = {child: count_name(child) for child in children}
        means = {child: float(table.numbers(name).mean()) for child, name in counts.items()}
        own = sheet.table.names
        is_comparable = (c for c in table.columns if not c.is_made_up and not c.name.startswith(count_name("")[:-1]))
        compared = sorted(column.name for column in is_comparable)
        self.info = PartInfo(sheet.name, own, counts, means, list(self._childless(list(counts.values()))), compared)

    def _childless(self, counts: list[str]) -> Iterator[Childless]:
        """Labels whose rows have no children, where chance would have given them many."""
        labels = [c.name for c in self.sheet.table.columns if c.is_label and c.role == "plain"]
        for count in counts:
            is_parent = self.table.values(count) > 0
            for name in (name for name in labels if self.table.rows[name].nunique() <= _FEW_LABELS):
                groups = is_parent.groupby(self.table.rows[name])
                never = groups.size()[~groups.any() & (groups.size() * is_parent.mean() >= SURE)]
                if len(never):
                    yield Childless(count, name, never.index.tolist())

    def _synthesizer(self, fit: EngineFit, plan: Plan) -> PartSynthesizer:
        sheet, compared = self.sheet, self.info.compared
        policy = sheet.policy.about(sheet.table)
        rows, firsts, _, counts = np.unique_all(row_hashes(self.table.rows[compared]))
        real = {place.key: place.marks(self.table) for place in plan.places if place.key not in sheet.real}
        keys = [*(secret.key for secret in policy.secrets), *(place.key for place in plan.places)]
        real |= {key: sheet.real[key] for key in keys if key not in real}
        # Where parents often equal each other, as by their segment alone, being like one gives nothing away.
        is_telling = not self.info.counts or (counts == 1).sum() >= _DISTINCT * len(self.table)
        is_drawn = any(name in sheet.table and name not in self.info.supplied for name in compared)
        is_guarded = (counts == 1) & is_telling & is_drawn
        if sheet.descent:
            is_let_pass = is_guarded & is_commonplace(self.table.rows[compared], sheet.parents)[firsts]
            is_guarded &= ~is_let_pass
            is_learned = sheet.is_learned[firsts]
            real |= {LEARNED: rows[is_let_pass & is_learned], UNSEEN: rows[is_let_pass & ~is_learned]}
        real[UNIQUE_ROWS] = rows[is_guarded]
        info = fit.info(self.table, Rules(tuple(sheet.rules), self.table.columns), plan, policy, len(self.table))
        return PartSynthesizer(info, fit.engine, real, tuple(compared), tuple(self.info.drifting))

    def root(self) -> Part:
        plan = make_plan(self.table, self.rules)
        fit = EngineFit.of(plan.take_out(self.table, self.rules, self.rng).where(self.sheet.is_learned), self.settings)
        fit.learn(self.progress)
        return Part(self.info, self._synthesizer(fit, plan), None)

    def child(self, arrangement: Arrangement) -> Part:
        sheet, order, timeline = self.sheet, arrangement.order, arrangement.timeline
        assert sheet.descent
        context = [
            name for name in self.table.names if name not in sheet.table and name not in self.info.counts.values()
        ]
        counters = [
            rule.column
            for rule in self.rules
            if rule.scope in sheet.descent.scopes and self._is_position(rule, arrangement)
        ]
        supplied = [*context, *counters, *filter(None, [sheet.time])]
        plan, parts, ledger, balance = self._planned(supplied)
        fit = EngineFit(self.settings, parts.where(sheet.is_learned))
        own, paths = parts.select(fit.learned.varied().columns).take(order), None
        if timeline and timeline.is_fixed and arrangement.times is not None:
            grid = Grid.of(
                arrangement.parents, timeline.calendar.ticks(arrangement.times), arrangement.parents.max() + 1
            )
            paths, own = Paths.fit(own, grid, timeline.calendar)
        table = self.table.take(order)
        examples = Examples(
            own,
            table.select(table.column(name) for name in context if name not in {*sheet.descent.keys, *self.guessed}),
            arrangement.parents,
            sheet.subjects[order],
            sheet.is_learned[order],
            timeline,
            arrangement.times,
            arrangement.echoes,
            ledger,
            table.numbers(balance) if balance else None,
        )
        self.info = replace(
            self.info,
            descent=sheet.descent,
            supplied=[*supplied, *filter(None, [balance])],
            engine=self.settings.engine,
            time=sheet.time,
            timeline=timeline,
            undated=float(1 - table.recorded(sheet.time).mean()) if sheet.time else 0.0,
            new_share=1.0 if arrangement.echoes is None else float((arrangement.echoes < 0).mean()),
            runs_back=arrangement.runs_back,
            counts_back=[name for name in counters if falls_within(arrangement.parents, table.numbers(name))],
            paths=paths,
            balance=balance,
        )
        rows = row_model_class(self.settings.engine).fit(_of_learned_parents(examples), self.settings, self.progress)
        drifting = [*rows.drifting, *(path.column.name for path in (paths.paths if paths else ()))]
        for each in plan.columns:
            drifting += [each.column.name] if set(each.transform.needs) & set(drifting) else []
        self.info = replace(self.info, drifting=drifting)
        return Part(self.info, self._synthesizer(fit, self._nesting_keys(plan)), rows)

    def _is_position(self, rule: Rule, arrangement: Arrangement) -> bool:
        """Whether the rule numbers each parent's rows one by one."""
        if rule.numbered(arrangement.parents) is None or rule.column == self.sheet.time:
            return False
        values = self.table.numbers(rule.column)[arrangement.order]
        return not pd.DataFrame({"parent": arrangement.parents, "value": values}).duplicated().any()

    def _planned(self, supplied: list[str]) -> tuple[Plan, Table, Ledger | None, str | None]:
        """The engine's table, and the balance that its model can keep as it draws, if there is one."""
        assert self.sheet.descent
        balances = (rule for rule in self.rules if isinstance(rule, RunningBalance))
        rule = next((rule for rule in balances if rule.within in self.sheet.descent.scopes), None)
        follows = ENGINES[self.settings.engine].follows_histories
        if rule and follows and not self.sheet.is_series:
            plan = make_plan(self.table, self.rules, [*supplied, rule.column])
            parts = plan.take_out(self.table, self.rules, None)
            if ledger := Ledger.of(rule, self.table, parts.varied(), self.sheet.policy, plan.steps):
                return plan, parts, ledger, rule.column
        plan = make_plan(self.table, self.rules, supplied, drifts=self.sheet.is_series)
        return plan, plan.take_out(self.table, self.rules, None if follows else self.rng), None, None

    def _nesting_keys(self, plan: Plan) -> Plan:
        """A payee of one account alone gets a new value that is one account's alone."""
        assert self.sheet.descent
        made_up = []
        for each in plan.made_up:
            holders = pd.Series(self.sheet.subjects).groupby(self.table.rows[each.column])
            is_nested = each.mean_group_size > 1 and (holders.nunique()[holders.size() > 1] == 1).mean() >= _NESTED
            made_up.append(replace(each, traits=(*each.traits, self.sheet.descent.keys[0])) if is_nested else each)
        return replace(plan, made_up=tuple(made_up))


def _resting_on_totals(sheet: Sheet, table: Table) -> set[str]:
    """The parent's totals of these rows, and its columns that go closely with one, as a tax does."""
    totals = {rule.column for rule in sheet.rules if rule.enabled and rule.is_of_the_group} - set(sheet.table.names)
    numbers = [column.name for column in table.columns if column.is_number and column.name not in sheet.table]
    likeness = table.rows[numbers].corr("spearman")[list(totals)] if totals else pd.DataFrame()
    return totals | set(likeness.index[(likeness.abs() > _CLOSELY).any(axis=1)])


def _of_learned_parents(examples: Examples) -> Examples:
    """Without the subjects of whom no row is learned."""
    rows = np.flatnonzero(np.isin(examples.subjects, examples.subjects[examples.is_learned]))
    places = np.full(len(examples.parents) + 1, -1)
    places[rows] = np.arange(len(rows))
    return replace(
        examples,
        own=examples.own.take(rows),
        context=examples.context.take(rows),
        parents=examples.parents[rows],
        subjects=examples.subjects[rows],
        is_learned=examples.is_learned[rows],
        times=None if examples.times is None else examples.times[rows],
        echoes=None if examples.echoes is None else places[examples.echoes[rows]],
        balances=None if examples.balances is None else examples.balances[rows],
    )
