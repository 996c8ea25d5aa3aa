"""A list of predictions: which rows are in it, in which order, and beside which of their own columns."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.explaining.outcome import Outcome
from tabstudio.explaining.settings import Selection
from tabstudio.table.columns import Column
from tabstudio.table.conditions import meets, parse_condition
from tabstudio.table.roles.guessing import guess_roles
from tabstudio.table.table import Table
from tabstudio.table.written import WrittenTable
from tabstudio.wording import counted, unused_name

T = TypeVar("T", Table, WrittenTable)
LONGEST_NAME = 40  # characters, on average
MOST_NAMING = 2


def id_columns(table: Table) -> list[Column]:
    """Those that say which row it is: identifiers, and whatever else is a key."""
    guesses = guess_roles(table)
    return [column for column in table.columns if column.type.is_identifier or guesses[column.name].role == "key"]


def naming_columns(table: Table) -> list[str]:
    """The few by which a person knows a row: ids, and short texts such as names."""
    texts = (column for column in table.columns if column.type.is_free_text)
    names = (column for column in texts if table.rows[column.name].str.len().mean() <= LONGEST_NAME)
    return list(dict.fromkeys(column.name for column in (*id_columns(table), *names)))[:MOST_NAMING]


def side_by_side(first: T, *others: Table) -> tuple[T, dict[str, str]]:
    """One table of them all, and the name that each column of the `others` has there, as its own may be taken."""
    names = {}
    for table in others:
        for column in table.columns:
            names[column.name] = unused_name(column.name, first.names)
            first = first.with_column(replace(column, name=names[column.name]), table.rows[column.name])
    return first, names


def select_rows(
    batches: Iterable[Table], selection: Selection, outcome: Outcome, predict: Callable[[Table], Table]
) -> tuple[np.ndarray, Table]:
    """The positions of the selected rows, in the order of the list, and their predictions."""
    target, start = outcome.target.name, 0
    places, parts = [], []
    for batch in batches:
        is_kept = meets(batch, [parse_condition(text, batch.columns) for text in selection.where])
        if selection.unknown_only and target in batch:
            is_kept &= ~batch.recorded(target)
        if is_kept.any():
            places.append(start + np.flatnonzero(is_kept))
            parts.append(predict(batch.where(is_kept)))
        start += len(batch)
    if not parts:
        conditions = [*selection.where, *[f"{target} is blank"] * selection.unknown_only]
        raise InputError(f"There is no row where {' and '.join(conditions)}.")
    predictions = Table.concat(parts)
    order = np.arange(len(predictions))
    if selection.is_ranked:
        values = outcome.values(predictions.rows)
        order = np.argsort(values if selection.lowest_first else -values, kind="stable")[: selection.top]
    return np.concatenate(places)[order], predictions.take(order)


def numbered(name: str, numbers: np.ndarray) -> Table:
    """One column of whole numbers."""
    return Table(pd.DataFrame({name: pd.array(numbers, "Int64")}), (Column(name, "whole number"),))


def flags(is_flagged: np.ndarray) -> Table:
    """The column `flagged`."""
    words = pd.Series(np.where(is_flagged, "yes", "no"), dtype="str")
    return Table(pd.DataFrame({"flagged": words}), (Column("flagged", "yes/no"),))


@dataclass(frozen=True)
class Listed:
    """What a list of predictions holds."""

    outcome: Outcome
    rows: int
    cutoff: float | None
    flagged: int
    added: dict[str, str]  # the name that each added column has in the list
    naming: list[str]  # the file's columns by which a person knows a row, and its recorded target
    is_to_label: bool = False  # the rows are those whose labels would teach most

    @property
    def sentence(self) -> str:
        """How many rows there are, and how many are flagged."""
        if self.is_to_label:
            rows, target = counted(self.rows, "row"), self.outcome.target.name
            return f"Filling in {target} for these {rows} would teach the model most. The most telling come first."
        verb = "Ranked {} by" if "rank" in self.added else "For {}, predicted"
        sentence = f"{verb.format(counted(self.rows, 'row'))} the {self.outcome.name}."
        if self.cutoff is None:
            return sentence
        return f"{sentence} A threshold of {self.cutoff:.1%} flags {self.flagged:,} of them."

    def _added(self, rows: Table) -> pd.DataFrame:
        return rows.rows[list(self.added.values())].set_axis(list(self.added), axis=1)

    @property
    def _reason_numbers(self) -> Sequence[int]:
        return range(1, 1 + sum(name.startswith("reason_") for name in self.added))

    def in_brief(self, rows: Table) -> pd.DataFrame:
        """Rows of the list for a person to read: who, the prediction, and each reason with its effect."""
        added, outcome = self._added(rows), self.outcome
        brief = {name: added[name] for name in ("rank", "row") if name in added}
        titles = {outcome.target.name: f"recorded {outcome.target.name}"}
        shown = {titles.get(name, name): rows.texts(name, as_read=True) for name in self.naming}
        if outcome.target.is_label and outcome.label is None:
            shown["prediction"] = added["prediction"]
        shown[outcome.name] = pd.Series(map(outcome.in_words, outcome.values(added)))
        shown |= {name: added[name] for name in ("flagged",) if name in added}
        for number in self._reason_numbers:
            effects = added[f"effect_{number}"].map(outcome.change_in_words).astype("str")
            shown[f"reason {number}"] = added[f"reason_{number}"] + " (" + effects + ")"
        for name, values in shown.items():
            brief[unused_name(name, brief)] = values
        return pd.DataFrame(brief)

    def reasons_of(self, row: Table) -> tuple[str, pd.Series]:
        """For one row of the list, how its prediction comes about in words, and each effect in the outcome's unit."""
        added, outcome = self._added(row), self.outcome
        cells = added.iloc[0]
        effects = {cells[f"reason_{n}"]: cells[f"effect_{n}"] for n in self._reason_numbers if cells[f"effect_{n}"]}
        if cells["other_effects"]:
            effects["all other cells"] = cells["other_effects"]
        baseline = outcome.in_words(row.numbers(self.added["baseline"])[0])
        sentence = (
            f"With every cell hidden, the {outcome.name} is {baseline}. This row's cells move it to "
            f"{outcome.in_words(outcome.values(added)[0])}."
        )
        return sentence, outcome.shown_changes(pd.Series(effects, dtype=float))
