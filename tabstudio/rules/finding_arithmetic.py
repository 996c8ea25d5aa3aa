"""Propose formulas, durations and orders between numbers or times."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, permutations
from typing import get_args

import networkx as nx
import numpy as np

from tabstudio.rules.base import Rule, numbers, recorded
from tabstudio.rules.cells import Step
from tabstudio.rules.logic import Derived, Duration, Formula, Order
from tabstudio.table.table import Table

DIRTY = 0.02  # the most rows that may break a rule which is still offered
SURE = 12.0  # evidence, in nats, that rules out chance
MAX_NUMBERS = 80  # formulas and orders are sought among this many columns


def _number_names(table: Table) -> list[str]:
    return [c.name for c in table.columns if c.is_number and table.rows[c.name].nunique() > 2][:MAX_NUMBERS]


def _is_no_accident(rule: Derived, table: Table) -> bool:
    """It holds where shuffling any one input would break it, so each input matters and zeros prove nothing."""
    covered = table.take(np.flatnonzero(recorded(table, *rule.columns))[:5_000])
    failures = rule.broken(covered).sum()
    for name in rule.inputs:
        shuffled = covered.rows[name].iloc[np.random.default_rng(0).permutation(len(covered))]
        by_chance = rule.broken(covered.with_column(covered.column(name), shuffled)).sum()
        if by_chance < 6 or failures > DIRTY * by_chance:
            return False
    return True


def near_sums(table: Table) -> Iterator[Formula]:
    """For each column, the sum or difference of others that least squares says it is close to."""
    names = _number_names(table)
    if len(names) < 2:
        return
    values = np.nan_to_num(np.column_stack([numbers(table, name) for name in names]))[:5_000]
    values = values - values.mean(0)
    gram = values.T @ values
    for target in range(len(names)):
        chosen: list[int] = []
        rest = gram.copy()
        while len(chosen) < 12 and rest[target, target] > 1e-12 * gram[target, target]:
            spread = np.diag(rest)
            gains = np.where(spread > 1e-9 * np.diag(gram), rest[target] ** 2 / np.maximum(spread, 1e-300), 0)
            gains[[target, *chosen]] = 0
            if gains.max() <= 0.01 * rest[target, target]:
                break
            chosen.append(best := int(gains.argmax()))
            rest = rest - np.outer(rest[best], rest[best]) / rest[best, best]
        if chosen and rest[target, target] < 0.1 * gram[target, target]:
            weights = np.linalg.lstsq(gram[np.ix_(chosen, chosen)], gram[chosen, target])[0]
            for place, column in enumerate(chosen):
                # A multiple of a column fits as well as the column. Take the one whose weight is nearest to one.
                others = weights[place] * gram[column] / np.maximum(np.diag(gram), 1e-300)
                is_twin = gram[column] ** 2 > 0.9999 * gram[column, column] * np.diag(gram)
                is_twin[target] = False
                chosen[place] = int(np.where(is_twin, np.abs(np.abs(others) - 1), np.inf).argmin())
                weights[place] = others[chosen[place]].round()
            terms, others = (tuple(names[n] for n in sorted(np.array(chosen)[weights == sign])) for sign in (1, -1))
            if terms:
                yield Formula(column=names[target], terms=terms, others=others)


def _short_formulas(table: Table, tolerances: np.ndarray) -> Iterator[Formula]:
    """Try every a + b, a × b, a ÷ b and k × a on a few rows."""
    names = _number_names(table)
    probe = np.column_stack([numbers(table.sample(48), name) for name in names]).T
    for i, j in permutations(range(len(names)), 2):
        a, b = probe[i], probe[j]
        results: dict[tuple[str, tuple, tuple], np.ndarray] = {("product", (i,), (j,)): a / b}
        results |= {("sum", (i, j), ()): a + b, ("product", (i, j), ()): a * b} if i < j else {}
        for (operation, terms, others), result in results.items():
            errors = np.abs(probe - result) - tolerances[:, None] - 1e-9 * np.abs(result)
            for k in set(np.flatnonzero((errors <= 0).sum(1) > 8 * (errors > 0).sum(1))) - {i, j}:
                yield Formula(
                    column=names[k],
                    operation="sum" if operation == "sum" else "product",
                    terms=tuple(names[n] for n in terms),
                    others=tuple(names[n] for n in others),
                )
        if len(ratios := (a / b)[np.isfinite(a / b)]) and (factor := float(f"{np.median(ratios):.3g}")):
            errors = np.abs(a - factor * b) - tolerances[i] - 1e-9
            if (errors <= 0).sum() > 8 * (errors > 0).sum():
                yield Formula(column=names[i], operation="product", terms=(names[j],), factor=factor)


def formulas(table: Table, known: list[Rule]) -> Iterator[Rule]:
    if len(names := _number_names(table)) < 2:
        return
    halves = {rule.column: rule.step / 2 for rule in known if isinstance(rule, Step) and rule.enabled}
    with np.errstate(all="ignore"):
        candidates = [*_short_formulas(table, np.array([halves.get(name, 0) for name in names])), *near_sums(table)]
    position = {name: n for n, name in enumerate(table.names)}
    related: set[frozenset[str]] = set()
    # One relation can be solved for any of its columns. Prefer no subtraction or division, then the last column.
    for candidate in sorted(candidates, key=lambda c: (len(c.others), len(c.terms), -position[c.column])):
        rule = replace(candidate, tolerance=halves.get(candidate.column, 0))
        if not any(earlier <= set(rule.columns) for earlier in related) and _is_no_accident(rule, table):
            related.add(frozenset(rule.columns))
            yield rule


def durations(table: Table, known: list[Rule]) -> Iterator[Rule]:
    times, probe = [c.name for c in table.columns if c.is_time][:12], table.sample(200)
    for start, end in permutations(times, 2):
        for unit in get_args(Duration.__annotations__["unit"]):
            expected = Duration(column="", start=start, end=end, unit=unit).expected(probe).to_numpy()
            for name in _number_names(table):
                errors = np.abs(numbers(probe, name) - expected)
                rule = Duration(column=name, start=start, end=end, unit=unit)
                if (errors == 0).sum() > 8 * (errors > 0).sum() and _is_no_accident(rule, table):
                    yield rule


def _order(table: Table, first: str, second: str) -> Order | None:
    rows = recorded(table, first, second)
    a, b = numbers(table, first)[rows], numbers(table, second)[rows]
    if (a > b).sum() > (a < b).sum():
        first, second, a, b = second, first, b, a
    kinds = {table.column(first).kind, table.column(second).kind}
    by_day = kinds == {"date", "timestamp"} and bool((a > b).mean() > DIRTY) if len(a) else False
    if by_day:
        a, b = a // 86_400, b // 86_400
    if len(a) < 8 or not (a < b).any():
        return None
    failures, ordered = (a > b).sum(), np.sort(b)
    by_chance = np.searchsorted(ordered, a).mean() / len(a)
    # Between unrelated amounts, an order that shuffled rows mostly keep as well says nothing.
    least = 0.001 if kinds & {"date", "timestamp"} else 0.03
    if (
        by_chance < least
        or -len(a) * np.log1p(-min(by_chance, 0.99)) < SURE
        or failures > 2 * DIRTY * by_chance * len(a)
    ):
        return None
    return Order(column=first, upper=second, strict=bool(not (a == b).any() and len(a) >= 30), by_day=by_day)


def orders(table: Table, known: list[Rule]) -> Iterator[Rule]:
    derived = [set(rule.columns) for rule in known if isinstance(rule, Derived) and rule.enabled]
    found: list[Order] = []
    for names in (_number_names(table), [c.name for c in table.columns if c.is_time][:MAX_NUMBERS]):
        is_time = bool(names) and table.column(names[0]).is_time
        probe = {name: numbers(table.sample(100), name) for name in names}
        for a, b in combinations(names, 2):
            if is_time or (
                min((probe[a] < probe[b]).sum(), (probe[a] > probe[b]).sum()) <= 8
                and not any({a, b} <= d for d in derived)
            ):
                found += filter(None, [_order(table, a, b)])
    exact = nx.DiGraph([(rule.column, rule.upper) for rule in found if not rule.broken(table).any()])
    for rule in found:
        middles = set(exact.succ.get(rule.column, ())) & set(exact.pred.get(rule.upper, ()))
        # A < C follows from A < B < C, unless B can be blank.
        if not any(recorded(table, middle)[recorded(table, *rule.columns)].all() for middle in middles):
            yield rule
