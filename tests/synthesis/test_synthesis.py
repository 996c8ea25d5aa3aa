import functools
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from faker import Faker

import tabstudio as ts
from tabstudio.report.page import render
from tabstudio.sources.samples import orders
from tabstudio.synthesis import generation

ENGINES = ["trees", "neural", "copula"]


@pytest.fixture(scope="module")
def fitted(shop):
    return functools.cache(
        lambda engine: ts.fit_synthesizer(shop, ts.Fitting(engine=engine, encoder="none", epochs=25), hold_out=True)
    )


def drawn(synthesizer, **settings):
    return ts.synthesize(synthesizer, ts.Drawing(**settings)).table().rows


@pytest.fixture
def exported(cli):
    """A synthetic copy of a DataFrame, read back as text."""

    def copy(frame, *flags):
        frame.to_csv("real.csv", index=False)
        code, _, said = cli("synth", "real.csv", "--out", "fake.csv", *flags)
        assert code == 0, said
        return pd.read_csv("fake.csv", dtype=str, skip_blank_lines=False)

    return copy


@pytest.mark.parametrize("engine", ENGINES)
class TestEachEngine:
    def test_rows_are_valid_as_exported_and_like_the_real_ones(self, fitted, engine, shop, tmp_path):
        ts.write(ts.synthesize(fitted(engine), ts.Drawing(rows=3001)), tmp_path / "t.csv", as_read=True)
        rows = pd.read_csv(tmp_path / "t.csv", parse_dates=["placed", "shipped"])
        assert len(rows) == 3001 and list(rows) == shop.names
        np.testing.assert_allclose(rows["total"], rows["price"] * rows["quantity"], atol=0.005)
        assert rows["placed"].is_monotonic_increasing and not (rows["shipped"] < rows["placed"]).any()
        assert (rows["shipped"].isna() == (rows["status"] == "cancelled")).all()
        assert rows["order"].is_unique and not rows["order"].isin(shop.rows["order"]).any()
        assert (rows["status"] == "cancelled").mean() == pytest.approx(0.06, abs=0.025)
        prices = rows.groupby("category")["price"].median()
        assert prices["audio"] > 3 * prices["books"]

    def test_a_kept_fit_and_a_seed_give_one_table(self, fitted, engine, tmp_path):
        fitted(engine).save(tmp_path / "fit")
        first = drawn(fitted(engine), rows=200)
        pd.testing.assert_frame_equal(drawn(ts.load_synthesizer(tmp_path / "fit"), rows=200), first)
        assert (drawn(fitted(engine), rows=200, seed=1)["price"] != first["price"]).mean() > 0.9

    def test_conditions_and_rebalancing(self, fitted, engine):
        rows = drawn(fitted(engine), rows=100, where=("price > 120", "Country = austria"), balance="returned")
        assert (rows["price"] > 120).all() and set(rows["city"]) == {"Graz"}
        assert rows["returned"].value_counts().tolist() == [50, 50]
        assert (rows["category"] == "audio").mean() > 0.6

    def test_a_partial_table_is_completed(self, fitted, engine, shop):
        given = ts.read(
            pd.DataFrame({"country": ["France", "Belgium"] * 40, "price": [9.5, None] * 40}), like=shop.columns
        )
        rows = ts.synthesize(fitted(engine), partial=given).table().rows
        assert rows["country"].tolist() == given.rows["country"].tolist() and (rows["price"][::2] == 9.5).all()
        assert set(rows["city"][::2]) == {"Lyon", "Paris"} and rows["price"].notna().all()
        assert (rows["category"][::2] == "books").mean() > 0.6


@pytest.mark.parametrize(
    "settings", [{"order": "dependency"}, {"order": "confident"}, {"cells_a_pass": 3}, {"copula_step": True}]
)
def test_neural_options_change_the_rows_and_keep_the_links(fitted, settings):
    rows = drawn(fitted("neural"), rows=600, **settings)
    assert not rows.equals(drawn(fitted("neural"), rows=600))
    assert rows["price"].corr(rows["quantity"], "spearman") < -0.15


def test_a_low_temperature_favours_usual_values(fitted):
    assert (drawn(fitted("neural"), rows=600, temperature=0.3)["express"] == "no").mean() > 0.85


@pytest.mark.parametrize(
    ("where", "message"),
    [
        (("price > 99999",), "price is between"),
        (("city = Oslo",), "city is one of"),
        (("city = Lyon", "country = Austria"), "city determines country"),
        (("price > 9", "price < 8"), "cannot all hold"),
        (("prize > 9",), 'Did you mean "price"'),
        (("price > cheap",), "needs a number"),
    ],
)
def test_an_impossible_condition_says_why(fitted, where, message):
    with pytest.raises(ts.InputError, match=message):
        drawn(fitted("copula"), where=where)


def test_rules_hold_across_batches(fitted, monkeypatch):
    monkeypatch.setattr(generation, "BATCH", 400)
    batches = list(ts.synthesize(fitted("trees"), ts.Drawing(rows=1500)))
    rows = pd.concat(batch.rows for batch in batches)
    assert max(map(len, batches)) == 400 and len(rows) == 1500
    assert rows["placed"].is_monotonic_increasing and rows["order"].is_unique and rows["placed"].nunique() > 1490


def test_the_report_can_tell_good_from_bad_and_shows_no_real_row(fitted, shop):
    def report(engine, **settings):
        made = ts.synthesize(fitted(engine), ts.Drawing(**settings))
        made.table()
        return ts.make_report(shop, made)

    good, bad = report("trees"), report("trees", where=("category = audio",))
    assert [passed for passed, _, _ in good.verdict] == [True, True, True]
    assert not bad.verdict[0].is_good and bad.evidence.detection.synthetic > 0.8
    assert max(bad.evidence.giveaways, key=bad.evidence.giveaways.get) in ("category", "price")
    page = render(good, "<script>x</script>")
    assert "<script" not in page and "http" not in page.replace("http-equiv", "") and "not a privacy guarantee" in page
    assert not any(order in page for order in shop.rows["order"])


def test_a_fit_that_was_kept_without_a_report_gets_a_whole_one_later(succeeds, shop_file):
    succeeds("synth shop.csv --save fit --out a.csv")
    said = succeeds("synth shop.csv --model fit --report r.html --out b.csv").said
    assert "too few" not in said + Path("r.html").read_text()
    assert "A detector scores" in said and "Private, as far as tested" in said
    assert "a second fit" in Path("r.html").read_text() and Path("a.csv").read_bytes() == Path("b.csv").read_bytes()


def test_personal_details_and_free_text_are_replaced(exported):
    Faker.seed(5)
    faker = Faker()
    real = pd.DataFrame(
        [
            {
                "Name": faker.name(),
                "mail": faker.email(),
                "tel": faker.numerify("(0##) ###-####"),
                "home": faker.street_address(),
                "note": faker.sentence(12) if n % 3 else None,
                "age": 20 + n % 50,
            }
            for n in range(300)
        ]
    )
    fake = exported(real)
    for name in ("Name", "mail", "tel", "home", "note"):
        assert fake[name].nunique() > 150 and not fake[name].dropna().isin(real[name]).any()
    assert fake["tel"].str.fullmatch(r"\(\d{3}\) \d{3}-\d{4}").all() and fake["mail"].str.contains("@").all()
    assert fake["note"].isna().mean() == pytest.approx(1 / 3, abs=0.05)


def test_rare_labels_keep_their_share_or_are_pooled(exported):
    real = pd.DataFrame({"kind": ["a", "b"] * 980 + ["rare"] * 38 + ["one", "two"], "n": np.arange(2000) % 97})
    assert 25 <= (exported(real)["kind"] == "rare").sum() <= 50
    assert set(exported(real, "--pool-below", 5, "--rows", 6000)["kind"]) == {"a", "b", "rare", "Other"}


@pytest.fixture
def rare_cities(cli):
    real = orders(400)
    real.loc[[5, 6], ["city", "country"]] = ["Tromsø", "Norway"]
    real.loc[[7, 8], "city"], real.loc[[7, 8], "country"] = "Dijon", "France"
    real.to_csv("t.csv", index=False)
    return "Tromsø|Dijon|Norway"


@pytest.mark.parametrize("flags", ["--rules rules.json", "--model m --encoder none --epochs 1"])
def test_pooling_holds_with_rules_and_models_that_know_the_rare_labels(succeeds, rare_cities, flags):
    succeeds("rules t.csv --out rules.json")
    succeeds("pretrain t.csv --encoder none --epochs 1 --out m")
    printed = succeeds(f"synth t.csv {flags} --pool-below 5 --rows 3000 --report r.html")
    assert "Other" in printed.out
    assert not re.search(rare_cities, printed.out + printed.said + Path("r.html").read_text())


def test_a_kept_fit_that_holds_rare_labels_is_not_passed_off_as_pooled(succeeds, refused, rare_cities):
    succeeds("synth t.csv --engine copula --save open")
    succeeds("synth t.csv --engine copula --pool-below 5 --save pooled")
    assert "--pool-below" in refused("synth t.csv --model open --pool-below 5")
    assert not re.search(rare_cities, succeeds("synth t.csv --model pooled --pool-below 5 --rows 3000").out)


def test_a_copy_of_a_unique_row_is_drawn_again(exported):
    real = pd.DataFrame(np.random.default_rng(0).integers(0, 8, (300, 3)), columns=list("abc"))
    unique = real.drop_duplicates(keep=False).astype(str)
    assert exported(real).merge(unique).empty


def test_eight_two_decimal_prices_stay_two_decimal(exported):
    real = pd.DataFrame({"price": ["1.10", "2.25", "3.99", "10.50", "7.05", "12.00", "8.49", "4.20"], "n": range(8)})
    assert exported(real, "--rows", 200)["price"].str.fullmatch(r"\d+\.\d\d").all()


def test_compact_dates_long_ids_blank_dates_and_the_year_1555(exported):
    rng = np.random.default_rng(0)
    days = pd.to_timedelta(rng.integers(0, 900, 400), "D")
    real = pd.DataFrame(
        {
            "day": (pd.Timestamp("2023-06-23") + days).strftime("%Y%m%d"),
            "person_id": rng.choice(9 * 10**7, 400, False) + 10**7,
            "never": None,
            "old": (np.datetime64("1555-01-01") + rng.integers(0, 360, 400)).astype(str),
        }
    )
    fake = exported(real, "--columns", '{"never": {"kind": "date"}}')
    assert pd.to_datetime(fake["day"], format="%Y%m%d").dt.year.between(2023, 2025).all()
    assert fake["person_id"].str.fullmatch(r"[1-9]\d{7}").all() and fake["person_id"].is_unique
    assert fake["never"].isna().all() and fake["old"].str.fullmatch(r"1555-\d\d-\d\d").all()


@pytest.mark.parametrize("engine", ["trees", "copula"])
def test_a_strict_order_survives_rounding_and_age_agrees_with_its_dates(exported, engine):
    rng = np.random.default_rng(0)
    low, born = (
        rng.uniform(0, 5, 500).round(1),
        pd.Series(pd.Timestamp("1900-01-01") + pd.to_timedelta(rng.integers(0, 20_000, 500), "D")),
    )

    def age(born, died):
        return died.dt.year - born.dt.year - (died.dt.strftime("%m%d") < born.dt.strftime("%m%d"))

    died = born + pd.to_timedelta(rng.integers(400, 35_000, 500), "D")
    real = pd.DataFrame(
        {
            "low": low,
            "high": (low + rng.integers(1, 4, 500) / 10).round(1),
            "born": born,
            "died": died,
            "age": age(born, died),
        }
    )
    fake = exported(real, "--engine", engine, "--rows", 3000)
    assert (fake["low"].astype(float) < fake["high"].astype(float)).all()
    assert (fake["age"].astype(int) == age(pd.to_datetime(fake["born"]), pd.to_datetime(fake["died"]))).all()


def test_identifiers_that_run_out_get_more_digits(exported):
    fake = exported(orders(300).assign(order=[f"B{n:03d}" for n in range(300)]), "--rows", 2500, "--engine", "copula")
    assert fake["order"].is_unique and fake["order"].str.fullmatch(r"B\d+").all()


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux reports it")
def test_300_000_distinct_strings_take_under_2_gb(tmp_path):
    numbers = np.random.default_rng(0).permutation(300_000)
    pd.DataFrame({"code": [f"k{n:x}z{n}" for n in numbers], "n": numbers % 7}).to_csv(tmp_path / "t.csv", index=False)
    code = "from tabstudio.cli import main; main(['synth', 't.csv', '--out', 'o.csv'])\n"
    code += "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    assert int(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)) < 2 * 2**20
    assert pd.read_csv(tmp_path / "o.csv")["code"].nunique() == 300_000


@pytest.mark.parametrize("spell", [int, "office {}".format])
def test_a_column_that_two_others_determine_keeps_its_shares(spell):
    rng, shares = np.random.default_rng(0), [0.55, 0.25, 0.1, 0.05, 0.05]
    region = rng.choice(5, 2_000, p=shares)
    office, depot = (rng.permutation(40).reshape(5, 8)[region, rng.integers(8, size=2_000)] for _ in range(2))
    real = pd.DataFrame({"region": [f"r{n}" for n in region], "load": rng.normal(size=2_000)})
    real = ts.read(real.assign(office=list(map(spell, office)), depot=list(map(spell, depot))))
    drawn = ts.synthesize(ts.fit_synthesizer(real, ts.Fitting(engine="copula")), ts.Drawing(rows=4_000))
    fake = drawn.table().rows
    assert fake["region"].value_counts(normalize=True).sort_index().tolist() == pytest.approx(shares, abs=0.04)
    for source in ("office", "depot"):
        assert set(zip(fake[source], fake["region"])) == set(zip(real.rows[source], real.rows["region"]))
    assert sum(finding.repairs.get("drawn again", 0) for finding in drawn.validation.findings) < 100
