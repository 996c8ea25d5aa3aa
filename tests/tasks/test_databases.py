import json
from pathlib import Path

import pandas as pd
import pytest

from tests.small_shop import SHOP_KEYS, read_sqlite, shop_tables, write_shop_folder, write_shop_sqlite


@pytest.fixture(autouse=True)
def sources(cli):
    write_shop_folder(Path("shop"))
    write_shop_sqlite("shop.sqlite")


def test_links_says_what_is_declared_or_found_and_counts_orphans(succeeds):
    assert "orders (customer_id) → customers (id): declared, one to many" in succeeds("links shop.sqlite").out
    with Path("shop/orders.csv").open("a") as file:
        file.write("121,777,1,1\n122,,1,1\n")
    printed = json.loads(succeeds("links shop --json").out)
    link = printed["links"][0]
    assert (link["parent"], link["basis"], link["orphans"], link["blanks"]) == ("customers", "found", 1, 1)
    assert [table["part"] for table in printed["tables"]] == ["subject", "under a subject", "lookup"]
    assert "1 orphan" in printed["warnings"][0]


def test_an_edited_copy_is_used_and_a_misspelt_one_is_refused(succeeds, refused):
    succeeds("links shop --out links.json")
    document = json.loads(Path("links.json").read_text())
    document["content"]["lookups"].append("customers")
    Path("links.json").write_text(json.dumps(document))
    said = succeeds("synth shop --links links.json --out fake --engine copula").said
    assert 'You keep the real rows of "customers"' in said
    pd.testing.assert_frame_equal(pd.read_csv("fake/customers.csv"), shop_tables()["customers"])
    Path("links.json").write_text(json.dumps(document).replace('"lookups"', '"lookup"'))
    assert "lookups" in refused("synth shop --links links.json --out other")


def test_a_database_comes_back_with_its_keys_its_lookups_and_a_report(succeeds):
    said = succeeds("synth shop.sqlite --out fake.sqlite --scale 2 --report report.html").said
    tables, keys = read_sqlite("fake.sqlite")
    real = shop_tables()
    assert keys == SHOP_KEYS and len(tables["customers"]) == 80
    assert not tables["customers"]["email"].isin(real["customers"]["email"]).any()
    pd.testing.assert_frame_equal(tables["products"], real["products"])
    assert "kept as they are with their real rows: products." in said
    assert "products" in Path("report.html").read_text()


def test_a_folder_of_one_file_takes_column_settings_by_table(succeeds):
    Path("shop/orders.csv").unlink()
    Path("shop/products.csv").unlink()
    succeeds("synth shop --out fake --engine copula --columns", '{"customers": {"age": {"included": false}}}')
    fake = pd.read_csv("fake/customers.csv")
    assert fake.count().to_dict() == {"id": 40, "email": 40, "segment": 40, "age": 0}


def test_a_column_that_is_left_out_of_a_lookup_is_blank(succeeds):
    succeeds("synth shop --out fake --engine copula --columns", '{"products": {"price": {"included": false}}}')
    assert pd.read_csv("fake/products.csv").count().to_dict() == {"id": 3, "name": 3, "price": 0}


def test_widen_writes_one_table(succeeds):
    succeeds("widen shop.sqlite --table Customers --take orders --out wide.csv")
    sums = shop_tables()["orders"].groupby("customer_id")["quantity"].sum().reindex(range(1, 41), fill_value=0)
    assert pd.read_csv("wide.csv")["orders.quantity sum"].tolist() == sums.tolist()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("synth shop --out fake --rows 9", "--rows does not apply to a database"),
        ("synth shop --out fake --where age>3", "--where does not apply to a database"),
        ("synth shop --out fake --complete shop/orders.csv", "--complete applies to one table"),
        ("synth shop/orders.csv --scale 2", "--scale applies to a database"),
        ("synth shop.sqlite --table orders --links links.json", "--links applies to a database"),
        ("synth shop --out fake --scale 0", "must be above 0"),
        ("synth shop", "--out is needed"),
        ("synth shop --out shop", "is the source"),
        ("synth shop.sqlite --out fake.sqlite --report shop.sqlite", "would overwrite the source"),
        ("synth shop --out fake.sqlite --report fake.sqlite", "would overwrite --report"),
        ("links shop --out shop/orders.csv", "would overwrite a file of the source"),
        ("links shop/orders.csv", "is one table"),
        ("widen shop", "Name the table to widen with --table"),
        ("widen shop --table orders --out shop/wide.csv", "would become a table of the source"),
    ],
)
def test_what_cannot_be_done_is_refused_by_name(refused, line, message):
    assert message in refused(line)
