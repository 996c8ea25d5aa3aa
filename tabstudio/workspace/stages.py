"""What each job does. A stage imports torch or LightGBM when it runs, and never both."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

import tabstudio
from tabstudio.model import scoring
from tabstudio.progress import Progress, part
from tabstudio.table.columns import Column
from tabstudio.table.splits import held_out
from tabstudio.table.table import Table
from tabstudio.table.targets import as_target
from tabstudio.wording import unused_name
from tabstudio.workspace import jobs
from tabstudio.workspace.runs import INPUT, Run
from tabstudio.workspace.tables import RULES
from tabstudio.workspace.workspace import Workspace

if TYPE_CHECKING:
    from tabstudio.features.search import Search
    from tabstudio.model.model import Model
    from tabstudio.rules.ruleset import Rules


def _workspace(run: Run) -> Workspace:
    return Workspace(run.folder.parents[1])


def _model(run: Run, run_id: str) -> "Model":
    return tabstudio.load_model(_workspace(run).run(run_id).folder / "model")


def _rules(run: Run) -> "Rules | None":
    return tabstudio.load_rules(run.folder / RULES) if (run.folder / RULES).exists() else None


def load(run: Run, job: jobs.Load, progress: Progress) -> None:
    table = _workspace(run).tables.add(Path(job.path), job.name, job.reading, progress=progress)
    run.put("table", table.id)


def pretrain(run: Run, job: jobs.Pretrain, progress: Progress) -> None:
    from tabstudio.relations.units import unit_map

    table, folder = run.table.learning_rows(), run.folder / "model"
    if not folder.exists():
        tabstudio.pretrain(
            table, job.settings, progress=part(progress, 0, 0.85), checkpoint=run.folder / "checkpoint"
        ).save(folder)
    shutil.rmtree(run.folder / "checkpoint", ignore_errors=True)
    model = tabstudio.load_model(folder, job.settings.device)
    run.put("history", model.info.history)
    run.put("relations", tabstudio.measure_relations(model, table, progress=part(progress, 0.85, 0.97)))
    progress(0.97, "Mapping the rows")
    points = unit_map(model, table)
    run.put_rows("map rows", table.take(points["row"].to_numpy()))
    with run.table.source() as source:
        points["row"] = source.learning_places()[points["row"]]
    run.put_rows("map", Table(points, tuple(Column(name, "number") for name in points)))
    run.put_rows("held back", table.take(np.array(model.info.held_back)))


def pretrain_together(run: Run, job: jobs.PretrainTogether, progress: Progress) -> None:
    from tabstudio.model.together import ROWS

    tables: dict[str, Table] = {}
    for stored in map(_workspace(run).tables.get, job.tables):
        tables[unused_name(stored.info.name, tables)] = stored.learning_rows().sample(ROWS)
    tabstudio.pretrain_together(tables, job.settings, progress=progress).save(run.folder / "base")
    run.put("tables", list(tables))


def describe(run: Run, job: jobs.Describe, progress: Progress) -> None:
    table, name = run.table.learning_rows(), run.table.info.name
    run.put("drafts", tabstudio.draft_descriptions(table, name, job.settings, progress=progress))


def _split(run: Run, job: jobs.Evaluate) -> tuple[Table, np.ndarray]:
    table, column = as_target(run.table.learning_rows(), job.target, job.finetuning.task)
    table = table.take(np.flatnonzero(table.rows[column.name].notna()))
    return table, held_out(table, job.evaluation.split, job.evaluation.by, 0.2, job.finetuning.seed)


def evaluate(run: Run, job: jobs.Evaluate, progress: Progress) -> None:
    table, held = _split(run, job)
    train, test = table.take(np.flatnonzero(~held)), table.take(np.flatnonzero(held))
    model = tabstudio.pretrain(
        train, job.pretraining, progress=part(progress, 0, 0.6), checkpoint=run.folder / "checkpoint"
    )
    model = tabstudio.finetune(model, train, job.target, job.finetuning, progress=part(progress, 0.6, 1))
    model.save(run.folder / "model")
    run.put_rows("held out", test)
    run.put_rows("predictions", tabstudio.predict(model, test))


def compare(run: Run, job: jobs.Evaluate, progress: Progress) -> None:
    from tabstudio.features.reference import reference_predictions

    progress(0.99, "Fitting LightGBM to compare with")
    table, held = _split(run, job)
    target = table.column(job.target).name
    predictions = {"Model": run.rows("predictions").rows} | reference_predictions(
        table, target, held, job.finetuning.seed
    )
    truth = table.rows[target][held].reset_index(drop=True)
    run.put(
        "comparison",
        scoring.Comparison(target, len(truth), {k: scoring.score(truth, p) for k, p in predictions.items()}),
    )
    shutil.rmtree(run.folder / "checkpoint", ignore_errors=True)


def predict(run: Run, job: jobs.Predict, progress: Progress) -> None:
    model = _model(run, job.model)
    table = tabstudio.read(run.folder / INPUT, job.reading, like=model.columns)
    predicted = tabstudio.predict(model, table)
    run.put("absent", [name for name in model.names if name not in table and name != model.info.target])
    for column in predicted.columns:
        table = table.with_column(
            replace(column, name=unused_name(column.name, table.names)), predicted.rows[column.name]
        )
    run.put_rows("rows", table)


def impute(run: Run, job: jobs.Impute, progress: Progress) -> None:
    from tabstudio.model.inference import impute_batches

    counts = list[pd.Series]()

    def filled() -> Iterator[Table]:
        done = 0
        progress(0, "Filling blanks")
        for imputed in impute_batches(_model(run, job.model), run.table.batches(), job.settings):
            counts.append(imputed.filled.sum())
            if not done:
                marks = imputed.filled.astype("Int64")
                run.put_rows("marks", Table(marks, tuple(Column(name, "whole number") for name in marks)))
            yield imputed.table
            progress((done := done + len(imputed.table)) / run.table.info.schema.size, "Filling blanks")

    run.put_rows("rows", filled())
    run.put("counts", {name: int(count) for name, count in pd.DataFrame(counts).sum().items() if count})


def surprises(run: Run, job: jobs.Surprises, progress: Progress) -> None:
    with run.table.source() as source:
        table = source.slice(0, max(1_000, 20_000_000 // len(run.table.columns) ** 2))
    run.put("searched", len(table))
    run.put_rows("rows", tabstudio.surprises(_model(run, job.model), table, progress=progress))


def _keep(run: Run, search: "Search") -> None:
    search.offered.save(run.folder / "recipe.json")
    run.put("findings", search.findings)


def search(run: Run, job: jobs.SearchFeatures, progress: Progress) -> None:
    _keep(run, tabstudio.search_features(run.table.learning_rows(), job.target, job.settings, progress=progress))


def try_feature(run: Run, job: jobs.TryFeature, progress: Progress) -> None:
    from tabstudio.features import search
    from tabstudio.features.formulas import Feature

    progress(0, "Scoring your feature")
    _keep(
        run, search.try_feature(run.table.learning_rows(), job.target, Feature(job.operator, job.inputs), job.settings)
    )


def find_rules(run: Run, job: jobs.FindRules, progress: Progress) -> None:
    found = tabstudio.find_rules(run.table.learning_rows(), progress=progress)
    run.table.change_rules(found.keeping_choices_of)


def synthesize(run: Run, job: jobs.Synthesize, progress: Progress) -> None:
    table, folder = run.table.learning_rows(), run.folder / "synthesizer"
    progress = part(progress, 0, 0.1) if job.writes_text and job.fitting.engine in ("trees", "copula") else progress
    fitted = 0 if job.fit else 0.85 if job.fitting.engine == "neural" else 0.5
    if job.fit and (earlier := run.folder.parent / job.fit / "synthesizer").exists():
        tabstudio.load_synthesizer(earlier).save(folder)
    if not folder.exists():
        model, fitting = _model(run, job.model) if job.model else None, part(progress, 0, fitted)
        tabstudio.fit_synthesizer(
            table, job.fitting, rules=_rules(run), model=model, hold_out=True, progress=fitting
        ).save(folder)
    synthesizer = tabstudio.load_synthesizer(folder)
    partial = tabstudio.read(run.folder / INPUT, like=table.columns) if (run.folder / INPUT).exists() else None
    generation = tabstudio.synthesize(synthesizer, job.drawing, partial=partial, progress=part(progress, fitted, 0.95))
    run.put_rows("rows without text" if job.writes_text else "rows", generation)
    progress(0.95, "Comparing with the real rows")
    run.put("report", tabstudio.make_report(table, generation, job.target))


def write_text(run: Run, job: jobs.Synthesize, progress: Progress) -> None:
    real, drawn, count = run.table.learning_rows(), run.batches("rows without text"), run.size("rows without text")
    writing = part(progress, 0.1, 1)
    run.put_rows(
        "rows", tabstudio.write_text(real, drawn, job.fitting, rules=_rules(run), rows=count, progress=writing)
    )


def draft_schema(run: Run, job: jobs.DraftSchema, progress: Progress) -> None:
    run.put("schema", tabstudio.draft_outline(job.about, job.settings, progress=progress))


def invent(run: Run, job: jobs.Invent, progress: Progress) -> None:
    run.put_rows("rows", generation := tabstudio.invent(job.outline, job.rows, job.asking, progress=progress))
    run.put("findings", generation.validation.findings)
