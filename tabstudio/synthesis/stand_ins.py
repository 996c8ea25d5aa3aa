"""Which spare row takes the place of a refused one.

Refused rows are seldom typical: copies are drawn where values lie thick, and broken rules in the groups that the engine
knows least. Any other row in their place would move shares and means, so the most similar one is taken.
"""

import numpy as np

from tabstudio.table.geometry import column_axes, distances_between
from tabstudio.table.table import Table

MOST_SPARES = 8  # for each refused row
FEWEST_SPARES = 200
_ROWS_A_BLOCK = 500
_NOTABLE_LOSS = 0.03  # of a label's rows


def spares_wanted(refused: int, drawn: int) -> int:
    """Enough to choose from, at no more than half the cost of the first draw."""
    return max(refused, min(drawn, FEWEST_SPARES), min(MOST_SPARES * refused, drawn // 2))


def most_similar(refused: Table, spares: Table) -> Table:
    """For each refused row, a spare one of its own."""
    both = Table.concat([refused, spares])
    axes = [column_axes(both, name, len(both)) for name in both.varied().names]
    wanted, offered = np.split(np.hstack([both.rows.isna(), *axes], dtype=np.float32), [len(refused)])
    blocks = -(-len(refused) // _ROWS_A_BLOCK)
    chosen = []
    for rows, options in zip(*(np.array_split(np.arange(len(side)), blocks) for side in (wanted, offered))):
        distances = np.vstack([each for _, each in distances_between(wanted[rows], offered[options])])
        for row in distances:
            nearest = row.argmin()
            distances[:, nearest] = np.inf
            chosen.append(options[nearest])
    return spares.take(np.array(chosen))


def lost_labels(drawn: Table, rows: np.ndarray, stand_ins: Table) -> Table:
    """For the refused `rows`, cells that are blank but for a label of which the stand-ins leave notably fewer."""
    refused, lost = drawn.take(rows), Table.blank(drawn.columns, len(rows))
    is_free = np.ones(len(rows), bool)
    labels = [column.name for column in drawn.columns if column.is_label and not column.is_made_up]
    for name in sorted(labels, key=lambda name: drawn.rows[name].nunique()):
        was, now = refused.rows[name], stand_ins.rows[name]
        losses = was[is_free].value_counts().sub(now[is_free].value_counts(), fill_value=0)
        counts = drawn.rows[name].value_counts().reindex(losses.index)
        notable = losses[(losses > 2) & (losses > _NOTABLE_LOSS * counts)]
        changed = was.where(is_free & (was != now).to_numpy())
        is_lost = (changed.groupby(changed).cumcount() < changed.map(notable)).to_numpy(bool)
        lost, is_free = lost.put(name, was, is_lost), is_free & ~is_lost
    return lost
