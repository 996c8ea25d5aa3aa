"""What a stored fit knows about entities, histories and series."""

from typing_extensions import TypedDict

from tabstudio.storage.formats.privacy import Tail
from tabstudio.storage.formats.synthesis import ClassTree
from tabstudio.storage.formats.tables import Column, Matrix, NumberBins, Value


class Level(TypedDict):
    """One level of entities."""

    key: str
    noun: str
    columns: list[str]
    count: int
    fewest: int
    most: int
    more_keys: list[str]


class Lookup(TypedDict):
    """A label that settles other columns."""

    key: str
    columns: list[str]
    count: int


class Structure(TypedDict):
    """What ties a table's rows together."""

    levels: list[Level]
    row_noun: str
    rows: int
    time: str | None
    rhythm: str | None
    is_series: bool
    lookups: list[Lookup]


class Roster(TypedDict):
    """Entities that stay the real ones."""

    cells: dict[str, list[Value]] | None
    counts: list[int]
    times: Matrix | None


class LinkedFit(TypedDict):
    """How a file is put together from its parts."""

    structure: Structure
    roster: Roster | None
    rows_a_subject: float


class Descent(TypedDict):
    """What a part's rows know of their parent."""

    parent: str
    key: str
    blank_with: str | None
    inherited: dict[str, str]
    numbers: list[str]
    scopes: list[str | None]
    years: dict[str, str]


class Childless(TypedDict):
    """Labels whose rows have no children."""

    count: str
    column: str
    labels: list[str]


class Calendar(TypedDict):
    """Times as ticks."""

    unit: str
    step: float
    origin: float
    open_days: str
    day_of_month: int
    has_clock: bool
    knots: list[float]
    activity: list[float]
    clocks: list[float]


class Timeline(TypedDict):
    """When a parent's rows may happen."""

    calendar: Calendar
    after: dict[str, bool]
    before: dict[str, bool]
    dates: list[str]
    is_fixed: bool
    is_regular: bool
    shortest_wait: float
    reach: float


class Baseline(TypedDict):
    """The level, trend and seasons of series."""

    own: list[str]
    shared: list[str]
    weights: Matrix


class Path(TypedDict):
    """One column of series."""

    column: Column
    is_log: bool
    low: float
    high: float
    baseline: Baseline
    terms: list[tuple[int, int, float]]
    scales: list[float]
    factors: Matrix


class Paths(TypedDict):
    """All such columns."""

    paths: list[Path]
    last: float


class Part(TypedDict):
    """A part without its synthesizer and its model."""

    name: str
    own: list[str]
    counts: dict[str, str]
    mean_counts: dict[str, float]
    childless: list[Childless]
    compared: list[str]
    descent: Descent | None
    supplied: list[str]
    engine: str
    time: str | None
    timeline: Timeline | None
    new_share: float
    undated: float
    runs_back: bool
    counts_back: list[str]
    paths: Paths | None
    drifting: list[str]
    balance: str | None


class Input(TypedDict):
    """A cell that a column of a history is predicted from."""

    name: str
    source: str
    is_label: bool
    is_kin: bool
    is_landmark: bool
    settles: bool
    edges: list[float]


class Company(TypedDict):
    """The labels that occur with each value of an input."""

    place: int
    values: list[float]
    bins: list[list[int]]
    is_of_blanks: bool


class Coder(TypedDict):
    """One column of a history as classes."""

    name: str
    is_label: bool
    is_whole: bool
    kind: str | None
    inputs: list[Input]
    bins: NumberBins
    twins: list[int]
    guides: Matrix
    tree: ClassTree
    companies: list[Company]


class Drift(TypedDict):
    """A number that is drawn as a step."""

    name: str
    base: str
    is_ratio: bool
    low: float
    high: float
    is_whole: bool
    kind: str | None


class Coding(TypedDict):
    """A column as floats."""

    column: Column
    labels: list[str]


class Ledger(TypedDict):
    """A running balance."""

    amounts: dict[str, float]
    sign: str | None
    negative: list[str]
    steps: dict[str, float]
    tails: dict[str, list[Tail]]
    low: float
    high: float
    from_zero: bool


class HistoryModel(TypedDict):
    """The trees engine's model of histories, without its odds."""

    coders: list[Coder]
    timing: int
    fields: list[str]
    drifts: dict[str, Drift]
    codings: dict[str, Coding]
    context: dict[str, tuple[str, str]]
    repeated: list[str]
    ledger: Ledger | None


class IndependentRows(TypedDict):
    """Another engine's model of a parent's rows, without the engine."""

    engine: str
    names: list[str]
    own: list[str]
    constants: dict[str, float]
