import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.language import cost
from tabstudio.synthesis.engines.language import Language, dependency_order

PLACES = {"Lyon, FR; 1": "France", "Paris | <|endoftext|>": "France", "Porto\nNorte": "Portugal", "北京": "China"}


@pytest.fixture(scope="module")
def visits():
    rng = np.random.default_rng(0)
    city = pd.Series(rng.choice(list(PLACES), 64))
    rows = {
        "country": city.map(PLACES),
        "paid": pd.Series(rng.uniform(-20, 1500, 64).round(2)).mask(rng.random(64) < 0.2),
        "day": pd.Timestamp("2024-01-28") + pd.to_timedelta(rng.integers(40, size=64), "D"),
        "city": city,
    }
    return ts.read(pd.DataFrame(rows))


def test_a_determining_column_is_written_first(visits):
    assert [column.name for column in dependency_order(visits)][:2] == ["city", "country"]


@pytest.mark.parametrize("order", ["dependency", "random"])
def test_even_a_barely_trained_model_writes_only_valid_cells(visits, order):
    engine = Language.fit(visits.take(slice(32)), ts.Fitting(epochs=1, column_order=order), lambda *_: None)
    given = pd.DataFrame({"city": pd.Series(["北京", *[None] * 39], dtype="str")})
    rows, real = engine.draw(given, ts.Drawing(temperature=5), np.random.default_rng(0)), visits.rows[:32]
    assert len(rows) == 40 and rows["city"][0] == "北京" and set(rows["city"]) == set(PLACES)
    assert rows["day"].between(real["day"].min(), real["day"].max()).all()
    paid = rows["paid"].dropna()
    assert paid.between(real["paid"].min(), real["paid"].max()).all() and (paid == paid.round(2)).all()


def test_the_engine_obeys_the_rules_and_is_kept(cli, visits):
    ts.write(visits, "t.csv")
    code, out, said = cli("synth", "t.csv", "--engine", "language", "--epochs", 1, "--rows", 20, "--save", "fit")
    assert code == 0 and said.index("Expect about") < said.index("Fine-tuning")
    assert cli("synth", "t.csv", "--model", "fit", "--rows", 20, "--out", "fake.csv")[0] == 0
    rows = pd.read_csv("fake.csv")
    assert (rows["city"].map(PLACES) == rows["country"]).all() and len(rows) == 20
    assert rows["paid"].dropna().astype(str).map(out.__contains__).all()


def test_text_is_written_in_the_columns_own_words_and_never_copied(cli):
    words = [("good", "fine", "poor", "bad"), ("tea", "soup", "cake", "bread"), ("today", "again", "here", "there")]
    notes = pd.Series([f"The {b} was {a} {c}" for a in words[0] for b in words[1] for c in words[2]])
    pd.DataFrame({"stars": 1 + np.arange(64) // 16, "note": notes.mask(np.arange(64) % 16 == 0)}).to_csv(
        "t.csv", index=False
    )
    code, _, said = cli("synth", "t.csv", "--write-text", "--epochs", 3, "--rows", 30, "--out", "fake.csv")
    assert code == 0, said
    written = pd.read_csv("fake.csv")["note"].dropna()
    assert not written.isin(notes[np.arange(64) % 16 > 0]).any() and 20 < len(written) <= 30
    assert written.str.split().map(set(" ".join(notes).split()).issuperset).mean() > 0.5


def test_writing_text_needs_a_text_column(visits):
    with pytest.raises(ts.InputError, match="No column holds free text"):
        cost.expected_time(visits, 64, ts.Fitting(), 10, writes_text=True)


def test_a_model_that_cannot_be_loaded_is_named(visits, tmp_path):
    with pytest.raises(ts.InputError, match="could not be loaded"):
        ts.fit_synthesizer(visits, ts.Fitting(engine="language", language_model=str(tmp_path)))
