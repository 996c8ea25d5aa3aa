"""Counts and lists as they read in a message."""

import re
from collections.abc import Iterable


def counted(number: int, noun: str) -> str:
    """Such as "1 row" or "1,200 rows"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {plural(noun)}"


def plural(noun: str) -> str:
    """Such as "countries", "branches" or "rows of orders"."""
    head, of, rest = noun.partition(" of ")
    if head == "person":
        return f"people{of}{rest}"
    if re.search("[^aeiou]y$", head):
        return f"{head[:-1]}ies{of}{rest}"
    return f"{head}{'es' if head.endswith(('s', 'x', 'ch', 'sh')) else 's'}{of}{rest}"


def listed(words: Iterable[str], most: int = 6) -> str:
    """The first `most` words, and how many more there are."""
    words = list(words)
    shown = ", ".join(words[:most])
    return f"{shown} and {len(words) - most} more" if len(words) > most else shown


def quoted(things: Iterable[object]) -> str:
    """Rules or conditions in quotation marks, each once."""
    return " and ".join(dict.fromkeys(f"“{thing}”" for thing in things))


def unused_name(name: str, taken: Iterable[str]) -> str:
    """`name`, or if that is taken, the first free one of "name (2)", "name (3)" and so on."""
    taken = set(taken)
    candidate, count = name, 1
    while candidate in taken:
        count += 1
        candidate = f"{name} ({count})"
    return candidate


def duration(seconds: float) -> str:
    """In seconds, minutes or hours, whichever reads best."""
    if seconds < 90:
        return f"{seconds:.0f} s"
    if seconds < 5_400:
        return f"{seconds / 60:.0f} min"
    return f"{seconds / 3_600:,.0f} hours"


def holds_real_values(thing: str) -> str:
    """What is said wherever a fit, a model, a recipe or rules are saved or downloaded."""
    return f"{thing} holds real values from the table. Keep it as private as the table itself."
