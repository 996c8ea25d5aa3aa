"""Cross-fitting: a small table is dealt into folds, and each is judged by a model that learned from the others."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from tabstudio.model.base import load_base
from tabstudio.model.inheriting import inherit, same_columns
from tabstudio.model.model import Model
from tabstudio.model.network import seeded_network
from tabstudio.model.pretraining import train_from
from tabstudio.model.settings import plan
from tabstudio.model.setups import MIN_ROWS, TrainingSetup, hold_back
from tabstudio.progress import Progress, part, staged
from tabstudio.table.splits import CROSS_FIT_BELOW, FOLDS
from tabstudio.table.table import Table


def can_cross_fit(model: Model, table: Table) -> bool:
    """Whether `table` is a small one that trained the model, and the training can be repeated."""
    start = model.info.settings.start
    has_its_start = not start or model.start is not None or Path(start).expanduser().exists()
    return 2 * MIN_ROWS <= len(table) < CROSS_FIT_BELOW and has_its_start and model.held_back(table) is not None


def fold_models(model: Model, table: Table, progress: Progress) -> Iterator[tuple[Model, Table]]:
    """For each fold, a model that was pretrained as `model` was but without the fold's rows, and those rows.

    They are trained on this computer, as a cluster takes longer to start one than it does to train.
    """
    settings = replace(model.info.settings, device=model.device.type)  # type: ignore[arg-type]
    shuffled = table.take(np.random.default_rng([settings.seed, FOLDS]).permutation(len(table)))
    folds = np.arange(len(table)) % FOLDS
    for fold in range(FOLDS):
        stage = f"Training again without fold {fold + 1} of {FOLDS}, as the table is small"
        fold_progress = staged(part(progress, fold / FOLDS, (fold + 1) / FOLDS), stage)
        rows = shuffled.where(folds != fold)
        yield train_from(rows, settings, _afresh(model, rows), fold_progress, None), shuffled.where(folds == fold)


def _afresh(model: Model, table: Table) -> TrainingSetup:
    """The model before its training, to learn from `table`. It keeps its bins, so that all folds' losses compare."""
    settings = model.info.settings
    coders = tuple(replace(coder, target_statistics=[]) for coder in model.coders)
    descriptions = model.network.descriptions.cpu().numpy()
    label_vectors = None if model.network.labels is None else model.network.labels.cpu()
    network = seeded_network(coders, descriptions, settings, model.info.shape, label_vectors, settings.seed)
    fresh = Model(replace(model.info, coders=coders, target=None), network)
    if settings.start and model.start:
        inherit(fresh, model.start, same_columns(fresh, model.start))
    elif settings.start:  # format 1 did not keep its start
        network.load_state_dict(network.state_dict() | load_base(settings.start).weights)

    usable = table.select(map(table.column, model.names))
    train_rows, valid_rows = hold_back(len(table), settings.seed)
    train = usable.take(train_rows[: settings.max_rows])
    _, schedule = plan(settings, len(train), len(coders), on_gpu=False)
    return TrainingSetup(fresh, train, usable.take(valid_rows), schedule)
