"""Deal rows out to groups so that no group gets one value twice, as no student takes a course twice."""

import numpy as np
import pandas as pd

_GROUPS_AT_ONCE, _ALIKE_GROUPS_AT_ONCE = 2_000, 30


def without_repeats(
    groups: np.ndarray, values: np.ndarray, blocks: np.ndarray, are_sorted: bool, rng: np.random.Generator
) -> np.ndarray:
    """Each row's new group. The groups keep their sizes as far as the values allow, and stay within their blocks.

    If the rows `are_sorted` by what a group must agree on, only neighbouring groups exchange them.
    """
    at_once = _ALIKE_GROUPS_AT_ONCE if are_sorted else _GROUPS_AT_ONCE
    stretches = pd.DataFrame({"block": blocks, "near": groups // at_once})
    dealt, unused = groups.copy(), groups.max() + 1
    for rows in stretches.groupby(["block", "near"]).indices.values():
        sizes = np.unique(groups[rows], return_counts=True)[1]
        while len(rows):
            places = _deal(values[rows], sizes, rng)
            dealt[rows], unused = unused + places, unused + len(sizes)
            rows = rows[places < 0]
            sizes = rng.choice(sizes, np.unique(values[rows], return_counts=True)[1].max(initial=0))
    return dealt


def _deal(values: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row's group, or -1 if all that have room hold its value. The commonest value has the first choice."""
    room, places = sizes.copy(), np.full(len(values), -1)
    for rows in sorted(pd.Series(values).groupby(values).indices.values(), key=len, reverse=True):
        has_room = np.flatnonzero(room)
        # With Gumbel noise added, the largest are a draw without replacement. Much room must not be left to the last.
        chosen = has_room[np.argsort(-2 * np.log(room[has_room]) - rng.gumbel(size=len(has_room)))[: len(rows)]]
        places[rows[: len(chosen)]] = chosen
        room[chosen] -= 1
    return places
