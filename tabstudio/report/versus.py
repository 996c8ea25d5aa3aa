"""Figures for synthetic rows, each beside the same figure for real rows that the engine never saw."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Versus:
    """A figure and its reference."""

    synthetic: float
    real: float


@dataclass(frozen=True)
class Usefulness:
    """How well a model that is trained on the rows predicts `target` in unseen real ones."""

    target: str
    metric: str
    score: Versus
    guess: float  # the score of a constant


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

    @property
    def tests(self) -> dict[str, Versus]:
        """Each figure under its description."""
        tests = {
            "Detector's AUC against unseen real rows (0.5 is best)": self.detection,
            "Share nearer a training row than an unseen one (0.5 is best)": self.closer,
            "Share equal to a training row": self.copies,
        }
        if useful := self.usefulness:
            about = f"A model of {useful.target} trained on them: {useful.metric} on real rows"
            tests[f"{about} (constant guess: {useful.guess:.3g})"] = useful.score
        return tests
