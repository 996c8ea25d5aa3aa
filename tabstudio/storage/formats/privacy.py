"""What a stored fit knows about the values that it replaces and hides."""

from typing_extensions import TypedDict

from tabstudio.storage.formats.tables import Matrix


class MadeUpColumn(TypedDict):
    """What a column's new values should be like."""

    column: str
    style: str
    masks: dict[str, float]
    length: float
    group_sizes: dict[int, int]
    next_serial: int | None
    follows: str | None
    traits: list[str]


class PersonalColumn(TypedDict):
    """One detail of a person."""

    column: str
    detail: str
    form: str
    case: str


class Person(TypedDict):
    """Columns that are made up together."""

    columns: list[PersonalColumn]
    locale: str
    sex: str | None
    sexes: dict[str, str]
    country: str | None
    locales: dict[str, str]
    calling_codes: dict[str, str]


class PointSpelling(TypedDict):
    """One way in which a point is written."""

    columns: list[str]
    decimals: int
    around: list[str]
    mapping: Matrix


class Place(TypedDict):
    """Where a point may lie."""

    spellings: list[PointSpelling]
    squares: Matrix
    areas: dict[str, list[str | None]]


class Secret(TypedDict):
    """Columns whose real values are looked for."""

    what: str
    columns: list[str]


class Tail(TypedDict):
    """One end of a column of numbers."""

    sign: int
    edge: float
    reached: float
    average: float
    bound: float
    farthest: float
    withheld: float


class Policy(TypedDict):
    """What is secret in a table."""

    level: str
    subjects: list[str]
    secrets: list[Secret]
    common: dict[str, list[str]]
    tails: dict[str, list[Tail]]
    weakness: str | None


class Use(TypedDict):
    """A part of a privacy budget."""

    purpose: str
    columns: list[str]
    share: float
    noise: float


class Guarantee(TypedDict):
    """What differential privacy promises of a fit, and where its budget went."""

    epsilon: float
    delta: float
    entity: str | None
    entity_rows: int
    rows: int
    rarest_label: int
    serving_epsilon: float | None
    uses: list[Use]


class Variable(TypedDict):
    """The cells of a column, or of a part of one, with their noisy counts."""

    column: str
    part: str
    counts: list[float]
    blanks: float
    noise: float
    labels: list[str]
    pool: str | None
    lows: list[float]
    highs: list[float]
    step: float
    classes: list[int]
    after: str | None


class Marginal(TypedDict):
    """The noisy counts of a few variables' classes together."""

    variables: list[int]
    counts: list[float]
    noise: float


class Release(TypedDict):
    """All that a fit under differential privacy took from the real rows."""

    guarantee: Guarantee
    rows: int
    variables: list[Variable]
    marginals: list[Marginal]
