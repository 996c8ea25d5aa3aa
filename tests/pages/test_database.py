from pathlib import Path

import pandas as pd
import pytest

from tests.small_shop import SHOP_KEYS, read_sqlite, shop_tables, write_shop_folder, write_shop_sqlite

PLACE = "Or give the path of a folder or a file, or a URL"


@pytest.fixture
def shop_page(app, workspace, cli):
    """Opens a tab of the page, once a folder has been loaded by its path."""
    app.open("database").find(PLACE).set_value(str(write_shop_folder(Path("shop")).resolve()))
    app.click("Load")
    (stored,), _ = workspace.databases.all()
    return lambda tab: app.open("database", **{f"database {stored.id}": tab})


def test_a_database_dropped_on_the_data_page_leads_to_its_own(app, cli):
    data = write_shop_sqlite(Path("shop.sqlite")).read_bytes()
    app.open("data").upload("Upload a CSV, TSV, Excel, Parquet, SQLite or DuckDB file", "shop.sqlite", data)
    assert "shop has 3 tables with 163 rows, and 2 links." in app.click("Open the whole database").text


def test_several_uploads_are_one_database_and_an_open_question_is_asked(app, workspace):
    files = [(f"{name}.csv", rows.to_csv(index=False).encode(), "text/csv") for name, rows in shop_tables().items()]
    files.append(("visits.csv", b"customer_id,day\n1,01/02/2024\n1,03/04/2024\n2,05/06/2024", "text/csv"))
    app.open("database").test.main.file_uploader[0].set_value(files)
    app.run().click("Load 4 files")
    assert workspace.databases.all() == ([], {})
    assert "4 tables with 166 rows, and 3 links." in app.click("Day-first").text


def test_a_link_is_corrected_by_picking_columns(shop_page):
    app = shop_page("Links")
    app.find("Link to correct").select_index(1)
    assert "and 1 link." in app.run().click("Remove the link").text
    app.set("From table", "customers").set("From columns", ["id"]).set("To table", "orders")
    assert "repeats in" in app.set("To columns", ["customer_id"]).click("Add the link").errors[0]
    app.set("From table", "orders").set("From columns", ["quantity"]).set("To table", "products")
    assert "orders (quantity) → products (id) has" in app.click("Add the link").text


def test_the_download_has_the_analyst_s_choices_and_equals_the_command_s(shop_page, succeeds):
    app = shop_page("Tables and roles").set("Table to correct", "orders").click("Keep it as it is, as a lookup")
    assert "cannot be kept as a lookup" in app.errors[0]
    app.set("Table to correct", "products").click("Make it new, as a subject")
    app.set("Table to correct", "customers").set("Column to correct", "email").set("Role", "key")
    app = shop_page("Synthesize").set("Engine", "copula").click("Synthesize all tables").set("Format", "SQLite")
    Path("page.sqlite").write_bytes(app.download("Download all tables"))
    command = app.command()
    assert "--links links.json" in command and '"role": "key"' in command
    assert "No table is kept as it is." in succeeds(command).said
    (ours, keys), (theirs, _) = read_sqlite("page.sqlite"), read_sqlite("synthetic.sqlite")
    assert keys == SHOP_KEYS and "Stale" not in app.text
    for name in shop_tables():
        pd.testing.assert_frame_equal(ours[name], theirs[name])
    shop_page("Source").click("Undo my changes to links and roles")
    assert "Stale" in shop_page("Synthesize").text


def test_a_widened_table_joins_the_workspace(shop_page, workspace, succeeds):
    app = shop_page("Make a table").set("Table to widen", "orders").set("Take from", ["customers"])
    succeeds(app.command())
    app.click("Add to the workspace as a new table")
    (table,), _ = workspace.tables.all()
    assert table.name == "orders, widened" and "customers.age" in table.learnable_names
    assert table.learning_rows().column("customers.email").role == "personal"
    assert table.learning_rows().rows["customers.age"].tolist() == pd.read_csv("wide.csv")["customers.age"].tolist()


def test_deleting_leaves_the_analyst_s_files(shop_page, workspace):
    shop_page("Source").click("Delete for good")
    assert workspace.databases.all() == ([], {}) and Path("shop/orders.csv").exists()
