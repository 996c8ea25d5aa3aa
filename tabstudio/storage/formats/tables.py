"""Stored tables, their columns and their runs."""

from typing import Any, Literal

from typing_extensions import TypedDict

Settings = dict[str, Any]  # by flag
Matrix = list[list[float]]
History = list[dict[str, float]]  # figures at each check of a training run
Value = float | str | None  # a number, a time in seconds since 1970, a label, or a blank


class Spelling(TypedDict):
    """How a column's cells were written."""

    decimal: str | None
    places: int | None
    dates: str | None
    utc: bool
    merged: dict[str, str]
    digits: str | None
    first_year: int | None
    zone: str | None
    clock: str | None
    durations: str | None
    booleans: list[str] | None
    spaces: str | None


class Column(TypedDict):
    """A column without its cells."""

    name: str
    kind: str
    description: str
    included: bool
    missing: list[str]
    spelling: Spelling
    role: str | None
    is_unnamed: bool


class Note(TypedDict):
    """Something that the reader did."""

    text: str
    option: str | None
    example: str


class Loaded(TypedDict):
    """What was seen of the file as a whole."""

    names: list[str]
    notes: list[Note]
    separator: str | None
    sheets: list[str]
    unnamed: list[str]
    units: dict[str, str]
    kinds: dict[str, str]
    zones: dict[str, str]


class Schema(TypedDict):
    """A loaded table without its cells."""

    columns: list[Column]
    size: int
    reading: Settings
    loaded: Loaded
    column_notes: list[list[Note]]
    corrected: list[str]
    plain: list[str]
    former_spellings: dict[str, Spelling]


class Profile(TypedDict):
    """What is in one column."""

    name: str
    kind: str
    blanks: int
    distinct: int
    summary: str
    histogram: list[int]
    warnings: list[str]
    suspect: str | None


class Table(TypedDict):
    """A table of a workspace."""

    name: str
    cells: str
    origin: str | None
    file_name: str
    schema: Schema
    profiles: list[Profile]
    encoder: str
    shelved: dict[str, Settings]


class Link(TypedDict):
    """A foreign key."""

    child: str
    columns: list[str]
    parent: str
    parent_columns: list[str]


class Links(TypedDict):
    """What holds a database together."""

    keys: dict[str, list[str]]
    links: list[Link]
    lookups: list[str]


class Database(TypedDict):
    """A database of a workspace."""

    name: str
    origin: str
    reading: Settings
    roles: dict[str, dict[str, str]]
    links: Links | None
    read_at: float


class NumberBins(TypedDict):
    """The ranges of an ordered column."""

    type: Literal["numbers"]
    edges: list[float]
    counts: list[int]
    means: list[float]
    points: Matrix
    blanks: int


class LabelBins(TypedDict):
    """The classes of a column of labels."""

    type: Literal["labels"]
    labels: list[str]
    label_counts: list[int]
    label_classes: list[int]
    blanks: int


Bins = NumberBins | LabelBins


class Run(TypedDict):
    """What a run was asked to do."""

    task_name: str
    task: Settings
    table_id: str | None
    table: Table | None
    started: float
    cluster: str | None


class RunState(TypedDict):
    """How far a run has got."""

    status: str
    stage: str
    done: float
    seconds: float
    seconds_left: float | None
    message: str
    fault: str
    steps_done: int
    curve: History
