"""What a search found, in a form that can be stored and shown without LightGBM."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from tabstudio.features.formulas import Feature
from tabstudio.features.values import Values

if TYPE_CHECKING:
    from tabstudio.features.search_rows import SearchRows


@dataclass(frozen=True)
class Round:
    name: str
    count: int


@dataclass(frozen=True)
class Point:
    """The held-out score with the first `count` features. `error` is the standard error of its change from none."""

    count: int
    score: float
    error: float


@dataclass(frozen=True)
class Ranked:
    formula: str
    sentence: str
    credit: float  # its share of the attribution, the original columns included
    effect: float  # how much the held-out loss rises, as a share, when it is shuffled
    kept: bool
    bands: list[str]  # ranges of the feature, with the mean target and the base model's mean error in each
    target: list[float]
    errors: list[float]
    measure: str


def describe(bench: "SearchRows", feature: Feature, values: Values, credit: float, effect: float, kept: bool) -> Ranked:
    series, problem = values.series[: bench.size], bench.problem
    if values.is_text:
        bands = series.where(series.isin(series.value_counts().index[:15]))
    else:
        bands = series if series.nunique() <= 15 else pd.qcut(series, 15, labels=False, duplicates="drop")
    errors = pd.DataFrame(problem.slopes(bench.truth, bench.base.strong)[0]).groupby(bands).mean()
    output = int(errors.var().fillna(0).argmax())
    label = output if problem.outputs > 1 else 1
    target = pd.Series(bench.truth == label if problem.classes else bench.truth).groupby(bands).mean()
    ends = series.groupby(bands).agg(["min", "max"]).to_numpy()
    names = [low if values.is_text else f"{low:.4g}" if low == high else f"from {low:.4g}" for low, high in ends]
    measure = f"share with {bench.target} = {problem.classes[label]}" if problem.classes else f"mean {bench.target}"
    return Ranked(
        str(feature), feature.sentence, credit, effect, kept, names, target.tolist(), errors[output].tolist(), measure
    )


@dataclass(frozen=True)
class Findings:
    target: str
    metric: str
    guess: float  # the score of a constant guess
    before: float
    after: float
    ranked: list[Ranked]
    funnel: list[Round]
    curve: list[Point]
    warnings: list[str]
    notes: list[str]
    leaks: list[str] = field(default_factory=list)

    @classmethod
    def of(
        cls,
        bench: "SearchRows",
        ranked: list[Ranked],
        funnel: list[Round],
        curve: list[Point],
        kept: int,
    ) -> "Findings":
        problem, rows = bench.problem, len(bench.rows)
        guess = problem.score(np.mean(problem.losses(bench.held_truth, problem.constant(bench.truth))))
        notes = [f"The search used a sample of {rows:,} of the {bench.labelled:,} rows."] * (rows < bench.labelled)
        after = next(point.score for point in curve if point.count == kept)
        return cls(bench.target, problem.metric, guess, curve[0].score, after, ranked, funnel, curve, [], notes)

    @property
    def verdict(self) -> str:
        if not (kept := sum(feature.kept for feature in self.ranked)):
            return "No new feature helps on held-out rows, so none was kept."
        return (
            f"{kept} new feature{'s lower' if kept > 1 else ' lowers'} the held-out {self.metric} by "
            f"{1 - self.after / self.before:.1%}, from {self.before:.4g} to {self.after:.4g}. "
            f"A constant guess scores {self.guess:.4g}."
        )
