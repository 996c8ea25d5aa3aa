import datetime
import re
import zipfile

import pytest
import xlsxwriter

import tabstudio as ts
from tabstudio.errors import InputError
from tabstudio.sources import far_cells, workbooks


def write_book(path, strays):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        sheet.write("B2", "Sales <by> day")
        sheet.write_row("B5", ["day", "amount", "note"])
        for n in range(20):
            sheet.write_row(5 + n, 1, [datetime.date(2024, 1, n + 1), n * 1.5, ' r="Z9" <c>' if n % 2 else None])
        sheet.write_blank("F9", None, book.add_format({"bold": True}))
        for place in strays:
            sheet.write(*place, "stray")
    return path


@pytest.fixture(autouse=True)
def small_areas_only(monkeypatch):
    """Fails before calamine would take gigabytes."""
    from_filelike = workbooks.CalamineWorkbook.from_filelike

    class Checked:
        @staticmethod
        def from_filelike(file):
            sheet = zipfile.ZipFile(file).read("xl/worksheets/sheet1.xml")
            assert not re.search(rb'c r="([A-Z]{3}|[A-Z]+\d{5})', sheet)
            file.seek(0)
            return from_filelike(file)

    monkeypatch.setattr(workbooks, "CalamineWorkbook", Checked)


@pytest.mark.parametrize("far", [(1_048_575, 51), (1_048_575, 16_383), (28, 16_383)])
@pytest.mark.parametrize("reading", [ts.Reading(), ts.Reading(skip=3)])
def test_a_far_cell_is_read_as_a_near_one_is(tmp_path, monkeypatch, far, reading):
    monkeypatch.setattr(far_cells, "_CHUNK_BYTES", 97)
    near = ts.read(write_book(tmp_path / "near.xlsx", [(28, 7)]), reading)
    table = ts.read(write_book(tmp_path / "far.xlsx", [far]), reading)
    assert table.columns == near.columns and table.rows.equals(near.rows) and table.column("day").kind == "date"


def test_the_far_cell_is_pointed_out(succeeds, tmp_path):
    assert "reaches to AZ1048576" in succeeds("inspect", write_book(tmp_path / "t.xlsx", [(1_048_575, 51)])).said


def test_cells_that_are_scattered_all_over_are_refused(tmp_path):
    with pytest.raises(InputError, match="scattered over"):
        ts.read(write_book(tmp_path / "t.xlsx", [(n * 250, n) for n in range(4_000)]))
