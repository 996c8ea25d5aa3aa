"""Where the table is in a file: headers with gaps, units, and footnotes."""

import pytest

import tabstudio as ts
from tabstudio.table.edits import Edit
from tabstudio.tasks.inputs import default_name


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


SHOPS = "shop,sales,staff,area\n" + "".join(f"Shop {n},{n}00.5,{n},{n}0\n" for n in range(1, 13))


@pytest.mark.parametrize(
    "footer",
    [
        '"Note: shops that moved are counted twice, and so",,,\n the column does not add up for,,,\n2023.,,,\n',
        "Note: shops that moved, merged or closed, as some did\nare counted twice, or not at all\n",
        "注：1.年末数。\n\u3000\u30002.不含临时人员。\n来源：示例\n",
        "1. Without temporary staff.\n2. Measured in May, not in\nJune as before.\n",
        "[1] Without temporary staff\na) Measured in May\n",
        "1 Without temporary staff\n² Measured in May\n",
        "1,Without temporary staff,,\n2,Measured in May,,\n",
        "Total,7806,78,780\nNotes\n,Without temporary staff\n",
    ],
)
def test_footnotes_that_wrap_or_are_numbered_are_no_rows(load_file, footer):
    loaded = load_file(SHOPS + footer)
    assert loaded.schema.size == 12
    assert len(loaded.set_aside()) == footer.count("\n")


@pytest.mark.parametrize("last", ["Shop 13,,,\nShop 14,,,\n", "Shop 13,not yet open,,\n", "7 Eleven,,,\n"])
def test_sparse_rows_above_a_footnote_are_data(load_file, last):
    assert load_file(SHOPS + last + "Source: the shops\n").schema.size == 12 + last.count("\n")


def with_second_line(line, text=SHOPS):
    return text.replace("\n", f"\n{line}\n", 1)


@pytest.mark.parametrize(
    ("line", "descriptions"),
    [
        (",EUR,,m²", ["", "sales (EUR)", "", "area (m²)"]),
        ("Unit,1000 USD,FTE,m2", ["", "sales (1000 USD)", "staff (FTE)", "area (m2)"]),
        ("-,[crowns],(heads),-", ["", "sales (crowns)", "staff (heads)", ""]),
        (",-,-,-", ["", "", "", ""]),
        ("----,-----,-----,----", ["", "", "", ""]),
        (",%,,", ["", "sales (%)", "", ""]),
    ],
)
@pytest.mark.parametrize("first_name", ["shop", ""])
def test_a_row_of_units_goes_into_the_descriptions(load_file, line, descriptions, first_name):
    loaded = load_file(with_second_line(line).replace("shop", first_name))
    assert [column.description for column in loaded.schema.columns] == descriptions
    assert all(column.is_number for column in loaded.schema.columns[1:]) and loaded.schema.size == 12


@pytest.mark.parametrize(
    "line",
    [
        "Shop 0,closed,closed,closed",
        "Shop 0,NA,-,NA",
        "Shop 0,5,1,m",
        "Shop 0,(shut),,",
        "Shop 0,100%,,",
        ",($3),,",
        ",1.000 €,,",
    ],
)
def test_a_first_row_with_words_in_it_is_not_taken_for_units(load_file, line):
    assert load_file(with_second_line(line)).schema.size == 13


def test_the_row_of_units_can_be_declared_or_denied_in_a_long_file(load_file):
    long = SHOPS + "Shop 13,1.5,2,3\n" * 1500
    declared = load_file(with_second_line("\n,crowns,heads,", long), units="yes")
    assert (declared.schema.size, declared.schema.columns[1].description) == (1512, "sales (crowns)")
    assert load_file(with_second_line(",EUR,,", long)).schema.size == 1512
    assert load_file(with_second_line(",EUR,,", long), units="no").schema.size == 1513


@pytest.mark.parametrize("ending", [".csv", ".CSV.gz", ".parquet", ".gz", ""])
def test_a_table_keeps_the_dots_in_its_files_name(ending):
    assert default_name(f"sales.2024.03{ending}") == "sales.2024.03"
