"""Generating again, failing, and editing rules, on the Synthesize page."""

import codecs
import os

import pytest

from tabstudio.sources.samples import order_lines, orders
from tabstudio.tasks.synthesizing import Synthesize
from tabstudio.workspace.runs import Run
from tests.synthesis.test_mixture import ring


@pytest.fixture
def small(workspace):
    rows = orders(60)[["city", "quantity", "price"]].replace({"Paris": "Orléans"})
    return workspace.tables.add(rows, "small")


@pytest.fixture
def page(app, small):
    return app.open("synthesize").set("Engine", "copula")


def open_rule(app, start):
    app.open("synthesize", synthesize="Rules")
    return app.set("Rule", next(n for n, rule in enumerate(app.find("Rule").options) if rule.startswith(start)))


def test_generating_again_gives_new_rows_unless_the_page_says_that_the_seed_is_fixed(page):
    first = page.click("Generate").download("Download the rows")
    assert first.startswith(codecs.BOM_UTF8 + b"city,") and "Orléans" in first.decode()
    assert page.click("Generate").download("Download the rows") != first and "seed is fixed" not in page.text
    assert "The seed is fixed" in page.set("Seed", 0).text
    assert page.click("Generate").download("Download the rows") == first


def test_a_failure_hides_the_earlier_verdicts_until_the_analyst_goes_back(page):
    assert "left broken" in page.click("Generate").text
    page.set("Only rows where", "quantity >= 2\nprice > 5000").click("Generate")
    assert page.errors and "left broken" not in page.text
    assert "left broken" in page.click("Try again").click("Go back to the last rows that were made").text


def test_trying_again_uses_the_present_rules(page, workspace, small):
    page.set("Only rows where", "price > 20")
    open_rule(page, "price is between").set("Highest", "15").click("Save the rule")
    assert page.open("synthesize", synthesize="Generate").click("Generate").errors
    open_rule(page, "price is between").set("Highest", "40").click("Save the rule")
    assert not page.open("synthesize", synthesize="Generate").click("Try again").errors
    assert workspace.runs(small, Synthesize)[0].result.rows.table().rows["price"].between(20, 40).all()


def test_an_edited_rule_has_no_twin_and_a_deleted_one_stays_deleted(app, small):
    def ranges():
        return [(rule.column, rule.found) for rule in small.rules().rules if rule.rule == "range"]

    open_rule(app, "price is between").set("Highest", "40").click("Save the rule")
    own = next(rule for rule in small.rules().rules if not rule.found)
    small.write_rule(own)
    open_rule(app, "quantity is between").click("Delete the rule").click("Find rules again")
    assert ranges() == [("price", False)]
    open_rule(app, "price is between").click("Delete the rule").click("Find rules again")
    small.swap_rule(own, own)  # from a tab that still shows it
    assert ranges() == []
    app.run().click("Find deleted rules again")
    assert ranges() == [("quantity", True), ("price", True)]


def test_the_structure_is_shown_and_can_be_changed_or_turned_off(app, workspace):
    rows = order_lines(60)[["customer id", "segment", "order id", "order date", "amount"]]
    table = workspace.tables.add(rows.rename(columns={"segment": "<img src=x>"}), "export")
    page = app.open("synthesize").set("Engine", "copula")
    assert "60 customers, each with 1 to" in page.text and "Time is order date: irregular." in page.text
    assert "<img src=x>" in page.text and not any("<img" in block.proto.body for block in page.test.main.html)
    assert f"{rows['order id'].nunique()} orders, each with" in page.set("Entity", "order id").text
    assert page.set("Time", "order date").errors and page.button("Generate").disabled

    assert "which these rows will not keep" in page.set("Time", "").set("Entity", "none").text
    assert "their histories are not kept" in page.click("Generate").text and "Stale" not in page.text
    assert not workspace.runs(table, Synthesize)[0].result.report.verdict[0].is_good
    assert "another choice of entity or time" in page.set("Entity", "").text


def test_a_preview_stands_in_while_the_rows_are_made(app, workspace, monkeypatch):
    workspace.tables.add(order_lines(), "lines")
    app.open("synthesize").set("Only rows where", "quantity >= 2")
    monkeypatch.setattr(Run, "launch", lambda run: run.claim(os.getpid()))
    assert "Preview" in app.click("Generate").text and "do not send them" in app.text
    rows = app.test.main.dataframe[0].value
    assert len(rows) == 10 and (rows["quantity"] >= 2).all()


def test_an_engine_that_does_clearly_better_is_one_click_away(app, workspace):
    table = workspace.tables.add(ring(1500), "ring")
    app.open("synthesize").set("Engine", "copula").click("Generate")
    assert "The trees engine does clearly better" in app.text
    assert b"--engine trees" in app.download("Download the report")
    app.click("Generate with trees")
    assert app.find("Engine").value == workspace.runs(table, Synthesize)[0].result.report.engine == "trees"
    assert "does clearly better" not in app.text and "Preview" not in app.text
