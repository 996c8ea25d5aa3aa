"""A recipe as one DuckDB query."""

from typing import Any

from tabstudio.errors import InputError
from tabstudio.features.formulas import Feature
from tabstudio.features.recipe import Recipe
from tabstudio.table.columns import Column, find_column
from tabstudio.table.sql import literal


def _name(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'


def _constant(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_constant, value))}]"
    # As text, because a bare 0.1 would pass through DECIMAL and lose digits.
    return "NULL" if value is None else literal(value if isinstance(value, str) else repr(float(value)))


def _input(column: Column) -> str:
    name = f"t.{_name(column.name)}"
    return f"epoch({name}::TIMESTAMP)" if column.is_time else f"{name}::{'DOUBLE' if column.is_number else 'VARCHAR'}"


def to_sql(recipe: Recipe, table: str = "input") -> str:
    """A query that adds the features to `table`, whose labels must be spelled as in training."""
    lookups = {lookup.feature: lookup for lookup in recipe.lookups}
    names = list(dict.fromkeys(name for feature in recipe.features.values() for name in feature.columns))
    fields: dict[Feature | str, str] = {name: f"_x{n}" for n, name in enumerate(names)}
    is_text: dict[Feature | str, bool] = {name: not find_column(recipe.columns, name).is_ordered for name in names}
    inputs = "".join(f", {_input(find_column(recipe.columns, name))} AS {fields[name]}" for name in names)
    stages = [f"s0 AS (SELECT t.*, row_number() OVER () AS _row{inputs} FROM {_name(table)} AS t)"]
    for step in dict.fromkeys(step for feature in recipe.features.values() for step in feature.steps()):
        op, number, join, statistic = step.op, len(stages), "", ""
        if op.function and not op.sql:
            raise InputError(f'The operator "{op.name}" has no SQL. Pass sql= to register_operator.')
        arguments = [f"s.{fields[part]}" for part in step.inputs]
        if op.gives_label:
            arguments = [a if is_text[p] else f"printf('%.15g', {a} + 0)" for a, p in zip(arguments, step.inputs)]
        if op.keys:
            lookup, keyed = lookups[step], step.inputs[-op.keys :]
            keys = [
                f"unnest({_constant(k)}::{'VARCHAR' if is_text[p] else 'DOUBLE'}[]) AS k{n}"
                for n, (k, p) in enumerate(zip(lookup.keys, keyed))
            ]
            kind = "DOUBLE[][]" if isinstance(lookup.values[0], list) else "DOUBLE[]"
            matches = " AND ".join(f"g.k{n} IS NOT DISTINCT FROM {a}" for n, a in enumerate(arguments[-op.keys :]))
            values = f"unnest({_constant(lookup.values)}::{kind}) AS v"
            join = f"\n    LEFT JOIN (SELECT {', '.join(keys)}, {values}) AS g ON {matches}"
            statistic = "g.v" if op.unseen is None else f"coalesce(g.v, {op.unseen})"
        value = (op.sql or "{s}").format(*arguments, s=statistic)
        value = value if op.gives_label else f"nullif(nullif(nullif(({value})::DOUBLE, 'inf'), '-inf'), 'nan')"
        fields[step], is_text[step] = f"_f{number}", op.gives_label
        stages.append(f"s{number} AS (SELECT s.*, {value} AS _f{number} FROM s{number - 1} AS s{join})")
    added = "".join(f",\n  {fields[feature]} AS {_name(name)}" for name, feature in recipe.features.items())
    hidden, body = ", ".join(["_row", *fields.values()]), ",\n  ".join(stages)
    return f"WITH\n  {body}\nSELECT * EXCLUDE ({hidden}){added}\nFROM s{len(stages) - 1} ORDER BY _row\n"
