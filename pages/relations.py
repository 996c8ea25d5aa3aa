import numpy as np
import pandas as pd
import streamlit as st

from tabstudio.relations import matrices
from tabstudio.relations.matrices import Relations
from tabstudio.ui import charts, downloads, running, state, text
from tabstudio.ui.charts import curves, grids
from tabstudio.workspace.jobs import Pretrain
from tabstudio.workspace.runs import Run

ABOUT = {
    "Dependence": "How much of the uncertainty about the column (across) goes away when the model sees the row's "
    "column (down) and nothing else. Grey is under the noise floor.",
    "Given all others": "What the row's column (down) still tells about the column (across) when all the others are "
    "seen too. A link that fades here comes from a shared cause or a redundant column. Grey is under the noise floor.",
    "Similarity": "The cosine of the column tokens that the network uses.",
    "Meaning": "The cosine of the descriptions, before any training. It knows the words and nothing of the data.",
}


def matrix(relations: Relations, name: str, checkpoint: int = -1) -> tuple[np.ndarray, np.ndarray | None]:
    if name == "Similarity":
        return matrices.cosines(np.array(relations.snapshots[checkpoint])), None
    if name == "Meaning":
        return np.array(relations.meaning), None
    values, floor = (
        (relations.dependence, relations.floor)
        if name == "Dependence"
        else (relations.given_others, relations.given_floor)
    )
    return np.array(values), np.array(values) <= floor


def draw(relations: Relations, name: str, names: list[str], key: str, checkpoint: int = -1) -> list[str] | None:
    """Returns the pair that was clicked."""
    values, greyed = matrix(relations, name, checkpoint)
    np.fill_diagonal(values, np.nan)
    places = [relations.columns.index(column) for column in names]
    grid = np.ix_(places, places)
    chart = grids.heatmap(
        values[grid],
        names,
        names,
        greyed=None if greyed is None else greyed[grid],
        # Many columns have a colour bar in place of figures, so weak links can take the whole scale.
        top=1 if greyed is None or len(names) <= 16 else max(0.1, np.nanmax(values)),
        signed=greyed is None,
        form=".2f" if greyed is None else ".0%",
    )
    clicks = charts.show(chart, f"{key} {run.id} {name} {len(names)}", "points")
    return [names[place] for place in clicks[0]] if clicks else None


def shown_columns() -> list[str]:
    order = matrices.clustered(relations)
    if len(order) > 40:
        count = st.slider("Columns shown, the most related first", 10, min(len(order), 200), 40)
        strength = (matrices.both_ways(relations) - np.eye(len(order))).max(1)
        order = [place for place in order if place in np.argsort(-strength)[:count]]
    return [relations.columns[place] for place in order]


@st.dialog("A pair of columns", width="large")
def pair_detail(first: str, second: str) -> None:
    from tabstudio.relations.pairs import open_pair

    rows = run.rows("held back")
    pair = open_pair(running.model(run), rows, first, second)
    text.lead(f"How {second} is spread for each {first}, in {len(rows):,} rows that the model never trained on.")
    top, clicks = max(pair.real.max(), pair.modelled.max()), []
    for cell, title, values, colour in zip(
        st.columns(2), ("Real rows", "The model"), (pair.real, pair.modelled), (charts.REAL, charts.SYNTHETIC)
    ):
        with cell:
            chart = grids.heatmap(
                values, pair.first_bands, pair.second_bands, colour, top=top, x=second, y=first, title=title, height=420
            )
            clicks += charts.show(chart, f"pair {title} {first} {second}", "points")
    row, column = clicks[0] if clicks else np.unravel_index(pair.counts.argmax(), pair.counts.shape)
    behind = np.flatnonzero((pair.row_bands == (row, column)).all(1))
    text.note(
        f"The {len(behind):,} rows where {first} is {pair.first_bands[row]} and {second} is "
        f"{pair.second_bands[column]}. Click a cell for others."
    )
    downloads.show_rows(rows.take(behind), height=220)


def heatmaps() -> None:
    name = st.segmented_control(
        "Matrix", list(ABOUT), default="Dependence", required=True, label_visibility="collapsed"
    )
    checkpoint, about = -1, ABOUT[name]
    if name == "Similarity":
        checkpoint = st.slider(
            "Training checkpoint, from the untrained start",
            0,
            len(relations.snapshots) - 1,
            len(relations.snapshots) - 1,
        )
        if (agreement := matrices.agreement(matrix(relations, name, checkpoint)[0], relations)) is not None:
            about += f" Its rank agreement with dependence is {agreement:.2f}."
        about += " It was trained towards this, so the agreement checks the picture and is no independent evidence."
    text.note(f"{about} Click a cell to open the pair.")
    pair = draw(relations, name, shown_columns(), "heatmap", checkpoint)
    downloads.matrix_download(relations.columns, matrix(relations, name, checkpoint)[0], name)
    # A selection outlives its dialog, so each one opens it once.
    if pair != st.session_state.get("pair") and pair:
        st.session_state["pair"] = pair
        pair_detail(*pair)
    st.session_state["pair"] = pair


def one_column() -> None:
    target = state.pick("What explains", relations.columns, "target")
    place = relations.columns.index(target)
    text.lead(f"Together, the other columns remove {relations.explained[place]:.0%} of the uncertainty about {target}.")
    for cell, name, about in zip(
        st.columns(2),
        ("Dependence", "Given all others"),
        ("Each column alone.", "What each adds to all the others. A redundant column adds nothing."),
    ):
        values, greyed = matrix(relations, name)
        assert greyed is not None
        shares = (
            pd.Series(values[:, place], relations.columns)[~greyed[:, place]].drop(target, errors="ignore").nlargest(15)
        )
        with cell:
            text.note(about if len(shares) else f"{about} None rises above the noise floor.")
            charts.show(grids.ranking(list(shares.index), shares, x="Share removed", form=".0%"), f"explains {name}")


def network() -> None:
    direct = st.toggle("Direct links only: what remains given all other columns")
    text.note("A thicker line is a stronger dependence. Columns with no clear link are left out.")
    charts.show(curves.network(relations, direct), "network")


def alerts() -> None:
    target = state.pick("Look for leaks into", relations.columns, "target")
    found = matrices.alerts(relations, target)
    for kind, sentence in found[:40]:
        text.box(sentence, "warn" if kind in ("Probable leak", "Missed") else "plain", kind)
    if not found:
        text.box("No column is determined, leaking, unexplained or missed.", "good")


def row_map() -> None:
    points, rows = run.rows("map").rows, run.rows("map rows")
    left, right = st.columns([3, 2])
    with left:
        name = state.pick("Colour by", relations.columns, "colour")
        chosen = np.array(
            [data[0] for data in charts.show(curves.row_map(points, rows, name), f"map {run.id} {name}", "lasso")], int
        )
    with right:
        text.note(
            f"{len(rows):,} rows, placed by their Unit tokens: the model's summary of each. Draw around some to see "
            "what sets them apart."
        )
        if len(chosen):
            from tabstudio.relations.units import what_sets_apart

            shares = {name: st.column_config.NumberColumn(format="percent") for name in ("chosen", "others")}
            st.dataframe(what_sets_apart(rows, chosen).head(10), hide_index=True, column_config=shares)
            number = st.selectbox("Row", points["row"].iloc[chosen].astype(int) + 1)
            if st.button("Open this row in the lab"):
                st.session_state[f"lab row {table.id}"] = int(number)
                st.switch_page("pages/permutation_lab.py")


def two_runs() -> None:
    runs = running.finished(table, Pretrain)
    if len(runs) < 2:
        text.note("Change a description or a setting and pretrain again. The two runs then stand side by side here.")
        return
    name = st.segmented_control(
        "Matrix", list(ABOUT), default="Similarity", required=True, label_visibility="collapsed"
    )
    cells, chosen = st.columns(2), list[Run]()
    for side, cell in enumerate(cells):
        chosen.append(
            runs[
                cell.selectbox(
                    "Run",
                    range(len(runs)),
                    1 - side,
                    format_func=lambda n: running.run_name(runs[n]),
                    key=f"side {side}",
                )
            ]
        )
    both = [each.get("relations", Relations) for each in chosen]
    names = [column for column in shown_columns() if all(column in side.columns for side in both)]
    for side, cell in enumerate(cells):
        with cell:
            draw(both[side], name, names, f"side {side} {chosen[side].id}")
    before = {column.name: column.description for column in chosen[0].table.columns}
    text.bullets(
        f"{c.name}: “{before[c.name]}” became “{c.description}”"
        for c in chosen[1].table.columns
        if before.get(c.name, c.description) != c.description
    )


st.title("Relations")
table = state.current_table()
run = running.pretrained(table)
relations = run.get("relations", Relations)
first, *others = matrices.sentences(relations, 4) or ["No column tells anything about another, beyond chance."]
text.lead(first)
text.bullets(others)
text.note(
    "Dependence is not causation: two columns can move together because of a third, or by the way the rows were chosen."
)
text.tabs(
    {
        "Heatmaps": heatmaps,
        "One column": one_column,
        "Network": network,
        "Alerts": alerts,
        "Map of rows": row_map,
        "Two runs": two_runs,
    },
    "relations",
)
