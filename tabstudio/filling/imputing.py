"""Fill a table's blanks with what its rules imply, and else with what a model expects."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.filling.constraints import Constraints
from tabstudio.model.inference import fill_blanks
from tabstudio.model.model import Model
from tabstudio.model.settings import Imputing
from tabstudio.rules.finding import find_rules
from tabstudio.table.columns import Column
from tabstudio.table.table import Table
from tabstudio.wording import counted, unused_name

REDRAWS = 4  # of the rows whose first guesses cannot be brought in line with the rules
_TRIES_A_ROW, _ROWS_A_REDRAW = 40, 10_000


@dataclass(frozen=True)
class Imputed:
    """A table whose blanks have been filled."""

    table: Table
    filled: pd.DataFrame  # True where a blank was filled
    kept_blank: dict[str, int] = field(default_factory=dict)  # for each rule that demands blanks, how many
    broken: dict[str, int] = field(default_factory=dict)  # for each rule that no fill could keep, in how many rows


def remarks(kept_blank: dict[str, int], broken: dict[str, int]) -> list[str]:
    """Those figures of `Imputed` in words."""
    way_out = ["To fill those too, switch off following the rules (--no-follow-rules)."] if kept_blank else []
    return [
        *(f"Left {counted(count, 'cell')} blank, as “{rule}”." for rule, count in kept_blank.items()),
        *way_out,
        *(f"Found no fill that keeps “{rule}” in {counted(count, 'row')}." for rule, count in broken.items()),
    ]


def impute(model: Model, table: Table, settings: Imputing | None = None) -> Imputed:
    """Fill the blanks, so that the rules of the recorded cells still hold. Those cells stay as they are.

    >>> model = ts.pretrain(orders, ts.Pretraining(encoder="none", epochs=1))
    >>> with_gap = orders.put("total", None, where=np.arange(300) == 41)
    >>> imputed = ts.impute(model, with_gap)
    >>> imputed.table.rows["total"].equals(orders.rows["total"]), int(imputed.filled["total"].sum())
    (True, 1)
    """
    return Filler.fit(model, table, settings or Imputing()).fill(table)


@dataclass(frozen=True)
class Filler:
    """Fills the batches of one table."""

    model: Model
    settings: Imputing
    constraints: Constraints
    constants: dict[str, float | str]
    chosen: list[str]  # the columns to fill

    @classmethod
    def fit(cls, model: Model, table: Table, settings: Imputing) -> Self:
        """From the table's rows, or a sample of them."""
        model.encode(table.take(slice(1)))  # a table that does not suit it is refused before any work
        chosen = [_fillable(model, table, name) for name in settings.fill] or table.names
        rules = find_rules(table).enabled if settings.follow_rules and len(table) else []
        return cls(model, settings, Constraints(rules, table), _constants(table, model), chosen)

    def fill(self, table: Table, batch_number: int = 0, spared: Mapping[str, pd.Series] | None = None) -> Imputed:
        """Each batch has a seed of its own. The cells that are spared stay blank, as do the columns not chosen."""
        rng = np.random.default_rng((self.settings.seed + batch_number) % 2**31)
        known, spared = table, spared or {}
        for name, value in self.constants.items():
            known = known.put(name, value, ~known.recorded(name))
        known = self.constraints.deduced(known)
        full = self.constraints.completed(known, fill_blanks(self.model, known, rng if self.settings.draw else None))
        full = self._redrawn(known, full, rng)
        for name in table.names:
            stays = table.rows[name].isna() & (name not in self.chosen or spared.get(name, False))
            full = full.with_column(full.column(name), full.rows[name].mask(stays))
        full, kept_blank = self.constraints.with_demanded_blanks(table, full)

        filled = table.rows.isna() & full.rows.notna()
        broken = self.constraints.newly_broken(table, full)
        if self.settings.mark:
            full = full.with_column(Column(unused_name("filled", full.names), "text"), _filled_names(filled))
        return Imputed(full, filled, kept_blank, broken)

    def _redrawn(self, known: Table, full: Table, rng: np.random.Generator) -> Table:
        """A total of 84 cannot be 5 of anything at a whole price, so other quantities are drawn."""
        rows = np.flatnonzero(self.constraints.fails(full) & ~self.constraints.fails(known))
        for name in set(known.names) - self.constraints.redrawable_names:
            known = known.with_column(full.column(name), full.rows[name])
        for _ in range(REDRAWS):
            if not len(rows):
                break
            tries = np.repeat(rows, np.clip(_ROWS_A_REDRAW // len(rows), 1, _TRIES_A_ROW))
            open_rows = known.take(tries)
            drawn = self.constraints.completed(open_rows, fill_blanks(self.model, open_rows, rng))
            good = np.flatnonzero(~self.constraints.fails(drawn))
            mended, first = np.unique(tries[good], return_index=True)
            full, rows = full.with_rows(mended, drawn.take(good[first])), np.setdiff1d(rows, mended)
        return full


def _fillable(model: Model, table: Table, name: str) -> str:
    """The column's exact name, unless nothing could fill it."""
    column = table.column(name)
    if not (column.included and column.is_learnable) and column.name not in model.names:
        raise InputError(f'"{column.name}" cannot be filled (--fill): it is text, an identifier, or left out.')
    return column.name


def _constants(table: Table, model: Model) -> dict[str, float | str]:
    """The columns that the model passed over, and that have one value, in most rows. A rare remark is no constant."""
    constants = {}
    for column in table.included().columns:
        values = table.values(column.name).dropna()
        if column.name not in model.names and values.nunique() == 1 and 2 * len(values) >= len(table):
            constants[column.name] = values.tolist()[0]
    return constants


def _filled_names(filled: pd.DataFrame) -> pd.Series:
    """For each row, the names of its filled columns, or a blank."""
    names = np.array(filled.columns, object)
    return pd.Series(["; ".join(names[row]) or None for row in filled.to_numpy()], dtype="str")
