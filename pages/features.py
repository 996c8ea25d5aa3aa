from collections.abc import Iterator

import pandas as pd
import streamlit as st

from tabstudio.features.findings import Findings, Ranked
from tabstudio.features.operators import OPERATORS
from tabstudio.features.recipe import Recipe, load_recipe, widen_batches, widen_training
from tabstudio.features.settings import Searching
from tabstudio.features.sql import to_sql
from tabstudio.storage import documents, formats
from tabstudio.table.edits import Edit
from tabstudio.table.table import Table
from tabstudio.ui import charts, downloads, forms, running, state, text
from tabstudio.ui.charts import curves, grids
from tabstudio.workspace.jobs import SearchFeatures, TryFeature
from tabstudio.workspace.runs import Run


def detail(feature: Ranked, key: str) -> None:
    text.lead(f"{feature.sentence}.")
    left, right = st.columns(2)
    with left:
        charts.show(
            grids.paired_bars(
                feature.bands, {"": (feature.target, charts.REAL)}, "", x=feature.formula[:70], y=feature.measure
            ),
            f"{key} target",
        )
    with right:
        charts.show(
            grids.paired_bars(
                feature.bands,
                {"": (feature.errors, charts.ACCENT)},
                "",
                x=feature.formula[:70],
                y="Mean error without new features",
            ),
            f"{key} errors",
        )


def exports(run: Run, recipe: Recipe) -> None:
    stored, job = run.table, run.order.job
    assert isinstance(job, SearchFeatures | TryFeature)

    def widened() -> Iterator[Table]:
        with stored.source() as source:
            yield from widen_batches(source, recipe, widen_training(source.learning_rows(), recipe, job.settings))

    downloads.table_download(
        "Download the widened table",
        f"{table.info.name} with features",
        widened,
        stored.info.schema.size,
        f"widened {run.id}",
    )
    with st.container(horizontal=True):
        downloads.add_to_workspace(widened, f"{table.info.name} with features", run.id)
        st.download_button(
            "Recipe",
            lambda: documents.dumps(formats.RECIPE, recipe),
            "recipe.json",
            on_click="ignore",
            key=f"recipe {run.id}",
            icon=":material/download:",
        )
        st.download_button(
            "DuckDB SQL",
            lambda: to_sql(recipe),
            "features.sql",
            on_click="ignore",
            key=f"sql {run.id}",
            icon=":material/download:",
        )


def ranked_table(run: Run, findings: Findings, recipe: Recipe) -> None:
    lines = [(f.formula, f.sentence, f.credit, f.effect, "kept" if f.kept else "") for f in findings.ranked]
    grid = pd.DataFrame(lines, columns=["Formula", "In words", "Credit", "Held-out effect", "Search"])
    ticked = st.session_state.setdefault(f"ticked {run.id}", {n for n, f in enumerate(findings.ranked) if f.kept})
    wanted = st.text_input("Filter", placeholder="Filter by a column or a word", label_visibility="collapsed")
    shown = grid[(grid["Formula"] + " " + grid["In words"]).str.contains(wanted, case=False, regex=False)]
    event = st.dataframe(
        shown,
        hide_index=True,
        key=f"ranked {run.id} {wanted}",
        on_select="rerun",
        selection_mode=["multi-row", "single-cell"],
        selection_default={"selection": {"rows": [n for n, place in enumerate(shown.index) if place in ticked]}},
        column_config={
            "Formula": st.column_config.TextColumn(width=290),
            "In words": st.column_config.TextColumn(width=330),
            "Credit": st.column_config.NumberColumn(
                format="percent", help="Its share of the attribution, beside the original columns."
            ),
            "Held-out effect": st.column_config.NumberColumn(
                format="percent", help="How much the held-out loss rises when it is shuffled."
            ),
        },
    )
    ticked.difference_update(shown.index)
    ticked.update(shown.index[event.selection.rows])
    text.note(f"{len(ticked)} ticked for export. Click a feature to see it against the target.")
    exports(run, recipe.only([name for place, name in enumerate(recipe.features) if place in ticked]))
    if len(shown):
        detail(findings.ranked[shown.index[event.selection.cells[0][0] if event.selection.cells else 0]], "detail")


def search() -> None:
    running.start_button("Search", table, SearchFeatures(target, settings))
    if not (run := running.latest(table, SearchFeatures)):
        text.note(
            "Thousands of formulas over the columns are tried. Only those that help LightGBM on held-out rows are kept."
        )
        return
    findings = run.get("findings", Findings)
    text.lead(f"Predicting {findings.target}. {findings.verdict}")
    for warning in findings.warnings:
        text.box(warning, "warn", "Probable leak")
    leaks = [column.name for column in columns if column.name in findings.leaks]
    if leaks and st.button("Leave them out and search again", help="Tick Use on the Columns page to bring them back."):
        edited = table.edit(dict.fromkeys(leaks, Edit(included=False)))
        state.workspace().start(SearchFeatures(findings.target, settings), edited, cluster=state.cluster())
        st.rerun()
    text.bullets(findings.notes)
    left, right = st.columns(2)
    with left:
        charts.show(curves.feature_curve(findings), "curve")
    with right:
        charts.show(curves.funnel(findings), "funnel")
    if findings.ranked:
        ranked_table(run, findings, load_recipe(run.folder / "recipe.json"))
    running.command(run)


def build() -> None:
    cells = st.columns(3)
    operator = OPERATORS[cells[0].selectbox("Operator", list(OPERATORS), list(OPERATORS).index("divided by"))]
    inputs = []
    for number, (need, cell) in enumerate(zip(operator.inputs, cells[1:])):
        fitting = [
            c.name for c in columns if c.name != target and (need in ("any", "label") or getattr(c, f"is_{need}"))
        ]
        inputs.append(
            cell.selectbox(
                ("First column", "Second column")[number], fitting, min(number, len(fitting) - 1) if fitting else None
            )
        )
    if all(inputs):
        text.note(operator.sentence.format(*inputs))
    running.start_button(
        "Score it",
        table,
        TryFeature(target, settings, operator.name, tuple(map(str, inputs))),
        disabled=not all(inputs),
    )
    if run := running.latest(table, TryFeature):
        findings = run.get("findings", Findings)
        text.box(findings.verdict, "good" if findings.ranked[0].kept else "plain", findings.ranked[0].formula)
        detail(findings.ranked[0], "own")
        exports(run, load_recipe(run.folder / "recipe.json"))


st.title("Features")
table = state.current_table()
if len(columns := state.learnable(table)) < 2:
    text.lead("A search needs at least two columns of numbers, labels or dates that vary.")
    st.stop()
last, key = running.last_job(table, SearchFeatures), f"search {table.id}"
left, right = st.columns([1, 2])
with left:
    target = state.pick("Column to predict", [column.name for column in columns], "target", last and last.target)
with right:
    settings = forms.split(last.settings if last else Searching(), key, table.columns)
with st.expander("Settings", icon=":material/tune:"):
    settings = forms.settings(settings, key, skip=("split", "by"))
text.tabs({"Search": search, "Build your own": build}, "features")
