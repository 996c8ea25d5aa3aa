"""Stored rules and fits."""

from typing import Any, Literal

from typing_extensions import TypedDict

from tabstudio.storage.formats.privacy import MadeUpColumn, Person, Place, Policy
from tabstudio.storage.formats.tables import Bins, Column, Matrix, Settings, Value


class Rule(TypedDict):
    """What every kind of rule has."""

    __pydantic_config__ = {"extra": "allow"}  # type: ignore[misc]  # noqa: RUF012  (the fields of its own kind)

    rule: str
    column: str
    enabled: bool
    found: bool
    exceptions: float


class Rules(TypedDict):
    """A table's rules."""

    rules: list[Rule]
    columns: list[Column]
    found_on: str | None
    deleted: list[Rule]


class Finding(TypedDict):
    """What validation saw of one rule."""

    rule: str
    family: str
    broken: int
    repairs: dict[str, int]
    left: int
    rows: list[int]
    given_up: bool
    column: str


class ColumnPlan(TypedDict):
    """How one column goes into the engine and comes back."""

    column: Column
    transform: dict[str, Any]  # its name under "transform", and its own fields
    computed_by: int | None
    overridden_by: list[int]
    repeat: dict[str, str] | None  # the "source" whose label it has in some rows


class Plan(TypedDict):
    """What stands between the real table and the engine's."""

    columns: list[ColumnPlan]
    made_up: list[MadeUpColumn]
    steps: dict[str, float]
    usual: dict[str, Value]
    people: list[Person]
    places: list[Place]
    decimals: dict[str, int]


class Synthesizer(TypedDict):
    """A fit without its engine and its hashes."""

    settings: Settings
    size: int
    rules: Rules
    plan: Plan
    engine_columns: list[Column]
    constants: dict[str, Value]
    marginals: dict[str, Bins]
    correlations: Matrix
    fingerprint: str
    held_out: list[int]
    notes: list[str]
    policy: Policy | None


class ClassTree(TypedDict):
    """The yes-or-no questions that lead to a class."""

    counts: list[int]
    specials: int


class TreesColumn(TypedDict):
    """One column of the trees engine."""

    column: Column
    bins: Bins
    inputs: list[int]
    twins: list[int]
    guides: Matrix
    class_tree: ClassTree


class CopulaAxis(TypedDict):
    """One latent normal of the copula."""

    column: int
    counts: list[int]
    order: list[int]
    is_blank: bool


class Copula(TypedDict):
    """The copula engine."""

    columns: list[Column]
    bins: list[Bins]
    axes: list[CopulaAxis]
    correlation: Matrix


class LabelTokens(TypedDict):
    """The tokens of each label."""

    type: Literal["label"]
    labels: dict[str, list[int]]


class NumberTokens(TypedDict):
    """The digits that a number can take."""

    type: Literal["number"]
    low: list[int]
    high: list[int]
    exponent: int | None
    numerals: dict[int, int]


class LanguageColumn(TypedDict):
    """One column of the language engine."""

    column: Column
    token: int
    cell: LabelTokens | NumberTokens
    has_blanks: bool


class LanguageEngine(TypedDict):
    """The language engine without its weights."""

    slots: list[LanguageColumn]
    is_shuffled: bool
    config: str
