"""Stored recipes and searches."""

from typing_extensions import TypedDict

from tabstudio.storage.formats.tables import Column, Value


class Timeline(TypedDict):
    """The columns along which a feature looks back."""

    entity: list[str]
    time: str


class Feature(TypedDict):
    """An operator and its operands."""

    operator: str
    inputs: list["Feature | str"]
    label: str | None
    over: Timeline | None
    width: float | None


class Lookup(TypedDict):
    """A group statistic of the training rows."""

    feature: Feature
    keys: list[list[Value]]
    values: list[float | None] | list[list[float | None]]


class Recipe(TypedDict):
    """Features, with all that computing them needs."""

    target: str
    columns: list[Column]
    features: dict[str, Feature]
    lookups: list[Lookup]
    labels: dict[str, list[str]]


class RankedFeature(TypedDict):
    """A feature that reached the final ranking."""

    formula: str
    sentence: str
    credit: float
    effect: float
    kept: bool
    bands: list[str]
    target: list[float]
    errors: list[float]
    measure: str


class SearchRound(TypedDict):
    """How many candidates entered a step of the search."""

    name: str
    count: int


class CurvePoint(TypedDict):
    """The held-out score with the first features."""

    count: int
    score: float
    error: float


class SearchFindings(TypedDict):
    """What a search found."""

    target: str
    metric: str
    guess: float
    before: float
    after: float
    ranked: list[RankedFeature]
    funnel: list[SearchRound]
    curve: list[CurvePoint]
    warnings: list[str]
    notes: list[str]
    leaks: list[str]
    interval: list[float] | None
