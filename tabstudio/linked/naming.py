"""Give a part's rows their made-up keys, people and texts."""

import numpy as np
import pandas as pd

from tabstudio.linked.forest import Draft
from tabstudio.rules.ruleset import limits_of
from tabstudio.synthesis.grouping import Grouping
from tabstudio.synthesis.making_up import MakingUp
from tabstudio.synthesis.request import RowRequest
from tabstudio.synthesis.sampling import RowSampler
from tabstudio.table.table import Table, row_hashes


class Naming:
    """The sources of new values for one part. Its drawn cells stay as they are."""

    def __init__(self, sampler: RowSampler, total: int, rng: np.random.Generator) -> None:
        """`total` is about how many rows there will be."""
        self.sampler, self.rng = sampler, rng
        synthesizer = sampler.synthesizer
        limits = limits_of(synthesizer.rules.enabled, synthesizer.blank_table(0))
        self.making_up = MakingUp(synthesizer, RowRequest(total, [], [[]], None, None, limits), sampler.tally, rng)

    def named(self, draft: Draft) -> Table:
        """Rows of one recurring payment share the values that repeat, such as the payee's account."""
        table, plan = draft.table, self.sampler.plan
        if not plan.made_up or not len(table):
            return table
        grouping = Grouping(table, None, self.sampler.tally.in_force, self.sampler.rules, set(table.names), self.rng)
        for column in table.columns:
            if column.is_made_up and column.name not in plan.made_up_names:
                grouping.groups[column.name] = _first_rows(table.rows[column.name])
        for each in plan.made_up:
            if each.follows in grouping.groups:
                grouping.groups[each.column] = grouping.groups[each.follows]
        self.making_up.form_groups(grouping)
        labels = table.rows[[c.name for c in table.columns if c.is_label or c.name in plan.made_up_names]]
        streams = _first_rows(pd.Series(row_hashes(labels.assign(**{"‹stream›": draft.streams}))))
        unique = {name for rule in self.sampler.tally.in_force for name in rule.unique_columns}
        for each in plan.made_up:
            if each.mean_group_size > 1 and each.column not in unique:
                grouping.groups[each.column] = grouping.groups[each.column][streams]
        self.making_up.fill(grouping)
        return grouping.table


def _first_rows(values: pd.Series) -> np.ndarray:
    """For each row the first that has its value, or if it is blank, itself."""
    rows = pd.Series(np.arange(len(values)))
    return rows.groupby(values.to_numpy()).transform("first").fillna(rows).to_numpy(int)
