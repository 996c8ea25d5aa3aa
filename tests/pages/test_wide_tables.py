"""Every page, with a table of 500 columns."""

import numpy as np
import pandas as pd
import pytest
from streamlit.testing.v1 import AppTest

from tabstudio import Drawing, Fitting, Pretraining, Searching
from tabstudio.relations import dependence
from tabstudio.tasks.features import SearchFeatures
from tabstudio.tasks.filling import FindSurprises, Impute
from tabstudio.tasks.synthesizing import Synthesize
from tabstudio.tasks.training import PretrainAndExplore
from tabstudio.ui import layout
from tabstudio.workspace.synthesizing import prepared, unfinished_rule_search

PAGES = ("start", "data", "database", "columns", "pretrain", "relations", "permutation_lab", "predict", "features")


def wide_rows(rows):
    numbers = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, 500)).round(2)).add_prefix("x")
    return numbers.assign(x1=numbers["x1"].mask(numbers["x0"] > 0), x2=np.where(numbers["x0"] > 0, "yes", "no"))


@pytest.fixture
def open_every_tab(app, monkeypatch):
    unseen, seen, tabs = [], set(), layout.tabs

    def noting(views, key, *arguments):
        if key not in seen:
            seen.add(key)
            unseen.extend((key, name) for name in list(views)[1:])
        tabs(views, key, *arguments)

    def open_page(page):
        assert not app.open(page).errors, page
        while unseen:
            key, name = unseen.pop()  # the innermost first
            app.tabs[key] = name
            assert not app.run().errors, (page, name)

    monkeypatch.setattr(layout, "tabs", noting)
    return open_page


def test_marked_rows_of_any_width_are_shown():
    def page():
        import pandas as pd

        from tabstudio import Column, Table
        from tabstudio.ui import downloads

        rows = pd.DataFrame("a", range(200), range(2_000)).add_prefix("x")
        downloads.show_marked(Table(rows, tuple(Column(name, "label") for name in rows)), rows == "a")

    shown = AppTest.from_function(page, default_timeout=300).run()
    assert not shown.exception and shown.dataframe[0].value.shape == (25, 2_000)


@pytest.mark.slow
def test_every_page_shows_a_wide_table_and_its_results(open_every_tab, workspace, finished, monkeypatch):
    # Measuring takes thousands of passes through the network, and the pages need only matrices of that size.
    shares = dependence._Dependence(np.random.default_rng(0).random((500, 500)) ** 20, np.full((500, 500), 0.01))
    monkeypatch.setattr(dependence, "_dependence_alone", lambda *_: shares)
    monkeypatch.setattr(dependence, "_dependence_given_others", lambda *_: (shares, shares.shares[0]))
    table = workspace.tables.add(wide_rows(60), "wide").use_encoder("none")
    settings = Pretraining(encoder="none", epochs=1)
    model = finished(PretrainAndExplore(table=table.cells, settings=settings, cross_fit=False), table).result.model
    finished(Impute(table=table.cells, model=model), table)
    finished(FindSurprises(table=table.cells, model=model, first_rows=1), table)
    finished(SearchFeatures(table=table.cells, target="x2", settings=Searching(depth=1, budget=100)), table)
    unfinished_rule_search(workspace, table)
    copying = Synthesize(table=table.cells, fitting=Fitting(engine="copula"), drawing=Drawing(rows=20), report="r.html")
    task, files = prepared(workspace, table, copying)
    finished(task, table, files)
    for page in (*PAGES, "synthesize", "invent"):
        open_every_tab(page)
