"""The matrices of the Relations page, and what they say in words."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.cluster import hierarchy

Matrix = list[list[float]]
DETERMINES = 0.9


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

    def over(self, names: list[str]) -> dict[str, object]:
        """The matrices over `names`, with 0 for a column that is not modelled."""
        places = [self.columns.index(name) if name in self.columns else -1 for name in names]
        keys = ("meaning", "similarity", "dependence", "floor", "given_others", "given_floor")
        return {"columns": names} | {k: np.pad(getattr(self, k), (0, 1))[np.ix_(places, places)].tolist() for k in keys}


def cosines(vectors: np.ndarray) -> np.ndarray:
    units = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
    return np.clip(units @ units.T, -1, 1)


def both_ways(relations: Relations) -> np.ndarray:
    dependence = np.array(relations.dependence)
    return (dependence + dependence.T) / 2


def agreement(similarity: np.ndarray, relations: Relations) -> float | None:
    """The rank correlation of similarity and dependence, over all pairs."""
    pairs = np.triu_indices(len(similarity), 1)
    ours, theirs = similarity[pairs], both_ways(relations)[pairs]
    return float(pd.Series(ours).rank().corr(pd.Series(theirs).rank())) if np.ptp(ours) and np.ptp(theirs) else None


def clustered(relations: Relations) -> list[int]:
    """An order of the columns in which groups show as blocks."""
    distances = (1 - np.sqrt(both_ways(relations).clip(0, 1)))[np.triu_indices(len(relations.columns), 1)]
    return hierarchy.leaves_list(hierarchy.linkage(distances, "average", optimal_ordering=True)).tolist()


def strongest(relations: Relations, count: int, given_others: bool = False) -> list[tuple[int, int, float]]:
    """Pairs above the noise floor, each in its stronger direction."""
    values, floor = (
        (relations.given_others, relations.given_floor) if given_others else (relations.dependence, relations.floor)
    )
    clear = np.where(np.array(values) > floor, values, 0)
    np.fill_diagonal(clear, 0)
    clear[(clear < clear.T) | np.tril(clear == clear.T)] = 0
    order = np.argsort(-clear, axis=None, kind="stable")[: min(count, np.count_nonzero(clear))]
    return [(int(i), int(j), float(clear[i, j])) for i, j in zip(*np.unravel_index(order, clear.shape))]


def sentences(relations: Relations, count: int = 5) -> list[str]:
    names = relations.columns
    return [
        f"{names[i]} removes {share:.0%} of the uncertainty about {names[j]}."
        + " It works both ways, so one of them is redundant." * (relations.dependence[j][i] >= DETERMINES)
        for i, j, share in strongest(relations, count)
    ]


def alerts(relations: Relations, target: str | None = None) -> list[tuple[str, str]]:
    """Each as its kind and a sentence."""
    names, found = relations.columns, []
    alone, counted = np.array(relations.dependence), np.array(relations.counted)
    for i, j, share in strongest(relations, 200):
        if share >= DETERMINES:
            both = " Each determines the other, so one is redundant." if alone[j, i] >= DETERMINES else ""
            found.append(("Determined", f"{names[i]} all but determines {names[j]} ({share:.0%}).{both}"))
    if target in names:
        j = names.index(target)
        direct = np.array(relations.given_others)[:, j]
        suspects = [name for i, name in enumerate(names) if i != j and (alone[i, j] > 0.6 or direct[i] > 0.15)]
        if suspects and relations.explained[j] > 0.7:
            found.append(
                (
                    "Probable leak",
                    f"{' and '.join(suspects)} may give {target} away: {relations.explained[j]:.0%} of it is "
                    "explained. "
                    f"Leave out what is not known before {target} is.",
                )
            )
    if lonely := [name for name, share in zip(names, relations.explained) if share < 0.01]:
        found.append(("Unexplained", f"Nothing in the table explains {', '.join(lonely)}."))
    missed = np.triu(np.minimum(counted, counted.T) > 0.05, 1) & (alone + alone.T < 0.35 * (counted + counted.T))
    for i, j in np.argwhere(missed)[:10]:
        found.append(
            (
                "Missed",
                f"The rows tie {names[i]} to {names[j]} ({counted[i, j]:.0%}), and the model sees only "
                f"{alone[i, j]:.0%}. "
                "More epochs may help.",
            )
        )
    return found
