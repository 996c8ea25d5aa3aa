import zipfile
from pathlib import Path

import pandas as pd
import pytest

from tabstudio import InputError, read, write
from tabstudio.sources.export import check_output, has_formulas, output_suffixes
from tabstudio.sources.workbooks import Workbooks


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".csv.gz", ".parquet", ".xlsx"])
def test_what_is_written_reads_back_equal(shop, tmp_path, suffix):
    batches = [shop.take(slice(0, 500)), shop.take(slice(500, None))]
    write(batches, tmp_path / f"t{suffix}")
    pd.testing.assert_frame_equal(read(tmp_path / f"t{suffix}").rows, shop.rows)


def test_formulas_stay_text(tmp_path):
    table = read(pd.DataFrame({"=a": ["=1+1", "@x", "-y", "+z", "plain"], "n": [-1, -2, 3, 4, 5]}))
    assert write(table, tmp_path / "t.csv") == 5
    assert (tmp_path / "t.csv").read_text().split()[:2] == ["'=a,n", "'=1+1,-1"]
    pd.testing.assert_frame_equal(read(tmp_path / "t.csv").rows, table.rows)
    assert write(table, tmp_path / "raw.csv", escape=False) == 0
    write(table, tmp_path / "t.xlsx")
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml")


def test_formulas_are_seen_in_names_and_in_text_but_not_in_numbers():
    assert has_formulas(read(pd.DataFrame({"=a": ["x"]})))
    assert has_formulas(read(pd.DataFrame({"a": ["=1+1"]})))
    assert not has_formulas(read(pd.DataFrame({"a": ["x", "-1"], "b": [-1, -2]})))


def test_an_unknown_suffix_is_refused():
    check_output(Path("T.CSV.GZ"))
    with pytest.raises(InputError) as refusal:
        check_output(Path("t.json"))
    assert str(refusal.value) == (
        "The name of the output must end in one of .csv, .tsv, .csv.gz, .parquet, .xlsx, unlike t.json."
    )


def test_a_format_is_offered_only_for_as_many_rows_as_it_holds():
    assert output_suffixes(1_048_575) == [".csv", ".tsv", ".csv.gz", ".parquet", ".xlsx"]
    assert output_suffixes(1_048_576) == [".csv", ".tsv", ".csv.gz", ".parquet"]
    check_output(Path("t.xlsx"), 1_048_575)
    with pytest.raises(InputError, match=r"^A workbook holds at most 1,048,575 rows\. Export to CSV or Parquet\.$"):
        check_output(Path("t.xlsx"), 1_048_576)


def test_batches_that_outgrow_the_format_leave_the_earlier_file(tmp_path, monkeypatch):
    monkeypatch.setattr(Workbooks, "max_rows", 5)
    table = read(pd.DataFrame({"n": [1, 2, 3]}))
    path = tmp_path / "t.xlsx"
    write(table, path)
    with pytest.raises(InputError, match="at most 5 rows"):
        write([table, table], path)
    assert list(tmp_path.iterdir()) == [path]
    assert len(read(path)) == 3
