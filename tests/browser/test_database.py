import sqlite3
from contextlib import closing

from playwright.sync_api import expect

from tests.small_shop import SHOP_KEYS, read_sqlite, shop_tables, write_shop_sqlite

ODD_NAME = '<b>"odd" &lt; \\N ![p](x)'


def test_from_an_sqlite_upload_to_a_database_whose_foreign_keys_hold(studio, tmp_path):
    path = write_shop_sqlite(tmp_path / "shop.sqlite")
    with closing(sqlite3.connect(path)) as database:
        database.execute(f"CREATE TABLE '{ODD_NAME}' (id INTEGER PRIMARY KEY)")
    studio.open()
    studio.upload(path)
    studio.click("Open the whole database")
    studio.see("shop has 4 tables with 163 rows, and 2 links")
    diagram = studio.page.get_by_test_id("stGraphVizChart")
    expect(diagram).to_contain_text("3 rows · lookup")
    expect(diagram).to_contain_text(ODD_NAME)

    studio.click("Synthesize all tables")
    studio.see("Download all tables")
    tables, keys = read_sqlite(studio.download("Download all tables"))
    assert keys == SHOP_KEYS and set(tables) == {*shop_tables(), ODD_NAME}
    assert tables["orders"]["customer_id"].notna().sum() > 60
    assert not tables["customers"]["email"].isin(shop_tables()["customers"]["email"]).any()
