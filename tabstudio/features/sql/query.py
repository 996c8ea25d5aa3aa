"""A query that is put together one named value at a time."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass

from tabstudio.errors import InputError
from tabstudio.features.sql.dialects import Database

MAX_JOINS = 30  # in one step. SQLite allows 64.
BLANK_KEY = -1.7e308  # stands for a blank number in a join, as PostgreSQL cannot hash one on IS NOT DISTINCT FROM
_NAME = re.compile(r"\b_v\d+\b")

Cell = float | str | None


@dataclass(frozen=True)
class Field:
    """A working column of the query, which its result leaves out."""

    name: str
    is_text: bool

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class _Value:
    sql: str
    join: str
    step: int
    needs: frozenset[str]


class Query:
    """Each value is computed in the first common table expression that comes after those of its inputs."""

    def __init__(self, database: Database, table: str) -> None:
        self.database = database
        self._table = table_name(table)
        self._cells: dict[str, str] = {}  # by the name of the table's column
        self._values: dict[str, _Value] = {}
        self._names: dict[tuple[str, str], str] = {}
        self._constants: list[str] = []

    def cell(self, column: str) -> str:
        """The name of a column of the analyst's table, as it is there."""
        if column not in self._cells:
            self._cells[column] = self._add(_Value(f"_input.{quoted(column)}", "", 0, frozenset()))
        return self._cells[column]

    def let(self, sql: str, join: str = "") -> str:
        """The name of an expression over earlier names. One that is asked for twice is computed once."""
        if sql in self._values:
            return sql
        if (sql, join) not in self._names:
            needs = frozenset(_NAME.findall(f"{sql} {join}")) & frozenset(self._values)
            step = 1 + max((self._values[name].step for name in needs), default=0)
            while join and sum(1 for value in self._values.values() if value.step == step and value.join) >= MAX_JOINS:
                step += 1
            self._names[sql, join] = self._add(_Value(sql, join, step, needs))
        return self._names[sql, join]

    def _add(self, value: _Value) -> str:
        name = f"_v{len(self._values)}"
        self._values[name] = value
        return name

    def lookup(
        self, fields: Sequence[Field], keys: Sequence[Sequence[Cell]], values: Sequence[Sequence[Cell]]
    ) -> tuple[list[str], str]:
        """Constant rows, of `keys` for `fields` and of `values`. Gives SQL for each value, and their join."""
        constant = self.database.constant
        name = f"_lookup{len(self._constants)}"
        blanks = ["" if field.is_text else BLANK_KEY for field in fields]
        rows = []
        for row_keys, row_values in zip(keys, values):
            filled = [blank if key is None else key for key, blank in zip(row_keys, blanks)]
            rows.append(f"({', '.join(map(constant, [*filled, *row_values]))})")
        key_names = [f"k{number}" for number in range(len(fields))]
        value_names = [f"v{number}" for number in range(len(values[0]))]
        heading = f"{name}({', '.join([*key_names, *value_names])})"
        self._constants.append(f"{heading} AS {self.database.materialized}(VALUES {', '.join(rows)})")
        matches = (
            f"{name}.{key} = coalesce({field}, {constant(blank)})"
            for key, field, blank in zip(key_names, fields, blanks)
        )
        return [f"{name}.{value}" for value in value_names], f"LEFT JOIN {name} ON {' AND '.join(matches)}"

    def text(self, added: dict[str, Field]) -> str:
        """Every column of the table and then the `added` ones, with the rows in the table's order."""
        if not added:
            return f"SELECT * FROM {self._table}\n"
        outputs = {field.name for field in added.values()}
        if not self.database.has_row_values:
            outputs.update(self._cells.values())
        last = max(self._values[name].step for name in outputs)
        steps: list[str] = []
        for step in range(last, -1, -1):
            steps.insert(0, self._step(step, outputs))
            for name in [name for name in outputs if self._values[name].step == step]:
                outputs.remove(name)
                outputs.update(self._values[name].needs)
        columns = "".join(f",\n  {field} AS {quoted(name)}" for name, field in added.items())
        return "WITH\n" + ",\n".join([*self._constants, *steps]) + f"\n{self._result(f'_step{last}', columns)}\n"

    def _step(self, step: int, outputs: set[str]) -> str:
        wanted = {name: value for name, value in self._values.items() if name in outputs}
        computed = {name: value for name, value in wanted.items() if value.step == step}
        carried = [name for name in wanted if name not in computed]
        if self.database.has_row_values:
            carried[:0] = ["_row", "_whole"] if step else ["row_number() OVER () AS _row", "_input AS _whole"]
        lines = [*([", ".join(carried)] if carried else []), *(f"{v.sql} AS {name}" for name, v in computed.items())]
        source = f"_step{step - 1}" if step else f"{self._table} AS _input"
        joins = "".join(f"\n  {value.join}" for value in computed.values() if value.join)
        source += self.database.planner_hint(self._table, step)
        columns = ",\n    ".join(lines)
        return f"_step{step} AS {self.database.materialized}(\n  SELECT {columns}\n  FROM {source}{joins})"

    def _result(self, last: str, columns: str) -> str:
        if self.database.has_row_values:
            return f"SELECT {self.database.unpacked('_whole')}{columns}\nFROM {last} ORDER BY {last}._row"
        # Rows with the same cells have the same features. Unlike a rowid, the cells are there in a view too.
        same_cells = " AND ".join(f"{name} IS _input.{quoted(column)}" for column, name in self._cells.items())
        distinct = f"(SELECT * FROM {last} GROUP BY {', '.join(self._cells.values())})"
        return f"SELECT _input.*{columns}\nFROM {self._table} AS _input LEFT JOIN {distinct} ON {same_cells}"


def quoted(name: str) -> str:
    """Any name as an identifier."""
    return '"' + name.replace('"', '""') + '"'


def table_name(typed: str) -> str:
    """A dot follows a schema, unless it stands in double quotes."""
    parts = next(csv.reader([" ".join(typed.strip().splitlines())], delimiter="."))
    if not parts or not all(parts):
        raise InputError(f'The table needs a name such as sales or shop.sales, not "{typed}". (--sql-table)')
    return ".".join(map(quoted, parts))
