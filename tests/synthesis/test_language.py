import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.language.column_order import dependency_order
from tabstudio.progress import silent
from tabstudio.rules.blanks import Filled
from tabstudio.rules.identifiers import Unique
from tabstudio.rules.ruleset import Rules
from tabstudio.synthesis.engines.language import Language
from tabstudio.synthesis.expected_time import expected_time
from tabstudio.synthesis.free_text import writable
from tests.model.card import Card

STORED_ENGINE = Path(__file__).parents[1] / "format_1" / "fits" / "language"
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
    assert [column.name for column in dependency_order(visits)] == ["city", "country", "day", "paid"]


@pytest.mark.parametrize("order", ["dependency", "random"])
def test_even_a_barely_trained_model_writes_only_valid_cells(visits, order):
    real = visits.take(slice(32))
    engine = Language.fit(real, ts.Fitting(epochs=1, column_order=order), silent)
    given = pd.DataFrame({"city": pd.Series(["北京", *[None] * 39], dtype="str")})
    rows = engine.draw(given, ts.Drawing(temperature=5), np.random.default_rng(0))
    assert len(rows) == 40
    assert rows["city"][0] == "北京"
    assert set(rows["city"]) == set(PLACES)
    assert rows["day"].between(real.rows["day"].min(), real.rows["day"].max()).all()
    paid = rows["paid"].dropna()
    assert len(paid) > 20
    assert paid.between(real.rows["paid"].min(), real.rows["paid"].max()).all()
    assert (paid == paid.round(2)).all()


def test_a_stored_engine_draws_the_same_rows_once_saved_again(tmp_path):
    stored = Language.load(STORED_ENGINE)
    stored.save(tmp_path)
    nothing_given = pd.DataFrame(index=range(5))
    rows = stored.draw(nothing_given, ts.Drawing(), np.random.default_rng(0))
    again = Language.load(tmp_path).draw(nothing_given, ts.Drawing(), np.random.default_rng(0))
    assert len(rows.drop_duplicates()) == 5
    pd.testing.assert_frame_equal(again, rows)


def test_a_pickled_engine_carries_no_device(monkeypatch):
    model = Language.load(STORED_ENGINE).model
    with Card() as card:
        card.install(monkeypatch)
        model.network.to("cuda")
        sent = pickle.loads(pickle.dumps(model))
        assert (model.network.device.type, sent.network.device.type) == ("cuda", "cpu")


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
        expected_time(visits, 64, ts.Fitting(), 10, writes_text=True)


def test_text_is_written_under_no_rule_but_those_about_blanks():
    note = ts.Column("note", "text", role="text")
    real = ts.Table(pd.DataFrame({"note": ["the tea was good", "the soup was cold"]}), (note,))
    assert writable(real, Rules((Filled(column="note"),), real.columns)) == [note]
    assert writable(real, Rules((Unique(column="note"),), real.columns)) == []


def test_a_time_is_expected_only_of_a_language_model(visits):
    assert expected_time(visits, 64, ts.Fitting(engine="neural"), 10, writes_text=False) is None
    assert expected_time(visits, 64, ts.Fitting(engine="language"), 10, writes_text=False).startswith("Expect about")


def test_expecting_a_time_needs_no_torch():
    code = "import sys, tabstudio.synthesis.expected_time; assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_model_that_cannot_be_loaded_is_named(visits, tmp_path):
    with pytest.raises(ts.InputError, match="could not be loaded"):
        ts.fit_synthesizer(visits, ts.Fitting(engine="language", language_model=str(tmp_path)))
