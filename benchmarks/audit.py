"""Audit differential privacy: plant a subject, fit many times with and without it, and bound epsilon from below.

usage: python -m benchmarks.audit [FITS]

The attacker sees all that a fit takes from the table. It learns from a third of the fits how to tell the two tables
apart, and is marked on the others. Exits 1 unless the product stays under its claim and each broken variant exceeds it.
"""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.stats import beta

from tabstudio.privacy.differential import entities
from tabstudio.privacy.differential.curator import Curator
from tabstudio.synthesis.private import measuring
from tabstudio.synthesis.private.declarations import Declarations
from tabstudio.synthesis.private.release import Release
from tabstudio.synthesis.settings import Fitting
from tabstudio.table.columns import Column
from tabstudio.table.table import Table

EPSILON, CONFIDENCE = 1.0, 0.95
PLANTED = {"patient": "planted", "ward": "north", "illness": "seen once", "cost": 9e9}
_KINDS = {"patient": "identifier", "ward": "label", "illness": "label", "cost": "whole number"}
_ROWS, _ROWS_OF_THE_PLANTED_ENTITY = 1_500, 400


class Finding(NamedTuple):
    """The bound, and the attack's hits and false alarms that it rests on."""

    epsilon: float
    hits: int
    false_alarms: int
    trials: int  # on each table


def neighbours(by_entity: bool) -> tuple[Table, Table]:
    """Without the planted subject, and with it. It has a label and a number that nobody else has."""
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {
            "patient": [f"p{number}" for number in range(_ROWS)],
            "ward": rng.choice(["north", "south"], _ROWS),
            "illness": [f"rare {number}" if number % 2 else "flu" for number in range(_ROWS)],
            "cost": rng.choice([100.0, 200.0], _ROWS),
        }
    )
    planted = pd.DataFrame([PLANTED] * (_ROWS_OF_THE_PLANTED_ENTITY if by_entity else 1))
    names = list(_KINDS)[0 if by_entity else 1 :]
    columns = tuple(Column(name, _KINDS[name], role="key" if name == "patient" else "plain") for name in names)
    return Table(rows[names], columns), Table(pd.concat([rows, planted], ignore_index=True)[names], columns)


def traces(release: Release) -> list[float]:
    """Each figure that the planted subject could have moved."""
    found, classes = [float(release.rows)], []
    for variable in release.variables:
        value = PLANTED[variable.column]
        classes.append(variable.encode(pd.Series([value]))[0])
        counts = np.bincount(variable.classes, variable.weights)
        found += [counts[classes[-1]], float(value in variable.labels), np.log1p(max([0, *variable.highs]))]
    excess = 0.0  # of its cell in each marginal over the average cell
    for marginal in release.marginals:
        shape = [release.variables[place].size for place in marginal.variables]
        cell = np.ravel_multi_index([classes[place] for place in marginal.variables], shape)
        excess += marginal.counts[cell] - np.mean(marginal.counts)
    return [*found, excess]


def audit(fits: int, by_entity: bool = False) -> Finding:
    """`fits` on each of the two tables."""
    settings = Fitting(epsilon=EPSILON, entity_rows=2 if by_entity else None)

    def seen(table: Table) -> np.ndarray:
        declared = Declarations.of(table.columns, settings, None)
        return np.array([traces(measuring.measure(declared, lambda names: table)) for _ in range(fits)])

    (practice_without, without), (practice_with, with_it) = (
        np.split(seen(table), [fits // 3]) for table in neighbours(by_entity)
    )
    gap = practice_with.mean(0) - practice_without.mean(0)
    weights = gap / (practice_with.var(0) + practice_without.var(0) + 1e-9)

    def marked(negatives: np.ndarray, positives: np.ndarray, cut: float) -> Finding:
        hits, false_alarms = (int((side @ weights > cut).sum()) for side in (positives, negatives))
        return Finding(
            lower_bound(hits, false_alarms, len(positives), settings.budget[1]), hits, false_alarms, len(positives)
        )

    scores = np.sort(np.concatenate([practice_without, practice_with]) @ weights)
    cuts = sorted((scores[1:] + scores[:-1]) / 2, key=lambda cut: abs(cut - scores.mean()))  # the middle wins a tie
    return marked(without, with_it, max(cuts, key=lambda cut: marked(practice_without, practice_with, cut).epsilon))


def lower_bound(hits: int, false_alarms: int, trials: int, delta: float) -> float:
    """Epsilon is at least this, at `CONFIDENCE`, by Clopper and Pearson's interval for each of the two rates."""
    doubt = (1 - CONFIDENCE) / 2
    least_hits = beta.ppf(doubt, hits, trials - hits + 1) if hits else 0.0
    most_alarms = beta.isf(doubt, false_alarms + 1, trials - false_alarms) if false_alarms < trials else 1.0
    ratios = (least_hits - delta) / most_alarms, (1 - most_alarms - delta) / (1 - least_hits)
    return float(np.log(max(1.0, *ratios)))


@contextmanager
def too_little_noise(times: float = 100) -> Iterator[None]:
    """The budget is shared out as usual, and every count then gets a fraction of the noise that it is said to have."""
    answer = Curator._answer

    def nearly_exact(curator: Curator, measurement: Any, exact: Any, *more: Any) -> Any:
        noisy = answer(curator, measurement, exact, *more)
        if isinstance(noisy, dict):
            return {place: exact[place] + (count - exact[place]) / times for place, count in noisy.items()}
        return exact + (noisy - exact) / times if np.ndim(noisy) else noisy

    with patch.object(Curator, "_answer", nearly_exact):
        yield


@contextmanager
def labels_from_the_data() -> Iterator[None]:
    """As if the analyst had declared the very labels that the table has. All counts keep their noise."""
    measure_labels = measuring.measure_labels

    def with_all_labels(curator: Curator, values: pd.Series, name: str, part: Any, share: float, _: None) -> Any:
        return measure_labels(curator, values, name, part, share, sorted(values.dropna().unique()))

    with patch.object(measuring, "measure_labels", with_all_labels):
        yield


@contextmanager
def unbounded_entities() -> Iterator[None]:
    """The noise is scaled to the bound, but every row counts."""

    def all_rows(curator: Curator, keys: pd.Series, *more: Any) -> tuple[np.ndarray, float]:
        return np.arange(len(keys)), entities.bound_rows(curator, keys, *more)[1]

    with patch.object(measuring, "bound_rows", all_rows):
        yield


def main(fits: int) -> int:
    """A broken variant shows in a tenth of the fits."""
    variants: list[tuple[str, AbstractContextManager[None] | None, bool]] = [
        ("TabStudio, a row", None, False),
        ("TabStudio, an entity", None, True),
        ("too little noise", too_little_noise(), False),
        ("labels from the data", labels_from_the_data(), False),
        ("entities unbounded", unbounded_entities(), True),
    ]
    is_as_it_should_be = True
    print(f"The claim is epsilon {EPSILON:g}. Each bound holds at {CONFIDENCE:.0%} confidence.")
    for name, fault, by_entity in variants:
        with fault or nullcontext():
            found = audit(max(fits // 10, 45) if fault else fits, by_entity)
        marks = f"{found.hits} hits and {found.false_alarms} false alarms in {found.trials} fits each"
        print(f"{name}: epsilon is at least {found.epsilon:.2f} ({marks})", flush=True)
        is_as_it_should_be &= (found.epsilon > EPSILON) == bool(fault)
    return 0 if is_as_it_should_be else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 1_000))
