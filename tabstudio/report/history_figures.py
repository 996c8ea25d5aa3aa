"""The figures about rows that belong together, in one table or in several. None holds a real subject's own rows."""

from dataclasses import dataclass, field, replace

from tabstudio.report.departures import Departure
from tabstudio.report.versus import ColumnShares, Membership, Versus

ABOUT_SPREADS = (
    "A gap is the share that would have to move to match the real ones. A range that fewer than five real subjects "
    "share is shown as empty."
)

Line = list[float | None]  # None where there is nothing that may be shown


@dataclass(frozen=True)
class Paths:
    """Real lines beside synthetic ones, on one scale."""

    title: str
    about: str
    steps: list[str]
    names: list[str]  # of the lines
    real: list[Line]
    synthetic: list[Line]

    @property
    def span(self) -> tuple[float, float]:
        """The lowest and the highest value, which differ."""
        values = [value for line in self.real + self.synthetic for value in line if value is not None]
        low, high = min(values, default=0), max(values, default=0)
        return (low, high) if low < high else (low - 1, high + 1)


@dataclass(frozen=True)
class Detection:
    """The AUC of a detector, beside its AUC on one half of the real rows against the other."""

    of: str  # such as "whole histories of customers"
    score: Versus
    giveaways: list[str]  # what it goes by most

    @property
    def excess(self) -> float:
        """Over what real rows score."""
        return self.score.synthetic - max(0.5, self.score.real)


@dataclass(frozen=True)
class Trait:
    """A figure that a series should keep."""

    about: str
    value: Versus


@dataclass(frozen=True)
class SubjectTest:
    """What the synthetic subjects give away about the real ones, each taken with all its rows."""

    of: str  # such as "histories of customers"
    unseen: int
    columns: int  # that the attacker compares
    membership: Membership
    nearness: Versus  # the share that lies by one training subject, and by no other
    nearness_error: float


@dataclass(frozen=True)
class Echo:
    """How closely a synthetic series repeats the ups and downs of a real one, in the column where it does so most."""

    column: str
    correlation: float
    limit: float  # that chance and the calendar can reach

    @property
    def excess(self) -> float:
        """Above 0 for a copy."""
        return self.correlation - self.limit


@dataclass(frozen=True)
class Histories:
    """How well rows that belong together are kept, and whether they give a subject away."""

    counts: list[ColumnShares] = field(default_factory=list)
    gaps: list[ColumnShares] = field(default_factory=list)
    changes: list[ColumnShares] = field(default_factory=list)
    paths: list[Paths] = field(default_factory=list)
    detections: list[Detection] = field(default_factory=list)
    traits: list[Trait] = field(default_factory=list)
    departures: list[Departure] = field(default_factory=list)
    unjudged: list[str] = field(default_factory=list)  # why some of their realism was not measured
    subject_tests: list[SubjectTest] = field(default_factory=list)
    echo: Echo | None = None
    untested: list[str] = field(default_factory=list)  # why some of their privacy was not measured
    is_series: bool = False  # so that its levels are meant to differ from the real ones

    def with_those_of(self, table: str, other: "Histories") -> "Histories":
        """With the figures of the histories within one table of a database, under its name."""

        def named(shapes: list[ColumnShares]) -> list[ColumnShares]:
            return [replace(shape, column=f"{table}: {shape.column}") for shape in shapes]

        def said(sentences: list[str]) -> list[str]:
            return [f"In {table}: {sentence}" for sentence in sentences]

        is_untested = other.is_series and not other.echo and not other.untested
        untested = ["No column has ups and downs to test the series on."] if is_untested else other.untested
        echoes = [self.echo, other.echo and replace(other.echo, column=f"{table}.{other.echo.column}")]
        return Histories(
            self.counts + named(other.counts),
            self.gaps + named(other.gaps),
            self.changes + named(other.changes),
            self.paths + [replace(each, title=f"{table}.{each.title}") for each in other.paths],
            self.detections + [replace(each, of=f"{each.of} in {table}") for each in other.detections],
            self.traits + [replace(each, about=f"{table}: {each.about}") for each in other.traits],
            self.departures + [replace(each, text=f"In {table}: {each.text}") for each in other.departures],
            self.unjudged + said(other.unjudged),
            self.subject_tests + [replace(each, of=f"{each.of} in {table}") for each in other.subject_tests],
            max(filter(None, echoes), key=lambda echo: echo.excess, default=None),
            self.untested + said(untested),
        )

    @property
    def spreads(self) -> dict[str, list[ColumnShares]]:
        """The bar charts that there are, under their headings."""
        groups = {"How many": self.counts, "Gaps in time": self.gaps, "Change from row to row": self.changes}
        return {heading: shapes for heading, shapes in groups.items() if shapes}

    @property
    def tests(self) -> list[tuple[str, str, str]]:
        """Each test in words, with its figure and the reference for that."""
        scores = [(f"A detector on {each.of} (AUC; 0.5 is a coin toss)", each.score) for each in self.detections]
        scores += [(trait.about, trait.value) for trait in self.traits]
        tests = [(about, f"{score.synthetic:.2f}", f"{score.real:.2f}") for about, score in scores]
        for test in self.subject_tests:
            nouns, attack, nearness = test.of, test.membership.overall, test.nearness
            about = f"Membership, {nouns}"
            tests += [
                (f"{about}: training ones told from unseen ones (AUC)", f"{attack.auc:.2f}", "0.50"),
                (f"{about}: training ones caught at 1% false alarms", f"{attack.hits:.1%}", "1.0%"),
                (
                    f"Nearness, {nouns}: close to a training one",
                    f"{nearness.synthetic:.1%}",
                    f"{nearness.real:.1%}",
                ),
                (f"Near copies among {nouns}", f"{test.membership.near_copies:,}", "0"),
            ]
        if echo := self.echo:
            about = f"Changes of {echo.column} that repeat the real ones, at any shift in time (correlation)"
            tests.append((about, f"{echo.correlation:.2f}", f"up to {min(echo.limit, 1):.2f}"))
        return tests
