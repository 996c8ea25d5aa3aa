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


class StartOutcome(TypedDict):
    """What came of starting from a base or from another model."""

    matches: dict[str, str]
    columns: int
    error: float | None
    error_without: float | None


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
    start: StartOutcome | None


class Base(TypedDict):
    """A base without its weights."""

    tables: list[str]
    settings: Settings
    shape: NetworkShape
    history: History
    coders: list[list[Coder]]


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
    judging_rows: int | None
    folds: int


class Comparison(TypedDict):
    """Scores on held-out rows."""

    target: str
    rows: int
    scores: dict[str, dict[str, float]]
    intervals: dict[str, dict[str, tuple[float, float]]]
    leads: dict[str, tuple[float, float]]
    folds: int
    split: str
    unlabelled: int


class Driver(TypedDict):
    """How much one column moves the predictions."""

    column: str
    size: float
    raises: str
    lowers: str


class Drivers(TypedDict):
    """What matters to a model."""

    outcome: str
    unit: str
    columns: list[Driver]


class UnusedCells(TypedDict):
    """Cells that a prediction had to do without."""

    column: str
    problem: str
    count: int
    examples: list[str]
    rows: list[int]


class Drift(TypedDict):
    """A column that is spread otherwise than in training."""

    column: str
    gap: float
    change: str
    bands: list[str]
    trained: list[float]
    scored: list[float]


class FileCheck(TypedDict):
    """How a scored file differs from the training rows."""

    rows: int
    unused: list[UnusedCells]
    drifts: list[Drift]


class Outcome(TypedDict):
    """A target, and which of its labels is meant."""

    target: Column
    label: str | None


class Listed(TypedDict):
    """What a list of predictions holds."""

    outcome: Outcome
    rows: int
    cutoff: float | None
    flagged: int
    added: dict[str, str]
    naming: list[str]
    is_to_label: bool


class Effect(TypedDict):
    """What a what-if comes to."""

    outcome: Outcome
    changes: list[str]
    conditions: list[str]
    rows: int
    before: float
    after: float
    change: float
    flagged: tuple[int, int] | None
    unlike: dict[str, int]
