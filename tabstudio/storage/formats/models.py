"""Stored models, and what is measured with them."""

from typing_extensions import TypedDict

from tabstudio.storage.formats.tables import Bins, Column, History, Matrix, Settings


class Coder(TypedDict):
    """How a model reads one column."""

    column: Column
    bins: Bins
    center: float
    scale: float
    target_statistics: list[float]


class NetworkShape(TypedDict):
    """The size of a network."""

    layers: int
    width: int
    heads: int
    bins: int


class Model(TypedDict):
    """A model without its weights."""

    columns: list[Column]
    coders: list[Coder]
    settings: Settings
    shape: NetworkShape
    fingerprint: str
    held_back: list[int]
    target: str | None
    history: History
    snapshots: list[Matrix]


class Base(TypedDict):
    """A base without its weights."""

    tables: list[str]
    settings: Settings
    shape: NetworkShape
    history: History


class Relations(TypedDict):
    """Which columns explain which."""

    columns: list[str]
    meaning: Matrix
    similarity: Matrix
    dependence: Matrix
    floor: Matrix
    given_others: Matrix
    given_floor: Matrix
    counted: Matrix
    explained: list[float]
    snapshots: list[Matrix]


class Comparison(TypedDict):
    """Scores on held-out rows."""

    target: str
    rows: int
    scores: dict[str, dict[str, float]]
