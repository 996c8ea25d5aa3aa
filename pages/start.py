import streamlit as st

from tabstudio.features.findings import Findings
from tabstudio.model.scoring import Comparison
from tabstudio.relations.matrices import Relations, sentences
from tabstudio.report.figures import Report
from tabstudio.ui import loading, running, state, text
from tabstudio.workspace.jobs import Evaluate, Job, Pretrain, SearchFeatures, Synthesize
from tabstudio.workspace.runs import Run

st.title("Start")
if (table := state.table_or_none()) is None:
    text.lead(
        "Load a table to see which columns explain which, predict and fill cells, find useful features, and export "
        "synthetic rows that obey its rules. Everything stays on this computer."
    )
    loading.sources()
    loading.pending()
    st.page_link("pages/invent.py", label="No data yet? Invent a table", icon=":material/lightbulb:")
    st.stop()


def result(run: Run) -> str:
    if isinstance(run.order.job, Pretrain):
        return next(iter(sentences(run.get("relations", Relations), 1)), "No column explains another.")
    if isinstance(run.order.job, Synthesize):
        report = run.get("report", Report)
        return f"{report.rows:,} rows. " + ". ".join(heading for _, heading, _ in report.verdict) + "."
    return (
        run.get("comparison", Comparison) if isinstance(run.order.job, Evaluate) else run.get("findings", Findings)
    ).verdict


def standing(kind: type[Job], offer: str) -> tuple[bool, str]:
    assert table
    runs = state.workspace().runs(table.id, kind)
    if runs and (now := runs[0].state()).status != "done":
        return False, f"{runs[0].order.job.title}: {now.status}, at {now.done:.0%}."
    if run := next(iter(running.finished(table, kind)), None):
        return not run.is_stale(table), "Stale, as the columns have changed. " * run.is_stale(table) + result(run)
    return False, offer


described = sum(bool(column.description) for column in table.columns)
modelled = standing(Pretrain, "Train one model that can predict every column from the others.")
steps = [
    (
        "columns",
        "Describe the columns",
        bool(described),
        f"{described} of {len(table.columns)} have a description. Check the kinds too.",
    ),
    ("relations" if modelled[0] else "pretrain", "See what explains what" if modelled[0] else "Pretrain", *modelled),
    ("predict", "Predict and fill", *standing(Evaluate, "Predict a column, fill blanks, and find surprising cells.")),
    ("features", "Find features", *standing(SearchFeatures, "Search for new columns that help a prediction.")),
    ("synthesize", "Synthesize", *standing(Synthesize, "Export made-up rows that obey the table's rules.")),
]
text.lead(f"{table.info.name} has {table.info.schema.size:,} rows and {len(table.columns)} columns.")
next_page = next((page for page, _, is_done, _ in steps[modelled[0] :] if not is_done), None)
for page, title, is_done, sentence in steps:
    button, words = st.container(border=True).columns([1, 3], vertical_alignment="center")
    icon = ":material/check_circle:" if is_done else ":material/arrow_forward:"
    if button.button(title, icon=icon, type="primary" if page == next_page else "secondary", width="stretch"):
        st.switch_page(f"pages/{page}.py")
    words.text(sentence)
