"""A sample of a very long table that keeps its entities whole."""

from collections.abc import Iterable

import numpy as np

from tabstudio.linked.finding import find_structure
from tabstudio.synthesis.settings import Fitting
from tabstudio.table.roles.guessing import with_roles
from tabstudio.table.table import Table, row_hashes

_SPARE = 1.2  # times the sample's size, as entities differ in theirs


def whole_entities(sample: Table, batches: Iterable[Table], size: int, settings: Fitting) -> Table:
    """About as many rows as `sample` has, from the `size` in `batches`. Without keyed entities, it is `sample`."""
    roled = with_roles(sample.included())
    structure = find_structure(roled, settings.entity, settings.time)
    if not structure or not structure.entity or not roled.column(structure.entity).is_made_up:
        return sample
    share, keys = len(sample) / size, structure.levels[0].keys
    rng = np.random.default_rng(0)
    kept, room = [], int(_SPARE * len(sample))
    for batch in batches:
        lots = np.where(batch.recorded(*keys), row_hashes(batch.rows[keys]) / 2.0**64, rng.random(len(batch)))
        kept.append(batch.where(lots < share).take(slice(room)))
        room -= len(kept[-1])
    table = Table.concat(kept)
    return table if len(table) > len(sample) / 10 else sample
