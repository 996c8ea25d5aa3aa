"""Progress is a callback, so that a terminal, a page and a test can each follow the same work."""

from typing import Protocol


class Progress(Protocol):
    """What long work calls as it goes."""

    def __call__(self, done: float, stage: str, /, **figures: float) -> None:
        """`done` runs from 0 to 1. `figures` are points on curves, such as a loss."""


def silent(done: float, stage: str, /, **figures: float) -> None:
    """Follow nothing."""


def part(progress: Progress, start: float, end: float) -> Progress:
    """The callback for a step that fills `start` to `end` of the whole."""

    def report(done: float, stage: str, /, **figures: float) -> None:
        progress(start + (end - start) * done, stage, **figures)

    return report


def staged(progress: Progress, name: str) -> Progress:
    """The callback for work that is told as one stage, and whose curves are of no interest."""

    def report(done: float, stage: str, /, **figures: float) -> None:
        progress(done, name)

    return report
