from pathlib import Path

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tabstudio.sources.samples import order_lines, orders
from tests.processes import until


def test_from_upload_to_download(studio, tmp_path):
    real = orders(300)
    real.to_csv(tmp_path / "shop.csv", index=False)
    studio.open()
    studio.upload(tmp_path / "shop.csv")
    studio.see("shop has 300 rows and 12 columns")

    studio.go("Columns")
    studio.page.get_by_test_id("stDataFrame").dblclick(position={"x": 450, "y": 50})
    studio.page.locator("#portal textarea").fill("Order number")
    studio.page.keyboard.press("Enter")
    studio.see("1 of 12 columns have a description")

    studio.go("Pretrain")
    studio.see("Device: ")
    studio.page.get_by_text("Cross-fit the relations").click()
    studio.settle()
    studio.click("Pretrain")
    studio.see("close the tab")
    studio.page.goto("about:blank")
    studio.stop()
    studio.start()
    studio.open("pretrain")
    studio.see("The model explains")

    studio.go("Relations")
    studio.see("Dependence is not causation")
    colours = studio.figure_colours()
    assert len(colours) == 1 and "rgb(0, 0, 55)" not in str(colours)  # the theme has replaced grids.TEXT
    studio.click_marker(0)
    studio.see("of the uncertainty about")
    studio.page.get_by_role("dialog").get_by_text("rows where").wait_for()
    studio.page.keyboard.press("Escape")
    studio.settle()
    assert studio.figure_colours() == colours
    studio.click_marker(0)  # the same cell opens again
    studio.page.get_by_role("dialog").get_by_text("rows where").wait_for()
    studio.page.keyboard.press("Escape")

    studio.go("Permutation lab")
    studio.see("SAME")
    studio.click("Swap values", "radio")
    studio.see("CHANGED")

    studio.go("Features")
    studio.choose("Column to predict", "total")
    studio.click("Search")
    studio.see("held-out RMSE by")
    wide = pd.read_csv(studio.download("Download the widened table"))
    np.testing.assert_allclose(wide["quantity * price"], real["total"])

    studio.go("Synthesize")
    studio.see("total = quantity × price")
    studio.type("Rows", 777)
    studio.click("Generate")
    studio.see("0 left broken")
    fake = pd.read_csv(studio.download("Download the rows"), parse_dates=["placed", "shipped"])
    assert list(fake) == list(real) and len(fake) == 777
    np.testing.assert_allclose(fake["total"], fake["quantity"] * fake["price"], atol=0.005)
    assert fake["placed"].is_monotonic_increasing and not (fake["shipped"] < fake["placed"]).any()
    assert fake["order"].is_unique and not fake["order"].isin(real["order"]).any()
    assert "not a privacy guarantee" in studio.download("Download the report").read_text()

    studio.go("Columns")
    studio.see("1 of 12 columns have a description")


def test_an_ambiguous_file_is_asked_about_and_a_bad_one_refused(studio, tmp_path):
    (tmp_path / "bad.csv").write_bytes(bytes(range(256)))
    (tmp_path / "days.csv").write_text("A title\nday,n\n01/02/2024,1\n03/04/2024,2\n05/06/2024,3,4\n")
    studio.open("data")
    studio.upload(tmp_path / "bad.csv")
    studio.see("This is not a table")
    studio.upload(tmp_path / "days.csv")
    studio.see("could be day-first or month-first")
    studio.click("Month-first")
    for said in ("Skipped 1 title line", "Read dates as month-first", "1 row could not be read"):
        studio.see(said)
    studio.click("Rename or delete", "tab")
    studio.type("Name", "Dates")
    studio.see("Dates has 2 rows")
    studio.click("Delete this table")
    studio.click("Delete for good")
    until(lambda: studio.workspace.tables.all() == ([], {}), "the table is gone")


def test_a_schema_is_kept_and_gives_invented_rows(studio):
    studio.open("invent")
    studio.click("Import schema")
    studio.upload(Path(__file__).parents[1] / "format_1/schema.json")
    expect(studio.page.get_by_label("The table", exact=True).first).to_have_value("orders")
    studio.settle()
    studio.page.keyboard.press("Escape")
    studio.click("Rules", "tab")
    studio.type("Type a rule", "items <= price")
    studio.open("invent")
    studio.click("Invent the rows")
    studio.see("Invented, not learned from data")
    rows = pd.read_csv(studio.download("Download the rows"))
    assert len(rows) == 1000 and (rows["items"] <= rows["price"]).all()


def test_a_model_folder_is_found_from_where_the_app_was_started(studio):
    (folder := studio.workspace.folder / "mine").mkdir()
    (folder / "config.json").write_text("{}")
    studio.workspace.tables.add(orders(50), "shop")
    studio.open("columns")
    studio.page.get_by_test_id("stMain").get_by_text("Settings").click()
    studio.type("Sentence encoder", "./mine")
    until(lambda: studio.workspace.tables.all()[0][0].info.encoder == str(folder), "the encoder is kept")


def test_a_condition_counts_without_being_confirmed(studio):
    studio.workspace.tables.add(orders(80)[["city", "quantity", "price"]], "shop")
    studio.open("synthesize")
    studio.see("The rows will obey")
    studio.choose("Engine", "copula")
    studio.page.get_by_role("textbox", name="Only rows where").press_sequentially("quantity >= 3")
    studio.click("Generate")
    studio.see("0 left broken")
    assert pd.read_csv(studio.download("Download the rows"))["quantity"].min() == 3


def test_from_an_order_export_to_whole_customers(studio, tmp_path):
    real = order_lines(120)
    real.to_csv(tmp_path / "export.csv", index=False)
    studio.open()
    studio.upload(tmp_path / "export.csv")
    studio.see(f"export has {len(real):,} rows")

    studio.go("Synthesize")
    studio.see("120 customers, each with 1 to")
    expect(studio.page.locator(".ts-level").first).to_contain_text("customer name")
    studio.see("The rows will obey")
    studio.click("Generate")
    studio.see("Orders for each customer")
    fake = pd.read_csv(studio.download("Download the rows"))
    assert list(fake) == list(real) and len(fake) == len(real)
    assert not fake["customer id"].isin(real["customer id"]).any()
    rows = fake[fake["customer id"] == fake["customer id"].mode()[0]]
    assert (rows[["customer name", "segment", "city"]].nunique() == 1).all() and rows["order id"].nunique() > 1
    for _, lines in fake[fake["order id"].isin(rows["order id"])].groupby("order id"):
        assert (lines[["customer id", "order date", "delivery"]].nunique() == 1).all()
        assert lines["line"].tolist() == list(range(1, len(lines) + 1))
    assert "Gaps in time" in studio.download("Download the report").read_text()
