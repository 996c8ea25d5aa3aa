"""Whether another engine would do clearly better on a table. It is tried, so the advice rests on a measurement."""

from dataclasses import replace

from tabstudio.errors import InputError
from tabstudio.linked.fitting import fit_synthesizer
from tabstudio.linked.generation import synthesize
from tabstudio.progress import Progress, silent
from tabstudio.report.figures import BetterEngine, Report
from tabstudio.report.measuring import make_report
from tabstudio.report.verdicts import FAIR, is_grave
from tabstudio.synthesis.registry import FOR_FEW_ROWS
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.synthesis.synthesizer import SynthesizerInfo
from tabstudio.table.table import Table

TRIAL_ROWS = 5_000  # that the rival learns from, and draws
SHORT_TABLE = 2_000  # rows, beyond which a copula is no rival
CLEARLY = 0.05  # of the detector's AUC, beyond two of its standard errors


def better_engine(
    real: Table, info: SynthesizerInfo, drawing: Drawing, report: Report, progress: Progress = silent
) -> BetterEngine | None:
    """For the rows of `report`, which were drawn with `drawing` from a fit of `real`. None if no engine is."""
    rival, evidence = _rival(info.settings.engine, len(real)), report.evidence
    is_series = report.histories and report.histories.is_series
    if not rival or not evidence or is_series or drawing.where or drawing.balance:
        return None
    detection = evidence.detection
    margin = CLEARLY + 2 * evidence.closer_error
    if detection.synthetic - max(0.5, detection.real) < max(FAIR, margin):
        return None
    progress(0, f"Trying the {rival} engine")
    settings = replace(info.settings, engine=rival, max_rows=min(info.settings.max_rows, TRIAL_ROWS))
    try:
        synthesizer = fit_synthesizer(real.select(info.rules.columns), settings, rules=info.rules, hold_out=True)
        generation = synthesize(synthesizer, Drawing(rows=min(report.rows, TRIAL_ROWS), seed=drawing.seed))
        generation.table()
    except InputError:  # the rules can be out of one engine's reach, and that is no fault of the rows that were made
        return None
    trial = make_report(real, generation)
    if not trial.evidence or trial.evidence.detection.synthetic > detection.synthetic - margin:
        return None
    _, validity, privacy = trial.verdict
    if is_grave(privacy) or validity.is_good < report.verdict[1].is_good:
        return None
    return BetterEngine(trial.engine, trial.evidence.detection.synthetic)


def _rival(engine: str, rows: int) -> str | None:
    """Only a quick one is tried."""
    if engine != Fitting().engine:
        return Fitting().engine
    return FOR_FEW_ROWS if rows <= SHORT_TABLE else None
