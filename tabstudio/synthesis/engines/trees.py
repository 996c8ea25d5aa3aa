"""Columns in turn, each drawn down a tree of "upper half?" questions that one LightGBM answers."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Self

import numpy as np
import pandas as pd
import safetensors.numpy
from pydantic import Discriminator
from scipy.special import expit, log_expit

from tabstudio.progress import Progress
from tabstudio.storage import documents, formats
from tabstudio.synthesis.engines.base import Engine
from tabstudio.synthesis.engines.branch_model import BranchModel, Evidence
from tabstudio.synthesis.engines.class_tree import ClassTree, order_by_likeness
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.table.bins import Bins, LabelBins, NumberBins, coarse_classes, even_draws, fit_bins
from tabstudio.table.columns import Column, from_numbers
from tabstudio.table.information import coarse_codes, explained_shares
from tabstudio.table.kinds.base import as_numbers
from tabstudio.table.table import Table

MAX_INPUTS = 24
FEW_VALUES = 60
ROWS_A_BIN, MAX_BINS = 50, 240
PARTICLES = 24


@dataclass(frozen=True)
class Stage:
    """One column. Its classes are its bins, then "same as" each of `twins`, then the blank."""

    column: Column
    bins: Annotated[Bins, Discriminator("type")]
    inputs: list[int]  # earlier stages
    twins: list[int]
    guides: list[list[float]]  # weights over the inputs, and a constant, that estimate this column's number
    class_tree: ClassTree

    @cached_property
    def groups(self) -> np.ndarray:
        return coarse_classes(self.bins, 12)

    def classes(self, values: pd.Series, cells: "Cells") -> np.ndarray:
        codes = self.bins.encode(values)
        classes = np.where(codes == self.bins.size, self.bins.size + len(self.twins), codes)
        for number, twin in reversed(list(enumerate(self.twins))):
            classes[_is_copy(self.bins, as_numbers(values), cells.numbers[twin])] = self.bins.size + number
        return classes

    def values(self, classes: np.ndarray, cells: "Cells", rng: np.random.Generator) -> pd.Series:
        values = self.bins.draw(classes, self.column, rng)
        for number, twin in enumerate(self.twins):
            values = values.mask(classes == self.bins.size + number, from_numbers(cells.numbers[twin], self.column))
        return values


def _is_copy(bins: Bins, numbers: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Equal to the other column, in a value that has no bin of its own."""
    assert isinstance(bins, NumberBins)
    return (numbers == other) & np.append(bins.lows < bins.highs, False)[bins.classes(numbers)]


class Cells:
    """The columns drawn so far."""

    def __init__(self, count: int) -> None:
        self.count = count
        self.values: list[pd.Series] = []
        self.codes: list[np.ndarray] = []
        self.numbers: list[np.ndarray] = []

    def add(self, stage: Stage, values: pd.Series) -> None:
        self.values.append(values)
        self.codes.append(np.maximum(stage.bins.encode(values), 0))
        self.numbers.append(as_numbers(values) if stage.column.is_ordered else np.zeros(self.count))

    def take(self, rows: np.ndarray) -> "Cells":
        cells = Cells(len(rows))
        cells.values = [values.iloc[rows].reset_index(drop=True) for values in self.values]
        cells.codes, cells.numbers = ([array[rows] for array in side] for side in (self.codes, self.numbers))
        return cells

    def matrix(self, inputs: list[int]) -> np.ndarray:
        return np.nan_to_num(np.column_stack([*(self.numbers[n] for n in inputs), np.ones(self.count)]))

    def evidence(self, stage: Stage, stages: list[Stage]) -> Evidence:
        def stacked(arrays: list[np.ndarray]) -> np.ndarray:
            return np.array(arrays, np.int32).reshape(len(arrays), self.count)

        bins = stage.bins
        guesses = [bins.classes(self.matrix(stage.inputs) @ g) for g in stage.guides if isinstance(bins, NumberBins)]
        return Evidence(
            stacked([self.codes[n] for n in stage.inputs]),
            stacked([stages[n].groups[self.codes[n]] for n in stage.inputs]),
            [int(stages[n].groups[-1]) + 1 for n in stage.inputs],
            stacked(guesses),
        )


def _guides(numbers: np.ndarray, matrix: np.ndarray) -> list[list[float]]:
    """A robust linear fit, and the inputs that lie closest to the column. Trees cannot follow a diagonal alone."""
    known = np.flatnonzero(~np.isnan(numbers))[:10_000]
    numbers, matrix = numbers[known], matrix[known]
    if len(known) < 50 or not matrix[:, :-1].any():
        return []
    spread, scales = np.abs(numbers - np.median(numbers)).mean(), np.abs(matrix).mean(0) + 1e-12
    weights, scaled = np.ones(len(numbers)), matrix / scales
    for _ in range(6):
        fit = np.linalg.lstsq((scaled.T * weights) @ scaled, (scaled.T * weights) @ numbers, rcond=1e-12)[0] / scales
        weights = 1 / np.maximum(np.abs(numbers - matrix @ fit), 1e-3 * spread + 1e-12)
    gaps = np.abs(numbers[:, None] - matrix[:, :-1]).mean(0)
    near = [np.eye(matrix.shape[1])[n].tolist() for n in np.argsort(gaps)[:2] if gaps[n] < 0.8 * spread]
    return [fit.tolist()] * bool(np.abs(numbers - matrix @ fit).mean() < 0.95 * spread) + near


def _alike_together(bins: LabelBins, values: pd.Series, others: list[np.ndarray]) -> LabelBins:
    codes, counts = bins.encode(values), np.array(bins.counts) + 1e-3
    profiles = [np.zeros((bins.size, 0))]
    for other in others:
        size = other.max() + 1
        joint = np.bincount(codes * size + other, minlength=(bins.size + 1) * size).reshape(-1, size)
        shares = joint.sum(0) / len(other) + 1e-9
        profiles.append(((joint[:-1] + 5 * shares) / (counts[:, None] + 5) - shares) / np.sqrt(shares + 0.01))
    place = np.argsort(order_by_likeness(np.hstack(profiles), counts))
    return replace(bins, label_classes=place[bins.label_classes].tolist())


def _order(table: Table, ties: np.ndarray) -> list[int]:
    """Labels and few-valued columns first, coarsest first. Then always the column most tied to one already placed."""
    sizes = [table.rows[name].nunique() for name in table.names]
    rest = sorted(range(len(sizes)), key=sizes.__getitem__)
    order = [n for n in rest if sizes[n] <= FEW_VALUES or table.columns[n].is_label]
    while rest := [n for n in rest if n not in order]:
        order.append(max(rest, key=lambda n: ties[order, n].max(initial=0)))
    return order


@dataclass(frozen=True)
class Trees(Engine):
    stages: list[Stage]
    answerers: list[BranchModel]

    @classmethod
    def fit(cls, table: Table, settings: Fitting, progress: Progress) -> Self:
        shares = explained_shares(table.sample(5_000))
        order = _order(table, shares)
        table, shares = table.select(table.columns[n] for n in order), (shares + shares.T)[np.ix_(order, order)]
        coarse = coarse_codes(table, 6)
        held = np.random.default_rng(settings.seed).random(len(table)) < min(0.15, 4_000 / len(table))
        engine, cells = cls([], []), Cells(len(table))
        for number, column in enumerate(table.columns):
            progress(number / len(table.columns), "Fitting the trees")
            values = table.rows[column.name]
            bins = fit_bins(column, values, int(np.clip(len(table) / ROWS_A_BIN, 8, MAX_BINS)), 1_000)
            if isinstance(bins, LabelBins):
                related = [n for n in np.argsort(-shares[number])[:9] if n != number]
                bins = _alike_together(bins, values, [coarse[n] for n in related])
            inputs = sorted(np.argsort(-shares[number, :number], kind="stable")[:MAX_INPUTS].tolist())
            stage = Stage(column, bins, inputs, [], [], ClassTree([], 0))
            if column.is_ordered:
                numbers = as_numbers(values)
                twins = [n for n in inputs if _is_copy(bins, numbers, cells.numbers[n]).mean() > 0.02 + 2 / bins.size]
                stage = replace(stage, twins=twins[:4], guides=_guides(numbers, cells.matrix(inputs)))
            classes, specials = stage.classes(values, cells), len(stage.twins) + bool(bins.blanks)
            stage = replace(
                stage, class_tree=ClassTree(np.bincount(classes, minlength=bins.size + specials).tolist(), specials)
            )
            engine.answerers.append(
                BranchModel.fit(
                    stage.class_tree, classes, cells.evidence(stage, engine.stages), held, column.is_ordered
                )
            )
            engine.stages.append(stage)
            cells.add(stage, values)
        return engine

    def draw(self, given: pd.DataFrame, settings: Drawing, rng: np.random.Generator) -> pd.DataFrame:
        """A given cell that comes late in the order steers the earlier ones by importance resampling."""
        fixed = [n for n, stage in enumerate(self.stages) if stage.column.name in given]
        particles = PARTICLES if fixed and fixed[-1] > 0 else 1
        owners = np.repeat(np.arange(len(given)), particles)
        cells, weights = Cells(len(owners)), np.zeros(len(owners))
        for number, stage in enumerate(self.stages):
            wanted = given[stage.column.name].iloc[owners].reset_index(drop=True) if number in fixed else None
            forced = (
                np.full(cells.count, -1)
                if wanted is None
                else np.where(wanted.isna(), -1, stage.classes(wanted, cells))
            )
            classes, likelihood = self._descend(number, cells, forced, rng)
            values = stage.values(classes, cells, rng)
            cells.add(stage, values if wanted is None else wanted.fillna(values))
            if particles > 1:
                weights += likelihood
                if number == fixed[-1]:
                    best = (weights + rng.gumbel(size=len(weights))).reshape(-1, particles).argmax(1)
                    cells, particles = cells.take(np.arange(len(given)) * particles + best), 1
        return pd.DataFrame({stage.column.name: values for stage, values in zip(self.stages, cells.values)})

    def _descend(
        self, number: int, cells: Cells, forced: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The classes, and the log likelihood of those that were `forced`."""
        class_tree, evidence = self.stages[number].class_tree, cells.evidence(self.stages[number], self.stages)
        evidence = self.answerers[number].located(class_tree, evidence)
        nodes, likelihood, groups = np.full(cells.count, class_tree.root), np.zeros(cells.count), evidence.alike()
        while len(rows := np.flatnonzero(nodes >= 0)):
            here = nodes[rows]
            inverse = pd.factorize(groups[rows] * len(class_tree.counts) + here)[0]
            firsts = np.empty(inverse.max() + 1, int)
            firsts[inverse] = rows
            odds = self.answerers[number].log_odds(class_tree, evidence, firsts, nodes[firsts])[inverse]
            chance, is_forced = expit(odds), forced[rows] >= 0
            upper = np.where(is_forced, forced[rows] > here, even_draws(here + chance / 2, rng) < chance)
            if is_forced.any():
                likelihood[rows] += is_forced * log_expit(np.where(upper, odds, -odds))
            nodes[rows] = class_tree.child(here, upper)
        return -1 - nodes, likelihood

    def save(self, folder: Path) -> None:
        documents.save(folder / "stages.json", formats.TREES_ENGINE, self.stages)
        safetensors.numpy.save_file(
            {str(n): a.effects for n, a in enumerate(self.answerers)}, folder / "effects.safetensors"
        )
        for number, answerer in enumerate(self.answerers):
            answerer.save_trees(folder, number)

    @classmethod
    def load(cls, folder: Path) -> Self:
        stages = documents.load(folder / "stages.json", formats.TREES_ENGINE, list[Stage])
        with documents.undamaged("trees engine", folder):
            effects = safetensors.numpy.load_file(folder / "effects.safetensors")
            return cls(stages, [BranchModel.load(effects[str(n)], folder, n) for n in range(len(stages))])
