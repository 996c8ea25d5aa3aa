"""Start a table's model from earlier work: from a base, or from the model of a table like it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from tabstudio.model import semantics
from tabstudio.model.base import Base, load_base
from tabstudio.model.encoding import Coder
from tabstudio.model.inheriting import inherit
from tabstudio.model.matching import match_columns
from tabstudio.model.model import Model, Prediction, load_model
from tabstudio.model.settings import Pretraining, Shape, StartOutcome
from tabstudio.model.setups import TrainingSetup, untrained, usable_columns
from tabstudio.storage import documents, formats
from tabstudio.table.bins import LabelBins, NumberBins, draw_classes
from tabstudio.table.table import Table

PADDED_TO = 2_000  # rows; a shorter table's bins and labels are filled out with those of its matches
RELATED_FROM = 0.5  # the share of columns with a match, from which the start is only adjusted
MOST_EPOCHS_IF_RELATED = 30
RATE_IF_RELATED = 0.25  # of the usual learning rate
THRESHOLDS = np.linspace(0.1, 0.9, 9)  # the quantiles at which a number's distribution is judged
MOST_JUDGED_CELLS = 400_000
_NETWORK_SETTINGS = ("encoder", "fuse", "attention_bias", "readout", "head", "unit")


def from_start(table: Table, settings: Pretraining) -> TrainingSetup:
    """On the CPU, and not yet trained on `table`. `settings.start` is the folder of a base or of a model."""
    folder = Path(str(settings.start)).expanduser()
    if (folder / formats.MODEL.file_name).is_file():
        return _from_model(table, settings, load_model(folder, "cpu"))
    return _from_base(table, settings, load_base(folder))


def _from_model(table: Table, settings: Pretraining, earlier: Model) -> TrainingSetup:
    usable, own = usable_columns(table), earlier.info.settings
    settings = replace(_suited(settings, own, earlier.info.shape), residual=own.residual)
    matches = match_columns(usable, earlier.coders, settings.encoder)
    known = earlier.network.descriptions.numpy()
    descriptions = semantics.embed([column.meaning for column in usable.columns], settings.encoder)
    if descriptions.shape[1] != known.shape[1]:  # the earlier model was given vectors of the user's own
        descriptions = np.zeros((len(descriptions), known.shape[1]), np.float32)
    descriptions[list(matches)] = known[list(matches.values())]
    is_shared = earlier.network.labels is not None
    setup = _matched(table, settings, earlier.info.shape, descriptions, earlier.coders, matches, is_shared)
    inherit(setup.model, earlier, matches)
    return setup


def _from_base(table: Table, settings: Pretraining, base: Base) -> TrainingSetup:
    """A base knows a column by its description alone, so a matched column takes on the one that it knows."""
    usable, settings = usable_columns(table), _suited(settings, base.info.settings, base.info.shape)
    candidates = [(coders, match_columns(usable, coders, settings.encoder)) for coders in base.info.coders]
    coders, matches = max(candidates, key=lambda candidate: len(candidate[1]), default=((), {}))
    if len(matches) < RELATED_FROM * len(usable.columns):
        matches = {}
    known_as = [coders[matches[place]].column if place in matches else own for place, own in enumerate(usable.columns)]
    descriptions = semantics.embed([column.meaning for column in known_as], settings.encoder)
    setup = _matched(table, settings, base.info.shape, descriptions, coders, matches, is_shared=True)
    network = setup.model.network
    with documents.undamaged("base model", settings.start):
        network.load_state_dict(network.state_dict() | base.weights)
    return setup


def _suited(settings: Pretraining, earlier: Pretraining, shape: Shape) -> Pretraining:
    """`settings` with the choices that are built into the earlier weights."""
    built_in = {name: getattr(earlier, name) for name in _NETWORK_SETTINGS}
    return replace(settings, size="large" if shape.width > 64 else "laptop", **built_in)


def _matched(
    table: Table,
    settings: Pretraining,
    shape: Shape,
    descriptions: np.ndarray,
    earlier: Sequence[Coder],
    matches: Mapping[int, int],
    is_shared: bool,
) -> TrainingSetup:
    usable, rng = usable_columns(table), np.random.default_rng(settings.seed)
    padding = {
        usable.names[position]: _padding(earlier[other], usable, position, rng) for position, other in matches.items()
    }
    setup = untrained(table, settings, descriptions, torch.device("cpu"), shape, is_shared, padding)
    names = {usable.names[position]: earlier[other].column.name for position, other in matches.items()}
    model = replace(setup.model, info=replace(setup.model.info, start=StartOutcome(names, len(usable.columns))))
    schedule = setup.schedule
    if len(matches) >= RELATED_FROM * len(usable.columns):
        most_steps = MOST_EPOCHS_IF_RELATED * len(setup.train) // schedule.batch
        steps = min(schedule.steps, most_steps) if settings.epochs is None else schedule.steps
        schedule = replace(schedule, steps=steps, learning_rate=RATE_IF_RELATED * schedule.learning_rate)
    return setup._replace(model=model, schedule=schedule)


def _padding(earlier: Coder, table: Table, position: int, rng: np.random.Generator) -> pd.Series:
    """Values like the earlier column's, for the rows that the table is short of."""
    column, counts = table.columns[position], np.array(earlier.bins.counts)
    size = max(0, min(PADDED_TO, counts.sum()) - table.rows[column.name].count())
    classes = draw_classes(counts[None] / counts.sum(), np.zeros(size, int), rng)
    values = earlier.bins.draw(classes, column, rng)
    if isinstance(earlier.bins, LabelBins):  # in the letter case that this table has
        spellings = {label.casefold(): label for label in table.rows[column.name].dropna().unique()}
        return values.str.casefold().map(spellings).fillna(values).astype("str")
    return values


def validation_error(model: Model, train: Table, valid: Table) -> float:
    """The mean Brier score of each cell of `valid` from the rest of its row. It compares models with different bins.

    A number is judged by its chances of being at most each decile of `train`.
    """
    valid = valid.take(slice(max(2, MOST_JUDGED_CELLS // len(model.names) ** 2)))
    data, errors = model.encode(valid), []
    for position, (name, coder) in enumerate(zip(model.names, model.coders)):
        rows = np.flatnonzero(valid.recorded(name))
        if not len(rows) or not train.recorded(name).any():
            continue
        prediction = model.predict_column(data[rows], position)
        if isinstance(coder.bins, LabelBins):
            errors.append(_label_error(prediction, coder.bins, valid.rows[name].iloc[rows]))
        else:
            thresholds = np.nanquantile(train.numbers(name), THRESHOLDS)
            errors.append(_number_error(prediction, coder.bins, valid.numbers(name)[rows], thresholds))
    return float(np.mean(errors)) if errors else 0.0


def _label_error(prediction: Prediction, bins: LabelBins, labels: pd.Series) -> float:
    chances = bins.label_chances(prediction.chances)
    of_own_label = np.pad(chances, ((0, 0), (0, 1)))[np.arange(len(labels)), bins.positions(labels)]
    return float((np.square(chances).sum(1) - 2 * of_own_label + 1).mean() / 2)


def _number_error(prediction: Prediction, bins: NumberBins, numbers: np.ndarray, thresholds: np.ndarray) -> float:
    shares_at_most = np.array([(np.array(points)[:, None] <= thresholds).mean(0) for points in bins.points])
    return float(np.square(prediction.chances @ shares_at_most - (numbers[:, None] <= thresholds)).mean())
