"""What differs between the databases that a recipe can be written for."""

from abc import ABC, abstractmethod
from typing import ClassVar

import sqlglot

from tabstudio.features.settings import Dialect
from tabstudio.table.sql import finite, literal


class Database(ABC):
    """Pieces of SQL. Their arguments are SQL too, but for those called `characters`."""

    name: ClassVar[Dialect]
    sqlglot_name: ClassVar[str]
    double: ClassVar[str] = "DOUBLE PRECISION"
    # Otherwise each use of a step's result would repeat the step, and all those before it.
    materialized: ClassVar[str] = "MATERIALIZED "
    has_row_values: ClassVar[bool] = True  # a whole row can be kept in one column
    has_own_reader: ClassVar[bool] = False  # it runs the SQL with which TabStudio reads files
    by_bytes: ClassVar[str] = ""  # sorts text as Python does

    def translated(self, expression: str) -> str:
        """From DuckDB's dialect."""
        return sqlglot.parse_one(expression, read="duckdb").sql(
            self.sqlglot_name, unsupported_level=sqlglot.ErrorLevel.RAISE
        )

    def constant(self, value: float | str | None) -> str:
        """A number has all of its digits, and an exponent so that it does not pass through a decimal type."""
        if value is None:
            return "NULL"
        if isinstance(value, str):
            return literal(value)
        digits = f"{value:.17g}"
        return digits if "e" in digits else f"{digits}e0"

    def unpacked(self, row: str) -> str:
        """The columns of a whole row that was kept in one."""
        return f"({row}).*"

    def planner_hint(self, table: str, step: int) -> str:
        """What stands between a step's rows and their joins."""
        return ""

    def as_double(self, number: str) -> str:
        """Any number as a float."""
        return f"CAST({number} AS {self.double})"

    def as_text(self, field: str) -> str:
        """A field of any type, with all of its digits."""
        return f"CAST({field} AS TEXT)"

    def trim(self, text: str, characters: str) -> str:
        """Without any of `characters` at either end."""
        return f"trim({text}, {literal(characters)})"

    def position(self, text: str, characters: str) -> str:
        """Counted from 1, or 0 if they do not occur."""
        return f"instr({text}, {literal(characters)})"

    def replaced(self, text: str, replacements: dict[str, str]) -> str:
        """With each replacement made in turn."""
        for old, new in replacements.items():
            text = f"replace({text}, {literal(old)}, {literal(new)})"
        return text

    def as_label(self, number: str) -> str:
        """`values.as_label`, but NULL for NULL."""
        return f"CASE WHEN {number} IS NOT NULL THEN printf('%.15g', {number} + 0) END"

    @abstractmethod
    def is_text(self, field: str) -> str:
        """Whether the field holds text, and not a value that the database has read already."""

    @abstractmethod
    def finite(self, number: str) -> str:
        """As a float, or NULL in place of an infinity."""

    @abstractmethod
    def number(self, text: str) -> str:
        """Of plain digits such as -1.5e3, and NULL for any other text."""

    @abstractmethod
    def start_of_month(self, year: str, month: str) -> str:
        """In seconds since 1970. The month may be 13."""


class DuckDB(Database):
    """The dialect in which operators are written."""

    name, sqlglot_name, double, materialized, has_own_reader = "duckdb", "duckdb", "DOUBLE", "", True

    def translated(self, expression: str) -> str:
        return expression

    def unpacked(self, row: str) -> str:
        return f"{row}.*"

    def is_text(self, field: str) -> str:
        return f"regexp_matches(typeof({field}), '^(VARCHAR|ENUM)')"

    def finite(self, number: str) -> str:
        return f"nullif({finite(f'({number})')}, 'nan')"

    def number(self, text: str) -> str:
        return self.finite(text)

    def start_of_month(self, year: str, month: str) -> str:
        return f"epoch(make_date({year}::INT, 1, 1) + to_months({month}::INT - 1))"


class PostgreSQL(Database):
    """From version 12."""

    name, sqlglot_name, by_bytes = "postgresql", "postgres", ' COLLATE "C"'

    def constant(self, value: float | str | None) -> str:
        """Its text cannot hold a NUL."""
        return super().constant(value.replace("\0", "\ufffd") if isinstance(value, str) else value)

    def trim(self, text: str, characters: str) -> str:
        return f"btrim({text}, {literal(characters)})"

    def position(self, text: str, characters: str) -> str:
        return f"strpos({text}, {literal(characters)})"

    def as_label(self, number: str) -> str:
        with_exponent = f"regexp_replace(btrim(to_char({number}, '9.99999999999999EEEE')), '[.]?0*e', 'e')"
        is_plain = f"{number} = 0 OR (abs({number}) >= 1e-4 AND abs({number}) < 1e15)"
        return f"CASE WHEN {is_plain} THEN CAST(CAST({number} AS NUMERIC) AS TEXT) ELSE {with_exponent} END"

    def is_text(self, field: str) -> str:
        return f"CAST(pg_typeof({field}) AS TEXT) IN ('text', 'character varying', 'character')"

    def finite(self, number: str) -> str:
        return f"nullif(nullif(nullif({self.as_double(number)}, 'Infinity'), '-Infinity'), 'NaN')"

    def number(self, text: str) -> str:
        pattern = "^[-+]?([0-9]+[.]?[0-9]*|[.][0-9]+)([eE][-+]?[0-2]?[0-9]{1,2})?$"
        return f"CASE WHEN {text} ~ '{pattern}' THEN {self.as_double(text)} END"

    def start_of_month(self, year: str, month: str) -> str:
        day = f"make_date(CAST({year} AS INT), 1, 1) + make_interval(months => CAST({month} AS INT) - 1)"
        return self.as_double(f"extract(epoch FROM {day})")


class SQLite(Database):
    """From version 3.35, with its math functions."""

    name, sqlglot_name, double, has_row_values = "sqlite", "sqlite", "REAL", False

    def constant(self, value: float | str | None) -> str:
        return super().constant(value).replace("' || chr(0) || '", "' || char(0) || '")

    def planner_hint(self, table: str, step: int) -> str:
        """One row that passes for many. SQLite expects fewer rows of each step, and soon too few to index a lookup."""
        return f" CROSS JOIN (SELECT DISTINCT 1 FROM {table})" if step % 4 == 3 else ""

    def as_text(self, field: str) -> str:
        """A cast would keep only 15 digits."""
        return f"CASE typeof({field}) WHEN 'real' THEN quote({field}) ELSE CAST({field} AS TEXT) END"

    def is_text(self, field: str) -> str:
        return f"typeof({field}) = 'text'"

    def finite(self, number: str) -> str:
        return f"nullif(nullif({self.as_double(number)}, 9e999), -9e999)"

    def number(self, text: str) -> str:
        """Beside a number, text counts as one only if all of it is. A cast can be a bit off where a division is not."""
        point = f"instr({text}, '.')"
        is_short = f"{point} AND length({text}) <= 16 AND NOT instr(lower({text}), 'e')"
        divided = f"CAST(replace({text}, '.', '') AS REAL) / pow(10, length({text}) - {point})"
        value = f"CASE WHEN {is_short} THEN {divided} ELSE {self.finite(text)} END"
        return f"CASE WHEN {self.as_double(text)} = {text} OR CAST({text} AS INTEGER) = {text} THEN {value} END"

    def start_of_month(self, year: str, month: str) -> str:
        return self.as_double(f"strftime('%s', printf('%04d-01-01', {year}), printf('%d months', {month} - 1))")


DATABASES: dict[str, Database] = {database.name: database for database in (DuckDB(), PostgreSQL(), SQLite())}
