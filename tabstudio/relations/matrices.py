"""The matrices of the Relations page, and what they say in words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy

from tabstudio.table.columns import Column
from tabstudio.table.table import Table

Matrix = list[list[float]]
MatrixName = Literal["Dependence", "Given all others", "Similarity", "Meaning"]

# The shares of a column's uncertainty at which alerts are given.
DETERMINES = 0.9
LEAK_EXPLAINED = 0.7
LEAK_ALONE = 0.6
LEAK_GIVEN_OTHERS = 0.15
UNEXPLAINED = 0.01
WORTH_LEARNING = 0.05
MISSED = 0.35  # of what is counted in the rows

CAUTION = (
    "Dependence is not causation: two columns can move together because of a third, or by the way the rows were chosen."
)


@dataclass(frozen=True)
class Relations:
    """In a dependence matrix, [i][j] is the share of the uncertainty about column j that column i removes."""

    columns: list[str]
    meaning: Matrix
    similarity: Matrix
    dependence: Matrix
    floor: Matrix  # what dependence reaches by chance
    given_others: Matrix  # when every other column is seen too, as a share of j's whole uncertainty
    given_floor: Matrix
    counted: Matrix  # dependence counted straight from the rows, with no model
    explained: list[float]  # by all the other columns together
    snapshots: list[Matrix]  # the feature tokens during training, the untrained ones first
    judging_rows: int | None = None  # format 1 did not keep their number
    folds: int = 1  # more if it was cross-fitted

    @property
    def method(self) -> str:
        """Which rows the shares were measured on, as a sentence."""
        rows = f"{self.judging_rows:,} rows" if self.judging_rows else "rows"
        if self.folds == 1:
            return f"Measured on {rows} that were set aside for it."
        return f"Measured on {rows} in {self.folds} folds, each by a model that never trained on it."

    def over(self, names: list[str]) -> dict[str, object]:
        """The matrices over `names`, with 0 for a column that is not modelled."""
        content: dict[str, object] = {"columns": names}
        for key in ("meaning", "similarity", "dependence", "floor", "given_others", "given_floor"):
            values = pd.DataFrame(getattr(self, key), self.columns, self.columns)
            content[key] = values.reindex(index=names, columns=names, fill_value=0.0).to_numpy().tolist()
        return content


@dataclass(frozen=True)
class ColumnMatrix:
    """One matrix, with the same columns down and across."""

    columns: list[str]
    values: np.ndarray
    below_floor: np.ndarray | None = None  # True where a share may be noise; None for cosines, which have no floor

    def select(self, columns: Sequence[str]) -> "ColumnMatrix":
        """These columns, in that order."""
        places = [self.columns.index(column) for column in columns]
        grid = np.ix_(places, places)
        below_floor = None if self.below_floor is None else self.below_floor[grid]
        return ColumnMatrix(list(columns), self.values[grid], below_floor)

    def as_table(self) -> Table:
        """With the names in a first column, whose own name is empty."""
        rows = pd.DataFrame(self.values, columns=self.columns).astype(float)
        rows.insert(0, "", pd.Series(self.columns, dtype="str"))
        return Table(rows, (Column("", "text"), *(Column(name, "number") for name in self.columns)))

    @property
    def off_diagonal(self) -> np.ndarray:
        """The values, with NaN where a column meets itself."""
        return np.where(np.eye(len(self.columns), dtype=bool), np.nan, self.values)

    @property
    def above_floor(self) -> np.ndarray:
        """The values, with 0 where a column meets itself and where they may be noise."""
        values = self.values.copy()
        np.fill_diagonal(values, 0)
        if self.below_floor is not None:
            values[self.below_floor] = 0
        return values


class Link(NamedTuple):
    """The column at `source` removes `share` of the uncertainty about the one at `target`."""

    source: int
    target: int
    share: float


class Alert(NamedTuple):
    """Something that the analyst should look at."""

    kind: str  # "Determined", "Probable leak", "Unexplained" or "Missed"
    sentence: str


def matrix(
    relations: Relations, name: MatrixName, columns: Sequence[str] | None = None, snapshot: int = -1
) -> ColumnMatrix:
    """The matrix of that name, over the chosen columns or all. Similarity is that of a `snapshot` during training."""
    if name == "Similarity":
        whole = ColumnMatrix(relations.columns, cosines(np.array(relations.snapshots[snapshot])))
    elif name == "Meaning":
        whole = ColumnMatrix(relations.columns, np.array(relations.meaning))
    else:
        whole = _dependence(relations, given_others=name == "Given all others")
    return whole if columns is None else whole.select(columns)


def _dependence(relations: Relations, given_others: bool) -> ColumnMatrix:
    shares = np.array(relations.given_others if given_others else relations.dependence)
    floor = np.array(relations.given_floor if given_others else relations.floor)
    return ColumnMatrix(relations.columns, shares, shares <= floor)


def cosines(vectors: np.ndarray) -> np.ndarray:
    """Of each pair of vectors. A vector of zeros has 0 with every one."""
    units = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return np.clip(units @ units.T, -1, 1)


def both_ways(relations: Relations) -> np.ndarray:
    """Each pair's dependence, as the mean of its two directions."""
    dependence = np.array(relations.dependence)
    return (dependence + dependence.T) / 2


def agreement(similarity: np.ndarray, relations: Relations) -> float | None:
    """The rank correlation of similarity and dependence over all pairs, or None if either never varies."""
    pairs = np.triu_indices(len(similarity), 1)
    similarities = similarity[pairs]
    dependences = both_ways(relations)[pairs]
    if np.ptp(similarities) == 0 or np.ptp(dependences) == 0:
        return None
    return float(pd.Series(similarities).rank().corr(pd.Series(dependences).rank()))


def clustered(relations: Relations) -> list[int]:
    """An order of the columns in which groups show as blocks."""
    distances = 1 - np.sqrt(both_ways(relations).clip(0, 1))
    pairs = np.triu_indices(len(relations.columns), 1)
    tree = hierarchy.linkage(distances[pairs], "average", optimal_ordering=True)
    return hierarchy.leaves_list(tree).tolist()


def most_related(relations: Relations, count: int | None = None) -> list[str]:
    """The `count` columns with the strongest link to another, or all columns, in clustered order."""
    links = both_ways(relations)
    np.fill_diagonal(links, 0)
    chosen = np.argsort(-links.max(1), kind="stable")[:count]
    return [relations.columns[place] for place in clustered(relations) if place in chosen]


def what_explains(relations: Relations, column: str, given_others: bool = False, count: int = 15) -> pd.Series:
    """The shares of the uncertainty about `column` that others remove, by name: above the floor, largest first."""
    place = relations.columns.index(column)
    shares = pd.Series(_dependence(relations, given_others).above_floor[:, place], relations.columns)
    return shares[shares > 0].nlargest(count)


def share_explained(relations: Relations, column: str) -> float:
    """The share of the uncertainty about `column` that all the others remove together."""
    return relations.explained[relations.columns.index(column)]


def mean_explained(relations: Relations) -> float:
    """The mean of `share_explained` over the columns."""
    return float(np.mean(relations.explained))


def best_explained(relations: Relations, count: int = 20) -> pd.Series:
    """The largest of `share_explained`, by column name."""
    return pd.Series(relations.explained, relations.columns).nlargest(count)


def strongest(relations: Relations, count: int, given_others: bool = False) -> list[Link]:
    """Pairs above the noise floor, each in its stronger direction, the strongest first."""
    shares = _dependence(relations, given_others).above_floor
    is_weaker_direction = (shares < shares.T) | np.tril(shares == shares.T)
    shares[is_weaker_direction] = 0
    order = np.argsort(-shares, axis=None, kind="stable")[: min(count, np.count_nonzero(shares))]
    sources, targets = np.unravel_index(order, shares.shape)
    return [Link(int(source), int(target), float(shares[source, target])) for source, target in zip(sources, targets)]


def _determines_in_reverse(relations: Relations, link: Link) -> bool:
    return relations.dependence[link.target][link.source] >= DETERMINES


def sentences(relations: Relations, count: int = 5) -> list[str]:
    """The strongest links in words."""
    names = relations.columns
    found = []
    for link in strongest(relations, count):
        sentence = f"{names[link.source]} removes {link.share:.0%} of the uncertainty about {names[link.target]}."
        if _determines_in_reverse(relations, link):
            sentence += " It works both ways, so one of them is redundant."
        found.append(sentence)
    return found


def alerts(relations: Relations, target: str | None = None) -> list[Alert]:
    """Columns that are determined, that leak `target` or that nothing explains, and links that the model missed."""
    return [*_determined(relations), *_leaks(relations, target), *_unexplained(relations), *_missed(relations)]


def _determined(relations: Relations) -> Iterator[Alert]:
    names = relations.columns
    for link in strongest(relations, 200):
        if link.share >= DETERMINES:
            sentence = f"{names[link.source]} all but determines {names[link.target]} ({link.share:.0%})."
            if _determines_in_reverse(relations, link):
                sentence += " Each determines the other, so one is redundant."
            yield Alert("Determined", sentence)


def _leaks(relations: Relations, target: str | None) -> Iterator[Alert]:
    if target not in relations.columns:
        return
    place = relations.columns.index(target)
    alone = np.array(relations.dependence)[:, place]
    given_others = np.array(relations.given_others)[:, place]
    tells_much = (alone > LEAK_ALONE) | (given_others > LEAK_GIVEN_OTHERS)
    suspects = [name for name, is_suspect in zip(relations.columns, tells_much) if is_suspect and name != target]
    explained = relations.explained[place]
    if suspects and explained > LEAK_EXPLAINED:
        yield Alert(
            "Probable leak",
            f"{' and '.join(suspects)} may give {target} away: {explained:.0%} of it is explained. "
            f"Leave out what is not known before {target} is.",
        )


def _unexplained(relations: Relations) -> Iterator[Alert]:
    names = [name for name, share in zip(relations.columns, relations.explained) if share < UNEXPLAINED]
    if names:
        yield Alert("Unexplained", f"Nothing in the table explains {', '.join(names)}.")


def _missed(relations: Relations) -> Iterator[Alert]:
    names = relations.columns
    modelled = np.array(relations.dependence)
    counted = np.array(relations.counted)
    is_in_rows = np.triu(np.minimum(counted, counted.T) > WORTH_LEARNING, 1)
    is_weak_in_model = modelled + modelled.T < MISSED * (counted + counted.T)
    for first, second in np.argwhere(is_in_rows & is_weak_in_model)[:10]:
        yield Alert(
            "Missed",
            f"The rows tie {names[first]} to {names[second]} ({counted[first, second]:.0%}), and the model sees only "
            f"{modelled[first, second]:.0%}. More epochs may help.",
        )
