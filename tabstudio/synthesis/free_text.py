"""Write the free-text columns of synthetic rows, given the rest of each row."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from tabstudio.errors import InputError
from tabstudio.privacy.texts import RealTexts
from tabstudio.progress import Progress, part, silent
from tabstudio.rules.ruleset import Rules
from tabstudio.synthesis.settings import WRITTEN_TEXT, Fitting
from tabstudio.table.columns import Column
from tabstudio.table.roles.guessing import with_roles
from tabstudio.table.table import Table

if TYPE_CHECKING:
    from tabstudio.language.row_model import RowModel

ATTEMPTS = 6  # at a text that is no copy, each at a higher temperature
ROWS_A_STEP = 200
MAX_CONTEXT = 20  # columns that the text is written from


def writable(real: Table, rules: Rules | None = None) -> list[Column]:
    """The columns of role text that no rule says anything about, except when they are blank."""
    enabled = rules.enabled if rules else ()
    constrained = {name for rule in enabled if not rule.is_about_blanks for name in rule.columns}
    texts = (column for column in with_roles(real.included()).columns if column.role == "text")
    open_texts = (column for column in texts if column.name not in constrained and real.recorded(column.name).any())
    return [replace(column, kind="text") for column in open_texts]


def texts_to_write(real: Table, rules: Rules | None = None) -> list[Column]:
    """As `writable`, but there must be one."""
    texts = writable(real, rules)
    if not texts:
        raise InputError("No column holds free text to write. Set a column's role to text first.")
    return texts


def training_table(real: Table, texts: list[Column]) -> Table:
    """The plain numbers and labels that the text is written from, and then `texts`."""
    plain = {column.name for column in with_roles(real.included()).columns if column.role == "plain"}
    context = [c for c in real.varied().columns if c.name in plain and (c.is_ordered or c.type.is_label)]
    return real.select([*context[:MAX_CONTEXT], *texts])


def write_text(
    real: Table,
    synthetic: Table | Iterable[Table],
    settings: Fitting | None = None,
    *,
    rules: Rules | None = None,
    rows: int | None = None,
    progress: Progress = silent,
) -> Iterator[Table]:
    """Batches of `synthetic` with new free text. A cell that keeps copying a real one stays as it was.

    >>> few = orders.select([orders.column("category")]).sample(16)
    >>> note = ts.Column("note", "text")
    >>> real = few.with_column(note, "we liked the " + few.rows["category"])
    >>> synthetic = real.sample(2).put("note", "filler")
    >>> (batch,) = ts.write_text(real, synthetic, ts.Fitting(epochs=1))
    >>> len(batch), bool(batch.rows["note"].isin(real.rows["note"]).any())
    (2, False)
    """
    from tabstudio.language.row_model import RowModel  # here, so that the other functions need no torch

    settings = settings or Fitting()
    settings.refuse_uncovered(WRITTEN_TEXT)
    texts = texts_to_write(real, rules)
    model = RowModel.fit(
        training_table(real, texts).sample(settings.max_rows),
        settings.language_model,
        epochs=settings.epochs,
        device=settings.device,
        seed=settings.seed,
        progress=part(progress, 0, 0.6),
    )
    refused = {column.name: RealTexts([real.rows[column.name]]) for column in texts}
    rng = np.random.default_rng([settings.seed, 2])
    batches = [synthetic] if isinstance(synthetic, Table) else synthetic
    rows_done = 0
    for batch in batches:
        expected_rows = rows or len(batch)
        for start in range(0, len(batch), ROWS_A_STEP):
            progress(0.6 + 0.4 * min(1, rows_done / expected_rows), "Writing the text")
            table = batch.take(slice(start, start + ROWS_A_STEP))
            yield _with_new_text(table, model, refused, rng)
            rows_done += len(table)


def _with_new_text(table: Table, model: "RowModel", refused: dict[str, RealTexts], rng: np.random.Generator) -> Table:
    """Rewrite the cells that are not blank, in each column of `refused`."""
    names = [table.column(name).name for name in refused]
    cells = table.rows.copy()
    is_unwritten = cells[names].notna()
    for attempt in range(ATTEMPTS):
        pending = cells.index[is_unwritten.any(axis=1)]
        if pending.empty:
            break
        given = cells.loc[pending]
        for name in names:
            given[name] = given[name].mask(is_unwritten.loc[pending, name])
        temperature = 0.9 + 0.1 * attempt
        drawn = model.draw(given, temperature, rng, only_text=True).set_axis(pending)
        for name in names:
            is_new = ~refused[name].copied(drawn[name]) & drawn[name].str.contains(r"[\pL\pN]").to_numpy(bool)
            accepted = pending[is_unwritten.loc[pending, name] & is_new]
            cells.loc[accepted, name] = drawn.loc[accepted, name]
            is_unwritten.loc[accepted, name] = False
    return Table(cells, table.columns)
