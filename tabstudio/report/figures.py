"""The report's figures. None of them holds a real row."""

from dataclasses import dataclass, field, replace

from tabstudio.errors import InputError
from tabstudio.privacy.audit import Exposure
from tabstudio.privacy.differential.guarantee import Guarantee
from tabstudio.report.departures import Departure
from tabstudio.report.history_figures import Histories
from tabstudio.report.history_verdicts import (
    judge_series,
    privacy_with_histories,
    realism_of_rows_alone,
    realism_with_histories,
)
from tabstudio.report.verdicts import Checks, Verdict, judge_guarantee, judge_privacy, judge_realism, judge_validity
from tabstudio.report.versus import SET_APART, UNSEEN, ColumnShares, Evidence, Versus
from tabstudio.rules.ruleset import Finding

CAUTION = (
    "This is evidence, not a privacy guarantee. Have someone who knows the data review a table before it is shared."
)
COVERED = "This report holds nothing but what the guarantee covers, so it can be sent with the rows."
NOT_COVERED = (
    "The comparisons with real rows are outside the guarantee. Keep them to yourself, and send the report without "
    "them (--no-compare)."
)
OUTSIDE = "Outside the guarantee"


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
class BetterEngine:
    """One that was tried on the same table, and did clearly better."""

    engine: str
    detection: float  # the detector's AUC on its rows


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
    checks: Checks | None = None  # None in a report of format 1
    departures: list[Departure] = field(default_factory=list)
    histories: Histories | None = None  # None unless the rows were drawn with a structure
    ignored_structure: str | None = None  # a sentence about what the real rows have, and these were drawn without
    guarantee: Guarantee | None = None  # under differential privacy
    better_engine: BetterEngine | None = None

    @classmethod
    def covered(cls, rows: int, findings: list[Finding], notes: list[str], guarantee: Guarantee) -> "Report":
        """One that the guarantee covers, as no real row was looked at for it."""
        untested = "The rows were not compared with real ones."
        return cls(rows, "differentially private", [], [], None, untested, findings, notes, guarantee=guarantee)

    def without_comparisons(self) -> "Report":
        """Of rows under differential privacy, the part that the guarantee covers."""
        if self.guarantee is None:
            raise InputError("Only rows that were drawn with an epsilon have a report without comparisons.")
        return self.covered(self.rows, self.findings, self.notes, self.guarantee)

    @property
    def is_covered(self) -> bool:
        """Whether the guarantee of differential privacy holds for all of it."""
        return self.guarantee is not None and self == self.without_comparisons()

    @property
    def caution(self) -> str:
        """What its reader must know before passing it on."""
        return COVERED if self.is_covered else NOT_COVERED if self.guarantee else CAUTION

    @property
    def advice(self) -> str | None:
        """What to change for more realistic rows."""
        if not (self.better_engine and self.evidence):
            return None
        better = self.better_engine
        return (
            f"The {better.engine} engine does clearly better on this table. In a trial, a detector scored "
            f"{better.detection:.2f} on its rows, against {self.evidence.detection.synthetic:.2f} on these. "
            f"(--engine {better.engine})"
        )

    @property
    def reference(self) -> str:
        """What the real rows are called whose figures stand beside the synthetic ones."""
        return SET_APART if self.guarantee else UNSEEN

    @property
    def verdict(self) -> list[Verdict]:
        """Realistic, valid and private, in that order."""
        if self.guarantee:
            validity = judge_validity(self.findings, self.rows)
            return [self._realism_with_noise(self.guarantee), validity, judge_guarantee(self.guarantee)]
        untested = self.untested_because or ""
        is_series = bool(self.histories and self.histories.is_series)
        realism, privacy = self._realism(), judge_privacy(self.evidence, untested, self.checks, is_series)
        if self.histories:
            privacy = privacy_with_histories(privacy, self.histories)
        if self.ignored_structure:
            realism = realism_of_rows_alone(realism, self.ignored_structure)
        return [realism, judge_validity(self.findings, self.rows), privacy]

    def _realism(self) -> Verdict:
        if self.histories and self.histories.is_series:
            return judge_series(self.histories, self.departures)
        gaps = {shape.column: shape.gap for shape in self.shapes if shape.gap}
        of_rows = judge_realism(self.evidence, self.untested_because or "", self.departures, gaps, self.reference)
        return realism_with_histories(of_rows, self.histories) if self.histories else of_rows

    def _realism_with_noise(self, guarantee: Guarantee) -> Verdict:
        measured = self._realism()
        if not self.is_covered:
            measured = measured._replace(text=f"{OUTSIDE}: {measured.text}")
        if guarantee.too_small:
            return Verdict(False, "Too small for its epsilon", f"{guarantee.too_small} {measured.text}")
        return measured

    @property
    def tests(self) -> list[tuple[str, str, str]]:
        """Each test in words, with its figure and the reference for that: those of histories, then those of rows."""
        if self.guarantee:
            return self.evidence.tests_of_realism(self.reference) if self.evidence else []
        return [test for part in (self.histories, self.evidence) if part for test in part.tests]

    def with_exposures(self, exposures: list[Exposure]) -> "Report":
        """With these counts in place of the earlier ones of their columns."""
        if self.checks is None:
            return self
        by_column = {exposure.column: exposure for exposure in exposures}
        merged = [by_column.get(exposure.column, exposure) for exposure in self.checks.exposures]
        return replace(self, checks=replace(self.checks, exposures=merged))

    @property
    def summary(self) -> str:
        """The verdicts' headings in a line."""
        return f"{self.rows:,} rows. " + " ".join(f"{verdict.heading}." for verdict in self.verdict)
