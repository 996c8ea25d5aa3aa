"""What rules and conditions say about each column's values, and the contradictions that show without drawing a row."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass

import networkx as nx
import numpy as np

from tabstudio.errors import InputError
from tabstudio.table.conditions import Condition
from tabstudio.table.kinds.base import DAY
from tabstudio.table.table import Table
from tabstudio.wording import quoted

_MAX_CHAIN = 8  # of orders, along which bounds are passed on


class Contradiction(InputError):
    """Rules or conditions that no row can meet together."""

    def __init__(self, *reasons: object) -> None:
        verb = "cannot all hold" if len(set(map(str, reasons))) > 1 else "cannot hold"
        super().__init__(f"{quoted(reasons)} {verb}. Change or switch off one of them.")
        self.reasons = reasons

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), self.reasons


@dataclass(frozen=True)
class _Bound:
    value: float
    reasons: tuple[object, ...] = ()


@dataclass(frozen=True)
class _Order:
    lower: str
    upper: str
    strict: bool
    is_exact: bool
    reason: object


@dataclass(frozen=True)
class _Grid:
    name: str
    step: float
    snap: Callable[[np.ndarray], np.ndarray]
    reason: object


class Limits:
    """Each statement comes with its reason, the rule or condition that makes it. `check` finds those that clash."""

    def __init__(self, table: Table) -> None:
        self.table = table.take(slice(0))
        self.steps = {column.name: column.type.step for column in table.columns if column.type.step}
        self.declared_steps: dict[str, float] = {}  # by a rule, as opposed to the column's kind
        self.masks: dict[str, tuple[str, ...]] = {}
        self.known_values: dict[str, set[str]] = defaultdict(set)  # that a column can take, if not all of them
        self.derived: list[list[str]] = []  # for each rule that computes a column: that column, then its inputs
        self.parents: dict[str, set[str]] = defaultdict(set)  # the columns that a column's value settles or narrows
        self._ranges: list[tuple[str, float, float, object]] = []
        self._orders: list[_Order] = []
        self._grids: list[_Grid] = []
        self._labels: dict[str, list[tuple[set[str], object]]] = defaultdict(list)
        self._facts: dict[Hashable, list[tuple[object, object]]] = defaultdict(list)

    def between(self, name: str, low: float, high: float, reason: object) -> None:
        """The values lie from `low` to `high`."""
        self._ranges.append((name, low, high, reason))

    def below(self, lower: str, upper: str, reason: object, *, strict: bool, is_exact: bool) -> None:
        """One column never exceeds another. Without `is_exact`, that holds only after rounding."""
        self._orders.append(_Order(lower, upper, strict, is_exact, reason))

    def on_grid(
        self, name: str, step: float, reason: object, snap: Callable[[np.ndarray], np.ndarray] | None = None
    ) -> None:
        """The values are about `step` apart. With `snap`, they are exactly the multiples of it that `snap` gives."""
        self.declared_steps[name] = step
        smallest = min(step, DAY) if self.table.column(name).is_time else step  # months differ in length
        self.steps[name] = max(smallest, self.steps.get(name, 0))
        if snap:
            self._grids.append(_Grid(name, step, snap, reason))

    def one_of(self, name: str, labels: Iterable[str], reason: object) -> None:
        """The values are among `labels`."""
        self._labels[name].append(({label.lower() for label in labels}, reason))

    def state(self, subject: Hashable, answer: object, reason: object) -> None:
        """Any other fact. Two different answers about one subject contradict each other."""
        self._facts[subject].append((answer, reason))

    def meet(self, condition: Condition) -> None:
        """The rows are to meet a condition."""
        name, op = condition.column.name, condition.op
        if not condition.column.is_ordered:
            if op == "=":
                self.one_of(name, [condition.text], condition)
            return
        value = float(condition.value)
        lows = {"=": value, ">=": value, ">": np.nextafter(value, np.inf)}
        highs = {"=": value, "<=": value, "<": np.nextafter(value, -np.inf)}
        self.between(name, lows.get(op, -np.inf), highs.get(op, np.inf), condition)

    def has_labels(self, name: str) -> bool:
        """Whether the column's values are listed."""
        return name in self._labels

    def ancestors(self, name: str) -> set[str]:
        """A column's parents, their parents, and so on."""
        return nx.descendants(nx.DiGraph({name: (), **self.parents}), name)

    def is_coarser_than_days(self, name: str) -> bool:
        """Whether a column of times holds only the starts of months or years."""
        return self.table.column(name).is_time and self.declared_steps.get(name, 0) > DAY

    def columns_below(self, upper: str) -> list[str]:
        """Those that are stated never to exceed `upper`."""
        return [order.lower for order in self._orders if order.upper == upper]

    def check(self) -> None:
        """Raise a Contradiction if the statements cannot all be true."""
        self._check_orders()
        self._check_bounds()
        for limits in self._labels.values():
            for count in range(1, len(limits) + 1):
                if not set.intersection(*(labels for labels, _ in limits[:count])):
                    raise Contradiction(*(reason for _, reason in limits[:count]))
        for (first_answer, first_reason), *others in self._facts.values():
            for answer, reason in others:
                if answer != first_answer:
                    raise Contradiction(first_reason, reason)

    def _check_orders(self) -> None:
        """A strict order must not be part of a circle."""
        graph = nx.DiGraph([(order.lower, order.upper, {"reason": order.reason}) for order in self._orders])
        for order in self._orders:
            if order.strict and nx.has_path(graph, order.upper, order.lower):
                way_back = nx.utils.pairwise(nx.shortest_path(graph, order.upper, order.lower))
                raise Contradiction(order.reason, *(graph.edges[edge]["reason"] for edge in way_back))

    def _check_bounds(self) -> None:
        lows = dict.fromkeys(self.table.names, _Bound(-np.inf))
        highs = dict.fromkeys(self.table.names, _Bound(np.inf))

        def narrow(name: str, low: float, high: float, reasons: tuple[object, ...]) -> None:
            if low > lows[name].value:
                lows[name] = _Bound(low, reasons)
            if high < highs[name].value:
                highs[name] = _Bound(high, reasons)
            if lows[name].value > highs[name].value:
                raise Contradiction(*lows[name].reasons, *highs[name].reasons)

        for name, low, high, reason in self._ranges:
            narrow(name, low, high, (reason,))
        orders = [order for order in self._orders if order.is_exact]
        for _ in range(min(len(orders), _MAX_CHAIN)):
            for order in orders:
                bound = lows[order.lower]
                low = np.nextafter(bound.value, np.inf) if order.strict else bound.value
                narrow(order.upper, low, np.inf, (*bound.reasons, order.reason))
        for grid in self._grids:
            lowest, highest = lows[grid.name], highs[grid.name]
            if highest.value - lowest.value < 2 * grid.step:
                near = grid.snap(lowest.value + grid.step * np.arange(3))
                if not ((near >= lowest.value) & (near <= highest.value)).any():
                    raise Contradiction(grid.reason, *lowest.reasons, *highest.reasons)
