"""What a search found, in a form that can be stored and shown without LightGBM."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class SearchRound:
    """A step of the search, and how many candidates entered it."""

    name: str
    count: int


@dataclass(frozen=True)
class CurvePoint:
    """The held-out score with the first `count` features. `error` is the standard error of its change from none."""

    count: int
    score: float
    error: float


@dataclass(frozen=True)
class Ranked:
    """A feature that reached the final ranking, with the figures of its charts."""

    formula: str
    sentence: str
    credit: float  # its share of the attribution among all columns, less what it repeats of a stronger one
    effect: float  # how much the held-out loss rises, as a share, when it is shuffled
    kept: bool
    bands: list[str]  # ranges of the feature, or its commonest labels
    target: list[float]  # the mean target in each band
    errors: list[float]  # the base model's mean error in each band
    measure: str  # what `target` holds, in words


@dataclass(frozen=True)
class Findings:
    """The ranked features, the kept ones first, and the held-out scores without and with those."""

    target: str
    metric: str
    guess: float  # the score of a constant guess
    before: float
    after: float
    ranked: list[Ranked]
    funnel: list[SearchRound]
    curve: list[CurvePoint]
    warnings: list[str]
    notes: list[str]
    leaks: list[str] = field(default_factory=list)  # the columns that give the target away
    interval: tuple[float, float] | None = None  # 95%, of the gain. Results of format 1 have none.

    @property
    def kept_positions(self) -> list[int]:
        """The positions in `ranked` of the features that the search kept."""
        return [position for position, feature in enumerate(self.ranked) if feature.kept]

    def positions_matching(self, text: str) -> list[int]:
        """The positions in `ranked` of the features whose formula or sentence has `text`, in any letter case."""
        return [
            position
            for position, feature in enumerate(self.ranked)
            if text.casefold() in f"{feature.formula} {feature.sentence}".casefold()
        ]

    @property
    def is_sure(self) -> bool:
        """Whether the whole interval is a gain."""
        return self.interval is not None and self.interval[0] > 0

    @property
    def verdict(self) -> str:
        """What the kept features gain, and how sure that is."""
        count = len(self.kept_positions)
        if not count:
            return "No new feature steadily helps on held-out rows, so none was kept."
        gain = 1 - self.after / self.before
        verb = "lower" if gain >= 0 else "raise"
        subject = f"1 new feature {verb}s" if count == 1 else f"{count} new features {verb}"
        change = f"{subject} the held-out {self.metric} by {abs(gain):.1%}, from {self.before:.4g} to {self.after:.4g}"
        guess = f"A constant guess scores {self.guess:.4g}."
        if self.interval is None:
            return f"{change}, on the rows that made the choice. Search again for a fair figure. {guess}"
        low, high = self.interval
        measured = (
            f"{change}, on rows that had no part in the choice (95% interval of the gain: {low:.1%} to {high:.1%})."
        )
        if self.is_sure:
            return f"{measured} {guess}"
        if high < 0:
            return f"{measured} That is a loss: expect worse predictions on new rows. {guess}"
        return (
            f"{measured} The interval includes no gain at all: new rows may be predicted no better, or worse. {guess}"
        )
