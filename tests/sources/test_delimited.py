"""Text files in the dialects and layouts that people and programs save."""

import csv
import datetime
import gzip

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import tabstudio as ts
from tabstudio import InputError, Reading
from tabstudio.sources.loading import load
from tabstudio.sources.profile import profile

CLEAN = "name,amount,day\nZoë,1200.5,2024-03-31\nAnn,-3,2024-04-01\nBob,7.25,2024-04-02\n"
ROWS = [["Zoë", "1200.5", "2024-03-31"], ["Ann", "-3", "2024-04-01"], ["Bob", "7.25", "2024-04-02"]]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (CLEAN.replace(",", ";").replace(".", ","), "decimal comma"),
        (CLEAN.replace(",", "\t").encode("utf-16"), "utf-16"),
        (CLEAN.replace(",", "|"), "pipe"),
        (CLEAN.encode("cp1252"), "cp1252"),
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
def test_a_file_as_people_save_it_reads_like_the_clean_one(load_file, cells, content, said):
    loaded = load_file(content)
    assert [column.name for column in loaded.schema.columns] == ["name", "amount", "day"]
    assert cells(loaded) == ROWS
    assert said in " ".join(map(str, loaded.schema.notes))


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("utf-8-sig"),
        gzip.compress(CLEAN.encode(), mtime=0),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ", "),
    ],
    ids=["byte order mark", "gzip", "carriage returns", "spaces after commas"],
)
def test_a_difference_that_changes_no_cell_gets_no_note(load_file, cells, content):
    loaded = load_file(content)
    assert loaded.table().names == ["name", "amount", "day"]
    assert cells(loaded) == ROWS
    assert loaded.schema.notes == []


def test_headers_that_are_repeated_empty_or_absent(load_file, cells):
    assert [column.name for column in load_file("a,a,,A\n1,2,3,4\n5,6,7,8\n").schema.columns] == [
        "a",
        "a (2)",
        "column 3",
        "A",
    ]
    assert cells(load_file("1,x\n2,y\n3,z\n")) == [["1", "x"], ["2", "y"], ["3", "z"]]
    assert [column.name for column in load_file("land,2020,2021\nA,5,6\nB,7,8\n").schema.columns] == [
        "land",
        "2020",
        "2021",
    ]


@pytest.mark.parametrize("good_rows", [3, 2000])
def test_no_row_is_lost_in_silence(load_file, cells, good_rows):
    loaded = load_file("a,b\n" + "x,1\n" * good_rows + '#hash,2\nlong,3,4\nshort\n"Big" Al,5\n"open,6\nlast,7\n')
    assert cells(loaded)[good_rows:] == [
        ["#hash", "2"],
        ["short", ""],
        ['"Big" Al', "5"],
        ['"open', "6"],
        ["last", "7"],
    ]
    assert loaded.set_aside()["text"].tolist() == ["long,3,4"]
    assert "1 row could not be read" in str(loaded.schema.notes[0])


def test_each_choice_can_be_overridden(load_file, cells):
    assert cells(load_file(CLEAN + "Total,1204.75,\n", footer=0)) == [*ROWS, ["Total", "1204.75", ""]]
    assert cells(load_file(CLEAN, header="no")) == [["name", "amount", "day"], *ROWS]
    assert cells(load_file("x,y,z\n" + CLEAN, skip=1)) == ROWS


def test_a_path_is_no_glob(load_file, cells):
    load_file("a,b\n" + "wrong,1\n" * 2000, "s1.csv")
    assert cells(load_file("a,b\n" + "right,1\n" * 2000, "s[1].csv"))[0][0] == "right"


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
def test_random_tables_in_random_dialects_read_back_equal(tmp_path, cells, data, kinds, separator, encoding):
    repeats = data.draw(st.sampled_from([1, 1300]))  # a long file takes another way into DuckDB
    rows = data.draw(st.lists(st.tuples(*kinds), min_size=1, max_size=8)) * repeats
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
def test_any_bytes_give_a_table_or_a_message(load_file, content):
    try:
        loaded = load_file(content)
    except InputError as error:
        assert str(error).endswith(".")
    else:
        assert len(loaded.table()) == loaded.schema.size > 0
        assert len(profile(loaded)) == len(loaded.schema.columns)


@pytest.mark.parametrize(
    ("blanks", "read", "written"),
    [([" ", ""], 100, 100), ([" ", " "], 0, 200), ([" ", "", "  rent "], 0, 0)],
    ids=["beside empty cells", "as its only blank", "in a padded file"],
)
def test_cells_of_spaces_are_kept_where_the_file_means_them(tmp_path, blanks, read, written):
    cells = [*blanks, *["rent", "food", "fuel"] * 4] * 100
    (tmp_path / "in.csv").write_text("purpose,n\n" + "".join(f"{cell},{n}\n" for n, cell in enumerate(cells)))
    table = ts.read(tmp_path / "in.csv")
    ts.write(table, tmp_path / "out.csv", as_read=True)
    assert (table.rows["purpose"] == " ").sum() == read
    assert (tmp_path / "out.csv").read_text().count("\n ,") == written
