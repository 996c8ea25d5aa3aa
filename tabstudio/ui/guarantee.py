"""Differential privacy on a page: its choices, what they would cost, and where a fit's budget went."""

import io
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st

from tabstudio.errors import InputError
from tabstudio.privacy.differential.guarantee import HIGHEST_EPSILON, LOWEST_EPSILON, PUBLIC, Guarantee
from tabstudio.privacy.differential.spending import Spending
from tabstudio.privacy.outlook import Outlook
from tabstudio.report.figures import OUTSIDE, Report
from tabstudio.report.page import render
from tabstudio.rules.ruleset import Rules
from tabstudio.storage import formats
from tabstudio.synthesis.private.allocation import forecast
from tabstudio.synthesis.private.declarations import Declarations
from tabstudio.synthesis.settings import NONE, Fitting
from tabstudio.tasks.synthesizing import Synthesize
from tabstudio.ui import charts, downloads, forms, layout, privacy, report, text
from tabstudio.ui.charts import grids
from tabstudio.wording import counted
from tabstudio.workspace.runs import Run
from tabstudio.workspace.stored_table import StoredTable

ABOUT_THE_COMMAND = (
    "Whoever has the fit can draw more rows at no cost, with: tabstudio synth fit --out rows.csv. The command below "
    "makes a new fit instead, which spends epsilon again and is not in this page's total."
)
_AUTOMATIC = ""
_COUNTED = "Drawn from noisy counts. Only labels and exact values that many rows hold are kept."
_HAPPENS = {
    "plain": _COUNTED,
    "location": _COUNTED,
    "key": "A new value in each row, of a shape that many real ones have.",
    "personal": "Made up anew in each row.",
    "text": "Filler words.",
}


def spending(table: StoredTable) -> Spending:
    """Of all its fits, also those of earlier copies and of runs that were removed."""
    return Spending(table.folder / formats.SPENT.file_name)


def choose(table: StoredTable, start: Fitting, key: str) -> Fitting:
    """Epsilon, and whom it protects."""
    left, right = st.columns([1, 3])
    about = "1 is a usual choice. Lower is safer, and less realistic. Flag: `--epsilon`"
    epsilon = left.number_input(
        "Epsilon",
        LOWEST_EPSILON,
        HIGHEST_EPSILON,
        start.epsilon or 1.0,
        0.5,
        key=f"{key} epsilon",
        help=about,
        persist_state="session",
    )
    words = {_AUTOMATIC: "Automatic: the holder of the table's key, or else each row", NONE: "Each row"}
    words |= {column.name: f"All rows of each {column.name}" for column in table.columns if not column.type.time_scale}
    choices = list(words)
    entity = right.selectbox(
        "Protect",
        choices,
        choices.index(start.entity) if start.entity in words else 0,
        format_func=words.__getitem__,
        key=f"{key} entity",
        help="Flag: `--entity`",
        persist_state="session",
    )
    return replace(start, epsilon=epsilon, entity=entity or None)


def further_choices(fitting: Fitting, key: str) -> Fitting:
    """Those that seldom need changing."""
    left, right = st.columns(2)
    deltas = sorted({fitting.budget[1], *(float(f"1e-{power}") for power in range(4, 11))}, reverse=True)
    about = "The chance that the bound fails. Keep it well below 1 over the number of rows. Flag: `--delta`"
    delta = left.selectbox(
        "Delta", deltas, deltas.index(fitting.budget[1]), "{:g}".format, f"{key} delta", about, persist_state="session"
    )
    with right:
        return forms.settings(replace(fitting, delta=delta), key, only=["entity_rows"], across=1)


def ahead(table: StoredTable, task: Synthesize, rules: Rules | None) -> bool:
    """What Generate would promise, lose and spend. Returns whether the choices can serve."""
    guesses = privacy.guesses(table)
    columns = [replace(column, role=guesses[column.name].role) for column in table.columns]
    try:
        declared = Declarations.of(columns, task.fitting, rules)
    except InputError as error:
        text.box(str(error), "bad")
        return False
    subjects = table.size
    if declared.entity:
        keys = next(profile for profile in table.info.profiles if profile.name == declared.entity.name)
        subjects = keys.distinct + keys.blanks
    expected = forecast(declared, table.size, subjects)
    text.box(f"{expected.promise} {expected.cost}", heading="The promise, and its cost in realism")
    for warning in filter(None, [expected.too_small, expected.weakness]):
        text.box(warning, "warn")
    text.note(f"Found rules and histories are not used. {PUBLIC}")
    can_serve = _has_public_rules(declared, table)
    text.lead(_spending_words(spending(table), task))
    return can_serve


def _has_public_rules(declared: Declarations, table: StoredTable) -> bool:
    """The analyst has to say so, as a found rule that is saved under Rules becomes theirs with its real values."""
    if not declared.caution:
        return True
    own = declared.rules
    text.box(declared.caution, "warn", f"{counted(len(own), 'rule')} of your own")
    text.bullets(own)
    return st.checkbox(
        "These rules are public: I know them without looking at the rows",
        key=f"public rules {table.id} {hash(tuple(map(repr, own)))}",
        help="If one is not, change it or switch it off under Rules.",
        persist_state="session",
    )


def _spending_words(spent: Spending, task: Synthesize) -> str:
    so_far = "Nothing has been spent on this table."
    if fits := len(spent.budgets):
        so_far = f"Spent on this table: epsilon {spent.epsilon:g} and delta {spent.delta:g}, in {counted(fits, 'fit')}."
    if task.same_fit:
        return f"{so_far} Generate draws from an earlier fit, and spends nothing."
    return f"{so_far} Generate makes a new fit, which brings epsilon to {spent.epsilon + task.fitting.budget[0]:g}."


def outlook(standard: Outlook) -> Outlook:
    """What happens to each column, by its role."""
    treatments = [each._replace(happens=_HAPPENS[each.guess.role]) for each in standard.treatments]
    return standard._replace(treatments=treatments, subjects="", warnings=[])


def views(figures: Report) -> dict[str, Callable[[], None]]:
    """The tabs of a report: the comparisons, each marked as what it is, and the budget."""
    assert figures.guarantee
    compared = {"Columns": report.columns, "Pairs": report.pairs, "Tests": report.tests}
    marked = {name: partial(_marked, view, figures) for name, view in compared.items()}
    return {**marked, "Budget": partial(_budget, figures.guarantee)}


def offer(run: Run[Synthesize], title: str) -> None:
    """The downloads beside the rows and the report that the guarantee covers."""

    def fit_as_zip() -> bytes:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in sorted(run.result.fit.iterdir()):
                archive.write(file, f"fit/{file.name}")
        return packed.getvalue()

    downloads.file_download("Download the fit", fit_as_zip, "fit.zip", icon=":material/folder_zip:")
    label, page = "Report with real figures, not to send", partial(render, run.result.report, title)
    downloads.file_download(label, page, "report with real figures.html", icon=":material/lock:")


def _marked(view: Callable[[Report], None], figures: Report) -> None:
    text.box(
        "These figures come from the real rows, without noise. They are for you, and not to send.", "warn", OUTSIDE
    )
    view(figures)


def _budget(guarantee: Guarantee) -> None:
    """Where it went."""
    text.note(guarantee.cost)
    shares = dict(sorted(guarantee.shares.items(), key=lambda item: -item[1]))
    percents = [round(100 * share, 1) for share in shares.values()]
    charts.show(grids.ranking(list(shares), percents, x="Share of the budget, in percent"), "budget")
    lines = [(purpose, columns, share, round(noise, 1)) for purpose, columns, share, noise in guarantee.details]
    st.dataframe(
        pd.DataFrame(lines, columns=["Use", "Columns", "Share", "Noise, in rows"]),
        hide_index=True,
        height=layout.grid_height(len(lines)),
        column_config={"Share": st.column_config.NumberColumn(format="percent")},
    )
