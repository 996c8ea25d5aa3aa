"""A column's kind says how its values are spelled, held and ordered."""

from tabstudio.errors import InputError
from tabstudio.table.kinds.base import Kind
from tabstudio.table.kinds.clocks import Duration, TimeOfDay
from tabstudio.table.kinds.numbers import Number, WholeNumber
from tabstudio.table.kinds.times import Date, Timestamp
from tabstudio.table.kinds.words import Identifier, Label, Text, YesNo

# Add a kind at the end: stored networks know each by its place here. Later kinds get the first look at a column.
KINDS: list[Kind] = [
    Number(),
    WholeNumber(),
    Label(),
    YesNo(),
    Date(),
    Timestamp(),
    Text(),
    Identifier(),
    TimeOfDay(),
    Duration(),
]


def kind_names() -> list[str]:
    """As the analyst chooses among them."""
    return [kind.name for kind in KINDS]


def kind_named(name: str) -> Kind:
    """The kind of that name."""
    for kind in KINDS:
        if kind.name == name:
            return kind
    raise InputError(f'There is no kind "{name}". The kinds are: {", ".join(kind_names())}.')
