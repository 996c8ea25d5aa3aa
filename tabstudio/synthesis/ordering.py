"""Make monotonic rules hold by dealing out cells that were drawn already, so that no column's distribution changes."""

from collections.abc import Sequence

import networkx as nx
import numpy as np

from tabstudio.rules.base import Ordering, Rule
from tabstudio.table.table import Table


def in_turn(rules: Sequence[Rule], fixed: set[str]) -> list[tuple[Rule, Ordering]]:
    """Each rule with an ordering that meets it and leaves alone what the earlier ones have placed.

    "a rises with b" can be met by moving either column. The rows themselves stay, and so does `fixed` if it can.
    """
    waiting = [(rule, rule.ordering) for rule in rules if rule.ordering]
    moved = {ordering.column for _, ordering in waiting}
    placed: set[str | None] = {None, *fixed}
    turns = []

    def urgency(pair: tuple[Rule, Ordering]) -> tuple[bool, ...]:
        ordering = pair[1]
        return ordering.by in placed, ordering.column in placed, ordering.by not in moved, ordering.within is None

    while waiting:
        rule, ordering = max(waiting, key=urgency)
        waiting.remove((rule, ordering))
        is_turned = ordering.column in placed and ordering.by not in placed
        turns.append((rule, ordering.turned if is_turned else ordering))
        placed |= {ordering.column, ordering.by}
    return turns


def reordered(table: Table, ordering: Ordering, row_rules: Sequence[Rule], placed: set[str]) -> Table:
    """The column takes along those that rules tie to it, such as its total, unless one of them has to stay."""
    ties = nx.Graph([(rule.column, name) for rule in row_rules for name in rule.columns])
    ties.add_node(ordering.column)
    names = nx.node_connected_component(ties, ordering.column)
    if names & {*placed, ordering.by, ordering.within} - {ordering.column}:
        names = {ordering.column}
    moved = table.take(ordering.sources(table))
    for name in names:
        table = table.with_column(table.column(name), moved.rows[name])
    return table


def with_neighbours(table: Table, is_kept: np.ndarray) -> Table:
    """Each other row replaced by the nearest kept one above it, which breaks no ordering and no rule about a row."""
    kept = np.flatnonzero(is_kept)
    return table.take(kept[np.maximum(np.searchsorted(kept, np.arange(len(table)), side="right") - 1, 0)])
