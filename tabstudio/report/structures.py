"""Measure the histories of one flat table."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from tabstudio.linked.finding import find_structure
from tabstudio.linked.structure import Structure
from tabstudio.privacy.policy import Policy
from tabstudio.report.departures import Departure
from tabstudio.report.histories import HistoryComparison
from tabstudio.report.history_figures import Histories
from tabstudio.report.series import SeriesComparison, has_paths
from tabstudio.report.tiers import level_codes, tiers_of_table
from tabstudio.rules.lookups import misfits
from tabstudio.synthesis.settings import NONE
from tabstudio.table.table import Table
from tabstudio.wording import counted

STRAYS = 0.02  # of the rows, beyond the real share, may disagree with their entity


class Measurement(NamedTuple):
    """The figures, and what they mean for the tests on single rows."""

    histories: Histories | None = None
    meant_to_differ: Sequence[str] = ()  # the columns whose shares are
    copies_by_chance: float = 0  # the share of rows that equal a real one, where no unseen row can show it


def measure_histories(
    real: Table, synthetic: Table, structure: Structure, is_held_out: np.ndarray, policy: Policy
) -> Measurement:
    """For tables whose columns have roles, and that hold whole entities."""
    real, synthetic = policy.clipped(real), synthetic.select(real.columns)
    compared = [column.name for column in real.varied().columns if not column.is_made_up]
    if has_paths(real, structure):
        series = SeriesComparison(real, synthetic, structure, compared, policy)
        return Measurement(series.measure(), series.meant_to_differ, series.copies_by_chance())
    synthetic = policy.clipped(synthetic)  # but not a series, which would go flat wherever it leaves the real range
    tiers, codes = tiers_of_table(real, structure, compared)
    unseen = {name: np.bincount(each, ~is_held_out) == 0 for name, each in zip(tiers, codes)}
    histories = HistoryComparison(tiers, tiers_of_table(synthetic, structure, compared)[0], unseen).measure()
    departures = [*_strays(real, synthetic, structure), *histories.departures]
    return Measurement(replace(histories, departures=departures))


def _strays(real: Table, synthetic: Table, structure: Structure) -> Iterator[Departure]:
    """Columns that have one value for each real entity, and several for a synthetic one."""
    for level, *entities in zip(structure.levels, level_codes(real, structure), level_codes(synthetic, structure)):
        for name in level.columns:
            in_real, drawn = (
                misfits(codes, pd.factorize(table.rows[name], use_na_sentinel=False)[0]) / len(table)
                for codes, table in zip(entities, (real, synthetic))
            )
            if drawn > in_real + STRAYS:
                yield Departure(
                    name, f"Each real {level.noun} has one {name}, and {drawn:.0%} of these rows have another."
                )


def shown_notes(notes: list[str], structure: Structure | None) -> list[str]:
    """Without the structure's sentence, in which the size of the longest history is one subject's extreme."""
    return [note for note in notes if not (structure and structure.sentence in note)]


def ignored_structure(real: Table, followed: Structure | None, entity: str | None, time: str | None) -> str | None:
    """What the real rows have that the fit does not follow. `entity` and `time` are what the analyst chose."""
    if followed and NONE not in (str(entity).casefold(), str(time).casefold()):
        return None
    found = find_structure(real)
    if found and not followed:
        what = counted(found.levels[0].count, found.levels[0].noun) if found.levels else "a series"
        return (
            f"The real rows make up {what}{f' in the order of {found.time}' if found.time else ''}. These were drawn "
            "one by one, so their histories are not kept, and were not judged."
        )
    if found and followed and found.time and not followed.time:
        return f"The real histories run in the order of {found.time}. These do not, so no change over time is kept."
    return None
