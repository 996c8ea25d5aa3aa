"""The report's figures. None of them holds a real row."""

from dataclasses import dataclass

from tabstudio.rules.ruleset import Finding

CAUTION = (
    "This is evidence, not a privacy guarantee. Have someone who knows the data review a table before it is shared."
)


@dataclass(frozen=True)
class Versus:
    """A figure for the synthetic rows, and the same for real rows that the engine never saw."""

    synthetic: float
    real: float


@dataclass(frozen=True)
class Shape:
    column: str
    bands: list[str]
    real: list[float]
    synthetic: list[float]
    gap: Versus | None  # the share of rows that would have to move to match the training rows


@dataclass(frozen=True)
class Joint:
    first: int  # places in `Report.shapes`
    second: int
    real: list[list[float]]
    synthetic: list[list[float]]
    gap: Versus | None


@dataclass(frozen=True)
class Usefulness:
    target: str
    metric: str
    score: Versus  # of a model trained on synthetic rows, and of one trained on real rows
    guess: float


@dataclass(frozen=True)
class Evidence:
    """What can be measured only against held-out rows."""

    held_out: int
    detection: Versus
    giveaways: dict[str, float]  # how much the detector's AUC falls when a column is shuffled
    usefulness: Usefulness | None
    closer: Versus
    closer_error: float
    copies: Versus


@dataclass(frozen=True)
class Report:
    rows: int
    engine: str
    shapes: list[Shape]
    joints: list[Joint]  # worst first
    evidence: Evidence | None
    findings: list[Finding]
    notes: list[str]

    @property
    def verdict(self) -> list[tuple[bool, str, str]]:
        """Realistic, valid, private: whether each is good news, a heading, and the figures."""
        rules = [finding for finding in self.findings if finding.family != "privacy"]
        left, broken = sum(f.left for f in rules), sum(f.broken for f in rules)
        valid = (
            not left,
            "Not valid" if left else "Valid",
            f"{len(rules)} rules checked on {self.rows:,} rows: {broken:,} cells repaired, {left:,} left broken.",
        )
        if (evidence := self.evidence) is None:
            unknown = "There are too few real rows to hold some out for a fair test."
            return [(False, "Realism not measured", unknown), valid, (False, "Privacy not measured", unknown)]
        detection, closer, copies = evidence.detection, evidence.closer, evidence.copies
        excess = detection.synthetic - max(0.5, detection.real)
        is_private = (
            closer.synthetic <= 0.53 + 2 * evidence.closer_error and copies.synthetic <= 1.5 * copies.real + 0.005
        )
        realistic = (
            excess < 0.2,
            "Realistic" if excess < 0.1 else "Fairly realistic" if excess < 0.2 else "Easy to tell from real rows",
            f"A detector scores {detection.synthetic:.2f} against unseen real rows. Real rows score "
            f"{detection.real:.2f}; "
            "0.5 is a coin toss and 1 is always caught.",
        )
        private = (
            is_private,
            "Private, as far as tested" if is_private else "Closer to the real rows than it should be",
            f"{closer.synthetic:.0%} of rows are nearer a training row than an unseen one (real rows: "
            f"{closer.real:.0%}), "
            f"and {copies.synthetic:.1%} equal a training row (real rows: {copies.real:.1%}).",
        )
        return [realistic, valid, private]
