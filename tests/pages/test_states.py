"""Each page when it is empty, and while its task runs, has failed, is done, and is stale."""

import subprocess
import sys
from dataclasses import dataclass, field, replace

import pytest

from tabstudio import Asking, Field, Finetuning, Fitting, Outline, Pretraining, Searching
from tabstudio.model.settings import Evaluation
from tabstudio.sources.samples import orders
from tabstudio.table.edits import Edit
from tabstudio.tasks.evaluating import Evaluate
from tabstudio.tasks.features import SearchFeatures, TryFeature
from tabstudio.tasks.filling import FindSurprises, Impute
from tabstudio.tasks.inputs import TableFile
from tabstudio.tasks.inventing import Invent
from tabstudio.tasks.synthesizing import Synthesize
from tabstudio.tasks.tables import Describe
from tabstudio.tasks.training import PretrainAndExplore
from tabstudio.workspace.runs import Run
from tabstudio.workspace.synthesizing import prepared, unfinished_rule_search
from tabstudio.workspace.table_tasks import AddTable

SHORT = Pretraining(encoder="none", epochs=3)
PETS = Outline("pets", (Field("animal", "label", values="cat, dog"), Field("age", "whole number", values="1 to 9")))


def pretraining(workspace, table):
    return workspace.start(PretrainAndExplore(table=table.cells, settings=SHORT, cross_fit=False), table)


def evaluating(workspace, table):
    task = Evaluate(table=table.cells, target="returned", pretraining=SHORT, finetuning=Finetuning(tuning_epochs=1))
    return workspace.start(replace(task, evaluation=Evaluation(cross_fit=False)), table)


def filling(workspace, table):
    return workspace.start(Impute(table=table.cells, model=pretraining(workspace, table).result.model), table)


def surprises(workspace, table):
    return workspace.start(FindSurprises(table=table.cells, model=pretraining(workspace, table).result.model), table)


def searching(workspace, table):
    return workspace.start(SearchFeatures(table=table.cells, target="total", settings=Searching(depth=1)), table)


def trying(workspace, table):
    task = TryFeature(table=table.cells, target="total", operator="times", columns=("quantity", "price"))
    return workspace.start(task, table)


def synthesizing(workspace, table):
    unfinished_rule_search(workspace, table)
    task, files = prepared(workspace, table, Synthesize(table=table.cells, fitting=Fitting(engine="copula")))
    return workspace.start(task, table, files)


def inventing(workspace, table):
    workspace.keep_outline(PETS)
    return workspace.start(Invent(outline=PETS, rows=20, settings=Asking(language_model="none")), None)


@dataclass
class View:
    page: str
    start: object
    empty: str
    done: str
    tabs: dict = field(default_factory=dict)


NO_MODEL = "needs a pretrained model"
VIEWS = {
    "pretrain": View("pretrain", pretraining, "The model learns the table", "The model explains"),
    "relations": View("relations", pretraining, NO_MODEL, "Dependence is not causation"),
    "lab": View("permutation_lab", pretraining, NO_MODEL, "SAME"),
    "score": View("predict", evaluating, "pretrained anew", "Predicting returned"),
    "fill": View("predict", filling, NO_MODEL, "Filled", {"predict": "Fill blanks"}),
    "surprises": View("predict", surprises, NO_MODEL, "most surprising cell", {"predict": "Surprising cells"}),
    "search": View("features", searching, "Thousands of formulas", "Predicting total"),
    "own feature": View("features", trying, "divided by", "quantity * price", {"features": "Build your own"}),
    "synthesize": View("synthesize", synthesizing, "The rows will obey", "0 left broken"),
    "invent": View("invent", inventing, "Make up a table", "Invented, not learned"),
}


@pytest.fixture
def seem_to_run():
    """Gives a run a process, and some progress."""
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:

        def start(run):
            run.claim(process.pid)
            run.update(status="running", stage="Hard at work", done=0.4, seconds_left=90)

        yield start
        process.kill()


@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_a_page_shows_each_state_of_its_task(app, workspace, table, view, seem_to_run):
    app.open(view.page, **view.tabs)
    assert view.empty in app.text and view.done not in app.text and not app.errors

    run = view.start(workspace, table)
    seem_to_run(run)
    assert "Hard at work" in app.run().text and view.done not in app.text and app.button("Cancel")

    run.update(status="failed", message="The disk is full.")
    assert "The disk is full." in app.run().errors[0] and view.done not in app.text

    assert view.done in app.click("Try again").text and not app.errors and "Stale" not in app.text

    table.edit({"city": Edit(description="Where it went")})
    assert view.done in app.run().text and ("Stale" in app.text) == (view.page != "invent")


@pytest.mark.parametrize(
    "page", ["columns", "pretrain", "relations", "permutation_lab", "predict", "features", "synthesize"]
)
def test_a_page_with_no_table_leads_to_one(app, page):
    assert "This page needs a table." in app.open(page).text
    assert app.click("Load a table").test.title[0].value == "Data"


@pytest.mark.parametrize("page", ["pretrain", "predict", "features"])
def test_a_table_of_one_column_is_sent_back_to_its_kinds(app, workspace, page):
    workspace.tables.add(orders(50)[["order", "price"]], "narrow")
    assert "needs at least two columns" in app.open(page).text


def test_the_start_page_follows_the_work(app, workspace, seem_to_run):
    assert "Load a table to see" in app.run().text
    assert "Orders has" in app.click("Orders").text
    table = workspace.tables.add(orders(160), "shop")
    app.test.session_state["table id"] = table.id
    assert "Train one model" in app.open("start").text
    settings = Pretraining(encoder="none", epochs=25)
    run = workspace.start(PretrainAndExplore(table=table.cells, settings=settings, cross_fit=False), table)
    assert "of the uncertainty about" in app.run().text and app.button("See what explains what")
    table.edit({"city": Edit(included=False)})
    assert "Stale" in app.run().text
    seem_to_run(run)
    assert "Pretraining: running, at 40%" in app.run().text
    run.update(status="failed")
    assert "Pretraining: failed" in app.run().text


def test_the_data_page_follows_a_file_that_loads_in_the_background(app, workspace, tmp_path, seem_to_run):
    path = tmp_path / "big.csv"
    run = workspace.start(AddTable(table=TableFile(path), workspace=workspace.folder), None)
    assert "There is no file" in app.open("data").errors[0]
    seem_to_run(run)
    assert "Hard at work" in app.run().text
    run.update(status="failed")
    orders(50).to_csv(path, index=False)
    assert "big has 50 rows and 12 columns" in app.run().click("Try again").text
    assert not workspace.runs(None, AddTable)


def test_the_columns_page_offers_drafts_only_once_they_are_done(app, workspace, table, monkeypatch, seem_to_run):
    assert "1 of 12 columns have a description" in app.open("columns").text
    monkeypatch.setattr(Run, "launch", seem_to_run)
    run = workspace.start(Describe(table=table.cells), table)
    assert "Hard at work" in app.run().text and app.button("Draft the missing descriptions").disabled
    run.update(status="failed", message="No such model.")
    assert "No such model." in app.run().errors[0]
    run.result.drafts = {"city": "Where it went", "price": "Not this one"}
    run.update(status="done")
    assert "2 of 12 columns" in app.run().click("Accept the ticked drafts").text
    described = {column.name: column.description for column in workspace.tables.get(table.id).columns}
    assert (described["city"], described["price"]) == ("Where it went", "Price of one item")


def test_rows_are_stale_once_a_rule_is_added(app, workspace, table):
    synthesizing(workspace, table)
    app.open("synthesize", synthesize="Rules").set("Kind of rule", "Range")
    assert "Choose: Column" in app.click("Add the rule").errors[0]
    app.set("Column", "price").set("Highest", "30").click("Add the rule")
    assert [str(rule) for rule in table.rules().rules if not rule.found] == ["price is at most 30"]
    assert "The rules have changed" in app.open("synthesize", synthesize="Generate").text
    assert "Stale" not in app.click("Generate").text
    assert workspace.runs(table, Synthesize)[0].result.rows.table().rows["price"].max() <= 30


def test_the_editor_has_a_form_for_every_kind_of_rule(app, table):
    app.open("synthesize", synthesize="Rules")
    for title in app.find("Kind of rule").options:
        assert "Choose: " in app.set("Kind of rule", title).click("Add the rule").errors[0]
    before = table.rules().rules
    for place in range(len(before)):
        assert "real rows break it" in app.set("Rule", place).text and not app.errors


def test_importing_descriptions_uses_those_that_match_and_lists_the_rest(app, table):
    label = "An exported file, or JSON that maps names to descriptions"
    app.open("columns").upload(label, "about.json", b'{"City": "Where it went", "colour": "Of the box"}')
    assert "Imported 1 of 2 descriptions" in app.text and 'no column named "colour"' in app.text
    assert "2 of 12 columns have a description" in app.text
