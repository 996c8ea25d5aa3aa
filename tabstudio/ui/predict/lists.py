"""A list of predictions with their reasons, for the table's own rows or for a new file."""

from dataclasses import replace
from pathlib import Path

import streamlit as st

from tabstudio.explaining.drift import FileCheck
from tabstudio.explaining.listing import Listed
from tabstudio.explaining.settings import Reasoning, Selection
from tabstudio.sources.reading import Reading
from tabstudio.table.table import Table
from tabstudio.tasks.evaluating import Evaluate
from tabstudio.tasks.inputs import TableFile, TableInput
from tabstudio.tasks.predicting import Predict, Predictions
from tabstudio.ui import charts, downloads, forms, layout, loading, running, text
from tabstudio.ui.charts import decisions, grids
from tabstudio.ui.predict import tuned
from tabstudio.wording import counted
from tabstudio.workspace.runs import Run
from tabstudio.workspace.stored_table import StoredTable

NEW_ROWS = "new_rows"  # what an upload is called in its run
USUAL_REASONS = 3
USUAL_TO_LABEL = 50
THOROUGH_UP_TO = 150_000  # rows times the square of the columns: what someone at a page can wait for
EXPLAINED_UP_TO = 10_000_000  # likewise; the list of a larger table starts out cut short
FEWEST_RANKED = 100
MOST_DRIFT_CHARTS = 6
KEPT = {"All columns": (True, False), "Only the ids": (False, True), "None": (False, False)}


def own_rows(table: StoredTable) -> None:
    """Rank the table's rows."""
    model = tuned.model_for(table)
    if model is None:
        return
    top = max(FEWEST_RANKED, EXPLAINED_UP_TO // len(table.learnable) ** 2)
    selection = Selection(rank=True, top=top if top < table.size else None)
    task = _task(model, table.cells, selection, f"ranked {table.id}", table.size)
    running.start_button("Make the list", table, task)
    run = _latest(table, task)
    if run:
        running.earlier_settings(run, task)
        _result(run.result, run.id)
        text.note(
            "The model learned from rows of this table whose target is recorded, so it is surer of those than it will "
            "be of new ones. The scores under “Predict a column” say what to expect. To list only some rows, "
            "such as those whose outcome is still open, see Settings."
        )
        running.command(run)


def new_file(table: StoredTable) -> None:
    """Predict for other rows, and say how they differ from the table's."""
    model = tuned.model_for(table)
    if model is None:
        return
    file = loading.as_upload(st.file_uploader("A file of new rows"))
    text.note("Columns may be in any order, absent or extra.")
    with st.expander("Reading options"):
        reading = forms.settings(Reading(missing=table.info.schema.reading.missing), f"new file {table.id}")
    path = file.path_named(NEW_ROWS) if file else Path(NEW_ROWS)
    task = _task(model, TableFile(path, reading), Selection(), f"scored {table.id}")
    running.start_button("Predict", table, task, {path: file.data} if file else None, disabled=not file)
    run = _latest(table, task)
    if run is None:
        return
    scored = run.task.table
    assert isinstance(scored, TableFile)
    if scored.reading == reading and (file is None or Path(scored.path).read_bytes() == file.data):
        running.earlier_settings(run, task)
    else:
        text.box("This result is for an earlier file, or for other reading options.", "warn", "Earlier file")
    _result(run.result, run.id, is_new_file=True)
    running.command(run)


def to_label(table: StoredTable) -> None:
    """The rows without the target whose labels would teach the model most."""
    model = tuned.model_for(table)
    if model is None:
        return
    target = model.task.target
    if not tuned.assessment(model).comparison.unlabelled:
        text.lead(f"The model has learned from no row without {target}, so there is none to label.")
        return
    selection = forms.settings(
        Selection(to_label=USUAL_TO_LABEL), f"to label {table.id}", only=["to_label", "where"], across=3
    )
    selection = replace(selection, to_label=selection.to_label or USUAL_TO_LABEL)
    task = Predict(table=table.cells, model=model.result.model, target=target, keep_columns=True, selection=selection)
    running.start_button("Choose the rows", table, task)
    run = _latest(table, task)
    if run:
        running.earlier_settings(run, task)
        _result(run.result, run.id)
        text.note(
            "They are typical rows of the kinds that the model is least sure of, and unlike each other. Fill in "
            f"{target} for them in your file, load it again, and fine-tune. They are no random sample, so the scores "
            "will then look worse than the model is."
        )
        running.command(run)


def _task(model: Run[Evaluate], source: TableInput, selection: Selection, key: str, size: int | None = None) -> Predict:
    """From the widgets. Reasons are thorough where the `size` of the file is known to be small."""
    deciding = tuned.deciding(model)
    is_small = size is not None and size * len(model.table.learnable) ** 2 <= THOROUGH_UP_TO
    with layout.settings_box():
        selection = forms.settings(selection, key, skip=["to_label"], across=3)
        reasoning = forms.settings(Reasoning(USUAL_REASONS, is_small), key, across=3)
        about = "Flags: `--keep-columns`, `--keep-ids`"
        kept = st.columns(3)[0].selectbox(
            "Beside the prediction", list(KEPT), key=f"{key} kept", help=about, persist_state="session"
        )
    keep_columns, keep_ids = KEPT[kept]
    return Predict(
        table=source,
        model=model.result.model,
        target=model.task.target,
        keep_columns=keep_columns,
        keep_ids=keep_ids,
        selection=selection,
        deciding=deciding,
        reasoning=reasoning if reasoning.reasons else replace(reasoning, thorough=False),
    )


def _latest(table: StoredTable, wanted: Predict) -> Run[Predict] | None:
    """For the same target, purpose and kind of source. A run of format 1 names only its model."""

    def is_meant(task: Predict) -> bool:
        has_the_target = task.target == wanted.target or task.model == wanted.model
        has_the_purpose = bool(task.selection.to_label) == bool(wanted.selection.to_label)
        return has_the_target and has_the_purpose and type(task.table) is type(wanted.table)

    return running.latest(table, Predict, among=is_meant)


def _result(result: Predictions, key: str, is_new_file: bool = False) -> None:
    if result.is_described:
        text.lead(result.listed.sentence)
    if result.absent:
        text.box(f"Predicted without {', '.join(result.absent)}, which the file does not have.", "warn")
    if not result.is_described:
        downloads.offer_and_preview(result.rows, "Download the predictions", "predictions")
        return
    if result.listed.rows < result.file_check.rows and not result.listed.is_to_label:
        text.note(f"The list holds {result.listed.rows:,} of the {result.file_check.rows:,} rows, as Settings says.")
    for cells in result.file_check.unused:
        text.box(cells.sentence, "warn")
    if is_new_file:
        text.bullets(result.reading_notes)
        _drift(result.file_check)
    downloads.table_download("Download the predictions", "predictions", result.rows.batches, len(result.rows), "list")
    _preview(result.listed, result.rows.head(downloads.PREVIEW_ROWS), key)


def _drift(check: FileCheck) -> None:
    if not check.drifts:
        text.note(f"In its {counted(check.rows, 'row')}, no column has drifted from the training rows beyond chance.")
        return
    heading = f"Drift in {counted(len(check.drifts), 'column')}"
    text.box("The file is unlike the training rows, so the model may do worse than its scores say.", "warn", heading)
    text.bullets(drift.sentence for drift in check.drifts)
    shown = check.drifts[:MOST_DRIFT_CHARTS]
    with st.expander("How they differ", icon=":material/bar_chart:"):
        for place, (drift, cell) in enumerate(zip(shown, layout.grid(len(shown), 2, "top"))):
            series = {"Training rows": (drift.trained, charts.GREY), "This file": (drift.scored, charts.REAL)}
            with cell:
                charts.show(grids.paired_bars(drift.bands, series, x=drift.column), f"drift {place}")


def _preview(listed: Listed, rows: Table, key: str) -> None:
    """The first rows in brief, and one of them in full."""
    downloads.formula_notice(rows)
    which = f"The first {len(rows):,} rows. " if len(rows) < listed.rows else ""
    text.note(f"{which}Select a line to see it in full, as the download has it.")
    event = st.dataframe(
        listed.in_brief(rows),
        hide_index=True,
        placeholder="",
        on_select="rerun",
        selection_mode="single-row",
        key=f"list {key}",
    )
    line = next(iter(event.selection.rows), 0)
    row = rows.take(slice(line, line + 1))
    st.dataframe(row.text_rows(as_read=True), hide_index=True, placeholder="")
    if "baseline" in listed.added:
        sentence, effects = listed.reasons_of(row)
        text.note(f"{sentence} That is the model's view, and not a cause.")
        charts.show(decisions.effects(effects, listed.outcome.unit), "reasons")
