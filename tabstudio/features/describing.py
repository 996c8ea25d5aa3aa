"""Turn the outcome of a search into findings that a page can show."""

import pandas as pd

from tabstudio.features.confirmation import Confirmation
from tabstudio.features.findings import Findings, Ranked, SearchRound
from tabstudio.features.formulas import Feature
from tabstudio.features.search_rows import SearchRows
from tabstudio.features.values import Values

MAX_BANDS = 15


def describe_search(
    rows: SearchRows, confirmation: Confirmation, ranked: list[Ranked], funnel: list[SearchRound]
) -> Findings:
    """The findings, with no word yet on leaks."""
    notes = []
    if len(rows.table) < rows.labelled_count:
        notes.append(f"The search used a sample of {len(rows.table):,} of the {rows.labelled_count:,} rows.")
    if timeline := rows.timeline:
        targets = "with their targets" if rows.settings.earlier_targets else "without their targets"
        notes.append(f'The search looked at earlier rows{timeline.whose}, by "{timeline.time}", {targets}.')
    return Findings(
        target=rows.target,
        metric=rows.problem.metric,
        guess=rows.problem.score(rows.constant_guess_losses().mean()),
        before=confirmation.before,
        after=confirmation.after,
        ranked=ranked,
        funnel=funnel,
        curve=confirmation.curve,
        warnings=[],
        notes=notes,
        interval=confirmation.interval,
    )


def describe_feature(
    rows: SearchRows, confirmation: Confirmation, feature: Feature, values: Values, credit: float
) -> Ranked:
    """The feature in words and figures, with the target and the base model's errors along its range."""
    problem = rows.problem
    values = values.head(rows.selection_size)
    bands = _bands(values)
    residuals, _ = problem.derivatives(rows.truth, rows.base_model.strong)
    errors = pd.DataFrame(residuals).groupby(bands).mean()  # (bands, outputs)
    output = int(errors.var().fillna(0).argmax())  # of many classes, the one whose errors differ most between bands
    if problem.classes:
        shown_class = output if problem.is_multiclass else 1
        target = rows.truth == shown_class
        measure = f"share with {rows.target} = {problem.classes[shown_class]}"
    else:
        target = rows.truth
        measure = f"mean {rows.target}"
    return Ranked(
        formula=str(feature),
        sentence=feature.sentence,
        credit=credit,
        effect=confirmation.effects[feature],
        kept=feature in confirmation.kept,
        bands=_band_names(values, bands),
        target=pd.Series(target).groupby(bands).mean().tolist(),
        errors=errors[output].tolist(),
        measure=measure,
    )


def _bands(values: Values) -> pd.Series:
    """Each row's band. A row with a rare label has none."""
    series = values.series
    if values.is_text:
        commonest = series.value_counts().index[:MAX_BANDS]
        return series.where(series.isin(commonest))
    if series.nunique() <= MAX_BANDS:
        return series
    return pd.qcut(series, MAX_BANDS, labels=False, duplicates="drop")


def _band_names(values: Values, bands: pd.Series) -> list[str]:
    ends = values.series.groupby(bands).agg(["min", "max"]).to_numpy()
    if values.is_text:
        return [label for label, _ in ends]
    return [f"{low:.4g}" if low == high else f"from {low:.4g}" for low, high in ends]
