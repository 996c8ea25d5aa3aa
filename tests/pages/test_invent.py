import io

import pandas as pd
import pytest

from tabstudio import Field, Outline
from tabstudio.invention.ready import READY
from tabstudio.storage import documents, formats
from tabstudio.tasks import inventing

FIELDS = Field("a", "whole number", values="1 to 9"), Field("b", "number"), Field("note", "text")
OWN = Outline("my own table", FIELDS, ("b = a * 1.2",))
DRAFT = Outline("pets", (Field("animal", "label", values="cat, dog"),))


def rows(app):
    return pd.read_csv(io.BytesIO(app.click("Invent the rows").download("Download the rows")))


@pytest.fixture
def own(app, workspace, monkeypatch):
    monkeypatch.setattr(inventing, "_draft", lambda *arguments: DRAFT)
    workspace.keep_outline(OWN)
    return app.open("invent")


def test_the_grid_keeps_all_that_a_ready_schema_says(app, workspace):
    app.open("invent")
    for name, outline in READY.items():
        assert "Replace the schema" not in app.click(name.capitalize()).text and workspace.outline() == outline
    assert list(rows(app)) == [field.name for field in outline.fields]


def test_a_draft_asks_before_it_replaces_the_analysts_schema(own, workspace):
    assert "animal (label): cat, dog" in own.click("Draft the schema").text and workspace.outline() == OWN
    assert "animal" not in own.click("Keep my schema").text and workspace.outline() == OWN
    own.click("Draft the schema").click("Replace my schema")
    assert workspace.outline() == DRAFT and "Replace the schema" not in own.text


def test_a_ready_schema_asks_too(own, workspace):
    assert "Replace the schema" in own.click("Staff").text and workspace.outline() == OWN


def test_an_imported_schema_keeps_its_sentence(own, workspace):
    own.upload("A schema file", "pets.json", documents.dumps(formats.OUTLINE, DRAFT).encode()).click(
        "Replace my schema"
    )
    assert own.run().find("The table").value == "pets" and workspace.outline() == DRAFT


def test_rows_of_an_earlier_schema_are_put_away(own):
    own.click("Invent the rows")
    assert "Invented, not learned" in own.set("The table", "renamed").text
    assert "Invented, not learned" not in own.set("Type a rule", "a > 5").text and "earlier schema" in own.text
    own.find("Show the earlier rows", ["toggle"]).set_value(True)
    assert "Invented, not learned" in own.run().text
    assert set(rows(own)["b"]) == {7.2, 8.4, 9.6, 10.8} and "earlier schema" not in own.text


def test_rules_are_added_changed_and_deleted_in_the_editor_of_synthesis(own, workspace):
    own.set("Kind of rule", "Range").set("Column", "a").set("Lowest", "20").click("Add the rule")
    assert "cannot all hold" in own.errors[0] and workspace.outline() == OWN
    own.set("Lowest", "9").click("Add the rule").set("Rule", 0).set("Factor", 2).click("Save the rule")
    assert set(rows(own)["b"]) == {18}
    own.set("Rule", 1).click("Delete the rule")
    assert list(map(str, workspace.outline().rules)) == ["b = 2 × a"]


def test_a_rule_about_a_column_that_is_gone_can_be_deleted(app, workspace):
    workspace.keep_outline(Outline("", FIELDS[:1], ("a < c",)))
    assert "does not fit" in app.open("invent").text and app.button("Invent the rows").disabled
    assert not app.click("Delete this rule").button("Invent the rows").disabled


def test_the_size_of_a_download_is_said_before_it_starts(app, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "empty"))
    assert "6.2 GB" in app.open("invent").text
    assert "727 MB" in app.set("Language model", "HuggingFaceTB/SmolLM2-360M-Instruct").text
