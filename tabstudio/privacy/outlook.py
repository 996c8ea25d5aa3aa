"""What synthesis will do with each column, in plain words."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from tabstudio.privacy.levels import Level
from tabstudio.privacy.policy import Policy
from tabstudio.privacy.pooling import Pooling
from tabstudio.privacy.subjects import personal_details
from tabstudio.rules.base import Rule
from tabstudio.table.columns import Column
from tabstudio.table.roles.guessing import Guess, guess_roles, with_roles
from tabstudio.table.table import Table
from tabstudio.wording import counted


class Treatment(NamedTuple):
    """One column's role, and what comes of it."""

    column: str
    guess: Guess
    happens: str


class Outlook(NamedTuple):
    """What will happen to a table."""

    subjects: str  # a sentence about whom a rare value is counted by
    treatments: list[Treatment]
    warnings: list[str]
    word: Callable[[Rule], Rule]  # gives a rule the sentence that the policy allows


def outlook(table: Table, level: Level, pool_below: int = 0) -> Outlook:
    """For the included columns."""
    guesses = guess_roles(table.included())
    table = with_roles(table.included(), guesses)
    pooling = Pooling.fit(table, pool_below, level)
    policy, details = Policy.fit(table, level, pooling), personal_details(table)
    treatments = [
        Treatment(column.name, guesses[column.name], _happens(table, column, details, policy, pooling))
        for column in table.columns
    ]
    warnings = [*losses(policy), *filter(None, [policy.weakness])]
    return Outlook(subjects_sentence(policy), treatments, warnings, partial(policy.worded, table=table.take(slice(0))))


def subjects_sentence(policy: Policy) -> str:
    """Whom a rare value is counted by."""
    if policy.subjects:
        return f"Rows with the same {', or the same '.join(policy.subjects)} count as one subject."
    return "Each row counts as one subject."


def losses(policy: Policy) -> list[str]:
    """A sentence for each column whose sum gives way to privacy."""
    return [
        f"So few subjects make so much of the sum of {name} that its true mean would give them away. The synthetic "
        f"mean is {'lower' if tail.sign > 0 else 'higher'}."
        for name, tails in policy.tails.items()
        for tail in tails
        if tail.gives_way
    ]


def _happens(table: Table, column: Column, details: dict[str, str | None], policy: Policy, pooling: Pooling) -> str:
    name, values = column.name, table.rows[column.name].dropna()
    if values.empty:
        return "Stays blank."
    if column.role == "text":
        return "Filler words, unless a language model writes it."
    if column.role == "location":
        return "New points near the real places, and never a real point."
    if details.get(name):
        return f"A made-up {details[name]}."
    if column.is_made_up:
        return f"New values of the same shape{'' if values.is_unique else ', repeating as the real ones do'}."
    if column.is_moment:
        return "Drawn from the model, within the real period."
    if column.is_number:
        return "Drawn from the model." + (" Its extreme values are hidden." if name in policy.tails else "")
    if name in pooling.common:
        pooled = values.nunique() - len(pooling.common[name])
        return f'Real labels, with {counted(pooled, "rare one")} pooled into "{pooling.stand_ins[name]}".'
    rare = table.rows[name][policy.is_rare(table, name)].nunique()
    return f"Real labels, among them {rare:,} that fewer than five subjects hold." if rare else "Real labels."
