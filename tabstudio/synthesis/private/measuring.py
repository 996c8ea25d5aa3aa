"""Take every measurement. Real rows come as far as this module, and no farther."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from tabstudio.privacy.differential.columns import Piece
from tabstudio.privacy.differential.curator import Curator
from tabstudio.privacy.differential.entities import bound_rows
from tabstudio.privacy.differential.guarantee import ROW_COUNT
from tabstudio.privacy.differential.labels import measure_labels
from tabstudio.privacy.differential.numbers import Scale, measure_numbers
from tabstudio.privacy.differential.variables import Variable
from tabstudio.progress import Progress, part, silent
from tabstudio.synthesis.private.allocation import FOR_ENTITIES, FOR_THE_COUNT, Allocation, curator_for
from tabstudio.synthesis.private.declarations import Declarations
from tabstudio.synthesis.private.release import Release
from tabstudio.synthesis.private.selection import measure_marginals
from tabstudio.table.kinds.base import DAY
from tabstudio.table.table import Table

Fetch = Callable[[list[str]], Table]  # all real rows in one order, with at least the columns of those names

_DECIMALS = (*(float(f"1e{power}") for power in range(3, -7, -1)), 0.0)
_SECONDS = (3600.0, 900.0, 300.0, 60.0, 1.0)
_CALENDAR_ORIGIN = 25_567.0 * DAY  # 2040, so that the search is finest in recent years


def measure(declared: Declarations, fetch: Fetch, progress: Progress = silent) -> Release:
    """The columns are fetched one at a time, so that a long table need not be sampled."""
    pieces, entity, curator = declared.pieces, declared.entity, curator_for(declared)
    first = fetch([(entity or declared.columns[0]).name])
    kept, times_as_many = np.arange(len(first)), 1.0
    if entity:
        keys = Piece(entity, "label").values(first).str.casefold()
        kept, times_as_many = bound_rows(curator, keys, entity.name, FOR_ENTITIES, declared.settings.entity_rows)
    rows = max(int(curator.count(np.zeros(len(kept), int), 1, FOR_THE_COUNT, ROW_COUNT).counts[0]), 1)
    allocation = Allocation.of(curator, declared, rows)

    variables, classes = [], np.zeros((len(pieces), len(kept)), np.int16)
    for place, (piece, share) in enumerate(zip(pieces, allocation.shares)):
        progress(0.3 * place / len(pieces), "Measuring each column, with noise")
        values = piece.values(fetch(piece.names)).iloc[kept].reset_index(drop=True)
        variables.append(_measure_piece(curator, piece, values, share, declared, rows).grouped(allocation.classes))
        classes[place] = variables[place].encode(values)
    marginals = measure_marginals(curator, variables, classes, rows, allocation.rounds, part(progress, 0.3, 1))
    return Release(allocation.guarantee(curator, declared, rows, times_as_many), rows, variables, marginals)


def _measure_piece(
    curator: Curator, piece: Piece, values: pd.Series, share: float, declared: Declarations, rows: int
) -> Variable:
    name = piece.column.name
    if piece.part in ("label", "shape"):
        return measure_labels(curator, values, name, piece.part, share, declared.labels(name))
    variable = measure_numbers(curator, values, name, piece.part, share, _scale(piece, declared), rows)
    return replace(variable, after=piece.after)


def _scale(piece: Piece, declared: Declarations) -> Scale:
    kind, (low, high) = piece.column.type, declared.bounds(piece.column.name)
    if piece.part == "day":
        return Scale((float(DAY),), np.floor(low / DAY) * DAY, np.floor(high / DAY) * DAY, _CALENDAR_ORIGIN)
    if piece.part == "clock":
        return Scale(_SECONDS, 0.0, DAY - 1.0)
    if piece.part == "gap":
        return Scale((float(DAY), *(_SECONDS if kind.has_clock else ())), 0.0, high - low)
    if kind.period:
        low, high = max(low, 0.0), min(high, kind.period - 1.0)
    if step := declared.limits.declared_steps.get(piece.column.name):
        return Scale((step,), low, high)
    return Scale(_SECONDS if kind.time_scale else tuple(s for s in _DECIMALS if s >= (kind.step or 0)), low, high)
