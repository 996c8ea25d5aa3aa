import json

import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.invention import drafting, writing

SMALLEST = ("--language-model", "HuggingFaceTB/SmolLM2-135M-Instruct")
SHOP = ts.Outline(
    "orders of a shop",
    (
        ts.Field("order", "identifier", values="O-####"),
        ts.Field("placed", "date", values="2024-01-01 to 2024-03-31"),
        ts.Field("shipped", "date", values="2024-01-01 to 2024-04-10"),
        ts.Field("genre", "label", values="crime; poetry, old; travel"),
        ts.Field("gift", "yes/no"),
        ts.Field("items", "whole number", values="1 to 5"),
        ts.Field("unit price", "number", values="2.5 to 40.00"),
        ts.Field("total", "number", values="2.50 to 200"),
        ts.Field("customer name", "text"),
    ),
    ("shipped > placed", "Total = items * unit price"),
)


def test_a_schema_gives_valid_rows_with_no_model():
    invented = ts.invent(SHOP, 20_000, ts.Asking(language_model="none"))
    rows = invented.table().rows
    assert len(rows) == 20_000 and rows["order"].is_unique and (rows["placed"] < rows["shipped"]).all()
    assert set(rows["genre"]) == {"crime", "poetry, old", "travel"} and rows["unit price"].between(2.5, 40).all()
    assert rows["total"].tolist() == pytest.approx((rows["items"] * rows["unit price"]).tolist())
    assert "invented, not learned" in invented.validation.notes[0]


@pytest.mark.parametrize(
    ("fields", "rules", "message"),
    [
        ([("a", "number", "", "lots")], [], "must be a range"),
        ([("a", "number", "", "9 to 1")], [], "lowest value"),
        ([("a", "date", "", "1/2/2024 to 3/4/2024")], [], "a date such as"),
        ([("a", "label")], [], "needs its labels"),
        ([("a", "yes/no"), ("A", "yes/no")], [], "a name of its own"),
        ([("a", "number", "", "1 to 2")], ["a <= b"], 'no column "b"'),
        ([("a", "number", "", "1 to 2")], ["a is small"], "is no rule"),
        ([("a", "number", "", "5 to 6"), ("b", "number", "", "1 to 2")], ["a < b"], "cannot all hold"),
    ],
)
def test_a_slip_in_a_schema_is_named(fields, rules, message):
    with pytest.raises(ts.InputError, match=message):
        ts.invent(ts.Outline("", tuple(ts.Field(*field) for field in fields), tuple(rules)))


def test_the_smallest_model_drafts_a_valid_schema_and_its_rows(cli, monkeypatch):
    monkeypatch.setattr(writing, "TEXTS", 2)
    monkeypatch.setattr(drafting, "MAX_FIELDS", 5)
    code, _, said = cli(
        "invent", "orders of a bookshop", *SMALLEST, "--rows", 50, "--save-schema", "s", "--out", "t.csv"
    )
    assert code == 0 and "invented, not learned" in said
    rules = ts.load_outline("s").checked_rules()
    table = ts.read("t.csv", like=rules.columns)
    assert len(table) == 50 and len(table.columns) > 1 and not any(f.left for f in ts.validate(table, rules))


def test_descriptions_are_drafted_for_the_columns_that_have_none(cli):
    pd.DataFrame({"age": [31, 45, 27], "city": ["Lyon", "Porto", "Graz"]}).to_csv("t.csv", index=False)
    _, out, said = cli("describe", "t.csv", *SMALLEST, "--columns", '{"city": "Home town"}')
    assert list(json.loads(out)) == ["age"] and "age" in json.loads(out)["age"].lower() and "model-written" in said
