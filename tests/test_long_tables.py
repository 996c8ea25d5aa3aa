"""What happens past the rows that fit in memory, with those limits set low."""

import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.rules.identifiers import Unique
from tabstudio.rules.monotonic import Monotonic
from tabstudio.rules.ruleset import Rules
from tabstudio.sources import loading as source
from tabstudio.sources import schema
from tabstudio.sources.samples import orders
from tabstudio.synthesis import generation


def test_commands_learn_from_a_sample_say_so_and_write_every_row(cli, monkeypatch):
    monkeypatch.setattr(schema, "MAX_LEARNING_ROWS", 400)
    monkeypatch.setattr(source, "CELLS_A_BATCH", 6_000)
    real = orders(1_000)
    real.loc[900, "quantity"] = 5_000
    real.to_csv("t.csv", index=False)
    assert "a sample of 400 of the 1,000 rows" in cli("features", "t.csv", "--target", "total", "--out", "wide.csv")[2]
    np.testing.assert_allclose(pd.read_csv("wide.csv")["quantity * price"], real["quantity"] * real["price"])
    assert "a sample of 400" in cli("pretrain", "t.csv", "--encoder", "none", "--epochs", 5, "--out", "m")[2]
    assert f"Left {real['shipped'].isna().sum()} cells" in cli("impute", "t.csv", "--model", "m", "--out", "f.csv")[2]
    assert pd.read_csv("f.csv")["order"].equals(real["order"])
    assert "901,quantity,5000" in cli("surprises", "t.csv", "--model", "m", "--top", 3)[1]


def test_a_sampled_table_gives_as_many_rows_as_the_whole_and_none_of_its_ids(succeeds, monkeypatch):
    monkeypatch.setattr(schema, "MAX_LEARNING_ROWS", 300)
    monkeypatch.setattr(source, "CELLS_A_BATCH", 6_000)
    # So dense that new ids which avoided only the sample's would hit a real one hundreds of times.
    tickets = [f"T{number:04d}" for number in np.random.default_rng(0).permutation(10_000)[:3_000]]
    orders(3_000).assign(order=tickets).to_csv("t.csv", index=False)
    assert "a sample of 300" in succeeds("synth t.csv --engine copula --save fit --out a.csv").said
    succeeds("synth t.csv --model fit --seed 1 --out b.csv")
    for fake in map(pd.read_csv, ("a.csv", "b.csv")):
        assert len(fake) == 3_000 and fake["order"].is_unique and not fake["order"].isin(tickets).any()


@pytest.mark.parametrize(
    "trends",
    [
        [Monotonic(column="a", falling=True)],
        [Monotonic(column="b", by="a", within="group")],
        [Monotonic(column="a"), Monotonic(column="b", within="group"), Monotonic(column="c", by="b", falling=True)],
    ],
)
def test_unique_and_monotonic_rules_hold_across_batches(monkeypatch, trends):
    monkeypatch.setattr(generation, "BATCH", 200)
    rng = np.random.default_rng(0)
    numbers = {name: rng.normal(size=500).round(2) for name in "abc"} | {"grams": rng.integers(5_000, size=500)}
    real = ts.read(pd.DataFrame(numbers | {"group": rng.choice(list("xyz"), 500)}))
    rules = Rules((*trends, Unique(column="grams")))
    batches = list(
        ts.synthesize(ts.fit_synthesizer(real, ts.Fitting(engine="copula"), rules=rules), ts.Drawing(rows=1_100))
    )
    fake = ts.Table(pd.concat([batch.rows for batch in batches], ignore_index=True), real.columns)
    assert max(map(len, batches)) == 200 and len(fake) == 1_100
    assert [finding.rule for finding in ts.validate(fake, rules) if finding.left] == []
