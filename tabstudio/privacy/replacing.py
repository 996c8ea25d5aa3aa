"""All that a synthetic table has in place of real values, and which of it belongs together."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from tabstudio.privacy.made_up import CODE, TEXT, MadeUpColumn, group_sizes_of
from tabstudio.privacy.people import Person, find_people, go_together, is_determined
from tabstudio.privacy.places import Place
from tabstudio.privacy.spellings import find_spellings
from tabstudio.privacy.subjects import Subjects, identity_codes
from tabstudio.table.roles.personal import NAME_PARTS
from tabstudio.table.table import Table


@dataclass(frozen=True)
class Replacements:
    """The made-up columns by name, the people that some of them describe, and the points."""

    made_up: dict[str, MadeUpColumn]
    people: tuple[Person, ...]
    places: tuple[Place, ...]

    @classmethod
    def fit(cls, table: Table, listed: Collection[str], masks: Mapping[str, tuple[str, ...]]) -> "Replacements":
        """The analyst's rules come first: columns whose labels are `listed` are drawn, and `masks` make codes."""
        ruled = {name for name in (*listed, *masks) if table.column(name).is_made_up}
        people = find_people(table.select(column for column in table.columns if column.name not in ruled))
        styles = {each.column: each.detail for person in people for each in person.columns}
        made_up = {}
        for column in table.columns:
            name, values = column.name, table.rows[column.name]
            if column.is_made_up and name not in listed and values.count():
                style = styles.get(name, TEXT if column.role == "text" else CODE)
                made_up[name] = MadeUpColumn.fit(name, style, table.texts(name))
        spellings = find_spellings(table)
        subjects = Subjects.of(table) if spellings else None
        places = [Place.fit(table, each, subjects) for each in spellings if subjects]
        ties = _Ties(table, made_up)
        ties.tie_keys()
        for person in people:
            ties.tie_person(person)
        for place in places:
            ties.tie_place(place)
        return cls(made_up, tuple(people), tuple(places))


class _Ties:
    """Changes `made_up` so that rows which share a key share what belongs to it."""

    def __init__(self, table: Table, made_up: dict[str, MadeUpColumn]) -> None:
        self.table, self.made_up = table, made_up
        keys = [name for name, column in made_up.items() if table.column(name).role == "key"]
        self.owners: dict[str, np.ndarray] = {}  # the columns that lead groups of several rows, with each row's group
        for name in keys:
            self._add_owner(name, identity_codes(table, [name]))

    def _add_owner(self, name: str, codes: np.ndarray) -> None:
        if self.made_up[name].mean_group_size > 1:
            self.owners = dict(sorted((self.owners | {name: codes}).items(), key=lambda item: item[1].max()))

    def _change(self, name: str, **changes: object) -> None:
        self.made_up[name] = replace(self.made_up[name], **changes)  # type: ignore[arg-type]

    def _add_traits(self, name: str, traits: list[str]) -> None:
        self._change(name, traits=tuple(dict.fromkeys([*self.made_up[name].traits, *traits])))

    def tie_keys(self) -> None:
        """Two keys of one subject, such as a customer's id and their login."""
        leaders: dict[str, np.ndarray] = {}
        for name, codes in self.owners.items():
            twins = (other for other, theirs in leaders.items() if theirs.max() == codes.max())
            leader = next((other for other in twins if go_together(leaders[other], codes)), None)
            if leader:
                self._change(name, follows=leader)
            else:
                leaders[name] = codes
        self.owners = leaders

    def tie_person(self, person: Person) -> None:
        """A person follows their key. One who has none is led by their first column."""
        codes = identity_codes(self.table, person.names)
        is_one_part = len(person.columns) == 1 and person.columns[0].detail in NAME_PARTS
        belongs = is_determined if is_one_part else go_together
        leader = next((name for name, owners in self.owners.items() if belongs(owners, codes)), None)
        if leader is None:
            leader = max(person.names, key=lambda name: self.table.rows[name].count())
            self._change(leader, group_sizes={1: 1} if is_one_part else group_sizes_of(codes))
            self._add_owner(leader, codes)
        for name in person.names:
            if name != leader:
                self._change(name, follows=leader)
        if person.sex:
            self._add_traits(leader, [person.sex])

    def tie_place(self, place: Place) -> None:
        """Someone who has one point in all their real rows, such as their home, has one in their new rows."""
        codes = identity_codes(self.table, place.names)
        owner = next((name for name, owners in self.owners.items() if is_determined(owners, codes)), None)
        if owner and self.made_up[owner].mean_group_size > 1.2:
            self._add_traits(owner, [*place.names, *place.areas])
