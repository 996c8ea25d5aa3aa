import errno
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tabstudio import InputError, Reading, validate
from tabstudio.errors import explain
from tabstudio.rules.ranges import Range
from tabstudio.rules.ruleset import Rules
from tabstudio.sources.samples import orders
from tabstudio.table.edits import Edit
from tabstudio.tasks.inputs import Upload
from tabstudio.workspace.synthesizing import unfinished_rule_search
from tabstudio.workspace.workspace import Workspace

CSV = b"zip,n,day\n1234,-200,13/01/2024\n5678,2,14/01/2024\n9012,3,15/01/2024\n9012,4,16/01/2024\n"


@pytest.fixture
def table(workspace):
    return workspace.tables.add(Upload("../../evil.csv", CSV), "../small")


def test_a_table_and_its_edits_outlive_the_process(workspace, table):
    table.edit({"zip": Edit(kind="label", description="Postcode"), "n": Edit(missing=("-200",))}).rename("Renamed")
    (again,), _ = Workspace(workspace.folder).tables.all()
    assert (again.info.name, again.columns[0].description, again.info.profiles[1].blanks) == ("Renamed", "Postcode", 1)
    assert again.learning_rows().rows["zip"].tolist() == ["1234", "5678", "9012", "9012"]
    assert [path.name for path in workspace.folder.parent.iterdir()] == ["workspace"]


def test_edits_from_many_tabs_all_survive(workspace):
    table = workspace.tables.add(orders(50), "orders")
    with ThreadPoolExecutor(6) as tabs:
        list(tabs.map(lambda c: table.edit({c.name: Edit(description=f"about {c.name}")}), table.columns))
    assert all(c.description == f"about {c.name}" for c in workspace.tables.get(table.id).columns)


def test_a_newer_copy_keeps_descriptions_and_kinds(table):
    table = table.edit({"zip": Edit(kind="label", description="Postcode"), "n": Edit(missing=("-200",))})
    newer = table.reload(Upload("new.csv", b"n;zip;day;more\n-200;1111;01/02/2024;x\n1;2222;02/02/2024;y\n"), Reading())
    rows = newer.learning_rows()
    assert (rows.column("zip").kind, rows.column("zip").description) == ("label", "Postcode")
    assert rows.rows["n"].isna().tolist() == [True, False] and rows.rows["day"].dt.month.tolist() == [2, 2]
    assert len(table.learning_rows()) == 4


def test_a_newer_copy_gets_rules_of_its_own_beside_those_that_the_analyst_wrote(workspace, at_once):
    old = orders(300)
    table = workspace.tables.add(old, "orders")
    unfinished_rule_search(workspace, table)
    table.write_rule(Range(column="quantity", high="3"))
    assert "city determines country" in map(str, table.rules().enabled)

    new = old.assign(price=old["price"] * 100, country=old["country"].sample(frac=1, random_state=0).to_numpy())
    newer = table.reload(Upload("new.csv", new.to_csv(index=False).encode()), Reading())
    assert newer.rules() is None
    unfinished_rule_search(workspace, newer)
    found = Rules(tuple(rule for rule in newer.rules().enabled if rule.found))
    assert not any(finding.left for finding in validate(newer.learning_rows(), found))
    assert [str(rule) for rule in newer.rules().rules if not rule.found] == ["quantity is at most 3"]
    assert unfinished_rule_search(workspace, newer) is None


def test_reading_again_with_other_options_and_a_failure_that_harms_nothing(workspace, table):
    assert table.reload(None, Reading(missing=("-200",))).info.profiles[1].blanks == 1
    with pytest.raises(InputError):
        table.reload(Upload("x", b""), Reading())
    assert workspace.tables.get(table.id).info.schema.size == 4


def test_rows_can_be_filtered_into_a_new_table(workspace, table):
    filtered = workspace.tables.add_filtered(table, ["n > 0", "day <= 2024-01-15"], "part")
    assert filtered.learning_rows().rows["n"].tolist() == [2, 3]
    with pytest.raises(InputError, match="No row meets"):
        workspace.tables.add_filtered(table, ["n > 99"], "none")
    assert len(workspace.tables.all()[0]) == 2


def test_damage_is_named_and_harms_no_other_table(workspace, table):
    other, third = (workspace.tables.add(orders(30), name) for name in ("other", "third"))
    (table.folder / table.info.cells).write_bytes(b"junk" * 5000)
    (third.folder / "table.json").write_text("{")
    with pytest.raises(InputError, match="damaged"):
        table.learning_rows()
    tables, faults = workspace.tables.all()
    assert [t.id for t in tables] == [table.id, other.id] and "damaged" in faults[third.id]
    assert len(table.reload(None, Reading()).learning_rows()) == 4


def test_a_full_disk_leaves_the_last_save(workspace, table, monkeypatch):
    def full(path, text, **_):
        path.write_bytes(text[:10].encode())
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError) as caught:
        patch.setattr(Path, "write_text", full)
        table.rename("lost")
    assert "disk is full" in explain(caught.value)
    assert workspace.tables.get(table.id).info == table.info and not list(table.folder.glob(".draft*"))


def test_a_workspace_from_a_newer_version_is_refused(workspace):
    marker = workspace.folder / "workspace.json"
    marker.write_text(json.dumps(json.loads(marker.read_text()) | {"version": 99}))
    with pytest.raises(InputError, match="newer TabStudio"):
        Workspace(workspace.folder)


def descriptions(table):
    return {column.name: column.description for column in table.columns}


def test_descriptions_follow_columns_that_another_reading_renames_or_loses(workspace):
    table = workspace.tables.add(Upload("t.csv", "größe;n\n1;2\n3;4\n".encode()), "t")
    table = table.edit({"größe": Edit(description="Height"), "n": Edit(description="Count")})
    table = table.reload(None, Reading(header="no"))
    assert descriptions(table) == {"column 1": "Height", "column 2": "Count"}
    table = table.reload(None, Reading()).reload(None, Reading(separator="comma"))
    assert descriptions(table) == {"größe;n": ""}
    assert descriptions(workspace.tables.get(table.id).reload(None, Reading())) == {"größe": "Height", "n": "Count"}


def test_units_that_another_reading_finds_fill_only_the_empty_descriptions(workspace):
    table = workspace.tables.add(Upload("t.csv", b"a,b\nbags,crates\n1,2\n3,4\n"), "t")
    table = table.edit({"a": Edit(description="Flour")}).reload(None, Reading(units="yes"))
    assert descriptions(table) == {"a": "Flour", "b": "b (crates)"}


def test_descriptions_of_absent_columns_are_listed_but_other_settings_of_them_are_refused(workspace):
    given = {"PRICE": Edit(description="Of one item"), "colour": Edit(description="Of the box")}
    table = workspace.tables.add(orders(20), "orders", edits=given)
    assert descriptions(table)["price"] == "Of one item"
    assert table.info.schema.notes[0].text.endswith('does not have: "colour".')
    with pytest.raises(InputError, match='Did you mean "city"'):
        workspace.tables.add(orders(20), "orders", edits=given | {"citty": Edit(included=False)})
