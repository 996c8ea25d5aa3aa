import datetime
import zipfile

import pytest
import xlsxwriter

from tabstudio import InputError, Reading, read, write
from tabstudio.sources.loading import load


def test_workbooks_and_their_sheets(tmp_path, cells):
    path = tmp_path / "book.xlsx"
    rows = [["Title"], [], ["n", "day"], [1.234, datetime.date(2024, 2, 1)], [2, None], [3, None]]
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yy"}) as book:
        first = book.add_worksheet("First")
        for line, row in enumerate(rows):
            first.write_row(line, 0, row)
        book.add_worksheet("Second").write_column(0, 0, ["only", "007"])
    assert cells(load(path, Reading())) == [["1.234", "2024-02-01"], ["2", ""], ["3", ""]]
    assert cells(load(path, Reading(sheet="second"))) == [["007"]]
    with pytest.raises(InputError, match="The sheets are: First, Second"):
        load(path, Reading(sheet="Third"))


def workbook(path, sheets, hidden=()):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for line, row in enumerate(rows):
                sheet.write_row(line, 0, row)
            if name in hidden:
                sheet.hide()
            else:
                sheet.activate()
    return path


def test_a_workbook_opens_at_its_first_visible_sheet_with_cells(tmp_path, cells):
    sheets = {"Lists": [["code"], ["x"]], "Empty": [], "Spaces": [[" "]], "Sales": [["n"], [5]]}
    path = workbook(tmp_path / "book.xlsx", sheets, hidden=["Lists"])
    loaded = load(path, Reading())
    assert cells(loaded) == [["5"]] and 'the sheet "Sales"' in loaded.schema.notes[0].text
    assert cells(load(path, Reading(sheet="Lists"))) == [["x"]]


def test_sheets_with_the_same_columns_can_be_stacked(tmp_path, cells):
    sheets = {
        "Jan": [["January"], ["item", "n"], ["a", 1], ["b", 2], ["Total", 3]],
        "About": [["Read me"], ["who", "when", "why"], ["Ann", "May", "audit"], ["Bob", "May", "audit"]],
        "Feb": [["N", "Item"], [3, "c"], [4, "d"]],
        "Draft": [["item", "n"], ["z", 9]],
    }
    loaded = load(workbook(tmp_path / "book.xlsx", sheets, hidden=["Draft"]), Reading(stack_sheets=True))
    assert loaded.table().names == ["item", "n", "sheet"]
    assert cells(loaded) == [["a", "1", "Jan"], ["b", "2", "Jan"], ["c", "3", "Feb"], ["d", "4", "Feb"]]
    assert loaded.set_aside()["text"].tolist() == ["January", "Total, 3"]
    assert loaded.schema.notes[1].text == 'Left out sheets with other columns or units: "About".'


def test_times_and_durations_are_stored_as_the_cells_show_them(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["start", "took"])
        sheet.write_column(1, 0, [788 / 1440, 0], book.add_format({"num_format": "h:mm AM/PM"}))
        sheet.write_column(1, 1, [27.25 / 24, 2530 / 86400], book.add_format({"num_format": "[h]:mm:ss"}))
    stored = load(tmp_path / "book.xlsx", Reading()).query("FROM cells")
    assert stored == [("13:08:00", "27:15:00"), ("00:00:00", "0:42:10")]


def test_a_workbook_too_large_for_a_plain_zip_is_written(shop, tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 2_000)
    write(shop.take(slice(50)), tmp_path / "big.xlsx")
    assert len(read(tmp_path / "big.xlsx")) == 50
