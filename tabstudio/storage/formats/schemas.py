"""The stored schema of an invented table."""

from typing_extensions import TypedDict

from tabstudio.storage.formats.synthesis import Rule


class Field(TypedDict):
    """A column of an invented table."""

    name: str
    kind: str
    description: str
    values: str
    typical: str
    skew: str
    shares: str
    blanks: float
    role: str


class Outline(TypedDict):
    """A rule is as it was typed, or as a rules file has it."""

    about: str
    fields: list[Field]
    rules: list[str | Rule]
    tendencies: list[str]
