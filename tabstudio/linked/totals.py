"""A parent's total is first guessed with its other cells, and then worked out from its rows."""

import networkx as nx
import numpy as np
import pandas as pd

from tabstudio.linked.parts import Part
from tabstudio.table.table import Table

_CLOSELY = 0.5  # in rank correlation


def with_total(part: Part, table: Table, name: str, totals: pd.Series, rng: np.random.Generator) -> Table:
    """With the totals that are not blank. What rests on a total comes from the row whose guess was nearest to it.

    So an order's discount and shipping suit what its lines add up to.
    """
    guesses = table.values(name)
    rows = np.flatnonzero(totals.notna() & (totals != guesses))
    donors = rng.permutation(np.flatnonzero(guesses.notna()))
    if len(rows) and len(donors):
        donors = donors[np.argsort(guesses.to_numpy()[donors], kind="stable")]
        sources = np.arange(len(table))
        sources[rows] = donors[_nearest(guesses.to_numpy()[donors], totals.to_numpy()[rows], rng)]
        for other in _resting_on(part, table, name):
            table = table.with_column(table.column(other), table.rows[other].iloc[sources])
        table = _following(part, table.put(name, guesses.to_numpy()[sources]), name, totals)
    return table.put(name, totals, totals.notna().to_numpy())


def _nearest(values: np.ndarray, wanted: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Positions among sorted values, at random among equal ones."""
    nearest = values[np.searchsorted((values[1:] + values[:-1]) / 2, wanted)]
    return rng.integers(np.searchsorted(values, nearest), np.searchsorted(values, nearest, "right"))


def _resting_on(part: Part, table: Table, name: str) -> set[str]:
    """The drawn columns that rules tie to a total, or that go closely with it."""
    info = part.info
    free = {c.name for c in table.columns if c.name in info.own and c.name not in info.supplied and c.role == "plain"}
    rules = (rule for rule in part.synthesizer.rules.enabled if rule.is_of_one_row)
    ties = nx.Graph([(rule.column, other) for rule in rules for other in rule.columns if {rule.column, other} <= free])
    numbers = table.rows[[other for other in table.names if other in free and table.column(other).is_number]]
    likeness = numbers.rank().corrwith(table.values(name).rank()).abs()
    ties.add_edges_from((name, other) for other in (name, *likeness.index[likeness > _CLOSELY]))
    return nx.node_connected_component(ties, name) - {name} if name in free else set()


def _following(part: Part, table: Table, name: str, totals: pd.Series) -> Table:
    """A column that was drawn as its distance from the total, or as a share of it, keeps that."""
    before, after, moved = table, table.put(name, totals, totals.notna().to_numpy()), {name}
    for each in part.synthesizer.info.plan.columns:
        column = each.column
        if column.is_number and moved & set(each.transform.needs):
            parts = Table(pd.DataFrame(index=table.rows.index), ())
            for own, values in each.transform.split(column, before):
                parts = parts.with_column(own, values)
            after = after.put(column.name, each.transform.join(column, parts, after))
            moved.add(column.name)
    return after
