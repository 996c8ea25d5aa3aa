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
    credit: float  # its share of the attribution, the original columns included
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
    def verdict(self) -> str:
        """What the kept features gain, in a sentence or two."""
        count = len(self.kept_positions)
        if not count:
            return "No new feature helps on held-out rows, so none was kept."
        subject = "1 new feature lowers" if count == 1 else f"{count} new features lower"
        return (
            f"{subject} the held-out {self.metric} by {1 - self.after / self.before:.1%}, "
            f"from {self.before:.4g} to {self.after:.4g}. A constant guess scores {self.guess:.4g}."
        )
