"""Everything that TabStudio stores, as it stands in the files.

A JSON file is {"tabstudio": a format's name, "version": VERSION, "content": ...}. Content is checked against its
declaration here whenever it is written, so a working class cannot change a file by accident. To change a declaration,
raise VERSION and add a step to `migrations.py`.

The fields of settings, tasks and rules are not repeated here. Users type them as flags and in rules files, so their
names are public and never change.
"""

from dataclasses import dataclass
from typing import Any, Literal

from typing_extensions import TypedDict

VERSION = 2

Settings = dict[str, Any]  # by flag
Matrix = list[list[float]]
History = list[dict[str, float]]  # figures at each check of a training run
Value = float | str | None  # a number, a time in seconds since 1970, a label, or a blank


# Tables


class Spelling(TypedDict):
    decimal: str | None
    places: int | None
    dates: str | None
    utc: bool
    merged: dict[str, str]


class Column(TypedDict):
    name: str
    kind: str
    description: str
    included: bool
    missing: list[str]
    spelling: Spelling


class Note(TypedDict):
    text: str
    option: str | None


class Loaded(TypedDict):
    names: list[str]
    notes: list[Note]
    separator: str | None
    sheets: list[str]


class Schema(TypedDict):
    columns: list[Column]
    size: int
    reading: Settings
    loaded: Loaded
    column_notes: list[list[Note]]
    corrected: list[str]
    plain: list[str]


class Profile(TypedDict):
    name: str
    kind: str
    blanks: int
    distinct: int
    summary: str
    histogram: list[int]
    warnings: list[str]
    suspect: str | None


class Table(TypedDict):
    name: str
    cells: str
    origin: str | None
    file_name: str
    schema: Schema
    profiles: list[Profile]
    encoder: str


class NumberBins(TypedDict):
    type: Literal["numbers"]
    edges: list[float]
    counts: list[int]
    means: list[float]
    points: Matrix
    blanks: int


class LabelBins(TypedDict):
    type: Literal["labels"]
    labels: list[str]
    label_counts: list[int]
    label_classes: list[int]
    blanks: int


Bins = NumberBins | LabelBins


# Runs


class Run(TypedDict):
    task_name: str
    task: Settings
    table_id: str | None
    table: Table | None
    started: float
    cluster: str | None


class RunState(TypedDict):
    status: str
    stage: str
    done: float
    seconds: float
    seconds_left: float | None
    message: str
    fault: str
    steps_done: int
    curve: History


# Models


class Coder(TypedDict):
    column: Column
    bins: Bins
    center: float
    scale: float
    target_statistics: list[float]


class NetworkShape(TypedDict):
    layers: int
    width: int
    heads: int
    bins: int


class Model(TypedDict):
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
    tables: list[str]
    settings: Settings
    shape: NetworkShape
    history: History


class Relations(TypedDict):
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
    target: str
    rows: int
    scores: dict[str, dict[str, float]]


# Features


class Feature(TypedDict):
    operator: str
    inputs: list["Feature | str"]
    label: str | None


class Lookup(TypedDict):
    feature: Feature
    keys: list[list[Value]]
    values: list[float | None] | list[list[float | None]]


class Recipe(TypedDict):
    target: str
    columns: list[Column]
    features: dict[str, Feature]
    lookups: list[Lookup]


class RankedFeature(TypedDict):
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
    name: str
    count: int


class CurvePoint(TypedDict):
    count: int
    score: float
    error: float


class SearchFindings(TypedDict):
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


# Rules and synthesis


class Rule(TypedDict):
    __pydantic_config__ = {"extra": "allow"}  # type: ignore[misc]  # noqa: RUF012  (the fields of its own kind)

    rule: str
    column: str
    enabled: bool
    found: bool
    exceptions: float


class Rules(TypedDict):
    rules: list[Rule]
    columns: list[Column]
    found_on: str | None


class Finding(TypedDict):
    rule: str
    family: str
    broken: int
    repairs: dict[str, int]
    left: int
    rows: list[int]
    given_up: bool


class ColumnPlan(TypedDict):
    column: Column
    transform: dict[str, Any]  # its name under "transform", and its own fields
    computed_by: int | None
    overridden_by: int | None


class MadeUpColumn(TypedDict):
    column: str
    style: str
    masks: dict[str, float]
    length: float
    group_sizes: dict[int, int]
    next_serial: int | None


class Plan(TypedDict):
    columns: list[ColumnPlan]
    made_up: list[MadeUpColumn]
    steps: dict[str, float]
    usual: dict[str, Value]


class Synthesizer(TypedDict):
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


class ClassTree(TypedDict):
    counts: list[int]
    specials: int


class TreesColumn(TypedDict):
    column: Column
    bins: Bins
    inputs: list[int]
    twins: list[int]
    guides: Matrix
    class_tree: ClassTree


class CopulaAxis(TypedDict):
    column: int
    counts: list[int]
    order: list[int]
    is_blank: bool


class Copula(TypedDict):
    columns: list[Column]
    bins: list[Bins]
    axes: list[CopulaAxis]
    correlation: Matrix


class LabelTokens(TypedDict):
    type: Literal["label"]
    labels: dict[str, list[int]]


class NumberTokens(TypedDict):
    type: Literal["number"]
    low: list[int]
    high: list[int]
    exponent: int | None
    numerals: dict[int, int]


class LanguageColumn(TypedDict):
    column: Column
    token: int
    cell: LabelTokens | NumberTokens
    has_blanks: bool


class LanguageEngine(TypedDict):
    slots: list[LanguageColumn]
    is_shuffled: bool
    config: str


class OutlineField(TypedDict):
    name: str
    kind: str
    description: str
    values: str


class Outline(TypedDict):
    about: str
    fields: list[OutlineField]
    rules: list[str]


# The report


class Versus(TypedDict):
    synthetic: float
    real: float


class ColumnShares(TypedDict):
    column: str
    bands: list[str]
    real: list[float]
    synthetic: list[float]
    gap: Versus | None


class PairShares(TypedDict):
    first: int
    second: int
    real: Matrix
    synthetic: Matrix
    gap: Versus | None


class Usefulness(TypedDict):
    target: str
    metric: str
    score: Versus
    guess: float


class Evidence(TypedDict):
    held_out: int
    detection: Versus
    giveaways: dict[str, float]
    usefulness: Usefulness | None
    closer: Versus
    closer_error: float
    copies: Versus


class Report(TypedDict):
    rows: int
    engine: str
    shapes: list[ColumnShares]
    joints: list[PairShares]
    evidence: Evidence | None
    untested_because: str | None
    findings: list[Finding]
    notes: list[str]


@dataclass(frozen=True, eq=False)
class Format:
    """One kind of JSON file."""

    name: str
    content: Any
    file: str = ""  # its name in a folder of TabStudio's, if that is not `name`.json
    indent: int | None = None  # for those that people edit

    @property
    def file_name(self) -> str:
        """What it is called in a folder of TabStudio's."""
        return self.file or f"{self.name}.json"


def columns_of(rows: str) -> Format:
    """What stands beside the Parquet file `rows`.parquet of a run."""
    return Format(f"{rows} columns", list[Column])


# In a workspace. A table's cells are the text columns c0, c1, ... of the DuckDB table `cells`, beside `set_aside`.
WORKSPACE = Format("workspace", dict[str, Any])
LAST_TABLE = Format("last table", str, "last-table.json")
TABLE = Format("table", Table)
RUN = Format("run", Run)
RUN_STATE = Format("state", RunState)
RUN_PROCESS = Format("process", tuple[int, float])

# Files of their own.
RULES = Format("rules file", Rules, "rules.json", indent=1)
RECIPE = Format("recipe", Recipe)
OUTLINE = Format("schema", Outline, indent=1)

# Folders, each marked by one of these. CONTENTS lists the files that TabStudio wrote into it.
CONTENTS = Format("contents", list[str])
MODEL = Format("model", Model)
BASE = Format("base model", Base, "base.json")
SYNTHESIZER = Format("synthesizer", Synthesizer)
WEIGHTS = "weights.safetensors"  # of a model or a base
REAL_HASHES = "hashes.safetensors"  # of a synthesizer

# In a synthesizer's folder, beside the engine's safetensors or LightGBM text. The neural one's is a model, network.
TREES_ENGINE = Format("trees engine", list[TreesColumn], "stages.json")
COPULA_ENGINE = Format("copula", Copula)
LANGUAGE_ENGINE = Format("language engine", LanguageEngine, "language.json")

# A checkpoint is one safetensors file, named by 16 hex digits that stand for its table and settings.
CHECKPOINT_NAME = r"[0-9a-f]{16}\.safetensors"

# Results, in a run's folder.
ADDED_TABLE = Format("table", str)
BASE_TABLES = Format("tables", list[str])
DRAFTED_DESCRIPTIONS = Format("drafts", dict[str, str])
TRAINING_HISTORY = Format("history", History)
RELATIONS = Format("relations", Relations)
COMPARISON = Format("comparison", Comparison)
ABSENT_COLUMNS = Format("absent", list[str])
FILLED_COUNTS = Format("counts", dict[str, int])
SEARCHED_ROWS = Format("searched", int)
SEARCH_FINDINGS = Format("findings", SearchFindings)
RULE_FINDINGS = Format("findings", list[Finding])
FOUND_RULES = Format("found rules", Rules)
PROFILES = Format("profiles", list[Profile])
REPORT = Format("report", Report)
