"""What the figures about histories add to the verdicts on rows."""

from collections.abc import Iterator, Sequence

from tabstudio.report.departures import Departure
from tabstudio.report.history_figures import Histories
from tabstudio.report.verdicts import (
    ALWAYS_CAUGHT,
    EASY,
    FAIR,
    FAIRLY_REALISTIC,
    NEAR_COPIES,
    PRIVACY_NOT_MEASURED,
    REALISM_NOT_MEASURED,
    REALISTIC,
    TOO_CLOSE,
    Verdict,
    is_grave,
    membership_leaks,
)

FEWEST_UNSEEN = 20  # subjects; with fewer, a test can show a leak, but cannot show that there is none
MANY_UNSEEN = 100
TELLING_COLUMNS, NEAR_COPIES_OF_LITTLE = 4, 15  # in fewer columns, a row is often met by chance
TOO_NEAR = 0.05  # of the subjects, beyond the share of unseen ones and three standard errors


def judge_histories(histories: Histories, departures: Sequence[Departure] = ()) -> Verdict:
    """Realism by what is plainly wrong, here or in `departures`, and by the detector that does best."""
    worst = max(histories.detections, key=lambda detection: detection.excess, default=None)
    scores = ""
    if worst:
        scores = f"On {worst.of}, a detector scores {worst.score.synthetic:.2f} (real ones: {worst.score.real:.2f})."
    if faults := [*departures, *histories.departures]:
        heading = f"Unlike the real {'rows' if departures else 'histories'} in {faults[0].column}"
        return Verdict(False, heading, "").adding(
            *(fault.text for fault in faults[:2]), scores, *histories.unjudged[:1]
        )
    if worst and (worst.excess >= EASY or worst.score.synthetic > ALWAYS_CAUGHT):
        goes_by = f"It goes most by {worst.giveaways[0]}." if worst.giveaways else ""
        return Verdict(False, "Easy to tell from real histories", scores).adding(goes_by, *histories.unjudged[:1])
    if histories.unjudged or not worst:
        reasons = histories.unjudged or ["There is nothing in them to compare."]
        return Verdict(False, REALISM_NOT_MEASURED, "").adding(*reasons[:3], scores)
    return Verdict(True, REALISTIC if worst.excess < FAIR else FAIRLY_REALISTIC, scores)


def judge_series(histories: Histories, departures: Sequence[Departure]) -> Verdict:
    """Of its single rows, only the `departures` of the columns that do not drift count."""
    about = "A synthetic series is a new path, so it is judged by its changes, and not by its level on a given day."
    return judge_histories(histories, departures).adding(about)


def realism_with_histories(of_rows: Verdict, histories: Histories) -> Verdict:
    """The worse of the two."""
    of_histories = judge_histories(histories)
    if of_histories.heading == REALISM_NOT_MEASURED and of_rows.is_good:
        return of_histories._replace(heading="Histories not measured").adding(of_rows.text)
    first, second = sorted([of_rows, of_histories], key=_rank)
    return first.adding(second.text)


def _rank(realism: Verdict) -> tuple[bool, bool]:
    """Lowest for the worst news."""
    return realism.is_good, realism.heading in (REALISM_NOT_MEASURED, REALISTIC)


def realism_of_rows_alone(realism: Verdict, ignored_structure: str) -> Verdict:
    """For rows that were drawn without a structure that the real ones have."""
    if realism.is_good:
        return Verdict(False, "Histories are not kept", ignored_structure).adding(realism.text)
    return realism.adding(ignored_structure)


def privacy_with_histories(of_rows: Verdict, histories: Histories) -> Verdict:
    """A leak comes before a test that could not be run, and that before rare labels."""
    leaks = list(_leaks(histories))
    if is_grave(of_rows):
        return of_rows.adding(*leaks[:1], *histories.untested[:1])
    if leaks:
        return Verdict(False, TOO_CLOSE, "").adding(*dict.fromkeys([leaks[0], leaks[-1]]), *histories.untested[:1])
    if histories.untested:
        return Verdict(False, PRIVACY_NOT_MEASURED, "").adding(*histories.untested[:3], of_rows.text)
    return of_rows.adding(*_passed(histories))


def _leaks(histories: Histories) -> Iterator[str]:
    """A sentence for each test that fails."""
    for test in histories.subject_tests:
        nouns, nearness = test.of, test.nearness
        near_copies = NEAR_COPIES if test.columns >= TELLING_COLUMNS else NEAR_COPIES_OF_LITTLE
        yield from membership_leaks(test.membership, nouns, near_copies, is_on_few=test.unseen < MANY_UNSEEN)
        if nearness.synthetic > nearness.real + TOO_NEAR + 3 * test.nearness_error:
            yield (
                f"{nearness.synthetic:.0%} of the synthetic {nouns} are close to a single real one, against "
                f"{nearness.real:.0%} of unseen real ones."
            )
    if (echo := histories.echo) and echo.excess > 0:
        yield (
            f"The ups and downs of {echo.column} repeat the real ones, with a correlation of {echo.correlation:.2f}, "
            "so this is no new path."
        )


def _passed(histories: Histories) -> Iterator[str]:
    if histories.subject_tests:
        test = max(histories.subject_tests, key=lambda test: test.membership.overall.auc.low)
        yield f"On {test.of}, a membership attack scores {test.membership.overall.auc:.2f}."
    if histories.echo:
        yield "Its ups and downs are not those of a real series."
