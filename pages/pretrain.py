from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from tabstudio.model import masks
from tabstudio.model.settings import Pretraining
from tabstudio.relations.matrices import Relations, agreement
from tabstudio.ui import bases, charts, forms, running, state, text
from tabstudio.ui.charts import curves, grids
from tabstudio.wording import duration
from tabstudio.workspace.jobs import Pretrain
from tabstudio.workspace.runs import Run

GROUPS = {
    "Training": ("size", "epochs", "minutes", "max_rows", "device", "seed"),
    "Masks": ("mask_rate", "sampling_share", *(f"{name}_masks" for name in masks.STRATEGIES)),
    "Network": ("fuse", "head", "readout", "unit", "attention_bias", "residual"),
}


@st.cache_resource(show_spinner="Looking for a GPU")
def device_words(wish: str) -> tuple[str, str | None]:
    from tabstudio import device

    return device.describe(device.choose(wish)), device.advice()


def mask_sample(settings: Pretraining) -> None:
    hardness = np.tile(np.log1p([p.distinct + 1 for p in table.info.profiles if p.name in names]), (40, 1))
    mask, strategies = masks.draw_masks(settings, hardness, 0.5, np.random.default_rng(settings.seed))
    firsts = [name if n == 0 or name != strategies[n - 1] else "" for n, name in enumerate(strategies)]
    chart = grids.heatmap(mask[:, :40] * 1.0, list(strategies), names[:40], height=380)
    chart.data = chart.data[:1]  # without the markers that take clicks
    text.note(f"40 rows{' and 40 columns' * (len(names) > 40)}, halfway through training. Coloured cells are hidden.")
    charts.show(chart.update_traces(showscale=False).update_yaxes(ticktext=firsts), "mask")


def settings_form(start: Pretraining, base: str | None) -> Pretraining:
    chosen: dict[str, Any] = {"encoder": start.encoder, "start": base}
    key = f"pretrain {table.id}"
    tabs = st.expander("Settings", icon=":material/tune:").tabs([*GROUPS, "Loss"])
    for tab, only in zip(tabs, [*GROUPS.values(), None]):
        with tab:
            chosen |= forms.values(start, key, only, skip=list(chosen))
    if not base:
        chosen["epochs"] = chosen["epochs"] or None  # only a base can do without training
    settings = Pretraining(**chosen)
    with tabs[1]:
        mask_sample(settings)
    return settings


def without_encoder(run: Run, job: Pretrain) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        folder = st.text_input("A folder that holds a sentence encoder").strip() if state.may_use_paths() else ""
        chosen = state.model_name(folder) if st.button("Use this folder", disabled=not folder) else None
        chosen = "none" if st.button("Train on learned embeddings alone", type="primary") else chosen
    if chosen:
        run.remove()
        job = Pretrain(replace(job.settings, encoder=chosen))
        state.workspace().start(job, table.use_encoder(chosen), cluster=state.cluster())
        st.rerun()


def comparison(runs: list[Run]) -> None:
    histories = {running.run_name(run): run.get("history", list[dict[str, float]]) for run in runs[:8]}
    lines = []
    for run, (name, history) in zip(runs, histories.items()):
        relations = run.get("relations", Relations)
        best, similar = (
            min(point["validation"] for point in history),
            agreement(np.array(relations.similarity), relations),
        )
        lines.append((name, best, np.mean(relations.explained), similar, duration(run.saved_state().seconds)))
    st.dataframe(
        pd.DataFrame(
            lines, columns=["Run", "Validation loss", "Mean share explained", "Similarity's agreement", "Time"]
        ),
        hide_index=True,
    )
    charts.show(curves.compared(histories, "validation", "Validation loss"), "compared")
    text.note("Losses compare only between runs with the same columns, number head and Unit. The shares always do.")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        run = runs[st.selectbox("Run", range(len(runs)), format_func=lambda n: running.run_name(runs[n]))]
        st.button("Remove this run", on_click=run.remove)


st.title("Pretrain")
table = state.current_table()
names = [column.name for column in state.learnable(table)]
if len(names) < 2:
    text.lead("Pretraining needs at least two columns of numbers, labels or dates that vary.")
    st.page_link("pages/columns.py", label="Check the kinds", icon=":material/arrow_forward:")
    st.stop()
top = st.container()
last = running.last_job(table, Pretrain)
form, other_tables = st.container(), st.expander("Start from other tables", icon=":material/stacks:")
with other_tables:
    base = bases.picker(table, running.pretraining(table))
with form:
    settings = settings_form(running.pretraining(table), base)
with top:
    answer = st.container()
    with st.container(horizontal=True, vertical_alignment="center"):
        running.start_button(
            "Pretrain again" if running.finished(table, Pretrain) else "Pretrain", table, Pretrain(settings)
        )
        device_note = st.empty()
    if len(names) <= masks.FEW_COLUMNS:
        text.note(f"With only {len(names)} columns, each has little to learn from, so pretraining gains little.")
    run = running.latest(table, Pretrain, lambda now: charts.show(curves.learning(now.curve), "live"))
    if last and (newest := state.workspace().runs(table.id, Pretrain)[0]).state().fault == "EncoderUnavailable":
        without_encoder(newest, last)
    if run:
        history, relations = run.get("history", list[dict[str, float]]), run.get("relations", Relations)
        with answer:
            text.lead(
                f"The model explains {np.mean(relations.explained):.0%} of a column's uncertainty on average, on "
                "rows it "
                "never trained on. A constant guess explains none. Training took "
                f"{duration(run.saved_state().seconds)}."
            )
        left, right = st.columns(2)
        with left:
            if len(history) > 1:
                charts.show(curves.learning(history), "learning")
            else:
                text.note("Nothing was trained on this table: the answers are the base's own.")
            if len(history) > 1 and "correlations" in history[0]:
                chart = curves.compared({"": history}, "correlations", "Sampled and real correlations agree")
                charts.show(
                    chart.update_layout(height=240).update_yaxes(tickformat=".0%", title_font_size=11), "correlations"
                )
        with right:
            best = pd.Series(relations.explained, relations.columns).nlargest(20)
            charts.show(
                grids.ranking(list(best.index), best, x="Share explained by the other columns", form=".0%"), "explained"
            )
        st.page_link(
            "pages/relations.py", label="Next: see which columns explain which", icon=":material/arrow_forward:"
        )
    else:
        with answer:
            text.lead(
                f"The model learns the table by filling in hidden cells of its {len(names)} columns. That takes a "
                "few minutes."
            )
if run:
    with st.expander("Compare runs", icon=":material/compare_arrows:"):
        comparison(running.finished(table, Pretrain))
    running.command(run)
with device_note.container():
    device, advice = device_words(settings.device)
    text.note(f"Device: {device}. {advice or ''}")
