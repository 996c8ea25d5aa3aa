import pytest

from tabstudio import read
from tabstudio.sources.profile import profile
from tabstudio.table.edits import Edit


def test_sql_in_names_and_cells_stays_text(load_file, cells):
    evil = "x'); DROP TABLE cells; --"
    loaded = load_file(f'"a"" b",{evil}\n1,{evil}\n2,{evil.upper()}\n3,{evil}\n4,y\n5,z\n')
    loaded = loaded.edited({evil: Edit(missing=("'",))})
    assert [row[1] for row in cells(loaded)] == [evil, evil, evil, "y", "z"]
    assert [column.distinct for column in profile(loaded)] == [5, 3]


def test_a_changed_kind_loses_nothing(load_file, cells):
    loaded = load_file("a,b\nx,1.50\ny,oops\nz,007\n")
    numbers = loaded.edited({"b": Edit(kind="number")})
    assert [row[1] for row in cells(numbers)] == ["1.5", "", "7"]
    assert '"oops" as blank' in str(numbers.schema.notes[-1])
    assert cells(numbers.edited({"b": Edit(kind="text")})) == cells(loaded)


def test_a_later_file_is_read_as_its_training_file_was(load_file, tmp_path):
    training = load_file("zip,day,n\n01234,13/02/2024,1\n55555,14/02/2024,2\n77777,15/02/2024,3\n").schema.columns
    (tmp_path / "new.csv").write_text("N,Day,zip\n1.5,01/02/2024,55555\n")
    assert read(tmp_path / "new.csv", like=training).text_rows().to_dict("records") == [
        {"n": "1.5", "day": "2024-02-01", "zip": "55555"}
    ]


@pytest.fixture
def read_later(load_file, tmp_path):
    """Reads a file in which this cell stands in a column that held whole numbers in an earlier file."""
    earlier = load_file("item,count\npen,1\nink,2\ncap,3\n").schema.columns
    assert earlier[1].kind == "whole number"

    def read_with(cell, **arguments):
        path = tmp_path / "later.csv"
        path.write_text(f'item,count\npen,"{cell}"\nink,2\n')
        table = read(path, like=earlier, **arguments)
        return table.column("count").kind, table.rows["count"].tolist()

    return read_with


def test_a_fraction_in_a_later_file_is_not_rounded_to_the_earlier_kind(read_later):
    assert read_later("4.125") == ("number", [4.125, 2])


def test_a_thousands_mark_in_a_later_file_makes_no_fraction(read_later):
    assert read_later("1,250") == ("whole number", [1250, 2])


def test_a_fraction_is_rounded_if_the_analyst_asks_for_whole_numbers(read_later):
    assert read_later("4.125", columns={"count": {"kind": "whole number"}}) == ("whole number", [4, 2])
