"""Contradictions that show without drawing a row."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import networkx as nx
import numpy as np

from tabstudio.errors import InputError
from tabstudio.rules.base import Rule
from tabstudio.rules.cells import Filled, Labels, Range, Step
from tabstudio.rules.logic import BlankWhen, Order
from tabstudio.rules.monotonic import Monotonic
from tabstudio.table.conditions import Condition
from tabstudio.table.table import Table
from tabstudio.wording import quoted


@dataclass(frozen=True)
class _Bound:
    value: float
    reasons: tuple[object, ...] = ()


def contradiction(*reasons: object) -> InputError:
    verb = "cannot all hold" if len(set(map(str, reasons))) > 1 else "cannot hold"
    return InputError(f"{quoted(reasons)} {verb}. Change or switch off one of them.")


def check_together(rules: Sequence[Rule], table: Table, conditions: Sequence[Condition] = ()) -> None:
    """`table` only gives the columns."""
    for rule in rules:
        rule.check(table)
    _check_orders([rule for rule in rules if isinstance(rule, Order)])
    _check_bounds(rules, table, conditions)
    _check_labels(rules, conditions)
    for name in {rule.column for rule in rules}:
        for a, b in combinations([rule for rule in rules if rule.column == name], 2):
            opposed = (
                isinstance(a, Monotonic) and isinstance(b, Monotonic) and a.columns == b.columns and a.sign != b.sign
            )
            if opposed or {type(a), type(b)} == {Filled, BlankWhen}:
                raise contradiction(a, b)


def _check_orders(orders: list[Order]) -> None:
    graph = nx.DiGraph([(rule.column, rule.upper, {"rule": rule}) for rule in orders])
    for rule in orders:
        if rule.strict and nx.has_path(graph, rule.upper, rule.column):
            path = nx.shortest_path(graph, rule.upper, rule.column)
            raise contradiction(rule, *(graph.edges[edge]["rule"] for edge in nx.utils.pairwise(path)))


def _check_bounds(rules: Sequence[Rule], table: Table, conditions: Sequence[Condition]) -> None:
    lows, highs = ({name: _Bound(side) for name in table.names} for side in (-np.inf, np.inf))

    def narrow(name: str, low: float, high: float, reasons: tuple[object, ...]) -> None:
        if low > lows[name].value:
            lows[name] = _Bound(low, reasons)
        if high < highs[name].value:
            highs[name] = _Bound(high, reasons)
        if lows[name].value > highs[name].value:
            raise contradiction(*lows[name].reasons, *highs[name].reasons)

    for rule in rules:
        if isinstance(rule, Range):
            narrow(rule.column, *rule.bounds(table), (rule,))
    for condition in conditions:
        if condition.column.is_ordered and condition.op != "!=":
            value, op = float(condition.value), condition.op
            low = -np.inf if "<" in op else np.nextafter(value, np.inf) if op == ">" else value
            high = np.inf if ">" in op else np.nextafter(value, -np.inf) if op == "<" else value
            narrow(condition.column.name, low, high, (condition,))
    orders = [rule for rule in rules if isinstance(rule, Order) and not rule.by_day]
    for rule in orders * min(len(orders), 8):
        low = lows[rule.column]
        narrow(rule.upper, np.nextafter(low.value, np.inf) if rule.strict else low.value, np.inf, (*low.reasons, rule))
    for rule in rules:
        low, high = lows[rule.column], highs[rule.column]
        if isinstance(rule, Step) and high.value - low.value < 2 * rule.step:
            near = rule.snap(low.value + rule.step * np.arange(3))
            if not ((near >= low.value) & (near <= high.value)).any():
                raise contradiction(rule, *low.reasons, *high.reasons)


def _check_labels(rules: Sequence[Rule], conditions: Sequence[Condition]) -> None:
    allowed: dict[str, tuple[set[str], list[object]]] = {}
    limits: list[tuple[str, set[str], object]] = [
        (rule.column, {label.lower() for label in rule.labels}, rule) for rule in rules if isinstance(rule, Labels)
    ]
    limits += [(c.column.name, {c.text.lower()}, c) for c in conditions if c.op == "=" and not c.column.is_ordered]
    for name, labels, reason in limits:
        earlier, reasons = allowed.get(name, (labels, []))
        allowed[name] = earlier & labels, [*reasons, reason]
        if not allowed[name][0]:
            raise contradiction(*allowed[name][1])
