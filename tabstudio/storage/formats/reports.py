"""Stored reports."""

from typing_extensions import TypedDict

from tabstudio.storage.formats.privacy import Guarantee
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


class Paths(TypedDict):
    """Real lines beside synthetic ones."""

    title: str
    about: str
    steps: list[str]
    names: list[str]
    real: list[list[float | None]]
    synthetic: list[list[float | None]]


class Detection(TypedDict):
    """A detector's score on histories."""

    of: str
    score: Versus
    giveaways: list[str]


class Trait(TypedDict):
    """A figure that a series should keep."""

    about: str
    value: Versus


class SubjectTest(TypedDict):
    """The privacy tests on whole subjects."""

    of: str
    unseen: int
    columns: int
    membership: Membership
    nearness: Versus
    nearness_error: float


class Echo(TypedDict):
    """How closely a series repeats a real one."""

    column: str
    correlation: float
    limit: float


class Histories(TypedDict):
    """The figures about rows that belong together."""

    counts: list[ColumnShares]
    gaps: list[ColumnShares]
    changes: list[ColumnShares]
    paths: list[Paths]
    detections: list[Detection]
    traits: list[Trait]
    departures: list[Departure]
    unjudged: list[str]
    subject_tests: list[SubjectTest]
    echo: Echo | None
    untested: list[str]
    is_series: bool


class BetterEngine(TypedDict):
    """An engine that did clearly better in a trial."""

    engine: str
    detection: float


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
    histories: Histories | None
    ignored_structure: str | None
    guarantee: Guarantee | None
    better_engine: BetterEngine | None


class Coincidences(TypedDict):
    """How many commonplace real rows came back."""

    learned: int
    learned_back: int
    unseen: int
    unseen_back: int


class TableFigures(TypedDict):
    """One table of a database that was made new."""

    name: str
    real_rows: int
    rows: int
    shapes: list[ColumnShares]
    departures: list[Departure]
    findings: list[Finding]
    checks: Checks
    coincidences: Coincidences | None


class KeptTable(TypedDict):
    """A lookup that was kept as it is."""

    name: str
    rows: int
    private: list[str]


class Fault(TypedDict):
    """How many rows break a key or a link."""

    what: str
    table: str
    where: str
    real: int
    synthetic: int


class Relation(TypedDict):
    """How a child's column goes with its parent's."""

    link: str
    parent_column: str
    child_column: str
    strength: Versus
    is_lost: bool


class DatabaseReport(TypedDict):
    """The figures of a report on linked tables."""

    tables: list[TableFigures]
    lookups: list[KeptTable]
    integrity: list[Fault]
    relations: list[Relation]
    histories: Histories
    notes: list[str]
