"""From figures to good or bad news. A verdict is green only if nothing that was measured speaks against it."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from tabstudio.privacy.audit import Exposure, worst_first
from tabstudio.privacy.differential.guarantee import Guarantee
from tabstudio.privacy.levels import Level
from tabstudio.report.departures import Departure
from tabstudio.report.versus import UNSEEN, Attack, Evidence, Membership, Versus
from tabstudio.rules.ruleset import Finding
from tabstudio.synthesis.validation import PRIVACY
from tabstudio.wording import counted, listed, quoted

FEWEST_FOR_A_DETECTOR = 35  # unseen rows; with fewer, its trees cannot split and it scores 0.5 whatever it sees
FAIR, EASY = 0.1, 0.2  # by how much a detector beats its score on real rows
ALWAYS_CAUGHT = 0.9  # for its score itself
WIDE_GAP = 0.15  # of a column's rows, beyond the gap of unseen real rows
LEAKING_AUC, LEAKING_HITS, LEAKING_ADVANTAGE = 0.53, 0.03, 0.03  # for the low end of an interval
DOUBTFUL_AUC = 0.65  # for the figure itself, however wide its interval
NEAR_COPIES = 3  # subjects

REALISTIC, FAIRLY_REALISTIC = "Realistic", "Fairly realistic"
REALISM_NOT_MEASURED, PRIVACY_NOT_MEASURED = "Realism not measured", "Privacy not measured"
REAL_VALUES, TOO_FEW_TO_HIDE = "Real values in", "May give real rows away"
TOO_CLOSE = "Closer to the real rows than it should be"


class Verdict(NamedTuple):
    """A heading, whether it is good news, and the figures behind it."""

    is_good: bool
    heading: str
    text: str

    def adding(self, *sentences: str) -> "Verdict":
        """With these after its own text."""
        return self._replace(text=" ".join(filter(None, [self.text, *sentences])))


@dataclass(frozen=True)
class Checks:
    """What every exported cell was checked for, against all real rows."""

    level: Level
    subjects: str  # a sentence about whom a rare value is counted by
    exposures: list[Exposure]
    weakness: str | None  # why the level's promises do not hold for these rows


def judge_realism(
    evidence: Evidence | None,
    untested: str,
    departures: Sequence[Departure],
    gaps: Mapping[str, Versus],
    reference: str = UNSEEN,
) -> Verdict:
    """By each column alone, and by how much better the detector does than it does on real rows."""
    faults = [departure.text for departure in departures[:2]]
    if evidence is None:
        return Verdict(False, REALISM_NOT_MEASURED, " ".join([untested, *faults]))
    detection = evidence.detection
    excess = detection.synthetic - max(0.5, detection.real)
    scores = (
        f"A detector scores {detection.synthetic:.2f} against {reference}. Real rows score {detection.real:.2f}; "
        "0.5 is a coin toss and 1 is always caught."
    )
    if departures:
        return Verdict(False, f"Unlike the real rows in {departures[0].column}", " ".join([*faults, scores]))
    if evidence.held_out < FEWEST_FOR_A_DETECTOR:
        return Verdict(False, REALISM_NOT_MEASURED, f"{evidence.held_out} unseen rows are too few to train a detector.")
    worst = max(gaps, key=lambda name: gaps[name].synthetic - gaps[name].real)
    gap = gaps[worst]
    text = f"{scores} The worst column is {worst}, with a gap of {gap.synthetic:.0%} (real rows: {gap.real:.0%})."
    if excess >= EASY or detection.synthetic > ALWAYS_CAUGHT:
        return Verdict(False, "Easy to tell from real rows", text)
    if gap.synthetic - gap.real > WIDE_GAP + evidence.closer_error:
        return Verdict(False, f"Unlike the real rows in {worst}", text)
    return Verdict(True, REALISTIC if excess < FAIR else FAIRLY_REALISTIC, text)


def judge_validity(findings: Sequence[Finding], rows: int) -> Verdict:
    """Conditions count as rules. One that was given up is no good news, though nothing could be done about it."""
    kept = [finding for finding in findings if finding.family != PRIVACY and not finding.given_up]
    lost = sorted((finding for finding in findings if finding.given_up and finding.left), key=lambda each: -each.left)
    left = sum(finding.left for finding in kept)
    repaired = sum(finding.broken for finding in kept) - left
    text = f"{counted(len(kept), 'rule')} checked on {rows:,} rows: {repaired:,} cells repaired, {left:,} left broken."
    if left:
        worst = max(kept, key=lambda finding: finding.left)
        return Verdict(False, "Not valid", f"“{worst.rule}” is broken in {counted(worst.left, 'row')}. {text}")
    if lost:
        gave_up = f"Gave up {quoted(finding.rule for finding in lost[:3])}."
        return Verdict(False, f"Valid but for {counted(len(lost), 'rule')}", f"{gave_up} {text}")
    repairs: Counter[str] = Counter()
    for finding in kept:
        repairs[finding.column] += finding.broken
    most = (f" Most repairs were in {name}." for name, count in repairs.most_common(1) if name and count)
    return Verdict(True, "Valid", text + next(most, ""))


def judge_privacy(evidence: Evidence | None, untested: str, checks: Checks | None, is_series: bool = False) -> Verdict:
    """By the real values among the exported cells first, and then by what an attacker can learn."""
    if checks is None:
        reason = "This report is from an earlier TabStudio, which did not look for real values. Generate again."
        return Verdict(False, PRIVACY_NOT_MEASURED, reason)
    cells = judge_cells(checks.exposures, checks.weakness)
    if is_grave(cells):
        return cells
    holds = cells.text
    if evidence is None or evidence.membership is None:
        return Verdict(False, PRIVACY_NOT_MEASURED, f"{untested} {holds}")
    if leaks := list(_leaks(evidence, evidence.membership, is_series)):
        worst = f"The worst column is {evidence.membership.worst_column}."
        return Verdict(False, TOO_CLOSE, " ".join([leaks[0], worst, holds]))
    attack = f"A membership attack scores {evidence.membership.overall.auc:.2f}, where 0.5 learns nothing."
    if not cells.is_good:
        return cells.adding(attack)
    if attribute := evidence.attribute:
        guesses = f"{attribute.of_training:.0%} of training rows, and {attribute.of_held_out:.0%} of unseen ones"
        attack += f" {attribute.column} is guessed for {guesses}."
    else:
        attack += " Guessing a cell was not tested, as no column is marked sensitive."
    return cells.adding(attack)


def judge_guarantee(guarantee: Guarantee) -> Verdict:
    """Privacy by the bound, which no test could add to."""
    if guarantee.weakness:
        return Verdict(False, "A weak guarantee", f"{guarantee.weakness} {guarantee.promise} {guarantee.scope}")
    return Verdict(True, "Differentially private", f"{guarantee.promise} {guarantee.scope}")


def judge_cells(exposures: Sequence[Exposure], weakness: str | None) -> Verdict:
    """Privacy by the real values among the exported cells alone."""
    found = worst_first(exposures)
    holds = f"The rows hold {listed(map(str, found), 3)}." if found else ""
    if found and found[0].what != "rare label":
        return Verdict(False, f"{REAL_VALUES} {found[0].column}", holds)
    if weakness:
        return Verdict(False, TOO_FEW_TO_HIDE, f"{weakness} {holds}".strip())
    if found:
        rare = counted(sum(exposure.values for exposure in found), "rare label")
        way_out = "Fewer than five subjects hold each. The strict level (--privacy strict) pools them."
        return Verdict(False, f"Holds {rare}", f"{holds} {way_out}")
    holds = "No real key, personal value, point, text, rare label or extreme is in the rows."
    return Verdict(True, "Private, as far as tested", holds)


def is_grave(privacy: Verdict) -> bool:
    """Whether it is worse than rare labels, or a test that could not be run."""
    return privacy.heading.startswith((REAL_VALUES, TOO_FEW_TO_HIDE, TOO_CLOSE))


def _leaks(evidence: Evidence, membership: Membership, is_series: bool) -> Iterator[str]:
    """A sentence for each test that the rows fail. A long stretch of a path can have one nearest row, by chance."""
    closer, copies, attribute = evidence.closer, evidence.copies, evidence.attribute
    yield from membership_leaks(membership, "rows")
    if attribute and attribute.advantage.low > LEAKING_ADVANTAGE:
        yield (
            f"{attribute.column} is guessed for {attribute.of_training:.0%} of training rows, and only for "
            f"{attribute.of_held_out:.0%} of unseen ones."
        )
    if not is_series and closer.synthetic > 0.53 + 2 * evidence.closer_error:
        yield f"{closer.synthetic:.0%} of rows are nearer a training row than an unseen one, and half should be."
    if copies.synthetic > 1.5 * copies.real + 0.005:
        yield f"{copies.synthetic:.1%} of rows equal a training row, against {copies.real:.1%} by chance."


def membership_leaks(
    membership: Membership, nouns: str, near_copies: int = NEAR_COPIES, is_on_few: bool = False
) -> Iterator[str]:
    """A sentence for each way in which the attack succeeds.

    Where it `is_on_few` unseen subjects, chance must be ruled out, and the unusual ones are too few to do that.
    """
    attacks = [("Training", membership.overall), ("The most unusual training", membership.unusual)]
    for which, attack in attacks[:1] if is_on_few else attacks:
        if _succeeds(attack, is_decisive=attack is membership.overall and not is_on_few):
            yield (
                f"{which} {nouns} can be told from unseen ones, with an AUC of {attack.auc:.2f}, and "
                f"{attack.hits.value:.0%} are caught at 1% false alarms."
            )
    if membership.near_copies >= near_copies:
        yield f"{membership.near_copies:,} training subjects have a near copy among the {nouns}."


def _succeeds(attack: Attack, is_decisive: bool) -> bool:
    is_doubtful = is_decisive and attack.auc.value > DOUBTFUL_AUC
    return attack.auc.low > LEAKING_AUC or attack.hits.low > LEAKING_HITS or is_doubtful
