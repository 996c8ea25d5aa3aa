"""A running balance while rows are drawn, so that an account spends what it has."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tabstudio.privacy.policy import Policy
from tabstudio.privacy.tails import Tail
from tabstudio.rules.balances import RunningBalance
from tabstudio.rules.steps import nearest_multiples
from tabstudio.table.table import Table


@dataclass(frozen=True)
class Ledger:
    """A rule of a running balance, in terms of the engine's columns."""

    amounts: dict[str, float]  # each with the factor by which it counts
    sign: str | None
    negative: list[str]
    steps: dict[str, float]
    tails: dict[str, list[Tail]]
    low: float  # of the balance
    high: float
    from_zero: bool

    @classmethod
    def of(
        cls, rule: RunningBalance, table: Table, own: Table, policy: Policy, steps: Mapping[str, float]
    ) -> "Ledger | None":
        """None unless the engine draws the amounts themselves, and some label that tells their sign."""
        amounts = {name: factor for name, factor in ((rule.amount, 1.0), (rule.minus, -1.0)) if name}
        if any(name not in own for name in amounts):
            return None
        sign, negative = None, []
        if rule.sign:
            is_negative = table.rows[rule.sign].isin(rule.negative)
            labels = sorted((c.name for c in own.columns if c.is_label), key=lambda name: name != rule.sign)
            shares = {name: is_negative.groupby(own.rows[name]).mean() for name in labels}
            telling = (name for name in labels if own.recorded(name).all() and shares[name].isin([0, 1]).all())
            if (sign := next(telling, None)) is None:
                return None
            negative = shares[sign].index[shares[sign] == 1].tolist()
        balances = policy.clipped(table).numbers(rule.column)
        return cls(
            amounts,
            sign,
            negative,
            {name: steps[name] for name in amounts if steps.get(name)},
            {name: policy.tails.get(name, []) for name in amounts},
            float(np.nanmin(balances)),
            float(np.nanmax(balances)),
            rule.from_zero,
        )

    def most(self, before: np.ndarray, factors: np.ndarray) -> np.ndarray:
        """The largest amount that keeps the balance in its range."""
        return np.where(factors > 0, self.high - before, before - self.low)

    def finished(self, name: str, amounts: np.ndarray, most: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """As they will be written, since later balances rest on them."""
        for tail in self.tails[name]:
            smoothed = tail.smoothed(amounts, rng)
            amounts = np.where(smoothed > np.maximum(most, amounts), tail.clipped(amounts), smoothed)
        return nearest_multiples(amounts, self.steps[name]) if name in self.steps else amounts
