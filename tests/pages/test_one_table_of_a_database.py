import sqlite3
from contextlib import closing


def test_an_uploaded_database_gives_a_table_or_a_query(app, workspace, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.executescript("CREATE TABLE a (n); CREATE TABLE b (m); INSERT INTO b VALUES (1), (5), (9)")
    app.open("data")
    app.upload(app.test.main.file_uploader[0].label, "shop.db", (tmp_path / "shop.db").read_bytes())
    app.set("Table", "b").click("Load this table")
    assert "b has 3 rows and 1 column." in app.text

    (table,) = workspace.tables.all()[0]
    app.open("data", **{f"data {table.id}": "Reading options"})
    app.set("Query", "SELECT * FROM b WHERE m > 1").click("Read again")
    assert "b has 2 rows and 1 column." in app.text
