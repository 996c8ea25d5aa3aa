"""A first look at synthetic rows, for while the real work goes on."""

from dataclasses import replace

from tabstudio.errors import InputError
from tabstudio.linked.fitting import fit_synthesizer
from tabstudio.linked.generation import synthesize
from tabstudio.rules.ruleset import Rules
from tabstudio.synthesis.registry import FOR_FEW_ROWS
from tabstudio.synthesis.settings import NONE, Drawing, Fitting
from tabstudio.table.table import Table

ROWS = 10
MIN_LEARNED_ROWS, LEARNED_CELLS = 200, 6_000


def preview(table: Table, fitting: Fitting, drawing: Drawing, rules: Rules | None) -> Table | None:
    """A few rows, each drawn alone by the quickest engine from a small sample, and checked against only that.

    None if the sample cannot meet what is asked, and under differential privacy, which would not cover them.
    """
    if fitting.epsilon:
        return None
    sample = table.sample(max(MIN_LEARNED_ROWS, LEARNED_CELLS // len(table.columns)))
    quick = replace(fitting, engine=FOR_FEW_ROWS, entity=NONE, time=None)
    few = Drawing(rows=ROWS, where=drawing.where, seed=drawing.seed)
    try:
        return synthesize(fit_synthesizer(sample, quick, rules=rules), few).table()
    except InputError:
        return None
