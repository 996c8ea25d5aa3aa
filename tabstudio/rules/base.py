"""What every rule can do."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.table.columns import from_numbers
from tabstudio.table.kinds.base import as_numbers
from tabstudio.table.table import Table


def column_field(label: str, takes: str = "any", **default: Any) -> Any:
    """A field that names columns. `takes` is any, number, time, ordered or text."""
    return field(metadata={"label": label, "takes": takes}, **default)


def accepts(takes: str, table: Table, name: str) -> bool:
    column = table.column(name)
    return takes == "any" or (not column.is_ordered if takes == "text" else getattr(column, f"is_{takes}"))


@dataclass(frozen=True, kw_only=True)
class Rule:
    """A blank breaks no rule, except those that are about blanks."""

    __pydantic_config__: ClassVar = {"extra": "forbid", "coerce_numbers_to_str": True}
    title: ClassVar[str]
    family: ClassVar[str]  # type, range, logic or monotonic
    remedy: ClassVar[str]  # what `repair` does to a cell

    column: str = column_field("Column")
    enabled: bool = True
    found: bool = False  # by TabStudio, as opposed to written by the analyst
    exceptions: float = 0.0  # the share of real rows that break it

    @property
    def columns(self) -> list[str]:
        return [name for name, _ in self._named()]

    def _named(self) -> list[tuple[str, str]]:
        named = []
        for key, about in self.__dataclass_fields__.items():
            if "takes" in about.metadata and (value := getattr(self, key)):
                named += [(name, about.metadata["takes"]) for name in ([value] if isinstance(value, str) else value)]
        return named

    def check(self, table: Table) -> None:
        """Refuse a rule that does not fit the table's columns."""
        for name, takes in self._named():
            if name not in table:
                raise InputError(f'The rule “{self}” needs the column "{name}", which the table does not have.')
            if not accepts(takes, table, name):
                raise InputError(f'The rule “{self}” does not apply to "{name}", of kind {table.column(name).kind}.')
        if len(set(self.columns)) < len(self.columns):
            raise InputError(f"The rule “{self}” names one column twice.")
        self.broken(table.take(slice(0)))

    def broken(self, table: Table) -> np.ndarray:
        raise NotImplementedError

    def repair(self, table: Table, broken: np.ndarray, context: "Context") -> Table:
        """Mend the `broken` rows as directly as possible. Another rule may then be broken."""
        return table


@dataclass(frozen=True)
class Context:
    """What a repair may rely on."""

    usual: dict[str, float | str | None]  # each column's mean or most frequent value
    steps: dict[str, float]  # the smallest change that each ordered column can make
    fixed: frozenset[str] = frozenset()  # columns to leave alone, where a rule has the choice


def numbers(table: Table, name: str) -> np.ndarray:
    return as_numbers(table.rows[name])


def recorded(table: Table, *names: str) -> np.ndarray:
    return table.rows[list(names)].notna().all(axis=1).to_numpy()


def put(table: Table, name: str, where: np.ndarray, values: Any) -> Table:
    """Set the cells `where` to `values`: one for all or one a row, on the scale of `as_numbers` if ordered."""
    column = table.column(name)
    if column.is_ordered:
        new = np.where(where, np.nan if values is None else values, numbers(table, name))
        return table.with_column(column, from_numbers(new, column))
    return table.with_column(column, table.rows[name].mask(where, pd.Series(values, table.rows.index, dtype="str")))
