"""Give the made-up columns of each batch their values, group by group."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.privacy.made_up import CODE, MadeUpColumn, NewValues
from tabstudio.privacy.new_people import NewPeople
from tabstudio.privacy.people import Person
from tabstudio.privacy.policy import hashes_key
from tabstudio.synthesis.grouping import Grouping
from tabstudio.synthesis.request import RowRequest
from tabstudio.synthesis.synthesizer import Synthesizer
from tabstudio.synthesis.validation import RuleTally
from tabstudio.table.table import Table


class MakingUp:
    """The sources of new values for a whole synthetic table."""

    def __init__(
        self, synthesizer: Synthesizer, request: RowRequest, tally: RuleTally, rng: np.random.Generator
    ) -> None:
        self.synthesizer, self.request, self.tally, self.rng = synthesizer, request, tally, rng
        plan = synthesizer.info.plan
        self._columns = {made_up.column: made_up for made_up in plan.made_up}
        self._unique = {rule.column for rule in tally.in_force if rule.unique_columns == [rule.column]}
        self._people = [self._people_for(person) for person in plan.people]
        of_people = {name for person in plan.people for name in person.names}
        self._values = {name: self._values_for(each) for name, each in self._columns.items() if name not in of_people}

    @property
    def notes(self) -> list[str]:
        """What there is to say once all rows are made."""
        grown = (name for name, values in self._values.items() if values.has_grown)
        return [f'"{name}" got more digits, as its pattern has too few new values.' for name in grown]

    def form_groups(self, grouping: Grouping) -> None:
        """The keys with the largest groups go first, so that an order falls within a customer's traits."""
        leaders = [made_up for made_up in self._columns.values() if not made_up.follows]
        for leader in sorted(leaders, key=lambda made_up: -made_up.mean_group_size):
            names = [leader.column, *(name for name, each in self._columns.items() if each.follows == leader.column)]
            grouping.form(replace(leader, group_sizes={1: 1}) if self._unique & set(names) else leader, names)

    def fill(self, grouping: Grouping) -> None:
        """Put a new value in each cell that waits for one."""
        for name, values in self._values.items():
            grouping.fill([name], lambda rows, values=values: _as_frame(values, rows))  # type: ignore[misc]
        for people in self._people:
            grouping.fill(people.person.names, people.take)

    def _people_for(self, person: Person) -> NewPeople:
        phones = [each.column for each in person.columns if each.detail == "phone"]
        numbers = {name: self._values_for(self._columns[name]) for name in phones}
        real, common = self.synthesizer.real, self.synthesizer.policy.common
        return NewPeople(person, real, common, self._unique & set(person.names), numbers, self.rng)

    def _values_for(self, made_up: MadeUpColumn) -> NewValues:
        name, total = made_up.column, self.request.total
        masks = self.request.limits.masks.get(name)
        if masks and set(masks) != set(made_up.masks):
            made_up = replace(made_up, masks={mask: made_up.masks.get(mask, 0.1) for mask in masks}, next_serial=None)
        values = NewValues(made_up, hashes_to_avoid(self.synthesizer, name), total, name in self._unique, self.rng)
        if values.room() < total:
            values.grow()
            blank = self.synthesizer.blank_table(1)
            grown = blank.put(name, values.take(1).astype(blank.values(name).dtype))
            for rule in self.tally.in_force:
                if rule.columns == [name] and rule.broken(grown).any():
                    if not rule.found:
                        raise InputError(f"“{rule}” allows too few new values for {total:,} rows. Widen it.")
                    self.tally.give_up(rule)
        return values


def hashes_to_avoid(synthesizer: Synthesizer, name: str) -> np.ndarray:
    """A column's real values, and those of keys of the same shape: a real payer is no new payee."""
    columns = {made_up.column: made_up for made_up in synthesizer.info.plan.made_up}
    masks = () if columns[name].next_serial else columns[name].masks.keys()
    alike = (other for other, each in columns.items() if each.style == CODE and each.masks.keys() & masks)
    return np.concatenate([synthesizer.real[hashes_key(other)] for other in {name, *alike}])


def _as_frame(values: NewValues, rows: Table) -> pd.DataFrame:
    return values.take(len(rows)).to_frame(values.made_up.column)
