"""Where the table is in a file: headers with gaps, units, and footnotes."""

import pytest

import tabstudio as ts
from tabstudio.table.edits import Edit


def names(loaded):
    return [column.name for column in loaded.schema.columns]


@pytest.mark.parametrize("first", ["1,NA,0.5,ale", "1,none given,0.5,ale", "1,,0.5,ale", "1,20,0.5,ale"])
@pytest.mark.parametrize("title", ["", "Our beers,,,\n"])
def test_a_header_whose_first_cell_is_empty_is_the_header(load_file, title, first):
    rows = "".join(f"{n},{20 + n},0.{n},ale\n" for n in range(2, 9))
    loaded = load_file(f'{title}"",bitterness,strength,style\n{first}\n{rows}')
    assert names(loaded) == ["column 1", "bitterness", "strength", "style"]
    assert loaded.schema.size == 8


def test_a_header_that_leaves_the_last_of_two_columns_unnamed_is_the_header(load_file):
    rows = "".join(f"week {n},{n}00\n" for n in range(1, 9))
    assert names(load_file("Week,\n" + rows)) == ["Week", "column 2"]
    assert names(load_file("Visits,\nWeek,Count\n" + rows)) == ["Week", "Count"]
    assert names(load_file("Visits,\nWeek,2024\n" + rows)) == ["Week", "2024"]


def test_a_first_row_with_a_word_for_a_blank_is_no_header(load_file):
    assert load_file("1,NA,x\n2,5,y\n3,6,z\n4,7,z\n").schema.size == 4


def test_an_empty_header_cell_is_written_empty_while_its_column_keeps_its_place(load_file, tmp_path):
    loaded = load_file(",size,\n1,5,a\n2,6,b\n3,8,c\n").edited({"column 1": Edit("label")})

    def header(table):
        ts.write(table, tmp_path / "out.csv", as_read=True)
        return (tmp_path / "out.csv").read_text().splitlines()[0]

    assert header(loaded.table()) == ",size,"
    assert header(loaded.table(loaded.schema.columns[1:])) == "size,column 3"
    assert header(load_file("column 1,size\n1,5\n2,6\n").table()) == "column 1,size"
