from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import streamlit as st

from tabstudio.table.bins import LabelBins, band_names, coarse_classes
from tabstudio.table.table import Table
from tabstudio.ui import charts, downloads, running, state, text
from tabstudio.ui.charts import curves, grids

if TYPE_CHECKING:
    from tabstudio.relations.lab import Cards, Outcome

st.title("Permutation lab")
table = state.current_table()
run = running.pretrained(table)
model = running.model(run)

from tabstudio.relations import probes, units  # noqa: E402  (these load torch, which can wait until there is a model)
from tabstudio.relations.dependence import coarse_chances  # noqa: E402
from tabstudio.relations.lab import TOLERANCE, Lab  # noqa: E402

EXPERIMENTS = ("Reorder pairs", "Swap values", "Swap descriptions", "Hide", "Mark missing", "Change value", "Reword")


def chosen_experiment(lab: Lab) -> tuple["Cards", "Outcome"]:
    name = st.segmented_control(
        "Experiment", EXPERIMENTS, default=EXPERIMENTS[0], required=True, label_visibility="collapsed"
    )
    names = [model.names[card.column] for card in lab.cards]
    if name == "Reorder pairs":
        st.session_state["shuffles"] = st.session_state.get("shuffles", 0) + st.button(
            "Shuffle again", icon=":material/shuffle:"
        )
        return lab.reorder(st.session_state["shuffles"])
    left, right = st.columns(2)
    first = names.index(left.selectbox("Cell", names))
    card, key = lab.cards[first], f"{run.id} {number} {names[first]}"
    if name.startswith("Swap"):
        unlike = max((n for n, other in enumerate(lab.cards) if other.value != lab.cards[0].value), default=0)
        second = names.index(right.selectbox("With", names, unlike))
        return (lab.swap_values if name == "Swap values" else lab.swap_descriptions)(first, second)
    if name == "Reword":
        with st.spinner("Loading the sentence encoder"):
            return lab.reword(first, right.text_input("Description", card.description, key=f"reword {key}"))
    if name == "Change value":
        if isinstance(bins := model.coders[card.column].bins, LabelBins):
            index = bins.labels.index(card.value) if card.value in bins.labels else None
            return lab.set_value(first, right.selectbox("Value", bins.labels, index, key=f"value {key}"))
        return lab.set_value(first, right.text_input("Value", card.value or "", key=f"value {key}").strip() or None)
    return lab.hide(first) if name == "Hide" else lab.set_value(first, None)


@st.fragment
@text.errors_as_messages()
def experiments() -> None:
    lab = Lab(model, row, target)
    cards, outcome = chosen_experiment(lab)
    text.box(
        f"The Unit token, the model's summary of the row, moved by {outcome.unit_change:.2g} of its length, and the "
        f"prediction by {outcome.target_change:.2g}. The tolerance is {TOLERANCE:g}. {outcome.why}",
        "good" if outcome.verdict == "SAME" else "warn",
        outcome.verdict,
    )
    text.cards((c.description, "(hidden)" if c.hidden else c.value or "(missing)", c not in lab.cards) for c in cards)
    coder, sides = (
        model.coders[lab.target],
        {"Before": (outcome.before, charts.GREY), "After": (outcome.after, charts.SYNTHETIC)},
    )
    groups = coarse_classes(coder.bins, 10, 12)
    bands = band_names(coder.bins, groups, coder.column)[: None if coder.bins.blanks else -1]
    left, right = st.columns(2)
    with left:
        chances = {
            name: (coarse_chances(seen.answer, groups)[0, : len(bands)], colour)
            for name, (seen, colour) in sides.items()
        }
        charts.show(grids.paired_bars(bands, chances, x=f"Predicted {target}", y="Chance"), "prediction")
    with right:
        charts.show(curves.unit_tokens({name: (seen.unit, colour) for name, (seen, colour) in sides.items()}), "unit")


def influence() -> None:
    measure, changes = probes.influence(model, row, target)
    changes = changes.iloc[np.argsort(-changes.abs())[:25]]
    text.note(f"How much each cell of this row adds to the {measure}, as against hiding that cell.")
    charts.show(
        grids.ranking(
            [f"{name} = {row.rows[name].iloc[0]}" for name in changes.index], changes, x=f"Change in the {measure}"
        ),
        "influence",
    )


@st.cache_data(max_entries=8, show_spinner="Running the passes")
def probed(run_id: str, what: str, target: str) -> pd.DataFrame:
    rows = run.rows("held back")
    if what == "units":
        return pd.DataFrame(units.unit_tokens(model, run.rows("map rows")))
    return probes.audit(model, run.rows("map rows")) if what == "audit" else probes.importance(model, rows, target)


@st.cache_data(max_entries=8, show_spinner=False)
def real_row(run_id: str, number: int) -> Table:
    with run.table.source() as source:
        return source.slice(number - 1, 1)


def neighbours() -> None:
    rows = run.rows("map rows")
    nearest = units.neighbours(probed(run.id, "units", "").to_numpy(), units.unit_tokens(model, row)[0], 10)
    text.note(f"This row, then the ten with the nearest Unit tokens among a sample of {len(rows):,}.")
    downloads.show_rows(row)
    downloads.show_rows(rows.take(nearest))


def importance() -> None:
    found = probed(run.id, "importance", target).head(30)
    text.note(
        f"How much worse the model predicts {target} on held-out rows when one column is shuffled. Bars show two "
        "standard errors."
    )
    charts.show(grids.ranking(list(found.index), found["rise"], 2 * found["error"], "Rise in log loss"), "importance")


def audit() -> None:
    changes = probed(run.id, "audit", "")
    shares = (changes["change"] > TOLERANCE).groupby(changes["experiment"], sort=False).agg(["sum", "size"])
    text.bullets(f"{name}: CHANGED in {changed:,} of {size:,} passes." for name, changed, size in shares.itertuples())
    text.note(
        "The control gives each slot a position, as an ordinary Transformer does. That it changes shows that the "
        "audit can fail."
    )
    charts.show(curves.audit(changes, TOLERANCE), "audit")


text.lead(
    "The model should care which value belongs to which description, and not about their order. Test that on a row."
)
left, right = st.columns(2)
number = left.number_input("Row", 1, run.table.info.schema.size, key=f"lab row {table.id}", persist_state="session")
with right:
    target = state.pick("Column to predict", model.names, "target")
row = real_row(run.id, number)
text.tabs(
    {
        "Experiments": experiments,
        "Influence": influence,
        "Neighbours": neighbours,
        "Importance": importance,
        "Batch audit": audit,
    },
    "lab",
)
