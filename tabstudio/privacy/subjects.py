"""Whose rows are whose. A value is rare if few subjects hold it, however many rows they have."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabstudio.table.roles.cells import Cells
from tabstudio.table.roles.personal import NAME_PARTS, detail_of
from tabstudio.table.table import Table, row_hashes

CROWD = 5  # subjects, among whom one is hidden
FEWEST_SUBJECTS = 2 * CROWD  # with fewer, every value is an extreme of one end or the other


@dataclass(frozen=True)
class Subjects:
    """A key or a person's name that repeats marks subjects. A count is the lowest that any marker gives."""

    markers: list[str]  # the coarsest first; none if each row is a subject
    codes: list[np.ndarray]  # for each marker, and last for the rows themselves, every row's subject

    @classmethod
    def of(cls, table: Table) -> "Subjects":
        """For a table whose columns have roles. A row with a blank key is a subject of its own."""
        found: dict[str, np.ndarray] = {}
        for names in identities(table):
            codes = identity_codes(table, names)
            if FEWEST_SUBJECTS <= codes.max() + 1 < (codes >= 0).sum():
                codes = pd.factorize(np.where(codes < 0, -1 - np.arange(len(codes)), codes))[0]
                if not any(np.array_equal(codes, other) for other in found.values()):
                    found[" and ".join(names)] = codes
        markers = sorted(found, key=lambda marker: found[marker].max())
        return cls(markers, [*(found[marker] for marker in markers), np.arange(len(table))])

    def take(self, rows: np.ndarray) -> "Subjects":
        """Of the rows at these positions."""
        return Subjects(self.markers, [codes[rows] for codes in self.codes])

    def coarsest(self, at_least: int) -> np.ndarray:
        """Every row's subject, by the coarsest marker that tells so many apart."""
        return next((codes for codes in self.codes if len(np.unique(codes)) >= at_least), self.codes[-1])

    def holders(self, classes: np.ndarray, size: int) -> np.ndarray:
        """How many subjects hold each of `size` classes. A row of class -1 holds none."""
        is_held = classes >= 0
        counts = np.bincount(classes[is_held], minlength=size)
        for codes in self.codes[:-1]:
            pairs = pd.unique(codes[is_held] * size + classes[is_held])
            counts = np.minimum(counts, np.bincount(pairs % size, minlength=size))
        return counts

    def holders_by_value(self, values: pd.Series) -> pd.Series:
        """How many subjects hold each of a column's values."""
        classes, distinct = pd.factorize(values)
        return pd.Series(self.holders(classes, len(distinct)), distinct)


def identities(table: Table) -> list[list[str]]:
    """The columns, alone or together, whose values tell people apart."""
    keys = [[column.name] for column in table.columns if column.role == "key"]
    details = personal_details(table)
    whole = [[name] for name, detail in details.items() if detail not in (*NAME_PARTS, "address")]
    parts = [name for name, detail in details.items() if detail in NAME_PARTS]
    return [*keys, *whole, parts] if len(parts) > 1 else [*keys, *whole]


def identity_codes(table: Table, names: list[str]) -> np.ndarray:
    """A number from 0 for each combination of these columns' values, and -1 where all are blank."""
    rows = table.rows[names]
    is_known = rows.notna().any(axis=1).to_numpy()
    codes = np.full(len(table), -1)
    codes[is_known] = pd.factorize(row_hashes(rows[is_known]))[0]
    return codes


def personal_details(table: Table) -> dict[str, str | None]:
    """What each personal column that has values holds."""
    columns = (column for column in table.columns if column.role == "personal")
    cells = (Cells(column, table.rows[column.name].dropna()) for column in columns)
    return {each.column.name: detail_of(each) for each in cells if len(each.values)}


def too_few_to_hide(table: Table) -> str | None:
    """Why no subject can be hidden among the others, if that is so."""
    if len(table) < FEWEST_SUBJECTS:
        return f"With fewer than {FEWEST_SUBJECTS} rows, none is hidden among the others."
    counts = {names[0]: identity_codes(table, names) for names in identities(table)}
    if not counts or any(codes.max() + 1 >= FEWEST_SUBJECTS or (codes < 0).mean() > 0.5 for codes in counts.values()):
        return None
    name = max(counts, key=lambda name: counts[name].max())
    return f'"{name}" tells fewer than {FEWEST_SUBJECTS} subjects apart, so none of them is hidden among the others.'
