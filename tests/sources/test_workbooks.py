import datetime

import pytest
import xlsxwriter

from tabstudio import InputError, Reading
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
