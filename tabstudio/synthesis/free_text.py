"""Write the free-text columns of synthetic rows, given the rest of each row."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from tabstudio.errors import InputError
from tabstudio.privacy.people import personal_kind
from tabstudio.progress import Progress, part, silent
from tabstudio.rules.cells import Filled
from tabstudio.rules.logic import BlankWhen
from tabstudio.rules.ruleset import Rules
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.table.columns import Column
from tabstudio.table.table import Table

ATTEMPTS = 6
ROWS_A_STEP = 200
MAX_CONTEXT = 20  # columns that the text is written from


def writable(real: Table, rules: Rules | None = None) -> list[Column]:
    """Free text that is no personal detail, and that no rule says anything about except when it is blank."""
    ruled = {n for r in (rules.enabled if rules else ()) if not isinstance(r, Filled | BlankWhen) for n in r.columns}
    texts = (c for c in real.included().columns if c.kind == "text" and real.rows[c.name].count())
    return [c for c in texts if c.name not in ruled and not personal_kind(c, real.rows[c.name])]


def texts_to_write(real: Table, rules: Rules | None = None) -> list[Column]:
    if not (texts := writable(real, rules)):
        raise InputError("No column holds free text to write. Set a column's kind to text first.")
    return texts


def to_learn(real: Table, texts: list[Column]) -> Table:
    context = [c for c in real.varied().columns if not personal_kind(c, real.rows[c.name])]
    return real.select([*context[:MAX_CONTEXT], *texts])


def _plain(text: pd.Series) -> pd.Series:
    """Without case, spaces and punctuation, so that a copy which differs only in those is still one."""
    return text.str.lower().str.replace(r"[^\pL\pN]+", "", regex=True)


def write_text(
    real: Table,
    synthetic: Table | Iterable[Table],
    settings: Fitting | None = None,
    *,
    rules: Rules | None = None,
    rows: int | None = None,
    progress: Progress = silent,
) -> Iterator[Table]:
    """Batches of `synthetic` with new free text. A cell that keeps copying a real one stays as it was."""
    from tabstudio.synthesis.engines.language import Language

    settings = replace(settings or Fitting(), column_order="dependency")
    texts = texts_to_write(real, rules)
    model = Language.fit(to_learn(real, texts).sample(settings.max_rows), settings, part(progress, 0, 0.6))
    taken = {c.name: pd.Index([*_plain(real.rows[c.name].dropna()), ""]).unique() for c in texts}
    rng, done = np.random.default_rng([settings.seed, 2]), 0

    def written(table: Table) -> Table:
        cells = table.rows.copy()
        open_ = cells[[table.column(c.name).name for c in texts]].notna()
        for attempt in range(ATTEMPTS):
            if not (pending := cells.index[open_.any(axis=1)]).size:
                break
            given = cells.loc[pending].assign(**{name: cells[name].mask(open_[name])[pending] for name in open_})
            drawn = model.draw(given, Drawing(temperature=0.9 + 0.1 * attempt), rng, only_text=True).set_axis(pending)
            for name in open_:
                good = pending[open_[name][pending] & (taken[name].get_indexer(_plain(drawn[name])) < 0)]
                cells.loc[good, name], open_.loc[good, name] = drawn[name][good], False
        return Table(cells, table.columns)

    for batch in [synthetic] if isinstance(synthetic, Table) else synthetic:
        for start in range(0, len(batch), ROWS_A_STEP):
            progress(0.6 + 0.4 * min(1, done / (rows or len(batch))), "Writing the text")
            yield (table := written(batch.take(slice(start, start + ROWS_A_STEP))))
            done += len(table)
