"""Rows from a schema. They are validated, and get their identifiers and people, as synthetic rows do."""

import numpy as np

from tabstudio.invention import making_up
from tabstudio.invention.engine import SchemaEngine
from tabstudio.invention.outline import Outline
from tabstudio.language.settings import NO_MODEL, Asking
from tabstudio.privacy.policy import Policy, hashes_key
from tabstudio.progress import Progress, part, silent
from tabstudio.rules.ruleset import limits_of
from tabstudio.rules.transforms import Direct
from tabstudio.synthesis.generation import Generation, RowByRow
from tabstudio.synthesis.plan import ColumnPlan, Plan
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.synthesis.synthesizer import UNIQUE_ROWS, Synthesizer, SynthesizerInfo
from tabstudio.table.table import Table

INVENTED = "These rows are invented, not learned from data."
_NOTABLE = 0.1  # the share of rows that a rule must refuse for a note to say so


def _usual(trial: Table, name: str) -> float | str | None:
    values = trial.values(name).dropna()
    if values.empty:
        return None
    return float(values.mean()) if trial.column(name).is_ordered else values.mode()[0]


def _notes_on_refusals(engine: SchemaEngine) -> list[str]:
    shares = {str(rule): rule.broken(engine.trial).mean() for rule in engine.row_rules}
    return [
        f"“{rule}” refuses {share:.0%} of the rows as first drawn, which can shift typical values and shares."
        for rule, share in shares.items()
        if share >= _NOTABLE
    ]


def _synthesizer(engine: SchemaEngine, rows: int, notes: list[str]) -> Synthesizer:
    """The engine draws every column as it is, and there are no real values to keep out."""
    outline, trial = engine.outline, engine.trial
    plan = Plan(
        columns=tuple(ColumnPlan(column, Direct()) for column in outline.columns),
        made_up=making_up.made_up_columns(outline),
        steps=limits_of(engine.rules.rules, trial).steps,
        usual={name: _usual(trial, name) for name in trial.names},
        people=making_up.people(outline),
        places=(),
        decimals={},
    )
    info = SynthesizerInfo(
        settings=Fitting(),
        size=rows,
        rules=engine.rules,
        plan=plan,
        engine_columns=outline.columns,
        constants={},
        marginals={},
        correlations=[],
        fingerprint="",
        held_out=[],
        notes=[INVENTED, *notes, *_notes_on_refusals(engine)],
        policy=Policy(),
    )
    keys = [UNIQUE_ROWS, *map(hashes_key, plan.made_up_names)]
    return Synthesizer(info, engine, dict.fromkeys(keys, np.empty(0, np.uint64)))


def invent(
    outline: Outline, rows: int = 1_000, settings: Asking | None = None, *, progress: Progress = silent
) -> Generation:
    """Rows that follow `outline`. The language model is used only to write free text; with "none", that is filler.

    >>> outline = ts.Outline("pets", (ts.Field("animal", "label", values="cat, dog"),))
    >>> sorted(ts.invent(outline, 100).table().rows["animal"].unique())
    ['cat', 'dog']
    """
    settings = settings or Asking()
    drawing = Drawing(rows=rows, seed=settings.seed)
    outline.checked_rules()
    outline, notes = making_up.with_room_for(outline, rows)
    texts = {}
    if settings.language_model != NO_MODEL and any(field.needs_texts for field in outline.fields):
        from tabstudio.invention.writing import written_texts

        texts = written_texts(outline, settings, part(progress, 0, 0.9))
        progress = part(progress, 0.9, 1)
    engine = SchemaEngine(outline, texts, np.random.default_rng(settings.seed))
    return RowByRow(_synthesizer(engine, rows, notes), drawing, None, progress)
