"""Figures for synthetic rows, each beside the same figure for real rows that the engine never saw."""

from dataclasses import dataclass

UNSEEN, SET_APART = "unseen real rows", "other real rows"  # the second where the fit had them too


@dataclass(frozen=True)
class Versus:
    """A figure and its reference."""

    synthetic: float
    real: float


@dataclass(frozen=True)
class ColumnShares:
    """How one column's rows are spread over a few ranges or labels."""

    column: str
    bands: list[str]
    real: list[float]
    synthetic: list[float]
    gap: Versus | None  # the share of rows that would have to move to match the training rows


@dataclass(frozen=True)
class Usefulness:
    """How well a model that is trained on the rows predicts `target` in unseen real ones."""

    target: str
    metric: str
    score: Versus
    guess: float  # the score of a constant


@dataclass(frozen=True)
class Estimate:
    """A figure and its 95% interval."""

    value: float
    low: float
    high: float

    def __format__(self, form: str) -> str:
        return f"{self.value:{form}} ({self.low:{form}} to {self.high:{form}})"


@dataclass(frozen=True)
class Attack:
    """How well training rows are told from held-out ones, given the synthetic table."""

    auc: Estimate
    hits: Estimate  # the share of training rows that is caught at 1% false alarms


@dataclass(frozen=True)
class Membership:
    """The attack on all rows, and on the tenth that is farthest from the others."""

    overall: Attack
    unusual: Attack
    near_copies: int  # training subjects with a synthetic row far nearer than any held-out subject has
    worst_column: str  # in which the synthetic rows favour the training rows most


@dataclass(frozen=True)
class Attribute:
    """How often a sensitive cell is guessed from the rest of its row."""

    column: str
    of_training: float
    of_held_out: float
    advantage: Estimate  # of the first over the second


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
    membership: Membership | None = None  # None in a report of format 1, and under differential privacy
    attribute: Attribute | None = None  # None unless a column was marked as sensitive

    def tests_of_realism(self, reference: str = UNSEEN) -> list[tuple[str, str, str]]:
        """The first of `tests`."""
        detection = self.detection
        about = f"How well boosted trees tell them from {reference} (AUC; 0.5 is a coin toss)"
        tests = [(about, f"{detection.synthetic:.3f}", f"{detection.real:.3f}")]
        if useful := self.usefulness:
            about = f"A model of {useful.target} trained on them and tested on {reference}"
            scale = f"{useful.metric}; a constant guess scores {useful.guess:.4g}"
            tests.append((f"{about} ({scale})", f"{useful.score.synthetic:.4g}", f"{useful.score.real:.4g}"))
        return tests

    @property
    def tests(self) -> list[tuple[str, str, str]]:
        """Each test in words, with its figure and the reference for that."""
        tests, closer, copies = self.tests_of_realism(), self.closer, self.copies
        about = "Nearer to a training row than to an unseen one (50% leaks nothing)"
        tests.append((about, f"{closer.synthetic:.1%}", f"{closer.real:.1%}"))
        tests.append(("Equal to a training row", f"{copies.synthetic:.1%}", f"{copies.real:.1%}"))
        if membership := self.membership:
            for rows, attack in (("all rows", membership.overall), ("the most unusual rows", membership.unusual)):
                about = f"Membership, {rows}"
                tests.append((f"{about}: training rows told from unseen ones (AUC)", f"{attack.auc:.2f}", "0.50"))
                tests.append((f"{about}: training rows caught at 1% false alarms", f"{attack.hits:.1%}", "1.0%"))
            tests.append(("Training subjects that have a near copy", f"{membership.near_copies:,}", "0"))
        if attribute := self.attribute:
            about = f"{attribute.column} guessed from the rest of a training row, beside that of an unseen row"
            tests.append((about, f"{attribute.of_training:.1%}", f"{attribute.of_held_out:.1%}"))
        return tests
