"""Fit a synthesizer under differential privacy."""

from collections.abc import Iterable, Sequence

from tabstudio.errors import InputError
from tabstudio.progress import Progress, part
from tabstudio.rules.ruleset import Rules
from tabstudio.synthesis.private.declarations import Declarations
from tabstudio.synthesis.private.measuring import Fetch, measure
from tabstudio.synthesis.private.synthesizer import PrivateSynthesizer
from tabstudio.synthesis.settings import Fitting
from tabstudio.table.columns import Column
from tabstudio.table.roles.guessing import with_roles
from tabstudio.table.table import Table
from tabstudio.wording import listed


def fit_privately(
    columns: Sequence[Column], fetch: Fetch, settings: Fitting, rules: Rules | None, progress: Progress
) -> PrivateSynthesizer:
    """For columns that have roles. Each call spends the budget anew. Of `rules`, only the analyst's own are used."""
    if merged := [f'"{column.name}"' for column in columns if column.included and column.spelling.merged]:
        raise InputError(
            f"The reader gave labels that differ in case their commonest spelling, in {listed(merged, 3)}. One row can "
            "decide that for many, which epsilon does not cover. Read the table with Reading(exact_text=True)."
        )
    declarations = Declarations.of(columns, settings, rules)
    release = measure(declarations, fetch, part(progress, 0, 0.8))
    progress(0.8, "Estimating from the noisy counts")
    return PrivateSynthesizer.of(release, declarations)


def fit_table_privately(
    table: Table, settings: Fitting, rules: Rules | None, all_rows: Iterable[Table] | None, progress: Progress
) -> PrivateSynthesizer:
    """A sample serves only to guess roles, as which rows are in it depends on how many there are."""
    whole = table if all_rows is None else Table.concat(all_rows)
    return fit_privately(with_roles(table).columns, lambda names: whole, settings, rules, progress)
