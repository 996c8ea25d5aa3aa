"""A recipe as one DuckDB query: a common table expression for the columns, then one for each step of the features."""

from typing import Any, NamedTuple

from tabstudio.errors import InputError
from tabstudio.features.formulas import Operand, columns_of, steps_of
from tabstudio.features.operators import Operator
from tabstudio.features.recipe import Lookup, Recipe
from tabstudio.table.columns import find_column
from tabstudio.table.sql import literal


class _Field(NamedTuple):
    """A working column of the query, which its result leaves out."""

    name: str
    is_text: bool


def to_sql(recipe: Recipe, table: str = "input") -> str:
    """A query that adds the features to `table`, whose labels must be spelled as in training.

    >>> import duckdb
    >>> recipe = ts.search_features(orders, "total", ts.Searching(top=1, depth=1)).recipe
    >>> database = duckdb.connect().register("sales", pd.DataFrame({"quantity": [2], "price": [4.5]}))
    >>> database.sql(ts.to_sql(recipe, "sales")).fetchall()
    [(2, 4.5, 9.0)]
    """
    fields: dict[Operand, _Field] = {}
    inputs = ""
    for number, name in enumerate(columns_of(recipe.features.values())):
        column = find_column(recipe.columns, name)
        fields[name] = _Field(f"_x{number}", is_text=not column.is_ordered)
        inputs += f", {column.type.field_sql(f't.{_quoted(name)}', column.spelling)} AS {fields[name].name}"
    subqueries = [f"s0 AS (SELECT t.*, row_number() OVER () AS _row{inputs} FROM {_quoted(table)} AS t)"]

    lookups = {lookup.feature: lookup for lookup in recipe.lookups}
    for number, step in enumerate(steps_of(recipe.features.values()), start=1):
        operator = step.operation
        operands = [fields[operand] for operand in step.inputs]
        value = _value(operator, operands)
        join = _join(lookups[step], operands[-operator.key_count :]) if operator.statistic else ""
        fields[step] = _Field(f"_f{number}", is_text=operator.gives_label)
        subqueries.append(f"s{number} AS (SELECT s.*, {value} AS {fields[step].name} FROM s{number - 1} AS s{join})")

    body = ",\n  ".join(subqueries)
    hidden = ", ".join(["_row", *(field.name for field in fields.values())])
    added = "".join(f",\n  {fields[feature].name} AS {_quoted(name)}" for name, feature in recipe.features.items())
    return f"WITH\n  {body}\nSELECT * EXCLUDE ({hidden}){added}\nFROM s{len(subqueries) - 1} ORDER BY _row\n"


def _value(operator: Operator, operands: list[_Field]) -> str:
    """The operator applied to fields of the subquery `s`, and to the statistic that `_join` brings."""
    if operator.function and not operator.sql:
        raise InputError(f'The operator "{operator.name}" has no SQL. Pass sql= to register_operator.')
    template = operator.sql or "{s}"
    statistic = "g.v" if operator.unseen is None else f"coalesce(g.v, {operator.unseen})"
    if operator.gives_label:
        return template.format(*map(_as_label, operands), s=statistic)
    number = template.format(*(f"s.{operand.name}" for operand in operands), s=statistic)
    return f"nullif(nullif(nullif(({number})::DOUBLE, 'inf'), '-inf'), 'nan')"


def _as_label(field: _Field) -> str:
    return f"s.{field.name}" if field.is_text else f"printf('%.15g', s.{field.name} + 0)"


def _join(lookup: Lookup, key_fields: list[_Field]) -> str:
    """Brings each row the statistic of its group, as `g.v`."""
    columns = []
    conditions = []
    for number, (keys, field) in enumerate(zip(lookup.keys, key_fields)):
        key_type = "VARCHAR" if field.is_text else "DOUBLE"
        columns.append(f"unnest({_constant(keys)}::{key_type}[]) AS k{number}")
        conditions.append(f"g.k{number} IS NOT DISTINCT FROM s.{field.name}")
    value_type = "DOUBLE[]" if isinstance(lookup.values[0], list) else "DOUBLE"
    columns.append(f"unnest({_constant(lookup.values)}::{value_type}[]) AS v")
    return f"\n    LEFT JOIN (SELECT {', '.join(columns)}) AS g ON {' AND '.join(conditions)}"


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _constant(value: Any) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, list):
        return f"[{', '.join(map(_constant, value))}]"
    if isinstance(value, str):
        return literal(value)
    # As text, because a bare 0.1 would pass through DECIMAL and lose digits.
    return literal(repr(float(value)))
