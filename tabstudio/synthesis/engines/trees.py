"""Columns in turn, each drawn down a binary tree of its classes, with LightGBM giving the odds at every branch."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from tabstudio.cluster.one_core_each import one_blas_thread, side_by_side
from tabstudio.progress import Progress
from tabstudio.storage import documents, formats
from tabstudio.synthesis.engines.base import Engine
from tabstudio.synthesis.engines.branch_files import load_branch_models, save_branch_models
from tabstudio.synthesis.engines.branch_model import FEW_CLASSES, NOT_GIVEN, BranchModel
from tabstudio.synthesis.engines.class_tree import order_by_similarity
from tabstudio.synthesis.engines.column_coder import ColumnCoder, PartialRows
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.table.bins import Bins, fit_bins
from tabstudio.table.bins.labels import LabelBins
from tabstudio.table.columns import Column
from tabstudio.table.information import coarse_codes, explained_shares
from tabstudio.table.table import Table

ROWS_FOR_DEPENDENCE = 5_000
VALIDATION_SHARE, MAX_VALIDATION_ROWS = 0.15, 4_000
MAX_INPUTS = 24
FEW_VALUES = 60
ROWS_A_BIN = 50
MIN_BINS, MAX_BINS = 8, 240
MAX_LABEL_BINS = 1_000
RELATED_COLUMNS = 8  # by which labels count as similar
PROFILE_GROUPS = 6  # of each such column's values
PROFILE_PRIOR = 5  # rows' worth of the overall shares in each label's profile
FITTING = "Fitting the trees"
MIN_ROWS_TO_SPLIT, ROWS_A_PAIR_OF_PIECES = 4_000, 40_000  # a draw is cut into pieces for the cores to share
PARTICLES = 24  # tries at each row whose given cells come after open ones


@dataclass(frozen=True)
class Trees(Engine):
    """An autoregressive model: a coder and a model for each column, in the order in which they are drawn."""

    coders: list[ColumnCoder]
    models: list[BranchModel]

    @classmethod
    def fit(cls, table: Table, settings: Fitting, progress: Progress) -> Self:
        with one_blas_thread():
            return cls._fit(table, settings, progress)

    @classmethod
    def _fit(cls, table: Table, settings: Fitting, progress: Progress) -> Self:
        explained = explained_shares(table.sample(ROWS_FOR_DEPENDENCE))
        order = column_order(table, explained)
        table = table.select(table.columns[position] for position in order)
        dependence = (explained + explained.T)[np.ix_(order, order)]
        profile_codes = coarse_codes(table, PROFILE_GROUPS)
        validation_share = min(VALIDATION_SHARE, MAX_VALIDATION_ROWS / len(table))
        is_validation = np.random.default_rng(settings.seed).random(len(table)) < validation_share

        coders = []
        rows = PartialRows(len(table))
        for position, column in enumerate(table.columns):
            progress(0, FITTING)
            values = table.rows[column.name]
            most_related = np.argsort(-dependence[position])[: RELATED_COLUMNS + 1]  # the column itself is among them
            bins = bins_in_order(column, values, [profile_codes[other] for other in most_related if other != position])
            inputs = np.argsort(-dependence[position, :position], kind="stable")[:MAX_INPUTS]
            coders.append(ColumnCoder.fit(column, values, bins, sorted(inputs.tolist()), rows))
            rows.columns.append(coders[-1].encode(values))
        return cls(coders, _fit_models(coders, rows, is_validation, progress))

    def draw(self, given: pd.DataFrame, settings: Drawing, rng: np.random.Generator) -> pd.DataFrame:
        piece_count = 1 if len(given) < MIN_ROWS_TO_SPLIT else 2 * math.ceil(len(given) / ROWS_A_PAIR_OF_PIECES)
        pieces = np.array_split(np.arange(len(given)), piece_count)
        generators = [rng, *rng.spawn(piece_count - 1)]

        def draw_piece(number: int) -> pd.DataFrame:
            return self._draw(given.iloc[pieces[number]], generators[number])

        with one_blas_thread():
            return pd.concat(side_by_side(draw_piece, range(piece_count)), ignore_index=True)

    def _draw(self, given: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
        """A given cell that comes late in the order steers the earlier ones by importance resampling."""
        given = given.reset_index(drop=True)
        names = [coder.column.name for coder in self.coders]
        last_given = max((position for position, name in enumerate(names) if name in given), default=0)
        rows = self._resample(given, last_given + 1, rng) if last_given > 0 else PartialRows(len(given))
        while len(rows.columns) < len(names):
            self._draw_next_column(rows, given, rng)
        return pd.DataFrame({name: column.values for name, column in zip(names, rows.columns)})

    def _resample(self, given: pd.DataFrame, column_count: int, rng: np.random.Generator) -> PartialRows:
        """Draw each row's first columns many times, and choose one try by how likely it makes the given cells."""
        repeated = given.iloc[np.repeat(np.arange(len(given)), PARTICLES)].reset_index(drop=True)
        particles = PartialRows(len(repeated))
        log_weights = np.zeros(len(repeated))
        for _ in range(column_count):
            log_weights += self._draw_next_column(particles, repeated, rng)
        # With Gumbel noise added, the largest is a draw in proportion to the weights.
        noisy_weights = log_weights + rng.gumbel(size=len(log_weights))
        chosen = noisy_weights.reshape(-1, PARTICLES).argmax(1)
        return particles.take(np.arange(len(given)) * PARTICLES + chosen)

    def _draw_next_column(self, rows: PartialRows, given: pd.DataFrame, rng: np.random.Generator) -> np.ndarray:
        """Add a column to `rows`, and return the log likelihood of its given cells."""
        position = len(rows.columns)
        coder, model = self.coders[position], self.models[position]
        given_values = given.get(coder.column.name)
        if given_values is None:
            given_classes = np.full(rows.count, NOT_GIVEN)
        else:
            given_classes = np.where(given_values.isna(), NOT_GIVEN, coder.classes(given_values, rows))
        predictors = coder.predictors(rows, with_scores=model.mixture is not None)
        classes, log_likelihoods = model.draw(coder.class_tree, predictors, given_classes, rng)
        values = coder.values(classes, rows, rng)
        if given_values is not None:
            values = given_values.fillna(values)
        rows.columns.append(coder.encode(values))
        return log_likelihoods

    def save(self, folder: Path) -> None:
        documents.save_in(folder, formats.TREES_ENGINE, self.coders)
        save_branch_models(self.models, folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        coders = documents.load_in(folder, formats.TREES_ENGINE, list[ColumnCoder])
        with documents.undamaged("trees engine", folder):
            return cls(coders, load_branch_models(folder, len(coders)))


def _fit_models(
    coders: list[ColumnCoder], rows: PartialRows, is_validation: np.ndarray, progress: Progress
) -> list[BranchModel]:
    def fit(position: int) -> BranchModel:
        coder = coders[position]
        is_ordered = coder.column.is_ordered
        classes = coder.classes(rows.columns[position].values, rows)
        predictors = coder.predictors(rows, with_scores=is_ordered and position > 0 and coder.bins.size > FEW_CLASSES)
        return BranchModel.fit(coder.class_tree, classes, predictors, is_validation, is_ordered)

    models: list[BranchModel] = []
    for model in side_by_side(fit, range(len(coders))):
        models.append(model)
        progress(len(models) / len(coders), FITTING)
    return models


def column_order(table: Table, explained: np.ndarray) -> list[int]:
    """Labels and few-valued columns first, coarsest first. Then the others, by how much they explain of the rest."""
    value_counts = [table.rows[name].nunique() for name in table.names]

    def turn(position: int) -> tuple[bool, float]:
        is_coarse = value_counts[position] <= FEW_VALUES or table.columns[position].is_label
        return not is_coarse, value_counts[position] if is_coarse else -explained[position].sum()

    return sorted(range(len(value_counts)), key=turn)


def bins_in_order(column: Column, values: pd.Series, related_codes: list[np.ndarray]) -> Bins:
    """Bins in an order that a class tree can split: numbers by size, and similar labels next to each other."""
    number_bins = int(np.clip(len(values) / ROWS_A_BIN, MIN_BINS, MAX_BINS))
    bins = fit_bins(column, values, number_bins, MAX_LABEL_BINS)
    if not isinstance(bins, LabelBins):
        return bins
    counts = np.array(bins.counts) + 1e-3
    codes = bins.encode(values)
    profiles = [_label_profiles(codes, counts, related) for related in related_codes]
    order = order_by_similarity(np.hstack([np.zeros((bins.size, 0)), *profiles]), counts)
    new_classes = np.argsort(order)
    return replace(bins, label_classes=new_classes[bins.label_classes].tolist())


def _label_profiles(codes: np.ndarray, counts: np.ndarray, related: np.ndarray) -> np.ndarray:
    """(labels, related codes): how far the related column's shares within each label are from its overall shares."""
    width = related.max() + 1
    height = len(counts) + 1  # the blank comes last
    crosstab = np.bincount(codes * width + related, minlength=height * width).reshape(-1, width)
    overall = crosstab.sum(0) / len(related) + 1e-9
    within_labels = (crosstab[:-1] + PROFILE_PRIOR * overall) / (counts[:, None] + PROFILE_PRIOR)
    return (within_labels - overall) / np.sqrt(overall + 0.01)
