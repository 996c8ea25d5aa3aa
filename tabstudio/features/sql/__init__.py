"""A recipe as one query, for DuckDB, PostgreSQL or SQLite."""

import re
import textwrap

from sqlglot.errors import SqlglotError

from tabstudio.errors import InputError
from tabstudio.features.base import Operator
from tabstudio.features.formulas import Feature, Operand, columns_of, steps_of
from tabstudio.features.recipe import Lookup, Recipe
from tabstudio.features.settings import Dialect, Querying
from tabstudio.features.sql import cells
from tabstudio.features.sql.dialects import DATABASES, Database
from tabstudio.features.sql.query import Field, Query
from tabstudio.table.columns import find_column


def to_sql(recipe: Recipe, table: str = "input", dialect: Dialect = "duckdb") -> str:
    """A query that adds the features to `table`, whose columns may be typed, or text as the file spells it.

    >>> import duckdb
    >>> recipe = ts.search_features(orders, "total", ts.Searching(top=1, depth=1)).recipe
    >>> database = duckdb.connect().register("sales", pd.DataFrame({"quantity": [2], "price": ["$4.50"]}))
    >>> database.sql(ts.to_sql(recipe, "sales")).fetchall()
    [(2, '$4.50', 9.0)]
    """
    query = Query(DATABASES[Querying(dialect=dialect).dialect], table)
    steps = steps_of(recipe.features.values())
    spelled_out = columns_of(step for step in steps if step.operation.gives_label or step.over)
    fields: dict[Operand, Field] = {}
    for name in recipe.inputs:
        column = find_column(recipe.columns, name)
        if column.is_ordered:
            fields[name] = cells.ordered_field(query, column)
        else:
            fields[name] = cells.text_field(query, column, recipe.vocabulary(name), name in spelled_out)

    lookups = {lookup.feature: lookup for lookup in recipe.lookups}
    for step in steps:
        operands = [fields[operand] for operand in step.inputs]
        if step.over:
            name = _over_earlier_rows(query, step, fields)
        elif step.operation.statistic:
            name = _with_statistic(query, lookups[step], operands)
        else:
            name = query.let(_applied(query.database, step.operation, operands))
        fields[step] = Field(name, is_text=step.operation.gives_label)

    comments = "".join(f"-- {line}\n" for caution in recipe.cautions for line in textwrap.wrap(caution, 110))
    return comments + query.text({name: fields[feature] for name, feature in recipe.features.items()})


def _applied(database: Database, operator: Operator, operands: list[Field], statistic: str | list[str] = "") -> str:
    if operator.function and not operator.sql:
        raise InputError(f'The operator "{operator.name}" has no SQL. Pass sql= to register_operator.')
    if operator.gives_label:
        labels = [field.name if field.is_text else database.as_label(field.name) for field in operands]
        return (operator.sql or "{s}").format(*labels, s=statistic)
    if database.name in operator.sql_in:
        return database.finite(operator.sql_in[database.name].format(*operands))
    try:
        return database.finite(database.translated((operator.sql or "{s}").format(*operands, s=statistic)))
    except SqlglotError as error:
        reason = re.split("[.\n]", str(error))[0]
        raise InputError(
            f'The SQL of the operator "{operator.name}" has no form in {database.name}: {reason}.'
        ) from error


def _with_statistic(query: Query, lookup: Lookup, operands: list[Field]) -> str:
    operator = lookup.feature.operation
    rows = [values if isinstance(values, list) else [values] for values in lookup.values]
    names, join = query.lookup(operands[-operator.key_count :], list(zip(*lookup.keys)), rows)
    parts = [f"CAST({name} AS DOUBLE)" for name in names]
    if operator.unseen is not None:
        parts = [f"coalesce({part}, {operator.unseen})" for part in parts]
    return query.let(_applied(query.database, operator, operands, parts if len(parts) > 1 else parts[0]), join)


def _over_earlier_rows(query: Query, step: Feature, fields: dict[Operand, Field]) -> str:
    """Frames count whole groups of rows with one time, so a row at the same time is never an earlier one."""
    assert step.over
    database, operator = query.database, step.operation
    *entity, time = (fields[name] for name in step.over.columns)
    has_place = " AND ".join(f"{field} IS NOT NULL" for field in (*entity, time))
    ordered = f"PARTITION BY {', '.join([*map(str, entity), f'{time} IS NULL'])} ORDER BY {time}"
    windows = {
        "moment": f"(PARTITION BY {', '.join(map(str, [*entity, time]))})",
        "previous": f"({ordered} GROUPS BETWEEN 1 PRECEDING AND 1 PRECEDING)",
        "so_far": f"({ordered} GROUPS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)",
    }
    value = (fields[step.inputs[0]] if step.inputs else time).name
    if step.label is not None:
        is_label = f"CASE WHEN {value} = {database.constant(step.label)} THEN 1 WHEN {value} IS NOT NULL THEN 0 END"
        value = query.let(database.as_double(is_label))
    for template in operator.window_sql:
        value = query.let(template.format(value, **windows))
    return query.let(f"CASE WHEN {has_place} THEN {_applied(database, operator, [time], value)} END")
