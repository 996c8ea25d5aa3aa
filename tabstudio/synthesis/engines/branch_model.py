"""The model that answers one column's "upper half?" questions.

It starts from the marginal odds, adds one effect for each question and each input's value, and boosts trees on what
is left. The effects are cheap and give every question its own model; the trees share strength and find interactions.
"""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import lightgbm
import numpy as np
import pandas as pd
from scipy.special import expit, log_expit

from tabstudio.synthesis.engines.class_tree import ClassTree

BOOSTING = {
    "objective": "binary",
    "learning_rate": 0.25,
    "num_leaves": 31,
    "min_data_in_leaf": 20,
    "min_sum_hessian_in_leaf": 0.5,
    "lambda_l2": 5,
    "max_delta_step": 3,
    "force_col_wise": True,
    "deterministic": True,
    "bin_construct_sample_cnt": 20_000,
    "verbose": -1,
}
LOCATING = BOOSTING | {"objective": "l2", "learning_rate": 0.15, "max_delta_step": 0, "min_data_in_leaf": 10}
MAX_TREES = 120
FOLDS = 4


@dataclass(frozen=True)
class Evidence:
    codes: np.ndarray  # (inputs, rows)
    groups: np.ndarray  # (inputs, rows): coarser codes
    sizes: list[int]  # how many groups each input has
    guesses: np.ndarray  # (guides, rows): estimates of the class

    def alike(self) -> np.ndarray:
        """Rows with the same number have the same evidence."""
        keys = np.zeros(self.codes.shape[1], np.int64)
        for codes in (*self.codes, *self.guesses):
            keys = keys * 1_000_003 + codes
        return pd.factorize(keys)[0]

    def places(self, rows: np.ndarray, nodes: np.ndarray) -> list[np.ndarray]:
        """For each input, where each question's effect is in the flat table of effects."""
        starts, base = np.cumsum([0, *self.sizes]), nodes * sum(self.sizes)
        return [base + (start + groups[rows]) for start, groups in zip(starts, self.groups)]

    def matrix(self) -> np.ndarray:
        return np.vstack([self.codes, self.guesses]).T.astype(np.float32)

    def features(self, halving: ClassTree, rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        features = np.empty((len(rows), len(self.codes) + len(self.guesses) + 3), np.float32)
        features[:, : len(self.codes)] = self.codes.T[rows]
        places = halving.places
        features[:, len(self.codes) : -3] = (
            places[self.guesses.T[rows]] - (places[nodes] + places[nodes + 1])[:, None] / 2
        )
        features[:, -3], features[:, -2] = nodes, halving.nodes[nodes, 2]
        features[:, -1] = halving.nodes[nodes, 1] - halving.nodes[nodes, 0]
        return features

    def with_guess(self, halving: ClassTree, places: np.ndarray) -> "Evidence":
        classes = np.searchsorted((halving.places[1:-1] + halving.places[:-2]) / 2, places)
        return replace(self, guesses=np.vstack([self.guesses, classes]))


def _fit_locator(
    halving: ClassTree, classes: np.ndarray, evidence: Evidence
) -> tuple[lightgbm.Booster | None, np.ndarray]:
    """A regression of the class's place on the evidence, with out-of-fold estimates. None if it explains little."""
    matrix, places, estimates = evidence.matrix(), halving.places[classes], np.zeros(len(classes))
    is_value, folds = classes < len(halving.counts) - halving.specials, np.arange(len(classes)) % FOLDS
    data = lightgbm.Dataset(matrix, places, params=LOCATING)
    for fold in range(FOLDS):
        learn, check = (np.flatnonzero(is_value & side).tolist() for side in (folds != fold, folds == fold))
        if min(len(learn), len(check)) < 100:
            return None, estimates
        stop = lightgbm.early_stopping(5, verbose=False, min_delta=1e-6)
        trees = lightgbm.train(LOCATING, data.subset(learn), 200, [data.subset(check)], callbacks=[stop])
        if trees.best_score["valid_0"]["l2"] > 0.7 * places[is_value].var():
            return None, estimates
        estimates[folds == fold] = trees.predict(matrix[folds == fold])
    return trees, estimates


def _loss(odds: np.ndarray, upper: np.ndarray) -> float:
    return float(-log_expit(np.where(upper, odds, -odds)).sum())


def _fit_effects(
    places: list[np.ndarray], odds: np.ndarray, upper: np.ndarray, held: np.ndarray, size: int
) -> np.ndarray:
    """Backfitting, with `odds` updated in place. A step is kept only as far as it helps the held-out questions."""
    effects = np.zeros(size, np.float32)
    learn, check = slice(int((~held).sum())), slice(int((~held).sum()), None)
    useful, best = places, _loss(odds[check], upper[check])
    for _ in range(3):
        candidates, useful = useful, []
        for place in candidates:
            chance = expit(odds[learn])
            slope = np.bincount(place[learn], upper[learn] - chance, size)
            curve = np.bincount(place[learn], chance * (1 - chance), size)
            # Strong effects are barely shrunk and weak ones heavily, as most of the many questions have none.
            steps = [np.clip(slope / (curve + prior), -2, 2) for prior in (1, 6, 40)]
            steps.append(steps[0] * np.clip(1 - 3 * (curve + 0.1) / (slope**2 + 1e-9), 0, 1))
            steps.append((steps[2] + steps[3]) / 2)
            losses = [_loss(odds[check] + step[place[check]], upper[check]) for step in steps]
            if min(losses) < best - 1:
                best, step = min(losses), steps[int(np.argmin(losses))].astype(np.float32)
                effects += step
                odds += step[place]
                useful.append(place)
    return effects


@dataclass(frozen=True)
class BranchModel:
    effects: np.ndarray
    locator: lightgbm.Booster | None = None
    trees: lightgbm.Booster | None = None

    @classmethod
    def fit(
        cls, halving: ClassTree, classes: np.ndarray, evidence: Evidence, held: np.ndarray, is_ordered: bool
    ) -> Self:
        size = len(halving.counts) * sum(evidence.sizes)
        if halving.root < 0 or not evidence.sizes or held.all() or not held.any():
            return cls(np.zeros(size, np.float32))
        locator, estimates = (
            _fit_locator(halving, classes, evidence) if is_ordered and len(halving.counts) > 12 else (None, classes)
        )
        evidence = evidence.with_guess(halving, estimates) if locator else evidence
        rows, nodes = halving.questions(classes)
        order = np.argsort(held[rows], kind="stable")
        rows, nodes = rows[order], nodes[order]
        upper, held, odds = classes[rows] > nodes, held[rows], halving.log_odds[nodes].astype(np.float32)
        effects = _fit_effects(evidence.places(rows, nodes), odds, upper, held, size)
        features = evidence.features(halving, rows, nodes)
        learn = lightgbm.Dataset(features[~held], upper[~held], init_score=odds[~held])
        check = lightgbm.Dataset(features[held], upper[held], init_score=odds[held], reference=learn)
        trees = lightgbm.train(
            BOOSTING, learn, MAX_TREES, [check], callbacks=[lightgbm.early_stopping(4, verbose=False, min_delta=2e-5)]
        )
        helps = trees.best_score["valid_0"]["binary_logloss"] * held.sum() < _loss(odds[held], upper[held]) - 1
        return cls(effects, locator, trees) if helps else cls(effects)

    def located(self, halving: ClassTree, evidence: Evidence) -> Evidence:
        return (
            evidence.with_guess(halving, np.asarray(self.locator.predict(evidence.matrix())))
            if self.locator
            else evidence
        )

    def log_odds(self, halving: ClassTree, evidence: Evidence, rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        odds = halving.log_odds[nodes] + sum(self.effects[place] for place in evidence.places(rows, nodes))
        if self.trees:
            odds += self.trees.predict(evidence.features(halving, rows, nodes), raw_score=True)
        return odds

    def save_trees(self, folder: Path, number: int) -> None:
        """A checksum comes last. LightGBM can crash on a damaged file, so it never gets to read one."""
        for name, trees in (("locator", self.locator), ("trees", self.trees)):
            text = (trees.model_to_string() if trees else "").encode()
            (folder / f"{name}-{number}.txt").write_bytes(text + b"\n%08x" % zlib.crc32(text))

    @classmethod
    def load(cls, effects: np.ndarray, folder: Path, number: int) -> Self:
        return cls(effects, *(_load_trees(folder / f"{name}-{number}.txt") for name in ("locator", "trees")))


def _load_trees(path: Path) -> lightgbm.Booster | None:
    text, _, checksum = path.read_bytes().rpartition(b"\n")
    if int(checksum, 16) != zlib.crc32(text):
        raise ValueError(f"the checksum of {path.name} is wrong")
    return lightgbm.Booster(model_str=text.decode()) if text else None
