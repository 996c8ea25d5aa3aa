import csv
import datetime
import gzip
import io
import zipfile

import pandas as pd
import pytest
import xlsxwriter
from hypothesis import example, given
from hypothesis import strategies as st

from tabstudio import InputError, Reading, read, write
from tabstudio.errors import Ambiguous
from tabstudio.sources import files
from tabstudio.sources.loading import load
from tabstudio.sources.profile import profile
from tabstudio.table.edits import Edit

CLEAN = "name,amount,day\nZoë,1200.5,2024-03-31\nAnn,-3,2024-04-01\nBob,7.25,2024-04-02\n"
ROWS = [["Zoë", "1200.5", "2024-03-31"], ["Ann", "-3", "2024-04-01"], ["Bob", "7.25", "2024-04-02"]]


@pytest.fixture
def opened(tmp_path):
    def open_(content, name="table.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load(tmp_path / name, Reading(**options))

    return open_


def cells(source):
    return source.table().text_rows().fillna("").to_numpy().tolist()


def column(opened, *values, separator=",", **options):
    lines = io.StringIO()
    csv.writer(lines, delimiter=separator).writerows([["tag", "x"], *(["t", value] for value in values)])
    source = opened(lines.getvalue(), **options)
    return source.schema.columns[1].kind, [row[1] for row in cells(source)]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (CLEAN.replace(",", ";").replace(".", ","), "decimal comma"),
        (CLEAN.replace(",", "\t").encode("utf-16"), "utf-16"),
        (CLEAN.replace(",", "|"), "pipe"),
        (CLEAN.encode("cp1252"), "cp1252"),
        (CLEAN.encode("utf-8-sig"), ""),
        (gzip.compress(CLEAN.encode(), mtime=0), ""),
        (CLEAN.replace("\n", "\r"), ""),
        (CLEAN.replace(",", ", "), ""),
        (CLEAN.replace("\n", ",\n"), "no name and no values"),
        (CLEAN.replace("\n", "\n\n,,\n"), "blank rows"),
        ("Sales report\n\n" + CLEAN, "Skipped 2 title lines"),
        ("Sales report,,\nExported:,2024-05-01,\n" + CLEAN, "Skipped 2 title lines"),
        (CLEAN + "\nSource: the shop\n", "Skipped 1 footer line"),
        (CLEAN + "Total,1204.75,\n", "Skipped 1 footer line"),
        (CLEAN.replace("Bob", "name,amount,day\nBob"), "repeated the header"),
        (CLEAN.replace("2024-03-31", "31/03/2024").replace("2024-04-01", "1/4/2024"), "day-first"),
    ],
)
def test_a_file_as_people_save_it_reads_like_the_clean_one(opened, content, said):
    source = opened(content)
    assert [c.name for c in source.schema.columns] == ["name", "amount", "day"]
    assert cells(source) == ROWS
    assert said in " ".join(map(str, source.schema.notes))


def test_gbk(opened):
    assert cells(opened("地区,产值\n北京市,28014\n天津市,18549\n河北省,34016\n".encode("gbk")))[2] == [
        "河北省",
        "34016",
    ]


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        (["$1,200.50", "($3.00)", "$ 7"], "number", ["1200.5", "-3", "7"]),
        (["1.200,50 €", "-3,5 €", "7 €"], "number", ["1200.5", "-3.5", "7"]),
        (["42.1%", "-3%", "0%"], "number", ["42.1", "-3", "0"]),
        (["1 200", "12'000", "5-"], "whole number", ["1200", "12000", "-5"]),
        (["1", "NA", "2", "#N/A", "3"], "whole number", ["1", "", "2", "", "3"]),
        (["NA", "DE", "FR", "NA"], "label", ["NA", "DE", "FR", "NA"]),
        (["00123", "45", "7"], "label", ["00123", "45", "7"]),
        (["12345678901234567890", "2", "3"], "label", ["12345678901234567890", "2", "3"]),
        (["$5", "€6", "£7"], "label", ["$5", "€6", "£7"]),
        (["Red", " red", "Red ", "Blue", "Green"], "label", ["Red", "Red", "Red", "Blue", "Green"]),
        (["New York", "New\u00a0York", "A", "B"], "label", ["New York", "New York", "A", "B"]),
        (["True", "False", "True"], "yes/no", ["True", "False", "True"]),
        (["3/27/18", "3/6/18", "12/1/99"], "date", ["2018-03-27", "2018-03-06", "1999-12-01"]),
        (
            ["5 Mar 2024", "March 6th, 2024", "07-SEP-24", "2024年3月8日"],
            "date",
            ["2024-03-05", "2024-03-06", "2024-09-07", "2024-03-08"],
        ),
        (["20230623", "20231201", "20240229"], "date", ["2023-06-23", "2023-12-01", "2024-02-29"]),
        (["1555-01-02", "1556-03-04"], "date", ["1555-01-02", "1556-03-04"]),
        (["13/01/2024 1:05 PM", "14/01/2024 12:00 AM"], "timestamp", ["2024-01-13 13:05:00", "2024-01-14 00:00:00"]),
        (
            ["2024-01-01T00:30:00+02:00", "2024-01-01T10:00:00Z"],
            "timestamp",
            ["2023-12-31T22:30:00Z", "2024-01-01T10:00:00Z"],
        ),
        (
            ["2024-01-01T00:30:00Z", "2024-01-01T10:00:00Z"],
            "timestamp",
            ["2024-01-01T00:30:00Z", "2024-01-01T10:00:00Z"],
        ),
        (["1.2.3", "1.2.4", "2.0.1"], "label", ["1.2.3", "1.2.4", "2.0.1"]),
    ],
)
def test_spellings(opened, values, kind, expected):
    assert column(opened, *values) == (kind, expected)


def test_a_late_cell_decides_the_kind_too(opened):
    assert column(opened, *range(3000), "1.7")[1][-1] == "1.7"
    assert column(opened, *range(3000), "00123")[1][-1] == "00123"


def test_ambiguity_names_the_flag_and_the_flag_settles_it(opened):
    with pytest.raises(Ambiguous, match=r'"x" could be day-first or month-first \(01/02/2024\).*--dates day-first'):
        column(opened, "01/02/2024", "03/04/2024")
    assert column(opened, "01/02/2024", "03/04/2024", dates="month-first")[1] == ["2024-01-02", "2024-03-04"]
    with pytest.raises(Ambiguous, match="--decimal comma"):
        column(opened, "1.234", "5.678", "2", separator=";")
    assert column(opened, "1.234", "5.678", "2", separator=";", decimal="comma")[1] == ["1234", "5678", "2"]


def test_another_column_settles_an_ambiguity(opened):
    assert cells(opened("a,b\n01/02/2024,01/31/2024\n03/04/2024,03/05/2024\n"))[0] == ["2024-01-02", "2024-01-31"]


def test_a_declared_missing_value_matches_in_any_spelling(opened):
    assert column(opened, "-200", "-200,0", "1,5", "2", "3", separator=";", missing=("-200",))[1] == [
        "",
        "",
        "1.5",
        "2",
        "3",
    ]


def test_headers_that_are_repeated_empty_or_absent(opened):
    assert [c.name for c in opened("a,a,,A\n1,2,3,4\n5,6,7,8\n").schema.columns] == ["a", "a (2)", "column 3", "A"]
    assert cells(opened("1,x\n2,y\n3,z\n")) == [["1", "x"], ["2", "y"], ["3", "z"]]
    assert [c.name for c in opened("land,2020,2021\nA,5,6\nB,7,8\n").schema.columns] == ["land", "2020", "2021"]


@pytest.mark.parametrize("good_rows", [3, 2000])
def test_no_row_is_lost_in_silence(opened, good_rows):
    source = opened("a,b\n" + "x,1\n" * good_rows + '#hash,2\nlong,3,4\nshort\n"Big" Al,5\n"open,6\nlast,7\n')
    assert cells(source)[good_rows:] == [
        ["#hash", "2"],
        ["short", ""],
        ['"Big" Al', "5"],
        ['"open', "6"],
        ["last", "7"],
    ]
    assert source.set_aside()["text"].tolist() == ["long,3,4"]
    assert "1 row could not be read" in str(source.schema.notes[0])


def test_each_choice_can_be_overridden(opened):
    assert len(cells(opened(CLEAN + "Total,1204.75,\n", footer=0))) == 4
    assert len(cells(opened(CLEAN, header="no"))) == 4
    assert cells(opened("x,y,z\n" + CLEAN, skip=1)) == ROWS
    assert column(opened, "a", "A", "b ", exact_text=True)[1] == ["a", "A", "b "]


def test_a_path_is_no_glob(opened):
    opened("a,b\n" + "wrong,1\n" * 2000, "s1.csv")
    assert cells(opened("a,b\n" + "right,1\n" * 2000, "s[1].csv"))[0][0] == "right"


def test_workbooks_and_their_sheets(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx", {"default_date_format": "dd/mm/yy"}) as book:
        first = book.add_worksheet("First")
        for line, row in enumerate(
            [["Title"], [], ["n", "day"], [1.234, datetime.date(2024, 2, 1)], [2, None], [3, None]]
        ):
            first.write_row(line, 0, row)
        book.add_worksheet("Second").write_column(0, 0, ["only", "007"])
    assert cells(load(path, Reading())) == [["1.234", "2024-02-01"], ["2", ""], ["3", ""]]
    assert cells(load(path, Reading(sheet="second"))) == [["007"]]
    with pytest.raises(InputError, match="The sheets are: First, Second"):
        load(path, Reading(sheet="Third"))


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".csv.gz", ".parquet", ".xlsx"])
def test_what_is_written_reads_back_equal(shop, tmp_path, suffix):
    write(shop, tmp_path / f"t{suffix}")
    pd.testing.assert_frame_equal(read(tmp_path / f"t{suffix}").rows, shop.rows)


def test_formulas_stay_text(tmp_path):
    table = read(pd.DataFrame({"=a": ["=1+1", "@x", "-y", "+z", "plain"], "n": [-1, -2, 3, 4, 5]}))
    assert write(table, tmp_path / "t.csv") == 5
    assert (tmp_path / "t.csv").read_text().split()[:2] == ["'=a,n", "'=1+1,-1"]
    pd.testing.assert_frame_equal(read(tmp_path / "t.csv").rows, table.rows)
    assert write(table, tmp_path / "raw.csv", escape=False) == 0
    write(table, tmp_path / "t.xlsx")
    assert b"<f>" not in zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml")


def test_sql_in_names_and_cells_stays_text(opened):
    evil = "x'); DROP TABLE cells; --"
    source = opened(f'"a"" b",{evil}\n1,{evil}\n2,{evil.upper()}\n3,{evil}\n4,y\n5,z\n').edited(
        {evil: Edit(missing=("'",))}
    )
    assert [row[1] for row in cells(source)] == [evil, evil, evil, "y", "z"]
    assert [p.distinct for p in profile(source)] == [5, 3]


def test_a_changed_kind_loses_nothing(opened):
    source = opened("a,b\nx,1.50\ny,oops\nz,007\n")
    numbers = source.edited({"b": Edit(kind="number")})
    assert [row[1] for row in cells(numbers)] == ["1.5", "", "7"]
    assert '"oops" as blank' in str(numbers.schema.notes[-1])
    assert cells(numbers.edited({"b": Edit(kind="text")})) == cells(source)


def test_a_later_file_is_read_as_its_training_file_was(opened, tmp_path):
    training = opened("zip,day,n\n01234,13/02/2024,1\n55555,14/02/2024,2\n77777,15/02/2024,3\n").schema.columns
    (tmp_path / "new.csv").write_text("N,Day,zip\n1.5,01/02/2024,55555\n")
    assert read(tmp_path / "new.csv", like=training).text_rows().to_dict("records") == [
        {"n": "1.5", "day": "2024-02-01", "zip": "55555"}
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b" \n\n", "empty"),
        (b"a,b\n", "no rows"),
        (bytes(range(256)) * 8, "not a table"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-12], "cut short"),
        (b"PK\x03\x04 nonsense", "not a workbook"),
        (b"PAR1\x15 nonsense", "Parquet file is damaged"),
        (b"a,b\n1," + b"x" * 200_000, "limit of 100,000 characters"),
        (b"c," * 3000, "limit is 2,000"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_get_a_message(opened, content, message):
    with pytest.raises(InputError, match=message):
        opened(content)


def test_a_file_that_would_unpack_past_the_limit_is_refused_early(opened, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 2**25)
    with pytest.raises(InputError, match="would unpack"):
        opened(gzip.compress(b"a,b\n" * 2**20) * 40)


WORDS = st.text("abcxyzé ,;|\t\"\n'", min_size=1, max_size=8).map(lambda text: f"w{text}w")
COLUMNS = st.sampled_from(
    [
        WORDS,
        st.integers(-(10**9), 10**9),
        st.integers(-(10**6), 10**6).map(lambda n: n + 0.25),
        st.dates(datetime.date(1500, 1, 1)),
    ]
)


@given(
    st.data(),
    st.lists(COLUMNS, min_size=2, max_size=5),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_random_tables_in_random_dialects_read_back_equal(tmp_path, data, kinds, separator, encoding):
    rows = data.draw(st.lists(st.tuples(*kinds), min_size=1, max_size=8)) * data.draw(st.sampled_from([1, 1300]))
    title = data.draw(st.sampled_from([[], [["A title"], []]]))
    dialect = {
        "quoting": data.draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])),
        "lineterminator": data.draw(st.sampled_from(["\n", "\r\n"])),
    }
    spelled = [
        [str(cell).replace(".", ",") if separator == ";" and isinstance(cell, float) else cell for cell in row]
        for row in rows
    ]
    with (tmp_path / "t.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator, **dialect).writerows(
            [*title, [f"count {n}" for n in range(len(kinds))], *spelled]
        )
    assert cells(load(tmp_path / "t.csv", Reading())) == [list(map(str, row)) for row in rows]


@given(st.binary(max_size=200) | st.text('a1,;"\n\r .-/', max_size=60).map(str.encode))
@example(b'"')
def test_any_bytes_give_a_table_or_a_message(opened, content):
    try:
        source = opened(content)
    except InputError as error:
        assert str(error).endswith(".")
    else:
        assert len(source.table()) == source.schema.size > 0
        assert len(profile(source)) == len(source.schema.columns)
