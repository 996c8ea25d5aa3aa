"""Rows that belong together stay together."""

import functools

import numpy as np
import pandas as pd
import pytest

import tabstudio as ts
from tabstudio.linked import harvest
from tabstudio.rules.identifiers import Unique
from tabstudio.rules.ruleset import Rules
from tests import histories


@functools.cache
def fitted(name, engine="trees"):
    real = ts.read(getattr(histories, name)())
    return real, ts.fit_synthesizer(real, ts.Fitting(engine=engine))


def drawn(name, engine="trees", **settings):
    """The real rows and synthetic ones, which must pass every rule of the real ones."""
    real, synthesizer = fitted(name, engine)
    generation = ts.synthesize(synthesizer, ts.Drawing(**settings))
    fake = generation.table()
    assert (len(fake), fake.names) == (settings.get("rows", len(real)), real.names)
    assert [finding.rule for finding in ts.validate(fake, generation.synthesizer.info.rules) if finding.left] == []
    assert not any(each.cells for each in generation.validation.exposures if each.what == "real key")
    return real.rows, fake.rows


@pytest.mark.parametrize("engine", ["trees", "copula"])
def test_an_entity_has_its_own_columns_once_and_its_lines_add_up(engine):
    real, fake = drawn("orders_with_lines", engine)
    orders = fake.groupby("order id")
    assert fake.groupby("customer id")["segment"].nunique().max() == 1
    assert orders[["customer id", "placed", "total"]].nunique().max(axis=None) == 1
    assert (orders.cumcount() + 1 == fake["line"]).all()
    assert np.allclose((fake["quantity"] * fake["price"]).groupby(fake["order id"]).sum(), orders["total"].first())
    for key in ("customer id", "order id"):
        assert fake[key].nunique() == pytest.approx(real[key].nunique(), rel=0.2)


def test_what_rests_on_a_total_suits_what_the_lines_add_up_to():
    real = histories.orders_with_lines()
    real["shipping"] = np.where(real["total"] > 200, 0, 4.95)
    real = ts.read(real.assign(charged=(real["total"] + real["shipping"]).round(2)))
    fake = ts.synthesize(ts.fit_synthesizer(real)).table().rows
    assert np.allclose(fake["total"] + fake["shipping"], fake["charged"])
    assert ((fake["shipping"] == 0) == (fake["total"] > 200)).mean() > 0.9


def test_each_journal_balances():
    _, fake = drawn("journals")
    assert np.allclose(*fake.groupby("journal id")[["debit", "credit"]].sum().T.to_numpy())


def test_a_habit_is_steady_and_an_engine_that_loses_it_says_so():
    def spread(rows):
        return np.log(rows["price"]).groupby(rows["customer id"]).std().mean()

    real, fake = drawn("orders_with_lines")
    assert spread(fake) < 2 * spread(real) < spread(drawn("orders_with_lines", "copula")[1])
    notes = {engine: " ".join(fitted("orders_with_lines", engine)[1].info.notes) for engine in ("trees", "copula")}
    assert "steady habits" in notes["copula"] and "steady habits" not in notes["trees"]


@pytest.mark.parametrize("rows", [1, 2, 37, 2_501])
def test_exactly_so_many_rows(rows):
    drawn("orders_with_lines", rows=rows)


def test_a_batch_holds_whole_entities(monkeypatch):
    monkeypatch.setattr(harvest, "BATCH", 400)
    batches = list(ts.synthesize(fitted("orders_with_lines", "copula")[1], ts.Drawing(rows=1_500)))
    customers = [customer for batch in batches for customer in batch.rows["customer id"].unique()]
    assert len(batches) > 2 and sum(map(len, batches)) == 1_500
    assert len(customers) == len(set(customers))


def test_conditions_on_any_level():
    where = ["segment = trade", "placed >= 2022-06-01", "quantity > 1"]
    _, fake = drawn("orders_with_lines", rows=300, where=where)
    assert set(fake["segment"]) == {"trade"} and fake["placed"].min() >= pd.Timestamp("2022-06-01")
    assert fake["quantity"].min() == 2 and fake["customer id"].nunique() < 150
    assert drawn("orders_with_lines", rows=90, balance="segment")[1]["segment"].value_counts().tolist() == [30] * 3


def test_a_rule_of_the_analysts_own_comes_before_the_structure():
    real, rules = fitted("orders_with_lines")[0], Rules((Unique(column="order id"),))
    fake = ts.synthesize(ts.fit_synthesizer(real, ts.Fitting(engine="copula"), rules=rules)).table()
    assert fake.rows["order id"].is_unique


def test_a_partial_table_is_still_completed():
    real, synthesizer = fitted("orders_with_lines")
    partial = real.select([real.column("segment")]).take(slice(20))
    assert ts.synthesize(synthesizer, partial=partial).table().rows["segment"].equals(partial.rows["segment"])


@pytest.mark.parametrize(
    ("name", "engine"), [("orders_with_lines", "copula"), ("ledger", "trees"), ("prices", "trees")]
)
def test_a_kept_fit_draws_the_same_rows_from_the_same_seed(name, engine, tmp_path):
    synthesizer = fitted(name, engine)[1]
    for _ in range(2):
        synthesizer.save(tmp_path / "fit")
    first, again, other = (
        ts.synthesize(each, ts.Drawing(rows=60, seed=seed)).table().rows
        for each, seed in ((synthesizer, 1), (ts.load_synthesizer(tmp_path / "fit"), 1), (synthesizer, 2))
    )
    assert first.equals(again) and not first.equals(other)


def test_a_balance_follows_and_payments_recur_each_month():
    real, fake = drawn("ledger")
    moves = fake["amount"].where(fake["side"] == "in", -fake["amount"])
    assert np.allclose(moves.groupby(fake["account id"]).cumsum(), fake["balance"], atol=0.06)
    rents = fake[fake["what"] == "rent"].groupby("account id")
    follows = rents["date"].diff().dt.days.between(28, 31) & (rents["amount"].diff() == 0)
    assert follows.sum() > 0.8 * (rents.size() - 1).sum()
    assert rents["amount"].first().isin(real["amount"]).mean() < 0.5
    assert rents.size().sum() > 0.6 * (real["what"] == "rent").sum()


def test_a_rent_that_begins_in_the_course_of_a_history_does_so_on_a_day_on_which_rents_are_due():
    real = histories.ledger(120).drop(columns="balance")
    first_month = real.groupby("account id").ngroup() % 4 + 2
    real = real[(real["what"] != "rent") | (real["date"].dt.month >= first_month)]
    fake = ts.synthesize(ts.fit_synthesizer(ts.read(real))).table().rows
    assert fake.loc[fake["what"] == "rent", "date"].dt.day.between(9, 17).mean() > 0.85


def test_one_account_with_no_key_is_one_history():
    _, fake = drawn("one_statement")
    moves = fake["paid in"].fillna(0) - fake["paid out"].fillna(0)
    assert fake["booked"].is_monotonic_decreasing and (fake["paid in"].isna() != fake["paid out"].isna()).all()
    assert np.allclose(-fake["balance"].diff()[1:], moves[:-1])
    assert "one history" in fitted("one_statement")[1].policy.weakness


def test_a_date_that_follows_from_the_time_is_right_on_days_that_no_real_row_has():
    real = histories.orders_with_lines(60)[["customer id", "order id", "placed", "price"]]
    real = real.assign(placed=real["placed"].dt.to_period("W").dt.start_time + pd.to_timedelta(real.index // 200, "D"))
    real = ts.read(real.assign(due=real["placed"] + pd.Timedelta(days=14)))
    fake = ts.synthesize(ts.fit_synthesizer(real)).table().rows
    assert set((fake["due"] - fake["placed"]).dt.days) == {14}


@pytest.mark.parametrize("engine", ["trees", "copula"])
def test_a_state_never_goes_back_and_the_week_is_kept(engine):
    real, fake = drawn("tickets", engine)
    steps = fake["state"].map({"new": 0, "open": 1, "solved": 2, "closed": 3}).groupby(fake["ticket id"]).diff()
    gaps = [rows.groupby("ticket id")["changed"].diff().median() for rows in (real, fake)]
    assert steps.min() == 0 and fake["changed"].dt.day_of_week.max() == 4
    assert fake["changed"].dt.hour.between(8, 16).all() and 0.6 < gaps[1] / gaps[0] < 1.6


def test_a_trait_that_rows_repeat_is_not_copied_and_an_age_follows_from_it():
    real, fake = drawn("visits")
    ages = (fake["admitted"] - fake["born"]).dt.days / 365.25
    assert fake["born"].drop_duplicates().isin(real["born"]).mean() < 0.25
    assert (ages - fake["age"]).between(-0.1, 1.1).mean() > 0.9 and fake["admitted"].is_monotonic_increasing


def test_each_test_of_a_patient_stays_near_its_own_last_result():
    rng = np.random.default_rng(0)
    real = pd.MultiIndex.from_product([range(70_001, 70_081), [1, 2, 3, 4], ["pulse", "weight"]])
    real = real.to_frame(index=False, name=["patient id", "visit", "test"])
    usual = rng.normal([65, 180], [8, 25], (80, 2))[real.index // 8, real.index % 2]
    fake = ts.synthesize(ts.fit_synthesizer(ts.read(real.assign(result=(usual + rng.normal(0, 1, 640)).round(1)))))
    fake = fake.table().rows
    assert not fake.duplicated(["patient id", "visit", "test"]).any()
    assert fake.groupby(["patient id", "test"])["result"].std().median() < 3


def test_a_reading_drifts_up_month_by_month():
    real, fake = drawn("meters")
    used = [rows.groupby("meter id")["reading"].diff().groupby(rows["meter id"]) for rows in (real, fake)]
    assert fake["read on"].dt.is_month_end.all()
    assert fake.groupby("meter id")["read on"].diff().dt.days.dropna().between(28, 31).all()
    assert used[1].min().min() >= 0 and used[1].mean().mean() == pytest.approx(used[0].mean().mean(), rel=0.25)
    assert used[1].std().mean() < 0.75 * used[1].mean().std()


def test_an_entity_with_thousands_of_rows_beside_some_with_one():
    real = ts.read(histories.events([2_000] * 2 + [1] * 30 + [4] * 10))
    fake = ts.synthesize(ts.fit_synthesizer(real), ts.Drawing(rows=6_000)).table().rows
    sizes = fake["device id"].value_counts()
    longest = fake.loc[fake["device id"] == sizes.index[0], "seen"]
    assert len(fake) == 6_000 and (sizes.max(), sizes.min()) == (2_000, 1)
    assert longest.is_monotonic_increasing and longest.dt.to_period("M").value_counts().min() > 400


def test_held_out_rows_are_whole_entities():
    real = ts.read(histories.orders_with_lines())
    held_out = ts.fit_synthesizer(real, ts.Fitting(engine="copula"), hold_out=True).info.held_out
    customers = real.rows["customer id"]
    assert len(held_out) > len(real) / 6
    assert np.flatnonzero(customers.isin(customers[held_out])).tolist() == held_out


def test_rows_that_are_drawn_alone_name_the_rules_that_they_lose():
    synthesizer = ts.fit_synthesizer(fitted("ledger")[0], ts.Fitting(engine="copula", entity="none"))
    assert synthesizer.structure is None and "cannot keep “balance rises by amount" in " ".join(synthesizer.info.notes)


def returns(rows, name="ticker"):
    return np.log(rows.pivot(index="date", columns=name, values="close")).diff().dropna()


@pytest.mark.parametrize("engine", ["trees", "copula"])
def test_series_take_new_paths_that_move_as_the_real_ones_do(engine):
    real, fake = map(returns, drawn("prices", engine))
    assert fake.index.equals(real.index)
    assert np.allclose(fake.std(), real.std(), rtol=0.2)
    assert np.allclose(fake.corr(), real.corr(), atol=0.15)
    assert fake.corrwith(real).abs().max() < 0.2


def test_fewer_rows_are_a_shorter_period_and_more_run_on():
    real, fake = drawn("prices", rows=300)
    assert fake["date"].nunique() == 100 and fake["date"].min() == real["date"].min()
    _, fake = drawn("prices", rows=1_500)
    assert pd.DatetimeIndex(fake["date"].unique()).equals(pd.bdate_range(real["date"].min(), periods=500))


def test_trend_and_seasons():
    rng, day = np.random.default_rng(0), np.arange(900)
    level = 300 + day / 5 + 60 * np.sin(2 * np.pi * day / 365.25) - 80 * (day % 7 == 3)
    real = ts.read(pd.DataFrame({"day": histories.days(day), "load": (level + rng.normal(0, 8, 900)).round(1)}))
    noise = ts.synthesize(ts.fit_synthesizer(real)).table().numbers("load") - level
    assert noise.std() == pytest.approx(8, rel=0.25)
    assert abs(np.corrcoef(noise, real.numbers("load") - level)[0, 1]) < 0.15


def test_a_few_series_with_keys_get_new_ones():
    real = ts.read(histories.prices(120, name="account id", labels=("AC10293", "AC55821", "AC70114")))
    fake = ts.synthesize(ts.fit_synthesizer(real, ts.Fitting(engine="copula"))).table().rows
    assert fake["account id"].value_counts().tolist() == [120] * 3
    assert not fake["account id"].isin(real.rows["account id"]).any()
    assert returns(fake, "account id").std().max() < 0.015
