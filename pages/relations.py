"""Which columns explain which."""

import numpy as np
import streamlit as st

from tabstudio.relations import matrices
from tabstudio.relations.matrices import MatrixName, Relations
from tabstudio.report.relations_page import REAL_VALUES, render_relations
from tabstudio.ui import charts, downloads, layout, models, state, text
from tabstudio.ui.charts import curves, grids
from tabstudio.ui.models import ModelRun

ABOUT: dict[MatrixName, str] = {
    "Dependence": "How much of the uncertainty about the column (across) goes away when the model sees the row's "
    "column (down) and nothing else. Grey is under the noise floor.",
    "Given all others": "What the row's column (down) still tells about the column (across) when all the others are "
    "seen too. A link that fades here comes from a shared cause or a redundant column. Grey is under the noise floor.",
    "Similarity": "The cosine of the column tokens that the network uses.",
    "Meaning": "The cosine of the descriptions, before any training. It knows the words and nothing of the data.",
}
COLUMNS_SHOWN, MOST_COLUMNS_SHOWN = 40, 200
MOST_ALERTS = 40
REPORT = "relations-report.html"


def pick_matrix(default: MatrixName) -> MatrixName:
    """One of ABOUT."""
    return st.segmented_control("Matrix", list(ABOUT), default=default, required=True, label_visibility="collapsed")


def shown_columns(relations: Relations) -> list[str]:
    """All, or of a wide table as many as the analyst asks for."""
    count = len(relations.columns)
    if count > COLUMNS_SHOWN:
        count = st.slider("Columns shown, the most related first", 10, min(count, MOST_COLUMNS_SHOWN), COLUMNS_SHOWN)
    return matrices.most_related(relations, count)


@st.dialog("A pair of columns", width="large")
def pair_detail(run: ModelRun, first: str, second: str) -> None:
    """The real rows beside the model, and the rows behind one cell."""
    from tabstudio.relations.pairs import open_pair

    rows = run.result.held_back.table()
    pair = open_pair(models.load(run), rows, first, second)
    text.lead(f"How {second} is spread for each {first}, in {len(rows):,} rows that the model never trained on.")
    sides = {"Real rows": (pair.real, charts.REAL), "The model": (pair.modelled, charts.SYNTHETIC)}
    top = max(pair.real.max(), pair.modelled.max())
    clicks = []
    for cell, (title, (shares, colour)) in zip(st.columns(2), sides.items()):
        chart = grids.heatmap(
            shares, pair.first_bands, pair.second_bands, colour, top=top, x=second, y=first, title=title, height=420
        )
        with cell:
            clicks.append(charts.click(chart, f"pair {title} {first} {second}"))
    down, across = next(filter(None, clicks), pair.fullest_cell())
    behind = rows.take(pair.rows_in(down, across))
    text.note(
        f"The {len(behind):,} rows where {first} is {pair.first_bands[down]} and {second} is "
        f"{pair.second_bands[across]}. Click a cell for others."
    )
    downloads.show_rows(behind, height=220)


def about_similarity(relations: Relations, snapshot: int) -> str:
    """What the picture is, and how far to trust it."""
    agreement = matrices.agreement(matrices.matrix(relations, "Similarity", snapshot=snapshot).values, relations)
    sentences = [ABOUT["Similarity"]]
    if agreement is not None:
        sentences.append(f"Its rank agreement with dependence is {agreement:.2f}.")
    sentences.append("It was trained towards this, so the agreement checks the picture and is no independent evidence.")
    return " ".join(sentences)


def heatmaps(run: ModelRun, relations: Relations) -> None:
    """One matrix, whose cells open their pairs."""
    name = pick_matrix("Dependence")
    snapshot, about = len(relations.snapshots) - 1, ABOUT[name]
    if name == "Similarity":
        snapshot = st.slider("Training checkpoint, from the untrained start", 0, snapshot, snapshot)
        about = about_similarity(relations, snapshot)
    text.note(f"{about} Click a cell to open the pair.")
    matrix, names = matrices.matrix(relations, name, snapshot=snapshot), shown_columns(relations)
    clicked = charts.click(grids.column_matrix(matrix.select(names)), f"heatmap {run.id} {name} {len(names)}")
    downloads.rows_download("Download the matrix", matrix.as_table, name)
    if clicked:
        pair_detail(run, *(names[place] for place in clicked))


def one_column(run: ModelRun, relations: Relations) -> None:
    """What explains a column, alone and given all the others."""
    target = state.pick("What explains", relations.columns, "target")
    share = matrices.share_explained(relations, target)
    text.lead(f"Together, the other columns remove {share:.0%} of the uncertainty about {target}.")
    sides = {False: "Each column alone.", True: "What each adds to all the others. A redundant column adds nothing."}
    for cell, (given_others, about) in zip(st.columns(2), sides.items()):
        shares = matrices.what_explains(relations, target, given_others)
        chart = grids.ranking(list(shares.index), shares, x="Share removed", form=".0%")
        with cell:
            text.note(about if len(shares) else f"{about} None rises above the noise floor.")
            charts.show(chart, f"explains {given_others}")


def network(run: ModelRun, relations: Relations) -> None:
    """The strong links as a graph."""
    is_direct = st.toggle("Direct links only: what remains given all other columns")
    text.note("A thicker line is a stronger dependence. Columns with no clear link are left out.")
    charts.show(curves.network(relations, is_direct), "network")


def alerts(run: ModelRun, relations: Relations) -> None:
    """What the analyst should look at."""
    found = matrices.alerts(relations, state.pick("Look for leaks into", relations.columns, "target"))
    for alert in found[:MOST_ALERTS]:
        kind, sentence = alert
        text.box(sentence, "warn" if kind in ("Probable leak", "Missed") else "plain", kind)
    if not found:
        text.box("No column is determined, leaking, unexplained or missed.", "good")


def row_map(run: ModelRun, relations: Relations) -> None:
    """Rows as points, and what sets some apart."""
    points, rows = run.result.map.table().rows, run.result.mapped_rows.table()
    left, right = st.columns([3, 2])
    with left:
        name = state.pick("Colour by", relations.columns, "colour")
        chosen = charts.lasso(curves.row_map(points, rows, name), f"map {run.id} {name}")
    with right:
        text.note(
            f"{len(rows):,} rows, placed by their Unit tokens: the model's summary of each. Draw around some to see "
            "what sets them apart."
        )
        if not len(chosen):
            return
        from tabstudio.relations.units import what_sets_apart

        shares = {name: st.column_config.NumberColumn(format="percent") for name in ("chosen", "others")}
        st.dataframe(what_sets_apart(rows, chosen).head(10), hide_index=True, column_config=shares)
        number = st.selectbox("Row", np.asarray(points["row"], int)[chosen] + 1)
        if st.button("Open this row in the lab"):
            st.session_state[f"lab row {run.table.id}"] = int(number)
            st.switch_page("pages/permutation_lab.py")


def two_runs(run: ModelRun, relations: Relations) -> None:
    """One matrix of two models, and the descriptions that differ between them."""
    runs = models.finished(run.table)
    if len(runs) < 2:
        text.note("Change a description or a setting and pretrain again. The two runs then stand side by side here.")
        return
    name = pick_matrix("Similarity")
    cells, chosen = st.columns(2), []
    for side, cell in enumerate(cells):
        with cell:
            chosen.append(models.pick_run(runs, 1 - side, f"side {side}"))
    both = [each.result.relations for each in chosen]
    names = [column for column in shown_columns(relations) if all(column in each.columns for each in both)]
    for side, cell in enumerate(cells):
        with cell:
            charts.show(grids.column_matrix(matrices.matrix(both[side], name, names)), f"side {side} matrix")
    before = {column.name: column.description for column in chosen[0].table.columns}
    text.bullets(
        f"{column.name}: “{before[column.name]}” became “{column.description}”"
        for column in chosen[1].table.columns
        if before.get(column.name, column.description) != column.description
    )


def show(run: ModelRun) -> None:
    """The strongest links in words, and the tabs."""
    relations = run.result.relations
    first, *others = matrices.sentences(relations, 4) or ["No column tells anything about another, beyond chance."]
    text.lead(first)
    text.bullets(others)
    text.note(f"{relations.method} {matrices.CAUTION}")
    with st.container(horizontal=True, vertical_alignment="center"):
        downloads.file_download("Download the report", lambda: render_relations(relations, run.table.name), REPORT)
        text.note(REAL_VALUES)
    views = {
        "Heatmaps": heatmaps,
        "One column": one_column,
        "Network": network,
        "Alerts": alerts,
        "Map of rows": row_map,
        "Two runs": two_runs,
    }
    layout.tabs(views, "relations", run, relations)


st.title("Relations")
show(models.pretrained(state.current_table()))
