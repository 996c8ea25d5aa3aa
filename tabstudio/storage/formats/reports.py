"""Stored reports."""

from typing_extensions import TypedDict

from tabstudio.storage.formats.synthesis import Finding
from tabstudio.storage.formats.tables import Matrix


class Versus(TypedDict):
    """A figure for synthetic rows, and the same for real ones."""

    synthetic: float
    real: float


class ColumnShares(TypedDict):
    """How one column's rows are spread."""

    column: str
    bands: list[str]
    real: list[float]
    synthetic: list[float]
    gap: Versus | None


class PairShares(TypedDict):
    """How the rows of two columns are spread."""

    first: int
    second: int
    real: Matrix
    synthetic: Matrix
    gap: Versus | None


class Usefulness(TypedDict):
    """The score of a model that is trained on the rows."""

    target: str
    metric: str
    score: Versus
    guess: float


class Estimate(TypedDict):
    """A figure and its interval."""

    value: float
    low: float
    high: float


class Attack(TypedDict):
    """How well training rows are told from held-out ones."""

    auc: Estimate
    hits: Estimate


class Membership(TypedDict):
    """The membership test."""

    overall: Attack
    unusual: Attack
    near_copies: int
    worst_column: str


class Attribute(TypedDict):
    """The attribute test."""

    column: str
    of_training: float
    of_held_out: float
    advantage: Estimate


class Exposure(TypedDict):
    """Real values that stand in a synthetic column."""

    column: str
    what: str
    values: int
    cells: int


class Checks(TypedDict):
    """What was checked on the exported cells."""

    level: str
    subjects: str
    exposures: list[Exposure]
    weakness: str | None


class Departure(TypedDict):
    """A way in which a synthetic column is plainly wrong."""

    column: str
    text: str


class Evidence(TypedDict):
    """What was measured against held-out rows."""

    held_out: int
    detection: Versus
    giveaways: dict[str, float]
    usefulness: Usefulness | None
    closer: Versus
    closer_error: float
    copies: Versus
    membership: Membership | None
    attribute: Attribute | None


class Report(TypedDict):
    """A report's figures."""

    rows: int
    engine: str
    shapes: list[ColumnShares]
    joints: list[PairShares]
    evidence: Evidence | None
    untested_because: str | None
    findings: list[Finding]
    notes: list[str]
    checks: Checks | None
    departures: list[Departure]
