"""Add a recipe's features to new rows, or to the rows that it learned from."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.features.formulas import Operand, columns_of
from tabstudio.features.history import History
from tabstudio.features.recipe import Recipe
from tabstudio.features.settings import Searching
from tabstudio.features.training_set import TrainingSet
from tabstudio.features.values import Values
from tabstudio.table.columns import find_column
from tabstudio.table.table import Table, row_hashes
from tabstudio.table.targets import recast

if TYPE_CHECKING:
    from tabstudio.sources.loading import LoadedTable


def transform(table: Table, recipe: Recipe, history: Table | None = None) -> Table:
    """`table` with the recipe's features added.

    Features of earlier rows look back in `table`, and in `history` if it is given. That may hold `table` too.

    >>> recipe = ts.search_features(orders, "total", ts.Searching(top=1, depth=1)).recipe
    >>> new = ts.read(pd.DataFrame({"quantity": [2, 3], "price": [4.5, 10.0]}), like=recipe.columns)
    >>> ts.transform(new, recipe).rows["quantity * price"].tolist()
    [9.0, 30.0]
    """
    return widen(table, recipe, gather_history(recipe, [table], None if history is None else [history]).history)


def widen(table: Table, recipe: Recipe, history: History) -> Table:
    """`transform`, for rows that `history` holds if the recipe looks back."""
    columns = {name: _as_in_training(table, name, recipe) for name in recipe.inputs}
    earlier = history.values(recipe.features.values(), columns.__getitem__)
    return recipe.widen(table, recipe.compute(dict[Operand, Values]([*columns.items(), *earlier.items()])))


class Gathered(NamedTuple):
    """The rows to look back in."""

    history: History
    counted_twice: int = 0  # new rows that equal a row of the earlier table, which does not hold them all


def gather_history(recipe: Recipe, new: Iterable[Table], earlier: Iterable[Table] | None) -> Gathered:
    """From batches of both tables, of which only the columns that the recipe reads are kept."""
    if not recipe.timeline:
        return Gathered(History(lambda name: Values(pd.Series())))
    new_rows, new_hashes = _read_columns(recipe, new, "this table", needs_target=earlier is None)
    if earlier is None:
        return Gathered(History(lambda name: Values(new_rows[name])))
    rows, hashes = _read_columns(recipe, earlier, "the history", needs_target=True)
    shared = [name for name in new_hashes if name in hashes and name != recipe.target]
    is_in_both = np.isin(row_hashes(new_hashes[shared]), row_hashes(hashes[shared]))
    if is_in_both.all():
        return Gathered(History(lambda name: Values(rows[name])))
    both = pd.concat([rows, new_rows], ignore_index=True)
    return Gathered(History(lambda name: Values(both[name])), int(is_in_both.sum()))


def _read_columns(
    recipe: Recipe, batches: Iterable[Table], what: str, needs_target: bool
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The columns that features look back in, and a hash of every cell."""
    steps = [step for feature in recipe.features.values() for step in feature.steps() if step.over]
    names = columns_of(steps)
    parts, hashes = [], []
    for batch in batches:
        if needs_target and recipe.target in names and recipe.target not in batch:
            raise InputError(
                f'The recipe needs "{recipe.target}" in earlier rows, and {what} does not have it. Give rows that do '
                "as the history (--history)."
            )
        parts.append(pd.DataFrame({name: _as_in_training(batch, name, recipe, what).series for name in names}))
        cells = {name: Values.of(batch.rows[name]).series for name in batch.names}
        hashes.append(pd.DataFrame({name: row_hashes(values.to_frame()) for name, values in cells.items()}))
    return pd.concat(parts, ignore_index=True), pd.concat(hashes, ignore_index=True)


def _as_in_training(table: Table, name: str, recipe: Recipe, what: str = "this table") -> Values:
    """A column of new rows, as numbers or as labels, whichever the recipe learned it as."""
    learned = find_column(recipe.columns, name)
    if name not in table and name == recipe.target:
        return Values.of(learned.type.blanks(len(table)))
    if name not in table:
        raise InputError(f'The recipe needs the column "{name}", which {what} does not have.')
    new = table.column(name)
    if learned.type.time_scale != new.type.time_scale:
        raise InputError(f'"{name}" is of kind {new.kind} here and {learned.kind} in the recipe.')
    if learned.is_number != new.is_number:
        table = recast(table, name, to_label=not learned.is_number)
    if learned.is_ordered:
        return Values.of(table.rows[name])
    return Values(recipe.vocabulary(name).respell(table.rows[name]))


def history_of(source: "LoadedTable") -> History:
    """All rows of a table of any length."""
    return History(lambda name: Values.of(source.table([find_column(source.schema.columns, name)]).rows[name]))


def widen_training(table: Table, recipe: Recipe, settings: Searching, history: History | None = None) -> Table:
    """The table that the recipe learned from, with its features. Target encodings are out of fold."""
    training = TrainingSet.for_features(table, recipe.target, recipe.features.values(), settings, history)
    return recipe.widen(table, {name: training.values(feature) for name, feature in recipe.features.items()})


def widen_batches(source: "LoadedTable", recipe: Recipe, settings: Searching) -> Iterator[Table]:
    """All rows with their features. The learning rows taught the recipe, so their target encodings are out of fold."""
    history = history_of(source)
    learned = widen_training(source.learning_rows(), recipe, settings, history)
    if len(learned) == source.schema.size:
        yield learned
        return
    learning_places = source.learning_places()
    start = 0
    for batch in source.batches():
        widened = widen(batch, recipe, history)
        first, last = np.searchsorted(learning_places, [start, start + len(batch)])
        places_in_batch = learning_places[first:last] - start
        for name in recipe.features:
            values = widened.rows[name].copy()
            values.iloc[places_in_batch] = learned.rows[name].array[first:last]
            widened = widened.with_column(widened.column(name), values)
        start += len(batch)
        yield widened
