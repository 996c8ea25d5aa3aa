"""Change one row's evidence, and see what the model makes of it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from tabstudio.table.table import Table
from tabstudio.ui import charts, downloads, layout, models, state, text
from tabstudio.ui.charts import curves, grids

st.title("Permutation lab")
table = state.current_table()
run = models.pretrained(table)
model = models.load(run)

# These load torch, which can wait until there is a model.
from tabstudio.relations import probes, units  # noqa: E402
from tabstudio.relations.lab import TOLERANCE, DescribedCell, Experiment, Lab  # noqa: E402

EXPERIMENTS = ("Reorder pairs", "Swap values", "Swap descriptions", "Hide", "Mark missing", "Change value", "Reword")


@dataclass(frozen=True)
class Subject:
    """The row to experiment on, and the column to predict."""

    number: int  # counted from 1
    row: Table
    target: str


@st.cache_data(max_entries=8, show_spinner=False)
def real_row(run_id: str, number: int) -> Table:
    """As the model saw it. Here and below, `run_id` is for the cache."""
    return run.table.rows(number - 1, 1)


@st.cache_data(max_entries=4, show_spinner="Running the passes")
def sample_units(run_id: str) -> np.ndarray:
    """The Unit tokens of the rows on the map."""
    return units.unit_tokens(model, run.result.mapped_rows.table())


@st.cache_data(max_entries=8, show_spinner="Running the passes")
def shuffle_importance(run_id: str, target: str) -> pd.DataFrame:
    """On the rows that never trained the model."""
    return probes.importance(model, run.result.held_back.table(), target)


@st.cache_data(max_entries=4, show_spinner="Running the passes")
def audit_changes(run_id: str) -> pd.DataFrame:
    """Of the rows on the map."""
    return probes.audit(model, run.result.mapped_rows.table())


def chosen_value(lab: Lab, place: int, key: str) -> str | None:
    """A label is picked, and a number or a time is typed."""
    labels, value = lab.labels(place), lab.cells[place].value
    text.note(lab.names[place])
    how: dict[str, Any] = {"key": f"value {key} {lab.names[place]}", "label_visibility": "collapsed"}
    if labels is None:
        return st.text_input("Value", value or "", **how).strip() or None
    return st.selectbox("Value", labels, labels.index(value) if value in labels else None, **how)


@st.cache_data(max_entries=8, show_spinner=False)
def most_telling(run_id: str, number: int, target: str) -> str:
    """The cell that moves the prediction most, as the one to start with."""
    return probes.strongest_influences(model, real_row(run_id, number), target).changes.index[0]


def on_several_cells(lab: Lab, subject: Subject, name: str) -> Experiment:
    """Hide them, mark them as missing, or give each a new value."""
    first = most_telling(run.id, subject.number, subject.target)
    chosen = st.multiselect("Cells", lab.names, [first], key=f"cells {run.id} {subject.target}")
    places = [lab.names.index(column) for column in chosen]
    if name == "Hide":
        return lab.hide(*places)
    values: dict[int, str | None] = dict.fromkeys(places)
    if name == "Change value":
        for place, cell in zip(places, layout.grid(len(places), 4)):
            with cell:
                values[place] = chosen_value(lab, place, f"{run.id} {subject.number}")
    return lab.set_values(values)


def chosen_experiment(lab: Lab, subject: Subject) -> Experiment:
    """Ask which, and with which cells."""
    name = st.segmented_control(
        "Experiment", EXPERIMENTS, default=EXPERIMENTS[0], required=True, label_visibility="collapsed"
    )
    if name == "Reorder pairs":
        st.button("Shuffle again", icon=":material/shuffle:", on_click=state.raise_count, args=("shuffles",))
        return lab.reorder(state.count("shuffles"))
    if name in ("Hide", "Mark missing", "Change value"):
        return on_several_cells(lab, subject, name)
    left, right = st.columns(2)
    first = lab.names.index(left.selectbox("Cell", lab.names))
    key = f"{run.id} {subject.number} {lab.names[first]}"
    with right:
        if name in ("Swap values", "Swap descriptions"):
            unlike = [place for place, cell in enumerate(lab.cells) if cell.value != lab.cells[0].value]
            second = lab.names.index(st.selectbox("With", lab.names, max(unlike, default=0)))
            swap = lab.swap_values if name == "Swap values" else lab.swap_descriptions
            return swap(first, second)
        description = st.text_input("Description", lab.cells[first].description, key=f"reword {key}")
        with st.spinner("Loading the sentence encoder"):
            return lab.reword(first, description)


def tile(cell: DescribedCell, is_changed: bool) -> text.Tile:
    """A pair, as the model is given it."""
    value = cell.value or "(missing)"
    return text.Tile(cell.description, "(hidden)" if cell.hidden else value, is_changed)


@st.fragment
@text.errors_as_messages()
def experiments(subject: Subject) -> None:
    """The verdict, the changed row, and the prediction and the Unit token before and after."""
    lab = Lab(model, subject.row, subject.target)
    cells, outcome = chosen_experiment(lab, subject)
    shift = lab.shift(outcome)
    text.box(f"{shift.sentence} {outcome.why}", "good" if outcome.verdict == "SAME" else "warn", outcome.verdict)
    text.tiles(tile(cell, cell not in lab.cells) for cell in cells)
    if shift.estimates:
        colours = (charts.GREY, charts.SYNTHETIC)
        spans = {
            name: (each.numbers, each.words, colour) for (name, each), colour in zip(shift.estimates.items(), colours)
        }
        charts.show(grids.intervals(spans, x=f"Expected {subject.target}, and its 90% interval"), "interval")
    left, right = st.columns(2)
    with left:
        chances = lab.band_chances(outcome)
        series = {"Before": (chances["before"], charts.GREY), "After": (chances["after"], charts.SYNTHETIC)}
        chart = grids.paired_bars(list(chances.index), series, x=f"Predicted {subject.target}", y="Chance")
        charts.show(chart, "prediction")
    with right:
        tokens = {"Before": (outcome.before.unit, charts.GREY), "After": (outcome.after.unit, charts.SYNTHETIC)}
        charts.show(curves.unit_tokens(tokens), "unit")
        text.note(
            f"The Unit token is the model's summary of the row. It moved by {outcome.unit_change:.2g} of its length, "
            f"and up to {TOLERANCE:g} counts as the same."
        )


def influence(subject: Subject) -> None:
    """Of each cell of the row on its prediction."""
    measure, changes = probes.strongest_influences(model, subject.row, subject.target)
    text.note(f"How much each cell of this row adds to the {measure}, as against hiding that cell.")
    cells = subject.row.text_rows().iloc[0].fillna("(missing)")
    names = [f"{name} = {cells[name]}" for name in changes.index]
    charts.show(grids.ranking(names, changes, x=f"Change in the {measure}"), "influence")


def neighbours(subject: Subject) -> None:
    """The rows that the model finds most alike."""
    rows = run.result.mapped_rows.table()
    nearest = units.neighbours(sample_units(run.id), units.unit_tokens(model, subject.row)[0], 10)
    text.note(f"This row, then the ten with the nearest Unit tokens among a sample of {len(rows):,}.")
    downloads.show_rows(subject.row)
    downloads.show_rows(rows.take(nearest))


def importance(subject: Subject) -> None:
    """Of each column for the target, over many rows."""
    found = shuffle_importance(run.id, subject.target).head(30)
    text.note(
        f"How much worse the model predicts {subject.target} on held-out rows when one column is shuffled. Bars show "
        "two standard errors."
    )
    charts.show(grids.ranking(list(found.index), found["rise"], 2 * found["error"], "Rise in log loss"), "importance")


def audit(subject: Subject) -> None:
    """The experiments on many rows, beside a control."""
    changes = audit_changes(run.id)
    text.bullets(
        f"{count.experiment}: CHANGED in {count.changed:,} of {count.passes:,} passes."
        for count in probes.audit_counts(changes)
    )
    text.note(
        "The control gives each slot a position, as an ordinary Transformer does. That it changes shows that the "
        "audit can fail."
    )
    charts.show(curves.audit(changes, TOLERANCE), "audit")


def chosen_subject() -> Subject:
    """The Relations page can set the row."""
    left, right = st.columns(2)
    number = left.number_input("Row", 1, run.table.size, key=f"lab row {table.id}", persist_state="session")
    with right:
        target = state.pick("Column to predict", model.names, "target")
    return Subject(number, real_row(run.id, number), target)


text.lead(
    "The model should care which value belongs to which description, and not about their order. Test that on a row."
)
views = {
    "Experiments": experiments,
    "Influence": influence,
    "Neighbours": neighbours,
    "Importance": importance,
    "Batch audit": audit,
}
layout.tabs(views, "lab", chosen_subject())
