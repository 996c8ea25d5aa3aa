"""Rules about the rows of an entity together are found where they hold, and nowhere else."""

import numpy as np
import pytest

import tabstudio as ts
from tabstudio.rules.base import RepairContext
from tests import histories


def across(frame):
    table = ts.read(frame)
    return table, [rule for rule in ts.find_rules(table).enabled if rule.spans_rows]


@pytest.mark.parametrize(
    ("make", "sentences"),
    [
        (
            histories.orders_with_lines,
            ["line counts from 1, within each order id", "total is the sum of quantity × price, within each order id"],
        ),
        (
            histories.ledger,
            ["balance rises by amount, or falls by it where side is out, along date, within each account id"],
        ),
        (histories.one_statement, ["balance rises by paid in and falls by paid out, along booked"]),
        (
            histories.journals,
            [
                "debit adds up to the same as credit, within each journal id",
                "each journal id has exactly one row whose heading is bank",
            ],
        ),
        (histories.tickets, ["state never goes back (new → open → solved → closed), within each ticket id"]),
    ],
)
def test_each_is_found_and_a_changed_cell_breaks_it(make, sentences):
    table, rules = across(make())
    assert list(map(str, rules)) == sentences
    for rule in rules:
        shuffled = table.put(rule.column, np.random.default_rng(0).permutation(table.values(rule.column)))
        assert rule.broken(shuffled).mean() > 0.1
        repaired = rule.repair(shuffled, rule.broken(shuffled), RepairContext({}, {}))
        assert rule.broken(repaired).mean() <= (0.1 if rule.rule == "balanced" else 0)  # one with no debit stays
        assert not rule.broken(table.take(slice(0))).any()


@pytest.mark.parametrize("make", [histories.orders_with_lines, histories.ledger, histories.tickets])
def test_none_is_found_once_the_rows_are_dealt_to_other_entities(make):
    frame = make()
    for name in frame.filter(like=" id"):
        frame[name] = frame[name].sample(frac=1, random_state=0).to_numpy()
    assert across(frame)[1] == []


def test_a_balance_is_checked_at_the_end_of_each_day():
    frame = histories.ledger()
    table, (rule,) = across(frame)
    row = int(np.flatnonzero(~frame.duplicated(["account id", "date"], keep=False))[40])
    changed = table.put("amount", table.numbers("amount") + 5 * (np.arange(len(table)) == row))
    assert (rule.tolerance, rule.from_zero) == (0.1, True)
    assert np.flatnonzero(rule.broken(changed)).tolist() == [row]
