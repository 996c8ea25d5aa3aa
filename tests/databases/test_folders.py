"""Folders, archives and workbooks."""

import gzip
import sqlite3
import zipfile
from contextlib import closing

import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.sources.databases import check_target, is_database, read_database, write_database
from tabstudio.table.database import Link, Links

LINKS = Links({"people": ("id",)}, (Link("visits", ("person",), "people", ("id",)),))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("folders") / "real"
    folder.mkdir()
    (folder / "people.csv.gz").write_bytes(gzip.compress(b"id,born\naB,1990-01-31\nAb,1991-02-01\nc,1992-03-02\n"))
    (folder / "visits.txt").write_text("person\tcity\tpaid\naB\tRome\t1.50\naB\tRome\t2.00\nAb\trome\t3.25\n")
    (folder / "later.v2.csv").write_text("id,note\n")
    pd.DataFrame({"n": [1, 5, 9]}).to_parquet(folder / "counts.parquet")
    for name in ("README.txt", "about.json", ".hidden.csv", "notes.txt"):
        (folder / name).write_text("Exported on Monday, by Ann.\nAsk her.\nShe knows.\n")
    return folder


@pytest.fixture(scope="module")
def real(folder):
    return read_database(folder, columns={"Visits": {"paid": "In euros"}})


def test_each_file_is_a_table(real):
    sizes = {name: len(table) for name, table in real.tables.items()}
    assert sizes == {"counts": 3, "later.v2": 0, "people": 3, "visits": 3}
    assert str(real.notes[0]) == "Passed over what is no table: .hidden.csv, README.txt, about.json, notes.txt."
    assert real.tables["visits"].column("paid").description == "In euros"


def test_keys_keep_their_case_while_labels_are_merged(real):
    assert LINKS.links[0].parent_rows(real.tables["visits"], real.tables["people"]).tolist() == [0, 0, 1]
    assert set(real.tables["visits"].rows["city"]) == {"Rome"}


def test_files_are_written_with_their_names_and_formats(real, folder, tmp_path):
    names = ["counts.parquet", "later.v2.csv", "people.csv.gz", "visits.txt"]
    assert write_database(real.tables, LINKS, tmp_path / "fake", like=real) == []
    assert sorted(path.name for path in (tmp_path / "fake").iterdir()) == names
    assert (tmp_path / "fake/visits.txt").read_text().splitlines()[:2] == ["person\tcity\tpaid", "aB\tRome\t1.50"]
    assert gzip.decompress((tmp_path / "fake/people.csv.gz").read_bytes()).startswith(b"id,born\r\naB,1990-01-31")
    assert (tmp_path / "fake/later.v2.csv").read_text() == "id,note\n"
    write_database(real.tables, LINKS, tmp_path / "fake.zip", like=real)
    assert zipfile.ZipFile(tmp_path / "fake.zip").namelist() == names

    refusals = {
        tmp_path / "fake": "already has",
        tmp_path / "fake.zip": "exists",
        folder / "in.sqlite": "is the source",
    }
    for target, message in (refusals | {folder / ".." / "real": "is the source"}).items():
        with pytest.raises(ts.InputError, match=message):
            check_target(target, folder)


def test_a_failed_write_leaves_no_file(real, tmp_path):
    tables = real.tables | {"x" * 300: real.tables["counts"]}
    for target in (tmp_path, tmp_path / "new"):
        with pytest.raises(OSError, match="too long"):
            write_database(tables, LINKS, target, like=real)
    assert list(tmp_path.iterdir()) == []


def test_files_get_types_and_keys_in_a_database(real, tmp_path):
    assert write_database(real.tables, LINKS, tmp_path / "fake.db", like=real) == []
    with closing(sqlite3.connect(tmp_path / "fake.db")) as fake:
        types = "SELECT c.name, c.type, pk FROM sqlite_master m, pragma_table_info(m.name) c WHERE m.type = 'table'"
        expected = {("id", "TEXT", 1), ("born", "DATE", 0), ("n", "BIGINT", 0), ("paid", "DOUBLE PRECISION", 0)}
        assert expected <= set(fake.execute(types))
        assert fake.execute("SELECT \"table\" FROM pragma_foreign_key_list('visits')").fetchall() == [("people",)]


def test_a_workbook_is_a_database_only_with_all_sheets(real, tmp_path):
    book, all_sheets = tmp_path / "fake.xlsx", ts.Reading(all_sheets=True)
    tables = real.tables | {"a/b": real.tables["counts"]}
    assert 'as the sheet "a_b"' in write_database(tables, LINKS, book, like=real)[0]
    assert (is_database(book), is_database(book, all_sheets)) == (False, True)
    again = read_database(book, all_sheets)
    assert list(again.tables) == [*real.tables, "a_b"]
    pd.testing.assert_frame_equal(again.tables["people"].rows, real.tables["people"].rows)


def test_semicolons_keep_their_decimal_commas_and_booleans_become_flags(tmp_path):
    text = "ok;sum\nTrue;1,50\nFalse;-2,25\nTrue;3,00\n"
    (tmp_path / "real").mkdir()
    (tmp_path / "real/bills.csv").write_text(text)
    real = read_database(tmp_path / "real")
    for target in ("fake", "fake.db"):
        write_database(real.tables, Links(), tmp_path / target, like=real)
    assert (tmp_path / "fake/bills.csv").read_text() == text
    with closing(sqlite3.connect(tmp_path / "fake.db")) as fake:
        assert fake.execute("SELECT * FROM bills").fetchall() == [(1, 1.5), (0, -2.25), (1, 3)]


def test_a_command_takes_one_table_of_a_folder(folder, succeeds, refused):
    assert succeeds("inspect --table people", folder).out.startswith("3 rows, 2 columns")
    assert "would overwrite" in refused("inspect --table people --out", folder / "people.csv.gz", folder)


def test_a_fault_names_its_table(tmp_path):
    (tmp_path / "days.csv").write_text("day,n\n01/02/2024,1\n03/04/2024,2\n")
    with pytest.raises(ts.InputError, match=r'In "days": .* --dates day-first'):
        read_database(tmp_path)
    with pytest.raises(ts.InputError, match='There is no table "day"'):
        read_database(tmp_path, columns={"day": {}})
    (tmp_path / "days.tsv").write_text("a\tb\n1\t2\n")
    with pytest.raises(ts.InputError, match='would both be the table "days"'):
        read_database(tmp_path)
