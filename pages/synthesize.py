from dataclasses import replace

import pandas as pd
import streamlit as st

from tabstudio.language.cost import expected_time
from tabstudio.privacy.made_up import is_made_up
from tabstudio.report.figures import CAUTION, Report, Versus
from tabstudio.report.page import render
from tabstudio.rules.ruleset import Rules
from tabstudio.synthesis.free_text import writable
from tabstudio.synthesis.settings import Drawing, Fitting
from tabstudio.table.table import Table
from tabstudio.ui import charts, downloads, forms, rules, running, state, text
from tabstudio.ui.charts import grids
from tabstudio.wording import listed
from tabstudio.workspace.jobs import FindRules, Pretrain, Synthesize
from tabstudio.workspace.runs import Run

NEURAL = {"encoder", "epochs", "device", "order", "cells_a_pass", "temperature"}
TEXT = {"language_model", "epochs", "device"}
OWN_SETTINGS = {"neural": NEURAL, "language": TEXT | {"column_order", "temperature"}}
MEASURED = "In one test of one rule, 0.2% of its rows broke the rule in dependency order, and 42% in random order."


def first_rows() -> Table:
    return _first_rows(repr((table.id, table.info.cells, table.columns)))


@st.cache_resource(max_entries=2, show_spinner=False)
def _first_rows(version: str) -> Table:
    with table.source() as source:
        return source.slice(0, 2_000)


def current_rules() -> Rules | None:
    """Rules are found without being asked for, whenever the columns are not the ones they were found for."""
    found, runs = table.rules(), state.workspace().runs(table.id, FindRules)
    is_current = found is not None and found.suits(table.columns)
    if not is_current and (not runs or runs[0].is_stale(table)):
        runs = [state.workspace().start(FindRules(), table)]
    if runs and runs[0].state().status != "done":
        running.show(runs[0])
        return None
    return table.rules()


def chosen_job(found: Rules | None) -> tuple[Synthesize, bytes | None]:
    last, key = running.last_job(table, Synthesize), f"synthesize {table.id}"
    fitting, drawing = (last.fitting, last.drawing) if last else (Fitting(), Drawing())
    labels = [column.name for column in state.learnable(table) if column.is_label]
    left, middle, right = st.columns([1, 1, 2])
    with left:
        drawing = forms.settings(
            replace(drawing, rows=drawing.rows or table.info.schema.size), key, only=["rows"], across=1
        )
    with middle:
        fitting = forms.settings(fitting, key, only=["engine"], across=1)
    with right:
        drawing = forms.settings(
            drawing,
            key,
            only=["where", "balance"],
            choices={"balance": labels},
            skip=[] if labels else ["balance"],
            across=2,
        )
    sample = first_rows()
    writes_text = bool(writable(sample, found)) and st.checkbox(
        "Have a language model write the free text",
        bool(last and last.writes_text),
        key=f"{key} text",
        persist_state="session",
        help="Otherwise free text becomes filler words. Flag: `--write-text`",
    )
    with st.expander("Settings", icon=":material/tune:"):
        used = OWN_SETTINGS.get(fitting.engine, set()) | (TEXT if writes_text else set())
        unused = set().union(*OWN_SETTINGS.values()) - used
        fitting = forms.settings(fitting, key, skip=["engine", "seed", *unused])
        drawing = forms.settings(drawing, key, skip=["rows", "where", "balance", *unused])
        left, right = st.columns(2)
        names = [column.name for column in state.learnable(table)]
        target = left.selectbox(
            "Test usefulness on",
            names,
            None,
            placeholder="the last column",
            key=f"{key} target",
            persist_state="session",
        )
        partial = right.file_uploader("Complete the rows of a partial table")
    models = [
        run.id for run in running.finished(table, Pretrain) if not run.is_stale(table) and fitting.engine == "neural"
    ]
    job = Synthesize(
        fitting,
        replace(drawing, rows=None) if partial else drawing,
        target,
        next(iter(models), None),
        writes_text=writes_text,
    )
    size = table.info.schema.size
    if expected := expected_time(sample, size, fitting, drawing.rows or size, writes_text):
        text.note(f"{expected} {MEASURED * (fitting.engine == 'language')}")
    return replace(job, fit=state.workspace().reusable_fit(table, job)), partial.getvalue() if partial else None


def gap_words(gap: Versus | None) -> str:
    return f"Gap {gap.synthetic:.1%}; unseen real rows {gap.real:.1%}." if gap else ""


def columns(report: Report) -> None:
    shapes = report.shapes
    if len(shapes) > 24:
        start = 24 * st.selectbox(
            "Columns",
            range(-(-len(shapes) // 24)),
            format_func=lambda n: f"{24 * n + 1} to {min(24 * n + 24, len(shapes))}",
        )
        shapes = shapes[start : start + 24]
    text.note("A gap is the share of rows that would have to move to match the training rows.")
    for shape, cell in zip(shapes, [cell for _ in range(0, len(shapes), 3) for cell in st.columns(3)]):
        with cell:
            series = {"Real": (shape.real, charts.REAL), "Synthetic": (shape.synthetic, charts.SYNTHETIC)}
            chart = grids.paired_bars(shape.bands, series, height=290, showlegend=shape is shapes[0])
            text.box(gap_words(shape.gap), heading=shape.column)
            charts.show(chart.update_xaxes(tickfont_size=10), f"shape {shape.column}")


def pairs(report: Report) -> None:
    names = [f"{report.shapes[joint.first].column} and {report.shapes[joint.second].column}" for joint in report.joints]
    if (place := st.selectbox("Pair, the worst first", range(len(names)), format_func=names.__getitem__)) is None:
        return
    joint = report.joints[place]
    first, second, top = (
        report.shapes[joint.first],
        report.shapes[joint.second],
        max(map(max, joint.real + joint.synthetic)),
    )
    text.note(gap_words(joint.gap))
    for cell, title, values, colour in zip(
        st.columns(2), ("Real", "Synthetic"), (joint.real, joint.synthetic), (charts.REAL, charts.SYNTHETIC)
    ):
        with cell:
            charts.show(
                grids.heatmap(
                    values,
                    first.bands,
                    second.bands,
                    colour,
                    top=top,
                    x=second.column,
                    y=first.column,
                    title=title,
                    height=460,
                ),
                title,
            )


def tests(report: Report) -> None:
    if (evidence := report.evidence) is None:
        text.note("There are too few rows for these tests.")
        return
    lines = {
        "Detector's AUC against unseen real rows (0.5 is best)": evidence.detection,
        "Share nearer a training row than an unseen one (0.5 is best)": evidence.closer,
        "Share equal to a training row": evidence.copies,
    }
    if useful := evidence.usefulness:
        lines[
            f"A model of {useful.target} trained on them: {useful.metric} on real rows (constant guess: "
            f"{useful.guess:.3g})"
        ] = useful.score
    st.dataframe(
        pd.DataFrame(
            [(k, v.synthetic, v.real) for k, v in lines.items()], columns=["Test", "Synthetic rows", "Real rows"]
        ).round(3),
        hide_index=True,
    )
    if evidence.giveaways:
        text.note("The columns that give synthetic rows away.")
        charts.show(
            grids.ranking(list(evidence.giveaways), list(evidence.giveaways.values()), x="Fall in AUC when shuffled"),
            "giveaways",
        )


def verdict(report: Report) -> None:
    for cell, (good, heading, words) in zip(st.columns(3), report.verdict):
        with cell:
            text.box(words, "good" if good else "warn", heading)
    text.note(" ".join([CAUTION, *report.notes]))


def result(run: Run, report: Report) -> None:
    if not run.has_rules_of(table):
        text.box("The rules have changed since these rows were made.", "warn", "Stale")
    with st.container(horizontal=True):
        with st.container(width="content"):
            downloads.table_download(
                "Download the rows",
                f"{table.info.name} synthetic",
                lambda: run.batches("rows"),
                report.rows,
                "synthetic",
            )
        st.download_button(
            "Download the report",
            lambda: render(report, table.info.name),
            "report.html",
            on_click="ignore",
            icon=":material/description:",
        )
    downloads.formula_notice(first := next(run.batches("rows", 500)))
    views = {
        "Columns": columns,
        "Pairs": pairs,
        "Tests": tests,
        "Validation": lambda _: rules.findings(report.findings),
        "Rows": lambda _: downloads.show_rows(first),
    }
    text.tabs(views, "report", report)
    running.command(run)


def generate(found: Rules | None) -> None:
    top = st.container()
    job, partial = chosen_job(found)
    running.start_button("Generate", table, job, partial, disabled=found is None)
    if run := running.latest(table, Synthesize):
        with top:
            verdict(report := run.get("report", Report))
        result(run, report)
    elif found:
        links = [str(rule) for rule in found.enabled if rule.family in ("logic", "monotonic")]
        text.lead(
            f"The rows will obey {len(found.enabled)} rules{', such as:' if links else ' about types and ranges.'}"
        )
        text.bullets(links[:8])
        rows = first_rows().included()
        if fresh := [c.name for c in rows.columns if is_made_up(c, rows.rows[c.name])]:
            text.note(f"Made up afresh, so that no real value is copied: {listed(fresh, 12)}.")
        if offers := [str(rule) for rule in found.rules if not rule.enabled and rule.family == "logic"]:
            text.note(f"Switched off under Rules, as a few real rows break them: {listed(offers, 4)}.")


st.title("Synthesize")
table = state.current_table()
text.tabs(
    {"Generate": generate, "Rules": lambda found: rules.editor(table, found) if found else None},
    "synthesize",
    current_rules(),
)
