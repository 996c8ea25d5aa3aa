"""The report's figures. None of them holds a real row."""

from dataclasses import dataclass

from tabstudio.report.verdicts import Verdict, judge_privacy, judge_realism, judge_validity
from tabstudio.report.versus import Evidence, Versus
from tabstudio.rules.ruleset import Finding

CAUTION = (
    "This is evidence, not a privacy guarantee. Have someone who knows the data review a table before it is shared."
)


@dataclass(frozen=True)
class ColumnShares:
    """How one column's rows are spread over a few ranges or labels."""

    column: str
    bands: list[str]
    real: list[float]
    synthetic: list[float]
    gap: Versus | None  # the share of rows that would have to move to match the training rows


@dataclass(frozen=True)
class PairShares:
    """The same for two columns together."""

    first: int  # places in `Report.shapes`
    second: int
    real: list[list[float]]
    synthetic: list[list[float]]
    gap: Versus | None

    @property
    def largest(self) -> float:
        """Of all its shares, for one scale of colour."""
        return max(map(max, self.real + self.synthetic))


@dataclass(frozen=True)
class Report:
    """How realistic, valid and private a synthetic table is."""

    rows: int
    engine: str
    shapes: list[ColumnShares]
    joints: list[PairShares]  # worst first
    evidence: Evidence | None
    untested_because: str | None  # why there is no evidence
    findings: list[Finding]
    notes: list[str]

    @property
    def verdict(self) -> list[Verdict]:
        """Realistic, valid and private, in that order."""
        valid = judge_validity(self.findings, self.rows)
        if self.evidence is None:
            reason = self.untested_because or ""
            return [
                Verdict(False, "Realism not measured", reason),
                valid,
                Verdict(False, "Privacy not measured", reason),
            ]
        return [judge_realism(self.evidence), valid, judge_privacy(self.evidence)]

    @property
    def summary(self) -> str:
        """The verdicts' headings in a line."""
        return f"{self.rows:,} rows. " + " ".join(f"{verdict.heading}." for verdict in self.verdict)
