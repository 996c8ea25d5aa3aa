"""From figures to good or bad news."""

from collections.abc import Sequence
from typing import NamedTuple

from tabstudio.report.versus import Evidence
from tabstudio.rules.ruleset import Finding
from tabstudio.synthesis.validation import PRIVACY
from tabstudio.wording import counted, quoted


class Verdict(NamedTuple):
    """A heading, whether it is good news, and the figures behind it."""

    is_good: bool
    heading: str
    text: str


def judge_realism(evidence: Evidence) -> Verdict:
    """By how much better the detector does than it does on real rows."""
    detection = evidence.detection
    excess = detection.synthetic - max(0.5, detection.real)
    text = (
        f"A detector scores {detection.synthetic:.2f} against unseen real rows. Real rows score {detection.real:.2f}; "
        "0.5 is a coin toss and 1 is always caught."
    )
    if excess >= 0.2:
        return Verdict(False, "Easy to tell from real rows", text)
    return Verdict(True, "Realistic" if excess < 0.1 else "Fairly realistic", text)


def judge_validity(findings: Sequence[Finding], rows: int) -> Verdict:
    """A rule that was given up is no good news, though nothing could be done about it."""
    kept = [finding for finding in findings if finding.family != PRIVACY and not finding.given_up]
    lost = [finding.rule for finding in findings if finding.given_up and finding.left]
    left = sum(finding.left for finding in kept)
    repaired = sum(finding.broken for finding in kept) - left
    text = f"{len(kept)} rules checked on {rows:,} rows: {repaired:,} cells repaired, {left:,} left broken."
    if left:
        return Verdict(False, "Not valid", text)
    if lost:
        return Verdict(False, f"Valid but for {counted(len(lost), 'rule')}", f"Gave up {quoted(lost[:3])}. {text}")
    return Verdict(True, "Valid", text)


def judge_privacy(evidence: Evidence) -> Verdict:
    """By closeness to the training rows, and by copies of them."""
    closer, copies = evidence.closer, evidence.copies
    text = (
        f"{closer.synthetic:.0%} of rows are nearer a training row than an unseen one (real rows: {closer.real:.0%}), "
        f"and {copies.synthetic:.1%} equal a training row (real rows: {copies.real:.1%})."
    )
    if closer.synthetic > 0.53 + 2 * evidence.closer_error or copies.synthetic > 1.5 * copies.real + 0.005:
        return Verdict(False, "Closer to the real rows than it should be", text)
    return Verdict(True, "Private, as far as tested", text)
